//! All that has to be awaited: the relay, and handshakes.

use std::time::Duration;

use iroh::endpoint::{Connection, Incoming, NetReportConfig, presets};
use iroh::{Endpoint, EndpointAddr, EndpointId, RelayConfig, RelayMode, SecretKey, Watcher};
use iroh_relay::client::ConnectError;
use iroh_relay::tls::CaTlsConfig;
use n0_future::task::JoinSet;
use n0_future::time::{sleep, timeout};
use n0_future::{StreamExt, future};
use tokio::sync::mpsc;

use crate::{Relay, platform, quic};

const ALPN: &[u8] = b"rollstep/1";
/// A new handshake repeats itself sooner than one that has been backing off for this long.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_INCOMING: usize = 256;
const RELAY_TIMEOUT: Duration = Duration::from_secs(5);
const RELAY_ATTEMPTS: u32 = 4;
const RELAY_PAUSE: Duration = Duration::from_millis(500);
/// Closing a connection discards what it has not sent yet.
const LINGER: Duration = Duration::from_millis(50);
const CLOSE_TIMEOUT: Duration = Duration::from_millis(400);

pub(crate) enum Request {
    Dial(EndpointId),
    /// The last one, with the connections that may still hold goodbyes.
    Close(Vec<Connection>),
}

pub(crate) enum News {
    Online(bool),
    Connected(Connection),
    NoAnswer(EndpointId),
    /// The last one.
    Failed(String),
}

pub(crate) async fn run(
    secret: SecretKey,
    relay: Relay,
    requests: mpsc::Receiver<Request>,
    news: mpsc::Sender<News>,
) {
    let endpoint = match bind(secret, &relay).await {
        Ok(endpoint) => endpoint,
        Err(error) => return report(&news, News::Failed(format!("iroh: {error:#}"))).await,
    };
    let serving = future::or(dial(&endpoint, &relay, requests, &news), accept(&endpoint, &news));
    future::or(serving, watch_relay(&endpoint, &relay, &news)).await;
    _ = timeout(CLOSE_TIMEOUT, endpoint.close()).await;
}

/// The minimal preset contacts nobody but the relay that it is given.
async fn bind(secret: SecretKey, relay: &Relay) -> Result<Endpoint, iroh::endpoint::BindError> {
    let mut config = RelayConfig::from(relay.url.clone());
    config.auth_token = relay.token.clone();
    // Only a relay with TLS can tell a machine its public address.
    config.quic = config.quic.filter(|_| relay.url.scheme() == "https");
    let mut probes = NetReportConfig::default();
    probes.captive_portal_check = false;
    let builder = Endpoint::builder(presets::Minimal)
        .secret_key(secret)
        .alpns(vec![ALPN.to_vec()])
        .relay_mode(RelayMode::Custom(config.into()))
        .ca_tls_config(CaTlsConfig::embedded().with_extra_roots(relay.authorities.clone()))
        .net_report_config(probes)
        .transport_config(quic::config());
    platform::configure(builder).bind().await
}

async fn dial(
    endpoint: &Endpoint,
    relay: &Relay,
    mut requests: mpsc::Receiver<Request>,
    news: &mpsc::Sender<News>,
) {
    let mut dials = JoinSet::new();
    while let Some(request) = requests.recv().await {
        let id = match request {
            Request::Dial(id) => id,
            Request::Close(_open) => return sleep(LINGER).await,
        };
        let (endpoint, news) = (endpoint.clone(), news.clone());
        let address = EndpointAddr::new(id).with_relay_url(relay.url.clone());
        reap(&mut dials);
        dials.spawn(async move {
            let connected = timeout(HANDSHAKE_TIMEOUT, endpoint.connect(address, ALPN)).await;
            let connection = connected.ok().and_then(Result::ok);
            report(&news, connection.map_or(News::NoAnswer(id), News::Connected)).await;
        });
    }
}

async fn accept(endpoint: &Endpoint, news: &mpsc::Sender<News>) {
    let mut handshakes = JoinSet::new();
    while let Some(incoming) = endpoint.accept().await {
        reap(&mut handshakes);
        if handshakes.len() < MAX_INCOMING {
            handshakes.spawn(answer(incoming, news.clone()));
        }
    }
}

async fn answer(incoming: Incoming, news: mpsc::Sender<News>) {
    if let Ok(Ok(connection)) = timeout(HANDSHAKE_TIMEOUT, incoming.into_future()).await {
        report(&news, News::Connected(connection)).await;
    }
}

/// Nobody listens once the transport is being dropped.
async fn report(to: &mpsc::Sender<News>, news: News) {
    _ = to.send(news).await;
}

fn reap(tasks: &mut JoinSet<()>) {
    while future::now_or_never(tasks.join_next()).flatten().is_some() {}
}

/// Ends only if the relay can't be reached in the first place.
async fn watch_relay(endpoint: &Endpoint, relay: &Relay, news: &mpsc::Sender<News>) {
    let online = async {
        endpoint.online().await;
        Ok(())
    };
    if let Err(cause) = future::or(online, diagnose(endpoint, relay)).await {
        return report(news, News::Failed(format!("the relay {relay} {cause}"))).await;
    }
    let mut statuses = endpoint.home_relay_status().stream();
    while let Some(status) = statuses.next().await {
        report(news, News::Online(status.iter().any(|it| it.is_connected()))).await;
    }
}

/// iroh waits in silence for a relay that it has never reached, so this dials it to learn why.
async fn diagnose(endpoint: &Endpoint, relay: &Relay) -> Result<(), String> {
    // Under the endpoint's own key, this would take its place at the relay.
    let client = platform::relay_client(relay.url.clone(), SecretKey::generate())
        .tls_client_config(endpoint.tls_config().clone());
    let client = relay.token.iter().fold(client, |client, token| client.auth_token(token));
    let attempts = async {
        let mut result = Ok(());
        for _ in 0..RELAY_ATTEMPTS {
            sleep(RELAY_PAUSE).await;
            result = client.connect().await.map(drop);
            if result.is_ok() {
                break;
            }
        }
        result
    };
    match timeout(RELAY_PAUSE + RELAY_TIMEOUT, attempts).await {
        Ok(result) => result.map_err(|error| explain(&error, relay)),
        Err(_) => Err(format!("did not answer within {RELAY_TIMEOUT:?}")),
    }
}

fn explain(error: &ConnectError, relay: &Relay) -> String {
    match error {
        ConnectError::Handshake { .. } if relay.token.is_none() => {
            format!("refused this machine, which has no token: {error:#}")
        }
        ConnectError::Handshake { .. } => format!("refused the token: {error:#}"),
        _ => format!("can't be reached: {}", platform::cause(error)),
    }
}
