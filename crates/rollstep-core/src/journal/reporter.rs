//! Keeps a recent state that the host agreed with, and makes a report from it when a desync is repaired.

use std::io::{self, Write};
use std::time::Duration;

use crate::Tick;
use crate::context::Context;
use crate::files::FileError;
use crate::files::report::{MAX_REPORT_TICKS, write_report};
use crate::game::world::World;
use crate::repair::Repaired;
use crate::timeline::{Kept, Settled};

const ANCHOR_INTERVAL: Duration = Duration::from_secs(2);
const MAX_REPORTS: u32 = 8;

pub(super) struct Reporter {
    pub(super) max_bytes: usize,
    /// The last state that is known to have been right.
    anchor: Option<Kept>,
    /// The next anchor, until the host agrees with it.
    candidate: Option<Kept>,
    reports: u32,
    /// The latest report, or why there is none.
    latest: Result<Vec<u8>, &'static str>,
}

impl Default for Reporter {
    fn default() -> Self {
        let latest = Err("no desync has been repaired yet");
        Self { max_bytes: 0, anchor: None, candidate: None, reports: 0, latest }
    }
}

impl Reporter {
    pub(super) fn report(&self) -> Result<&[u8], FileError> {
        self.latest.as_deref().map_err(|reason| FileError::NotNow(reason))
    }

    pub(super) fn oldest_needed(&self) -> Option<Tick> {
        self.anchor.as_ref().or(self.candidate.as_ref()).map(|kept| kept.record.tick)
    }

    /// Starts over from a state of the host's.
    pub(super) fn restart(&mut self, anchor: Kept) {
        (self.anchor, self.candidate) = (Some(anchor), None);
    }

    pub(super) fn on_repair(&mut self, cx: &Context, world: &dyn World, repaired: &Repaired) {
        if repaired.is_noteworthy {
            self.latest = self.make_report(cx, world, repaired);
            self.reports += u32::from(self.latest.is_ok());
        }
        self.restart(repaired.host.clone());
    }

    pub(super) fn update(
        &mut self,
        cx: &Context,
        world: &mut dyn World,
        settled: Option<&mut Settled>,
        agreed: Tick,
    ) {
        let is_wanted = !cx.is_host() && self.reports < MAX_REPORTS;
        let Some(settled) = settled.filter(|_| is_wanted) else {
            (self.anchor, self.candidate) = (None, None);
            return;
        };
        // A repair that never comes must not hold the log back for ever.
        let floor = cx.log.backlog_floor().max(settled.tick() - MAX_REPORT_TICKS);
        self.anchor.take_if(|kept| kept.record.tick < floor);
        self.candidate.take_if(|kept| kept.record.tick < floor);

        if let Some(agreed) = self.candidate.take_if(|kept| kept.record.tick <= agreed) {
            self.anchor = Some(agreed);
        }
        let due = |anchor: &Kept| anchor.record.tick + cx.settings.ticks(ANCHOR_INTERVAL);
        if self.candidate.is_none()
            && self.anchor.as_ref().is_none_or(|it| settled.tick() >= due(it))
        {
            self.candidate = Some(settled.keep(world));
        }
    }

    fn make_report(
        &self,
        cx: &Context,
        world: &dyn World,
        repaired: &Repaired,
    ) -> Result<Vec<u8>, &'static str> {
        if self.reports == MAX_REPORTS {
            return Err("this session has made its 8 desync reports");
        }
        let anchor =
            self.anchor.as_ref().filter(|kept| kept.record.tick <= repaired.own.record.tick);
        let anchor = anchor.ok_or("no state from before the desync was kept")?;
        let mut out = Capped { bytes: Vec::new(), max_bytes: self.max_bytes };
        match write_report(&mut out, world, &cx.log, anchor, repaired) {
            Ok(()) => Ok(out.bytes),
            Err(FileError::NotNow(reason)) => Err(reason),
            Err(FileError::Io(_)) => Err("the report is larger than `keep_desync_reports` allows"),
            Err(_) => Err("a state of the report can't be serialized"),
        }
    }
}

struct Capped {
    bytes: Vec<u8>,
    max_bytes: usize,
}

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() > self.max_bytes - self.bytes.len() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
