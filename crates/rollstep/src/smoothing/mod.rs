//! Rubber-banding: the simulation is corrected at once, and what the player sees glides.
//!
//! A [`Smoother`] is an [`Observer`]. It only reads the world, so it can't change a match. It can also
//! draw entities [in the confirmed past](Smoother::with_past), where they need no correcting.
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
mod effect_delay;
mod neighbourhood;
mod past;
mod policy;
mod quaternion;
mod scene;
mod table;
mod track;
mod transform;

use std::fmt;
use std::hash::Hash;
use std::time::Duration;

pub use self::correction::{Correction, SnapReason, Treatment};
pub use self::effect_delay::EffectDelay;
use self::neighbourhood::Neighbourhood;
use self::past::Past;
pub use self::policy::Policy;
pub use self::scene::{Entity, Scene};
use self::table::Table;
use self::track::Track;
pub use self::transform::Pose;
use crate::motion::distance;
use crate::{Cause, ConfirmedState, Entities, Moment, Observer, Save, Tick};

/// The most corrections that are reported for one frame. Any more still take effect.
pub const MAX_CORRECTIONS: usize = 1 << 20;

type Describe<G, Id, const N: usize> = dyn Fn(&G, &mut Scene<Id, N>) + Send + Sync;
type DescribePast<G, Id, const N: usize> =
    dyn Fn(&ConfirmedState<'_, G>, &Describe<G, Id, N>, &mut Scene<Id, N>) + Send + Sync;

/// What has happened to the world since it was last read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Tick,
    Correction,
    /// Nothing, unless the smoother missed it. Either way there is nothing to smooth.
    Unobserved,
}

/// Says where to draw the entities of a game `G`, which names them by `Id` in `N` dimensions.
///
/// Each frame, pass it to the session's `update_with`, call [`advance`](Self::advance), and draw
/// each entity at its [`pose`](Self::pose). It allocates only when the number of entities or of
/// corrections reaches a new high.
pub struct Smoother<G, Id, const N: usize = 2> {
    describe: Box<Describe<G, Id, N>>,
    describe_past: Option<Box<DescribePast<G, Id, N>>>,
    describe_view: Option<Box<DescribePast<G, Id, N>>>,
    policy: Policy,
    scene: Scene<Id, N>,
    tracks: Table<Id, Track<N>>,
    past: Past<Id, N>,
    focus: Vec<Id>,
    snapped: Neighbourhood<N>,
    /// The tick that the live world is at.
    present: Tick,
    /// By how many ticks it came there. Only a view moves it by more than one.
    stride: f32,
    /// How far the frame is from the tick before the present to the present. Below 0 in a long stride.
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
            describe_past: None,
            describe_view: None,
            policy,
            scene: Scene::new(),
            tracks: Table::new(),
            past: Past::new(),
            focus: Vec::new(),
            snapped: Neighbourhood::default(),
            present: Tick::new(0),
            stride: 1.0,
            blend: 1.0,
            gathered: Vec::new(),
            reported: Vec::new(),
        }
    }

    /// Also keeps the entities of each confirmed state, so that [`advance_with`](Self::advance_with)
    /// can draw them in the past.
    #[must_use]
    pub fn with_past(mut self) -> Self
    where
        G: Save<Snapshot = G>,
    {
        self.describe_past =
            Some(Box::new(|state, describe, scene| describe(state.snapshot(), scene)));
        self
    }

    /// Like [`with_past`](Self::with_past), for a world whose snapshot is of another type.
    /// `describe` lists the entities of a confirmed state, under the same ids.
    #[must_use]
    pub fn with_past_from(
        mut self,
        describe: impl Fn(&ConfirmedState<'_, G>, &mut Scene<Id, N>) + Send + Sync + 'static,
    ) -> Self {
        self.describe_past = Some(Box::new(move |state, _, scene| describe(state, scene)));
        self
    }

    /// Also draws the entities of this machine's [view](crate::Game::view), which `describe` adds to
    /// the scene one by one. They are drawn in the past, unless the live world has them too.
    #[must_use]
    pub fn with_entities(
        mut self,
        describe: impl Fn(G::EntityId, G::Entity, &mut Scene<Id, N>) + Send + Sync + 'static,
    ) -> Self
    where
        G: Entities,
    {
        self.describe_view = Some(Box::new(move |state, _, scene| {
            for viewed in state.entities() {
                let first = scene.entities.len();
                describe(viewed.id, viewed.entity, scene);
                scene.entities[first..].iter_mut().for_each(|it| it.viewed_on = Some(viewed.tick));
            }
        }));
        self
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
        self.advance_with(elapsed, blend, |_| false);
    }

    /// Like [`advance`](Self::advance), and draws the entities for which `is_past` holds at the
    /// [`moment`](Self::moment). That needs [`with_past`](Self::with_past) and a session's confirmed
    /// states. Without them, as in a replay, everything is drawn as in the live world.
    ///
    /// An entity whose answer changes eases over. It does not go back to before it spawned, teleported
    /// or died, but waits for the past to get there.
    pub fn advance_with(
        &mut self,
        elapsed: Duration,
        blend: f32,
        mut is_past: impl FnMut(&Id) -> bool,
    ) {
        let blend = if blend.is_nan() { 1.0 } else { blend.clamp(0.0, 1.0) };
        self.blend = blend - (1.0 - blend) * (self.stride - 1.0);
        let decay = self.policy.decay_over(elapsed);
        self.tracks.retain(|_, track| {
            track.decay(&decay);
            !track.is_gone()
        });
        let live = (self.present, self.blend);
        let is_past =
            |id: &Id, is_viewed| (is_viewed || self.describe_past.is_some()) && is_past(id);
        self.past.advance(elapsed, live, &self.policy, &mut self.tracks, is_past);
        std::mem::swap(&mut self.gathered, &mut self.reported);
        self.gathered.clear();
        self.reported.retain(|correction| !self.past.is_past(&correction.id));
    }

    /// The moment at which entities in the past are drawn, for a shot to carry. It trails the newest
    /// confirmed state by as little as the link's jitter allows, and never goes back but for a reset.
    /// A smoother without a past gives the live world's.
    pub fn moment(&self) -> Moment {
        self.past.moment().unwrap_or(past::moment_of(self.present, self.blend))
    }

    /// Where to draw an entity, or `None` if it is neither in the scene nor fading out of it.
    pub fn pose(&self, id: &Id) -> Option<Pose<N>> {
        self.past.pose(id, self.tracks.get(id), self.blend)
    }

    /// Where to draw every entity of the scene, in no set order. One that is drawn in the past may be
    /// gone from the live world.
    pub fn poses(&self) -> impl Iterator<Item = (&Id, Pose<N>)> {
        self.live_poses(false).chain(self.past.poses())
    }

    /// The entities that a correction removed from the world, while they fade out.
    pub fn vanishing(&self) -> impl Iterator<Item = (&Id, Pose<N>)> {
        self.live_poses(true)
    }

    /// What happened between the last two calls of [`advance`](Self::advance), oldest first.
    pub fn corrections(&self) -> &[Correction<Id>] {
        &self.reported
    }

    /// Draws an entity where it really is, at once, and its neighbours too. Use it where the truth
    /// matters more than smoothness: a stun, a teleport, a hit from something that looks too far
    /// away. An unknown id is ignored.
    pub fn snap(&mut self, id: &Id) {
        self.past.snap(Some(id), &self.policy);
        let Some(track) = self.tracks.get_mut(id) else { return };
        track.stop_blending();
        track.snap(SnapReason::Named);
        self.snap_neighbours();
        self.report(None);
    }

    /// Draws every entity where it really is, at once.
    pub fn snap_all(&mut self) {
        self.past.snap(None, &self.policy);
        self.tracks.iter_mut().for_each(|(_, track)| track.stop_blending());
        self.snap_gliding(SnapReason::Named);
        self.report(None);
    }

    fn live_poses(&self, removed: bool) -> impl Iterator<Item = (&Id, Pose<N>)> {
        let is_shown = move |(id, track): &(&Id, &Track<N>)| {
            track.removed == removed && !self.past.is_past(id)
        };
        let pose = |(id, track)| Some((id, self.past.pose(id, Some(track), self.blend)?));
        self.tracks.iter().filter(is_shown).filter_map(pose)
    }

    fn read(&mut self, world: &G, change: Change) {
        let Self { scene, tracks, policy, present, stride, .. } = self;
        scene.entities.clear();
        (self.describe)(world, scene);
        for entity in &scene.entities {
            let new = || Track::new(entity, *present, change == Change::Correction);
            let track = tracks.entry(&entity.id, new);
            match change {
                _ if std::mem::replace(&mut track.listed, true) => {}
                Change::Tick => track.tick(entity, (*present, *stride), policy),
                Change::Correction => track.correct(entity, *present, policy),
                Change::Unobserved => track.place(entity),
            }
        }
        tracks.retain(|_, track| {
            if std::mem::take(&mut track.listed) || track.removed {
                return true;
            }
            if change == Change::Correction {
                track.fade_out();
            }
            track.removed
        });
    }

    /// Keeps a snapped entity from landing on others that are still drawn in their old places.
    fn snap_neighbours(&mut self) {
        let snapped = self.tracks.iter().filter(|(_, track)| track.has_just_snapped());
        self.snapped.rebuild(self.policy.neighbour_radius, snapped.map(|(_, it)| it.position()));
        for (_, track) in self.tracks.iter_mut().filter(|(_, track)| track.is_gliding()) {
            if self.snapped.contains(track.position()) {
                track.snap(SnapReason::Neighbour);
            }
        }
    }

    fn snap_gliding(&mut self, reason: SnapReason) {
        let gliding = self.tracks.iter_mut().filter(|(_, track)| track.is_gliding());
        gliding.for_each(|(_, track)| track.snap(reason));
    }

    fn is_over_budget(&self) -> bool {
        self.focus.iter().filter_map(|id| self.tracks.get(id)).any(|focus| {
            let near = self.tracks.iter().filter(|(_, track)| {
                track.is_gliding()
                    && distance(track.position(), focus.position()) <= self.policy.budget_radius
            });
            near.map(|(_, track)| track.error()).sum::<f32>() > self.policy.budget
        })
    }

    fn report(&mut self, cause: Option<Cause>) {
        let tracks = self.tracks.iter_mut();
        for correction in tracks.filter_map(|(id, track)| track.take_correction(id, cause)) {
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

    fn after_tick(&mut self, world: &G, tick: Tick) {
        (self.stride, self.present) = (tick.since(self.present).max(1) as f32, tick);
        self.read(world, Change::Tick);
    }

    fn after_reset(&mut self, world: &G, tick: Tick) {
        (self.stride, self.present) = (1.0, tick);
        self.tracks.clear();
        self.past.clear();
        self.gathered.clear();
        self.read(world, Change::Unobserved);
    }

    fn confirmed_state(&mut self, state: &ConfirmedState<'_, G>) {
        if self.describe_view.is_some() || self.describe_past.is_some() {
            self.scene.entities.clear();
            for describe in self.describe_view.iter().chain(&self.describe_past) {
                describe(state, &*self.describe, &mut self.scene);
            }
            self.past.record(state, &self.scene.entities, &self.policy, &mut self.tracks);
        }
    }
}

impl<G, Id, const N: usize> fmt::Debug for Smoother<G, Id, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Smoother").field("policy", &self.policy).finish_non_exhaustive()
    }
}
