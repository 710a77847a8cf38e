//! Puts arriving bytes back in order, cuts them into messages and acknowledges them.

use std::{collections::VecDeque, ops::Range};

use super::{
    DEFAULT_WINDOW, MAX_MESSAGE, StreamError, copy_out,
    ranges::Ranges,
    release,
    segment::{self, Data},
};

/// The longest message, its length and the rounding of the window in an ack.
const MIN_WINDOW: u64 = MAX_MESSAGE as u64 + 2048;
const MAX_WINDOW: u64 = 1 << 30;
/// Data that could open a further gap is left for the sender to resend.
const MAX_GAPS: usize = 1024;
/// How many acks name each packet, since acks get lost too.
const ACK_REPEATS: usize = 4;
/// The longest length prefix of a message.
const MAX_PREFIX: usize = 3;

#[derive(Debug)]
pub(super) struct Receiver {
    /// The stream from `popped` on, with zeros in its gaps.
    buffer: VecDeque<u8>,
    popped: u64,
    /// The end of the last whole message.
    whole: u64,
    /// The first byte that is missing.
    contiguous: u64,
    /// What has arrived beyond `contiguous`.
    islands: Ranges,
    window: u64,
    /// The offset up to which the peer may send.
    promised: u64,
    packets: Ranges,
    /// The lowest packet number that each of the next and the last few acks is the first to name.
    news: [u64; ACK_REPEATS],
    owes_ack: bool,
}

impl Default for Receiver {
    fn default() -> Self {
        Self {
            buffer: VecDeque::new(),
            popped: 0,
            whole: 0,
            contiguous: 0,
            islands: Ranges::default(),
            window: DEFAULT_WINDOW,
            promised: DEFAULT_WINDOW,
            packets: Ranges::default(),
            news: [u64::MAX; ACK_REPEATS],
            owes_ack: false,
        }
    }
}

impl Receiver {
    pub(super) fn set_window(&mut self, bytes: u64) {
        self.window = bytes.clamp(MIN_WINDOW, MAX_WINDOW);
    }

    pub(super) fn owes_ack(&self) -> bool {
        self.owes_ack
    }

    pub(super) fn read(&mut self, data: &Data) -> Result<(), StreamError> {
        let end = data.offset + data.bytes.len() as u64;
        if end > self.promised {
            return Err(StreamError::BeyondWindow);
        }
        self.owes_ack = true;
        if data.offset > self.contiguous && self.islands.len() >= MAX_GAPS {
            return Ok(());
        }
        let start = data.offset.max(self.contiguous);
        if start < end {
            self.store(start, &data.bytes[(start - data.offset) as usize..]);
        }
        while let Some(message) = self.message_at(self.whole)? {
            self.whole = message.end;
        }
        self.note_packet(data.number);
        Ok(())
    }

    fn store(&mut self, offset: u64, bytes: &[u8]) {
        let at = (offset - self.popped) as usize;
        if self.buffer.len() < at {
            self.buffer.resize(at, 0);
        }
        let (inside, beyond) = bytes.split_at(bytes.len().min(self.buffer.len() - at));
        self.buffer.range_mut(at..).zip(inside).for_each(|(slot, byte)| *slot = *byte);
        self.buffer.extend(beyond);
        self.islands.insert(offset..offset + bytes.len() as u64);
        if let Some(first) = self.islands.first().filter(|first| first.start == self.contiguous) {
            self.contiguous = first.end;
            self.islands.remove_below(first.end);
        }
    }

    fn note_packet(&mut self, number: u64) {
        self.packets.insert(number..number + 1);
        self.news[0] = self.news[0].min(number);
        if let Some(oldest) = self.packets.first()
            && self.packets.len() > segment::MAX_RUNS
        {
            self.packets.remove_below(oldest.end);
        }
    }

    /// Where the body of the message that starts at `offset` lies, if all of it is here.
    fn message_at(&self, offset: u64) -> Result<Option<Range<u64>>, StreamError> {
        let mut prefix = [0; MAX_PREFIX];
        let known = (self.contiguous - offset).min(MAX_PREFIX as u64) as usize;
        let stored = self.buffer.range((offset - self.popped) as usize..);
        prefix.iter_mut().zip(stored).for_each(|(slot, byte)| *slot = *byte);
        let mut rest = &prefix[..known];
        match segment::take_varint(&mut rest) {
            Some(len) if len <= MAX_MESSAGE as u64 => {
                let start = offset + (known - rest.len()) as u64;
                Ok((start + len <= self.contiguous).then_some(start..start + len))
            }
            None if known < MAX_PREFIX => Ok(None),
            _ => Err(StreamError::Oversize),
        }
    }

    pub(super) fn pop(&mut self) -> Option<Vec<u8>> {
        if self.popped == self.whole {
            return None;
        }
        let body = self.message_at(self.popped).ok()??;
        let (start, len) = ((body.start - self.popped) as usize, (body.end - body.start) as usize);
        let mut message = Vec::with_capacity(len);
        copy_out(&self.buffer, start, len, &mut message);
        self.buffer.drain(..start + len);
        release(&mut self.buffer);
        self.popped = body.end;
        self.owes_ack |= self.popped + self.window >= self.promised + self.window / 4;
        Some(message)
    }

    pub(super) fn write_ack(&mut self, out: &mut Vec<u8>, end: usize) {
        self.promised = self.promised.max(self.popped + self.window);
        self.packets.remove_below(self.news.into_iter().fold(u64::MAX, u64::min));
        segment::put_ack(out, end, self.contiguous..self.promised, self.packets.descending());
        self.news.rotate_right(1);
        self.news[0] = u64::MAX;
        self.owes_ack = false;
    }
}
