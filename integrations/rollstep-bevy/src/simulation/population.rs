//! Which entities a simulation has, and under which ids.

use std::mem::take;

use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::prelude::*;

use super::naming::labels;
use crate::id::Ids;
use crate::state::{Column, Source};
use crate::{SimEntities, SimId};

/// The ids of this many despawned entities are kept, or of as many as are alive.
const MIN_DEAD: usize = 1024;

/// The entities that have gained or lost a [`SimId`] since the population last looked, in order.
#[derive(Resource, Default)]
pub(super) struct Turnover {
    spawned: Vec<Entity>,
    despawned: Vec<Entity>,
}

/// Keeps a simulation's [`SimEntities`], and the way back from an entity to its id.
pub(super) struct Population {
    alive: Ids,
    ids: EntityHashMap<SimId>,
    /// Still in `ids`, since a component may refer to them.
    dead: Vec<Entity>,
}

impl Population {
    pub(super) fn new(world: &mut World) -> Self {
        world.init_resource::<SimEntities>();
        world.init_resource::<Turnover>();
        world
            .register_component_hooks::<SimId>()
            .on_add(|mut world, it| world.resource_mut::<Turnover>().spawned.push(it.entity))
            .on_remove(|mut world, it| world.resource_mut::<Turnover>().despawned.push(it.entity));
        Self { alive: Ids::default(), ids: EntityHashMap::new(), dead: Vec::new() }
    }

    pub(super) fn source<'a>(&'a self, world: &'a World) -> Source<'a> {
        Source { world, ids: &self.ids, since: None }
    }

    pub(super) fn alive(&self) -> &Ids {
        &self.alive
    }

    /// Catches up with what systems have spawned and despawned.
    pub(super) fn settle(&mut self, world: &mut World, age: u32, columns: &[Box<dyn Column>]) {
        self.bury(world);
        let newborn = self.take_newborn(world);
        let labels = labels(&newborn, columns, &self.source(world));
        let slots = labels.iter().map(|label| (label % u64::from(SimId::SLOTS)) as u32);
        let mut newborn = Vec::from_iter(slots.zip(&labels).zip(newborn));
        // Stable, so that entities that nothing tells apart stay in the order of their spawning.
        newborn.sort_by_key(|(key, _)| *key);
        let (mut free, mut ids) = (0, Vec::new());
        for ((slot, _), entity) in newborn {
            free = slot.max(free);
            while SimEntities::of(world).contains_key(&SimId::new(age, free)) {
                free += 1;
            }
            ids.extend(self.enter(world, entity, SimId::new(age, free)));
        }
        self.alive.add(ids);
    }

    /// Spawns and despawns until the entities are a snapshot's, and says whether it had to.
    pub(super) fn restore(&mut self, world: &mut World, wanted: &Ids) -> bool {
        self.bury(world);
        let mut surplus = self.take_newborn(world);
        let entities = world.resource::<SimEntities>();
        surplus.extend(self.alive.without(wanted).into_iter().flat_map(|id| entities.get(id)));
        if surplus.is_empty() && self.alive.all().len() == wanted.all().len() {
            self.alive = wanted.clone();
            return false;
        }
        // It may have gone with its parent, as may entities that are wanted.
        surplus.into_iter().for_each(|entity| _ = world.try_despawn(entity));
        self.bury(world);
        let missing = wanted.without(&self.alive);
        let spawn = |id| {
            let entity = world.spawn(id).id();
            self.enter(world, entity, id)
        };
        let ids = Vec::from_iter(missing.into_iter().filter_map(spawn));
        self.alive.add(ids);
        true
    }

    pub(super) fn has_many_dead(&self) -> bool {
        self.dead.len() > MIN_DEAD.max(self.alive.all().len())
    }

    /// For after a load, which leaves no reference to them.
    pub(super) fn forget_dead(&mut self) {
        self.dead.drain(..).for_each(|entity| _ = self.ids.remove(&entity));
    }

    fn enter(&mut self, world: &mut World, entity: Entity, id: SimId) -> Option<SimId> {
        *world.get_mut::<SimId>(entity)? = id;
        self.ids.insert(entity, id);
        SimEntities::of(world).insert(id, entity);
        Some(id)
    }

    fn take_newborn(&self, world: &mut World) -> Vec<Entity> {
        let spawned = take(&mut world.resource_mut::<Turnover>().spawned);
        let is_new = |it: &Entity| !self.ids.contains_key(it) && world.get_entity(*it).is_ok();
        let mut seen = EntityHashSet::new();
        spawned.into_iter().filter(is_new).filter(|&entity| seen.insert(entity)).collect()
    }

    fn bury(&mut self, world: &mut World) {
        let mut buried = Vec::new();
        for entity in take(&mut world.resource_mut::<Turnover>().despawned) {
            let id = self.ids.get(&entity).copied();
            if let Ok(mut stripped) = world.get_entity_mut(entity) {
                // As by `clear` or `retain`. It is still the same entity.
                stripped.insert(id.unwrap_or(SimId::UNSET));
            } else if let Some(id) = id.filter(|id| SimEntities::of(world).remove(id).is_some()) {
                buried.push(id);
                self.dead.push(entity);
            }
        }
        self.alive.remove(buried);
    }
}
