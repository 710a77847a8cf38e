//! A simulation without an app: in the fault simulator, and with bad snapshots.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use rollstep::determinism::{Rng, decode, encode, field};
use rollstep::{Game, Player, Record, Save, Tick};
use rollstep_bevy::{Registry, Rules, SimId, SimWorld, Snapshot};
use rollstep_sim::{Subject, Turn, run_faults};
use serde::{Deserialize, Serialize};

use crate::rig::seeds;
use crate::swarm::{Guard, Swarm, Tally, input};

fn run(world: &mut SimWorld<Swarm>, ticks: std::ops::RangeInclusive<u64>) {
    for tick in ticks.map(Tick::new) {
        let players = [0, 1, 2].map(Player::new);
        let joined = players.into_iter().filter(|_| tick.get() == 1).collect();
        let add = |record: Record<_>, player| record.input(player, &input(player, tick)).unwrap();
        players.into_iter().fold(Record::new(tick, 60).joined(joined), add).run(world);
    }
}

fn hash(world: &SimWorld<Swarm>) -> u64 {
    world.hash(&world.save())
}

#[test]
fn the_swarm_survives_the_fault_simulator() {
    struct Faulty;

    impl Subject for Faulty {
        type Game = SimWorld<Swarm>;

        fn world(&self) -> Self::Game {
            SimWorld::new(Swarm)
        }

        fn play(&mut self, turn: Turn<'_, Self::Game>) -> Result<(), String> {
            let session = &mut turn.machine.session;
            let (tick, players) = (session.input_tick(), session.local_players());
            let set = |player| session.set_input(player, input(player, tick));
            players.iter().try_for_each(set).map_err(|error| error.to_string())
        }

        fn corrupt(&mut self, world: &mut Self::Game) {
            world.edit(|world| _ = world.spawn(Guard));
        }
    }

    let run = |seed| run_faults(seed, &mut Faulty).unwrap_or_else(|failure| panic!("{failure}"));
    assert!(seeds(6).map(run).map(|summary| summary.matches).sum::<u32>() > 0);
}

#[test]
fn a_joiner_gets_the_order_of_children_and_references_to_the_dead_right() {
    let mut straight = SimWorld::new(Swarm);
    for first in (1..1000).step_by(37) {
        let mut joiner = SimWorld::new(Swarm);
        joiner.load(&decode(&encode(&straight.save()).unwrap()).unwrap());
        run(&mut straight, first..=first + 36);
        run(&mut joiner, first..=first + 36);
        assert_eq!(hash(&straight), hash(&joiner));
        assert_eq!(encode(&straight.save()), encode(&joiner.save()));
    }
    assert!(straight.world().resource::<Tally>().died > 2000);
}

#[test]
fn ids_hashes_and_bytes_stay_as_replays_have_them() {
    let mut world = SimWorld::new(Swarm);
    run(&mut world, 1..=30);
    let bytes = rollstep::determinism::hash_bytes(&encode(&world.save()).unwrap());
    assert_eq!((hash(&world), bytes), (8582790294864373250, 10161855757306329638));
}

#[test]
fn an_entity_that_is_cleared_keeps_its_id_and_can_be_restored() {
    let mut world = SimWorld::new(Swarm);
    run(&mut world, 1..=20);
    let (before, expected) = (world.save(), hash(&world));
    let (guard, id) = world.edit(|world| {
        let (guard, &id) =
            world.query_filtered::<(Entity, &SimId), With<Guard>>().iter(world).next().unwrap();
        (world.entity_mut(guard).clear().id(), id)
    });
    assert_eq!(world.world().get(guard), Some(&id));
    assert_ne!(hash(&world), expected);
    world.load(&before);
    assert_eq!(hash(&world), expected);
}

#[test]
fn the_hash_sees_every_number_and_heeds_field_attributes() {
    #[derive(Component, Clone, Default, Serialize, Deserialize)]
    struct Plain(Option<i8>, [f32; 2], bool);
    #[derive(Component, Clone, Default, Serialize, Deserialize)]
    struct Marked(#[serde(with = "field::Rounded::<1>")] f32);
    struct Numbers;

    impl Rules for Numbers {
        type Input = ();
        type Command = ();
        type Effect = ();
        type Profile = ();
        type Message = ();

        fn register(state: &mut impl Registry) {
            state.component::<Plain>().component::<Marked>();
        }

        fn build(&self, _: &mut bevy_app::App) {}
    }

    let mut world = SimWorld::new(Numbers);
    let [first, second] = world.edit(|it| [(); 2].map(|()| it.spawn(Plain::default()).id()));
    let mut hash = |entity: Entity, plain: Plain, marked: f32| {
        world.edit(|world| {
            for entity in [first, second] {
                world.entity_mut(entity).insert((Plain::default(), Marked(0.0)));
            }
            world.entity_mut(entity).insert((plain, Marked(marked)));
        });
        world.hash(&world.save())
    };
    let different = [
        hash(first, Plain::default(), 0.0),
        hash(first, Plain(Some(0), [0.0; 2], false), 0.0),
        hash(first, Plain(None, [1.0, 0.0], false), 0.0),
        hash(first, Plain(None, [0.0, 1.0], false), 0.0),
        hash(first, Plain(None, [0.0; 2], true), 0.0),
        hash(second, Plain(None, [0.0; 2], true), 0.0),
        hash(first, Plain::default(), 0.1),
    ];
    assert_eq!(BTreeSet::from(different).len(), different.len());
    assert_eq!(hash(first, Plain::default(), 0.01), different[0]);
    let [nan, other_nan] = [f32::NAN, -f32::NAN].map(|it| Plain(None, [it; 2], false));
    assert_eq!(hash(first, nan, 0.0), hash(first, other_nan, 0.0));
}

#[test]
fn no_damaged_snapshot_panics_or_outlasts_the_next_load() {
    let mut world = SimWorld::new(Swarm);
    run(&mut world, 1..=12);
    let (sound, expected) = (world.save(), hash(&world));
    let bytes = encode(&sound).unwrap();
    let (mut rng, mut loaded) = (Rng::new(seeds(1).start), 0);
    for _ in 0..3000 {
        let mut damaged = bytes.clone();
        // A copied stretch often puts one entity's id in another's place.
        let length = rng.range(1..=6);
        let [from, to] = [(); 2].map(|()| rng.range(0..bytes.len() - length));
        damaged.copy_within(from..from + length, to);
        let Ok(snapshot) = decode::<Snapshot<Swarm>>(&damaged) else { continue };
        loaded += 1;
        world.load(&snapshot);
        world.load(&sound);
        assert_eq!(hash(&world), expected);
    }
    assert!(loaded > 300, "{loaded}");
}
