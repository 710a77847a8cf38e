use crate::network::{Event, MODES, Network, default_mode, dropped, ms};
use rollstep_net::Endpoint;

#[test]
fn a_joiner_may_start_long_before_its_host() {
    for mode in MODES {
        let mut net = Network::new(0, [mode(0), mode(1)]);
        net.cuts.insert((1, 0));
        net.at(1).connect(0);
        net.run(60_000);
        net.cuts.clear();
        net.run(400);
        assert_eq!(net.nodes[0].events, [net.connected(1, false)]);
        assert_eq!(net.nodes[1].events, [net.connected(0, true)]);
        assert!(net.talks(0, 1));
    }
}

#[test]
fn stop_connecting_silences_a_joiner() {
    let mut net = Network::new(0, [default_mode(0)]);
    net.at(0).connect(9);
    net.run(10);
    net.at(0).stop_connecting();
    net.run(1000);
    assert_eq!(net.log.len(), 1);
}

#[test]
fn two_addresses_of_a_host_give_one_connection_quickly_despite_loss() {
    for (mode, seed) in MODES.into_iter().flat_map(|mode| (0..100).map(move |seed| (mode, seed))) {
        let mut net = Network::new(seed, [mode(seed), mode(seed + 1)]);
        (net.loss_percent, net.jitter_ms) = (20, 40);
        net.nodes[0].addresses.push(100);
        for address in [0, 100, 404] {
            net.at(1).connect(address);
        }
        net.chat(1500, &[(0, 1)]);
        assert_eq!(net.nodes[1].events, [net.connected(0, true)], "seed {seed}");
        net.loss_percent = 0;
        net.run(5000);
        assert_eq!(net.nodes[0].events, [net.connected(1, false)], "seed {seed}");
        assert!(net.talks(0, 1), "seed {seed}");
        net.log.clear();
        net.run(1000);
        assert_eq!(net.log, []);
    }
}

#[test]
fn crossing_dials_give_one_connection() {
    for (mode, seed) in MODES.into_iter().flat_map(|mode| (0..100).map(move |seed| (mode, seed))) {
        let mut net = Network::star(mode, 3);
        (net.loss_percent, net.jitter_ms) = (20, seed);
        net.introduce(1, 2);
        net.run(seed % 5 * 10);
        net.introduce(2, 1);
        net.run(6000);
        net.loss_percent = 0;
        let dialled = net.nodes[1].events == [net.connected(2, true)];
        assert_eq!(net.nodes[1].events, [net.connected(2, dialled)], "seed {seed}");
        assert_eq!(net.nodes[2].events, [net.connected(1, !dialled)], "seed {seed}");
        assert!(net.talks(1, 2), "seed {seed}");
    }
}

#[test]
fn a_dial_takes_nobody_else_and_gives_up_after_30_seconds() {
    for mode in MODES {
        let mut net = Network::star(mode, 3);
        let contact = net.contact(2);
        net.nodes[2].endpoint = Endpoint::new(mode(99));
        assert!(net.at(1).dial(&contact).is_some());
        net.run(29_000);
        for goes_on in [true, false] {
            net.log.clear();
            net.run(1100);
            assert_eq!(!net.log.is_empty(), goes_on);
        }
        assert!(net.nodes.iter().all(|node| node.events.is_empty()));
    }
}

#[test]
fn a_stored_identity_comes_back_as_the_same_peer_even_to_a_full_host() {
    for mode in MODES {
        let mut net = Network::new(0, [mode(0).max_connections(1), mode(1)]);
        net.at(1).connect(0);
        net.run(200);
        let (event, stale) = (net.connected(1, false), net.intercept(1, 0, b"old"));
        let identity = net.at(1).identity().to_hex().parse().unwrap();
        net.nodes[1].endpoint = Endpoint::new(mode(77).identity(identity));
        net.nodes[1].addresses = vec![50];
        net.at(1).connect(0);
        net.run(200);
        assert_eq!(net.nodes[0].events, [event, event]);
        assert!(!net.deliver(&stale));
        assert!(net.talks(0, 1));
    }
}

#[test]
fn replayed_handshakes_never_connect() {
    for mode in MODES {
        let mut net = Network::star(mode, 2);
        let handshake = net.log.clone();
        for wait in [0, 6000, 30_000] {
            net.run(wait);
            for packet in &handshake {
                net.deliver(packet);
            }
            assert!(net.talks(0, 1));
        }
        assert!(net.nodes.iter().all(|node| node.events.is_empty()));
    }
}

#[test]
fn a_delayed_handshake_does_not_replace_a_later_one() {
    for mode in MODES {
        let mut net = Network::new(0, [mode(0), mode(1)]);
        net.at(1).connect(0);
        net.run(70);
        net.cuts.insert((1, 0));
        net.run(10);
        let finish = net.log.last().unwrap().clone();
        net.run(2100);
        net.cuts.clear();
        net.run(300);
        net.deliver(&finish);
        assert_eq!(dropped(net.at(0), "stale_handshake"), 1);
        assert_eq!(net.nodes[0].events, [net.connected(1, false)]);
        assert!(net.talks(0, 1));
    }
}

#[test]
fn closing_tells_the_other_side_once() {
    for mode in MODES {
        let mut net = Network::star(mode, 2);
        let host = net.id(0);
        net.log.clear();
        net.act(1, |it, _, mut out| it.close(host, &mut out));
        net.send(1, 0, b"too late");
        net.run(50);
        assert_eq!(net.log.len(), 3);
        assert_eq!(net.nodes[0].events, [Event::Closed { peer: net.id(1) }]);
        assert_eq!(net.nodes[0].endpoint.contact(net.id(1)), None);
    }
}

#[test]
fn a_run_repeats_from_its_seeds() {
    let run = || {
        let mut net = Network::star(default_mode, 3);
        net.introduce(1, 2);
        net.chat(500, &[(1, 2)]);
        assert_eq!(net.now, ms(700));
        net.log
    };
    assert_eq!(run(), run());
}
