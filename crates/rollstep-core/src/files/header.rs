//! The first chunk of every file: which game, and what kind of match.

use std::io::{self, Read, Write};

use rollstep_determinism::__private::with_ordered_sets;
use rollstep_determinism::math;

use super::FileError;
use super::chunk::{ChunkReader, ChunkWriter, VERSION, tag};
use crate::game::Output;
use crate::limits::{MAX_PLAYERS, tidy};
use crate::record::{RawRecord, Roster};
use crate::{Game, Player, Players, Step, Tick};

#[derive(Clone, Copy)]
pub(crate) struct Header {
    /// Of the file's format.
    pub(super) version: u16,
    pub(crate) tick_rate: u32,
    pub(crate) slots: usize,
    /// The fingerprint of the writer's math. Format 1 has none.
    math: Option<u64>,
}

impl Header {
    pub(crate) fn of(record: &RawRecord) -> Self {
        Self {
            version: VERSION,
            tick_rate: record.roster.tick_rate,
            slots: record.inputs.len(),
            math: Some(math::fingerprint()),
        }
    }

    pub(crate) fn write(
        self,
        file: &mut ChunkWriter<impl Write>,
        identity: &str,
    ) -> io::Result<()> {
        let mut payload = (self.tick_rate as u16).to_le_bytes().to_vec();
        payload.push(self.slots as u8);
        payload.extend(self.math.into_iter().flat_map(u64::to_le_bytes));
        payload.extend(identity.bytes());
        file.write(tag::HEADER, &payload)
    }

    /// Fails unless the file is `game`'s.
    pub(crate) fn read(
        file: &mut ChunkReader<impl Read>,
        game: &impl Game,
    ) -> Result<Self, FileError> {
        file.expect(tag::HEADER)?;
        let (header, identity) = file.parse(|reader| {
            let tick_rate = u32::from(u16::from_le_bytes(reader.array()?));
            let slots = usize::from(reader.byte()?);
            let math = match file.version {
                1 => None,
                _ => Some(u64::from_le_bytes(reader.array()?)),
            };
            let identity = str::from_utf8(std::mem::take(&mut reader.0)).ok()?;
            let is_sound = (10..=240).contains(&tick_rate) && (1..=MAX_PLAYERS).contains(&slots);
            is_sound.then_some((Self { version: file.version, tick_rate, slots, math }, identity))
        })?;
        let (found, wanted) = (tidy(identity), tidy(&game.identity()));
        if found == wanted { Ok(header) } else { Err(FileError::OtherGame { found, wanted }) }
    }

    /// Fails unless this build's math can repeat the file's ticks.
    pub(super) fn check_math(self) -> Result<(), FileError> {
        match self.math.map(|found| (found, math::fingerprint())) {
            Some((found, wanted)) if found != wanted => Err(FileError::OtherMath { found, wanted }),
            _ => Ok(()),
        }
    }

    /// Runs a recorded tick. A step may hash a set too.
    pub(super) fn step<G: Game>(
        self,
        world: &mut G,
        record: &RawRecord,
        inputs: &mut Vec<G::Input>,
        output: &mut Output,
    ) {
        let mut step = || Step::run(world, record, false, inputs, output);
        if self.version == 1 { with_ordered_sets(step) } else { step() }
    }

    /// The world's hash, as this file has them. Format 1's differs only for a state with a set, and
    /// can use nothing that `Shared` remembers, so it is taken only if today's is not expected.
    pub(super) fn hash<G: Game>(self, world: &G, is_expected: impl Fn(u64) -> bool) -> u64 {
        let hash = || match world.as_snapshot() {
            Some(snapshot) => world.hash(snapshot),
            None => world.hash(&world.save()),
        };
        match hash() {
            found if self.version > 1 || is_expected(found) => found,
            _ => with_ordered_sets(hash),
        }
    }

    /// A record with nobody in it.
    pub(crate) fn blank_record(self, tick: Tick) -> RawRecord {
        let roster = Roster { tick_rate: self.tick_rate, ..Roster::default() };
        RawRecord::opening(tick, roster, self.slots)
    }

    pub(crate) fn player(self, slot: u8) -> Option<Player> {
        (usize::from(slot) < self.slots).then(|| Player::new(slot.into()))
    }

    pub(crate) fn players(self, mask: u64) -> Option<Players> {
        (0..u64::BITS as u8).filter(|slot| mask >> slot & 1 == 1).map(|s| self.player(s)).collect()
    }
}

pub(crate) fn mask_of(players: Players) -> u64 {
    players.iter().fold(0, |mask, player| mask | 1 << player.index())
}
