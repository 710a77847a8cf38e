//! Where everything is in a replay, found by reading and checking all of it once.

use std::io::Read;

use super::chunk::{ChunkReader, tag};
use super::header::Header;
use super::keyframe::{Keyframe, read_tick};
use super::{FileError, records};
use crate::Tick;

/// Things that belong to ticks, in the order of those.
pub(super) struct ByTick<T>(Vec<(Tick, T)>);

impl<T: Copy> ByTick<T> {
    /// The newest that is not after `tick`.
    pub(super) fn latest_through(&self, tick: Tick) -> Option<(Tick, T)> {
        self.0[..self.count_through(tick)].last().copied()
    }

    pub(super) fn at(&self, tick: Tick) -> Option<T> {
        self.latest_through(tick).filter(|(found, _)| *found == tick).map(|(_, value)| value)
    }

    pub(super) fn next_after(&self, tick: Tick) -> Tick {
        self.0.get(self.count_through(tick)).map_or(Tick::new(u64::MAX), |(next, _)| *next)
    }

    fn count_through(&self, tick: Tick) -> usize {
        self.0.partition_point(|(other, _)| *other <= tick)
    }

    fn push(&mut self, tick: Tick, value: T) -> Option<()> {
        self.0.last().is_none_or(|(last, _)| *last < tick).then(|| self.0.push((tick, value)))
    }
}

#[derive(Clone, Copy)]
pub(super) struct KeyframePlace {
    pub(super) offset: u64,
    pub(super) hash: u64,
    /// The recorder's state was replaced, so the records need not lead to this one.
    pub(super) is_correction: bool,
}

/// Ticks that follow from one state without a gap.
pub(super) struct Stretch {
    /// Which of the file's matches it belongs to.
    pub(super) match_index: usize,
    pub(super) first: Tick,
    pub(super) last: Tick,
    /// There is one at `first`.
    pub(super) keyframes: ByTick<KeyframePlace>,
    /// The offset of each chunk of records, by its first tick.
    pub(super) records: ByTick<u64>,
    pub(super) hashes: ByTick<u64>,
}

pub(super) struct Index {
    /// At least one. Those of one match are in the order of their ticks.
    pub(super) stretches: Vec<Stretch>,
    pub(super) is_complete: bool,
}

impl Index {
    pub(super) fn read(
        file: &mut ChunkReader<impl Read>,
        header: Header,
    ) -> Result<Self, FileError> {
        let mut index = Self { stretches: Vec::new(), is_complete: false };
        while !index.is_complete {
            match file.next() {
                Err(FileError::CutShort) if !index.stretches.is_empty() => break,
                tag => index.add(tag?, file, header).ok_or_else(|| file.damaged())?,
            }
        }
        Ok(index)
    }

    fn add(&mut self, tag: u8, file: &ChunkReader<impl Read>, header: Header) -> Option<()> {
        let keyframe = || {
            let Keyframe { record, hash, .. } = Keyframe::read(file, header).ok()?;
            let is_correction = tag == tag::CORRECTION;
            Some((record.tick, KeyframePlace { offset: file.offset(), hash, is_correction }))
        };
        if tag == tag::MATCH {
            let match_index = self.stretches.last().map_or(0, |last| last.match_index + 1);
            return keyframe().map(|start| self.begin(match_index, start));
        }
        let stretch = self.stretches.last_mut()?;
        match tag {
            tag::JUMP => {
                let match_index = stretch.match_index;
                keyframe().map(|start| self.begin(match_index, start))
            }
            tag::KEYFRAME | tag::CORRECTION => {
                let (tick, place) = keyframe().filter(|(tick, _)| *tick <= stretch.last)?;
                stretch.keyframes.push(tick, place)
            }
            tag::RECORDS => {
                let (first, last) = file.parse(|reader| records::span(reader, header)).ok()?;
                (first == stretch.last + 1).then(|| stretch.last = last)?;
                stretch.records.push(first, file.offset())
            }
            tag::HASHES => file
                .parse(|reader| {
                    while !reader.0.is_empty() {
                        let tick = read_tick(reader).filter(|&tick| tick <= stretch.last)?;
                        stretch.hashes.push(tick, u64::from_le_bytes(reader.array()?))?;
                    }
                    Some(())
                })
                .ok(),
            tag::END => {
                self.is_complete = true;
                Some(())
            }
            _ => None,
        }
    }

    /// What the match had after the new stretch's first tick was taken back, so it is dropped.
    fn begin(&mut self, match_index: usize, (first, place): (Tick, KeyframePlace)) {
        let is_void = |old: &mut Stretch| old.match_index == match_index && old.first >= first;
        while self.stretches.pop_if(is_void).is_some() {}
        if let Some(old) = self.stretches.last_mut().filter(|old| old.match_index == match_index) {
            old.last = old.last.min(first);
        }
        self.stretches.push(Stretch {
            match_index,
            first,
            last: first,
            keyframes: ByTick(vec![(first, place)]),
            records: ByTick(Vec::new()),
            hashes: ByTick(Vec::new()),
        });
    }
}
