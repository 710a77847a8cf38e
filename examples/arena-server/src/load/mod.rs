//! `arena load`: a server and its bots in separate processes, and then a bare UDP loop likewise.

mod bare;
mod bots;
mod figures;
mod gauge;
mod host;
mod process;
mod puppet;
mod socket;

use std::io::{Write, stderr, stdout};
use std::net::SocketAddr;
use std::time::Duration;

use arena_rules::{MAX_MONSTERS, TICK_RATE, World};
use clap::{Args, value_parser};
use serde::{Deserialize, Serialize};

use self::figures::Figures;
use self::process::Helper;
use crate::Failure;

/// Each match then still has 16 of the port's connections.
const MAX_MATCHES: usize = 4000;
/// Tells a process what it is to do for the one that started it.
const ROLE_VARIABLE: &str = "ARENA_LOAD_ROLE";
const BARE_SECONDS: u32 = 5;

/// The arguments of `arena load`.
#[derive(Debug, Args)]
pub struct LoadArgs {
    /// Bots in all, each with a socket of its own
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u16).range(1..=16_000))]
    clients: u16,
    /// Bots in each match
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u8).range(1..=64))]
    players: u8,
    /// The length of each match
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..=86_400))]
    seconds: u32,
    /// The size of each world
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u32).range(..=MAX_MONSTERS as i64))]
    monsters: u32,
    /// Datagrams a second, to each client and from it
    #[arg(long, value_name = "HZ", default_value_t = TICK_RATE, value_parser = value_parser!(u32).range(10..=i64::from(TICK_RATE)))]
    send_rate: u32,
    /// Ticks that the server runs at a time; 2 suits a send rate of 30
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=6))]
    ticks_per_update: u32,
    /// Have the bots predict and roll back, instead of playing in lockstep
    #[arg(long)]
    predict: bool,
    /// Have each bot move its stick on every tick, instead of holding it for about ten
    #[arg(long)]
    analog: bool,
    /// Added to each bot's round trip, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = value_parser!(u64).range(..=600))]
    lag: u64,
    /// The share of datagrams that are lost each way, in percent
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = value_parser!(u32).range(..=50))]
    loss: u32,
    /// Also run a tenth and half of the clients, and one match of 64 players
    #[arg(long)]
    suite: bool,
}

/// The size and the conditions of one run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Load {
    clients: usize,
    players: usize,
    seconds: u32,
    monsters: usize,
    send_rate: u32,
    ticks_per_update: u32,
    predict: bool,
    analog: bool,
    lag: Duration,
    /// From 0 to 1.
    loss: f64,
}

impl Load {
    fn matches(self) -> usize {
        self.clients.div_ceil(self.players)
    }

    /// The last match takes whoever is left.
    fn players_in(self, index: usize) -> usize {
        self.players.min(self.clients - index * self.players)
    }

    /// What the match at `index` starts from.
    fn world(self, index: usize) -> World {
        World::new(index as u64, self.monsters)
    }

    fn ticks(self) -> u64 {
        u64::from(self.seconds * TICK_RATE)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Role {
    Host(Load),
    Bots(Load, SocketAddr),
    BareHost(Load, bare::Sizes),
    BareClients(Load, bare::Sizes, SocketAddr),
}

/// Measures a server. It starts this same program again for each part.
pub fn load(args: &LoadArgs, json: bool) -> Result<(), Failure> {
    if let Ok(role) = std::env::var(ROLE_VARIABLE) {
        let role = serde_json::from_str(&role);
        return play(&role.map_err(|why| Failure::Usage(format!("{ROLE_VARIABLE}: {why}")))?);
    }
    let (clients, players) = (usize::from(args.clients), usize::from(args.players));
    let asked = Load {
        clients,
        players,
        seconds: args.seconds,
        monsters: args.monsters as usize,
        send_rate: args.send_rate,
        ticks_per_update: args.ticks_per_update,
        predict: args.predict,
        analog: args.analog,
        lag: Duration::from_millis(args.lag),
        loss: f64::from(args.loss) / 100.0,
    };
    if asked.matches() > MAX_MATCHES {
        let problem = format!("that makes {} matches, and {MAX_MATCHES} fit", asked.matches());
        return Err(Failure::Usage(problem));
    }
    if args.send_rate * args.ticks_per_update > TICK_RATE {
        let most = TICK_RATE / args.ticks_per_update;
        return Err(Failure::Usage(format!(
            "that many ticks need a --send-rate of {most} or less"
        )));
    }
    let mut loads = vec![asked];
    if args.suite {
        loads.extend([2, 10].map(|share| Load { clients: clients.div_ceil(share), ..asked }));
        loads.push(Load { clients: 64, players: 64, ..asked });
    }
    let runs = loads.into_iter().map(measure).collect::<Result<Vec<_>, _>>()?;
    if runs.iter().any(|run| run.was_starved(asked)) {
        writeln!(stderr(), "warning: the machine did not keep up, so the figures say little")?;
    }
    figures::print(&mut stdout(), &runs, json)?;
    match runs.iter().map(Figures::matches_astray).sum() {
        0 => Ok(()),
        astray => Err(Failure::Run(format!("{astray} matches did not end in agreement"))),
    }
}

fn measure(load: Load) -> Result<Figures, Failure> {
    let Load { clients, seconds, .. } = load;
    writeln!(stderr(), "running {clients} clients in {} matches for {seconds} s", load.matches())?;
    let mut host = Helper::start(&Role::Host(load))?;
    let bots: bots::Report = Helper::start(&Role::Bots(load, host.hear()?))?.hear()?;
    let served: host::Report = host.hear()?;
    drop(host);

    let sizes = bare::Sizes::like(&served.usage);
    let load_of_bare = Load { seconds: seconds.min(BARE_SECONDS), ..load };
    let mut host = Helper::start(&Role::BareHost(load_of_bare, sizes))?;
    let _clients = Helper::start(&Role::BareClients(load_of_bare, sizes, host.hear()?))?;
    Ok(Figures::new(load, &served, &bots, &host.hear()?))
}

fn play(role: &Role) -> Result<(), Failure> {
    process::settle_in(matches!(role, Role::Host(..) | Role::BareHost(..)))?;
    match *role {
        Role::Host(load) => process::tell(&host::run(load)?),
        Role::Bots(load, host) => process::tell(&bots::run(load, host)?),
        Role::BareHost(load, sizes) => process::tell(&bare::run_host(load, sizes)?),
        Role::BareClients(load, sizes, host) => bare::run_clients(load, sizes, host),
    }
}
