//! Player 1 of a race, written with ggrs alone. `cross-play.rs` is its opponent.
//!
//! ```sh
//! cargo run -p rollstep-ggrs --example plain-ggrs -- 7001 127.0.0.1:7000
//! ```

use std::error::Error;
use std::net::SocketAddr;
use std::time::Duration;

use ggrs::{
    Config, DesyncDetection, GgrsEvent, GgrsRequest, PlayerType, PredictRepeatLast, SessionBuilder,
    SessionState, UdpNonBlockingSocket,
};

const FINISH: i32 = 90;

#[derive(Clone, Default)]
struct Race {
    frame: i32,
    positions: [i32; 2],
}

impl Config for Race {
    type Input = i8;
    type InputPredictor = PredictRepeatLast;
    type State = Self;
    type Address = SocketAddr;
}

impl Race {
    fn handle_requests(&mut self, requests: Vec<GgrsRequest<Self>>) {
        for request in requests {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let [a, b] = self.positions.map(|position| u128::from(position as u32));
                    cell.save(frame, Some(self.clone()), Some(a << 32 | b));
                }
                GgrsRequest::LoadGameState { cell, .. } => {
                    *self = cell.load().expect("it was saved")
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    self.frame += 1;
                    if self.frame <= FINISH {
                        for (position, (speed, _)) in self.positions.iter_mut().zip(inputs) {
                            *position += i32::from(speed);
                        }
                    }
                }
            }
        }
    }
}

/// Returns the final positions.
pub(crate) fn play(
    socket: UdpNonBlockingSocket,
    opponent: SocketAddr,
) -> Result<[i32; 2], Box<dyn Error + Send + Sync>> {
    let mut session = SessionBuilder::<Race>::new()
        .with_desync_detection_mode(DesyncDetection::On { interval: 1 })
        .with_disconnect_timeout(Duration::from_secs(10))
        .add_player(PlayerType::Remote(opponent), 0)?
        .add_player(PlayerType::Local, 1)?
        .start_p2p_session(socket)?;
    let mut race = Race::default();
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
            session.add_local_input(1, (race.frame / 5 % 3) as i8)?;
            race.handle_requests(session.advance_frame()?);
        }
        // By now the finish is confirmed on both sides.
        if race.frame == FINISH + 30 {
            return Ok(race.positions);
        }
    }
    Err("no race within a minute".into())
}

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let [port, opponent] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: plain-ggrs PORT OPPONENT, as in: 7001 127.0.0.1:7000".into());
    };
    let port = port.parse().map_err(|_| format!("{port} is no port"))?;
    let opponent =
        opponent.parse().map_err(|_| format!("{opponent} is no IP address with a port"))?;
    let positions = play(UdpNonBlockingSocket::bind_to_port(port)?, opponent)?;
    println!("finished at {positions:?}, without a desync");
    Ok(())
}
