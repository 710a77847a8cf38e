//! One end of a measurement of iroh or plain UDP. A host prints where to find it, and the other end
//! prints milliseconds. With a relay in place of an address, it is iroh.
//!
//!     link-bench send-datagrams INVITE|ADDR      link-bench join INVITE|ADDR
//!     link-bench time-datagrams URL|ADDR         link-bench host URL|ADDR

use std::error::Error;
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs};

use rollstep::determinism::Rng;
use rollstep::transport::{Offline, Transport, Udp};
use rollstep::{Game, Key, Options, Session, Settings, Status, Step, Target};
use rollstep_iroh::{Invite, Iroh, Relay};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const NAP: Duration = Duration::from_micros(100);
const DATAGRAMS: usize = 1200;

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Heavy(Vec<u8>);

impl Game for Heavy {
    type Input = ();

    fn step(&mut self, _: &mut Step<Self>) {}
}

fn main() -> Result {
    let [_, role, place] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("give a role and a place".into());
    };
    let options = Options::new().key(Key::from_bytes([1; 32])).identity("2".repeat(64).parse()?);
    if let Ok(invite) = place.parse::<Invite>() {
        call(role, open(invite.relay().clone())?, &invite)
    } else if place.starts_with("https://") {
        let iroh = open(Relay::new(place)?.token(&env::var("RELAY_TOKEN")?)?)?;
        let twin = Session::<Heavy, _>::host_with(Offline, Settings::mesh(1), options.clone())?;
        println!("invite: {}", iroh.invite(&twin)?);
        listen(role, iroh, options)
    } else if place.starts_with("0.0.0.0") {
        let udp = Udp::bind(place)?;
        println!("listening on {place}");
        listen(role, udp, options)
    } else {
        call(role, Udp::any()?, place.as_str())
    }
}

fn open(relay: Relay) -> Result<Iroh> {
    Ok(Iroh::open(&relay.trust(&fs::read(env::var("RELAY_CA")?)?)?)?)
}

fn listen(role: &str, transport: impl Transport, options: Options) -> Result {
    if role == "time-datagrams" { time_datagrams(transport) } else { host(transport, options) }
}

fn call<T: Transport, F>(role: &str, transport: T, host: impl Target<T::Address, F>) -> Result {
    if role == "send-datagrams" {
        send_datagrams(transport, &host.addresses()?[0])
    } else {
        join(transport, host)
    }
}

/// Both ends are on one machine, and so share this clock.
fn now() -> Result<f64> {
    Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_secs_f64() * 1000.0)
}

/// Sends 1,100 bytes 60 times a second, and has them timed once the path has settled.
fn send_datagrams<T: Transport>(mut transport: T, to: &T::Address) -> Result {
    let (start, mut datagram) = (Instant::now(), [0; 1100]);
    loop {
        transport.poll(start.elapsed())?;
        while transport.receive(&mut [0; 8])?.is_some() {}
        let is_measured = start.elapsed() > Duration::from_secs(7);
        datagram[..8].copy_from_slice(&if is_measured { now()? } else { 0.0 }.to_le_bytes());
        transport.send(to, &datagram)?;
        sleep(Duration::from_secs(1) / 60);
    }
}

/// Answers each datagram with a small one, as a peer in play would.
fn time_datagrams(mut transport: impl Transport) -> Result {
    let (start, mut datagram, mut delays) = (Instant::now(), [0; 1100], Vec::new());
    while delays.len() < DATAGRAMS {
        transport.poll(start.elapsed())?;
        while let Some((from, _)) = transport.receive(&mut datagram)? {
            let sent = f64::from_le_bytes(datagram[..8].try_into()?);
            delays.extend((sent > 0.0).then_some(now()? - sent));
            transport.send(&from, &[0; 8])?;
        }
        sleep(NAP);
    }
    delays.sort_by(f64::total_cmp);
    println!("result: {:.2} {:.2}", delays[DATAGRAMS / 2], delays[DATAGRAMS * 99 / 100]);
    Ok(())
}

/// Runs a match of 1 MB that does not compress.
fn host(transport: impl Transport, options: Options) -> Result {
    let mut rng = Rng::new(1);
    let mut world = Heavy((0..1_000_000).map(|_| rng.next_u64() as u8).collect());
    let settings = Settings::server(64).start_with(1).hash_interval(60);
    let mut session = Session::host_with(transport, settings, options)?;
    loop {
        session.update(&mut world)?;
        sleep(10 * NAP);
    }
}

/// Prints the time until the host has admitted this machine, and from there until it plays.
fn join<T: Transport, F>(transport: T, host: impl Target<T::Address, F>) -> Result {
    let options = Options::new().key(Key::from_bytes([1; 32]));
    let (mut session, mut world) =
        (Session::join_with(transport, host, options)?, Heavy::default());
    let mut times = vec![now()?];
    for is_reached in [|it| it != Status::Connecting, |it| it == Status::Playing] {
        while !is_reached(session.status()) {
            session.update(&mut world)?;
            sleep(10 * NAP);
        }
        times.push(now()?);
    }
    println!("result: {:.0} {:.0}", times[1] - times[0], times[2] - times[1]);
    Ok(())
}
