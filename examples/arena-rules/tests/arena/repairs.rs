//! What it costs to mend a world in which every monster moves on every tick.

use std::collections::VecDeque;

use arena_rules::{Arena, World};
use rollstep::{Event, Settings, Tick};
use rollstep_sim::Simulation;

use crate::matches::{SECOND, bot_match, netcodes};

#[test]
fn one_wrong_field_among_10_000_monsters_takes_8_kb_and_500_ms() {
    let bad_tick = Tick::new(30);
    for (netcode, settings) in netcodes() {
        let settings = settings.last_tick(bad_tick + 60);
        let (mut sim, host, guest) = bot_match::<()>(World::new(1, 10_000), settings, 1);
        sim[guest].world.faults.corrupt_at = Some(bad_tick);
        let traffic = |sim: &Simulation<Arena>| {
            sim.traffic(host, guest).bytes + sim.traffic(guest, host).bytes
        };
        assert!(sim.run_until(10 * SECOND, |sim| sim[guest].session.tick() >= bad_tick));
        let (began, bytes_before) = (sim.now(), traffic(&sim));
        assert!(sim.run_until(SECOND, |sim| sim[guest].session.stats().repairs > 0), "{netcode}");
        let (time, bytes) = (sim.now() - began, traffic(&sim) - bytes_before);
        let received = sim[guest].session.stats().repair_bytes;
        println!("{netcode}: {time:.0?}, {received} B of repair, {bytes} B of all traffic");
        assert!(time <= SECOND / 2 && bytes <= 8_000, "{netcode}: {time:?}, {bytes} B");

        assert!(sim.run_to_end(5 * SECOND));
        assert_eq!(sim[guest].world.world, sim[host].world.world);
        assert_eq!(sim[guest].session.stats().repairs, 1);
        let paths = sim[guest].events.iter().flat_map(|event| match event {
            Event::Repaired { differences, .. } => differences.as_slice(),
            _ => &[],
        });
        assert!(paths.map(|difference| difference.path()).eq(["monsters[17].hp"]), "{netcode}");
    }
}

/// The only player's world drifts, so whatever it mispredicts comes from the drift.
fn drift_for(minutes: u32) {
    let (mut sim, host, guest) = bot_match::<()>(World::new(1, 200), Settings::server(1), 0);
    sim.restart_history(false);
    sim[guest].world.faults.drift = true;
    let mut predictions = VecDeque::new();
    let mut errors = Vec::new();
    for minute in 1..=minutes {
        let totals = |sim: &Simulation<Arena>| {
            [sim[guest].session.stats().repairs, sim.traffic(host, guest).bytes]
        };
        let (before, mut sum, mut count) = (totals(&sim), 0.0, 0_u32);
        while let Some(id) = sim.step(minute * 60 * SECOND) {
            let (tick, monsters) = (sim[id].session.tick(), &sim[id].world.world.monsters);
            if id == guest {
                predictions.push_back((tick, monsters.clone()));
            }
            while let Some((predicted_tick, predicted)) = predictions
                .pop_front_if(|(predicted_tick, _)| id == host && *predicted_tick <= tick)
            {
                for (own, real) in predicted.iter().zip(monsters).filter(|_| predicted_tick == tick)
                {
                    sum += f64::from(own.position.distance(real.position));
                    count += 1;
                }
            }
        }
        let [repairs, bytes] = [0, 1].map(|it| (totals(&sim)[it] - before[it]) as f64 / 60.0);
        let error = sum / f64::from(count);
        println!("minute {minute}: {repairs:.1} repairs/s, {bytes:.0} B/s, error {error:.4} m");
        assert!(repairs >= 2.0 && bytes <= 40_000.0 && count > 200 * 3_000);
        errors.push(error);
    }
    assert!(errors[0] > 0.0 && errors[errors.len() - 1] <= 1.25 * errors[0], "{errors:?}");
    let events = &sim[guest].events;
    let reports = events.iter().filter(|it| matches!(it, Event::Desync { .. })).count();
    assert!((1..=3 + minutes as usize).contains(&reports), "{reports} desyncs were reported");
    assert_eq!(sim[guest].session.stats().stalled_ticks, 0);
}

#[test]
fn a_drifting_client_stays_playable_for_ten_minutes() {
    drift_for(10);
}
