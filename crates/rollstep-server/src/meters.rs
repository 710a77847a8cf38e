//! What the server counts. `docs/metrics.md` lists it.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};

use metrics::{Counter, Gauge, Histogram, Unit};

use crate::Ending;

/// A server's size now, and its traffic since it began. Bytes leave out the IP and UDP headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Open matches, lobbies included.
    pub matches: usize,
    /// Players in them.
    pub players: usize,
    /// Machines in them, spectators included.
    pub clients: usize,
    /// Datagrams sent.
    pub datagrams_sent: u64,
    /// Bytes sent.
    pub bytes_sent: u64,
    /// Datagrams received, junk included.
    pub datagrams_received: u64,
    /// Bytes received, junk included.
    pub bytes_received: u64,
}

/// Why the port dropped a datagram. A match's session has reasons of its own.
#[derive(Clone, Copy)]
pub(crate) enum Dropped {
    Malformed,
    UnknownConnection,
    UnknownMatch,
    QueueFull,
    SendFailed,
}

const DROP_LABELS: [&str; Dropped::SendFailed as usize + 1] =
    ["malformed", "unknown_connection", "unknown_match", "queue_full", "send_failed"];

/// A gauge that can be read back.
pub(crate) struct Level(AtomicI64, Gauge);

impl Level {
    fn new(name: &'static str, help: &'static str) -> Self {
        metrics::describe_gauge!(name, help);
        Self(AtomicI64::new(0), metrics::gauge!(name))
    }

    /// Changes one contribution to the level.
    pub(crate) fn shift(&self, old: usize, new: usize) {
        let change = new as i64 - old as i64;
        if change != 0 {
            self.0.fetch_add(change, Relaxed);
            self.1.increment(change as f64);
        }
    }

    pub(crate) fn get(&self) -> usize {
        usize::try_from(self.0.load(Relaxed)).unwrap_or(0)
    }
}

pub(crate) struct Traffic {
    datagrams: (AtomicU64, Counter),
    bytes: (AtomicU64, Counter),
}

impl Traffic {
    fn new(direction: &'static str) -> Self {
        let total = |name, help| (AtomicU64::new(0), labelled(name, help, "direction", direction));
        Self {
            datagrams: total("rollstep_datagrams_total", "Datagrams through the port"),
            bytes: total("rollstep_bytes_total", "Bytes of UDP payload through the port"),
        }
    }

    pub(crate) fn add(&self, datagrams: u64, bytes: u64) {
        for ((total, counter), amount) in [(&self.datagrams, datagrams), (&self.bytes, bytes)] {
            if amount > 0 {
                total.fetch_add(amount, Relaxed);
                counter.increment(amount);
            }
        }
    }
}

/// No label holds a match's name: it comes from outside, and each would be a new series.
pub(crate) struct Meters {
    pub(crate) matches: Level,
    pub(crate) players: Level,
    pub(crate) clients: Level,
    pub(crate) held_workers: Level,
    pub(crate) sent: Traffic,
    pub(crate) received: Traffic,
    pub(crate) tick_time: Histogram,
    pub(crate) tick_lateness: Histogram,
    pub(crate) slow_ticks: Counter,
    pub(crate) late_inputs: Counter,
    pub(crate) repairs: Counter,
    /// What a peer sent on a good connection, but should not have.
    pub(crate) violations: Counter,
    /// In the order of [`rollstep::Session::drops`].
    pub(crate) session_drops: Vec<Counter>,
    port_drops: [Counter; DROP_LABELS.len()],
    endings: [Counter; Ending::LABELS.len()],
}

impl Meters {
    pub(crate) fn new() -> Self {
        let drops =
            |reason| labelled("rollstep_drops_total", "Dropped datagrams", "reason", reason);
        let session_reasons = rollstep_net::Drops::default().iter();
        Self {
            matches: Level::new("rollstep_matches", "Open matches"),
            players: Level::new("rollstep_players", "Players in the matches"),
            clients: Level::new("rollstep_clients", "Machines in the matches"),
            held_workers: Level::new("rollstep_held_workers", "Workers that a match holds up"),
            sent: Traffic::new("sent"),
            received: Traffic::new("received"),
            tick_time: seconds("rollstep_tick_seconds", "How long a match's update took"),
            tick_lateness: seconds("rollstep_tick_lateness_seconds", "How late an update began"),
            slow_ticks: counter("rollstep_slow_ticks_total", "Updates longer than their tick"),
            late_inputs: counter("rollstep_late_inputs_total", "Inputs that missed their tick"),
            repairs: counter("rollstep_repairs_total", "Corrections sent to clients"),
            violations: drops("protocol"),
            session_drops: session_reasons.map(|(reason, _)| drops(reason)).collect(),
            port_drops: DROP_LABELS.map(drops),
            endings: Ending::LABELS.map(|ending| {
                labelled("rollstep_finished_matches_total", "Finished matches", "ending", ending)
            }),
        }
    }

    pub(crate) fn dropped(&self, reason: Dropped) {
        self.port_drops[reason as usize].increment(1);
    }

    pub(crate) fn finished(&self, ending: &Ending) {
        self.endings[ending.index()].increment(1);
    }

    pub(crate) fn stats(&self) -> Stats {
        Stats {
            matches: self.matches.get(),
            players: self.players.get(),
            clients: self.clients.get(),
            datagrams_sent: self.sent.datagrams.0.load(Relaxed),
            bytes_sent: self.sent.bytes.0.load(Relaxed),
            datagrams_received: self.received.datagrams.0.load(Relaxed),
            bytes_received: self.received.bytes.0.load(Relaxed),
        }
    }
}

fn counter(name: &'static str, help: &'static str) -> Counter {
    metrics::describe_counter!(name, help);
    metrics::counter!(name)
}

fn labelled(
    name: &'static str,
    help: &'static str,
    label: &'static str,
    value: &'static str,
) -> Counter {
    metrics::describe_counter!(name, help);
    metrics::counter!(name, label => value)
}

fn seconds(name: &'static str, help: &'static str) -> Histogram {
    metrics::describe_histogram!(name, Unit::Seconds, help);
    metrics::histogram!(name)
}
