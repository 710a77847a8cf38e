//! Draws a machine's players in the past, and holds the picture against its confirmed states.

use std::collections::BTreeMap;
use std::time::Duration;

use rollstep::smoothing::{EffectDelay, Policy, Smoother};
use rollstep::{ConfirmedState, EffectEvent, Moment, Observer, Player, Session, Status, Tick};
use rollstep_sim::Socket;

use crate::{Mark, Probe, Stage};

/// The positions in each confirmed state since the last reset.
#[derive(Default)]
pub(crate) struct States {
    positions: BTreeMap<Tick, Vec<i64>>,
    /// The moment of the last frame, unless there was a reset since.
    drawn: Option<Moment>,
    is_correcting: bool,
    problem: Option<String>,
}

impl Observer<Probe> for States {
    fn after_reset(&mut self, _: &Probe, _: Tick) {
        (self.positions, self.drawn) = Default::default();
    }

    fn before_correction(&mut self, _: &Probe) {
        self.is_correcting = true;
    }

    fn confirmed_state(&mut self, state: &ConfirmedState<'_, Probe>) {
        let (tick, world) = (state.tick(), state.snapshot());
        let next = self.positions.last_key_value().map_or(tick, |(last, _)| *last + 1);
        let may_go_back = std::mem::take(&mut self.is_correcting);
        if world.tick != tick.get() || tick > next || tick < next && !may_go_back {
            self.problem = Some(format!("state {} came as {tick}, for {next}", world.tick));
        }
        self.positions.split_off(&tick);
        self.positions.insert(tick, world.positions.clone());
    }
}

pub(crate) struct Screen {
    pub(crate) observers: (Smoother<Probe, Player, 1>, States),
    last_frame: Duration,
    /// When the match was last not over.
    last_play: Duration,
    delay: EffectDelay<Mark>,
    stage: Stage,
}

impl Default for Screen {
    fn default() -> Self {
        let smoother = Smoother::new(Policy::off(), |world: &Probe, scene| {
            world.places().for_each(|(player, at)| _ = scene.add(player, at));
        });
        Self {
            observers: (smoother.with_past(), States::default()),
            last_frame: Duration::ZERO,
            last_play: Duration::ZERO,
            delay: EffectDelay::default(),
            stage: Stage::default(),
        }
    }
}

impl Screen {
    pub(crate) fn draw(
        &mut self,
        now: Duration,
        session: &Session<Probe, Socket>,
        effects: &[EffectEvent<Mark>],
    ) -> Result<(), String> {
        let (smoother, states) = &mut self.observers;
        states.problem.take().map_or(Ok(()), Err)?;
        // The odd players change sides all the time.
        let is_past =
            |player: &Player| player.index().is_multiple_of(2) || now.subsec_millis() < 500;
        let elapsed = now - std::mem::replace(&mut self.last_frame, now);
        smoother.advance_with(elapsed, session.blend(), is_past);

        let moment = smoother.moment();
        let is_delayed = |mark: &Mark| !matches!(mark, Mark::Applied(_));
        for event in self.delay.pass(effects.iter().cloned(), moment, is_delayed) {
            self.stage.watch([event].into_iter())?;
        }
        let Some((&newest, _)) = states.positions.last_key_value() else { return Ok(()) };
        if states.drawn.replace(moment) > Some(moment) {
            return Err(format!("the past went backwards, to {moment:?}"));
        }
        if session.status() != Status::Ended {
            self.last_play = now;
        }
        let is_long_over = now > self.last_play + Duration::from_secs(2);
        if Moment::from(newest).since(moment) > session.tick_rate() as f32
            || is_long_over && (moment < newest.into() || !self.stage.is_settled())
        {
            return Err(format!("the past is at {moment:?}, with tick {newest} confirmed"));
        }
        let ends = [moment.tick() - 1, moment.tick()].map(|tick| states.positions.get(&tick));
        let [Some(from), Some(to)] = ends else { return Ok(()) };
        for (slot, (from, to)) in from.iter().zip(to).enumerate() {
            let due = *to as f32 + (to - from) as f32 * (moment.blend() - 1.0);
            let drawn = smoother.pose(&Player::new(slot)).map(|pose| pose.position[0]);
            let tolerance = if slot % 2 == 0 { 0.1 } else { f32::MAX };
            if !drawn.is_some_and(|drawn| (drawn - due).abs() <= tolerance) {
                return Err(format!("slot {slot} is drawn at {drawn:?}, and was at {due}"));
            }
        }
        Ok(())
    }
}
