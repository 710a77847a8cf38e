//! A match that is yet to be opened.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use rollstep::{Applicant, Game, Key, Options, Settings};

use crate::{Finished, Update};

pub(crate) const MAX_NAME_BYTES: usize = 200;

pub(crate) type AdmissionHook = Box<dyn Fn(&Applicant<'_>) -> Result<(), String> + Send + Sync>;
pub(crate) type UpdateHook<G> = Box<dyn FnMut(Update<'_, G>) + Send>;
pub(crate) type FinishHook = Box<dyn FnOnce(Finished) + Send>;

/// A match to [`open`](crate::Server::open).
///
/// Its hooks run on the server's threads, so they must not wait for anything.
#[must_use]
pub struct Match<G: Game> {
    pub(crate) name: String,
    pub(crate) world: G,
    pub(crate) settings: Settings,
    pub(crate) options: Options,
    pub(crate) replay: Option<PathBuf>,
    pub(crate) results_time: Duration,
    pub(crate) ticks_per_update: u32,
    pub(crate) admit: Option<AdmissionHook>,
    pub(crate) on_update: Option<UpdateHook<G>>,
    pub(crate) on_finish: Option<FinishHook>,
}

impl<G: Game> Match<G> {
    /// A match that starts from `world`. Its name is any text of at most 200 bytes, and no secret.
    pub fn new(name: impl Into<String>, world: G, settings: Settings) -> Self {
        let name = name.into();
        let options = Options::new().players(0).match_name(&name);
        Self {
            name,
            world,
            settings,
            options,
            replay: None,
            results_time: Duration::ZERO,
            ticks_per_update: 1,
            admit: None,
            on_update: None,
            on_finish: None,
        }
    }

    /// The match's secret. Only those who hold it get in.
    pub fn key(self, key: Key) -> Self {
        Self { options: self.options.key(key), ..self }
    }

    /// Decides who may join, as [`Options::admit`] does.
    pub fn admit(
        self,
        hook: impl Fn(&Applicant<'_>) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        Self { admit: Some(Box::new(hook)), ..self }
    }

    /// How long a lobby stays open, as in [`Options::patience`].
    pub fn patience(self, patience: Duration) -> Self {
        Self { options: self.options.patience(patience), ..self }
    }

    /// How long it stays open after its end, for chat or a vote on a rematch. It closes sooner if
    /// everybody has gone, or the server shuts down. Default: 0.
    pub fn results_time(self, results_time: Duration) -> Self {
        Self { results_time, ..self }
    }

    /// Runs this many ticks at a time during play, which takes less CPU. Clients then lead by a
    /// little more, and `on_update` runs that much less often. Default: 1.
    ///
    /// It must leave an update for each datagram of the [`send_rate`](Settings::send_rate), and for
    /// each view: 2 is the most for 30 a second at 60 Hz. If the lobby raises those rates, fewer run.
    pub fn ticks_per_update(self, ticks_per_update: u32) -> Self {
        Self { ticks_per_update, ..self }
    }

    /// The largest serialized state that is sent, as in [`Options::max_state_bytes`].
    pub fn max_state_bytes(self, bytes: usize) -> Self {
        Self { options: self.options.max_state_bytes(bytes), ..self }
    }

    /// Records a replay at `path`, as [`Session::record`](rollstep::Session::record) does. It is
    /// complete when `on_finish` runs, unless the match hangs. If the match never starts, an old file
    /// stays as it was, and a new one stays empty.
    pub fn record(self, path: impl Into<PathBuf>) -> Self {
        Self { replay: Some(path.into()), ..self }
    }

    /// Runs after each update: about once a tick, or once in
    /// [`ticks_per_update`](Self::ticks_per_update), and less often in a lobby that nobody is in.
    pub fn on_update(self, hook: impl FnMut(Update<'_, G>) + Send + 'static) -> Self {
        Self { on_update: Some(Box::new(hook)), ..self }
    }

    /// Runs once when the match is over, however it ended.
    pub fn on_finish(self, hook: impl FnOnce(Finished) + Send + 'static) -> Self {
        Self { on_finish: Some(Box::new(hook)), ..self }
    }
}

impl<G: Game> fmt::Debug for Match<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Match")
            .field("name", &self.name)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
