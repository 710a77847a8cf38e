//! A shared rail-map editor, built on commands.
//!
//! Only the [`Map`] is replicated. An [`Editor`]'s undo history and the [`Trains`] belong to one
//! machine, so they need not be deterministic.

mod edit;
mod editor;
mod grid;
mod landscape;
mod map;
mod script;
mod svg;
mod trains;

pub use edit::{Change, Conflict, Edit, Request};
pub use editor::{Editor, Tally};
pub use grid::{Area, Cell, Heading};
pub use landscape::{SITE, landscape};
pub use map::{MAX_OBJECTS, Map, Object, ObjectId, Piece};
pub use script::Script;
pub use svg::Svg;
pub use trains::Trains;
