//! Effects, as the presentation receives them.

use crate::{Players, Tick};

/// Ties the events of one effect together. It means nothing on another machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EffectId(pub(crate) u64);

impl EffectId {
    /// A number that no other effect of the session has.
    pub const fn get(self) -> u64 {
        self.0
    }
}

/// An effect as one run of a step emitted it, from [`StepOutcome::emissions`](super::StepOutcome::emissions).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Emission<E> {
    /// What was emitted.
    pub value: E,
    /// Its key, if it came from [`Step::emit_keyed`](super::Step::emit_keyed).
    pub key: Option<u64>,
    /// Whom it is for, if it came from [`Step::emit_to`](super::Step::emit_to).
    pub to: Option<Players>,
}

/// Something that a step emitted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Effect<E> {
    /// The same in all of this effect's events.
    pub id: EffectId,
    /// The tick that last emitted it.
    pub tick: Tick,
    /// What that tick emitted.
    pub value: E,
    /// Whether it is a keyed effect that is shown from a prediction, and so may be confirmed with
    /// another tick or value.
    pub may_change: bool,
}

/// An effect that did not change equals its own confirmation, whether or not it might have.
impl<E: PartialEq> PartialEq for Effect<E> {
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.tick, &self.value) == (other.id, other.tick, &other.value)
    }
}

/// A change to what the presentation should show. Every effect is shown once, and later either
/// confirmed or cancelled, once.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum EffectEvent<E> {
    /// Show it now.
    Show(Effect<E>),
    /// It really happened, on the host too.
    Confirm(Effect<E>),
    /// It was mispredicted, or came from a state that the host does not vouch for. Cancellations come
    /// newest first, so they can be undone in turn.
    Cancel(Effect<E>),
    /// The world changed in ways that no effect describes, by a join or a repair, or effects went
    /// unread for too long. Rebuild the view from the world. It comes last, because the world
    /// includes the effects before it.
    Rebuild,
}

impl<E> EffectEvent<E> {
    pub(crate) fn try_map<T>(self, map: impl FnOnce(E) -> Option<T>) -> Option<EffectEvent<T>> {
        let map = |Effect { id, tick, value, may_change }| {
            Some(Effect { id, tick, value: map(value)?, may_change })
        };
        Some(match self {
            Self::Show(effect) => EffectEvent::Show(map(effect)?),
            Self::Confirm(effect) => EffectEvent::Confirm(map(effect)?),
            Self::Cancel(effect) => EffectEvent::Cancel(map(effect)?),
            Self::Rebuild => EffectEvent::Rebuild,
        })
    }
}
