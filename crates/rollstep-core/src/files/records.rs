//! Records in a file: only what a step can see, coded as changes from the tick before.

use std::io::{self, Write};
use std::sync::Arc;

use super::chunk::{ChunkWriter, tag};
use super::fields::{Reader, put_varint};
use super::header::{Header, mask_of};
use super::keyframe::{put_input, put_profile, read_input, read_profile, read_rewind, read_tick};
use crate::limits::MAX_COMMAND_BYTES;
use crate::record::{Body, Log, RawCommand, RawRecord};
use crate::wire::InputBytes;
use crate::{CommandId, LeaveReason, Player, Players, Tick};

const PATCH: u8 = 0x00;
const REPLACE: u8 = 0x40;
const PLAYERS: u8 = 0x80;
const COMMAND: u8 = 0x81;
const BOTS: u8 = 0x82;
const PROFILE: u8 = 0x83;
const REWIND_LIMIT: u8 = 0x84;
const END_OF_TICK: u8 = 0xc0;
/// The low bits of a code: a player's slot, or how many unchanged ticks follow.
const OPERAND: u8 = 0x3f;
const FROM_HOST: u8 = 0xff;

/// Keeps the steps that a file can ask for in proportion to its size.
const MAX_CHUNK_TICKS: u64 = 256;
const FULL_CHUNK_BYTES: usize = 64 << 10;

/// Follows the log, and turns its records into chunks.
pub(crate) struct RecordWriter {
    record: RawRecord,
    before: RawRecord,
    payload: Vec<u8>,
    ticks: u64,
}

impl RecordWriter {
    pub(crate) fn after(record: &RawRecord) -> Self {
        Self { record: record.clone(), before: record.clone(), payload: Vec::new(), ticks: 0 }
    }

    /// The last tick that it has taken in.
    pub(crate) fn tick(&self) -> Tick {
        self.record.tick
    }

    /// Takes in the ticks up to `last`. Returns false, and is of no more use, if the log lacks one.
    pub(crate) fn follow(
        &mut self,
        file: &mut ChunkWriter<impl Write>,
        log: &Log,
        last: Tick,
    ) -> io::Result<bool> {
        while self.record.tick < last {
            let Some(entries) = log.feed().get(self.record.tick + 1) else { return Ok(false) };
            self.before.clone_from(&self.record);
            self.record.advance(entries);
            if !log.bodies.fill(&mut self.record) {
                return Ok(false);
            }
            self.push_tick();
            if self.ticks == MAX_CHUNK_TICKS || self.payload.len() >= FULL_CHUNK_BYTES {
                self.end_chunk(file)?;
            }
        }
        Ok(true)
    }

    pub(crate) fn end_chunk(&mut self, file: &mut ChunkWriter<impl Write>) -> io::Result<()> {
        if std::mem::take(&mut self.ticks) > 0 {
            file.write(tag::RECORDS, &self.payload)?;
            self.payload.clear();
            self.payload.shrink_to(2 * FULL_CHUNK_BYTES);
        }
        Ok(())
    }

    fn push_tick(&mut self) {
        let Self { record, before, payload: out, ticks } = self;
        if *ticks == 0 {
            put_varint(out, record.tick.get());
        }
        let start = out.len();
        let (present, left) = (record.roster.present, record.left());
        if present != before.roster.present || !(record.joined | left).is_empty() {
            out.push(PLAYERS);
            for players in [present, record.joined, left] {
                put_varint(out, mask_of(players));
            }
        }
        if record.roster.bots != before.roster.bots {
            out.push(BOTS);
            put_varint(out, mask_of(record.roster.bots));
        }
        for player in present {
            let old = before.roster.present.contains(player).then(|| before.input(player));
            put_change(out, player, old, record.input(player));
            if record.profile(player) != before.profile(player) {
                out.extend([PROFILE, u8::from(player)]);
                put_profile(out, record.profile(player));
            }
            let limit = |record: &RawRecord| record.inputs[player.index()].rewind_limit;
            if limit(record) != old.map_or(0, |_| limit(before)) {
                out.extend([REWIND_LIMIT, u8::from(player)]);
                put_varint(out, limit(record).into());
            }
        }
        for command in record.commands.iter().filter(|command| !command.forged) {
            out.extend([COMMAND, command.player.map_or(FROM_HOST, u8::from)]);
            put_varint(out, command.id.seat.into());
            put_varint(out, command.id.number.into());
            put_varint(out, command.body.bytes().len() as u64);
            out.extend_from_slice(command.body.bytes());
        }
        let is_unchanged = *ticks > 0 && out.len() == start;
        match out.last_mut() {
            Some(end) if is_unchanged && *end & OPERAND < OPERAND => *end += 1,
            _ => out.push(END_OF_TICK),
        }
        *ticks += 1;
    }
}

fn put_change(out: &mut Vec<u8>, player: Player, old: Option<&InputBytes>, new: &InputBytes) {
    match old {
        Some(old) if old == new => {}
        Some(old) if old.as_slice().len() == new.as_slice().len() => {
            let (old, new) = (old.as_slice(), new.as_slice());
            let changed = || (0..new.len()).filter(|&index| old[index] != new[index]);
            out.push(PATCH | u8::from(player));
            put_varint(out, changed().fold(0, |mask, index| mask | 1 << index));
            out.extend(changed().map(|index| new[index]));
        }
        _ => {
            out.push(REPLACE | u8::from(player));
            put_input(out, new);
        }
    }
}

enum Entry<'a> {
    Patch { player: Player, mask: u64, values: &'a [u8] },
    Replace(Player, InputBytes),
    Players { present: Players, joined: Players, left: Players },
    Command { id: CommandId, player: Option<Player>, body: &'a [u8] },
    Bots(Players),
    Profile(Player, Option<&'a [u8]>),
    RewindLimit(Player, u16),
    EndOfTick { unchanged: u8 },
}

impl<'a> Entry<'a> {
    fn read(reader: &mut Reader<'a>, header: Header) -> Option<Self> {
        let code = reader.byte()?;
        Some(match code & !OPERAND {
            END_OF_TICK => Self::EndOfTick { unchanged: code & OPERAND },
            PATCH => {
                let (player, mask) = (header.player(code & OPERAND)?, reader.varint()?);
                Self::Patch { player, mask, values: reader.take(mask.count_ones().into())? }
            }
            REPLACE => Self::Replace(header.player(code & OPERAND)?, read_input(reader)?),
            _ if code == PLAYERS => {
                let mut players = || header.players(reader.varint()?);
                let (present, joined, left) = (players()?, players()?, players()?);
                (joined - present).is_empty().then_some(Self::Players { present, joined, left })?
            }
            _ if code == COMMAND => {
                let player = match reader.byte()? {
                    FROM_HOST => None,
                    slot => Some(header.player(slot)?),
                };
                let mut number = || u32::try_from(reader.varint()?).ok();
                let id = CommandId { seat: number()?, number: number()? };
                let length =
                    reader.varint().filter(|&length| length <= MAX_COMMAND_BYTES as u64)?;
                Self::Command { id, player, body: reader.take(length)? }
            }
            _ if header.version < 2 => return None,
            _ if code == BOTS => Self::Bots(header.players(reader.varint()?)?),
            _ if code == PROFILE => {
                Self::Profile(header.player(reader.byte()?)?, read_profile(reader)?)
            }
            _ if code == REWIND_LIMIT => {
                Self::RewindLimit(header.player(reader.byte()?)?, read_rewind(reader)?)
            }
            _ => return None,
        })
    }

    fn apply(self, record: &mut RawRecord) {
        match self {
            Self::Patch { player, mut mask, values } => {
                let input = record.inputs[player.index()].bytes.as_mut_slice();
                for &value in values {
                    if let Some(byte) = input.get_mut(mask.trailing_zeros() as usize) {
                        *byte = value;
                    }
                    mask &= mask - 1;
                }
            }
            Self::Replace(player, input) => record.inputs[player.index()].bytes = input,
            Self::Players { present, joined, left } => {
                let roster = Arc::make_mut(&mut record.roster);
                let gone = std::mem::replace(&mut roster.present, present) - present;
                for player in gone {
                    roster.profiles.set(player.index(), None);
                    record.inputs[player.index()].rewind_limit = 0;
                }
                record.joined = joined;
                record.departures.clear();
                record.departures.push((left, LeaveReason::Goodbye));
            }
            Self::Command { id, player, body } => {
                let body = Body::Here(body.into());
                record.commands.push(RawCommand { id, player, body, forged: false });
            }
            Self::Bots(bots) => Arc::make_mut(&mut record.roster).bots = bots,
            Self::Profile(player, profile) => {
                Arc::make_mut(&mut record.roster)
                    .profiles
                    .set(player.index(), profile.map(Arc::from));
            }
            Self::RewindLimit(player, ticks) => record.inputs[player.index()].rewind_limit = ticks,
            Self::EndOfTick { .. } => {}
        }
    }
}

/// The first and last tick of a chunk, if all of it is well formed.
pub(super) fn span(reader: &mut Reader<'_>, header: Header) -> Option<(Tick, Tick)> {
    let first = read_tick(reader)?;
    let mut ticks = 0;
    while ticks <= MAX_CHUNK_TICKS {
        if let Entry::EndOfTick { unchanged } = Entry::read(reader, header)? {
            ticks += 1 + u64::from(unchanged);
            if reader.0.is_empty() && ticks <= MAX_CHUNK_TICKS {
                return Some((first, first + (ticks - 1)));
            }
        }
    }
    None
}

/// A place in a chunk of records.
#[derive(Default)]
pub(super) struct RecordReader {
    payload: Vec<u8>,
    read: usize,
    unchanged: u8,
}

impl RecordReader {
    /// Goes to the record of `tick` in `payload`.
    pub(super) fn enter(&mut self, payload: &[u8], header: Header, tick: Tick) -> Option<()> {
        let mut reader = Reader(payload);
        let mut upcoming = read_tick(&mut reader).filter(|&first| first <= tick)?;
        while upcoming < tick {
            if let Entry::EndOfTick { unchanged } = Entry::read(&mut reader, header)? {
                upcoming = upcoming + 1 + u64::from(unchanged);
            }
        }
        self.payload.clear();
        self.payload.extend_from_slice(reader.0);
        (self.read, self.unchanged) = (0, upcoming.since(tick) as u8);
        Some(())
    }

    pub(super) fn is_used_up(&self) -> bool {
        self.unchanged == 0 && self.read == self.payload.len()
    }

    /// Turns `record` into the next tick's.
    pub(super) fn advance(&mut self, record: &mut RawRecord, header: Header) -> Option<()> {
        record.joined = Players::NONE;
        record.departures.clear();
        record.commands.clear();
        if self.unchanged > 0 {
            self.unchanged -= 1;
        } else {
            let mut reader = Reader(&self.payload[self.read..]);
            self.unchanged = loop {
                match Entry::read(&mut reader, header)? {
                    Entry::EndOfTick { unchanged } => break unchanged,
                    entry => entry.apply(record),
                }
            };
            self.read = self.payload.len() - reader.0.len();
        }
        record.tick = record.tick + 1;
        Some(())
    }
}
