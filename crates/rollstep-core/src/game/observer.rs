//! A read-only look at the world in the middle of an update.

use std::marker::PhantomData;

use super::{Entities, Game, Record, Save, Sightings, ViewEntity};
use crate::record::RawRecord;
use crate::{Players, Tick};

/// Why the world was corrected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// An input or a command was mispredicted.
    Rollback,
    /// The state differed from the host's.
    Repair,
}

/// Watches the world while an update changes it, as smoothing does. `()` watches nothing, and a
/// pair of observers or an optional one is an observer.
pub trait Observer<G> {
    /// The world is about to be corrected. It still holds the old prediction.
    fn before_correction(&mut self, world: &G) {
        let _ = world;
    }

    /// The world holds the corrected prediction of the same tick.
    fn after_correction(&mut self, world: &G, cause: Cause) {
        let _ = (world, cause);
    }

    /// A tick has run for the first time.
    fn after_tick(&mut self, world: &G, tick: Tick) {
        let _ = (world, tick);
    }

    /// The world was replaced, and has nothing to do with what it was.
    fn after_reset(&mut self, world: &G, tick: Tick) {
        let _ = (world, tick);
    }

    /// A tick's result is final here. A repair reports the ticks after it a second time.
    fn confirmed(&mut self, tick: &Confirmed<'_, G>) {
        let _ = tick;
    }

    /// A state is final here: one that was loaded, or a confirmed tick's. None is skipped, however
    /// many one update confirms. A repair goes back to the host's state, and reports those from
    /// there on a second time. A client with a view has a state for each view, and reports it again
    /// when more of its entities arrive.
    fn confirmed_state(&mut self, state: &ConfirmedState<'_, G>) {
        let _ = state;
    }
}

impl<G> Observer<G> for () {}

impl<G, O: Observer<G> + ?Sized> Observer<G> for &mut O {
    fn before_correction(&mut self, world: &G) {
        (**self).before_correction(world);
    }

    fn after_correction(&mut self, world: &G, cause: Cause) {
        (**self).after_correction(world, cause);
    }

    fn after_tick(&mut self, world: &G, tick: Tick) {
        (**self).after_tick(world, tick);
    }

    fn after_reset(&mut self, world: &G, tick: Tick) {
        (**self).after_reset(world, tick);
    }

    fn confirmed(&mut self, tick: &Confirmed<'_, G>) {
        (**self).confirmed(tick);
    }

    fn confirmed_state(&mut self, state: &ConfirmedState<'_, G>) {
        (**self).confirmed_state(state);
    }
}

impl<G, O: Observer<G>> Observer<G> for Option<O> {
    fn before_correction(&mut self, world: &G) {
        self.iter_mut().for_each(|observer| observer.before_correction(world));
    }

    fn after_correction(&mut self, world: &G, cause: Cause) {
        self.iter_mut().for_each(|observer| observer.after_correction(world, cause));
    }

    fn after_tick(&mut self, world: &G, tick: Tick) {
        self.iter_mut().for_each(|observer| observer.after_tick(world, tick));
    }

    fn after_reset(&mut self, world: &G, tick: Tick) {
        self.iter_mut().for_each(|observer| observer.after_reset(world, tick));
    }

    fn confirmed(&mut self, tick: &Confirmed<'_, G>) {
        self.iter_mut().for_each(|observer| observer.confirmed(tick));
    }

    fn confirmed_state(&mut self, state: &ConfirmedState<'_, G>) {
        self.iter_mut().for_each(|observer| observer.confirmed_state(state));
    }
}

impl<G, A: Observer<G>, B: Observer<G>> Observer<G> for (A, B) {
    fn before_correction(&mut self, world: &G) {
        self.0.before_correction(world);
        self.1.before_correction(world);
    }

    fn after_correction(&mut self, world: &G, cause: Cause) {
        self.0.after_correction(world, cause);
        self.1.after_correction(world, cause);
    }

    fn after_tick(&mut self, world: &G, tick: Tick) {
        self.0.after_tick(world, tick);
        self.1.after_tick(world, tick);
    }

    fn after_reset(&mut self, world: &G, tick: Tick) {
        self.0.after_reset(world, tick);
        self.1.after_reset(world, tick);
    }

    fn confirmed(&mut self, tick: &Confirmed<'_, G>) {
        self.0.confirmed(tick);
        self.1.confirmed(tick);
    }

    fn confirmed_state(&mut self, state: &ConfirmedState<'_, G>) {
        self.0.confirmed_state(state);
        self.1.confirmed_state(state);
    }
}

/// A confirmed tick that this participant has simulated.
pub struct Confirmed<'a, G> {
    pub(crate) record: &'a RawRecord,
    pub(crate) hash: Option<u64>,
    pub(crate) game: PhantomData<fn(G)>,
}

impl<G: Game> Confirmed<'_, G> {
    /// Which tick.
    pub fn tick(&self) -> Tick {
        self.record.tick
    }

    /// Who is in the match on it.
    pub fn players(&self) -> Players {
        self.record.roster.present
    }

    /// The hash of its result here, if this tick is hashed.
    pub fn hash(&self) -> Option<u64> {
        self.hash
    }

    /// A copy of everything that its step depended on.
    pub fn record(&self) -> Record<G> {
        Record::from_raw(self.record.clone())
    }
}

/// Finds a snapshot only when it is asked for. It also spares an [`Observer`] a bound on its game.
pub(super) trait Source<G> {
    fn snapshot(&self) -> &G::Snapshot
    where
        G: Save;
}

/// The state of a confirmed tick. The live world may be many ticks ahead of it.
pub struct ConfirmedState<'a, G> {
    pub(super) record: &'a RawRecord,
    pub(super) entities: &'a Sightings,
    pub(super) source: &'a dyn Source<G>,
}

impl<G> ConfirmedState<'_, G> {
    /// The tick that it is the result of.
    pub fn tick(&self) -> Tick {
        self.record.tick
    }

    /// Ticks a second.
    pub fn tick_rate(&self) -> u32 {
        self.record.roster.tick_rate
    }

    /// Whether the match stands still after it, because it is paused or over.
    pub fn is_halted(&self) -> bool {
        self.record.is_halt()
    }

    /// The state itself. That takes no copy, unless the world lacks
    /// [`as_snapshot`](Save::as_snapshot) and was not saved on this tick anyway.
    pub fn snapshot(&self) -> &G::Snapshot
    where
        G: Save,
    {
        self.source.snapshot()
    }
}

impl<G: Entities> ConfirmedState<'_, G> {
    /// The entities in this machine's view.
    pub fn entities(&self) -> impl Iterator<Item = ViewEntity<G::EntityId, G::Entity>> {
        self.entities.iter::<G>(self.tick())
    }
}

impl<G> std::fmt::Debug for ConfirmedState<'_, G> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ConfirmedState").field("tick", &self.tick()).finish_non_exhaustive()
    }
}
