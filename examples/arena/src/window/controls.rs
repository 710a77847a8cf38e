//! From the keyboard and the mouse to a hero's input.

use arena_rules::{Aim, Hero, Input, World};
use macroquad::prelude::*;

use super::canvas::{Canvas, place};

/// A key aims at the nearest monster within this range.
const AUTO_AIM_RANGE: f32 = 10.0;

pub(super) fn read(world: &World, hero: &Hero, canvas: Canvas) -> Input {
    let held = |keys: [KeyCode; 2]| f32::from(u8::from(keys.into_iter().any(is_key_down)));
    let x = held([KeyCode::D, KeyCode::Right]) - held([KeyCode::A, KeyCode::Left]);
    let y = held([KeyCode::S, KeyCode::Down]) - held([KeyCode::W, KeyCode::Up]);
    let press = |key, button| {
        if is_mouse_button_pressed(button) {
            Some(Aim::along(place(canvas.to_world(mouse_position().into())) - hero.position))
        } else {
            is_key_pressed(key).then(|| auto_aim(world, hero))
        }
    };
    Input {
        swing: press(KeyCode::Space, MouseButton::Left),
        shoot: press(KeyCode::F, MouseButton::Right),
        ..Input::walking(place(vec2(x, y)))
    }
}

fn auto_aim(world: &World, hero: &Hero) -> Aim {
    let nearest = world.nearest_monster(hero.position).map(|it| it.position - hero.position);
    let in_range = nearest.filter(|offset| offset.length() < AUTO_AIM_RANGE);
    Aim::along(in_range.unwrap_or(arena_rules::Vec2::from_angle(hero.facing)))
}
