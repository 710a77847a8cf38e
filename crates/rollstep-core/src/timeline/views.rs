//! A view client's timeline. Its settled state moves on by loading the server's word, and never by a step.

use super::{Reach, Timeline};
use crate::context::Context;
use crate::game::Cause;
use crate::game::world::{Observation, Saved, World};
use crate::view::{Arrivals, Arrived};
use crate::{Event, Tick};

impl Timeline {
    /// Has the next view loaded even if its prediction seems right.
    pub(crate) fn distrust_predictions(&mut self) {
        self.is_distrusted = true;
    }

    /// Settles the views of ticks that have run here, and goes back to the last if it was mispredicted.
    pub(super) fn rewind_to_views(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        arrivals: &mut Arrivals,
    ) -> Option<Cause> {
        let (last, mut is_wrong) = (self.present().min(cx.head()), None);
        while let Some(view) = arrivals.take_view(|tick| tick <= last) {
            let Some(count) = view.tick.since(self.settled.tick()).checked_sub(1) else { continue };
            let state = decode(cx, world, &view)?;
            let predicted = self.predictions[count as usize].hash;
            is_wrong = Some(predicted != Some(world.hash(Some(&state))));
            self.recycle(..=count as usize);
            self.settled.load_view(cx, world, (view.tick, state), arrivals);
        }
        if arrivals.show(self.settled.tick(), &mut self.settled.entities) {
            self.settled.show(world);
        }
        // Where nothing is predicted, or no view is to come, the settled state is the newest word.
        let is_fresh = is_wrong.is_some() || self.predictions.is_empty() || cx.log.head().is_halt();
        if is_fresh && std::mem::take(&mut self.is_distrusted) {
            self.roll_back(world, 0);
            self.report_repair(cx);
            return Some(Cause::Repair);
        }
        let has_overrun = self.settled.record.is_last() && !self.predictions.is_empty();
        if is_wrong == Some(true) || has_overrun {
            return Some(self.on_misprediction(cx, world, 0));
        }
        // The two may differ in what is not hashed.
        if is_wrong.is_some() && self.predictions.is_empty() {
            self.settled.state.iter().for_each(|state| world.load(state));
        }
        None
    }

    /// Loads the views that are due, if steps can't get there. Returns how many.
    ///
    /// A view is due once the picture has passed the one before, so the picture moves towards it.
    pub(super) fn skip_to_views(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        reach: Reach,
        arrivals: &mut Arrivals,
    ) -> u64 {
        let (mut count, nearby) = (0, reach.budget + 2 * cx.settings.view_ticks());
        while self.present() < reach.due {
            let in_reach = reach.horizon.min(self.present() + nearby).max(self.present());
            let is_wanted = |tick: Tick| in_reach < tick && tick <= cx.head();
            let Some(view) = arrivals.take_view(is_wanted) else { break };
            let Some(state) = decode(cx, world, &view) else { break };
            self.stride = view.tick.since(self.present());
            self.recycle(..);
            world.load(&state);
            self.settled.load_view(cx, world, (view.tick, state), arrivals);
            self.furthest = self.furthest.max(view.tick);
            world.observe(Observation::AfterTick(view.tick));
            count += 1;
        }
        count
    }

    /// The server's effects take the place of the predicted ones, like those of a resimulation.
    /// `is_final` says that no more are on their way.
    pub(crate) fn adopt_effects(&mut self, arrivals: &mut Arrivals, is_final: bool) {
        let settled = self.settled.tick();
        let through = if is_final { settled } else { arrivals.effects_through().min(settled) };
        if through > self.vouched {
            self.effects.doubt_through(through);
            while let Some((tick, emitted)) = arrivals.take_effect(through) {
                self.effects.add(tick, [&emitted], false);
            }
            self.vouched = through;
        }
        if std::mem::take(&mut arrivals.has_lost_effects) {
            self.effects.rebuild();
        }
    }

    fn report_repair(&self, cx: &mut Context) {
        cx.stats.repairs += 1;
        let (tick, differences) = (self.settled.tick(), Vec::new());
        cx.events.push(Event::Repaired { tick, bytes: 0, differences });
    }
}

fn decode(cx: &mut Context, world: &mut dyn World, view: &Arrived) -> Option<Saved> {
    world.decode(&view.predicted).map_err(|error| cx.fail(error)).ok()
}
