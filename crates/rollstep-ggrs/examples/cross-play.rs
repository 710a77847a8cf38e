//! Player 0 of a race: a Rollstep game on a ggrs session. `plain-ggrs.rs` is its opponent.
//!
//! ```sh
//! cargo run -p rollstep-ggrs --example cross-play -- 127.0.0.1:7000 127.0.0.1:7001
//! ```

use std::error::Error;
use std::net::SocketAddr;
use std::time::Duration;

use ggrs::{DesyncDetection, GgrsEvent, PlayerType, SessionBuilder, SessionState};
use rollstep::transport::Udp;
use rollstep::{Game, Step, Tick};
use rollstep_ggrs::{Runner, RunnerConfig, Socket};
use serde::{Deserialize, Serialize};

const FINISH: Tick = Tick::new(90);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Race {
    pub(crate) positions: [i32; 2],
}

impl Game for Race {
    type Input = i8;

    fn step(&mut self, step: &mut Step<Self>) {
        if step.tick() <= FINISH {
            for (player, speed) in step.inputs() {
                self.positions[player.index()] += i32::from(*speed);
            }
        }
    }

    // ggrs compares this with the opponent's checksum, so it must be the same function.
    fn hash(&self, race: &Self) -> u64 {
        let [a, b] = race.positions.map(|position| u64::from(position as u32));
        a << 32 | b
    }
}

/// Returns the final positions.
pub(crate) fn play(
    mut race: Race,
    transport: Udp,
    opponent: SocketAddr,
) -> Result<[i32; 2], Box<dyn Error + Send + Sync>> {
    let mut session = SessionBuilder::<RunnerConfig<i8>>::new()
        .with_desync_detection_mode(DesyncDetection::On { interval: 1 })
        .with_disconnect_timeout(Duration::from_secs(10))
        .add_player(PlayerType::Local, 0)?
        .add_player(PlayerType::Remote(opponent), 1)?
        .start_p2p_session(Socket::new(transport))?;
    let mut runner = Runner::new(60);
    for _ in 0..3600 {
        std::thread::sleep(Duration::from_secs(1) / 60);
        session.poll_remote_clients();
        for event in session.events() {
            match event {
                GgrsEvent::DesyncDetected { frame, .. } => Err(format!("desync on frame {frame}"))?,
                GgrsEvent::Disconnected { .. } => Err("the opponent is gone")?,
                _ => {}
            }
        }
        if session.current_state() == SessionState::Running {
            session.add_local_input(0, (runner.tick().get() / 7 % 4) as i8)?;
            runner.handle(&mut race, session.advance_frame()?)?;
        }
        // By now the finish is confirmed on both sides.
        if runner.tick() == FINISH + 30 {
            return Ok(race.positions);
        }
    }
    Err("no race within a minute".into())
}

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let [local, opponent] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: cross-play LOCAL OPPONENT, as in: 127.0.0.1:7000 127.0.0.1:7001".into());
    };
    let opponent =
        opponent.parse().map_err(|_| format!("{opponent} is no IP address with a port"))?;
    let positions = play(Race::default(), Udp::bind(local)?, opponent)?;
    println!("finished at {positions:?}, without a desync");
    Ok(())
}
