//! The host's part in the arena's rules.

use std::io;

use arena_rules::{Arena, DropLoot, Happening};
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

    /// Only confirmed deaths count, or a mispredicted kill would leave its loot behind.
    pub fn judge(
        &mut self,
        session: &mut Session<Arena, impl Transport>,
        effect: &EffectEvent<Happening>,
    ) -> Result<(), Error> {
        if session.is_host()
            && let EffectEvent::Confirm(effect) = effect
            && let Some(loot) = DropLoot::roll(&effect.value, &mut self.0)
        {
            session.send_host_command(&loot)?;
        }
        Ok(())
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
