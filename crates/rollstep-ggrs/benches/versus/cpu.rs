//! CPU and allocations with small states, in virtual time.

use cpu_time::ThreadTime;

use crate::allocator;
use crate::report::Report;
use crate::rig::{ArenaScript, LIBRARIES, Library, Match, Plain, Setup, Workload};

const ROUNDS: usize = 21;

/// Plays so many frames, and returns the ticks of all machines together.
pub(crate) type Contender = Box<dyn FnMut(u64) -> u64>;

pub(crate) fn tiny(report: &mut Report) {
    report.heading(
        "CPU with a tiny game",
        "In µs, with a 32-byte state. Only Rollstep ever encrypts.",
    );
    for players in [2, 8] {
        let setup = Setup::new(players);
        let times = race(contenders(&Plain::tiny(), setup), 48_000 / (players * players) as u64);
        report.row(&format!("CPU, {players} players"), times);
    }
    for players in [2, 8] {
        let setup = Setup { is_encrypted: true, ..Setup::new(players) };
        let times = race(contenders(&Plain::tiny(), setup), 12_000 / (players * players) as u64);
        report.row(&format!("CPU, {players} players, encrypted"), times);
    }
}

pub(crate) fn analog(report: &mut Report) {
    report.heading(
        "CPU with analog input",
        "In µs, with a stick that moves on every tick, so that every tick rolls back.",
    );
    for players in [2, 8] {
        let frames = 24_000 / (players * players) as u64;
        let times = race(contenders(&Plain::analog(), Setup::new(players)), frames);
        report.row(&format!("CPU, analog, {players} players"), times);
    }
}

pub(crate) fn arena(report: &mut Report) {
    const FRAMES: u64 = 100;
    report.heading(
        "CPU with the arena",
        "In µs, for the arena with 200 monsters and recorded bots, its steps included. fortress\n\
         can't be told that a press does not repeat.",
    );
    for players in [2, 8] {
        let script = ArenaScript::record(players, 200, ROUNDS as u64 * FRAMES + 600);
        let times = race(contenders(&script, Setup::new(players)), FRAMES);
        report.row(&format!("CPU, arena, {players} players"), times);
    }
}

pub(crate) fn allocations(report: &mut Report) {
    report.heading("Allocations", "In a minute of steady play, after a minute to warm up.");
    for players in [2, 8] {
        let counts = contenders(&Plain::tiny(), Setup::new(players)).map(|mut play| {
            play(3600);
            let before = allocator::count();
            let ticks = play(3600);
            (allocator::count() - before) as f64 / ticks as f64
        });
        report.row(&format!("Allocations, {players} players"), counts);
    }
}

pub(crate) fn contenders(workload: &impl Workload, setup: Setup) -> [Contender; 3] {
    LIBRARIES.map(|library| contender(library, workload, setup))
}

pub(crate) fn contender(library: Library, workload: &impl Workload, setup: Setup) -> Contender {
    let mut game = Match::start(library, workload, setup.tuned_for(library));
    Box::new(move |frames| {
        game.play(frames);
        let (progress, _) = game.take_counts();
        assert!(progress.ticks * 100 >= progress.frames * 90, "{library:?}: {progress:?}");
        progress.ticks
    })
}

/// Each contender's CPU time per tick and machine, in µs.
pub(crate) fn race<const N: usize>(mut contenders: [Contender; N], frames: u64) -> [f64; N] {
    let mut times = [[0.0; ROUNDS]; N];
    for round in 0..ROUNDS {
        for (play, times) in contenders.iter_mut().zip(&mut times) {
            let start = ThreadTime::now();
            let ticks = play(frames);
            times[round] = start.elapsed().as_secs_f64() * 1e6 / ticks as f64;
        }
    }
    times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    })
}
