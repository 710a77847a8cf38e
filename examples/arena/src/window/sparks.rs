//! The short animations of effects.

use std::collections::VecDeque;
use std::time::Duration;

use arena_rules::{Happening, Id, Prize};
use macroquad::prelude::*;
use rollstep::{EffectEvent, EffectId};

use super::canvas::{BLOOD, COIN, Canvas, LEAF, MUTED, PAPER, centred_text, faded, point};

const LIFE: Duration = Duration::from_millis(700);
const MAX_SPARKS: usize = 256;

struct Spark {
    id: EffectId,
    happening: Happening,
    age: Duration,
}

/// Oldest first.
#[derive(Default)]
pub(super) struct Sparks(VecDeque<Spark>);

impl Sparks {
    pub(super) fn handle(&mut self, event: &EffectEvent<Happening>) {
        match event {
            EffectEvent::Show(effect) => {
                if self.0.len() == MAX_SPARKS {
                    self.0.pop_front();
                }
                self.0.push_back(Spark {
                    id: effect.id,
                    happening: effect.value,
                    age: Duration::ZERO,
                });
            }
            EffectEvent::Cancel(effect) => self.0.retain(|spark| spark.id != effect.id),
            _ => {}
        }
    }

    pub(super) fn advance(&mut self, elapsed: Duration) {
        self.0.iter_mut().for_each(|spark| spark.age += elapsed);
        self.0.retain(|spark| spark.age < LIFE);
    }

    pub(super) fn draw(&self, canvas: Canvas, is_shown: impl Fn(Vec2) -> bool) {
        for spark in self.0.iter().filter(|spark| is_shown(point(spark.happening.place()))) {
            let progress = spark.age.div_duration_f32(LIFE);
            let label = |text: &str, at, size, color| {
                let at = canvas.to_screen(point(at) - vec2(0.0, 0.7 + progress));
                centred_text(text, at, size, faded(color, (2.5 - 2.5 * progress).min(1.0)));
            };
            match spark.happening {
                Happening::Hit { target, at, damage, .. } => {
                    let color = if matches!(target, Id::Hero(_)) { BLOOD } else { PAPER };
                    burst(canvas, point(at), 0.9, (progress * 2.0).min(1.0), color);
                    label(&damage.to_string(), at, 32, color);
                }
                Happening::Miss { at } => label("miss", at, 16, MUTED),
                Happening::Death { at, .. } => {
                    canvas.disc(point(at), 0.6, faded(BLOOD, 0.4 * (1.0 - progress)));
                    burst(canvas, point(at), 1.7, progress, BLOOD);
                }
                Happening::Pickup { at, prize: Prize::Gold(gold), .. } => {
                    label(&format!("+{gold}"), at, 32, COIN);
                }
                Happening::Pickup { at, .. } => label("healed", at, 16, LEAF),
            }
        }
    }
}

fn burst(canvas: Canvas, at: Vec2, reach: f32, progress: f32, color: Color) {
    for ray in 0..11_u8 {
        let direction = Vec2::from_angle(at.x * 9.0 + f32::from(ray) * 2.4);
        let distance = reach * progress.sqrt() * (0.5 + f32::from(ray) / 20.0);
        canvas.disc(at + direction * distance, 0.11 * (1.0 - progress), color);
    }
}
