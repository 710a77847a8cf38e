//! A set of numbers, kept as sorted ranges that neither overlap nor touch.

use std::{collections::VecDeque, ops::Range};

#[derive(Debug, Default)]
pub(super) struct Ranges(VecDeque<Range<u64>>);

impl Ranges {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn first(&self) -> Option<Range<u64>> {
        self.0.front().cloned()
    }

    pub(super) fn descending(&self) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().rev().cloned()
    }

    pub(super) fn insert(&mut self, new: Range<u64>) {
        if new.is_empty() {
            return;
        }
        let from = self.0.partition_point(|range| range.end < new.start);
        let to = self.0.partition_point(|range| range.start <= new.end);
        if from == to {
            self.0.insert(from, new);
        } else {
            self.0[from] = new.start.min(self.0[from].start)..new.end.max(self.0[to - 1].end);
            self.0.drain(from + 1..to);
        }
    }

    pub(super) fn remove_below(&mut self, floor: u64) {
        while self.0.pop_front_if(|range| range.end <= floor).is_some() {}
        if let Some(first) = self.0.front_mut() {
            first.start = first.start.max(floor);
        }
        super::release(&mut self.0);
    }
}
