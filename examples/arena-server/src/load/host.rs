//! The server's process.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use arena_rules::{Arena, TICK_RATE};
use parking_lot::Mutex;
use rollstep::{Mode, Settings, Tick};
use rollstep_server::{Config, Ending, Match, Server};
use serde::{Deserialize, Serialize};

use super::gauge::{Histogram, Steady, Traffic, Usage, resident_bytes};
use super::{Load, process};
use crate::Failure;
use crate::referee::Referee;

const GLANCE: Duration = Duration::from_millis(100);
/// Reading the process's memory is not free, so it is done only every so many glances.
const GLANCES_PER_WEIGHING: u64 = 10;

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    /// Of the time in which all matches ran at once, or of the whole run if there was none.
    pub(super) usage: Usage,
    /// The median, the 99th percentile and the worst, of every tick of every match.
    pub(super) lateness: [Duration; 3],
    pub(super) late_inputs: u64,
    /// The mean over all clients, as the server had measured it by the last tick.
    pub(super) round_trip: Duration,
    /// The most resident memory, less that before the server was made.
    pub(super) memory_bytes: Option<usize>,
    /// Each match's final hash, if it was played to its end.
    pub(super) hashes: Vec<Option<u64>>,
}

struct Scoreboard {
    lateness: Histogram,
    late_inputs: AtomicU64,
    /// The sum over all clients.
    round_trips: Mutex<Duration>,
    started: AtomicUsize,
    /// Matches that have run their last tick.
    ended: AtomicUsize,
    hashes: Mutex<Vec<Option<u64>>>,
}

pub(super) fn run(load: Load) -> Result<Report, Failure> {
    let board = Arc::new(Scoreboard {
        lateness: Histogram::new(),
        late_inputs: AtomicU64::new(0),
        round_trips: Mutex::default(),
        started: AtomicUsize::new(0),
        ended: AtomicUsize::new(0),
        hashes: Mutex::new(vec![None; load.matches()]),
    });
    let baseline = resident_bytes();
    let server = Server::bind("127.0.0.1:0", Config::new().workers(1).max_matches(load.matches()))?;
    for index in 0..load.matches() {
        server.open(plan(load, index, &board)?)?;
    }
    process::tell(&server.local_addr())?;

    let usage = || {
        let stats = server.stats();
        let sent = Traffic { datagrams: stats.datagrams_sent, bytes: stats.bytes_sent };
        Usage::now(
            sent,
            Traffic { datagrams: stats.datagrams_received, bytes: stats.bytes_received },
        )
    };
    let (beginning, mut steady, mut peak) = (usage(), Steady::default(), baseline);
    for glance in (0..).take_while(|_| server.stats().matches > 0) {
        if glance % GLANCES_PER_WEIGHING == 0 {
            peak = peak.max(resident_bytes());
        }
        std::thread::sleep(GLANCE);
        if board.started.load(Relaxed) == load.matches() && board.ended.load(Relaxed) == 0 {
            steady.extend_to(usage());
        }
    }
    let usage = steady.usage.unwrap_or_else(|| usage().since(beginning));
    drop(server);
    Ok(Report {
        usage,
        lateness: [0.5, 0.99, 1.0].map(|share| board.lateness.quantile(share)),
        late_inputs: board.late_inputs.load(Relaxed),
        round_trip: *board.round_trips.lock() / load.clients as u32,
        memory_bytes: peak.zip(baseline).map(|(peak, baseline)| peak - baseline),
        hashes: board.hashes.lock().clone(),
    })
}

fn plan(load: Load, index: usize, board: &Arc<Scoreboard>) -> Result<Match<Arena>, Failure> {
    let last_tick = Tick::new(load.ticks());
    let settings = Settings::server(load.players_in(index))
        .mode(if load.predict { Mode::Predict } else { Mode::Lockstep })
        .tick_rate(TICK_RATE)
        .send_rate(load.send_rate)
        .last_tick(last_tick);
    let arena = Arena::new(load.world(index));
    let (mut referee, mut seen) = (Referee::new()?, Tick::new(0));
    let tick_length = Duration::from_secs(1) / TICK_RATE;
    let (board, results) = (board.clone(), board.clone());
    let batch = load.ticks_per_update;
    let plan = Match::new(index.to_string(), arena, settings).ticks_per_update(batch);
    let plan = plan.on_update(move |update| {
        let tick = update.session.tick();
        // An update that is late enough also runs the ticks of the next ones, which are less late.
        for nth in 0..tick.get().saturating_sub(seen.get()) as u32 {
            board
                .lateness
                .record(update.lateness.saturating_sub(tick_length * (nth - nth % batch)));
        }
        if tick != seen && seen == Tick::new(0) {
            board.started.fetch_add(1, Relaxed);
        }
        if tick != seen && tick == last_tick {
            board.late_inputs.fetch_add(update.session.stats().late_inputs, Relaxed);
            *board.round_trips.lock() += update.session.peers().map(|it| it.round_trip).sum();
            board.ended.fetch_add(1, Relaxed);
        }
        seen = tick;
        referee.watch(update.session);
    });
    Ok(plan.on_finish(move |finished| {
        if let Ending::Played { hash, .. } = finished.ending {
            results.hashes.lock()[index] = Some(hash);
        }
    }))
}
