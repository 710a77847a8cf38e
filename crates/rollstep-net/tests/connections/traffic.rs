use crate::network::{MODES, Network, Packet, dropped, ms};
use rollstep_net::MAX_PAYLOAD;

#[test]
fn payloads_pass_up_to_the_limit() {
    for mode in MODES {
        let mut net = Network::star(mode, 2);
        for len in [0, MAX_PAYLOAD, MAX_PAYLOAD + 1] {
            net.send(1, 0, &vec![7; len]);
        }
        net.run(20);
        assert_eq!(net.nodes[0].payloads, [0, MAX_PAYLOAD].map(|len| (net.id(1), vec![7; len])));
        assert_eq!(dropped(net.at(1), "payload_too_large"), 1);
    }
}

#[test]
#[cfg(feature = "encryption")]
fn every_changed_bit_and_every_cut_is_dropped_and_counted() {
    let mut net = Network::star(MODES[0], 3);
    let packet = net.intercept(1, 0, b"secret");
    assert!(!packet.bytes.windows(6).any(|window| window == b"secret"));
    let len = packet.bytes.len();
    for index in 0..len * 9 {
        let mut changed = packet.clone();
        match index % 9 {
            8 => changed.bytes.truncate(index / 9),
            bit => changed.bytes[index / 9] ^= 1 << bit,
        }
        assert!(!net.deliver(&changed));
    }
    assert_eq!(net.at(0).drops().total(), len as u64 * 9);
    assert!(net.deliver(&packet));
}

#[test]
fn a_guest_cannot_speak_for_another_from_its_address_or_on_its_connection() {
    for mode in MODES {
        let mut net = Network::star(mode, 3);
        let victim = net.intercept(2, 0, b"");
        let mut packet = Packet { from: 2, ..net.intercept(1, 0, b"lie") };
        net.deliver(&packet);
        packet.bytes[..2].copy_from_slice(&victim.bytes[..2]);
        net.deliver(&packet);
        assert_eq!(net.nodes[0].payloads, [(net.id(1), b"lie".to_vec())]);
        assert_eq!(dropped(net.at(0), "forged"), 1);
    }
}

#[test]
fn a_datagram_arrives_once_unless_4096_overtook_it() {
    for mode in MODES {
        let mut net = Network::star(mode, 2);
        // Enough rounds for the counter on the wire to wrap.
        for _ in 0..5 {
            let packets: Vec<_> = (0..=4096).map(|_| net.intercept(1, 0, b"")).collect();
            assert!(packets[1..].iter().rev().all(|packet| net.deliver(packet)));
            assert!(packets.iter().all(|packet| !net.deliver(packet)));
        }
        assert_eq!(dropped(net.at(0), "replayed"), 5 * 4096);
    }
}

#[test]
fn a_datagram_that_was_overtaken_long_ago_is_dropped() {
    for mode in MODES {
        let mut net = Network::star(mode, 2);
        let [late, too_late] = [(); 2].map(|()| net.intercept(1, 0, b""));
        net.chat(450, &[(1, 0)]);
        assert!(net.deliver(&late));
        net.chat(650, &[(1, 0)]);
        assert!(!net.deliver(&too_late));
        assert_eq!(dropped(net.at(0), "replayed"), 1);
    }
}

#[test]
fn traffic_resumes_after_minutes_of_outage() {
    let cases = [(&[(1, 0)][..], 1), (&[(1, 0), (0, 1)], 1), (&[(1, 0), (0, 1)], 50)];
    for (mode, (cuts, address)) in MODES.into_iter().flat_map(|mode| cases.map(|it| (mode, it))) {
        let mut net = Network::star(mode, 2);
        net.cuts.extend(cuts);
        net.chat(200_000, &[(0, 1), (1, 0)]);
        net.cuts.clear();
        net.nodes[1].addresses = vec![address];
        net.chat(400, &[(0, 1), (1, 0)]);
        assert!(net.talks(0, 1));
        assert!(net.nodes.iter().all(|node| node.events.is_empty()));
    }
}

#[test]
fn a_peer_carries_on_from_a_new_address() {
    for mode in MODES {
        let mut net = Network::star(mode, 2);
        let late = net.intercept(1, 0, b"late");
        net.nodes[1].addresses = vec![50];
        net.chat(100, &[(1, 0)]);
        net.log.clear();
        assert!(net.deliver(&late));
        assert!(net.talks(0, 1));
        assert!(net.log.iter().all(|packet| packet.to != 1));
        assert!(net.nodes.iter().all(|node| node.events.is_empty()));
    }
}

#[test]
fn an_address_that_never_answers_gets_no_more_than_it_sent() {
    for mode in MODES {
        let mut net = Network::star(mode, 2);
        let mut received = 0;
        for _ in 0..20 {
            let packet = Packet { from: 666, ..net.intercept(1, 0, b"") };
            received += packet.bytes.len();
            net.deliver(&packet);
            net.chat(100, &[(0, 1)]);
            let sent: usize =
                net.log.iter().filter(|it| it.to == 666).map(|it| it.bytes.len()).sum();
            assert!(sent <= received);
        }
        assert!(net.log.iter().any(|packet| packet.to == 666));
        assert!(net.talks(0, 1));
    }
}

#[test]
fn steady_play_allocates_nothing_direct_or_relayed() {
    for mode in MODES {
        let mut net = Network::star(mode, 3);
        net.cuts.insert((1, 2));
        net.introduce(1, 2);
        net.run(1000);
        let (mut wire, mut payloads) = (Vec::with_capacity(16), 0);
        let post = |wire: &mut Vec<_>, from: u32, to: u32, bytes: &[u8]| {
            let mut copy = [0; 1200];
            copy[..bytes.len()].copy_from_slice(bytes);
            wire.extend(((from, to) != (1, 2)).then_some((from, to, copy, bytes.len())));
        };
        let allocations = allocation_counter::measure(|| {
            for now in (100..1100).map(|step| ms(step * 16)) {
                for (from, to) in [(0, 1), (1, 2), (2, 1)] {
                    let (peer, endpoint) = (net.id(to), net.at(from as usize));
                    let mut out = |&to: &u32, bytes: &[u8]| post(&mut wire, from, to, bytes);
                    endpoint.poll(now, &mut out);
                    endpoint.send(now, peer, &[1; 40], &mut out);
                }
                while let Some((from, at, bytes, len)) = wire.pop() {
                    let mut out = |&to: &u32, bytes: &[u8]| post(&mut wire, at, to, bytes);
                    let endpoint = net.at(at as usize);
                    payloads += endpoint.receive(now, &from, &bytes[..len], &mut out).iter().len();
                }
            }
        });
        assert_eq!((payloads, allocations.count_total), (3000, 0));
    }
}
