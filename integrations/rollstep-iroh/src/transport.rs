use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fmt, io};

use iroh::{EndpointId, SecretKey};
use rollstep::transport::Transport;
use rollstep::{Game, Session};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::{self, error::TryRecvError};

use crate::driver::{Driver, News};
use crate::peers::{MAX_PEERS, Peers};
use crate::platform::Background;
use crate::{Error, Invite, Relay, quic};

/// Names a machine at a relay, wherever its network puts it. Each [`Iroh`] has a new one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Address(pub(crate) EndpointId);

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Address({})", self.0.fmt_short())
    }
}

/// A transport that needs no open port.
///
/// It runs on a thread of its own, or in a browser on the page's event loop. Outside a browser,
/// dropping it waits up to half a second for its goodbyes to leave.
pub struct Iroh {
    address: Address,
    relay: Relay,
    is_online: bool,
    needs_relay: Arc<AtomicBool>,
    news: mpsc::Receiver<News>,
    /// Dropping these ends the driver, so they come before it.
    peers: Peers,
    _driver: Background,
}

impl Iroh {
    /// Begins to connect to `relay`, and returns at once. If that can't be reached, has a bad
    /// certificate or refuses the token, the session's `update` says so within 6 s.
    pub fn open(relay: &Relay) -> Result<Self, Error> {
        let (secret, needs_relay) = (SecretKey::generate(), Arc::default());
        let (id, (requests, inbox)) = (secret.public(), mpsc::channel(MAX_PEERS));
        let (reports, news) = mpsc::channel(64);
        let driver = Driver { secret, relay: relay.clone(), news: reports, needs_relay };
        Ok(Self {
            address: Address(id),
            relay: relay.clone(),
            is_online: false,
            needs_relay: driver.needs_relay.clone(),
            news,
            peers: Peers::new(id, requests),
            _driver: Background::spawn(driver.run(inbox))?,
        })
    }

    /// An invite to `session`, which runs on this transport. It works for as long as that stays in
    /// the match. Guests can invite too, and send whoever comes on to the host.
    pub fn invite(&self, session: &Session<impl Game, impl Transport>) -> Result<Invite, Error> {
        let key = session.key().ok_or(Error::NoKey)?.clone();
        Ok(Invite { address: self.address, host: session.id(), key, relay: self.relay.clone() })
    }

    /// Whether the relay had this machine connected at the last update. A relay that is lost later
    /// is dialled again, and is no error: those on direct paths play on meanwhile.
    pub fn is_online(&self) -> bool {
        self.is_online
    }
}

impl Transport for Iroh {
    type Address = Address;

    fn send(&mut self, to: &Address, datagram: &[u8]) -> io::Result<()> {
        if datagram.len() <= quic::MAX_DATAGRAM {
            self.peers.send(to.0, datagram);
        } else {
            tracing::warn!(len = datagram.len(), "dropped a datagram above `max_datagram`");
        }
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(Address, usize)>> {
        Ok(self.peers.receive(buffer).map(|(from, length)| (Address(from), length)))
    }

    fn poll(&mut self, now: Duration) -> io::Result<()> {
        self.peers.expire(now);
        self.needs_relay.store(!self.is_online && !self.peers.are_direct(), Ordering::Relaxed);
        loop {
            match self.news.try_recv() {
                Ok(News::Online(is_online)) => self.is_online = is_online,
                Ok(News::Connected(connection)) => self.peers.on_connected(connection),
                Ok(News::NoAnswer(peer)) => self.peers.on_no_answer(peer),
                Ok(News::Restarted) => self.peers.clear(),
                Ok(News::Failed(cause)) => return Err(io::Error::other(cause)),
                Err(TryRecvError::Empty) => return Ok(()),
                Err(TryRecvError::Disconnected) => {
                    return Err(io::Error::other("iroh has stopped"));
                }
            }
        }
    }

    fn max_datagram(&self) -> usize {
        quic::MAX_DATAGRAM
    }

    fn is_relayed(&self, peer: &Address) -> bool {
        self.peers.is_relayed(peer.0)
    }
}

impl Drop for Iroh {
    fn drop(&mut self) {
        // The driver may be waiting for room to report in.
        self.news.close();
    }
}

impl fmt::Debug for Iroh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut iroh = f.debug_struct("Iroh");
        iroh.field("address", &self.address).field("relay", &self.relay).finish_non_exhaustive()
    }
}
