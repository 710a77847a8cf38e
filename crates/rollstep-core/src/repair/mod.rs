//! What both sides of a repair share. The sides are `guest/repair.rs` and `host/repair.rs`.
//!
//! A guest asks; the host offers its state of some tick; the guest answers with a signature of its
//! own state of that tick; and the host sends what differs.

pub(crate) mod delta;
pub(crate) mod pages;

use crate::game::Emitted;
use crate::timeline::Kept;
use crate::{CommandId, Outcome, Players, Tick};

/// A mismatch that the game was told about.
#[derive(Clone, Copy)]
pub(crate) struct Desync {
    pub(crate) tick: Tick,
    pub(crate) local_hash: u64,
    pub(crate) host_hash: u64,
}

/// Both sides' states of the tick that a repair replaces.
pub(crate) struct Repaired {
    pub(crate) own: Kept,
    pub(crate) host: Kept,
    pub(crate) chain: u64,
    pub(crate) outcomes: Vec<(CommandId, Outcome)>,
    pub(crate) effects: Vec<(Tick, Emitted)>,
    pub(crate) desync: Option<Desync>,
    /// The game was told of a desync, or of a field that differed.
    pub(crate) is_noteworthy: bool,
}

impl Repaired {
    /// Whose input differs, if the two sides did not even confirm the same records.
    pub(crate) fn conflict(&self) -> Option<Players> {
        let (own, host) = (&self.own.record, &self.host.record);
        let slots = Players::first_slots(own.inputs.len()).iter();
        let players: Players = slots
            .filter(|player| own.inputs[player.index()].trail != host.inputs[player.index()].trail)
            .collect();
        (!players.is_empty() || own.roster != host.roster).then_some(players)
    }
}
