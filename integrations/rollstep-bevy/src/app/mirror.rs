//! The app's copies of the simulated entities.

use bevy_ecs::prelude::*;
use rollstep::Tick;

use crate::id::{IdMap, IdSet};
use crate::state::Gone;
use crate::{Rules, SimEntities, SimId, Snapshot};

pub(super) struct Mirror<R> {
    /// The simulation's entities, and those of their values that have changed.
    pub(super) changes: Snapshot<R>,
    /// The copies whose entities the simulation lacks, with a tick by which that was final.
    gone: IdMap<Option<Tick>>,
}

impl<R: Rules> Mirror<R> {
    pub(super) fn new() -> Self {
        let mut changes = Snapshot::empty();
        changes.columns.retain(|column| column.is_mirrored());
        Self { changes, gone: IdMap::default() }
    }

    pub(super) fn gone(&self) -> impl Iterator<Item = SimId> {
        self.gone.keys().copied()
    }

    /// Forgets the copies that the app has despawned, and says whether one has to be made again.
    pub(super) fn forget_lost(&mut self, world: &mut World) -> bool {
        let copies = world.resource::<SimEntities>().all().iter();
        let lost = copies.filter(|(_, copy)| !world.entities().contains_spawned(**copy));
        let mut is_needed = false;
        for id in Vec::from_iter(lost.map(|(id, _)| *id)) {
            SimEntities::of(world).remove(&id);
            is_needed |= self.gone.remove(&id).is_none();
        }
        is_needed
    }

    /// Brings the copies up to date with [`changes`](Self::changes).
    pub(super) fn update(&mut self, world: &mut World) {
        let alive = IdSet::from_iter(self.changes.ids());
        let copies = world.resource::<SimEntities>().all();
        let mut new = Vec::from_iter(self.changes.ids().filter(|id| !copies.contains_key(id)));
        let turned =
            copies.iter().filter(|(id, _)| alive.contains(*id) == self.gone.contains_key(*id));
        for (id, copy) in Vec::from_iter(turned.map(|(&id, &copy)| (id, copy))) {
            let Ok(mut copy) = world.get_entity_mut(copy) else { continue };
            if self.gone.remove(&id).is_some() {
                copy.remove::<Gone>();
            } else {
                self.gone.insert(id, None);
                copy.insert(Gone);
            }
        }

        new.sort_unstable();
        let new = Vec::from_iter(new.into_iter().map(|id| (id, world.spawn_empty().id())));
        SimEntities::of(world).extend(new.iter().copied());
        self.changes.load(world);
        // Last, so that an observer of it finds the whole entity.
        for (id, copy) in new {
            _ = world.get_entity_mut(copy).map(|mut copy| _ = copy.insert(id));
        }
    }

    pub(super) fn awaits_confirmation(&self) -> bool {
        self.gone.values().any(Option::is_none)
    }

    /// Notes which entities no rollback can bring back. `state` is that of the confirmed `tick`,
    /// unless the simulation is at that tick itself.
    pub(super) fn confirm(&mut self, tick: Tick, state: Option<&Snapshot<R>>) {
        let ids = state.into_iter().flat_map(Snapshot::ids);
        let still_there = IdSet::from_iter(ids.filter(|id| self.gone.contains_key(id)));
        let predicted = state.map_or(0..0, |state| state.age..self.changes.age);
        for (id, since) in &mut self.gone {
            if !still_there.contains(id) && !predicted.contains(&id.birth().wrapping_sub(1)) {
                since.get_or_insert(tick);
            }
        }
    }

    /// Despawns the copies that are gone for good, unless they are still drawn at an earlier tick.
    pub(super) fn reap(&mut self, world: &mut World, is_drawn: impl Fn(SimId, Tick) -> bool) {
        let is_over =
            |id: &SimId, since: &mut Option<Tick>| since.is_some_and(|it| !is_drawn(*id, it));
        for (id, _) in self.gone.extract_if(is_over) {
            if let Some(copy) = SimEntities::of(world).remove(&id) {
                _ = world.try_despawn(copy);
            }
        }
    }

    pub(super) fn clear(&mut self, world: &mut World) {
        self.gone.clear();
        let copies = std::mem::take(SimEntities::of(world));
        copies.into_values().for_each(|copy| _ = world.try_despawn(copy));
    }
}
