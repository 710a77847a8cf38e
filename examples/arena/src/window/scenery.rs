//! The ground, its walls and its rocks, and the fog over them.

use arena_rules::{Rock, SIGHT, Terrain};
use macroquad::prelude::*;
use rollstep::determinism::{Rng, hash};

use super::canvas::{Canvas, INK, PAPER, faded, mixed, place, point};

const TILE: f32 = 2.0;
const WALL: f32 = 0.5;
const MOSS: [Color; 2] = [Color::from_hex(0x22352f), Color::from_hex(0x283d34)];
const GRASS: Color = Color::from_hex(0x3d5c45);
const STONE: Color = Color::from_hex(0x566173);

pub(super) fn draw(canvas: Canvas, terrain: Terrain) {
    clear_background(INK);
    let (area, size) = (canvas.area(), terrain.size());
    for side in [-WALL, size] {
        let (corner, extent) = (vec2(side, -WALL), vec2(WALL, size + 2.0 * WALL));
        canvas.rectangle(corner, extent, mixed(STONE, INK, 0.35));
        canvas.rectangle(corner.yx(), extent.yx(), mixed(STONE, INK, 0.35));
    }
    let tiles = |from: f32, to: f32| (from / TILE) as u32..(to.min(size) / TILE).ceil() as u32;
    for y in tiles(area.top(), area.bottom()) {
        tiles(area.left(), area.right()).for_each(|x| draw_tile(canvas, x, y));
    }
    for rock in terrain.rocks(place(area.point()), place(area.point() + area.size())) {
        draw_rock(canvas, rock);
    }
}

/// Darkens what a hero at `eye` can't see, in layers that give it a soft edge.
pub(super) fn draw_fog(canvas: Canvas, eye: Vec2) {
    let (centre, outwards) = (canvas.to_screen(eye), 2.0 * (screen_width() + screen_height()));
    for layer in 0..8_u8 {
        let edge = canvas.to_screen(eye + Vec2::X * (SIGHT - 0.25 * f32::from(layer)));
        draw_arc(centre.x, centre.y, 96, edge.x - centre.x, 0.0, outwards, 360.0, faded(INK, 0.22));
    }
}

fn draw_tile(canvas: Canvas, x: u32, y: u32) {
    let mut rng = Rng::new(hash(&(x, y)));
    let corner = vec2(x as f32, y as f32) * TILE;
    canvas.rectangle(corner, Vec2::splat(TILE), mixed(MOSS[0], MOSS[1], rng.unit_f32()));
    for _ in 0..2 {
        let root = corner + 0.25 + vec2(rng.unit_f32(), rng.unit_f32()) * (TILE - 0.5);
        match rng.range(0..10) {
            0..6 => [-0.1, 0.0, 0.1].into_iter().for_each(|lean: f32| {
                canvas.line(root, root + vec2(lean, lean.abs() * 0.6 - 0.22), 0.04, GRASS);
            }),
            6 => canvas.polygon(root, 5, 0.09, rng.unit_f32(), faded(STONE, 0.6)),
            7 => canvas.disc(root, 0.05, faded(PAPER, 0.35)),
            _ => {}
        }
    }
}

fn draw_rock(canvas: Canvas, Rock { position, radius }: Rock) {
    let (at, angle) = (point(position), position.x * 7.0);
    canvas.polygon(at + vec2(0.15, 0.22), 8, radius * 1.08, angle, faded(INK, 0.45));
    canvas.polygon(at, 8, radius * 1.04, angle, mixed(STONE, INK, 0.3));
    canvas.polygon(at - radius * 0.1, 7, radius * 0.8, angle + 0.3, STONE);
    canvas.polygon(at - radius * 0.22, 5, radius * 0.42, angle, mixed(STONE, PAPER, 0.15));
}
