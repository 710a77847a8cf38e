//! The `udp-peer` program, as separate processes on loopback.

use std::io::Write;
use std::net::UdpSocket;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Only a hang takes this long.
const DEADLINE: Duration = Duration::from_secs(90);

fn start(args: &[&str], presses: usize) -> Child {
    let mut child = Command::new(env!("CARGO_BIN_EXE_udp-peer"))
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(&b"\n".repeat(presses)).unwrap();
    child
}

/// Whether it succeeded, and the last thing that it said.
fn finish(mut child: Child) -> (bool, String) {
    let began = Instant::now();
    while child.try_wait().unwrap().is_none() && began.elapsed() < DEADLINE {
        sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.success(), text.lines().last().unwrap_or_default().to_owned())
}

#[test]
fn both_players_see_the_same_winner_in_either_mode() {
    for (mode, presses, winner) in [("lockstep", [200, 5], "host"), ("predict", [5, 200], "guest")]
    {
        let address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let players =
            [start(&["host", &address, mode], presses[0]), start(&["join", &address], presses[1])];
        let [host, guest] = players.map(finish);
        assert_eq!(host, guest);
        let (succeeded, verdict) = host;
        assert!(succeeded && verdict.starts_with(&format!("The {winner} wins")), "{verdict}");
        assert!(verdict.to_lowercase().contains(mode), "{verdict}");
    }
}

#[test]
fn bad_arguments_fail_and_name_the_cause() {
    for (args, cause) in [(["host", "localhost:0"], "usage"), (["join", "localhost"], "no port")] {
        let (succeeded, complaint) = finish(start(&args, 0));
        assert!(!succeeded && complaint.contains(cause), "{complaint}");
    }
}

#[test]
fn the_whole_game_is_under_80_lines() {
    assert!(include_str!("../src/main.rs").lines().count() < 80);
}
