use std::collections::BTreeMap;
use std::fmt;

use mdns_sd::{Receiver, ServiceEvent};

use crate::daemon::Daemon;
use crate::record::{SERVICE, check_text};
use crate::{Error, Listing};

const MAX_LISTINGS: usize = 256;

/// Keeps a list of one game's matches on the local network, until it is dropped.
pub struct Finder {
    daemon: Daemon,
    events: Receiver<ServiceEvent>,
    game: String,
    /// By the name of their service.
    listings: BTreeMap<String, Listing>,
}

impl Finder {
    /// Begins to look for the matches that are announced for `game`. Most show within a second.
    pub fn new(game: &str) -> Result<Self, Error> {
        check_text("game's name", game)?;
        let daemon = Daemon::start()?;
        let events = daemon.browse(SERVICE).map_err(Error::network)?;
        Ok(Self { daemon, events, game: game.to_owned(), listings: BTreeMap::new() })
    }

    /// The matches that are known now, by name. It never blocks.
    pub fn matches(&mut self) -> Result<Vec<Listing>, Error> {
        // The daemon hangs up on a reader who falls far behind.
        if self.events.is_disconnected() {
            self.events = self.daemon.browse(SERVICE).map_err(Error::network)?;
            self.listings.clear();
        }
        for event in self.events.drain() {
            match event {
                ServiceEvent::ServiceResolved(service) => {
                    self.listings.remove(&service.fullname);
                    let has_room = self.listings.len() < MAX_LISTINGS;
                    let listing = Listing::read(&service, &self.game).filter(|_| has_room);
                    self.listings.extend(listing.map(|listing| (service.fullname, listing)));
                }
                ServiceEvent::ServiceRemoved(_, name) => _ = self.listings.remove(&name),
                _ => {}
            }
        }
        let mut matches: Vec<_> = self.listings.values().cloned().collect();
        matches.sort();
        Ok(matches)
    }
}

impl fmt::Debug for Finder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Finder").field("game", &self.game).finish_non_exhaustive()
    }
}
