//! A tick's record, decoded as far as it can be without the game's types.

use std::sync::Arc;

use rollstep_determinism::hash_bytes;
use serde::{Deserialize, Serialize};

use super::Roster;
use crate::limits::{MAX_PLAYERS, MAX_PROFILE_BYTES, TICK_RATES};
use crate::wire::{Entries, Entry, InputBytes, Op};
use crate::{CommandId, LeaveReason, Mode, PeerId, Player, Players, Tick};

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Here(Arc<[u8]>),
    /// The digest of a body that travels apart from the record.
    Named(u64),
}

impl Body {
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Here(bytes) => bytes,
            Self::Named(_) => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct RawCommand {
    pub(crate) id: CommandId,
    pub(crate) player: Option<Player>,
    pub(crate) body: Body,
    /// Its sender may not speak for `player`. It uses up its number, and no step sees it.
    pub(crate) forged: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SlotInput {
    pub(crate) bytes: InputBytes,
    /// A digest of all that the player has sent, which shows whose story differs between peers.
    pub(crate) trail: u32,
    /// The ticks that a server lets this player rewind by, or 0 if only the setting limits that.
    pub(crate) rewind_limit: u16,
}

/// Serializing it keeps what later records build on, and leaves out what only its own step needs.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct RawRecord {
    pub(crate) tick: Tick,
    pub(crate) roster: Arc<Roster>,
    pub(crate) inputs: Vec<SlotInput>,
    /// The match starts from this tick's state, so everybody joins on the next.
    is_opening: bool,
    #[serde(skip)]
    pub(crate) joined: Players,
    #[serde(skip)]
    pub(crate) departures: Vec<(Players, LeaveReason)>,
    #[serde(skip)]
    pub(crate) commands: Vec<RawCommand>,
    #[serde(skip)]
    pub(crate) guessed: Players,
    /// In a prediction, the guesses that were faded, as they were before. The next ones build on those.
    #[serde(skip)]
    pub(crate) unfaded: Vec<(Player, InputBytes)>,
    /// On a client with a view, its own players. A step is told of no others.
    #[serde(skip)]
    pub(crate) viewer: Option<Players>,
}

impl RawRecord {
    pub(crate) fn opening(tick: Tick, roster: Roster, slots: usize) -> Self {
        let inputs = vec![SlotInput { bytes: roster.idle_input, ..SlotInput::default() }; slots];
        Self { tick, roster: Arc::new(roster), inputs, is_opening: true, ..Self::default() }
    }

    /// Whether a record from the network or a file is safe to build on.
    pub(crate) fn is_sound(&self) -> bool {
        let roster = &self.roster;
        let slots = Players::first_slots(self.inputs.len());
        let people: Players = roster.active().flat_map(|seat| seat.players).collect();
        self.inputs.len() <= MAX_PLAYERS
            && self.tick.get() < 1 << 47
            && TICK_RATES.contains(&roster.tick_rate)
            && roster.has_sound_rewind()
            && roster.seats.len() <= MAX_PLAYERS + 1
            && roster.seats.iter().all(|seat| (seat.players - slots).is_empty())
            && (roster.bot_slots - slots).is_empty()
            && roster.bots == roster.bot_slots - people
            && roster.present == people | roster.bots
            && roster.profiles.is_sound()
            && roster.bot_profiles.is_sound()
            && roster.former.len() <= MAX_PLAYERS
    }

    /// Who is in the match, as far as a step is told.
    #[inline]
    pub(crate) fn players(&self) -> Players {
        self.visible(self.roster.present)
    }

    #[inline]
    pub(crate) fn visible(&self, players: Players) -> Players {
        self.viewer.map_or(players, |viewer| players & viewer)
    }

    /// Makes it the record of the client with a view that `me` is.
    pub(crate) fn restrict_to(&mut self, me: PeerId) {
        self.viewer = Some(self.roster.players_of(me));
        // A client keeps the bodies of its own large commands only until it is restarted.
        self.commands.retain(|command| matches!(command.body, Body::Here(_)));
    }

    /// The profile of a player who is in the match.
    pub(crate) fn profile(&self, player: Player) -> Option<&[u8]> {
        let profile = self.roster.profile(player);
        profile.filter(|_| self.roster.present.contains(player)).map(|profile| &profile[..])
    }

    pub(crate) fn input(&self, player: Player) -> &InputBytes {
        &self.inputs[player.index()].bytes
    }

    /// How many ticks before this one `player` may claim to have seen.
    pub(crate) fn rewind_limit(&self, player: Player) -> u16 {
        let own = self.inputs.get(player.index()).map(|it| it.rewind_limit).filter(|&it| it > 0);
        own.unwrap_or(u16::MAX).min(self.roster.max_rewind)
    }

    pub(crate) fn left(&self) -> Players {
        self.departures.iter().fold(Players::NONE, |left, (players, _)| left | *players)
    }

    pub(crate) fn is_last(&self) -> bool {
        self.roster.last_tick.is_some_and(|last| self.tick >= last)
    }

    pub(crate) fn is_halt(&self) -> bool {
        self.is_last() || self.roster.paused
    }

    /// Whether a step would get the same things to act on from both.
    pub(crate) fn steps_like(&self, other: &Self) -> bool {
        let same_command = |(a, b): (&RawCommand, &RawCommand)| {
            (a.id, a.player, a.forged) == (b.id, b.player, b.forged)
                && a.body.bytes() == b.body.bytes()
        };
        let known = |players| other.visible(self.visible(players));
        let are_same = |own, others| known(own) == known(others);
        let present = known(self.roster.present);
        let same_players = || {
            are_same(self.roster.present, other.roster.present)
                && are_same(self.roster.bots, other.roster.bots)
                && present.iter().all(|player| self.profile(player) == other.profile(player))
        };
        let same_input = |player: Player| {
            let (a, b) = (&self.inputs[player.index()], &other.inputs[player.index()]);
            a.bytes == b.bytes && a.rewind_limit == b.rewind_limit
        };
        (Arc::ptr_eq(&self.roster, &other.roster) || same_players())
            && present.iter().all(same_input)
            && are_same(self.joined, other.joined)
            && are_same(self.left(), other.left())
            && (self.viewer.is_some() != other.viewer.is_some()
                || self.commands.len() == other.commands.len()
                    && self.commands.iter().zip(&other.commands).all(same_command))
    }

    /// Becomes the next tick's record. Entries that make no sense are ignored, by everybody alike.
    pub(crate) fn advance(&mut self, entries: &[u8]) {
        self.tick = self.tick + 1;
        let is_first = std::mem::take(&mut self.is_opening);
        self.joined = if is_first { self.roster.present } else { Players::NONE };
        self.departures.clear();
        self.commands.clear();
        self.guessed = Players::NONE;
        if !entries.is_empty() {
            self.apply_entries(entries);
        }
    }

    #[inline(never)]
    fn apply_entries(&mut self, entries: &[u8]) {
        for (entry, bytes) in Entries(entries) {
            let author = match entry {
                Entry::Input(player, change) if self.roster.present.contains(player) => {
                    change.apply(&mut self.inputs[player.index()].bytes);
                    Some(player)
                }
                Entry::Input(..) => None,
                Entry::Op(op) => self.apply(op),
            };
            if let Some(player) = author {
                let trail = &mut self.inputs[player.index()].trail;
                let mixed = hash_bytes(bytes) ^ self.tick.get() ^ u64::from(*trail) << 32;
                *trail = (mixed ^ mixed >> 32).wrapping_mul(0x9e37_79b1).rotate_right(15) as u32;
            }
        }
    }

    /// Returns the player whose doing the op was, if it was a player's.
    fn apply(&mut self, op: Op<'_>) -> Option<Player> {
        let (slots, tick) = (Players::first_slots(self.inputs.len()), self.tick);
        match op {
            Op::Command { id, player, body } => {
                return self.add_command(id, player, Body::Here(body.into()));
            }
            Op::LargeCommand { id, player, digest } => {
                return self.add_command(id, player, Body::Named(digest));
            }
            Op::Join { peer, players, first_input } => {
                let relieved = self.roster.bots & players;
                if (players - slots).is_empty()
                    && self.roster_mut().join(peer, players, tick, first_input)
                {
                    self.take_out(relieved, LeaveReason::BotRemoved);
                    self.bring_in(players);
                }
            }
            Op::Leave { peer, reason } => {
                let players = self.roster_mut().leave(peer, reason, tick);
                self.take_out(players, reason);
                self.place_bots();
            }
            Op::Bots(players) => {
                self.roster_mut().bot_slots = players & slots;
                self.place_bots();
            }
            Op::Profile { player, is_bots, bytes } => {
                let roster = self.roster_mut();
                let profiles =
                    if is_bots { &mut roster.bot_profiles } else { &mut roster.profiles };
                if slots.contains(player) && bytes.len() <= MAX_PROFILE_BYTES {
                    profiles.set(player.index(), Some(bytes.into()));
                }
            }
            Op::RewindLimit { player, ticks } if self.roster.present.contains(player) => {
                self.inputs[player.index()].rewind_limit = ticks;
            }
            Op::RewindLimit { .. } => {}
            Op::Elected(ballot) => self.roster_mut().ballot = ballot,
            Op::Mode(mode) => self.roster_mut().lockstep = mode == Mode::Lockstep,
            Op::Pause(paused) => self.roster_mut().paused = paused,
            Op::End => self.roster_mut().last_tick = Some(tick),
        }
        None
    }

    /// Copies the roster if other records share it.
    fn roster_mut(&mut self) -> &mut Roster {
        Arc::make_mut(&mut self.roster)
    }

    fn bring_in(&mut self, players: Players) {
        self.joined |= players;
        for player in players {
            let input = &mut self.inputs[player.index()];
            (input.bytes, input.rewind_limit) = (self.roster.idle_input, 0);
        }
    }

    /// The game never hears of somebody who is gone before their first step.
    fn take_out(&mut self, players: Players, reason: LeaveReason) {
        if !(players - self.joined).is_empty() {
            self.departures.push((players - self.joined, reason));
        }
        self.joined = self.joined - players;
    }

    fn place_bots(&mut self) {
        let (came, went) = self.roster_mut().place_bots();
        self.take_out(went, LeaveReason::BotRemoved);
        self.bring_in(came);
    }

    /// Only a seat's next command counts, which is what makes each run once and in order.
    fn add_command(&mut self, id: CommandId, player: Option<Player>, body: Body) -> Option<Player> {
        let roster = Arc::make_mut(&mut self.roster);
        let seat = roster.seats.iter_mut().find(|seat| {
            seat.id == id.seat && seat.vacated.is_none() && seat.next_command == id.number
        })?;
        seat.next_command = seat.next_command.wrapping_add(1);
        let is_host = seat.peer == roster.ballot.proposer;
        let voices = if is_host { seat.players | roster.bots } else { seat.players };
        let forged = !player.map_or(is_host, |player| voices.contains(player));
        self.commands.push(RawCommand { id, player, body, forged });
        seat.players.first()
    }
}

impl Clone for RawRecord {
    fn clone(&self) -> Self {
        Self {
            roster: self.roster.clone(),
            inputs: self.inputs.clone(),
            departures: self.departures.clone(),
            commands: self.commands.clone(),
            unfaded: self.unfaded.clone(),
            ..*self
        }
    }

    // Runs several times a tick, so it reuses the buffers.
    fn clone_from(&mut self, other: &Self) {
        if !Arc::ptr_eq(&self.roster, &other.roster) {
            self.roster = other.roster.clone();
        }
        self.inputs.clone_from(&other.inputs);
        self.unfaded.clone_from(&other.unfaded);
        self.departures.clear();
        self.commands.clear();
        if !(other.departures.is_empty() && other.commands.is_empty()) {
            self.departures.extend_from_slice(&other.departures);
            self.commands.extend_from_slice(&other.commands);
        }
        (self.tick, self.is_opening) = (other.tick, other.is_opening);
        (self.joined, self.guessed, self.viewer) = (other.joined, other.guessed, other.viewer);
    }
}
