//! The slots that bots play, and their profiles.

use std::sync::Arc;

use super::Host;
use crate::context::Context;
use crate::{Error, Player, Players};

impl Host {
    pub(crate) fn set_bot_profile(
        &mut self,
        cx: &Context,
        bot: Player,
        profile: Arc<[u8]>,
    ) -> bool {
        let is_bot = self.bot_slots.contains(bot);
        if is_bot && self.bot_profiles.get(bot.index()) != Some(&profile) {
            self.bot_profiles.set(bot.index(), Some(profile.clone()));
            if cx.life.is_in_match() {
                self.ops.set_profile(bot, true, Some(profile));
            }
        }
        is_bot
    }

    pub(crate) fn set_bots(&mut self, cx: &Context, slots: Players) -> Result<(), Error> {
        if !(slots - cx.settings.slots()).is_empty() {
            return Err(Error::NotFree(slots - cx.settings.slots()));
        }
        if std::mem::replace(&mut self.bot_slots, slots) != slots && cx.life.is_in_match() {
            self.ops.set_bots(slots);
        }
        Ok(())
    }
}
