//! All that works without views works with them.

use std::collections::BTreeSet;

use rollstep::files::{FileError, open_replay};
use rollstep::{
    EffectEvent, EntityEvent, Event, Mode, Options, Outcome, Player, Settings, Start, Status,
};
use rollstep_sim::MachineId;
use rollstep_tests::{Field, Name, Order, Pad, Sound};

use super::{Sim, assert_converges, finish, move_sticks, serve};
use crate::setup::{ms, round_trip, secs};

fn effects(sim: &mut Sim, id: MachineId) -> Vec<(&'static str, Sound)> {
    let name = |event| match event {
        EffectEvent::Show(it) => Some(("show", it.value)),
        EffectEvent::Confirm(it) => Some(("confirm", it.value)),
        EffectEvent::Cancel(it) => Some(("cancel", it.value)),
        _ => None,
    };
    sim[id].session.effects().filter_map(name).collect()
}

#[test]
fn a_client_rolls_back_only_when_its_own_part_was_wrong() {
    let rollbacks = |shove_interval| {
        let world = Field { shove_interval, ..Field::new(40) };
        let (mut sim, server, [a, _, _]) =
            serve::<3, ()>(&world, Settings::server(3).views(20), round_trip(100));
        move_sticks(&mut sim);
        let before = sim[a].session.stats().rollbacks;
        sim.run_for(secs(10));
        let (session, count) = (&sim[a].session, sim[a].session.stats().rollbacks - before);
        assert!(session.tick().since(session.confirmed_tick()) >= 6, "it must predict");
        finish(&mut sim, server, &world);
        count
    };
    assert_eq!([0, 60].map(rollbacks), [0, 10]);
}

#[test]
fn lockstep_predicts_nothing_and_a_client_switches_at_any_time() {
    let world = Field { shove_interval: 30, ..Field::new(40) };
    let settings = Settings::server(2).views(20);
    let (mut sim, server, [a, b]) = serve::<2, ()>(&world, settings, round_trip(100).loss(0.02));
    move_sticks(&mut sim);
    for mode in [Mode::Lockstep, Mode::Predict, Mode::Lockstep] {
        sim[a].session.set_mode(mode).unwrap();
        sim.run_for(secs(2));
        let (before, tick) = (sim[a].session.stats(), sim[a].session.tick());
        let is_ahead =
            sim.run_until(secs(5), |sim| sim[a].session.tick() > sim[a].session.confirmed_tick());
        sim.run_for(secs(5));
        let after = sim[a].session.stats();
        assert_eq!((sim[a].session.mode(), sim[b].session.mode()), (mode, Mode::Predict));
        assert_eq!([is_ahead, after.rollbacks > before.rollbacks], [mode == Mode::Predict; 2]);
        assert!(after.stalled_ticks - before.stalled_ticks <= 6, "{before:?} {after:?}");
        assert!(sim[a].session.tick().since(tick) >= 295);
    }
    finish(&mut sim, server, &world);
}

#[test]
fn entities_enter_and_leave_with_events() {
    let world = Field::new(200);
    let (mut sim, server, [a]) =
        serve::<1, ()>(&world, Settings::server(1).views(20), round_trip(80).loss(0.1));
    sim.set_inputs(|_, _, _| Pad { stick: 1, presses: 0 });
    let (mut names, mut left) = (BTreeSet::new(), 0);
    sim.run_until(secs(5), |sim| {
        for event in sim[a].session.entity_events() {
            left += u32::from(matches!(event, EntityEvent::Left { .. }));
            assert!(match event {
                EntityEvent::Entered { id: name, entity: it, .. } =>
                    names.insert(name) && sim[a].session.entity(&name) == Some(it),
                EntityEvent::Left { id: name, .. } =>
                    names.remove(&name) && sim[a].session.entity(&name).is_none(),
                _ => false,
            });
        }
        assert!(sim[a].session.entities().map(|it| it.0).eq(names.iter().copied()));
        false
    });
    assert!(left > 35 && names.len() > 10, "{left} {names:?}");
    assert_converges(&mut sim, server, 2);
}

#[test]
fn the_server_confirms_the_effects_that_a_view_lets_through() {
    let world = Field { spacing: 40, ..Field::new(0) };
    let (mut sim, server, mut clients) =
        serve::<3, ()>(&world, Settings::server(3).views(20), round_trip(100));
    clients.sort_by_key(|&id| sim[id].session.local_players().first());
    let ([a, near, far], player) = (clients, Player::new(0));
    let clap = Sound::Clap(player, 0);

    sim[a].session.set_input(player, Pad { stick: 0, presses: 1 }).unwrap();
    sim.run_for(ms(40));
    assert_eq!(effects(&mut sim, a), [("show", clap)]);
    sim.run_for(secs(1));
    assert_eq!(effects(&mut sim, a), [("confirm", clap)]);
    assert_eq!(
        [near, far].map(|id| effects(&mut sim, id)),
        [vec![("show", clap), ("confirm", clap)], vec![]]
    );

    // The server has it elsewhere by the time that the press arrives.
    sim[a].session.set_input(player, Pad { stick: 0, presses: 1 }).unwrap();
    sim[server].world.heroes.get_mut(&player).unwrap().x = 7;
    sim.run_for(secs(1));
    let real = Sound::Clap(player, 7);
    assert_eq!(
        effects(&mut sim, a),
        [("show", clap), ("cancel", clap), ("show", real), ("confirm", real)]
    );
}

#[test]
fn an_addressed_effect_shows_only_at_its_player_with_or_without_views() {
    for settings in [Settings::server(3).views(20), Settings::server(3), Settings::mesh(3)] {
        let (mut sim, world) = (Sim::new(1), Field { shove_interval: 30, ..Field::new(0) });
        sim.set_conditions(round_trip(60).loss(0.05));
        let host = sim.host(world, settings, Options::new()).unwrap();
        (0..2).for_each(|_| _ = sim.join(Field::default(), host, Options::new()).unwrap());
        sim.run_for(secs(4));
        for id in sim.ids() {
            let (own, heard) =
                (sim[id].session.local_players().first().unwrap(), effects(&mut sim, id));
            assert!(
                heard.len() >= 10 && heard.iter().all(|it| it.1 == Sound::Shove(own)),
                "{heard:?}"
            );
        }
    }
}

#[test]
fn commands_are_predicted_and_have_outcomes() {
    let world = Field::new(10);
    let (mut sim, server, [a, _]) =
        serve::<2, ()>(&world, Settings::server(2).views(20), round_trip(100));
    let player = sim[a].session.local_players().first().unwrap();
    for (is_risky, padding) in [(false, 0), (true, 0), (false, 5000)] {
        let order = Order { is_risky, padding: vec![1; padding], ..Order::default() };
        sim[a].session.send_command(player, &order).unwrap();
    }
    sim.run_for(ms(50));
    assert_eq!([a, server].map(|id| sim[id].world.heroes[&player].orders), [2, 0]);
    sim.run_for(secs(2));
    let is_applied = |event: &Event| match event {
        Event::Command { outcome, .. } => Some(matches!(outcome, Outcome::Applied { .. })),
        _ => None,
    };
    assert_eq!(Vec::from_iter(sim[a].events.iter().filter_map(is_applied)), [true, false, true]);
    assert_eq!(sim[a].world.heroes[&player].orders, 2);
    finish(&mut sim, server, &world);
}

#[test]
fn a_lobby_a_late_join_a_rejoin_and_a_spectator() {
    let (mut sim, world) = (Sim::new(1), Field::new(60));
    sim.set_conditions(round_trip(80).loss(0.05));
    move_sticks(&mut sim);
    let settings = Settings::server(3).start(Start::ByHand);
    let host = sim.host(world.clone(), settings.clone(), Options::new()).unwrap();
    let early = sim.join(Field::default(), host, Options::new()).unwrap();
    sim.run_for(secs(1));
    sim[host].session.set_settings(settings.views(30)).unwrap();
    sim[host].session.start().unwrap();
    sim.run_for(secs(2));
    let late = sim.join(Field::default(), host, Options::new()).unwrap();
    let spectator = sim.join(Field::default(), host, Options::new().spectate()).unwrap();
    sim.partition(&[early]);
    sim.run_for(secs(7));
    sim.heal();
    sim.run_for(secs(4));
    assert!(
        sim.running().all(|it| it.session.status() == Status::Playing && it.session.has_views())
    );
    assert_eq!([early, late, spectator].map(|id| sim[id].stays().len()), [2, 1, 1]);
    assert_eq!([host, late, spectator].map(|id| sim[id].world.heroes.len()), [3, 1, 0]);
    assert_eq!(sim[spectator].session.players().len(), 3);
    let own = sim[host].session.local_players();
    assert!(sim[host].session.entities().eq(sim[host].world.seen_by(own)));
    assert!(sim[host].session.entity(&Name::Hero(Player::new(0))).is_none());
    assert_converges(&mut sim, host, 2);
    finish(&mut sim, host, &world);
}

#[test]
fn whatever_the_servers_part_lacks_leaves_the_clients_world() {
    let (mut sim, _, [a]) =
        serve::<1, ()>(&Field::new(10), Settings::server(1).views(20), round_trip(100));
    sim[a].world.homes = vec![1];
    sim.run_for(ms(300));
    assert!(sim[a].world.homes.is_empty());
    sim[a].session.request_repair();
    sim.run_for(ms(200));
    assert_eq!(sim[a].events.iter().filter(|it| matches!(it, Event::Repaired { .. })).count(), 1);
}

#[test]
fn a_press_that_arrives_late_shows_its_effect_once() {
    for (rate, stall) in [(20, 80), (20, 300), (60, 30), (60, 300), (7, 150)] {
        let (mut sim, server, [a]) =
            serve::<1, ()>(&Field::new(0), Settings::server(1).views(rate), round_trip(80));
        let (player, clap) = (Player::new(0), Sound::Clap(Player::new(0), 0));
        sim.stall_uplink(a, ms(stall));
        sim[a].session.set_input(player, Pad { stick: 0, presses: 1 }).unwrap();
        sim.run_for(secs(2));
        assert!(sim[server].session.stats().late_inputs > 0);
        assert_eq!(effects(&mut sim, a), [("show", clap), ("confirm", clap)], "{rate} {stall}");
    }
}

#[test]
fn a_fixed_delay_holds_back_the_hosts_input_and_not_its_views() {
    let mut sim = Sim::new(1);
    sim.set_conditions(round_trip(60));
    let settings = Settings::server(2).views(60).fixed_delay(10);
    let host = sim.host(Field::new(0), settings, Options::new()).unwrap();
    let guest = sim.join(Field::default(), host, Options::new()).unwrap();
    sim.run_for(secs(3));
    assert!(sim[guest].session.tick().since(sim[guest].session.confirmed_tick()) <= 1);
    for (slot, id) in [host, guest].into_iter().enumerate() {
        let (player, before) = (Player::new(slot), sim[id].session.tick());
        sim[id].session.set_input(player, Pad { stick: 0, presses: 1 }).unwrap();
        assert!(sim.run_until(secs(1), |sim| sim[id].world.heroes[&player].presses == 1));
        assert_eq!((sim[id].session.input_delay(), sim[id].session.tick().since(before)), (10, 11));
    }
}

#[test]
fn a_joiner_gets_no_effect_that_is_addressed_to_the_bot_before_it() {
    let world = Field { shove_interval: 1, ..Field::new(0) };
    let (mut sim, server, [_]) =
        serve::<1, ()>(&world, Settings::server(2).start_with(1).views(20), round_trip(100));
    sim[server].session.set_bots(Player::new(1)).unwrap();
    sim.run_for(secs(1));
    let late = sim.join(Field::default(), server, Options::new()).unwrap();
    sim.run_for(secs(2));
    let joined = sim[late].events.iter().find_map(|event| match event {
        Event::Joined { tick, .. } => Some(*tick),
        _ => None,
    });
    let first = sim[late].session.effects().find_map(|event| match event {
        EffectEvent::Show(effect) => Some(effect.tick),
        _ => None,
    });
    assert!(joined.is_some() && first == joined, "{first:?} {joined:?}");
}

#[test]
fn the_server_records_a_replay_and_a_client_says_that_it_cannot() {
    let (folder, world) =
        (tempfile::tempdir().unwrap(), Field { shove_interval: 50, ..Field::new(20) });
    let (mut sim, server, [a]) =
        serve::<1, ()>(&world, Settings::server(2).start_with(1).views(20), round_trip(60));
    let [path, other] = ["server", "client"].map(|name| folder.path().join(name));
    sim[server].session.record(&path).unwrap();
    let late = sim.join(Field::default(), server, Options::new()).unwrap();
    sim[late].session.record(&other).unwrap();
    move_sticks(&mut sim);
    sim.run_for(secs(3));

    let is_named = |text: &str| text.contains("in a match with views");
    let is_stop =
        |it: &Event| matches!(it, Event::RecordingStopped { reason, .. } if is_named(reason));
    assert!(sim[late].events.iter().any(is_stop));
    let machine = &mut sim[a];
    let results: [Result<(), FileError>; 3] = [
        machine.session.record(&other),
        machine.session.save_snapshot(&machine.world, &other),
        machine.session.save_desync_report(&other),
    ];
    assert!(results.into_iter().all(|it| it.is_err_and(|error| is_named(&error.to_string()))));

    finish(&mut sim, server, &world);
    sim[server].session.stop_recording().unwrap();
    let mut replayed = Field::default();
    let mut replay = open_replay(&path, &mut replayed).unwrap();
    while replay.step(&mut replayed).unwrap() {}
    assert_eq!(replayed, sim[server].world);
}
