//! Steps that take time, and the automatic choices on bad links.

use std::time::Duration;

use rollstep::transport::Conditions;
use rollstep::{Mode, Settings};

use super::{Table, ordinary};
use crate::setup::{TOPOLOGIES, each_netcode, ms, secs, settings};

impl Table {
    fn subject_fps(&mut self, length: Duration) -> u64 {
        let deadline = self.sim.now() + length;
        let updates = std::iter::from_fn(|| self.sim.step(deadline));
        updates.filter(|&id| id == self.subject).count() as u64 / length.as_secs()
    }
}

#[test]
fn a_slow_step_does_not_deepen_rollbacks() {
    for topology in TOPOLOGIES {
        let mut table = Table::new(settings(topology, 4), 4, ordinary(40));
        let usual = table.sim[table.subject].session.stats().deepest_rollback;
        table.sim[table.subject].set_step_cost(ms(5));
        // Every frame rolls back here, since every input differs from the last.
        let fps = table.subject_fps(secs(30));
        let deepest = table.sim[table.subject].session.stats().deepest_rollback;
        assert!(fps >= 20 && deepest <= usual + 2, "{fps} fps, {usual} then {deepest} deep");
        table.finish();
    }
}

#[test]
fn auto_trades_rollbacks_that_do_not_fit_for_delay_and_does_not_flap() {
    for topology in TOPOLOGIES {
        let mut table = Table::new(settings(topology, 4).mode(Mode::Auto), 4, ordinary(120));
        assert_eq!(table.sim[table.subject].session.input_delay(), 0);
        table.sim[table.subject].set_step_cost(ms(5));
        table.play(secs(5));
        let fps = table.subject_fps(secs(120));
        let session = &table.sim[table.subject].session;
        assert!(fps >= 55 && session.input_delay() > 0, "{fps}");
        assert!(session.stats().mode_switches <= 1);
        table.finish();
    }
}

#[test]
fn auto_predicts_on_a_short_link_with_spikes_and_not_on_a_smooth_one() {
    for topology in TOPOLOGIES {
        let mut table = Table::new(settings(topology, 2).mode(Mode::Auto), 2, ordinary(20));
        table.play(secs(30));
        assert_eq!(table.sim[table.subject].session.mode(), Mode::Lockstep);
        let (mut stalls, before) = (0.0, table.sim[table.subject].session.stats().mode_switches);
        for _ in 0..30 {
            table.sim.stall_uplink(table.subject, ms(150));
            table.sim.stall_downlink(table.subject, ms(150));
            stalls += table.play(secs(3)) / 30.0;
        }
        let session = &table.sim[table.subject].session;
        assert_eq!((session.mode(), session.stats().mode_switches), (Mode::Predict, before + 1));
        assert!(stalls < 0.01, "{stalls}");
        table.finish();
    }
}

#[test]
fn a_round_trip_is_reported_without_the_frames_around_it() {
    for hertz in [20, 60, 144] {
        let mut table = Table::new(Settings::server(2), 2, ordinary(100).jitter(ms(16)));
        table.sim[table.subject].set_frame_rate(hertz);
        table.play(secs(10));
        let round_trip = table.sim[table.subject].session.peers().next().unwrap().round_trip;
        assert!((ms(104)..ms(128)).contains(&round_trip), "{round_trip:?} at {hertz}");
    }
}

#[test]
fn the_picture_never_runs_backwards_on_a_phone() {
    each_netcode(3, |settings| {
        let mut table = Table::new(settings, 3, ordinary(20));
        table.sim.set_uplink(table.subject, Conditions::lte());
        table.sim.set_downlink(table.subject, Conditions::crowded_wifi());
        let (subject, mut drawn) = (table.subject, (0, 0.0));
        table.sim.run_until(secs(60), |sim| {
            let now = (sim[subject].session.tick().get(), sim[subject].session.blend());
            assert!(now >= std::mem::replace(&mut drawn, now));
            false
        });
        assert!(drawn.0 > 3600);
        table.finish();
    });
}

#[test]
fn a_servers_lockstep_client_waits_little_more_than_the_round_trip() {
    let mut table = Table::new(Settings::server(2).mode(Mode::Lockstep), 2, ordinary(100));
    let stalls = table.play(secs(60));
    let delay = table.sim[table.subject].session.input_delay();
    assert!(delay <= 9 && stalls <= 0.002, "{delay} {stalls}");
    table.finish();
}
