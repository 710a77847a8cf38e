//! A confirmed state on its own, for a later match to start from.

use std::io::{Read, Write};

use super::chunk::{ChunkReader, ChunkWriter, tag};
use super::fields::put_varint;
use super::header::{Header, mask_of};
use super::keyframe::Keyframe;
use super::{FileError, FileKind};
use crate::game::codec::encode;
use crate::limits::tidy;
use crate::record::{RawRecord, Roster};
use crate::{Game, PeerId, Players, Settings, Tick};

/// What a snapshot file says of the match that it was saved from. Give it to [`Settings::continue_from`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedMatch {
    tick: Tick,
    tick_rate: u32,
    slots: usize,
    players: Players,
    next_seat: u32,
    seats: Vec<(PeerId, Players)>,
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
    /// that it has not used. An identity that played in it gets the same slots. Strangers get the
    /// others first, and in the lobby make way for an owner who comes after them.
    pub fn continue_from(self, saved: &SavedMatch) -> Self {
        Self {
            first_seat: saved.next_seat,
            saved_seats: saved.seats.clone(),
            ..self.first_tick(saved.tick).tick_rate(saved.tick_rate)
        }
    }
}

pub(crate) fn write_snapshot<G: Game>(
    out: impl Write,
    game: &G,
    settings: &Settings,
    record: &RawRecord,
    state: &G::Snapshot,
) -> Result<(), FileError> {
    let bytes = encode("state", state).map_err(|error| FileError::State(error.to_string()))?;
    let mut file = ChunkWriter::new(out, FileKind::Snapshot);
    Header::of(record).write(&mut file, &tidy(&game.identity()))?;
    file.write(tag::SEATS, &seats(&record.roster, settings))?;
    Keyframe::write(&mut file, tag::KEYFRAME, record, game.hash(state), bytes)?;
    Ok(file.finish()?)
}

/// Each slot goes to whoever had it last, in this match or in the one that it continues.
fn seats(roster: &Roster, settings: &Settings) -> Vec<u8> {
    let mut payload = roster.next_seat.to_le_bytes().to_vec();
    let current = roster.seats.iter().map(|seat| (seat.peer, seat.players));
    let earlier = roster.former.iter().chain(&settings.saved_seats).copied();
    let (mut unowned, mut owners) = (settings.slots(), Vec::new());
    for (peer, players) in current.chain(earlier) {
        let players = players & unowned;
        if !players.is_empty() && !owners.contains(&peer) {
            payload.extend(<[u8; 16]>::from(peer));
            put_varint(&mut payload, mask_of(players));
            unowned = unowned - players;
            owners.push(peer);
        }
    }
    payload
}

/// Puts `world` into the state of a snapshot file. An error leaves it as it was.
pub fn load_snapshot_from<G: Game>(
    source: impl Read,
    world: &mut G,
) -> Result<SavedMatch, FileError> {
    let mut file = ChunkReader::new(source, FileKind::Snapshot)?;
    let header @ Header { tick_rate, slots, version, .. } = Header::read(&mut file, world)?;
    file.expect(tag::SEATS)?;
    let (next_seat, seats) = file.parse(|reader| {
        let (next_seat, mut seats) = (u32::from_le_bytes(reader.array()?), Vec::new());
        while version >= 2 && !reader.0.is_empty() && seats.len() < slots {
            seats.push((PeerId::from(reader.array()?), header.players(reader.varint()?)?));
        }
        Some((next_seat, seats))
    })?;
    file.expect(tag::KEYFRAME)?;
    let keyframe = Keyframe::read(&file, header)?;
    let (tick, players) = (keyframe.record.tick, keyframe.record.roster.present);
    let state = keyframe.state(&file)?;
    file.expect(tag::END)?;
    world.load(&state);
    Ok(SavedMatch { tick, tick_rate, slots, players, next_seat, seats })
}
