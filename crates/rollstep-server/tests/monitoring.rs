//! Metrics and logs. Alone in its process, because both have one recorder for all threads.
#![cfg(feature = "prometheus")]

#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "server/support.rs"]
mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rollstep::{Mode, Settings};
use rollstep_server::Config;

use self::support::*;

fn scrape(address: &str) -> BTreeMap<String, f64> {
    let (mut stream, mut page) = (TcpStream::connect(address).unwrap(), String::new());
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut page).unwrap();
    let samples = page.lines().filter(|line| line.starts_with("rollstep_"));
    let samples = samples.filter_map(|line| line.rsplit_once(' '));
    samples.map(|(series, value)| (series.to_owned(), value.parse().unwrap())).collect()
}

#[test]
fn what_happens_shows_in_the_metrics_and_the_log() {
    let log = tempfile::NamedTempFile::new().unwrap();
    tracing_subscriber::fmt().with_writer(log.reopen().unwrap()).init();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    rollstep_server::prometheus::serve(&address).unwrap();
    let again = rollstep_server::prometheus::serve(&address).unwrap_err().to_string();
    assert!(again.contains("cannot serve metrics"), "{again}");
    let reaches = |clients: &mut [Client], series: &str, least: f64| {
        play_until(clients, |_| scrape(&address)[&format!("rollstep_{series}")] >= least);
    };

    let (server, name) = (server(Config::new()), "cup\nERROR forged");
    let opened = open(&server, name, Settings::server(2).mode(Mode::Lockstep));
    let clients = &mut [Client::join(&server, name), Client::join(&server, name)];
    play_to_the_start(clients);
    reaches(clients, "players", 2.0);
    let page = scrape(&address);
    assert_eq!((page["rollstep_matches"], page["rollstep_players"]), (1.0, 2.0));
    assert_eq!(page["rollstep_repairs_total"], 0.0);
    reaches(clients, "tick_seconds_count", 10.0);
    reaches(clients, "tick_lateness_seconds_count", 10.0);
    reaches(clients, "bytes_total{direction=\"sent\"}", 1000.0);
    reaches(clients, "bytes_total{direction=\"received\"}", 1000.0);

    clients[0].world.total += 1;
    reaches(clients, "repairs_total", 1.0);
    let late = scrape(&address)["rollstep_late_inputs_total"];
    std::thread::sleep(Duration::from_millis(200));
    reaches(clients, "late_inputs_total", late + 1.0);
    UdpSocket::bind("127.0.0.1:0").unwrap().send_to(&[0], server.local_addr()).unwrap();
    reaches(clients, "drops_total{reason=\"malformed\"}", 1.0);
    opened.trouble.step_millis.store(20, SeqCst);
    reaches(clients, "slow_ticks_total", 1.0);
    opened.trouble.panics.store(true, SeqCst);
    reaches(clients, "finished_matches_total{ending=\"panicked\"}", 1.0);
    let page = scrape(&address);
    assert_eq!((page["rollstep_matches"], page["rollstep_players"]), (0.0, 0.0));

    let manual = include_str!("../../../docs/metrics.md");
    let words = page.keys().flat_map(|series| series.split(['{', '"']).take(3).step_by(2));
    let undocumented: BTreeSet<_> = words
        .filter(|word| word.parse::<f64>().is_err())
        .map(|word| {
            ["_bucket", "_sum", "_count"].iter().fold(word, |it, end| it.trim_end_matches(end))
        })
        .filter(|word| !manual.contains(&format!("`{word}`")))
        .collect();
    assert_eq!(undocumented, BTreeSet::new());

    let log = std::fs::read_to_string(log.path()).unwrap();
    let span = format!("match{{name={name:?}}}");
    for words in [":player{index=1}: ", "the match is slow", "a secret went wrong"] {
        let has_it = |line: &str| line.contains(&span) && line.contains(words);
        assert!(log.lines().any(has_it), "no {words:?} in:\n{log}");
    }
}
