//! What editors ask of the map, and what they hear back.

use rollstep::CommandId;
use serde::{Deserialize, Serialize};

use crate::grid::Cell;
use crate::map::{MAX_NAME_CHARS, MAX_OBJECTS, ObjectId, Piece};

/// One change to the map. It names what its author saw, so the map can tell when that is out of date.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    /// Builds on an empty cell. The object takes its id from the command.
    Add(Piece, Cell),
    /// Moves the object from the first cell to the second, which is empty.
    Move(ObjectId, Cell, Cell),
    /// Takes the object from the cell into the author's bin.
    Delete(ObjectId, Cell),
    /// Puts the object from the author's bin on an empty cell, under its old id.
    Restore(ObjectId, Cell),
}

impl Edit {
    /// The edit that takes this one back, if it was sent as `command`.
    pub(crate) fn inverse(&self, command: CommandId) -> Self {
        match *self {
            Self::Add(_, at) => Self::Delete(command.into(), at),
            Self::Move(id, from, to) => Self::Move(id, to, from),
            Self::Delete(id, at) => Self::Restore(id, at),
            Self::Restore(id, at) => Self::Delete(id, at),
        }
    }
}

/// The game's command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// What to do.
    pub edit: Edit,
    /// An undo or a redo, which must not touch an object that somebody else has changed since.
    pub is_inverse: bool,
}

/// The game's effect: the map has taken this command.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change(pub CommandId);

/// Why the map rejects an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Conflict {
    /// Something stands where the object was to go.
    #[error("the cell is taken")]
    Taken,
    /// The object was moved or deleted, or its own creation was rejected.
    #[error("the object is no longer there")]
    Gone,
    /// The undo or redo would overwrite another editor's work.
    #[error("somebody else has changed the object since")]
    ChangedSince,
    /// The author never deleted the object, or did so too long ago.
    #[error("the object is not in your bin")]
    NotInBin,
    /// The cell is outside [`Area::MAP`](crate::Area::MAP).
    #[error("the cell is off the map")]
    OffMap,
    /// The station's name is empty, too long or not printable.
    #[error("a name takes 1 to {MAX_NAME_CHARS} printable characters")]
    BadName,
    /// The map holds [`MAX_OBJECTS`].
    #[error("the map holds its limit of {MAX_OBJECTS} objects")]
    Full,
}
