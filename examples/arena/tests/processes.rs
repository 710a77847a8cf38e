//! The `arena` program, as separate processes on loopback.

#[path = "processes/congestion.rs"]
mod congestion;
#[path = "processes/serve.rs"]
mod serve;
#[path = "processes/views.rs"]
mod views;

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::UdpSocket;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// Only a hang takes this long.
const DEADLINE: Duration = Duration::from_secs(90);

struct Process {
    child: Child,
    lines: Receiver<String>,
    log: String,
    began: Instant,
}

struct Exit {
    code: Option<i32>,
    output: String,
    log: String,
}

impl Process {
    fn start(args: &str) -> Self {
        Self::start_in(Path::new("."), args)
    }

    fn start_in(folder: &Path, args: &str) -> Self {
        Self::spawn(Self::command(args).current_dir(folder))
    }

    fn command(args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_arena"));
        command.args(args.split_whitespace());
        command
    }

    fn spawn(command: &mut Command) -> Self {
        let mut child = command
            .env_remove("DISPLAY")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, lines) = channel();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        thread::spawn(move || {
            stderr.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        Self { child, lines, log: String::new(), began: Instant::now() }
    }

    /// Also returns the address that it listens on.
    fn host(args: &str) -> (Self, String) {
        let mut host = Self::start(&format!("host --bot --json --listen 127.0.0.1:0 {args}"));
        let address = host.address();
        (host, address)
    }

    fn address(&mut self) -> String {
        self.wait_for("listening on ").replace("listening on ", "")
    }

    fn join(address: &str, args: &str) -> Self {
        Self::start(&format!("join {address} --bot --json {args}"))
    }

    fn next_line(&mut self) -> Option<String> {
        let line = self.lines.recv_timeout(DEADLINE.saturating_sub(self.began.elapsed())).ok();
        assert!(self.began.elapsed() < DEADLINE, "the process hangs:\n{}", self.log);
        line.inspect(|line| self.log += &format!("{line}\n"))
    }

    fn wait_for(&mut self, text: &str) -> String {
        let found = std::iter::from_fn(|| self.next_line()).find(|line| line.contains(text));
        found.unwrap_or_else(|| panic!("no {text:?} in:\n{}", self.log))
    }

    fn exit(mut self) -> Exit {
        while self.next_line().is_some() {}
        let mut output = String::new();
        self.child.stdout.take().unwrap().read_to_string(&mut output).unwrap();
        Exit { code: self.child.wait().unwrap().code(), output, log: self.log.clone() }
    }

    fn summary(self) -> Value {
        let exit = self.exit();
        assert_eq!(exit.code, Some(0), "{}", exit.log);
        serde_json::from_str(exit.output.lines().last().unwrap()).unwrap()
    }

    #[track_caller]
    fn exits_with(self, code: i32, cause: &str) -> String {
        let exit = self.exit();
        assert!(
            exit.code == Some(code) && exit.log.contains(cause),
            "{:?}: {}",
            exit.code,
            exit.log
        );
        exit.log
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Waits for all to finish `ticks` ticks on one hash.
#[track_caller]
fn agree<const N: usize>(ticks: u64, processes: [Process; N]) -> [Value; N] {
    let summaries = processes.map(Process::summary);
    for summary in &summaries {
        assert_eq!((&summary["ticks"], &summary["hash"]), (&json!(ticks), &summaries[0]["hash"]));
        let count = |name: &str| summary["effects"][name].as_u64().unwrap();
        assert_eq!(count("shown"), count("confirmed") + count("cancelled"), "{summary}");
    }
    summaries
}

fn three_players(host: &str) -> [Process; 3] {
    let (host, address) = Process::host(&format!("--players 3 {host}"));
    [host, Process::join(&address, "--seed 2"), Process::join(&address, "--seed 3")]
}

#[test]
fn all_four_netcodes_agree() {
    let netcodes =
        ["mesh", "server"].map(|topology| ["lockstep", "predict"].map(|it| (topology, it)));
    let matches = netcodes.as_flattened().iter().map(|(topology, mode)| {
        (mode, three_players(&format!("--topology {topology} --mode {mode} --ticks 90")))
    });
    for (mode, processes) in matches.collect::<Vec<_>>() {
        for summary in agree(90, processes) {
            assert_eq!(summary["mode"], *mode);
            assert_eq!(summary["first_desync_tick"], Value::Null);
            assert!(summary["effects"]["confirmed"].as_u64() > Some(0), "{summary}");
            assert!(*mode == "predict" || summary["rollbacks"] == 0);
        }
    }
}

#[test]
fn laminar_carries_a_match_with_a_key() {
    let both = format!("--transport laminar --key {}", "1f".repeat(32));
    let (host, address) = Process::host(&format!("--topology mesh --ticks 30 {both}"));
    agree(30, [host, Process::join(&address, &both)]);
}

#[test]
fn a_guest_may_start_before_its_host() {
    let placeholder = UdpSocket::bind("127.0.0.1:0").unwrap();
    placeholder.set_read_timeout(Some(DEADLINE)).unwrap();
    let address = format!("localhost:{}", placeholder.local_addr().unwrap().port());
    let guest = Process::join(&address, "");
    placeholder.recv(&mut [0; 2048]).unwrap();
    let port = placeholder.local_addr().unwrap();
    drop(placeholder);
    // A process that another test is starting holds a copy of the socket for a moment.
    let began = Instant::now();
    while UdpSocket::bind(port).is_err() {
        assert!(began.elapsed() < DEADLINE, "the port stays taken");
        thread::sleep(Duration::from_millis(10));
    }
    agree(30, [Process::start(&format!("host --bot --json --listen {address} --ticks 30")), guest]);
}

#[test]
fn a_wrong_key_is_refused_and_the_match_goes_on() {
    let [right, wrong] = ["1f", "2e"].map(|byte| format!("--key {}", byte.repeat(32)));
    let (host, address) = Process::host(&format!("--ticks 30 {right}"));
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old"), "an earlier recording").unwrap();
    let refused = format!("join {address} --bot --record old {wrong}");
    Process::start_in(folder.path(), &refused).exits_with(1, "key");
    assert_eq!(fs::read(folder.path().join("old")).unwrap(), b"an earlier recording");
    agree(30, [host, Process::join(&address, &right)]);
}

#[test]
fn a_dedicated_server_repairs_switches_and_lets_latecomers_in() {
    let (mut host, address) = Process::host("--dedicated --players 3 --start-with 2 --ticks 200");
    let corrupt = Process::join(&address, "--corrupt-at 40 --delay 2");
    let switching = Process::join(&address, "--mode lockstep --switch-at 30 --delay auto");
    host.wait_for("joined");
    let [late, watching] = ["--drift", "--spectate"].map(|args| Process::join(&address, args));
    let [_, corrupt, switching, late, _] = agree(200, [host, corrupt, switching, late, watching]);
    assert_eq!(corrupt["first_desync_tick"], 40);
    assert_eq!(corrupt["desync_fields"][0], "monsters[17].hp");
    assert_eq!((&corrupt["repairs"], &corrupt["input_delay"]), (&json!(1), &json!(2)));
    assert_eq!((&switching["mode"], &switching["mode_switches"]), (&json!("predict"), &json!(1)));
    assert!(late["repairs"].as_u64() > Some(1), "{late}");
}

#[test]
fn the_others_finish_when_a_guest_is_killed() {
    let matches =
        ["mesh", "server"].map(|it| three_players(&format!("--topology {it} --ticks 120")));
    let survivors = matches.map(|[host, guest, mut victim]| {
        victim.wait_for("joined");
        drop(victim);
        [host, guest]
    });
    for processes in survivors {
        agree(120, processes);
    }
}

#[test]
fn the_guests_of_a_mesh_finish_when_the_host_is_killed() {
    let [host, mut first, mut second] = three_players("--topology mesh --ticks 120");
    first.wait_for("joined");
    second.wait_for("joined");
    drop(host);
    first.wait_for("is the host now");
    agree(120, [first, second]);
}

#[test]
#[cfg(unix)]
fn a_guest_that_is_told_to_stop_says_goodbye() {
    let (mut host, address) = Process::host("--ticks 36000");
    let mut guest = Process::join(&address, "");
    guest.wait_for("joined");
    let mut terminate = Command::new("sh");
    assert!(
        terminate.args(["-c", &format!("kill {}", guest.child.id())]).status().unwrap().success()
    );
    guest.exits_with(1, "stopped before");
    host.wait_for("player 1 left");
}

#[test]
fn guests_join_a_served_match_by_its_name() {
    let mut server = Process::start("serve --listen 127.0.0.1:0 --match a --match b --ticks 30");
    let address = server.address();
    agree(30, ["--match b"; 2].map(|args| Process::join(&address, args)));
}

#[test]
fn recordings_replay_to_the_hash_of_their_match() {
    let folder = tempfile::tempdir().unwrap();
    let start = |args: &str| Process::start_in(folder.path(), args);
    let mut host = start("host --bot --json --listen 127.0.0.1:0 --ticks 180 --record host.replay");
    let address = host.address();
    let guest =
        start(&format!("join {address} --bot --json --corrupt-at 40 --record guest.replay"));
    let [played, _] = agree(180, [host, guest]);
    for file in ["host.replay", "guest.replay"] {
        let replayed = start(&format!("replay {file} --json")).summary();
        assert_eq!((&replayed["ticks"], &replayed["hash"]), (&played["ticks"], &played["hash"]));
        assert_eq!(replayed["cut_short"], false);
        assert!(file == "guest.replay" || replayed["hashes_checked"] == 3, "{replayed}");
    }

    let mut bytes = fs::read(folder.path().join("host.replay")).unwrap();
    fs::write(folder.path().join("short"), &bytes[..bytes.len() - 1]).unwrap();
    start("replay short").exits_with(0, "cut short");
    fs::write(folder.path().join("as-text"), [&bytes[..], b"\r\n"].concat()).unwrap();
    start("replay as-text").exits_with(0, "warning: a line end");
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(folder.path().join("damaged"), bytes).unwrap();
    start("replay damaged").exits_with(1, "is damaged");
    start("replay absent").exits_with(1, "absent");
    start("host --bot --listen 127.0.0.1:0 --record absent/x").exits_with(1, "absent/x");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_stops_the_recording_and_not_the_match() {
    let (host, _) = Process::host("--players 1 --ticks 20 --record /dev/full");
    host.exits_with(0, "the recording stopped");
}

#[test]
fn bad_arguments_exit_with_2_and_name_the_cause() {
    for (args, cause) in [
        ("host --bot --topology ring", "--topology"),
        ("host --bot --topology mesh --players 17", "players is 17"),
        ("host --bot --players 2 --start-with 3", "start_with is 3"),
        ("host --bot --topology mesh --dedicated", "--topology server"),
        ("host --bot --monsters 100001", "--monsters"),
        ("host --bot --ticks 0", "--ticks"),
        ("host --bot --delay soon", "`auto`"),
        ("host --bot --listen 7000", "has no host"),
        ("join localhost --bot", "has no port"),
        ("join", "<ADDR>"),
        ("join ROLLSTEP1 cutshort --bot", "invite"),
        ("host --bot --relay ftp://localhost", "relay"),
        ("host --bot --relay localhost --listen localhost:0", "cannot be used with"),
    ] {
        Process::start(args).exits_with(2, cause);
    }
    let log = Process::start("host --bot --key c0ffee").exits_with(2, "64 hexadecimal digits");
    assert!(!log.contains("c0ffee"), "a mistyped key is still a secret");
}

#[test]
fn a_taken_port_exits_with_1() {
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    Process::start(&format!("host --bot --listen {address}")).exits_with(1, &address);
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_display_play_points_to_the_demo() {
    assert!(!Process::start("play").exits_with(1, "arena demo").contains("panicked"));
    assert_eq!(Process::start("play --json --ticks 20").summary()["ticks"], 20);
}
