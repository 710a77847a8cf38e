//! Hosts many matches in one process, behind one UDP port.
//!
//! A [`Server`] owns the port and a fixed pool of worker threads. Each [`Match`] that is opened on
//! it has its own name, world, settings, key and admission, and players pick one with
//! [`Options::match_name`](rollstep::Options::match_name).
//!
//! ```
//! # use rollstep::{Game, Settings, Step};
//! # use std::time::Duration;
//! # #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
//! # struct Race { positions: [i32; 2] }
//! # impl Game for Race {
//! #     type Input = i8;
//! #     fn step(&mut self, _: &mut Step<Self>) {}
//! # }
//! use rollstep_server::{Config, Match, Server};
//!
//! let server = Server::bind("localhost:0", Config::new())?;
//! server.open(Match::new("final", Race::default(), Settings::server(2)))?;
//! assert_eq!(server.stats().matches, 1);
//! server.shut_down(Duration::from_secs(30));
//! # Ok::<(), rollstep_server::Error>(())
//! ```
//!
//! The `prometheus` feature adds an endpoint for the metrics, and `agones` lets Agones manage the
//! process on Kubernetes.

#[cfg(feature = "agones")]
pub mod agones;
mod config;
mod directory;
mod error;
mod gate;
mod hooks;
mod hub;
mod log;
mod mailbox;
mod meters;
mod plan;
mod pool;
mod port;
#[cfg(feature = "prometheus")]
pub mod prometheus;
mod running;
mod schedule;
mod server;
mod termination;

pub use crate::config::Config;
pub use crate::error::Error;
pub use crate::hooks::{Ending, Finished, Update};
pub use crate::mailbox::SharedPort;
pub use crate::meters::Stats;
pub use crate::plan::Match;
pub use crate::server::Server;
pub use crate::termination::Termination;
