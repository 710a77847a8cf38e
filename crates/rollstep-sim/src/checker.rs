//! Finds non-determinism without a network.

use std::collections::VecDeque;
use std::fmt;
use std::time::{Duration, Instant};

use rollstep::determinism::{Difference, decode, diff, encode_checked};
use rollstep::limits::MAX_PLAYERS;
use rollstep::{
    Commands, Error, Game, Messages, Player, Players, Profiles, Record, Settings, Tick,
};

const MAX_DIFFERENCES: usize = 8;
/// The serialized states that are kept, to name the fields that differ in the second run.
const MAX_KEPT_BYTES: usize = 256 << 20;

type AddToRecord<'a, G> = Box<dyn FnMut(Record<G>, &G) -> Result<Record<G>, Error> + 'a>;

/// Runs every tick of a game in several ways that must give the same state, and names the first
/// tick and field that differ. See [`Trial`] for the ways.
///
/// It also reads back every state, input, command, effect, profile and message, as a session would.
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
/// rollstep_sim::Checker::new(Race::default).run(|_player, tick, _world| (tick.get() % 3) as i8)?;
/// # Ok::<(), rollstep_sim::CheckError>(())
/// ```
#[must_use]
pub struct Checker<'a, G: Game> {
    new_world: Box<dyn FnMut() -> G + 'a>,
    add_commands: Option<AddToRecord<'a, G>>,
    add_profiles: Option<AddToRecord<'a, G>>,
    /// Why the first message that can't be sent is refused.
    bad_message: Option<Error>,
    players: usize,
    ticks: u64,
    tick_rate: u32,
    depth: usize,
    clock_gap: Duration,
}

impl<'a, G: Game> Checker<'a, G> {
    /// Checks the game that `new_world` makes. The first world is the host's, and the others load
    /// a state as a joiner does, so they need not be the same. One is made for every tick.
    pub fn new(new_world: impl FnMut() -> G + 'a) -> Self {
        Self {
            new_world: Box::new(new_world),
            add_commands: None,
            add_profiles: None,
            bad_message: None,
            players: 2,
            ticks: 600,
            tick_rate: 60,
            depth: 8,
            clock_gap: Duration::from_secs(1),
        }
    }

    /// How many players join on the first tick. Default: 2.
    pub fn players(self, players: usize) -> Self {
        Self { players, ..self }
    }

    /// How many ticks to run. Default: 600.
    pub fn ticks(self, ticks: u64) -> Self {
        Self { ticks, ..self }
    }

    /// Ticks a second, as the step sees it. Default: 60.
    pub fn tick_rate(self, hertz: u32) -> Self {
        Self { tick_rate: hertz, ..self }
    }

    /// The deepest rollback. Every tick has one, from 1 tick up to this in turn. Default: 8.
    pub fn rollback_depth(self, ticks: usize) -> Self {
        Self { depth: ticks.max(1), ..self }
    }

    /// The least real time between the start of the first run and that of the second. The default
    /// of one second exposes a step that reads a clock in whole seconds.
    pub fn clock_gap(self, gap: Duration) -> Self {
        Self { clock_gap: gap, ..self }
    }

    /// Plays with the input that `script` returns for each player, tick and world. It is asked once.
    pub fn run(
        mut self,
        mut script: impl FnMut(Player, Tick, &G) -> G::Input,
    ) -> Result<(), CheckError> {
        let settings = Settings::server(self.players).tick_rate(self.tick_rate);
        settings.last_tick(Tick::new(self.ticks)).check()?;
        self.bad_message.take().map_or(Ok(()), Err)?;
        let players: Players = (0..self.players).map(Player::new).collect();
        let began = Instant::now();
        let mut world = (self.new_world)();
        let first = State::of(&world, Tick::new(0))?;
        let mut bytes = first.bytes.clone();
        let mut rollback = Rollback::new(self.joiner(&first.bytes, Tick::new(0))?);
        compare(Trial::RoundTrip, Tick::new(0), &first, &rollback.world)?;

        let mut past: Vec<(Record<G>, State)> = Vec::new();
        let mut kept_bytes = 0;
        let mut inputs = vec![G::Input::default(); self.players];
        for tick in (1..=self.ticks).map(Tick::new) {
            let mut guess = self.record(tick, players, &inputs)?.guessed(players);
            let new = players.iter().map(|player| script(player, tick, &world)).collect();
            let last = std::mem::replace(&mut inputs, new);
            let mut record = self.record(tick, players, &inputs)?;
            for (player, (last, input)) in players.iter().zip(last.into_iter().zip(&inputs)) {
                check_derived_inputs(&world, player, last, input)?;
            }
            if let Some(add_profiles) = &mut self.add_profiles {
                (record, guess) = (add_profiles(record, &world)?, add_profiles(guess, &world)?);
            }
            if let Some(add_commands) = &mut self.add_commands {
                record = add_commands(record, &world)?;
            }
            run(&record, &mut world)?;
            let state = State::of(&world, tick)?;

            let mut joiner = self.joiner(&bytes, tick - 1)?;
            record.run(&mut joiner);
            compare(Trial::RoundTrip, tick, &state, &joiner)?;

            bytes.clone_from(&state.bytes);
            kept_bytes += bytes.len();
            past.push((record, state));
            rollback.mispredict(&guess, self.depth)?;
            rollback.resimulate(&past, 1 + tick.get() as usize % self.depth)?;
            if kept_bytes > MAX_KEPT_BYTES
                && let Some(old) = past.len().checked_sub(self.depth)
            {
                past[old].1.bytes = Vec::new();
            }
        }

        std::thread::sleep(self.clock_gap.saturating_sub(began.elapsed()));
        let mut world = self.joiner(&first.bytes, Tick::new(0))?;
        past.iter().try_for_each(|(record, state)| {
            record.run(&mut world);
            compare(Trial::SecondRun, record.tick(), state, &world)
        })
    }

    fn record(
        &self,
        tick: Tick,
        players: Players,
        inputs: &[G::Input],
    ) -> Result<Record<G>, Error> {
        let joined = if tick.get() == 1 { players } else { Players::NONE };
        let record = Record::new(tick, self.tick_rate).joined(joined);
        players
            .iter()
            .zip(inputs)
            .try_fold(record, |record, (player, input)| record.input(player, input))
    }

    fn joiner(&mut self, bytes: &[u8], tick: Tick) -> Result<G, CheckError> {
        let mut world = (self.new_world)();
        world.load(&decode(bytes).map_err(|error| CheckError::snapshot(tick, error))?);
        Ok(world)
    }
}

impl<'a, G: Commands> Checker<'a, G> {
    /// Adds the commands that `script` returns for each tick and world, each with its sender, or
    /// `None` for the host.
    pub fn commands(
        self,
        mut script: impl FnMut(Tick, &G) -> Vec<(Option<Player>, G::Command)> + 'a,
    ) -> Self {
        let add = move |record: Record<G>, world: &G| {
            let commands = script(record.tick(), world);
            commands
                .iter()
                .try_fold(record, |record, (sender, command)| record.command(*sender, command))
        };
        Self { add_commands: Some(Box::new(add)), ..self }
    }
}

impl<'a, G: Profiles> Checker<'a, G> {
    /// Gives the players these profiles, in slot order.
    pub fn profiles(self, profiles: impl IntoIterator<Item = G::Profile>) -> Self
    where
        G::Profile: 'a,
    {
        let profiles = Vec::from_iter(profiles);
        let add = move |record: Record<G>, _: &G| {
            let mut owned = (0..MAX_PLAYERS).map(Player::new).zip(&profiles);
            owned.try_fold(record, |record, (player, profile)| record.profile(player, profile))
        };
        Self { add_profiles: Some(Box::new(add)), ..self }
    }
}

impl<G: Messages> Checker<'_, G> {
    /// Also checks that each of these messages would arrive as it was sent.
    pub fn messages(mut self, messages: impl IntoIterator<Item = G::Message>) -> Self {
        let mut results = messages.into_iter().map(|it| encode_checked::<_, Vec<u8>>(&it));
        let error = results.find_map(Result::err).map(|error| format!("the message {error}"));
        self.bad_message = self.bad_message.or(error.map(Error::Encoding));
        self
    }
}

impl<G: Game> fmt::Debug for Checker<'_, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checker")
            .field("players", &self.players)
            .field("ticks", &self.ticks)
            .finish_non_exhaustive()
    }
}

fn run<G: Game>(record: &Record<G>, world: &mut G) -> Result<(), Error> {
    record.run(world).error().cloned().map_or(Ok(()), Err)
}

/// A session also sends what the game makes of its players' inputs.
fn check_derived_inputs<G: Game>(
    world: &G,
    player: Player,
    last: G::Input,
    input: &G::Input,
) -> Result<(), Error> {
    let guess = world.guess_input(player, input.clone());
    let derived = [
        ("guess_input", guess.clone()),
        ("fade_guess", world.fade_guess(player, guess, 1)),
        ("merge_inputs", world.merge_inputs(player, last, input.clone())),
        ("validate_input", world.validate_input(player, input.clone())),
    ];
    derived.iter().try_for_each(|(method, input)| {
        let refusal = |error| Error::Encoding(format!("from `{method}`, the input {error}"));
        encode_checked::<_, Vec<u8>>(input).map(drop).map_err(refusal)
    })
}

/// A tick's result in the straight run.
struct State {
    hash: u64,
    /// Emptied if the run keeps too many.
    bytes: Vec<u8>,
}

impl State {
    fn of<G: Game>(world: &G, tick: Tick) -> Result<Self, CheckError> {
        let snapshot = world.save();
        let bytes = encode_checked(&snapshot).map_err(|error| CheckError::snapshot(tick, error))?;
        Ok(Self { hash: world.hash(&snapshot), bytes })
    }
}

/// A world that is treated as a session treats a predicting one.
struct Rollback<G: Game> {
    world: G,
    /// The states before the last few ticks, oldest first.
    saved: VecDeque<G::Snapshot>,
}

impl<G: Game> Rollback<G> {
    fn new(world: G) -> Self {
        Self { world, saved: VecDeque::new() }
    }

    fn mispredict(&mut self, guess: &Record<G>, depth: usize) -> Result<(), Error> {
        let reused = (self.saved.len() >= depth).then(|| self.saved.pop_front()).flatten();
        self.saved.push_back(match reused {
            Some(mut snapshot) => {
                self.world.save_into(&mut snapshot);
                snapshot
            }
            None => self.world.save(),
        });
        run(guess, &mut self.world)
    }

    /// Runs the last `depth` ticks of `past` again.
    fn resimulate(&mut self, past: &[(Record<G>, State)], depth: usize) -> Result<(), CheckError> {
        let depth = depth.min(self.saved.len());
        self.world.load(&self.saved[self.saved.len() - depth]);
        past[past.len() - depth..].iter().try_for_each(|(record, state)| {
            record.clone().resimulated(true).run(&mut self.world);
            compare(Trial::Rollback, record.tick(), state, &self.world)
        })
    }
}

fn compare<G: Game>(
    trial: Trial,
    tick: Tick,
    expected: &State,
    world: &G,
) -> Result<(), CheckError> {
    let found = world.save();
    if world.hash(&found) == expected.hash {
        return Ok(());
    }
    let expected = decode::<G::Snapshot>(&expected.bytes).ok();
    let differences =
        expected.map_or_else(Vec::new, |expected| diff(&expected, &found, MAX_DIFFERENCES));
    Err(CheckError::Differs { tick, trial, differences })
}

/// A way of running a tick that must give the state of a straight run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Trial {
    /// In a new world that has loaded the previous state from its bytes, as after a join or a repair.
    RoundTrip,
    /// After a wrong guess and a rollback.
    Rollback,
    /// In a second run of the whole match, a while later.
    SecondRun,
}

impl Trial {
    /// When it happened, and the usual causes.
    fn explain(self) -> (&'static str, &'static str) {
        match self {
            Self::RoundTrip => (
                "in a new world that loaded the serialized state",
                "a field missing from the snapshot (a dependency may skip one too), iteration over \
                 a HashMap, a static, a clock, unseeded randomness, or a SlotMap or Slab with \
                 removals (serde loses the order of its free slots: use a BTreeMap with ids of \
                 your own)",
            ),
            Self::Rollback => (
                "after a rollback",
                "a field that `save_into` or `load` leaves out, a static, iteration over a HashMap, \
                 or a step that depends on `is_guessed` or `is_resimulated`",
            ),
            Self::SecondRun => ("in a later run", "a clock or a static"),
        }
    }
}

/// What a [`Checker`] has found.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// The same tick gave two different states.
    #[error("{}", describe(*.tick, *.trial, .differences))]
    #[non_exhaustive]
    Differs {
        /// The first such tick.
        tick: Tick,
        /// How it was run the second time.
        trial: Trial,
        /// The first fields that differ: left is the straight run's value, right the trial's.
        differences: Vec<Difference>,
    },
    /// A snapshot can't be serialized, or read back.
    #[error("tick {tick}: the snapshot does not survive serialization: {reason}")]
    #[non_exhaustive]
    Snapshot {
        /// The tick of its state.
        tick: Tick,
        /// What went wrong.
        reason: String,
    },
    /// A session would refuse one of the checker's settings, or an input, command, effect, profile
    /// or message.
    #[error(transparent)]
    Refused(#[from] Error),
}

impl CheckError {
    fn snapshot(tick: Tick, reason: impl fmt::Display) -> Self {
        Self::Snapshot { tick, reason: reason.to_string() }
    }
}

/// The message, since that is what a test prints for `unwrap` and `?`.
impl fmt::Debug for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn describe(tick: Tick, trial: Trial, differences: &[Difference]) -> String {
    let (when, causes) = trial.explain();
    let what = match differences.first() {
        Some(first) => {
            let path = if first.path().is_empty() { "the state" } else { first.path() };
            format!("{path} is {} in a straight run and {}", first.left(), first.right())
        }
        None => "the hash of a straight run is not the one".to_owned(),
    };
    format!("tick {tick}: {what} {when}; look for {causes}")
}
