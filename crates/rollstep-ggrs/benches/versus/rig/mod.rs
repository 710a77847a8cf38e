//! Plays one workload over one link with any of the three libraries. The tests use it too.

mod link;
mod on_fortress;
mod on_ggrs;
mod on_rollstep;
mod workload;

use std::time::Duration;

pub(crate) use self::link::{Link, Port, Traffic};
pub(crate) use self::workload::{ArenaScript, Plain, Workload};

pub(crate) const TICK_RATE: u32 = 60;
pub(crate) const FRAME: Duration = Duration::from_nanos(1_000_000_000 / TICK_RATE as u64);
/// Half of a 100 ms round trip, less a hair so that rounding does not make it miss the third frame.
pub(crate) const LATENCY: Duration = Duration::from_micros(49_999);
/// The others time out by the wall clock, which runs on while another match has its turn.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Library {
    Rollstep,
    Ggrs,
    Fortress,
}

pub(crate) const LIBRARIES: [Library; 3] = [Library::Rollstep, Library::Ggrs, Library::Fortress];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Setup {
    pub(crate) players: usize,
    /// The input delay of a lockstep match. Without one the match predicts, with no delay.
    pub(crate) lockstep: Option<u32>,
    pub(crate) loss: f32,
    /// The bandwidth of one guest's uplink.
    pub(crate) uplink_kbit: Option<u32>,
    /// Only Rollstep can encrypt.
    pub(crate) is_encrypted: bool,
    /// How many ticks ggrs and fortress may predict.
    pub(crate) window: usize,
    /// Has everybody save only some ticks, and hash at most one in this many.
    pub(crate) sparse: Option<u32>,
}

impl Setup {
    pub(crate) fn new(players: usize) -> Self {
        Self {
            players,
            lockstep: None,
            loss: 0.0,
            uplink_kbit: None,
            is_encrypted: false,
            window: 8,
            sparse: None,
        }
    }

    /// With the shortest prediction window that does not stall, because the others keep a state, and
    /// search through inputs, for each tick of it. Sparse saving resimulates when the window runs
    /// out, so it keeps the default.
    pub(crate) fn tuned_for(self, library: Library) -> Self {
        let runs_freely = |setup: &Self| {
            let mut game = Match::start(library, &Plain::tiny(), *setup);
            game.play(120);
            game.take_counts().0.stalls == 0
        };
        if library == Library::Rollstep {
            return self;
        }
        let shortest = if self.sparse.is_some() { self.window } else { 1 };
        let mut setups = (shortest..=16).map(|window| Self { window, ..self });
        setups.find(runs_freely).expect("some window is long enough")
    }
}

/// One player's program. It panics on an error or a desync, so that no figure comes from a broken match.
trait Machine {
    /// Works on the handshake, and tells whether it is done.
    fn connect(&mut self, now: Duration) -> bool;

    /// Reads the network between two frames, if that helps the library.
    fn poll(&mut self) {}

    /// Only Rollstep has repairs.
    fn request_repair(&mut self) {}

    fn repairs(&self) -> u64 {
        0
    }

    /// Does what a game does once per drawn frame, and returns the tick that the world is at.
    fn frame(&mut self, now: Duration) -> u64;
}

/// Sums over all machines.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Progress {
    pub(crate) frames: u64,
    pub(crate) ticks: u64,
    /// Frames that showed no new tick.
    pub(crate) stalls: u64,
}

/// All machines of a match, each drawing one frame per tick. Their frames are spread evenly over
/// the tick, since real machines are not in phase either.
pub(crate) struct Match {
    link: Link,
    machines: Vec<(Box<dyn Machine>, u64)>,
    /// In lockstep the others need less delay if they acknowledge at once.
    polls_between_frames: bool,
    turn: Duration,
    now: Duration,
    progress: Progress,
}

impl Match {
    /// Connects everybody without loss, and plays for two seconds.
    pub(crate) fn start<W: Workload>(library: Library, workload: &W, setup: Setup) -> Self {
        let link = Link::new(setup.players);
        let machine = |index| {
            let (port, workload) = (link.port(index), workload.clone());
            let machine = match library {
                Library::Rollstep => on_rollstep::machine(port, workload, setup),
                Library::Ggrs => on_ggrs::machine(port, workload, setup),
                Library::Fortress => on_fortress::machine(port, workload, setup),
            };
            (machine, 0)
        };
        let machines = (0..setup.players).map(machine).collect();
        let turn = FRAME / setup.players as u32;
        let mut started = Self {
            link,
            machines,
            polls_between_frames: setup.lockstep.is_some(),
            turn,
            now: Duration::ZERO,
            progress: Progress::default(),
        };
        assert!((0..3600).any(|_| started.connect()), "{library:?} did not connect");
        started.play(2 * u64::from(TICK_RATE));
        started.link.set_loss(setup.loss);
        if let Some(kbit) = setup.uplink_kbit {
            started.link.narrow(kbit);
        }
        started.take_counts();
        started
    }

    fn connect(&mut self) -> bool {
        let mut is_done = true;
        for (machine, _) in &mut self.machines {
            self.now += self.turn;
            self.link.set_time(self.now);
            is_done &= machine.connect(self.now);
        }
        is_done
    }

    pub(crate) fn play(&mut self, frames: u64) {
        for _ in 0..frames {
            for index in 0..self.machines.len() {
                self.now += self.turn;
                self.link.set_time(self.now);
                if self.polls_between_frames {
                    self.machines.iter_mut().for_each(|(machine, _)| machine.poll());
                }
                let (machine, shown) = &mut self.machines[index];
                let tick = machine.frame(self.now);
                self.progress.frames += 1;
                self.progress.ticks += tick - *shown;
                self.progress.stalls += u64::from(tick == *shown);
                *shown = tick;
            }
        }
    }

    pub(crate) fn lose_all_for(&mut self, frames: u64) {
        self.link.set_loss(1.0);
        self.play(frames);
        self.link.set_loss(0.0);
    }

    /// Has a guest ask for a repair, and returns the frames until it is done.
    pub(crate) fn repair(&mut self) -> u64 {
        let before = self.machines[1].0.repairs();
        self.machines[1].0.request_repair();
        let is_done = |_: &u64| {
            self.play(1);
            self.machines[1].0.repairs() > before
        };
        (1..600).find(is_done).expect("the repair ends")
    }

    /// What has happened since the last call.
    pub(crate) fn take_counts(&mut self) -> (Progress, Traffic) {
        (std::mem::take(&mut self.progress), self.link.take_traffic())
    }
}
