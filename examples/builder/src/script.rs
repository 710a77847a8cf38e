//! A stand-in for a person at the editor.

use rollstep::determinism::Rng;
use rollstep::transport::Transport;
use rollstep::{Error, Session};

use crate::edit::Edit;
use crate::editor::Editor;
use crate::grid::{Cell, Heading};
use crate::landscape::{SITE, place_name};
use crate::map::{Map, Piece};

/// Lays lines across the [`SITE`], shifts and deletes anybody's work, and has second thoughts.
#[derive(Debug)]
pub struct Script {
    rng: Rng,
    cursor: Cell,
    heading: Heading,
}

impl Script {
    /// The same seed makes the same choices on the same map.
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let (cursor, heading) = (SITE.random_cell(&mut rng), Heading::East.turned(rng.range(0..4)));
        Self { rng, cursor, heading }
    }

    /// Does one thing, going by the predicted map as a person would.
    pub fn act(
        &mut self,
        editor: &mut Editor,
        session: &mut Session<Map, impl Transport>,
        map: &Map,
    ) -> Result<(), Error> {
        let edit = match self.rng.range(0..100) {
            0..6 => return editor.undo(session).map(drop),
            6..9 => return editor.undo(session).and_then(|_| editor.redo(session)).map(drop),
            9..16 => self.shift_first(map, |piece| matches!(piece, Piece::Station(_))),
            16..24 => self.shift_first(map, |piece| *piece == Piece::Track),
            24..26 => self.delete_anything(map),
            _ => self.extend_line(map),
        };
        edit.map_or(Ok(()), |edit| editor.edit(session, edit).map(drop))
    }

    fn extend_line(&mut self, map: &Map) -> Option<Edit> {
        for _ in 0..SITE.side {
            while !SITE.contains(self.cursor.towards(self.heading)) || self.rng.chance(0.1) {
                self.heading = self.heading.turned(if self.rng.chance(0.5) { 1 } else { 3 });
            }
            self.cursor = self.cursor.towards(self.heading);
            if map.get(self.cursor).is_none() {
                let name = self.rng.chance(0.05).then(|| place_name(&mut self.rng));
                return Some(Edit::Add(name.map_or(Piece::Track, Piece::Station), self.cursor));
            }
        }
        None
    }

    /// Everybody goes for the same object, so that even a short demo has collisions.
    fn shift_first(&mut self, map: &Map, is_wanted: fn(&Piece) -> bool) -> Option<Edit> {
        let (from, object) = map.within(SITE).find(|(_, object)| is_wanted(&object.piece))?;
        let first_way = self.heading.turned(self.rng.range(0..4));
        let mut neighbours = (0..4).map(|quarters| from.towards(first_way.turned(quarters)));
        let to = neighbours.find(|&to| SITE.contains(to) && map.get(to).is_none())?;
        Some(Edit::Move(object.id, from, to))
    }

    fn delete_anything(&mut self, map: &Map) -> Option<Edit> {
        let mut objects: Vec<_> = map.within(SITE).collect();
        self.rng.shuffle(&mut objects);
        objects.pop().map(|(at, object)| Edit::Delete(object.id, at))
    }
}
