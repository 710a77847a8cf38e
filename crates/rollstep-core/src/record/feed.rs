//! The entries of consecutive ticks, stored and reassembled.

use std::ops::Range;

use crate::Tick;
use crate::wire::{Reader, Run};

/// What a run is taken to spend on an item besides its bytes.
const TOKEN_BYTES: usize = 4;

/// One byte string for each tick from `first` up to `end`.
#[derive(Default)]
pub(crate) struct Feed {
    first: Tick,
    end: Tick,
    /// Where each item is in `bytes`. The first `dead` of them are dropped already.
    spans: Vec<Range<u32>>,
    dead: usize,
    bytes: Vec<u8>,
}

impl Feed {
    /// Empties the feed. Its next item is that of `first`.
    pub(crate) fn restart(&mut self, first: Tick) {
        (self.first, self.end, self.dead) = (first, first, 0);
        self.spans.clear();
        self.bytes.clear();
    }

    /// Makes room for the usual traffic of this many ticks, so that steady play does not allocate.
    pub(crate) fn reserve(&mut self, ticks: usize, bytes_per_tick: usize) {
        self.spans.reserve(2 * ticks);
        self.bytes.reserve(2 * ticks * bytes_per_tick);
    }

    pub(crate) fn first(&self) -> Tick {
        self.first
    }

    /// The tick after the last one.
    pub(crate) fn end(&self) -> Tick {
        self.end
    }

    pub(crate) fn size(&self) -> usize {
        self.bytes.len() - self.dead_bytes()
    }

    pub(crate) fn push(&mut self, item: &[u8]) {
        let start = self.bytes.len() as u32;
        if !item.is_empty() {
            self.bytes.extend_from_slice(item);
        }
        self.spans.push(start..self.bytes.len() as u32);
        self.end = self.end + 1;
    }

    #[inline]
    pub(crate) fn get(&self, tick: Tick) -> Option<&[u8]> {
        (self.first..self.end).contains(&tick).then(|| self.item(&self.spans[self.index(tick)]))
    }

    /// Forgets the items before `tick`.
    pub(crate) fn drop_before(&mut self, tick: Tick) {
        let first = tick.min(self.end).max(self.first);
        (self.first, self.dead) = (first, self.index(first));
        if self.dead >= 16 && self.dead * 2 >= self.spans.len() {
            let freed = self.dead_bytes() as u32;
            self.bytes.drain(..freed as usize);
            self.spans.drain(..std::mem::take(&mut self.dead));
            self.spans.iter_mut().for_each(|span| *span = span.start - freed..span.end - freed);
        }
    }

    /// Writes the items from `from` up to `end`, which must all be here, as a run.
    pub(crate) fn run<'a>(&self, from: Tick, end: Tick, out: &'a mut Vec<u8>) -> Run<'a> {
        out.clear();
        Run::write(self.spans(from, end).iter().map(|span| self.item(span)), out);
        Run { first: from, end, bytes: out }
    }

    /// Whether the items from `from` up to `end` are here and surely fit into a run of `budget` bytes.
    pub(crate) fn surely_fit(&self, from: Tick, end: Tick, budget: usize) -> bool {
        let spans = self.spans(from, end);
        let Some((first, last)) = spans.first().zip(spans.last()) else { return false };
        spans.len() as u64 == end.since(from)
            && (last.end - first.start) as usize + TOKEN_BYTES * spans.len() <= budget
    }

    /// How many of `ticks` fit into a run of `budget` bytes.
    pub(crate) fn count_fitting(&self, ticks: impl Iterator<Item = Tick>, budget: usize) -> u64 {
        let mut size = 0;
        let fits = |item: &&[u8]| {
            size += if item.is_empty() { 0 } else { item.len() + TOKEN_BYTES };
            size <= budget
        };
        ticks.map_while(|tick| self.get(tick)).take_while(fits).count() as u64
    }

    /// The place in `spans` of a tick from `first` to `end`.
    fn index(&self, tick: Tick) -> usize {
        self.dead + tick.since(self.first) as usize
    }

    fn spans(&self, from: Tick, end: Tick) -> &[Range<u32>] {
        let end = end.min(self.end);
        &self.spans[self.index(from.min(end))..self.index(end)]
    }

    fn item(&self, span: &Range<u32>) -> &[u8] {
        if span.is_empty() { &[] } else { &self.bytes[span.start as usize..span.end as usize] }
    }

    fn dead_bytes(&self) -> usize {
        self.spans.get(self.dead).map_or(self.bytes.len(), |span| span.start as usize)
    }
}

/// Holds runs that arrived ahead of a gap until the gap is filled.
#[derive(Default)]
pub(crate) struct Reorder {
    early: Vec<(Tick, Vec<u8>)>,
}

impl Reorder {
    const MAX_BYTES: usize = 48 << 10;
    const MAX_RUNS: usize = 128;

    /// Hands every item from `next` on that is here now to `push`, until that returns false.
    pub(crate) fn accept(
        &mut self,
        run: Run<'_>,
        mut next: Tick,
        mut push: impl FnMut(&[u8]) -> bool,
    ) {
        if run.first > next {
            return self.hold(run);
        }
        let mut take = |run: Run<'_>, next: &mut Tick| {
            for item in run.items_from(*next) {
                if !push(item) {
                    break;
                }
                *next = *next + 1;
            }
        };
        take(run, &mut next);
        while let Some(index) = self.early.iter().position(|(first, _)| *first <= next) {
            let (first, bytes) = self.early.remove(index);
            if let Some(run) = Run::read(first, &mut Reader(&bytes)) {
                take(run, &mut next);
            }
        }
    }

    /// Whether a run waits for the item of `next`.
    pub(crate) fn has_gap(&self, next: Tick) -> bool {
        self.early.iter().any(|(first, _)| *first > next)
    }

    pub(crate) fn clear(&mut self) {
        self.early.clear();
    }

    fn hold(&mut self, run: Run<'_>) {
        self.early.retain(|(first, bytes)| *first != run.first || bytes.len() > run.bytes.len());
        let held: usize = self.early.iter().map(|(_, bytes)| bytes.len()).sum();
        if self.early.len() < Self::MAX_RUNS && held + run.bytes.len() <= Self::MAX_BYTES {
            self.early.push((run.first, run.bytes.to_vec()));
        }
    }
}
