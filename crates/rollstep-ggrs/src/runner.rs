//! A Rollstep game under a ggrs session.

use std::fmt;

use ggrs::{Frame, GameStateCell, GgrsRequest, InputStatus};
use rollstep::limits::MAX_PLAYERS;
use rollstep::{Effects, Game, Player, Players, Record, Tick};

use crate::effects::Sieve;
use crate::{Carries, Error};

/// What a [`Runner`] puts into ggrs's cells. The snapshots themselves stay in the runner.
#[derive(Clone, Copy, Debug)]
pub struct Saved(usize);

/// Where a match stands between two steps.
#[derive(Clone, Copy, Default)]
struct Position {
    tick: Tick,
    present: Players,
}

/// Fulfils the requests of one ggrs session with a Rollstep [`Game`].
///
/// ggrs's player handles are the players' slots, its frame `n` is the state at tick `n`, and its
/// checksum is [`Game::hash`]. A disconnected player has [left](rollstep::Step::left). ggrs
/// carries no commands, and makes its own guesses, so the game's input hooks are not called.
///
/// ```
/// # use rollstep::{Game, Step};
/// # #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// # struct Race { positions: [i32; 2] }
/// # impl Game for Race {
/// #     type Input = i8;
/// #     fn step(&mut self, step: &mut Step<Self>) {
/// #         for (player, input) in step.inputs() { self.positions[player.index()] += i32::from(*input); }
/// #     }
/// # }
/// use rollstep_ggrs::{Runner, RunnerConfig, ggrs::SessionBuilder};
///
/// let mut session = SessionBuilder::<RunnerConfig<i8>>::new().start_synctest_session()?;
/// let (mut race, mut runner) = (Race::default(), Runner::new(60));
/// for _ in 0..10 {
///     session.add_local_input(0, 1)?;
///     session.add_local_input(1, 2)?;
///     runner.handle(&mut race, session.advance_frame()?)?;
/// }
/// assert_eq!(race.positions, [10, 20]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Runner<G: Game> {
    tick_rate: u32,
    position: Position,
    /// The furthest tick that has ever run.
    furthest: Tick,
    /// One for each of ggrs's cells.
    saved: Vec<(Position, G::Snapshot)>,
    effects: Sieve<G>,
}

impl<G: Game> Runner<G> {
    /// A runner for a session that has not advanced yet. `tick_rate` is what ggrs calls fps.
    pub fn new(tick_rate: u32) -> Self {
        Self {
            tick_rate,
            position: Position::default(),
            furthest: Tick::new(0),
            saved: Vec::new(),
            effects: Sieve::new(),
        }
    }

    /// The tick that the world is at.
    pub fn tick(&self) -> Tick {
        self.position.tick
    }

    /// Saves, loads and steps `world` as ggrs's `advance_frame` asks.
    ///
    /// # Errors
    /// If the session has too many players, an input or an effect is refused, or the session was
    /// started with another runner. The match can't go on then.
    pub fn handle<C>(&mut self, world: &mut G, requests: Vec<GgrsRequest<C>>) -> Result<(), Error>
    where
        C: ggrs::Config<State = Saved, Input: Carries<G::Input>>,
    {
        for request in requests {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => self.save(world, &cell, frame),
                GgrsRequest::LoadGameState { cell, frame } => self.load(world, &cell, frame)?,
                GgrsRequest::AdvanceFrame { inputs } => self.step(world, inputs)?,
            }
        }
        Ok(())
    }

    fn save(&mut self, world: &G, cell: &GameStateCell<Saved>, frame: Frame) {
        let used = cell.load().map(|Saved(index)| index).filter(|&index| index < self.saved.len());
        let index = used.unwrap_or(self.saved.len());
        match self.saved.get_mut(index) {
            Some((position, snapshot)) => {
                *position = self.position;
                world.save_into(snapshot);
            }
            None => self.saved.push((self.position, world.save())),
        }
        cell.save(frame, Some(Saved(index)), Some(world.hash(&self.saved[index].1).into()));
    }

    fn load(
        &mut self,
        world: &mut G,
        cell: &GameStateCell<Saved>,
        frame: Frame,
    ) -> Result<(), Error> {
        let (position, snapshot) = cell
            .load()
            .and_then(|Saved(index)| self.saved.get(index))
            .filter(|(position, _)| u64::try_from(frame) == Ok(position.tick.get()))
            .ok_or(Error::NotSaved { frame })?;
        world.load(snapshot);
        self.position = *position;
        Ok(())
    }

    fn step(
        &mut self,
        world: &mut G,
        inputs: Vec<(impl Carries<G::Input>, InputStatus)>,
    ) -> Result<(), Error> {
        if inputs.len() > MAX_PLAYERS {
            return Err(Error::TooManyPlayers { players: inputs.len() });
        }
        let (tick, before) = (self.position.tick + 1, self.position.present);
        let (mut record, mut present) = (Record::new(tick, self.tick_rate), Players::NONE);
        for (handle, (input, status)) in inputs.into_iter().enumerate() {
            let player = Player::new(handle);
            if status != InputStatus::Disconnected {
                record = record.input(player, &input.unpack()).map_err(Error::Input)?;
                present |= player.into();
            }
            if status == InputStatus::Predicted {
                record = record.guessed(player.into());
            }
        }
        if !(before - present).is_empty() {
            record = record.left(before - present);
        }
        let is_new = tick > self.furthest;
        let outcome = record.joined(present - before).resimulated(!is_new).run(world);
        (self.position, self.furthest) = (Position { tick, present }, self.furthest.max(tick));
        let refusal = outcome.error().cloned();
        self.effects.add(tick, outcome);
        refusal.map(Error::Effect).map_or(Ok(()), Err)
    }
}

impl<G: Effects> Runner<G> {
    /// Takes the effects that have not been read yet, from the last 4,096 steps at most.
    ///
    /// Each comes once, when a run of its tick first emits it. It may be mispredicted, even one of
    /// `emit_confirmed`, and nothing cancels it. One whose tick or value a rollback changes comes again,
    /// unless it keeps its [key](rollstep::Step::emit_keyed) and moves by two ticks at most.
    /// A runner does not know the local players, so one of `emit_to` comes on every machine.
    pub fn effects(&mut self) -> impl Iterator<Item = G::Effect> + use<G> {
        self.effects.take_new().into_iter()
    }
}

impl<G: Game> fmt::Debug for Runner<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner").field("tick", &self.tick()).finish_non_exhaustive()
    }
}
