//! Dials the relay beside the endpoint, which does not say why it has never reached one.

use std::time::Duration;

use iroh::{Endpoint, SecretKey};
use iroh_relay::client::ConnectError;
use iroh_relay::protos::handshake::Error as Denial;
use n0_future::future;
use n0_future::time::{sleep, timeout};

use crate::{Relay, platform};

pub(crate) const PATIENCE: Duration = Duration::from_secs(5);
const ATTEMPTS: u32 = 4;
const PAUSE: Duration = Duration::from_millis(500);

/// An error names the relay and the cause.
pub(crate) async fn first_contact(endpoint: &Endpoint, relay: &Relay) -> Result<(), String> {
    let online = async {
        endpoint.online().await;
        Ok(())
    };
    let attempts = async {
        let mut result = Ok(());
        for _ in 0..ATTEMPTS {
            sleep(PAUSE).await;
            result = dial(endpoint, relay).await;
            if result.is_ok() {
                break;
            }
        }
        result
    };
    let cause = match timeout(PAUSE + PATIENCE, future::or(online, attempts)).await {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(ConnectError::Handshake { source: Denial::ServerDeniedAuth { .. }, .. })) => {
            let what =
                relay.token.as_ref().map_or("this machine, which has no token", |_| "the token");
            format!("refused {what}")
        }
        Ok(Err(error)) => platform::explain(&error),
        Err(_) => format!("did not answer within {PATIENCE:?}"),
    };
    Err(format!("the relay {relay} {cause}"))
}

pub(crate) async fn answers(endpoint: &Endpoint, relay: &Relay) -> bool {
    matches!(timeout(PATIENCE, dial(endpoint, relay)).await, Ok(Ok(())))
}

async fn dial(endpoint: &Endpoint, relay: &Relay) -> Result<(), ConnectError> {
    // Under the endpoint's own key, this would take its place at the relay.
    let client = platform::relay_client(relay.url.clone(), SecretKey::generate())
        .tls_client_config(endpoint.tls_config().clone());
    let client = relay.token.iter().fold(client, |client, token| client.auth_token(token));
    client.connect().await.map(drop)
}
