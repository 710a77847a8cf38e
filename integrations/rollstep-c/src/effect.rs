//! Effects, as the presentation receives them.

use std::collections::VecDeque;
use std::ffi::c_void;

use rollstep::EffectEvent;
use serde_bytes::ByteBuf;

use self::RollstepEffectKind::*;
use crate::memory::{fill, growable};
use crate::session::in_match;
use crate::{RollstepResult, SessionPtr};

/// What to do about an effect. Each is shown once, and later either confirmed or cancelled, once.
#[repr(u32)]
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum RollstepEffectKind {
    /// Show it now.
    RollstepEffectShow,
    /// It really happened, on the host too.
    RollstepEffectConfirm,
    /// It was mispredicted. Cancellations come newest first, so they can be undone in turn.
    RollstepEffectCancel,
    /// The world changed in ways that no effect describes, as by a join, a repair or a seek. Rebuild
    /// the picture from it. Its `size`, `id` and `tick` are 0.
    RollstepEffectRebuild,
}

/// News of something that a step emitted.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RollstepEffect {
    /// Set by `ROLLSTEP_INIT`.
    pub struct_size: usize,
    /// What to do.
    pub kind: RollstepEffectKind,
    /// The size of `data` in bytes.
    pub size: u32,
    /// What was emitted. It lasts until the next effect is taken, or the handle is freed.
    pub data: *const c_void,
    /// The same in all news of this effect. It means nothing on another machine.
    pub id: u64,
    /// The tick that last emitted it.
    pub tick: u64,
}
growable!(RollstepEffect, tick: u64);

#[derive(Default)]
pub(crate) struct EffectQueue {
    waiting: VecDeque<EffectEvent<ByteBuf>>,
    /// What the last effect that was taken points to.
    data: ByteBuf,
}

impl EffectQueue {
    pub(crate) fn pop<I>(&mut self, more: impl FnOnce() -> I) -> Option<RollstepEffect>
    where
        I: Iterator<Item = EffectEvent<ByteBuf>>,
    {
        // Only when it is empty, so that the engine's limit holds for this queue too.
        if self.waiting.is_empty() {
            self.waiting.extend(more());
        }
        let (kind, effect) = match self.waiting.pop_front()? {
            EffectEvent::Show(effect) => (RollstepEffectShow, Some(effect)),
            EffectEvent::Confirm(effect) => (RollstepEffectConfirm, Some(effect)),
            EffectEvent::Cancel(effect) => (RollstepEffectCancel, Some(effect)),
            _ => (RollstepEffectRebuild, None),
        };
        let (id, tick, data) =
            effect.map(|it| (it.id.get(), it.tick.get(), it.value)).unwrap_or_default();
        self.data = data;
        let (size, data) = (self.data.len() as u32, self.data.as_ptr().cast());
        Some(RollstepEffect { struct_size: 0, kind, size, data, id, tick })
    }
}

/// Takes the oldest unread news of an effect, or gives `ROLLSTEP_NO_MORE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_next_effect(
    session: SessionPtr,
    effect: *mut RollstepEffect,
) -> RollstepResult {
    // SAFETY: the pointer is the caller's.
    in_match(session, |it| unsafe { fill(effect, || it.effects.pop(|| it.session.effects())) })
}
