//! A shot is judged against what its shooter saw, as far as that is believable.

use std::collections::BTreeMap;

use rollstep::files::{Recording, Replay};
use rollstep::transport::Udp;
use rollstep::{Error, Session, Tick};

use super::*;

/// Has the guest shoot in every so many frames. Returns the share of its shots for which the host
/// found every other entity, and no more, within a centimetre of where it was drawn.
fn share_judged_as_drawn(rig: &mut Rig, length: Duration) -> f32 {
    let (mut drawn, mut reloading) = (BTreeMap::new(), Duration::ZERO);
    let own = Id::Runner(rig.sim[rig.guest].session.local_players().first().unwrap());
    rig.run(length, |it| {
        reloading = reloading.saturating_sub(it.elapsed);
        if reloading.is_zero() {
            let poses = it.screen().poses().map(|(id, pose)| (*id, pose.position[0]));
            drawn.insert(it.screen().moment(), poses.collect::<BTreeMap<_, _>>());
            it.shoot(it.screen().moment());
            reloading = ms(170);
        }
    });
    rig.run(secs(1), |_| {});
    let is_as_drawn = |(_, verdict): &(Tick, Happening)| {
        let Happening::Shot { claimed, targets, .. } = verdict else { return false };
        let poses = &drawn[claimed];
        let is_there = |id, x: f32| poses.get(id).is_some_and(|at| (at - x).abs() < 0.01);
        poses.len() == targets.len() && targets.iter().all(|(id, x)| *id == own || is_there(id, *x))
    };
    rig.verdicts.drain(..).filter(is_as_drawn).count() as f32 / drawn.len() as f32
}

/// How many ticks back the host judges the guest's shots at most, if they claim `seen`.
fn furthest_rewind(rig: &mut Rig, seen: Moment) -> f32 {
    rig.verdicts.clear();
    rig.run(secs(2), |it| it.shoot(seen));
    rig.run(secs(1), |_| {});
    let rewinds = rig.verdicts.iter().filter_map(|(tick, verdict)| match verdict {
        Happening::Shot { judged, .. } => Some(Moment::from(*tick).since(*judged)),
        _ => None,
    });
    rewinds.reduce(f32::max).unwrap()
}

#[test]
fn targets_are_found_where_they_were_drawn_in_every_netcode() {
    each_netcode(2, |settings| {
        for (tick_rate, frame_rate, lag) in
            [(60, 60, 150), (60, 144, 0), (60, 30, 300), (20, 75, 80), (240, 60, 80)]
        {
            let settings = settings.clone().tick_rate(tick_rate).max_rewind(ms(600));
            let mut rig = Rig::new(settings, round_trip(lag).loss(0.01).jitter(ms(5)));
            rig.sim[rig.guest].set_frame_rate(frame_rate);
            rig.run(secs(3), |_| {});
            let share = share_judged_as_drawn(&mut rig, secs(10));
            assert!(share >= 0.95, "{tick_rate} ticks, {frame_rate} frames, {lag} ms: {share}");
            rig.sim.check(Gallery::new()).unwrap();
        }
    });
}

#[test]
fn a_low_send_rate_and_an_imposed_delay_are_allowed_for() {
    for settings in [server().send_rate(15), server().fixed_delay(20)] {
        let mut rig = Rig::new(settings, round_trip(60));
        assert!(share_judged_as_drawn(&mut rig, secs(10)) >= 0.95);
    }
}

#[test]
fn a_shot_that_comes_late_keeps_its_moment() {
    let mut rig = Rig::new(server(), round_trip(100));
    let late = rig.sim[rig.host].session.stats().late_inputs;
    rig.sim.stall_uplink(rig.guest, ms(50));
    assert_eq!(share_judged_as_drawn(&mut rig, ms(100)), 1.0);
    assert!(rig.sim[rig.host].session.stats().late_inputs > late);
}

#[test]
fn it_works_for_a_late_joiner_after_a_repair_and_in_their_replays() {
    let folder = tempfile::tempdir().unwrap();
    each_netcode(3, |settings| {
        let mut rig = Rig::new(settings.start_with(2).max_rewind(ms(600)), round_trip(120));
        rig.add_guest();
        let path = folder.path().join("match");
        let recording = Recording::new().hash_interval(Duration::ZERO).keyframe_interval(secs(1));
        rig.sim[rig.guest]
            .session
            .record_to(std::fs::File::create(&path).unwrap(), recording)
            .unwrap();
        assert!(share_judged_as_drawn(&mut rig, secs(2)) == 1.0);

        rig.sim[rig.host].world.past = History::new(TELEPORT);
        rig.sim[rig.guest].world.past = History::new(1.0);
        rig.sim[rig.guest].session.request_repair();
        rig.run(secs(3), |_| {});
        assert!(rig.sim[rig.guest].session.stats().repairs > 0);
        assert!(share_judged_as_drawn(&mut rig, secs(2)) == 1.0);

        // The limits change, and only they decide where these shots are judged.
        rig.sim.set_conditions(round_trip(300));
        furthest_rewind(&mut rig, Moment::default());
        rig.sim[rig.guest].session.stop_recording().unwrap();
        let mut world = Gallery::new();
        let mut replay = Replay::new(std::fs::File::open(&path).unwrap(), &mut world).unwrap();
        replay.seek(&mut world, rig.verdicts[0].0 - 1).unwrap();
        let mut replayed = Vec::new();
        while replay.step(&mut world).unwrap() {
            replayed.extend(replay.effects().filter_map(|event| match event {
                EffectEvent::Confirm(effect) => Some((effect.tick, effect.value)),
                _ => None,
            }));
        }
        let shots = |(_, it): &&(Tick, Happening)| matches!(it, Happening::Shot { .. });
        assert!(replayed.iter().filter(shots).eq(rig.verdicts.iter().filter(shots)));
    });
}

#[test]
fn a_server_holds_a_false_claim_to_the_round_trip_and_follows_that_both_ways() {
    let mut rig = Rig::new(server(), round_trip(20));
    for lag in [20, 150, 300, 60] {
        rig.sim.set_conditions(round_trip(lag));
        rig.run(secs(7), |_| {});
        let beyond = furthest_rewind(&mut rig, Moment::default()) * 1000.0 / 60.0 - lag as f32;
        println!("at {lag} ms, a false claim reaches {beyond} ms beyond the round trip");
        assert!((100.0..=167.0).contains(&beyond));
    }
}

#[test]
fn the_setting_limits_every_claim_and_none_is_after_the_last_tick() {
    each_netcode(2, |settings| {
        let mut rig = Rig::new(settings.max_rewind(ms(200)), round_trip(300));
        assert_eq!(furthest_rewind(&mut rig, Moment::default()), 12.0);
        let has_targets = |(_, it): &(Tick, Happening)| !matches!(it, Happening::Shot { targets, .. } if targets.len() < 4);
        assert!(rig.verdicts.iter().all(has_targets), "the history reaches as far");
        assert_eq!(furthest_rewind(&mut rig, Tick::new(u64::MAX).into()), 1.0);
    });
}

#[test]
fn a_missing_or_excessive_setting_is_named() {
    let mut sim = Simulation::new(1);
    let host = sim.host(Gallery::new(), Settings::server(1), Options::new()).unwrap();
    sim.run_for(secs(1));
    let error = sim[host].error.clone().unwrap();
    assert_eq!(error.to_string(), "max_rewind is 0, but the game's step uses lag compensation");
    assert!(server().max_rewind(secs(2)).check().is_ok());
    let error = server().max_rewind(ms(2001)).check();
    assert!(matches!(error, Err(Error::Setting { name: "max_rewind", .. })));
}

#[test]
fn the_checker_accepts_a_game_with_a_history() {
    let shoot = |player, tick: Tick| Input { shot: Some((tick - 5).into()), ..input(player, tick) };
    let checker = rollstep_sim::Checker::new(Gallery::new).ticks(100).clock_gap(Duration::ZERO);
    checker.run(|player, tick, _| shoot(player, tick)).unwrap();
}

#[test]
fn a_rematch_from_the_same_world_forgets_the_last_matchs_past() {
    let mut rig = Rig::new(server(), round_trip(100));
    rig.sim[rig.host].session.end().unwrap();
    rig.run(secs(1), |_| {});
    rig.sim[rig.host].session.rematch().unwrap();
    rig.run(secs(2), |_| {});
    assert_eq!(share_judged_as_drawn(&mut rig, secs(4)), 1.0);
}

/// The world derives `Clone`, and entities come and go and change sides.
#[test]
fn steady_play_allocates_nothing() {
    let socket = || Udp::bind("127.0.0.1:0").unwrap();
    let (udp, options) = (socket(), |seed| Options::new().seed([seed; 32]));
    let address = udp.local_addr();
    let host = Session::host_with(udp, server(), options(0));
    let guest = Session::join_with(socket(), address, options(1));
    let mut machines = [host, guest].map(|it| (it.unwrap(), Gallery::new(), new_screen()));
    let (frame, mut now) = (secs(1) / 60, Duration::ZERO);
    let mut play = |frames| {
        for _ in 0..frames {
            for (session, world, screen) in &mut machines {
                now += frame / 2;
                for me in session.local_players() {
                    session.set_input(me, input(me, session.input_tick())).unwrap();
                }
                session.update_at(now, world, &mut *screen).unwrap();
                screen.advance_with(frame, session.blend(), |_| now.as_secs() % 3 > 0);
                session.discard_effects();
            }
        }
    };
    play(3600);
    assert_eq!(allocation_counter::measure(|| play(1800)).count_total, 0);
    assert!(machines[1].0.stats().rollbacks > 50 && machines[1].0.tick().get() > 5000);
}

#[test]
fn shots_are_true_from_the_first_tick_and_right_after_a_pause() {
    for lag in [50, 100, 200] {
        let mut rig = Rig::before_start(server(), Conditions::new().delay(ms(lag / 2)));
        let fire = |frame: &mut Frame<'_>| {
            let (seen, session) = (frame.screen().moment(), &frame.machine.session);
            assert!(seen.since(session.confirmed_tick().into()) < 1.0, "{lag} ms: it extrapolates");
            if session.status() == rollstep::Status::Playing && seen.tick().get() > 0 {
                frame.shoot(seen);
            }
        };
        rig.run(secs(4), fire);
        rig.sim[rig.host].session.pause().unwrap();
        rig.run(secs(2), fire);
        rig.sim[rig.host].session.resume().unwrap();
        rig.run(secs(2), fire);
        assert!(rig.verdicts.len() > 200);
        for (tick, verdict) in &rig.verdicts {
            if let Happening::Shot { claimed, judged, .. } = verdict {
                assert_eq!(claimed, judged, "{lag} ms, tick {tick}");
            }
        }
    }
}
