//! Turns what steps emit, over and over, into effects that are shown once.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::VecDeque;

use serde::de::DeserializeOwned;

use crate::game::{Effect, EffectEvent, EffectId, Emitted, Payload};
use crate::limits::MAX_QUEUED_EFFECTS;
use crate::{Players, Tick};

/// How far a correction may move a keyed effect.
const KEY_TOLERANCE: u64 = 2;

/// An effect that is neither confirmed nor cancelled yet.
struct Open {
    /// It gets its id when it is shown, so ids are in that order.
    effect: Effect<Payload>,
    key: Option<u64>,
    is_held: bool,
    /// A tentative prediction emitted it first, so it is not shown before its tick has settled.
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
    /// The players at this machine. Effects that are addressed to others are left out, but not in a replay.
    pub(super) audience: Option<Players>,
    /// In the order in which they were first emitted.
    open: Vec<Open>,
    /// None before this index is in doubt.
    first_in_doubt: usize,
    next_id: u64,
    /// Scratch space.
    cancelled: Vec<Effect<Payload>>,
    events: VecDeque<EffectEvent<Payload>>,
    /// It is told after all the events, since the world that it is rebuilt from includes them.
    needs_rebuild: bool,
}

impl EffectLedger {
    pub(crate) fn add<'a>(
        &mut self,
        tick: Tick,
        emitted: impl IntoIterator<Item = &'a Emitted>,
        is_tentative: bool,
    ) {
        let audience = self.audience;
        for emitted in emitted.into_iter().filter(|it| audience.is_none_or(|own| it.is_for(own))) {
            while self.open.get(self.first_in_doubt).is_some_and(|open| !open.is_in_doubt) {
                self.first_in_doubt += 1;
            }
            let (mut candidates, slip) = (self.open[self.first_in_doubt..].iter_mut(), self.slip);
            match candidates.find(|open| open.is_in_doubt && open.is_same(tick, emitted, slip)) {
                Some(open) => {
                    open.is_in_doubt = false;
                    (open.effect.tick, open.effect.value) = (tick, emitted.payload.clone());
                }
                None => {
                    let value = emitted.payload.clone();
                    self.open.push(Open {
                        effect: Effect { id: EffectId(0), tick, value, may_change: false },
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

    /// What is added next is all that these ticks have really emitted.
    pub(super) fn doubt_through(&mut self, tick: Tick) {
        self.open.iter_mut().for_each(|open| open.is_in_doubt |= open.effect.tick <= tick);
        self.first_in_doubt = 0;
    }

    /// Tells the game what an update has changed. An effect is confirmed once the host has `vouched`
    /// for its tick, and a held one once that is `stable` too.
    pub(crate) fn publish(
        &mut self,
        vouched: Tick,
        settled: Tick,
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
                && open.effect.tick <= vouched
                && (!open.is_held || open.effect.tick <= *stable);
            let is_due = is_confirmed
                || !open.is_held && (!open.is_tentative || open.effect.tick <= settled);
            if !open.is_shown && !open.is_in_doubt && is_due {
                self.next_id += 1;
                (open.is_shown, open.effect.id) = (true, EffectId(self.next_id));
                let may_change = open.key.is_some() && open.effect.tick > settled;
                events.push_back(EffectEvent::Show(Effect { may_change, ..open.effect.clone() }));
            }
            if is_confirmed {
                events.push_back(EffectEvent::Confirm(open.effect.clone()));
            }
            !is_confirmed
        });
        self.first_in_doubt = 0;
        // A host may never vouch.
        let waiting = || self.open.iter().filter(|open| open.effect.tick <= settled).count();
        if self.open.len() > MAX_QUEUED_EFFECTS && waiting() > MAX_QUEUED_EFFECTS {
            self.cancel(|open| open.effect.tick <= settled);
            self.rebuild();
        }
        if self.events.len() > MAX_QUEUED_EFFECTS {
            self.events.clear();
            self.rebuild();
        }
    }

    /// Cancels whatever is still open, because no more ticks follow from these.
    pub(crate) fn abandon(&mut self) {
        self.abandon_after(Tick::new(0));
    }

    /// Likewise, but for those through `last`, which only wait for others.
    pub(crate) fn abandon_after(&mut self, last: Tick) {
        self.cancel(|open| open.is_in_doubt || open.effect.tick > last);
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
        let may_return = |open: &Open| open.is_in_doubt && is_patient && open.may_return(present);
        let newest = self.open.iter().filter(|open| may_return(open)).map(|it| it.effect.id).max();
        self.cancel(|open| {
            let is_older = open.is_shown && Some(open.effect.id) < newest;
            open.is_in_doubt && !may_return(open) && !is_older
        });
    }

    /// Forgets these, and cancels those that were shown, newest first.
    fn cancel(&mut self, is_void: impl Fn(&Open) -> bool) {
        let void = self.open.extract_if(.., |open| is_void(open));
        self.cancelled.extend(void.filter(|open| open.is_shown).map(|open| open.effect));
        self.cancelled.sort_unstable_by_key(|effect| Reverse(effect.id));
        self.events.extend(self.cancelled.drain(..).map(EffectEvent::Cancel));
        self.first_in_doubt = 0;
    }
}
