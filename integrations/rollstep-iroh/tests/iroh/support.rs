use std::net::Ipv4Addr;
use std::thread::sleep;
use std::time::{Duration, Instant};

use iroh_relay::server::{Access, AccessControl, ClientRequest, RelayConfig, Server, ServerConfig};
use rollstep::determinism::Rng;
use rollstep::{Error, Game, Options, Session, Settings, Status, Step};
use rollstep_iroh::{Invite, Iroh, Relay};
use serde::{Deserialize, Serialize};
use tokio::runtime::Runtime;

pub(crate) const TOKEN: &str = "for-our-players";
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(40);

#[derive(Debug)]
struct TokenCheck;

impl AccessControl for TokenCheck {
    async fn on_connect(&self, request: &ClientRequest) -> Access {
        let has_token = request.auth_token().as_deref() == Some(TOKEN);
        if has_token { Access::Allow } else { Access::Deny { reason: None } }
    }
}

pub(crate) struct RelayServer {
    pub(crate) url: String,
    _server: Server,
    pub(crate) runtime: Runtime,
}

impl RelayServer {
    pub(crate) fn start() -> Self {
        let mut relay = RelayConfig::new((Ipv4Addr::LOCALHOST, 0));
        relay.access = std::sync::Arc::new(TokenCheck);
        let mut config = ServerConfig::default();
        config.relay = Some(relay);
        let runtime = Runtime::new().unwrap();
        let server = runtime.block_on(Server::spawn(config)).unwrap();
        Self { url: format!("http://{}", server.http_addr().unwrap()), _server: server, runtime }
    }

    pub(crate) fn relay(&self) -> Relay {
        Relay::new(&self.url).unwrap().token(TOKEN).unwrap()
    }
}

/// Its state takes many full datagrams, and depends on every input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally(Vec<u64>);

impl Game for Tally {
    type Input = u8;

    fn step(&mut self, step: &mut Step<Self>) {
        for (player, &input) in step.inputs() {
            let sum = &mut self.0[player.index()];
            *sum = sum.rotate_left(5) ^ u64::from(input);
        }
    }
}

pub(crate) struct Machine {
    pub(crate) session: Session<Tally, Iroh>,
    pub(crate) world: Tally,
    pub(crate) error: Option<Error>,
}

impl Machine {
    pub(crate) fn host(relay: &Relay, settings: Settings) -> Self {
        let (iroh, mut rng) = (Iroh::open(relay).unwrap(), Rng::new(1));
        let session = Session::host_with(iroh, settings, Options::new().random_key()).unwrap();
        Self { session, world: Tally((0..5000).map(|_| rng.next_u64()).collect()), error: None }
    }

    pub(crate) fn join(pasted: &str, options: Options) -> Self {
        let invite: Invite = pasted.parse().unwrap();
        let iroh = Iroh::open(invite.relay()).unwrap();
        let session = Session::join_with(iroh, &invite, options.patience(PATIENCE)).unwrap();
        Self { session, world: Tally::default(), error: None }
    }

    pub(crate) fn invite(&self) -> String {
        self.session.transport().invite(&self.session).unwrap().to_string()
    }

    pub(crate) fn is_playing_with(&self, players: usize) -> bool {
        let Self { session, .. } = self;
        let has_begun = session.status() == Status::Playing && session.confirmed_tick().get() > 0;
        has_begun && session.players().len() == players
    }

    fn update(&mut self) {
        for me in self.session.local_players() {
            let input = self.session.input_tick().get() / 7;
            self.session.set_input(me, input as u8).unwrap();
        }
        self.error = self.session.update(&mut self.world).err();
    }
}

/// Updates the machines until all of them meet a condition.
#[track_caller]
pub(crate) fn run_until(machines: &mut [Machine], mut is_met: impl FnMut(&Machine) -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !machines.iter().all(&mut is_met) {
        let states: Vec<_> = machines.iter().map(|it| (&it.session, &it.error)).collect();
        assert!(Instant::now() < deadline, "{states:?}");
        machines.iter_mut().for_each(Machine::update);
        sleep(Duration::from_millis(2));
    }
}

/// A host and a guest, in play.
#[track_caller]
pub(crate) fn playing_pair(server: &RelayServer, settings: Settings) -> Vec<Machine> {
    let mut machines = vec![Machine::host(&server.relay(), settings)];
    machines.push(Machine::join(&machines[0].invite(), Options::new()));
    run_until(&mut machines, |it| it.is_playing_with(2));
    machines
}

/// Plays on for a while, and ends with one state and no repair.
#[track_caller]
pub(crate) fn finish(machines: &mut [Machine]) {
    let later = machines[0].session.confirmed_tick() + 30;
    run_until(machines, |it| it.session.confirmed_tick() > later);
    machines.iter_mut().find(|it| it.session.is_host()).unwrap().session.end().unwrap();
    run_until(machines, |it| it.session.status() == Status::Ended);
    for machine in &*machines {
        assert!(machine.world == machines[0].world);
        assert_eq!(machine.session.stats().repairs, 0);
    }
}
