//! Reliable, ordered messages over lossy datagrams. The format is in `docs/stream.md`.

mod flight;
mod ranges;
mod receiver;
mod round_trip;
mod segment;
mod sender;
#[cfg(test)]
mod tests;
mod window;

use std::{collections::VecDeque, time::Duration};

use self::{receiver::Receiver, segment::Segment, sender::Sender};

/// The longest message, in bytes.
pub(crate) const MAX_MESSAGE: usize = 128 * 1024;
/// The receive window that each side may assume of the other, in bytes.
const DEFAULT_WINDOW: u64 = 256 * 1024;
/// The most room that a segment is given, in bytes.
const FULL_SEGMENT: usize = 1149;

/// Why a segment was refused. An honest peer causes none of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum StreamError {
    #[error("a stream segment is malformed")]
    Malformed,
    #[error("the peer acknowledged something that was never sent")]
    FalseAck,
    #[error("the peer sent data beyond the receive window")]
    BeyondWindow,
    #[error("the peer sent a message of more than {MAX_MESSAGE} bytes")]
    Oversize,
}

/// Both directions of the stream to one peer.
#[derive(Debug, Default)]
pub(crate) struct Stream {
    sender: Sender,
    receiver: Receiver,
}

impl Stream {
    /// Queues a message of at most [`MAX_MESSAGE`] bytes. The caller bounds [`Self::unacked`].
    pub(crate) fn push(&mut self, message: &[u8]) {
        debug_assert!(message.len() <= MAX_MESSAGE);
        self.sender.push(message);
    }

    /// The next whole message. Taking it makes room in the receive window.
    pub(crate) fn pop(&mut self) -> Option<Vec<u8>> {
        self.receiver.pop()
    }

    /// Bytes that have not been sent once.
    pub(crate) fn unsent(&self) -> usize {
        self.sender.unsent()
    }

    /// Bytes pushed and not yet acknowledged.
    pub(crate) fn unacked(&self) -> usize {
        self.sender.unacked()
    }

    /// How many more bytes keep the link busy until the next update without building a queue.
    pub(crate) fn appetite(&self) -> usize {
        self.sender.appetite()
    }

    /// The offset of the end of the last message pushed.
    pub(crate) fn pushed(&self) -> u64 {
        self.sender.pushed()
    }

    /// The offset up to which the peer has acknowledged everything.
    pub(crate) fn delivered(&self) -> u64 {
        self.sender.delivered()
    }

    /// Sets how much the peer may make this side hold: at least one longest message, at most 1 GB.
    /// The peer learns it from the next ack. Room that it was promised is not taken back.
    pub(crate) fn set_window(&mut self, bytes: usize) {
        self.receiver.set_window(bytes as u64);
    }

    /// Whether to call [`Self::write`]. With one `now` it holds for at most 128 segments of data.
    #[inline]
    pub(crate) fn wants_to_send(&self, now: Duration) -> bool {
        self.receiver.owes_ack() || self.sender.wants_to_send(now)
    }

    /// Appends one segment of at most `room` bytes, which must be 64 or more.
    pub(crate) fn write(&mut self, now: Duration, out: &mut Vec<u8>, room: usize) {
        debug_assert!(room >= segment::MIN_ROOM);
        let (start, end) = (out.len(), out.len() + room);
        out.push(0);
        if self.receiver.owes_ack() {
            out[start] |= segment::ACK;
            self.receiver.write_ack(out, end);
        }
        if end - out.len() > segment::MAX_DATA_HEADER && self.sender.write(now, out, end) {
            out[start] |= segment::DATA;
        }
    }

    /// Takes in a segment that the peer wrote.
    pub(crate) fn read(&mut self, now: Duration, segment: &[u8]) -> Result<(), StreamError> {
        let Segment { ack, data } = Segment::parse(segment)?;
        if let Some(ack) = ack {
            self.sender.read_ack(now, &ack)?;
        }
        data.map_or(Ok(()), |data| self.receiver.read(&data))
    }
}

/// Frees a drained queue if a transfer made it large. A small one is kept for the next message.
fn release<T>(queue: &mut VecDeque<T>) {
    if queue.is_empty() && queue.capacity() * size_of::<T>() > 8 * 1024 {
        *queue = VecDeque::new();
    }
}

/// Appends `len` bytes of a queue, starting at `start`.
fn copy_out(queue: &VecDeque<u8>, start: usize, len: usize, out: &mut Vec<u8>) {
    let (front, back) = queue.as_slices();
    let (split, end) = (front.len(), start + len);
    out.extend_from_slice(&front[start.min(split)..end.min(split)]);
    out.extend_from_slice(&back[start.saturating_sub(split)..end.saturating_sub(split)]);
}
