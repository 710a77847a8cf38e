//! From the keyboard to a hero's input.

use std::collections::BTreeSet;

use arena_rules::{Aim, Hero, Input, Vec2, World};

/// By their places on the keyboard, whatever its layout: left, right, up and down.
const WALK: [[&str; 2]; 4] =
    [["KeyA", "ArrowLeft"], ["KeyD", "ArrowRight"], ["KeyW", "ArrowUp"], ["KeyS", "ArrowDown"]];
const SWING: &str = "Space";
const SHOOT: &str = "KeyF";

#[derive(Default)]
pub(crate) struct Keys {
    held: BTreeSet<String>,
    /// Since the last input, however briefly.
    pressed: BTreeSet<String>,
}

impl Keys {
    /// Returns whether the game uses the key.
    pub(crate) fn press(&mut self, code: String) -> bool {
        let is_used = WALK.as_flattened().iter().chain(&[SWING, SHOOT]).any(|&it| it == code);
        if is_used && self.held.insert(code.clone()) {
            self.pressed.insert(code);
        }
        is_used
    }

    pub(crate) fn release(&mut self, code: &str) {
        self.held.remove(code);
    }

    pub(crate) fn take_input(&mut self, world: &World, hero: &Hero) -> Input {
        let [left, right, up, down] =
            WALK.map(|codes| f32::from(codes.iter().any(|&it| self.held.contains(it))));
        let nearest = world.nearest_monster(hero.position).map(|it| it.position - hero.position);
        let aim = Aim::along(nearest.unwrap_or(Vec2::from_angle(hero.facing)));
        let pressed = std::mem::take(&mut self.pressed);
        Input {
            swing: pressed.contains(SWING).then_some(aim),
            shoot: pressed.contains(SHOOT).then_some(aim),
            ..Input::walking(Vec2::new(right - left, down - up))
        }
    }
}
