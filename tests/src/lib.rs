//! What the tests of whole matches share.

mod audit;
mod company;
mod probe;
mod screen;
mod stage;

pub use self::audit::{Audit, run_seed};
pub use self::probe::{Badge, Mark, Order, Pad, Probe, Receipt, Word};
pub use self::stage::Stage;
