//! The column of a resource.

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use rollstep::determinism::hash;
use serde::{Deserialize, Serialize};

use super::Saved;
use super::column::{Column, Source, short_name};
use crate::SimEntities;
use crate::id::mapped;

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct OneResource<R> {
    value: Option<R>,
    /// Whether the save has left the value out.
    #[serde(skip)]
    is_unchanged: bool,
}

impl<R> Default for OneResource<R> {
    fn default() -> Self {
        Self { value: None, is_unchanged: false }
    }
}

impl<R: Saved + Resource> Column for OneResource<R> {
    fn name(&self) -> &'static str {
        short_name::<R>()
    }

    fn register(&self, world: &mut World) -> ComponentId {
        world.register_component::<R>()
    }

    fn save(&mut self, source: &Source<'_>) {
        let value = source.world.get_resource_ref::<R>();
        self.is_unchanged = value.as_ref().is_some_and(|it| !source.wants(it.last_changed()));
        self.value = value.filter(|_| !self.is_unchanged).map(|value| source.copy(&*value));
    }

    fn load(&self, world: &mut World, entities: &SimEntities) -> bool {
        let was_there = world.contains_resource::<R>();
        match &self.value {
            Some(value) => world.insert_resource(mapped(value, |it| entities.resolve(it))),
            None if self.is_unchanged => {}
            None => drop(world.remove_resource::<R>()),
        }
        was_there != world.contains_resource::<R>()
    }

    fn hash(&self) -> u64 {
        hash(&self.value)
    }

    fn references(&self, world: &World, add: &mut dyn FnMut(Entity, Entity)) {
        let Some(value) = world.get_resource::<R>() else { return };
        mapped(value, |reference| {
            add(Entity::PLACEHOLDER, reference);
            reference
        });
    }
}
