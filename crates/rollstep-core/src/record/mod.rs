//! The match as a list of records.

mod bodies;
mod feed;
mod log;
mod profiles;
mod raw;
mod roster;

pub(crate) use self::bodies::{Bodies, StoredBody};
pub(crate) use self::feed::{Feed, Reorder};
pub(crate) use self::log::Log;
pub(crate) use self::profiles::ProfileList;
pub(crate) use self::raw::{Body, RawCommand, RawRecord, SlotInput};
pub(crate) use self::roster::{Roster, Seat, Tenure};
