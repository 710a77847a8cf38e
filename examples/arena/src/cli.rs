//! The command line.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use rollstep::{InputDelay, Mode, Settings};

use arena_rules::{MAX_MONSTERS, MAX_NAME, TICK_RATE, VIEW_RATE};
use arena_server::{LoadArgs, ServeArgs};

/// The most delay that `--delay auto` adds while predicting, in ticks.
const MAX_AUTO_DELAY: u32 = 6;
/// The longest match, in ticks: more than a year.
const MAX_TICKS: u64 = 1 << 31;
const DEMO_TICKS: u64 = 210;
pub(crate) const MAX_LAG_MS: u32 = 600;
pub(crate) const MAX_LOSS_PERCENT: u32 = 50;
pub(crate) const MIN_KBIT: u32 = 16;
/// A longer text without a port is more likely a piece of an invite than a name.
const LONGEST_ADDRESS: usize = 50;
const MAX_KBIT: u32 = 1_000_000;

/// A small action game that shows Rollstep's four netcodes. Without a command it runs the demo.
#[derive(Debug, Parser)]
#[command(name = "arena", version)]
pub struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    /// Open no window, and end the output with a summary in JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Let bots play short matches in every netcode, over loopback UDP with lag and loss
    Demo(DemoArgs),
    /// Host a match: in a window from a lobby, and otherwise waiting up to 60 s for its players
    Host(HostArgs),
    /// Join a match, trying for up to 10 s
    Join(JoinArgs),
    /// List the matches on the local network
    Find,
    /// Play against bots in a window, on a link whose lag you can change
    Play(PlayArgs),
    /// Run a recording again and check its hashes, or watch it
    Replay(ReplayArgs),
    /// Run many matches behind one port, until SIGTERM or Ctrl-C
    Serve(ServeArgs),
    /// Measure a server of many matches with its bots, on loopback
    Load(LoadArgs),
}

#[derive(Debug, Args)]
pub(crate) struct DemoArgs {
    /// The length of each match, at 60 ticks a second
    #[arg(long, default_value_t = DEMO_TICKS, value_parser = value_parser!(u64).range(120..=MAX_TICKS))]
    pub(crate) ticks: u64,
}

impl Default for DemoArgs {
    fn default() -> Self {
        Self { ticks: DEMO_TICKS }
    }
}

#[derive(Debug, Args)]
pub(crate) struct HostArgs {
    /// Where to listen; 0.0.0.0:7000 lets other machines in
    #[arg(long, value_name = "ADDR", default_value = "localhost:7000")]
    pub(crate) listen: String,
    /// Open no port, meet at this iroh relay, and print an invite (needs the feature `iroh`)
    #[arg(long, value_name = "URL", conflicts_with_all = ["listen", "transport"])]
    pub(crate) relay: Option<String>,
    /// What the relay wants to be shown. The invite passes it on
    #[arg(long, value_name = "TOKEN", env = "ARENA_RELAY_TOKEN", hide_env_values = true)]
    pub(crate) relay_token: Option<String>,
    /// Whether `arena find` lists the match, with its address or its invite [default: if --listen lets other machines in]
    #[arg(long, value_name = "yes|no", num_args = 0..=1, default_missing_value = "yes", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub(crate) announce: Option<bool>,
    /// Player slots: up to 16 in a mesh, and 64 with a server
    #[arg(long, value_name = "N", default_value_t = 2)]
    pub(crate) players: usize,
    /// Start once this many players are in (in a window: and ready), and leave the other slots open [default: all]
    #[arg(long, value_name = "K")]
    pub(crate) start_with: Option<usize>,
    /// Host without a player or a window (server topology)
    #[arg(long)]
    pub(crate) dedicated: bool,
    #[command(flatten)]
    pub(crate) game: MatchArgs,
    #[command(flatten)]
    pub(crate) seat: SeatArgs,
}

#[derive(Debug, Args)]
pub(crate) struct JoinArgs {
    /// The host, such as localhost:7000, 192.0.2.1:7000 or [::1]:7000, or an invite
    #[arg(value_name = "ADDR", required = true)]
    #[allow(rustdoc::broken_intra_doc_links, reason = "the brackets belong to an address")]
    // A shell splits an invite that a chat program has wrapped.
    words: Vec<String>,
    /// Which match, on a server that runs several
    #[arg(long = "match", value_name = "NAME")]
    pub(crate) match_name: Option<String>,
    /// Watch without a player
    #[arg(long)]
    pub(crate) spectate: bool,
    /// Nudge the monsters on every tick, in this process alone
    #[arg(long)]
    pub(crate) drift: bool,
    #[command(flatten)]
    pub(crate) seat: SeatArgs,
}

impl JoinArgs {
    pub(crate) fn address(&self) -> String {
        self.words.join(" ")
    }

    /// A damaged invite counts too, so that its error speaks of an invite.
    pub(crate) fn has_invite(&self) -> bool {
        let text = self.address().trim().to_ascii_lowercase();
        let has_port = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        !has_port && (text.contains("rollstep1") || text.len() > LONGEST_ADDRESS)
    }
}

#[derive(Clone, Debug, Args)]
pub(crate) struct PlayArgs {
    /// How many bots play along
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u8).range(1..=7))]
    pub(crate) bots: u8,
    /// The round trip of your link, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 120, value_parser = value_parser!(u32).range(..=i64::from(MAX_LAG_MS)))]
    pub(crate) lag: u32,
    /// The share of your datagrams that are lost, in percent
    #[arg(long, value_name = "PERCENT", default_value_t = 2, value_parser = value_parser!(u32).range(..=i64::from(MAX_LOSS_PERCENT)))]
    pub(crate) loss: u32,
    /// What your link carries each way, in kbit/s [default: no limit]
    #[arg(long, value_name = "KBIT", value_parser = value_parser!(u32).range(i64::from(MIN_KBIT)..=i64::from(MAX_KBIT)))]
    pub(crate) bandwidth: Option<u32>,
    /// The mode to start in
    #[arg(long, default_value = "predict")]
    pub(crate) mode: ModeArg,
    /// Seeds the world and the bots
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(crate) seed: u64,
    #[command(flatten)]
    pub(crate) game: MatchArgs,
}

#[derive(Debug, Args)]
pub(crate) struct ReplayArgs {
    /// What `--record` wrote
    pub(crate) file: PathBuf,
    /// Watch it in a window, with pause and seek
    #[arg(long)]
    pub(crate) watch: bool,
}

/// What a host decides for everybody.
#[derive(Clone, Debug, Args)]
pub(crate) struct MatchArgs {
    /// Who confirms a tick
    #[arg(long, default_value = "server")]
    pub(crate) topology: TopologyArg,
    /// End the match for everybody after this many ticks, at 60 a second
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=MAX_TICKS))]
    pub(crate) ticks: Option<u64>,
    /// The size of the world, up to 100000
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = value_parser!(u32).range(..=MAX_MONSTERS as i64))]
    pub(crate) monsters: u32,
    /// Send each client only what is near its hero (server topology)
    #[arg(long)]
    pub(crate) views: bool,
}

impl MatchArgs {
    pub(crate) fn settings(&self, players: usize) -> Settings {
        let settings = match self.topology {
            TopologyArg::Mesh => Settings::mesh(players),
            TopologyArg::Server => Settings::server(players),
        };
        // A second's states let a desync be described at its first tick, while they are cheap.
        let kept_states = if self.monsters <= 2_000 && !self.views { TICK_RATE } else { 0 };
        let settings = settings.tick_rate(TICK_RATE).keep_states(kept_states);
        let settings = if self.views { settings.views(VIEW_RATE) } else { settings };
        match self.ticks {
            Some(ticks) => settings.last_tick(rollstep::Tick::new(ticks)),
            None => settings,
        }
    }
}

/// What each process decides for itself.
#[derive(Debug, Args)]
pub(crate) struct SeatArgs {
    /// Open no window, and let a bot play
    #[arg(long)]
    pub(crate) bot: bool,
    /// What the others call you, in up to 16 characters
    #[arg(long, value_parser = parse_name)]
    pub(crate) name: Option<String>,
    /// Seeds this process's bot, and on the host the world
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(crate) seed: u64,
    /// In a mesh the host's mode holds for all; with a server each has its own [default: predict, or the host's]
    #[arg(long)]
    pub(crate) mode: Option<ModeArg>,
    /// This player's input delay; a server's lockstep client may need more [default: 0 in predict, auto in lockstep]
    #[arg(long, value_name = "TICKS|auto", value_parser = parse_delay)]
    pub(crate) delay: Option<InputDelay>,
    /// Change to the other mode at this tick; may be repeated
    #[arg(long, value_name = "TICK")]
    pub(crate) switch_at: Vec<u64>,
    /// Both ends must use the same
    #[arg(long, default_value = "udp")]
    pub(crate) transport: TransportArg,
    /// The match's secret, as 64 hexadecimal digits. Traffic is encrypted even without one
    // Not parsed here, because clap would quote a mistyped secret in its error.
    #[arg(long, value_name = "HEX")]
    pub(crate) key: Option<String>,
    /// Trust this PEM certificate, for a relay of your own
    #[arg(long, value_name = "FILE")]
    pub(crate) relay_ca: Option<PathBuf>,
    /// Write a replay, in place of any file of that name
    #[arg(long, value_name = "FILE")]
    pub(crate) record: Option<PathBuf>,
    /// Change one monster's hp in this tick's step, in this process alone
    #[arg(long, value_name = "TICK", value_parser = value_parser!(u64).range(1..))]
    pub(crate) corrupt_at: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum TopologyArg {
    Mesh,
    Server,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum ModeArg {
    Lockstep,
    Predict,
}

impl From<ModeArg> for Mode {
    fn from(mode: ModeArg) -> Self {
        match mode {
            ModeArg::Lockstep => Self::Lockstep,
            ModeArg::Predict => Self::Predict,
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum TransportArg {
    Udp,
    Laminar,
}

fn parse_delay(text: &str) -> Result<InputDelay, String> {
    match text.parse() {
        Ok(ticks @ 0..=TICK_RATE) => Ok(InputDelay::Fixed(ticks)),
        _ if text == "auto" => Ok(InputDelay::Auto { min: 0, max: MAX_AUTO_DELAY }),
        _ => Err(format!("expected `auto` or a number of ticks from 0 to {TICK_RATE}")),
    }
}

fn parse_name(text: &str) -> Result<String, String> {
    match text.trim().chars().count() {
        ..=MAX_NAME => Ok(text.to_owned()),
        length => Err(format!("it has {length} characters, and the limit is {MAX_NAME}")),
    }
}
