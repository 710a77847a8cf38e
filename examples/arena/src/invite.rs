//! `host --relay` and `join INVITE`: matches that need no open port.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use arena_rules::Arena;
use rollstep::Session;
use rollstep::transport::Transport;
use rollstep_iroh::{Invite, Iroh, Relay};

use crate::cli::{HostArgs, JoinArgs, SeatArgs};
use crate::connect::{self, Link};
use crate::{Failure, Participant};

pub(crate) fn host(
    url: &str,
    args: &HostArgs,
    has_window: bool,
) -> Result<Participant<Iroh>, Failure> {
    let (settings, options) = connect::host_terms(args, has_window)?;
    let options = if args.seat.key.is_some() { options } else { options.random_key() };
    let relay = Relay::new(url).map_err(usage)?;
    let relay = args.relay_token.iter().try_fold(relay, |relay, token| relay.token(token));
    let mut iroh = open(relay.map_err(usage)?, &args.seat)?;
    // An invite that can't work is not worth printing.
    let start = Instant::now();
    while !iroh.is_online() {
        iroh.poll(start.elapsed())?;
        sleep(Duration::from_millis(2));
    }
    let session = Session::host_with(connect::link(iroh), settings, options)?;
    let invite = invite_to(&session)?;
    let mut participant = connect::seat_host(session, args)?;
    if args.announce == Some(true) {
        participant.listing = connect::listing(&invite, args);
    }
    participant.invite = Some(invite);
    Ok(participant)
}

pub(crate) fn join(args: &JoinArgs) -> Result<Participant<Iroh>, Failure> {
    let invite: Invite = args.address().parse().map_err(usage)?;
    let link = connect::link(open(invite.relay().clone(), &args.seat)?);
    let session = Session::join_with(link, &invite, connect::guest_options(args)?)?;
    let mut participant = connect::seat_guest(session, args)?;
    participant.invite = Some(invite_to(&participant.session)?);
    Ok(participant)
}

fn open(mut relay: Relay, seat: &SeatArgs) -> Result<Iroh, Failure> {
    if let Some(path) = &seat.relay_ca {
        let unusable = |why: String| usage(format!("--relay-ca {}: {why}", path.display()));
        let pem = fs::read(path).map_err(|why| unusable(why.to_string()))?;
        relay = relay.trust(&pem).map_err(|why| unusable(why.to_string()))?;
    }
    Iroh::open(&relay).map_err(|why| Failure::Match(why.to_string()))
}

fn invite_to(session: &Session<Arena, Link<Iroh>>) -> Result<String, Failure> {
    Ok(session.transport().inner().invite(session).map_err(usage)?.to_string())
}

fn usage(error: impl ToString) -> Failure {
    Failure::Usage(error.to_string())
}
