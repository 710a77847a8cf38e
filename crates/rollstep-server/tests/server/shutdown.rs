//! Draining a server.

use std::thread;
use std::time::Duration;

use rollstep::{Settings, Tick};
use rollstep_server::{Config, Ending, Error, Match};

use crate::support::*;

#[test]
fn a_draining_server_admits_nobody_and_lets_its_matches_finish() {
    let server = server(Config::new());
    let settings = Settings::server(2).start_with(1).last_tick(Tick::new(240));
    let (running, lobby) = (open(&server, "on", settings), open(&server, "", Settings::server(2)));
    let mut clients = Vec::from(["on", ""].map(|name| Client::join(&server, name)));
    play_until(&mut clients, |clients| clients[0].confirmed() > 0 && server.stats().clients == 2);
    thread::scope(|scope| {
        scope.spawn(|| server.shut_down(DEADLINE));
        play_until(&mut clients, |clients| clients[1].is_over());
        let another = server.open(Match::new("new", Tally::default(), Settings::server(1)));
        assert!(matches!(another, Err(Error::ShuttingDown)), "{another:?}");
        clients.extend(["on", "new"].map(|name| Client::join(&server, name)));
        play_to_the_end(&mut clients);
    });
    assert_agreement(&running, &clients[..1]);
    assert_eq!(lobby.ending(), Ending::ShutDown);
    clients[1..].iter().for_each(|client| client.assert_told("shutting down"));
}

#[test]
fn the_deadline_closes_what_is_left_and_completes_its_replay() {
    let (server, folder) = (server(Config::new()), tempfile::tempdir().unwrap());
    let path = folder.path().join("endless.replay");
    let endless = open_with(&server, "", Settings::server(1), |plan| plan.record(&path));
    let mut clients = [Client::join(&server, "")];
    play_to_the_start(&mut clients);
    thread::scope(|scope| {
        scope.spawn(|| play_to_the_end(&mut clients));
        server.shut_down(Duration::from_millis(300));
        assert_eq!(endless.ending.try_recv(), Ok(Ending::ShutDown));
    });
    clients[0].assert_told("shutting down");
    let mut world = Tally::default();
    let mut replay = rollstep::files::open_replay(&path, &mut world).unwrap();
    while replay.step(&mut world).unwrap() {}
    assert!(!replay.is_cut_short() && replay.tick().get() >= clients[0].confirmed());
}

#[test]
fn a_replay_that_cannot_be_created_refuses_the_match() {
    let (server, folder) = (server(Config::new()), tempfile::tempdir().unwrap());
    let plan = Match::new("", Tally::default(), Settings::server(1));
    let error = server.open(plan.record(folder.path().join("missing/a"))).unwrap_err().to_string();
    assert!(error.contains("cannot record") && error.contains("missing"), "{error}");
    open(&server, "", Settings::server(1));
}

#[test]
fn dropping_a_server_tells_its_players() {
    let server = server(Config::new());
    let opened = open(&server, "", Settings::server(1));
    let mut clients = [Client::join(&server, "")];
    play_to_the_start(&mut clients);
    drop(server);
    assert_eq!(opened.ending.try_recv(), Ok(Ending::ShutDown));
    play_to_the_end(&mut clients);
    clients[0].assert_told("shutting down");
}
