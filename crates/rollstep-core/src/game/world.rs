//! The game with its types erased, so that the engine is compiled once for all games.

use std::cell::{Cell, OnceCell};
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use rollstep_determinism::__private::PageSet;
use rollstep_determinism::Difference;

use super::codec::{self, encode_input};
use super::observer::Source;
use super::{
    Cause, Confirmed, ConfirmedState, Emitted, Game, Observer, Output, RawView, Save, Sightings,
    Step, View,
};
use crate::limits::{MAX_DIFFERENCES, tidy};
use crate::record::RawRecord;
use crate::wire::InputBytes;
use crate::{Error, Player, Players, Tick};

/// A handle on a snapshot. Its buffer is reused once the last handle is gone.
#[derive(Clone)]
pub(crate) struct Saved(Arc<usize>);

/// A step of an update that the game's observer is told about.
pub(crate) enum Observation<'a> {
    BeforeCorrection,
    AfterCorrection(Cause),
    AfterTick(Tick),
    AfterReset(Tick),
    Confirmed(&'a RawRecord, Option<u64>),
    /// A confirmed state, which is the live world for `None`.
    State(&'a RawRecord, Option<&'a Saved>, &'a Sightings),
}

/// Where a method takes `Option<&Saved>`, `None` means the live world.
pub(crate) trait World {
    fn identity(&self) -> String;
    fn idle_input(&self) -> Result<InputBytes, Error>;
    fn guess(&self, player: Player, last: &InputBytes) -> InputBytes;
    /// Moves `guess` on by a tick, and returns it faded for its `age`.
    fn guess_faded(&self, player: Player, guess: &mut InputBytes, age: u64) -> InputBytes;
    fn merge(&self, player: Player, older: &InputBytes, newer: &InputBytes) -> InputBytes;
    fn validate(&self, player: Player, input: &InputBytes) -> InputBytes;
    fn step(&mut self, record: &RawRecord, resimulated: bool, output: &mut Output);
    fn save(&mut self) -> Saved;
    fn load(&mut self, saved: &Saved);
    /// Whether the live world can be hashed and encoded without saving it first.
    fn is_own_snapshot(&self) -> bool;
    fn hash(&self, state: Option<&Saved>) -> u64;
    fn clone_size(&self, state: Option<&Saved>) -> usize;
    fn encode(&self, state: Option<&Saved>) -> Result<Vec<u8>, Error>;
    /// Like `encode`, but the pages of paged buffers go into `pages`, and only their hashes into the bytes.
    fn encode_apart(&self, state: Option<&Saved>, pages: &mut PageSet) -> Result<Vec<u8>, Error>;
    fn decode(&mut self, bytes: &[u8]) -> Result<Saved, Error>;
    fn diff(&self, left: &Saved, right: &Saved) -> Vec<Difference>;
    /// The view of the live world, which may let through some of the `emitted` effects.
    fn view(
        &self,
        viewer: Players,
        emitted: &[(Tick, Emitted)],
        out: &mut RawView,
    ) -> Result<(), Error>;
    fn observe(&mut self, observation: Observation<'_>);
}

/// The buffers of a game's own types that outlive an update.
pub(crate) struct Store<G: Game> {
    snapshots: Vec<(Saved, G::Snapshot)>,
    inputs: Vec<G::Input>,
    /// The buffer for a state that only an observer has wanted saved.
    observed: Option<Box<G::Snapshot>>,
    /// One of the game's methods has made an input that can't be sent. The next step reports it.
    fault: OnceLock<Error>,
}

impl<G: Game> Default for Store<G> {
    fn default() -> Self {
        Self { snapshots: Vec::new(), observed: None, inputs: Vec::new(), fault: OnceLock::new() }
    }
}

impl<G: Game> Store<G> {
    pub(crate) fn get(&self, saved: &Saved) -> &G::Snapshot {
        &self.snapshots[*saved.0].1
    }

    pub(crate) fn save(&mut self, game: &G) -> Saved {
        match self.unused() {
            Some((saved, snapshot)) => {
                game.save_into(snapshot);
                saved.clone()
            }
            None => self.insert(game.save()),
        }
    }

    fn unused(&mut self) -> Option<&mut (Saved, G::Snapshot)> {
        self.snapshots.iter_mut().find(|(saved, _)| Arc::strong_count(&saved.0) == 1)
    }

    fn insert(&mut self, snapshot: G::Snapshot) -> Saved {
        if let Some((saved, old)) = self.unused() {
            *old = snapshot;
            return saved.clone();
        }
        let saved = Saved(Arc::new(self.snapshots.len()));
        self.snapshots.push((saved.clone(), snapshot));
        saved
    }
}

/// A state for an observer, which is saved only if that asks for it.
struct Lazy<'a, G: Save> {
    game: &'a G,
    at_hand: Option<&'a G::Snapshot>,
    buffer: Cell<Option<Box<G::Snapshot>>>,
    saved: OnceCell<Box<G::Snapshot>>,
}

impl<G: Save> Source<G> for Lazy<'_, G> {
    fn snapshot(&self) -> &G::Snapshot {
        let save = || match self.buffer.take() {
            Some(mut buffer) => {
                self.game.save_into(&mut buffer);
                buffer
            }
            None => Box::new(self.game.save()),
        };
        self.at_hand.unwrap_or_else(|| self.saved.get_or_init(save))
    }
}

/// A game, lent to the engine for one call.
pub(crate) struct Lent<'a, G: Game> {
    pub(crate) game: &'a mut G,
    pub(crate) store: &'a mut Store<G>,
    pub(crate) observer: &'a mut dyn Observer<G>,
}

impl<G: Game> Lent<'_, G> {
    fn read<T>(&self, state: Option<&Saved>, read: impl FnOnce(&G::Snapshot) -> T) -> T {
        match state.map(|saved| self.store.get(saved)).or(self.game.as_snapshot()) {
            Some(snapshot) => read(snapshot),
            None => read(&self.game.save()),
        }
    }

    /// Encodes the input that the game's `method` has made from `sources`.
    fn encode_derived(
        &self,
        method: &str,
        input: &G::Input,
        sources: &[&InputBytes],
    ) -> Option<InputBytes> {
        let result = encode_input(input);
        // Bytes that no honest peer could have sent must not end the match.
        let is_honest = |source: &&InputBytes| encode_input(&source.decode::<G::Input>()).is_ok();
        if let Err(Error::Encoding(cause)) = &result
            && sources.iter().all(is_honest)
        {
            self.store.fault.get_or_init(|| Error::Encoding(format!("from `{method}`, {cause}")));
        }
        result.ok()
    }
}

impl<G: Game> World for Lent<'_, G> {
    fn identity(&self) -> String {
        tidy(&self.game.identity())
    }

    fn idle_input(&self) -> Result<InputBytes, Error> {
        encode_input(&G::Input::default()).map_err(|error| match error {
            Error::Encoding(cause) => Error::Encoding(format!("from `default`, {cause}")),
            other => other,
        })
    }

    fn guess(&self, player: Player, last: &InputBytes) -> InputBytes {
        let guess = self.game.guess_input(player, last.decode());
        self.encode_derived("guess_input", &guess, &[last]).unwrap_or(*last)
    }

    fn guess_faded(&self, player: Player, guess: &mut InputBytes, age: u64) -> InputBytes {
        let next = self.game.guess_input(player, guess.decode());
        *guess = self.encode_derived("guess_input", &next, &[guess]).unwrap_or(*guess);
        let faded = self.game.fade_guess(player, next, age.try_into().unwrap_or(u32::MAX));
        self.encode_derived("fade_guess", &faded, &[guess]).unwrap_or(*guess)
    }

    fn merge(&self, player: Player, older: &InputBytes, newer: &InputBytes) -> InputBytes {
        let merged = self.game.merge_inputs(player, older.decode(), newer.decode());
        self.encode_derived("merge_inputs", &merged, &[older, newer]).unwrap_or(*newer)
    }

    fn validate(&self, player: Player, input: &InputBytes) -> InputBytes {
        let valid = self.game.validate_input(player, input.decode());
        // No bytes at all decode as the default input.
        self.encode_derived("validate_input", &valid, &[input]).unwrap_or_default()
    }

    fn step(&mut self, record: &RawRecord, resimulated: bool, output: &mut Output) {
        Step::run(self.game, record, resimulated, &mut self.store.inputs, output);
        if let Some(fault) = self.store.fault.get() {
            output.fault = Some(fault.clone());
        }
    }

    fn save(&mut self) -> Saved {
        self.store.save(self.game)
    }

    fn load(&mut self, saved: &Saved) {
        self.game.load(self.store.get(saved));
    }

    fn is_own_snapshot(&self) -> bool {
        self.game.as_snapshot().is_some()
    }

    fn hash(&self, state: Option<&Saved>) -> u64 {
        self.read(state, |snapshot| self.game.hash(snapshot))
    }

    fn clone_size(&self, state: Option<&Saved>) -> usize {
        self.read(state, rollstep_determinism::__private::clone_size)
    }

    fn encode(&self, state: Option<&Saved>) -> Result<Vec<u8>, Error> {
        self.read(state, |snapshot| codec::encode("state", snapshot))
    }

    fn encode_apart(&self, state: Option<&Saved>, pages: &mut PageSet) -> Result<Vec<u8>, Error> {
        // The game's `save` must run outside of `hold`, since it may serialize a buffer itself.
        self.read(state, |snapshot| pages.hold(usize::MAX, || codec::encode("state", snapshot)))
    }

    fn decode(&mut self, bytes: &[u8]) -> Result<Saved, Error> {
        let snapshot = rollstep_determinism::decode(bytes).map_err(|error| {
            Error::Encoding(format!("the state can't be read as this game's snapshot: {error}"))
        })?;
        Ok(self.store.insert(snapshot))
    }

    fn diff(&self, left: &Saved, right: &Saved) -> Vec<Difference> {
        rollstep_determinism::diff(self.store.get(left), self.store.get(right), MAX_DIFFERENCES)
    }

    fn view(
        &self,
        viewer: Players,
        emitted: &[(Tick, Emitted)],
        out: &mut RawView,
    ) -> Result<(), Error> {
        let part = View::run(self.game, viewer, emitted, out)?;
        out.predicted = super::view::encode_part(&part)?;
        Ok(())
    }

    fn observe(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::BeforeCorrection => self.observer.before_correction(self.game),
            Observation::AfterCorrection(cause) => self.observer.after_correction(self.game, cause),
            Observation::AfterTick(tick) => self.observer.after_tick(self.game, tick),
            Observation::AfterReset(tick) => self.observer.after_reset(self.game, tick),
            Observation::Confirmed(record, hash) => {
                self.observer.confirmed(&Confirmed { record, hash, game: PhantomData });
            }
            Observation::State(record, state, entities) => {
                let (game, buffer) = (&*self.game, Cell::new(self.store.observed.take()));
                let at_hand = state.map(|saved| self.store.get(saved)).or(game.as_snapshot());
                let source = Lazy { game, at_hand, buffer, saved: OnceCell::new() };
                self.observer.confirmed_state(&ConfirmedState {
                    record,
                    entities,
                    source: &source,
                });
                self.store.observed = source.saved.into_inner().or(source.buffer.into_inner());
            }
        }
    }
}
