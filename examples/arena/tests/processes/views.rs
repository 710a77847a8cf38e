//! `--views`.

use serde_json::json;

use crate::Process;

#[test]
fn clients_need_no_flag_and_the_hosts_replay_has_the_whole_world() {
    let folder = tempfile::tempdir().unwrap();
    let args =
        "host --bot --json --listen 127.0.0.1:0 --views --players 3 --monsters 20000 --ticks 300";
    let mut host = Process::start_in(folder.path(), &format!("{args} --record all.replay"));
    let address = host.address();
    let clients =
        ["--switch-at 60", "--mode lockstep", "--spectate"].map(|it| Process::join(&address, it));
    let (host, [switcher, steady, spectator]) = (host.summary(), clients.map(Process::summary));
    for client in [&switcher, &steady, &spectator] {
        let count = |name: &str| client["effects"][name].as_u64().unwrap();
        assert_eq!((&client["ticks"], &client["repairs"]), (&json!(300), &json!(0)));
        assert!(
            count("confirmed") > 0 && count("shown") == count("confirmed") + count("cancelled")
        );
    }
    assert_eq!((&switcher["mode_switches"], &steady["rollbacks"]), (&json!(1), &json!(0)));
    // The world alone has 280 kB.
    assert!(host["bytes_sent"].as_u64().unwrap() < 200_000, "{host}");
    let replay = Process::start_in(folder.path(), "replay all.replay --json").summary();
    assert_eq!(replay["hash"], host["hash"]);
}

#[test]
fn a_server_of_many_matches_has_them_too() {
    let args = "serve --json --listen 127.0.0.1:0 --players 1 --match red --ticks 120 --views";
    let folder = tempfile::tempdir().unwrap();
    let mut server = Process::start(args);
    let args = format!("join {} --bot --json --match red --record own.replay", server.address());
    let exit = Process::start_in(folder.path(), &args).exit();
    assert!(exit.output.contains(r#""ticks":120"#), "{}", exit.output);
    assert!(exit.log.contains("in a match with views, only the server"), "{}", exit.log);
}

#[test]
fn a_mesh_cannot_have_them() {
    Process::start("host --bot --views --topology mesh").exits_with(2, "views need a server");
}
