//! The plugin, and what it does in each frame.

mod messages;
mod mirror;
mod session;
mod stage;

use std::fmt;

use bevy_app::{App, MainScheduleOrder, Plugin, PreUpdate};
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_ecs::system::{RegisteredSystemError, SystemId};
use bevy_ecs::world::DeferredWorld;
use bevy_state::app::StatesPlugin;
use bevy_state::prelude::*;
use bevy_time::{Real, Time};
use rollstep::transport::Transport;
use rollstep::{Player, Players, Status};

pub use self::messages::{EffectMessage, MatchState, PeerMessage, SessionError, SessionEvent};
use self::mirror::Mirror;
pub use self::session::Match;
pub use self::stage::Interpolated;
use self::stage::Stage;
use crate::id::IdSet;
use crate::{Rules, SimEntities, Simulate};

type InputSystem<R> = SystemId<In<Player>, <R as Rules>::Input>;
type RegisterInput<R> = dyn Fn(&mut World) -> InputSystem<R> + Send + Sync;

/// Runs the app's [`Match`], whenever it has one. Add it once, after `DefaultPlugins` or `MinimalPlugins`.
///
/// In each frame, between `PreUpdate` and `StateTransition`, it reads the input, updates the session
/// by `Time<Real>`, brings the app's copies up to date, writes the messages and sets the [`MatchState`].
pub struct RollstepPlugin<R: Rules> {
    input: Option<Box<RegisterInput<R>>>,
}

impl<R: Rules> RollstepPlugin<R> {
    /// A plugin that reads no input, as for a dedicated server.
    pub fn new() -> Self {
        Self { input: None }
    }

    /// Runs `system` in each frame for each of this machine's players and bots, to get their input.
    #[must_use]
    pub fn input<M>(
        self,
        system: impl IntoSystem<In<Player>, R::Input, M> + Clone + Send + Sync + 'static,
    ) -> Self {
        Self { input: Some(Box::new(move |world| world.register_system(system.clone()))) }
    }
}

impl<R: Rules> Default for RollstepPlugin<R> {
    fn default() -> Self {
        Self::new()
    }
}

impl<R: Rules> fmt::Debug for RollstepPlugin<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RollstepPlugin").finish_non_exhaustive()
    }
}

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct RunMatch;

impl<R: Rules> Plugin for RollstepPlugin<R> {
    fn build(&self, app: &mut App) {
        if !app.is_plugin_added::<StatesPlugin>() {
            app.add_plugins(StatesPlugin);
        }
        let input = self.input.as_ref().map(|register| register(app.world_mut()));
        app.world_mut().resource_mut::<MainScheduleOrder>().insert_after(PreUpdate, RunMatch);
        app.init_state::<MatchState>()
            .init_resource::<SimEntities>()
            .insert_resource(Driver::<R> { input, mirror: Mirror::new(), stage: Stage::default() })
            .add_message::<SessionEvent>()
            .add_message::<SessionError>()
            .add_message::<EffectMessage<R>>()
            .add_message::<PeerMessage<R>>()
            .add_systems(RunMatch, run_match::<R>);
    }

    fn finish(&self, app: &mut App) {
        let problem = "systems for `Simulate` belong in `Rules::build`: the app's would never run";
        assert!(app.get_schedule(Simulate).is_none(), "{problem}");
    }

    /// The same for all rules, since they would share the state and the copies.
    fn name(&self) -> &str {
        "rollstep_bevy::RollstepPlugin"
    }
}

/// A frame of the last [`Match`] that was inserted. It spares the plugin a type for the transport.
#[derive(Resource)]
struct Frame<R: Rules>(fn(&mut Driver<R>, &mut World) -> Option<Status>);

fn run_match<R: Rules>(world: &mut World) {
    let Some(&Frame(frame)) = world.get_resource::<Frame<R>>() else { return };
    let status = world.resource_scope(|world, mut driver: Mut<Driver<R>>| {
        let status = frame(&mut driver, world);
        if status.is_none() {
            driver.mirror.clear(world);
        }
        status
    });
    let state = status.map_or(MatchState::NoMatch, MatchState::from);
    if *world.resource::<State<MatchState>>() != state {
        world.resource_mut::<NextState<MatchState>>().set(state);
    }
}

#[derive(Resource)]
struct Driver<R: Rules> {
    input: Option<InputSystem<R>>,
    mirror: Mirror<R>,
    stage: Stage,
}

impl<R: Rules> Driver<R> {
    fn adopt<T>(mut world: DeferredWorld, _: HookContext)
    where
        T: Transport<Address: Send + Sync> + Send + Sync + 'static,
    {
        world.commands().insert_resource(Frame(Self::frame::<T>));
    }

    /// The match stays in the world, for the game's input system and observers, which may even remove it.
    fn frame<T>(&mut self, world: &mut World) -> Option<Status>
    where
        T: Transport<Address: Send + Sync> + Send + Sync + 'static,
    {
        let game = world.get_resource::<Match<R, T>>()?;
        let inputs = self.read_inputs(game.local_players() | game.local_bots(), world);
        let time = *world.resource::<Time<Real>>();
        let has_lost_copies = self.mirror.forget_lost(world);

        let Match { session, simulation, smoother } =
            world.get_resource_mut::<Match<R, T>>()?.into_inner();
        let mut errors = Vec::new();
        if session.status() != Status::Closed {
            for (player, input) in inputs {
                errors.extend(session.set_input(player, input).err());
            }
            errors.extend(session.update_at(time.elapsed(), simulation, smoother).err());
        }
        let (events, effects, messages) = (session.events(), session.effects(), session.messages());
        if simulation.save_changes(&mut self.mirror.changes, has_lost_copies) {
            self.mirror.update(world);
        }
        world.write_message_batch(events.inspect(log_desync).map(SessionEvent));
        world.write_message_batch(effects.map(EffectMessage::<R>));
        world.write_message_batch(messages.map(PeerMessage::<R>));
        errors.iter().for_each(|error| tracing::error!("{error}"));
        world.write_message_batch(errors.into_iter().map(SessionError));

        let mut past = stage::interpolated(world);
        let Match { session, simulation, smoother } =
            world.get_resource_mut::<Match<R, T>>()?.into_inner();
        let (status, confirmed) = (session.status(), session.confirmed_tick());
        if self.mirror.awaits_confirmation() {
            let is_predicting = session.tick() != confirmed;
            self.mirror.confirm(confirmed, is_predicting.then(|| session.confirmed(simulation)));
        }
        let (mut drawn, mut poses) = (confirmed, Vec::new());
        match smoother {
            Some(smoother) => {
                smoother.advance_with(time.delta(), session.blend(), |id| past.contains(id));
                poses.extend(smoother.poses().map(|(&id, pose)| (id, pose)));
                drawn = smoother.moment().tick();
            }
            None => past.clear(),
        }
        stage::place(world, &poses);
        self.mirror.reap(world, |id, gone_by| past.contains(&id) && drawn < gone_by);
        let shown = IdSet::from_iter(poses.iter().map(|it| it.0).filter(|id| past.contains(id)));
        let unseen =
            self.mirror.gone().chain(past.iter().copied()).filter(|id| !shown.contains(id));
        self.stage.hide(world, unseen);
        Some(status)
    }

    fn read_inputs(&self, players: Players, world: &mut World) -> Vec<(Player, R::Input)> {
        let read = |player| match world.run_system_with(self.input?, player) {
            Ok(input) => Some((player, input)),
            Err(RegisteredSystemError::Skipped(_)) => None,
            Err(error) => panic!("the input system can't run: {error}"),
        };
        players.iter().filter_map(read).collect()
    }
}

fn log_desync(event: &rollstep::Event) {
    event.describe_desync().iter().for_each(|line| tracing::warn!("repaired a desync at {line}"));
}
