//! Waiting for the players, and starting the match with them.

use std::time::Duration;

use super::Host;
use crate::context::Context;
use crate::game::world::World;
use crate::link::message::ToGuest;
use crate::record::{RawRecord, Roster, Seat};
use crate::timeline::Timeline;
use crate::{Error, LeaveReason, Mode, PeerId, Players};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Lobby {
    since: Option<Duration>,
    /// It closes without waiting for more.
    must_start: bool,
    /// The head count that every guest has been told.
    announced: Option<usize>,
    /// The seats of the last match. Whoever misses the start of this one still gets their slots.
    reserved: Vec<Seat>,
}

impl Lobby {
    pub(super) fn for_rematch(reserved: Vec<Seat>) -> Self {
        Self { must_start: true, reserved, ..Self::default() }
    }

    pub(super) fn reserved(&self) -> &[Seat] {
        &self.reserved
    }

    pub(super) fn on_admitted(&mut self) {
        self.announced = None;
    }
}

impl Host {
    /// How many players are in the lobby.
    pub(crate) fn present(&self, cx: &Context) -> usize {
        cx.config.players + self.promised().len()
    }

    /// The slots that a peer in the lobby will get.
    pub(crate) fn promised_to(&self, cx: &Context, id: PeerId) -> Option<Players> {
        let guest = self.guests.get(&id).filter(|it| it.has_place() && !cx.life.is_in_match())?;
        Some(guest.players)
    }

    pub(crate) fn start(&mut self) {
        self.lobby.must_start = true;
    }

    pub(super) fn run_lobby(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        timeline: &mut Timeline,
    ) {
        let (present, needed) = (self.present(cx), cx.settings.start_with);
        if self.lobby.must_start || present >= needed {
            if let Err(error) = self.open(cx, world, timeline) {
                cx.fail(error);
            }
            return;
        }
        if self.lobby.announced.replace(present) != Some(present) {
            let admitted = self.guests.values().filter(|guest| guest.has_place());
            admitted.for_each(|guest| cx.send(guest.id, ToGuest::Lobby { present }));
        }
        let waited = cx.now - *self.lobby.since.get_or_insert(cx.now);
        if waited >= cx.config.patience.unwrap_or(DEFAULT_PATIENCE) {
            cx.fail(Error::TooFewPlayers { present, needed, waited });
        }
    }

    /// Starts a match from the live world, with everybody in the lobby.
    fn open(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        timeline: &mut Timeline,
    ) -> Result<(), Error> {
        let settings = &cx.settings;
        let tick = settings.first_tick;
        let mut roster = Roster {
            tick_rate: settings.tick_rate,
            last_tick: settings.last_tick,
            idle_input: world.idle_input()?,
            ballot: cx.life.ballot().unwrap_or_default(),
            next_seat: cx.roster().next_seat.max(settings.first_seat),
            lockstep: cx.config.mode.unwrap_or(settings.mode) == Mode::Lockstep,
            ..Roster::default()
        };
        roster.join(cx.me, own_slots(cx), tick, tick + 1);
        for (&id, guest) in self.guests.iter_mut().filter(|(_, guest)| !guest.players.is_empty()) {
            guest.was_seated = roster.join(id, guest.players, tick, tick + 1);
        }
        for seat in &self.lobby.reserved {
            let is_absent = self.guests.get(&seat.peer).is_none_or(|guest| !guest.has_place());
            if is_absent && roster.join(seat.peer, seat.players, tick, tick + 1) {
                roster.leave(seat.peer, LeaveReason::TimedOut, tick);
            }
        }
        self.guests.values_mut().for_each(|guest| guest.admitted = tick);
        let record = RawRecord::opening(tick, roster, settings.players);
        cx.enter(cx.life.round(), record.clone());
        timeline.load(cx, world, record, None, 0);
        Ok(())
    }
}

/// For a rematch the host keeps the slots that it had.
pub(super) fn own_slots(cx: &Context) -> Players {
    let seat = cx.roster().active_seat(cx.me);
    seat.map_or(Players::first_slots(cx.config.players), |seat| seat.players)
}
