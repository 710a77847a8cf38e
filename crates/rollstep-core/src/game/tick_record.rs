//! Steps a game without a session.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::codec::{encode_command, encode_input, encode_profile};
use super::{Commands, Effects, Emission, Emitted, Game, Output, Profiles, Step};
use crate::record::{Body, RawCommand, RawRecord, Roster};
use crate::{CommandId, Error, LeaveReason, Outcome, Player, Players, Tick};

/// Everything that one step depends on. Build one to step a game in a unit test, or under another
/// engine.
///
/// ```
/// # use rollstep_core::{Game, Player, Record, Step, Tick};
/// # #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// # struct Race { positions: [i32; 2] }
/// # impl Game for Race {
/// #     type Input = i8;
/// #     fn step(&mut self, step: &mut Step<Self>) {
/// #         for (player, input) in step.inputs() { self.positions[player.index()] += i32::from(*input); }
/// #     }
/// # }
/// let mut race = Race::default();
/// Record::new(Tick::new(1), 60).input(Player::new(1), &3)?.run(&mut race);
/// assert_eq!(race.positions, [0, 3]);
/// # Ok::<(), rollstep_core::Error>(())
/// ```
#[must_use]
pub struct Record<G> {
    raw: RawRecord,
    resimulated: bool,
    game: PhantomData<fn(G)>,
}

impl<G: Game> Record<G> {
    /// The record of `tick` in a match at `tick_rate`, with nobody in it yet. Its step may
    /// [`rewind`](Step::rewind) by a second.
    pub fn new(tick: Tick, tick_rate: u32) -> Self {
        let max_rewind = tick_rate.try_into().unwrap_or(u16::MAX);
        let roster = Roster { tick_rate, max_rewind, ..Roster::default() };
        Self::from_raw(RawRecord::opening(tick, roster, 0))
    }

    pub(crate) fn from_raw(raw: RawRecord) -> Self {
        Self { raw, resimulated: false, game: PhantomData }
    }

    /// The tick that this record produces.
    pub fn tick(&self) -> Tick {
        self.raw.tick
    }

    /// The input of each player in the match, in slot order.
    pub fn inputs(&self) -> impl Iterator<Item = (Player, G::Input)> {
        self.raw.players().iter().map(|player| (player, self.raw.input(player).decode()))
    }

    /// One player's input, if they are in the match.
    pub fn input_of(&self, player: Player) -> Option<G::Input> {
        self.raw.players().contains(player).then(|| self.raw.input(player).decode())
    }

    /// Whether the host plays this slot in a person's place.
    pub fn is_bot(&self, player: Player) -> bool {
        self.raw.roster.bots.contains(player)
    }

    /// Puts `player` into the match, with this input.
    pub fn input(mut self, player: Player, input: &G::Input) -> Result<Self, Error> {
        let slots = self.raw.inputs.len().max(player.index() + 1);
        self.raw.inputs.resize_with(slots, Default::default);
        self.raw.inputs[player.index()].bytes = encode_input(input)?;
        Arc::make_mut(&mut self.raw.roster).present |= player.into();
        Ok(self)
    }

    /// Marks players as entering the match on this tick.
    pub fn joined(mut self, players: Players) -> Self {
        self.raw.joined |= players;
        self
    }

    /// Marks players as out of the match from this tick on.
    pub fn left(mut self, players: Players) -> Self {
        self.raw.departures.push((players, LeaveReason::Goodbye));
        self
    }

    /// Marks players as bots.
    pub fn bots(mut self, players: Players) -> Self {
        Arc::make_mut(&mut self.raw.roster).bots |= players;
        self
    }

    /// Marks players' inputs as guesses.
    pub fn guessed(mut self, players: Players) -> Self {
        self.raw.guessed |= players;
        self
    }

    /// Says whether this tick has run before.
    pub fn resimulated(self, resimulated: bool) -> Self {
        Self { resimulated, ..self }
    }

    /// Runs the step.
    pub fn run(&self, game: &mut G) -> StepOutcome<G> {
        let mut output = Output::default();
        Step::run(game, &self.raw, self.resimulated, &mut Vec::new(), &mut output);
        StepOutcome {
            commands: output.outcomes(&self.raw).collect(),
            effects: output.effects,
            error: output.fault,
            game: PhantomData,
        }
    }
}

impl<G: Commands> Record<G> {
    /// Adds a command from `player`, or from the host for `None`. Its id follows from the tick and
    /// its place in this record.
    pub fn command(mut self, player: Option<Player>, command: &G::Command) -> Result<Self, Error> {
        let id =
            CommandId { seat: self.raw.commands.len() as u32, number: self.raw.tick.get() as u32 };
        let body = Body::Here(encode_command(command)?);
        self.raw.commands.push(RawCommand { id, player, body, forged: false });
        Ok(self)
    }
}

impl<G: Profiles> Record<G> {
    /// Attaches a profile to `player`.
    pub fn profile(mut self, player: Player, profile: &G::Profile) -> Result<Self, Error> {
        let profile = Some(encode_profile(profile)?);
        Arc::make_mut(&mut self.raw.roster).profiles.set(player.index(), profile);
        Ok(self)
    }

    /// The profile of a player who is in the match.
    pub fn profile_of(&self, player: Player) -> Option<G::Profile> {
        rollstep_determinism::decode(self.raw.profile(player)?).ok()
    }
}

impl<G> Clone for Record<G> {
    fn clone(&self) -> Self {
        Self { raw: self.raw.clone(), resimulated: self.resimulated, game: PhantomData }
    }
}

/// Records are equal if they give a step the same things to act on. One from a client with a view is
/// compared only in what that client knows.
impl<G> PartialEq for Record<G> {
    fn eq(&self, other: &Self) -> bool {
        self.raw.tick == other.raw.tick && self.raw.steps_like(&other.raw)
    }
}

impl<G> fmt::Debug for Record<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let raw = &self.raw;
        let inputs = raw.players().iter().map(|player| (player.index(), raw.input(player)));
        f.debug_struct("Record")
            .field("tick", &raw.tick.get())
            .field("inputs", &inputs.collect::<Vec<_>>())
            .field("bots", &raw.roster.bots)
            .field("joined", &raw.joined)
            .field("left", &raw.left())
            .field("commands", &raw.commands.iter().map(|command| command.id).collect::<Vec<_>>())
            .finish()
    }
}

/// What a step did besides changing the world.
pub struct StepOutcome<G> {
    commands: Vec<(CommandId, Outcome)>,
    effects: Vec<Emitted>,
    error: Option<Error>,
    game: PhantomData<fn(G)>,
}

impl<G> StepOutcome<G> {
    /// The outcome of each of the record's commands, in their order.
    pub fn commands(&self) -> &[(CommandId, Outcome)] {
        &self.commands
    }

    /// Why an effect was left out: it would not arrive as it was emitted. A session fails with this.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }
}

impl<G: Effects> StepOutcome<G> {
    /// The effects that it emitted, in their order.
    pub fn effects(&self) -> impl Iterator<Item = G::Effect> {
        self.emissions().map(|emission| emission.value)
    }

    /// The same effects, each with how it was emitted.
    pub fn emissions(&self) -> impl Iterator<Item = Emission<G::Effect>> {
        self.effects.iter().filter_map(|Emitted { key, to, payload, .. }| {
            Some(Emission {
                value: rollstep_determinism::decode(payload).ok()?,
                key: *key,
                to: *to,
            })
        })
    }
}
