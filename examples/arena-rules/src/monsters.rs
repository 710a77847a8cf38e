//! Monsters roam until they see a hero, and then hunt it.

use std::f32::consts::{PI, TAU};
use std::sync::LazyLock;

use rollstep::determinism::Rng;
use rollstep::{Step, Tick};
use serde::{Deserialize, Serialize};

use crate::combat::{Attack, Target, in_arc};
use crate::grid::Grid;
use crate::world::dice;
use crate::{Action, Arena, Hero, Id, Terrain, Vec2, World};

const SIGHT: f32 = 6.5;
const ROAMING_SPEED: f32 = 0.015;
const RECOVERY: u8 = 35;
/// The gap between two bodies at which a monster begins its blow.
const STRIKING_GAP: f32 = 0.35;

/// A step in each of 256 directions, which spares a large world most of its trigonometry.
static ROAMING_STEPS: LazyLock<[Vec2; 256]> = LazyLock::new(|| {
    std::array::from_fn(|heading| Vec2::from_angle(heading as f32 * (TAU / 256.0)) * ROAMING_SPEED)
});

/// A monster. It serializes to at most 15 bytes, which keeps repairs small.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Monster {
    /// Its centre.
    pub position: Vec2,
    /// Where it looks, in radians.
    pub facing: f32,
    /// Hit points.
    pub hp: u8,
    /// What it is doing.
    pub action: Action,
}

impl Monster {
    pub(crate) fn spawn(index: usize, terrain: Terrain, rng: &mut Rng) -> Self {
        let breed = Breed::of(index);
        let position = terrain.random_place(rng, breed.radius());
        let facing = rng.unit_f32() * TAU - PI;
        Self { position, facing, hp: breed.max_hp(), action: Action::Ready }
    }

    pub(crate) fn as_target(&mut self, index: usize) -> Target<'_> {
        let id = Id::Monster(index as u32);
        Target { id, at: self.position, hp: &mut self.hp, action: &mut self.action }
    }
}

/// A kind of monster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breed {
    /// Ordinary in every way.
    Grunt,
    /// Small and fast.
    Runner,
    /// Large and slow, and its blows often stun.
    Brute,
}

impl Breed {
    /// The breed of the monster at `index`.
    pub fn of(index: usize) -> Self {
        [Self::Grunt, Self::Runner, Self::Grunt, Self::Brute, Self::Runner][index % 5]
    }

    /// The radius of its body.
    pub fn radius(self) -> f32 {
        self.pick(0.45, 0.33, 0.68)
    }

    /// Its hit points when unhurt.
    pub fn max_hp(self) -> u8 {
        self.pick(40, 20, 90)
    }

    /// How far it moves in a tick of a hunt.
    pub fn speed(self) -> f32 {
        self.pick(0.045, 0.075, 0.03)
    }

    /// The ticks from raising its arm to the blow.
    pub fn wind_up(self) -> u8 {
        self.pick(28, 18, 42)
    }

    /// From its centre to the end of its blow.
    pub fn reach(self) -> f32 {
        self.radius() + 2.0 * STRIKING_GAP
    }

    fn pick<T>(self, grunt: T, runner: T, brute: T) -> T {
        match self {
            Self::Grunt => grunt,
            Self::Runner => runner,
            Self::Brute => brute,
        }
    }
}

/// A monster that sees a hero.
pub(crate) struct Hunt {
    monster: usize,
    distance: f32,
    hero: usize,
}

/// What every monster does, however far it is from a hero. It has to be cheap.
pub(crate) fn roam(world: &mut World, tick: Tick) {
    let terrain = world.terrain;
    for (index, monster) in world.monsters.iter_mut().enumerate() {
        let is_over = monster.action.count_down();
        match monster.action {
            Action::Ready => wander(monster, index, terrain),
            Action::Dead(_) if is_over => {
                *monster = Monster::spawn(index, terrain, &mut dice(world.seed, (tick, index)));
            }
            // The hunt takes it up again in this tick, if a hero is still in sight.
            Action::Hunting => monster.action = Action::Ready,
            // The hunt lands the blow in this tick, if a hero is still in sight.
            Action::WindUp(_) if is_over => monster.action = Action::Recover(RECOVERY),
            _ if is_over => monster.action = Action::Ready,
            _ => {}
        }
    }
}

fn wander(monster: &mut Monster, index: usize, terrain: Terrain) {
    let heading = (monster.facing * (256.0 / TAU)) as i32 as u8;
    let wanted = monster.position + ROAMING_STEPS[usize::from(heading)];
    monster.position = terrain.clear(wanted, Breed::of(index).radius());
    let turn = if monster.position == wanted { 0.0005 * (1 + index % 7) as f32 } else { 0.05 };
    monster.facing += if index.is_multiple_of(2) { turn } else { -turn };
    if monster.facing.abs() > PI {
        monster.facing -= TAU.copysign(monster.facing);
    }
}

pub(crate) fn hunt(world: &mut World, grid: &Grid, hunts: &mut Vec<Hunt>, step: &mut Step<Arena>) {
    hunts.clear();
    for (hero, prey) in world.heroes.iter().enumerate().filter(|(_, it)| it.action.is_alive()) {
        let sightings = grid.near(prey.position, SIGHT).map(|monster| Hunt {
            monster,
            distance: world.monsters[monster].position.distance(prey.position),
            hero,
        });
        hunts.extend(sightings.filter(|hunt| hunt.distance < SIGHT));
    }
    // The key is unique, so the order does not depend on the sorting algorithm.
    hunts.sort_unstable_by_key(|hunt| (hunt.monster, hunt.distance.to_bits(), hunt.hero));
    hunts.dedup_by_key(|hunt| hunt.monster);
    for hunt in hunts {
        match world.monsters[hunt.monster].action {
            Action::Ready => chase(world, hunt, grid),
            Action::Recover(RECOVERY) => land_blow(world, hunt.monster, step),
            _ => {}
        }
    }
}

fn chase(world: &mut World, hunt: &Hunt, grid: &Grid) {
    let breed = Breed::of(hunt.monster);
    let mut monster = world.monsters[hunt.monster];
    monster.facing = (world.heroes[hunt.hero].position - monster.position).angle();
    let mut place = monster.position;
    if hunt.distance <= breed.radius() + Hero::RADIUS + STRIKING_GAP {
        monster.action = Action::WindUp(breed.wind_up());
    } else {
        monster.action = Action::Hunting;
        place += world.terrain.steer(place, Vec2::from_angle(monster.facing)) * breed.speed();
    }
    for other in grid.near(place, breed.radius()).filter(|&other| other != hunt.monster) {
        if world.monsters[other].action.is_alive() {
            let gap = breed.radius() + Breed::of(other).radius();
            place = place.kept_from(world.monsters[other].position, gap);
        }
    }
    for hero in world.heroes.iter().filter(|hero| hero.action.is_alive()) {
        place = place.kept_from(hero.position, breed.radius() + Hero::RADIUS);
    }
    monster.position = world.terrain.clear(place, breed.radius());
    world.monsters[hunt.monster] = monster;
}

fn land_blow(world: &mut World, index: usize, step: &mut Step<Arena>) {
    let (breed, monster) = (Breed::of(index), &world.monsters[index]);
    let attack = Attack {
        by: Id::Monster(index as u32),
        number: step.tick().get(),
        damage: breed.pick(7, 4, 15),
        stun_chance: breed.pick(0.1, 0.0, 0.6),
    };
    let reach = breed.reach() + Hero::RADIUS;
    for hero in world.heroes.iter_mut().filter(|hero| hero.action.is_alive()) {
        if in_arc(monster.position, monster.facing, reach, hero.position) {
            attack.strike(hero.as_target(), world.seed, step);
        }
    }
}
