//! The loop on the session's thread. It never waits for the drawing thread.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, TryRecvError};
use parking_lot::Mutex;
use rollstep_core::{Cause, ConfirmedState, Game, Observer, Player, Status, Tick};

use super::relay::{Relay, Sent};
use super::{Error, Report, Update};
use crate::Session;
use crate::transport::Transport;

/// A transport can't wake the thread, so this is how long a datagram may lie unread.
const LONGEST_NAP: Duration = Duration::from_millis(4);
/// Once the session is closed there are only unread events left to pass on.
const CLOSED_NAP: Duration = Duration::from_millis(50);
/// How late a timed wait may end. On Windows only `thread::sleep` is finer than the system's tick.
const WAIT_COARSENESS: Duration = Duration::from_millis(if cfg!(windows) { 16 } else { 0 });
/// A call can't wake a sleep, so it waits this long at most.
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

/// Returns what sends its answer, which is run once the call's consequences are published.
pub(super) type Call<G, T> = Box<dyn FnOnce(&mut Seat<G, T>) -> Box<dyn FnOnce()> + Send>;

/// The middle one of three buffers. Each thread swaps its own with it, so none of the game's code
/// runs under the lock.
pub(super) struct Latest<V> {
    pub(super) view: V,
    pub(super) has_new_view: bool,
    pub(super) report: Report,
    pub(super) has_new_report: bool,
    pub(super) sent: Sent,
    pub(super) failure: Option<Error>,
    pub(super) refused_input: Option<crate::Error>,
}

impl<V: Default> Latest<V> {
    pub(super) fn new(report: Report) -> Self {
        Self {
            view: V::default(),
            has_new_view: false,
            report,
            has_new_report: false,
            sent: Sent::default(),
            failure: None,
            refused_input: None,
        }
    }
}

/// What a call can reach.
pub(super) struct Seat<G: Game, T: Transport> {
    pub(super) session: Session<G, T>,
    pub(super) world: G,
    events: Relay<G, T>,
    pub(super) effects: Option<Relay<G, T>>,
    pub(super) messages: Option<Relay<G, T>>,
    pub(super) entity_events: Option<Relay<G, T>>,
    /// The world, its confirmed state or the session may have changed since it was last presented.
    pub(super) is_stale: bool,
    failure: Option<Error>,
    first_panic: Option<Error>,
    /// The goodbye after a panic has panicked too.
    is_wrecked: bool,
}

impl<G: Game, T: Transport> Seat<G, T> {
    pub(super) fn new(session: Session<G, T>, world: G, events: Relay<G, T>) -> Self {
        Self {
            session,
            world,
            events,
            effects: None,
            messages: None,
            entity_events: None,
            is_stale: true,
            failure: None,
            first_panic: None,
            is_wrecked: false,
        }
    }

    /// Runs the game's code. After a panic the session says goodbye, which needs no more ticks.
    pub(super) fn guard<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> Result<R, Error> {
        catch_unwind(AssertUnwindSafe(|| work(self))).map_err(|payload| {
            let error = Error::from_panic(&*payload);
            tracing::error!(?error);
            self.is_wrecked = self.first_panic.is_some();
            self.first_panic.get_or_insert_with(|| error.clone());
            self.failure.get_or_insert_with(|| error.clone());
            self.session.leave();
            error
        })
    }

    fn is_closed(&self) -> bool {
        self.is_wrecked || self.session.status() == Status::Closed
    }
}

struct Changes<'a>(&'a mut bool);

impl<G> Observer<G> for Changes<'_> {
    fn after_correction(&mut self, _: &G, _: Cause) {
        *self.0 = true;
    }

    fn after_tick(&mut self, _: &G, _: Tick) {
        *self.0 = true;
    }

    fn confirmed_state(&mut self, _: &ConfirmedState<'_, G>) {
        *self.0 = true;
    }

    fn after_reset(&mut self, _: &G, _: Tick) {
        *self.0 = true;
    }
}

pub(super) struct Driver<G: Game, T: Transport, O, P, V> {
    seat: Seat<G, T>,
    observer: O,
    present: P,
    inputs: Receiver<(Player, G::Input)>,
    latest: Arc<Mutex<Latest<V>>>,
    view: V,
    sent: Sent,
    spare_report: Option<Report>,
}

impl<G: Game, T: Transport, O: Observer<G>, P: FnMut(Update<'_, G, T, O>, &mut V), V: Default>
    Driver<G, T, O, P, V>
{
    pub(super) fn new(
        seat: Seat<G, T>,
        observer: O,
        present: P,
        inputs: Receiver<(Player, G::Input)>,
        latest: Arc<Mutex<Latest<V>>>,
    ) -> Self {
        Self {
            seat,
            observer,
            present,
            inputs,
            latest,
            view: V::default(),
            sent: Sent::default(),
            spare_report: None,
        }
    }

    /// Runs until `calls` closes, even after a failure: the last events must still get out.
    pub(super) fn run(mut self, calls: &Receiver<Call<G, T>>) -> Result<G, Error> {
        loop {
            let due = self.update();
            self.publish();
            if !self.answer_until(due, calls) {
                break;
            }
        }
        if self.seat.session.status() != Status::Ended {
            self.seat.session.leave();
            while !self.seat.is_closed() {
                std::thread::sleep(self.update().saturating_duration_since(Instant::now()));
            }
        }
        self.seat.first_panic.map_or(Ok(self.seat.world), Err)
    }

    /// Returns false if the handle is gone.
    fn answer_until(&mut self, due: Instant, calls: &Receiver<Call<G, T>>) -> bool {
        loop {
            let call = match receive_until(due, calls) {
                Ok(call) => call,
                Err(error) => return error == RecvTimeoutError::Timeout,
            };
            let answer = call(&mut self.seat);
            self.publish();
            answer();
            if Instant::now() >= due {
                return true;
            }
        }
    }

    /// Returns when the next update is due.
    fn update(&mut self) -> Instant {
        let (Self { seat, observer, inputs, latest, .. }, now) = (self, Instant::now());
        let inputs = inputs.try_iter().take(inputs.len());
        if seat.is_closed() {
            inputs.for_each(drop);
            return now + CLOSED_NAP;
        }
        let updated = seat.guard(|Seat { session, world, is_stale, .. }| {
            for (player, input) in inputs {
                match session.set_input(player, input) {
                    // The handle has checked that, and the slot has changed hands since.
                    Ok(()) | Err(crate::Error::NotLocal(_)) => {}
                    Err(error) => latest.lock().refused_input = Some(error),
                }
            }
            session.update_with(world, (observer, Changes(is_stale)))
        });
        if let Ok(Err(error)) = updated {
            seat.failure.get_or_insert(error.into());
        }
        now + seat.session.until_next_tick().min(LONGEST_NAP)
    }

    fn publish(&mut self) {
        let Self { seat, observer, present, view, sent, .. } = self;
        let _ = seat.guard(
            |Seat { session, events, effects, messages, entity_events, is_stale, .. }| {
                sent.entity_events = entity_events.as_mut().map_or(0, |events| events(session));
                sent.messages = messages.as_mut().map_or(0, |messages| messages(session));
                // A view of a lobby changes with events alone.
                *is_stale |= mem::replace(&mut sent.events, events(session)) != sent.events;
                sent.effects = effects.as_mut().map_or(0, |effects| effects(session));
            },
        );
        let has_new_view = mem::take(&mut seat.is_stale)
            && seat.first_panic.is_none()
            && seat
                .guard(|Seat { session, world, .. }| {
                    present(Update { session, world, observer }, view)
                })
                .is_ok();
        let report = Report::of(&seat.session, self.spare_report.take());

        let mut latest = self.latest.lock();
        if has_new_view {
            mem::swap(view, &mut latest.view);
            latest.has_new_view = true;
        }
        self.spare_report = Some(mem::replace(&mut latest.report, report));
        (latest.has_new_report, latest.sent) = (true, *sent);
        latest.failure.clone_from(&seat.failure);
    }
}

/// Like [`Receiver::recv_deadline`], but punctual on every system.
fn receive_until<C>(due: Instant, calls: &Receiver<C>) -> Result<C, RecvTimeoutError> {
    loop {
        let left = due.saturating_duration_since(Instant::now());
        if left > WAIT_COARSENESS {
            match calls.recv_timeout(left - WAIT_COARSENESS) {
                Err(RecvTimeoutError::Timeout) => continue,
                received => return received,
            }
        }
        match calls.try_recv() {
            Ok(call) => return Ok(call),
            Err(TryRecvError::Disconnected) => return Err(RecvTimeoutError::Disconnected),
            Err(TryRecvError::Empty) if left.is_zero() => return Err(RecvTimeoutError::Timeout),
            Err(TryRecvError::Empty) => std::thread::sleep(left.min(LONGEST_SLEEP)),
        }
    }
}
