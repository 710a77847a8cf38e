//! Tells a tick's new entities apart by what they are, and not by when they were spawned.
//!
//! A counter would follow the order of a query, which differs between machines. It would also give
//! one bullet's id, and so its sprite, to another whenever a rollback adds a spawn before it.

use std::collections::HashMap;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use rollstep::determinism::hash;

use crate::state::{Column, Source};

/// Through how many references equal entities are told apart. A long rope would take a round for each link.
const MAX_REACH: usize = 16;

/// A hash of each new entity's components. For equal entities, it also covers what they refer to and
/// what refers to them, as far out as that tells any of them apart.
pub(super) fn labels(newborn: &[Entity], columns: &[Box<dyn Column>], from: &Source) -> Vec<u64> {
    let label = |&entity: &Entity| {
        columns.iter().fold(0, |label, column| hash(&(label, column.hash_of(from, entity))))
    };
    let mut labels = Vec::from_iter(newborn.iter().map(label));
    let mut counts = count(&labels);
    if counts.len() == labels.len() {
        return labels;
    }

    let index = EntityHashMap::from_iter(newborn.iter().copied().zip(0..));
    let mut links: Vec<(usize, (usize, bool), Entity)> = Vec::new();
    for (kind, column) in columns.iter().enumerate() {
        column.references(from.world, &mut |holder, target| {
            links.extend(index.get(&holder).map(|&new| (new, (kind, true), target)));
            links.extend(index.get(&target).map(|&new| (new, (kind, false), holder)));
        });
    }
    for _ in 0..MAX_REACH {
        let mut finer = labels.clone();
        for &(new, kind, other) in links.iter().filter(|(new, ..)| counts[&labels[*new]] > 1) {
            let other = index.get(&other).map_or_else(|| from.id(other).get(), |&it| labels[it]);
            finer[new] = finer[new].wrapping_add(hash(&(kind, other)));
        }
        let finer_counts = count(&finer);
        if finer_counts.len() <= counts.len() {
            break;
        }
        (labels, counts) = (finer, finer_counts);
    }
    labels
}

fn count(labels: &[u64]) -> HashMap<u64, usize> {
    let mut counts = HashMap::new();
    labels.iter().for_each(|&label| *counts.entry(label).or_default() += 1);
    counts
}
