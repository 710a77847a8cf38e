//! Turns what steps emit, over and over, into effects that are shown once.

use std::cell::LazyCell;
use std::collections::VecDeque;

use serde::de::DeserializeOwned;

use crate::Tick;
use crate::game::{Effect, EffectEvent, EffectId, Emitted, Payload};
use crate::limits::MAX_QUEUED_EFFECTS;

/// How far a correction may move a keyed effect.
const KEY_TOLERANCE: u64 = 2;

/// An effect that is neither confirmed nor cancelled yet.
struct Open {
    effect: Effect<Payload>,
    key: Option<u64>,
    is_held: bool,
    /// A tentative prediction emitted it first, so it is not shown before it is confirmed.
    is_tentative: bool,
    is_shown: bool,
    /// Its tick was rolled back, and nothing has emitted it again.
    is_in_doubt: bool,
}

impl Open {
    fn is_same(&self, tick: Tick, emitted: &Emitted, slip: u64) -> bool {
        let Effect { tick: old_tick, value, .. } = &self.effect;
        self.key == emitted.key
            && self.is_held == emitted.held
            && match self.key {
                Some(_) => old_tick.get().abs_diff(tick.get()) <= KEY_TOLERANCE + slip,
                None => (*old_tick..=*old_tick + slip).contains(&tick) && *value == emitted.payload,
            }
    }

    /// Whether a tick that has yet to run could still emit it.
    fn may_return(&self, present: Tick) -> bool {
        self.key.is_some() && present < self.effect.tick + KEY_TOLERANCE
    }
}

#[derive(Default)]
pub(crate) struct EffectLedger {
    /// By how many ticks late input, and so its effects, may have moved in this update.
    pub(super) slip: u64,
    /// In the order in which they were first emitted.
    open: Vec<Open>,
    /// None before this index is in doubt.
    first_in_doubt: usize,
    next_id: u64,
    events: VecDeque<EffectEvent<Payload>>,
    /// It is told after all the events, since the world that it is rebuilt from includes them.
    needs_rebuild: bool,
}

impl EffectLedger {
    pub(crate) fn add(&mut self, tick: Tick, emitted: &mut Vec<Emitted>, is_tentative: bool) {
        for emitted in emitted.drain(..) {
            while self.open.get(self.first_in_doubt).is_some_and(|open| !open.is_in_doubt) {
                self.first_in_doubt += 1;
            }
            let (mut candidates, slip) = (self.open[self.first_in_doubt..].iter_mut(), self.slip);
            match candidates.find(|open| open.is_in_doubt && open.is_same(tick, &emitted, slip)) {
                Some(open) => {
                    open.is_in_doubt = false;
                    (open.effect.tick, open.effect.value) = (tick, emitted.payload);
                }
                None => {
                    self.next_id += 1;
                    self.open.push(Open {
                        effect: Effect { id: EffectId(self.next_id), tick, value: emitted.payload },
                        key: emitted.key,
                        is_held: emitted.held,
                        is_tentative,
                        is_shown: false,
                        is_in_doubt: false,
                    });
                }
            }
        }
    }

    pub(crate) fn roll_back_to(&mut self, tick: Tick) {
        self.open.iter_mut().for_each(|open| open.is_in_doubt |= open.effect.tick > tick);
        self.first_in_doubt = 0;
    }

    /// Tells the game what an update has changed. A held effect waits until its tick is `stable`.
    pub(crate) fn publish(
        &mut self,
        confirmed: Tick,
        stable: impl FnOnce() -> Tick,
        present: Tick,
    ) {
        if self.open.is_empty() {
            return;
        }
        self.cancel_doubtful(present);
        let (events, stable) = (&mut self.events, LazyCell::new(stable));
        self.open.retain_mut(|open| {
            let is_confirmed = !open.is_in_doubt
                && open.effect.tick <= confirmed
                && (!open.is_held || open.effect.tick <= *stable);
            let is_due = is_confirmed || !(open.is_held || open.is_tentative);
            if !open.is_shown && !open.is_in_doubt && is_due {
                open.is_shown = true;
                events.push_back(EffectEvent::Show(open.effect.clone()));
            }
            if is_confirmed {
                events.push_back(EffectEvent::Confirm(open.effect.clone()));
            }
            !is_confirmed
        });
        self.first_in_doubt = 0;
        if self.events.len() > MAX_QUEUED_EFFECTS {
            self.events.clear();
            self.rebuild();
        }
    }

    /// Cancels whatever is still open, because no more ticks follow from these.
    pub(crate) fn abandon(&mut self) {
        self.abandon_after(Tick::new(0));
    }

    /// Likewise, but for the held effects through `last`.
    pub(crate) fn abandon_after(&mut self, last: Tick) {
        let is_kept = |open: &Open| !open.is_in_doubt && open.effect.tick <= last;
        let shown = self.open.iter().rev().filter(|open| open.is_shown && !is_kept(open));
        self.events.extend(shown.map(|open| EffectEvent::Cancel(open.effect.clone())));
        self.open.retain(is_kept);
        self.first_in_doubt = 0;
    }

    pub(crate) fn rebuild(&mut self) {
        self.needs_rebuild = true;
    }

    pub(crate) fn discard(&mut self) {
        self.events.clear();
        self.needs_rebuild = false;
    }

    pub(crate) fn pop_decoded<E: DeserializeOwned>(&mut self) -> Option<EffectEvent<E>> {
        let decode = |payload: Payload| {
            rollstep_determinism::decode(&payload)
                .inspect_err(|error| tracing::error!(%error, "an effect can't be deserialized"))
                .ok()
        };
        std::iter::from_fn(|| self.events.pop_front())
            .find_map(|event| event.try_map(decode))
            .or_else(|| std::mem::take(&mut self.needs_rebuild).then_some(EffectEvent::Rebuild))
    }

    /// Older effects wait for a newer one that may return, to keep the order; but not for ever.
    fn cancel_doubtful(&mut self, present: Tick) {
        const LONGEST_WAIT: u64 = 512;
        let Some(oldest) = self.open.iter().find(|open| open.is_in_doubt) else { return };
        let is_patient = present < oldest.effect.tick + LONGEST_WAIT;
        for index in (0..self.open.len()).rev() {
            let open = &self.open[index];
            if open.is_in_doubt && is_patient && open.may_return(present) {
                return;
            }
            if open.is_in_doubt
                && let Open { effect, is_shown: true, .. } = self.open.remove(index)
            {
                self.events.push_back(EffectEvent::Cancel(effect));
            }
        }
    }
}
