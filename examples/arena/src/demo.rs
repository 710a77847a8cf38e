//! Short bot matches in every netcode, and a table of how they went.

use std::fmt;

use arena_rules::{TICK_RATE, World};
use indicatif::{ProgressBar, ProgressStyle};
use rollstep::{Mode, Options, Tick};
use serde::Serialize;

use crate::cli::{DemoArgs, MatchArgs, TopologyArg};
use crate::local_match::{LocalMatch, bad_link};
use crate::summary::Summary;
use crate::{Failure, console};

const PLAYERS: usize = 3;
const MONSTERS: u32 = 40;
const ROUND_TRIP_MS: u32 = 80;
const LOSS_PERCENT: u32 = 3;

struct Netcode {
    name: &'static str,
    topology: TopologyArg,
    mode: Mode,
    /// The watched guest starts in lockstep among the others, and then switches.
    mixed: bool,
}

const NETCODES: [Netcode; 5] = {
    use Mode::{Lockstep, Predict};
    use TopologyArg::{Mesh, Server};
    [
        Netcode { name: "mesh lockstep", topology: Mesh, mode: Lockstep, mixed: false },
        Netcode { name: "mesh rollback", topology: Mesh, mode: Predict, mixed: false },
        Netcode { name: "server lockstep", topology: Server, mode: Lockstep, mixed: false },
        Netcode { name: "server prediction", topology: Server, mode: Predict, mixed: false },
        Netcode { name: "mixed, with a switch", topology: Server, mode: Predict, mixed: true },
    ]
};

#[derive(Serialize)]
struct Table {
    matches: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    netcode: &'static str,
    /// Whether every participant ended on the same hash.
    in_agreement: bool,
    corrupted_at: u64,
    #[serde(flatten)]
    guest: Summary,
}

pub(crate) fn run(args: &DemoArgs, json: bool) -> Result<(), Failure> {
    console::note(format_args!(
        "{PLAYERS} bots play over encrypted loopback UDP, with a round trip of {ROUND_TRIP_MS} ms \
         and {LOSS_PERCENT}% loss.\nIn each match one guest's state is corrupted on purpose.\n"
    ));
    let mut table = Table { matches: Vec::new() };
    for (netcode, number) in NETCODES.iter().zip(1..) {
        let label = format!("[{number}/{}] {}", NETCODES.len(), netcode.name);
        let bar = progress_bar(&label, args.ticks);
        let row = play(netcode, args.ticks, &bar);
        bar.finish();
        table.matches.push(row.map_err(|why| Failure::Match(format!("{}: {why}", netcode.name)))?);
    }
    console::report(&table, json)?;
    let mut faults = table.matches.iter().filter_map(|row| Some((row.netcode, row.fault()?)));
    faults.next().map_or(Ok(()), |(name, fault)| Err(Failure::Match(format!("{name}: {fault}"))))
}

fn progress_bar(label: &str, ticks: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg:27} {bar:30} tick {pos}/{len}");
    let bar = ProgressBar::new(ticks).with_style(style.expect("the template is valid"));
    if bar.is_hidden() {
        console::note(label);
    }
    bar.with_message(label.to_owned())
}

fn play(netcode: &Netcode, ticks: u64, bar: &ProgressBar) -> Result<Row, Failure> {
    let game = MatchArgs {
        topology: netcode.topology,
        ticks: Some(ticks),
        monsters: MONSTERS,
        views: false,
    };
    let settings = game.settings(PLAYERS).mode(netcode.mode);
    let guest = Options::new().mode(if netcode.mixed { Mode::Lockstep } else { netcode.mode });
    let other_guests = (2..PLAYERS).map(|_| Options::new());
    let world = World::new(1, MONSTERS as usize);
    let mut local = LocalMatch::start(settings, world, 1, guest, other_guests)?;
    for (participant, seed) in local.everybody().zip(0..) {
        let conditions = bad_link(ROUND_TRIP_MS, LOSS_PERCENT).seed(seed);
        participant.session.transport_mut().set_conditions(conditions);
    }
    let corrupted_at = ticks / 2;
    local.guest.arena.faults.corrupt_at = Some(Tick::new(corrupted_at));
    local.guest.switches.extend(netcode.mixed.then_some(Tick::new(ticks / 3)));

    local.play_out(|guest| bar.set_position(guest.session.confirmed_tick().get()))?;
    let guest = local.guest.summary();
    let in_agreement = local.everybody().all(|participant| {
        let summary = participant.summary();
        summary.ticks == ticks && summary.hash == guest.hash
    });
    Ok(Row { netcode: netcode.name, in_agreement, corrupted_at, guest })
}

impl Row {
    fn fault(&self) -> Option<&'static str> {
        if !self.in_agreement {
            Some("the participants ended on different hashes")
        } else if self.guest.first_desync_tick != Some(self.corrupted_at) {
            Some("the desync was not found at the tick where it was planted")
        } else {
            (self.guest.repairs == 0).then_some("the desync was not repaired")
        }
    }

    fn cells(&self) -> [String; 8] {
        let guest = &self.guest;
        let field = guest.desync_fields.first().map_or("", String::as_str);
        [
            self.netcode.to_owned(),
            guest.input_delay.to_string(),
            guest.stalled_ticks.to_string(),
            guest.rollbacks.to_string(),
            (guest.bytes_sent * u64::from(TICK_RATE) / guest.ticks.max(1)).to_string(),
            guest.first_desync_tick.map_or("no".to_owned(), |tick| format!("tick {tick} {field}")),
            if guest.repairs > 0 { format!("{} B", guest.repair_bytes) } else { "no".to_owned() },
            if self.in_agreement { "yes" } else { "NO" }.to_owned(),
        ]
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let head = [
            "netcode",
            "delay",
            "stalls",
            "rollbacks",
            "sent B/s",
            "desync found",
            "repaired",
            "same hash",
        ];
        let mut lines = vec![head.map(str::to_owned)];
        lines.extend(self.matches.iter().map(Row::cells));
        let width = |column: usize| lines.iter().map(|line| line[column].len()).max().unwrap_or(0);
        for line in &lines {
            write!(f, "\n{:<1$}", line[0], width(0))?;
            for (column, cell) in line.iter().enumerate().skip(1) {
                write!(f, "  {cell:>0$}", width(column))?;
            }
        }
        write!(
            f,
            "\n\nThe figures are the corrupted guest's. Input delay and stalls are in ticks."
        )?;
        if cfg!(feature = "window") {
            write!(f, "\nTo feel the difference, run `arena play`.")?;
        }
        Ok(())
    }
}
