//! Matches with a modified build in them. The liar is a real engine whose insides are at hand, so
//! it stays connected and admitted while it sends what no honest one would.
//!
//! The property tests and the fuzz targets both run the two functions here.
#![allow(unreachable_pub, reason = "only a fuzz build exports them")]
#![cfg_attr(not(test), allow(dead_code, reason = "the named tests use more of the table"))]

mod dice;
mod lies;
mod table;
#[cfg(test)]
mod tests;
mod view_lies;

use std::time::Duration;

use self::dice::Dice;
use self::table::{FRIEND, HOST, LIAR, Table, id};
use crate::{Mode, Settings};

const REWIND: Duration = Duration::from_secs(1);
const MOST_LIES: usize = 48;

fn settings(dice: &mut Dice<'_>) -> Settings {
    let settings = if dice.flip() { Settings::mesh(3) } else { Settings::server(3) };
    let has_views = dice.flip() && !settings.is_mesh();
    let settings = if has_views { settings.views(dice.pick([20, 5])) } else { settings };
    let mode = dice.pick([Mode::Predict, Mode::Lockstep]);
    settings
        .mode(mode)
        .keep_states(dice.pick([0, 8]))
        .save_interval(dice.pick([1, 1, 5]))
        .max_rewind(REWIND)
}

/// A guest does what `script` says. The host and the other guest must end in one state, and with
/// views nothing that the liar is sent may depend on a secret.
pub fn lying_guest(script: &[u8]) {
    let (told, has_views) = endure_guest(script, 1);
    assert!(!has_views || endure_guest(script, 3).0 == told, "the liar has learned a secret");
}

/// Returns a digest of all that the host has sent the liar, and whether the match had views.
fn endure_guest(script: &[u8], secret: u64) -> (u64, bool) {
    let dice = &mut Dice::new(script);
    let mut table = Table::playing(settings(dice), 2000);
    let has_views = table[HOST].engine.has_views();
    table.machines[HOST].world.secret = if has_views { secret } else { 0 };
    for _ in 0..MOST_LIES {
        if !dice.is_spent() {
            let victim = dice.pick([HOST, HOST, FRIEND]);
            lies::tell(&mut table, LIAR, victim, dice);
        }
    }
    table.run(10);
    table.end_in_agreement();
    assert!(
        table.machines[..LIAR].iter().flat_map(|it| &it.messages).all(|it| it.from == id(LIAR))
    );
    // The liar may have come or gone in the last frame, and the notice be on its way.
    table.run_until(10, |it| it[FRIEND].engine.participants().eq(it[HOST].engine.participants()));
    if !table.cx(HOST).settings.is_mesh() {
        assert_eq!(table[HOST].world.forgeries, 0);
    }
    (table.told_liar(), has_views)
}

/// A host does what `script` says, from any point of the start on, and then vanishes. Its guests
/// may fail, but only with an error.
pub fn lying_host(script: &[u8]) {
    let dice = &mut Dice::new(script);
    let mut table = Table::new(settings(dice), 2000);
    table.run(dice.pick([0, 2, 4, 20, 20, 20]));
    for _ in 0..MOST_LIES {
        if !dice.is_spent() {
            lies::tell(&mut table, HOST, FRIEND, dice);
        }
    }
    table.run(10);
    table.machines[HOST].is_crashed = true;
    table.run(40);
}
