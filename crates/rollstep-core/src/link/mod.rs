//! The link to one peer: timing, reliable messages and transfers.

pub(crate) mod message;
mod meter;
mod repeater;
mod smoothed;
pub(crate) mod stream;
mod transfer;

use std::time::Duration;

use self::message::{Goodbye, Message};
use self::meter::Meter;
pub(crate) use self::repeater::{Lack, Repeater};
pub(crate) use self::smoothed::Smoothed;
use self::stream::{Stream, StreamError};
use self::transfer::Uploads;
pub(crate) use self::transfer::{Cargo, Download};
use crate::limits::MAX_DATAGRAM;
use crate::wire::datagram::{Datagram, Progress, SEGMENT_ONLY, Timing};

/// A peer that leaves this much unread gets no more answers.
const CLOGGED: usize = 256 << 10;
/// One that leaves this much unread is dropped.
const MAX_UNSENT: usize = 8 << 20;
const MIN_SEGMENT: usize = 64;

/// Something that arrived over the stream.
pub(crate) enum Delivery {
    Message(Message),
    Transfer(Download),
    DamagedTransfer,
    Malformed,
}

#[derive(Default)]
pub(crate) struct Link {
    pub(crate) meter: Meter,
    pub(crate) stream: Stream,
    pub(crate) uploads: Uploads,
    /// Pieces are ignored unless somebody has accepted their announcement by setting this.
    pub(crate) download: Option<Download>,
    pub(crate) last_status: Option<Duration>,
    /// A goodbye that came outside the stream. It takes effect after the messages before it.
    farewell: Option<Goodbye>,
    is_broken: bool,
    is_closed: bool,
}

impl Link {
    pub(crate) fn send(&mut self, message: impl Into<Message>) {
        if !self.is_broken {
            push(&mut self.stream, &message.into());
            self.is_broken = self.stream.unsent() > MAX_UNSENT;
        }
    }

    pub(crate) fn is_clogged(&self) -> bool {
        self.stream.unsent() > CLOGGED
    }

    /// Whether the stream can never work again.
    pub(crate) fn is_broken(&self) -> bool {
        self.is_broken
    }

    /// Whether either side has ended the connection.
    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub(crate) fn close(&mut self) {
        self.is_closed = true;
    }

    /// Returns false if it is malformed.
    pub(crate) fn receive_farewell(&mut self, bytes: &[u8]) -> bool {
        self.farewell = rollstep_determinism::decode(bytes).ok();
        self.has_farewell()
    }

    pub(crate) fn has_farewell(&self) -> bool {
        self.farewell.is_some()
    }

    pub(crate) fn take_farewell(&mut self) -> Option<Goodbye> {
        self.farewell.take()
    }

    /// Takes in a datagram's timing and segment. Returns false if the segment is refused.
    pub(crate) fn receive(
        &mut self,
        now: Duration,
        timing: Option<Timing>,
        segment: &[u8],
    ) -> bool {
        if let Some(timing) = timing {
            self.meter.observe(now, timing);
        }
        if segment.is_empty() {
            return true;
        }
        let delivered = self.stream.delivered();
        let result = self.stream.read(now, segment);
        if self.stream.delivered() > delivered {
            self.meter.silence = Duration::ZERO;
        }
        self.is_broken |= matches!(result, Err(StreamError::Oversize));
        result.is_ok()
    }

    pub(crate) fn update(&mut self, now: Duration, elapsed: Duration) {
        self.meter.update(now, elapsed);
    }

    pub(crate) fn next_delivery(&mut self) -> Option<Delivery> {
        loop {
            if self.is_clogged() {
                return None;
            }
            let piece = match rollstep_determinism::decode(&self.stream.pop()?) {
                Ok(Message::Piece(piece)) => piece,
                Ok(message) => {
                    if message.announces_transfer() {
                        self.download = None;
                    }
                    return Some(Delivery::Message(message));
                }
                Err(_) => return Some(Delivery::Malformed),
            };
            match self.download.as_mut().map(|download| download.add(&piece)) {
                None | Some(Some(false)) => {}
                Some(Some(true)) => return self.download.take().map(Delivery::Transfer),
                Some(None) => return self.download.take().map(|_| Delivery::DamagedTransfer),
            }
        }
    }

    /// Sends a status datagram, with as much of the stream as fits behind it.
    pub(crate) fn send_status(
        &mut self,
        now: Duration,
        progress: Option<&Progress<'_>>,
        buffer: &mut Vec<u8>,
        send: &mut impl FnMut(&[u8]),
    ) {
        self.last_status = Some(now);
        Datagram::write_status(self.meter.stamp(now), progress, buffer);
        self.uploads.pump(now, &mut self.stream);
        let room = MAX_DATAGRAM.saturating_sub(buffer.len());
        if room >= MIN_SEGMENT && self.stream.wants_to_send(now) {
            self.stream.write(now, buffer, room);
        }
        self.meter.sent.total += buffer.len() as u64;
        send(buffer);
    }

    /// Sends what the stream still has due.
    pub(crate) fn flush(
        &mut self,
        now: Duration,
        buffer: &mut Vec<u8>,
        send: &mut impl FnMut(&[u8]),
    ) {
        self.uploads.pump(now, &mut self.stream);
        while self.stream.wants_to_send(now) {
            buffer.clear();
            buffer.push(SEGMENT_ONLY);
            self.stream.write(now, buffer, MAX_DATAGRAM - 1);
            self.meter.sent.total += buffer.len() as u64;
            send(buffer);
        }
    }
}

impl Message {
    fn announces_transfer(&self) -> bool {
        use message::ToGuest::{Delta, Welcome};
        matches!(self, Self::Body { .. } | Self::ToGuest(Welcome { .. } | Delta { .. }))
    }
}

fn push(stream: &mut Stream, message: &Message) {
    let mut bytes = Vec::new();
    crate::wire::append(message, &mut bytes);
    stream.push(&bytes);
}
