//! What a run has found.

use std::io::{self, Write};

use serde::Serialize;

use super::gauge::{Traffic, Usage};
use super::{Load, bots, host};

const IP_AND_UDP_HEADERS: u64 = 28;

#[derive(Serialize)]
pub(super) struct Figures {
    clients: usize,
    matches: usize,
    matches_in_agreement: usize,
    tick_lateness_p50_ms: f64,
    tick_lateness_p99_ms: f64,
    tick_lateness_max_ms: f64,
    late_input_percent: f64,
    round_trip_ms: f64,
    input_delay_ticks: f64,
    server_cpu_cores: f64,
    server_cpu_us_per_client_second: f64,
    bare_cpu_cores: f64,
    /// Per datagram, so that a side which fell behind does not look cheap.
    cpu_ratio_to_bare: f64,
    bots_cpu_cores: f64,
    /// With the worlds.
    memory_kb_per_client: Option<f64>,
    datagrams_per_client_second: f64,
    datagrams_from_client_second: f64,
    /// With IP and UDP headers.
    down_kb_per_client_second: f64,
    up_kb_per_client_second: f64,
}

impl Figures {
    pub(super) fn new(load: Load, host: &host::Report, bots: &bots::Report, bare: &Usage) -> Self {
        let (usage, clients) = (&host.usage, load.clients as f64);
        let per_client_second = |total: u64| total as f64 / clients / usage.time.as_secs_f64();
        let bandwidth = |traffic: Traffic| {
            per_client_second(traffic.bytes + traffic.datagrams * IP_AND_UDP_HEADERS) / 1e3
        };
        let [p50, p99, max] = host.lateness.map(|lateness| lateness.as_micros() as f64 / 1e3);
        Self {
            clients: load.clients,
            matches: load.matches(),
            matches_in_agreement: agreements(&host.hashes, &bots.hashes, load.players),
            tick_lateness_p50_ms: p50,
            tick_lateness_p99_ms: p99,
            tick_lateness_max_ms: max,
            late_input_percent: 100.0 * host.late_inputs as f64 / clients / load.ticks() as f64,
            round_trip_ms: host.round_trip.as_secs_f64() * 1e3,
            input_delay_ticks: bots.input_delay,
            server_cpu_cores: usage.cores(),
            server_cpu_us_per_client_second: usage.cores() * 1e6 / clients,
            bare_cpu_cores: bare.cores(),
            cpu_ratio_to_bare: usage.cpu_per_datagram() / bare.cpu_per_datagram(),
            bots_cpu_cores: bots.cores,
            memory_kb_per_client: host.memory_bytes.map(|bytes| bytes as f64 / 1e3 / clients),
            datagrams_per_client_second: per_client_second(usage.sent.datagrams),
            datagrams_from_client_second: per_client_second(usage.received.datagrams),
            down_kb_per_client_second: bandwidth(usage.sent),
            up_kb_per_client_second: bandwidth(usage.received),
        }
    }

    pub(super) fn matches_astray(&self) -> usize {
        self.matches - self.matches_in_agreement
    }

    /// Whether either side sent far fewer datagrams than it should.
    pub(super) fn was_starved(&self, load: Load) -> bool {
        let sent_by_client = self.datagrams_from_client_second / (1.0 - load.loss);
        self.datagrams_per_client_second.min(sent_by_client) < 0.9 * f64::from(load.send_rate)
    }

    /// Each with its label and its decimal places.
    fn rows(&self) -> [(&'static str, f64, usize); 19] {
        [
            ("clients", self.clients as f64, 0),
            ("matches", self.matches as f64, 0),
            ("matches in agreement", self.matches_in_agreement as f64, 0),
            ("tick lateness, median (ms)", self.tick_lateness_p50_ms, 2),
            ("tick lateness, p99 (ms)", self.tick_lateness_p99_ms, 2),
            ("tick lateness, worst (ms)", self.tick_lateness_max_ms, 2),
            ("late inputs (%)", self.late_input_percent, 2),
            ("round trip (ms)", self.round_trip_ms, 1),
            ("input delay (ticks)", self.input_delay_ticks, 1),
            ("server's CPU (cores)", self.server_cpu_cores, 3),
            ("  per client (µs/s)", self.server_cpu_us_per_client_second, 0),
            ("bare loop's CPU (cores)", self.bare_cpu_cores, 3),
            ("server over bare loop, per datagram", self.cpu_ratio_to_bare, 2),
            ("bots' CPU (cores)", self.bots_cpu_cores, 3),
            (
                "memory per client, with worlds (kB)",
                self.memory_kb_per_client.unwrap_or(f64::NAN),
                1,
            ),
            ("datagrams to a client (1/s)", self.datagrams_per_client_second, 1),
            ("datagrams from a client (1/s)", self.datagrams_from_client_second, 1),
            ("to a client, with headers (kB/s)", self.down_kb_per_client_second, 2),
            ("from a client, with headers (kB/s)", self.up_kb_per_client_second, 2),
        ]
    }
}

/// The matches that reached their end, with every bot in the server's state.
fn agreements(server: &[Option<u64>], bots: &[Option<u64>], players: usize) -> usize {
    let matches = server.iter().zip(bots.chunks(players));
    matches.filter(|&(hash, bots)| hash.is_some() && bots.iter().all(|bot| bot == hash)).count()
}

/// Prints a table with a column for each run. In JSON the first run holds the others.
pub(super) fn print(out: &mut impl Write, runs: &[Figures], json: bool) -> io::Result<()> {
    #[derive(Serialize)]
    struct Summary<'a> {
        #[serde(flatten)]
        first: &'a Figures,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        suite: &'a [Figures],
    }
    let Some((first, suite)) = runs.split_first() else { return Ok(()) };
    for (row, (label, ..)) in first.rows().into_iter().enumerate() {
        write!(out, "{label:<36}")?;
        for (_, value, places) in runs.iter().map(|run| run.rows()[row]) {
            write!(out, "{value:>10.places$}")?;
        }
        writeln!(out)?;
    }
    if json {
        writeln!(out, "{}", serde_json::to_string(&Summary { first, suite })?)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::agreements;

    #[test]
    fn a_match_agrees_only_if_it_ended_and_every_bot_has_its_hash() {
        let server = [Some(1), Some(2), Some(3), None, Some(5)];
        let bots = [Some(1), Some(1), Some(2), Some(9), Some(3), None, None, None, Some(5)];
        assert_eq!(agreements(&server, &bots, 2), 2);
    }
}
