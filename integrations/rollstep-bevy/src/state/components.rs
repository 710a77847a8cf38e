//! The column of a component.

use std::marker::PhantomData;

use bevy_ecs::component::{ComponentId, ComponentMutability, Immutable, Mutable};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use rollstep::determinism::hash;
use serde::{Deserialize, Serialize};

use super::Saved;
use super::column::{Column, Source, short_name};
use super::rows::Rows;
use crate::id::{IdSet, map, mapped};
use crate::{SimEntities, SimId};

/// Tells the simulation's `C` from one that the app has added, as a sprite adds a `Transform`.
#[derive(Component)]
pub(crate) struct Simulated<C: Component> {
    /// Where the last load found its value. The next will likely have it there too.
    row: usize,
    component: PhantomData<C>,
}

impl<C: Component> Simulated<C> {
    fn new(row: usize) -> Self {
        Self { row, component: PhantomData }
    }
}

/// An entity of the app that the simulation has despawned. It keeps its last components.
#[derive(Component)]
pub(crate) struct Gone;

/// The entities whose `C` is the simulation's.
pub(crate) type Copied<C> = (With<C>, With<Simulated<C>>, Allow<Disabled>);
type Loaded<C> = (Copied<C>, Without<Gone>);

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Components<C> {
    rows: Rows<C>,
    /// The entities whose values the save has left out.
    #[serde(skip)]
    unchanged: Vec<SimId>,
}

impl<C> Default for Components<C> {
    fn default() -> Self {
        Self { rows: Rows::default(), unchanged: Vec::new() }
    }
}

impl<C> Components<C> {
    pub(super) fn rows(&self) -> &[(SimId, C)] {
        &self.rows.all
    }
}

impl<C: Saved> Components<C> {
    /// The entities that have the component in the world, and not here.
    fn surplus(&self, world: &mut World) -> Vec<Entity> {
        let count = world.query_filtered::<(), Loaded<C>>().query(world).count();
        if count == self.rows.all.len() + self.unchanged.len() {
            return Vec::new();
        }
        let kept: IdSet =
            self.rows.all.iter().map(|(id, _)| id).chain(&self.unchanged).copied().collect();
        let mut holders = world.query_filtered::<(Entity, &SimId), Loaded<C>>();
        holders
            .iter(world)
            .filter(|(_, id)| !kept.contains(*id))
            .map(|(entity, _)| entity)
            .collect()
    }
}

impl<C: Saved> Column for Components<C> {
    fn name(&self) -> &'static str {
        short_name::<C>()
    }

    fn register(&self, world: &mut World) -> ComponentId {
        // These fail if it is registered twice, which does no harm.
        _ = world.try_register_required_components_with::<C, _>(|| SimId::UNSET);
        _ = world.try_register_required_components_with::<C, _>(|| Simulated::<C>::new(0));
        world.register_component::<C>()
    }

    fn save(&mut self, source: &Source<'_>) {
        self.unchanged.clear();
        let Some(mut query) = source.world.try_query::<(&SimId, Ref<C>)>() else { return };
        let (rows, mut count) = (&mut self.rows.all, 0);
        query.iter(source.world).for_each(|(&id, value)| {
            if !source.wants(value.last_changed()) {
                return self.unchanged.push(id);
            }
            // In place, which is faster and reuses what the old value has on the heap.
            match rows.get_mut(count) {
                Some((owner, old)) => {
                    *owner = id;
                    old.clone_from(&value);
                }
                None => rows.push((id, C::clone(&value))),
            }
            map(&mut rows[count].1, |reference| source.id(reference).stand_in());
            count += 1;
        });
        rows.truncate(count);
    }

    fn load(&self, world: &mut World, entities: &SimEntities) -> bool {
        let resolve = |reference| {
            // No honest host sends this, and Bevy's hook would panic on it.
            let is_void = reference == Entity::PLACEHOLDER && C::relationship_accessor().is_some();
            entities.resolve(if is_void { SimId::UNSET.stand_in() } else { reference })
        };
        let missing = C::Mutability::overwrite(world, &self.rows.all, entities, resolve);
        for &row in &missing {
            let (id, value) = &self.rows.all[row];
            if let Some(mut entity) = entities.get(*id).and_then(|it| world.get_entity_mut(it).ok())
            {
                entity.insert((mapped(value, resolve), Simulated::<C>::new(row)));
            }
        }
        let surplus = self.surplus(world);
        for &entity in &surplus {
            if let Ok(mut entity) = world.get_entity_mut(entity) {
                entity.remove::<(C, Simulated<C>)>();
            }
        }
        !missing.is_empty() || !surplus.is_empty()
    }

    fn hash(&self) -> u64 {
        self.rows.hash()
    }

    fn hash_of(&self, source: &Source<'_>, entity: Entity) -> Option<u64> {
        source.world.get::<C>(entity).map(|value| hash(&source.copy(value)))
    }

    fn references(&self, world: &World, add: &mut dyn FnMut(Entity, Entity)) {
        let Some(mut query) = world.try_query::<(Entity, &C)>() else { return };
        query.iter(world).for_each(|(holder, value)| {
            mapped(value, |reference| {
                add(holder, reference);
                reference
            });
        });
    }
}

/// How a component takes a saved value without its hooks being run.
pub trait Overwrite: ComponentMutability {
    /// Returns the rows that have to be inserted instead.
    fn overwrite<C: Component<Mutability = Self> + Clone + Serialize>(
        world: &mut World,
        rows: &[(SimId, C)],
        entities: &SimEntities,
        resolve: impl Fn(Entity) -> Entity,
    ) -> Vec<usize>;
}

impl Overwrite for Mutable {
    fn overwrite<C: Component<Mutability = Self> + Clone + Serialize>(
        world: &mut World,
        rows: &[(SimId, C)],
        entities: &SimEntities,
        resolve: impl Fn(Entity) -> Entity,
    ) -> Vec<usize> {
        if rows.is_empty() {
            return Vec::new();
        }
        let mut state = world.query_filtered::<(&SimId, &mut C, &mut Simulated<C>), Loaded<C>>();
        let mut query = state.query_mut(world);
        // Walking the tables is several times as fast as looking up each entity.
        let mut is_written = vec![false; rows.len()];
        query.iter_mut().for_each(|(id, mut old, last)| {
            if let Some((_, value)) = rows.get(last.row).filter(|(owner, _)| owner == id) {
                old.clone_from(value);
                map(&mut *old, &resolve);
                is_written[last.row] = true;
            }
        });
        let mut missing = Vec::new();
        for (row, (id, value)) in rows.iter().enumerate().filter(|(row, _)| !is_written[*row]) {
            match entities.get(*id).and_then(|entity| query.get_mut(entity).ok()) {
                Some((_, mut old, mut last)) => (*old, last.row) = (mapped(value, &resolve), row),
                None => missing.push(row),
            }
        }
        missing
    }
}

impl Overwrite for Immutable {
    fn overwrite<C: Component<Mutability = Self> + Clone + Serialize>(
        world: &mut World,
        rows: &[(SimId, C)],
        entities: &SimEntities,
        resolve: impl Fn(Entity) -> Entity,
    ) -> Vec<usize> {
        let mut state = world.query_filtered::<&C, Loaded<C>>();
        let query = state.query(world);
        let differs = |(id, value): &(SimId, C)| {
            let old = entities.get(*id).and_then(|entity| query.get(entity).ok());
            old.map(hash) != Some(hash(&mapped(value, &resolve)))
        };
        (0..rows.len()).filter(|&row| differs(&rows[row])).collect()
    }
}
