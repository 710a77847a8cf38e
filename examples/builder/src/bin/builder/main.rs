//! Plays scripted editors against a server, over loopback UDP with lag.

mod demo;
mod desk;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, io};

use builder::{MAX_OBJECTS, SITE, Svg};
use clap::{Parser, value_parser};

/// Scripted editors share a rail map on a server, and one of them joins late. Writes the map as an
/// SVG, and fails if any copy of it differs.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// Objects in the map at the start
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u32).range(..=MAX_OBJECTS as i64))]
    objects: u32,
    /// Editors, including the one who joins late
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u8).range(2..=8))]
    editors: u8,
    /// Seconds of editing before the late join, and again after it
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u64).range(1..=600))]
    seconds: u64,
    /// The round trip to the server, in milliseconds
    #[arg(long, default_value_t = 120, value_parser = value_parser!(u64).range(..=500))]
    round_trip: u64,
    /// Datagrams lost, in percent
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u8).range(..=20))]
    loss: u8,
    /// Picks the map and the editors' choices
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Where to write the picture
    #[arg(long, default_value = "builder-map.svg")]
    out: PathBuf,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("cannot open a socket: {0}")]
    Socket(io::Error),
    #[error("{0}")]
    Session(#[from] rollstep::Error),
    #[error("cannot write {0:?}: {1}")]
    Picture(PathBuf, io::Error),
    #[error("cannot print the report: {0}")]
    Report(io::Error),
    #[error("the map of editor {0} differs from the server's: {1}")]
    Differs(usize, String),
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("builder: {failure}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Result<(), Failure> {
    let (map, desks) = demo::play(args)?;
    let latecomer = &desks[desks.len() - 1];
    let picture = Svg { map: &latecomer.map, close_up: SITE, trains: &latecomer.trains };
    fs::write(&args.out, picture.to_string())
        .map_err(|error| Failure::Picture(args.out.clone(), error))?;
    for (number, desk) in (1..).zip(&desks) {
        if let Some(difference) = desk.difference_from(&map) {
            return Err(Failure::Differs(number, difference));
        }
    }
    report::write(&mut io::stdout().lock(), &map, &desks, &args.out).map_err(Failure::Report)
}
