//! A long match needs no more memory than a short one.

use rollstep::{Mode, Options, Topology};

use crate::setup::*;

/// Plays `periods` of `minutes` each, with a switch, an outage and a repair in every one.
fn play_with_flat_memory(topology: Topology, periods: usize, minutes: u64) {
    let mut sim = simulation(1, round_trip(100).loss(0.05).jitter(ms(10)));
    sim.restart_history(false);
    let ids = gather(&mut sim, settings(topology, 3), 3, &Options::new().unencrypted());
    let mut play = |period: usize| {
        let mode = if period.is_multiple_of(2) { Mode::Lockstep } else { Mode::Predict };
        sim[ids[0]].session.set_mode(mode).unwrap();
        sim[ids[1]].session.request_repair();
        sim[ids[2]].freeze(secs(7));
        for _ in 0..60 * minutes {
            sim.run_for(secs(1));
            for &id in &ids {
                sim[id].events.clear();
                sim[id].session.effects().for_each(drop);
            }
        }
    };
    // Buffers grow to fit the worst outage so far, which takes a few of them.
    let warm_up = periods / 4;
    (0..warm_up).for_each(&mut play);
    let growth = allocation_counter::measure(|| (warm_up..periods).for_each(play)).bytes_current;
    println!("{topology:?}: grew by {growth} bytes, up to tick {}", sim[ids[0]].world.tick);
    assert!(growth < 64 << 10);
    end(&mut sim, 3);
    assert!(sim[ids[0]].world.tick > periods as u64 * (minutes * 60 - 10) * 59);
}

#[test]
fn memory_is_flat_for_twenty_minutes() {
    TOPOLOGIES.into_iter().for_each(|topology| play_with_flat_memory(topology, 10, 2));
}

#[test]
#[ignore = "takes minutes"]
fn memory_is_flat_for_24_hours() {
    TOPOLOGIES.into_iter().for_each(|topology| play_with_flat_memory(topology, 48, 30));
}
