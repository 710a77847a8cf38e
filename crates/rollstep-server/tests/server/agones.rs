//! A server under Agones.

use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, sleep};
use std::time::Duration;

use rollstep::{Settings, Tick};
use rollstep_server::agones::Agones;
use rollstep_server::{Config, Server};
use serde_json::json;

use crate::sidecar::Sidecar;
use crate::support::*;

/// Well below the 30 s after which a watch is renewed, which would hide a broken stream.
const PROMPTLY: Duration = Duration::from_secs(15);

fn ready(config: Config) -> (Server, Sidecar, Agones) {
    let (server, sidecar) = (server(config), Sidecar::new());
    sidecar.start();
    let agones = Agones::on_port(&server, sidecar.port).unwrap();
    wait_until(|| sidecar.pod().state == "Ready" && !sidecar.pod().watchers.is_empty());
    (server, sidecar, agones)
}

#[test]
fn it_reports_ready_once_to_a_sidecar_that_starts_late_and_stumbles() {
    let (server, sidecar) = (server(Config::new()), Sidecar::new());
    let _agones = Agones::on_port(&server, sidecar.port).unwrap();
    sleep(Duration::from_secs(1));
    sidecar.pod().outages = 5;
    sidecar.start();
    wait_until(|| sidecar.pod().count("/health") >= 4);
    assert_eq!(sidecar.pod().count("/ready"), 1);
}

#[test]
fn a_server_that_is_in_use_is_not_handed_back_to_the_fleet() {
    let (server, sidecar) = (server(Config::new()), Sidecar::new());
    sidecar.pod().change("Allocated");
    sidecar.start();
    let agones = Agones::on_port(&server, sidecar.port).unwrap();
    assert!(agones.next_allocation(PROMPTLY).is_some());
    wait_until(|| sidecar.pod().count("/health") >= 2);
    assert_eq!(sidecar.pod().count("/ready"), 0);
}

#[test]
fn each_allocation_is_noticed_once_even_across_a_broken_watch() {
    let (_server, sidecar, agones) = ready(Config::new());
    for (name, breaks) in [("first", false), ("second", false), ("third", true)] {
        if breaks {
            sidecar.pod().watchers.clear();
        }
        sidecar.pod().allocate(json!({ "match": name }));
        sidecar.pod().change("Allocated");
        let allocation = agones.next_allocation(PROMPTLY).unwrap();
        assert_eq!(allocation.annotation("match"), Some(name));
        assert_eq!(allocation.label("agones.dev/fleet"), Some("arena"));
    }
    assert!(agones.next_allocation(Duration::from_millis(600)).is_none());
}

#[test]
fn health_pings_stop_while_the_workers_do_not_tick() {
    let (server, sidecar, _agones) = ready(Config::new().spare_workers(0));
    let opened = open(&server, "", Settings::server(1));
    let mut clients = [Client::join(&server, "")];
    play_to_the_start(&mut clients);
    opened.trouble.hangs.store(true, SeqCst);
    wait_until(|| !server.is_healthy());
    let pings = sidecar.pod().count("/health");
    sleep(Duration::from_millis(3200));
    // One may have been on its way.
    assert!(sidecar.pod().count("/health") <= pings + 1);
    opened.trouble.hangs.store(false, SeqCst);
    wait_until(|| sidecar.pod().count("/health") > pings + 1);
}

#[test]
fn shutdown_is_reported_only_when_drained_and_is_retried() {
    let (server, sidecar, agones) = ready(Config::new());
    let opened = open(&server, "", Settings::server(1).last_tick(Tick::new(200)));
    let mut clients = [Client::join(&server, "")];
    play_to_the_start(&mut clients);
    let pings = sidecar.pod().count("/health");
    thread::scope(|scope| {
        scope.spawn(|| agones.shut_down(&server, DEADLINE).unwrap());
        play_until(&mut clients, |clients| clients[0].confirmed() >= 150);
        assert!(sidecar.pod().count("/health") > pings, "a draining server is healthy");
        assert_eq!(sidecar.pod().count("/shutdown"), 0);
        sidecar.pod().outages = 4;
        play_to_the_end(&mut clients);
    });
    assert_agreement(&opened, &clients);
    assert_eq!(sidecar.pod().count("/shutdown"), 1);
}
