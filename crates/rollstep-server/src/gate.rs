//! The server's own say in who joins.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use rollstep::Applicant;

use crate::meters::Meters;
use crate::plan::AdmissionHook;

/// Newcomers are refused in the admission hook rather than at the port, because there the refusal
/// is authenticated, and a player who was cut off can still come back.
pub(crate) struct Gate {
    is_shut: AtomicBool,
    max_clients: usize,
    /// Makes the check for room and the taking of it one step.
    turnstile: Mutex<()>,
    meters: Arc<Meters>,
}

impl Gate {
    pub(crate) fn new(max_clients: usize, meters: Arc<Meters>) -> Self {
        Self { is_shut: AtomicBool::new(false), max_clients, turnstile: Mutex::new(()), meters }
    }

    pub(crate) fn shut(&self) {
        self.is_shut.store(true, SeqCst);
    }

    pub(crate) fn is_shut(&self) -> bool {
        self.is_shut.load(SeqCst)
    }

    pub(crate) fn has_room(&self) -> bool {
        self.meters.clients.get() < self.max_clients
    }

    pub(crate) fn admit(
        &self,
        applicant: &Applicant<'_>,
        hook: Option<&AdmissionHook>,
        headcount: &Headcount,
    ) -> Result<(), String> {
        const FULL: &str = "the server is full";
        if self.is_shut() {
            return Err("the server is shutting down".to_owned());
        }
        // Before the hook too, which may use up a ticket.
        self.has_room().then_some(()).ok_or(FULL)?;
        hook.map_or(Ok(()), |hook| hook(applicant))?;
        let _turn = self.turnstile.lock();
        self.has_room().then_some(()).ok_or(FULL)?;
        headcount.add_client(&self.meters);
        Ok(())
    }
}

/// One match's part of the server's players and clients.
#[derive(Default)]
pub(crate) struct Headcount(Mutex<(usize, usize)>);

impl Headcount {
    pub(crate) fn set(&self, meters: &Meters, players: usize, clients: usize) {
        let old = std::mem::replace(&mut *self.0.lock(), (players, clients));
        meters.players.shift(old.0, players);
        meters.clients.shift(old.1, clients);
    }

    fn add_client(&self, meters: &Meters) {
        self.0.lock().1 += 1;
        meters.clients.shift(0, 1);
    }
}
