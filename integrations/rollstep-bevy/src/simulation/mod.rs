//! The world in which the rules run.

mod audit;
mod naming;
mod population;
mod step;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bevy_app::{App, Startup};
use bevy_ecs::change_detection::Tick;
use bevy_ecs::message::{MessageRegistry, message_update_system};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{LogLevel, ScheduleBuildSettings, SingleThreadedExecutor};
use bevy_time::Time;
use rollstep::determinism::hash;
use rollstep::{Game, Player, Save};

use self::audit::Audit;
use self::population::{Population, Turnover};
pub use self::step::Step;
use crate::state::{Column, Source};
use crate::{Rules, Simulate, Snapshot};

/// How often a load undoes what observers and hooks have done about it.
const MAX_LOAD_PASSES: usize = 8;

/// Sees a world and the tick that it is about to run.
pub(crate) type Probe<R> = Box<dyn Fn(&SimWorld<R>, &Step<R>) + Send + Sync>;

/// A Bevy world that runs a game's [`Rules`].
///
/// It is an ordinary [`Game`], so replays, `rollstep-sim` and `rollstep-server` take it without an app.
pub struct SimWorld<R: Rules> {
    rules: Arc<R>,
    world: World,
    age: u32,
    /// Empty: they stand for their types.
    columns: Vec<Box<dyn Column>>,
    population: Population,
    audit: Audit,
    has_warned: bool,
    /// When the app was last given its copy.
    mirrored_at: Option<Tick>,
    has_changed: bool,
    pub(crate) probe: Option<Probe<R>>,
}

impl<R: Rules> SimWorld<R> {
    /// Builds a world, and runs its `Startup` systems.
    ///
    /// # Panics
    /// If two systems touch the same data in no set order. The message names them.
    pub fn new(rules: R) -> Self {
        Self::shared(Arc::new(rules))
    }

    pub(crate) fn shared(rules: Arc<R>) -> Self {
        let mut app = App::empty();
        let population = Population::new(app.world_mut());
        let audit = Audit::register::<R>(app.world_mut());
        app.insert_resource(Step::<R>::idle()).init_resource::<Time>();
        for mut schedule in [Schedule::new(Startup), Schedule::new(Simulate)] {
            let ambiguity_detection = LogLevel::Error;
            schedule.set_executor(SingleThreadedExecutor::new());
            schedule.set_build_settings(ScheduleBuildSettings {
                ambiguity_detection,
                ..<_>::default()
            });
            app.add_schedule(schedule);
        }
        rules.build(&mut app);
        app.finish();
        app.cleanup();

        let mut simulation = Self {
            rules,
            world: std::mem::take(app.world_mut()),
            age: 1,
            columns: Snapshot::<R>::empty().columns,
            population,
            audit,
            has_warned: false,
            mirrored_at: None,
            has_changed: true,
            probe: None,
        };
        simulation.edit(|world| {
            world.run_schedule(Startup);
            world.schedule_scope(Simulate, |world, schedule| {
                if let Err(error) = schedule.initialize(world) {
                    panic!("in `Simulate`: {}", error.to_string(schedule.graph(), world));
                }
            });
        });
        simulation
    }

    /// The world, to read.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// Changes the world, as a host does to set up a match or a rematch. During a match that is a desync.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut World) -> T) -> T {
        let result = change(&mut self.world);
        self.world.flush();
        self.population.settle(&mut self.world, self.age, &self.columns);
        self.has_changed = true;
        result
    }

    pub(crate) fn rules(&self) -> Arc<R> {
        self.rules.clone()
    }

    /// Runs a tick, and returns the moment before it.
    pub(crate) fn run(&mut self, step: Step<R>) -> Tick {
        if self.world.contains_resource::<MessageRegistry>() {
            // A message lasts for two updates, and must not outlast its tick.
            (0..2).for_each(|_| _ = self.world.run_system_cached(message_update_system));
        }
        self.world.clear_trackers();
        let length = Duration::from_secs(1) / step.tick_rate();
        let mut time = Time::<()>::default();
        time.advance_by(length.saturating_mul(step.tick().get().saturating_sub(1) as u32));
        time.advance_by(length);
        self.world.insert_resource(time);
        self.world.insert_resource(step);

        let before = self.world.increment_change_tick();
        self.age = self.age.wrapping_add(1);
        self.edit(|world| world.run_schedule(Simulate));
        before
    }

    pub(crate) fn unregistered(&self, since: Tick) -> Option<String> {
        self.audit.unregistered(&self.world, since)
    }

    /// Saves what has changed since the last call, or all, and says whether there was anything.
    pub(crate) fn save_changes(&mut self, into: &mut Snapshot<R>, all: bool) -> bool {
        if !std::mem::take(&mut self.has_changed) && !all {
            return false;
        }
        let since = self.mirrored_at.replace(self.world.increment_change_tick()).filter(|_| !all);
        let source = Source { since, ..self.population.source(&self.world) };
        into.save(self.age, self.population.alive(), &source);
        true
    }
}

impl<R: Rules> Save for SimWorld<R> {
    type Snapshot = Snapshot<R>;

    fn save(&self) -> Snapshot<R> {
        let mut snapshot = Snapshot::empty();
        self.save_into(&mut snapshot);
        snapshot
    }

    fn save_into(&self, snapshot: &mut Snapshot<R>) {
        snapshot.save(self.age, self.population.alive(), &self.population.source(&self.world));
    }

    fn load(&mut self, snapshot: &Snapshot<R>) {
        (self.age, self.has_changed) = (snapshot.age, true);
        for _ in 0..MAX_LOAD_PASSES {
            let has_spawned = self.population.restore(&mut self.world, &snapshot.entities);
            if !(snapshot.load(&mut self.world) | has_spawned) {
                break;
            }
        }
        self.population.forget_dead();
    }
}

impl<R: Rules> Game for SimWorld<R> {
    type Input = R::Input;

    fn step(&mut self, step: &mut rollstep::Step<Self>) {
        let given = Step::read(step);
        self.probe.iter().for_each(|probe| probe(self, &given));
        let archetypes = self.world.archetypes().len();
        let before = self.run(given);
        self.world.resource_mut::<Step<R>>().hand_over(step);

        // Looking on every tick would be too slow, and a new type makes a new archetype.
        if !self.has_warned
            && self.world.archetypes().len() > archetypes
            && let Some(name) = self.unregistered(before)
        {
            self.has_warned = true;
            tracing::warn!("{}", crate::CheckError::Unregistered { tick: step.tick(), name });
        }
        if self.population.has_many_dead() {
            self.load(&self.save());
        }
    }

    fn identity(&self) -> String {
        let names = Vec::from_iter(self.columns.iter().map(|column| column.name()));
        format!("{} (state {:08x})", self.rules.identity(), hash(&names) as u32)
    }

    fn guess_input(&self, player: Player, last: R::Input) -> R::Input {
        self.rules.guess_input(player, last)
    }

    fn fade_guess(&self, player: Player, guess: R::Input, age: u32) -> R::Input {
        self.rules.fade_guess(player, guess, age)
    }

    fn merge_inputs(&self, player: Player, older: R::Input, newer: R::Input) -> R::Input {
        self.rules.merge_inputs(player, older, newer)
    }

    fn validate_input(&self, player: Player, input: R::Input) -> R::Input {
        self.rules.validate_input(player, input)
    }

    fn hash(&self, snapshot: &Snapshot<R>) -> u64 {
        snapshot.hash()
    }
}

impl<R: Rules> rollstep::Commands for SimWorld<R> {
    type Command = R::Command;
}

impl<R: Rules> rollstep::Effects for SimWorld<R> {
    type Effect = R::Effect;
}

impl<R: Rules> rollstep::Profiles for SimWorld<R> {
    type Profile = R::Profile;
}

impl<R: Rules> rollstep::Messages for SimWorld<R> {
    type Message = R::Message;

    fn is_reliable(message: &R::Message) -> bool {
        R::is_reliable(message)
    }
}

impl<R: Rules> fmt::Debug for SimWorld<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SimWorld").field("world", &self.world).finish_non_exhaustive()
    }
}
