//! A stranger who has got hold of a host's address and the relay's token, but not the key.

use std::time::Duration;

use iroh::dns::DnsResolver;
use iroh::endpoint::{NetReportConfig, presets};
use iroh::{Endpoint, EndpointAddr, RelayConfig, RelayMode, RelayUrl};
use rollstep::determinism::Rng;
use rollstep::{Options, Settings, Target};
use rollstep_iroh::{Address, Invite};
use tokio::time::{sleep, timeout};

use crate::support::*;

async fn pester(url: RelayUrl, invite: Invite) {
    let addresses: Vec<Address> = invite.addresses().unwrap();
    let address = postcard::to_stdvec(&addresses[0]).unwrap();
    let host =
        EndpointAddr::new(postcard::from_bytes(&address).unwrap()).with_relay_url(url.clone());
    let relay = RelayConfig::new(url, None).with_auth_token(TOKEN);
    let endpoint = Endpoint::builder(presets::Minimal)
        .relay_mode(RelayMode::Custom(relay.into()))
        .dns_resolver(DnsResolver::builder().disable_fallback().build())
        .net_report_config(NetReportConfig::minimal());
    let (endpoint, mut rng) = (endpoint.bind().await.unwrap(), Rng::new(1));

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
    let mut machines = vec![Machine::host(&server.relay(), Settings::mesh(2))];
    let invite = machines[0].invite();
    machines.push(Machine::join(&invite, Options::new()));
    run_until(&mut machines, |it| it.is_playing_with(2));

    let stranger =
        server.runtime.spawn(pester(server.url.parse().unwrap(), invite.parse().unwrap()));
    run_until(&mut machines, |_| stranger.is_finished());
    server.runtime.block_on(stranger).unwrap();
    assert!(machines[0].session.drops().map(|(_, count)| count).sum::<u64>() > 100);
    assert_eq!(machines[0].session.peers().count(), 1);
    finish(&mut machines);
}
