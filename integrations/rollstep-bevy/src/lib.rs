//! Rollstep as a Bevy plugin.
//!
//! A game's [`Rules`] run in a world of their own, a [`SimWorld`], which is saved, rolled back, hashed,
//! repaired and sent to joiners. After each frame's ticks, the [`RollstepPlugin`] copies its entities
//! and resources into the app. There they get their sprites and sounds, which no rollback touches.
//!
//! ```
//! use bevy_app::App;
//! use bevy_ecs::prelude::*;
//! use rollstep::{Player, Session, Settings, transport::Offline};
//! use rollstep_bevy::{Match, Registry, RollstepPlugin, Rules, Simulate, Step};
//!
//! #[derive(Component, Clone, serde::Serialize, serde::Deserialize)]
//! struct Runner { player: Player, position: i32 }
//!
//! #[derive(Clone)]
//! struct Race;
//!
//! impl Rules for Race {
//!     type Input = i8;
//!     type Command = ();
//!     type Effect = ();
//!     type Profile = ();
//!     type Message = ();
//!
//!     fn register(state: &mut impl Registry) {
//!         state.component::<Runner>();
//!     }
//!
//!     fn build(&self, simulation: &mut App) {
//!         simulation.add_systems(Simulate, run);
//!     }
//! }
//!
//! fn run(step: Res<Step<Race>>, mut runners: Query<&mut Runner>, mut commands: Commands) {
//!     for player in step.joined() {
//!         commands.spawn(Runner { player, position: 0 });
//!     }
//!     for mut runner in &mut runners {
//!         runner.position += step.input(runner.player).map_or(0, |&input| i32::from(input));
//!     }
//! }
//!
//! let mut app = App::new();
//! app.add_plugins(bevy_time::TimePlugin)
//!     .add_plugins(RollstepPlugin::<Race>::new().input(|_: In<Player>| 1))
//!     .insert_resource(Match::new(Race, Session::host(Offline, Settings::mesh(1))?));
//!
//! let mut runners = app.world_mut().query::<&Runner>();
//! while !runners.iter(app.world()).any(|runner| runner.position > 3) {
//!     app.update();
//! }
//!
//! rollstep_bevy::check(Race, |checker| checker.ticks(60).run(|_player, _tick, _world| 1))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod app;
mod check;
mod id;
mod rules;
mod simulation;
mod state;

pub use self::app::{
    EffectMessage, Interpolated, Match, MatchState, PeerMessage, RollstepPlugin, SessionError,
    SessionEvent,
};
pub use self::check::{CheckError, check};
pub use self::id::{SimEntities, SimId};
pub use self::rules::{Rules, Simulate};
pub use self::simulation::{SimWorld, Step};
pub use self::state::{Registry, Saved, Snapshot};
