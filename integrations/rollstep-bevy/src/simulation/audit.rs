//! Finds what a simulation holds or writes, and no snapshot has.

use std::collections::BTreeSet;

use bevy_ecs::archetype::Archetype;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::resource::IS_RESOURCE;
use bevy_ecs::system::SystemIdMarker;

use crate::state::{Column, Visitor};
use crate::{Registry, Rules, SimId};

#[derive(Default)]
pub(super) struct Audit {
    /// Registered, or scratch.
    allowed: BTreeSet<ComponentId>,
}

impl Audit {
    /// Registers the rules' types with a new world.
    pub(super) fn register<R: Rules>(world: &mut World) -> Self {
        struct Registrar<'a>(&'a mut World, Audit);

        impl Visitor for Registrar<'_> {
            fn column<C: Column + Default>(&mut self) {
                self.1.allowed.insert(C::default().register(self.0));
            }

            fn unsaved<T: Component>(&mut self) {
                self.1.allowed.insert(self.0.register_component::<T>());
            }
        }

        let mut registrar = Registrar(world, Self::default());
        registrar.scratch::<SimId>().scratch::<super::Turnover>().scratch::<crate::Step<R>>();
        registrar.scratch::<crate::SimEntities>().scratch::<bevy_time::Time>();
        registrar.scratch::<crate::check::Reordered>();
        crate::state::visit::<R>(&mut registrar);
        registrar.1
    }

    /// The name of a type that was written after `since`, or that a rollback would take from a
    /// simulated entity.
    pub(super) fn unregistered(&self, world: &World, since: Tick) -> Option<String> {
        let infos = self.allowed.iter().filter_map(|&id| world.components().get_info(id));
        // A load adds these again, as they first were.
        let required =
            BTreeSet::from_iter(infos.flat_map(|it| it.required_components().iter_ids()));
        let has =
            |archetype: &Archetype, id: Option<_>| id.is_some_and(|id| archetype.contains(id));
        let is_machinery = |archetype: &Archetype| {
            has(archetype, world.component_id::<Observer>())
                || has(archetype, world.component_id::<SystemIdMarker>())
        };
        for archetype in world.archetypes().iter().filter(|it| !is_machinery(it)) {
            let is_simulated = has(archetype, world.component_id::<SimId>());
            for id in archetype.iter_components().filter(|id| !self.allowed.contains(id)) {
                let is_lost = |entity: Entity| {
                    world.entity(entity).get_change_ticks_by_id(id).is_some_and(|ticks| {
                        let is_written = ticks.is_changed(since, world.read_change_tick());
                        if required.contains(&id) {
                            is_written && ticks.changed != ticks.added
                        } else {
                            is_written || is_simulated
                        }
                    })
                };
                if archetype.entities().iter().any(|entity| is_lost(entity.id())) {
                    let name = world.components().get_name(id)?;
                    // Schedules and messages.
                    if !(archetype.contains(IS_RESOURCE) && name.starts_with("bevy_ecs::")) {
                        return Some(name.shortname().to_string());
                    }
                }
            }
        }
        None
    }
}
