//! The link to one peer: timing, congestion, reliable messages, transfers and the game's messages.

mod budget;
mod congestion;
mod fair_queue;
mod loss;
pub(crate) mod message;
mod meter;
mod post;
mod queue;
mod quota;
mod repeater;
mod smoothed;
pub(crate) mod stream;
mod transfer;

use std::time::Duration;

pub(crate) use self::budget::{Budget, Cost};
pub(crate) use self::congestion::Congestion;
pub(crate) use self::fair_queue::FairQueue;
use self::message::{Goodbye, Message};
use self::meter::Meter;
pub(crate) use self::meter::Update;
use self::post::Post;
pub(crate) use self::post::STALE;
pub(crate) use self::queue::Reading;
pub(crate) use self::repeater::{Lack, Repeater, Terms};
pub(crate) use self::smoothed::Smoothed;
use self::stream::{Stream, StreamError};
use self::transfer::Uploads;
pub(crate) use self::transfer::{Cargo, Download};
use crate::rate_limit::RateLimit;
use crate::wire::datagram::{Datagram, Progress, SEGMENT_ONLY, Timing};

/// A peer that leaves this much unread gets no more answers.
const CLOGGED: usize = 256 << 10;
/// One that leaves this much unread is dropped.
const MAX_UNSENT: usize = 8 << 20;
const MIN_SEGMENT: usize = 64;
/// What an answer may take beyond a round trip and the wait for the next datagram.
const ANSWER_SLACK: f64 = 0.03;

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
    pub(crate) congestion: Congestion,
    /// Holds status datagrams to the match's send rate.
    pub(crate) pace: RateLimit,
    pub(crate) stream: Stream,
    pub(crate) uploads: Uploads,
    pub(crate) post: Post,
    /// Pieces are ignored unless somebody has accepted their announcement by setting this.
    pub(crate) download: Option<Download>,
    last_status: Option<Duration>,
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

    /// Takes in a status datagram's timing. Returns false if a later one has arrived already.
    pub(crate) fn receive_timing(
        &mut self,
        now: Duration,
        timing: Timing,
        is_in_play: bool,
    ) -> bool {
        self.meter.observe(now, timing, is_in_play)
    }

    /// Returns false if it is refused.
    pub(crate) fn receive_segment(&mut self, now: Duration, segment: &[u8]) -> bool {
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

    pub(crate) fn update(&mut self, update: Update, message_budget: u32) {
        self.meter.update(update);
        let Meter { queue, feedback, .. } = &mut self.meter;
        // A round trip does not say which way a queue is, but a transfer to here does.
        let delay = if self.download.is_some() { 0.0 } else { queue.reading.delay };
        self.post.update(update, message_budget, delay > 0.0);
        if self.congestion.update(update, Reading { delay, ..queue.reading }, feedback.loss()) {
            queue.accept_delay();
        }
    }

    pub(crate) fn next_delivery(&mut self) -> Option<Delivery> {
        loop {
            if self.is_clogged() {
                return None;
            }
            let (bytes, is_last) = match rollstep_determinism::decode(&self.stream.pop()?) {
                Ok(Message::Piece(piece)) => (piece, true),
                Ok(Message::PartOfPiece(part)) => (part, false),
                Ok(message) => {
                    if message.announces_transfer() {
                        self.download = None;
                    }
                    return Some(Delivery::Message(message));
                }
                Err(_) => return Some(Delivery::Malformed),
            };
            match self.download.as_mut().map(|download| download.add(&bytes, is_last)) {
                None | Some(Some(false)) => {}
                Some(Some(true)) => return self.download.take().map(Delivery::Transfer),
                Some(None) => return self.download.take().map(|_| Delivery::DamagedTransfer),
            }
        }
    }

    /// Whether this long has passed since the last status datagram.
    pub(crate) fn has_waited(&self, now: Duration, interval: Duration) -> bool {
        self.last_status.is_none_or(|last| now - last >= interval)
    }

    /// For the next status datagram. `spare` and `surplus` are as far as others than this path allow.
    pub(crate) fn terms(&self, now: Duration, spare: usize, surplus: usize) -> Terms {
        let meter = &self.meter;
        let round_trip = meter.round_trip.mean.max(meter.queue.reading.round_trip);
        let wait = meter.received.interval + 2.0 * meter.round_trip.deviation + ANSWER_SLACK;
        let answer_time = Duration::from_secs_f64(round_trip + wait);
        Terms {
            now,
            copies: meter.feedback.copies,
            has_gap: meter.feedback.has_gap && meter.silence < answer_time,
            answer_time,
            is_heard: meter.silence < answer_time,
            spare,
            surplus: surplus.min(self.congestion.surplus()).saturating_sub(self.stream.unsent()),
            is_short_of_spare: false,
            is_short_of_surplus: false,
        }
    }

    /// Begins a status datagram. `has_gap` asks the peer to resend what it has not had acknowledged.
    pub(crate) fn write_status(
        &mut self,
        now: Duration,
        progress: Option<&Progress<'_>>,
        has_gap: bool,
        datagram: &mut Vec<u8>,
    ) {
        self.last_status = Some(now);
        let timing = self.meter.stamp(now, progress.is_some_and(Progress::is_in_play), has_gap);
        Datagram::write_status(timing, progress, datagram);
    }

    /// Begins a datagram for the stream alone, if that has something due.
    #[inline]
    pub(crate) fn begin_segment(&self, now: Duration, datagram: &mut Vec<u8>) -> bool {
        let is_due = self.stream.wants_to_send(now) && !self.is_closed;
        if is_due {
            datagram.clear();
            datagram.push(SEGMENT_ONLY);
        }
        is_due
    }

    /// Adds as much of the stream as fits in `limit`.
    pub(crate) fn add_segment(&mut self, now: Duration, datagram: &mut Vec<u8>, limit: usize) {
        let room = limit.saturating_sub(datagram.len());
        if room >= MIN_SEGMENT && self.stream.wants_to_send(now) {
            self.stream.write(now, datagram, room);
        }
    }

    /// Pays for a datagram, of which `play` bytes are not bulk.
    pub(crate) fn pay(&mut self, datagram: &[u8], play: usize) -> Cost {
        self.meter.sent.total += datagram.len() as u64;
        let cost = Cost::of(datagram, play);
        self.congestion.charge(cost);
        cost
    }

    /// Feeds up to `surplus` bytes of transfers to the stream. Returns whether more would have gone.
    pub(crate) fn pump(&mut self, now: Duration, surplus: usize) -> bool {
        let room = surplus.saturating_sub(self.stream.unsent());
        self.uploads.pump(now, &mut self.stream, room)
    }

    /// Feeds the game's reliable messages to the stream, within what is left of a `cap`.
    pub(crate) fn pump_messages(&mut self, now: Duration, cap: usize) {
        let room = self.message_room(cap);
        self.post.pump(now, &mut self.stream, room);
    }

    /// Likewise begins a datagram of its unreliable ones, if there is room.
    pub(crate) fn begin_messages(
        &mut self,
        now: Duration,
        cap: usize,
        datagram: &mut Vec<u8>,
    ) -> bool {
        !self.is_closed && self.post.begin_datagram(now, self.message_room(cap), datagram)
    }

    /// Messages have a quota of their own. They also keep to the path's estimate while that is a
    /// real limit, and there go ahead of a transfer, which would otherwise leave them nothing.
    fn message_room(&self, cap: usize) -> usize {
        let Self { congestion, uploads, .. } = self;
        let is_free =
            !congestion.is_binding() || !uploads.is_idle() && congestion.spare() > Some(0);
        if is_free { cap } else { cap.min(congestion.surplus()) }
    }
}

impl Message {
    fn announces_transfer(&self) -> bool {
        use message::ToGuest::{Delta, ViewWelcome, Welcome};
        matches!(
            self,
            Self::Body { .. } | Self::ToGuest(Welcome(_) | ViewWelcome(..) | Delta { .. })
        )
    }
}

fn push(stream: &mut Stream, message: &Message) {
    let mut bytes = Vec::new();
    crate::wire::append(message, &mut bytes);
    stream.push(&bytes);
}
