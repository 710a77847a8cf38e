//! Turns the arguments of `host` and `join` into a participant.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use arena_rules::{Arena, Bot, MAX_NAME, World, printable};
use rollstep::transport::{Conditioned, Conditions, Laminar, Transport, Udp, resolve};
use rollstep::{Mode, Options, Session, Settings, Start, Tick};

use crate::cli::{HostArgs, JoinArgs, SeatArgs, TopologyArg, TransportArg};
use crate::lan::Listing;
use crate::{Failure, Participant, console, social};

const HOST_PATIENCE: Duration = Duration::from_secs(60);
const JOIN_PATIENCE: Duration = Duration::from_secs(10);

/// Either transport that needs an open port.
pub(crate) type Socket = Box<dyn Transport<Address = SocketAddr> + Send>;

/// A transport with lag and loss that can be turned up at any time.
pub(crate) type Link<T = Socket> = Conditioned<T>;

pub(crate) fn link<T: Transport>(transport: T) -> Link<T> {
    Conditioned::new(transport, Conditions::new())
}

/// Opens a link on `address`, or on any free port, and tells where it listens.
pub(crate) fn open(kind: TransportArg, address: Option<&str>) -> io::Result<(Link, SocketAddr)> {
    let (bound, socket): (_, Socket) = match kind {
        TransportArg::Udp => {
            let udp = address.map_or_else(Udp::any, Udp::bind)?;
            (udp.local_addr(), Box::new(udp))
        }
        TransportArg::Laminar => {
            let laminar = address.map_or_else(Laminar::any, Laminar::bind)?;
            (laminar.local_addr(), Box::new(laminar))
        }
    };
    Ok((link(socket), bound))
}

pub(crate) fn host(args: &HostArgs, has_window: bool) -> Result<Participant, Failure> {
    let (settings, options) = host_terms(args, has_window)?;
    let (link, address) = open(args.seat.transport, Some(&args.listen)).map_err(address_failure)?;
    let session = Session::host_with(link, settings, options)?;
    console::note(format_args!("listening on {address}"));
    let mut participant = seat_host(session, args)?;
    if args.announce.unwrap_or(!address.ip().is_loopback()) {
        participant.listing = listing(&address.to_string(), args);
    }
    Ok(participant)
}

pub(crate) fn join(args: &JoinArgs) -> Result<Participant, Failure> {
    let options = guest_options(args)?;
    resolve(&args.address()).map_err(address_failure)?;
    let (link, _) = open(args.seat.transport, None)?;
    seat_guest(Session::join_with(link, args.address(), options)?, args)
}

/// A person at a window gets a lobby that waits until all are ready, for as long as that takes.
pub(crate) fn host_terms(
    args: &HostArgs,
    has_window: bool,
) -> Result<(Settings, Options), Failure> {
    if args.dedicated && args.game.topology == TopologyArg::Mesh {
        return Err(Failure::Usage("--dedicated needs --topology server".to_owned()));
    }
    let settings = (args.game.settings(args.players))
        .start_with(args.start_with.unwrap_or(args.players))
        .start(if has_window { Start::WhenReady } else { Start::OnArrival })
        .message_budget(arena_rules::CHAT_RATE)
        .mode(args.seat.mode.map_or(Mode::Predict, Mode::from));
    settings.check()?;
    let options = options(&args.seat)?.players((!args.dedicated).into());
    Ok((settings, if has_window { options } else { options.patience(HOST_PATIENCE) }))
}

pub(crate) fn guest_options(args: &JoinArgs) -> Result<Options, Failure> {
    let options = options(&args.seat)?.patience(JOIN_PATIENCE);
    let options = options.match_name(args.match_name.as_deref().unwrap_or_default());
    Ok(if args.spectate { options.spectate() } else { options })
}

pub(crate) fn seat_host<T: Transport>(
    session: Session<Arena, Link<T>>,
    args: &HostArgs,
) -> Result<Participant<T>, Failure> {
    let world = World::new(args.seat.seed, args.game.monsters as usize);
    seated(Participant::new(session, world)?, &args.seat)
}

pub(crate) fn seat_guest<T: Transport>(
    session: Session<Arena, Link<T>>,
    args: &JoinArgs,
) -> Result<Participant<T>, Failure> {
    let mut participant = seated(Participant::new(session, World::default())?, &args.seat)?;
    participant.arena.faults.drift = args.drift;
    Ok(participant)
}

/// A match that can't be listed can still be joined.
pub(crate) fn listing(address: &str, args: &HostArgs) -> Option<Listing> {
    let name = printable(args.seat.name.as_deref().unwrap_or("arena"), MAX_NAME);
    let name = match args.seat.transport {
        TransportArg::Udp => name,
        TransportArg::Laminar => format!("{name} (laminar)"),
    };
    let unlisted = |error: &_| console::note(format_args!("the match is not listed: {error}"));
    Listing::new(address, name).inspect_err(unlisted).ok()
}

fn options(seat: &SeatArgs) -> Result<Options, Failure> {
    let mut options = Options::new().input_delay(seat.delay.unwrap_or_default());
    if let Some(mode) = seat.mode {
        options = options.mode(mode.into());
    }
    if let Some(key) = arena_server::parse_key("--key", seat.key.as_deref())? {
        options = options.key(key);
    }
    Ok(options)
}

fn seated<T: Transport>(
    mut participant: Participant<T>,
    seat: &SeatArgs,
) -> Result<Participant<T>, Failure> {
    if let Some(path) = &seat.record {
        let opened = participant.session.record(path);
        opened.map_err(|why| io::Error::other(format!("--record {why}")))?;
    }
    if let Some(name) = &seat.name {
        social::propose_name(&mut participant.session, name)?;
    }
    participant.bot = seat.bot.then(|| Bot::new(seat.seed));
    participant.arena.faults.corrupt_at = seat.corrupt_at.map(Tick::new);
    participant.switches = seat.switch_at.iter().copied().map(Tick::new).collect();
    Ok(participant)
}

fn address_failure(error: io::Error) -> Failure {
    match error.kind() {
        ErrorKind::InvalidInput => Failure::Usage(error.to_string()),
        _ => error.into(),
    }
}
