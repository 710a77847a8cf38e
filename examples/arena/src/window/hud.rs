//! The panels and messages on top of the world.

use std::collections::VecDeque;
use std::time::Duration;

use arena_rules::{Hero, World};
use macroquad::prelude::*;
use rollstep::Player;

use super::canvas::{COIN, INK, LEAF, MUTED, PAPER, centred_text, faded};
use super::figures::player_color;

const MARGIN: f32 = 12.0;
const PADDING: f32 = 10.0;
pub(super) const LINE: f32 = 18.0;
const MAX_SCORES: usize = 8;
const MAX_NOTICES: usize = 4;
const NOTICE_LIFE: Duration = Duration::from_secs(5);

/// Draws a panel for contents of `size`, and returns their corner. `anchor` runs from (0, 0) for
/// the window's top left to (1, 1) for its bottom right.
pub(super) fn panel(anchor: Vec2, size: Vec2) -> Vec2 {
    let outer = size + 2.0 * PADDING;
    let room = vec2(screen_width(), screen_height()) - outer - 2.0 * MARGIN;
    let corner = (room * anchor + MARGIN).round();
    draw_rectangle(corner.x, corner.y, outer.x, outer.y, faded(INK, 0.85));
    draw_rectangle_lines(corner.x, corner.y, outer.x, outer.y, 2.0, faded(MUTED, 0.25));
    corner + PADDING
}

pub(super) fn text(text: &str, baseline: Vec2, color: Color) {
    draw_text(text, baseline.x, baseline.y, 16.0, color);
}

fn width(text: &str, size: u16) -> f32 {
    measure_text(text, None, size, 1.0).width
}

pub(super) fn heading(title: &str, detail: &str) {
    let corner = panel(Vec2::ZERO, vec2(width(title, 32).max(width(detail, 16)), 42.0));
    draw_text(title, corner.x, corner.y + 18.0, 32.0, PAPER);
    text(detail, corner + vec2(0.0, 39.0), MUTED);
}

/// A message in the middle of the window.
pub(super) fn banner(message: &str, hint: &str, color: Color) {
    let size = if width(message, 32) < screen_width() - 60.0 { 32 } else { 16 };
    let contents = vec2(width(message, size).max(width(hint, 16)) + 20.0, 56.0);
    let middle = panel(vec2(0.5, 0.3), contents) + vec2(contents.x / 2.0, 0.0);
    centred_text(message, middle + vec2(0.0, 24.0), size, color);
    centred_text(hint, middle + vec2(0.0, 50.0), 16, MUTED);
}

/// Lists each key with what it does.
pub(super) fn keys(keys: &[(&str, String)]) {
    let corner = panel(vec2(0.0, 1.0), vec2(236.0, LINE * keys.len() as f32));
    for ((key, meaning), row) in keys.iter().zip(1_u8..) {
        let baseline = corner + vec2(0.0, LINE * f32::from(row) - 5.0);
        text(key, baseline, COIN);
        text(meaning, baseline + vec2(52.0, 0.0), PAPER);
    }
}

pub(super) fn scores(world: &World, me: Option<Player>, name: impl Fn(Player) -> String) {
    let mut heroes: Vec<_> = world.heroes.iter().collect();
    heroes.sort_by_key(|hero| (Some(hero.player) != me, std::cmp::Reverse(hero.gold)));
    heroes.truncate(MAX_SCORES);
    if heroes.is_empty() {
        return;
    }
    let corner = panel(vec2(1.0, 0.0), vec2(284.0, LINE * heroes.len() as f32));
    for (hero, row) in heroes.into_iter().zip(1_u8..) {
        let at = corner + vec2(0.0, LINE * f32::from(row) - 5.0);
        let name = if Some(hero.player) == me { "you".to_owned() } else { name(hero.player) };
        text(&name, at, player_color(hero.player));
        let health = f32::from(hero.hp) / f32::from(Hero::MAX_HP);
        draw_rectangle(at.x + 124.0, at.y - 8.0, 80.0, 8.0, faded(MUTED, 0.25));
        draw_rectangle(at.x + 124.0, at.y - 8.0, 80.0 * health, 8.0, LEAF);
        text(&format!("{:>5} gold", hero.gold), at + vec2(212.0, 0.0), COIN);
    }
}

/// Recent messages, each with its age.
#[derive(Default)]
pub(super) struct Notices(VecDeque<(String, Duration)>);

impl Notices {
    pub(super) fn push(&mut self, notice: String) {
        if self.0.len() == MAX_NOTICES {
            self.0.pop_front();
        }
        self.0.push_back((notice, Duration::ZERO));
    }

    pub(super) fn advance(&mut self, elapsed: Duration) {
        self.0.iter_mut().for_each(|(_, age)| *age += elapsed);
        self.0.retain(|(_, age)| *age < NOTICE_LIFE);
    }

    pub(super) fn draw(&self) {
        for ((notice, age), row) in self.0.iter().zip(0_u8..) {
            let opacity = (NOTICE_LIFE - *age).as_secs_f32().min(1.0);
            let top = 82.0 + f32::from(row) * 20.0;
            draw_rectangle(MARGIN, top, width(notice, 16) + 20.0, 20.0, faded(INK, 0.7 * opacity));
            text(notice, vec2(MARGIN + PADDING, top + 14.0), faded(PAPER, opacity));
        }
    }
}
