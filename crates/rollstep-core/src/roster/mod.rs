//! What every participant does about the others, whether it is the host or a guest.

mod bans;
mod departure;
mod host_lookup;
mod liveness;
mod seating;

pub(crate) use self::bans::Bans;
pub(crate) use self::departure::{Departure, on_goodbye};
pub(crate) use self::host_lookup::{
    answer_seekers, note_application, on_asked, on_lookup, on_stray_hello,
};
pub(crate) use self::liveness::{
    STRANGERS_STAY, on_connected, on_disconnected, on_replaced, watch_peers,
};
pub(crate) use self::seating::Seating;
