//! `arena serve` and `arena load`.

#[allow(dead_code, reason = "the server's own tests use the rest")]
#[path = "../../../../crates/rollstep-server/tests/server/sidecar.rs"]
mod sidecar;

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use self::sidecar::Sidecar;
use crate::{DEADLINE, Process};

const SERVE: &str = "serve --json --listen 127.0.0.1:0 --workers 1 --players 1";

#[cfg(unix)]
#[test]
fn sigterm_lets_a_match_finish_or_cuts_it_at_the_deadline_and_its_replay_is_whole() {
    for (limits, is_played) in [("--ticks 150 --drain 60", true), ("--drain 1", false)] {
        let folder = tempfile::tempdir().unwrap();
        let args = format!("{SERVE} --match ../red --match blue --record replays {limits}");
        let mut server = Process::start_in(folder.path(), &args);
        let address = server.address();
        let player = Process::join(&address, "--match ../red");
        server.wait_for("joined");
        let signal = format!("kill -TERM {}", server.child.id());
        assert!(Command::new("sh").args(["-c", &signal]).status().unwrap().success());

        assert_eq!(server.summary()["matches_played"], u64::from(is_played));
        assert_eq!(folder.path().join("replays").read_dir().unwrap().count(), 1);
        let replay = Process::start_in(folder.path(), "replay replays/1.replay --json").summary();
        assert_eq!(replay["cut_short"], false);
        if is_played {
            assert_eq!(
                (&replay["ticks"], &replay["hash"]),
                (&json!(150), &player.summary()["hash"])
            );
        } else {
            player.exits_with(1, "the server is shutting down");
        }
    }
}

#[test]
fn under_agones_it_plays_the_allocated_matches_and_then_shuts_down() {
    let (sidecar, key) = (Sidecar::new(), "5a".repeat(32));
    let mut command = Process::command(&format!("{SERVE} --agones --ticks 60"));
    let mut server = Process::spawn(command.env("AGONES_SDK_HTTP_PORT", sidecar.port.to_string()));
    let address = server.address();
    server.wait_for("Agones is not hearing");
    sidecar.start();
    for (names, key) in [("red, blue", &*key), ("open", "")] {
        while !sidecar.pod().allocate(json!({ "arena/matches": names, "arena/key": key })) {
            assert!(server.began.elapsed() < DEADLINE, "it never had room");
            sleep(Duration::from_millis(10));
        }
    }

    Process::join(&address, "--match red").exits_with(1, "key");
    for name in ["red", "blue"] {
        assert_eq!(sidecar.pod().state, "Allocated");
        let summary = Process::join(&address, &format!("--match {name} --key {key}")).summary();
        assert_eq!(summary["ticks"], 60);
    }
    assert_eq!(Process::join(&address, "--match open").summary()["ticks"], 60);
    let log = server.exits_with(0, "shutting down");
    assert!(!log.contains(&key), "{log}");
    assert_eq!(sidecar.pod().state, "Shutdown");
}

#[test]
fn serve_names_what_is_wrong_with_its_arguments() {
    for (args, code, cause) in [
        ("--match a --match a", 2, "open already"),
        ("--start-with 2", 2, "start_with"),
        ("--max-matches 0", 2, "max_matches"),
        ("--key 12", 2, "--key"),
        ("--agones", 1, "AGONES_SDK_HTTP_PORT is not set"),
    ] {
        let mut command = Process::command(&format!("{SERVE} {args}"));
        Process::spawn(command.env_remove("AGONES_SDK_HTTP_PORT")).exits_with(code, cause);
    }
}

#[test]
fn load_plays_every_match_to_agreement_and_measures_it() {
    let summary = Process::start("load --clients 10 --players 4 --seconds 1 --json").summary();
    for (field, count) in [("clients", 10), ("matches", 3), ("matches_in_agreement", 3)] {
        assert_eq!(summary[field], count, "{summary}");
    }
    for field in ["server_cpu_cores", "tick_lateness_p99_ms", "cpu_ratio_to_bare"] {
        assert!(summary[field].as_f64() > Some(0.0), "{summary}");
    }
}

#[test]
fn load_reaches_agreement_with_predicting_bots_on_a_bad_link_at_a_lower_send_rate() {
    let link = "--predict --analog --lag 100 --loss 3 --send-rate 30 --ticks-per-update 2";
    let summary = Process::start(&format!("load --clients 8 --seconds 2 --json {link}")).summary();
    assert_eq!(summary["matches_in_agreement"], 1, "{summary}");
    assert!(summary["round_trip_ms"].as_f64() > Some(60.0), "{summary}");
    assert!(summary["datagrams_per_client_second"].as_f64() < Some(45.0), "{summary}");
}
