use crate::network::{Event, MODES, Mode, Network, default_mode, dropped};
use rollstep_net::MAX_PAYLOAD;

const BOTH_WAYS: &[(usize, usize)] = &[(1, 2), (2, 1)];
const CUTS: [&[(u32, u32)]; 3] = [&[(1, 2)], &[(2, 1)], &[(1, 2), (2, 1)]];

fn guests(mode: Mode, cuts: &[(u32, u32)]) -> Network {
    let mut net = Network::star(mode, 4);
    net.cuts.extend(cuts);
    net.introduce(1, 2);
    net.run(560);
    assert_eq!(net.nodes[1].events, [net.connected(2, true)]);
    assert_eq!(net.nodes[2].events, [net.connected(1, false)]);
    net
}

fn relayed(net: &Network) -> [bool; 2] {
    [(1, 2), (2, 1)].map(|(at, to)| net.nodes[at].endpoint.is_relayed(net.id(to)))
}

#[test]
fn steady_direct_play_sends_nothing_extra() {
    for mode in MODES {
        let mut net = guests(mode, &[]);
        net.log.clear();
        net.loss_percent = 5;
        net.chat(10_000, BOTH_WAYS);
        assert_eq!(net.log.len(), 2000);
        assert!(net.log.iter().all(|packet| packet.to != 0));
    }
}

#[test]
fn a_quiet_peer_is_not_mistaken_for_a_broken_path() {
    let mut net = guests(default_mode, &[]);
    net.log.clear();
    net.chat(5000, &[(1, 2)]);
    assert!(net.log.iter().all(|packet| packet.to != 0));
}

#[test]
fn expecting_a_dial_opens_a_nat() {
    let mut net = Network::star(default_mode, 3);
    net.at(0).allow_relaying(false);
    net.nodes.iter_mut().for_each(|node| node.behind_nat = true);
    let contact = net.contact(2);
    net.at(1).dial(&contact);
    net.run(1000);
    assert_eq!(net.nodes[1].events, []);
    assert!(dropped(net.at(0), "relay_denied") > 0);
    net.introduce(1, 2);
    net.run(300);
    assert!(net.talks(1, 2));
}

#[test]
fn guests_without_a_direct_path_are_relayed_until_one_appears() {
    for (mode, cuts) in MODES.into_iter().flat_map(|mode| CUTS.map(|cuts| (mode, cuts))) {
        let mut net = guests(mode, cuts);
        assert_eq!(relayed(&net), [true; 2]);
        net.send(1, 2, &[9; MAX_PAYLOAD]);
        net.run(40);
        assert_eq!(net.nodes[2].payloads, [(net.id(1), vec![9; MAX_PAYLOAD])]);
        assert_eq!(net.nodes[0].payloads, []);
        net.chat(2000, BOTH_WAYS);
        net.cuts.clear();
        net.chat(1100, BOTH_WAYS);
        assert_eq!(relayed(&net), [false; 2]);
        net.cuts.extend([(1, 0), (2, 0)]);
        assert!(net.talks(1, 2));
    }
}

#[test]
fn a_path_that_breaks_mid_match_falls_back_and_returns() {
    for (mode, cuts) in MODES.into_iter().flat_map(|mode| CUTS.map(|cuts| (mode, cuts))) {
        let mut net = guests(mode, &[]);
        for _ in 0..2 {
            net.chat(500, BOTH_WAYS);
            net.cuts.extend(cuts);
            net.chat(530, BOTH_WAYS);
            assert!(net.talks(1, 2));
            net.chat(1000, BOTH_WAYS);
            net.log.clear();
            net.chat(5000, BOTH_WAYS);
            let probes = net.log.iter().filter(|it| it.from != 0 && it.to != 0).count();
            assert!((5..=20).contains(&probes), "{probes}");
            net.cuts.clear();
            net.chat(1100, BOTH_WAYS);
            assert_eq!(relayed(&net), [false; 2]);
        }
        assert_eq!(net.nodes[1].events.len(), 1);
    }
}

#[test]
fn only_the_named_relay_is_listened_to() {
    let mut net = guests(default_mode, CUTS[2]);
    net.at(2).set_relay(None);
    net.chat(100, &[(1, 2)]);
    assert_eq!(net.nodes[2].payloads, []);
    assert!(dropped(net.at(2), "relay_denied") > 0);
}

#[test]
fn relaying_is_limited_to_a_burst_and_a_rate() {
    let mut net = guests(default_mode, CUTS[2]);
    net.run(1000);
    for (pause, allowed) in [(100, 1250), (0, 500)] {
        for _ in 0..=allowed {
            let packet = net.intercept(1, 2, b"small");
            net.deliver(&packet);
        }
        net.run(pause);
    }
    assert_eq!(dropped(net.at(0), "relay_limit"), 2);
}

#[test]
fn a_goodbye_reaches_relayed_peers_too() {
    let mut net = guests(default_mode, CUTS[2]);
    net.act(1, |it, _, mut out| it.close_all(&mut out));
    net.run(50);
    for node in [0, 2] {
        assert_eq!(net.nodes[node].events.last(), Some(&Event::Closed { peer: net.id(1) }));
    }
}
