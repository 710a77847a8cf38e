//! A machine that runs ggrs. It polls once a frame, and reuses every buffer that it can.

use std::marker::PhantomData;
use std::time::Duration;

use ggrs::{
    Config, DesyncDetection, GgrsEvent, GgrsRequest, InputPredictor, Message, NonBlockingSocket,
    P2PSession, PlayerType, SessionBuilder, SessionState,
};
use rollstep::{Game, Save};

use super::{Machine, PATIENCE, Port, Setup, Workload};

impl NonBlockingSocket<u8> for Port {
    fn send_to(&mut self, message: &Message, to: &u8) {
        self.send_with(*to, |bytes| bincode::serialize_into(bytes, message).unwrap());
    }

    fn receive_all_messages(&mut self) -> Vec<(u8, Message)> {
        std::iter::from_fn(|| self.receive_with(|bytes| bincode::deserialize(bytes).unwrap()))
            .collect()
    }
}

struct Types<W>(PhantomData<W>);

impl<W: Workload> Config for Types<W> {
    type Input = W::Wire;
    type InputPredictor = Self;
    /// An option, so that a save can take the old snapshot out and reuse it.
    type State = Option<<W::Game as Save>::Snapshot>;
    type Address = u8;
}

impl<W: Workload> InputPredictor<W::Wire> for Types<W> {
    fn predict(last: W::Wire) -> W::Wire {
        W::guess(last)
    }
}

struct OnGgrs<W: Workload> {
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
    let mut builder = SessionBuilder::new()
        .with_num_players(setup.players)
        .unwrap()
        .with_input_delay(delay as usize)
        .with_max_prediction_window(if setup.lockstep.is_some() { 0 } else { setup.window })
        .with_sparse_saving_mode(setup.sparse.is_some())
        .with_desync_detection_mode(DesyncDetection::On { interval: 1 })
        .with_disconnect_timeout(PATIENCE);
    for player in 0..setup.players {
        let kind = if player == me { PlayerType::Local } else { PlayerType::Remote(player as u8) };
        builder = builder.add_player(kind, player).unwrap();
    }
    let (session, world) = (builder.start_p2p_session(port).unwrap(), workload.world());
    Box::new(OnGgrs {
        session,
        world,
        workload,
        me,
        delay: delay.into(),
        tick: 0,
        saver: Saver::new(setup),
    })
}

impl<W: Workload> Machine for OnGgrs<W> {
    fn connect(&mut self, _: Duration) -> bool {
        self.poll();
        self.session.current_state() == SessionState::Running
    }

    fn poll(&mut self) {
        self.session.poll_remote_clients();
    }

    fn frame(&mut self, _: Duration) -> u64 {
        let input = self.workload.wire(self.me, self.tick + 1 + self.delay);
        self.session.add_local_input(self.me, input).unwrap();
        for request in self.session.advance_frame().unwrap() {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let old = cell.data().and_then(|mut old| old.as_mut_dangerous().take());
                    let (snapshot, checksum) = self.saver.save(&self.world, self.tick, old);
                    cell.save(frame, Some(Some(snapshot)), checksum);
                }
                GgrsRequest::LoadGameState { cell, frame } => {
                    self.world.load(cell.data().unwrap().as_ref().unwrap());
                    self.tick = frame as u64;
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    self.tick += 1;
                    W::advance(&mut self.world, self.tick, inputs.iter().map(|(input, _)| *input));
                }
            }
        }
        for event in self.session.events() {
            use GgrsEvent::{DesyncDetected, Disconnected};
            assert!(!matches!(event, DesyncDetected { .. }), "Desync");
            assert!(!matches!(event, Disconnected { .. }), "Disconnected");
        }
        self.tick
    }
}

/// Makes the snapshots of ggrs and fortress, which need a checksum along with each.
pub(super) struct Saver {
    hash_interval: Option<u32>,
    hashes: u64,
}

impl Saver {
    pub(super) fn new(setup: Setup) -> Self {
        Self { hash_interval: setup.sparse, hashes: 0 }
    }

    pub(super) fn save<G: Game>(
        &mut self,
        world: &G,
        tick: u64,
        old: Option<G::Snapshot>,
    ) -> (G::Snapshot, Option<u128>) {
        let snapshot = match old {
            Some(mut snapshot) => {
                world.save_into(&mut snapshot);
                snapshot
            }
            None => world.save(),
        };
        let is_due = self.hash_interval.is_none_or(|it| self.hashes * u64::from(it) <= tick);
        self.hashes += u64::from(is_due);
        let checksum = is_due.then(|| world.hash(&snapshot).into());
        (snapshot, checksum)
    }
}
