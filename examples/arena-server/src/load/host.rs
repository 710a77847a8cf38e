//! The server's process.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use arena_rules::{Arena, TICK_RATE, World};
use parking_lot::Mutex;
use rollstep::{Mode, Settings, Tick};
use rollstep_server::{Config, Ending, Match, Server};
use serde::{Deserialize, Serialize};

use super::gauge::{Histogram, Traffic, Usage, resident_bytes};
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
    /// The most resident memory, less that before the server was made.
    pub(super) memory_bytes: Option<usize>,
    /// Each match's final hash, if it was played to its end.
    pub(super) hashes: Vec<Option<u64>>,
}

struct Scoreboard {
    lateness: Histogram,
    late_inputs: AtomicU64,
    started: AtomicUsize,
    /// Matches that have run their last tick.
    ended: AtomicUsize,
    hashes: Mutex<Vec<Option<u64>>>,
}

pub(super) fn run(load: Load) -> Result<Report, Failure> {
    let board = Arc::new(Scoreboard {
        lateness: Histogram::new(),
        late_inputs: AtomicU64::new(0),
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
    let (beginning, mut all_started, mut steady, mut peak) = (usage(), None, None, baseline);
    for glance in (0..).take_while(|_| server.stats().matches > 0) {
        if glance % GLANCES_PER_WEIGHING == 0 {
            peak = peak.max(resident_bytes());
        }
        std::thread::sleep(GLANCE);
        if board.started.load(Relaxed) == load.matches() && board.ended.load(Relaxed) == 0 {
            let now = usage();
            steady = all_started.map(|start| now.since(start));
            all_started.get_or_insert(now);
        }
    }
    let usage = steady.unwrap_or_else(|| usage().since(beginning));
    drop(server);
    Ok(Report {
        usage,
        lateness: [0.5, 0.99, 1.0].map(|share| board.lateness.quantile(share)),
        late_inputs: board.late_inputs.load(Relaxed),
        memory_bytes: peak.zip(baseline).map(|(peak, baseline)| peak - baseline),
        hashes: board.hashes.lock().clone(),
    })
}

fn plan(load: Load, index: usize, board: &Arc<Scoreboard>) -> Result<Match<Arena>, Failure> {
    let last_tick = Tick::new(load.ticks());
    let settings = Settings::server(load.players_in(index))
        .mode(Mode::Lockstep)
        .tick_rate(TICK_RATE)
        .last_tick(last_tick);
    let arena = Arena::new(World::new(index as u64, load.monsters));
    let (mut referee, mut seen) = (Referee::new()?, Tick::new(0));
    let tick_length = Duration::from_secs(1) / TICK_RATE;
    let (board, results) = (board.clone(), board.clone());
    let plan = Match::new(index.to_string(), arena, settings).on_update(move |update| {
        let tick = update.session.tick();
        // An update that is late enough runs several ticks, each a tick less late than the last.
        for nth in 0..tick.get().saturating_sub(seen.get()) as u32 {
            board.lateness.record(update.lateness.saturating_sub(tick_length * nth));
        }
        if tick != seen && seen == Tick::new(0) {
            board.started.fetch_add(1, Relaxed);
        }
        if tick != seen && tick == last_tick {
            board.late_inputs.fetch_add(update.session.stats().late_inputs, Relaxed);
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
