//! Lets [Agones](https://agones.dev) manage this process on Kubernetes, through the REST interface
//! of the sidecar in its pod.

mod offer;
mod reporter;
mod sidecar;
mod watcher;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use parking_lot::Mutex;

use self::offer::Offer;
use self::sidecar::Sidecar;
use crate::Server;

const PORT_VARIABLE: &str = "AGONES_SDK_HTTP_PORT";
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(5);
/// Beyond this many unread allocations, the sidecar's stream waits.
const MAX_UNREAD: usize = 1024;

/// A server's link to Agones.
///
/// It reports ready as soon as the sidecar answers, however late that starts, and then pings it
/// every second while the server [`is_healthy`](Server::is_healthy). Dropping it stops the pings.
///
/// It keeps the number of matches that the server has room for in the label
/// `agones.dev/sdk-free-matches`, for allocations to select by. A server that is full, draining or
/// busy with an allocation reports 0.
pub struct Agones {
    link: Arc<Link>,
    allocations: Receiver<Allocation>,
    /// Its threads stop when this is dropped.
    _alive: Sender<()>,
}

impl Agones {
    /// Uses the sidecar's port that Agones puts into `AGONES_SDK_HTTP_PORT`.
    pub fn from_env(server: &Server) -> io::Result<Self> {
        let problem = |what| io::Error::other(format!("{PORT_VARIABLE} {what}"));
        let text = std::env::var(PORT_VARIABLE)
            .map_err(|_| problem("is not set: is this process running under Agones?".to_owned()))?;
        let port = text.parse().map_err(|_| problem(format!("is {text:?}, which is no port")))?;
        Self::on_port(server, port)
    }

    /// Uses a sidecar on this port of `localhost`.
    pub fn on_port(server: &Server, port: u16) -> io::Result<Self> {
        let ((alive, stop), (sender, allocations)) = (bounded(0), bounded(MAX_UNREAD));
        let link = Arc::new(Link { sidecar: Sidecar { port }, offer: Mutex::default(), stop });
        let (hub, reporters, watchers) = (Arc::downgrade(&server.hub), link.clone(), link.clone());
        let named = |name: &str| thread::Builder::new().name(name.to_owned());
        named("agones-report").spawn(move || reporter::run(&reporters, &hub))?;
        named("agones-watch").spawn(move || watcher::run(&watchers, &sender))?;
        Ok(Self { link, allocations, _alive: alive })
    }

    /// Waits up to `timeout` for Agones to allocate this server. That can happen more than once, if
    /// the matchmaker selects servers that are allocated already.
    ///
    /// Open an allocation's matches before the next call: until then the server reports no room.
    pub fn next_allocation(&self, timeout: Duration) -> Option<Allocation> {
        self.link.offer.lock().allocations_handled();
        let allocation = self.allocations.recv_timeout(timeout).ok()?;
        self.link.offer.lock().allocation_taken();
        Some(allocation)
    }

    /// Reports no room from now on, and returns whether the last allocation has been read. It does
    /// not block: go on with [`next_allocation`](Self::next_allocation) and call it again.
    ///
    /// Without it, an idle server may be allocated just as it shuts down. It takes a second to turn
    /// true, or 5 s if Agones does not confirm it.
    pub fn withdraw(&self) -> bool {
        self.link.offer.lock().withdraw()
    }

    /// Drains the server as [`Server::shut_down`] does, and then tells Agones to delete it. That is
    /// tried for 5 s.
    pub fn shut_down(self, server: &Server, patience: Duration) -> io::Result<()> {
        server.shut_down(patience);
        let deadline = Instant::now() + SHUTDOWN_PATIENCE;
        while let Err(error) = self.link.sidecar.post("/shutdown") {
            if Instant::now() >= deadline {
                return Err(io::Error::other(format!("cannot tell Agones to shut down: {error}")));
            }
            thread::sleep(RETRY_INTERVAL);
        }
        Ok(())
    }
}

impl fmt::Debug for Agones {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agones").field("port", &self.link.sidecar.port).finish_non_exhaustive()
    }
}

/// The game server's metadata when it was allocated, with what the matchmaker added to it. What
/// an earlier allocation added is still there, unless this one overwrote it.
#[derive(Clone)]
pub struct Allocation {
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
}

impl Allocation {
    /// A label's value.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    /// An annotation's value.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }
}

impl fmt::Debug for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // An annotation may hold a match's key.
        f.debug_struct("Allocation").field("labels", &self.labels).finish_non_exhaustive()
    }
}

/// What the game's thread, the reporter and the watcher share.
struct Link {
    sidecar: Sidecar,
    offer: Mutex<Offer>,
    /// Nothing is sent on it: it closes when it is time to stop.
    stop: Receiver<()>,
}

impl Link {
    /// Returns false when it is time to stop.
    fn pause(&self, duration: Duration) -> bool {
        self.stop.recv_timeout(duration) == Err(RecvTimeoutError::Timeout)
    }
}
