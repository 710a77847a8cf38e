//! Turns a script's bytes into values that are plausible, or just past an edge.

use serde_bytes::ByteBuf;

use super::table::id;
use crate::limits::{MAX_MESSAGE_BYTES, MAX_PROFILE_BYTES};
use crate::link::message::{
    Electorate, GameMessage, HostAddress, OwnedRun, Proposal, Route, Voter, Wishes,
};
use crate::record::ProfileList;
use crate::wire::{Ballot, Op, Reader, Run};
use crate::{CommandId, LeaveReason, Mode, PeerId, Player, Players, Tick, Who};

pub(super) struct Dice<'a> {
    script: &'a [u8],
    /// Ticks and ballots are mostly near these.
    pub(super) head: Tick,
    pub(super) promised: Ballot,
}

/// The items of the ticks from `first` on.
pub(super) fn run_of(first: Tick, items: &[&[u8]]) -> OwnedRun {
    let mut bytes = Vec::new();
    Run::write(items.iter().copied(), &mut bytes);
    OwnedRun::new(Run::read(first, &mut Reader(&bytes)).unwrap())
}

/// `count` ticks on which nothing happens, in a few bytes.
pub(super) fn idle_run(first: Tick, count: u64) -> OwnedRun {
    let mut bytes = vec![(count.min(15) as u8) << 4];
    count.checked_sub(15).iter().for_each(|rest| crate::wire::append(rest, &mut bytes));
    OwnedRun::new(Run::read(first, &mut Reader(&bytes)).unwrap())
}

impl<'a> Dice<'a> {
    pub(super) fn new(script: &'a [u8]) -> Self {
        Self { script, head: Tick::new(0), promised: Ballot::default() }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.script.is_empty()
    }

    pub(super) fn byte(&mut self) -> u8 {
        self.script.split_off_first().copied().unwrap_or(0)
    }

    pub(super) fn flip(&mut self) -> bool {
        self.byte() % 2 == 1
    }

    pub(super) fn pick<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[usize::from(self.byte()) % N]
    }

    pub(super) fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.byte() % 4 == 3).then(|| make(self))
    }

    pub(super) fn several<T>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.byte() % 5).map(|_| make(self)).collect()
    }

    pub(super) fn bytes(&mut self) -> &'a [u8] {
        let length = usize::from(self.byte() % 24).min(self.script.len());
        self.script.split_off(..length).unwrap()
    }

    pub(super) fn text(&mut self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    pub(super) fn number(&mut self) -> u64 {
        match self.byte() {
            small @ 0..176 => u64::from(small % 4),
            176..192 => u64::MAX,
            large => (u64::MAX >> (large - 192)).wrapping_add(self.pick([0, 1])),
        }
    }

    pub(super) fn round(&mut self) -> u8 {
        self.maybe(Self::byte).unwrap_or(0) % 3
    }

    pub(super) fn tick(&mut self) -> Tick {
        match self.byte() % 4 {
            0 => self.head + 1,
            1 => self.head + self.number(),
            2 => self.head - self.number(),
            _ => Tick::new(self.number()),
        }
    }

    pub(super) fn peer(&mut self) -> PeerId {
        id(usize::from(self.byte() % 4))
    }

    pub(super) fn player(&mut self) -> Player {
        Player::new(self.pick([0, 1, 2, 2, 3, 63]))
    }

    pub(super) fn players(&mut self) -> Players {
        self.several(Self::player).into_iter().collect()
    }

    pub(super) fn reason(&mut self) -> LeaveReason {
        self.pick([LeaveReason::TimedOut, LeaveReason::Goodbye, LeaveReason::Kicked])
    }

    pub(super) fn command_id(&mut self) -> CommandId {
        CommandId { seat: self.pick([2, 2, 1, 0, u32::MAX]), number: self.number() as u32 }
    }

    pub(super) fn ballot(&mut self) -> Ballot {
        match self.flip() {
            false => self.promised,
            true => Ballot {
                number: self.promised.number.saturating_add(self.number()),
                proposer: self.peer(),
            },
        }
    }

    pub(super) fn contact(&mut self) -> ByteBuf {
        ByteBuf::from([self.byte() % 4])
    }

    pub(super) fn address(&mut self) -> HostAddress {
        HostAddress { ballot: self.ballot(), contact: self.contact() }
    }

    pub(super) fn voter(&mut self) -> Voter {
        let players = self.pick([1, 1, 0, 255]);
        Voter { peer: self.peer(), players, newcomer_since: self.maybe(Self::tick) }
    }

    pub(super) fn electorate(&mut self) -> Electorate {
        Electorate { host: self.peer(), voters: self.several(Self::voter) }
    }

    pub(super) fn proposal(&mut self) -> Proposal {
        Proposal { ballot: self.ballot(), members: self.several(Self::voter) }
    }

    /// Mostly a few bytes, and otherwise as many as `limit`, or one more.
    fn body(&mut self, limit: usize) -> Vec<u8> {
        self.maybe(|dice| vec![0; limit + dice.pick([0, 1])])
            .unwrap_or_else(|| self.bytes().to_vec())
    }

    pub(super) fn profiles(&mut self) -> ProfileList {
        let mut profiles = ProfileList::default();
        for _ in 0..self.byte() % 3 {
            profiles.set(self.pick([0, 0, 1, 63, 64]), Some(self.body(MAX_PROFILE_BYTES).into()));
        }
        profiles
    }

    pub(super) fn wishes(&mut self) -> Wishes {
        let (is_ready, slots) = (self.maybe(Self::flip), self.maybe(Self::players));
        let ready_for = self.maybe(Self::number);
        Wishes { is_ready, ready_for, slots, profiles: self.profiles() }
    }

    pub(super) fn game_message(&mut self) -> GameMessage {
        let (peer, player) = (self.peer(), self.player());
        let route = match self.byte() % 6 {
            0 | 1 => Route::From { peer, players: self.players(), is_private: self.flip() },
            2 | 3 => Route::To(None),
            _ => Route::To(Some(self.pick([Who::Host, peer.into(), player.into()]))),
        };
        GameMessage { route, body: self.body(MAX_MESSAGE_BYTES).into() }
    }

    /// An input frame, or a record.
    pub(super) fn entries(&mut self) -> Vec<u8> {
        self.several(Self::entry).concat()
    }

    pub(super) fn run(&mut self) -> OwnedRun {
        let first = self.tick();
        if self.flip() {
            return idle_run(first, self.number());
        }
        let items = self.several(Self::entries);
        run_of(first, &items.iter().map(Vec::as_slice).collect::<Vec<_>>())
    }

    fn entry(&mut self) -> Vec<u8> {
        let (id, player) = (self.command_id(), self.flip().then(|| self.player()));
        let profile;
        let op = match self.byte() % 15 {
            0 => return vec![u8::from(self.player()), 1, self.byte()],
            1 => {
                let length = self.pick([0, 1, 64, 65]);
                return [vec![0x40 | u8::from(self.player()), length], vec![9; length.into()]]
                    .concat();
            }
            2 => return self.bytes().to_vec(),
            3 => Op::Command { id, player, body: &[0, 0] },
            4 => Op::Command { id, player, body: self.bytes() },
            5 => Op::LargeCommand { id, player, digest: self.number() },
            6 => Op::Join { peer: self.peer(), players: self.players(), first_input: self.tick() },
            7 => Op::Leave { peer: self.peer(), reason: self.reason() },
            8 => Op::Elected(self.ballot()),
            9 => Op::Mode(self.pick([Mode::Lockstep, Mode::Predict, Mode::Auto])),
            10 => Op::Pause(self.flip()),
            11 => Op::Bots(self.players()),
            12 => {
                profile = self.body(MAX_PROFILE_BYTES);
                Op::Profile { player: self.player(), is_bots: self.flip(), bytes: &profile }
            }
            13 => Op::RewindLimit { player: self.player(), ticks: self.number() as u16 },
            _ => Op::End,
        };
        let mut out = Vec::new();
        op.write(&mut out);
        out
    }
}
