//! What became of each seat's recent commands. Everybody keeps these, as anybody may become the host.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::limits::{COMMANDS_IN_FLIGHT, tidy};
use crate::record::Roster;
use crate::{CommandId, Outcome, Settings, Tick};

/// With the longest reasons, so many still fit into a message.
const MOST_WITH_STATE: usize = 256;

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

    /// Those that go with the state of `last`, to a guest that has its own through `after`.
    pub(crate) fn for_guest(
        &self,
        settings: &Settings,
        after: Tick,
        last: Tick,
    ) -> Vec<(CommandId, Outcome)> {
        // Only a mesh's guest may have to tell them, as the next host.
        if !settings.is_mesh() {
            return Vec::new();
        }
        let is_within =
            |outcome: &Outcome| outcome.tick().is_some_and(|it| after < it && it <= last);
        let mut found: Vec<_> = self.0.iter().filter(|(_, outcome)| is_within(outcome)).collect();
        found.sort_by_key(|(_, outcome)| Reverse(outcome.tick()));
        found
            .into_iter()
            .take(MOST_WITH_STATE)
            .map(|(&id, outcome)| (id, outcome.clone()))
            .collect()
    }

    /// Puts the host's in place of those after `agreed`, whose states may have been wrong.
    pub(super) fn correct(
        &mut self,
        agreed: Tick,
        hosts: Vec<(CommandId, Outcome)>,
        roster: &Roster,
    ) {
        self.0.retain(|_, outcome| outcome.tick() <= Some(agreed));
        self.0.extend(hosts.into_iter().map(|(id, outcome)| (id, outcome.tidied())));
        let age = |id: &CommandId| roster.seat(id.seat)?.next_command.checked_sub(id.number);
        self.0.retain(|id, _| age(id).is_some_and(|age| age as usize <= COMMANDS_IN_FLIGHT));
    }

    pub(super) fn forget_departed(&mut self, roster: &Roster) {
        self.0.retain(|id, _| roster.seat(id.seat).is_some());
    }
}

impl Outcome {
    /// The same outcome, with the other side's text made safe to show.
    pub(crate) fn tidied(self) -> Self {
        match self {
            Self::Rejected { tick, reason } => Self::Rejected { tick, reason: tidy(&reason) },
            outcome => outcome,
        }
    }

    pub(crate) fn tick(&self) -> Option<Tick> {
        match self {
            Self::Applied { tick } | Self::Rejected { tick, .. } => Some(*tick),
            Self::Unknown => None,
        }
    }
}
