//! A session on a thread of its own, which keeps playing while the drawing thread stalls.

mod driver;
mod error;
mod relay;
mod report;

use std::any::Any;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{fmt, mem};

use crossbeam_channel::{Sender, TrySendError, bounded};
use parking_lot::Mutex;
use rollstep_core::limits::MAX_QUEUED_INPUTS;
use rollstep_core::{
    CommandId, Commands, EffectEvent, Effects, Entities, EntityEvent, Event, Game, Message,
    Messages, Observer, Player, Who,
};

use self::driver::{Call, Driver, Latest, Seat};
pub use self::error::Error;
use self::relay::{Inbox, Relay, Sent, relay};
pub use self::report::Report;
use crate::Session;
use crate::transport::Transport;

/// A game's step gets as much stack as on a main thread.
const STACK_BYTES: usize = 8 << 20;

/// The session's side just after an update, from which a view is made.
#[non_exhaustive]
pub struct Update<'a, G: Game, T: Transport, O> {
    /// For its local players or its confirmed state, say. Its events and effects are the handle's.
    pub session: &'a mut Session<G, T>,
    /// The world.
    pub world: &'a G,
    /// What has watched the update.
    pub observer: &'a mut O,
}

impl<G: Game, T: Transport, O> fmt::Debug for Update<'_, G, T, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Update").field("session", &self.session).finish_non_exhaustive()
    }
}

/// The handle on a [`Session`] that runs, with its world, on another thread.
///
/// The game draws from a *view* of type `V`: whatever it picks out of the world after the world
/// has changed. That is unrelated to a server's [`View`](crate::View).
///
/// Dropping the handle says goodbye, which takes two seconds at most, and joins the thread.
///
/// ```
/// # use rollstep::{Game, Session, Settings, Status, Step, Tick, transport::Offline};
/// # #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// # struct Clock { ticks: u32 }
/// # impl Game for Clock {
/// #     type Input = ();
/// #     fn step(&mut self, _: &mut Step<Self>) { self.ticks += 1; }
/// # }
/// use rollstep::threaded::Threaded;
///
/// let session = Session::host(Offline, Settings::mesh(1).last_tick(Tick::new(3)))?;
/// let mut game = Threaded::spawn(session, Clock::default(), |clock, view| *view = clock.ticks)?;
/// while game.report().status != Status::Ended {
///     game.refresh()?;
/// }
/// assert_eq!(*game.view(), 3);
/// # Ok::<(), rollstep::threaded::Error>(())
/// ```
pub struct Threaded<G: Game, T: Transport, V> {
    view: V,
    report: Report,
    latest: Arc<Mutex<Latest<V>>>,
    inputs: Sender<(Player, G::Input)>,
    sent: Sent,
    events: Inbox<Event>,
    /// The inboxes of effect events, entity events and messages, whose types only a game that has them can name.
    inboxes: Vec<Box<dyn Any + Send + Sync>>,
    /// The thread ends when this closes.
    calls: Option<Sender<Call<G, T>>>,
    thread: Option<JoinHandle<Result<G, Error>>>,
}

impl<G, T, V> Threaded<G, T, V>
where
    G: Game<Input: Send, Snapshot: Send> + Send + 'static,
    T: Transport<Address: Send> + Send + 'static,
    V: Default + Send + 'static,
{
    /// Moves a session and its world to a new thread.
    ///
    /// After each update that changed the world, confirmed a tick or had events, `present` writes what is to be
    /// drawn into a view. That view is an older one, so that its buffers can be reused:
    /// overwrite all of it.
    pub fn spawn(
        session: Session<G, T>,
        world: G,
        mut present: impl FnMut(&G, &mut V) + Send + 'static,
    ) -> Result<Self, Error> {
        Self::spawn_with(session, world, (), move |update, view| present(update.world, view))
    }

    /// Like [`spawn`](Self::spawn), with an observer for every update, such as a
    /// [`Smoother`](crate::smoothing::Smoother). `present` gets it too, and the session.
    pub fn spawn_with<O: Observer<G> + Send + 'static>(
        session: Session<G, T>,
        world: G,
        observer: O,
        present: impl FnMut(Update<'_, G, T, O>, &mut V) + Send + 'static,
    ) -> Result<Self, Error> {
        let report = Report::of(&session, None);
        let latest = Arc::new(Mutex::new(Latest::new(report.clone())));
        let (inputs, queued_inputs) = bounded(MAX_QUEUED_INPUTS);
        // Each caller waits for its answer, so there is no more to queue.
        let (calls, queued_calls) = bounded(1);
        let (relay, events) = relay(Session::events);
        let seat = Seat::new(session, world, relay);
        let driver = Driver::new(seat, observer, present, queued_inputs, latest.clone());
        let span = tracing::Span::current();
        let thread = thread::Builder::new()
            .name("rollstep-session".to_owned())
            .stack_size(STACK_BYTES)
            .spawn(move || span.in_scope(|| driver.run(&queued_calls)))
            .map_err(|error| Error::Spawn(error.to_string()))?;
        let (calls, thread) = (Some(calls), Some(thread));
        let (view, sent) = (V::default(), Sent::default());
        Ok(Self { view, report, latest, inputs, sent, events, inboxes: Vec::new(), calls, thread })
    }

    /// Fetches the newest [`view`](Self::view) and [`report`](Self::report), without copying them
    /// and without waiting for an update. Events, effects and messages come up to the same moment. Call it
    /// once per drawn frame.
    ///
    /// An error has ended the session, and later calls repeat it.
    pub fn refresh(&mut self) -> Result<(), Error> {
        let mut latest = self.latest.lock();
        if mem::take(&mut latest.has_new_view) {
            mem::swap(&mut self.view, &mut latest.view);
        }
        if mem::take(&mut latest.has_new_report) {
            mem::swap(&mut self.report, &mut latest.report);
        }
        self.sent = latest.sent;
        latest.failure.clone().map_or(Ok(()), Err)
    }

    /// What to draw, as of the last [`refresh`](Self::refresh). It holds no lock.
    pub fn view(&self) -> &V {
        &self.view
    }

    /// The session's status and statistics, as of the last [`refresh`](Self::refresh).
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Queues an input for [`Session::set_input`], and does not wait. So an input that turns out
    /// to be too large is reported by the next call.
    pub fn set_input(&self, player: Player, input: G::Input) -> Result<(), Error> {
        if !(self.report.local_players | self.report.local_bots).contains(player) {
            return Err(crate::Error::NotLocal(player).into());
        }
        let earlier = self.latest.lock().refused_input.take();
        match self.inputs.try_send((player, input)) {
            Err(TrySendError::Full(_)) => Err(crate::Error::QueueFull("inputs").into()),
            Err(TrySendError::Disconnected(_)) => Err(Error::thread_is_gone()),
            Ok(()) => earlier.map_or(Ok(()), |error| Err(error.into())),
        }
    }

    /// Takes the unread events up to the last [`refresh`](Self::refresh), oldest first. If too many
    /// pile up, [`Event::Overflow`] stands for those that were dropped.
    pub fn events(&mut self) -> impl Iterator<Item = Event> + use<G, T, V> {
        self.events.take(self.sent.events).into_iter()
    }

    /// Runs `action` on the session's thread between two updates, and waits for its result: to
    /// run a lobby, pause, switch mode, save, leave or start a rematch. Change the world only just before a rematch.
    pub fn call<R: Send + 'static>(
        &self,
        action: impl FnOnce(&mut Session<G, T>, &mut G) -> R + Send + 'static,
    ) -> Result<R, Error> {
        self.ask(|seat| {
            seat.is_stale = true;
            action(&mut seat.session, &mut seat.world)
        })
    }

    /// Says goodbye and joins the thread, as dropping does, and gives the world back unless the
    /// game's code has panicked.
    pub fn into_world(mut self) -> Result<G, Error> {
        self.join().expect("only dropping joins otherwise")
    }

    /// The inbox for what `take` takes from the session. The first call starts its relay.
    fn inbox<Items: Iterator<Item: Send + 'static>>(
        &mut self,
        take: impl Fn(&mut Session<G, T>) -> Items + Send + 'static,
        place: impl FnOnce(&mut Seat<G, T>) -> &mut Option<Relay<G, T>> + Send + 'static,
    ) -> &mut Inbox<Items::Item> {
        if !self.inboxes.iter().any(|inbox| inbox.is::<Inbox<Items::Item>>()) {
            let (relay, inbox) = relay(take);
            let _ = self.ask(move |seat| *place(seat) = Some(relay));
            self.inboxes.push(Box::new(inbox));
        }
        self.inboxes.iter_mut().find_map(|inbox| inbox.downcast_mut()).expect("it was just made")
    }

    fn ask<R: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Seat<G, T>) -> R + Send + 'static,
    ) -> Result<R, Error> {
        let (reply, answer) = bounded(1);
        let call: Call<G, T> = Box::new(move |seat| {
            let result = seat.guard(question);
            Box::new(move || drop(reply.send(result)))
        });
        let _ = self.calls.as_ref().map(|calls| calls.send(call));
        answer.recv().unwrap_or_else(|_| Err(Error::thread_is_gone()))
    }
}

impl<G, T, V> Threaded<G, T, V>
where
    G: Commands<Command: Send, Input: Send, Snapshot: Send> + Send + 'static,
    T: Transport<Address: Send> + Send + 'static,
    V: Default + Send + 'static,
{
    /// Sends a command as [`Session::send_command`] does. It waits for an update that is under way.
    pub fn send_command(&self, player: Player, command: G::Command) -> Result<CommandId, Error> {
        Ok(self.ask(move |seat| seat.session.send_command(player, &command))??)
    }
}

impl<G, T, V> Threaded<G, T, V>
where
    G: Effects<Effect: Send, Input: Send, Snapshot: Send> + Send + 'static,
    T: Transport<Address: Send> + Send + 'static,
    V: Default + Send + 'static,
{
    /// Takes the unread effect events up to the last [`refresh`](Self::refresh), oldest first. If
    /// too many pile up, [`EffectEvent::Rebuild`] stands for those that were dropped.
    ///
    /// The first call starts to bring them over, so they come from the next refresh on.
    pub fn effects(&mut self) -> impl Iterator<Item = EffectEvent<G::Effect>> + use<G, T, V> {
        let sent = self.sent.effects;
        let mut effects = self.inbox(Session::effects, |seat| &mut seat.effects).take(sent);
        // These span several updates, and the view includes them all.
        effects.sort_by_key(|effect| matches!(effect, EffectEvent::Rebuild));
        effects.into_iter()
    }
}

impl<G, T, V> Threaded<G, T, V>
where
    G: Messages<Message: Send, Input: Send, Snapshot: Send> + Send + 'static,
    T: Transport<Address: Send> + Send + 'static,
    V: Default + Send + 'static,
{
    /// Sends a message as [`Session::send_message`] does. It waits for an update that is under way.
    pub fn send_message(&self, to: impl Into<Who>, message: G::Message) -> Result<(), Error> {
        let to = to.into();
        Ok(self.ask(move |seat| seat.session.send_message(to, &message))??)
    }

    /// Like [`send_message`](Self::send_message), to all other participants.
    pub fn broadcast(&self, message: G::Message) -> Result<(), Error> {
        Ok(self.ask(move |seat| seat.session.broadcast(&message))??)
    }

    /// Takes the unread messages up to the last [`refresh`](Self::refresh), oldest first.
    ///
    /// The first call starts to bring them over, so they come from the next refresh on.
    pub fn messages(&mut self) -> impl Iterator<Item = Message<G::Message>> + use<G, T, V> {
        let sent = self.sent.messages;
        self.inbox(Session::messages, |seat| &mut seat.messages).take(sent).into_iter()
    }
}

impl<G, T, V> Threaded<G, T, V>
where
    G: Entities<EntityId: Send, Entity: Send, Input: Send, Snapshot: Send> + Send + 'static,
    T: Transport<Address: Send> + Send + 'static,
    V: Default + Send + 'static,
{
    /// Takes the unread [`Session::entity_events`] up to the last [`refresh`](Self::refresh), oldest first.
    ///
    /// The first call starts to bring them over, so they come from the next refresh on.
    pub fn entity_events(
        &mut self,
    ) -> impl Iterator<Item = EntityEvent<G::EntityId, G::Entity>> + use<G, T, V> {
        let sent = self.sent.entity_events;
        self.inbox(Session::entity_events, |seat| &mut seat.entity_events).take(sent).into_iter()
    }
}

impl<G: Game, T: Transport, V> Threaded<G, T, V> {
    fn join(&mut self) -> Option<Result<G, Error>> {
        self.calls = None;
        Some(self.thread.take()?.join().unwrap_or_else(|payload| Err(Error::from_panic(&*payload))))
    }
}

impl<G: Game, T: Transport, V> Drop for Threaded<G, T, V> {
    fn drop(&mut self) {
        self.join();
    }
}

impl<G: Game, T: Transport, V> fmt::Debug for Threaded<G, T, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Threaded").field("report", &self.report).finish_non_exhaustive()
    }
}
