//! The app's copies of the simulated entities.

use std::mem::{replace, take};

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use rollstep::Tick;

use crate::id::{IdMap, Ids};
use crate::state::Gone;
use crate::{Rules, SimEntities, SimId, Snapshot};

pub(super) struct Mirror<R> {
    /// The simulation's entities, and those of their values that have changed.
    pub(super) changes: Snapshot<R>,
    /// The entities that the copies last stood for.
    alive: Ids,
    /// The copies whose entities the simulation lacks, with a tick by which that was final.
    gone: IdMap<Option<Tick>>,
}

impl<R: Rules> Mirror<R> {
    pub(super) fn new() -> Self {
        let mut changes = Snapshot::empty();
        changes.columns.retain(|column| column.is_mirrored());
        Self { changes, alive: Ids::default(), gone: IdMap::default() }
    }

    pub(super) fn gone(&self) -> impl Iterator<Item = SimId> {
        self.gone.keys().copied()
    }

    /// Forgets the copies that the app has despawned, and says whether one has to be made again.
    pub(super) fn forget_lost(&mut self, world: &mut World) -> bool {
        let count =
            world.query_filtered::<(), (With<SimId>, Allow<Disabled>)>().query(world).count();
        let copies = world.resource::<SimEntities>().all();
        if count == copies.len() {
            return false;
        }
        let lost = copies.iter().filter(|(_, copy)| !world.entities().contains_spawned(**copy));
        let lost = Vec::from_iter(lost.map(|(id, _)| *id));
        for id in &lost {
            SimEntities::of(world).remove(id);
            self.gone.remove(id);
        }
        let is_needed = lost.iter().any(|&id| self.alive.contains(id));
        self.alive.remove(lost);
        is_needed
    }

    /// Brings the copies up to date with [`changes`](Self::changes).
    pub(super) fn update(&mut self, world: &mut World) {
        let before = replace(&mut self.alive, self.changes.entities.clone());
        for id in before.without(&self.alive) {
            self.gone.insert(id, None);
            copy_of(id, world).iter_mut().for_each(|copy| _ = copy.insert(Gone));
        }
        let mut new = Vec::new();
        for id in self.alive.without(&before) {
            self.gone.remove(&id);
            match copy_of(id, world) {
                Some(mut copy) => _ = copy.remove::<Gone>(),
                None => new.push((id, world.spawn_empty().id())),
            }
        }
        SimEntities::of(world).extend(new.iter().copied());
        self.changes.load(world);
        // Last, so that an observer of it finds the whole entity.
        for (id, _) in new {
            copy_of(id, world).iter_mut().for_each(|copy| _ = copy.insert(id));
        }
    }

    pub(super) fn awaits_confirmation(&self) -> bool {
        self.gone.values().any(Option::is_none)
    }

    /// Notes which entities no rollback can bring back. `state` is that of the confirmed `tick`,
    /// unless the simulation is at that tick itself.
    pub(super) fn confirm(&mut self, tick: Tick, state: Option<&Snapshot<R>>) {
        for (id, since) in &mut self.gone {
            let is_predicted = |age| age < id.birth() && id.birth() <= self.changes.age;
            if !state.is_some_and(|state| state.entities.contains(*id) || is_predicted(state.age)) {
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
        (self.alive, self.gone) = Default::default();
        let copies = take(SimEntities::of(world));
        copies.into_values().for_each(|copy| _ = world.try_despawn(copy));
    }
}

/// The game's observers may despawn a copy at any time.
fn copy_of(id: SimId, world: &mut World) -> Option<EntityWorldMut<'_>> {
    world.get_entity_mut(world.resource::<SimEntities>().get(id)?).ok()
}
