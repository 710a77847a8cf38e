//! `arena serve`: many matches behind one port.

use std::io::{Write, stderr, stdout};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use arena_rules::{Arena, CHAT_RATE, MAX_MONSTERS, TICK_RATE, World, grant_wishes};
use clap::{Args, value_parser};
use rollstep::{Key, Settings, Tick};
use rollstep_server::{Config, Ending, Finished, Match, Server, Termination};

use crate::Failure;
use crate::archive::Archive;
use crate::referee::Referee;

/// How often the main thread looks for a signal.
const GLANCE: Duration = Duration::from_millis(100);
/// A standing match's lobby is simply opened again after this.
const STANDING_PATIENCE: Duration = Duration::from_hours(24);

/// The arguments of `arena serve`.
#[derive(Debug, Args)]
pub struct ServeArgs {
    /// Where to listen; 0.0.0.0:7000 lets other machines in
    #[arg(long, value_name = "ADDR", default_value = "localhost:7000")]
    listen: String,
    /// Keep a match of this name open; may be repeated [default: one without a name]
    #[arg(long = "match", value_name = "NAME", default_value = "", hide_default_value = true)]
    names: Vec<String>,
    /// Player slots in each match, up to 64
    #[arg(long, value_name = "N", default_value_t = 2)]
    players: usize,
    /// Start once this many players are in, and leave the other slots open [default: all]
    #[arg(long, value_name = "K", value_parser = value_parser!(u8).range(1..))]
    start_with: Option<u8>,
    /// End each match after this many ticks, at 60 a second
    #[arg(long, value_name = "N", default_value_t = 18_000, value_parser = value_parser!(u64).range(1..=1 << 31))]
    ticks: u64,
    /// The size of each world, up to 100000
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = value_parser!(u32).range(..=MAX_MONSTERS as i64))]
    monsters: u32,
    /// Send each client only what is near its hero
    #[arg(long)]
    views: bool,
    /// Seeds the first world; each later one gets the next number
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The matches' secret, as 64 hexadecimal digits. Traffic is encrypted even without one
    // Not parsed here, because clap would quote a mistyped secret in its error.
    #[arg(long, value_name = "HEX")]
    key: Option<String>,
    /// Write each match's replay into this folder, as 1.replay, 2.replay and so on
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// The threads that run matches [default: one for each core]
    #[arg(long, value_name = "N")]
    workers: Option<usize>,
    /// How many matches may be open at once, up to 4000 [default: 500]
    #[arg(long, value_name = "N")]
    max_matches: Option<usize>,
    /// Refuse newcomers while this many machines are connected
    #[arg(long, value_name = "N")]
    max_clients: Option<usize>,
    /// How long matches may go on after Ctrl-C or SIGTERM (on Windows, Ctrl-Break)
    #[arg(long, value_name = "SECONDS", default_value_t = 25)]
    drain: u32,
    /// Serve Prometheus metrics over HTTP at this address
    #[cfg(feature = "prometheus")]
    #[arg(long, value_name = "ADDR")]
    metrics: Option<String>,
    /// Run under Agones: open matches when allocated, and shut down when they are over
    #[cfg(feature = "agones")]
    #[arg(long)]
    agones: bool,
}

/// Runs a server until SIGTERM or Ctrl-C, or under Agones until its matches are over.
pub fn serve(args: &ServeArgs, json: bool) -> Result<(), Failure> {
    // Reporting a failed write would panic, once standard error is a closed pipe or a full disk.
    let logger = tracing_subscriber::fmt().log_internal_errors(false);
    let _ = logger.with_writer(stderr).with_target(false).try_init();
    let key = parse_key("--key", args.key.as_deref())?;
    let termination = Termination::watch()?;
    let mut venue = Venue::new(args)?;
    writeln!(stderr(), "listening on {}", venue.server.local_addr())?;

    #[cfg(feature = "agones")]
    if args.agones {
        venue.follow_agones(&termination, key.as_ref())?;
        return venue.report(json);
    }
    venue.keep_open(&termination, key.as_ref())?;
    venue.report(json)
}

/// Reads the key that came from `source`, and never quotes it in an error.
pub fn parse_key(source: &str, text: Option<&str>) -> Result<Option<Key>, Failure> {
    text.map(str::parse).transpose().map_err(|why| Failure::Usage(format!("{source}: {why}")))
}

struct Venue<'a> {
    args: &'a ServeArgs,
    server: Server,
    settings: Settings,
    archive: Option<Archive>,
    /// Holds at most one message for each open match.
    finished: (Sender<Finished>, Receiver<Finished>),
    opened: u64,
    played: u64,
}

impl<'a> Venue<'a> {
    fn new(args: &'a ServeArgs) -> Result<Self, Failure> {
        let settings = Settings::server(args.players)
            .start_with(args.start_with.map_or(args.players, usize::from))
            .tick_rate(TICK_RATE)
            .message_budget(CHAT_RATE)
            .last_tick(Tick::new(args.ticks));
        let settings = if args.views { settings.views(arena_rules::VIEW_RATE) } else { settings };
        settings.check()?;
        #[cfg(feature = "prometheus")]
        if let Some(address) = &args.metrics {
            rollstep_server::prometheus::serve(address)?;
        }
        let mut config = Config::new().max_clients(args.max_clients.unwrap_or(usize::MAX));
        if let Some(workers) = args.workers {
            config = config.workers(workers);
        }
        if let Some(max_matches) = args.max_matches {
            config = config.max_matches(max_matches);
        }
        let server = Server::bind(&args.listen, config)?;
        let archive = args.record.as_deref().map(Archive::new).transpose()?;
        Ok(Self { args, server, settings, archive, finished: channel(), opened: 0, played: 0 })
    }

    /// Opens each match again as soon as it is over.
    fn keep_open(&mut self, termination: &Termination, key: Option<&Key>) -> Result<(), Failure> {
        for name in &self.args.names {
            self.open(name, key, STANDING_PATIENCE)?;
        }
        let mut result = Ok(());
        while result.is_ok() && !termination.is_requested() {
            if let Some(name) = self.next_finished(GLANCE) {
                result = self.open(&name, key, STANDING_PATIENCE);
            }
        }
        tracing::info!("shutting down");
        self.server.shut_down(Duration::from_secs(self.args.drain.into()));
        result
    }

    /// An allocation's annotations may name its matches, with commas between them, and their key.
    #[cfg(feature = "agones")]
    fn follow_agones(
        &mut self,
        termination: &Termination,
        key: Option<&Key>,
    ) -> Result<(), Failure> {
        const PATIENCE: Duration = Duration::from_secs(60);
        let agones = rollstep_server::agones::Agones::from_env(&self.server)?;
        let mut was_allocated = false;
        while !termination.is_requested() {
            while self.next_finished(Duration::ZERO).is_some() {}
            let Some(allocation) = agones.next_allocation(GLANCE) else {
                if was_allocated && self.server.stats().matches == 0 && agones.withdraw() {
                    break;
                }
                continue;
            };
            was_allocated = true;
            // An allocation can't remove an earlier one's key, but only overwrite it.
            let own_key = allocation.annotation("arena/key").filter(|key| !key.is_empty());
            let own_key = parse_key("arena/key", own_key);
            let Ok(own_key) = own_key.inspect_err(|error| tracing::error!(%error)) else {
                continue;
            };
            let names: Vec<&str> = match allocation.annotation("arena/matches") {
                Some(names) => names.split(',').map(str::trim).collect(),
                None => self.args.names.iter().map(String::as_str).collect(),
            };
            for name in names {
                if let Err(error) = self.open(name, own_key.as_ref().or(key), PATIENCE) {
                    tracing::error!(%error, "an allocated match was not opened");
                }
            }
        }
        tracing::info!("shutting down");
        Ok(agones.shut_down(&self.server, Duration::from_secs(self.args.drain.into()))?)
    }

    fn open(&mut self, name: &str, key: Option<&Key>, patience: Duration) -> Result<(), Failure> {
        let seed = self.args.seed.wrapping_add(self.opened);
        let arena = Arena::new(World::new(seed, self.args.monsters as usize));
        let (mut referee, finished) = (Referee::new()?, self.finished.0.clone());
        let mut plan = Match::new(name, arena, self.settings.clone())
            .patience(patience)
            .on_finish(move |it| drop(finished.send(it)));
        let mut replay = self.archive.as_mut().map(Archive::claim).transpose()?;
        if let Some(replay) = &replay {
            tracing::info!(?name, file = ?replay.path, "recording");
            plan = plan.record(&replay.path);
        }
        plan = plan.on_update(move |update| {
            replay.iter_mut().for_each(|replay| replay.watch(update.events));
            grant_wishes(update.session, update.events);
            referee.watch(update.session);
        });
        if let Some(key) = key {
            plan = plan.key(key.clone());
        }
        self.server.open(plan)?;
        self.opened += 1;
        Ok(())
    }

    fn next_finished(&mut self, timeout: Duration) -> Option<String> {
        let finished = self.finished.1.recv_timeout(timeout).ok()?;
        self.played += u64::from(matches!(finished.ending, Ending::Played { .. }));
        Some(finished.name)
    }

    fn report(mut self, json: bool) -> Result<(), Failure> {
        while self.next_finished(Duration::ZERO).is_some() {}
        let (opened, played) = (self.opened, self.played);
        let line = match json {
            true => serde_json::json!({ "matches": opened, "matches_played": played }).to_string(),
            false => format!("{played} of {opened} matches were played to their end"),
        };
        Ok(writeln!(stdout(), "{line}")?)
    }
}
