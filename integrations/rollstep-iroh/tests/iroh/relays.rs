use std::net::TcpListener;

use rollstep::Settings;
use rollstep_iroh::{Error, Relay};

use crate::support::*;

fn failure(relay: &Relay) -> String {
    let mut machines = [Machine::host(relay, Settings::mesh(2))];
    run_until(&mut machines, |it| it.error.is_some());
    let error = machines[0].error.take().unwrap().to_string();
    assert!(error.contains(&format!("the relay {relay} ")), "{error}");
    error
}

#[test]
fn a_relay_that_is_down_or_silent_is_named() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let relay = Relay::new(&format!("http://{}", listener.local_addr().unwrap())).unwrap();
    let error = failure(&relay);
    assert!(error.ends_with("did not answer within 5s"), "{error}");
    drop(listener);
    let error = failure(&relay);
    assert!(error.contains("can't be reached"), "{error}");
}

#[test]
fn a_missing_or_wrong_token_is_named_and_not_quoted() {
    let server = RelayServer::start();
    let relay = Relay::new(&server.url).unwrap();
    let error = failure(&relay);
    assert!(error.contains("has no token"), "{error}");
    let error = failure(&relay.token("guessed").unwrap());
    assert!(error.contains("refused the token") && !error.contains("guessed"), "{error}");
}

#[test]
fn a_url_may_be_typed_in_the_usual_ways() {
    for text in ["relay.example", " HTTPS://Relay.Example/\n", "https://relay.example:443"] {
        assert_eq!(Relay::new(text).unwrap().to_string(), "https://relay.example");
    }
    for text in ["http://localhost:3340", "https://[2001:db8::1]:8443", "https://192.0.2.1"] {
        assert_eq!(Relay::new(text).unwrap().to_string(), text);
    }
}

#[test]
fn a_url_that_would_be_misread_is_an_error() {
    let of_length = |length: usize| format!("https://{}/", "a".repeat(length - 9));
    assert!(Relay::new(&of_length(200)).is_ok());
    for (text, problem) in [
        ("", "is malformed"),
        ("https://relay.example:port", "is malformed"),
        ("ftp://relay.example", "must begin with https://"),
        ("https://relay.example/games", "only a host and a port"),
        ("https://relay.example/?token=secret", "only a host and a port"),
        ("https://me:secret@relay.example", "only a host and a port"),
        (&of_length(201), "more than 200 bytes"),
    ] {
        let error = Relay::new(text).unwrap_err().to_string();
        assert!(error.contains(problem) && !error.contains("secret"), "{text}: {error}");
    }
}

#[test]
fn a_token_or_a_certificate_that_is_none_is_an_error() {
    let relay = || Relay::new("relay.example").unwrap();
    assert_eq!(relay().token(" abc\r\n"), relay().token("abc"));
    assert!(relay().token(&"x".repeat(256)).is_ok());
    for token in ["", "two words", "clé", &"x".repeat(257)] {
        assert_eq!(relay().token(token), Err(Error::Token));
    }
    let cut_short = b"-----BEGIN CERTIFICATE-----\nMIIB";
    for pem in [&b""[..], b"\x30\x82\x01", cut_short] {
        assert!(matches!(relay().trust(pem), Err(Error::Certificate(_))));
    }
}

#[test]
fn each_public_relay_fits_into_an_invite() {
    assert!(!Relay::public().is_empty());
    for relay in Relay::public() {
        assert_eq!(Relay::new(&relay.to_string()), Ok(relay));
    }
}
