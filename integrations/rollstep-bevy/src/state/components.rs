//! The column of a component.

use std::marker::PhantomData;

use bevy_ecs::component::{ComponentId, ComponentMutability, Immutable, Mutable};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use rollstep::determinism::hash;
use serde::{Deserialize, Serialize};

use super::Saved;
use super::column::{Column, Rows, Source, short_name};
use crate::id::{IdSet, mapped};
use crate::{SimEntities, SimId};

/// Tells the simulation's `C` from one that the app has added, as a sprite adds a `Transform`.
#[derive(Component)]
pub(crate) struct Simulated<C: Component>(PhantomData<C>);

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
        &self.rows.0
    }
}

impl<C: Saved> Components<C> {
    /// The entities that have the component in the world, and not here.
    fn surplus(&self, world: &mut World) -> Vec<Entity> {
        let count = world.query_filtered::<(), Loaded<C>>().query(world).count();
        if count == self.rows.0.len() + self.unchanged.len() {
            return Vec::new();
        }
        let kept: IdSet =
            self.rows.0.iter().map(|(id, _)| id).chain(&self.unchanged).copied().collect();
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
        _ = world.try_register_required_components_with::<C, _>(|| Simulated::<C>(PhantomData));
        world.register_component::<C>()
    }

    fn save(&mut self, source: &Source<'_>) {
        self.rows.0.clear();
        self.unchanged.clear();
        let Some(mut query) = source.world.try_query::<(&SimId, Ref<C>)>() else { return };
        query.iter(source.world).for_each(|(&id, value)| {
            if source.wants(value.last_changed()) {
                self.rows.0.push((id, source.copy(&*value)));
            } else {
                self.unchanged.push(id);
            }
        });
    }

    fn load(&self, world: &mut World, entities: &SimEntities) -> bool {
        let resolve = |reference| {
            // No honest host sends this, and Bevy's hook would panic on it.
            let is_void = reference == Entity::PLACEHOLDER && C::relationship_accessor().is_some();
            entities.resolve(if is_void { SimId::UNSET.stand_in() } else { reference })
        };
        let rows = self.rows.0.iter();
        let rows =
            rows.filter_map(|(id, value)| Some((entities.get(*id)?, mapped(value, resolve))));
        let missing = C::Mutability::overwrite(world, rows);
        let has_inserted = !missing.is_empty();
        for (entity, value) in missing {
            if let Ok(mut entity) = world.get_entity_mut(entity) {
                entity.insert((value, Simulated::<C>(PhantomData)));
            }
        }
        let surplus = self.surplus(world);
        for &entity in &surplus {
            if let Ok(mut entity) = world.get_entity_mut(entity) {
                entity.remove::<(C, Simulated<C>)>();
            }
        }
        has_inserted || !surplus.is_empty()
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
    fn overwrite<C: Component<Mutability = Self> + Serialize>(
        world: &mut World,
        rows: impl Iterator<Item = (Entity, C)>,
    ) -> Vec<(Entity, C)>;
}

impl Overwrite for Mutable {
    fn overwrite<C: Component<Mutability = Self> + Serialize>(
        world: &mut World,
        rows: impl Iterator<Item = (Entity, C)>,
    ) -> Vec<(Entity, C)> {
        let mut state = world.query_filtered::<&mut C, Loaded<C>>();
        let mut query = state.query_mut(world);
        let mut missing = Vec::new();
        for (entity, value) in rows {
            match query.get_mut(entity) {
                Ok(mut old) => *old = value,
                Err(_) => missing.push((entity, value)),
            }
        }
        missing
    }
}

impl Overwrite for Immutable {
    fn overwrite<C: Component<Mutability = Self> + Serialize>(
        world: &mut World,
        rows: impl Iterator<Item = (Entity, C)>,
    ) -> Vec<(Entity, C)> {
        let mut state = world.query_filtered::<&C, Loaded<C>>();
        let query = state.query(world);
        rows.filter(|(entity, new)| query.get(*entity).map(hash).ok() != Some(hash(new))).collect()
    }
}
