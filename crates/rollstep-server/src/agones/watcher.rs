//! Notices allocations, on one watch that stays open.

use std::time::{Duration, Instant};

use crossbeam_channel::Sender;

use super::sidecar::Metadata;
use super::{Allocation, Link, RETRY_INTERVAL};
use crate::log::shielded;

/// Agones sets this anew each time that it allocates a game server.
const LAST_ALLOCATED: &str = "agones.dev/last-allocated";
/// The sidecar never frees a watch, so those that keep breaking are renewed ever more slowly.
const LONGEST_RETRY_INTERVAL: Duration = Duration::from_secs(30);

pub(super) fn run(link: &Link, allocations: &Sender<Allocation>) {
    let (mut last_stamp, mut retry_interval) = (None, RETRY_INTERVAL);
    loop {
        let began = Instant::now();
        let changes = match link.sidecar.watch() {
            Ok(changes) => changes,
            Err(_) if link.pause(RETRY_INTERVAL) => continue,
            Err(_) => return,
        };
        // The first is the present state, which holds what changed while no watch was open.
        for game_server in changes {
            if !link.pause(Duration::ZERO) {
                return;
            }
            let is_allocated = game_server.state() == "Allocated";
            let shown = game_server.free_matches();
            let Metadata { labels, annotations } = game_server.object_meta;
            let stamp = is_allocated.then(|| annotations.get(LAST_ALLOCATED).cloned());
            let is_new = std::mem::replace(&mut last_stamp, stamp) != last_stamp && is_allocated;
            link.offer.lock().watched(shown, is_new);
            if is_new {
                shielded(|| tracing::info!("Agones has allocated the server"));
                let _ = allocations.send(Allocation { labels, annotations });
            }
        }
        link.offer.lock().watch_ended();
        shielded(|| tracing::warn!("the watch on Agones has ended, and starts again"));
        if began.elapsed() > LONGEST_RETRY_INTERVAL {
            retry_interval = RETRY_INTERVAL;
        }
        if !link.pause(retry_interval) {
            return;
        }
        retry_interval = LONGEST_RETRY_INTERVAL.min(2 * retry_interval);
    }
}
