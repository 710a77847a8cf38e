//! Getting in, and being told why not.

use rollstep::{Error, Game, Key, Options, Refusal, Settings, Status, Step};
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
