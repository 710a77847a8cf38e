//! A state in a file, with the inputs that the next records build on.

use std::io::{Read, Write};
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::FileError;
use super::chunk::{ChunkReader, ChunkWriter};
use super::fields::{Reader, put_varint};
use super::header::{Header, mask_of};
use crate::Tick;
use crate::game::world::World;
use crate::limits::MAX_PROFILE_BYTES;
use crate::record::RawRecord;
use crate::timeline::Kept;
use crate::wire::InputBytes;

const MAX_STATE_BYTES: u64 = 1 << 30;
const MAX_TICK: u64 = 1 << 47;
/// A state is at most so many bytes plus `MAX_EXPANSION` times what it takes in the file, which
/// keeps a reader's memory in proportion to the file. One that packs better is padded.
const FREE_BYTES: u64 = 1 << 20;
const MAX_EXPANSION: u64 = 32;

pub(crate) struct Keyframe<'a> {
    pub(crate) record: RawRecord,
    pub(crate) hash: u64,
    length: usize,
    packed: &'a [u8],
}

impl<'a> Keyframe<'a> {
    pub(crate) fn write_kept(
        file: &mut ChunkWriter<impl Write>,
        tag: u8,
        world: &dyn World,
        kept: &Kept,
    ) -> Result<(), FileError> {
        let state = Some(&kept.state);
        let bytes = world.encode(state).map_err(|error| FileError::State(error.to_string()))?;
        Self::write(file, tag, &kept.record, world.hash(state), bytes)
    }

    pub(crate) fn write(
        file: &mut ChunkWriter<impl Write>,
        tag: u8,
        record: &RawRecord,
        hash: u64,
        state: Vec<u8>,
    ) -> Result<(), FileError> {
        let length = state.len() as u64;
        if length > MAX_STATE_BYTES {
            return Err(FileError::State(format!(
                "the state takes {length} bytes, and a file holds up to {MAX_STATE_BYTES}"
            )));
        }
        let packed = lz4_flex::block::compress(&state);
        drop(state);
        let mut payload = Vec::new();
        put_varint(&mut payload, record.tick.get());
        payload.extend(hash.to_le_bytes());
        put_varint(&mut payload, mask_of(record.roster.present));
        for player in record.roster.present {
            put_input(&mut payload, record.input(player));
        }
        put_varint(&mut payload, mask_of(record.roster.bots));
        for player in record.roster.present {
            put_profile(&mut payload, record.profile(player));
        }
        put_varint(&mut payload, record.roster.max_rewind.into());
        for player in record.roster.present {
            put_varint(&mut payload, record.inputs[player.index()].rewind_limit.into());
        }
        put_varint(&mut payload, length);
        put_varint(&mut payload, packed.len() as u64);
        let least = length.saturating_sub(FREE_BYTES).div_ceil(MAX_EXPANSION) as usize;
        let end = payload.len() + packed.len().max(least);
        payload.extend(packed);
        payload.resize(end, 0);
        Ok(file.write(tag, &payload)?)
    }

    /// Reads the chunk that `file` holds. The state stays packed.
    pub(crate) fn read(
        file: &'a ChunkReader<impl Read>,
        header: Header,
    ) -> Result<Self, FileError> {
        file.parse(|reader| {
            let mut record = header.blank_record(read_tick(reader)?);
            let hash = u64::from_le_bytes(reader.array()?);
            let present = header.players(reader.varint()?)?;
            Arc::make_mut(&mut record.roster).present = present;
            for player in present {
                record.inputs[player.index()].bytes = read_input(reader)?;
            }
            if header.version >= 2 {
                let roster = Arc::make_mut(&mut record.roster);
                roster.bots = header.players(reader.varint()?)? & present;
                for player in present {
                    roster.profiles.set(player.index(), read_profile(reader)?.map(Arc::from));
                }
                roster.max_rewind = read_rewind(reader)?;
                for player in present {
                    record.inputs[player.index()].rewind_limit = read_rewind(reader)?;
                }
                roster.has_sound_rewind().then_some(())?;
            }
            let (length, packed_length) = (reader.varint()?, reader.varint()?);
            let stored = std::mem::take(&mut reader.0);
            let packed = Reader(stored).take(packed_length)?;
            let most = MAX_STATE_BYTES.min(FREE_BYTES + MAX_EXPANSION * stored.len() as u64);
            (length <= most).then_some(Self { record, hash, length: length as usize, packed })
        })
    }

    pub(crate) fn state<S: DeserializeOwned>(
        &self,
        file: &ChunkReader<impl Read>,
    ) -> Result<S, FileError> {
        let mut bytes = vec![0; self.length];
        if lz4_flex::block::decompress_into(self.packed, &mut bytes).ok() != Some(self.length) {
            return Err(file.damaged());
        }
        rollstep_determinism::decode(&bytes).map_err(|error| {
            FileError::State(format!(
                "the file's state is not this game's snapshot ({error}); a game whose snapshot \
                 changes needs a new identity"
            ))
        })
    }
}

pub(super) fn read_tick(reader: &mut Reader<'_>) -> Option<Tick> {
    reader.varint().filter(|&tick| tick < MAX_TICK).map(Tick::new)
}

pub(super) fn read_rewind(reader: &mut Reader<'_>) -> Option<u16> {
    reader.varint()?.try_into().ok()
}

pub(super) fn put_input(out: &mut Vec<u8>, input: &InputBytes) {
    out.push(input.as_slice().len() as u8);
    out.extend_from_slice(input.as_slice());
}

pub(super) fn read_input(reader: &mut Reader<'_>) -> Option<InputBytes> {
    let length = reader.byte()?;
    InputBytes::new(reader.take(length.into())?)
}

pub(super) fn put_profile(out: &mut Vec<u8>, profile: Option<&[u8]>) {
    put_varint(out, profile.map_or(0, |profile| profile.len() as u64 + 1));
    out.extend_from_slice(profile.unwrap_or_default());
}

/// The inner `None` is a player without a profile.
pub(super) fn read_profile<'a>(reader: &mut Reader<'a>) -> Option<Option<&'a [u8]>> {
    match reader.varint()?.checked_sub(1) {
        None => Some(None),
        Some(length) => reader.take(length).filter(|it| it.len() <= MAX_PROFILE_BYTES).map(Some),
    }
}
