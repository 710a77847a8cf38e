//! Writes what a participant has seen into replays and desync reports. It does nothing until the
//! game asks for one of them.

mod recorder;
mod reporter;

use std::io::Write;

use self::recorder::Recorder;
use self::reporter::Reporter;
use crate::context::Context;
use crate::files::{FileError, Recording};
use crate::game::world::World;
use crate::limits::tidy;
use crate::repair::Repaired;
use crate::timeline::Settled;
use crate::{Event, Tick};

/// Every kind of file holds the whole world.
pub(crate) fn check_is_whole(cx: &Context) -> Result<(), FileError> {
    let problem = "in a match with views, only the server has the world to write to a file";
    if cx.is_viewer() { Err(FileError::NotNow(problem)) } else { Ok(()) }
}

#[derive(Default)]
pub(crate) struct Journal {
    recorder: Option<Box<Recorder>>,
    reporter: Option<Box<Reporter>>,
}

impl Journal {
    pub(crate) fn record(&mut self, out: Box<dyn Write + Send>, options: Recording) {
        self.recorder = Some(Box::new(Recorder::new(out, options)));
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.recorder.is_some()
    }

    pub(crate) fn stop_recording(&mut self) -> Result<(), FileError> {
        self.recorder.take().map_or(Ok(()), |mut recorder| recorder.finish())
    }

    pub(crate) fn keep_reports(&mut self, max_bytes: usize) {
        self.reporter.get_or_insert_default().max_bytes = max_bytes;
    }

    /// The file for the latest desync that the game was told about.
    pub(crate) fn report(&self) -> Result<&[u8], FileError> {
        let unasked = FileError::NotNow("call `keep_desync_reports` before a desync happens");
        self.reporter.as_ref().ok_or(unasked)?.report()
    }

    /// The oldest tick whose record and hash must be kept for the journal.
    pub(crate) fn oldest_needed(&self) -> Option<Tick> {
        self.reporter.as_ref()?.oldest_needed()
    }

    pub(crate) fn on_new_epoch(&mut self) {
        self.recorder.iter_mut().for_each(|recorder| recorder.on_new_epoch());
    }

    /// The host's state has been loaded, and no tick has run on it yet.
    pub(crate) fn on_load(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        settled: &mut Settled,
    ) {
        self.with_recorder(cx, |recorder, cx| {
            check_is_whole(cx)?;
            recorder.on_load(cx, world, settled)
        });
        if let Some(reporter) = &mut self.reporter {
            reporter.restart(settled.keep(world));
        }
    }

    /// A repair is about to replace the settled state, which is still the old one.
    pub(crate) fn on_repair(&mut self, cx: &mut Context, world: &dyn World, repaired: &Repaired) {
        self.with_recorder(cx, |recorder, cx| recorder.on_repair(cx, world, repaired));
        if let Some(reporter) = &mut self.reporter {
            reporter.on_repair(cx, world, repaired);
        }
    }

    /// Ends every update. `settled` is `None` while no state is loaded, and `agreed` is the last
    /// tick that is known to have the host's hash.
    pub(crate) fn update(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        mut settled: Option<&mut Settled>,
        agreed: Tick,
    ) {
        self.with_recorder(cx, |recorder, cx| match settled.as_deref_mut() {
            Some(settled) => recorder.update(cx, world, settled, agreed),
            None => recorder.flush(),
        });
        if let Some(reporter) = &mut self.reporter {
            reporter.update(cx, world, settled, agreed);
        }
    }

    /// The session is over, or is being dropped. It may be called more than once.
    pub(crate) fn close(&mut self, cx: &mut Context) {
        self.with_recorder(cx, |recorder, _| recorder.finish());
        self.recorder = None;
    }

    /// An error stops the recording, and never the match.
    fn with_recorder(
        &mut self,
        cx: &mut Context,
        work: impl FnOnce(&mut Recorder, &Context) -> Result<(), FileError>,
    ) {
        if let Some(Err(error)) = self.recorder.as_mut().map(|recorder| work(recorder, cx)) {
            self.recorder = None;
            let reason = tidy(&error.to_string());
            tracing::warn!(reason, "the recording has stopped");
            cx.events.push(Event::RecordingStopped { reason });
        }
    }
}
