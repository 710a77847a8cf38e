//! CPU and memory with large states, in virtual time.

use cpu_time::ThreadTime;

use crate::allocator;
use crate::cpu::{contender, contenders, race};
use crate::report::Report;
use crate::rig::{Library, Match, Plain, Setup, TICK_RATE};

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;
/// Of the 256 in a megabyte.
const CHANGING_PAGES: usize = 3;
const SECOND: u64 = TICK_RATE as u64;

pub(crate) fn growth(report: &mut Report) {
    report.heading(
        "CPU as the state grows",
        "In µs, for plain data in a `Vec`, with a step that costs next to nothing.",
    );
    let cases = [
        ("1 KB, 2 players", KB, 2, 3000),
        ("100 KB, 2 players", 100 * KB, 2, 500),
        ("1 MB, 2 players", MB, 2, 100),
        ("10 MB, 2 players", 10 * MB, 2, 10),
        ("1 MB, 8 players", MB, 8, 10),
    ];
    for (name, bytes, players, frames) in cases {
        report.row(name, race(contenders(&Plain::new(bytes), Setup::new(players)), frames));
    }
}

pub(crate) fn sparse(report: &mut Report) {
    report.heading(
        "1 MB that all changes",
        "All three save sparsely, and hash equally often. The step changes every byte. CPU is in µs.",
    );
    for (players, frames, hash_interval) in [(2, 60, 4), (8, 10, 2)] {
        let setup = Setup { sparse: Some(hash_interval), ..Setup::new(players) };
        let times = race(contenders(&Plain::new(MB).all_changing(), setup), frames);
        report.row(&format!("CPU, {players} players"), times);
        for (work, counts) in ["Steps", "Saves", "Loads", "Hashes"].iter().zip(work_per_tick(setup))
        {
            report.row(&format!("{work}, {players} players"), counts);
        }
    }
}

pub(crate) fn paged(report: &mut Report) {
    report.heading(
        "A large state of which little changes",
        "In µs, with 2 players. Each step changes 3 pages of 4 KiB, which is 1.2% of 1 MB. Rollstep's\n\
         game has them in `Paged`, and hashes every tick.",
    );
    let (dense, sparse) = (Setup::new(2), Setup { sparse: Some(1), ..Setup::new(2) });
    for (size, bytes, frames) in [("1 MB", MB, 200), ("10 MB", 10 * MB, 40)] {
        let flat = Plain::new(bytes).changing_pages(CHANGING_PAGES);
        let paged = flat.clone().paged();
        let all = [
            contender(Library::Rollstep, &paged, dense),
            contender(Library::Ggrs, &flat, sparse),
            contender(Library::Fortress, &flat, sparse),
        ];
        report.row(&format!("{size}, the others saving a `Vec` sparsely"), race(all, frames));
        let times = race(contenders(&paged, dense), 1000);
        report.row(&format!("{size}, the others with `Paged` too"), times);
    }
}

pub(crate) fn memory(report: &mut Report) {
    report.own_heading(
        "Memory and repairs with 10 MB",
        "Rollstep alone, with 2 players and 3 pages that change per step. Memory is the peak of a\n\
         machine's heap, its world included, in copies of the state. A repair's CPU is both machines'.",
        ["In play", "Through a 1 s outage", "A repair, ms"],
    );
    let flat = Plain::new(10 * MB).changing_pages(CHANGING_PAGES);
    let cases = [
        ("`Vec`", flat.clone(), None),
        ("`Vec`, with a `save_interval`", flat.clone(), Some(1)),
        ("`Paged`", flat.paged(), None),
    ];
    for (name, workload, sparse) in cases {
        let before = allocator::restart_peak();
        let mut game =
            Match::start(Library::Rollstep, &workload, Setup { sparse, ..Setup::new(2) });
        let copies = || (allocator::peak() - before) as f64 / (2 * 10 * MB) as f64;
        allocator::restart_peak();
        game.play(2 * SECOND);
        let in_play = copies();
        game.lose_all_for(SECOND);
        game.play(4 * SECOND);
        report.own_row(name, [in_play, copies(), repair_ms(&mut game)]);
    }
}

/// What a repair adds to the frames that it takes: the median of five.
fn repair_ms(game: &mut Match) -> f64 {
    let mut costs = [0.0; 5].map(|_| {
        // The budget for repairs has to recover.
        game.play(4 * SECOND);
        let start = ThreadTime::now();
        let frames = game.repair();
        let (repair, start) = (start.elapsed(), ThreadTime::now());
        game.play(frames);
        (repair.as_secs_f64() - start.elapsed().as_secs_f64()) * 1e3
    });
    costs.sort_by(f64::total_cmp);
    costs[2]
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
