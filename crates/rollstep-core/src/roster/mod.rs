//! Who is in the match: joining, leaving, electing a host, and ending.

mod admission;
mod contacts;
mod departure;
mod election;
mod ending;
mod guest;
mod host_lookup;
mod liveness;
mod membership;
mod quorum;
mod seating;
mod vetting;

pub(crate) use self::admission::Admission;
pub(crate) use self::departure::{Departure, on_goodbye};
pub(crate) use self::election::Election;
pub(crate) use self::ending::Ending;
pub(crate) use self::guest::dismiss;
pub(crate) use self::host_lookup::{answer_seekers, on_asked};
pub(crate) use self::liveness::{on_connected, watch_peers};
pub(crate) use self::membership::Membership;
pub(crate) use self::seating::Seating;
