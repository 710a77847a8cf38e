use crate::PeerId;

/// Something that happened to a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A connection is ready. It replaces any earlier one with the same peer.
    #[non_exhaustive]
    Connected {
        /// Who is at the other end.
        peer: PeerId,
        /// Whether this side started the handshake.
        is_dialled: bool,
    },
    /// The other side closed its connection.
    #[non_exhaustive]
    Closed {
        /// Who closed it.
        peer: PeerId,
    },
    /// The other side closed its connection, because another endpoint with this one's identity has
    /// connected to it.
    #[non_exhaustive]
    Replaced {
        /// Who closed it.
        peer: PeerId,
    },
    /// A dial was turned away. Refusals are not authenticated, so dialling goes on.
    Refused(Refusal),
}

/// Why a dial was turned away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The keys differ, or only one side has one.
    #[error("the handshake was refused: a wrong or missing key is the likely cause")]
    WrongKey,
    /// Only one side encrypts.
    #[error("encryption is on at one side and off at the other")]
    EncryptionMismatch,
    /// The two sides speak different versions of the connection protocol.
    #[error("this side speaks connection protocol {ours}, the other side {theirs}")]
    #[non_exhaustive]
    Version {
        /// This side's version.
        ours: u16,
        /// The other side's version.
        theirs: u16,
    },
    /// No match of that name is at the address.
    #[error("there is no such match at this address")]
    NoSuchMatch,
    /// There is no room for another connection.
    #[error("the host is full")]
    Full,
    /// The server admits nobody any more.
    #[error("the server is shutting down")]
    ShuttingDown,
    /// An endpoint with this identity is running as the other side, or as its relay.
    #[error("another session with the same identity is the host, and can't be replaced")]
    IdentityInUse,
    /// Whoever answered is not [the expected peer](crate::Config::expect_peer).
    #[error("whoever answered has another identity than the expected one")]
    WrongPeer,
}
