//! Writing replays, snapshots and desync reports. [`crate::files`] reads them.

use std::io::Write;
use std::path::Path;

use rollstep_core::Game;

use super::Session;
use crate::files::{self, FileError, Recording};
use crate::transport::Transport;

impl<G: Game, T: Transport> Session<G, T> {
    /// Records the match into a replay at `path`. Called before the match or after its end, it
    /// records from the next state that this participant gets. A file that is there already is
    /// replaced only then; a new one stays empty until then.
    ///
    /// Updates write to the file twice a second. If that fails, the match goes on and
    /// [`Event::RecordingStopped`](crate::Event::RecordingStopped) says why. Closing or dropping the
    /// session finishes the file.
    pub fn record(&mut self, path: impl AsRef<Path>) -> Result<(), FileError> {
        self.engine.record(|| files::Replacement::open(path.as_ref()), Recording::new())
    }

    /// Like [`record`](Self::record), into any writer and with other intervals. An update waits for
    /// the writer, so it must be quick.
    pub fn record_to(
        &mut self,
        out: impl Write + Send + 'static,
        options: Recording,
    ) -> Result<(), FileError> {
        self.engine.record(|| Ok(out), options)
    }

    /// Whether a replay is being written.
    pub fn is_recording(&self) -> bool {
        self.engine.is_recording()
    }

    /// Finishes the replay now, if there is one.
    pub fn stop_recording(&mut self) -> Result<(), FileError> {
        self.engine.stop_recording()
    }

    /// Saves the state of the [`confirmed_tick`](Self::confirmed_tick), for
    /// [`load_snapshot`](files::load_snapshot). It waits for the disk. A crash or an error leaves the
    /// old file as it was.
    pub fn save_snapshot(&mut self, world: &G, path: impl AsRef<Path>) -> Result<(), FileError> {
        files::save_atomically(path.as_ref(), |file| self.save_snapshot_to(world, file))
    }

    /// Like [`save_snapshot`](Self::save_snapshot), into any writer.
    pub fn save_snapshot_to(&mut self, world: &G, out: impl Write) -> Result<(), FileError> {
        self.engine.write_snapshot(world, out)
    }

    /// Has each desync that the game is told about leave a report of up to `max_bytes`, for the
    /// first 8 of them. A report holds three compressed states.
    ///
    /// This costs a guest one save every two seconds, and the memory of two more snapshots.
    pub fn keep_desync_reports(&mut self, max_bytes: usize) {
        self.engine.keep_desync_reports(max_bytes);
    }

    /// Saves the report of the latest desync, for [`rerun_desync_report`](files::rerun_desync_report).
    /// It is ready when an [`Event::Repaired`](crate::Event::Repaired) names a difference. If there
    /// is none, the error says why.
    pub fn save_desync_report(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        let report = self.engine.desync_report()?;
        files::save_atomically(path.as_ref(), |file| Ok(file.write_all(report)?))
    }

    /// Like [`save_desync_report`](Self::save_desync_report), into any writer.
    pub fn save_desync_report_to(&self, mut out: impl Write) -> Result<(), FileError> {
        out.write_all(self.engine.desync_report()?)?;
        Ok(out.flush()?)
    }
}
