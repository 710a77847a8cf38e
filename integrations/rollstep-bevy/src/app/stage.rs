//! Where the app's copies are drawn, and whether.

use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_math::Quat;
use bevy_transform::components::Transform;
use rollstep::smoothing::Pose;

use crate::id::IdSet;
use crate::state::Copied;
use crate::{SimEntities, SimId};

/// Has an entity of the app and its descendants drawn between confirmed states, a little in the
/// past, where they need no correcting. It needs [`Match::smoothing`](crate::Match::smoothing).
///
/// The entity also appears and disappears that much later. Its other components are not delayed.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Interpolated;

#[derive(Default)]
pub(super) struct Stage {
    /// Those that were disabled here, and not by the game.
    disabled: EntityHashSet,
}

impl Stage {
    /// Disables these copies with their descendants, and enables the others again.
    pub(super) fn hide(&mut self, world: &mut World, ids: impl Iterator<Item = SimId>) {
        let copies = world.resource::<SimEntities>();
        let hidden = with_descendants(world, ids.filter_map(|id| copies.get(id)).collect());
        for entity in self.disabled.extract_if(|entity| !hidden.contains(entity)) {
            _ = world.get_entity_mut(entity).map(|mut entity| _ = entity.remove::<Disabled>());
        }
        for entity in hidden {
            if let Ok(mut entity) = world.get_entity_mut(entity)
                && !entity.contains::<Disabled>()
            {
                self.disabled.insert(entity.insert(Disabled).id());
            }
        }
    }
}

/// The copies that the game wants drawn in the past.
pub(super) fn interpolated(world: &mut World) -> IdSet {
    let mut marked = world.query_filtered::<Entity, (With<Interpolated>, Allow<Disabled>)>();
    let all = with_descendants(world, marked.iter(world).collect());
    let mut placed = world.query_filtered::<&SimId, Copied<Transform>>();
    placed.iter_many(world, all).copied().collect()
}

pub(super) fn place(world: &mut World, poses: &[(SimId, Pose<3>)]) {
    let copies = world.resource::<SimEntities>().clone();
    let mut state = world.query_filtered::<&mut Transform, Allow<Disabled>>();
    let mut transforms = state.query_mut(world);
    for (id, pose) in poses {
        if let Some(mut transform) = copies.get(*id).and_then(|it| transforms.get_mut(it).ok()) {
            let (translation, rotation) = (pose.position.into(), Quat::from_array(pose.rotation));
            if (transform.translation, transform.rotation) != (translation, rotation) {
                (transform.translation, transform.rotation) = (translation, rotation);
            }
        }
    }
}

fn with_descendants(world: &World, mut open: Vec<Entity>) -> EntityHashSet {
    let mut found = EntityHashSet::new();
    while let Some(entity) = open.pop() {
        if found.insert(entity) {
            open.extend(world.get::<Children>(entity).into_iter().flatten());
        }
    }
    found
}
