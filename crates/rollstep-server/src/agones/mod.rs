//! Lets [Agones](https://agones.dev) manage this process on Kubernetes, through the REST interface
//! of the sidecar in its pod.

mod sidecar;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};

use self::sidecar::{GameServer, Metadata, Sidecar};
use crate::Server;
use crate::hub::Hub;

const PORT_VARIABLE: &str = "AGONES_SDK_HTTP_PORT";
/// Agones sets this anew each time that it allocates a game server.
const LAST_ALLOCATED: &str = "agones.dev/last-allocated";
/// Well within Agones' default period of 5 s.
const PING_INTERVAL: Duration = Duration::from_secs(1);
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(5);
/// Beyond this many unread allocations, the sidecar's stream waits.
const MAX_UNREAD: usize = 1024;

/// A server's link to Agones.
///
/// It reports ready as soon as the sidecar answers, however late that starts, and then pings it
/// every second while the server [`is_healthy`](Server::is_healthy). Dropping it stops the pings.
pub struct Agones {
    sidecar: Sidecar,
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
        let (sidecar, hub) = (Sidecar { port }, Arc::downgrade(&server.hub));
        let ((alive, pings_stop), (sender, allocations)) = (bounded(0), bounded(MAX_UNREAD));
        let watch_stop = pings_stop.clone();
        let named = |name: &str| thread::Builder::new().name(name.to_owned());
        named("agones-health").spawn(move || report(sidecar, &hub, &pings_stop))?;
        named("agones-watch").spawn(move || watch(sidecar, &sender, &watch_stop))?;
        Ok(Self { sidecar, allocations, _alive: alive })
    }

    /// Waits up to `timeout` for Agones to allocate this server. That can happen more than once, if
    /// the matchmaker selects servers that are allocated already.
    pub fn next_allocation(&self, timeout: Duration) -> Option<Allocation> {
        self.allocations.recv_timeout(timeout).ok()
    }

    /// Drains the server as [`Server::shut_down`] does, and then tells Agones to delete it. That is
    /// tried for 5 s.
    pub fn shut_down(self, server: &Server, patience: Duration) -> io::Result<()> {
        server.shut_down(patience);
        let deadline = Instant::now() + SHUTDOWN_PATIENCE;
        while let Err(error) = self.sidecar.post("/shutdown") {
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
        f.debug_struct("Agones").field("port", &self.sidecar.port).finish_non_exhaustive()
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

fn report(sidecar: Sidecar, hub: &Weak<Hub>, stop: &Receiver<()>) {
    let (mut is_ready, mut was_failing) = (false, false);
    loop {
        let Some((is_healthy, is_shut)) =
            hub.upgrade().map(|it| (it.is_healthy(), it.gate.is_shut()))
        else {
            return;
        };
        let mut result = match is_healthy {
            true => sidecar.post("/health"),
            false => Err(io::Error::other("the workers do not tick")),
        };
        if result.is_ok() && !is_ready && !is_shut {
            result = report_ready(sidecar);
            is_ready = result.is_ok();
        }
        match (&result, std::mem::replace(&mut was_failing, result.is_err())) {
            (Err(error), false) => tracing::warn!(%error, "Agones is not hearing from the server"),
            (Ok(()), true) => tracing::info!("Agones hears from the server"),
            _ => {}
        }
        if !pause(stop, if was_failing { RETRY_INTERVAL } else { PING_INTERVAL }) {
            return;
        }
    }
}

fn report_ready(sidecar: Sidecar) -> io::Result<()> {
    // An earlier try may have arrived although its answer did not. Another one would then hand a
    // server that is in use back to the fleet.
    match sidecar.game_server()?.state() {
        "Allocated" | "Reserved" | "Shutdown" => Ok(()),
        _ => sidecar.post("/ready"),
    }
}

fn watch(sidecar: Sidecar, allocations: &Sender<Allocation>, stop: &Receiver<()>) {
    let mut last_stamp = None;
    let mut notice = |game_server: GameServer| {
        let is_allocated = game_server.state() == "Allocated";
        let Metadata { labels, annotations } = game_server.object_meta;
        let stamp = is_allocated.then(|| annotations.get(LAST_ALLOCATED).cloned());
        if std::mem::replace(&mut last_stamp, stamp) != last_stamp && is_allocated {
            tracing::info!("Agones has allocated the server");
            let _ = allocations.send(Allocation { labels, annotations });
        }
    };
    loop {
        // Asking first catches what changed while no stream was open.
        let watched =
            sidecar.game_server().map(&mut notice).and_then(|()| sidecar.watch(&mut notice));
        if let Err(error) = watched {
            tracing::debug!(%error, "the watch on Agones starts again");
        }
        if !pause(stop, RETRY_INTERVAL) {
            return;
        }
    }
}

/// Returns false when it is time to stop.
fn pause(stop: &Receiver<()>, duration: Duration) -> bool {
    stop.recv_timeout(duration) == Err(RecvTimeoutError::Timeout)
}
