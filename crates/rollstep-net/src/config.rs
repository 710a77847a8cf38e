use crate::{Identity, Key, PeerId, crypto, match_id};
use std::{fmt, ops::Range};

/// The settings of an [`Endpoint`](crate::Endpoint).
#[derive(Clone)]
#[must_use]
pub struct Config {
    pub(crate) seed: [u8; 32],
    pub(crate) key: Option<Key>,
    pub(crate) identity: Option<Identity>,
    pub(crate) expected_peer: Option<PeerId>,
    pub(crate) encrypted: bool,
    pub(crate) match_id: u64,
    pub(crate) connection_ids: Range<u16>,
    pub(crate) max_connections: usize,
}

impl Config {
    /// Settings for a match without a key, encrypted if the `encryption` feature is on.
    ///
    /// Every secret is derived from `seed`. Outside simulations it must be unpredictable and
    /// never used again: to stay the same peer, keep an [`Identity`] instead.
    pub fn new(seed: [u8; 32]) -> Self {
        Self {
            seed,
            key: None,
            identity: None,
            expected_peer: None,
            encrypted: cfg!(feature = "encryption"),
            match_id: match_id(""),
            connection_ids: 0..u16::MAX,
            max_connections: 256,
        }
    }

    /// Connects only with peers that hold the same key.
    pub fn key(mut self, key: Key) -> Self {
        self.key = Some(key);
        self
    }

    /// Makes up a key from the seed, which [`Endpoint::key`](crate::Endpoint::key) tells.
    pub fn random_key(self) -> Self {
        let key = Key(crypto::derive(&self.seed, "match key", &[]));
        self.key(key)
    }

    /// Has [`connect`](crate::Endpoint::connect) take only the peer with this id. Any other is
    /// reported as [`Refusal::WrongPeer`](crate::Refusal::WrongPeer).
    pub fn expect_peer(mut self, peer: PeerId) -> Self {
        self.expected_peer = Some(peer);
        self
    }

    /// Appears as this identity instead of one derived from the seed.
    pub fn identity(mut self, identity: Identity) -> Self {
        self.identity = Some(identity);
        self
    }

    /// Leaves encryption to the transport. The key is still checked, but datagrams can be read
    /// and changed on the way, and a peer's [`PeerId`](crate::PeerId) is taken on trust.
    pub fn unencrypted(mut self) -> Self {
        self.encrypted = false;
        self
    }

    /// Connects only with peers that name the same match. The default is the empty name.
    pub fn match_name(mut self, name: &str) -> Self {
        self.match_id = match_id(name);
        self
    }

    /// The ids to give to connections, one each, which [`route`](crate::route) reports.
    pub fn connection_ids(mut self, ids: Range<u16>) -> Self {
        self.connection_ids = ids;
        self
    }

    /// Refuses new peers while this many are connected. The default is 256.
    pub fn max_connections(mut self, limit: usize) -> Self {
        self.max_connections = limit;
        self
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("key", &self.key)
            .field("encrypted", &self.encrypted)
            .field("match_id", &self.match_id)
            .field("connection_ids", &self.connection_ids)
            .field("max_connections", &self.max_connections)
            .finish_non_exhaustive()
    }
}
