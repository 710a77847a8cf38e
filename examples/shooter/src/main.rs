//! A top-down hitscan game, which shows what it takes for a hit on the screen to be a hit.

mod bot;
mod rules;
mod screen;
mod table;
#[cfg(feature = "window")]
mod window;

use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, value_parser};
use rollstep::transport::Conditions;

/// Counts the hits on screen that the server denies, for five ways of drawing other players.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    /// The seconds of play for each row, in virtual time
    #[arg(long, default_value_t = 60, value_parser = value_parser!(u64).range(1..=3600))]
    seconds: u64,
    /// Decides what the bots and the network do
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Play against bots in a window, which shows where the server judged each shot
    Play {
        #[command(flatten)]
        link: LinkArgs,
        /// Send each client only the fighters that are near its own
        #[arg(long)]
        views: bool,
    },
}

#[derive(Args, Clone, Copy)]
struct LinkArgs {
    /// The mean round trip, in milliseconds
    #[arg(long, default_value_t = 150, value_parser = value_parser!(u64).range(..=1000))]
    lag: u64,
    /// The percentage of datagrams that are lost, each way
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u8).range(..=50))]
    loss: u8,
    /// By how many milliseconds the delay varies, each way
    #[arg(long, default_value_t = 0, value_parser = value_parser!(u64).range(..=500))]
    jitter: u64,
}

fn one_way(LinkArgs { lag, loss, jitter }: LinkArgs) -> Conditions {
    let least = Duration::from_millis(lag.saturating_sub(jitter)) / 2;
    Conditions::new()
        .delay(least)
        .jitter(Duration::from_millis(jitter))
        .loss(f64::from(loss) / 100.0)
}

fn run(cli: Cli) -> Result<(), Box<dyn Error>> {
    match cli.command {
        None => Ok(table::print(cli.seed, Duration::from_secs(cli.seconds))?),
        #[cfg(feature = "window")]
        Some(Command::Play { link, views }) => window::play(one_way(link), views),
        #[cfg(not(feature = "window"))]
        Some(Command::Play { .. }) => Err("this build lacks the feature `window`".into()),
    }
}

fn main() -> ExitCode {
    let Err(error) = run(Cli::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
