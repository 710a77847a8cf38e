//! A game that spawns and despawns on nearly every tick, and whose entities refer to each other.
//! A stored replay was recorded with it, so its rules must never change.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bevy_app::{App, Startup};
use bevy_ecs::entity::MapEntities;
use bevy_ecs::prelude::*;
use rollstep::determinism::hash;
use rollstep::{Player, Tick};
use rollstep_bevy::{Registry, Rules, Simulate, Step};
use serde::{Deserialize, Serialize};

#[derive(Clone)]
pub(crate) struct Swarm;

#[derive(Component, Clone, Serialize, Deserialize)]
pub(crate) struct Hive {
    pub(crate) player: Player,
    pub(crate) honey: u32,
    /// Every hive's guard is equal to every other's.
    #[entities]
    pub(crate) guard: Option<Entity>,
    /// Soon full of bees that are dead.
    #[entities]
    stings: BTreeSet<Entity>,
    flowers: HashSet<u8>,
}

#[derive(Component, Clone, Serialize, Deserialize)]
pub(crate) struct Bee {
    life: u8,
    #[entities]
    pub(crate) target: Entity,
}

#[derive(Component, Clone, Serialize, Deserialize)]
#[component(immutable)]
pub(crate) struct Wing(pub(crate) u8);

#[derive(Component, Clone, Serialize, Deserialize)]
#[component(storage = "SparseSet")]
pub(crate) struct Angry;

#[derive(Component, Clone, Serialize, Deserialize)]
pub(crate) struct Guard;

#[derive(Component, Clone, Serialize, Deserialize)]
#[relationship(relationship_target = Bees)]
pub(crate) struct Home(#[entities] pub(crate) Entity);

#[derive(Component)]
#[relationship_target(relationship = Home, linked_spawn)]
pub(crate) struct Bees(Vec<Entity>);

#[derive(Resource, MapEntities, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) born: u32,
    pub(crate) died: u32,
    wingbeats: u64,
    #[entities]
    pub(crate) newest: Option<Entity>,
}

#[derive(Message)]
struct Stung(Entity, Entity);

impl Rules for Swarm {
    type Input = u8;
    type Command = ();
    type Effect = ();
    type Profile = ();
    type Message = ();

    fn register(state: &mut impl Registry) {
        // First, so that a load sets off the observers after it has restored the tally.
        state.resource::<Tally>();
        state.component::<Hive>().component::<Bee>().component::<Wing>().component::<Angry>();
        state.component::<Guard>().relationship::<Home>();
    }

    fn build(&self, simulation: &mut App) {
        simulation
            .add_message::<Stung>()
            .add_systems(Startup, |mut commands: Commands| commands.init_resource::<Tally>())
            .add_systems(Simulate, (come_and_go, hatch, fly, count_stings, moult).chain())
            // A load sets these off too, and has to undo them.
            .add_observer(|_: On<Add, Bee>, mut tally: ResMut<Tally>| tally.born += 1)
            .add_observer(|_: On<Remove, Bee>, mut tally: ResMut<Tally>| tally.died += 1);
    }
}

/// Changes every few ticks, so that guesses go wrong.
pub(crate) fn input(player: Player, tick: Tick) -> u8 {
    hash(&(player, tick.get() / 3)) as u8
}

fn come_and_go(step: Res<Step<Swarm>>, hives: Query<(Entity, &Hive)>, mut commands: Commands) {
    for (entity, hive) in &hives {
        if step.left().contains(hive.player) {
            commands.entity(entity).despawn();
        }
    }
    for player in step.joined() {
        let (stings, flowers) = Default::default();
        commands.spawn(Hive { player, honey: 0, guard: None, stings, flowers });
    }
}

/// In the query's order, which must not matter.
fn hatch(
    step: Res<Step<Swarm>>,
    mut hives: Query<(Entity, &mut Hive)>,
    mut tally: ResMut<Tally>,
    mut commands: Commands,
) {
    let by_player = BTreeMap::from_iter(hives.iter().map(|(entity, hive)| (hive.player, entity)));
    let targets = Vec::from_iter(by_player.into_values());
    for (entity, mut hive) in &mut hives {
        let input = step.input(hive.player).copied().unwrap_or_default();
        hive.flowers.insert(input % 16);
        if input % 4 != 0 {
            let bee =
                Bee { life: 5 + input % 32, target: targets[usize::from(input) % targets.len()] };
            let bee =
                commands.spawn((bee, Home(entity), children![Wing(0), Wing(0), Wing(1)])).id();
            if entity == targets[0] {
                tally.newest = Some(bee);
            }
        }
        if step.tick().get().is_multiple_of(10) {
            let old = hive.guard.replace(commands.spawn(Guard).id());
            old.into_iter().for_each(|guard| commands.entity(guard).despawn());
            hive.honey += hive.stings.len() as u32;
        }
        if step.tick().get().is_multiple_of(50) {
            hive.stings.clear();
        }
    }
}

fn fly(
    mut bees: Query<(Entity, &mut Bee, Has<Angry>)>,
    mut stings: MessageWriter<Stung>,
    mut commands: Commands,
) {
    for (entity, mut bee, is_angry) in &mut bees {
        bee.life -= 1;
        match (bee.life, is_angry) {
            (0, _) => commands.entity(entity).despawn(),
            (life, false) if life % 7 == 0 => _ = commands.entity(entity).insert(Angry),
            (_, false) => {}
            (_, true) => {
                stings.write(Stung(entity, bee.target));
                commands.entity(entity).remove::<Angry>();
            }
        }
    }
}

fn count_stings(mut stings: MessageReader<Stung>, mut hives: Query<&mut Hive>) {
    for &Stung(bee, target) in stings.read() {
        if let Ok(mut hive) = hives.get_mut(target) {
            hive.stings.insert(bee);
        }
    }
}

/// Depends on the order of children, and changes it.
fn moult(
    bees: Query<(Entity, &Bee, &Children)>,
    wings: Query<&Wing>,
    mut tally: ResMut<Tally>,
    mut commands: Commands,
) {
    for (entity, bee, children) in &bees {
        let Ok(&Wing(first)) = wings.get(children[0]) else { continue };
        tally.wingbeats += u64::from(first);
        if bee.life % 5 == 0 {
            commands
                .entity(children[0])
                .remove::<ChildOf>()
                .insert((Wing(first + 1), ChildOf(entity)));
        }
    }
}
