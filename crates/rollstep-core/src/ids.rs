//! The names of ticks, players, peers and commands.

use std::fmt;
use std::ops::{Add, BitAnd, BitOr, BitOrAssign, Sub};

use serde::{Deserialize, Serialize};

use crate::limits::MAX_PLAYERS;

/// A step of the simulation. The state at tick `n` is the result of step `n`, and a new match
/// starts from the state at tick 0.
///
/// Adding and subtracting a number of ticks saturates.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Tick(u64);

impl Tick {
    /// The tick with this number.
    pub const fn new(number: u64) -> Self {
        Self(number)
    }

    /// This tick's number.
    pub const fn get(self) -> u64 {
        self.0
    }

    /// How many ticks this is after `earlier`, or 0 if it is not after it.
    pub const fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }

    /// The ticks from this one up to and including `last`.
    pub(crate) fn through(self, last: Self) -> impl DoubleEndedIterator<Item = Self> {
        (self.0..last.0.saturating_add(1)).map(Self)
    }
}

impl Add<u64> for Tick {
    type Output = Self;

    fn add(self, ticks: u64) -> Self {
        Self(self.0.saturating_add(ticks))
    }
}

impl Sub<u64> for Tick {
    type Output = Self;

    fn sub(self, ticks: u64) -> Self {
        Self(self.0.saturating_sub(ticks))
    }
}

impl fmt::Display for Tick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A player's slot in a match, numbered from 0 and the same on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "u8", into = "u8")]
pub struct Player(u8);

impl Player {
    /// The player in slot `index`.
    ///
    /// # Panics
    /// If `index` is not below [`MAX_PLAYERS`].
    pub const fn new(index: usize) -> Self {
        assert!(index < MAX_PLAYERS, "a match has at most 64 players");
        Self(index as u8)
    }

    /// The slot's number, for indexing a game's own arrays.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl TryFrom<u8> for Player {
    type Error = &'static str;

    fn try_from(index: u8) -> Result<Self, Self::Error> {
        if usize::from(index) < MAX_PLAYERS { Ok(Self(index)) } else { Err("no such player slot") }
    }
}

impl From<Player> for u8 {
    fn from(player: Player) -> Self {
        player.0
    }
}

impl fmt::Display for Player {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "player {}", self.0)
    }
}

/// A set of players. It iterates in slot order.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Players(u64);

impl Players {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// The first `count` slots.
    pub(crate) fn first_slots(count: usize) -> Self {
        (0..count.min(MAX_PLAYERS)).map(Player::new).collect()
    }

    /// Whether `player` is in the set.
    pub const fn contains(self, player: Player) -> bool {
        self.0 >> player.0 & 1 == 1
    }

    /// How many players the set holds.
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether the set holds nobody.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The player in the lowest slot.
    pub fn first(self) -> Option<Player> {
        self.iter().next()
    }

    /// The players, in slot order.
    pub fn iter(self) -> PlayersIter {
        PlayersIter(self.0)
    }
}

impl From<Player> for Players {
    fn from(player: Player) -> Self {
        Self(1 << player.0)
    }
}

impl FromIterator<Player> for Players {
    fn from_iter<I: IntoIterator<Item = Player>>(players: I) -> Self {
        players.into_iter().fold(Self::NONE, |set, player| set | player.into())
    }
}

impl IntoIterator for Players {
    type Item = Player;
    type IntoIter = PlayersIter;

    fn into_iter(self) -> PlayersIter {
        self.iter()
    }
}

impl BitOr for Players {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Players {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Players {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Players {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl fmt::Debug for Players {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().map(Player::index)).finish()
    }
}

/// The iterator over [`Players`].
#[derive(Clone, Debug)]
pub struct PlayersIter(u64);

impl Iterator for PlayersIter {
    type Item = Player;

    fn next(&mut self) -> Option<Player> {
        (self.0 != 0).then(|| {
            let player = Player(self.0.trailing_zeros() as u8);
            self.0 &= self.0 - 1;
            player
        })
    }
}

/// A machine in a match: the public fingerprint of its secret identity, the same on every machine.
/// It prints as 32 hexadecimal digits, and parses from them in either case.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "[u8; 16]", into = "[u8; 16]")]
pub struct PeerId(u128);

impl From<[u8; 16]> for PeerId {
    fn from(bytes: [u8; 16]) -> Self {
        Self(u128::from_be_bytes(bytes))
    }
}

impl From<PeerId> for [u8; 16] {
    fn from(peer: PeerId) -> Self {
        peer.0.to_be_bytes()
    }
}

impl fmt::Debug for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0 >> 96)
    }
}

impl fmt::Display for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl std::str::FromStr for PeerId {
    type Err = crate::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = text.trim();
        // `from_str_radix` alone would take a sign, or an id that is cut short.
        let is_whole = digits.len() == 32 && digits.bytes().all(|it| it.is_ascii_hexdigit());
        let id = u128::from_str_radix(digits, 16).ok().filter(|_| is_whole).map(Self);
        id.ok_or_else(|| crate::Error::Address("an id must be 32 hexadecimal digits".to_owned()))
    }
}

/// Whom a call is about. A [`Player`] or a [`PeerId`] converts into it.
///
/// Where a call is about a machine, a player stands for the machine that they sit at. Where it is
/// about a person, a machine stands for its first player, or else for its spectator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Who {
    /// Whoever has this slot.
    Player(Player),
    /// This machine.
    Peer(PeerId),
    /// Whichever machine is the host.
    Host,
}

impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Player(player) => player.fmt(f),
            Self::Peer(peer) => write!(f, "peer {peer}"),
            Self::Host => f.write_str("the host"),
        }
    }
}

impl From<Player> for Who {
    fn from(player: Player) -> Self {
        Self::Player(player)
    }
}

impl From<PeerId> for Who {
    fn from(peer: PeerId) -> Self {
        Self::Peer(peer)
    }
}

/// A machine's place in a match. It outlasts an outage and is never given to another machine.
pub(crate) type SeatId = u32;

/// Names one command, on every machine, from the moment it is sent.
///
/// It does not depend on the tick that the command lands in, so an entity that takes its id from
/// [`get`](Self::get) keeps that id when its predicted spawn is confirmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CommandId {
    pub(crate) seat: SeatId,
    pub(crate) number: u32,
}

impl CommandId {
    /// A number that no other command of the match has. It is at least 2³², which leaves the
    /// smaller ones for entities that the match starts with.
    pub const fn get(self) -> u64 {
        (self.seat as u64).wrapping_add(1) << 32 | self.number as u64
    }
}
