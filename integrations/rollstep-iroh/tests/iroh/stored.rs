//! What games and players keep, and every later release must take. Never write it again.

use std::time::Duration;

use data_encoding::HEXLOWER;
use rollstep::determinism::encode;
use rollstep::transport::Udp;
use rollstep::{Error, Options, Session, Settings, Start, Status, Target};
use rollstep_iroh::{Invite, Relay};

use crate::support::*;

const IDENTITY: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
const KEY: &str = "e0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff";
/// From a host with those two, which met its players at this relay, under this address.
const INVITE: &str = "rollstep1afzg2qtzp6gvifil73oi7gfclm7sunjtdzhxpbrm5mt5qvw4x6jfql7dquwlx3q24ih5575bwcxziw7a4hrohzhf43t6r2pk5pwo33xp6dy7f47u6x3pp6hz7l57z7p674lgq5duoa5c6lzrgi3s4mbogaxdcortg44temibb5tg64rnn52xellqnrqxszlsomle4ttn";
const RELAY: &str = "http://127.0.0.1:37921";
const ADDRESS: &str = "726d42797f8d54150bfedc8f98a25b3f2a35331e4f77862ceb27d856dcbf9258";

/// Joins a host that has the stored key, with what the invite knows. The address would need a relay.
fn join(host: Options) -> Result<Status, Error> {
    let (socket, invite) = (Udp::bind("127.0.0.1:0").unwrap(), INVITE.parse::<Invite>().unwrap());
    let options = Target::<_, Invite>::amend(&&invite, Options::new());
    let mut guest =
        Session::join_with(Udp::bind("127.0.0.1:0").unwrap(), socket.local_addr(), options)?;
    let settings = Settings::mesh(2).start(Start::ByHand);
    let mut host = Session::host_with(socket, settings, host.key(KEY.parse().unwrap()))?;
    while guest.status() == Status::Connecting {
        host.update(&mut Tally::default())?;
        guest.update(&mut Tally::default())?;
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(guest.status())
}

#[test]
fn a_stored_invite_names_its_relay_and_its_address() {
    let invite: Invite = INVITE.parse().unwrap();
    assert_eq!(invite.relay(), &Relay::new(RELAY).unwrap().token(TOKEN).unwrap());
    let addresses = Target::<_, Invite>::addresses(&invite).unwrap();
    assert_eq!(HEXLOWER.encode(&encode(&addresses[0]).unwrap()), ADDRESS);
}

#[test]
fn a_stored_invite_leads_to_the_host_with_the_stored_identity_and_no_other() {
    let status = join(Options::new().identity(IDENTITY.parse().unwrap()));
    assert!(matches!(status, Ok(Status::Lobby { .. })), "{status:?}");
    assert_eq!(join(Options::new()), Err(Error::WrongHost));
}
