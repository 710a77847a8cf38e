//! Getting in, and being told why not.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rollstep::{Error, Game, Key, Options, PeerId, Refusal, Settings, Status, Step};
use rollstep_sim::Simulation;
use rollstep_tests::Probe;
use serde::{Deserialize, Serialize};

use crate::setup::*;

/// Why a joiner with `joiner` options does not get into a match whose host has `host` options.
fn refusal(settings: Settings, host: Options, joiner: Options) -> Error {
    let mut sim = simulation(1, round_trip(100).loss(0.1));
    let host = sim.host(Probe::default(), settings, host).unwrap();
    let joiner = sim.join(Probe::default(), host, joiner).unwrap();
    let error = failure(&mut sim, joiner, secs(5));
    assert!(sim[host].is_running());
    error
}

#[test]
fn a_refusal_names_the_setting_that_differs() {
    let joiner = Options::new().expect(Settings::mesh(2).tick_rate(30));
    assert_eq!(
        refusal(Settings::mesh(2), Options::new(), joiner).to_string(),
        "the host refused: the setting tick_rate differs: 60 on the host, 30 here"
    );
}

#[test]
fn a_refusal_names_the_game_that_differs() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Versioned(u8);
    impl Game for Versioned {
        type Input = ();
        fn step(&mut self, _: &mut Step<Self>) {}
        fn identity(&self) -> String {
            format!("chess\n{}", self.0)
        }
    }
    let mut sim = Simulation::new(1);
    let host = sim.host(Versioned(1), Settings::mesh(2), Options::new()).unwrap();
    let joiner = sim.join(Versioned(2), host, Options::new()).unwrap();
    sim.run_for(secs(1));
    assert_eq!(
        sim[joiner].error.as_ref().unwrap().to_string(),
        "the host refused: the game differs: chess 1 on the host, chess 2 here"
    );
}

#[test]
fn a_full_match_says_so() {
    let full = Error::Refused(Refusal::Full);
    assert_eq!(refusal(Settings::mesh(1), Options::new(), Options::new()), full);
    assert_eq!(refusal(Settings::server(2), Options::new(), Options::new().players(2)), full);
    let closed = Settings::mesh(1).spectators(0);
    assert_eq!(refusal(closed, Options::new(), Options::new().spectate()), full);
}

#[test]
fn a_wrong_key_is_named_as_a_likely_cause() {
    let keyed = |digit: &str| Options::new().key(digit.repeat(64).parse::<Key>().unwrap());
    for joiner in [keyed("b"), Options::new()] {
        let error = refusal(Settings::mesh(2), keyed("a"), joiner).to_string();
        assert!(error.contains("key"), "{error}");
    }
}

#[test]
fn a_random_key_is_the_sessions_own_and_lets_in_only_those_who_are_told() {
    let mut sim = simulation(1, round_trip(100));
    let [host, other] = [(); 2].map(|()| {
        sim.host(Probe::default(), Settings::mesh(2), Options::new().random_key()).unwrap()
    });
    let key = sim[host].session.key().unwrap().clone();
    assert_ne!(Some(&key), sim[other].session.key());
    let stranger = sim.join(Probe::default(), host, Options::new()).unwrap();
    assert!(failure(&mut sim, stranger, secs(5)).to_string().contains("key"));
    let guest = sim.join(Probe::default(), host, Options::new().key(key)).unwrap();
    sim.run_for(secs(2));
    assert_eq!(sim[guest].session.status(), Status::Playing);
}

#[test]
fn a_joiner_that_expects_a_host_shows_its_ticket_to_no_other() {
    for is_impostor in [false, true] {
        let mut sim = simulation(1, round_trip(100).loss(0.1));
        let shown = Arc::new(AtomicBool::new(false));
        let noted = shown.clone();
        let options = Options::new().key(Key::from_bytes([7; 32]));
        let curious = options.clone().admit(move |applicant| {
            noted.fetch_or(applicant.ticket() == b"golden", Ordering::Relaxed);
            Ok(())
        });
        let [host, impostor] = [(); 2]
            .map(|()| sim.host(Probe::default(), Settings::mesh(2), curious.clone()).unwrap());
        let pasted = format!(" {}\r\n", sim[host].session.id()).to_uppercase();
        let options = options.ticket("golden").expect_host(pasted.parse().unwrap());
        let door = if is_impostor { impostor } else { host };
        let joiner = sim.join(Probe::default(), door, options).unwrap();
        sim.run_for(secs(4));
        assert_eq!(sim[joiner].error, is_impostor.then_some(Error::WrongHost));
        assert_eq!(shown.load(Ordering::Relaxed), !is_impostor);
    }
}

#[test]
fn a_pin_that_could_not_hold_is_an_error() {
    let id = "0123456789abcdef".repeat(2);
    for damaged in [&id[1..], &format!("{id}0"), &format!("+{}", &id[1..]), &id.replace('a', "g")] {
        let error = damaged.parse::<PeerId>().unwrap_err();
        assert_eq!(error.to_string(), "an id must be 32 hexadecimal digits");
    }
    let mut sim = simulation(1, round_trip(100));
    let host = sim.host(Probe::default(), Settings::mesh(2), Options::new()).unwrap();
    let options = Options::new().unencrypted().expect_host(id.parse().unwrap());
    let error = sim.join(Probe::default(), host, options).unwrap_err();
    assert!(error.to_string().contains("needs encryption"), "{error}");
}

#[test]
fn the_game_decides_who_joins() {
    let host = Options::new().admit(|applicant| match applicant.ticket() {
        b"golden" => Ok(()),
        _ => Err("no such ticket".to_owned()),
    });
    let error = refusal(Settings::server(2), host.clone(), Options::new().ticket("forged"));
    assert_eq!(error, Error::Refused(Refusal::Denied("no such ticket".to_owned())));

    let mut sim = simulation(1, round_trip(100));
    gather(&mut sim, Settings::server(2), 2, &host.ticket("golden"));
    finish(&mut sim, 2);
}

#[test]
fn a_guest_may_start_before_its_host() {
    let mut sim = simulation(1, round_trip(100));
    let host = sim.host(Probe::default(), Settings::mesh(2), Options::new()).unwrap();
    let guest = sim.join(Probe::default(), host, Options::new()).unwrap();
    sim.partition(&[host]);
    sim.run_for(secs(8));
    assert_eq!(sim[guest].session.status(), Status::Connecting);
    sim.heal();
    await_play(&mut sim, secs(2));
    finish(&mut sim, 2);
}

#[test]
fn a_link_that_dies_at_any_point_of_the_start_ends_in_a_reason() {
    for cut_at in (0..900).step_by(60) {
        each_netcode(2, |settings| {
            let mut sim = simulation(1, round_trip(100));
            let settings = settings.timeout(secs(1)).grace(secs(2)).tick_rate(10);
            let options = Options::new().patience(secs(3));
            let host = sim.host(Probe::default(), settings, options.clone()).unwrap();
            let guest = sim.join(Probe::default(), host, options).unwrap();
            sim.run_for(ms(cut_at));
            sim.partition(&[guest]);
            let error = failure(&mut sim, guest, secs(15));
            let is_apt =
                matches!(error, Error::NoAnswer { .. } | Error::HostLost | Error::NoMajority);
            assert!(is_apt, "{error}");
            sim.run_for(secs(1));
            let has_given_up =
                matches!(sim[host].error, Some(Error::TooFewPlayers { present: 1, .. }));
            assert!(has_given_up || progress(&mut sim, host, secs(1)) > 8, "{}", describe(&sim));
        });
    }
}

#[test]
fn the_lobby_counts_its_players_and_the_host_may_start_early() {
    let mut sim = simulation(1, round_trip(100));
    let host = sim.host(Probe::default(), Settings::mesh(4), Options::new()).unwrap();
    let guest = sim.join(Probe::default(), host, Options::new()).unwrap();
    sim.run_for(secs(2));
    for id in [host, guest] {
        assert!(matches!(sim[id].session.status(), Status::Lobby { present: 2, needed: 4, .. }));
    }
    assert_eq!(sim[guest].session.start(), Err(Error::NotHost));
    sim[host].session.start().unwrap();
    await_play(&mut sim, secs(2));
    finish(&mut sim, 2);
}
