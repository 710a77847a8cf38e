//! `arena load`: a server and its bots in separate processes, and then a bare UDP loop likewise.

mod bare;
mod bots;
mod figures;
mod gauge;
mod host;
mod process;

use std::io::{Write, stderr, stdout};
use std::net::SocketAddr;

use arena_rules::{MAX_MONSTERS, TICK_RATE};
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
    /// Also run a tenth and half of the clients, and one match of 64 players
    #[arg(long)]
    suite: bool,
}

/// The size of one run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Load {
    clients: usize,
    players: usize,
    seconds: u32,
    monsters: usize,
}

impl Load {
    fn matches(self) -> usize {
        self.clients.div_ceil(self.players)
    }

    /// The last match takes whoever is left.
    fn players_in(self, index: usize) -> usize {
        self.players.min(self.clients - index * self.players)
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
    let asked = Load { clients, players, seconds: args.seconds, monsters: args.monsters as usize };
    if asked.matches() > MAX_MATCHES {
        let problem = format!("that makes {} matches, and {MAX_MATCHES} fit", asked.matches());
        return Err(Failure::Usage(problem));
    }
    let mut loads = vec![asked];
    if args.suite {
        loads.extend([2, 10].map(|share| Load { clients: clients.div_ceil(share), ..asked }));
        loads.push(Load { clients: 64, players: 64, ..asked });
    }
    let runs = loads.into_iter().map(measure).collect::<Result<Vec<_>, _>>()?;
    if runs.iter().any(Figures::was_starved) {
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
