//! Views: a server sends each client what the game lets it see, in place of the match's state.
//!
//! Whatever a view holds has a *slot*, by which both sides know it, and goes as its difference from
//! a version that the viewer has acknowledged. Nothing is resent: what is lost goes into a later
//! view as it is by then. The predicted part is cut into *pieces*, which have slots of their own.

mod arrivals;
mod flight;
mod fragments;
mod mirror;
mod receiver;
mod records;
mod slots;
mod viewer;

pub(crate) use self::arrivals::{Arrivals, Arrived};
pub(crate) use self::fragments::Fragments;
pub(crate) use self::receiver::ViewReceiver;
pub(crate) use self::viewer::{Scratch, Viewer};
use crate::limits::MAX_VIEW_ENTITIES;

/// The bytes of the predicted part in one slot.
const PIECE: usize = 64;
/// Those that have left keep their slots until the viewer has heard of it.
const MAX_SLOTS: usize = 2 * MAX_VIEW_ENTITIES;
/// An acknowledgement counts for so many views after its own.
const WINDOW: usize = 256;

/// A fragment's two sections, as indices.
const PIECES: usize = 0;
const ENTITIES: usize = 1;
