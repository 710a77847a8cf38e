//! Rollstep, ggrs and fortress-rollback side by side.
//!
//! `cargo bench -p rollstep-ggrs --bench versus -- [GROUP]...` runs the groups whose names contain
//! one of the arguments, or all of them. It prints tables for `docs/benchmarks.md`.

mod allocator;
mod cpu;
mod large;
mod real_time;
mod report;
mod rig;

use std::env::consts::{ARCH, OS};
use std::process::ExitCode;

use self::report::Report;

type Group = (&'static str, fn(&mut Report));

const GROUPS: [Group; 11] = [
    ("tiny", cpu::tiny),
    ("analog", cpu::analog),
    ("arena", cpu::arena),
    ("allocations", cpu::allocations),
    ("growth", large::growth),
    ("sparse", large::sparse),
    ("paged", large::paged),
    ("memory", large::memory),
    ("traffic", real_time::traffic),
    ("lockstep", real_time::lockstep),
    ("narrow", real_time::narrow),
];

fn main() -> ExitCode {
    let (flags, filters): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
    // `cargo test --all-targets` runs this too, without optimisation.
    if !flags.iter().any(|flag| flag == "--bench") {
        return ExitCode::SUCCESS;
    }
    let names = GROUPS.map(|(name, _)| name);
    if let Some(unknown) = filters.iter().find(|f| !names.iter().any(|name| name.contains(*f))) {
        eprintln!("no group matches {unknown:?}: there are {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    println!("Measured on {}.", hardware());
    let mut report = Report::default();
    for (name, run) in GROUPS {
        if filters.is_empty() || filters.iter().any(|filter| name.contains(filter)) {
            run(&mut report);
        }
    }
    report.summarise();
    ExitCode::SUCCESS
}

fn hardware() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let model = model.map_or("a processor of unknown make", |(_, model)| model);
    format!("{model} ({ARCH}, {cores} logical cores) under {OS}")
}
