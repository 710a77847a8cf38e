//! The packets that are on their way, and which of them to give up.

use std::{collections::VecDeque, ops::Range, time::Duration};

use super::{ranges::Ranges, release, round_trip::RoundTrip, segment::Runs};

/// What a packet costs on the link beyond its data, in bytes.
pub(super) const OVERHEAD: usize = 64;
/// How long a lost packet is remembered, so that a late ack still measures the round trip. A
/// router's queue can be many seconds long.
const MEMORY: Duration = Duration::from_secs(30);
/// Beyond this many packets, lost ones are forgotten early. It bounds the work for one ack.
const MAX_REMEMBERED: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Flying,
    Lost,
    Acked,
}

#[derive(Debug)]
struct Packet {
    data: Range<u64>,
    sent_at: Duration,
    /// The bytes in flight just after it was sent.
    load: usize,
    fate: Fate,
}

impl Packet {
    fn cost(&self) -> usize {
        (self.data.end - self.data.start) as usize + OVERHEAD
    }
}

/// What an ack told for the first time.
pub(super) struct News {
    /// When the newest of its packets was sent.
    pub(super) sent_at: Duration,
    /// The bytes in flight at that time.
    pub(super) load: usize,
    pub(super) packets: u32,
    /// How many of them had been given up.
    pub(super) stragglers: u32,
}

#[derive(Debug, Default)]
pub(super) struct Flight {
    packets: VecDeque<Packet>,
    /// The number of `packets[0]`.
    first: u64,
    /// The index of the oldest packet that is flying, or the length.
    oldest: usize,
    /// One more than the highest number acknowledged.
    acked_end: u64,
    bytes: usize,
}

impl Flight {
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn next_number(&self) -> u64 {
        self.first + self.packets.len() as u64
    }

    pub(super) fn launch(&mut self, now: Duration, data: Range<u64>) {
        let mut packet = Packet { data, sent_at: now, load: 0, fate: Fate::Flying };
        self.bytes += packet.cost();
        packet.load = self.bytes;
        self.packets.push_back(packet);
    }

    /// The runs must lie below [`Self::next_number`].
    pub(super) fn ack(&mut self, now: Duration, runs: Runs, trip: &mut RoundTrip) -> Option<News> {
        let mut news = None;
        for run in runs {
            self.acked_end = self.acked_end.max(run.end);
            let [start, end] = [run.start, run.end].map(|n| n.saturating_sub(self.first) as usize);
            for packet in self.packets.range_mut(start..end).rev() {
                let fate = std::mem::replace(&mut packet.fate, Fate::Acked);
                if fate == Fate::Acked {
                    continue;
                }
                let Packet { sent_at, load, .. } = *packet;
                let news = news.get_or_insert(News { sent_at, load, packets: 0, stragglers: 0 });
                news.packets += 1;
                if fate == Fate::Lost {
                    news.stragglers += 1;
                    trip.sample_straggler(now.saturating_sub(sent_at));
                } else {
                    self.bytes -= packet.cost();
                }
            }
        }
        self.tidy(now);
        news
    }

    /// Whether a packet is flying although a later one has arrived.
    pub(super) fn overtaken(&self) -> bool {
        self.first + (self.oldest as u64) < self.acked_end
    }

    pub(super) fn overdue(&self, now: Duration, trip: &RoundTrip) -> bool {
        self.packets.get(self.oldest).is_some_and(|packet| {
            let patience = if self.overtaken() { trip.overtaken_timeout() } else { trip.timeout() };
            now.saturating_sub(packet.sent_at) >= patience
        })
    }

    /// Gives up the oldest flying packet, of which there must be one.
    pub(super) fn give_up(&mut self, now: Duration, resend: &mut Ranges) {
        let packet = &mut self.packets[self.oldest];
        packet.fate = Fate::Lost;
        self.bytes -= packet.cost();
        resend.insert(packet.data.clone());
        self.tidy(now);
    }

    pub(super) fn clear(&mut self) {
        (self.first, self.oldest, self.bytes) = (self.next_number(), 0, 0);
        self.packets.clear();
        release(&mut self.packets);
    }

    fn tidy(&mut self, now: Duration) {
        while self.packets.get(self.oldest).is_some_and(|packet| packet.fate != Fate::Flying) {
            self.oldest += 1;
        }
        while self.oldest > 0
            && (self.packets[0].fate == Fate::Acked
                || self.packets.len() > MAX_REMEMBERED
                || now.saturating_sub(self.packets[0].sent_at) > MEMORY)
        {
            self.packets.pop_front();
            (self.first, self.oldest) = (self.first + 1, self.oldest - 1);
        }
    }
}
