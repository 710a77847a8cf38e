//! Where the app's transforms are drawn.

use bevy_app::App;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_math::Quat;
use bevy_transform::components::Transform;
use rollstep::smoothing::Policy;
use rollstep::{Event, Player, Settings};
use rollstep_bevy::{Interpolated, Match, Registry, Rules, SimEntities, SimId, Simulate, Step};
use serde::{Deserialize, Serialize};

use crate::rig::{Link, Rig, all};

/// Player 0's cart rolls by their input, and player 1 can remove it.
#[derive(Clone)]
struct Track;

#[derive(Component, Clone, Serialize, Deserialize)]
struct Cart;

impl Rules for Track {
    type Input = i8;
    type Command = ();
    type Effect = ();
    type Profile = ();
    type Message = ();

    fn register(state: &mut impl Registry) {
        state.component::<Cart>().component::<Transform>();
    }

    fn build(&self, simulation: &mut App) {
        simulation.add_systems(Simulate, roll);
    }
}

fn roll(
    step: Res<Step<Track>>,
    mut carts: Query<(Entity, &mut Transform)>,
    mut commands: Commands,
) {
    let [speed, removes] = [0, 1].map(|it| step.input(Player::new(it)).copied().unwrap_or(0));
    match (if removes == 0 { speed } else { 0 }, carts.single_mut()) {
        (0, Ok((cart, _))) => commands.entity(cart).despawn(),
        (0, Err(_)) => {}
        (_, Err(_)) => _ = commands.spawn((Cart, Transform::default())),
        (speed, Ok((_, mut transform))) => {
            transform.translation.x += f32::from(speed);
            transform.rotation = Quat::from_rotation_y(transform.translation.x / 100.0);
        }
    }
}

fn rig(policy: Option<Policy>, is_interpolated: bool) -> Rig<Track> {
    let mut rig = Rig::pair(Track, Settings::mesh(2));
    if let Some(policy) = policy {
        let game = rig.world(1).remove_resource::<Match<Track, Link>>().unwrap();
        rig.world(1).insert_resource(game.smoothing(policy));
    }
    if is_interpolated {
        rig.world(1).register_required_components::<Cart, Interpolated>();
    }
    rig.run(60);
    rig
}

fn drawn(rig: &mut Rig<Track>) -> Option<Transform> {
    let world = rig.world(1);
    world.query_filtered::<&Transform, With<Cart>>().single(world).ok().copied()
}

fn simulated(rig: &mut Rig<Track>) -> Option<Transform> {
    let game = rig.game(1);
    let world = game.simulation().world();
    world.try_query::<&Transform>()?.single(world).ok().copied()
}

/// The largest move and turn that the guest sees in a frame, while the host zigzags.
fn largest_jump(rig: &mut Rig<Track>) -> (f32, f32) {
    rig.hold(0, 1);
    rig.run(60);
    let (mut last, mut jump, mut turn) = (drawn(rig).unwrap(), 0f32, 0f32);
    for frame in 0..240 {
        rig.hold(0, if frame / 30 % 2 == 0 { -1 } else { 1 });
        rig.run(1);
        let now = drawn(rig).unwrap();
        jump = jump.max(now.translation.distance(last.translation));
        turn = turn.max((now.rotation - last.rotation).length() * 2.0);
        last = now;
    }
    assert!(!rig.log(1).events.iter().any(|event| matches!(event, Event::Desync { .. })));
    (jump, turn)
}

#[test]
fn a_corrected_transform_glides_and_the_simulation_is_untouched() {
    let (mut plain, mut smooth) = (rig(None, false), rig(Some(Policy::new(50.0)), false));
    let (raw, smoothed) = (largest_jump(&mut plain), largest_jump(&mut smooth));
    assert!(raw.0 > 8.0 && raw.1 > 0.08, "{raw:?}");
    assert!(smoothed.0 < 3.5 && 0.01 < smoothed.1 && smoothed.1 < 0.035, "{smoothed:?}");
    assert_eq!(simulated(&mut smooth), simulated(&mut plain));
    assert_eq!(drawn(&mut plain), simulated(&mut plain));
}

#[test]
fn an_interpolated_transform_never_overshoots() {
    let (jump, _) = largest_jump(&mut rig(Some(Policy::new(50.0)), true));
    assert!(0.9 < jump && jump < 1.2, "{jump}");
}

#[test]
fn an_interpolated_entity_comes_and_goes_in_the_past_too() {
    let mut rig = rig(Some(Policy::new(50.0)), true);
    rig.hold(0, 1);
    rig.run_until(|rig| drawn(rig).is_some());
    assert!(drawn(&mut rig).unwrap().translation.x < 1.5);
    assert!(simulated(&mut rig).unwrap().translation.x > 4.0);
    let cart = all::<With<Cart>>(rig.world(1))[0];
    let id = *rig.world(1).get::<SimId>(cart).unwrap();

    rig.run(60);
    rig.hold(1, 1);
    rig.run_until(|rig| simulated(rig).is_none());
    let last = drawn(&mut rig).unwrap();
    rig.run(3);
    assert!(drawn(&mut rig).unwrap().translation.x > last.translation.x + 2.0);
    rig.run(30);
    assert_eq!(all::<(With<Cart>, Allow<Disabled>)>(rig.world(1)), []);
    assert_eq!(rig.world(1).resource::<SimEntities>().get(id), None);
}
