use std::fmt;
use std::net::SocketAddr;

use mdns_sd::ServiceInfo;

use crate::daemon::Daemon;
use crate::record::{SERVICE, check_address, check_text};
use crate::{Error, Listing};

/// How long a host that has crashed stays listed.
const LIFETIME_SECS: u32 = 10;

/// Shows one match to the [`Finder`](crate::Finder)s of the same game, until it is dropped.
pub struct Announcer {
    daemon: Daemon,
    game: String,
    /// Random, so that it needs no negotiation and does not tell the machine's name.
    instance: String,
    listing: Listing,
    is_announced: bool,
    /// A finder overlooks a record that is still in its cache, so each change makes a new one.
    revision: u64,
}

impl Announcer {
    /// Prepares to announce a match of `game`, a name that should change when its rules do.
    ///
    /// Everybody on the network can read `address`. In one such as `0.0.0.0:7000`, each finder sees
    /// this machine's own address in place of the zeros.
    pub fn new(game: &str, address: impl fmt::Display) -> Result<Self, Error> {
        let address = address.to_string().trim().to_owned();
        check_text("game's name", game)?;
        check_address(&address)?;
        Ok(Self {
            daemon: Daemon::start()?,
            game: game.to_owned(),
            instance: format!("{:016x}", getrandom::u64().map_err(Error::network)?),
            listing: Listing { name: String::new(), address, free_slots: 0 },
            is_announced: false,
            revision: 0,
        })
    }

    /// Lists the match, or changes its listing. It never blocks, and sends only on a change, so it
    /// can be called in every frame.
    pub fn announce(&mut self, name: &str, free_slots: usize) -> Result<(), Error> {
        if self.is_announced && self.listing.name == name && self.listing.free_slots == free_slots {
            return Ok(());
        }
        check_text("match's name", name)?;
        (self.listing.name, self.listing.free_slots) = (name.to_owned(), free_slots);
        self.revision += 1;
        let registered = self.service().and_then(|service| self.daemon.register(service));
        self.is_announced = registered.is_ok();
        match registered {
            // Its queue is full, and the next call makes up for that.
            Ok(()) | Err(mdns_sd::Error::Again) => Ok(()),
            Err(error) => Err(Error::network(error)),
        }
    }

    fn service(&self) -> mdns_sd::Result<ServiceInfo> {
        let port = self.listing.address.parse().map_or(0, |socket: SocketAddr| socket.port());
        let host = format!("{}.local.", self.instance);
        let mut properties = self.listing.properties(&self.game);
        properties.push(("revision", self.revision.to_string()));
        let mut service = ServiceInfo::new(SERVICE, &self.instance, &host, (), port, &*properties)?;
        service.set_requires_probe(false);
        service.set_host_ttl(LIFETIME_SECS)?;
        service.set_other_ttl(LIFETIME_SECS)?;
        Ok(service.enable_addr_auto())
    }
}

impl fmt::Debug for Announcer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Announcer").field("game", &self.game).finish_non_exhaustive()
    }
}
