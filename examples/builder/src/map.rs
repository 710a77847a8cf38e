//! The replicated state, and the rules for changing it.

use std::collections::{BTreeMap, VecDeque};

use rollstep::determinism::{Shared, SharedMap};
use rollstep::{CommandId, Commands, Effects, Game, Player, Step};
use serde::{Deserialize, Serialize};

use crate::edit::{Change, Conflict, Edit, Request};
use crate::grid::{Area, Cell};

/// The most objects that a map holds.
pub const MAX_OBJECTS: usize = 500_000;
pub(crate) const MAX_NAME_CHARS: usize = 40;
/// How many deleted objects are kept for each editor.
pub(crate) const BIN_OBJECTS: usize = 100;

/// Names an object for as long as the match lasts, wherever it moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectId(u64);

/// A counter in the map would give a predicted object another id whenever somebody else's edit came
/// first. A command's id is known to its sender from the start.
impl From<CommandId> for ObjectId {
    fn from(command: CommandId) -> Self {
        Self(command.get())
    }
}

/// What can be built. Pieces on neighbouring cells are connected.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Piece {
    /// Rails.
    Track,
    /// A station, with a name of its builder's choosing.
    Station(String),
}

/// A piece that has been built.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    /// Its identity.
    pub id: ObjectId,
    /// What it is.
    pub piece: Piece,
    /// Who changed it last, if a player did.
    pub editor: Option<Player>,
}

/// Everything that the editors must agree on.
///
/// The engine saves and hashes it on every tick. With [`SharedMap`] and [`Shared`], that costs only
/// as much as has changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Map {
    objects: SharedMap<Cell, Object>,
    /// What each editor may restore. Kept here, so that no client can make up an id.
    bins: BTreeMap<Option<Player>, Shared<VecDeque<Object>>>,
}

impl Map {
    /// What stands on a cell.
    pub fn get(&self, cell: Cell) -> Option<&Object> {
        self.objects.get(&cell)
    }

    /// Every object, row by row.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = (Cell, &Object)> {
        self.objects.iter().map(|(cell, object)| (*cell, object))
    }

    /// The objects in a small area, row by row.
    pub fn within(&self, area: Area) -> impl Iterator<Item = (Cell, &Object)> {
        area.cells().filter_map(|cell| Some((cell, self.get(cell)?)))
    }

    fn apply(
        &mut self,
        command: CommandId,
        editor: Option<Player>,
        Request { edit, is_inverse }: Request,
    ) -> Result<(), Conflict> {
        // Every check comes before the first change, so a rejected edit leaves no trace.
        if let Edit::Move(id, at, _) | Edit::Delete(id, at) = edit {
            let object = self.get(at).filter(|object| object.id == id).ok_or(Conflict::Gone)?;
            if is_inverse && object.editor != editor {
                return Err(Conflict::ChangedSince);
            }
        }
        if let Edit::Add(_, to) | Edit::Move(_, _, to) | Edit::Restore(_, to) = edit {
            self.check_vacant(to)?;
        }
        if matches!(edit, Edit::Add(..) | Edit::Restore(..)) && self.objects.len() >= MAX_OBJECTS {
            return Err(Conflict::Full);
        }
        let (object, to) = match edit {
            Edit::Add(Piece::Station(name), _) if !is_fit_name(&name) => {
                return Err(Conflict::BadName);
            }
            Edit::Add(piece, to) => (Object { id: command.into(), piece, editor }, to),
            Edit::Move(_, from, to) => (self.objects.remove(&from).ok_or(Conflict::Gone)?, to),
            Edit::Restore(id, to) => {
                (self.take_from_bin(editor, id).ok_or(Conflict::NotInBin)?, to)
            }
            Edit::Delete(_, at) => {
                let object = self.objects.remove(&at).ok_or(Conflict::Gone)?;
                self.put_in_bin(editor, object);
                return Ok(());
            }
        };
        self.objects.insert(to, Object { editor, ..object });
        Ok(())
    }

    fn check_vacant(&self, cell: Cell) -> Result<(), Conflict> {
        if !Area::MAP.contains(cell) {
            return Err(Conflict::OffMap);
        }
        if self.objects.contains_key(&cell) { Err(Conflict::Taken) } else { Ok(()) }
    }

    fn put_in_bin(&mut self, editor: Option<Player>, object: Object) {
        let bin = self.bins.entry(editor).or_default().edit();
        bin.push_front(object);
        bin.truncate(BIN_OBJECTS);
    }

    fn take_from_bin(&mut self, editor: Option<Player>, id: ObjectId) -> Option<Object> {
        let bin = self.bins.get_mut(&editor)?;
        let index = bin.iter().position(|object| object.id == id)?;
        bin.edit().remove(index)
    }
}

fn is_fit_name(name: &str) -> bool {
    !name.trim().is_empty()
        && name.chars().count() <= MAX_NAME_CHARS
        && !name.contains(char::is_control)
}

/// The map that a match starts with. Its ids are below those of any command.
impl FromIterator<(Cell, Piece)> for Map {
    fn from_iter<I: IntoIterator<Item = (Cell, Piece)>>(pieces: I) -> Self {
        let object = |(id, (cell, piece))| (cell, Object { id: ObjectId(id), piece, editor: None });
        Self { objects: (0..).zip(pieces).map(object).collect(), bins: BTreeMap::new() }
    }
}

impl Game for Map {
    type Input = ();

    fn step(&mut self, step: &mut Step<Self>) {
        for command in step.commands() {
            match self.apply(command.id, command.player, command.value) {
                Ok(()) => step.emit_keyed(command.id.get(), Change(command.id)),
                Err(conflict) => step.reject(command.id, conflict.to_string()),
            }
        }
    }
}

impl Commands for Map {
    type Command = Request;
}

impl Effects for Map {
    type Effect = Change;
}
