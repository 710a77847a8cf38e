//! A confirmed state on its own, for a later match to start from.

use std::io::{Read, Write};

use super::chunk::{ChunkReader, ChunkWriter, tag};
use super::header::Header;
use super::keyframe::Keyframe;
use super::{FileError, FileKind};
use crate::limits::tidy;
use crate::record::RawRecord;
use crate::{Game, Players, Settings, Tick};

/// What a snapshot file says of the match that it was saved from. Give it to [`Settings::continue_from`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedMatch {
    tick: Tick,
    tick_rate: u32,
    slots: usize,
    players: Players,
    next_seat: u32,
}

impl SavedMatch {
    /// The tick of the saved state.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The match's player slots.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// The players who were in the match.
    pub fn players(&self) -> Players {
        self.players
    }
}

impl Settings {
    /// Continues a saved match: at its tick and tick rate, and with [`CommandId`](crate::CommandId)s
    /// that it has not used.
    pub fn continue_from(self, saved: &SavedMatch) -> Self {
        Self {
            first_seat: saved.next_seat,
            ..self.first_tick(saved.tick).tick_rate(saved.tick_rate)
        }
    }
}

pub(crate) fn write_snapshot<G: Game>(
    out: impl Write,
    game: &G,
    record: &RawRecord,
    state: &G::Snapshot,
) -> Result<(), FileError> {
    let bytes = rollstep_determinism::encode(state)
        .map_err(|error| FileError::State(format!("the state can't be serialized: {error}")))?;
    // Serde writes some shapes that it can't read back, and such a file must not replace a good one.
    rollstep_determinism::decode::<G::Snapshot>(&bytes)
        .map_err(|error| FileError::State(format!("the state would not load again: {error}")))?;
    let mut file = ChunkWriter::new(out, FileKind::Snapshot);
    Header::of(record).write(&mut file, &tidy(&game.identity()))?;
    file.write(tag::SEATS, &record.roster.next_seat.to_le_bytes())?;
    Keyframe::write(&mut file, tag::KEYFRAME, record, game.hash(state), bytes)?;
    Ok(file.finish()?)
}

/// Puts `world` into the state of a snapshot file. An error leaves it as it was.
pub fn load_snapshot_from<G: Game>(
    source: impl Read,
    world: &mut G,
) -> Result<SavedMatch, FileError> {
    let mut file = ChunkReader::new(source, FileKind::Snapshot)?;
    let header @ Header { tick_rate, slots } = Header::read(&mut file, world)?;
    file.expect(tag::SEATS)?;
    let next_seat = u32::from_le_bytes(file.parse(|reader| reader.array())?);
    file.expect(tag::KEYFRAME)?;
    let keyframe = Keyframe::read(&file, header)?;
    let (tick, players) = (keyframe.record.tick, keyframe.record.roster.present);
    let state = keyframe.state(&file)?;
    file.expect(tag::END)?;
    world.load(&state);
    Ok(SavedMatch { tick, tick_rate, slots, players, next_seat })
}
