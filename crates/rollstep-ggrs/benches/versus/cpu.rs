//! The groups that run in virtual time: CPU and allocations.

use cpu_time::ThreadTime;

use crate::allocator;
use crate::floor::Floor;
use crate::report::{Report, Target};
use crate::rig::{ArenaScript, LIBRARIES, Match, Plain, Setup, Workload};

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;
const ROUNDS: usize = 21;

/// Plays so many frames, and returns the ticks of all machines together.
type Contender = Box<dyn FnMut(u64) -> u64>;

pub(crate) fn tiny(report: &mut Report) {
    report.heading(
        "CPU with a tiny game",
        "In µs, with a 32-byte state. Only Rollstep ever encrypts.",
    );
    for players in [2, 8] {
        let setup = Setup::new(players);
        let times = race(contenders(&Plain::tiny(), setup), 48_000 / (players * players) as u64);
        report.row(&format!("CPU, {players} players"), times, Target::Ratio(0.2));
    }
    for players in [2, 8] {
        let setup = Setup { is_encrypted: true, ..Setup::new(players) };
        let times = race(contenders(&Plain::tiny(), setup), 12_000 / (players * players) as u64);
        report.row(&format!("CPU, {players} players, encrypted"), times, Target::None);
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
        report.row(&format!("CPU, analog, {players} players"), times, Target::None);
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
        report.row(&format!("CPU, arena, {players} players"), times, Target::None);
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
        report.row(&format!("Allocations, {players} players"), counts, Target::AtMost(0.0));
    }
}

pub(crate) fn large(report: &mut Report) {
    report.heading(
        "CPU with 1 MB of plain state",
        "In µs. The floor is one copy and one hash per tick, and a load per rollback. Sparse saving\n\
         skips most saves and with them most hashes, while Rollstep beside it checks every tick.",
    );
    for (players, frames, most) in [(2, 100, 1.0), (8, 10, 0.75)] {
        let (workload, setup) = (Plain::new(MB), Setup::new(players));
        let ([ours, ggrs, fortress], floor) = race_with_floor(&workload, setup, frames);
        let name = format!("1 MB, {players} players");
        report.row(&format!("CPU, {name}"), [ours, ggrs, fortress], Target::Ratio(most));
        report.row(
            &format!("Multiple of the floor of {floor:.0} µs, {players} players"),
            [ours, ggrs, fortress].map(|time| time / floor),
            if players == 2 { Target::AtMost(1.15) } else { Target::None },
        );
        for (work, counts) in ["Steps", "Saves", "Loads", "Hashes"].iter().zip(work_per_tick(setup))
        {
            report.row(&format!("{work}, {players} players"), counts, Target::None);
        }
        let sparse = race(contenders(&workload, Setup { is_sparse: true, ..setup }), frames);
        report.row(
            &format!("CPU, {players} players, the others saving sparsely"),
            sparse,
            Target::None,
        );
    }
}

pub(crate) fn growth(report: &mut Report) {
    report.heading("CPU as the state grows", "In µs, with 2 players.");
    let sizes = [
        ("1 KB", KB, 3000),
        ("10 KB", 10 * KB, 2000),
        ("100 KB", 100 * KB, 500),
        ("1 MB", MB, 50),
        ("10 MB", 10 * MB, 10),
    ];
    for (size, bytes, frames) in sizes {
        let (times, floor) = race_with_floor(&Plain::new(bytes), Setup::new(2), frames);
        let name =
            format!("{size}: Rollstep is at {:.2}× the floor of {floor:.2}", times[0] / floor);
        report.row(&name, times, Target::None);
    }
}

fn contenders(workload: &impl Workload, setup: Setup) -> [Contender; 3] {
    LIBRARIES.map(|library| {
        let mut game = Match::start(library, workload, setup.tuned_for(library));
        Box::new(move |frames| {
            game.play(frames);
            let (progress, _) = game.take_counts();
            assert!(progress.ticks * 100 >= progress.frames * 90, "{library:?}: {progress:?}");
            progress.ticks
        }) as Contender
    })
}

/// Each contender's CPU time per tick and machine, in µs.
fn race<const N: usize>(mut contenders: [Contender; N], frames: u64) -> [f64; N] {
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

fn race_with_floor(workload: &Plain, setup: Setup, frames: u64) -> ([f64; 3], f64) {
    let [ours, ggrs, fortress] = contenders(workload, setup);
    let mut floor = Floor::new(workload, setup.players);
    let all = [ours, ggrs, fortress, Box::new(move |frames| floor.play(frames))];
    let [times @ .., floor] = race(all, frames);
    (times, floor)
}

/// The steps, saves, loads and hashes of each library. They don't depend on the state's size.
fn work_per_tick(setup: Setup) -> [[f64; 3]; 4] {
    let workload = Plain::tiny();
    let work = contenders(&workload, setup).map(|mut play| {
        workload.take_work();
        let (ticks, work) = (play(600), workload.take_work());
        [work.steps, work.saves, work.loads, work.hashes].map(|count| count as f64 / ticks as f64)
    });
    [0, 1, 2, 3].map(|kind| work.map(|counts| counts[kind]))
}
