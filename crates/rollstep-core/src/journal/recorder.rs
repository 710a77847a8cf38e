//! Writes a replay while the match goes on.
//!
//! A record goes into the file as soon as it has run, so a crash loses little and no history is held
//! back. Hashes and keyframes follow later, once the host is known to agree with them.

use std::io::{self, BufWriter, Write};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::Tick;
use crate::context::Context;
use crate::files::chunk::{ChunkWriter, tag};
use crate::files::fields::put_varint;
use crate::files::header::Header;
use crate::files::keyframe::Keyframe;
use crate::files::records::RecordWriter;
use crate::files::{FileError, FileKind, Recording};
use crate::game::world::World;
use crate::repair::Repaired;
use crate::timeline::{Kept, Settled};

const FLUSH_INTERVAL: Duration = Duration::from_millis(500);
/// Repairs that follow each other more closely than this share a keyframe.
const REPAIR_KEYFRAME_INTERVAL: Duration = Duration::from_secs(5);

/// The game's writer. The mutex is never locked: it only keeps a session `Sync`.
struct Sink(Mutex<Box<dyn Write + Send>>);

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).flush()
    }
}

type File = ChunkWriter<BufWriter<Sink>>;

pub(super) struct Recorder {
    file: File,
    options: Recording,
    /// `None` until there is a state to start from.
    stretch: Option<Stretch>,
    /// When the oldest tick that is not flushed yet was taken in.
    unflushed_since: Option<Duration>,
}

/// The ticks that follow from one state without a gap.
struct Stretch {
    round: u8,
    /// The host has changed, and the file does not show it yet.
    has_new_host: bool,
    records: RecordWriter,
    /// Hashes that wait for their records to be written.
    hashes: Vec<u8>,
    last_hash: Tick,
    last_keyframe: Tick,
    next_keyframe: Tick,
    /// The first tick on which a repair gets a keyframe of its own again.
    next_correction: Tick,
    /// The next keyframe, until the host agrees with it.
    candidate: Option<Kept>,
    /// The state may not follow from the last keyframe, so no hash is written until the next.
    is_adrift: bool,
}

impl Recorder {
    pub(super) fn new(out: Box<dyn Write + Send>, options: Recording) -> Self {
        let file = ChunkWriter::new(BufWriter::new(Sink(Mutex::new(out))), FileKind::Replay);
        Self { file, options, stretch: None, unflushed_since: None }
    }

    pub(super) fn on_load(
        &mut self,
        cx: &Context,
        world: &mut dyn World,
        settled: &mut Settled,
    ) -> Result<(), FileError> {
        let kept = settled.keep(world);
        // A guest has read its state from bytes. A host's may be unfit, and must leave the file alone.
        if self.stretch.is_none() && cx.is_host() {
            world.encode(Some(&kept.state)).map_err(|error| FileError::State(error.to_string()))?;
        }
        self.begin_stretch(cx, world, &kept)
    }

    pub(super) fn on_new_epoch(&mut self) {
        self.stretch.iter_mut().for_each(|stretch| stretch.has_new_host = true);
    }

    pub(super) fn on_repair(
        &mut self,
        cx: &Context,
        world: &dyn World,
        repaired: &Repaired,
    ) -> Result<(), FileError> {
        let Some(stretch) = &mut self.stretch else { return Ok(()) };
        let (own, host, tick) = (&repaired.own, &repaired.host, repaired.host.record.tick);
        stretch.candidate = None;
        // After a change of host, the file may hold later hashes that only the old one agreed with.
        let is_overtaken = tick < stretch.last_hash || tick <= stretch.last_keyframe;
        stretch.last_hash = stretch.last_hash.max(tick);
        if repaired.conflict().is_some() {
            return self.begin_stretch(cx, world, host);
        }
        if world.hash(Some(&own.state)) == world.hash(Some(&host.state)) {
            return Ok(());
        }
        if is_overtaken || tick > stretch.records.tick() {
            return self.begin_stretch(cx, world, host);
        }
        stretch.is_adrift = true;
        stretch.next_keyframe = stretch.next_keyframe.min(stretch.next_correction);
        if tick >= stretch.next_keyframe || host.record.is_last() {
            self.write_keyframe(cx, world, host)?;
        }
        Ok(())
    }

    pub(super) fn update(
        &mut self,
        cx: &Context,
        world: &mut dyn World,
        settled: &mut Settled,
        agreed: Tick,
    ) -> Result<(), FileError> {
        let is_last = settled.record.is_last();
        let Some(stretch) = &mut self.stretch else {
            // A recording that begins after a match's end is for the rematch.
            return if is_last { Ok(()) } else { self.on_load(cx, world, settled) };
        };
        let tick = settled.tick();
        if stretch.records.tick() < tick {
            self.unflushed_since.get_or_insert(cx.now);
        }
        if !stretch.records.follow(&mut self.file, &cx.log, tick)? {
            return self.on_load(cx, world, settled);
        }
        if std::mem::take(&mut stretch.has_new_host) {
            // The new host's state counts from now on, even if it had differed from the old one's.
            (stretch.is_adrift, stretch.candidate, stretch.next_keyframe) = (true, None, tick);
        }

        let is_due = tick >= stretch.next_keyframe || is_last && stretch.is_adrift;
        if is_due && stretch.candidate.is_none() && tick > stretch.last_keyframe {
            stretch.candidate = Some(settled.keep(world));
        }
        let interval = cx.settings.ticks(self.options.hash_interval).max(1);
        stretch.take_hashes(settled, agreed.min(tick), interval);
        if !stretch.hashes.is_empty() {
            self.unflushed_since.get_or_insert(cx.now);
        }
        if let Some(kept) = stretch.candidate.take_if(|kept| kept.record.tick <= agreed) {
            self.write_keyframe(cx, world, &kept)?;
        }
        if self.unflushed_since.is_some_and(|since| is_last || cx.now >= since + FLUSH_INTERVAL) {
            self.flush()?;
        }
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Result<(), FileError> {
        if let Some(stretch) = &mut self.stretch
            && self.unflushed_since.take().is_some()
        {
            stretch.end_chunks(&mut self.file)?;
            self.file.out.flush()?;
        }
        Ok(())
    }

    pub(super) fn finish(&mut self) -> Result<(), FileError> {
        if let Some(stretch) = &mut self.stretch {
            stretch.end_chunks(&mut self.file)?;
            self.file.finish()?;
        }
        Ok(())
    }

    fn begin_stretch(
        &mut self,
        cx: &Context,
        world: &dyn World,
        from: &Kept,
    ) -> Result<(), FileError> {
        match &mut self.stretch {
            Some(old) => old.end_chunks(&mut self.file)?,
            None => Header::of(&from.record).write(&mut self.file, &world.identity())?,
        }
        let is_same_match = self.stretch.as_ref().is_some_and(|old| old.round == cx.life.round());
        let tag = if is_same_match { tag::JUMP } else { tag::MATCH };
        Keyframe::write_kept(&mut self.file, tag, world, from)?;
        let tick = from.record.tick;
        self.stretch = Some(Stretch {
            round: cx.life.round(),
            has_new_host: false,
            records: RecordWriter::after(&from.record),
            hashes: Vec::new(),
            last_hash: tick,
            last_keyframe: tick,
            next_keyframe: tick + cx.settings.ticks(self.options.keyframe_interval),
            next_correction: tick,
            candidate: None,
            is_adrift: false,
        });
        Ok(self.file.out.flush()?)
    }

    fn write_keyframe(
        &mut self,
        cx: &Context,
        world: &dyn World,
        kept: &Kept,
    ) -> Result<(), FileError> {
        let Some(stretch) = &mut self.stretch else { return Ok(()) };
        stretch.end_chunks(&mut self.file)?;
        let tag = if stretch.is_adrift { tag::CORRECTION } else { tag::KEYFRAME };
        Keyframe::write_kept(&mut self.file, tag, world, kept)?;
        let tick = kept.record.tick;
        if std::mem::take(&mut stretch.is_adrift) {
            stretch.last_hash = stretch.last_hash.max(tick);
            stretch.next_correction = tick + cx.settings.ticks(REPAIR_KEYFRAME_INTERVAL);
        }
        stretch.last_keyframe = tick;
        stretch.next_keyframe = tick + cx.settings.ticks(self.options.keyframe_interval);
        Ok(self.file.out.flush()?)
    }
}

impl Stretch {
    /// One every `interval` ticks, and that of the match's last tick.
    fn take_hashes(&mut self, settled: &Settled, agreed: Tick, interval: u64) {
        let end = if settled.record.is_last() { settled.tick() } else { Tick::new(u64::MAX) };
        while !self.is_adrift && self.last_hash < agreed {
            let due = (self.last_hash + interval).min(end);
            let next = (due <= agreed).then(|| settled.hashes.after(due - 1).next()).flatten();
            let Some(next) = next.filter(|next| next.tick <= agreed) else { return };
            put_varint(&mut self.hashes, next.tick.get());
            self.hashes.extend(next.hash.to_le_bytes());
            self.last_hash = next.tick;
        }
    }

    fn end_chunks(&mut self, file: &mut File) -> io::Result<()> {
        self.records.end_chunk(file)?;
        if !self.hashes.is_empty() {
            file.write(tag::HASHES, &self.hashes)?;
            self.hashes.clear();
        }
        Ok(())
    }
}
