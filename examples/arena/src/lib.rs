//! Everything around the game in `arena-rules`: the command line, bot matches and the window.
//!
//! `participant.rs` is the part that a game of one's own needs: it drives a session.

mod cli;
mod connect;
mod console;
mod demo;
mod failure;
mod headless;
#[cfg(feature = "iroh")]
mod invite;
mod lan;
mod local_match;
mod participant;
mod replay;
mod social;
mod summary;
#[cfg(feature = "window")]
mod window;

use rollstep::transport::Transport;

pub use crate::cli::Cli;
use crate::cli::Command;
pub use crate::failure::Failure;
use crate::local_match::LocalMatch;
use crate::participant::Participant;

/// Does what the command line says.
pub fn run(cli: Cli) -> Result<(), Failure> {
    let json = cli.json;
    match cli.command.unwrap_or(Command::Demo(cli::DemoArgs::default())) {
        Command::Demo(args) => demo::run(&args, json),
        Command::Host(args) => {
            let has_window = !(args.seat.bot || args.dedicated || json);
            match &args.relay {
                Some(url) => take_part(invite::host(url, &args, has_window)?, has_window, json),
                None => take_part(connect::host(&args, has_window)?, has_window, json),
            }
        }
        Command::Join(args) => {
            let has_window = !(args.seat.bot || json);
            if args.has_invite() {
                take_part(invite::join(&args)?, has_window, json)
            } else {
                take_part(connect::join(&args)?, has_window, json)
            }
        }
        Command::Find => lan::find(json),
        Command::Play(args) if json => headless::practise(LocalMatch::practice(&args, true)?),
        Command::Play(args) => window::practise(args),
        Command::Replay(args) if args.watch && !json => window::watch(&args.file),
        Command::Replay(args) => replay::check(&args.file, json),
        Command::Serve(args) => Ok(arena_server::serve(&args, json)?),
        Command::Load(args) => Ok(arena_server::load(&args, json)?),
    }
}

fn take_part(
    participant: Participant<impl Transport + 'static>,
    has_window: bool,
    json: bool,
) -> Result<(), Failure> {
    if has_window { window::take_part(participant) } else { headless::take_part(participant, json) }
}

#[cfg(not(feature = "iroh"))]
mod invite {
    use crate::cli::{HostArgs, JoinArgs};
    use crate::{Failure, Participant};

    const LACKING: &str = "relays and invites need a build with `--features iroh`";

    pub(crate) fn host(_: &str, _: &HostArgs, _: bool) -> Result<Participant, Failure> {
        Err(Failure::Usage(LACKING.to_owned()))
    }

    pub(crate) fn join(_: &JoinArgs) -> Result<Participant, Failure> {
        Err(Failure::Usage(LACKING.to_owned()))
    }
}

#[cfg(not(feature = "window"))]
mod window {
    use crate::{Failure, Participant, Transport, cli::PlayArgs};

    const NO_WINDOW: Failure = Failure::NoWindow("this build lacks the `window` feature");

    pub(crate) fn practise(_: PlayArgs) -> Result<(), Failure> {
        Err(NO_WINDOW)
    }

    pub(crate) fn watch(_: &std::path::Path) -> Result<(), Failure> {
        Err(NO_WINDOW)
    }

    pub(crate) fn take_part(_: Participant<impl Transport>) -> Result<(), Failure> {
        Err(NO_WINDOW)
    }
}
