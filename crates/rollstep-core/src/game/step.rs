//! One tick, as the game's step sees it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::codec::encode;
use super::{Commands, Effects, Game, Profiles};
use crate::limits::tidy;
use crate::record::RawRecord;
use crate::{CommandId, Error, Moment, Outcome, Player, Players, Tick};

/// A serialized effect. Most are small enough to need no allocation.
pub(crate) type Payload = SmallVec<[u8; 32]>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Emitted {
    pub(crate) key: Option<u64>,
    pub(crate) held: bool,
    /// The players whose machines show it, if not all do.
    pub(crate) to: Option<Players>,
    pub(crate) payload: Payload,
}

impl Emitted {
    /// Whether it is addressed to one of these players, or to nobody in particular.
    pub(crate) fn is_for(&self, players: Players) -> bool {
        self.to.is_none_or(|to| !(to & players).is_empty())
    }
}

/// What a step leaves behind besides the new state.
#[derive(Default)]
pub(crate) struct Output {
    pub(crate) effects: Vec<Emitted>,
    rejections: Vec<(CommandId, String)>,
    commands_read: bool,
    /// The step has asked about the past, in a match that keeps none.
    lacks_rewind: AtomicBool,
    /// Why an effect or an input can't be sent, or the step can't run as it should.
    pub(crate) fault: Option<Error>,
}

impl Output {
    pub(crate) fn clear(&mut self) {
        self.effects.clear();
        self.rejections.clear();
        self.commands_read = false;
    }

    /// What the step made of each of `record`'s commands.
    pub(crate) fn outcomes<'a>(
        &'a self,
        record: &'a RawRecord,
    ) -> impl Iterator<Item = (CommandId, Outcome)> + 'a {
        record.commands.iter().map(move |command| {
            let rejection = if command.forged {
                Some("only the host may send this command")
            } else if self.commands_read {
                let rejection = self.rejections.iter().find(|(id, _)| *id == command.id);
                rejection.map(|(_, reason)| reason.as_str())
            } else {
                Some("the game's step did not read its commands")
            };
            let rejected =
                |reason: &str| Outcome::Rejected { tick: record.tick, reason: reason.to_owned() };
            (command.id, rejection.map_or(Outcome::Applied { tick: record.tick }, rejected))
        })
    }
}

/// A command, as the step receives it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Command<C> {
    /// Its name, the same on every machine and in every resimulation.
    pub id: CommandId,
    /// Who sent it, or `None` for a command of the host's, which no client can forge.
    pub player: Option<Player>,
    /// What was sent. A player's command may hold anything, so check it.
    pub value: C,
}

/// Everything that one tick depends on, and the place for what it emits.
pub struct Step<'a, G: Game> {
    record: &'a RawRecord,
    /// By slot. Those of absent players are stale.
    inputs: &'a [G::Input],
    resimulated: bool,
    output: &'a mut Output,
}

impl<'a, G: Game> Step<'a, G> {
    /// Runs `record`'s tick on `game`. `inputs` is scratch space.
    pub(crate) fn run(
        game: &mut G,
        record: &RawRecord,
        resimulated: bool,
        inputs: &mut Vec<G::Input>,
        output: &mut Output,
    ) {
        inputs.resize_with(record.inputs.len(), Default::default);
        for player in record.players() {
            inputs[player.index()] = record.input(player).decode();
        }
        output.clear();
        game.step(&mut Step { record, inputs, resimulated, output });
        if std::mem::take(output.lacks_rewind.get_mut()) {
            let problem = "is 0, but the game's step uses lag compensation".to_owned();
            output.fault = Some(Error::Setting { name: "max_rewind", problem });
        }
    }

    /// The tick that this step produces. The first step of a new match is tick 1.
    pub fn tick(&self) -> Tick {
        self.record.tick
    }

    /// Ticks a second.
    pub fn tick_rate(&self) -> u32 {
        self.record.roster.tick_rate
    }

    /// The length of a tick, in seconds.
    pub fn dt(&self) -> f32 {
        1.0 / self.tick_rate() as f32
    }

    /// Whether it runs on the whole world, as it does everywhere but on a client of a match with
    /// [`views`](crate::Settings::views). Put what only the server may do behind it.
    ///
    /// Where it does not, the step is given only that client's players and commands.
    pub fn has_whole_world(&self) -> bool {
        self.record.viewer.is_none()
    }

    /// Who is in the match on this tick.
    pub fn players(&self) -> Players {
        self.record.players()
    }

    /// Who enters the match on this tick, or comes back to it. On the first tick, everybody.
    pub fn joined(&self) -> Players {
        self.record.visible(self.record.joined)
    }

    /// Who is out of the match from this tick on. A slot that changes hands, as to or from a bot, is
    /// among the [`joined`](Self::joined) too.
    pub fn left(&self) -> Players {
        self.record.visible(self.record.left())
    }

    /// The input of each player in the match, in slot order.
    pub fn inputs(&self) -> impl Iterator<Item = (Player, &'a G::Input)> + use<'a, G> {
        let inputs = self.inputs;
        self.players().iter().map(move |player| (player, &inputs[player.index()]))
    }

    /// One player's input, if they are in the match.
    pub fn input(&self, player: Player) -> Option<&'a G::Input> {
        self.players().contains(player).then(|| &self.inputs[player.index()])
    }

    /// Whether the host plays this slot in a person's place.
    pub fn is_bot(&self, player: Player) -> bool {
        self.record.roster.bots.contains(player)
    }

    /// Whether this player's input is a guess. It differs between machines, so the state must not
    /// depend on it.
    pub fn is_guessed(&self, player: Player) -> bool {
        self.record.guessed.contains(player)
    }

    /// Whether this tick has run here before. The state must not depend on it either.
    pub fn is_resimulated(&self) -> bool {
        self.resimulated
    }

    /// The moment at which to judge a shot by `player`, who claims to have `seen` this one.
    ///
    /// That is `seen`, unless it is after the last tick, or further back than
    /// [`max_rewind`](Self::max_rewind) or than the round trip that a server has measured explains.
    /// Then it is the nearest moment that is allowed, the same on every machine and in replays.
    pub fn rewind(&self, player: Player, seen: Moment) -> Moment {
        let limit = self.max_rewind().min(self.record.rewind_limit(player).into());
        seen.max((self.tick() - limit).into()).min((self.tick() - 1).into())
    }

    /// [`Settings::max_rewind`](crate::Settings::max_rewind) in ticks: how much of the past a game
    /// has to keep. Asking in a match without that setting ends the session with an error.
    pub fn max_rewind(&self) -> u64 {
        let ticks = self.record.roster.max_rewind;
        self.output.lacks_rewind.store(ticks == 0, Relaxed);
        ticks.into()
    }
}

impl<G: Commands> Step<'_, G> {
    /// This tick's commands, in the order in which everybody runs them. Each counts as applied
    /// unless it is [rejected](Self::reject).
    pub fn commands(&mut self) -> Vec<Command<G::Command>> {
        self.output.commands_read = true;
        let mut commands = Vec::new();
        for command in self.record.commands.iter().filter(|command| !command.forged) {
            let (id, player) = (command.id, command.player);
            match rollstep_determinism::decode(command.body.bytes()) {
                Ok(value) => commands.push(Command { id, player, value }),
                Err(error) => self.reject(id, format!("the command is malformed: {error}")),
            }
        }
        commands
    }

    /// Tells a command's sender that it was not applied, and why.
    pub fn reject(&mut self, command: CommandId, reason: impl AsRef<str>) {
        self.output.rejections.push((command, tidy(reason.as_ref())));
    }
}

impl<G: Profiles> Step<'_, G> {
    /// What the host has attached to a player who is in the match. Each call decodes it.
    pub fn profile(&self, player: Player) -> Option<G::Profile> {
        rollstep_determinism::decode(self.record.profile(player)?).ok()
    }
}

impl<G: Effects> Step<'_, G> {
    /// Emits an effect, shown as soon as this tick is predicted. A resimulation that emits an equal
    /// one on the same tick does not show it again.
    pub fn emit(&mut self, effect: G::Effect) {
        self.push_effect(None, false, None, &effect);
    }

    /// Emits an effect that stays the same one when a correction changes its value or moves it by
    /// up to two ticks, as long as it comes with the same `key`.
    pub fn emit_keyed(&mut self, key: u64, effect: G::Effect) {
        self.push_effect(Some(key), false, None, &effect);
    }

    /// Emits an effect that is held back until nothing can void this tick, and so is never cancelled:
    /// until the host's state is known to agree and, in a mesh, every player has confirmed the tick.
    pub fn emit_confirmed(&mut self, effect: G::Effect) {
        self.push_effect(None, true, None, &effect);
    }

    /// Like [`emit`](Self::emit), for an effect that only the machines of these players show. With
    /// [`views`](crate::Settings::views) they get it whatever the view says, and nobody else does.
    pub fn emit_to(&mut self, players: impl Into<Players>, effect: G::Effect) {
        self.push_effect(None, false, Some(players.into()), &effect);
    }

    fn push_effect(
        &mut self,
        key: Option<u64>,
        held: bool,
        to: Option<Players>,
        effect: &G::Effect,
    ) {
        match encode("effect", effect) {
            Ok(payload) => self.output.effects.push(Emitted { key, held, to, payload }),
            Err(error) => self.output.fault = Some(error),
        }
    }
}
