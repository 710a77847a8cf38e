//! The seam to the connection layer.

use crate::PeerId;

/// What the engine needs from the layer below it, which alone knows addresses and keys.
pub trait Network {
    /// Sends a datagram of at most `Config::max_datagram` bytes. It may be lost, repeated or reordered.
    fn send(&mut self, to: PeerId, datagram: &[u8]);

    /// Opaque bytes by which a third machine can reach a connected peer.
    fn contact(&self, peer: PeerId) -> Option<Vec<u8>>;

    /// Connects to the peer of a contact, unless it is connected already.
    fn dial(&mut self, contact: &[u8]);

    /// Prepares for a call from the peer of a contact.
    fn expect(&mut self, contact: &[u8]);

    /// Ends a connection.
    fn close(&mut self, peer: PeerId);

    /// Names the mesh's host, which relays between guests that have no direct path.
    fn set_relay(&mut self, host: PeerId);
}
