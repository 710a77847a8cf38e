//! The groups that run in real time, because ggrs and fortress resend and ping by the wall clock.

use std::time::Instant;

use crate::report::Report;
use crate::rig::{
    ArenaScript, FRAME, LIBRARIES, Match, Plain, Progress, Setup, TICK_RATE, Workload,
};

const WARM_UP_SECONDS: u32 = 2;

pub(crate) fn traffic(report: &mut Report) {
    const SECONDS: u32 = 15;
    report.heading(
        "Traffic",
        "In 15 s of real time. Bytes are what one machine sends to all its peers, with IPv4\n\
         and UDP headers. Only Rollstep encrypts.",
    );
    let duel = Setup { is_encrypted: true, ..Setup::new(2) };
    // fortress stalls with the default window when eight players lose datagrams.
    let crowd = Setup { players: 8, loss: 0.05, window: 12, ..duel };
    let ticks = u64::from((SECONDS + WARM_UP_SECONDS + 10) * TICK_RATE);
    let script = |players| ArenaScript::record(players, 50, ticks);
    let mut cases = [
        ("2 players", 2, true, start(&Plain::tiny(), duel)),
        ("8 players, 5% loss", 8, true, start(&Plain::tiny(), crowd)),
        ("analog, 2 players", 2, false, start(&Plain::analog(), duel)),
        ("analog, 8 players, 5% loss", 8, false, start(&Plain::analog(), crowd)),
        ("arena, 2 players", 2, false, start(&script(2), duel)),
        ("arena, 8 players, 5% loss", 8, false, start(&script(8), crowd)),
    ];
    play(report, cases.iter_mut().flat_map(|case| &mut case.3).collect(), SECONDS);
    for (name, players, counts_datagrams, matches) in cases {
        let counts = matches.map(|mut game| game.take_counts());
        if counts_datagrams {
            let datagrams = counts.map(|(progress, traffic)| {
                traffic.datagrams as f64 / (progress.ticks * (players - 1)) as f64
            });
            report.row(&format!("Datagrams per peer, {name}"), datagrams);
        }
        let bytes = counts.map(|(progress, traffic)| traffic.bytes as f64 / progress.ticks as f64);
        report.row(&format!("Bytes, {name}"), bytes);
    }
}

pub(crate) fn lockstep(report: &mut Report) {
    report.heading(
        "Lockstep",
        "With 2 players, in 45 s of real time: the least input delay, in ticks, with which\n\
         under 1% of the frames show no new tick. The others check no hashes in lockstep.",
    );
    let mut cases = [0.0, 0.05].map(|loss| {
        let setup = |delay| Setup { lockstep: Some(delay), loss, ..Setup::new(2) };
        let ladder = (2..=14).map(|delay| (delay, start(&Plain::tiny(), setup(delay))));
        (loss, ladder.collect::<Vec<_>>())
    });
    play(
        report,
        cases.iter_mut().flat_map(|case| &mut case.1).flat_map(|rung| &mut rung.1).collect(),
        45,
    );
    for (loss, mut ladder) in cases {
        let least = [0, 1, 2].map(|library| {
            let smooth = ladder.iter_mut().find_map(|(delay, matches)| {
                let stalled = matches[library].take_counts().0.stalled_percent();
                (stalled < 1.0).then_some(f64::from(*delay))
            });
            smooth.unwrap_or(f64::INFINITY)
        });
        report.row(&format!("Input delay, {:.0}% loss", loss * 100.0), least);
    }
}

pub(crate) fn narrow(report: &mut Report) {
    report.heading(
        "A narrow link",
        "With 4 players and analog input, in 30 s of real time: the percentage of frames that show no\n\
         new tick, when one guest's uplink is narrow behind a queue of 64 kB. The others may predict\n\
         45 ticks, as Rollstep does.",
    );
    let mut cases = [512, 256, 128].map(|kbit| {
        let setup =
            Setup { uplink_kbit: Some(kbit), window: 45, is_encrypted: true, ..Setup::new(4) };
        (kbit, start(&Plain::analog(), setup))
    });
    play(report, cases.iter_mut().flat_map(|case| &mut case.1).collect(), 30);
    for (kbit, matches) in cases {
        let stalled = matches.map(|mut game| game.take_counts().0.stalled_percent());
        report.row(&format!("Stalls at {kbit} kbit/s"), stalled);
    }
}

fn start(workload: &impl Workload, setup: Setup) -> [Match; 3] {
    LIBRARIES.map(|library| Match::start(library, workload, setup))
}

/// Plays all matches at once, each frame when the wall clock says so. The link keeps counting in
/// frames, so a busy machine does not add jitter to it.
fn play(report: &mut Report, mut matches: Vec<&mut Match>, seconds: u32) {
    let start = Instant::now();
    let mut late_frames = 0;
    for frame in 0..(WARM_UP_SECONDS + seconds) * TICK_RATE {
        std::thread::sleep((FRAME * frame).saturating_sub(start.elapsed()));
        late_frames += u32::from(start.elapsed() > FRAME * (frame + 3));
        for game in &mut matches {
            if frame == WARM_UP_SECONDS * TICK_RATE {
                game.take_counts();
            }
            game.play(1);
        }
    }
    if late_frames * 100 > seconds * TICK_RATE {
        report.note_late_frames();
    }
}

impl Progress {
    fn stalled_percent(self) -> f64 {
        100.0 * self.stalls as f64 / self.frames as f64
    }
}
