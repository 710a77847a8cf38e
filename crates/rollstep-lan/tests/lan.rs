//! These send multicast, so `.ci/run lan` runs them in a network namespace.

use std::thread::sleep;
use std::time::{Duration, Instant};

use mdns_sd::{ServiceDaemon, ServiceInfo};
use rollstep_lan::{Announcer, Error, Finder, Listing};

fn finder(game: &str) -> Finder {
    let routes = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(routes.lines().count() <= 1, "this is no namespace without routes");
    Finder::new(game).unwrap()
}

#[track_caller]
fn wait_for(finder: &mut Finder, is_right: impl Fn(&[Listing]) -> bool) -> Vec<Listing> {
    let deadline = Instant::now() + Duration::from_secs(20);
    loop {
        let matches = finder.matches().unwrap();
        if is_right(&matches) {
            return matches;
        }
        assert!(Instant::now() < deadline, "{matches:?}");
        sleep(Duration::from_millis(10));
    }
}

#[track_caller]
fn expect(finder: &mut Finder, expected: &[(&str, &str, usize)]) {
    wait_for(finder, |matches| {
        matches
            .iter()
            .map(|it| (&*it.name, &*it.address, it.free_slots))
            .eq(expected.iter().copied())
    });
}

/// Announces whatever it is given.
fn forge(daemon: &ServiceDaemon, instance: &str, properties: &[(&str, &str)]) {
    let host = format!("{instance}.local.");
    let service = ServiceInfo::new("_rollstep._udp.local.", instance, &host, (), 1, properties);
    let mut service = service.unwrap().enable_addr_auto();
    service.set_requires_probe(false);
    while daemon.register(service.clone()) == Err(mdns_sd::Error::Again) {
        sleep(Duration::from_millis(1));
    }
}

#[test]
#[ignore = "needs a network namespace"]
fn a_match_is_listed_for_its_own_game_as_it_changes_until_it_is_dropped() {
    let (mut early, mut other) = (finder("race 1"), finder("race 2"));
    let mut announcer = Announcer::new("race 1", "0.0.0.0:7000").unwrap();
    let name = "Zoë's race. No. 1 = fun";
    announcer.announce(name, 3).unwrap();
    expect(&mut early, &[(name, "127.0.0.1:7000", 3)]);
    let mut late = finder("race 1");
    for free in [3, 2, 3, 0] {
        announcer.announce(name, free).unwrap();
        expect(&mut late, &[(name, "127.0.0.1:7000", free)]);
    }
    for free in [1, 2, 1] {
        announcer.announce(name, free).unwrap();
        sleep(Duration::from_millis(300));
    }
    // Sooner than the record of 2 would run out.
    sleep(Duration::from_secs(3));
    assert_eq!(late.matches().unwrap()[0].free_slots, 1);
    // Longer than its records live.
    sleep(Duration::from_secs(12));
    assert_eq!(early.matches().unwrap().len(), 1);
    assert_eq!(other.matches().unwrap(), []);
    drop(announcer);
    expect(&mut late, &[]);
}

#[test]
#[ignore = "needs a network namespace"]
fn the_longest_texts_arrive_whole_and_longer_ones_are_errors() {
    let (game, name, invite) = ("g".repeat(200), "é".repeat(100), "0123456789".repeat(100));
    let mut finder = finder(&game);
    let mut announcer = Announcer::new(&game, &invite).unwrap();
    announcer.announce(&name, 64).unwrap();
    let error = announcer.announce(&format!("{name}!"), 1).unwrap_err();
    assert_eq!(error.to_string(), "the match's name has 201 bytes, and the limit is 200");
    expect(&mut finder, &[(&name, &invite, 64)]);

    assert!(matches!(Finder::new(&format!("{game}!")), Err(Error::TooLong { limit: 200, .. })));
    let announcer = |address: &str| Announcer::new(&game, address).unwrap_err();
    assert!(matches!(announcer(&format!("{invite}0")), Error::TooLong { limit: 1000, .. }));
    for address in ["", "two words", "0.0.0.0:0"] {
        assert_eq!(announcer(address), Error::Address);
    }
}

#[test]
#[ignore = "needs a network namespace"]
fn a_forged_listing_is_harmless_text_or_is_left_out() {
    let (mut finder, forger) = (finder("forged"), ServiceDaemon::new().unwrap());
    let game = ("game", "forged");
    forge(&forger, "a", &[game, ("name", "no address"), ("free", "1")]);
    forge(&forger, "b", &[game, ("name", "no number"), ("free", "-1"), ("at0", "here:1")]);
    forge(&forger, "c", &[game, ("name", "escape"), ("free", "1"), ("at0", "\x1b[2J")]);
    forge(&forger, "d", &[game, ("name", "\x1b[2Jclear\r\n"), ("free", "1"), ("at0", "here:1")]);
    expect(&mut finder, &[("[2Jclear", "here:1", 1)]);

    for number in 0..300 {
        forge(&forger, &format!("n{number}"), &[game, ("name", ""), ("free", "1"), ("at0", "x")]);
    }
    wait_for(&mut finder, |matches| matches.len() >= 256);
    sleep(Duration::from_secs(2));
    assert_eq!(finder.matches().unwrap().len(), 256);
    forger.shutdown().unwrap();
}
