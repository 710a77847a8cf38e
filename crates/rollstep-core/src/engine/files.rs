//! The engine's calls for replays, desync reports and snapshots.

use std::io::Write;

use super::Engine;
use crate::Game;
use crate::files::snapshot::write_snapshot;
use crate::files::{FileError, Recording};
use crate::journal::check_is_whole;

impl<G: Game> Engine<G> {
    /// Starts to record into the writer that `open` makes, which is not called if it can't.
    pub fn record<W: Write + Send + 'static>(
        &mut self,
        open: impl FnOnce() -> std::io::Result<W>,
        options: Recording,
    ) -> Result<(), FileError> {
        if self.core.cx.life.is_closed() {
            return Err(FileError::NotNow("the session is closed"));
        }
        check_is_whole(&self.core.cx)?;
        if self.is_recording() {
            return Err(FileError::NotNow("the session is recording already"));
        }
        self.core.journal.record(Box::new(open()?), options);
        Ok(())
    }

    /// Whether a replay is being written.
    pub fn is_recording(&self) -> bool {
        self.core.journal.is_recording()
    }

    /// Finishes the replay, if there is one.
    pub fn stop_recording(&mut self) -> Result<(), FileError> {
        self.core.journal.stop_recording()
    }

    /// Keeps what desync reports of up to `max_bytes` need.
    pub fn keep_desync_reports(&mut self, max_bytes: usize) {
        self.core.journal.keep_reports(max_bytes);
    }

    /// The report of the latest desync.
    pub fn desync_report(&self) -> Result<&[u8], FileError> {
        check_is_whole(&self.core.cx)?;
        self.core.journal.report()
    }

    /// Writes the confirmed state as a snapshot file.
    pub fn write_snapshot(&mut self, game: &G, out: impl Write) -> Result<(), FileError> {
        check_is_whole(&self.core.cx)?;
        let record = self.core.timeline.settled.record.clone();
        if record.inputs.is_empty() {
            return Err(FileError::NotNow("the match has no state yet"));
        }
        let settings = self.core.cx.settings.clone();
        write_snapshot(out, game, &settings, &record, self.confirmed(game))
    }
}
