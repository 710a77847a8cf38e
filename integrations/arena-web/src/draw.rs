//! The field on a canvas, in metres around the player's hero.

use std::f64::consts::TAU;

use arena_rules::{Action, Arena, Bolt, Breed, Hero, Id, Prize, Vec2};
use rollstep::Player;
use rollstep::smoothing::{Policy, Smoother};
use wasm_bindgen::prelude::*;
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement};

use crate::dom::element;
use crate::play::Play;

const PIXELS_PER_METRE: f32 = 30.0;
const HEROES: [&str; 4] = ["#7fd4ff", "#8ee08a", "#ffd35c", "#ff9ad5"];
const PAPER: &str = "#ece8dc";

pub(crate) struct View {
    pub(crate) smoother: Smoother<Arena, Id>,
    pen: CanvasRenderingContext2d,
    /// The canvas's size, and its top left corner in the world.
    size: Vec2,
    corner: Vec2,
}

impl View {
    pub(crate) fn new() -> Self {
        let policy = Policy::new(2.0).teleport_distance(2.0);
        let smoother = Smoother::new(policy, |arena: &Arena, scene| {
            let world = &arena.world;
            for hero in world.heroes.iter().filter(|it| it.action.is_alive()) {
                scene
                    .add(Id::Hero(hero.player), hero.position)
                    .angle(hero.facing)
                    .speed(Hero::SPEED);
            }
            for (monster, index) in
                world.monsters.iter().zip(0..).filter(|it| it.0.action.is_alive())
            {
                let speed = Breed::of(index as usize).speed();
                scene.add(Id::Monster(index), monster.position).angle(monster.facing).speed(speed);
            }
            for bolt in &world.bolts {
                scene.add(bolt.id(), bolt.position).speed(Bolt::SPEED);
            }
        });
        let canvas: HtmlCanvasElement = element("field");
        let pen = canvas.get_context("2d").ok().flatten().unwrap_throw().unchecked_into();
        let size =
            Vec2::new(canvas.width() as f32, canvas.height() as f32) * (1.0 / PIXELS_PER_METRE);
        Self { smoother, pen, size, corner: Vec2::default() }
    }

    pub(crate) fn draw(&mut self, play: &Play, name: impl Fn(Player) -> String) {
        let world = &play.arena.world;
        let centre = play.hero().map_or(world.terrain.centre(), |hero| {
            self.smoother
                .pose(&Id::Hero(hero.player))
                .map_or(hero.position, |it| point(it.position))
        });
        self.corner = centre - self.size * 0.5;
        self.rectangle(self.corner, self.size, "#0c0d11");
        self.rectangle(Vec2::default(), Vec2::new(1.0, 1.0) * world.terrain.size(), "#26302b");
        for rock in world.terrain.rocks(self.corner, self.corner + self.size) {
            self.disc(rock.position, rock.radius, "#565c68");
        }
        for loot in &world.loot {
            let colour = match loot.prize {
                Prize::Potion => HEROES[1],
                Prize::Trap => "#0c0d11",
                _ => HEROES[2],
            };
            self.disc(loot.position, 0.22, colour);
        }
        for (&id, pose) in self.smoother.poses() {
            let at = point(pose.position);
            if let Id::Hero(player) = id
                && let Some(hero) = world.hero(player)
            {
                let health = f32::from(hero.hp) / f32::from(Hero::MAX_HP);
                self.warning(at, Hero::REACH, hero.action);
                self.figure(
                    at,
                    pose.angle,
                    Hero::RADIUS,
                    health,
                    HEROES[player.index() % HEROES.len()],
                );
                self.label(&name(player), at - Vec2::new(0.0, 1.0));
            } else if let Id::Monster(index) = id
                && let Some(monster) = world.monsters.get(index as usize)
            {
                let breed = Breed::of(index as usize);
                let health = f32::from(monster.hp) / f32::from(breed.max_hp());
                self.warning(at, breed.reach(), monster.action);
                self.figure(at, pose.angle, breed.radius(), health, "#d9534f");
            } else {
                self.disc(at, 0.14, PAPER);
            }
        }
    }

    fn warning(&self, at: Vec2, reach: f32, action: Action) {
        if matches!(action, Action::WindUp(_)) {
            self.disc(at, reach, "#ffffff22");
        }
    }

    fn figure(&self, at: Vec2, angle: f32, radius: f32, health: f32, colour: &str) {
        self.disc(at, radius, colour);
        self.disc(at + Vec2::from_angle(angle) * (radius * 0.6), radius * 0.3, "#14161c");
        if health < 1.0 {
            self.rectangle(
                at - Vec2::new(0.45, radius + 0.3),
                Vec2::new(0.9 * health, 0.12),
                colour,
            );
        }
    }

    fn disc(&self, at: Vec2, radius: f32, colour: &str) {
        let (x, y) = pixels(at - self.corner);
        self.pen.set_fill_style_str(colour);
        self.pen.begin_path();
        _ = self.pen.arc(x, y, (radius * PIXELS_PER_METRE).into(), 0.0, TAU);
        self.pen.fill();
    }

    fn rectangle(&self, corner: Vec2, size: Vec2, colour: &str) {
        let ((x, y), (width, height)) = (pixels(corner - self.corner), pixels(size));
        self.pen.set_fill_style_str(colour);
        self.pen.fill_rect(x, y, width, height);
    }

    fn label(&self, text: &str, at: Vec2) {
        let (x, y) = pixels(at - self.corner);
        self.pen.set_fill_style_str(PAPER);
        self.pen.set_font("14px system-ui");
        self.pen.set_text_align("center");
        _ = self.pen.fill_text(text, x, y);
    }
}

fn point([x, y]: [f32; 2]) -> Vec2 {
    Vec2::new(x, y)
}

fn pixels(metres: Vec2) -> (f64, f64) {
    ((metres.x * PIXELS_PER_METRE).into(), (metres.y * PIXELS_PER_METRE).into())
}
