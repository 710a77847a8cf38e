//! Bandwidth follows the input and the loss, and a game can lower it.

use rollstep::transport::Conditions;
use rollstep::{Error, Options, Settings};
use rollstep_sim::Simulation;

use super::{Race, Table, ordinary};
use crate::setup::{each_netcode, secs};

fn download(players: usize, conditions: Conditions) -> u64 {
    let mut table = Table::new(Settings::server(players), players, conditions);
    let (_, kbit) = table.traffic(table.host, table.subject, secs(10));
    assert!(table.play(secs(5)) < 0.002);
    table.finish();
    kbit
}

#[test]
#[ignore = "plays with 16 machines"]
fn sixteen_analog_players_cost_a_client_at_most_200_kbit() {
    let kbit = download(16, ordinary(150).loss(0.02));
    assert!(kbit <= 200, "{kbit}");
}

#[test]
fn traffic_follows_the_loss_and_not_the_round_trip() {
    let [near, far, lossy] =
        [ordinary(40), ordinary(300), ordinary(150).loss(0.15)].map(|link| download(6, link));
    assert!(far <= near * 11 / 10 && lossy > near * 5 / 4, "{near} {far} {lossy}");
}

#[test]
fn a_send_rate_puts_several_ticks_into_each_datagram() {
    each_netcode(3, |settings| {
        let mut table = Table::new(settings.send_rate(20), 3, ordinary(60));
        for (from, to) in [(table.subject, table.host), (table.host, table.subject)] {
            let (datagrams, _) = table.traffic(from, to, secs(10));
            assert!((19..=21).contains(&datagrams), "{datagrams}");
        }
        let stalls = table.play(secs(20));
        assert!(stalls < 0.01, "{stalls}");
        table.finish();
    });
}

#[test]
fn a_cap_holds_for_all_peers_together() {
    for (settings, bytes) in [(Settings::mesh(4), 8000), (Settings::server(4), 3000)] {
        let mut table =
            Table::with(settings, 4, ordinary(60), 0, Options::new().max_bandwidth(bytes));
        let (subject, ids) = (table.subject, table.sim.ids());
        let kbit: u64 = ids.map(|to| table.traffic(subject, to, secs(5)).1).sum();
        let cap = u64::from(bytes) / 125;
        assert!((cap * 3 / 4..=cap).contains(&kbit), "{kbit} of {cap}");
        assert!(table.play(secs(10)) < 0.01);
        table.finish();
    }
}

#[test]
fn a_send_rate_or_a_cap_that_cannot_carry_a_match_is_refused_by_name() {
    let host = |settings, options| -> Error {
        Simulation::new(1).host(Race::default(), settings, options).unwrap_err()
    };
    let error = host(Settings::mesh(2).send_rate(9), Options::new());
    assert!(error.to_string().contains("send_rate"), "{error}");
    let error = host(Settings::mesh(2), Options::new().max_bandwidth(1999));
    assert!(error.to_string().contains("max_bandwidth"), "{error}");
}
