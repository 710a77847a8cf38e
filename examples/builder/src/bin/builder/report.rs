//! The table at the end.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use builder::Map;

use crate::desk::Desk;

pub(crate) fn write(out: &mut impl Write, map: &Map, desks: &[Desk], svg: &Path) -> io::Result<()> {
    let mut reasons = BTreeMap::<&str, usize>::new();
    writeln!(out, "\neditor  commands  undo/redo  applied  rejected  seen after  outcome after")?;
    for (number, desk) in (1..).zip(desks) {
        let tally = desk.editor.tally();
        writeln!(
            out,
            "{number:>6}  {:>8}  {:>9}  {:>7}  {:>8}  {:>10}  {:>13}",
            tally.sent,
            tally.inverses,
            tally.applied,
            tally.rejected.values().sum::<usize>(),
            median(&tally.seen_after),
            median(&tally.answered_after),
        )?;
        for (reason, count) in &tally.rejected {
            *reasons.entry(reason).or_default() += count;
        }
    }
    writeln!(out, "Times are medians.\n")?;
    for (reason, count) in reasons {
        writeln!(out, "{count:>6} rejected: {reason}")?;
    }
    let (copies, objects) = (desks.len() + 1, map.objects().len());
    writeln!(out, "\nAll {copies} copies of the map agree, on {objects} objects.")?;
    writeln!(out, "Wrote {}.", svg.display())
}

fn median(times: &[Duration]) -> String {
    let mut times = times.to_vec();
    times.sort();
    times.get(times.len() / 2).map_or("-".to_owned(), |time| format!("{} ms", time.as_millis()))
}
