//! Drawing others in the past, and hitting them there.

mod interpolation;
mod rewinding;
mod states;

use std::time::Duration;

use rollstep::smoothing::{Policy, Smoother};
use rollstep::transport::Conditions;
use rollstep::{EffectEvent, Effects, Game, History, Moment, Options, Player, Settings, Step};
use rollstep_sim::{Machine, MachineId, Simulation};
use serde::{Deserialize, Serialize};

use crate::setup::*;

/// In a tick.
const SPEED: f32 = 0.1;
const TELEPORT: f32 = 1.6;
/// A teleport, but less than a correction of a runner may glide.
const BLINK: f32 = 2.0;
/// Each tick that this divides, the wrapper goes back to 0, and the visitor comes or goes.
const PERIOD: u64 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Id {
    /// It runs to and fro as its player says, so predictions of it are often wrong.
    Runner(Player),
    /// It moves evenly for ever.
    Train,
    Wrapper,
    Visitor,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Input {
    is_left: bool,
    blinks: bool,
    shot: Option<Moment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Happening {
    VisitorCame,
    VisitorWent,
    Shot { by: Player, claimed: Moment, judged: Moment, targets: Vec<(Id, f32)> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Gallery {
    tick: u64,
    runners: [Option<f32>; 4],
    past: History<Id, 1>,
}

impl Gallery {
    fn new() -> Self {
        Self { tick: 0, runners: [None; 4], past: History::new(TELEPORT) }
    }

    fn places(&self) -> impl Iterator<Item = (Id, [f32; 1])> + use<> {
        let runners = self.runners.into_iter().enumerate();
        let lap = (self.tick % PERIOD) as f32 * SPEED;
        runners
            .filter_map(|(slot, at)| Some((Id::Runner(Player::new(slot)), [at?])))
            .chain([(Id::Train, [self.tick as f32 * SPEED]), (Id::Wrapper, [lap])])
            .chain((self.tick / PERIOD % 2 == 1).then_some((Id::Visitor, [lap])))
    }
}

impl Effects for Gallery {
    type Effect = Happening;
}

impl Game for Gallery {
    type Input = Input;

    fn step(&mut self, step: &mut Step<Self>) {
        self.tick = step.tick().get();
        for (by, input) in step.inputs() {
            *self.runners[by.index()].get_or_insert(0.0) +=
                if input.is_left { -SPEED } else { SPEED };
            if input.blinks {
                self.runners[by.index()] = self.runners[by.index()].map(|x| x + BLINK);
            }
            if let Some(claimed) = input.shot {
                let targets =
                    self.past.seen_by(step, by, claimed).map(|(id, [x])| (*id, x)).collect();
                step.emit(Happening::Shot {
                    by,
                    claimed,
                    judged: step.rewind(by, claimed),
                    targets,
                });
            }
        }
        match self.tick % (2 * PERIOD) {
            0 => step.emit(Happening::VisitorWent),
            PERIOD => step.emit(Happening::VisitorCame),
            _ => {}
        }
        self.past.record(step, self.places());
    }

    fn guess_input(&self, _: Player, last: Input) -> Input {
        Input { shot: None, blinks: false, ..last }
    }

    fn merge_inputs(&self, _: Player, older: Input, newer: Input) -> Input {
        Input { shot: older.shot.or(newer.shot), blinks: older.blinks || newer.blinks, ..newer }
    }
}

type Screen = Smoother<Gallery, Id, 1>;

fn new_screen() -> Screen {
    let policy = Policy::new(TELEPORT).teleport_distance(TELEPORT);
    let smoother = Smoother::new(policy, |world: &Gallery, scene| {
        world.places().for_each(|(id, at)| _ = scene.add(id, at));
    });
    smoother.with_past()
}

fn x(screen: &Screen, id: Id) -> Option<f32> {
    screen.pose(&id).map(|pose| pose.position[0])
}

fn input(player: Player, tick: rollstep::Tick) -> Input {
    let period = (tick.get() + 7 * player.index() as u64) / 20;
    Input {
        is_left: rollstep::determinism::hash(&(player, period)).is_multiple_of(2),
        ..Input::default()
    }
}

/// What one machine has drawn.
struct Frame<'a> {
    machine: &'a mut Machine<Gallery, Option<Screen>>,
    elapsed: Duration,
    effects: Vec<EffectEvent<Happening>>,
}

impl Frame<'_> {
    fn screen(&self) -> &Screen {
        self.machine.observer.as_ref().unwrap()
    }

    /// How many ticks the past is behind the player's own picture.
    fn age(&self) -> f32 {
        let session = &self.machine.session;
        Moment::new(session.tick(), session.blend()).since(self.screen().moment())
    }

    fn shoot(&mut self, seen: Moment) {
        let session = &mut self.machine.session;
        let me = session.local_players().first().unwrap();
        session
            .set_input(me, Input { shot: Some(seen), ..input(me, session.input_tick()) })
            .unwrap();
    }
}

/// A host and a guest, each with a player. The guest's frames are watched.
struct Rig {
    sim: Simulation<Gallery, Option<Screen>>,
    host: MachineId,
    guest: MachineId,
    last_frame: Duration,
    /// Whether the guest draws everything but its own runner in the past.
    is_past: bool,
    /// What the host has confirmed.
    verdicts: Vec<(rollstep::Tick, Happening)>,
}

impl Rig {
    fn new(settings: Settings, conditions: Conditions) -> Self {
        let mut rig = Self::before_start(settings, conditions);
        rig.run(secs(4), |_| {});
        rig
    }

    fn before_start(settings: Settings, conditions: Conditions) -> Self {
        let mut sim = Simulation::observed(1);
        sim.set_conditions(conditions);
        sim.set_inputs(|player, tick, _| input(player, tick));
        let host = sim.host(Gallery::new(), settings, Options::new()).unwrap();
        let (last_frame, verdicts) = (Duration::ZERO, Vec::new());
        let mut rig = Self { sim, host, guest: host, last_frame, is_past: true, verdicts };
        rig.let_guest_in();
        rig
    }

    /// Watches a new guest from now on.
    fn add_guest(&mut self) {
        self.let_guest_in();
        self.run(secs(4), |_| {});
    }

    fn let_guest_in(&mut self) {
        self.guest = self.sim.join(Gallery::new(), self.host, Options::new()).unwrap();
        self.sim[self.guest].observer = Some(new_screen());
    }

    fn run(&mut self, length: Duration, mut watch: impl FnMut(&mut Frame<'_>)) {
        let end = self.sim.now() + length;
        while let Some(id) = self.sim.step(end) {
            let (now, machine) = (self.sim.now(), &mut self.sim[id]);
            assert_eq!(machine.error, None);
            let effects: Vec<_> = machine.session.effects().collect();
            if id == self.guest {
                let elapsed = now - std::mem::replace(&mut self.last_frame, now);
                let own = machine.session.local_players().first().map(Id::Runner);
                let (screen, blend) = (machine.observer.as_mut().unwrap(), machine.session.blend());
                screen.advance_with(elapsed, blend, |&id| self.is_past && Some(id) != own);
                watch(&mut Frame { machine, elapsed, effects });
            } else if id == self.host {
                self.verdicts.extend(effects.into_iter().filter_map(|event| match event {
                    EffectEvent::Confirm(effect) => Some((effect.tick, effect.value)),
                    _ => None,
                }));
            }
        }
    }
}

fn server() -> Settings {
    Settings::server(2).max_rewind(ms(600))
}
