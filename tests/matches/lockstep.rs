//! Lockstep runs confirmed ticks only, and needs little delay for it.

use rollstep::{Mode, Options, Settings, Tick};

use crate::setup::*;

#[test]
fn a_mesh_holds_full_rate_with_a_delay_of_four_on_a_clean_link() {
    for seed in 0..8 {
        let mut sim = simulation(seed, round_trip(100));
        let settings = Settings::mesh(2).mode(Mode::Lockstep).fixed_delay(4);
        let ids = gather(&mut sim, settings, 2, &Options::new());
        sim.run_for(secs(1));
        let share = stall_share(&mut sim, &ids, secs(30));
        assert_eq!(share, 0.0, "seed {seed}");
        assert!((1799..=1801).contains(&progress(&mut sim, ids[0], secs(30))), "seed {seed}");
    }
}

#[test]
fn a_mesh_stalls_under_one_percent_with_a_delay_of_five_at_five_percent_loss() {
    for seed in 0..8 {
        let mut sim = simulation(seed, round_trip(100).loss(0.05));
        let settings = Settings::mesh(2).mode(Mode::Lockstep).fixed_delay(5);
        let ids = gather(&mut sim, settings, 2, &Options::new());
        let share = stall_share(&mut sim, &ids, secs(60));
        println!("stalled {share}");
        assert!(share < 0.01, "seed {seed}: {share}");
        assert!(sim[ids[0]].world.tick > 3560, "seed {seed}");
    }
}

#[test]
fn a_client_sees_its_input_within_the_round_trip_and_three_ticks() {
    for (seed, trip) in (0..12).zip([20, 100, 100, 250].into_iter().cycle()) {
        let mut sim = simulation(seed, round_trip(trip));
        let ids = gather(&mut sim, Settings::server(2).mode(Mode::Lockstep), 2, &Options::new());
        sim.run_for(secs(10));
        for presses in 1..=20 {
            press(&mut sim, ids[1]);
            // The session reads the press in its next update.
            while sim.step(secs(3600)) != Some(ids[1]) {}
            let is_seen =
                sim.run_until(ms(trip + 50), |sim| sim[ids[1]].world.presses[1] == presses);
            assert!(is_seen, "seed {seed}, {trip} ms: {}", sim[ids[1]].session.input_delay());
        }
    }
}

#[test]
fn a_waiting_session_names_the_tick_the_players_and_the_time() {
    let (mut sim, [host, guest, late]) =
        playing(Settings::mesh(3).mode(Mode::Lockstep), round_trip(100));
    assert_eq!(sim[guest].session.waiting(), None);
    sim[late].freeze(secs(1));
    sim.run_for(ms(800));
    for id in [host, guest] {
        let session = &sim[id].session;
        let waiting = session.waiting().unwrap();
        assert_eq!(
            (waiting.tick, waiting.players),
            (session.tick() + 1, player(&sim, late).into())
        );
        assert!((ms(600)..ms(800)).contains(&waiting.duration), "{waiting:?}");
    }
    sim.run_for(secs(1));
    assert_eq!(sim[guest].session.waiting(), None);
    finish(&mut sim, 3);
}

#[test]
fn nothing_unconfirmed_is_ever_simulated() {
    for topology in TOPOLOGIES {
        let settings = settings(topology, 3).mode(Mode::Lockstep);
        let (mut sim, _) = playing::<3>(settings, round_trip(100).loss(0.3).jitter(ms(40)));
        let has_guessed = |sim: &mut Sim| {
            sim.running()
                .any(|machine| Tick::new(machine.world.tick) != machine.session.confirmed_tick())
        };
        assert!(!sim.run_until(secs(10), has_guessed));
        assert!(sim.running().all(|machine| machine.session.stats().rollbacks == 0));
    }
}
