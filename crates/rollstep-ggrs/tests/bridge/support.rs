//! Whole matches in virtual time, on either engine.

use std::collections::BTreeMap;
use std::time::Duration;

use arena_rules::{Arena, Input};
use ggrs::{DesyncDetection, GgrsEvent, P2PSession, PlayerType, SessionBuilder, SessionState};
use rollstep::{Confirmed, Event, Game, Observer, Options, Player, Session, Settings};
use rollstep_ggrs::{Packed, Runner, RunnerConfig};

use crate::rig::{ArenaScript, FRAME, Link, Port, TICK_RATE, Workload};

/// The hashes of the states that were confirmed, by tick.
#[derive(Default)]
pub(crate) struct Hashes(pub(crate) BTreeMap<u64, u64>);

impl<G: Game> Observer<G> for Hashes {
    fn confirmed(&mut self, tick: &Confirmed<'_, G>) {
        self.0.insert(tick.tick().get(), tick.hash().unwrap());
    }
}

pub(crate) struct Participant<G: Game> {
    pub(crate) session: Session<G, Port>,
    pub(crate) world: G,
    pub(crate) hashes: Hashes,
    pub(crate) events: Vec<Event>,
}

pub(crate) struct RollstepMatch<G: Game> {
    pub(crate) link: Link,
    pub(crate) participants: Vec<Participant<G>>,
    now: Duration,
}

impl<G: Game> RollstepMatch<G> {
    pub(crate) fn host(world: G, settings: Settings, options: Options) -> Self {
        let link = Link::new(4);
        let session = Session::host_with(link.port(0), settings, options.seed([0; 32])).unwrap();
        let mut hosted = Self { link, participants: Vec::new(), now: Duration::ZERO };
        hosted.add(session, world);
        hosted
    }

    pub(crate) fn join(&mut self, world: G) {
        let port = self.link.port(self.participants.len());
        let options = Options::new().seed([port.address; 32]);
        self.add(Session::join_with(port, 0, options).unwrap(), world);
    }

    fn add(&mut self, session: Session<G, Port>, world: G) {
        let (hashes, events) = Default::default();
        self.participants.push(Participant { session, world, hashes, events });
    }

    /// Draws four frames per tick, so that every tick gets an input of its own.
    pub(crate) fn play(&mut self, ticks: u64, input: impl Fn(Player, u64) -> G::Input) {
        for _ in 0..4 * ticks {
            self.now += FRAME / 4;
            self.link.set_time(self.now);
            for Participant { session, world, hashes, events } in &mut self.participants {
                for me in session.local_players() {
                    session.set_input(me, input(me, session.input_tick().get())).unwrap();
                }
                session.update_at(self.now, world, &mut *hashes).unwrap();
                events.extend(session.events());
            }
        }
    }
}

pub(crate) type ArenaConfig = RunnerConfig<Packed<Input, 6>, u8>;

pub(crate) fn builder(players: usize) -> SessionBuilder<ArenaConfig> {
    SessionBuilder::new()
        .with_num_players(players)
        .unwrap()
        .with_desync_detection_mode(DesyncDetection::On { interval: 1 })
        .with_disconnect_timeout(Duration::from_secs(600))
}

/// One player of the arena on ggrs.
pub(crate) struct GgrsPlayer {
    pub(crate) session: P2PSession<ArenaConfig>,
    pub(crate) runner: Runner<Arena>,
    pub(crate) arena: Arena,
    handle: usize,
    script: ArenaScript,
}

impl GgrsPlayer {
    pub(crate) fn new(
        mut builder: SessionBuilder<ArenaConfig>,
        players: usize,
        port: Port,
        script: &ArenaScript,
    ) -> Self {
        let handle = usize::from(port.address);
        for other in 0..players {
            let kind =
                if other == handle { PlayerType::Local } else { PlayerType::Remote(other as u8) };
            builder = builder.add_player(kind, other).unwrap();
        }
        let (session, runner) = (builder.start_p2p_session(port).unwrap(), Runner::new(TICK_RATE));
        Self { session, runner, arena: script.world(), handle, script: script.clone() }
    }

    /// Draws one frame. `inspect` sees the world after each of ggrs's requests.
    pub(crate) fn frame(&mut self, mut inspect: impl FnMut(&Runner<Arena>, &Arena)) {
        self.session.poll_remote_clients();
        for event in self.session.events() {
            assert!(!matches!(event, GgrsEvent::DesyncDetected { .. }), "{event:?}");
        }
        if self.session.current_state() == SessionState::Running {
            let input = self.script.wire(self.handle, self.runner.tick().get() + 1);
            self.session.add_local_input(self.handle, input).unwrap();
            for request in self.session.advance_frame().unwrap() {
                self.runner.handle(&mut self.arena, vec![request]).unwrap();
                inspect(&self.runner, &self.arena);
            }
        }
    }
}
