//! What a game puts into a client's view.

use std::cell::Cell;

use rollstep_determinism::__private::write_words;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::codec::{encode, encode_up_to};
use super::{Effects, Emitted, Entities, Game};
use crate::limits::{
    MAX_ENTITY_ID_NUMBERS, MAX_ENTITY_NUMBERS, MAX_PREDICTED_BYTES, MAX_VIEW_ENTITIES,
};
use crate::{Error, Players, Tick};

/// The lowest and the highest. Their ratio bounds how long an entity can wait.
const PRIORITIES: (f32, f32) = (0.1, 100.0);

thread_local! {
    static IS_IN_VIEW: Cell<bool> = const { Cell::new(false) };
}

/// Whether what is being serialized goes to a viewer, and so must leave out what is the server's alone.
pub fn is_in_view() -> bool {
    IS_IN_VIEW.get()
}

/// Serializes a predicted part.
pub(super) fn encode_part(part: &(impl Serialize + DeserializeOwned)) -> Result<Vec<u8>, Error> {
    struct Reset;

    impl Drop for Reset {
        fn drop(&mut self) {
            IS_IN_VIEW.set(false);
        }
    }

    let _reset = Reset;
    IS_IN_VIEW.set(true);
    encode_up_to("predicted part", part, MAX_PREDICTED_BYTES)
}

/// One entity of a [`Listing`].
#[derive(Clone, Copy)]
pub(crate) struct Row {
    /// Where its numbers are: first its id's, and then its value's.
    pub(crate) start: u32,
    pub(crate) id_len: u8,
    pub(crate) len: u8,
    pub(crate) priority: f32,
}

/// Entities as numbers, in the game's order.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) words: Vec<u64>,
    pub(crate) rows: Vec<Row>,
}

impl Listing {
    pub(crate) fn clear(&mut self) {
        self.words.clear();
        self.rows.clear();
    }

    #[inline]
    pub(crate) fn words_of(&self, row: &Row) -> &[u64] {
        &self.words[row.start as usize..][..row.len.into()]
    }
}

/// A view with the game's types erased. Its buffers serve one viewer after the other.
#[derive(Default)]
pub(crate) struct RawView {
    pub(crate) predicted: Vec<u8>,
    pub(crate) entities: Listing,
    /// For each effect that was offered, whether the viewer gets it.
    pub(crate) effects: Vec<bool>,
    /// Counts the views.
    serial: usize,
}

/// What one machine may know of the world. [`Game::view`] fills it.
pub struct View<'a, G: Game> {
    predicted: Option<G::Snapshot>,
    raw: &'a mut RawView,
    offered: &'a [(Tick, Emitted)],
    /// Reading back every entity would cost more than sending it, so they take turns.
    to_check: usize,
    fault: Option<Error>,
}

impl<'a, G: Game> View<'a, G> {
    /// Has `game` fill in a view, and returns its predicted part.
    pub(crate) fn run(
        game: &G,
        viewer: Players,
        offered: &'a [(Tick, Emitted)],
        raw: &'a mut RawView,
    ) -> Result<G::Snapshot, Error> {
        raw.serial = raw.serial.wrapping_add(1);
        let to_check = raw.serial % raw.entities.rows.len().max(1);
        raw.entities.clear();
        raw.effects.clear();
        raw.effects.extend(offered.iter().map(|(_, it)| it.to.is_some() && it.is_for(viewer)));
        let mut view = Self { predicted: None, raw, offered, to_check, fault: None };
        game.view(viewer, &mut view);
        let count = view.raw.entities.rows.len();
        if count > MAX_VIEW_ENTITIES {
            return Err(too_many("a view", count, "entities", MAX_VIEW_ENTITIES));
        }
        view.fault.map_or(Ok(()), Err)?;
        view.predicted.ok_or_else(|| {
            let problem = "is set, but the game's `view` does not call `predicted`".to_owned();
            Error::Setting { name: "views", problem }
        })
    }

    /// Gives the viewer the world that it runs the step on: as a rule its own character, and what
    /// that touches. Every view needs one, of at most
    /// [`MAX_PREDICTED_BYTES`](crate::limits::MAX_PREDICTED_BYTES).
    pub fn predicted(&mut self, part: G::Snapshot) {
        self.predicted = Some(part);
    }
}

impl<G: Entities> View<'_, G> {
    /// Shows the viewer an entity, which it draws and never steps. If an id is listed twice, the
    /// first counts. Listing entities in the same order each time is fastest.
    #[inline]
    pub fn entity(&mut self, id: &G::EntityId, entity: &G::Entity) -> &mut Self {
        let is_checked = self.raw.entities.rows.len() == self.to_check;
        let result = add(&mut self.raw.entities, id, entity);
        if result.is_err() || is_checked {
            self.fault = self.fault.take().or(result.and_then(|()| check(id, entity)).err());
        }
        self
    }

    /// Says how important the entity that was listed last is, from 0.1 to 100. When not all fit,
    /// one with twice the priority is sent twice as often. Default: 1.
    #[inline]
    pub fn priority(&mut self, priority: f32) -> &mut Self {
        if let Some(row) = self.raw.entities.rows.last_mut() {
            // Unlike `clamp`, this turns NaN into the lowest.
            row.priority = PRIORITIES.1.min(priority.max(PRIORITIES.0));
        }
        self
    }
}

impl<G: Effects> View<'_, G> {
    /// Lets through the effects since the viewer's last view for which `is_visible` holds. The
    /// viewer gets no others but those from [`Step::emit_to`](crate::Step::emit_to). An effect
    /// that it has predicted is confirmed if it comes through, and otherwise cancelled.
    pub fn effects(&mut self, mut is_visible: impl FnMut(&G::Effect) -> bool) {
        for ((_, emitted), is_let_through) in self.offered.iter().zip(&mut self.raw.effects) {
            *is_let_through |= emitted.to.is_none()
                && rollstep_determinism::decode(&emitted.payload).is_ok_and(|it| is_visible(&it));
        }
    }
}

#[inline]
fn add(listing: &mut Listing, id: &impl Serialize, entity: &impl Serialize) -> Result<(), Error> {
    let start = listing.words.len();
    write_words(id, &mut listing.words).map_err(|error| unfit("entity's id", error))?;
    let id_len = listing.words.len() - start;
    write_words(entity, &mut listing.words).map_err(|error| unfit("entity", error))?;
    let len = listing.words.len() - start;
    if id_len > MAX_ENTITY_ID_NUMBERS {
        return Err(too_many("an entity's id", id_len, "numbers", MAX_ENTITY_ID_NUMBERS));
    } else if len - id_len > MAX_ENTITY_NUMBERS {
        return Err(too_many("an entity", len - id_len, "numbers", MAX_ENTITY_NUMBERS));
    }
    let (start, id_len, len) = (start as u32, id_len as u8, len as u8);
    listing.rows.push(Row { start, id_len, len, priority: 1.0 });
    Ok(())
}

#[cold]
fn check<I, E>(id: &I, entity: &E) -> Result<(), Error>
where
    I: Serialize + DeserializeOwned,
    E: Serialize + DeserializeOwned,
{
    encode::<super::Payload>("entity's id", id)?;
    encode::<super::Payload>("entity", entity).map(drop)
}

#[cold]
fn unfit(what: &str, error: rollstep_determinism::EncodeError) -> Error {
    Error::Encoding(format!("the {what} {error}"))
}

#[cold]
fn too_many(whole: &'static str, count: usize, what: &'static str, limit: usize) -> Error {
    Error::TooMany { whole, what, count, limit }
}

impl<G: Game> std::fmt::Debug for View<'_, G> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("View").finish_non_exhaustive()
    }
}
