//! Heroes, monsters, bolts and loot.

use std::f32::consts::FRAC_PI_4;

use arena_rules::{Action, Breed, Hero, Id, Monster, Prize, Thing};
use macroquad::prelude::*;
use rollstep::Player;
use rollstep::smoothing::Pose;

use super::canvas::{
    BLOOD, COIN, Canvas, ICE, INK, LEAF, MUTED, PAPER, VIOLET, centred_text, faded, mixed, point,
};

/// Half the arc of a blow, in radians.
const ARC: f32 = 1.2;

pub(super) fn player_color(player: Player) -> Color {
    let colors = [ICE, LEAF, COIN, Color::from_hex(0xff9ad5), Color::from_hex(0x8f9dff), PAPER];
    colors[player.index() % colors.len()]
}

/// Draws an entity. One that a correction has removed may have no `thing`.
pub(super) fn draw(
    canvas: Canvas,
    id: Id,
    thing: Option<Thing>,
    pose: Pose,
    name: impl Fn(Player) -> String,
) {
    let figure =
        Figure { canvas, at: point(pose.position), angle: pose.angle, opacity: pose.opacity };
    match (id, thing) {
        (Id::Hero(player), Some(Thing::Hero(it))) => figure.hero(&it, &name(player)),
        (Id::Monster(index), Some(Thing::Monster(it))) => {
            figure.monster(&it, Breed::of(index as usize))
        }
        (Id::Bolt(player, _), _) => figure.bolt(player_color(player)),
        (Id::Loot(_), Some(Thing::Loot(it))) => figure.loot(Some(it.prize)),
        (Id::Loot(_), _) => figure.loot(None),
        _ => {}
    }
}

/// Draws in an entity's own frame: x is forwards and y to its right.
struct Figure {
    canvas: Canvas,
    at: Vec2,
    angle: f32,
    opacity: f32,
}

impl Figure {
    fn hero(&self, hero: &Hero, name: &str) {
        let (color, radius) = (player_color(hero.player), Hero::RADIUS);
        let mut sword = 0.55;
        match hero.action {
            Action::WindUp(left) => {
                let progress = 1.0 - f32::from(left) / f32::from(Hero::WIND_UP);
                self.warning(Hero::REACH, progress, color);
                sword += progress * 1.1;
            }
            Action::Recover(_) => sword = -0.5,
            _ => {}
        }
        self.shadow(radius);
        let blade = Vec2::from_angle(sword);
        self.line(blade * 0.4, blade * 1.25, 0.11, PAPER);
        self.line(blade * 0.6 + blade.perp() * 0.18, blade * 0.6 - blade.perp() * 0.18, 0.08, COIN);
        let cape = [vec2(0.0, 0.0), vec2(-0.72, 0.4), vec2(-0.72, -0.4)];
        self.triangle(cape, mixed(color, INK, 0.5));
        self.disc(Vec2::ZERO, radius + 0.04, INK);
        self.disc(Vec2::ZERO, radius, color);
        self.disc(vec2(0.04, 0.0), 0.28, mixed(color, PAPER, 0.75));
        self.line(vec2(0.18, -0.17), vec2(0.18, 0.17), 0.09, INK);
        self.condition(radius, f32::from(hero.hp) / f32::from(Hero::MAX_HP), hero.action, LEAF);
        let above = self.canvas.to_screen(self.at - vec2(0.0, radius + 0.45));
        centred_text(name, above, 16, self.tint(color));
    }

    fn monster(&self, monster: &Monster, breed: Breed) {
        let radius = breed.radius();
        let (sides, color) = match breed {
            Breed::Grunt => (20, Color::from_hex(0xd9534f)),
            Breed::Runner => (5, Color::from_hex(0xf0924a)),
            Breed::Brute => (6, mixed(VIOLET, INK, 0.3)),
        };
        if let Action::WindUp(left) = monster.action {
            self.warning(breed.reach(), 1.0 - f32::from(left) / f32::from(breed.wind_up()), BLOOD);
        }
        self.shadow(radius);
        let sides_of = |part: Vec2| [part * radius, vec2(part.x, -part.y) * radius];
        let horn = [vec2(0.1, 0.85), vec2(0.65, 0.5), vec2(1.25, 1.1)].map(sides_of);
        (0..2).for_each(|side| self.triangle(horn.map(|corner| corner[side]), PAPER));
        self.canvas.polygon(self.at, sides, radius * 1.05 + 0.05, self.angle, self.tint(INK));
        self.canvas.polygon(self.at, sides, radius * 1.05, self.angle, self.tint(color));
        self.disc(vec2(-0.3 * radius, 0.0), radius * 0.5, mixed(color, INK, 0.2));
        for eye in sides_of(vec2(0.45, 0.36)) {
            self.disc(
                eye,
                radius * 0.22,
                if monster.action == Action::Ready { PAPER } else { COIN },
            );
            self.disc(eye + vec2(radius * 0.07, 0.0), radius * 0.11, INK);
        }
        let health = f32::from(monster.hp) / f32::from(breed.max_hp());
        self.condition(radius, health, monster.action, BLOOD);
    }

    fn bolt(&self, color: Color) {
        self.triangle([vec2(0.0, 0.13), vec2(0.0, -0.13), vec2(-1.2, 0.0)], faded(color, 0.6));
        self.disc(Vec2::ZERO, 0.26, faded(color, 0.25));
        self.disc(Vec2::ZERO, 0.12, PAPER);
    }

    fn loot(&self, prize: Option<Prize>) {
        if prize == Some(Prize::Trap) {
            return self.trap();
        }
        let is_potion = prize == Some(Prize::Potion);
        let color = if is_potion { LEAF } else { COIN };
        self.disc(Vec2::ZERO, 0.4 + 0.05 * (get_time() * 5.0).sin() as f32, faded(color, 0.15));
        self.disc(Vec2::ZERO, 0.21, color);
        if is_potion {
            self.line(vec2(0.0, -0.15), vec2(0.0, -0.38), 0.14, PAPER);
        } else {
            self.line(vec2(0.0, -0.11), vec2(0.0, 0.11), 0.07, mixed(COIN, INK, 0.4));
        }
    }

    fn trap(&self) {
        self.disc(Vec2::ZERO, 0.42, MUTED);
        self.disc(Vec2::ZERO, 0.35, INK);
        for tooth in (0..8_u8).map(|it| Vec2::from_angle(f32::from(it) * FRAC_PI_4)) {
            let (root, side) = (tooth * 0.36, tooth.perp() * 0.09);
            self.triangle([root + side, root - side, tooth * 0.16], PAPER);
        }
        self.disc(Vec2::ZERO, 0.08, BLOOD);
    }

    /// The ground that a blow will sweep, filling up as it nears.
    fn warning(&self, reach: f32, progress: f32, color: Color) {
        for radius in [reach, reach * progress] {
            self.canvas.wedge(self.at, radius, self.angle, ARC, self.tint(faded(color, 0.2)));
        }
    }

    fn shadow(&self, radius: f32) {
        self.canvas.disc(self.at + vec2(0.08, 0.14), radius * 1.1, self.tint(faded(INK, 0.4)));
    }

    fn condition(&self, radius: f32, health: f32, action: Action, color: Color) {
        if health < 1.0 {
            let corner = self.at - vec2(0.45, radius + 0.34);
            self.canvas.rectangle(corner - 0.03, vec2(0.96, 0.16), self.tint(INK));
            self.canvas.rectangle(corner, vec2(0.9 * health, 0.1), self.tint(color));
        }
        if let Action::Stunned(left) = action {
            for star in [0.0, 2.1, 4.2] {
                let orbit = Vec2::from_angle(star + f32::from(left) * 0.2) * (radius + 0.15);
                self.canvas.polygon(self.at + orbit, 4, 0.12, 0.0, self.tint(COIN));
            }
        }
    }

    fn tint(&self, color: Color) -> Color {
        faded(color, self.opacity)
    }

    fn to_world(&self, own: Vec2) -> Vec2 {
        self.at + Vec2::from_angle(self.angle).rotate(own)
    }

    fn disc(&self, at: Vec2, radius: f32, color: Color) {
        self.canvas.disc(self.to_world(at), radius, self.tint(color));
    }

    fn line(&self, from: Vec2, to: Vec2, width: f32, color: Color) {
        self.canvas.line(self.to_world(from), self.to_world(to), width, self.tint(color));
    }

    fn triangle(&self, corners: [Vec2; 3], color: Color) {
        self.canvas.triangle(corners.map(|corner| self.to_world(corner)), self.tint(color));
    }
}
