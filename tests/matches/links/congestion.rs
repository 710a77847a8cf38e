//! Traffic falls when a path is in trouble, and play is normal again soon after.

use rollstep::transport::Conditions;
use rollstep::{Mode, Options, Settings, Status};
use rollstep_tests::Probe;

use super::{Table, kbit, ordinary};
use crate::setup::*;

#[test]
#[ignore = "plays 24 long matches"]
fn play_is_normal_three_seconds_after_a_hiccup_of_a_home_line() {
    for (players, up, down, hiccup) in
        [(4, 512, 2000, 500), (6, 384, 1000, 1000), (8, 768, 768, 500)]
    {
        for is_up in [true, false] {
            println!("{up} up, {down} down, {hiccup} ms, is_up: {is_up}");
            each_netcode(players, |settings| {
                let mut table = Table::new(settings, players, ordinary(40));
                table.sim.set_uplink(table.subject, kbit(up));
                table.sim.set_downlink(table.subject, kbit(down));
                let usual = table.latency(secs(5));
                if is_up {
                    table.sim.stall_uplink(table.subject, ms(hiccup));
                } else {
                    table.sim.stall_downlink(table.subject, ms(hiccup));
                }
                table.play(ms(hiccup) + secs(3));
                let (latency, stalls) = (table.latency(secs(3)), table.play(secs(10)));
                assert!(latency <= usual + 3 && stalls < 0.01, "{usual} {latency} {stalls}");
                table.finish();
            });
        }
    }
}

#[test]
#[ignore = "plays 4 long matches"]
fn a_line_that_is_too_narrow_gives_a_steady_match_and_the_game_is_told() {
    each_netcode(8, |settings| {
        let mut table = Table::new(settings, 8, ordinary(40));
        let (subject, host) = (table.subject, table.host);
        let sent = table.sim.ids().filter(|&id| id != subject).collect::<Vec<_>>();
        let usual: u64 = sent.iter().map(|&to| table.traffic(subject, to, secs(1)).1).sum();
        assert!(table.warnings(subject).is_empty());

        table.sim.set_uplink(subject, kbit(usual as u32 * 7 / 10));
        table.play(secs(8));
        let (latency, stalls) = (table.latency(secs(10)), table.play(secs(20)));
        assert!(latency <= 24 && stalls < 0.03, "{latency} {stalls}");
        assert!(table.sim[subject].session.peers().any(|peer| peer.is_congested));
        assert_eq!(table.warnings(subject).last(), Some(&true));

        table.sim.set_uplink(subject, Conditions::new());
        table.play(secs(3));
        assert!(table.traffic(subject, host, secs(2)).0 >= 58);
        table.play(secs(2));
        assert_eq!(table.warnings(subject).last(), Some(&false));
        table.finish();
    });
}

#[test]
fn loss_jitter_and_a_longer_path_are_not_taken_for_congestion() {
    each_netcode(3, |settings| {
        let mut table = Table::new(settings, 3, ordinary(60).loss(0.1).jitter(ms(20)));
        table.play(secs(30));
        assert!(table.warnings(table.subject).is_empty());
        table.sim.set_conditions(ordinary(200));
        table.play(secs(6));
        assert!(table.traffic(table.subject, table.host, secs(5)).0 >= 58);
        table.finish();
    });
}

#[test]
#[ignore = "plays 8 long matches"]
fn a_join_over_the_hosts_narrow_uplink_does_not_harm_those_who_play() {
    for state_bytes in [20_000, 300_000] {
        each_netcode(9, |settings| {
            let mut table = Table::with(settings, 8, ordinary(40), state_bytes, Options::new());
            table.sim.set_uplink(table.host, kbit(2000));
            let usual = table.latency(secs(5));
            let stalls_before = table.sim[table.subject].session.stats().stalled_ticks;
            let late = table.sim.join(table.start.clone(), table.host, Options::new()).unwrap();
            let (started, mut latency) = (table.sim.now(), 0);
            while table.sim[late].session.status() != Status::Playing {
                assert!(table.sim.now() < started + secs(15), "the join takes too long");
                table.play(ms(100));
                let session = &table.sim[table.subject].session;
                latency = latency.max(session.input_tick().since(session.confirmed_tick()));
            }
            let stalls = table.sim[table.subject].session.stats().stalled_ticks - stalls_before;
            assert!(latency <= usual + 5 && stalls <= 8, "{usual} {latency} {stalls}");
            table.finish();
        });
    }
}

#[test]
fn a_transfer_backs_off_when_its_line_collapses_behind_a_long_queue() {
    for rate in [8000, 16_000] {
        let mut sim = simulation(1, round_trip(100));
        let host = sim.host(heavy_world(1_500_000), Settings::server(2), Options::new()).unwrap();
        let guest = sim.join(Probe::default(), host, Options::new()).unwrap();
        let received = |sim: &Sim| match sim[guest].session.status() {
            Status::Loading { received, .. } => received,
            _ => 0,
        };
        assert!(sim.run_until(secs(20), |sim| received(sim) > 300_000));
        sim.set_downlink(guest, Conditions::new().bandwidth(rate));
        sim.run_for(secs(4));
        let sent = byte_rate(&mut sim, host, guest, secs(8));
        assert!(sent < rate.into(), "{sent} bytes a second into a line of {rate}");
        sim.set_downlink(guest, Conditions::new());
        await_play(&mut sim, secs(40));
    }
}

#[test]
fn a_repair_over_a_narrow_downlink_costs_its_receiver_a_moment() {
    let mut table = Table::with(
        Settings::server(4).mode(Mode::Lockstep),
        4,
        ordinary(40),
        100_000,
        Options::new(),
    );
    table.sim.set_downlink(table.subject, kbit(512));
    let usual = table.latency(secs(3));
    let subject = &mut table.sim[table.subject];
    subject.world.ballast.reverse();
    subject.session.request_repair();
    // The transfer overshoots once, while it finds out what the link carries.
    let (stalls, latency) = (table.play(secs(5)), table.latency(secs(5)));
    assert!(stalls < 0.07 && latency <= usual + 2, "{stalls} {usual} {latency}");
    assert!(table.warnings(table.subject).is_empty());
    assert!(table.sim[table.subject].session.stats().repair_bytes > 50_000);
    table.finish();
}
