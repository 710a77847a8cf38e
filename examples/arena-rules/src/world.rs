//! The state of a match.

use rollstep::Player;
use rollstep::determinism::{Rng, hash};
use serde::{Deserialize, Serialize};

use crate::{Bolt, Hero, Loot, Monster, Terrain, Vec2};

/// The most monsters in a world.
pub const MAX_MONSTERS: usize = 100_000;

/// Everything that future steps depend on. The default is an empty stand-in for a joiner.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct World {
    pub(crate) seed: u64,
    /// The field.
    pub terrain: Terrain,
    /// A monster keeps its index for the whole match, and comes back some time after it dies.
    pub monsters: Vec<Monster>,
    /// One for each player in the match.
    pub heroes: Vec<Hero>,
    /// The bolts in flight.
    pub bolts: Vec<Bolt>,
    /// What lies on the ground, oldest first.
    pub loot: Vec<Loot>,
}

impl World {
    /// A field with this many monsters, at most [`MAX_MONSTERS`], and room for them.
    pub fn new(seed: u64, monsters: usize) -> Self {
        let monsters = monsters.min(MAX_MONSTERS);
        let terrain = Terrain::new(seed, monsters);
        let mut rng = Rng::new(seed);
        let monsters = (0..monsters).map(|index| Monster::spawn(index, terrain, &mut rng));
        Self { seed, terrain, monsters: monsters.collect(), ..Self::default() }
    }

    /// A player's hero.
    pub fn hero(&self, player: Player) -> Option<&Hero> {
        self.heroes.iter().find(|hero| hero.player == player)
    }

    /// The living monster that is nearest to `place`.
    pub fn nearest_monster(&self, place: Vec2) -> Option<&Monster> {
        let living = self.monsters.iter().filter(|monster| monster.action.is_alive());
        let distances = living.map(|monster| (monster.position.distance(place), monster));
        distances.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, monster)| monster)
    }

    /// Unlike a derived `clone_from`, this reuses the buffers.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        let Self { seed, terrain, monsters, heroes, bolts, loot } = other;
        (self.seed, self.terrain) = (*seed, *terrain);
        self.monsters.clone_from(monsters);
        self.heroes.clone_from(heroes);
        self.bolts.clone_from(bolts);
        self.loot.clone_from(loot);
    }
}

/// Dice for one occasion, so that a mispredicted roll does not shift all the others.
pub(crate) fn dice(seed: u64, occasion: impl Serialize) -> Rng {
    Rng::new(seed).stream(hash(&occasion))
}

/// Names an entity, on every machine and across corrections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Id {
    /// A player's hero.
    Hero(Player),
    /// The monster at this index.
    Monster(u32),
    /// The bolt of a player's attack with this number. The tick is no part of it, so a predicted
    /// bolt is still the same one when the press is confirmed on another tick.
    Bolt(Player, u32),
    /// The loot that this command dropped.
    Loot(u64),
}

/// What a hero or a monster is doing, with the ticks that are left of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// Free to move and attack.
    Ready,
    /// A monster is after a hero.
    Hunting,
    /// About to strike.
    WindUp(u8),
    /// Just struck or shot, and can't again yet.
    Recover(u8),
    /// Can do nothing.
    Stunned(u8),
    /// Waiting to come back.
    Dead(u8),
}

impl Action {
    /// Whether it is on the field.
    pub fn is_alive(self) -> bool {
        !matches!(self, Self::Dead(_))
    }

    /// Lets a tick pass, and tells whether the action has run out.
    pub(crate) fn count_down(&mut self) -> bool {
        match self {
            Self::Ready | Self::Hunting => false,
            Self::WindUp(left) | Self::Recover(left) | Self::Stunned(left) | Self::Dead(left) => {
                *left = left.saturating_sub(1);
                *left == 0
            }
        }
    }
}
