//! What the admission hook is shown, and what it may choose.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::game::codec::encode_profile;
use crate::limits::tidy;
use crate::{Config, Error, PeerId, Players, Profiles, Refusal};

/// Somebody who asks to join, as the admission hook sees them.
pub struct Applicant<'a> {
    id: PeerId,
    ticket: &'a [u8],
    players: usize,
    free_slots: Players,
    choices: Mutex<Choices>,
}

/// What the hook has chosen for an applicant.
#[derive(Default)]
pub(crate) struct Choices {
    pub(crate) slots: Option<Players>,
    pub(crate) profile: Option<Arc<[u8]>>,
}

impl<'a> Applicant<'a> {
    pub(crate) fn new(id: PeerId, ticket: &'a [u8], players: usize, free_slots: Players) -> Self {
        Self { id, ticket, players, free_slots, choices: Mutex::default() }
    }

    /// Asks the hook, if there is one.
    pub(crate) fn vet(self, config: &Config) -> Result<Choices, Refusal> {
        let verdict = config.admission.as_ref().map_or(Ok(()), |hook| hook(&self));
        verdict.map_err(|reason| Refusal::Denied(tidy(&reason)))?;
        Ok(std::mem::take(&mut self.choices()))
    }
}

impl Applicant<'_> {
    /// Its machine. An encrypted connection has proved it.
    pub fn id(&self) -> PeerId {
        self.id
    }

    /// The bytes that the joiner presents, such as a token from a matchmaker.
    pub fn ticket(&self) -> &[u8] {
        self.ticket
    }

    /// How many player slots it asks for: 0 for a spectator.
    pub fn players(&self) -> usize {
        self.players
    }

    /// The slots that it may be given.
    pub fn free_slots(&self) -> Players {
        self.free_slots
    }

    /// Gives it these slots, however many it asked for. With none, it watches. The error, if one is
    /// not free, is a reason to refuse it with.
    pub fn set_slots(&self, slots: impl Into<Players>) -> Result<(), String> {
        let slots = slots.into();
        if !(slots - self.free_slots).is_empty() {
            return Err(Error::NotFree(slots - self.free_slots).to_string());
        }
        self.choices().slots = Some(slots);
        Ok(())
    }

    /// Attaches a profile of the game `G` to each of its players, or to its spectator. The error,
    /// if the profile is too large, is a reason to refuse it with.
    pub fn set_profile<G: Profiles>(&self, profile: &G::Profile) -> Result<(), String> {
        self.choices().profile = Some(encode_profile(profile).map_err(|error| error.to_string())?);
        Ok(())
    }

    fn choices(&self) -> MutexGuard<'_, Choices> {
        self.choices.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Applicant<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A ticket is a credential.
        f.debug_struct("Applicant")
            .field("id", &self.id)
            .field("players", &self.players)
            .finish_non_exhaustive()
    }
}
