//! A small game, and clients that play it.

use std::net::UdpSocket;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, channel};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rollstep::transport::Udp;
use rollstep::{
    Effects, Error, Event, Game, Messages, Options, Profiles, Session, Settings, Status, Step,
};
use rollstep_server::{Config, Ending, Match, Server};
use serde::{Deserialize, Serialize};

/// Only a hang takes this long.
pub(crate) const DEADLINE: Duration = Duration::from_secs(60);

/// What goes wrong in the steps of one copy of a world. It is not sent to the others.
#[derive(Default)]
pub(crate) struct Trouble {
    pub(crate) panics: AtomicBool,
    pub(crate) hangs: AtomicBool,
    pub(crate) step_millis: AtomicU64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) total: u64,
    #[serde(skip)]
    pub(crate) trouble: Arc<Trouble>,
}

impl Game for Tally {
    type Input = u8;

    fn step(&mut self, step: &mut Step<Self>) {
        assert!(!self.trouble.panics.load(SeqCst), "a secret went wrong");
        sleep(Duration::from_millis(self.trouble.step_millis.load(SeqCst)));
        wait_until(|| !self.trouble.hangs.load(SeqCst));
        self.total += step.inputs().map(|(_, input)| u64::from(*input)).sum::<u64>();
        step.emit(self.total);
    }
}

impl Effects for Tally {
    type Effect = u64;
}

impl Profiles for Tally {
    type Profile = String;
}

impl Messages for Tally {
    type Message = String;
}

#[track_caller]
pub(crate) fn wait_until(mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + DEADLINE;
    while !is_done() {
        assert!(Instant::now() < deadline, "it never happened");
        sleep(Duration::from_millis(5));
    }
}

/// With one worker, so that whatever holds it up holds up every match.
pub(crate) fn server(config: Config) -> Server {
    Server::bind("127.0.0.1:0", config.workers(1)).unwrap()
}

pub(crate) struct Opened {
    pub(crate) trouble: Arc<Trouble>,
    pub(crate) ending: Receiver<Ending>,
}

impl Opened {
    pub(crate) fn ending(&self) -> Ending {
        self.ending.recv_timeout(DEADLINE).unwrap()
    }
}

pub(crate) fn open(server: &Server, name: &str, settings: Settings) -> Opened {
    open_with(server, name, settings, |plan| plan)
}

pub(crate) fn open_with(
    server: &Server,
    name: &str,
    settings: Settings,
    adjust: impl FnOnce(Match<Tally>) -> Match<Tally>,
) -> Opened {
    let (world, (sender, ending)) = (Tally::default(), channel());
    let trouble = world.trouble.clone();
    let plan = Match::new(name, world, settings).on_finish(move |it| drop(sender.send(it.ending)));
    server.open(adjust(plan)).unwrap();
    Opened { trouble, ending }
}

pub(crate) struct Client {
    pub(crate) session: Session<Tally, Udp>,
    pub(crate) world: Tally,
    pub(crate) final_hash: Option<u64>,
    pub(crate) failure: Option<Error>,
}

impl Client {
    pub(crate) fn join(server: &Server, name: &str) -> Self {
        Self::join_with(server, Options::new().match_name(name))
    }

    pub(crate) fn join_with(server: &Server, options: Options) -> Self {
        let port = Udp::bind("127.0.0.1:0").unwrap();
        let session = Session::join_with(port, server.local_addr(), options).unwrap();
        Self { session, world: Tally::default(), final_hash: None, failure: None }
    }

    pub(crate) fn confirmed(&self) -> u64 {
        self.session.confirmed_tick().get()
    }

    pub(crate) fn is_over(&self) -> bool {
        matches!(self.session.status(), Status::Ended | Status::Closed)
    }

    #[track_caller]
    pub(crate) fn assert_told(&self, words: &str) {
        let told = self.failure.as_ref().map(Error::to_string).unwrap_or_default();
        assert!(told.contains(words), "it was told {told:?}");
    }

    fn update(&mut self) {
        for me in self.session.local_players() {
            let _ = self.session.set_input(me, self.session.input_tick().get() as u8);
        }
        self.failure = self.session.update(&mut self.world).err();
        for event in self.session.events() {
            if let Event::Ended { hash, .. } = event {
                self.final_hash = Some(hash);
            }
        }
    }
}

#[track_caller]
pub(crate) fn play_until(clients: &mut [Client], mut is_done: impl FnMut(&[Client]) -> bool) {
    wait_until(|| {
        clients.iter_mut().for_each(Client::update);
        is_done(clients)
    });
}

#[track_caller]
pub(crate) fn play_to_the_start(clients: &mut [Client]) {
    play_until(clients, |clients| clients.iter().all(|client| client.confirmed() > 0));
}

#[track_caller]
pub(crate) fn play_to_the_end(clients: &mut [Client]) {
    play_until(clients, |clients| clients.iter().all(Client::is_over));
}

#[track_caller]
pub(crate) fn assert_agreement(opened: &Opened, clients: &[Client]) {
    let ending = opened.ending();
    let Ending::Played { hash, .. } = ending else { panic!("the match {ending}") };
    for client in clients {
        assert_eq!((client.final_hash, &client.failure), (Some(hash), &None));
    }
}

/// The first datagram of somebody who joins the match `name`.
pub(crate) fn hello(name: &str) -> Vec<u8> {
    let (tap, mut datagram) = (UdpSocket::bind("127.0.0.1:0").unwrap(), [0; 1500]);
    tap.set_read_timeout(Some(DEADLINE)).unwrap();
    let (port, options) = (Udp::bind("127.0.0.1:0").unwrap(), Options::new().match_name(name));
    let mut session = Session::join_with(port, tap.local_addr().unwrap(), options).unwrap();
    session.update(&mut Tally::default()).unwrap();
    let length = tap.recv(&mut datagram).unwrap();
    datagram[..length].to_vec()
}
