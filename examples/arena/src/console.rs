//! Words for what a session reports, and where they go.

use std::fmt::Display;
use std::io::{self, Write};

use rollstep::{Disconnection, Event, LeaveReason, Mode, Players, Status};
use serde::Serialize;

/// Writes a line to standard error. A match goes on if nobody reads it.
pub(crate) fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Writes a result to standard output, for people or as one line of JSON.
pub(crate) fn report(result: &(impl Display + Serialize), json: bool) -> io::Result<()> {
    let text = if json { serde_json::to_string(result)? } else { result.to_string() };
    writeln!(io::stdout(), "{text}")
}

pub(crate) fn show_invite(invite: &str) {
    let _ = writeln!(io::stdout(), "invite: {invite}");
}

pub(crate) fn hex(hash: u64) -> String {
    format!("{hash:016x}")
}

pub(crate) fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Lockstep => "lockstep",
        Mode::Predict => "predict",
        _ => "auto",
    }
}

/// Why there is no play, unless there is.
pub(crate) fn describe_status(status: Status) -> Option<String> {
    Some(match status {
        Status::Connecting => "connecting to the host".to_owned(),
        Status::Lobby { present, needed, .. } => {
            format!("waiting for players: {present} of {needed} are in")
        }
        Status::Loading { received, total, .. } => {
            format!("loading the world: {} of {} KB", received / 1000, total.div_ceil(1000))
        }
        Status::CatchingUp { behind: 0, .. } => "getting ready".to_owned(),
        Status::CatchingUp { behind, .. } => format!("catching up: {behind} ticks to go"),
        Status::Paused => "paused by the host".to_owned(),
        Status::Reconnecting => "reconnecting".to_owned(),
        Status::Ended | Status::Closed => "the match is over".to_owned(),
        _ => return None,
    })
}

pub(crate) fn describe_event(event: &Event) -> Option<String> {
    Some(match event {
        Event::Joined { player, tick, .. } => format!("tick {tick}: {player} joined"),
        Event::Left { player, tick, reason, .. } => {
            let how = match reason {
                LeaveReason::TimedOut => "timed out",
                LeaveReason::Kicked => "was removed",
                _ => "left",
            };
            format!("tick {tick}: {player} {how}")
        }
        Event::Interrupted { players, .. } => format!("nothing heard from {}", name(*players)),
        Event::Recovered { players, .. } => format!("{} is back", name(*players)),
        Event::Congestion { players, is_congested, .. } => {
            let state = if *is_congested { "congested" } else { "clear again" };
            format!("the link to {} is {state}", name(*players))
        }
        Event::Reconnecting { reason, .. } => match reason {
            Disconnection::HostSilent => "cut off: the host is silent",
            Disconnection::NoMajority => "cut off: too few players are in reach",
            _ => "cut off: the others went on",
        }
        .to_owned(),
        Event::HostChanged { players, .. } => format!("{} is the host now", name(*players)),
        Event::ModeChanged { mode, .. } => format!("switched to {}", mode_name(*mode)),
        Event::Desync { tick, .. } => format!("tick {tick}: the state differs from the host's"),
        Event::Repaired { tick, bytes, differences, .. } => {
            let cause = differences.first().map_or("nothing differed".to_owned(), |it| {
                format!("{} was {} here and {} on the host", it.path(), it.left(), it.right())
            });
            format!("tick {tick}: repaired with {bytes} bytes; {cause}")
        }
        Event::ConflictingInput { players, .. } => {
            format!("{} sent conflicting input", name(*players))
        }
        Event::RecordingStopped { reason, .. } => format!("the recording stopped: {reason}"),
        _ => return None,
    })
}

/// Each machine of an arena match has at most one player.
pub(crate) fn name(players: Players) -> String {
    players.first().map_or("the server".to_owned(), |player| player.to_string())
}
