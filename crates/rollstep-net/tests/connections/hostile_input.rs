use crate::network::{MODES, Network, Packet, dropped};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use rollstep_net::{Endpoint, Key, Refusal, Route, refuse, route};
use std::time::Duration;

#[test]
fn junk_from_500_addresses_leaves_no_state_and_is_not_amplified() {
    for mode in MODES {
        let mut net = Network::star(mode, 2);
        net.nodes.extend(Network::new(0, [2, 2, 2].map(mode)).nodes.pop());
        let mut samples: Vec<_> = net.log.iter().map(|packet| packet.bytes.clone()).collect();
        samples.extend([net.intercept(0, 1, b"reflected").bytes, vec![0; 1300]]);
        let (mut rng, now) = (ChaCha8Rng::seed_from_u64(1), net.now);
        let memory = allocation_counter::measure(|| {
            for index in 0..100_000 {
                let mut junk = samples[index % samples.len()].clone();
                let cut = rng.next_u32() as usize % junk.len();
                match rng.next_u32() % 3 {
                    0 => junk.truncate(cut),
                    1 => rng.fill_bytes(&mut junk[cut..]),
                    _ => {}
                }
                let (from, mut sent) = (1000 + rng.next_u32() % 500, 0);
                let mut out =
                    |&to: &u32, bytes: &[u8]| sent += usize::from(to == from) * bytes.len();
                assert_eq!(net.at(0).receive(now, &from, &junk, &mut out), None);
                assert!(sent <= junk.len());
            }
        });
        assert_eq!(memory.bytes_current, 0);
        assert!(net.at(0).drops().total() > 80_000);
        net.at(2).connect(0);
        net.run(200);
        assert_eq!(net.nodes[0].events, [net.connected(2, false)]);
        assert!(net.talks(0, 1) && net.talks(0, 2));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_a_key_only_if_it_spells_one(text in r"\PC{0,70}| ?[0-9a-fA-F]{63,65}\n?") {
        let digits = text.trim().to_lowercase();
        let spells_one = digits.len() == 64 && digits.chars().all(|it| it.is_ascii_hexdigit());
        let parsed = text.parse::<Key>().ok().map(|key| key.to_hex());
        prop_assert_eq!(parsed, spells_one.then_some(digits));
    }

    #[test]
    fn a_refusal_is_never_larger_than_its_request(step in 0..8u8, rest in vec(any::<u8>(), 0..40)) {
        let datagram = [&b"\xff\xffRS\x01\x00"[..], &[step], &rest].concat();
        prop_assert_eq!(route(&datagram) == Route::Junk, step == 7 || datagram.len() < 23);
        prop_assert!(refuse(&datagram, Refusal::Full).is_none_or(|it| it.len() <= datagram.len()));
    }

    #[test]
    fn a_meddler_on_the_path_forges_nothing_and_stops_nobody(script in vec(any::<u8>(), 0..400)) {
        crate::meddler::meddle(&script);
    }

    #[test]
    fn any_contact_is_dialled_or_counted(contact in vec(0..3u8, 15..20)) {
        let mut net = Network::new(0, [MODES[1](0)]);
        let peer = net.at(0).dial(&contact);
        prop_assert_eq!(net.at(0).expect(&contact), peer);
        net.run(500);
        prop_assert_eq!(dropped(net.at(0), "bad_contact"), if peer.is_some() { 0 } else { 2 });
    }

    #[test]
    #[cfg(feature = "encryption")]
    fn damaged_copies_of_live_datagrams_only_delay_a_connection(
        damage in vec(any::<(proptest::sample::Index, u8, bool)>(), 60),
    ) {
        let mut net = Network::star(MODES[0], 3);
        net.cuts.insert((1, 2));
        net.introduce(1, 2);
        net.at(2).connect(0);
        for (index, flip, cut) in damage {
            net.chat(10, &[(1, 2)]);
            let mut packet = net.log.last().unwrap().clone();
            let index = index.index(packet.bytes.len());
            packet.bytes[index] ^= flip;
            packet.bytes.truncate(if cut { index + 1 } else { usize::MAX });
            net.deliver(&packet);
        }
        net.run(12_000);
        prop_assert!(net.talks(0, 2) && net.talks(1, 2));
        prop_assert!(net.nodes[2].payloads.iter().all(|(_, it)| it == b"chat" || it.len() == 8));
    }

    /// Without encryption, the test can give an admitted peer's datagrams any kind and body.
    #[test]
    fn wrong_messages_from_an_admitted_peer_do_not_hurt_others(
        messages in vec((1..4u8, any::<bool>(), vec(0..4u8, 0..12), 0..3usize), 1..40),
    ) {
        let mut net = Network::star(MODES[1], 3);
        for (kind, to_victim, mut body, padding) in messages {
            if to_victim {
                body.splice(..0, net.id(2).to_bytes()[..8].iter().copied());
            }
            body.resize(body.len().max([0, 0, 1188][padding]), 0);
            let Packet { from, to, mut bytes } = net.intercept(1, 0, b"");
            if kind == 3 {
                let counter = u64::from(u16::from_le_bytes([bytes[2], bytes[3]]));
                body.splice(..0, counter.to_le_bytes());
            }
            bytes[3] |= kind << 6;
            bytes.splice(4..4, body);
            net.deliver(&Packet { from, to, bytes });
        }
        prop_assert!(net.talks(0, 2));
        prop_assert_eq!(net.nodes[2].payloads.len(), 1);
        prop_assert_eq!(&net.nodes[2].events, &[]);
    }
}

#[test]
fn a_contact_may_have_256_bytes() {
    let mut endpoint = Endpoint::<String>::new(MODES[1](0));
    for (len, fits) in [(256, true), (257, false)] {
        let address = "a".repeat(len - 19);
        let contact = postcard::to_stdvec(&([1u8; 16], Some(address))).unwrap();
        assert_eq!((contact.len(), endpoint.dial(&contact).is_some()), (len, fits));
    }
}

#[test]
fn an_address_that_makes_a_contact_too_long_is_left_out() {
    for (address_bytes, contact_bytes) in [(237, 256), (238, 17)] {
        let [mut host, mut joiner] = [0, 1].map(|seed| Endpoint::<String>::new(MODES[1](seed)));
        let (address, now) = ("a".repeat(address_bytes), Duration::ZERO);
        let (mut request, mut answer) = (Vec::new(), Vec::new());
        joiner.connect(String::new());
        joiner.poll(now, &mut |_, bytes| request = bytes.to_vec());
        for _round_trip in 0..3 {
            host.receive(now, &address, &request, &mut |_, bytes| answer = bytes.to_vec());
            joiner.receive(now, &String::new(), &answer, &mut |_, bytes| request = bytes.to_vec());
        }
        assert_eq!(host.contact(joiner.id()).unwrap().len(), contact_bytes);
    }
}

#[test]
fn a_datagram_may_have_1200_bytes() {
    let mut net = Network::new(0, [0, 1].map(MODES[1]));
    net.at(1).connect(0);
    net.run(10);
    // Another version's hello may have any length, and is answered with a refusal.
    for (len, is_answered) in [(1200, true), (1201, false)] {
        let (mut packet, sent) = (net.log[0].clone(), net.log.len());
        packet.bytes[4] = 7;
        packet.bytes.resize(len, 0);
        net.deliver(&packet);
        assert_eq!(net.log.len() > sent, is_answered, "{len} bytes");
    }
}

#[test]
fn a_connection_that_a_meddler_has_led_to_another_address_finds_back() {
    let mut script = [0; 155];
    script[136..=148].fill(255);
    for (at, byte) in [
        (0, 152),
        (1, 10),
        (2, 10),
        (38, 20),
        (50, 102),
        (55, 127),
        (70, 6),
        (128, 127),
        (132, 244),
        (154, 10),
    ] {
        script[at] = byte;
    }
    crate::meddler::meddle(&script);
}
