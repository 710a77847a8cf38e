//! Measures a frame of rollstep-bevy beside one of bevy_ggrs. `docs/benchmarks.md` has the method.

mod link;
mod on_ggrs;
mod on_rollstep;
mod workload;

use std::process::ExitCode;
use std::time::Duration;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use cpu_time::ProcessTime;

use self::link::Link;
use self::workload::{STEPS, Workload};

const FRAME: Duration = Duration::from_nanos(16_666_667);
const WARM_UP: u32 = 240;
const BATCHES: usize = 15;
const BATCH: u32 = 60;
/// The most that a frame may cost, as a share of the rival's.
const BOUND: f64 = 0.75;

/// A match of two apps.
struct Side {
    apps: [App; 2],
    link: Link,
    /// The tick that an app is at. It panics if that app has desynced.
    tick: fn(&mut App) -> u64,
}

/// Per frame and app.
#[derive(Clone, Copy)]
struct Cost {
    micros: f64,
    steps: f64,
}

fn headless_app() -> App {
    let mut app = App::new();
    app.add_plugins(MinimalPlugins).insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
    app
}

impl Side {
    fn play(&mut self, frames: u32) -> Cost {
        let (began, steps) = (ProcessTime::now(), STEPS.get());
        for _ in 0..frames {
            self.link.next_frame();
            self.apps.iter_mut().for_each(App::update);
        }
        let count = f64::from(2 * frames);
        let micros = began.elapsed().as_secs_f64() * 1e6 / count;
        Cost { micros, steps: f64::from(STEPS.get() - steps) / count }
    }

    fn batch(&mut self) -> Cost {
        let before = self.apps.each_mut().map(self.tick);
        let cost = self.play(BATCH);
        for (before, after) in before.into_iter().zip(self.apps.each_mut().map(self.tick)) {
            assert!((after - before).abs_diff(BATCH.into()) <= 6, "a match has stalled");
        }
        cost
    }
}

/// The median batch of each side, for which they take turns.
fn measure<const N: usize>(mut sides: [Side; N]) -> [Cost; N] {
    sides.iter_mut().for_each(|side| _ = side.play(WARM_UP));
    let batches = Vec::from_iter((0..BATCHES).map(|_| sides.each_mut().map(Side::batch)));
    std::array::from_fn(|side| {
        let mut costs = Vec::from_iter(batches.iter().map(|batch| batch[side]));
        costs.sort_by(|a, b| a.micros.total_cmp(&b.micros));
        costs[BATCHES / 2]
    })
}

fn main() -> ExitCode {
    println!(
        "| Entities | Replaced per tick | Input changes | Rollstep | bevy_ggrs | Ratio | Steps per frame | Rollstep, smoothed |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let mut is_within_bound = true;
    for entities in [1_000, 10_000] {
        for (replaced, period) in
            [(0, u64::MAX), (0, 10), (entities / 100, 10), (entities / 100, 1)]
        {
            let workload = Workload { entities, replaced, period };
            let [ours, theirs, smoothed] = measure([
                on_rollstep::side(workload, false),
                on_ggrs::side(workload),
                on_rollstep::side(workload, true),
            ]);
            let ratio = ours.micros / theirs.micros;
            is_within_bound &= ratio <= BOUND;
            let changes = match period {
                u64::MAX => "never".to_owned(),
                1 => "every tick".to_owned(),
                _ => format!("every {period} ticks"),
            };
            println!(
                "| {entities} | {replaced} | {changes} | {:.0} µs | {:.0} µs | {ratio:.2} | {:.1} and {:.1} | {:.0} µs |",
                ours.micros, theirs.micros, ours.steps, theirs.steps, smoothed.micros,
            );
        }
    }
    if is_within_bound {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: a frame costs more than {BOUND} of bevy_ggrs's");
    ExitCode::FAILURE
}
