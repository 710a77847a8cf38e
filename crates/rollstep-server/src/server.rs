use std::fmt;
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rollstep::__private::ticks_per_datagram;
use rollstep::{Game, Session};

use crate::config::within;
use crate::directory::Entry;
use crate::gate::Headcount;
use crate::hub::{Hub, Task};
use crate::log::{MatchSpan, shielded};
use crate::mailbox::Mailbox;
use crate::plan::MAX_NAME_BYTES;
use crate::pool::Pool;
use crate::port::Port;
use crate::running::Running;
use crate::{Config, Ending, Error, Match, SharedPort, Stats};

/// A session waits 2 s at most for its goodbye to be heard.
const GOODBYE_LIMIT: Duration = Duration::from_secs(3);

/// Many matches behind one UDP port.
///
/// It can be shared between threads. Dropping it closes the matches that are left, tells their
/// players, and stops its threads.
pub struct Server {
    pub(crate) hub: Arc<Hub>,
    _pool: Pool,
}

impl Server {
    /// Listens on an address such as `0.0.0.0:7000`, or `[::]:7000` for IPv4 and IPv6, and starts
    /// the workers. Its metrics go to the recorder that is installed at this moment.
    pub fn bind(address: &str, config: Config) -> Result<Self, Error> {
        config.check()?;
        let hub = Arc::new(Hub::new(config, Port::bind(address)?));
        Ok(Self { _pool: Pool::start(&hub)?, hub })
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.hub.port.address()
    }

    /// Opens a match. It waits for its players, runs, and goes away when it is over.
    pub fn open<G>(&self, plan: Match<G>) -> Result<(), Error>
    where
        G: Game<Input: Send, Snapshot: Send> + Send + 'static,
    {
        let (hub, name) = (&self.hub, plan.name.clone());
        if name.len() > MAX_NAME_BYTES {
            return Err(Error::NameTooLong { bytes: name.len() });
        }
        if hub.gate.is_shut() {
            return Err(Error::ShuttingDown);
        }
        let (slot, ids) = hub.directory.write().reserve(&name)?;
        // Without the lock, which would hold up every match's datagrams.
        let task = self.prepare(plan, slot, ids);
        let mut directory = hub.directory.write();
        match task {
            Ok(task) if !hub.gate.is_shut() => {
                task.entry.span.in_scope(|| shielded(|| tracing::info!("the match is open")));
                hub.begin(&mut directory, task);
                Ok(())
            }
            unwanted => {
                directory.release(&name, slot);
                drop(directory);
                Err(unwanted.err().unwrap_or(Error::ShuttingDown))
            }
        }
    }

    /// Begins to close a match, and tells its players `note`. Returns false if there is no such match.
    pub fn close(&self, name: &str, note: &str) -> bool {
        let directory = self.hub.directory.read();
        let entry = directory.with_id(rollstep_net::match_id(name));
        entry.inspect(|entry| self.hub.order(entry, Ending::Closed, note)).is_some()
    }

    /// The names of the open matches, in order.
    pub fn matches(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.hub.directory.read().entries().map(|entry| entry.name.clone()).collect();
        names.sort();
        names
    }

    /// Its size and its traffic.
    pub fn stats(&self) -> Stats {
        self.hub.meters.stats()
    }

    /// Whether the workers really tick: one of them is idle or has begun an update within the last
    /// second, and no match is a second overdue.
    pub fn is_healthy(&self) -> bool {
        self.hub.is_healthy()
    }

    /// Admits nobody new, closes the lobbies, and lets the running matches finish for up to
    /// `patience`. Then it closes the rest, which takes 3 s at most.
    ///
    /// When it returns, every match's `on_finish` has run and its replay is complete, unless that
    /// match hangs. Another thread may call it again with less patience.
    pub fn shut_down(&self, patience: Duration) {
        let hub = &self.hub;
        {
            // With the lock, so that no match is opened unseen.
            let directory = hub.directory.write();
            hub.gate.shut();
            directory.entries().for_each(|entry| hub.schedule.wake(entry.slot));
        }
        if !hub.wait_until_empty(patience) {
            let note = format!("it {}", Ending::ShutDown);
            for entry in hub.directory.read().entries() {
                hub.order(entry, Ending::ShutDown, &note);
            }
            hub.wait_until_empty(GOODBYE_LIMIT);
        }
    }

    fn prepare<G>(&self, plan: Match<G>, slot: usize, ids: Range<u16>) -> Result<Task, Error>
    where
        G: Game<Input: Send, Snapshot: Send> + Send + 'static,
    {
        let Match {
            name,
            world,
            settings,
            options,
            replay,
            results_time,
            ticks_per_update,
            admit,
            on_update,
            on_finish,
        } = plan;
        let hub = &self.hub;
        let (mailbox, headcount) = (Arc::<Mailbox>::default(), Arc::<Headcount>::default());
        let (gate, count) = (hub.gate.clone(), headcount.clone());
        let options = options
            .connection_ids(ids)
            .admit(move |applicant| gate.admit(applicant, admit.as_ref(), &count));
        let port = SharedPort::new(hub.port.clone(), mailbox.clone(), hub.meters.clone());
        let mut session = Session::host_with(port, settings, options)?;
        let most = session.settings().map_or(1, ticks_per_datagram);
        within("ticks_per_update", ticks_per_update, 1..=most)?;
        if let Some(path) = replay {
            session.record(path)?;
        }
        let entry = Entry {
            span: MatchSpan::new(&name),
            name,
            slot,
            mailbox,
            headcount,
            order: Mutex::new(None),
            on_finish: Mutex::new(Some(on_finish.unwrap_or_else(|| Box::new(drop)))),
        };
        Ok(Task {
            entry: Arc::new(entry),
            running: Box::new(Running::new(
                session,
                world,
                on_update,
                results_time,
                ticks_per_update,
            )),
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shut_down(Duration::ZERO);
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("address", &self.local_addr())
            .field("stats", &self.stats())
            .finish_non_exhaustive()
    }
}
