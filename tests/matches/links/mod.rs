//! The links and machines that players have.

mod congestion;
mod guesses;
mod slow_machines;
mod traffic;

use std::time::Duration;

use rollstep::determinism::{Rng, field, hash};
use rollstep::transport::Conditions;
use rollstep::{Event, Game, Options, Player, Settings, Status, Step, Topology};
use rollstep_sim::{MachineId, Simulation};
use serde::{Deserialize, Serialize};

use crate::setup::{ms, secs};

/// Two analog sticks, which differ on every tick, and a button.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Sticks {
    axes: [u8; 8],
    presses: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Race {
    digest: u64,
    presses: u64,
    #[serde(with = "field::pod")]
    ballast: Vec<u64>,
}

impl Game for Race {
    type Input = Sticks;

    fn step(&mut self, step: &mut Step<Self>) {
        for (_, input) in step.inputs() {
            self.digest = self.digest.rotate_left(5) ^ u64::from_le_bytes(input.axes);
            self.presses += u64::from(input.presses);
        }
    }

    fn guess_input(&self, _: Player, last: Sticks) -> Sticks {
        Sticks { presses: 0, ..last }
    }

    fn merge_inputs(&self, _: Player, older: Sticks, newer: Sticks) -> Sticks {
        Sticks { presses: older.presses + newer.presses, ..newer }
    }
}

/// A match of `Race`. A server is dedicated.
struct Table {
    sim: Simulation<Race>,
    start: Race,
    host: MachineId,
    /// A guest.
    subject: MachineId,
    presses: u64,
}

fn kbit(rate: u32) -> Conditions {
    Conditions::new().bandwidth(rate * 125)
}

/// A round trip with a little jitter and loss.
fn ordinary(millis: u64) -> Conditions {
    Conditions::new().delay(ms(millis) / 2).jitter(ms(2)).loss(0.005)
}

impl Table {
    fn new(settings: Settings, players: usize, conditions: Conditions) -> Self {
        Self::with(settings, players, conditions, 0, Options::new())
    }

    /// `options` are the subject's.
    fn with(
        settings: Settings,
        players: usize,
        conditions: Conditions,
        state_bytes: usize,
        options: Options,
    ) -> Self {
        let mut rng = Rng::new(3);
        let ballast = (0..state_bytes / 8).map(|_| rng.next_u64()).collect();
        let (start, mut sim) = (Race { ballast, ..Race::default() }, Simulation::new(1));
        sim.set_conditions(conditions);
        sim.set_inputs(|player, tick, _| {
            let axes = (hash(&(player, tick)) & 0xff_ffff_ffff).to_le_bytes();
            Sticks { axes, presses: 0 }
        });
        let own = usize::from(format!("{settings:?}").contains(&format!("{:?}", Topology::Mesh)));
        let settings = settings.start_with(players);
        let host = sim.host(start.clone(), settings, Options::new().players(own)).unwrap();
        let subject = sim.join(start.clone(), host, options).unwrap();
        for _ in own + 1..players {
            sim.join(start.clone(), host, Options::new()).unwrap();
        }
        sim.run_for(secs(8));
        assert!(sim.running().all(|machine| machine.session.status() == Status::Playing));
        Self { sim, start, host, subject, presses: 0 }
    }

    /// Runs for `length` while the subject presses ten times a second. Returns the share of that
    /// time in which the worst-off of the machines was stalled.
    fn play(&mut self, length: Duration) -> f64 {
        let stalls = |sim: &Simulation<Race>| -> Vec<_> {
            sim.ids().map(|id| sim[id].session.stats().stalled_ticks).collect()
        };
        let before = stalls(&self.sim);
        for _ in 0..length.as_millis() / 100 {
            let session = &mut self.sim[self.subject].session;
            let player = session.local_players().first().expect("the subject has a player");
            session.set_input(player, Sticks { presses: 1, ..Sticks::default() }).unwrap();
            self.presses += 1;
            self.sim.run_for(ms(100));
        }
        let worst = stalls(&self.sim).iter().zip(before).map(|(now, then)| now - then).max();
        worst.unwrap() as f64 / length.as_secs_f64() / 60.0
    }

    /// Plays for `length`, and returns the most ticks that any player's input waited for its record.
    fn latency(&mut self, length: Duration) -> u64 {
        let samples = (0..length.as_millis() / 100).map(|_| {
            self.play(ms(100));
            let sessions = self.sim.running().map(|machine| &machine.session);
            sessions.map(|it| it.input_tick().since(it.confirmed_tick())).max().unwrap()
        });
        samples.max().unwrap()
    }

    /// Plays for `length`, and returns the datagrams a second and the kbit/s, with all headers,
    /// that `from` sent to `to`.
    fn traffic(&mut self, from: MachineId, to: MachineId, length: Duration) -> (u64, u64) {
        let before = self.sim.traffic(from, to);
        self.play(length);
        let after = self.sim.traffic(from, to);
        let datagrams = after.datagrams - before.datagrams;
        let bytes = after.bytes - before.bytes + 48 * datagrams;
        (datagrams / length.as_secs(), bytes / length.as_secs() / 125)
    }

    /// What a machine was told about congestion, in order.
    fn warnings(&self, id: MachineId) -> Vec<bool> {
        let warning = |event: &Event| match event {
            Event::Congestion { is_congested, .. } => Some(*is_congested),
            _ => None,
        };
        self.sim[id].events.iter().filter_map(warning).collect()
    }

    /// Checks that nobody was cut off, that all agree, and that each press counted once.
    #[track_caller]
    fn finish(mut self) {
        self.sim.run_for(secs(2));
        self.sim[self.host].session.end().unwrap();
        assert!(self.sim.run_to_end(secs(20)));
        for id in self.sim.ids() {
            let is_trouble =
                |event: &&Event| matches!(event, Event::Left { .. } | Event::Reconnecting { .. });
            assert_eq!(self.sim[id].events.iter().find(is_trouble), None, "{id}");
            assert_eq!(self.sim[id].world.presses, self.presses, "{id}");
            assert_eq!(self.sim[id].world, self.sim[self.host].world);
        }
    }
}
