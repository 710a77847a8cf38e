//! What the tests of whole matches share.

mod audit;
mod probe;
mod stage;

pub use self::audit::{Audit, run_seed};
pub use self::probe::{Mark, Order, Pad, Probe, Receipt};
pub use self::stage::Stage;
