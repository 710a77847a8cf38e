use crate::wire::{Datagram, Step};
use crate::{Refusal, crypto};

/// Where a datagram belongs on a server with many matches behind one port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// To the endpoint of the match with this [`match_id`].
    Match(u64),
    /// To the endpoint whose [`connection_ids`](crate::Config::connection_ids) hold this id.
    Connection(u16),
    /// Nowhere.
    Junk,
}

/// Reads a datagram's header. Nothing in it is authenticated yet.
pub fn route(datagram: &[u8]) -> Route {
    match Datagram::parse(datagram) {
        Some(Datagram::Handshake(header, _)) => Route::Match(header.match_id),
        Some(Datagram::Sealed(sealed)) => Route::Connection(sealed.connection),
        None => Route::Junk,
    }
}

/// The number that stands for a match's name in handshakes.
pub fn match_id(name: &str) -> u64 {
    u64::from_le_bytes(crypto::derive(&[0; 32], "match name", name.as_bytes()))
}

/// The answer that turns away the sender of `datagram`, if that opens a handshake.
///
/// It is never larger than `datagram`.
pub fn refuse(datagram: &[u8], reason: Refusal) -> Option<Vec<u8>> {
    match Datagram::parse(datagram)? {
        Datagram::Handshake(header, body) if header.step == Step::Hello && !body.is_empty() => {
            Some(header.refusal(reason))
        }
        _ => None,
    }
}
