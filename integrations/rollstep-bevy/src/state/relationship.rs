//! The column of a relationship's target, such as `Children`.

use std::marker::PhantomData;

use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipSourceCollection;
use serde::{Deserialize, Serialize};

use super::column::{Column, Source, short_name};
use super::rows::Rows;
use crate::{SimEntities, SimId};

/// Bevy's hooks keep a target's members, but their order would follow from the order of loading.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Order<T> {
    rows: Rows<Vec<SimId>>,
    #[serde(skip)]
    target: PhantomData<T>,
}

impl<T> Default for Order<T> {
    fn default() -> Self {
        Self { rows: Rows::default(), target: PhantomData }
    }
}

impl<T: RelationshipTarget> Column for Order<T> {
    fn name(&self) -> &'static str {
        short_name::<T>()
    }

    fn register(&self, world: &mut World) -> ComponentId {
        _ = world.try_register_required_components_with::<T, _>(|| SimId::UNSET);
        world.register_component::<T>()
    }

    /// In the app, a target has members of the app's own as well.
    fn is_mirrored(&self) -> bool {
        false
    }

    fn save(&mut self, source: &Source<'_>) {
        self.rows.all.clear();
        let Some(mut query) = source.world.try_query::<(&SimId, &T)>() else { return };
        let ordered = query.iter(source.world).filter(|(_, target)| target.len() > 1);
        let members = |target: &T| target.iter().map(|member| source.id(member)).collect();
        self.rows.all.extend(ordered.map(|(&id, target)| (id, members(target))));
    }

    fn load(&self, world: &mut World, entities: &SimEntities) -> bool {
        for (id, members) in &self.rows.all {
            let Some(mut target) = entities.get(*id).and_then(|it| world.get_mut::<T>(it)) else {
                continue;
            };
            let members = || members.iter().filter_map(|&member| entities.get(member));
            // A list with other members is not from an honest host, and would break Bevy's hooks.
            if !target.iter().eq(members())
                && target.len() == members().count()
                && EntityHashSet::from_iter(target.iter()) == EntityHashSet::from_iter(members())
            {
                target.collection_mut_risky().clear();
                target.collection_mut_risky().extend_from_iter(members());
            }
        }
        false
    }

    fn hash(&self) -> u64 {
        self.rows.hash()
    }
}
