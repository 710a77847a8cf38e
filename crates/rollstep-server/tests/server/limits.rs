//! The server's limits, each at its edge.

use std::hint::black_box;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rollstep::{Settings, Tick};
use rollstep_server::{Config, Ending, Error, Match, Server};

use crate::support::*;

/// A match that runs without players.
fn unattended() -> Settings {
    Settings::server(1).start_with(0)
}

#[test]
fn each_setting_has_its_range() {
    type Set = fn(Config, usize) -> Config;
    let slow_limit: Set = |config, millis| config.slow_limit(Duration::from_millis(millis as u64));
    let ranges: [(_, Set, usize, _); 4] = [
        ("workers", Config::workers, 1, 1024),
        ("spare_workers", Config::spare_workers, 0, 1024),
        ("max_matches", Config::max_matches, 1, 4000),
        ("slow_limit", slow_limit, 500, 3_600_000),
    ];
    for (setting, set, least, most) in ranges {
        let bind = |value| Server::bind("127.0.0.1:0", set(Config::new().workers(1), value));
        for value in [least, most] {
            bind(value).unwrap();
        }
        for value in least.checked_sub(1).into_iter().chain([most + 1]) {
            let error = bind(value).unwrap_err();
            assert!(matches!(error, Error::Setting { name, .. } if name == setting), "{error}");
        }
    }
}

#[test]
fn ticks_per_update_must_leave_an_update_for_each_datagram_and_view() {
    let server = server(Config::new());
    let sparse = unattended().send_rate(10);
    let cases = [
        (unattended(), 1),
        (unattended().send_rate(25), 2),
        (sparse.clone().views(20), 3),
        (sparse, 6),
    ];
    for (settings, most) in cases {
        let open = |ticks| {
            let plan = Match::new(format!("{most} {ticks}"), Tally::default(), settings.clone());
            server.open(plan.ticks_per_update(ticks))
        };
        open(most).unwrap();
        for ticks in [0, most + 1] {
            let error = open(ticks).unwrap_err();
            assert!(matches!(error, Error::Setting { name: "ticks_per_update", .. }), "{error}");
        }
    }
}

#[test]
fn by_default_it_holds_500_matches_with_names_of_200_bytes() {
    let server = server(Config::new());
    let open = |number: usize| {
        server.open(Match::new(format!("{number:200}"), Tally::default(), Settings::server(1)))
    };
    (0..500).try_for_each(open).unwrap();
    assert!(matches!(open(500), Err(Error::Full { matches: 500, .. })));
}

#[test]
fn each_of_4000_matches_has_16_connections() {
    let server = server(Config::new().max_matches(4000));
    open(&server, "", Settings::server(20).start_with(1));
    let mut clients: Vec<_> = (0..16).map(|_| Client::join(&server, "")).collect();
    play_to_the_start(&mut clients);
    clients.push(Client::join(&server, ""));
    play_until(&mut clients, |clients| clients[16].is_over() || clients[16].confirmed() > 0);
    clients[16].assert_told("full");
}

#[test]
fn a_long_update_counts_as_one_second_of_overrun() {
    for (long_updates, is_too_slow) in [(2, false), (3, true)] {
        let server = server(Config::new().slow_limit(Duration::from_millis(2500)));
        let mut left = 0..long_updates;
        let opened = open_with(&server, "", unattended().last_tick(Tick::new(600)), |plan| {
            plan.on_update(move |update| match left.next() {
                Some(_) => sleep(Duration::from_millis(1500)),
                None => update.session.close(""),
            })
        });
        assert_eq!(opened.ending(), if is_too_slow { Ending::TooSlow } else { Ending::Closed });
    }
}

#[test]
fn a_hung_match_keeps_its_worker_once_the_spares_are_used_up() {
    let server = server(Config::new().spare_workers(1));
    let hung = ["first", "second"].map(|name| open(&server, name, unattended()));
    hung[0].trouble.hangs.store(true, SeqCst);
    assert_agreement(&open(&server, "sound", unattended().last_tick(Tick::new(60))), &[]);
    hung[1].trouble.hangs.store(true, SeqCst);
    wait_until(|| !server.is_healthy());
    sleep(Duration::from_secs(1));
    assert!(!server.is_healthy());
    hung.iter().for_each(|hung| hung.trouble.hangs.store(false, SeqCst));
}

#[test]
fn a_match_without_players_stays_for_the_whole_empty_limit() {
    let (limit, began) = (Duration::from_secs(1), Instant::now());
    let server = server(Config::new().empty_limit(limit));
    assert_eq!(open(&server, "", unattended()).ending(), Ending::Deserted);
    assert!(began.elapsed() >= limit);
}

#[test]
fn a_shutdown_waits_3_seconds_for_a_match_that_hangs() {
    let server = server(Config::new().spare_workers(0).slow_limit(Duration::from_hours(1)));
    let hung = open(&server, "", unattended());
    hung.trouble.hangs.store(true, SeqCst);
    wait_until(|| !server.is_healthy());
    let began = Instant::now();
    server.shut_down(Duration::ZERO);
    assert!(began.elapsed() >= Duration::from_secs(3) && hung.ending.try_recv().is_err());
    hung.trouble.hangs.store(false, SeqCst);
}

#[test]
fn a_match_may_use_nearly_8_mib_of_stack() {
    let server = server(Config::new());
    let opened = open_with(&server, "", unattended().last_tick(Tick::new(1)), |plan| {
        plan.on_update(|_| assert_eq!(black_box(&mut [0_u8; 7800 << 10])[0], 0))
    });
    assert_agreement(&opened, &[]);
}
