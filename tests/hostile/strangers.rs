//! Junk and replayed datagrams, over loopback sockets. The clock is virtual, so load does no harm.

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, Read, Seek};
use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::transport::{Laminar, Transport, Udp};
use rollstep::{Event, Key, LeaveReason, Options, Session, Settings, Status};
use rollstep_tests::{Pad, Probe};

const LOOPBACK: &str = "127.0.0.1:0";
const FRAME: Duration = Duration::from_micros(16_667);
const KEY: &str = "9c1f5e7a3b2d48c6a0e4f8b1d3c5a7e90b2d4f6a8c1e3b5d7f9a0c2e4b6d8f1a";

trait Bind: Transport<Address = SocketAddr> + Sized {
    fn open() -> (Self, SocketAddr);
}

impl Bind for Udp {
    fn open() -> (Self, SocketAddr) {
        let transport = Self::bind(LOOPBACK).unwrap();
        let address = transport.local_addr();
        (transport, address)
    }
}

impl Bind for Laminar {
    fn open() -> (Self, SocketAddr) {
        let transport = Self::bind(LOOPBACK).unwrap();
        let address = transport.local_addr();
        (transport, address)
    }
}

/// Keeps the first and the latest datagrams that are sent, and counts those that are received.
struct Tapped<T> {
    inner: T,
    sent: VecDeque<Vec<u8>>,
    received: u64,
}

impl<T: Bind> Transport for Tapped<T> {
    type Address = SocketAddr;

    fn send(&mut self, to: &SocketAddr, datagram: &[u8]) -> io::Result<()> {
        if self.sent.len() == 20 {
            self.sent.remove(10);
        }
        self.sent.push_back(datagram.to_vec());
        self.inner.send(to, datagram)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(SocketAddr, usize)>> {
        self.inner.receive(buffer).inspect(|it| self.received += u64::from(it.is_some()))
    }
}

struct Match<T: Bind> {
    machines: Vec<(Session<Probe, Tapped<T>>, Probe)>,
    host: SocketAddr,
    now: Duration,
}

fn options() -> Options {
    Options::new().key(KEY.parse::<Key>().unwrap())
}

impl<T: Bind> Match<T> {
    /// A host and a guest who play, and a free slot.
    fn start(settings: Settings) -> Self {
        let (inner, host) = T::open();
        let transport = Tapped { inner, sent: VecDeque::new(), received: 0 };
        let session = Session::host_with(transport, settings.start_with(2), options()).unwrap();
        let machines = vec![(session, Probe::default())];
        let mut this = Self { machines, host, now: Duration::ZERO };
        this.join();
        this.await_all(Status::Playing);
        this
    }

    fn join(&mut self) {
        let transport = Tapped { inner: T::open().0, sent: VecDeque::new(), received: 0 };
        let session = Session::join_with(transport, self.host, options()).unwrap();
        self.machines.push((session, Probe::default()));
    }

    fn frame(&mut self) {
        self.now += FRAME;
        for (session, world) in &mut self.machines {
            for player in session.local_players() {
                session.set_input(player, Pad::held(player, session.input_tick())).unwrap();
            }
            session.update_at(self.now, world, ()).unwrap();
            session.effects().for_each(drop);
        }
    }

    fn are_all(&self, status: Status) -> bool {
        self.machines.iter().all(|(session, _)| session.status() == status)
    }

    #[track_caller]
    fn await_all(&mut self, status: Status) {
        for _ in 0..600 {
            self.frame();
            if self.are_all(status) {
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        panic!("{:?}", Vec::from_iter(self.machines.iter().map(|(session, _)| session)));
    }
}

/// What the transport puts in front of a datagram.
fn framing<T: Bind>() -> Vec<u8> {
    let listener = UdpSocket::bind(LOOPBACK).unwrap();
    listener.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
    T::open().0.send(&listener.local_addr().unwrap(), b"!").unwrap();
    let mut buffer = [0; 64];
    let length = listener.recv(&mut buffer).unwrap();
    buffer[..length - 1].to_vec()
}

/// Noise of any size, or a real datagram: as it was, cut short, or with a bit flipped.
fn junk(framing: &[u8], real: &VecDeque<Vec<u8>>, rng: &mut Rng) -> Vec<u8> {
    let mut junk = [framing, &real[rng.range(0..real.len())]].concat();
    let at = rng.range(0..junk.len());
    match rng.range(0..4) {
        0 => junk.truncate(at),
        1 => junk[at] ^= 1 << rng.range(0..8),
        2 => {
            junk.truncate(framing.len());
            junk.extend((0..rng.range(0..1400)).map(|_| rng.next_u32() as u8));
        }
        _ => {}
    }
    junk
}

/// Everything that `work` logs, down to the finest level.
fn log_of(work: impl FnOnce()) -> String {
    let (mut file, mut log) = (tempfile::tempfile().unwrap(), String::new());
    let logger = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    let writer = std::sync::Mutex::new(file.try_clone().unwrap());
    tracing::subscriber::with_default(logger.with_writer(writer).finish(), work);
    file.rewind().and_then(|()| file.read_to_string(&mut log)).unwrap();
    log
}

/// 200 datagrams from each of 500 ports, of which 50 are open at a time. Halfway, a player joins.
fn flood<T: Bind>(game: &mut Match<T>) {
    let (framing, mut rng, mut ports) = (framing::<T>(), Rng::new(1), BTreeSet::new());
    for wave in 0..10 {
        let strangers: Vec<_> = std::iter::repeat_with(|| UdpSocket::bind(LOOPBACK).unwrap())
            .filter(|socket| ports.insert(socket.local_addr().unwrap()))
            .take(50)
            .collect();
        if wave == 5 {
            game.join();
        }
        for _ in 0..200 {
            for stranger in &strangers {
                let junk = junk(&framing, &game.machines[1].0.transport().sent, &mut rng);
                stranger.send_to(&junk, game.host).unwrap();
            }
            game.frame();
        }
    }
}

fn withstands_junk<T: Bind>() {
    for settings in [Settings::mesh(3), Settings::server(3)] {
        let log = log_of(|| {
            let mut game = Match::<T>::start(settings);
            let growth = allocation_counter::measure(|| flood(&mut game)).bytes_max;
            let (host, _) = &game.machines[0];
            let (arrived, tick) = (host.transport().received, host.confirmed_tick().get());
            println!("{arrived} datagrams got past the transport; the heap grew by {growth} bytes");
            assert!(arrived > 80_000 && growth < 10_000_000);
            assert!(tick > 1900 && host.players().len() == 3 && game.are_all(Status::Playing));

            game.machines[0].0.end().unwrap();
            game.await_all(Status::Ended);
            assert!(game.machines.iter().all(|(_, world)| *world == game.machines[0].1));
        });
        println!("{} lines of log", log.lines().count());
        assert!((1..100).contains(&log.lines().count()), "{log}");
        assert!(!log.contains(&KEY[..8]));
    }
}

#[test]
fn a_match_over_udp_withstands_100_000_junk_datagrams_from_500_ports() {
    withstands_junk::<Udp>();
}

#[test]
fn a_match_over_laminar_withstands_100_000_junk_datagrams_from_500_ports() {
    withstands_junk::<Laminar>();
}

#[test]
fn replayed_and_changed_datagrams_from_its_own_address_keep_nobody_in_a_match() {
    // `tracing` may remember a statement that it first meets without a listener as unwanted.
    log_of(|| {
        let mut game = Match::<Udp>::start(Settings::server(2).timeout(Duration::from_secs(1)));
        (0..30).for_each(|_| game.frame());
        let ((mut ghost, _), mut rng) = (game.machines.pop().unwrap(), Rng::new(1));
        let Tapped { inner, sent, .. } = ghost.transport_mut();
        let before = game.machines[0].0.transport().received;
        for _ in 0..90 {
            (0..10).for_each(|_| inner.send(&game.host, &junk(&[], sent, &mut rng)).unwrap());
            game.frame();
        }
        let (host, _) = &mut game.machines[0];
        assert!(host.transport().received > before + 500);
        assert!(
            host.events().any(|it| matches!(it, Event::Left { reason: LeaveReason::TimedOut, .. }))
        );
    });
}

#[test]
fn options_show_neither_key_nor_ticket() {
    let shown = format!("{:?}", options().ticket("zzzz"));
    assert!(!shown.contains(&KEY[..8]) && !shown.contains("zzzz") && !shown.contains("122"));
}
