//! Announces a match on the local network, and lists the others', through multicast DNS.
//!
//! It carries only text, so it goes with any transport: a listing's address is whatever a guest
//! needs to join, such as a socket's address or an invite.
//!
//! ```no_run
//! use rollstep_lan::{Announcer, Finder};
//!
//! let mut announcer = Announcer::new("race 1", "0.0.0.0:7000")?;
//! announcer.announce("Friday's race", 3)?;
//!
//! // On another machine, in each frame of its menu:
//! let mut finder = Finder::new("race 1")?;
//! for listing in finder.matches()? {
//!     println!("{} at {} has {} free", listing.name, listing.address, listing.free_slots);
//! }
//! # Ok::<(), rollstep_lan::Error>(())
//! ```

mod announcer;
mod daemon;
mod finder;
mod record;

pub use self::announcer::Announcer;
pub use self::finder::Finder;
pub use self::record::Listing;

/// Why a match can't be announced, or none can be listed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A text is longer than a listing has room for.
    #[error("the {what} has {size} bytes, and the limit is {limit}")]
    #[non_exhaustive]
    TooLong {
        /// Which text.
        what: &'static str,
        /// Its size in bytes.
        size: usize,
        /// The limit in bytes.
        limit: usize,
    },
    /// The address is nothing that a guest could pass on.
    #[error("the address must be one word of ASCII characters, and its port not 0")]
    Address,
    /// Multicast DNS does not work on this machine, for this reason.
    #[error("multicast DNS failed: {0}")]
    Network(String),
}

impl Error {
    fn network(cause: impl ToString) -> Self {
        Self::Network(cause.to_string())
    }
}
