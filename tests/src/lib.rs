//! What the tests of whole matches share.

mod audit;
mod company;
mod field;
mod probe;
mod screen;
mod stage;
mod view_audit;

pub use self::audit::{Audit, run_seed};
pub use self::field::{Field, Figure, Hero, Name, Sound};
pub use self::probe::{Badge, Mark, Order, Pad, Probe, Receipt, Word};
pub use self::stage::Stage;
pub use self::view_audit::run_view_seed;
