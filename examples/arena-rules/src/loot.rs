//! Loot. The host rolls it with dice that are not in the state, so nobody can foresee it.

use rollstep::Step;
use rollstep::determinism::Rng;
use serde::{Deserialize, Serialize};

use crate::combat::Attack;
use crate::{Arena, Happening, Hero, Id, Vec2, World};

/// Beyond this, the oldest loot disappears.
const MAX_LOOT: usize = 32;
const PICKUP_RANGE: f32 = 0.9;
const POTION_HP: u8 = 35;

/// What a monster can leave behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Prize {
    /// This much gold.
    Gold(u8),
    /// Hit points.
    Potion,
    /// A stun for whoever steps on it.
    Trap,
}

/// The host's command to put loot on the ground.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DropLoot {
    /// Where.
    pub position: Vec2,
    /// What.
    pub prize: Prize,
}

impl DropLoot {
    /// What the host drops, if anything, once `happening` is confirmed.
    pub fn roll(happening: &Happening, secret_dice: &mut Rng) -> Option<Self> {
        let Happening::Death { who: Id::Monster(_), at } = *happening else { return None };
        let prize = match secret_dice.range(0..10) {
            0..2 => Prize::Potion,
            2..7 => Prize::Gold(secret_dice.range(1..=25)),
            7 => Prize::Trap,
            _ => return None,
        };
        Some(Self { position: at, prize })
    }
}

/// Something on the ground.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loot {
    command: u64,
    /// Where.
    pub position: Vec2,
    /// What.
    pub prize: Prize,
}

impl Loot {
    /// Its name.
    pub fn id(&self) -> Id {
        Id::Loot(self.command)
    }
}

pub(crate) fn drop_and_collect(world: &mut World, step: &mut Step<Arena>) {
    for command in step.commands() {
        if command.player.is_some() {
            step.reject(command.id, "only the host drops loot");
            continue;
        }
        if world.loot.len() >= MAX_LOOT {
            world.loot.remove(0);
        }
        let DropLoot { position, prize } = command.value;
        world.loot.push(Loot { command: command.id.get(), position, prize });
    }
    world.loot.retain(|loot| {
        let Loot { position: at, prize, .. } = *loot;
        let mut living = world.heroes.iter_mut().filter(|hero| hero.action.is_alive());
        let Some(hero) = living.find(|hero| hero.position.distance(at) < PICKUP_RANGE) else {
            return true;
        };
        match prize {
            Prize::Gold(gold) => hero.gold = hero.gold.saturating_add(gold.into()),
            Prize::Potion => hero.hp = hero.hp.saturating_add(POTION_HP).min(Hero::MAX_HP),
            Prize::Trap => {
                let attack = Attack { by: loot.id(), number: 0, damage: 6, stun_chance: 1.0 };
                attack.strike(hero.as_target(), world.seed, step);
                return false;
            }
        }
        step.emit_confirmed(Happening::Pickup { player: hero.player, at, prize });
        false
    });
}
