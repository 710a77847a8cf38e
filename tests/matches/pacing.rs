//! Any tick rate, any frame rate, and clocks that drift.

use rollstep::{Options, Settings};

use crate::setup::*;

#[test]
fn every_tick_rate_holds_at_every_frame_rate() {
    for (tick_rate, frame_rates) in
        [(10, [144, 60]), (60, [30, 144]), (128, [60, 75]), (240, [60, 240])]
    {
        println!("{tick_rate} Hz at {frame_rates:?} fps");
        each_netcode(2, |settings| {
            let (mut sim, ids) = playing::<2>(settings.tick_rate(tick_rate), round_trip(100));
            ids.into_iter().zip(frame_rates).for_each(|(id, hertz)| sim[id].set_frame_rate(hertz));
            sim.run_for(secs(5));
            let rate = progress(&mut sim, ids[1], secs(20)) as f64 / 20.0 / f64::from(tick_rate);
            assert!((0.98..1.02).contains(&rate), "{rate}");
            let share = stall_share(&mut sim, &ids, secs(10));
            assert!(share < 0.01, "{share}");
            finish(&mut sim, 2);
        });
    }
}

#[test]
fn clocks_that_drift_by_one_percent_stay_together() {
    each_netcode(3, |settings| {
        let (mut sim, ids) = playing::<3>(settings, round_trip(100));
        sim[ids[1]].set_clock_drift(0.01);
        sim[ids[2]].set_clock_drift(-0.01);
        let share = stall_share(&mut sim, &ids, secs(120));
        assert!(share < 0.005, "{share}");
        let [fast, slow] = [1, 2].map(|index| sim[ids[index]].session.input_tick().get());
        assert!(fast.abs_diff(slow) <= 2);
        assert!(sim[ids[0]].session.stats().late_inputs < 20);
        finish(&mut sim, 3);
    });
}

#[test]
fn lag_does_not_pile_up_at_ten_frames_a_second() {
    each_netcode(2, |settings| {
        let (mut sim, [host, slow]) = playing(settings, round_trip(100));
        sim[slow].set_frame_rate(10);
        sim.run_for(secs(10));
        assert!((1760..1840).contains(&progress(&mut sim, host, secs(30))));
        assert!(sim[host].session.confirmed_tick().since(sim[slow].session.confirmed_tick()) < 24);
        finish(&mut sim, 2);
    });
}

#[test]
fn catching_up_is_spread_over_frames() {
    let (mut sim, [host, client]) = playing(Settings::server(2), round_trip(100));
    sim[client].freeze(secs(4));
    let (mut last, mut longest) = (sim[client].session.tick(), 0);
    sim.run_until(secs(6), |sim| {
        let tick = sim[client].session.tick();
        longest = longest.max(tick.since(std::mem::replace(&mut last, tick)));
        false
    });
    assert!(longest <= 40, "{longest} ticks ran in one update");
    assert!(last > sim[host].session.tick());
}

#[test]
fn the_blend_moves_the_picture_evenly() {
    each_netcode(2, |settings| {
        let mut sim = simulation(1, round_trip(100));
        let guest = gather(&mut sim, settings.tick_rate(30), 2, &Options::new())[1];
        sim[guest].set_frame_rate(120);
        sim.run_for(secs(10));
        let drawn = |sim: &Sim| sim[guest].session.tick().get() as f32 + sim[guest].session.blend();
        for _ in 0..600 {
            let before = drawn(&sim);
            while sim.step(secs(3600)) != Some(guest) {}
            assert!((0.18..0.32).contains(&(drawn(&sim) - before)), "{before} to {}", drawn(&sim));
        }
    });
}

#[test]
fn statistics_describe_each_link() {
    let conditions = round_trip(200).jitter(ms(20)).loss(0.1);
    let (mut sim, [host, guest]) = playing(Settings::mesh(2), conditions);
    sim.run_for(secs(20));
    let peers: Vec<_> = sim[guest].session.peers().collect();
    let [link] = peers[..] else { panic!("{peers:?}") };
    assert!(link.is_host && !link.is_relayed && link.players == player(&sim, host).into());
    assert!((ms(195)..ms(260)).contains(&link.round_trip), "{link:?}");
    assert!((ms(2)..ms(30)).contains(&link.jitter), "{link:?}");
    assert!((0.04..0.2).contains(&link.loss), "{link:?}");
    assert!((600..2000).contains(&link.send_rate) && link.receive_rate > 600, "{link:?}");
    assert!((4..14).contains(&link.rollback_depth), "{link:?}");
}
