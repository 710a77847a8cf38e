//! Waiting for the players, and starting the match with them.

use std::time::Duration;

use super::Host;
use crate::context::Context;
use crate::game::world::World;
use crate::link::message::ToGuest;
use crate::record::{RawRecord, Roster, Seat};
use crate::timeline::Timeline;
use crate::{Error, Event, LeaveReason, Mode, PeerId, Players, Settings, Start};

/// For a match that starts on arrival. Any other lobby waits for as long as the game lets it.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Lobby {
    /// When it first had to wait.
    since: Option<Duration>,
    /// It closes without waiting for more.
    must_start: bool,
    is_rematch: bool,
    /// The seats of the last match. Whoever misses the start of this one still gets their slots.
    pub(super) reserved: Vec<Seat>,
}

impl Lobby {
    pub(super) fn for_rematch(reserved: Vec<Seat>) -> Self {
        Self { is_rematch: true, reserved, ..Self::default() }
    }

    /// Whether the guests should show it. One that closes at once they never see.
    pub(super) fn is_open(&self, cx: &Context) -> bool {
        self.since.is_some() && !cx.life.is_in_match()
    }
}

impl Host {
    /// The slots that a peer in the lobby will get.
    pub(crate) fn promised_to(&self, cx: &Context, id: PeerId) -> Option<Players> {
        let guest = self.guests.get(&id).filter(|it| it.has_place() && !cx.life.is_in_match())?;
        Some(guest.players)
    }

    pub(crate) fn start(&mut self) {
        self.lobby.must_start = true;
    }

    pub(crate) fn set_settings(
        &mut self,
        cx: &mut Context,
        settings: Settings,
    ) -> Result<(), Error> {
        cx.settings.check_change(&settings)?;
        if settings == cx.settings {
            return Ok(());
        }
        if settings.is_mesh() && settings.mode != cx.settings.mode {
            cx.config.mode = None;
        }
        let is_other_save = settings.saved_seats != cx.settings.saved_seats;
        if is_other_save {
            self.lobby.reserved.clear();
        }
        for guest in self.everybody_mut() {
            guest.account.is_ready = false;
            guest.account.is_placed &= !is_other_save;
            if guest.has_place() {
                cx.send(guest.id, ToGuest::Settings(Box::new(settings.clone())));
            }
        }
        cx.settings = settings;
        cx.events.push(Event::SettingsChanged {});
        self.restore_saved_slots(cx);
        Ok(())
    }

    pub(super) fn run_lobby(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        timeline: &mut Timeline,
    ) {
        let (present, needed) = (self.promised().len(), cx.settings.start_with);
        let mut are_ready = true;
        for guest in self.everybody_mut() {
            let is_asking = std::mem::take(&mut guest.account.is_asking);
            are_ready &= guest.account.is_ready && !is_asking || guest.players.is_empty();
        }
        let (is_due, patience) = match cx.settings.start {
            Start::OnArrival => (self.lobby.is_rematch || present >= needed, DEFAULT_PATIENCE),
            Start::WhenReady => (present >= needed.max(1) && are_ready, Duration::MAX),
            Start::ByHand => (false, Duration::MAX),
        };
        if self.lobby.must_start || is_due {
            if let Err(error) = self.open(cx, world, timeline) {
                cx.fail(error);
            }
            return;
        }
        let waited = cx.now - *self.lobby.since.get_or_insert(cx.now);
        if waited >= cx.config.patience.unwrap_or(patience) {
            cx.fail(Error::TooFewPlayers { present, needed, waited });
        }
        let mut reserved = std::mem::take(&mut self.lobby.reserved);
        reserved.retain(|seat| waited < cx.settings.grace && self.has_claim(cx, seat));
        self.lobby.reserved = reserved;
    }

    /// One who seems to be here may have crashed at the results, so only leaving gives a seat up.
    fn has_claim(&self, cx: &Context, seat: &Seat) -> bool {
        let here = self.attendee(seat.peer).filter(|guest| guest.has_place());
        here.is_none_or(|guest| guest.players == seat.players)
            && cx.gone(seat.peer).is_none_or(|reason| reason == LeaveReason::TimedOut)
    }

    fn is_absent(&self, peer: PeerId) -> bool {
        self.attendee(peer).is_none_or(|guest| !guest.has_place())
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
            max_rewind: cx.settings.ticks(cx.settings.max_rewind) as u16,
            tick_rate: settings.tick_rate,
            last_tick: settings.last_tick,
            idle_input: world.idle_input()?,
            ballot: cx.life.ballot().unwrap_or_default(),
            next_seat: cx.roster().next_seat.max(settings.first_seat),
            lockstep: cx.config.mode.unwrap_or(settings.mode) == Mode::Lockstep,
            bot_slots: self.bot_slots,
            bot_profiles: self.bot_profiles.clone(),
            ..Roster::default()
        };
        for guest in self.everybody_mut() {
            // The host comes first, and has a seat even without a player.
            guest.was_seated = roster.join(guest.id, guest.players, tick, tick + 1);
            (guest.admitted, guest.account.is_ready, guest.account.is_placed) = (tick, false, true);
        }
        for seat in self.lobby.reserved.iter().filter(|seat| self.is_absent(seat.peer)) {
            if roster.join(seat.peer, seat.players, tick, tick + 1) {
                roster.leave(seat.peer, LeaveReason::TimedOut, tick);
            }
        }
        for seat in &roster.seats {
            let profiles = self.attendee(seat.peer).map(|guest| &guest.account.profiles);
            for (place, player) in seat.players.iter().enumerate() {
                roster.profiles.set(player.index(), profiles.and_then(|it| it.get(place).cloned()));
            }
        }
        roster.place_bots();
        let record = RawRecord::opening(tick, roster, settings.players);
        cx.enter(cx.life.round(), record.clone());
        timeline.load(cx, world, record, None, 0);
        Ok(())
    }
}
