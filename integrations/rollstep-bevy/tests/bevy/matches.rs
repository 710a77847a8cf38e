//! Whole matches between apps.

use std::collections::BTreeMap;
use std::time::Duration;

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use rollstep::determinism::hash;
use rollstep::transport::{Conditions, Udp};
use rollstep::{Event, Mode, Options, Player, Session, Settings, Tick};
use rollstep_bevy::{Match, MatchState, SimId};

use crate::rig::{Rig, app, seeds};
use crate::swarm::{Angry, Bee, Hive, Home, Swarm, Tally, Wing, input};

/// Each entity of a world with its components, and its references as the ids that they lead to.
fn describe(world: &World) -> BTreeMap<SimId, String> {
    let id = |entity: Entity| world.get::<SimId>(entity).copied();
    let mut query = world.try_query_filtered::<(&SimId, EntityRef), Allow<Disabled>>().unwrap();
    let describe = |(&own, entity): (&SimId, EntityRef)| {
        let parts = (
            entity.get::<Hive>().map(|hive| (hive.player, hive.honey, hive.guard.map(id))),
            entity.get::<Bee>().map(|bee| id(bee.target)),
            entity.get::<Home>().map(|home| id(home.0)),
            entity.get::<ChildOf>().map(|child| id(child.parent())),
            entity.get::<Wing>().map(|wing| wing.0),
            entity.contains::<Angry>(),
            world.resource::<Tally>().newest == Some(entity.id()),
        );
        (own, format!("{parts:?}"))
    };
    query.iter(world).filter(|(_, entity)| !entity.contains::<Disabled>()).map(describe).collect()
}

/// Plays a frame, after which each app must show what its simulation holds.
fn play(rig: &mut Rig<Swarm>) {
    for app in 0..rig.apps.len() {
        let tick = rig.game(app).input_tick();
        rig.hold(app, input(Player::new(app), tick));
    }
    rig.run(1);
    for app in 0..rig.apps.len() {
        let simulated = describe(rig.game(app).simulation().world());
        if !simulated.is_empty() {
            assert_eq!(describe(rig.world(app)), simulated);
        }
    }
}

fn agree(settings: Settings, predicts: bool) {
    for seed in seeds(2) {
        let bad = Conditions::new().delay(Duration::from_millis(50)).loss(0.1);
        let mut rig = Rig::new(Swarm, bad.jitter(Duration::from_millis(15)), seed);
        rig.host(settings.clone().start_with(2).last_tick(Tick::new(900)), Options::new());
        rig.join(Options::new());
        (0..240).for_each(|_| play(&mut rig));
        rig.join(Options::new());
        (0..240).for_each(|_| play(&mut rig));

        // While the inputs stay as they are, no rollback undoes the damage.
        rig.run(60);
        let victim = rig.game(1).split().1.edit(|world| {
            let mut hives = world.query::<(&SimId, &mut Hive)>();
            let (&id, mut hive) = hives.iter_mut(world).next().unwrap();
            hive.honey += 1000;
            id
        });
        rig.run(30);
        rig.run_until(|rig| {
            play(rig);
            rig.all_are(MatchState::Ended)
        });

        let expected = format!("Hive[{}].honey is ", victim.get());
        let repairs = Vec::from_iter(rig.log(1).events.iter().filter_map(Event::describe_desync));
        assert!(repairs.iter().any(|line| line.contains(&expected)), "seed {seed}: {repairs:?}");
        let end = |event: &Event| match event {
            Event::Ended { hash, .. } => Some(*hash),
            _ => None,
        };
        let host = (rig.log(0).events.iter().find_map(end).unwrap(), describe(rig.world(0)));
        assert!(rig.world(0).resource::<Tally>().died > 1000);
        assert_eq!(rig.game(0).players().len(), 3);
        for app in 0..3 {
            let log = rig.log(app);
            let desyncs = log.events.iter().filter(|it| matches!(it, Event::Desync { .. })).count();
            assert_eq!((desyncs > 0, &log.errors[..]), (app == 1, &[][..]), "seed {seed}");
            assert_eq!((log.events.iter().find_map(end).unwrap(), describe(rig.world(app))), host);
            assert_eq!(crate::rig::all::<With<Disabled>>(rig.world(app)), []);
        }
        assert_eq!(rig.game(2).stats().rollbacks > 20, predicts, "seed {seed}");
    }
}

#[test]
fn a_predicting_mesh_agrees_through_loss_a_late_join_and_a_repair() {
    agree(Settings::mesh(3), true);
}

#[test]
fn a_lockstep_mesh_agrees_through_loss_a_late_join_and_a_repair() {
    agree(Settings::mesh(3).mode(Mode::Lockstep), false);
}

#[test]
fn predicting_clients_agree_through_loss_a_late_join_and_a_repair() {
    agree(Settings::server(3), true);
}

#[test]
fn lockstep_clients_agree_through_loss_a_late_join_and_a_repair() {
    agree(Settings::server(3).mode(Mode::Lockstep), false);
}

#[test]
fn a_client_of_a_dedicated_server_switches_modes_in_play() {
    let mut rig = Rig::new(Swarm, Conditions::new().delay(Duration::from_millis(60)), 1);
    rig.host(Settings::server(2), Options::new().players(0));
    (0..2).for_each(|_| rig.join(Options::new()));
    for mode in [Mode::Predict, Mode::Lockstep, Mode::Predict] {
        (0..120).for_each(|_| play(&mut rig));
        rig.game(1).set_mode(mode).unwrap();
        (0..90).for_each(|_| play(&mut rig));
        let before = rig.game(1).stats().rollbacks;
        (0..60).for_each(|_| play(&mut rig));
        assert_eq!(rig.game(1).stats().rollbacks > before, mode == Mode::Predict);
    }
    assert!(!rig.log(1).events.iter().any(|event| matches!(event, Event::Desync { .. })));
}

#[test]
fn two_apps_play_over_real_sockets() {
    let socket = Udp::bind("127.0.0.1:0").unwrap();
    let guest = Session::join(Udp::bind("127.0.0.1:0").unwrap(), socket.local_addr()).unwrap();
    let host = Session::host(socket, Settings::mesh(2).last_tick(Tick::new(60))).unwrap();
    let mut apps = [host, guest].map(|session| {
        let mut app = app::<Swarm>();
        app.insert_resource(Match::new(Swarm, session))
            .insert_resource(crate::rig::Held::<Swarm>(1));
        app
    });
    for _ in 0..300 {
        apps.iter_mut().for_each(bevy_app::App::update);
        std::thread::sleep(Duration::from_millis(1));
    }
    let [host, guest] = apps.map(|app| {
        assert_eq!(app.world().resource::<Match<Swarm, Udp>>().status(), rollstep::Status::Ended);
        assert!(app.world().resource::<Tally>().born > 60);
        hash(&describe(app.world()))
    });
    assert_eq!(host, guest);
}
