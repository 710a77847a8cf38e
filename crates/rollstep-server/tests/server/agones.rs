//! A server under Agones.

use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use rollstep::{Settings, Tick};
use rollstep_server::agones::Agones;
use rollstep_server::{Config, Server};
use serde_json::json;

use crate::sidecar::Sidecar;
use crate::support::*;

const GLANCE: Duration = Duration::from_millis(10);

fn ready(config: Config) -> (Server, Sidecar, Agones) {
    let (server, sidecar) = (server(config), Sidecar::new());
    sidecar.start();
    let agones = Agones::on_port(&server, sidecar.port).unwrap();
    wait_until(|| sidecar.pod().state == "Ready");
    assert_eq!(sidecar.pod().watches, 1, "it was ready before it could hear of an allocation");
    wait_until(|| sidecar.pod().free_matches() > Some(0));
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
    assert!(agones.next_allocation(DEADLINE).is_some());
    wait_until(|| sidecar.pod().count("/health") >= 2);
    assert_eq!(sidecar.pod().count("/ready"), 0);
}

#[test]
fn each_allocation_is_noticed_once_even_across_a_broken_watch() {
    let (_server, sidecar, agones) = ready(Config::new());
    for (name, breaks) in [("first", false), ("second", false), ("third", true)] {
        if breaks {
            sidecar.pod().watcher = None;
        }
        sidecar.pod().allocate_blindly(json!({ "match": name }));
        sidecar.pod().change("Allocated");
        let allocation = agones.next_allocation(DEADLINE).unwrap();
        assert_eq!(allocation.annotation("match"), Some(name));
        assert_eq!(allocation.label("agones.dev/fleet"), Some("arena"));
    }
    assert!(agones.next_allocation(Duration::from_millis(600)).is_none());
}

#[test]
fn one_watch_outlasts_a_long_silence_and_lines_that_make_no_sense() {
    let (_server, sidecar, agones) = ready(Config::new());
    // Longer than any time-out of the link.
    sleep(Duration::from_secs(32));
    sidecar.pod().send_line(r#"{"result": 7}"#);
    sidecar.pod().send_line("no JSON");
    assert!(sidecar.pod().allocate(json!({})));
    assert!(agones.next_allocation(DEADLINE).is_some());
    assert_eq!(sidecar.pod().watches, 1);
}

#[test]
fn a_watch_that_keeps_breaking_is_renewed_ever_more_slowly_and_nothing_is_offered_without_one() {
    let (_server, sidecar, _agones) = ready(Config::new());
    let began = Instant::now();
    for _ in 0..5 {
        wait_until(|| sidecar.pod().watcher.take().is_some());
    }
    assert!(began.elapsed() >= Duration::from_millis(250 + 500 + 1000 + 2000));
    wait_until(|| sidecar.pod().free_matches() == Some(0));
    wait_until(|| sidecar.pod().free_matches() == Some(500));
    assert_eq!(sidecar.pod().watches, 6);
}

#[test]
fn an_eager_matchmaker_fills_the_server_and_loses_no_allocation() {
    let (server, sidecar, agones) = ready(Config::new().max_matches(20));
    let mut granted = 0;
    thread::scope(|scope| {
        scope.spawn(|| {
            wait_until(|| {
                granted +=
                    usize::from(sidecar.pod().allocate(json!({ "match": granted.to_string() })));
                granted == 20
            });
        });
        for number in 0..20 {
            let allocation = agones.next_allocation(DEADLINE).unwrap();
            assert_eq!(allocation.annotation("match"), Some(&*number.to_string()));
            open(&server, &number.to_string(), Settings::server(1));
        }
    });
    assert!(agones.next_allocation(Duration::from_millis(1500)).is_none());
    assert!(!sidecar.pod().allocate(json!({})));
    server.close("7", "");
    wait_until(|| sidecar.pod().free_matches() == Some(1));
}

#[test]
fn no_room_is_reported_until_the_game_has_dealt_with_an_allocation() {
    let (_server, sidecar, agones) = ready(Config::new().max_matches(3));
    assert!(sidecar.pod().allocate(json!({})));
    for is_unread in [true, false] {
        sleep(Duration::from_millis(1500));
        assert_eq!(sidecar.pod().free_matches(), Some(0));
        assert_eq!(agones.next_allocation(GLANCE).is_some(), is_unread);
    }
    wait_until(|| sidecar.pod().free_matches() == Some(3));
    drop(agones);
    wait_until(|| sidecar.pod().free_matches() == Some(0));
}

#[test]
fn a_server_with_all_its_clients_reports_no_room() {
    let (server, sidecar, _agones) = ready(Config::new().max_clients(1));
    open(&server, "", Settings::server(1));
    wait_until(|| sidecar.pod().free_matches() == Some(499));
    play_until(&mut [Client::join(&server, "")], |_| sidecar.pod().free_matches() == Some(0));
}

#[test]
fn an_allocation_that_crosses_a_withdrawal_is_still_handed_over() {
    let (_server, sidecar, agones) = ready(Config::new());
    sidecar.pod().holds_labels = true;
    assert!(!agones.withdraw());
    sleep(Duration::from_millis(1200));
    assert!(!agones.withdraw() && sidecar.pod().allocate(json!({})));
    sidecar.pod().holds_labels = false;
    sleep(Duration::from_millis(200));
    assert!(!agones.withdraw());
    assert!(agones.next_allocation(DEADLINE).is_some() && agones.withdraw());
    assert!(agones.next_allocation(Duration::from_millis(1500)).is_none());
    assert!(!sidecar.pod().allocate(json!({})));
}

#[test]
fn a_sidecar_that_is_gone_holds_up_a_withdrawal_and_a_shutdown_for_5_seconds_each() {
    let (server, sidecar, agones) = ready(Config::new());
    sidecar.pod().outages = usize::MAX;
    let began = Instant::now();
    wait_until(|| agones.withdraw());
    assert!(began.elapsed() >= Duration::from_secs(5));
    let error = agones.shut_down(&server, Duration::ZERO).unwrap_err().to_string();
    assert!(error.contains("cannot tell Agones") && error.contains("503"), "{error}");
    assert!(began.elapsed() >= Duration::from_secs(10));
}

#[test]
fn a_line_of_the_watch_may_take_2_mib() {
    let (_server, sidecar, agones) = ready(Config::new());
    for (name, bytes) in [("too long", (2 << 20) + 1), ("fits", 2 << 20)] {
        let metadata = json!({ "annotations": { "agones.dev/last-allocated": name } });
        let state = json!({ "object_meta": metadata, "status": { "state": "Allocated" } });
        let line = json!({ "result": state }).to_string();
        let padding = " ".repeat(bytes - line.len());
        sidecar.pod().send_line(&format!("{{{padding}{}", &line[1..]));
    }
    let allocation = agones.next_allocation(DEADLINE).unwrap();
    assert_eq!(allocation.annotation("agones.dev/last-allocated"), Some("fits"));
}

#[test]
fn the_headers_of_an_answer_may_take_16_kib() {
    for (padding, fits) in [((16 << 10) - 50, true), (16 << 10, false)] {
        let (server, sidecar, agones) = ready(Config::new());
        sidecar.pod().header_padding = padding;
        assert_eq!(agones.shut_down(&server, Duration::ZERO).is_ok(), fits);
    }
}

#[test]
fn the_watch_waits_behind_1024_unread_allocations_and_loses_none() {
    let (_server, sidecar, agones) = ready(Config::new());
    for number in 0..1030 {
        sidecar.pod().allocate_blindly(json!({ "match": number.to_string() }));
    }
    wait_until(|| sidecar.pod().free_matches() == Some(0));
    sleep(Duration::from_millis(500));
    for number in 0..1030 {
        let allocation = agones.next_allocation(DEADLINE).unwrap();
        assert_eq!(allocation.annotation("match"), Some(&*number.to_string()));
    }
}

#[test]
fn a_call_that_is_not_answered_is_given_up_after_2_seconds() {
    let (server, silent) = (server(Config::new()), Sidecar::new());
    silent.listen();
    let (agones, began) = (Agones::on_port(&server, silent.port).unwrap(), Instant::now());
    assert!(agones.shut_down(&server, Duration::ZERO).is_err());
    // The third call is under way when the 5 s are over.
    assert!((6..30).contains(&began.elapsed().as_secs()), "{:?}", began.elapsed());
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
    assert_eq!(sidecar.pod().free_matches(), Some(0));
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
        assert!(!sidecar.pod().allocate(json!({})), "a draining server was allocated");
        sidecar.pod().outages = 4;
        play_to_the_end(&mut clients);
    });
    assert_agreement(&opened, &clients);
    assert_eq!(sidecar.pod().count("/shutdown"), 1);
}
