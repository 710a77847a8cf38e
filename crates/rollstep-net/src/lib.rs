//! Rollstep's connections: handshake, encryption, address changes and relaying.
//!
//! An [`Endpoint`], built from a [`Config`], has no socket, clock or source of randomness. Time
//! and datagrams go in; datagrams, payloads and [`Event`]s come out. Payloads may be lost or
//! reordered, but none arrives twice.
//!
//! ```
//! use rollstep_net::{Config, Endpoint, Event};
//! use std::time::Duration;
//!
//! // Real seeds come from the operating system.
//! let mut peers = [1, 2].map(|seed| Endpoint::<usize>::new(Config::new([seed; 32])));
//! let (now, mut wire) = (Duration::ZERO, Vec::new());
//!
//! peers[1].connect(0);
//! peers[1].poll(now, &mut |&to, bytes| wire.push((1, to, bytes.to_vec())));
//! while let Some((from, at, datagram)) = wire.pop() {
//!     let mut out = |&to: &usize, bytes: &[u8]| wire.push((at, to, bytes.to_vec()));
//!     peers[at].receive(now, &from, &datagram, &mut out);
//! }
//!
//! let event = peers[1].next_event();
//! assert!(matches!(event, Some(Event::Connected { peer, .. }) if peer == peers[0].id()));
//! ```
//!
//! A server with many matches behind one port sorts datagrams with [`route`], and turns joiners
//! away with [`refuse`].

mod config;
mod connection;
mod connections;
mod crypto;
mod drops;
mod endpoint;
mod event;
mod identity;
mod path;
mod replay_window;
mod routing;
mod wire;

pub use config::Config;
pub use drops::Drops;
pub use endpoint::Endpoint;
pub use event::{Event, Refusal};
pub use identity::{Identity, Key, ParseSecretError, PeerId};
pub use routing::{Route, match_id, refuse, route};

/// The size in bytes of the largest datagram that is sent or accepted.
pub const MAX_DATAGRAM: usize = 1200;

/// The size in bytes of the largest payload, direct or relayed.
pub const MAX_PAYLOAD: usize = 1150;
