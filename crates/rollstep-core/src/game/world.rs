//! The game with its types erased, so that the engine is compiled once for all games.

use std::marker::PhantomData;
use std::sync::Arc;

use rollstep_determinism::Difference;
use serde::Serialize;

use super::{Cause, Confirmed, Game, Observer, Output, Step};
use crate::limits::{
    MAX_COMMAND_BYTES, MAX_DIFFERENCES, MAX_MESSAGE_BYTES, MAX_PROFILE_BYTES, tidy,
};
use crate::record::RawRecord;
use crate::wire::InputBytes;
use crate::{Error, Player, Tick};

/// A handle on a snapshot. Its buffer is reused once the last handle is gone.
#[derive(Clone)]
pub(crate) struct Saved(Arc<usize>);

/// A step of an update that the game's observer is told about.
pub(crate) enum Moment<'a> {
    BeforeCorrection,
    AfterCorrection(Cause),
    AfterTick(Tick),
    AfterReset(Tick),
    Confirmed(&'a RawRecord, Option<u64>),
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
    fn encode(&self, state: Option<&Saved>) -> Result<Vec<u8>, Error>;
    fn decode(&mut self, bytes: &[u8]) -> Result<Saved, Error>;
    fn diff(&self, left: &Saved, right: &Saved) -> Vec<Difference>;
    fn observe(&mut self, moment: Moment<'_>);
}

/// The buffers of a game's own types that outlive an update.
pub(crate) struct Store<G: Game> {
    snapshots: Vec<(Saved, G::Snapshot)>,
    inputs: Vec<G::Input>,
}

impl<G: Game> Default for Store<G> {
    fn default() -> Self {
        Self { snapshots: Vec::new(), inputs: Vec::new() }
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
}

impl<G: Game> World for Lent<'_, G> {
    fn identity(&self) -> String {
        tidy(&self.game.identity())
    }

    fn idle_input(&self) -> Result<InputBytes, Error> {
        InputBytes::encode(&G::Input::default())
    }

    fn guess(&self, player: Player, last: &InputBytes) -> InputBytes {
        InputBytes::encode(&self.game.guess_input(player, last.decode())).unwrap_or(*last)
    }

    fn guess_faded(&self, player: Player, guess: &mut InputBytes, age: u64) -> InputBytes {
        let next = self.game.guess_input(player, guess.decode());
        *guess = InputBytes::encode(&next).unwrap_or(*guess);
        let faded = self.game.fade_guess(player, next, age.try_into().unwrap_or(u32::MAX));
        InputBytes::encode(&faded).unwrap_or(*guess)
    }

    fn merge(&self, player: Player, older: &InputBytes, newer: &InputBytes) -> InputBytes {
        let merged = self.game.merge_inputs(player, older.decode(), newer.decode());
        InputBytes::encode(&merged).unwrap_or(*newer)
    }

    fn validate(&self, player: Player, input: &InputBytes) -> InputBytes {
        // No bytes at all decode as the default input.
        InputBytes::encode(&self.game.validate_input(player, input.decode())).unwrap_or_default()
    }

    fn step(&mut self, record: &RawRecord, resimulated: bool, output: &mut Output) {
        Step::run(self.game, record, resimulated, &mut self.store.inputs, output);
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

    fn encode(&self, state: Option<&Saved>) -> Result<Vec<u8>, Error> {
        self.read(state, rollstep_determinism::encode)
            .map_err(|error| Error::Encoding(format!("the state can't be serialized: {error}")))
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

    fn observe(&mut self, moment: Moment<'_>) {
        match moment {
            Moment::BeforeCorrection => self.observer.before_correction(self.game),
            Moment::AfterCorrection(cause) => self.observer.after_correction(self.game, cause),
            Moment::AfterTick(tick) => self.observer.after_tick(self.game, tick),
            Moment::AfterReset(tick) => self.observer.after_reset(self.game, tick),
            Moment::Confirmed(record, hash) => {
                self.observer.confirmed(&Confirmed { record, hash, game: PhantomData });
            }
        }
    }
}

pub(crate) fn encode_command(command: &impl Serialize) -> Result<Arc<[u8]>, Error> {
    encode("command", command, MAX_COMMAND_BYTES).map_err(|error| match error {
        Error::TooLarge { size, .. } => Error::CommandTooLarge(size),
        other => other,
    })
}

pub(crate) fn encode_profile(profile: &impl Serialize) -> Result<Arc<[u8]>, Error> {
    encode("profile", profile, MAX_PROFILE_BYTES)
}

pub(crate) fn encode_message(message: &impl Serialize) -> Result<Arc<[u8]>, Error> {
    encode("message", message, MAX_MESSAGE_BYTES)
}

fn encode(what: &'static str, value: &impl Serialize, limit: usize) -> Result<Arc<[u8]>, Error> {
    let bytes = postcard::to_stdvec(value)
        .map_err(|error| Error::Encoding(format!("the {what} can't be serialized: {error}")))?;
    if bytes.len() > limit {
        return Err(Error::TooLarge { what, size: bytes.len(), limit });
    }
    Ok(bytes.into())
}
