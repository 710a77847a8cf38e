//! The determinism check, with the trials that an ECS needs.

use std::fmt;
use std::sync::{Arc, OnceLock};

use bevy_ecs::prelude::*;
use rollstep::determinism::{Difference, diff};
use rollstep::{Save, Tick};
use rollstep_sim::Checker;

use crate::{Rules, SimId, SimWorld, Step};

const MAX_DIFFERENCES: usize = 8;
const MIN_FREED: usize = 256;

/// Moves entities into new tables, in the order in which they are given it.
#[derive(Component)]
pub(crate) struct Reordered;

/// Checks in a game's own tests that its rules are deterministic.
///
/// `run` sets up and runs the [`Checker`] that it is given. Besides that one's trials, every tick is
/// searched for writes to what is not registered, and is run with every query in the opposite order.
/// [The crate's example](crate) has a call.
pub fn check<'a, R: Rules>(
    rules: R,
    run: impl FnOnce(Checker<'a, SimWorld<R>>) -> Result<(), rollstep_sim::CheckError>,
) -> Result<(), CheckError> {
    let (rules, finding) = (Arc::new(rules), Arc::new(OnceLock::new()));
    // The checker's first world runs each tick once.
    let mut for_first_world = Some(finding.clone());
    let result = run(Checker::new(move || {
        let mut world = SimWorld::shared(rules.clone());
        if let Some(finding) = for_first_world.take() {
            world.probe = Some(Box::new(move |world, step| {
                if finding.get().is_none() {
                    _ = try_tick(world, step).map_err(|error| finding.set(error));
                }
            }));
        }
        world
    }));
    // It is the cause of whatever the checker has found since.
    finding.get().cloned().map_or_else(|| Ok(result?), Err)
}

fn try_tick<R: Rules>(original: &SimWorld<R>, step: &Step<R>) -> Result<(), CheckError> {
    let tick = step.tick();
    let audit = |world: &SimWorld<R>, since| {
        world
            .unregistered(since)
            .map_or(Ok(()), |name| Err(CheckError::Unregistered { tick, name }))
    };
    // A twin has lost what `Startup` put on its entities.
    audit(original, original.world().read_change_tick())?;
    let run = |is_reversed| {
        let mut world = twin(original, is_reversed);
        let before = world.run(step.again());
        audit(&world, before).map(|()| world.save())
    };
    let (forwards, backwards) = (run(false)?, run(true)?);
    // If it differs from itself, the cause is another, which the checker names.
    if forwards.hash() != backwards.hash() && forwards.hash() == run(false)?.hash() {
        let differences = diff(&forwards, &backwards, MAX_DIFFERENCES);
        return Err(CheckError::Order { tick, differences });
    }
    Ok(())
}

/// A new world in the same state. A reversed one has other `Entity` values, in the opposite order.
fn twin<R: Rules>(original: &SimWorld<R>, is_reversed: bool) -> SimWorld<R> {
    let (mut twin, mut state) = (SimWorld::shared(original.rules()), original.save());
    let entities = std::mem::take(&mut state.entities);
    twin.load(&state);
    twin.edit(|world| {
        // Uses up the free indices, so that the next ones ascend.
        world.entity_allocator().alloc_many(world.entities().len()).for_each(drop);
        if is_reversed {
            // The last to be freed is the first to be used, once there are too many for a buffer.
            let count = entities.all().len().max(MIN_FREED) as u32;
            let next = Vec::from_iter(world.entity_allocator().alloc_many(count));
            world.entity_allocator_mut().free_many(&next);
        }
    });
    state.entities = entities;
    twin.load(&state);
    twin.edit(|world| {
        let mut query = world.query::<(&SimId, Entity)>();
        let mut entities = Vec::from_iter(query.iter(world).map(|(&id, entity)| (id, entity)));
        // Each table's entities stay together, so the one order is the other backwards.
        let table = |entity: Entity| world.entity(entity).archetype().components().to_vec();
        entities.sort_by_cached_key(|&(id, entity)| (table(entity), id));
        if is_reversed {
            entities.reverse();
        }
        entities.into_iter().for_each(|(_, entity)| _ = world.entity_mut(entity).insert(Reordered));
    });
    twin
}

/// What [`check`] has found.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// The simulation has a component or resource that no rollback restores and no joiner gets.
    #[error(
        "tick {tick}: the simulation writes `{name}`, which is not registered; list it in \
         `Rules::register`, or add it in the app if it is only for show"
    )]
    #[non_exhaustive]
    Unregistered {
        /// The first such tick.
        tick: Tick,
        /// Its type.
        name: String,
    },
    /// A tick's result depends on the order of a query, or on the values of `Entity`.
    #[error(
        "tick {tick}: the result depends on the order of entities ({}); sort the query by \
         `SimId`, and mark each field that holds an `Entity` with `#[entities]`",
        .differences.first().map_or("in its hash".to_owned(), Difference::to_string)
    )]
    #[non_exhaustive]
    Order {
        /// The first such tick.
        tick: Tick,
        /// The first fields that differ between the two orders.
        differences: Vec<Difference>,
    },
    /// What the [`Checker`] finds in any game.
    #[error(transparent)]
    Checker(#[from] rollstep_sim::CheckError),
}

/// The message, since that is what a test prints for `unwrap` and `?`.
impl fmt::Debug for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
