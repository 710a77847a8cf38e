use crate::network::{Address, Event, MODES, Network, Packet, default_mode, dropped, ms};
use rollstep_net::{Config, Endpoint, Identity, Key, ParseSecretError, Refusal};
use rollstep_net::{Route, match_id, refuse, route};

fn key(byte: u8) -> Key {
    Key::from_bytes([byte; 32])
}

fn joiner_sees(host: Config, joiner: Config) -> Vec<Event> {
    let mut net = Network::new(0, [host, joiner]);
    net.at(1).connect(0);
    net.run(3000);
    let refused = matches!(net.nodes[1].events[..], [Event::Refused(_)]);
    assert_eq!(net.nodes[0].events.is_empty(), refused);
    net.nodes.remove(1).events
}

#[test]
fn each_refusal_names_its_cause_once() {
    for mode in MODES {
        for (host, joiner, reason) in [
            (mode(0).key(key(1)), mode(1).key(key(2)), Refusal::WrongKey),
            (mode(0).key(key(1)), mode(1), Refusal::WrongKey),
            (mode(0), mode(1).key(key(1)), Refusal::WrongKey),
            (mode(0).match_name("a"), mode(1).match_name("b"), Refusal::NoSuchMatch),
            (mode(0).max_connections(0), mode(1), Refusal::Full),
            (mode(0).connection_ids(5..5), mode(1), Refusal::Full),
        ] {
            assert_eq!(joiner_sees(host, joiner), [Event::Refused(reason)]);
        }
        let events = joiner_sees(mode(0).key(key(1)), mode(1).key(key(1)));
        assert!(matches!(events[..], [Event::Connected { .. }]));
    }
}

#[test]
#[cfg(feature = "encryption")]
fn encryption_on_one_side_is_refused() {
    let expected = [Event::Refused(Refusal::EncryptionMismatch)];
    assert_eq!(joiner_sees(MODES[0](0), MODES[1](1)), expected);
    assert_eq!(joiner_sees(MODES[1](0), MODES[0](1)), expected);
}

#[test]
fn another_version_is_refused_with_both_numbers() {
    let mut net = Network::new(0, [default_mode(0), default_mode(1)]);
    net.at(1).connect(0);
    net.run(10);
    for _hello_then_refusal in 0..2 {
        let mut packet = net.log.last().unwrap().clone();
        packet.bytes[4] = 7;
        net.deliver(&packet);
    }
    let events = &net.nodes[1].events[..];
    assert!(matches!(events, [Event::Refused(Refusal::Version { ours: 1, theirs: 7, .. })]));
}

#[test]
fn a_refused_joiner_gets_in_when_a_place_frees_up() {
    let mut net = Network::new(0, (0..3).map(|seed| default_mode(seed).max_connections(1)));
    for joiner in [1, 2] {
        net.at(joiner).connect(0);
        net.run(200);
    }
    net.act(1, |it, _, mut out| it.close_all(&mut out));
    net.run(2500);
    assert_eq!(net.nodes[2].events, [Event::Refused(Refusal::Full), net.connected(0, true)]);
}

#[test]
fn a_server_routes_and_refuses_without_state() {
    let host = default_mode(0).match_name("red").connection_ids(700..708);
    let mut net = Network::new(0, [host, default_mode(1).match_name("red")]);
    net.at(1).connect(0);
    net.run(10);
    let hello = net.log[0].bytes.clone();
    let bytes = refuse(&hello, Refusal::ShuttingDown).unwrap();
    assert_eq!(refuse(&bytes, Refusal::Full), None);
    net.deliver(&Packet { from: 0, to: 1, bytes });
    assert_eq!(net.nodes[1].events, [Event::Refused(Refusal::ShuttingDown)]);

    net.run(200);
    assert!(net.log.iter().all(|packet| route(&packet.bytes) == Route::Match(match_id("red"))));
    assert_ne!(match_id("red"), match_id("blue"));
    assert_eq!(route(&net.intercept(1, 0, b"").bytes), Route::Connection(700));
    assert_eq!(route(b"\xff\xffnot a handshake, though long enough"), Route::Junk);
}

#[test]
fn secrets_parse_as_pasted_and_never_show() {
    let hex = "ab".repeat(32);
    assert_eq!(key(0xab).to_hex(), hex);
    assert_eq!(format!(" \t{}\r\n", hex.to_uppercase()).parse(), Ok(key(0xab)));
    assert_eq!(hex[1..].parse::<Key>(), Err(ParseSecretError::Length(63)));
    assert_eq!(format!("{hex}0").parse::<Key>(), Err(ParseSecretError::Length(65)));
    assert_eq!("abé".parse::<Identity>(), Err(ParseSecretError::Digit(3)));

    let identity = Identity::from_bytes([0xab; 32]);
    let config = Config::new([0xab; 32]).key(key(0xab)).identity(identity.clone());
    let shown = format!("{identity:?} {config:?} {:?}", Endpoint::<Address>::new(config.clone()));
    assert!(!shown.contains("abab") && !shown.contains("171, 171"), "{shown}");
}

/// Takes a new joiner at `address` as far as the host's welcome, and returns whether that came.
fn half_open(net: &mut Network, address: Address) -> bool {
    let seed = 1 + net.log.len() as u64;
    net.nodes[1].endpoint = Endpoint::new(MODES[1](seed));
    net.nodes[1].addresses = vec![address];
    net.cuts.extend([(address, 0), (0, address)]);
    net.at(1).connect(0);
    net.act(1, |it, now, mut out| it.poll(now, &mut out));
    for _ in ["hello", "cookie", "hello"] {
        net.deliver(&net.log.last().unwrap().clone());
    }
    net.log.last().unwrap().from == 0
}

#[test]
fn a_cookie_is_good_for_10_to_20_seconds() {
    for (made, used, is_good) in
        [(0, 19_999, true), (0, 20_000, false), (9999, 19_999, true), (9999, 20_000, false)]
    {
        let mut net = Network::new(0, [0, 1].map(MODES[1]));
        net.now = ms(made);
        net.at(1).connect(0);
        net.act(1, |it, now, mut out| it.poll(now, &mut out));
        for _ in ["hello", "cookie"] {
            net.deliver(&net.log.last().unwrap().clone());
        }
        net.now = ms(used);
        net.deliver(&net.log[2].clone());
        let step = |index: usize| net.log[index].bytes[6];
        assert_eq!(step(3) != step(1), is_good, "made at {made} ms, used at {used} ms");
    }
}

#[test]
fn handshakes_are_limited_per_address_until_they_expire() {
    let mut net = Network::new(0, [0, 1].map(MODES[1]));
    assert!((0..8).all(|_| half_open(&mut net, 1)));
    net.run(4990);
    assert!(!half_open(&mut net, 1));
    assert_eq!(dropped(net.at(0), "handshake_limit"), 1);
    assert!(half_open(&mut net, 2));
    net.run(10);
    assert!(half_open(&mut net, 1));
}

#[test]
fn handshakes_are_limited_to_256_a_second() {
    let mut net = Network::new(0, [0, 1].map(MODES[1]));
    for _ in 0..2 {
        assert!((1..=256).all(|address| half_open(&mut net, address)));
        net.run(990);
        assert!(!half_open(&mut net, 257));
        net.run(10);
    }
}

#[test]
fn handshakes_wait_while_1024_events_are_unread() {
    let mut host = Endpoint::<Address>::new(MODES[1](0).max_connections(2000));
    let joins = |host: &mut Endpoint<Address>, address: Address| {
        let now = ms(u64::from(address) * 10);
        let mut joiner = Endpoint::<Address>::new(MODES[1](address.into()));
        let (mut request, mut answer) = (Vec::new(), Vec::new());
        joiner.connect(0);
        joiner.poll(now, &mut |_, bytes| request = bytes.to_vec());
        for _round_trip in 0..3 {
            host.receive(now, &address, &request, &mut |_, bytes| answer = bytes.to_vec());
            joiner.receive(now, &0, &answer, &mut |_, bytes| request = bytes.to_vec());
        }
        joiner.next_event().is_some()
    };
    assert!((1..=1024).all(|address| joins(&mut host, address)));
    assert!(!joins(&mut host, 1025));
    host.next_event();
    assert!(joins(&mut host, 1026));
}
