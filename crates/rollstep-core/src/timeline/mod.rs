//! Runs the game: confirmed ticks, predicted ticks on top of them, and rollback.
//!
//! A state is saved when a predicted step is about to overwrite it, as far as `saves.rs` allows, and
//! to hash it if the game has no `as_snapshot`.

mod effects;
mod emissions;
mod hashes;
mod outcomes;
mod saves;
mod settled;
mod views;

use std::collections::VecDeque;
use std::ops::RangeBounds;

pub(crate) use self::effects::EffectLedger;
use self::saves::Saves;
pub(crate) use self::settled::{Kept, Settled};
use crate::context::Context;
use crate::game::world::{Observation, Saved, World};
use crate::game::{Cause, Emitted, Output};
use crate::record::RawRecord;
use crate::view::Arrivals;
use crate::{CommandId, Event, Outcome, Players, Tick};

/// A repair that reaches further back catches up over several updates.
const LONGEST_RESIMULATION: u64 = 1024;

/// What is known of ticks that are not confirmed yet.
pub(crate) trait Predictor {
    /// Whether there is news of `tick` for a prediction that had to guess for `guessed`.
    fn has_news(&self, cx: &Context, tick: Tick, guessed: Players) -> bool;

    /// Whether a prediction holds something that will probably turn out to be on another tick.
    fn is_tentative(&self, cx: &Context, record: &RawRecord) -> bool;

    /// Whether local input has missed its tick, and so moves on with each one that is confirmed.
    fn is_late(&self, cx: &Context) -> bool;

    /// Turns `record` into the best prediction of the next tick. `known` is the last confirmed one.
    fn predict(&self, cx: &Context, world: &dyn World, known: &RawRecord, record: &mut RawRecord);
}

/// How far one update may go.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    /// The tick that is due on screen.
    pub(crate) due: Tick,
    /// The last tick that may be predicted.
    pub(crate) horizon: Tick,
    /// The most new ticks to run.
    pub(crate) budget: u64,
}

#[derive(Default)]
struct Prediction {
    record: RawRecord,
    /// `None` for the newest, which is the live world, and for those that were not worth saving.
    state: Option<Saved>,
    output: Output,
    /// Its record is the confirmed one. It waits for a view, or to run again.
    is_recorded: bool,
    /// With a view, the hash of its result.
    hash: Option<u64>,
}

/// The host's state of a tick that has been simulated here already.
pub(crate) struct Correction {
    pub(crate) kept: Kept,
    pub(crate) chain: u64,
    /// The last tick that is known to have been right.
    pub(crate) agreed: Tick,
    /// The host's, of the commands since then.
    pub(crate) outcomes: Vec<(CommandId, Outcome)>,
    /// Likewise, of the effects.
    pub(crate) effects: Vec<(Tick, Emitted)>,
}

#[derive(Default)]
pub(crate) struct Timeline {
    /// Whether the world follows from the log. It does not while a state is on its way.
    is_loaded: bool,
    /// No tick has run since the state was loaded.
    pub(crate) is_fresh: bool,
    pub(crate) settled: Settled,
    pub(crate) effects: EffectLedger,
    predictions: VecDeque<Box<Prediction>>,
    #[expect(clippy::vec_box, reason = "they move between the two lists on every tick")]
    spare: Vec<Box<Prediction>>,
    correction: Option<Correction>,
    saves: Saves,
    was_late: bool,
    /// The furthest tick that has ever run.
    furthest: Tick,
    /// The effects of the ticks up to here are final. Later ones may come from a wrong state.
    vouched: Tick,
    /// By how many ticks the live world last moved on. Only a view moves it by more than one.
    stride: u64,
    /// The game of a client with a view has asked for a repair.
    is_distrusted: bool,
}

impl Timeline {
    pub(crate) fn is_loaded(&self) -> bool {
        self.is_loaded
    }

    /// The tick that the live world is at.
    pub(crate) fn present(&self) -> Tick {
        self.settled.tick() + self.predictions.len() as u64
    }

    pub(crate) fn stride(&self) -> u64 {
        self.stride.max(1)
    }

    /// Starts from `state`, or from the live world for `None`.
    pub(crate) fn load(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        record: RawRecord,
        state: Option<Saved>,
        chain: u64,
    ) {
        self.unload();
        state.iter().for_each(|state| world.load(state));
        let tick = record.tick;
        self.recycle(..);
        self.settled.clear();
        self.settled.restart(cx, record, state, chain);
        (self.is_loaded, self.furthest, self.settled.announced) = (true, tick, tick);
        (self.is_fresh, self.vouched, self.stride) = (true, tick, 1);
        self.effects.rebuild();
        cx.events.push(Event::Reset { tick });
        world.observe(Observation::AfterReset(tick));
        self.settled.view_own(cx, world);
        self.settled.show(world);
    }

    /// Takes the host's word for what became of the commands before the loaded state.
    pub(crate) fn inherit(&mut self, outcomes: Vec<(CommandId, Outcome)>) {
        self.settled.outcomes.correct(Tick::new(0), outcomes, &self.settled.record.roster);
    }

    /// Leaves the world as it is until the next [`load`](Self::load).
    pub(crate) fn unload(&mut self) {
        (self.is_loaded, self.correction) = (false, None);
        self.effects.abandon();
    }

    /// Has the next [`advance`](Self::advance) go back to the host's state.
    pub(crate) fn correct(&mut self, correction: Correction) {
        self.correction = Some(correction);
    }

    /// Puts the past right, then runs new ticks. Returns how many of those ran.
    pub(crate) fn advance(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        predictor: &impl Predictor,
        reach: Reach,
        mut views: Option<&mut Arrivals>,
    ) -> u64 {
        let (shown, is_late) = (self.present(), predictor.is_late(cx));
        self.effects.audience = Some(cx.roster().players_of(cx.me));
        let has_slipped = std::mem::replace(&mut self.was_late, is_late) || is_late;
        self.effects.slip = if has_slipped { cx.head().since(self.settled.tick()) } else { 0 };
        let cause = self.rewind(cx, world, predictor);
        self.resimulate(cx, world, predictor, cause, shown);
        // Only now, so that the effects of late input have moved with it before their ticks settle.
        if let Some(views) = &mut views {
            let cause = self.rewind_to_views(cx, world, views);
            self.resimulate(cx, world, predictor, cause, shown);
        }
        // Catching up must not pile predictions on a tick that is confirmed but can't run yet.
        let horizon =
            reach.horizon.min(self.settled.tick() + cx.settings.max_lead() + reach.budget);
        let skip = |views| self.skip_to_views(cx, world, Reach { horizon, ..reach }, views);
        let mut steps = views.map_or(0, skip);
        while steps < reach.budget
            && self.present() < reach.due
            && self.step(cx, world, predictor, horizon)
        {
            (steps, self.stride) = (steps + 1, 1);
            self.saves.on_new_tick();
            world.observe(Observation::AfterTick(self.present()));
        }
        steps
    }

    /// Runs the ticks through `shown` again, if there was a `cause` to go back.
    fn resimulate(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        predictor: &impl Predictor,
        cause: Option<Cause>,
        shown: Tick,
    ) {
        let Some(cause) = cause else { return };
        for _ in 0..shown.since(self.present()).min(LONGEST_RESIMULATION) {
            self.step(cx, world, predictor, shown);
        }
        world.observe(Observation::AfterCorrection(cause));
    }

    /// Tells the game about effects, given that the host's state is this one through `agreed`.
    pub(crate) fn publish_effects(&mut self, cx: &Context, agreed: Tick) {
        let (settled, interval) = (self.settled.tick(), u64::from(cx.settings.hash_interval));
        let mut vouched = self.vouched.max(agreed);
        // When hashes are more than a second apart, the last one has to do.
        if interval > u64::from(cx.settings.tick_rate) && !cx.is_viewer() {
            vouched = vouched + (interval - 1 - vouched.get() % interval);
        }
        self.vouched = self.vouched.max(vouched.min(settled));
        self.effects.publish(self.vouched, settled, || cx.stable_tick(), self.present());
        if self.settled.record.is_last() {
            self.effects.abandon_after(settled.max(self.vouched));
        }
    }

    /// This participant's own state of `tick`, worked out from an earlier one. The world ends up as it was.
    pub(crate) fn replay(
        cx: &Context,
        world: &mut dyn World,
        from: &Kept,
        tick: Tick,
    ) -> Option<Kept> {
        if from.record.tick == tick {
            return Some(from.clone());
        }
        let live = world.save();
        world.load(&from.state);
        let (mut record, mut output) = (from.record.clone(), Output::default());
        while record.tick < tick
            && let Some(entries) = cx.log.feed().get(record.tick + 1)
        {
            record.advance(entries);
            cx.log.bodies.fill(&mut record);
            world.step(&record, true, &mut output);
        }
        let state = world.save();
        world.load(&live);
        (record.tick == tick).then_some(Kept { record, state })
    }

    /// Goes back to the last state that is still right, if the live one is not.
    fn rewind(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        predictor: &impl Predictor,
    ) -> Option<Cause> {
        if let Some(Correction { kept, chain, agreed, outcomes, mut effects }) =
            self.correction.take()
        {
            world.observe(Observation::BeforeCorrection);
            world.load(&kept.state);
            self.settled.emissions.correct(agreed, kept.record.tick, &mut effects);
            self.effects.roll_back_to(self.vouched);
            // The ticks before the host's state can't run again, so its effects stand in for them.
            for (tick, emitted) in effects.iter().filter(|(tick, _)| *tick > self.vouched) {
                self.effects.add(*tick, [emitted], false);
            }
            self.effects.rebuild();
            self.recycle(..);
            self.settled.outcomes.correct(agreed, outcomes, &kept.record.roster);
            self.settled.restart(cx, kept.record, Some(kept.state), chain);
            self.settled.show(world);
            return Some(Cause::Repair);
        }
        let right = if cx.is_viewer() { None } else { self.settle_predictions(cx, world) };
        let right = right.or_else(|| self.recheck(cx, world, predictor))?;
        Some(self.on_misprediction(cx, world, right))
    }

    /// Only the first `right` predictions are.
    fn on_misprediction(&mut self, cx: &mut Context, world: &mut dyn World, right: usize) -> Cause {
        let last_saved = self.predictions.range(..right).rposition(|right| right.state.is_some());
        let right = last_saved.map_or(0, |index| index + 1);
        let depth = (self.predictions.len() - right) as u64;
        cx.stats.rollbacks += 1;
        cx.stats.resimulated_ticks += depth;
        cx.stats.deepest_rollback = cx.stats.deepest_rollback.max(depth);
        self.roll_back(world, right);
        Cause::Rollback
    }

    /// Keeps this many predictions, the last of which was saved.
    fn roll_back(&mut self, world: &mut dyn World, count: usize) {
        world.observe(Observation::BeforeCorrection);
        self.recycle(count..);
        let state = self.predictions.back().map_or(&self.settled.state, |last| &last.state);
        world.load(
            state.as_ref().expect("the settled state is saved before a prediction builds on it"),
        );
        self.effects.roll_back_to(self.present().max(self.vouched));
    }

    /// Confirms the predictions that came true. Returns `Some(0)` if the next one must run again.
    fn settle_predictions(&mut self, cx: &mut Context, world: &mut dyn World) -> Option<usize> {
        while let Some(oldest) = self.predictions.front() {
            if self.settled.record.is_last() {
                return Some(0);
            }
            if !self.settled.peek(&cx.log) {
                break;
            }
            if !oldest.record.steps_like(&self.settled.upcoming) {
                self.saves.on_misprediction();
                return Some(0);
            }
            if self.saves.may_wait(cx) && cx.head() <= self.present() {
                break;
            }
            if oldest.state.is_none() && self.predictions.len() > 1 {
                return Some(0);
            }
            let mut right = self.predictions.pop_front()?;
            self.settled.advance(cx, world, right.state.take(), &right.output);
            self.spare.push(right);
        }
        None
    }

    /// Holds the open predictions against what has become known. Returns how many are right, unless all are.
    fn recheck(
        &mut self,
        cx: &Context,
        world: &dyn World,
        predictor: &impl Predictor,
    ) -> Option<usize> {
        for index in 0..self.predictions.len() {
            let Prediction { record: old, is_recorded, .. } = &*self.predictions[index];
            let has_record = old.tick <= cx.head();
            if *is_recorded || !has_record && !predictor.has_news(cx, old.tick, old.guessed) {
                continue;
            }
            let mut new = self.predict_after(index, cx, world, predictor);
            let old = &mut *self.predictions[index];
            let is_right = old.record.steps_like(&new.record);
            std::mem::swap(&mut old.record, &mut new.record);
            old.is_recorded = new.is_recorded;
            self.spare.push(new);
            if !is_right {
                self.saves.on_misprediction();
                return Some(index);
            }
        }
        None
    }

    /// Runs one tick: a confirmed one if possible, otherwise a predicted one up to `horizon`.
    fn step(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        predictor: &impl Predictor,
        horizon: Tick,
    ) -> bool {
        let tick = self.present() + 1;
        let is_confirmed =
            self.predictions.is_empty() && !cx.is_viewer() && self.settled.peek(&cx.log);
        let is_over = self.settled.record.roster.last_tick.is_some_and(|last| tick > last);
        if is_over || !is_confirmed && tick > horizon {
            return false;
        }
        let mut next = if is_confirmed {
            self.spare.pop().unwrap_or_default()
        } else {
            let (settled, depth) = (self.settled.state.as_ref(), self.predictions.len());
            if self.saves.is_worth_saving(cx, world, settled, depth) {
                let live = self
                    .predictions
                    .back_mut()
                    .map_or(&mut self.settled.state, |last| &mut last.state);
                live.get_or_insert_with(|| world.save());
                self.saves.on_save(cx);
            }
            self.predict_after(self.predictions.len(), cx, world, predictor)
        };
        let record = if is_confirmed { &self.settled.upcoming } else { &next.record };
        world.step(record, tick <= self.furthest, &mut next.output);
        self.furthest = self.furthest.max(tick);
        next.hash = cx.is_viewer().then(|| world.hash(None));
        if let Some(fault) = next.output.fault.take() {
            cx.fail(fault);
        }
        if is_confirmed {
            self.settled.advance(cx, world, None, &next.output);
        }
        if tick > self.vouched {
            let is_tentative = !is_confirmed && predictor.is_tentative(cx, &next.record);
            let effects = next.output.effects.iter().enumerate();
            let shown = effects.filter(|(index, _)| !self.settled.hides_effect(*index));
            self.effects.add(tick, shown.map(|(_, emitted)| emitted), is_tentative);
        }
        if is_confirmed {
            self.spare.push(next);
        } else {
            self.predictions.push_back(next);
        }
        true
    }

    /// The prediction that follows the first `count` of them. It has not been run.
    fn predict_after(
        &mut self,
        count: usize,
        cx: &Context,
        world: &dyn World,
        predictor: &impl Predictor,
    ) -> Box<Prediction> {
        let mut next = self.spare.pop().unwrap_or_default();
        let earlier = || self.predictions.range(..count);
        let before = earlier().next_back().map_or(&self.settled.record, |it| &it.record);
        let recorded = earlier().take_while(|it| it.is_recorded).last();
        let recorded = recorded.map_or(&self.settled.record, |it| &it.record);
        next.record.clone_from(before);
        next.is_recorded = false;
        if before.tick == recorded.tick
            && let Some(entries) = cx.log.feed().get(before.tick + 1)
        {
            next.record.advance(entries);
            // A viewer is sent no body but its own.
            next.is_recorded = cx.log.bodies.fill(&mut next.record) || cx.is_viewer();
            if !next.is_recorded {
                next.record.clone_from(before);
            }
        }
        if !next.is_recorded {
            let known = if cx.is_viewer() { cx.log.head() } else { recorded };
            predictor.predict(cx, world, known, &mut next.record);
        }
        if cx.is_viewer() {
            next.record.restrict_to(cx.me);
        }
        next
    }

    fn recycle(&mut self, predictions: impl RangeBounds<usize>) {
        for mut dropped in self.predictions.drain(predictions) {
            dropped.state = None;
            self.spare.push(dropped);
        }
    }
}
