//! Gets a feed of input frames or records to a peer.
//!
//! Each datagram repeats the newest unacknowledged items that fit. Whatever does not, because it
//! is too large or too old, goes over the reliable stream.

use std::time::Duration;

use super::message::{Message, OwnedRun};
use super::stream::Stream;
use crate::record::Feed;
use crate::wire::Run;
use crate::{Settings, Tick};

const MOST_REPEATED_TICKS: u64 = 192;
const RELIABLE_RUN: usize = 16 << 10;
/// A peer whose acknowledgement never moves is sent the same items again at this rate at most.
const RESEND_BYTES_PER_SECOND: u64 = 32 << 10;

/// What a peer lacks of a feed.
pub(crate) struct Lack<'a> {
    pub(crate) feed: &'a Feed,
    pub(crate) from: Tick,
    pub(crate) end: Tick,
    /// The room in the datagram.
    pub(crate) budget: usize,
    /// In seconds.
    pub(crate) round_trip: f64,
    pub(crate) settings: &'a Settings,
}

impl Lack<'_> {
    /// The oldest item from `from` on that the datagram has room for.
    fn first_repeated(&self, from: Tick) -> Tick {
        let oldest = from.max(self.end - MOST_REPEATED_TICKS);
        if self.feed.surely_fit(oldest, self.end, self.budget) {
            return oldest;
        }
        self.end - self.feed.count_fitting(oldest.through(self.end - 1).rev(), self.budget)
    }

    /// After so many newer items, an unacknowledged one counts as lost.
    fn overdue_ticks(&self) -> u64 {
        (self.round_trip * f64::from(self.settings.tick_rate)) as u64 + 4
    }

    fn overdue(&self) -> Duration {
        self.settings.tick_length() * self.overdue_ticks() as u32
    }
}

#[derive(Default)]
pub(crate) struct Repeater {
    acked: Tick,
    acked_at: Duration,
    /// Items before this one have been in a datagram or in the stream.
    sent: Tick,
    /// Items before this one have been in the stream.
    streamed: Tick,
    streamed_bytes: u64,
}

impl Repeater {
    /// The run for this tick's datagram. Pushes what can't be in it to `stream`.
    pub(crate) fn next_run<'a>(
        &mut self,
        now: Duration,
        lack: &Lack<'_>,
        stream: &mut Stream,
        wrap: impl Fn(OwnedRun) -> Message,
        out: &'a mut Vec<u8>,
    ) -> Option<Run<'a>> {
        let from = lack.from.max(lack.feed.first());
        if from != self.acked || from >= lack.end {
            (self.acked, self.acked_at) = (from, now);
        }
        if from >= lack.end {
            return None;
        }
        let repeated = lack.first_repeated(from);
        let is_overdue =
            || lack.end.since(from) > lack.overdue_ticks() || now > self.acked_at + lack.overdue();
        if repeated > from && (is_overdue() || repeated > self.sent) {
            self.stream_gap(now, lack, repeated, stream, wrap, out);
        }
        self.sent = lack.end;
        (repeated < lack.end).then(|| lack.feed.run(repeated, lack.end, out))
    }

    fn stream_gap(
        &mut self,
        now: Duration,
        lack: &Lack<'_>,
        end: Tick,
        stream: &mut Stream,
        wrap: impl Fn(OwnedRun) -> Message,
        scratch: &mut Vec<u8>,
    ) {
        // The peer may have had to ignore what the stream delivered, as it does during an election.
        let pause = Duration::from_millis(self.streamed_bytes * 1000 / RESEND_BYTES_PER_SECOND);
        if now > self.acked_at + 2 * lack.overdue() + pause && self.streamed > self.acked {
            // Adding to what it can't use would keep the stream from ever draining.
            if stream.unacked() > 0 {
                return;
            }
            (self.streamed, self.streamed_bytes, self.acked_at) = (self.acked, 0, now);
        }
        if self.streamed <= self.acked {
            (self.streamed, self.streamed_bytes, self.acked_at) = (self.acked, 0, now);
        }
        while self.streamed < end && stream.appetite() > 0 {
            let count = lack.feed.count_fitting(self.streamed.through(end - 1), RELIABLE_RUN);
            let run = lack.feed.run(self.streamed, self.streamed + count.max(1), scratch);
            self.streamed = run.end;
            self.streamed_bytes += run.bytes.len() as u64;
            super::push(stream, &wrap(OwnedRun::new(run)));
        }
    }
}
