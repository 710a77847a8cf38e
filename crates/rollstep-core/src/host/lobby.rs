//! Waiting for the players, and starting the match with them.

use std::time::Duration;

use super::Host;
use crate::context::{Context, Peer};
use crate::game::world::World;
use crate::link::message::ToGuest;
use crate::record::{RawRecord, Roster};
use crate::timeline::Timeline;
use crate::{Error, Mode, PeerId, Players};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Lobby {
    since: Option<Duration>,
    /// It closes without waiting for more.
    must_start: bool,
    /// The head count that every guest has been told.
    announced: Option<usize>,
}

impl Lobby {
    pub(super) fn for_rematch() -> Self {
        Self { must_start: true, ..Self::default() }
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
        self.guests.values_mut().for_each(|guest| guest.admitted = tick);
        let record = RawRecord::opening(tick, roster, settings.players);
        cx.enter(cx.life.round(), record.clone());
        cx.peers.iter_mut().for_each(Peer::end_withdrawal);
        timeline.load(cx, world, record, None, 0);
        Ok(())
    }
}

/// The host's slots in the match that is about to start. For a rematch it keeps those that it had.
pub(super) fn own_slots(cx: &Context) -> Players {
    let seat = cx.roster().active_seat(cx.me);
    seat.map_or(Players::first_slots(cx.config.players), |seat| seat.players)
}
