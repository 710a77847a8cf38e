//! Calls that come twice, too early or too late.

use rollstep::limits::MAX_QUEUED_INPUTS;
use rollstep::{
    Effect, EffectEvent, Error, Event, InputDelay, Mode, Options, Outcome, Player, Refusal,
    Settings, Status, Tick,
};
use rollstep_sim::MachineId;
use rollstep_tests::{Mark, Order, Pad, Probe, Stage};

use crate::setup::*;

#[test]
fn pausing_in_every_frame_runs_no_tick() {
    each_netcode(2, |settings| {
        let (mut sim, [host, guest]) = playing(settings, round_trip(100));
        let pause_for = |sim: &mut Sim, length| {
            sim.run_until(length, |sim| sim[host].session.pause().is_err());
            [host, guest].map(|id| (sim[id].session.status(), sim[id].session.confirmed_tick()))
        };
        for _ in 0..2 {
            let paused = pause_for(&mut sim, secs(1));
            assert_eq!(paused[1].0, Status::Paused);
            assert_eq!(pause_for(&mut sim, secs(2)), paused);
            // The next pause comes while this is still on its way.
            sim[host].session.resume().unwrap();
            sim.run_for(ms(20));
        }
        finish(&mut sim, 2);
    });
}

#[test]
fn the_hosts_commands_run_before_the_end_that_follows_them() {
    each_netcode(2, |settings| {
        for is_paused in [false, true] {
            let (mut sim, [host, guest]) = playing(settings.clone(), round_trip(100));
            if is_paused {
                sim[host].session.pause().unwrap();
                sim.run_for(secs(1));
            }
            for number in 0..10 {
                let padding = vec![1; if number % 5 == 4 { 5000 } else { 0 }];
                let order = Order { label: (0, number), is_risky: false, padding };
                sim[host].session.send_host_command(&order).unwrap();
            }
            sim[host].session.end().unwrap();
            sim[host].session.pause().unwrap();
            assert!(sim.run_to_end(secs(20)), "{}", describe(&sim));
            finish(&mut sim, 2);
            assert_eq!(sim[guest].world.orders.len(), 10);
        }
    });
}

#[test]
fn a_guest_that_waits_for_a_rematch_hears_that_the_host_is_gone() {
    each_netcode(3, |settings| {
        for note in [Some("good night"), None] {
            let (mut sim, [host, guest, _]) = playing(settings.clone(), round_trip(100));
            finish(&mut sim, 3);
            sim[guest].events.clear();
            sim.run_for(secs(60));
            assert_eq!(sim[guest].events, []);
            match note {
                Some(note) => sim[host].session.close(note),
                None => sim[host].crash(),
            }
            sim.run_for(secs(10));
            let [Event::HostGone { note: heard, .. }] = &sim[guest].events[..] else {
                panic!("{}", describe(&sim))
            };
            assert_eq!((heard.as_deref(), sim[guest].session.status()), (note, Status::Ended));
        }
    });
}

#[test]
fn a_closed_session_refuses_changes_and_lets_input_pass() {
    let (mut sim, [host, _]) = playing(Settings::mesh(2), round_trip(100));
    let me = player(&sim, host);
    sim[host].session.leave();
    let session = &mut sim[host].session;
    let results = [
        session.pause(),
        session.end(),
        session.set_mode(Mode::Lockstep),
        session.set_input_delay(InputDelay::Fixed(1)),
    ];
    assert_eq!(results, [const { Err(Error::NotNow("the session is closed")) }; 4]);
    sim.run_for(secs(3));
    let machine = &mut sim[host];
    for _ in 0..=MAX_QUEUED_INPUTS {
        machine.session.set_input(me, Pad::default()).unwrap();
        machine.session.update_at(secs(1000), &mut machine.world, ()).unwrap();
    }
}

#[test]
fn a_joiners_choices_are_held_against_the_settings_once_it_knows_them() {
    let mut sim = simulation(1, round_trip(100));
    let host =
        sim.host(Probe::default(), Settings::mesh(3).tick_rate(240), Options::new()).unwrap();
    let guest = sim.join(Probe::default(), host, Options::new()).unwrap();
    sim[guest].session.set_input_delay(InputDelay::Fixed(100)).unwrap();
    sim.run_for(secs(1));
    assert!(matches!(sim[guest].session.status(), Status::Lobby { present: 2, .. }));
    assert_eq!(sim[guest].session.set_mode(Mode::Lockstep), Err(Error::NotHost));
}

#[test]
fn a_spectator_sees_an_empty_lobby_and_the_host_sees_it() {
    let mut sim = simulation(1, round_trip(100));
    let host = sim.host(Probe::default(), Settings::server(2), Options::new().players(0)).unwrap();
    let spectator = sim.join(Probe::default(), host, Options::new().spectate()).unwrap();
    sim.run_for(secs(1));
    assert!(matches!(sim[spectator].session.status(), Status::Lobby { present: 0, .. }));
    assert_eq!(sim[host].session.peers().count(), 1);
}

#[test]
fn a_rebuild_comes_after_the_effects_that_the_world_includes() {
    let (mut sim, [_, guest]) = playing(Settings::server(2), round_trip(100));
    press(&mut sim, guest);
    sim.run_for(secs(1));
    let effects: Vec<_> = sim[guest].session.effects().collect();
    assert!(matches!(effects[..], [EffectEvent::Show(_), .., EffectEvent::Rebuild]));
}

#[test]
fn the_hosts_calls_are_harmless_in_every_frame_that_shows_play() {
    each_netcode(3, |settings| {
        let (mut sim, [host, guest, _]) = playing(settings, round_trip(100));
        let me = player(&sim, guest);
        let is_over = sim.run_until(secs(5), |sim| {
            if sim[host].session.status() == Status::Playing {
                sim[host].session.resume().unwrap();
                sim[host].session.end().unwrap();
            }
            if sim[guest].session.status() == Status::Playing {
                sim[guest].session.send_command(me, &Order::default()).unwrap();
            }
            sim.running().all(|machine| machine.session.status() == Status::Ended)
        });
        assert!(is_over, "{}", describe(&sim));
        finish(&mut sim, 3);
    });
}

#[test]
fn a_newcomer_at_the_results_waits_for_a_rematch_within_its_patience() {
    each_netcode(4, |settings| {
        let (mut sim, [host, _]) = playing(settings.start_with(2), round_trip(100));
        finish(&mut sim, 2);
        let [hasty, patient] = [2, 20].map(|patience| {
            sim.join(Probe::default(), host, Options::new().patience(secs(patience))).unwrap()
        });
        sim.run_for(ms(1900));
        assert_eq!(sim[hasty].session.status(), Status::Connecting);
        assert_eq!(failure(&mut sim, hasty, ms(300)), Error::Refused(Refusal::Over));
        sim.run_for(secs(15));
        sim[host].session.rematch().unwrap();
        await_play(&mut sim, secs(3));
        assert_eq!(sim[patient].stays()[0].start(), Tick::new(0));
        assert_eq!(sim[patient].session.players().len(), 3);
    });
}

#[test]
fn a_newcomer_in_a_pause_shows_it_and_costs_no_tick() {
    each_netcode(3, |settings| {
        let (mut sim, [host, _]) = playing(settings.start_with(2), round_trip(100));
        sim[host].session.pause().unwrap();
        sim.run_for(secs(1));
        let newcomer = sim.join(Probe::default(), host, Options::new()).unwrap();
        assert_eq!(progress(&mut sim, host, secs(5)), 0);
        assert_eq!(sim[newcomer].session.status(), Status::Paused);
    });
}

#[test]
fn the_last_commands_of_a_guest_or_a_host_that_leaves_run_for_the_others() {
    each_netcode(3, |settings| {
        for (leaver, bytes) in [(0, 0), (0, 5000), (1, 0), (1, 1_000_000)] {
            let (mut sim, ids) = playing::<3>(settings.clone(), round_trip(100).loss(0.02));
            let (leaver, me) = (ids[leaver], player(&sim, ids[leaver]));
            let order = Order { padding: vec![1; bytes], ..Order::default() };
            sim[leaver].session.send_command(me, &order).unwrap();
            sim[leaver].session.leave();
            assert!(sim.run_until(secs(6), |sim| !sim[leaver].is_running()));
            sim.run_for(secs(1));
            assert_eq!(sim[ids[2]].world.orders.len(), 1);
        }
    });
}

#[test]
fn leaving_over_a_dead_link_takes_two_seconds_even_with_a_command_under_way() {
    each_netcode(3, |settings| {
        let (mut sim, [_, guest, _]) = playing(settings, round_trip(100));
        let me = player(&sim, guest);
        sim.partition(&[guest]);
        sim[guest].session.send_command(me, &Order::default()).unwrap();
        sim[guest].session.leave();
        assert!(sim.run_until(ms(2050), |sim| !sim[guest].is_running()));
    });
}

#[test]
fn a_large_command_that_is_under_way_costs_few_rollbacks_and_is_shown_once() {
    for (topology, bytes) in TOPOLOGIES.into_iter().flat_map(|t| [(t, 30_000), (t, 1_000_000)]) {
        let mut sim = Sim::new(1);
        sim.set_conditions(round_trip(100));
        let guest = gather(&mut sim, settings(topology, 2), 2, &Options::new())[1];
        sim.run_for(secs(1));
        let (me, before) = (player(&sim, guest), sim[guest].session.stats().rollbacks);
        let order = Order { padding: heavy_world(bytes).ballast, ..Order::default() };
        sim[guest].session.send_command(me, &order).unwrap();
        sim.run_for(secs(10));
        let rollbacks = sim[guest].session.stats().rollbacks - before;
        assert!(
            rollbacks <= if bytes > 65_536 { 2 } else { 24 },
            "{rollbacks} rollbacks for {bytes} bytes in {topology:?}"
        );
        let mut stage = Stage::default();
        sim[guest].session.effects().for_each(|event| stage.watch([event].into_iter()).unwrap());
        assert_eq!(stage.shown.iter().filter(|(_, it)| matches!(it, Mark::Applied(_))).count(), 1);
    }
}

#[test]
fn no_reward_is_announced_for_a_tick_that_an_election_voids() {
    let mut voided = 0;
    for seed in 0..40 {
        let mut sim = simulation(seed, round_trip(200));
        let ids = gather(&mut sim, Settings::mesh(3).timeout(secs(1)), 3, &Options::new());
        let spectator = sim.join(Probe::default(), ids[0], Options::new().spectate()).unwrap();
        sim.run_for(secs(2) + ms(37 * seed));
        // The host still hears the others, and confirms ticks that they never will.
        ids[1..].iter().for_each(|&other| sim.cut(ids[0], other));
        sim.run_for(secs(3));
        let rewards = |sim: &mut Sim, id: MachineId| -> Vec<_> {
            let reward = |event| match event {
                EffectEvent::Show(Effect { value: Mark::Reward(prize), .. }) => Some(prize),
                _ => None,
            };
            sim[id].session.effects().filter_map(reward).collect()
        };
        let standing = rewards(&mut sim, ids[1]);
        for id in [ids[0], spectator] {
            assert!(rewards(&mut sim, id).iter().all(|prize| standing.contains(prize)));
        }
        let (left_at, _) = departures(&sim[ids[1]], Player::new(0))[0];
        voided += sim[ids[0]].session.confirmed_tick().since(left_at - 1);
    }
    assert!(voided > 100, "only {voided} ticks were voided");
}

#[test]
fn a_host_that_was_repaired_before_its_election_knows_the_outcomes() {
    let mut repairs = 0;
    for wait in (0..100).step_by(10).map(ms) {
        let (mut sim, [host, a, b]) = playing(Settings::mesh(3).timeout(secs(2)), round_trip(100));
        let (heir, sender) = if player(&sim, a) < player(&sim, b) { (a, b) } else { (b, a) };
        let me = player(&sim, sender);
        sim[sender].session.send_command(me, &Order::default()).unwrap();
        // The host gets the command, and never hears that its sender has confirmed it.
        sim.run_for(ms(35));
        sim.cut(sender, host);
        sim.run_for(wait);
        sim[heir].session.request_repair();
        sim.run_for(ms(500));
        repairs += sim[heir].session.stats().repairs;
        sim[host].crash();
        sim.run_for(secs(6));
        let is_applied =
            |it: &Event| matches!(it, Event::Command { outcome: Outcome::Applied { .. }, .. });
        assert_eq!(count(&sim[sender], is_applied), 1, "{}", describe(&sim));
    }
    assert!(repairs > 0);
}
