//! The host's part in the arena's rules.

use std::io;

use arena_rules::{Arena, DropLoot};
use rollstep::EffectEvent;
use rollstep::determinism::Rng;
use rollstep_server::Update;

/// Rolls the loot of each monster that dies, with dice that no player can see.
pub(crate) struct Referee(Rng);

impl Referee {
    pub(crate) fn new() -> io::Result<Self> {
        let secret = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(Rng::new(secret)))
    }

    pub(crate) fn watch(&mut self, update: Update<'_, Arena>) {
        for effect in update.session.effects() {
            if let EffectEvent::Confirm(effect) = effect
                && let Some(loot) = DropLoot::roll(&effect.value, &mut self.0)
                && let Err(error) = update.session.send_host_command(&loot)
            {
                tracing::debug!(%error, "loot was not dropped");
            }
        }
    }
}
