//! Playing, seeking, and what playback shows.

use std::time::Duration;

use rollstep::files::{FileError, Recording};
use rollstep::{EffectEvent, Mode, Settings, Tick};

use crate::camp::Camp;
use crate::container::keyframes;
use crate::setup::*;

#[test]
fn seeking_gives_the_state_of_playing_and_starts_from_a_keyframe() {
    let bytes = sample_replay(600);
    let (mut replay, hashes) = play(&bytes);
    let mut world = Camp::new();
    for tick in (1..=600).map(|n| n * 277 % 600 + 1).chain([5, 6, 9, 119, 120, 121]) {
        world.steps = 0;
        replay.seek(&mut world, Tick::new(tick)).unwrap();
        assert_eq!((replay.tick(), world.state_hash()), hashes[tick as usize - 1]);
        assert!(world.steps <= 130, "{} steps to tick {tick}", world.steps);
    }
    replay.effects().for_each(drop);
    replay.seek(&mut world, Tick::new(u64::MAX)).unwrap();
    assert_eq!(replay.tick(), Tick::new(600));
    assert_eq!(replay.effects().collect::<Vec<_>>(), [EffectEvent::Rebuild]);
    replay.seek(&mut world, Tick::new(0)).unwrap();
    assert_eq!(world.state, Camp::new().state);
}

#[test]
fn playback_gives_the_effect_events_of_a_live_session() {
    let confirmed = |events: &[EffectEvent<u64>]| {
        let mut confirmed = Vec::new();
        for event in events {
            if let EffectEvent::Confirm(effect) = event {
                confirmed.push((effect.tick, effect.value));
            }
        }
        confirmed.sort();
        confirmed
    };
    for mode in [Mode::Lockstep, Mode::Predict] {
        let settings = Settings::mesh(2).mode(mode).last_tick(Tick::new(400));
        let (mut sim, host, guest) = pair(settings, Camp::new(), Camp::new());
        let disk = record_with(&mut sim, guest, Recording::new().keyframe_interval(seconds(1)));
        run_to_tick(&mut sim, host, 50);
        sim[host].session.send_host_command(&vec![1]).unwrap();
        finish(&mut sim);
        let live: Vec<_> = sim[guest].session.effects().collect();
        let played: Vec<_> = play(&disk.bytes()).0.effects().collect();
        assert!(confirmed(&played).len() > 100);
        assert_eq!(confirmed(&played), confirmed(&live));
        if mode == Mode::Lockstep {
            // Live, an effect waits for the other member's word, so later ones may pass it.
            let [played, live] = [played, live].map(|events| {
                let parts = events.into_iter().map(|event| match event {
                    EffectEvent::Show(it) => (it.tick, it.value, "show"),
                    EffectEvent::Confirm(it) => (it.tick, it.value, "confirm"),
                    other => (Tick::new(0), u64::from(other == EffectEvent::Rebuild), "other"),
                });
                let mut parts = Vec::from_iter(parts);
                parts.sort();
                parts
            });
            assert_eq!(played, live);
        }
    }
}

#[test]
fn other_rules_are_noticed_and_the_next_keyframe_puts_the_world_right() {
    let bytes = sample_replay(600);
    let mut world = Camp::faulty(|tick| tick == 130);
    let mut replay = open(&bytes, &mut world).unwrap();
    let mut diverged = Vec::new();
    loop {
        match replay.step(&mut world) {
            Ok(true) => {}
            Ok(false) => break,
            Err(FileError::Diverged { tick, .. }) => diverged.push(tick.get()),
            Err(error) => panic!("{error}"),
        }
    }
    assert_eq!(diverged, [180, 240]);
    assert_eq!(Some(&(replay.tick(), world.state_hash())), play(&bytes).1.last());
}

#[test]
fn advancing_follows_the_frames_time() {
    let mut world = Camp::new();
    let mut replay = open(&sample_replay(120), &mut world).unwrap();
    for _ in 0..101 {
        assert!(replay.advance(&mut world, Duration::from_millis(10)).unwrap());
    }
    assert_eq!(replay.tick(), Tick::new(60));
    assert!((replay.blend() - 0.6).abs() < 0.01);
    // The frame with the last ticks is still to be drawn.
    assert!(replay.advance(&mut world, Duration::MAX).unwrap());
    assert_eq!(replay.tick(), Tick::new(120));
    assert!(!replay.advance(&mut world, Duration::MAX).unwrap());
}

#[test]
fn a_match_that_hashes_seldom_gives_the_hashes_that_it_has() {
    let settings = Settings::server(2).hash_interval(100).last_tick(Tick::new(450));
    let (mut sim, _, guest) = pair(settings, Camp::new(), Camp::new());
    let disk = record_with(&mut sim, guest, Recording::new().keyframe_interval(seconds(1)));
    finish(&mut sim);
    assert_eq!(play(&disk.bytes()).0.hashes_checked(), 5);
    assert!(keyframes(&disk.bytes()).1 >= 4);
}

#[test]
fn a_keyframe_is_checked_too_and_does_not_hide_a_difference() {
    let settings = Settings::mesh(2).last_tick(Tick::new(200));
    let (mut sim, host, _) = pair(settings, Camp::new(), Camp::new());
    let options = Recording::new().keyframe_interval(seconds(1)).hash_interval(seconds(60));
    let disk = record_with(&mut sim, host, options);
    finish(&mut sim);
    let mut world = Camp::faulty(|tick| tick == 30);
    let mut replay = open(&disk.bytes(), &mut world).unwrap();
    let error = replay.advance(&mut world, seconds(10)).unwrap_err();
    assert!(matches!(error, FileError::Diverged { tick, .. } if tick.get() < 70), "{error}");
    replay.advance(&mut world, seconds(10)).unwrap();
    assert_eq!(replay.tick(), Tick::new(200));
}
