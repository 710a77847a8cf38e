//! Plays a recorded match.

use std::fmt;
use std::io::{Read, Seek};
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use super::chunk::ChunkReader;
use super::header::Header;
use super::index::{Index, Stretch};
use super::keyframe::Keyframe;
use super::records::RecordReader;
use super::{FileError, FileKind};
use crate::game::Output;
use crate::record::RawRecord;
use crate::timeline::EffectLedger;
use crate::{EffectEvent, Effects, Game, Players, Record, Tick};

/// The most play that one [`Replay::advance`] catches up on.
const LONGEST_ADVANCE: Duration = Duration::from_secs(10);

trait Source: Read + Seek + Send + Sync {}

impl<T: Read + Seek + Send + Sync> Source for T {}

/// A recorded match, and a place in it.
///
/// As with a session, the game owns the world and lends it to each call. Playback runs the game's
/// own step, and holds the result against the recorded hashes.
pub struct Replay<G: Game> {
    file: ChunkReader<Box<dyn Source>>,
    header: Header,
    index: Index,
    stretch: usize,
    record: RawRecord,
    upcoming: RecordReader,
    /// The next tick that has a keyframe or a hash.
    next_check: Tick,
    hashes_checked: u64,
    /// The part of a tick that [`advance`](Self::advance) has left over.
    spare_time: Duration,
    inputs: Vec<G::Input>,
    output: Output,
    effects: EffectLedger,
}

impl<G: Game> Replay<G> {
    /// Checks all of `source` from its start, and puts `world` into the first recorded state.
    /// A file that was cut short is no error: see [`is_cut_short`](Self::is_cut_short).
    pub fn new(
        mut source: impl Read + Seek + Send + Sync + 'static,
        world: &mut G,
    ) -> Result<Self, FileError> {
        source.rewind()?;
        let mut file = ChunkReader::new(Box::new(source) as Box<dyn Source>, FileKind::Replay)?;
        let header = Header::read(&mut file, world)?;
        header.check_math()?;
        let index = Index::read(&mut file, header)?;
        let first = index.stretches[0].first;
        let mut replay = Self {
            file,
            header,
            index,
            stretch: 0,
            record: RawRecord::default(),
            upcoming: RecordReader::default(),
            next_check: first,
            hashes_checked: 0,
            spare_time: Duration::ZERO,
            inputs: Vec::new(),
            output: Output::default(),
            effects: EffectLedger::default(),
        };
        replay.load(world, 0, first)?;
        Ok(replay)
    }

    /// Plays one tick, and returns false if none is left. Where the recorder was out of the match,
    /// or a rematch begins, it jumps to the next recorded state instead.
    ///
    /// After [`FileError::Diverged`] playback may go on, and the next keyframe puts the world right.
    pub fn step(&mut self, world: &mut G) -> Result<bool, FileError> {
        if self.record.tick < self.stretch().last {
            self.run_tick(world)?;
            if !self.output.effects.is_empty() {
                let tick = self.record.tick;
                self.effects.add(tick, &self.output.effects, false);
                self.effects.publish(tick, tick, || tick, tick);
            }
            self.check(world)?;
        } else if let Some(next) = self.index.stretches.get(self.stretch + 1) {
            self.load(world, self.stretch + 1, next.first)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Plays the ticks that fall into `elapsed`, up to 10 s of them. Call it once per drawn frame
    /// with the frame's time, scaled for slow motion or fast forward. Returns false, as
    /// [`step`](Self::step) does, if the replay was at its end already.
    pub fn advance(&mut self, world: &mut G, elapsed: Duration) -> Result<bool, FileError> {
        let has_more =
            self.record.tick < self.stretch().last || self.stretch + 1 < self.index.stretches.len();
        self.spare_time = self.spare_time.saturating_add(elapsed).min(LONGEST_ADVANCE);
        while let Some(rest) = self.spare_time.checked_sub(self.tick_length()) {
            self.spare_time = rest;
            if !self.step(world)? {
                self.spare_time = Duration::ZERO;
            }
        }
        Ok(has_more)
    }

    /// Goes to `tick` of the current match, by way of the keyframe before it. A tick that was not
    /// recorded gives the last recorded one before it, or else the first.
    ///
    /// The ticks on the way show no effects, and [`EffectEvent::Rebuild`] follows.
    pub fn seek(&mut self, world: &mut G, tick: Tick) -> Result<(), FileError> {
        self.seek_match(world, self.match_index(), tick)
    }

    /// Like [`seek`](Self::seek), in one of the [`matches`](Self::matches).
    pub fn seek_match(&mut self, world: &mut G, index: usize, tick: Tick) -> Result<(), FileError> {
        let range = self.stretches_of(index);
        let stretches = &self.index.stretches[range.clone()];
        let nth = stretches.partition_point(|stretch| stretch.first <= tick).saturating_sub(1);
        let stretch =
            stretches.get(nth).ok_or(FileError::NoSuchMatch { index, matches: self.matches() })?;
        let tick = tick.clamp(stretch.first, stretch.last);
        let is_on_the_way = self.stretch == range.start + nth
            && self.record.tick <= tick
            && stretch.keyframes.next_after(self.record.tick) > tick;
        if !is_on_the_way {
            self.load(world, range.start + nth, tick)?;
        }
        self.spare_time = Duration::ZERO;
        self.effects.rebuild();
        while self.record.tick < tick {
            self.run_tick(world)?;
            self.check(world)?;
        }
        Ok(())
    }

    /// The tick that the world is at.
    pub fn tick(&self) -> Tick {
        self.record.tick
    }

    /// The first and last recorded tick of the current match.
    pub fn ticks(&self) -> RangeInclusive<Tick> {
        let range = self.stretches_of(self.match_index());
        self.index.stretches[range.start].first..=self.index.stretches[range.end - 1].last
    }

    /// How many matches the file holds: one, and one more for each rematch.
    pub fn matches(&self) -> usize {
        self.index.stretches.last().map_or(0, |last| last.match_index + 1)
    }

    /// Which of them is playing, from 0.
    pub fn match_index(&self) -> usize {
        self.stretch().match_index
    }

    /// Whether the recording was never finished, because of a crash or a full disk, or because it
    /// is still being written. All that is there plays.
    pub fn is_cut_short(&self) -> bool {
        !self.index.is_complete
    }

    /// Whether a line end or other whitespace follows the file's end. It plays all the same, but
    /// whatever took it for text may damage the next one.
    pub fn has_trailing_whitespace(&self) -> bool {
        self.file.has_trailing_whitespace()
    }

    /// How many recorded hashes playback has matched so far.
    pub fn hashes_checked(&self) -> u64 {
        self.hashes_checked
    }

    /// The players in the match on this tick.
    pub fn players(&self) -> Players {
        self.record.roster.present
    }

    /// A copy of this tick's record, with its inputs and profiles. Where playback has just loaded a
    /// state, it lacks that tick's joins, departures and commands.
    pub fn record(&self) -> Record<G> {
        Record::from_raw(self.record.clone())
    }

    /// The match's player slots. No step sees a player beyond them.
    pub fn slots(&self) -> usize {
        self.header.slots
    }

    /// Ticks a second.
    pub fn tick_rate(&self) -> u32 {
        self.header.tick_rate
    }

    /// For drawing between ticks after [`advance`](Self::advance), from 0 to 1.
    pub fn blend(&self) -> f32 {
        self.spare_time.div_duration_f32(self.tick_length()).min(1.0)
    }

    fn tick_length(&self) -> Duration {
        Duration::from_secs(1) / self.header.tick_rate
    }

    fn stretch(&self) -> &Stretch {
        &self.index.stretches[self.stretch]
    }

    fn stretches_of(&self, match_index: usize) -> Range<usize> {
        let stretches = &self.index.stretches;
        stretches.partition_point(|stretch| stretch.match_index < match_index)
            ..stretches.partition_point(|stretch| stretch.match_index <= match_index)
    }

    /// Goes to the last keyframe that is not after `tick`.
    fn load(&mut self, world: &mut G, stretch: usize, tick: Tick) -> Result<(), FileError> {
        let keyframes = &self.index.stretches[stretch].keyframes;
        let (tick, place) = keyframes.latest_through(tick).ok_or_else(|| self.file.damaged())?;
        self.file.revisit(place.offset)?;
        let keyframe = Keyframe::read(&self.file, self.header)?;
        if keyframe.record.tick != tick {
            return Err(self.file.damaged());
        }
        world.load(&keyframe.state(&self.file)?);
        (self.stretch, self.record) = (stretch, keyframe.record);
        self.upcoming = RecordReader::default();
        self.effects.rebuild();
        self.plan_check();
        Ok(())
    }

    fn run_tick(&mut self, world: &mut G) -> Result<(), FileError> {
        if self.upcoming.is_used_up() {
            let tick = self.record.tick + 1;
            let chunk = self.stretch().records.latest_through(tick);
            self.file.revisit(chunk.ok_or_else(|| self.file.damaged())?.1)?;
            let entered = self.upcoming.enter(self.file.payload(), self.header, tick);
            entered.ok_or_else(|| self.file.damaged())?;
        }
        self.upcoming.advance(&mut self.record, self.header).ok_or_else(|| self.file.damaged())?;
        self.header.step(world, &self.record, &mut self.inputs, &mut self.output);
        // The match that was recorded went on without it, so playback does too.
        if let Some(error) = self.output.fault.take() {
            tracing::error!(%error, "an effect is left out");
        }
        Ok(())
    }

    fn check(&mut self, world: &mut G) -> Result<(), FileError> {
        let tick = self.record.tick;
        if tick < self.next_check {
            return Ok(());
        }
        self.plan_check();
        let (recorded, keyframe) =
            (self.stretch().hashes.at(tick), self.stretch().keyframes.at(tick));
        let expected = [recorded, keyframe.map(|keyframe| keyframe.hash)];
        let hash = self.header.hash(world, |hash| expected.contains(&Some(hash)));
        let missed = keyframe.filter(|keyframe| keyframe.hash != hash);
        if missed.is_some() {
            self.load(world, self.stretch, tick)?;
        }
        if recorded.is_some_and(|recorded| recorded != hash)
            || missed.is_some_and(|keyframe| !keyframe.is_correction)
        {
            return Err(FileError::Diverged { tick });
        }
        self.hashes_checked += u64::from(recorded.is_some());
        Ok(())
    }

    fn plan_check(&mut self) {
        let (stretch, tick) = (self.stretch(), self.record.tick);
        self.next_check = stretch.keyframes.next_after(tick).min(stretch.hashes.next_after(tick));
    }
}

impl<G: Effects> Replay<G> {
    /// Takes the effect events that have not been read yet, oldest first. They are those of a
    /// lockstep session: each effect is shown and confirmed, and none is cancelled.
    pub fn effects(&mut self) -> impl Iterator<Item = EffectEvent<G::Effect>> + use<G> {
        std::iter::from_fn(|| self.effects.pop_decoded()).collect::<Vec<_>>().into_iter()
    }
}

impl<G: Game> fmt::Debug for Replay<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("tick", &self.tick())
            .field("ticks", &self.ticks())
            .finish_non_exhaustive()
    }
}
