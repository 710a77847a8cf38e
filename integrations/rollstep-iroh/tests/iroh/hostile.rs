//! A stranger who has got hold of a host's address and the relay's token, but not the key.

use std::time::Duration;

use iroh::dns::DnsResolver;
use iroh::endpoint::{NetReportConfig, presets};
use iroh::{Endpoint, EndpointAddr, RelayConfig, RelayMode, RelayUrl};
use rollstep::determinism::Rng;
use rollstep::{Settings, Target, transport::Transport};
use rollstep_iroh::{Address, Invite};
use tokio::time::{sleep, timeout};

use crate::support::*;

/// An endpoint of its own, and the host's address.
async fn stranger(url: String, invite: String) -> (Endpoint, EndpointAddr) {
    let url: RelayUrl = url.parse().unwrap();
    let addresses: Vec<Address> = (&invite.parse::<Invite>().unwrap()).addresses().unwrap();
    let id = postcard::from_bytes(&postcard::to_stdvec(&addresses[0]).unwrap()).unwrap();
    let relay = RelayConfig::new(url.clone(), None).with_auth_token(TOKEN);
    let endpoint = Endpoint::builder(presets::Minimal)
        .relay_mode(RelayMode::Custom(relay.into()))
        .dns_resolver(DnsResolver::builder().disable_fallback().build())
        .net_report_config(NetReportConfig::minimal());
    (endpoint.bind().await.unwrap(), EndpointAddr::new(id).with_relay_url(url))
}

async fn pester(url: String, invite: String) {
    let ((endpoint, host), mut rng) = (stranger(url, invite).await, Rng::new(1));
    assert!(endpoint.connect(host.clone(), b"something else").await.is_err());
    let mut earlier = None;
    for _ in 0..10 {
        let connection = endpoint.connect(host.clone(), b"rollstep/1").await.unwrap();
        let patience = Duration::from_millis(20);
        assert!(
            timeout(patience, connection.open_uni()).await.is_err(),
            "streams would be buffered"
        );
        for _ in 0..200 {
            let length = rng.range(0..=connection.max_datagram_size().unwrap());
            let junk: Vec<_> = (0..length).map(|_| rng.next_u64() as u8).collect();
            connection.send_datagram(junk.into()).unwrap();
        }
        sleep(patience).await;
        // One peer can't hold more than one connection.
        if let Some(earlier) = earlier.replace(connection) {
            earlier.closed().await;
        }
    }
    endpoint.close().await;
}

#[test]
fn junk_streams_and_repeated_connections_do_not_disturb_a_match() {
    let server = RelayServer::start();
    let mut machines = playing_pair(&server, Settings::mesh(2));
    let invite = machines[0].invite();

    let stranger = server.runtime.spawn(pester(server.url.clone(), invite));
    run_until(&mut machines, |_| stranger.is_finished());
    server.runtime.block_on(stranger).unwrap();
    assert!(machines[0].session.drops().map(|(_, count)| count).sum::<u64>() > 100);
    assert_eq!(machines[0].session.peers().count(), 1);
    finish(&mut machines);
}

#[test]
fn a_connection_on_which_nothing_is_sent_is_closed_after_15_seconds() {
    let server = RelayServer::start();
    let mut host = Machine::host(&server.relay(), Settings::mesh(2));
    let (endpoint, address) = server.runtime.block_on(stranger(server.url.clone(), host.invite()));
    let connection = server.runtime.block_on(endpoint.connect(address, b"rollstep/1")).unwrap();
    let iroh = host.session.transport_mut();
    for (millis, stays_open) in [(0, true), (14_999, true), (15_000, false)] {
        let is_heard = (0..10_000).find_map(|_| {
            iroh.poll(Duration::from_millis(millis)).unwrap();
            std::thread::sleep(Duration::from_millis(2));
            if iroh.receive(&mut [0; 8]).unwrap().is_some() {
                return Some(true);
            }
            connection.send_datagram(vec![1].into()).err().map(|_| false)
        });
        assert_eq!(is_heard, Some(stays_open));
    }
}
