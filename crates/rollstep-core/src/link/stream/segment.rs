//! The bytes of a segment.

use std::ops::Range;

use super::StreamError;

pub(super) const ACK: u8 = 1;
pub(super) const DATA: u8 = 2;
pub(super) const MIN_ROOM: usize = 64;
pub(super) const MAX_DATA_HEADER: usize = 2 * MAX_VARINT;
/// The most runs of packet numbers in one ack.
pub(super) const MAX_RUNS: usize = 128;
/// An ack states its window in these units.
const WINDOW_UNIT: u64 = 1024;
/// Nine bytes hold 63 bits, so the sum of two numbers cannot overflow.
const MAX_VARINT: usize = 9;

pub(super) struct Segment<'a> {
    pub(super) ack: Option<Ack<'a>>,
    pub(super) data: Option<Data<'a>>,
}

pub(super) struct Ack<'a> {
    /// Every byte before this offset has arrived.
    pub(super) delivered: u64,
    /// No byte may be sent at or beyond this offset.
    pub(super) limit: u64,
    pub(super) runs: Runs<'a>,
}

pub(super) struct Data<'a> {
    pub(super) number: u64,
    pub(super) offset: u64,
    pub(super) bytes: &'a [u8],
}

/// The numbers of packets that arrived, newest first.
#[derive(Clone)]
pub(super) struct Runs<'a> {
    bytes: &'a [u8],
    left: u8,
    previous_start: Option<u64>,
}

impl Iterator for Runs<'_> {
    type Item = Range<u64>;

    fn next(&mut self) -> Option<Range<u64>> {
        let left = self.left.checked_sub(1)?;
        let step = take_varint(&mut self.bytes)?;
        let end = self.previous_start.map_or(Some(step), |start| start.checked_sub(step))?;
        let start = end.checked_sub(take_varint(&mut self.bytes)?).filter(|&start| start < end)?;
        (self.left, self.previous_start) = (left, Some(start));
        Some(start..end)
    }
}

impl<'a> Segment<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, StreamError> {
        Self::take(bytes).ok_or(StreamError::Malformed)
    }

    fn take(mut bytes: &'a [u8]) -> Option<Self> {
        let flags = *bytes.split_off_first().filter(|&&flags| flags <= ACK | DATA)?;
        let ack = if flags & ACK == 0 { None } else { Some(Ack::take(&mut bytes)?) };
        if flags & DATA == 0 {
            return bytes.is_empty().then_some(Self { ack, data: None });
        }
        let (number, offset) = (take_varint(&mut bytes)?, take_varint(&mut bytes)?);
        Some(Self { ack, data: Some(Data { number, offset, bytes }) })
    }
}

impl<'a> Ack<'a> {
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let delivered = take_varint(bytes)?;
        let limit = delivered.checked_add(take_varint(bytes)?.checked_mul(WINDOW_UNIT)?)?;
        let left = *bytes.split_off_first().filter(|&&count| usize::from(count) <= MAX_RUNS)?;
        let runs = Runs { bytes, left, previous_start: None };
        let mut walked = runs.clone();
        walked.by_ref().for_each(drop);
        *bytes = walked.bytes;
        (walked.left == 0).then_some(Self { delivered, limit, runs })
    }
}

/// Appends an ack with as many runs as keep `out` within `end`.
pub(super) fn put_ack(
    out: &mut Vec<u8>,
    end: usize,
    window: Range<u64>,
    runs: impl Iterator<Item = Range<u64>>,
) {
    put_varint(out, window.start);
    put_varint(out, (window.end - window.start) / WINDOW_UNIT);
    let count_at = out.len();
    out.push(0);
    let mut previous_start = None;
    for run in runs.take(MAX_RUNS) {
        let before = out.len();
        put_varint(out, previous_start.map_or(run.end, |start| start - run.end));
        put_varint(out, run.end - run.start);
        if out.len() > end {
            return out.truncate(before);
        }
        out[count_at] += 1;
        previous_start = Some(run.start);
    }
}

pub(super) fn put_varint(out: &mut impl Extend<u8>, mut value: u64) {
    while value >= 0x80 {
        out.extend([value as u8 | 0x80]);
        value >>= 7;
    }
    out.extend([value as u8]);
}

pub(super) fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(MAX_VARINT).position(|byte| byte & 0x80 == 0)?;
    let digits = bytes.split_off(..=last)?;
    Some(digits.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}
