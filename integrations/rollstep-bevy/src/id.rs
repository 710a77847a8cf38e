//! The names that entities have on every machine, and what they stand for in one world.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use bevy_ecs::entity::{EntityHash, EntityMapper};
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) type IdMap<T> = HashMap<SimId, T, EntityHash>;
pub(crate) type IdSet = HashSet<SimId, EntityHash>;

/// A world's entities, in order. Its snapshots share the list for as long as it stays the same.
#[derive(Clone, Default)]
pub(crate) struct Ids(Arc<Vec<SimId>>);

impl Ids {
    pub(crate) fn add(&mut self, new: impl IntoIterator<Item = SimId>) {
        let mut new = new.into_iter().peekable();
        if new.peek().is_some() {
            let all = Arc::make_mut(&mut self.0);
            all.extend(new);
            // This sort is quick if the new ones come last, as they nearly always do.
            all.sort();
            all.dedup();
        }
    }

    pub(crate) fn remove(&mut self, mut old: Vec<SimId>) {
        if !old.is_empty() {
            old.sort_unstable();
            self.0 = Arc::new(self.without(&Self(Arc::new(old))));
        }
    }

    pub(crate) fn without(&self, other: &Self) -> Vec<SimId> {
        if Arc::ptr_eq(&self.0, &other.0) {
            return Vec::new();
        }
        let (mut rest, mut left) = (other.all(), Vec::new());
        for id in self.all() {
            while let [first, later @ ..] = rest
                && first < id
            {
                rest = later;
            }
            if rest.first() != Some(id) {
                left.push(*id);
            }
        }
        left
    }

    pub(crate) fn contains(&self, id: SimId) -> bool {
        self.0.binary_search(&id).is_ok()
    }

    pub(crate) fn all(&self) -> &[SimId] {
        &self.0
    }
}

/// Names a simulated entity: the same on every machine, in the simulation and in the app.
///
/// An entity gets it at the end of the tick that spawns it, from that tick and from its components.
/// Until then all new entities have the same one. Ids of later ticks are greater, and
/// `query.iter().sort::<&SimId>()` is an order on which all machines agree.
// It is an `Entity` whose index no world reaches. So it can stand in for a reference, in a snapshot
// or to an entity that is gone.
#[derive(Component, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SimId(Entity);

impl SimId {
    /// Not Bevy's placeholder: commands take generation 0 for an entity that is about to be spawned.
    pub(crate) const UNSET: Self = Self(Entity::from_bits(1 << 32 | 1));
    /// How many ids a tick has. `Entity` inverts its index, so low bits below this are a high index.
    pub(crate) const SLOTS: u32 = 1 << 30;

    pub(crate) fn new(age: u32, slot: u32) -> Self {
        // Low bits of 0 are no entity, and those of 1 are taken.
        Self(Entity::from_bits(u64::from(age) << 32 | u64::from(slot % Self::SLOTS + 2)))
    }

    /// What a reference becomes if its target has no id. A stand-in or placeholder stays what it is.
    pub(crate) fn unknown(reference: Entity) -> Self {
        let is_stand_in = reference.index_u32() >> 31 == 1 && Self(reference).birth() != 0;
        if is_stand_in || reference == Entity::PLACEHOLDER { Self(reference) } else { Self::UNSET }
    }

    pub(crate) fn stand_in(self) -> Entity {
        self.0
    }

    /// The age of the world that first had the entity.
    pub(crate) fn birth(self) -> u32 {
        self.0.generation().to_bits()
    }

    /// The number that a desync names, which can also be the key of an effect.
    #[inline]
    pub fn get(self) -> u64 {
        self.0.to_bits()
    }
}

impl fmt::Debug for SimId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SimId({})", self.get())
    }
}

/// Finds entities by their [`SimId`]. The simulation and the app each have one, for their own world.
#[derive(Resource, Clone, Debug, Default)]
pub struct SimEntities(Arc<IdMap<Entity>>);

impl SimEntities {
    /// The entity with this id. It may just have been despawned, so a query can still fail.
    #[inline]
    pub fn get(&self, id: SimId) -> Option<Entity> {
        self.0.get(&id).copied()
    }

    pub(crate) fn all(&self) -> &IdMap<Entity> {
        &self.0
    }

    /// A world's map, to change. That takes no copy once the clones are dropped.
    pub(crate) fn of(world: &mut World) -> &mut IdMap<Entity> {
        Arc::make_mut(&mut world.resource_mut::<Self>().into_inner().0)
    }

    /// What a snapshot's reference means in this world.
    pub(crate) fn resolve(&self, reference: Entity) -> Entity {
        self.get(SimId(reference)).unwrap_or_else(|| SimId::unknown(reference).stand_in())
    }
}

/// Replaces each of a component's references.
pub(crate) fn map<C: Component>(component: &mut C, replace: impl FnMut(Entity) -> Entity) {
    struct Mapper<F>(F);

    impl<F: FnMut(Entity) -> Entity> EntityMapper for Mapper<F> {
        fn get_mapped(&mut self, source: Entity) -> Entity {
            self.0(source)
        }

        fn set_mapped(&mut self, _: Entity, _: Entity) {}
    }

    C::map_entities(component, &mut Mapper(replace));
}

pub(crate) fn mapped<C: Component + Clone>(value: &C, replace: impl FnMut(Entity) -> Entity) -> C {
    let mut copy = value.clone();
    map(&mut copy, replace);
    copy
}
