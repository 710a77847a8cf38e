//! Rubber-banding: the simulation is corrected at once, and what the player sees glides.
//!
//! A [`Smoother`] is an [`Observer`]. It only reads the world, so it can't change a match.
//!
//! ```
//! # use std::time::Duration;
//! use rollstep::smoothing::{Policy, Smoother};
//! # use rollstep::{Cause, Observer, Tick};
//!
//! struct World { ball: [f32; 2] }
//!
//! let mut smoother = Smoother::new(Policy::new(2.0), |world: &World, scene| {
//!     scene.add("ball", world.ball);
//! });
//!
//! // A session makes these calls during `update_with`.
//! smoother.before_correction(&World { ball: [0.0, 0.0] });
//! smoother.after_correction(&World { ball: [1.0, 0.0] }, Cause::Rollback);
//!
//! smoother.advance(Duration::from_millis(16), 1.0);
//! let [x, _] = smoother.pose(&"ball").unwrap().position;
//! assert!(0.0 < x && x < 0.25);
//! ```

mod correction;
mod neighbourhood;
mod policy;
mod scene;
mod track;
mod tracks;
mod vector;

use std::fmt;
use std::hash::Hash;
use std::time::Duration;

pub use self::correction::{Correction, SnapReason, Treatment};
use self::neighbourhood::Neighbourhood;
pub use self::policy::Policy;
pub use self::scene::{Entity, Scene};
pub use self::track::Pose;
use self::track::Track;
use self::tracks::{Change, Tracks};
use crate::{Cause, Observer, Tick};

/// The most corrections that are reported for one frame. Any more still take effect.
pub const MAX_CORRECTIONS: usize = 1 << 20;

type Describe<G, Id, const N: usize> = dyn Fn(&G, &mut Scene<Id, N>) + Send + Sync;

/// Says where to draw the entities of a game `G`, which names them by `Id` in `N` dimensions.
///
/// Each frame, pass it to the session's `update_with`, call [`advance`](Self::advance), and draw
/// each entity at its [`pose`](Self::pose). It allocates only when the number of entities or of
/// corrections reaches a new high.
pub struct Smoother<G, Id, const N: usize = 2> {
    describe: Box<Describe<G, Id, N>>,
    policy: Policy,
    scene: Scene<Id, N>,
    tracks: Tracks<Id, N>,
    focus: Vec<Id>,
    snapped: Neighbourhood<N>,
    blend: f32,
    gathered: Vec<Correction<Id>>,
    reported: Vec<Correction<Id>>,
}

impl<G, Id: Clone + Eq + Hash, const N: usize> Smoother<G, Id, N> {
    /// Smooths the entities that `describe` adds to the scene. It is called on every new tick and
    /// around every correction, and is fastest if it keeps to one order.
    pub fn new(
        policy: Policy,
        describe: impl Fn(&G, &mut Scene<Id, N>) + Send + Sync + 'static,
    ) -> Self {
        Self {
            describe: Box::new(describe),
            policy,
            scene: Scene::new(),
            tracks: Tracks::new(),
            focus: Vec::new(),
            snapped: Neighbourhood::default(),
            blend: 1.0,
            gathered: Vec::new(),
            reported: Vec::new(),
        }
    }

    /// Changes the policy from now on.
    pub fn set_policy(&mut self, policy: Policy) {
        self.policy = policy;
    }

    /// Names the local players' entities, around which [`Policy::budget`] is counted.
    pub fn set_focus(&mut self, ids: impl IntoIterator<Item = Id>) {
        self.focus.clear();
        self.focus.extend(ids);
    }

    /// Moves on to a frame that comes `elapsed` after the last one. `blend` is the session's: how
    /// far the frame lies between the last two ticks, from 0 to 1.
    pub fn advance(&mut self, elapsed: Duration, blend: f32) {
        self.blend = if blend.is_nan() { 1.0 } else { blend.clamp(0.0, 1.0) };
        self.tracks.decay(&self.policy.decay_over(elapsed));
        std::mem::swap(&mut self.gathered, &mut self.reported);
        self.gathered.clear();
    }

    /// Where to draw an entity, or `None` if it is neither in the scene nor fading out of it.
    pub fn pose(&self, id: &Id) -> Option<Pose<N>> {
        self.tracks.get(id).map(|track| track.pose(self.blend))
    }

    /// Where to draw every entity of the scene, in no set order.
    pub fn poses(&self) -> impl Iterator<Item = (&Id, Pose<N>)> {
        self.poses_where(false)
    }

    /// The entities that a correction removed from the world, while they fade out.
    pub fn vanishing(&self) -> impl Iterator<Item = (&Id, Pose<N>)> {
        self.poses_where(true)
    }

    /// What happened between the last two calls of [`advance`](Self::advance), oldest first.
    pub fn corrections(&self) -> &[Correction<Id>] {
        &self.reported
    }

    /// Draws an entity where it really is, at once, and its neighbours too. Use it where the truth
    /// matters more than smoothness: a stun, a teleport, a hit from something that looks too far
    /// away. An unknown id is ignored.
    pub fn snap(&mut self, id: &Id) {
        let Some(track) = self.tracks.get_mut(id) else { return };
        track.stop_blending();
        track.snap(SnapReason::Named);
        self.snap_neighbours();
        self.report(None);
    }

    /// Draws every entity where it really is, at once.
    pub fn snap_all(&mut self) {
        self.tracks.iter_mut().for_each(Track::stop_blending);
        self.snap_gliding(SnapReason::Named);
        self.report(None);
    }

    fn poses_where(&self, removed: bool) -> impl Iterator<Item = (&Id, Pose<N>)> {
        let tracks = self.tracks.iter().filter(move |track| track.removed == removed);
        tracks.map(|track| (&track.id, track.pose(self.blend)))
    }

    fn read(&mut self, world: &G, change: Change) {
        self.scene.entities.clear();
        (self.describe)(world, &mut self.scene);
        self.tracks.follow(&self.scene.entities, change, &self.policy);
    }

    /// Keeps a snapped entity from landing on others that are still drawn in their old places.
    fn snap_neighbours(&mut self) {
        let snapped = self.tracks.iter().filter(|track| track.has_just_snapped());
        self.snapped.rebuild(self.policy.neighbour_radius, snapped.map(Track::position));
        for track in self.tracks.iter_mut().filter(|track| track.is_gliding()) {
            if self.snapped.contains(track.position()) {
                track.snap(SnapReason::Neighbour);
            }
        }
    }

    fn snap_gliding(&mut self, reason: SnapReason) {
        let gliding = self.tracks.iter_mut().filter(|track| track.is_gliding());
        gliding.for_each(|track| track.snap(reason));
    }

    fn is_over_budget(&self) -> bool {
        self.focus.iter().filter_map(|id| self.tracks.get(id)).any(|focus| {
            let near = self.tracks.iter().filter(|track| {
                track.is_gliding()
                    && vector::distance(track.position(), focus.position())
                        <= self.policy.budget_radius
            });
            near.map(Track::error).sum::<f32>() > self.policy.budget
        })
    }

    fn report(&mut self, cause: Option<Cause>) {
        for correction in self.tracks.iter_mut().filter_map(|track| track.take_correction(cause)) {
            if self.gathered.len() < MAX_CORRECTIONS {
                self.gathered.push(correction);
            }
        }
    }
}

impl<G, Id: Clone + Eq + Hash, const N: usize> Observer<G> for Smoother<G, Id, N> {
    fn before_correction(&mut self, world: &G) {
        self.read(world, Change::Unobserved);
    }

    fn after_correction(&mut self, world: &G, cause: Cause) {
        self.read(world, Change::Correction);
        self.snap_neighbours();
        if self.is_over_budget() {
            self.snap_gliding(SnapReason::OverBudget);
        }
        self.report(Some(cause));
    }

    fn after_tick(&mut self, world: &G, _: Tick) {
        self.read(world, Change::Tick);
    }

    fn after_reset(&mut self, world: &G, _: Tick) {
        self.tracks.clear();
        self.gathered.clear();
        self.read(world, Change::Unobserved);
    }
}

impl<G, Id, const N: usize> fmt::Debug for Smoother<G, Id, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Smoother").field("policy", &self.policy).finish_non_exhaustive()
    }
}
