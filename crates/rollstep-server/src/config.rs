use std::num::NonZero;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::Error;

/// The size and the limits of a [`Server`](crate::Server).
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) workers: usize,
    pub(crate) spare_workers: usize,
    pub(crate) max_matches: usize,
    pub(crate) max_clients: usize,
    pub(crate) slow_limit: Duration,
    pub(crate) empty_limit: Duration,
}

impl Config {
    /// One worker for each core, and room for 500 matches.
    pub fn new() -> Self {
        Self {
            workers: std::thread::available_parallelism().map_or(1, NonZero::get).min(1024),
            spare_workers: 4,
            max_matches: 500,
            max_clients: usize::MAX,
            slow_limit: Duration::from_secs(5),
            empty_limit: Duration::from_secs(60),
        }
    }

    /// The threads that run matches, up to 1,024.
    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// How many workers may be replaced at once because a match does not give them back, up to
    /// 1,024. Default: 4.
    pub fn spare_workers(self, spare_workers: usize) -> Self {
        Self { spare_workers, ..self }
    }

    /// How many matches may be open at once, up to 4,000. They share the port's 65,535 connections
    /// evenly, so the default of 500 leaves 131 for each match's players and spectators.
    pub fn max_matches(self, max_matches: usize) -> Self {
        Self { max_matches, ..self }
    }

    /// Refuses newcomers while this many machines are in the matches. Default: no limit of its own.
    pub fn max_clients(self, max_clients: usize) -> Self {
        Self { max_clients, ..self }
    }

    /// Closes a match once its updates have overrun their ticks by this much in all, from 0.5 s to
    /// an hour. Quick updates make up for slow ones. Default: 5 s.
    pub fn slow_limit(self, slow_limit: Duration) -> Self {
        Self { slow_limit, ..self }
    }

    /// Closes a match that has started and then had no player for this long. Keep it above the
    /// matches' [`grace`](rollstep::Settings::grace). Default: 60 s.
    pub fn empty_limit(self, empty_limit: Duration) -> Self {
        Self { empty_limit, ..self }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        within("workers", self.workers, 1..=1024)?;
        within("spare_workers", self.spare_workers, 0..=1024)?;
        within("max_matches", self.max_matches, 1..=4000)?;
        within("slow_limit", self.slow_limit, Duration::from_millis(500)..=Duration::from_hours(1))
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}

pub(crate) fn within<T: PartialOrd + std::fmt::Debug>(
    name: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Error> {
    let (start, end) = (range.start(), range.end());
    let problem = || format!("is {value:?}, but must be from {start:?} to {end:?}");
    if range.contains(&value) { Ok(()) } else { Err(Error::Setting { name, problem: problem() }) }
}
