//! The transport with a relay in this process, on loopback. `.ci/run nat` tries it behind routers.

mod hostile;
mod invites;
mod matches;
mod relays;
mod stored;
mod support;
