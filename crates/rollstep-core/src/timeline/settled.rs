//! The last confirmed tick that has been simulated, and what is remembered of those before it.

use std::collections::VecDeque;

use super::emissions::Emissions;
use super::hashes::Hashes;
use super::outcomes::Outcomes;
use crate::context::Context;
use crate::game::world::{Observation, Saved, World};
use crate::game::{Emitted, Output, RawView, Sightings};
use crate::record::{Body, Log, RawRecord};
use crate::view::Arrivals;
use crate::{Event, Tick};

/// A confirmed state, with the record that later records build on.
#[derive(Clone)]
pub(crate) struct Kept {
    pub(crate) record: RawRecord,
    pub(crate) state: Saved,
}

#[derive(Default)]
pub(crate) struct Settled {
    pub(crate) record: RawRecord,
    /// `None` while the live world is this state and nobody has needed a copy.
    pub(crate) state: Option<Saved>,
    /// The next record, once [`peek`](Self::peek) has found it.
    pub(super) upcoming: RawRecord,
    /// The game has heard about ticks up to here, which a repair may run again.
    pub(super) announced: Tick,
    /// The states of the last few ticks, if the settings ask for them. Oldest first.
    pub(crate) recent: VecDeque<Kept>,
    pub(crate) hashes: Hashes,
    pub(crate) outcomes: Outcomes,
    pub(crate) emissions: Emissions,
    /// On a server with views, the effects that some viewer may not have been offered yet.
    pub(crate) unviewed: Vec<(Tick, Emitted)>,
    /// Those in this machine's view.
    pub(crate) entities: Sightings,
    own_view: RawView,
}

impl Settled {
    pub(crate) fn tick(&self) -> Tick {
        self.record.tick
    }

    /// The game is still to be told that the entities have left.
    pub(super) fn clear(&mut self) {
        self.entities.clear();
        *self = Self { entities: std::mem::take(&mut self.entities), ..Self::default() };
    }

    pub(super) fn restart(
        &mut self,
        cx: &Context,
        record: RawRecord,
        state: Option<Saved>,
        chain: u64,
    ) {
        self.upcoming.clone_from(&record);
        (self.record, self.state) = (record, state);
        self.recent.clear();
        self.hashes.restart(chain, (cx.history() + 64) / u64::from(cx.settings.hash_interval) + 2);
    }

    /// Whether the next tick is confirmed and its whole record is here.
    pub(super) fn peek(&mut self, log: &Log) -> bool {
        if self.upcoming.tick == self.record.tick {
            let Some(entries) = log.feed().get(self.record.tick + 1) else { return false };
            self.upcoming.advance(entries);
        }
        log.bodies.fill(&mut self.upcoming)
    }

    /// Whether the next tick waits for the body of a large command.
    pub(crate) fn lacks_body(&self) -> bool {
        self.upcoming.commands.iter().any(|command| !matches!(command.body, Body::Here(_)))
    }

    /// A handle on this state, which stays valid as the match goes on.
    pub(crate) fn saved(&mut self, save: impl FnOnce() -> Saved) -> &Saved {
        self.state.get_or_insert_with(save)
    }

    pub(crate) fn keep(&mut self, world: &mut dyn World) -> Kept {
        Kept { state: self.saved(|| world.save()).clone(), record: self.record.clone() }
    }

    pub(crate) fn hash(&self, world: &dyn World) -> u64 {
        self.hashes
            .get(self.tick())
            .map_or_else(|| world.hash(self.state.as_ref()), |hashed| hashed.hash)
    }

    /// Moves on to the upcoming tick, whose step left `state` and `output`.
    pub(super) fn advance(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        state: Option<Saved>,
        output: &Output,
    ) {
        self.take_upcoming(cx);
        self.state = state;
        let hash = self.hash_if_due(cx, world);
        if cx.settings.keep_states > 0 {
            if self.recent.len() >= cx.settings.keep_states as usize {
                self.recent.pop_front();
            }
            let kept = self.keep(world);
            self.recent.push_back(kept);
        }
        for (id, outcome) in output.outcomes(&self.record) {
            self.outcomes.insert(id, outcome);
        }
        if cx.settings.has_views() {
            self.unviewed.extend(output.effects.iter().map(|it| (self.record.tick, it.clone())));
            self.view_own(cx, world);
        } else if cx.is_host() || cx.settings.is_mesh() {
            output
                .effects
                .iter()
                .for_each(|emitted| self.emissions.push(self.record.tick, emitted));
        }
        if !self.record.joined.is_empty() {
            self.outcomes.forget_departed(&self.record.roster);
        }
        world.observe(Observation::Confirmed(&self.record, hash));
        self.show(world);
    }

    /// Moves on to a view's tick, whose records are in the log.
    pub(super) fn load_view(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        (tick, state): (Tick, Saved),
        arrivals: &mut Arrivals,
    ) {
        for _ in 0..tick.since(self.tick()) {
            self.peek(&cx.log);
            self.upcoming.restrict_to(cx.me);
            self.take_upcoming(cx);
            world.observe(Observation::Confirmed(&self.record, None));
        }
        self.state = Some(state);
        arrivals.show(tick, &mut self.entities);
        self.show(world);
    }

    /// A server with a player has a view too, so that a game draws the same way everywhere.
    pub(super) fn view_own(&mut self, cx: &mut Context, world: &dyn World) {
        let players = self.record.roster.players_of(cx.me);
        self.own_view.effects.clear();
        if cx.makes_views() && !players.is_empty() {
            let newest = self.unviewed.partition_point(|(tick, _)| *tick < self.record.tick);
            match world.view(players, &self.unviewed[newest..], &mut self.own_view) {
                Ok(()) => self.entities.replace(&self.own_view.entities, self.record.tick),
                Err(error) => cx.fail(error),
            }
        }
    }

    /// Whether this machine's own view hides the effect at `index` among those of this tick.
    pub(super) fn hides_effect(&self, index: usize) -> bool {
        self.own_view.effects.get(index) == Some(&false)
    }

    /// Every viewer has just been given the view that it was due.
    pub(crate) fn forget_viewed(&mut self, cx: &Context) {
        let oldest = self.tick() - cx.settings.view_ticks();
        self.unviewed.drain(..self.unviewed.partition_point(|(tick, _)| *tick <= oldest));
    }

    fn take_upcoming(&mut self, cx: &mut Context) {
        if self.upcoming.tick > self.announced {
            self.announced = self.upcoming.tick;
            self.announce(cx);
        }
        self.record.clone_from(&self.upcoming);
    }

    /// Lets the game's observer see this state.
    pub(super) fn show(&self, world: &mut dyn World) {
        world.observe(Observation::State(&self.record, self.state.as_ref(), &self.entities));
    }

    fn hash_if_due(&mut self, cx: &Context, world: &mut dyn World) -> Option<u64> {
        let interval = u64::from(cx.settings.hash_interval);
        // Effects wait for the next hash, which must not be on the other side of a pause.
        let is_halt = self.record.is_halt();
        if interval > 1 && !self.tick().get().is_multiple_of(interval) && !is_halt {
            return None;
        }
        if !world.is_own_snapshot() {
            self.saved(|| world.save());
        }
        let hash = world.hash(self.state.as_ref());
        self.hashes.push(self.record.tick, hash);
        Some(hash)
    }

    fn announce(&self, cx: &mut Context) {
        let (record, tick) = (&self.upcoming, self.upcoming.tick);
        for &(players, reason) in &record.departures {
            for player in players {
                let peer = self.record.roster.peer_of(player);
                cx.events.push(Event::Left { player, tick, reason, peer });
            }
        }
        for player in record.joined {
            cx.events.push(Event::Joined { player, tick, peer: record.roster.peer_of(player) });
        }
        match (self.record.roster.paused, record.roster.paused) {
            (false, true) => cx.events.push(Event::Paused { tick }),
            (true, false) => cx.events.push(Event::Resumed { tick }),
            _ => {}
        }
    }
}
