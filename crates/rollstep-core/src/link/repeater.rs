//! Gets a feed of input frames or records to a peer.
//!
//! Each item is in a few datagrams in a row, as many as the loss calls for. If the peer still has a
//! gap, all that it lacks is sent again. What no datagram has room for goes over the reliable stream.

use std::time::Duration;

use super::loss::MAX_COPIES;
use super::message::{Message, OwnedRun};
use super::stream::Stream;
use crate::Tick;
use crate::record::Feed;
use crate::wire::Run;

const MOST_REPEATED_TICKS: u64 = 192;
/// Repeats of this size are little beside a datagram's headers, so they don't need a reason. Half
/// of it is allowed even on a congested path.
const CHEAP_REPEATS: usize = 48;
const RELIABLE_RUN: usize = 16 << 10;
/// A gap stops the match for the peer, so each datagram takes this much of it along whatever the budget says.
const MIN_RELIABLE_RUN: usize = 512;
/// A peer whose acknowledgement never moves is sent the same items again at this rate at most.
const RESEND_BYTES_PER_SECOND: u64 = 32 << 10;

/// What a peer lacks of a feed.
pub(crate) struct Lack<'a> {
    pub(crate) feed: &'a Feed,
    pub(crate) from: Tick,
    pub(crate) end: Tick,
    /// The room in the datagram.
    pub(crate) room: usize,
}

impl Lack<'_> {
    /// The oldest item from `from` on such that those before `end` fit into `bytes`.
    fn first_fitting(&self, from: Tick, end: Tick, bytes: usize) -> Tick {
        let oldest = from.max(self.end - MOST_REPEATED_TICKS).min(end);
        if oldest == end || self.feed.surely_fit(oldest, end, bytes) {
            return oldest;
        }
        end - self.feed.count_fitting(oldest.through(end - 1).rev(), bytes)
    }
}

/// What the path to the peer calls for and allows, for one datagram.
pub(crate) struct Terms {
    pub(crate) now: Duration,
    pub(crate) copies: u8,
    pub(crate) has_gap: bool,
    /// How long the peer takes to show that something has arrived.
    pub(crate) answer_time: Duration,
    pub(crate) is_heard: bool,
    /// The bytes for repeats, and for the stream.
    pub(crate) spare: usize,
    pub(crate) surplus: usize,
    /// Set if one of those was not enough.
    pub(crate) is_short_of_spare: bool,
    pub(crate) is_short_of_surplus: bool,
}

#[derive(Default)]
pub(crate) struct Repeater {
    acked: Tick,
    acked_at: Duration,
    /// Items before this one have been in a datagram, or are the stream's.
    sent: Tick,
    /// The first new item of each of the last datagrams, newest first.
    firsts: [Tick; MAX_COPIES as usize],
    resent_at: Duration,
    /// Items before `streamed` have been in the stream, and those before `gap_end` have to be.
    streamed: Tick,
    gap_end: Tick,
    streamed_bytes: u64,
    streamed_at: Duration,
}

impl Repeater {
    /// The run for this tick's datagram. Pushes what can't be in it to `stream`.
    ///
    /// An empty run still shows the peer that it lacks something.
    pub(crate) fn next_run<'a>(
        &mut self,
        lack: &Lack<'_>,
        terms: &mut Terms,
        stream: &mut Stream,
        wrap: impl Fn(OwnedRun) -> Message,
        out: &'a mut Vec<u8>,
    ) -> Option<Run<'a>> {
        let (from, end) = (lack.from.max(lack.feed.first()), lack.end);
        if from != self.acked || from >= end {
            (self.acked, self.acked_at) = (from, terms.now);
        }
        if from >= end {
            return None;
        }
        let fresh = if self.is_resend_due(terms) { from } else { self.sent.clamp(from, end) };
        self.sent = end;
        self.firsts.copy_within(..usize::from(MAX_COPIES) - 1, 1);
        self.firsts[0] = fresh;
        let first = lack.first_fitting(self.first_repeated(lack, terms), end, lack.room);
        if first > fresh {
            self.gap_end = first;
        }
        if self.gap_end.min(end) > from {
            self.stream_gap(lack, terms, stream, wrap, out);
        }
        Some(lack.feed.run(first, end, out))
    }

    /// The peer may also have had to ignore a run, as it does during an election.
    fn is_resend_due(&mut self, terms: &Terms) -> bool {
        let is_stuck =
            terms.is_heard && terms.now > self.acked_at.max(self.resent_at) + 2 * terms.answer_time;
        let is_due = is_stuck || terms.has_gap && terms.now > self.resent_at + terms.answer_time;
        if is_due {
            self.resent_at = terms.now;
        }
        is_due
    }

    fn first_repeated(&self, lack: &Lack<'_>, terms: &mut Terms) -> Tick {
        let (from, fresh) = (self.acked, self.firsts[0]);
        let recent = &self.firsts[..usize::from(terms.copies.clamp(1, MAX_COPIES))];
        let wanted = recent.iter().copied().fold(fresh, Tick::min).max(from);
        let first = wanted.min(lack.first_fitting(from, fresh, CHEAP_REPEATS));
        if terms.spare >= lack.room {
            return first;
        }
        let affordable = lack.first_fitting(first, fresh, terms.spare.max(CHEAP_REPEATS / 2));
        terms.is_short_of_spare |= affordable > first;
        affordable
    }

    fn stream_gap(
        &mut self,
        lack: &Lack<'_>,
        terms: &mut Terms,
        stream: &mut Stream,
        wrap: impl Fn(OwnedRun) -> Message,
        scratch: &mut Vec<u8>,
    ) {
        let pause = Duration::from_millis(self.streamed_bytes * 1000 / RESEND_BYTES_PER_SECOND);
        let is_ignored = self.streamed > self.acked
            && terms.now > self.acked_at.max(self.streamed_at) + 2 * terms.answer_time + pause;
        // Adding to what it can't use would keep the stream from ever draining.
        if is_ignored && stream.unacked() > 0 {
            return;
        }
        if is_ignored || self.streamed <= self.acked {
            (self.streamed, self.streamed_bytes, self.streamed_at) = (self.acked, 0, terms.now);
        }
        let (end, mut room) = (self.gap_end.min(lack.end), terms.surplus.max(MIN_RELIABLE_RUN));
        while self.streamed < end && stream.appetite() > 0 {
            if room == 0 {
                terms.is_short_of_surplus = true;
                return;
            }
            let ticks = self.streamed.through(end - 1);
            let count = lack.feed.count_fitting(ticks, room.min(RELIABLE_RUN));
            let run = lack.feed.run(self.streamed, self.streamed + count.max(1), scratch);
            room = room.saturating_sub(run.bytes.len());
            self.streamed = run.end;
            self.streamed_bytes += run.bytes.len() as u64;
            super::push(stream, &wrap(OwnedRun::new(run)));
        }
    }
}
