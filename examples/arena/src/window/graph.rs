//! The last ten seconds of the link, as a graph.

use std::collections::VecDeque;
use std::time::Duration;

use arena_rules::Arena;
use macroquad::prelude::*;
use rollstep::transport::Transport;
use rollstep::{Session, Stats};

use super::canvas::{BLOOD, COIN, ICE, LEAF, MUTED, VIOLET, faded};
use super::hud::{panel, text};

const PERIOD: Duration = Duration::from_millis(100);
const SAMPLES: usize = 100;
const BAR_WIDTH: f32 = 2.0;
const ROW_HEIGHT: f32 = 26.0;
const LABEL_WIDTH: f32 = 168.0;

struct Series {
    name: &'static str,
    unit: &'static str,
    color: Color,
    /// The value of a full bar, unless a sample is higher.
    scale: f32,
    /// Whether the label adds the samples up. Otherwise it shows the highest of the last second.
    is_count: bool,
}

const SERIES: [Series; 5] = [
    Series { name: "round trip", unit: " ms", color: ICE, scale: 300.0, is_count: false },
    Series { name: "input delay", unit: " ticks", color: LEAF, scale: 15.0, is_count: false },
    Series { name: "rollback", unit: " ticks", color: COIN, scale: 15.0, is_count: false },
    Series { name: "stalls", unit: " ticks", color: BLOOD, scale: 6.0, is_count: true },
    Series { name: "repairs", unit: "", color: VIOLET, scale: 1.0, is_count: true },
];

#[derive(Default)]
pub(super) struct Graph {
    samples: VecDeque<[f32; SERIES.len()]>,
    since_sample: Duration,
    last: Stats,
}

impl Graph {
    pub(super) fn follow(&mut self, session: &Session<Arena, impl Transport>, elapsed: Duration) {
        self.since_sample += elapsed;
        if self.since_sample < PERIOD {
            return;
        }
        self.since_sample = (self.since_sample - PERIOD).min(PERIOD);
        let stats = session.stats();
        let last = std::mem::replace(&mut self.last, stats);
        let growth = |count: fn(&Stats) -> u64| count(&stats).saturating_sub(count(&last)) as f32;
        let round_trip = session.peers().map(|peer| peer.round_trip).max().unwrap_or_default();
        if self.samples.len() == SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back([
            round_trip.as_secs_f32() * 1000.0,
            session.input_delay() as f32,
            growth(|it| it.resimulated_ticks) / growth(|it| it.rollbacks).max(1.0),
            growth(|it| it.stalled_ticks),
            growth(|it| it.repairs),
        ]);
    }

    pub(super) fn draw(&self) {
        let width = LABEL_WIDTH + SAMPLES as f32 * BAR_WIDTH;
        let size = vec2(width, ROW_HEIGHT * SERIES.len() as f32);
        let corner = panel(vec2(1.0, 1.0), size);
        for (row, series) in SERIES.iter().enumerate() {
            let floor = corner.y + ROW_HEIGHT * (row + 1) as f32 - 3.0;
            let newest_first = || self.samples.iter().rev().map(|sample| sample[row]);
            let figure: f32 = if series.is_count {
                newest_first().fold(0.0, |sum, value| sum + value)
            } else {
                newest_first().take(10).fold(0.0, f32::max)
            };
            text(series.name, vec2(corner.x, floor - 4.0), MUTED);
            let label = format!("{figure:.0}{}", series.unit);
            text(&label, vec2(corner.x + 94.0, floor - 4.0), series.color);
            let (left, track) = (corner.x + LABEL_WIDTH, width - LABEL_WIDTH);
            draw_rectangle(left, floor, track, 1.0, faded(series.color, 0.35));
            let scale = newest_first().fold(series.scale, f32::max);
            for (value, age) in newest_first().zip(1_u8..) {
                let height = value / scale * (ROW_HEIGHT - 6.0);
                let x = corner.x + width - f32::from(age) * BAR_WIDTH;
                draw_rectangle(x, floor - height, BAR_WIDTH, height, faded(series.color, 0.85));
            }
        }
    }
}
