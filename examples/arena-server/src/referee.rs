//! The host's part in the arena's rules.

use std::io;

use arena_rules::{Arena, Happening, drop_loot};
use rollstep::determinism::Rng;
use rollstep::transport::Transport;
use rollstep::{EffectEvent, Error, Session};

/// Rolls the loot of each monster that dies, with dice that no player can see.
pub struct Referee(Rng);

impl Referee {
    /// Its dice don't come from the world's seed, which every player can read from the state.
    pub fn new() -> io::Result<Self> {
        let secret = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(Rng::new(secret)))
    }

    /// Drops the loot that `effect` calls for, if this is the host.
    pub fn judge(
        &mut self,
        session: &mut Session<Arena, impl Transport>,
        effect: &EffectEvent<Happening>,
    ) -> Result<(), Error> {
        drop_loot(session, effect, &mut self.0)
    }

    /// For a server's match, which has no other use for its effects.
    pub(crate) fn watch(&mut self, session: &mut Session<Arena, impl Transport>) {
        for effect in session.effects() {
            if let Err(error) = self.judge(session, &effect) {
                tracing::debug!(%error, "loot was not dropped");
            }
        }
    }
}
