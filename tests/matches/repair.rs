//! A wrong state is found, named and mended.

use std::cell::Cell;

use rollstep::{Event, Game, Mode, Options, Settings, Step, Tick};
use rollstep_sim::Simulation;
use rollstep_tests::Probe;
use serde::{Deserialize, Serialize};

use crate::setup::*;

/// Rows that all move on every tick.
#[derive(Clone, Serialize, Deserialize)]
struct Herd {
    rows: Vec<(u32, u64)>,
}

thread_local! {
    /// What the machine that is being updated does wrong on tick 200.
    static FLAW: Cell<Option<fn(&mut Herd)>> = const { Cell::new(None) };
}

impl Game for Herd {
    type Input = u8;

    fn step(&mut self, step: &mut Step<Self>) {
        let push = step.inputs().map(|(_, input)| u64::from(*input)).sum::<u64>();
        for (_, place) in &mut self.rows {
            *place = place.wrapping_mul(0x2545_f491_4f6c_dd1d).wrapping_add(push + 1);
        }
        FLAW.get().filter(|_| step.tick().get() == 200).into_iter().for_each(|flaw| flaw(self));
    }
}

/// Plays a match in which the second of three machines has `flaw`. Returns that machine's events.
fn play_with(flaw: fn(&mut Herd), settings: Settings, loss: f64) -> Vec<Event> {
    let herd = Herd { rows: (0..2000).map(|id| (id, u64::from(id))).collect() };
    let mut sim = Simulation::new(3);
    sim.set_conditions(round_trip(100).loss(loss));
    sim.set_inputs(|_, tick, _| (tick.get() / 20) as u8);
    let host = sim.host(herd.clone(), settings.last_tick(Tick::new(330)), Options::new()).unwrap();
    let [wrong, right] = [(); 2].map(|()| sim.join(herd.clone(), host, Options::new()).unwrap());
    // At equal frame rates the machines keep their turns.
    let turns = [(); 3].map(|()| sim.step(secs(1)).unwrap());
    for &id in turns.iter().cycle().take(3 * 60 * 12) {
        FLAW.set(Some(flaw).filter(|_| id == wrong));
        assert_eq!(sim.step(secs(60)), Some(id));
    }
    FLAW.set(None);
    assert!(sim.run_to_end(secs(5)));
    assert!(sim[wrong].world.rows == sim[host].world.rows);
    let divergence = sim.check(herd.clone()).unwrap_err().to_string();
    assert!(divergence.contains("at tick 200; a repair put it right ("), "{divergence}");
    sim.check_but(herd, |id, tick| id == wrong && (200..300).contains(&tick.get())).unwrap();
    assert_eq!([wrong, right].map(|id| sim[id].session.stats().repairs), [1, 0]);
    std::mem::take(&mut sim[wrong].events)
}

#[test]
fn a_mismatch_is_reported_with_its_first_tick_even_under_loss() {
    each_netcode(3, |settings| {
        let events = play_with(|herd| herd.rows[7].0 = 9999, settings, 0.2);
        let desyncs: Vec<_> =
            events.iter().filter(|event| matches!(event, Event::Desync { .. })).collect();
        let [Event::Desync { tick, local_hash, host_hash, .. }] = desyncs[..] else {
            panic!("{desyncs:?}")
        };
        assert!(tick.get() == 200 && local_hash != host_hash, "{desyncs:?}");
    });
}

#[test]
fn a_save_interval_hides_no_mismatch() {
    each_netcode(3, |settings| {
        let events = play_with(|herd| herd.rows[7].0 = 9999, settings.save_interval(8), 0.05);
        let is_first_bad =
            |event| matches!(event, &Event::Desync { tick, .. } if tick.get() == 200);
        assert!(events.iter().any(is_first_bad), "{events:?}");
    });
}

#[test]
fn a_repair_sends_what_differs_when_a_row_is_wrong_missing_or_extra() {
    let flaws: [fn(&mut Herd); 3] = [
        |herd| herd.rows[7].0 = 9999,
        |herd| _ = herd.rows.remove(7),
        |herd| herd.rows.insert(7, (9999, 1)),
    ];
    for flaw in flaws {
        each_netcode(3, |settings| {
            let is_small = |event: &Event| matches!(event, Event::Repaired { bytes: ..2000, differences, .. } if !differences.is_empty());
            let events = play_with(flaw, settings, 0.0);
            assert!(events.iter().any(is_small), "{events:?}");
        });
    }
}

#[test]
fn a_game_may_ask_for_a_repair() {
    each_netcode(2, |settings| {
        let (mut sim, [_, guest]) = playing(settings, round_trip(100));
        sim[guest].session.request_repair();
        sim.run_for(secs(1));
        let is_clean = |event: &Event| matches!(event, Event::Repaired { differences, .. } if differences.is_empty());
        assert_eq!(count(&sim[guest], is_clean), 1);
        finish(&mut sim, 2);
    });
}

#[test]
fn a_client_that_is_always_wrong_costs_a_bounded_amount_and_is_told_rarely() {
    let mut sim = simulation(1, round_trip(100));
    let settings = Settings::server(3).mode(Mode::Lockstep).repair_budget(10_000);
    let host = sim.host(heavy_world(20_000), settings, Options::new()).unwrap();
    let [wrong, right] =
        [(); 2].map(|()| sim.join(Probe::default(), host, Options::new()).unwrap());
    await_play(&mut sim, secs(5));
    sim.run_for(secs(1));
    let sent =
        |sim: &Sim| sim.traffic(host, wrong).bytes.saturating_sub(sim.traffic(host, right).bytes);
    let (before, stalls) = (sent(&sim), sim[right].session.stats().stalled_ticks);
    for _ in 0..600 {
        sim[wrong].world.ballast.fill(0);
        sim.run_for(ms(50));
    }
    let rate = (sent(&sim) - before) / 30;
    assert!((7_000..12_500).contains(&rate), "{rate} bytes a second");
    assert_eq!(count(&sim[wrong], |event| matches!(event, Event::Desync { .. })), 3);
    assert_eq!(sim[right].session.stats().stalled_ticks, stalls);
    end(&mut sim, 3);
}

#[test]
fn hashing_less_often_still_finds_a_desync() {
    let settings = Settings::mesh(2).mode(Mode::Lockstep).hash_interval(30);
    let (mut sim, [_, guest]) = playing(settings, round_trip(100));
    sim[guest].world.digest ^= 1;
    let due = (sim[guest].world.tick / 30 + 1) * 30;
    sim.run_for(secs(2));
    assert_eq!(
        count(&sim[guest], |e| matches!(e, Event::Desync { tick, .. } if tick.get() == due)),
        1
    );
    end(&mut sim, 2);
}

#[test]
fn a_client_that_has_used_up_its_budget_still_gets_the_final_state() {
    let mut sim = simulation(1, round_trip(100));
    let settings = Settings::server(2).mode(Mode::Lockstep).repair_budget(1000);
    let host = sim.host(heavy_world(50_000), settings, Options::new()).unwrap();
    let guest = sim.join(Probe::default(), host, Options::new()).unwrap();
    await_play(&mut sim, secs(5));
    for _ in 0..2 {
        sim[guest].world.ballast.fill(0);
        sim.run_for(secs(3));
    }
    assert_eq!(sim[guest].session.stats().repairs, 1);
    sim[host].session.end().unwrap();
    assert!(sim.run_to_end(secs(5)), "{}", describe(&sim));
    assert!(sim[guest].world == sim[host].world);
}

#[test]
fn a_small_fault_long_after_a_large_one_gets_a_small_repair() {
    let mut sim = simulation(1, round_trip(100));
    let settings = Settings::server(2).mode(Mode::Lockstep);
    let host = sim.host(heavy_world(50_000), settings, Options::new()).unwrap();
    let guest = sim.join(Probe::default(), host, Options::new()).unwrap();
    await_play(&mut sim, secs(5));
    sim[guest].world.ballast.fill(0);
    sim.run_for(secs(10));
    let before = sim[guest].session.stats().repair_bytes;
    sim[guest].world.digest ^= 1;
    sim.run_for(secs(3));
    assert!((1..5000).contains(&(sim[guest].session.stats().repair_bytes - before)));
    end(&mut sim, 2);
}
