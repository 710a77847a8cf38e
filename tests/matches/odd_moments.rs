//! Calls that come twice, too early or too late.

use rollstep::limits::MAX_QUEUED_INPUTS;
use rollstep::{EffectEvent, Error, Event, InputDelay, Mode, Options, Settings, Status};
use rollstep_tests::{Order, Pad, Probe};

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
