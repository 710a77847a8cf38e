//! Two streams joined by a modelled path, in virtual time.

use std::{collections::BTreeMap, time::Duration};

use rollstep_determinism::Rng;

use super::super::Stream;

pub(super) const MS: Duration = Duration::from_millis(1);

/// Each direction is a bottleneck with a queue, then loss, then delay.
#[derive(Clone, Copy, Debug)]
pub(super) struct Path {
    pub(super) one_way: Duration,
    pub(super) jitter: Duration,
    pub(super) loss: f64,
    pub(super) duplicates: f64,
    pub(super) bytes_per_second: f64,
    pub(super) max_queue: Duration,
    pub(super) updates_per_second: [u32; 2],
    pub(super) min_room: usize,
}

pub(super) const INTERNET: Path = Path {
    one_way: Duration::from_millis(50),
    jitter: Duration::ZERO,
    loss: 0.05,
    duplicates: 0.0,
    bytes_per_second: 1e8,
    max_queue: Duration::from_secs(1),
    updates_per_second: [60, 60],
    min_room: 1149,
};

#[derive(Default)]
pub(super) struct Side {
    pub(super) stream: Stream,
    pub(super) got: Vec<(Duration, Vec<u8>)>,
    pub(super) got_bytes: usize,
    /// Bytes still to push as the appetite allows.
    pub(super) bulk: usize,
    pub(super) stops_popping: bool,
    pub(super) sent: usize,
    pub(super) sent_bytes: usize,
    pub(super) overflowed: usize,
    /// The queue that a live datagram would have met at each update.
    pub(super) queues: Vec<Duration>,
    inbox: BTreeMap<(Duration, u64), Vec<u8>>,
    next_update: Duration,
    busy_until: Duration,
}

pub(super) struct Pair {
    pub(super) sides: [Side; 2],
    pub(super) path: Path,
    pub(super) now: Duration,
    pub(super) rng: Rng,
}

impl Pair {
    pub(super) fn new(path: Path, seed: u64) -> Self {
        let (mut sides, mut rng) = (<[Side; 2]>::default(), Rng::new(seed));
        sides[1].next_update = (16 * MS).mul_f64(rng.unit_f64());
        Self { sides, path, now: Duration::ZERO, rng }
    }

    /// The first side sends `bytes` to the second, which has raised its window.
    pub(super) fn bulk(path: Path, seed: u64, bytes: usize) -> Self {
        let mut pair = Self::new(path, seed);
        pair.sides[0].bulk = bytes;
        pair.sides[1].stream.set_window(8 << 20);
        pair
    }

    pub(super) fn run(&mut self, time: Duration) {
        let end = self.now + time;
        self.until(|pair| pair.now >= end);
    }

    pub(super) fn until(&mut self, done: impl Fn(&Self) -> bool) -> Duration {
        let start = self.now;
        while !done(self) {
            assert!(self.now - start < Duration::from_secs(300), "stuck on {:?}", self.path);
            self.update(usize::from(self.sides[1].next_update < self.sides[0].next_update));
        }
        self.now - start
    }

    fn update(&mut self, index: usize) {
        let [side, other] = self.sides.get_disjoint_mut([index, 1 - index]).unwrap();
        let (path, rng, now) = (self.path, &mut self.rng, side.next_update);
        self.now = now;
        let interval = 1.0 / f64::from(path.updates_per_second[index]);
        side.next_update += Duration::from_secs_f64(interval * (0.97 + 0.06 * rng.unit_f64()));
        while let Some(due) = side.inbox.first_entry().filter(|first| first.key().0 <= now) {
            side.stream.read(now, &due.remove()).unwrap();
        }
        while !side.stops_popping
            && let Some(message) = side.stream.pop()
        {
            side.got_bytes += message.len();
            side.got.push((now, message));
        }
        while side.bulk > 0 && side.stream.appetite() > 0 {
            let len = side.bulk.min(side.stream.appetite()).min(16 * 1024);
            side.stream.push(&vec![7; len]);
            side.bulk -= len;
        }
        side.queues.push(side.busy_until.saturating_sub(now));
        let before = side.sent;
        while side.stream.wants_to_send(now) {
            let (mut segment, room) = (Vec::new(), rng.range(path.min_room..=1149));
            side.stream.write(now, &mut segment, room);
            side.sent += 1;
            side.sent_bytes += segment.len();
            assert!(segment.len() <= room && side.sent - before <= 129);
            if side.busy_until > now + path.max_queue {
                side.overflowed += 1;
                continue;
            }
            let on_wire = (segment.len() + 79) as f64 / path.bytes_per_second;
            side.busy_until = side.busy_until.max(now) + Duration::from_secs_f64(on_wire);
            for _ in
                0..if rng.chance(path.loss) { 0 } else { 1 + u8::from(rng.chance(path.duplicates)) }
            {
                let at = side.busy_until + path.one_way + path.jitter.mul_f64(rng.unit_f64());
                other.inbox.insert((at, rng.next_u64()), segment.clone());
            }
        }
    }
}
