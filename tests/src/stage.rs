//! A presentation that holds effect events to their rules.

use std::collections::BTreeMap;

use rollstep::{EffectEvent, EffectId, Tick};

use crate::Mark;

/// The effects of one machine.
#[derive(Default)]
pub struct Stage {
    /// Those on show, each with the count of effects that were shown before it.
    open: BTreeMap<EffectId, usize>,
    /// All that were shown, in order.
    pub shown: Vec<(Tick, Mark)>,
    /// All that were confirmed, in order.
    pub confirmed: Vec<(Tick, Mark)>,
    /// All that were cancelled, in order.
    pub cancelled: Vec<(Tick, Mark)>,
    /// How often the view had to be rebuilt.
    pub rebuilds: usize,
}

impl Stage {
    /// Takes in one update's events.
    pub fn watch(&mut self, events: impl Iterator<Item = EffectEvent<Mark>>) -> Result<(), String> {
        let mut last_cancelled = usize::MAX;
        for event in events {
            let is_in_order = match &event {
                EffectEvent::Show(effect) => {
                    self.shown.push((effect.tick, effect.value));
                    self.open.insert(effect.id, self.shown.len()).is_none()
                }
                EffectEvent::Confirm(effect) => {
                    self.confirmed.push((effect.tick, effect.value));
                    self.open.remove(&effect.id).is_some()
                }
                EffectEvent::Cancel(effect) => {
                    self.cancelled.push((effect.tick, effect.value));
                    let place = self.open.remove(&effect.id);
                    let is_newest = place
                        .is_some_and(|place| place < std::mem::replace(&mut last_cancelled, place));
                    is_newest && !matches!(effect.value, Mark::Reward(_))
                }
                _ => {
                    self.rebuilds += 1;
                    last_cancelled = usize::MAX;
                    true
                }
            };
            if !is_in_order {
                return Err(format!("{event:?} is out of turn"));
            }
        }
        Ok(())
    }

    /// Whether every effect that was shown has been confirmed or cancelled.
    pub fn is_settled(&self) -> bool {
        self.open.is_empty() && self.shown.len() == self.confirmed.len() + self.cancelled.len()
    }
}
