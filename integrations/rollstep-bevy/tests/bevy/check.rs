//! The determinism check, on sound rules and on each mistake that it is for.

use std::time::Duration;

use bevy_app::{App, Startup};
use bevy_ecs::prelude::*;
use bevy_transform::components::{GlobalTransform, Transform};
use rollstep_bevy::{CheckError, Registry, Rules, SimId, SimWorld, Simulate, Step, check};
use serde::{Deserialize, Serialize};

use crate::swarm::{Swarm, input};

/// Three runners, and a system under test.
struct Race(fn(&mut App));

#[derive(Component, Clone, Serialize, Deserialize)]
#[require(Transform)]
struct Runner(u8);
#[derive(Component, Clone, Serialize, Deserialize)]
struct Barefoot;
#[derive(Component, Clone, Serialize, Deserialize)]
struct Rival(Entity);
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Winner(u8);

#[derive(Component)]
struct Stamina(u8);
#[derive(Resource, Default)]
struct Wind(u8);
#[derive(Resource, Default)]
struct Field(Vec<u8>);

impl Rules for Race {
    type Input = ();
    type Command = ();
    type Effect = ();
    type Profile = ();
    type Message = ();

    fn register(state: &mut impl Registry) {
        state.component::<Runner>().component::<Barefoot>().component::<Rival>();
        state.resource::<Winner>().scratch::<Field>();
    }

    fn build(&self, simulation: &mut App) {
        simulation.init_resource::<Winner>().init_resource::<Wind>().init_resource::<Field>();
        simulation.world_mut().spawn_batch([Runner(1), Runner(2)]);
        simulation.world_mut().spawn((Runner(3), Barefoot));
        self.0(simulation);
    }
}

fn result(build: fn(&mut App)) -> Result<(), CheckError> {
    check(Race(build), |checker| checker.ticks(10).clock_gap(Duration::ZERO).run(|_, _, _| ()))
}

#[track_caller]
fn assert_finds(expected: &str, build: fn(&mut App)) {
    let message = result(build).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

fn on_tick_5(step: Res<Step<Race>>) -> bool {
    step.tick().get() == 5
}

#[test]
fn a_game_that_spawns_in_the_order_of_a_query_passes() {
    let script = |player, tick, _: &_| input(player, tick);
    check(Swarm, |checker| checker.players(3).ticks(200).run(script)).unwrap();
}

#[test]
fn sorted_queries_scratch_data_and_constant_scenery_pass() {
    fn judge(
        runners: Query<(&SimId, &Runner)>,
        mut field: ResMut<Field>,
        mut winner: ResMut<Winner>,
    ) {
        field.0 = runners.iter().sort::<&SimId>().map(|(_, runner)| runner.0).collect();
        winner.0 = field.0[0];
    }
    let scenery = |app: &mut App| {
        app.add_systems(Simulate, judge).world_mut().spawn(Stamina(0));
    };
    result(scenery).unwrap();
}

#[test]
fn a_component_that_nobody_registered_is_named() {
    fn tire(runners: Query<Entity, With<Runner>>, mut commands: Commands) {
        runners.iter().for_each(|runner| _ = commands.entity(runner).insert(Stamina(9)));
    }
    let expected = "tick 5: the simulation writes `Stamina`, which is not registered";
    assert_finds(expected, |app| _ = app.add_systems(Simulate, tire.run_if(on_tick_5)));
}

#[test]
fn a_write_to_scenery_a_required_component_or_a_resource_is_named() {
    assert_finds("tick 5: the simulation writes `Stamina`", |app| {
        let tire = |mut stamina: Single<&mut Stamina>| stamina.0 += 1;
        app.add_systems(Simulate, tire.run_if(on_tick_5)).world_mut().spawn(Stamina(0));
    });
    assert_finds("tick 5: the simulation writes `GlobalTransform`", |app| {
        let place = |mut all: Query<&mut GlobalTransform>| {
            all.iter_mut().for_each(|mut it| it.set_changed())
        };
        app.add_systems(Simulate, place.run_if(on_tick_5));
    });
    assert_finds("tick 5: the simulation writes `Wind`", |app| {
        app.add_systems(Simulate, (|mut wind: ResMut<Wind>| wind.0 += 1).run_if(on_tick_5));
    });
}

#[test]
fn a_component_that_a_respawn_would_lose_is_named() {
    assert_finds("tick 1: the simulation writes `Stamina`", |app| {
        app.add_systems(Startup, |mut commands: Commands| {
            _ = commands.spawn((Runner(4), Stamina(0)))
        });
    });
}

#[test]
fn a_result_that_depends_on_query_order_is_named() {
    let expected = "tick 5: the result depends on the order of entities (Winner: ";
    assert_finds(expected, |app| {
        let in_one_table = |runners: Query<&Runner, Without<Barefoot>>,
                            mut winner: ResMut<Winner>| {
            winner.0 = runners.iter().next().unwrap().0;
        };
        app.add_systems(Simulate, in_one_table.run_if(on_tick_5));
    });
    assert_finds(expected, |app| {
        let across_tables = |runners: Query<&Runner>, mut winner: ResMut<Winner>| {
            winner.0 = runners.iter().find(|runner| runner.0 != 2).unwrap().0;
        };
        app.add_systems(Simulate, across_tables.run_if(on_tick_5));
    });
    assert_finds(expected, |app| {
        let by_entity = |runners: Query<(Entity, &Runner)>, mut winner: ResMut<Winner>| {
            winner.0 = runners.iter().min_by_key(|(entity, _)| *entity).unwrap().1.0;
        };
        app.add_systems(Simulate, by_entity.run_if(on_tick_5));
    });
}

#[test]
fn a_reference_without_the_attribute_is_named() {
    assert_finds("tick 5: the result depends on the order of entities (Rival[", |app| {
        let envy = |runner: Single<Entity, With<Barefoot>>, mut commands: Commands| {
            commands.entity(*runner).insert(Rival(*runner));
        };
        app.add_systems(Simulate, envy.run_if(on_tick_5));
    });
}

#[test]
fn state_in_a_local_is_found_by_the_other_trials() {
    let count = |app: &mut App| {
        app.add_systems(Simulate, |mut calls: Local<u8>, mut winner: ResMut<Winner>| {
            *calls += 1;
            winner.0 = *calls;
        });
    };
    assert!(matches!(result(count), Err(CheckError::Checker(_))));
}

#[test]
#[should_panic = "Winner"]
fn systems_in_no_set_order_are_refused() {
    SimWorld::new(Race(|app| {
        app.add_systems(
            Simulate,
            (|mut it: ResMut<Winner>| it.0 = 1, |mut it: ResMut<Winner>| it.0 = 2),
        );
    }));
}
