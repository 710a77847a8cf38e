//! Replays that every later release must play. Never write them again, nor change their games.

use std::io::Cursor;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use rollstep::files::Replay;
use rollstep::{Game, Save, Tick};
use rollstep_bevy::{Registry, Rules, SimWorld, Simulate, Step};
use serde::{Deserialize, Serialize};

use crate::swarm::Swarm;

/// Has the kinds of values that the swarm lacks.
struct Parade;

#[derive(Clone, Serialize, Deserialize)]
enum Gait {
    Still,
    Walking(i8),
}

/// Plain numbers have a hash of their own.
#[derive(Component, Clone, Serialize, Deserialize)]
struct Marcher(bool, char, i16, i64, f64, Gait, Option<u16>);

#[derive(Component, Clone, Serialize, Deserialize)]
struct Banner(String);

impl Rules for Parade {
    type Input = u8;
    type Command = ();
    type Effect = ();
    type Profile = ();
    type Message = ();

    fn register(state: &mut impl Registry) {
        state.component::<Transform>().component::<Marcher>().component::<Banner>();
    }

    fn build(&self, simulation: &mut App) {
        simulation.add_systems(Simulate, march);
    }
}

fn march(step: Res<Step<Parade>>, mut places: Query<&mut Transform>, mut commands: Commands) {
    places.iter_mut().for_each(|mut place| place.translation.x -= 0.25);
    for (player, &input) in step.inputs().filter(|_| step.tick().get().is_multiple_of(10)) {
        let (is_odd, back) = (input % 2 == 1, -i16::from(input));
        let gait = if is_odd { Gait::Walking(input as i8) } else { Gait::Still };
        let drum = is_odd.then_some(input.into());
        let marcher = Marcher(is_odd, 'é', back, back.into(), f64::from(back) / 8.0, gait, drum);
        commands.spawn((Transform::default(), marcher, Banner(player.index().to_string())));
    }
}

/// Plays all of it, then seeks to a keyframe and plays on. Returns the hashes checked, and the last.
fn play<R: Rules>(rules: R, file: &'static [u8]) -> (u64, u64) {
    let mut world = SimWorld::new(rules);
    let mut replay = Replay::new(Cursor::new(file), &mut world).unwrap();
    while replay.step(&mut world).unwrap() {}
    let result = (replay.hashes_checked(), world.hash(&world.save()));
    replay.seek(&mut world, Tick::new(70)).unwrap();
    while replay.step(&mut world).unwrap() {}
    assert_eq!(world.hash(&world.save()), result.1);
    result
}

#[test]
fn a_replay_with_references_and_relationships_plays() {
    assert_eq!(play(Swarm, include_bytes!("v2/swarm.replay")), (90, 0xde67_6548_2e75_9440));
}

#[test]
fn a_replay_with_every_kind_of_value_plays() {
    assert_eq!(play(Parade, include_bytes!("v2/parade.replay")), (90, 0x8f20_0c5e_9992_54cf));
}
