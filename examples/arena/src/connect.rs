//! Turns the arguments of `host` and `join` into a participant.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use arena_rules::{Bot, World};
use rollstep::transport::{Conditioned, Conditions, Laminar, Transport, Udp, resolve};
use rollstep::{Mode, Options, Session, Start, Tick};

use crate::cli::{HostArgs, JoinArgs, SeatArgs, TopologyArg, TransportArg};
use crate::{Failure, Participant, console, social};

const HOST_PATIENCE: Duration = Duration::from_secs(60);
const JOIN_PATIENCE: Duration = Duration::from_secs(10);

/// Either transport, with lag and loss that can be turned up at any time.
pub(crate) type Link = Conditioned<Box<dyn Transport<Address = SocketAddr> + Send>>;

/// Opens a link on `address`, or on any free port, and tells where it listens.
pub(crate) fn open(kind: TransportArg, address: Option<&str>) -> io::Result<(Link, SocketAddr)> {
    let (bound, transport): (_, Box<dyn Transport<Address = SocketAddr> + Send>) = match kind {
        TransportArg::Udp => {
            let udp = address.map_or_else(Udp::any, Udp::bind)?;
            (udp.local_addr(), Box::new(udp))
        }
        TransportArg::Laminar => {
            let laminar = address.map_or_else(Laminar::any, Laminar::bind)?;
            (laminar.local_addr(), Box::new(laminar))
        }
    };
    Ok((Conditioned::new(transport, Conditions::new()), bound))
}

/// A person at a window gets a lobby that waits until all are ready, for as long as that takes.
pub(crate) fn host(args: &HostArgs, has_window: bool) -> Result<Participant, Failure> {
    if args.dedicated && args.game.topology == TopologyArg::Mesh {
        return Err(Failure::Usage("--dedicated needs --topology server".to_owned()));
    }
    let settings = (args.game.settings(args.players))
        .start_with(args.start_with.unwrap_or(args.players))
        .start(if has_window { Start::WhenReady } else { Start::OnArrival })
        .message_rate(arena_server::CHAT_RATE)
        .mode(args.seat.mode.map_or(Mode::Predict, Mode::from));
    settings.check()?;
    let options = options(&args.seat)?.players((!args.dedicated).into());
    let options = if has_window { options } else { options.patience(HOST_PATIENCE) };
    let (link, address) = open(args.seat.transport, Some(&args.listen)).map_err(address_failure)?;
    let session = Session::host_with(link, settings, options)?;
    console::note(format_args!("listening on {address}"));
    let world = World::new(args.seat.seed, args.game.monsters as usize);
    seated(Participant::new(session, world)?, &args.seat)
}

pub(crate) fn join(args: &JoinArgs) -> Result<Participant, Failure> {
    let options = options(&args.seat)?.patience(JOIN_PATIENCE);
    let options = options.match_name(args.match_name.as_deref().unwrap_or_default());
    let options = if args.spectate { options.spectate() } else { options };
    resolve(&args.address).map_err(address_failure)?;
    let (link, _) = open(args.seat.transport, None)?;
    let session = Session::join_with(link, args.address.as_str(), options)?;
    let mut participant = seated(Participant::new(session, World::default())?, &args.seat)?;
    participant.arena.faults.drift = args.drift;
    Ok(participant)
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

fn seated(mut participant: Participant, seat: &SeatArgs) -> Result<Participant, Failure> {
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
