//! Who is in the match, as its records say.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ProfileList;
use crate::ids::SeatId;
use crate::limits::MAX_REWIND;
use crate::wire::{Ballot, InputBytes};
use crate::{LeaveReason, Mode, PeerId, Player, Players, Tick};

/// One machine's place in the match.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seat {
    pub(crate) id: SeatId,
    pub(crate) peer: PeerId,
    pub(crate) players: Players,
    pub(crate) joined: Tick,
    /// Its players are idle until this tick, which gives the news of its joining time to spread.
    pub(crate) first_input: Tick,
    /// When it timed out. The seat is then only reserved.
    pub(crate) vacated: Option<Tick>,
    pub(crate) next_command: u32,
}

/// One unbroken stay in a seat. A rejoin or a rematch begins another.
pub(crate) type Tenure = (SeatId, Tick);

impl Seat {
    pub(crate) fn tenure(&self) -> Tenure {
        (self.id, self.first_input)
    }
}

/// The part of a record that seldom changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Roster {
    pub(crate) tick_rate: u32,
    pub(crate) last_tick: Option<Tick>,
    /// The setting, in ticks.
    pub(crate) max_rewind: u16,
    pub(crate) idle_input: InputBytes,
    /// The last election. Its proposer is the host.
    pub(crate) ballot: Ballot,
    /// Oldest first.
    pub(crate) seats: Vec<Seat>,
    pub(crate) next_seat: SeatId,
    /// The players of all seats that are not vacated, and the bots.
    pub(crate) present: Players,
    /// The slots that get a bot whenever no person is in them, and those that have one now.
    pub(crate) bot_slots: Players,
    pub(crate) bots: Players,
    /// By slot. A person's stays while their seat is reserved, or a bot plays on in it.
    pub(crate) profiles: ProfileList,
    pub(crate) bot_profiles: ProfileList,
    /// Those who left for good, with the slots that nobody has had since. A save remembers them.
    pub(crate) former: Vec<(PeerId, Players)>,
    /// Whether a mesh is in lockstep.
    pub(crate) lockstep: bool,
    pub(crate) paused: bool,
}

impl Roster {
    pub(crate) fn mode(&self) -> Mode {
        if self.lockstep { Mode::Lockstep } else { Mode::Predict }
    }

    pub(crate) fn has_sound_rewind(&self) -> bool {
        u64::from(self.max_rewind) <= MAX_REWIND.as_secs() * u64::from(self.tick_rate)
    }

    pub(crate) fn active(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| seat.vacated.is_none())
    }

    pub(crate) fn active_seat(&self, peer: PeerId) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.peer == peer && seat.vacated.is_none())
    }

    pub(crate) fn seat(&self, id: SeatId) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.id == id)
    }

    pub(crate) fn players_of(&self, peer: PeerId) -> Players {
        self.active_seat(peer).map_or(Players::NONE, |seat| seat.players)
    }

    /// Whether `peer` has a seat, or was the last in a slot.
    pub(crate) fn remembers(&self, peer: PeerId) -> bool {
        self.seats.iter().any(|seat| seat.peer == peer) || self.former.iter().any(|it| it.0 == peer)
    }

    /// The machine at which a person plays this slot.
    pub(crate) fn peer_of(&self, player: Player) -> Option<PeerId> {
        self.active().find(|seat| seat.players.contains(player)).map(|seat| seat.peer)
    }

    /// The bots whose input comes from this seat, which is the host's if there are any.
    pub(crate) fn bots_of(&self, seat: &Seat) -> Players {
        if seat.peer == self.ballot.proposer { self.bots } else { Players::NONE }
    }

    /// A bot without a profile of its own has that of the person before it.
    pub(crate) fn profile(&self, player: Player) -> Option<&Arc<[u8]>> {
        let own = self.bot_profiles.get(player.index()).filter(|_| self.bots.contains(player));
        own.or(self.profiles.get(player.index()))
    }

    /// The profiles of these people, in their order.
    pub(crate) fn profiles_of(&self, players: Players) -> ProfileList {
        players.iter().map(|player| self.profiles.get(player.index()).cloned()).collect()
    }

    /// Adds and removes bots to suit `bot_slots`. Returns those that came, and those that went.
    pub(crate) fn place_bots(&mut self) -> (Players, Players) {
        let people = self.present - self.bots;
        let before = std::mem::replace(&mut self.bots, self.bot_slots - people);
        self.present = people | self.bots;
        (self.bots - before, before - self.bots)
    }

    /// Seats `peer`, in its old seat if that is still reserved. Fails if a person has one of the slots.
    pub(crate) fn join(
        &mut self,
        peer: PeerId,
        players: Players,
        joined: Tick,
        first_input: Tick,
    ) -> bool {
        let is_one_too_many = players.is_empty() && !self.seats.is_empty();
        if is_one_too_many
            || !((self.present - self.bots) & players).is_empty()
            || self.active_seat(peer).is_some()
        {
            return false;
        }
        let (id, next_command) = match self.seats.iter().find(|seat| seat.peer == peer) {
            Some(old) => (old.id, old.next_command),
            None => {
                let id = self.next_seat;
                self.next_seat = id.wrapping_add(1);
                (id, 0)
            }
        };
        self.seats.retain(|seat| seat.peer != peer && (seat.players & players).is_empty());
        self.seats.push(Seat {
            id,
            peer,
            players,
            joined,
            first_input,
            vacated: None,
            next_command,
        });
        (self.present, self.bots) = (self.present | players, self.bots - players);
        players.iter().for_each(|player| self.profiles.set(player.index(), None));
        self.former.retain_mut(|(former, slots)| {
            *slots = *slots - players;
            *former != peer && !slots.is_empty()
        });
        true
    }

    /// Returns the players who left.
    pub(crate) fn leave(&mut self, peer: PeerId, reason: LeaveReason, tick: Tick) -> Players {
        let players = self.players_of(peer);
        self.present = self.present - players;
        if reason != LeaveReason::TimedOut && !players.is_empty() {
            self.former.push((peer, players));
            for player in players - self.bot_slots {
                self.profiles.set(player.index(), None);
            }
        }
        self.seats.retain_mut(|seat| {
            let leaves = seat.peer == peer && seat.vacated.is_none();
            if leaves {
                seat.vacated = Some(tick);
            }
            !leaves || reason == LeaveReason::TimedOut
        });
        players
    }
}
