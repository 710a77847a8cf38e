use rollstep::determinism::Rng;
use rollstep::{Player, Tick};

use crate::{Aim, Hero, Input, Prize, Vec2, World};

/// Plays a hero much as a person would: it holds each input for about ten ticks.
#[derive(Clone, Debug)]
pub struct Bot {
    rng: Rng,
    walk: [i8; 2],
    decided_at: Tick,
    hold: u64,
}

impl Bot {
    /// Bots with the same seed play alike in the same situation.
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::new(seed), walk: [0; 2], decided_at: Tick::new(0), hold: 0 }
    }

    /// The input of `player` for `tick`. However often it is asked, it gives each press once.
    pub fn input(&mut self, world: &World, player: Player, tick: Tick) -> Input {
        let is_holding = tick.get().abs_diff(self.decided_at.get()) < self.hold;
        let Some(hero) = world.hero(player).filter(|_| !is_holding) else {
            return Input { walk: self.walk, ..Input::default() };
        };
        let input = self.decide(world, hero);
        (self.walk, self.decided_at, self.hold) = (input.walk, tick, self.rng.range(7..=13));
        input
    }

    fn decide(&mut self, world: &World, hero: &Hero) -> Input {
        let here = hero.position;
        let whim = Vec2::from_angle(self.rng.unit_f32() * std::f32::consts::TAU);
        let Some(monster) = world.nearest_monster(here) else { return Input::walking(whim) };
        let to_monster = monster.position - here;
        let (distance, aim) = (to_monster.length(), Some(Aim::along(to_monster)));
        let loot = world.loot.iter().filter(|loot| loot.prize != Prize::Trap);
        let loot = loot.map(|loot| loot.position - here).find(|to| to.length() < 5.0);
        let course = match loot {
            Some(to_loot) => to_loot,
            None if distance < 1.5 => to_monster.sideways(),
            None => to_monster,
        };
        let course = Vec2::from_angle(course.angle()) + whim * 0.3;
        Input {
            swing: aim.filter(|_| distance < 2.6),
            shoot: aim.filter(|_| (2.6..9.0).contains(&distance) && self.rng.chance(0.4)),
            ..Input::walking(world.terrain.steer(here, course))
        }
    }
}
