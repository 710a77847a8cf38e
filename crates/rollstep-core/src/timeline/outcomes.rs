//! What became of each seat's recent commands. Everybody keeps these, as anybody may become the host.

use std::collections::BTreeMap;

use crate::limits::COMMANDS_IN_FLIGHT;
use crate::record::Roster;
use crate::{CommandId, Outcome, Tick};

#[derive(Default)]
pub(crate) struct Outcomes(BTreeMap<CommandId, Outcome>);

impl Outcomes {
    pub(super) fn insert(&mut self, id: CommandId, outcome: Outcome) {
        self.0.insert(id, outcome);
        // Its sender has heard of that one, or it would not have sent this one.
        self.0
            .remove(&CommandId { number: id.number.wrapping_sub(COMMANDS_IN_FLIGHT as u32), ..id });
    }

    pub(crate) fn get(&self, id: CommandId) -> Outcome {
        self.0.get(&id).cloned().unwrap_or(Outcome::Unknown)
    }

    /// Forgets those that were reached on a state that may have been wrong.
    pub(super) fn forget_after(&mut self, tick: Tick) {
        self.0.retain(|_, outcome| outcome.tick() <= Some(tick));
    }

    pub(super) fn forget_departed(&mut self, roster: &Roster) {
        self.0.retain(|id, _| roster.seat(id.seat).is_some());
    }
}

impl Outcome {
    pub(crate) fn tick(&self) -> Option<Tick> {
        match self {
            Self::Applied { tick } | Self::Rejected { tick, .. } => Some(*tick),
            Self::Unknown => None,
        }
    }
}
