//! Tug of war in two terminals. Press Enter to pull: ten steps ahead wins, as does a lead after 10 s.
//!
//!     cargo run -p udp-peer -- host localhost:7000 predict     # or lockstep
//!     cargo run -p udp-peer -- join localhost:7000

use std::{env, error::Error, io, process::ExitCode, sync::mpsc, thread};

use rollstep::{Game, Mode, Player, Session, Settings, Status, Step, Tick, transport::Laminar};

const USAGE: &str = "usage: udp-peer host ADDR lockstep|predict, or udp-peer join ADDR";
const GOAL: i32 = 10;

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Rope(i32);

impl Game for Rope {
    type Input = bool;

    fn step(&mut self, step: &mut Step<Self>) {
        let pull = |slot| i32::from(step.input(Player::new(slot)) == Some(&true));
        if self.0.abs() < GOAL {
            self.0 += pull(1) - pull(0);
        }
    }

    // A press counts once: it is not repeated by a guess, nor lost when two frames share a tick.
    fn guess_input(&self, _: Player, _: bool) -> bool {
        false
    }

    fn merge_inputs(&self, _: Player, older: bool, newer: bool) -> bool {
        older || newer
    }
}

fn play(args: &[&str]) -> Result<(), Box<dyn Error>> {
    let settings = |mode| Settings::mesh(2).mode(mode).last_tick(Tick::new(600));
    let mut session = match *args {
        ["host", at, "lockstep"] => Session::host(Laminar::bind(at)?, settings(Mode::Lockstep))?,
        ["host", at, "predict"] => Session::host(Laminar::bind(at)?, settings(Mode::Predict))?,
        ["join", at] => Session::join(Laminar::any()?, at)?,
        _ => return Err(USAGE.into()),
    };
    let (keyboard, presses) = mpsc::sync_channel(0);
    thread::spawn(move || io::stdin().lines().try_for_each(|_| keyboard.send(())));
    println!("Waiting for the other player. Once you see the rope, press Enter to pull.");

    let (mut rope, mut drawn) = (Rope::default(), None);
    while session.status() != Status::Ended {
        let is_playing = session.status() == Status::Playing;
        if let Some(me) = session.local_players().first().filter(|_| is_playing) {
            session.set_input(me, presses.try_recv().is_ok())?;
        }
        session.update(&mut rope)?;
        // A predicted win may yet be rolled back, so only a confirmed one ends the match.
        if session.is_host() && session.confirmed(&rope).0.abs() == GOAL {
            session.end().ok();
        }
        if is_playing && drawn.replace(rope.0) != Some(rope.0) {
            let side = |steps: i32| "-".repeat(steps as usize);
            println!("host |{}O{}| guest", side(GOAL + rope.0), side(GOAL - rope.0));
        }
        thread::sleep(session.until_next_tick());
    }
    let result = ["The host wins", "A draw", "The guest wins"][(rope.0.signum() + 1) as usize];
    println!("{result} after {} ticks of {:?}.", session.tick(), session.mode());
    Ok(())
}

fn main() -> ExitCode {
    let args: Vec<_> = env::args().skip(1).collect();
    let outcome = play(&args.iter().map(String::as_str).collect::<Vec<_>>());
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| 0.into())
}
