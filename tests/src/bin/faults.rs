//! Runs the fault simulator over many seeds, or repeats one.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clap::Parser;
use rollstep_tests::{run_seed, run_view_seed};

/// Plays matches with injected faults, in virtual time.
#[derive(Parser)]
struct Args {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds to run
    #[arg(long, default_value_t = 1)]
    count: u64,
    /// How many to run at once [default: one for each core]
    #[arg(long)]
    threads: Option<std::num::NonZeroUsize>,
    /// Play matches with views
    #[arg(long)]
    views: bool,
    /// Print the engine's log
    #[arg(long)]
    log: bool,
}

fn main() -> ExitCode {
    let args = Args::parse();
    if args.log {
        tracing_subscriber::fmt()
            .without_time()
            .with_max_level(tracing_subscriber::filter::LevelFilter::DEBUG)
            .init();
    }
    let [next, failures, faults, finished, seconds] = [0; 5].map(AtomicU64::new);
    let run = if args.views { run_view_seed } else { run_seed };
    let work = || {
        for offset in std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&offset| offset < args.count)
        {
            match run(args.seed.wrapping_add(offset)) {
                Ok(summary) => {
                    faults.fetch_add(summary.faults.into(), Relaxed);
                    finished.fetch_add((summary.matches > 0).into(), Relaxed);
                    seconds.fetch_add(summary.duration.as_secs(), Relaxed);
                }
                Err(failure) => {
                    failures.fetch_add(1, Relaxed);
                    // The whole story is one command away.
                    let lines: Vec<_> = failure.lines().collect();
                    let shown =
                        if args.count > 1 { vec![lines[0], lines[lines.len() - 1]] } else { lines };
                    println!("{}", shown.join("\n"));
                }
            }
        }
    };
    let threads = args.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
    let [failures, faults, finished, seconds] =
        [failures, faults, finished, seconds].map(AtomicU64::into_inner);
    println!(
        "{} seeds, {failures} failed; {faults} faults in {seconds} s of play; {finished} matches survived theirs",
        args.count
    );
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
