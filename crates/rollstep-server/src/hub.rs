//! What the server's threads share.

use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, RwLock};
use rollstep_net::{Refusal, Route};

use crate::directory::{Directory, Entry};
use crate::gate::Gate;
use crate::log::shielded;
use crate::meters::{Dropped, Meters};
use crate::port::Port;
use crate::running::{Run, Surroundings};
use crate::schedule::Schedule;
use crate::{Config, Ending, Finished};

/// Bounds the time that a flood can take from a worker between two updates.
const DATAGRAMS_PER_ROUND: usize = 512;
/// The port is read no more often than this, unless datagrams were left in it.
const SORTING_INTERVAL: Duration = Duration::from_micros(500);

pub(crate) struct Task {
    pub(crate) entry: Arc<Entry>,
    pub(crate) running: Box<dyn Run>,
}

pub(crate) struct Hub {
    pub(crate) config: Config,
    pub(crate) port: Arc<Port>,
    pub(crate) meters: Arc<Meters>,
    pub(crate) gate: Arc<Gate>,
    pub(crate) directory: RwLock<Directory>,
    pub(crate) schedule: Schedule<Task>,
    /// A worker has emptied the port since the porter last looked.
    pub(crate) is_port_attended: AtomicBool,
    /// Held while the port is read, which keeps each client's datagrams in order.
    next_sorting: Mutex<Instant>,
    /// Matches whose `on_finish` has yet to return.
    unfinished: Mutex<usize>,
    all_finished: Condvar,
}

impl Hub {
    pub(crate) fn new(config: Config, port: Port) -> Self {
        let meters = Arc::new(Meters::new());
        Self {
            port: Arc::new(port),
            gate: Arc::new(Gate::new(config.max_clients, meters.clone())),
            meters,
            directory: RwLock::new(Directory::new(config.max_matches)),
            schedule: Schedule::new(config.max_matches),
            is_port_attended: AtomicBool::new(false),
            next_sorting: Mutex::new(Instant::now()),
            unfinished: Mutex::new(0),
            all_finished: Condvar::new(),
            config,
        }
    }

    pub(crate) fn surroundings(&self) -> Surroundings<'_> {
        Surroundings { config: &self.config, meters: &self.meters, gate: &self.gate }
    }

    /// Moves datagrams from the port to their matches. Returns false if some are left.
    pub(crate) fn sort_mail(&self) -> bool {
        let now = Instant::now();
        let Some(mut next) = self.next_sorting.try_lock().filter(|next| now >= **next) else {
            return true;
        };
        let (directory, mut datagrams, mut bytes) = (self.directory.read(), 0, 0);
        let is_empty = self.port.receive(DATAGRAMS_PER_ROUND, |from, datagram| {
            (datagrams, bytes) = (datagrams + 1, bytes + datagram.len() as u64);
            if let Err(reason) = self.deliver(&directory, from, datagram) {
                self.meters.dropped(reason);
            }
        });
        self.meters.received.add(datagrams, bytes);
        *next = if is_empty { now + SORTING_INTERVAL } else { now };
        is_empty
    }

    fn deliver(
        &self,
        directory: &Directory,
        from: SocketAddr,
        datagram: &[u8],
    ) -> Result<(), Dropped> {
        let route = rollstep_net::route(datagram);
        let entry = match route {
            Route::Connection(id) => {
                directory.with_connection(id).ok_or(Dropped::UnknownConnection)?
            }
            Route::Match(id) => directory.with_id(id).ok_or_else(|| {
                self.turn_away(directory, from, datagram);
                Dropped::UnknownMatch
            })?,
            _ => return Err(Dropped::Malformed),
        };
        if entry.mailbox.deliver(from, datagram, matches!(route, Route::Match(_)))? {
            self.schedule.wake(entry.slot);
        }
        Ok(())
    }

    /// Tells why the match is not there, as far as the server knows.
    fn turn_away(&self, directory: &Directory, from: SocketAddr, hello: &[u8]) {
        let reason = if self.gate.is_shut() {
            Refusal::ShuttingDown
        } else if directory.free_slots() == 0 {
            Refusal::Full
        } else {
            Refusal::NoSuchMatch
        };
        if let Some(refusal) = rollstep_net::refuse(hello, reason)
            && self.port.send(from, &refusal)
        {
            self.meters.sent.add(1, refusal.len() as u64);
        }
    }

    pub(crate) fn begin(&self, directory: &mut Directory, task: Task) {
        *self.unfinished.lock() += 1;
        self.meters.matches.shift(0, 1);
        directory.list(task.entry.clone());
        self.schedule.put(task.entry.slot, task, Instant::now());
    }

    /// Has a match closed at its next update, and its players told `note`.
    pub(crate) fn order(&self, entry: &Entry, ending: Ending, note: &str) {
        entry.order.lock().get_or_insert_with(|| (ending, note.to_owned()));
        self.schedule.wake(entry.slot);
    }

    /// Takes down a match that is over.
    pub(crate) fn retire(&self, Task { entry, running }: Task, ending: Ending) {
        // Dropping the session completes its replay, and dropping the world runs the game's code.
        if catch_unwind(AssertUnwindSafe(|| drop(running))).is_err() {
            shielded(|| tracing::error!("dropping the match panicked"));
        }
        entry.headcount.set(&self.meters, 0, 0);
        self.directory.write().release(&entry.name, entry.slot);
        self.finish(&entry, ending);
    }

    /// Declares a match over whose update has not returned. If it ever does, the match closes.
    pub(crate) fn give_up(&self, entry: &Entry) {
        self.order(entry, Ending::TooSlow, &format!("it {}", Ending::TooSlow));
        entry.headcount.set(&self.meters, 0, 0);
        self.directory.write().unlist(&entry.name, entry.slot);
        self.finish(entry, Ending::TooSlow);
    }

    fn finish(&self, entry: &Entry, ending: Ending) {
        let Some(hook) = entry.on_finish.lock().take() else { return };
        shielded(|| match &ending {
            Ending::Panicked(panic) => tracing::error!(?panic, "the match {ending}"),
            Ending::TooSlow => tracing::error!("the match {ending}"),
            _ => tracing::info!("the match {ending}"),
        });
        self.meters.matches.shift(1, 0);
        self.meters.finished(&ending);
        let finished = Finished { name: entry.name.clone(), ending };
        if catch_unwind(AssertUnwindSafe(|| hook(finished))).is_err() {
            shielded(|| tracing::error!("the match's on_finish panicked"));
        }
        let mut unfinished = self.unfinished.lock();
        *unfinished -= 1;
        if *unfinished == 0 {
            self.all_finished.notify_all();
        }
    }

    /// Returns whether every match finished in time.
    pub(crate) fn wait_until_empty(&self, timeout: Duration) -> bool {
        let mut unfinished = self.unfinished.lock();
        self.all_finished.wait_while_for(&mut unfinished, |count| *count > 0, timeout);
        *unfinished == 0
    }

    /// How many more matches it could open, run and let players into.
    #[cfg(feature = "agones")]
    pub(crate) fn free_matches(&self) -> usize {
        let is_open = !self.gate.is_shut() && self.gate.has_room() && self.is_healthy();
        if is_open { self.directory.read().free_slots() } else { 0 }
    }

    pub(crate) fn is_healthy(&self) -> bool {
        self.schedule.is_moving(Duration::from_secs(1))
    }
}
