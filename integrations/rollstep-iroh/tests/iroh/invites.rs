use data_encoding::BASE32_NOPAD;
use proptest::prelude::*;
use rollstep::determinism::hash_bytes;
use rollstep::transport::Offline;
use rollstep::{Options, Session, Settings};
use rollstep_iroh::{Error, Invite, Iroh};

use crate::support::*;

/// For `https://relay.example.com`, with a token. Players have such texts, so it must go on parsing.
const INVITE: &str = "rollstep1agto2bjvkubp57czjvn4oetbto7p6ep5ccoe4j4wnvriyj4hz4yfstmjvtougvwgo4ln3bb6xigbzt7en64lccoxherxl5dgxphskanu557okgexmcbt3twi7alsranefaixezlmmf4s4zlymfwxa3dffzrw63ibav2g623fn3ivsvjt";

fn parse(text: &str) -> Result<String, Error> {
    text.parse::<Invite>().map(|invite| invite.to_string())
}

fn contents() -> Vec<u8> {
    let mut bytes = BASE32_NOPAD.decode(INVITE[9..].to_uppercase().as_bytes()).unwrap();
    bytes.truncate(bytes.len() - 4);
    bytes
}

/// An invite with any contents, and the right checksum.
fn forge(contents: &[u8]) -> String {
    let checksum = (hash_bytes(contents) as u32).to_le_bytes();
    format!("rollstep1{}", BASE32_NOPAD.encode(&[contents, &checksum].concat()))
}

#[test]
fn an_invite_survives_a_chat_program() {
    let wrapped = |separator: &str, width: usize| {
        let pieces = INVITE.as_bytes().chunks(width).map(|it| std::str::from_utf8(it).unwrap());
        pieces.collect::<Vec<_>>().join(separator)
    };
    for pasted in [
        format!(" \t{INVITE}\r\n"),
        INVITE.to_uppercase(),
        format!("R{}", &INVITE[1..]),
        wrapped("\r\n", 72),
        wrapped(" ", 4),
        wrapped("\n> ", 70),
        wrapped("-\n", 50),
        wrapped("\u{200b}", 20),
        wrapped("\u{ad}", 20),
        wrapped("\u{a0}", 1),
        format!("invite: {INVITE}"),
        format!("Ça va? «`{INVITE}`»."),
        format!("join us at {}\nbefore eight", wrapped("\n", 60)),
        format!("<https://rollstep1.example/play#{INVITE}>"),
    ] {
        assert_eq!(parse(&pasted).as_deref(), Ok(INVITE), "{pasted}");
    }
    let invite: Invite = INVITE.parse().unwrap();
    assert_eq!(invite.relay().to_string(), "https://relay.example.com");
}

#[test]
fn any_damage_is_an_error_that_says_so() {
    for at in 0..INVITE.len() {
        let (before, after) = (&INVITE[..at], &INVITE[at + 1..]);
        let changed = "a7b0-é".chars().filter(|&it| !INVITE[at..].starts_with(it));
        let changed = changed.map(|other| format!("{before}{other}{after}"));
        let grown = format!("{}{}", &INVITE[..=at], &INVITE[at..]);
        for damaged in changed.chain([before.to_owned(), format!("{before}{after}"), grown]) {
            match parse(&damaged) {
                Err(error) => assert!(error.to_string().contains("damaged"), "{error}"),
                Ok(read) => assert!(read == INVITE && damaged.ends_with(INVITE), "{damaged}"),
            }
        }
    }
}

#[test]
fn a_later_format_and_a_long_text_are_named() {
    assert_eq!(parse(&forge(&contents())).as_deref(), Ok(INVITE));
    assert_eq!(parse(&forge(&[2, 0, 0])), Err(Error::NewerInvite));
    assert_eq!(parse(&forge(&[contents(), vec![0]].concat())), Err(Error::DamagedInvite));
    assert_eq!(parse(&format!("{INVITE:4096}")).as_deref(), Ok(INVITE));
    assert_eq!(parse(&format!("{INVITE:4097}")), Err(Error::TextTooLong));
}

#[test]
fn an_invite_needs_a_key_and_shows_no_secret_in_a_log() {
    let server = RelayServer::start();
    let iroh = Iroh::open(&server.relay()).unwrap();
    let invite = |options| {
        let session = Session::<Tally, _>::host_with(Offline, Settings::mesh(1), options).unwrap();
        iroh.invite(&session).map(|invite| (invite, session.key().unwrap().to_hex()))
    };
    assert_eq!(invite(Options::new()), Err(Error::NoKey));
    let (invite, key) = invite(Options::new().random_key()).unwrap();
    assert_eq!(invite.to_string().parse().as_ref(), Ok(&invite));
    let log = format!("{invite:?} {iroh:?}");
    assert!(!log.contains(TOKEN) && !log.contains(&key[..8]), "{log}");
}

#[test]
fn an_invite_holds_the_key_and_the_identity() {
    let server = RelayServer::start();
    // They follow the version and the address.
    for (offset, expected) in [(33, "not the expected host"), (49, "key")] {
        let mut machines = vec![Machine::host(&server.relay(), Settings::mesh(2))];
        let digits = machines[0].invite()[9..].to_uppercase();
        let mut bytes = BASE32_NOPAD.decode(digits.as_bytes()).unwrap();
        bytes[offset] ^= 1;
        machines.push(Machine::join(&forge(&bytes[..bytes.len() - 4]), Options::new()));
        run_until(&mut machines, |it| it.session.is_host() || it.error.is_some());
        let error = machines[1].error.as_ref().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        cases: 2000,
        ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_parses_prints_as_the_same_invite(
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..4),
        around in any::<(String, String)>(),
    ) {
        let mut bytes = contents();
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        if let Ok(invite) = format!("{}{} {}", around.0, forge(&bytes), around.1).parse::<Invite>() {
            prop_assert_eq!(invite.to_string().parse(), Ok(invite));
        }
    }
}
