//! One participant of a simulated match.

use std::cell::RefCell;
use std::fmt;
use std::time::Duration;

use rollstep::determinism::Difference;
use rollstep::{Error, Event, Game, Observer, Session, Status, Tick};

use crate::history::History;
use crate::network::Network;
use crate::{Socket, Stay};

/// Names a machine of a [`Simulation`](crate::Simulation), which it indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MachineId(pub(crate) usize);

impl MachineId {
    /// How many machines were added before this one.
    pub fn index(self) -> usize {
        self.0
    }
}

impl fmt::Display for MachineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "machine {}", self.0)
    }
}

/// A session with its world, its frame rate and its own clock.
pub struct Machine<G: Game, O = ()> {
    /// The session. The simulation updates it.
    pub session: Session<G, Socket>,
    /// Its live world.
    pub world: G,
    /// What watches its updates.
    pub observer: O,
    /// The session's events so far. A long test may drain them.
    pub events: Vec<Event>,
    /// Why the session ended early, if it did.
    pub error: Option<Error>,
    pub(crate) history: History<G>,
    /// `None` once it has crashed or closed.
    pub(crate) next_frame: Option<Duration>,
    pub(crate) frame_length: Duration,
    step_cost: Duration,
    last_frame: Duration,
    clock: Duration,
    clock_rate: f64,
}

impl<G: Game, O: Observer<G>> Machine<G, O> {
    pub(crate) fn new(
        session: Session<G, Socket>,
        world: G,
        observer: O,
        first_frame: Duration,
        clock: Duration,
    ) -> Self {
        Self {
            session,
            world,
            observer,
            events: Vec::new(),
            error: None,
            history: History::default(),
            next_frame: Some(first_frame),
            frame_length: Duration::from_secs(1) / 60,
            step_cost: Duration::ZERO,
            last_frame: first_frame,
            clock,
            clock_rate: 1.0,
        }
    }

    /// Sets how many times a second it updates, from 1 up. Default: 60.
    pub fn set_frame_rate(&mut self, hertz: u32) {
        self.frame_length = Duration::from_secs(1) / hertz.max(1);
    }

    /// Sets how long each step takes, up to a second, whether it is new or resimulated. What is
    /// sent after an update's steps leaves that much later, and an update that overruns its frame
    /// misses the frames that it reaches into. Default: no time.
    pub fn set_step_cost(&mut self, cost: Duration) {
        self.step_cost = cost.min(Duration::from_secs(1));
    }

    /// Makes its clock fast by this share, or slow if it is negative: 0.01 is 1%.
    pub fn set_clock_drift(&mut self, share: f64) {
        self.clock_rate = 1.0 + share.clamp(-0.5, 1.0);
    }

    /// Puts its next update off, while its clock runs on and datagrams pile up.
    pub fn freeze(&mut self, length: Duration) {
        self.next_frame = self.next_frame.map(|next| next + length);
    }

    /// Stops it for good, without a goodbye.
    pub fn crash(&mut self) {
        self.next_frame = None;
    }

    /// Whether it has neither crashed, failed nor left.
    pub fn is_running(&self) -> bool {
        self.next_frame.is_some()
    }

    /// The ticks that it has confirmed: one stay for each state that it started from.
    pub fn stays(&self) -> &[Stay<G>] {
        &self.history.stays
    }

    /// What the first repair from this tick on found.
    pub(crate) fn repair_of(&self, bad: Tick) -> Vec<Difference> {
        let found = self.events.iter().find_map(|event| match event {
            Event::Repaired { tick, differences, .. } if *tick >= bad => Some(differences.clone()),
            _ => None,
        });
        found.unwrap_or_default()
    }

    pub(crate) fn update(
        &mut self,
        id: MachineId,
        network: &RefCell<Network>,
        extra: impl Observer<G>,
    ) {
        let now = network.borrow().now;
        let elapsed = now - std::mem::replace(&mut self.last_frame, now);
        self.clock +=
            if self.clock_rate == 1.0 { elapsed } else { elapsed.mul_f64(self.clock_rate) };
        let mut work = Work { network: (!self.step_cost.is_zero()).then_some(network), ticks: 0 };
        let resimulated = self.session.stats().resimulated_ticks;
        let observers = ((&mut work, &mut self.history), (&mut self.observer, extra));
        self.error = self.session.update_at(self.clock, &mut self.world, observers).err();
        self.history.note_players(self.session.local_players());
        self.events.extend(self.session.events());

        let steps = work.ticks + self.session.stats().resimulated_ticks.saturating_sub(resimulated);
        let busy = self.step_cost * steps as u32;
        network.borrow_mut().resume(now + busy, id);
        let frames = busy.as_nanos().div_ceil(self.frame_length.as_nanos().max(1)).max(1);
        let is_closed = self.session.status() == Status::Closed;
        self.next_frame = (!is_closed).then(|| now + self.frame_length * frames as u32);
    }
}

/// Counts an update's new ticks, and tells the network when steps begin to take time.
struct Work<'a> {
    network: Option<&'a RefCell<Network>>,
    ticks: u64,
}

impl Work<'_> {
    fn begin(&self) {
        if let Some(network) = self.network {
            network.borrow_mut().postpone();
        }
    }
}

impl<G> Observer<G> for Work<'_> {
    fn before_correction(&mut self, _: &G) {
        self.begin();
    }

    fn after_tick(&mut self, _: &G, _: Tick) {
        self.ticks += 1;
        self.begin();
    }
}
