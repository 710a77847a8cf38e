//! A machine that runs fortress-rollback, set up like the one that runs ggrs.

use std::marker::PhantomData;
use std::time::Duration;

use fortress_rollback::network::codec;
use fortress_rollback::{
    Config, DesyncDetection, FortressEvent, FortressRequest, Message, NonBlockingSocket,
    P2PSession, PlayerHandle, PlayerType, ProtocolConfig, SaveMode, SessionBuilder, SessionState,
};
use rollstep::Save;

use super::on_ggrs::Saver;
use super::{Machine, PATIENCE, Port, Setup, Workload};

impl NonBlockingSocket<u8> for Port {
    fn send_to(&mut self, message: &Message, to: &u8) {
        self.send_with(*to, |bytes| {
            codec::encode_append(message, bytes).unwrap();
        });
    }

    fn receive_all_messages(&mut self) -> Vec<(u8, Message)> {
        std::iter::from_fn(|| self.receive_with(|bytes| codec::decode_message(bytes).unwrap().0))
            .collect()
    }
}

struct Types<W>(PhantomData<W>);

impl<W: Workload> Config for Types<W> {
    type Input = W::Wire;
    type State = Option<<W::Game as Save>::Snapshot>;
    type Address = u8;
}

struct OnFortress<W: Workload> {
    session: P2PSession<Types<W>>,
    world: W::Game,
    workload: W,
    me: usize,
    delay: u64,
    tick: u64,
    saver: Saver,
}

pub(super) fn machine<W: Workload>(port: Port, workload: W, setup: Setup) -> Box<dyn Machine> {
    let (me, delay) = (usize::from(port.address), setup.lockstep.unwrap_or(0));
    let protocol = ProtocolConfig {
        // It searches through these on every tick, so there are only as many as finding a desync takes.
        max_checksum_history: setup.window + 2,
        quality_report_interval: ProtocolConfig::high_latency().quality_report_interval,
        ..ProtocolConfig::default()
    };
    let mut builder = SessionBuilder::new()
        .with_protocol_config(protocol)
        .with_num_players(setup.players)
        .unwrap()
        .with_input_delay(delay as usize)
        .unwrap()
        .with_max_prediction_window(if setup.lockstep.is_some() { 0 } else { setup.window })
        .with_save_mode(if setup.sparse.is_some() {
            SaveMode::Sparse
        } else {
            SaveMode::EveryFrame
        })
        .with_desync_detection_mode(DesyncDetection::On { interval: 1 })
        .with_disconnect_timeout(PATIENCE);
    for player in 0..setup.players {
        let kind = if player == me { PlayerType::Local } else { PlayerType::Remote(player as u8) };
        builder = builder.add_player(kind, PlayerHandle::new(player)).unwrap();
    }
    let (session, world) = (builder.start_p2p_session(port).unwrap(), workload.world());
    Box::new(OnFortress {
        session,
        world,
        workload,
        me,
        delay: delay.into(),
        tick: 0,
        saver: Saver::new(setup),
    })
}

impl<W: Workload> Machine for OnFortress<W> {
    fn connect(&mut self, _: Duration) -> bool {
        self.poll();
        self.session.current_state() == SessionState::Running
    }

    fn poll(&mut self) {
        self.session.poll_remote_clients();
    }

    fn frame(&mut self, _: Duration) -> u64 {
        let input = self.workload.wire(self.me, self.tick + 1 + self.delay);
        self.session.add_local_input(PlayerHandle::new(self.me), input).unwrap();
        for request in self.session.advance_frame().unwrap() {
            match request {
                FortressRequest::SaveGameState { cell, frame } => {
                    let old = cell.data().and_then(|mut old| old.as_mut_dangerous().take());
                    let (snapshot, checksum) = self.saver.save(&self.world, self.tick, old);
                    cell.save(frame, Some(Some(snapshot)), checksum);
                }
                FortressRequest::LoadGameState { cell, frame } => {
                    self.world.load(cell.data().unwrap().as_ref().unwrap());
                    self.tick = frame.as_i32() as u64;
                }
                FortressRequest::AdvanceFrame { inputs } => {
                    self.tick += 1;
                    W::advance(&mut self.world, self.tick, inputs.iter().map(|(input, _)| *input));
                }
            }
        }
        for event in self.session.events() {
            use FortressEvent::{DesyncDetected, Disconnected};
            assert!(!matches!(event, DesyncDetected { .. }), "Desync");
            assert!(!matches!(event, Disconnected { .. }), "Disconnected");
        }
        self.tick
    }
}
