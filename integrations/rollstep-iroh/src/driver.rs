//! The task that owns the endpoint, and does all that has to be awaited.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use iroh::endpoint::{BindError, Connection, Incoming, NetReportConfig, presets};
use iroh::{Endpoint, EndpointAddr, EndpointId, RelayConfig, RelayMode, SecretKey, Watcher};
use iroh_relay::tls::CaTlsConfig;
use n0_future::task::JoinSet;
use n0_future::time::{sleep, timeout};
use n0_future::{StreamExt, future};
use tokio::sync::mpsc;

use crate::{Relay, platform, probe, quic};

const ALPN: &[u8] = b"rollstep/1";
/// A new handshake repeats itself sooner than one that has been backing off for this long.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_INCOMING: usize = 256;
const OUTAGE_PROBE_INTERVAL: Duration = Duration::from_secs(1);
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
    /// All connections and dials have ended.
    Restarted,
    /// The last one.
    Failed(String),
}

pub(crate) struct Driver {
    pub(crate) secret: SecretKey,
    pub(crate) relay: Relay,
    pub(crate) news: mpsc::Sender<News>,
    /// Whether the transport would rather have the relay back than keep its direct paths.
    pub(crate) needs_relay: Arc<AtomicBool>,
}

impl Driver {
    pub(crate) async fn run(self, mut requests: mpsc::Receiver<Request>) {
        let mut is_first = true;
        loop {
            let endpoint = match self.bind().await {
                Ok(endpoint) => endpoint,
                Err(error) => return report(&self.news, News::Failed(format!("{error:#}"))).await,
            };
            let ending = tokio::select! {
                () = self.dial(&endpoint, &mut requests) => None,
                () = self.accept(&endpoint) => None,
                () = self.report_status(&endpoint) => None,
                () = self.until_stuck(&endpoint) => Some(News::Restarted),
                Err(cause) = probe::first_contact(&endpoint, &self.relay), if is_first => {
                    Some(News::Failed(cause))
                }
            };
            _ = timeout(CLOSE_TIMEOUT, endpoint.close()).await;
            match ending {
                Some(News::Restarted) => report(&self.news, News::Restarted).await,
                Some(failure) => return report(&self.news, failure).await,
                None => return,
            }
            is_first = false;
        }
    }

    /// The minimal preset contacts nobody but the relay that it is given.
    async fn bind(&self) -> Result<Endpoint, BindError> {
        let relay = &self.relay;
        let mut config = RelayConfig::from(relay.url.clone());
        config.auth_token = relay.token.clone();
        // Only a relay with TLS can tell a machine its public address.
        config.quic = config.quic.filter(|_| relay.url.scheme() == "https");
        let mut probes = NetReportConfig::default();
        probes.captive_portal_check = false;
        let builder = Endpoint::builder(presets::Minimal)
            .secret_key(self.secret.clone())
            .alpns(vec![ALPN.to_vec()])
            .relay_mode(RelayMode::Custom(config.into()))
            .ca_tls_config(CaTlsConfig::embedded().with_extra_roots(relay.authorities.clone()))
            .net_report_config(probes)
            .transport_config(quic::config());
        platform::configure(builder).bind().await
    }

    async fn dial(&self, endpoint: &Endpoint, requests: &mut mpsc::Receiver<Request>) {
        let mut dials = JoinSet::new();
        while let Some(request) = requests.recv().await {
            let id = match request {
                Request::Dial(id) => id,
                Request::Close(_open) => return sleep(LINGER).await,
            };
            let (endpoint, news) = (endpoint.clone(), self.news.clone());
            let address = EndpointAddr::new(id).with_relay_url(self.relay.url.clone());
            reap(&mut dials);
            dials.spawn(async move {
                let connected = timeout(HANDSHAKE_TIMEOUT, endpoint.connect(address, ALPN)).await;
                let connection = connected.ok().and_then(Result::ok);
                report(&news, connection.map_or(News::NoAnswer(id), News::Connected)).await;
            });
        }
    }

    async fn accept(&self, endpoint: &Endpoint) {
        let mut handshakes = JoinSet::new();
        while let Some(incoming) = endpoint.accept().await {
            reap(&mut handshakes);
            if handshakes.len() < MAX_INCOMING {
                handshakes.spawn(answer(incoming, self.news.clone()));
            }
        }
    }

    async fn report_status(&self, endpoint: &Endpoint) {
        let mut changes = endpoint.home_relay_status().stream();
        while changes.next().await.is_some() {
            report(&self.news, News::Online(is_online(endpoint))).await;
        }
    }

    /// Ends when the relay is back from an outage, and iroh has not noticed. It waits ever longer
    /// between its attempts, up to half a minute, and only a new endpoint cuts that short.
    async fn until_stuck(&self, endpoint: &Endpoint) {
        // With UDP blocked, getting online takes 3 s even if all is well.
        _ = timeout(probe::PATIENCE, endpoint.online()).await;
        let is_wanted = || !is_online(endpoint) && self.needs_relay.load(Ordering::Relaxed);
        let mut was_wanted = false;
        loop {
            sleep(OUTAGE_PROBE_INTERVAL).await;
            // A short outage is over sooner without a new endpoint.
            if was_wanted
                && is_wanted()
                && probe::answers(endpoint, &self.relay).await
                && is_wanted()
            {
                return;
            }
            was_wanted = is_wanted();
        }
    }
}

fn is_online(endpoint: &Endpoint) -> bool {
    endpoint.home_relay_status().get().iter().any(|status| status.is_connected())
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
