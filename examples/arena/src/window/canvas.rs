//! Colours, and shapes that are measured in the world's metres.

use macroquad::prelude::*;

pub(super) const INK: Color = Color::from_hex(0x0d1017);
pub(super) const PAPER: Color = Color::from_hex(0xe9edf2);
pub(super) const MUTED: Color = Color::from_hex(0x93a0b4);
pub(super) const COIN: Color = Color::from_hex(0xffd35c);
pub(super) const BLOOD: Color = Color::from_hex(0xff5d62);
pub(super) const LEAF: Color = Color::from_hex(0x7ee08a);
pub(super) const ICE: Color = Color::from_hex(0x6fd3ff);
pub(super) const VIOLET: Color = Color::from_hex(0xc79bff);

const METRES_HIGH: f32 = 16.0;

pub(super) fn faded(color: Color, opacity: f32) -> Color {
    Color { a: color.a * opacity, ..color }
}

pub(super) fn mixed(from: Color, to: Color, share: f32) -> Color {
    Color::from_vec(from.to_vec().lerp(to.to_vec(), share))
}

pub(super) fn point(place: impl Into<[f32; 2]>) -> Vec2 {
    Vec2::from_array(place.into())
}

pub(super) fn place(point: Vec2) -> arena_rules::Vec2 {
    arena_rules::Vec2::new(point.x, point.y)
}

/// Writes `text` centred on a point of the screen.
pub(super) fn centred_text(text: &str, at: Vec2, size: u16, color: Color) {
    let left = (at.x - measure_text(text, None, size, 1.0).width / 2.0).round();
    draw_text(text, left + 1.0, at.y.round() + 1.0, size.into(), faded(INK, color.a));
    draw_text(text, left, at.y.round(), size.into(), color);
}

/// The window, looking at `centre`.
#[derive(Clone, Copy, Default)]
pub(super) struct Canvas {
    pub(super) centre: Vec2,
}

impl Canvas {
    fn scale(self) -> f32 {
        screen_height().max(1.0) / METRES_HIGH
    }

    fn half_screen(self) -> Vec2 {
        vec2(screen_width(), screen_height()) / 2.0
    }

    pub(super) fn to_screen(self, at: Vec2) -> Vec2 {
        (at - self.centre) * self.scale() + self.half_screen()
    }

    pub(super) fn to_world(self, pixel: Vec2) -> Vec2 {
        (pixel - self.half_screen()) / self.scale() + self.centre
    }

    /// What is in view, and a margin for things that reach into it.
    pub(super) fn area(self) -> Rect {
        let half = self.half_screen() / self.scale() + 2.0;
        Rect::new(self.centre.x - half.x, self.centre.y - half.y, half.x * 2.0, half.y * 2.0)
    }

    pub(super) fn polygon(self, at: Vec2, sides: u8, radius: f32, angle: f32, color: Color) {
        let at = self.to_screen(at);
        draw_poly(at.x, at.y, sides, radius * self.scale(), angle.to_degrees(), color);
    }

    pub(super) fn disc(self, at: Vec2, radius: f32, color: Color) {
        self.polygon(at, if radius < 0.2 { 10 } else { 28 }, radius, 0.0, color);
    }

    pub(super) fn ring(self, at: Vec2, radius: f32, color: Color) {
        let at = self.to_screen(at);
        draw_poly_lines(at.x, at.y, 28, radius * self.scale(), 0.0, 1.5, color);
    }

    pub(super) fn line(self, from: Vec2, to: Vec2, width: f32, color: Color) {
        let (from, to) = (self.to_screen(from), self.to_screen(to));
        draw_line(from.x, from.y, to.x, to.y, width * self.scale(), color);
    }

    pub(super) fn triangle(self, corners: [Vec2; 3], color: Color) {
        let [a, b, c] = corners.map(|corner| self.to_screen(corner));
        draw_triangle(a, b, c, color);
    }

    pub(super) fn rectangle(self, corner: Vec2, size: Vec2, color: Color) {
        let (corner, size) = (self.to_screen(corner), size * self.scale());
        draw_rectangle(corner.x, corner.y, size.x, size.y, color);
    }

    /// A slice of a disc that spreads `spread` radians to either side of `angle`.
    pub(super) fn wedge(self, at: Vec2, radius: f32, angle: f32, spread: f32, color: Color) {
        let rim = |step: i8| at + Vec2::from_angle(angle + spread * f32::from(step) / 8.0) * radius;
        (-8..8).for_each(|step| self.triangle([at, rim(step), rim(step + 1)], color));
    }
}
