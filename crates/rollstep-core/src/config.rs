//! What each participant decides for itself.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::limits::{LEAST_MAX_DATAGRAM, MAX_DATAGRAM, MAX_PLAYERS, MAX_TICKET_BYTES, TICK_RATES};
use crate::settings::within;
use crate::{Applicant, Error, Mode, Settings};

/// How many ticks pass between reading a local input and showing its result.
///
/// A lockstep client of a server can't see its input before the server has answered, so its delay
/// is never below what the link needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputDelay {
    /// None while predicting, and as much as the link needs in lockstep.
    #[default]
    ByMode,
    /// This many ticks, at most one second's worth.
    Fixed(u32),
    /// Follows latency, jitter and loss. Prediction covers what `max` does not, and lockstep,
    /// which can't, ignores `max`.
    Auto {
        /// The least delay, in ticks.
        min: u32,
        /// The most delay while predicting, in ticks.
        max: u32,
    },
}

impl InputDelay {
    pub(crate) fn check(self, settings: Option<&Settings>) -> Result<(), Error> {
        let most = settings.map_or(*TICK_RATES.end(), Settings::max_delay);
        match self {
            Self::ByMode => Ok(()),
            Self::Fixed(ticks) => within("input_delay", ticks, 0..=most),
            Self::Auto { min, max } => within("input_delay's min", min, 0..=max.min(most)),
        }
    }
}

type AdmissionHook = dyn Fn(&Applicant<'_>) -> Result<(), String> + Send + Sync;

/// One participant's own choices. Games set them through `rollstep::Options`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// How many players sit at this machine.
    pub players: usize,
    /// This participant's mode, where it may choose one.
    pub mode: Option<Mode>,
    /// This participant's input delay.
    pub input_delay: InputDelay,
    /// What a joiner shows to the host's admission hook.
    pub ticket: Vec<u8>,
    /// The settings that a joiner insists on.
    pub expected_settings: Option<Settings>,
    /// How long a host keeps a lobby open, or a joiner waits for an answer.
    pub patience: Option<Duration>,
    /// The largest serialized state that is sent or accepted.
    pub max_state_bytes: usize,
    /// The most memory that saved predictions take, if there are more than three.
    pub max_saved_bytes: usize,
    /// The most bytes a second to send to all peers together.
    pub max_bandwidth: Option<u32>,
    /// The size in bytes of the largest datagram to send: from 1,100 to 1,150, the default.
    pub max_datagram: usize,
    /// Decides who may join while this participant is the host.
    pub admission: Option<Arc<AdmissionHook>>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            players: 1,
            mode: None,
            input_delay: InputDelay::ByMode,
            ticket: Vec::new(),
            expected_settings: None,
            patience: None,
            max_state_bytes: 512 << 20,
            max_saved_bytes: 32 << 20,
            max_bandwidth: None,
            max_datagram: MAX_DATAGRAM,
            admission: None,
        }
    }
}

impl Config {
    /// Checks the choices, against the match's settings if they are known.
    pub(crate) fn check(&self, settings: Option<&Settings>) -> Result<(), Error> {
        within("local players", self.players, 0..=settings.map_or(MAX_PLAYERS, |s| s.players))?;
        within("ticket's length", self.ticket.len(), 0..=MAX_TICKET_BYTES)?;
        within("max_state_bytes", self.max_state_bytes, 0..=1 << 30)?;
        within("max_bandwidth", self.max_bandwidth.unwrap_or(u32::MAX), 2_000..=u32::MAX)?;
        within("max_datagram", self.max_datagram, LEAST_MAX_DATAGRAM..=MAX_DATAGRAM)?;
        self.input_delay.check(settings)
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A ticket is a credential.
        f.debug_struct("Config")
            .field("players", &self.players)
            .field("mode", &self.mode)
            .field("input_delay", &self.input_delay)
            .finish_non_exhaustive()
    }
}
