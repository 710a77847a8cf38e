//! A Rollstep transport for players at home and in browsers, on [iroh](https://docs.rs/iroh).
//!
//! Nobody opens a port. Players meet at a [`Relay`], go direct where their routers allow it, and
//! stay relayed where they don't. The host hands out an [`Invite`].
//!
//! ```no_run
//! # use rollstep::{Game, Options, Session, Settings, Step};
//! # #[derive(Clone, serde::Serialize, serde::Deserialize)]
//! # struct Race;
//! # impl Game for Race { type Input = (); fn step(&mut self, _: &mut Step<Self>) {} }
//! use rollstep_iroh::{Invite, Iroh, Relay};
//!
//! let iroh = Iroh::open(&Relay::new("https://relay.example.com")?)?;
//! let host = Session::<Race, _>::host_with(iroh, Settings::mesh(2), Options::new().random_key())?;
//! let text = host.transport().invite(&host)?.to_string();
//!
//! // On the other machine:
//! let invite: Invite = text.parse()?;
//! let guest = Session::<Race, _>::join(Iroh::open(invite.relay())?, &invite)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod driver;
mod error;
mod invite;
mod peers;
mod platform;
mod probe;
mod quic;
mod relay;
mod transport;

pub use self::error::Error;
pub use self::invite::Invite;
pub use self::relay::Relay;
pub use self::transport::{Address, Iroh};
