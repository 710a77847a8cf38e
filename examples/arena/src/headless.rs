//! Plays a match without a window.

use std::mem::discriminant;
use std::thread::sleep;
use std::time::Duration;

use rollstep::transport::Transport;
use rollstep_server::Termination;

use crate::summary::Summary;
use crate::{Failure, LocalMatch, Participant, console};

/// Waking between ticks gets datagrams answered sooner.
const LONGEST_NAP: Duration = Duration::from_millis(2);
const SHORTEST_NAP: Duration = Duration::from_micros(250);

pub(crate) fn take_part(
    mut participant: Participant<impl Transport>,
    json: bool,
) -> Result<(), Failure> {
    let termination = Termination::watch()?;
    let mut last_stage = None;
    let result = loop {
        let result = participant.update(());
        participant.notices.iter().for_each(console::note);
        if result.is_err() || participant.is_done() {
            break result.map_err(Failure::from);
        }
        if termination.is_requested() {
            break Err(Failure::Stopped);
        }
        let status = participant.session.status();
        if last_stage.replace(discriminant(&status)) != Some(discriminant(&status)) {
            console::describe_status(status).into_iter().for_each(console::note);
        }
        arena_rules::stay_ready(&mut participant.session)?;
        nap(participant.session.until_next_tick());
    };
    let reported = console::report(&leave(participant), json);
    result?;
    Ok(reported?)
}

/// Says goodbye if the match is still on, which spares the others the time-out.
pub(crate) fn leave(mut participant: Participant<impl Transport>) -> Summary {
    let summary = participant.summary();
    if !participant.is_done() {
        participant.session.leave();
    }
    while !participant.is_done() && participant.update(()).is_ok() {
        nap(participant.session.until_next_tick());
    }
    if let Err(error) = participant.session.stop_recording() {
        console::note(format_args!("the recording stopped: {error}"));
    }
    summary
}

pub(crate) fn practise(mut local: LocalMatch) -> Result<(), Failure> {
    local.play_out(|_| {})?;
    Ok(console::report(&local.guest.summary(), true)?)
}

pub(crate) fn nap(until_next_tick: Duration) {
    sleep(until_next_tick.clamp(SHORTEST_NAP, LONGEST_NAP));
}
