//! One tick, as the simulation's systems see it.

use std::fmt;

use bevy_ecs::prelude::*;
use rollstep::{Command, CommandId, Moment, Player, Players, Tick};

use crate::{Rules, SimWorld};

#[derive(Clone)]
struct Seat<I, P> {
    player: Player,
    input: I,
    profile: Option<P>,
    is_bot: bool,
    /// The earliest moment at which this player's shots are judged.
    earliest: Moment,
}

enum Output<E> {
    Effect(E),
    Keyed(u64, E),
    Held(E),
    Addressed(Players, E),
    Rejection(CommandId, String),
}

/// The resource with everything that a tick depends on, and the place for what it emits.
///
/// Its methods are those of [`rollstep::Step`]. Bevy's `Time` is there too, and counts ticks.
#[derive(Resource)]
pub struct Step<R: Rules> {
    tick: Tick,
    tick_rate: u32,
    max_rewind: u64,
    joined: Players,
    left: Players,
    /// In slot order.
    seats: Vec<Seat<R::Input, R::Profile>>,
    commands: Vec<Command<R::Command>>,
    outputs: Vec<Output<R::Effect>>,
}

impl<R: Rules> Step<R> {
    /// For `Startup` and for observers, before the first tick.
    pub(super) fn idle() -> Self {
        Self {
            tick: Tick::new(0),
            tick_rate: 1,
            max_rewind: 0,
            joined: Players::NONE,
            left: Players::NONE,
            seats: Vec::new(),
            commands: Vec::new(),
            outputs: Vec::new(),
        }
    }

    pub(super) fn read(step: &mut rollstep::Step<'_, SimWorld<R>>) -> Self {
        let seat = |(player, input): (Player, &R::Input)| Seat {
            player,
            input: input.clone(),
            profile: step.profile(player),
            is_bot: step.is_bot(player),
            earliest: if R::REWINDS { step.rewind(player, <_>::default()) } else { <_>::default() },
        };
        Self {
            tick: step.tick(),
            tick_rate: step.tick_rate(),
            max_rewind: if R::REWINDS { step.max_rewind() } else { 0 },
            joined: step.joined(),
            left: step.left(),
            seats: step.inputs().map(seat).collect(),
            commands: step.commands(),
            outputs: Vec::new(),
        }
    }

    /// The same tick, with nothing emitted yet.
    pub(crate) fn again(&self) -> Self {
        let (seats, commands) = (self.seats.clone(), self.commands.clone());
        Self { seats, commands, outputs: Vec::new(), ..*self }
    }

    pub(super) fn hand_over(&mut self, step: &mut rollstep::Step<'_, SimWorld<R>>) {
        for output in self.outputs.drain(..) {
            match output {
                Output::Effect(effect) => step.emit(effect),
                Output::Keyed(key, effect) => step.emit_keyed(key, effect),
                Output::Held(effect) => step.emit_confirmed(effect),
                Output::Addressed(players, effect) => step.emit_to(players, effect),
                Output::Rejection(command, reason) => step.reject(command, reason),
            }
        }
    }

    fn seat(&self, player: Player) -> Option<&Seat<R::Input, R::Profile>> {
        self.seats.binary_search_by_key(&player, |seat| seat.player).ok().map(|it| &self.seats[it])
    }

    /// The tick that this step produces. The first step of a new match is tick 1.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// Ticks a second.
    pub fn tick_rate(&self) -> u32 {
        self.tick_rate
    }

    /// The length of a tick, in seconds.
    pub fn dt(&self) -> f32 {
        1.0 / self.tick_rate as f32
    }

    /// Who is in the match on this tick.
    pub fn players(&self) -> Players {
        self.seats.iter().map(|seat| seat.player).collect()
    }

    /// Who enters the match on this tick, or comes back to it. On the first tick, everybody.
    pub fn joined(&self) -> Players {
        self.joined
    }

    /// Who is out of the match from this tick on. A slot that changes hands has also
    /// [`joined`](Self::joined).
    pub fn left(&self) -> Players {
        self.left
    }

    /// The input of each player in the match, in slot order.
    pub fn inputs(&self) -> impl Iterator<Item = (Player, &R::Input)> {
        self.seats.iter().map(|seat| (seat.player, &seat.input))
    }

    /// One player's input, if they are in the match.
    pub fn input(&self, player: Player) -> Option<&R::Input> {
        self.seat(player).map(|seat| &seat.input)
    }

    /// Whether the host plays this slot in a person's place.
    pub fn is_bot(&self, player: Player) -> bool {
        self.seat(player).is_some_and(|seat| seat.is_bot)
    }

    /// What the host has attached to a player who is in the match.
    pub fn profile(&self, player: Player) -> Option<&R::Profile> {
        self.seat(player)?.profile.as_ref()
    }

    /// See [`rollstep::Step::rewind`]. It does not compile without [`Rules::REWINDS`].
    pub fn rewind(&self, player: Player, seen: Moment) -> Moment {
        const { assert!(R::REWINDS, "lag compensation needs `Rules::REWINDS`") };
        let latest = Moment::from(self.tick - 1);
        self.seat(player).map_or(latest, |seat| seen.max(seat.earliest).min(latest))
    }

    /// How many ticks of the past a game has to keep: none without [`Rules::REWINDS`].
    pub fn max_rewind(&self) -> u64 {
        self.max_rewind
    }

    /// This tick's commands, in the order in which everybody runs them. Each counts as applied
    /// unless it is [rejected](Self::reject).
    pub fn commands(&self) -> Vec<Command<R::Command>> {
        self.commands.clone()
    }

    /// Tells a command's sender that it was not applied, and why.
    pub fn reject(&mut self, command: CommandId, reason: impl AsRef<str>) {
        self.outputs.push(Output::Rejection(command, reason.as_ref().to_owned()));
    }

    /// See [`rollstep::Step::emit`]. The app gets an [`EffectMessage`](crate::EffectMessage).
    pub fn emit(&mut self, effect: R::Effect) {
        self.outputs.push(Output::Effect(effect));
    }

    /// See [`rollstep::Step::emit_keyed`].
    pub fn emit_keyed(&mut self, key: u64, effect: R::Effect) {
        self.outputs.push(Output::Keyed(key, effect));
    }

    /// See [`rollstep::Step::emit_confirmed`].
    pub fn emit_confirmed(&mut self, effect: R::Effect) {
        self.outputs.push(Output::Held(effect));
    }

    /// See [`rollstep::Step::emit_to`].
    pub fn emit_to(&mut self, players: impl Into<Players>, effect: R::Effect) {
        self.outputs.push(Output::Addressed(players.into(), effect));
    }
}

impl<R: Rules> fmt::Debug for Step<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").field("tick", &self.tick).finish_non_exhaustive()
    }
}
