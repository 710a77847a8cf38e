//! The datagram that goes to each peer on every tick.

use super::bytes::{Reader, put_signed, put_varint};
use super::run::Run;
use super::view::{Header, ViewAck};
use crate::Tick;

const TIMING: u8 = 1 << 0;
const PROGRESS: u8 = 1 << 1;
const CLOCK: u8 = 1 << 2;
const ACK: u8 = 1 << 3;
const HASH: u8 = 1 << 4;
const INPUT_FRAMES: u8 = 1 << 5;
/// From the host: records follow. From anybody else: it asks for them.
const RECORDS: u8 = 1 << 6;
const ODD_ROUND: u8 = 1 << 7;

/// The first byte of a datagram that holds a stream segment alone.
pub(crate) const SEGMENT_ONLY: u8 = 0;
/// The first byte of a datagram that holds a goodbye from a peer that won't wait for an ack.
pub(crate) const FAREWELL: u8 = PROGRESS;
/// The first byte of feedback, which a status follows.
const FEEDBACK: u8 = CLOCK;
/// The first byte of a datagram with the game's unreliable messages, which a segment may follow.
const MESSAGES: u8 = PROGRESS | CLOCK;
/// The first byte of a fragment of a view, which a status may follow.
const VIEW: u8 = ACK;
/// The first byte of an acknowledgement of views, which feedback or a status follows.
const VIEW_ACK: u8 = ACK | PROGRESS;
const GAP: u8 = 1 << 7;

/// Stamps are milliseconds modulo this. The value itself stands for "no echo".
pub(crate) const STAMP_RANGE: u16 = 0xfff;
const CLOCK_STEPS_PER_TICK: f64 = 8.0;
/// Ticks stay far from overflowing, and exact as floats.
const MAX_TICK: u64 = 1 << 48;

#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) sequence: u8,
    pub(crate) stamp: u16,
    /// The peer's newest stamp plus the time that it was held here.
    pub(crate) echo: Option<u16>,
    pub(crate) feedback: Option<Feedback>,
}

/// What the receiver needs to know to suit its datagrams to the sender.
#[derive(Clone, Copy)]
pub(crate) struct Feedback {
    /// The sender's usual time between updates.
    pub(crate) frame_millis: u8,
    /// The share of the receiver's datagrams that did not arrive, in 256ths.
    pub(crate) loss: u8,
    /// In how many of them in a row each item should be.
    pub(crate) copies: u8,
    /// The sender lacks something that later datagrams no longer repeat.
    pub(crate) has_gap: bool,
}

impl Feedback {
    pub(crate) fn new(frame: f64, loss: f64, copies: u8, has_gap: bool) -> Self {
        let [frame_millis, loss] = [frame * 1000.0, loss * 256.0].map(|it| (it + 0.5) as u8);
        Self { frame_millis, loss, copies, has_gap }
    }

    /// In seconds.
    pub(crate) fn frame(self) -> f64 {
        f64::from(self.frame_millis) * 1e-3
    }

    pub(crate) fn loss(self) -> f64 {
        f64::from(self.loss) / 256.0
    }
}

impl Default for Feedback {
    fn default() -> Self {
        Self { frame_millis: 17, loss: 0, copies: 2, has_gap: false }
    }
}

/// Where the sender is in the match.
#[derive(Clone, Copy)]
pub(crate) struct Progress<'a> {
    /// Tells a match from its rematch.
    pub(crate) odd_round: bool,
    /// The sender's last confirmed tick.
    pub(crate) head: Tick,
    /// Its input clock, in ticks, while that runs.
    pub(crate) clock: Option<f64>,
    /// The first of the receiver's input frames that it lacks.
    pub(crate) inputs_needed: Tick,
    /// The host's newest hashed tick, and the low bits of its chain of hashes.
    pub(crate) hash: Option<(Tick, u32)>,
    pub(crate) input_frames: Option<Run<'a>>,
    pub(crate) records: Option<Run<'a>>,
    pub(crate) wants_records: bool,
    pub(crate) view_ack: Option<ViewAck>,
}

pub(crate) enum Datagram<'a> {
    Status { timing: Timing, progress: Option<Progress<'a>>, segment: &'a [u8] },
    Segment(&'a [u8]),
    Farewell(&'a [u8]),
    Messages { messages: &'a [u8], segment: &'a [u8] },
}

impl<'a> Datagram<'a> {
    /// Writes a status datagram. A stream segment may be appended to it.
    pub(crate) fn write_status(timing: Timing, progress: Option<&Progress<'_>>, out: &mut Vec<u8>) {
        out.clear();
        if let Some(ack) = progress.and_then(|progress| progress.view_ack.as_ref()) {
            out.push(VIEW_ACK);
            ack.write(out);
        }
        let stamps = u32::from(timing.stamp) | u32::from(timing.echo.unwrap_or(STAMP_RANGE)) << 12;
        if let Some(Feedback { frame_millis, loss, copies, has_gap }) = timing.feedback {
            out.extend([FEEDBACK, frame_millis, loss, if has_gap { copies | GAP } else { copies }]);
        }
        let flags = out.len();
        out.push(TIMING);
        out.extend((stamps << 8 | u32::from(timing.sequence)).to_le_bytes());
        if let Some(progress) = progress {
            out[flags] |= progress.write(out);
        }
    }

    pub(crate) fn write_messages(messages: &[u8], out: &mut Vec<u8>) {
        out.clear();
        out.push(MESSAGES);
        put_varint(out, messages.len() as u64);
        out.extend_from_slice(messages);
    }

    pub(crate) fn write_view(header: &Header, fragment: &[u8], out: &mut Vec<u8>) {
        out.clear();
        out.push(VIEW);
        header.write(out);
        put_varint(out, fragment.len() as u64);
        out.extend_from_slice(fragment);
    }

    /// The fragment that a datagram begins with, if it does, and the rest.
    pub(crate) fn split_view(bytes: &'a [u8]) -> Option<(Header, &'a [u8], &'a [u8])> {
        let mut reader = Reader(bytes.strip_prefix(&[VIEW])?);
        let (header, length) = (Header::read(&mut reader)?, reader.varint()?);
        Some((header, reader.take(length)?, reader.0))
    }

    pub(crate) fn read(bytes: &'a [u8]) -> Option<Self> {
        let (mut reader, mut view_ack) = (Reader(bytes), None);
        if let [VIEW_ACK, rest @ ..] = bytes {
            reader.0 = rest;
            view_ack = Some(ViewAck::read(&mut reader)?);
        }
        let (feedback, flags) = match reader.byte()? {
            SEGMENT_ONLY => return Some(Self::Segment(reader.0)),
            FAREWELL => return Some(Self::Farewell(reader.0)),
            MESSAGES => {
                let length = reader.varint()?;
                return Some(Self::Messages { messages: reader.take(length)?, segment: reader.0 });
            }
            FEEDBACK => {
                let [frame_millis, loss, last, flags] = reader.array()?;
                let (copies, has_gap) = (last & !GAP, last & GAP != 0);
                (Some(Feedback { frame_millis, loss, copies, has_gap }), flags)
            }
            flags => (None, flags),
        };
        if flags & TIMING == 0 {
            return None;
        }
        let packed = u32::from_le_bytes(reader.array()?);
        let timing = Timing {
            sequence: packed as u8,
            stamp: (packed >> 8) as u16 & STAMP_RANGE,
            echo: Some((packed >> 20) as u16).filter(|&echo| echo != STAMP_RANGE),
            feedback,
        };
        let progress = optional(flags & PROGRESS, || Progress::read(flags, view_ack, &mut reader))?;
        Some(Self::Status { timing, progress, segment: reader.0 })
    }
}

impl<'a> Progress<'a> {
    pub(crate) fn is_in_play(&self) -> bool {
        self.clock.is_some()
    }

    /// Returns the flags that describe what was written.
    fn write(&self, out: &mut Vec<u8>) -> u8 {
        let offset = |tick: Tick| tick.get().wrapping_sub(self.head.get()) as i64;
        let mut flags = if self.odd_round { PROGRESS | ODD_ROUND } else { PROGRESS };
        put_varint(out, self.head.get());
        if let Some(clock) = self.clock {
            flags |= CLOCK;
            put_signed(out, ((clock - self.head.get() as f64) * CLOCK_STEPS_PER_TICK) as i64);
        }
        if self.inputs_needed != self.head + 1 {
            flags |= ACK;
            put_signed(out, offset(self.inputs_needed));
        }
        if let Some((tick, chain)) = self.hash {
            flags |= HASH;
            put_signed(out, offset(tick));
            out.extend(chain.to_le_bytes());
        }
        if let Some(run) = self.input_frames {
            flags |= INPUT_FRAMES;
            put_signed(out, offset(run.first));
            out.extend_from_slice(run.bytes);
        }
        if let Some(run) = self.records {
            flags |= RECORDS;
            put_varint(out, (self.head + 2).since(run.first));
            out.extend_from_slice(run.bytes);
        } else if self.wants_records {
            flags |= RECORDS;
            out.push(0);
        }
        flags
    }

    fn read(flags: u8, view_ack: Option<ViewAck>, reader: &mut Reader<'a>) -> Option<Self> {
        let head = reader.varint().filter(|&head| head < MAX_TICK)?;
        let tick = |reader: &mut Reader<'_>| {
            head.checked_add_signed(reader.signed()?).filter(|&tick| tick < MAX_TICK).map(Tick::new)
        };
        let clock = optional(flags & CLOCK, || reader.signed())?;
        let inputs_needed = optional(flags & ACK, || tick(reader))?;
        let hash =
            optional(flags & HASH, || Some((tick(reader)?, u32::from_le_bytes(reader.array()?))))?;
        let input_frames = optional(flags & INPUT_FRAMES, || Run::read(tick(reader)?, reader))?;
        let back = optional(flags & RECORDS, || reader.varint())?;
        let records = match back {
            None | Some(0) => None,
            Some(back) => Some(Run::read(Tick::new((head + 2).checked_sub(back)?), reader)?),
        };
        Some(Self {
            odd_round: flags & ODD_ROUND != 0,
            head: Tick::new(head),
            clock: clock.map(|steps| head as f64 + (steps as f64 + 0.5) / CLOCK_STEPS_PER_TICK),
            inputs_needed: inputs_needed.unwrap_or(Tick::new(head + 1)),
            hash,
            input_frames,
            records,
            wants_records: back == Some(0),
            view_ack,
        })
    }
}

/// Reads a field if its flag is set. The outer `None` means that it was malformed.
fn optional<T>(flag: u8, read: impl FnOnce() -> Option<T>) -> Option<Option<T>> {
    if flag == 0 { Some(None) } else { read().map(Some) }
}
