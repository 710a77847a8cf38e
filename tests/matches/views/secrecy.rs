//! What a client is sent does not depend on what it can't see.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::rc::Rc;
use std::time::Duration;

use rollstep::determinism::{Rng, hash};
use rollstep::transport::Transport;
use rollstep::{
    Effect, EffectEvent, Event, Game, History, Options, Player, Players, Session, Settings, Status,
    Step, View,
};
use rollstep_sim::Simulation;
use rollstep_tests::{Field, Order, Pad, Sound};
use serde::{Deserialize, Serialize};

use crate::setup::secs;

const FRAME: Duration = Duration::from_micros(16_667);
const SERVER: usize = 0;
const HIDDEN: usize = 1;
const PLAYER: usize = 2;
const SPECTATOR: usize = 3;

/// Unlike the simulator's, this network keeps what it carries, and no link's luck depends on another's.
#[derive(Default)]
struct Wires {
    frame: u32,
    inboxes: [VecDeque<(u32, usize, Vec<u8>)>; 4],
    /// All that each was sent, with its frame.
    sent: [Vec<(u32, Vec<u8>)>; 4],
}

struct Port(usize, Rc<RefCell<Wires>>);

impl Transport for Port {
    type Address = usize;

    fn send(&mut self, &to: &usize, datagram: &[u8]) -> io::Result<()> {
        let Wires { frame, inboxes, sent } = &mut *self.1.borrow_mut();
        sent[to].push((*frame, datagram.to_vec()));
        let is_cut = (400..560).contains(frame) && [self.0, to].contains(&PLAYER);
        if !is_cut && hash(&(*frame, self.0, to)) % 20 > 0 {
            inboxes[to].push_back((*frame + 3, self.0, datagram.to_vec()));
        }
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(usize, usize)>> {
        let Wires { frame, inboxes, .. } = &mut *self.1.borrow_mut();
        Ok(inboxes[self.0].pop_front_if(|it| it.0 <= *frame).map(|(_, from, datagram)| {
            buffer[..datagram.len()].copy_from_slice(&datagram);
            (from, datagram.len())
        }))
    }
}

/// What the player and the spectator are sent. `secret` picks far critters, and all that a far player
/// and the server do.
fn play(settings: &Settings, sight: i32, secret: u64) -> [Vec<(u32, Vec<u8>)>; 2] {
    let (wires, mut rng) = (Rc::new(RefCell::new(Wires::default())), Rng::new(secret));
    let options = |id: usize| Options::new().unencrypted().seed([id as u8; 32]);
    let port = |id| Port(id, wires.clone());
    let mut truth = Field { secret, sight, spacing: 0, shove_interval: 40, ..Field::new(40) };
    truth.homes.extend((0..rng.range(5..50)).map(|_| rng.range(2000..3000)));
    let settings = settings.clone().start_with(1).timeout(Duration::from_secs(1));
    let server = Session::host_with(
        port(SERVER),
        settings.max_rewind(FRAME * 20),
        options(SERVER).players(0),
    );
    let mut machines = vec![(server.unwrap(), truth)];
    let mut events = Vec::new();
    for frame in 0..1000 {
        wires.borrow_mut().frame = frame;
        if let Some(place) = [0, 150, 200].iter().position(|&it| it == frame) {
            let id = HIDDEN + place;
            let options = options(id).players((id != SPECTATOR).into());
            machines
                .push((Session::join_with(port(id), SERVER, options).unwrap(), Field::default()));
        }
        if let Some(hero) =
            machines[SERVER].1.heroes.get_mut(&Player::new(0)).filter(|_| frame == 100)
        {
            hero.x = rng.range(2000..3000);
        }
        for (id, (session, world)) in machines.iter_mut().enumerate() {
            let order =
                |rng: &mut Rng| Order { padding: vec![7; rng.range(0..400)], ..Order::default() };
            for player in session.local_players() {
                let secret = Pad { stick: rng.range(-1..=1), presses: rng.chance(0.1).into() };
                let open = Pad {
                    presses: (frame % 50 == 0).into(),
                    ..Pad::held(player, session.input_tick())
                };
                session.set_input(player, if id == HIDDEN { secret } else { open }).unwrap();
                if id == HIDDEN && rng.chance(0.05) {
                    _ = session.send_command(player, &order(&mut rng));
                }
            }
            match id {
                SERVER if rng.chance(0.05) => _ = session.send_host_command(&order(&mut rng)),
                PLAYER | SPECTATOR if frame == 300 || frame == 800 => session.request_repair(),
                _ => {}
            }
            session.update_at(FRAME * frame, world, ()).unwrap();
            events.extend(session.events().filter(|_| id == PLAYER));
        }
    }
    let count = |is_it: fn(&Event) -> bool| events.iter().filter(|it| is_it(it)).count();
    assert_eq!(count(|it| matches!(it, Event::Reset { .. })), 2, "a join and a rejoin");
    assert_eq!(count(|it| matches!(it, Event::Repaired { .. })), 2);
    assert!(machines.iter().all(|(session, _)| session.status() == Status::Ended));
    let sent = &wires.borrow().sent;
    [PLAYER, SPECTATOR].map(|id| sent[id].clone())
}

#[test]
fn two_matches_that_differ_only_in_what_is_hidden_send_a_client_the_same_bytes() {
    let whole = Settings::server(2).last_tick(rollstep::Tick::new(880));
    let viewed = whole.clone().views(20);
    let are_same = |settings, sight| {
        let ([a, b], [c, d]) = (play(settings, sight, 1), play(settings, sight, 2));
        [a == c, b == d]
    };
    assert_eq!(are_same(&viewed, 50), [true; 2]);
    // The comparison does notice.
    assert_eq!(are_same(&viewed, 5000), [false; 2]);
    assert_eq!(are_same(&whole, 50), [false; 2]);
}

#[test]
fn a_host_with_a_player_gets_only_the_effects_of_its_own_view() {
    for (spacing, expected) in [(10, vec![0, 1]), (1000, vec![0])] {
        let mut sim = Simulation::new(1);
        let field = Field { spacing, ..Field::new(0) };
        let host = sim.host(field, Settings::server(2).views(20), Options::new()).unwrap();
        sim.join(Field::default(), host, Options::new()).unwrap();
        sim.set_inputs(|_, tick, _| Pad { stick: 0, presses: (tick.get() % 20 == 0).into() });
        sim.run_for(secs(3));
        let clappers = sim[host].session.effects().filter_map(|event| match event {
            EffectEvent::Show(Effect { value: Sound::Clap(player, _), .. }) => Some(player.index()),
            _ => None,
        });
        assert_eq!(Vec::from_iter(BTreeSet::from_iter(clappers)), expected);
    }
}

/// Forgets to take the history out of the predicted part.
#[derive(Clone, Serialize, Deserialize)]
struct Careless(History<u8>);

impl Game for Careless {
    type Input = ();

    fn step(&mut self, step: &mut Step<Self>) {
        self.0.record(step, [(0, [1.0, 2.0])]);
    }

    fn view(&self, _: Players, out: &mut View<Self>) {
        out.predicted(self.clone());
    }
}

#[test]
fn a_history_stays_on_the_server() {
    let (mut sim, empty) = (Simulation::new(1), Careless(History::new(2.0)));
    let settings = Settings::server(2).views(20).max_rewind(secs(1));
    let host = sim.host(empty.clone(), settings, Options::new()).unwrap();
    let client = sim.join(empty.clone(), host, Options::new()).unwrap();
    sim.run_for(secs(3));
    assert!(sim[client].session.tick().get() > 100);
    assert!(sim[client].world.0 == empty.0 && sim[host].world.0 != empty.0);
    sim.check(empty).unwrap();
}
