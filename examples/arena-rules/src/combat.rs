//! Attacks, and the effects that tell the presentation of them.

use rollstep::determinism::hash;
use rollstep::{Player, Step};
use serde::{Deserialize, Serialize};

use crate::world::dice;
use crate::{Action, Arena, Id, Prize, Vec2};

const MISS_CHANCE: f64 = 0.12;
const STUN_TICKS: u8 = 40;
const DEAD_TICKS: u8 = 180;
/// The cosine of half the arc that a blow sweeps.
const ARC: f32 = 0.35;

/// The game's effects.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Happening {
    /// An attack landed.
    Hit {
        /// Who struck.
        by: Id,
        /// Who was struck.
        target: Id,
        /// Where.
        at: Vec2,
        /// The hit points lost.
        damage: u8,
        /// Whether the target is stunned by it.
        stuns: bool,
    },
    /// An attack reached its target and missed.
    Miss {
        /// Where.
        at: Vec2,
    },
    /// A hero or a monster died.
    Death {
        /// Who.
        who: Id,
        /// Where.
        at: Vec2,
    },
    /// A hero picked something up. It is shown only once it is confirmed.
    Pickup {
        /// Whose hero.
        player: Player,
        /// Where.
        at: Vec2,
        /// What.
        prize: Prize,
    },
}

impl Happening {
    /// Where it happened.
    pub fn place(self) -> Vec2 {
        let (Self::Hit { at, .. }
        | Self::Miss { at }
        | Self::Death { at, .. }
        | Self::Pickup { at, .. }) = self;
        at
    }
}

pub(crate) struct Attack {
    pub(crate) by: Id,
    /// Tells it from the attacker's other attacks.
    pub(crate) number: u64,
    pub(crate) damage: u8,
    pub(crate) stun_chance: f64,
}

pub(crate) struct Target<'a> {
    pub(crate) id: Id,
    pub(crate) at: Vec2,
    pub(crate) hp: &'a mut u8,
    pub(crate) action: &'a mut Action,
}

impl Attack {
    pub(crate) fn strike(&self, target: Target<'_>, seed: u64, step: &mut Step<Arena>) {
        let Target { id, at, hp, action } = target;
        let mut dice = dice(seed, (self.by, self.number, id));
        // With a key, a blow that a correction moves by a tick is not shown a second time.
        let key = hash(&(self.by, id));
        if dice.chance(MISS_CHANCE) {
            return step.emit_keyed(!key, Happening::Miss { at });
        }
        let damage = self.damage + dice.range(0..=self.damage / 3);
        *hp = hp.saturating_sub(damage);
        let stuns = *hp > 0 && dice.chance(self.stun_chance);
        step.emit_keyed(key, Happening::Hit { by: self.by, target: id, at, damage, stuns });
        if *hp == 0 {
            *action = Action::Dead(DEAD_TICKS);
            step.emit_keyed(hash(&id), Happening::Death { who: id, at });
        } else if stuns {
            *action = Action::Stunned(STUN_TICKS);
        }
    }
}

/// Whether a blow from `from` towards `facing` sweeps over `target`.
pub(crate) fn in_arc(from: Vec2, facing: f32, reach: f32, target: Vec2) -> bool {
    let offset = target - from;
    let distance = offset.length();
    distance <= reach && offset.dot(Vec2::from_angle(facing)) >= ARC * distance
}
