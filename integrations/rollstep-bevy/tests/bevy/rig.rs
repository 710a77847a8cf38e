//! Headless apps on a network in memory.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bevy_app::{App, Last};
use bevy_ecs::prelude::*;
use bevy_state::state::State;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use rollstep::transport::{Conditioned, Conditions, Transport};
use rollstep::{EffectEvent, Error, Event, Options, Player, Session, Settings};
use rollstep_bevy::{
    EffectMessage, Match, MatchState, RollstepPlugin, Rules, SessionError, SessionEvent, SimWorld,
};

pub(crate) const FRAME: Duration = Duration::from_nanos(16_666_667);

type Mail = Arc<Mutex<BTreeMap<usize, VecDeque<(usize, Vec<u8>)>>>>;

pub(crate) struct Wire(usize, Mail);

impl Transport for Wire {
    type Address = usize;

    fn send(&mut self, to: &usize, datagram: &[u8]) -> io::Result<()> {
        self.1.lock().unwrap().entry(*to).or_default().push_back((self.0, datagram.to_vec()));
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(usize, usize)>> {
        let next = self.1.lock().unwrap().entry(self.0).or_default().pop_front();
        Ok(next.map(|(from, datagram)| {
            buffer[..datagram.len()].copy_from_slice(&datagram);
            (from, datagram.len())
        }))
    }
}

pub(crate) type Link = Conditioned<Wire>;

/// What this app's players do.
#[derive(Resource)]
pub(crate) struct Held<R: Rules>(pub(crate) R::Input);

/// The messages that an app has had.
#[derive(Resource)]
pub(crate) struct Log<R: Rules> {
    pub(crate) events: Vec<Event>,
    pub(crate) errors: Vec<Error>,
    pub(crate) effects: Vec<EffectEvent<R::Effect>>,
}

pub(crate) fn app<R: Rules>() -> App {
    fn log<R: Rules>(
        mut log: ResMut<Log<R>>,
        mut events: MessageReader<SessionEvent>,
        mut errors: MessageReader<SessionError>,
        mut effects: MessageReader<EffectMessage<R>>,
    ) {
        log.events.extend(events.read().map(|it| it.0.clone()));
        log.errors.extend(errors.read().map(|it| it.0.clone()));
        log.effects.extend(effects.read().map(|it| it.0.clone()));
    }

    let mut app = App::new();
    let input = |_: In<Player>, held: Res<Held<R>>| held.0.clone();
    app.add_plugins((TimePlugin, RollstepPlugin::<R>::new().input(input)))
        .insert_resource(TimeUpdateStrategy::ManualDuration(FRAME))
        .insert_resource(Held::<R>(R::Input::default()))
        .insert_resource(Log::<R> { events: Vec::new(), errors: Vec::new(), effects: Vec::new() })
        .add_systems(Last, log::<R>);
    app
}

/// The host is app 0.
pub(crate) struct Rig<R: Rules> {
    pub(crate) apps: Vec<App>,
    rules: R,
    mail: Mail,
    conditions: Conditions,
    seed: u64,
}

impl<R: Rules + Clone> Rig<R> {
    pub(crate) fn new(rules: R, conditions: Conditions, seed: u64) -> Self {
        Self { apps: Vec::new(), rules, mail: Mail::default(), conditions, seed }
    }

    /// A host and a guest that are playing, 100 ms apart.
    pub(crate) fn pair(rules: R, settings: Settings) -> Self {
        let mut rig = Self::new(rules, Conditions::new().delay(Duration::from_millis(100)), 1);
        rig.host(settings, Options::new());
        rig.join(Options::new());
        rig.run_until(|rig| rig.all_are(MatchState::Playing));
        rig.run(60);
        rig
    }

    pub(crate) fn host(&mut self, settings: Settings, options: Options) {
        let (link, options) = self.next(options);
        self.add(Session::host_with(link, settings, options).unwrap());
    }

    pub(crate) fn join(&mut self, options: Options) {
        let (link, options) = self.next(options);
        self.add(Session::join_with(link, 0, options).unwrap());
    }

    pub(crate) fn next(&self, options: Options) -> (Link, Options) {
        let seed = self.seed.wrapping_mul(100).wrapping_add(self.apps.len() as u64);
        let wire = Wire(self.apps.len(), self.mail.clone());
        let bytes = std::array::from_fn(|index| seed.to_le_bytes()[index % 8]);
        (Conditioned::new(wire, self.conditions.seed(seed)), options.seed(bytes))
    }

    fn add(&mut self, session: Session<SimWorld<R>, Link>) {
        let mut app = app::<R>();
        // So that no two apps have the same `Entity` values.
        (0..self.apps.len() * 7).for_each(|_| _ = app.world_mut().spawn_empty());
        app.insert_resource(Match::new(self.rules.clone(), session));
        self.apps.push(app);
    }

    pub(crate) fn world(&mut self, app: usize) -> &mut World {
        self.apps[app].world_mut()
    }

    pub(crate) fn game(&mut self, app: usize) -> Mut<'_, Match<R, Link>> {
        self.world(app).resource_mut()
    }

    pub(crate) fn log(&self, app: usize) -> &Log<R> {
        self.apps[app].world().resource()
    }

    pub(crate) fn state(&self, app: usize) -> MatchState {
        **self.apps[app].world().resource::<State<MatchState>>()
    }

    pub(crate) fn all_are(&self, state: MatchState) -> bool {
        (0..self.apps.len()).all(|app| self.state(app) == state)
    }

    pub(crate) fn hold(&mut self, app: usize, input: R::Input) {
        self.world(app).insert_resource(Held::<R>(input));
    }

    pub(crate) fn run(&mut self, frames: u32) {
        (0..frames).for_each(|_| self.apps.iter_mut().for_each(App::update));
    }

    #[track_caller]
    pub(crate) fn run_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        for _ in 0..3600 {
            self.run(1);
            if is_done(self) {
                return;
            }
        }
        panic!("it has not happened in a minute");
    }
}

/// The entities that a system with this filter would see.
pub(crate) fn all<F: bevy_ecs::query::QueryFilter>(world: &mut World) -> Vec<Entity> {
    world.query_filtered::<Entity, F>().iter(world).collect()
}

/// Seeds for a test, from `ROLLSTEP_SEED` on if that is set.
pub(crate) fn seeds(count: u64) -> std::ops::Range<u64> {
    let first = std::env::var("ROLLSTEP_SEED").map_or(1, |seed| seed.parse().unwrap());
    first..first + count
}
