//! What a rollback does to the app's entities.

use bevy_app::{App, Startup};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use rollstep::{EffectEvent, Options, Player, Session, Settings};
use rollstep_bevy::{Match, MatchState, Registry, Rules, SimEntities, SimId, Simulate, Step};
use serde::{Deserialize, Serialize};

use crate::rig::{Link, Rig, all};

/// Player 1 shoots at a crate, and player 0 can shield it.
#[derive(Clone)]
struct Range;

#[derive(Component, Clone, Serialize, Deserialize)]
struct Crate;
#[derive(Component, Clone, Serialize, Deserialize)]
struct Lid;
#[derive(Component, Clone, Serialize, Deserialize)]
struct Marksman(#[entities] Entity);
#[derive(Component, Clone, Serialize, Deserialize)]
struct Casing(Player);

/// Only in the app, and not even `Clone`.
#[derive(Component)]
struct Sprite(Entity);

impl Rules for Range {
    type Input = bool;
    type Command = ();
    type Effect = SimId;
    type Profile = ();
    type Message = ();

    fn register(state: &mut impl Registry) {
        state.component::<Crate>().component::<Lid>().component::<Marksman>().component::<Casing>();
    }

    fn build(&self, simulation: &mut App) {
        let set_up = |mut commands: Commands| {
            let target = commands.spawn((Crate, children![Lid])).id();
            commands.spawn(Marksman(target));
        };
        simulation.add_systems(Startup, set_up).add_systems(Simulate, shoot);
    }
}

fn shoot(
    mut step: ResMut<Step<Range>>,
    marksman: Single<&Marksman>,
    crates: Query<&SimId, With<Crate>>,
    mut commands: Commands,
) {
    step.inputs().filter(|(_, presses)| **presses).for_each(|it| _ = commands.spawn(Casing(it.0)));
    let [shields, shoots] = [0, 1].map(|slot| step.input(Player::new(slot)) == Some(&true));
    if let Ok(&id) = crates.get(marksman.0)
        && shoots
        && !shields
    {
        commands.entity(marksman.0).despawn();
        step.emit(id);
    }
}

/// A match, and the guest's crate, its lid and a shadow that only the app has.
fn dressed() -> (Rig<Range>, [Entity; 3]) {
    let mut rig = Rig::pair(Range, Settings::mesh(2));
    let world = rig.world(1);
    let (target, lid) = (all::<With<Crate>>(world)[0], all::<With<Lid>>(world)[0]);
    let shadow = world.spawn(ChildOf(target)).id();
    for entity in [target, lid, shadow] {
        world.entity_mut(entity).insert(Sprite(entity));
    }
    (rig, [target, lid, shadow])
}

#[test]
fn a_rolled_back_despawn_gives_back_the_entity_with_its_sprite_and_children() {
    let (mut rig, [target, lid, shadow]) = dressed();
    let unlit = rig.world(1).spawn((ChildOf(target), Disabled)).id();
    (0..2).for_each(|app| rig.hold(app, true));
    rig.run_until(|rig| all::<With<Sprite>>(rig.world(1)).is_empty());
    rig.run_until(|rig| !all::<With<Sprite>>(rig.world(1)).is_empty());
    rig.run(60);

    let world = rig.world(1);
    assert_eq!(all::<With<Crate>>(world), [target]);
    assert_eq!(world.get::<Children>(target).unwrap()[..], [lid, shadow, unlit]);
    assert!([target, lid, shadow].iter().all(|&it| world.get::<Sprite>(it).unwrap().0 == it));
    assert_eq!(all::<With<Disabled>>(world), [unlit]);
    assert_eq!(world.query::<&Marksman>().single(world).unwrap().0, target);
    let [EffectEvent::Show(shown), EffectEvent::Cancel(_)] = &rig.log(1).effects[1..] else {
        panic!("{:?}", rig.log(1).effects);
    };
    assert_eq!(rig.apps[1].world().resource::<SimEntities>().get(shown.value), Some(target));
}

#[test]
fn a_despawn_is_final_once_it_is_confirmed() {
    let (mut rig, entities) = dressed();
    rig.hold(1, true);
    rig.run_until(|rig| all::<With<Sprite>>(rig.world(1)).is_empty());
    let tick = rig.game(1).tick();
    assert!(entities.iter().all(|&entity| rig.world(1).get_entity(entity).is_ok()));
    rig.run_until(|rig| rig.game(1).confirmed_tick() >= tick);
    assert!(entities.iter().all(|&entity| rig.world(1).get_entity(entity).is_err()));
}

#[test]
fn a_rollback_that_adds_spawns_leaves_the_others_their_entities() {
    #[derive(Resource, Default)]
    struct Dressed(usize);

    let (mut rig, _) = dressed();
    // It sees the whole entity, and the match.
    let dress = |added: On<Add, SimId>,
                 casings: Query<&Casing>,
                 game: Res<Match<Range, Link>>,
                 mut dressed: ResMut<Dressed>| {
        dressed.0 +=
            usize::from(game.local_players().contains(casings.get(added.entity).unwrap().0));
    };
    rig.apps[1].init_resource::<Dressed>().add_observer(dress);
    for frame in 0..120 {
        rig.hold(0, frame % 6 < 3 && frame < 60);
        rig.hold(1, frame < 60);
        rig.run(1);
    }
    assert!(rig.game(1).stats().rollbacks > 10);
    let world = rig.world(1);
    let own = world.query::<&Casing>().iter(world).filter(|it| it.0.index() == 1).count();
    assert!(own >= 55);
    assert_eq!(world.resource::<Dressed>().0, own);
}

#[test]
fn what_the_app_does_to_its_copies_never_reaches_the_simulation() {
    let (mut rig, [target, lid, _]) = dressed();
    rig.world(1).despawn(target);
    rig.run(60);
    let world = rig.world(1);
    let (target, new_lid) = (all::<With<Crate>>(world)[0], all::<With<Lid>>(world)[0]);
    assert_ne!(new_lid, lid);
    assert_eq!(world.get::<ChildOf>(new_lid), Some(&ChildOf(target)));
    assert_eq!(world.query::<&Marksman>().single(world).unwrap().0, target);
    assert!(rig.log(1).events.iter().all(|it| !matches!(it, rollstep::Event::Desync { .. })));
}

#[test]
fn a_registered_component_that_the_app_adds_stays() {
    let (mut rig, [target, ..]) = dressed();
    let scene = rig.world(1).spawn_empty().add_child(target).id();
    rig.hold(0, true);
    rig.run(60);
    assert_eq!(rig.world(1).get::<ChildOf>(target), Some(&ChildOf(scene)));
}

#[test]
fn only_what_the_simulation_writes_counts_as_changed() {
    let (mut rig, [target, ..]) = dressed();
    let changed = |rig: &mut Rig<Range>| {
        rig.world(1).entity(target).get_ref::<Crate>().unwrap().last_changed()
    };
    let before = changed(&mut rig);
    rig.run(30);
    assert_eq!(changed(&mut rig), before);
}

#[test]
fn removing_the_match_despawns_its_entities_and_another_can_follow() {
    let (mut rig, entities) = dressed();
    rig.world(1).remove_resource::<Match<Range, Link>>();
    rig.run(1);
    assert_eq!(rig.state(1), MatchState::NoMatch);
    assert!(entities.iter().all(|&entity| rig.world(1).get_entity(entity).is_err()));

    let alone = Session::host_with(rollstep::transport::Offline, Settings::mesh(1), Options::new());
    rig.world(1).insert_resource(Match::new(Range, alone.unwrap()));
    rig.run_until(|rig| rig.state(1) == MatchState::Playing);
    assert_eq!(all::<With<SimId>>(rig.world(1)).len(), 3);
}
