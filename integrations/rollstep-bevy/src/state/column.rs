//! What one registered type contributes to a snapshot.

use std::any::{Any, type_name};

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;

use crate::{SimEntities, SimId};

/// The values of one type. Its references are [stand-ins](SimId::stand_in).
pub(crate) trait Column: Any + Send + Sync {
    fn name(&self) -> &'static str;

    /// Makes the type known to a simulation's world.
    fn register(&self, world: &mut World) -> ComponentId;

    /// Whether the app gets a copy.
    fn is_mirrored(&self) -> bool {
        true
    }

    fn save(&mut self, source: &Source<'_>);

    /// Says whether it has inserted or removed anything, which hooks and observers may have acted on.
    fn load(&self, world: &mut World, entities: &SimEntities) -> bool;

    fn hash(&self) -> u64;

    /// The hash of one entity's value in a world.
    fn hash_of(&self, _: &Source<'_>, _: Entity) -> Option<u64> {
        None
    }

    /// Adds each reference in a world, with the entity that holds it first.
    fn references(&self, _: &World, _: &mut dyn FnMut(Entity, Entity)) {}
}

/// A simulation's world, as it is being read.
pub(crate) struct Source<'a> {
    pub(crate) world: &'a World,
    pub(crate) ids: &'a EntityHashMap<SimId>,
    /// Leaves out the values that have not changed after this.
    pub(crate) since: Option<Tick>,
}

impl Source<'_> {
    #[inline]
    pub(crate) fn id(&self, reference: Entity) -> SimId {
        self.ids.get(&reference).copied().unwrap_or_else(|| SimId::unknown(reference))
    }

    pub(super) fn copy<C: Component + Clone>(&self, component: &C) -> C {
        crate::id::mapped(component, |reference| self.id(reference).stand_in())
    }

    #[inline]
    pub(super) fn wants(&self, changed: Tick) -> bool {
        self.since.is_none_or(|since| changed.is_newer_than(since, self.world.read_change_tick()))
    }
}

/// A type's name without its module or parameters, which stays the same when code is moved.
pub(crate) fn short_name<T>() -> &'static str {
    let path = type_name::<T>().split('<').next().unwrap_or_default();
    path.rsplit("::").next().unwrap_or_default()
}
