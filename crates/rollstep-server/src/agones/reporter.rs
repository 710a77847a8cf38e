//! Tells Agones that the server is ready, that it is healthy, and how many matches it has room for.

use std::io;
use std::sync::Weak;
use std::time::{Duration, Instant};

use super::offer::LABEL_DELAY;
use super::{Link, RETRY_INTERVAL};
use crate::hub::Hub;
use crate::log::shielded;

/// Well within Agones' default period of 5 s.
const PING_INTERVAL: Duration = Duration::from_secs(1);
/// How often the free matches are counted. Only a change is reported.
const COUNT_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Reporter {
    is_ready: bool,
    pinged_at: Option<Instant>,
    /// The free matches that the sidecar last accepted, and when.
    reported: Option<(usize, Instant)>,
}

pub(super) fn run(link: &Link, hub: &Weak<Hub>) {
    let (mut reporter, mut was_failing) = (Reporter::default(), false);
    while let Some(result) = hub.upgrade().map(|hub| reporter.report(link, &hub)) {
        shielded(|| match (&result, was_failing) {
            (Err(error), false) => tracing::warn!(%error, "Agones is not hearing from the server"),
            (Ok(()), true) => tracing::info!("Agones hears from the server"),
            _ => {}
        });
        was_failing = result.is_err();
        if !link.pause(if was_failing { RETRY_INTERVAL } else { COUNT_INTERVAL }) {
            break;
        }
    }
    // Nobody would read another allocation. The change also wakes the watch, so that it can end.
    let _ = link.sidecar.set_free_matches(0);
}

impl Reporter {
    fn report(&mut self, link: &Link, hub: &Hub) -> io::Result<()> {
        // A label that is refused must not stop the pings, which would end the running matches.
        self.report_room(link, hub).and(self.ping(link, hub))?;
        if !self.is_ready && !hub.gate.is_shut() && link.offer.lock().is_watched() {
            // An earlier try may have arrived although its answer did not. Another one would then
            // hand a server that is in use back to the fleet.
            if !matches!(link.sidecar.game_server()?.state(), "Allocated" | "Reserved" | "Shutdown")
            {
                link.sidecar.post("/ready")?;
            }
            self.is_ready = true;
        }
        Ok(())
    }

    fn ping(&mut self, link: &Link, hub: &Hub) -> io::Result<()> {
        if !hub.is_healthy() {
            return Err(io::Error::other("the workers do not tick"));
        }
        if self.pinged_at.is_none_or(|at| at.elapsed() >= PING_INTERVAL) {
            link.sidecar.post("/health")?;
            self.pinged_at = Some(Instant::now());
        }
        Ok(())
    }

    fn report_room(&mut self, link: &Link, hub: &Hub) -> io::Result<()> {
        let offer = link.offer.lock();
        let free = if offer.is_open() { hub.free_matches() } else { 0 };
        let is_shown = offer.shown() == Some(free);
        drop(offer);
        // An allocation changes the label too, so what was reported once need not stand.
        let stands =
            |(old, at): (_, Instant)| old == free && (is_shown || at.elapsed() < LABEL_DELAY);
        if !self.reported.is_some_and(stands) {
            // A call that fails may have arrived.
            self.reported = None;
            link.sidecar.set_free_matches(free)?;
            self.reported = Some((free, Instant::now()));
        }
        Ok(())
    }
}
