//! Matches that panic, crawl or hang, beside one that doesn't.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rollstep::{Settings, Tick};
use rollstep_server::{Config, Ending, Server};

use crate::support::*;

/// Two players in the match that will go wrong, and then one in the sound match.
fn neighbours(server: &Server) -> (Opened, Opened, [Client; 3]) {
    let bad = open(server, "bad", Settings::server(2));
    let sound = open(server, "sound", Settings::server(1).last_tick(Tick::new(180)));
    let mut clients = ["bad", "bad", "sound"].map(|name| Client::join(server, name));
    play_to_the_start(&mut clients);
    (bad, sound, clients)
}

#[test]
fn a_match_that_panics_is_closed_and_its_players_are_told() {
    let server = server(Config::new());
    let (bad, sound, mut clients) = neighbours(&server);
    bad.trouble.panics.store(true, SeqCst);
    play_to_the_end(&mut clients);
    assert_eq!(bad.ending(), Ending::Panicked("a secret went wrong".to_owned()));
    for client in &clients[..2] {
        let note = "it crashed on the server".to_owned();
        assert_eq!(client.failure, Some(rollstep::Error::HostLeft(note)));
    }
    assert_agreement(&sound, &clients[2..]);
}

#[test]
fn a_hook_that_panics_takes_only_its_own_match() {
    let server = server(Config::new());
    let settings = Settings::server(1).last_tick(Tick::new(30));
    let bad = [
        open_with(&server, "admit", settings.clone(), |plan| plan.admit(|_| panic!("hook"))),
        open_with(&server, "update", settings.clone(), |plan| {
            plan.on_update(|update| assert!(update.session.tick().get() < 5, "hook"))
        }),
    ];
    open_with(&server, "finish", settings.clone(), |plan| plan.on_finish(|_| panic!("hook")));
    let mut clients = ["admit", "update", "finish"].map(|name| Client::join(&server, name));
    play_to_the_end(&mut clients);
    bad.iter().for_each(|bad| assert_eq!(bad.ending(), Ending::Panicked("hook".to_owned())));
    clients[1].assert_told("crashed");

    let (sound, mut clients) = (open(&server, "", settings), [Client::join(&server, "")]);
    play_to_the_end(&mut clients);
    assert_agreement(&sound, &clients);
}

#[test]
fn a_slow_match_is_closed_and_starves_nobody() {
    let server = server(Config::new().slow_limit(Duration::from_secs(2)));
    let (bad, sound, mut clients) = neighbours(&server);
    bad.trouble.step_millis.store(40, SeqCst);
    play_to_the_end(&mut clients);
    assert_eq!(bad.ending(), Ending::TooSlow);
    clients[0].assert_told("too slowly");
    assert_agreement(&sound, &clients[2..]);
}

#[test]
fn a_match_that_hangs_loses_its_worker_to_a_spare() {
    let server = server(Config::new().slow_limit(Duration::from_secs(2)));
    let (bad, sound, mut clients) = neighbours(&server);
    bad.trouble.hangs.store(true, SeqCst);
    play_until(&mut clients, |clients| clients[2].is_over());
    assert_agreement(&sound, &clients[2..]);
    assert_eq!(bad.ending(), Ending::TooSlow);
    assert!(server.is_healthy() && server.matches().is_empty());

    bad.trouble.hangs.store(false, SeqCst);
    play_to_the_end(&mut clients);
    clients[0].assert_told("too slowly");
    assert_eq!(server.stats().players, 0);
}
