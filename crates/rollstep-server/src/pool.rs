//! The threads: workers that run matches, and a porter that watches the port and the workers.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::Ending;
use crate::directory::Entry;
use crate::hub::Hub;
use crate::log::shielded;
use crate::running::Next;

/// Workers read the port themselves just before an update. The porter only covers for them, and
/// naps so that it is not woken for each datagram.
const PORTER_NAP: Duration = Duration::from_millis(5);
/// While workers keep reading the port, the porter leaves it alone for this long at a time.
const PORTER_BREAK: Duration = Duration::from_millis(25);
/// The porter counts its own rounds instead of time, so a suspended machine condemns no match.
const ROUND: Duration = Duration::from_millis(100);
const ROUNDS_UNTIL_REPLACED: u32 = 3;
/// How long a stopping server waits for updates that are under way.
const JOIN_LIMIT: Duration = Duration::from_secs(1);
/// A game's step gets as much stack as on a main thread.
const STACK_BYTES: usize = 8 << 20;

pub(crate) struct Pool {
    is_stopped: Arc<AtomicBool>,
    porter: Option<JoinHandle<()>>,
}

impl Pool {
    pub(crate) fn start(hub: &Arc<Hub>) -> io::Result<Self> {
        let is_stopped = Arc::new(AtomicBool::new(false));
        let mut crew = Crew { hub: hub.clone(), workers: Vec::new() };
        for _ in 0..hub.config.workers {
            crew.workers.push(Worker::hire(hub)?);
        }
        let stop = is_stopped.clone();
        let porter = thread::Builder::new().name("rollstep-porter".to_owned());
        Ok(Self { is_stopped, porter: Some(porter.spawn(move || crew.attend(&stop))?) })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.is_stopped.store(true, SeqCst);
        // A hook may hold the last handle on the server, and a thread can't join itself.
        let porter = self.porter.take().filter(|it| it.thread().id() != thread::current().id());
        let _ = porter.map(JoinHandle::join);
    }
}

/// What a worker is doing, for the porter to see.
#[derive(Default)]
struct Desk {
    entry: Option<Arc<Entry>>,
    /// The porter's rounds since this update began.
    rounds: u32,
    /// Another thread has its place, so it ends after this update.
    is_replaced: bool,
}

struct Worker {
    desk: Arc<Mutex<Desk>>,
    thread: JoinHandle<()>,
}

impl Worker {
    fn hire(hub: &Arc<Hub>) -> io::Result<Self> {
        let desk = Arc::new(Mutex::new(Desk::default()));
        let (hub, own) = (hub.clone(), desk.clone());
        let thread = thread::Builder::new().name("rollstep-worker".to_owned());
        Ok(Self { desk, thread: thread.stack_size(STACK_BYTES).spawn(move || work(&hub, &own))? })
    }
}

fn work(hub: &Hub, desk: &Mutex<Desk>) {
    while let Some((mut task, due)) = hub.schedule.take() {
        hub.is_port_attended.store(hub.sort_mail(), Relaxed);
        let entry = task.entry.clone();
        desk.lock().entry = Some(entry.clone());
        entry.span.in_scope(|| match task.running.run(hub.surroundings(), &entry, due) {
            Next::At(due) => hub.schedule.put(entry.slot, task, due),
            Next::Over(ending) => hub.retire(task, ending),
        });
        let mut desk = desk.lock();
        if desk.rounds >= ROUNDS_UNTIL_REPLACED {
            hub.meters.held_workers.shift(1, 0);
        }
        (desk.entry, desk.rounds) = (None, 0);
        if desk.is_replaced {
            return;
        }
    }
}

struct Crew {
    hub: Arc<Hub>,
    workers: Vec<Worker>,
}

impl Crew {
    fn attend(&mut self, is_stopped: &AtomicBool) {
        let mut last_round = Instant::now();
        while !is_stopped.load(SeqCst) {
            if self.hub.is_port_attended.swap(false, Relaxed) {
                thread::sleep(PORTER_BREAK);
            } else {
                self.hub.port.wait(ROUND.saturating_sub(last_round.elapsed()));
                if self.hub.sort_mail() {
                    thread::sleep(PORTER_NAP);
                }
            }
            if last_round.elapsed() >= ROUND {
                last_round = Instant::now();
                self.make_round();
            }
        }
    }

    fn make_round(&mut self) {
        let Self { hub, workers } = self;
        workers.retain(|worker| !worker.thread.is_finished());
        for index in 0..workers.len() {
            let desk = workers[index].desk.clone();
            let mut desk = desk.lock();
            let Some(entry) = desk.entry.clone() else { continue };
            desk.rounds = desk.rounds.saturating_add(1);
            if desk.rounds == ROUNDS_UNTIL_REPLACED {
                hub.meters.held_workers.shift(0, 1);
                entry
                    .span
                    .in_scope(|| shielded(|| tracing::warn!("the match holds up its worker")));
            }
            let has_spare = workers.len() < hub.config.workers + hub.config.spare_workers;
            if desk.rounds >= ROUNDS_UNTIL_REPLACED && !desk.is_replaced && has_spare {
                match Worker::hire(hub) {
                    Ok(worker) => {
                        workers.push(worker);
                        desk.is_replaced = true;
                    }
                    Err(error) => {
                        shielded(|| tracing::error!(%error, "cannot start a spare worker"))
                    }
                }
            }
            let is_lost = ROUND * desk.rounds.saturating_sub(1) >= hub.config.slow_limit;
            drop(desk);
            // Without its hook, the match has been declared over already.
            if is_lost && entry.on_finish.lock().is_some() {
                entry.span.in_scope(|| hub.give_up(&entry));
            }
        }
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.hub.schedule.stop();
        let deadline = Instant::now() + JOIN_LIMIT;
        // A thread can't be killed, so one that hangs is left behind.
        for Worker { thread, .. } in self.workers.drain(..) {
            while !thread.is_finished() && Instant::now() < deadline {
                thread::sleep(Duration::from_millis(1));
            }
            if thread.is_finished() {
                let _ = thread.join();
            }
        }
        while let Some(task) = self.hub.schedule.take_leftover() {
            task.entry.clone().span.in_scope(|| self.hub.retire(task, Ending::ShutDown));
        }
    }
}
