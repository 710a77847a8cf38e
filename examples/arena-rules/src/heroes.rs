//! The players' characters and their bolts.

use rollstep::{Player, Step};
use serde::{Deserialize, Serialize};

use crate::combat::{Attack, Target, in_arc};
use crate::grid::Grid;
use crate::{Action, Arena, Breed, Id, Input, Terrain, Vec2, World};

const SWING_RECOVERY: u8 = 10;
const SHOT_RECOVERY: u8 = 16;
const BOLT_TICKS: u8 = 45;

/// A player's character.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hero {
    /// Whose it is.
    pub player: Player,
    /// Its centre.
    pub position: Vec2,
    /// Where it looks, in radians.
    pub facing: f32,
    /// Hit points.
    pub hp: u8,
    /// What it is doing.
    pub action: Action,
    /// Its score.
    pub gold: u32,
    /// How many attacks it has begun.
    pub attacks: u32,
}

impl Hero {
    /// The radius of its body.
    pub const RADIUS: f32 = 0.45;
    /// Its hit points when unhurt.
    pub const MAX_HP: u8 = 100;
    /// How far it runs in a tick.
    pub const SPEED: f32 = 0.085;
    /// From its centre to the tip of its sword.
    pub const REACH: f32 = 1.7;
    /// The ticks from a press to the blow.
    pub const WIND_UP: u8 = 18;

    fn spawn(player: Player, terrain: Terrain) -> Self {
        // A sunflower spiral gives each slot a place of its own.
        let slot = player.index() as f32;
        let (facing, distance) = (slot * 2.4, (slot + 1.0).sqrt());
        let place = terrain.centre() + Vec2::from_angle(facing) * distance;
        let position = terrain.clear(place, Self::RADIUS);
        let (hp, action) = (Self::MAX_HP, Action::Ready);
        Self { player, position, facing, hp, action, gold: 0, attacks: 0 }
    }

    pub(crate) fn as_target(&mut self) -> Target<'_> {
        let id = Id::Hero(self.player);
        Target { id, at: self.position, hp: &mut self.hp, action: &mut self.action }
    }
}

/// A hero's projectile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bolt {
    /// Who shot it.
    pub player: Player,
    attack: u32,
    /// Its tip.
    pub position: Vec2,
    /// Its heading, in radians.
    pub facing: f32,
    ticks_left: u8,
}

impl Bolt {
    /// How far it flies in a tick.
    pub const SPEED: f32 = 0.28;
    const RADIUS: f32 = 0.12;

    /// Its name.
    pub fn id(&self) -> Id {
        Id::Bolt(self.player, self.attack)
    }
}

pub(crate) fn come_and_go(world: &mut World, step: &Step<Arena>) {
    let staying = step.players() - step.joined();
    world.heroes.retain(|hero| staying.contains(hero.player));
    for player in step.players() {
        if world.hero(player).is_none() {
            world.heroes.push(Hero::spawn(player, world.terrain));
        }
    }
}

pub(crate) fn act(world: &mut World, grid: &Grid, step: &mut Step<Arena>) {
    for index in 0..world.heroes.len() {
        let hero = &mut world.heroes[index];
        // A mesh has no server to validate inputs, so the step does it too.
        let input = step.input(hero.player).copied().unwrap_or_default().within_limits();
        if hero.action.count_down() {
            match hero.action {
                Action::WindUp(_) => land_swing(world, index, grid, step),
                Action::Dead(_) => {
                    let (gold, attacks) = (hero.gold / 2, hero.attacks);
                    *hero = Hero { gold, attacks, ..Hero::spawn(hero.player, world.terrain) };
                }
                _ => hero.action = Action::Ready,
            }
        }
        if world.heroes[index].action == Action::Ready {
            begin_attack(&mut world.heroes[index], input, &mut world.bolts);
        }
        walk(world, index, input.stick(), grid);
    }
}

fn begin_attack(hero: &mut Hero, input: Input, bolts: &mut Vec<Bolt>) {
    let Some(aim) = input.swing.or(input.shoot) else { return };
    hero.facing = aim.angle();
    hero.attacks = hero.attacks.wrapping_add(1);
    if input.swing.is_some() {
        hero.action = Action::WindUp(Hero::WIND_UP);
    } else {
        hero.action = Action::Recover(SHOT_RECOVERY);
        let Hero { player, attacks: attack, position, facing, .. } = *hero;
        bolts.push(Bolt { player, attack, position, facing, ticks_left: BOLT_TICKS });
    }
}

fn walk(world: &mut World, index: usize, stick: Vec2, grid: &Grid) {
    let hero = &mut world.heroes[index];
    let pace = match hero.action {
        Action::Ready => 1.0,
        Action::WindUp(_) | Action::Recover(_) => 0.5,
        _ => return,
    };
    if stick == Vec2::default() {
        return;
    }
    if hero.action == Action::Ready {
        hero.facing = stick.angle();
    }
    let player = hero.player;
    let mut place = hero.position + stick * (Hero::SPEED * pace);
    for other in world.heroes.iter().filter(|it| it.player != player && it.action.is_alive()) {
        place = place.kept_from(other.position, 2.0 * Hero::RADIUS);
    }
    for other in grid.near(place, Hero::RADIUS) {
        if world.monsters[other].action.is_alive() {
            let gap = Hero::RADIUS + Breed::of(other).radius();
            place = place.kept_from(world.monsters[other].position, gap);
        }
    }
    world.heroes[index].position = world.terrain.clear(place, Hero::RADIUS);
}

fn land_swing(world: &mut World, index: usize, grid: &Grid, step: &mut Step<Arena>) {
    let hero = &mut world.heroes[index];
    hero.action = Action::Recover(SWING_RECOVERY);
    let (by, number) = (Id::Hero(hero.player), hero.attacks.into());
    let attack = Attack { by, number, damage: 20, stun_chance: 0.35 };
    for other in grid.near(hero.position, Hero::REACH) {
        let monster = &mut world.monsters[other];
        let reach = Hero::REACH + Breed::of(other).radius();
        if monster.action.is_alive() && in_arc(hero.position, hero.facing, reach, monster.position)
        {
            attack.strike(monster.as_target(other), world.seed, step);
        }
    }
}

pub(crate) fn fly_bolts(world: &mut World, grid: &Grid, step: &mut Step<Arena>) {
    let World { bolts, monsters, terrain, seed, .. } = world;
    bolts.retain_mut(|bolt| {
        bolt.position += Vec2::from_angle(bolt.facing) * Bolt::SPEED;
        bolt.ticks_left = bolt.ticks_left.saturating_sub(1);
        let struck = grid.near(bolt.position, Bolt::RADIUS).find(|&index| {
            let gap = Bolt::RADIUS + Breed::of(index).radius();
            let monster = &monsters[index];
            monster.action.is_alive() && monster.position.distance(bolt.position) < gap
        });
        if let Some(index) = struck {
            let attack = Attack { by: bolt.id(), number: 0, damage: 10, stun_chance: 0.0 };
            attack.strike(monsters[index].as_target(index), *seed, step);
            return false;
        }
        bolt.ticks_left > 0 && terrain.clear(bolt.position, Bolt::RADIUS) == bolt.position
    });
}
