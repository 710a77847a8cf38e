use crate::limits::MAX_QUEUED_EFFECTS;
use crate::{Effect, EffectEvent, Moment};

/// Holds back the effects of entities that are drawn in the past, until their tick is drawn.
///
/// One that is cancelled while it waits is never shown. One that [may change](Effect::may_change)
/// also waits until it is confirmed, and is shown as it really happened. All that wait are let go before an [`EffectEvent::Rebuild`], or once there are
/// more than [`MAX_QUEUED_EFFECTS`].
#[derive(Debug)]
pub struct EffectDelay<E> {
    /// In the order of their ids, each with whether it is confirmed.
    waiting: Vec<(Effect<E>, bool)>,
    due: Vec<EffectEvent<E>>,
}

impl<E> Default for EffectDelay<E> {
    fn default() -> Self {
        Self { waiting: Vec::new(), due: Vec::new() }
    }
}

impl<E: Clone> EffectDelay<E> {
    /// Takes a frame's `events`, and gives those to handle now. `drawn` is the smoother's
    /// [`moment`](super::Smoother::moment), and `is_past` says which effects wait for it.
    pub fn pass(
        &mut self,
        events: impl IntoIterator<Item = EffectEvent<E>>,
        drawn: Moment,
        mut is_past: impl FnMut(&E) -> bool,
    ) -> std::vec::Drain<'_, EffectEvent<E>> {
        for event in events {
            let place = match &event {
                EffectEvent::Confirm(effect) | EffectEvent::Cancel(effect) => {
                    self.waiting.binary_search_by_key(&effect.id, |(it, _)| it.id).ok()
                }
                _ => None,
            };
            match (event, place) {
                (EffectEvent::Show(effect), _) if is_past(&effect.value) => {
                    self.waiting.push((effect, false));
                }
                (EffectEvent::Confirm(effect), Some(place)) => self.waiting[place] = (effect, true),
                (EffectEvent::Cancel(_), Some(place)) => drop(self.waiting.remove(place)),
                (EffectEvent::Rebuild, _) => {
                    self.release(|_| true);
                    self.due.push(EffectEvent::Rebuild);
                }
                (event, _) => self.due.push(event),
            }
        }
        let is_full = self.waiting.len() > MAX_QUEUED_EFFECTS;
        self.release(|effect| is_full || !effect.may_change && effect.tick <= drawn.tick());
        self.due.drain(..)
    }

    fn release(&mut self, is_due: impl Fn(&Effect<E>) -> bool) {
        for (effect, is_confirmed) in self.waiting.extract_if(.., |(effect, _)| is_due(effect)) {
            let confirmation = is_confirmed.then(|| EffectEvent::Confirm(effect.clone()));
            self.due.push(EffectEvent::Show(effect));
            self.due.extend(confirmation);
        }
    }
}
