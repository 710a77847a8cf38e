//! The resource that holds a match.

use std::fmt;
use std::ops::{Deref, DerefMut};

use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use rollstep::Session;
use rollstep::smoothing::{Policy, Scene, Smoother};
use rollstep::transport::Transport;

use super::Driver;
use crate::{Rules, SimId, SimWorld};

/// This machine's part in a match, on any transport that can be in a resource.
///
/// Insert it to play, and remove it to leave, which despawns the simulated entities. It dereferences
/// to its [`Session`], which has the commands, the lobby, the modes and all else. The plugin updates
/// that session, and takes its events, effects and messages.
#[derive(Resource)]
#[component(on_insert = Driver::<R>::adopt::<T>)]
pub struct Match<R: Rules, T: Transport<Address: Send + Sync> + Send + Sync + 'static> {
    pub(super) session: Session<SimWorld<R>, T>,
    pub(super) simulation: SimWorld<R>,
    pub(super) smoother: Option<Smoother<SimWorld<R>, SimId, 3>>,
}

impl<R: Rules, T: Transport<Address: Send + Sync> + Send + Sync> Match<R, T> {
    /// Plays `rules` in a session, in a [new](SimWorld::new) world.
    pub fn new(rules: R, session: Session<SimWorld<R>, T>) -> Self {
        Self { session, simulation: SimWorld::new(rules), smoother: None }
    }

    /// Blends the app's copy of each registered `Transform` between ticks, lets it glide after a
    /// correction, and draws [`Interpolated`](crate::Interpolated) entities in the past.
    #[must_use]
    pub fn smoothing(self, policy: Policy) -> Self {
        fn add(scene: &mut Scene<SimId, 3>, id: SimId, transform: &Transform) {
            scene.add(id, transform.translation).rotation(transform.rotation);
        }

        let smoother = Smoother::new(policy, |simulation: &SimWorld<R>, scene| {
            let world = simulation.world();
            let Some(mut query) = world.try_query::<(&SimId, &Transform)>() else { return };
            query.iter(world).for_each(|(&id, transform)| add(scene, id, transform));
        });
        let smoother = smoother.with_past_from(|state, scene| {
            state.snapshot().rows().iter().for_each(|(id, transform)| add(scene, *id, transform));
        });
        Self { smoother: Some(smoother), ..self }
    }

    /// The smoother, if there is [`smoothing`](Self::smoothing): for a shot's moment, or an opacity.
    pub fn smoother(&self) -> Option<&Smoother<SimWorld<R>, SimId, 3>> {
        self.smoother.as_ref()
    }

    /// The smoother, to snap an entity or set the focus.
    pub fn smoother_mut(&mut self) -> Option<&mut Smoother<SimWorld<R>, SimId, 3>> {
        self.smoother.as_mut()
    }

    /// The simulation, where nothing is smoothed.
    pub fn simulation(&self) -> &SimWorld<R> {
        &self.simulation
    }

    /// The session and the simulation at once: to save a snapshot, or to set up a rematch.
    pub fn split(&mut self) -> (&mut Session<SimWorld<R>, T>, &mut SimWorld<R>) {
        (&mut self.session, &mut self.simulation)
    }
}

impl<R: Rules, T: Transport<Address: Send + Sync> + Send + Sync> Deref for Match<R, T> {
    type Target = Session<SimWorld<R>, T>;

    fn deref(&self) -> &Self::Target {
        &self.session
    }
}

impl<R: Rules, T: Transport<Address: Send + Sync> + Send + Sync> DerefMut for Match<R, T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.session
    }
}

impl<R: Rules, T: Transport<Address: Send + Sync> + Send + Sync> fmt::Debug for Match<R, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Match").field("session", &self.session).finish_non_exhaustive()
    }
}
