//! Two players in one process play a short match over UDP, and compare how it ended.

use std::error::Error;
use std::thread;
use std::time::{Duration, Instant};

use rollstep::transport::Udp;
use rollstep::{Game, Session, Settings, Status, Step, Tick};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Race {
    positions: [i32; 2],
}

impl Game for Race {
    type Input = i8;

    fn step(&mut self, step: &mut Step<Self>) {
        for (player, input) in step.inputs() {
            self.positions[player.index()] += i32::from(*input);
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let socket = Udp::bind("127.0.0.1:0")?;
    let address = socket.local_addr();
    let host = Session::host(socket, Settings::mesh(2).last_tick(Tick::new(120)))?;
    let guest = Session::join(Udp::bind("127.0.0.1:0")?, address)?;
    let mut runners = [(host, Race::default(), 1), (guest, Race::default(), -1)];

    let start = Instant::now();
    while runners.iter().any(|(session, ..)| session.status() != Status::Ended) {
        if start.elapsed() > Duration::from_secs(60) {
            return Err("the match did not end within a minute".into());
        }
        for (session, race, direction) in &mut runners {
            for me in session.local_players() {
                session.set_input(me, *direction)?;
            }
            session.update(race)?;
        }
        thread::sleep(Duration::from_millis(5));
    }

    let [(_, ours, _), (_, theirs, _)] = runners;
    assert_eq!(ours, theirs, "the two worlds differ");
    assert!(ours.positions[0] > 0 && ours.positions[1] < 0, "an input did not arrive: {ours:?}");
    println!("Both players ended on {ours:?}.");
    Ok(())
}
