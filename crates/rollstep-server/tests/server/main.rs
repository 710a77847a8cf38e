//! Servers and their clients, in real time and on loopback.

#[cfg(feature = "agones")]
mod agones;
mod faults;
mod limits;
mod lobbies;
mod matches;
mod shutdown;
#[cfg(feature = "agones")]
mod sidecar;
mod support;
