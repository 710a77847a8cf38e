//! The options of a replay.

use std::time::Duration;

const LONGEST_INTERVAL: Duration = Duration::from_secs(3600);

/// How a replay is recorded.
#[derive(Clone, Debug)]
#[must_use]
pub struct Recording {
    pub(crate) keyframe_interval: Duration,
    pub(crate) hash_interval: Duration,
}

impl Recording {
    /// A keyframe every 30 seconds, and a hash every second.
    pub fn new() -> Self {
        Self { keyframe_interval: Duration::from_secs(30), hash_interval: Duration::from_secs(1) }
    }

    /// The play between two keyframes, which is the most that a seek has to run. Each takes a
    /// compressed state in the file. More than an hour counts as an hour.
    pub fn keyframe_interval(self, interval: Duration) -> Self {
        Self { keyframe_interval: interval.min(LONGEST_INTERVAL), ..self }
    }

    /// The play between two hashes. With zero, playback checks every tick that the match hashed.
    /// More than an hour counts as an hour.
    pub fn hash_interval(self, interval: Duration) -> Self {
        Self { hash_interval: interval.min(LONGEST_INTERVAL), ..self }
    }
}

impl Default for Recording {
    fn default() -> Self {
        Self::new()
    }
}
