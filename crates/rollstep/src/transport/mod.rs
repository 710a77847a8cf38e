//! How datagrams travel between machines.
//!
//! Most games use `Udp`. Wrap any transport in [`Conditioned`] to try a bad network, or implement
//! [`Transport`] to play over something else, such as Steam or WebRTC.

#[cfg(any(feature = "udp", feature = "laminar"))]
mod address;
mod bottleneck;
mod conditioned;
mod conditions;
#[cfg(any(feature = "udp", feature = "laminar"))]
mod dialled;
#[cfg(feature = "laminar")]
mod laminar;
mod offline;
mod presets;
#[cfg(any(feature = "udp", feature = "laminar"))]
pub(crate) mod socket;
mod trace;
#[cfg(feature = "udp")]
mod udp;
#[cfg(any(feature = "udp", feature = "laminar"))]
mod wildcard;

use std::{fmt::Debug, io, time::Duration};

use serde::{Serialize, de::DeserializeOwned};

#[cfg(any(feature = "udp", feature = "laminar"))]
pub use self::address::resolve;
#[cfg(feature = "laminar")]
pub use self::laminar::Laminar;
#[cfg(feature = "udp")]
pub use self::udp::Udp;
pub use self::{
    conditioned::Conditioned,
    conditions::{Conditioner, Conditions},
    offline::Offline,
    trace::{ParseTraceError, Trace},
};

/// The largest datagram that a session sends, in bytes.
pub const MAX_DATAGRAM: usize = 1200;

/// Carries datagrams of up to [`MAX_DATAGRAM`] bytes, which it may lose, repeat or reorder.
///
/// An error means that the transport is broken for good. Trouble with one peer or one datagram,
/// such as an unreachable address or a full buffer, is loss and not an error.
pub trait Transport {
    /// Names a peer. A host tells its guests each other's addresses, so they are serialized.
    type Address: Clone + Ord + Debug + Serialize + DeserializeOwned;

    /// Sends one datagram without blocking.
    fn send(&mut self, to: &Self::Address, datagram: &[u8]) -> io::Result<()>;

    /// Copies the next datagram into `buffer` and returns its sender and length, or `None` if
    /// nothing is waiting. It never blocks. A datagram that does not fit is dropped, not cut short.
    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(Self::Address, usize)>>;

    /// Called with the session's time before it receives and again after it has sent.
    fn poll(&mut self, now: Duration) -> io::Result<()> {
        let _ = now;
        Ok(())
    }

    /// The largest datagram that it carries to every peer: from 1,150 bytes up. A session asks once.
    fn max_datagram(&self) -> usize {
        MAX_DATAGRAM
    }

    /// Whether datagrams for `peer` go through a relay of the transport's at present.
    fn is_relayed(&self, peer: &Self::Address) -> bool {
        let _ = peer;
        false
    }
}

impl<T: Transport + ?Sized> Transport for Box<T> {
    type Address = T::Address;

    fn send(&mut self, to: &Self::Address, datagram: &[u8]) -> io::Result<()> {
        (**self).send(to, datagram)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(Self::Address, usize)>> {
        (**self).receive(buffer)
    }

    fn poll(&mut self, now: Duration) -> io::Result<()> {
        (**self).poll(now)
    }

    fn max_datagram(&self) -> usize {
        (**self).max_datagram()
    }

    fn is_relayed(&self, peer: &Self::Address) -> bool {
        (**self).is_relayed(peer)
    }
}

/// Copies a datagram into a caller's buffer, unless it is too long for that or for the protocol.
fn copy_whole(datagram: &[u8], buffer: &mut [u8]) -> Option<usize> {
    let target = buffer.get_mut(..datagram.len()).filter(|_| datagram.len() <= MAX_DATAGRAM)?;
    target.copy_from_slice(datagram);
    Some(datagram.len())
}

/// Whether a datagram may be sent. A longer one is the caller's mistake, so it is logged.
fn sendable(datagram: &[u8]) -> bool {
    let fits = datagram.len() <= MAX_DATAGRAM;
    if !fits {
        tracing::warn!(len = datagram.len(), limit = MAX_DATAGRAM, "dropped an oversize datagram");
    }
    fits
}
