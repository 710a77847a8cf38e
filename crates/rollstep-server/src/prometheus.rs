//! An endpoint from which Prometheus reads the metrics.

use std::io;

use metrics_exporter_prometheus::{Matcher, PrometheusBuilder};

/// In seconds. Ticks at 60 and 30 Hz each have a bound of their own.
const BUCKETS: [f64; 12] =
    [0.000_05, 0.000_1, 0.000_25, 0.000_5, 0.001, 0.002, 0.004, 0.008, 0.016_7, 0.033_4, 0.1, 1.0];

/// Installs the process's recorder of metrics, and serves them over HTTP at `address` from a thread
/// of its own. Call it once, before [`Server::bind`](crate::Server::bind).
///
/// Anybody who reaches the address can read them.
pub fn serve(address: &str) -> io::Result<()> {
    let socket = rollstep::transport::resolve(address)?[0];
    PrometheusBuilder::new()
        .with_http_listener(socket)
        .set_buckets_for_metric(Matcher::Prefix("rollstep_tick".to_owned()), &BUCKETS)
        .and_then(PrometheusBuilder::install)
        .map_err(|error| io::Error::other(format!("cannot serve metrics on {address:?}: {error}")))
}
