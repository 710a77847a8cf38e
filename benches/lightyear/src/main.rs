//! Prints what replicating 200 entities costs the servers of lightyear and Rollstep.

mod components;
mod measure;
mod relay;
mod with_lightyear;
mod with_rollstep;
mod workload;

use std::time::Duration;

use components::{Packed, Plain, Quantised, Whole};
use measure::{Match, measure};
use with_lightyear::{diffs, values};
use with_rollstep::{Centimetres, views};
use workload::Thing;
use workload::Workload::{self, Empty, Moving, Resting};

const CLIENTS: [usize; 3] = [1, 16, 64];
const RUNS: usize = 3;

/// Starts a server for so many clients.
type Host = fn(Workload, usize) -> Box<dyn Match>;

const ROWS: &[(&str, Host, Workload)] = &[
    ("lightyear, untuned", values::<Plain, false>, Moving),
    ("lightyear, lossless", values::<Packed, false>, Moving),
    ("lightyear, lossless, diffs, LZ4", diffs::<Packed, true>, Moving),
    ("lightyear, 1 cm", values::<Quantised, false>, Moving),
    ("lightyear, 1 cm, diffs, LZ4", diffs::<Quantised, true>, Moving),
    ("lightyear, lossless, as one entity", values::<Whole<Packed>, false>, Moving),
    ("lightyear, 1 cm, as one entity", values::<Whole<Quantised>, false>, Moving),
    ("lightyear, 1 cm, as one entity, diffs", diffs::<Whole<Quantised>, false>, Moving),
    ("lightyear, at rest", values::<Plain, false>, Resting),
    ("lightyear, no entities", values::<Plain, false>, Empty),
    ("Rollstep, lossless", views::<Thing>, Moving),
    ("Rollstep, 1 cm", views::<Centimetres>, Moving),
    ("Rollstep, at rest", views::<Thing>, Resting),
    ("Rollstep, no entities", views::<Thing>, Empty),
];

fn main() {
    let filter = std::env::args().nth(1).unwrap_or_default();
    let rows: Vec<_> = ROWS.iter().filter(|(name, ..)| name.contains(&filter)).collect();
    assert!(!rows.is_empty(), "no row's name contains {filter:?}");
    let mut results = vec![[(0.0, Duration::MAX); CLIENTS.len()]; rows.len()];
    // The rows take turns, so that a busy spell does not spoil all runs of one.
    for run in 1..=RUNS {
        eprintln!("Run {run} of {RUNS}");
        for ((_, host, workload), cells) in rows.iter().zip(&mut results) {
            for (clients, cell) in CLIENTS.into_iter().zip(cells) {
                let (bytes, cpu) = measure(&mut *host(*workload, clients), *workload, clients, 0);
                *cell = (bytes, cpu.min(cell.1));
            }
        }
    }

    println!("| | Bytes, 1 client | 16 | 64 | 1, at 100 ms | CPU in µs, 1 client | 16 | 64 |");
    println!("|---|{}", "--:|".repeat(7));
    for ((name, host, workload), cells) in rows.iter().zip(results) {
        let (delayed, _) = measure(&mut *host(*workload, 1), *workload, 1, 3);
        let bytes = cells.map(|(bytes, _)| format!("{bytes:5.2}")).join(" | ");
        let cpu = cells.map(|(_, cpu)| format!("{:5}", cpu.as_micros())).join(" | ");
        println!("| {name:37} | {bytes} | {delayed:5.2} | {cpu} |");
    }
}
