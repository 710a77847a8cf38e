//! The game of these tests. The fixtures were recorded with it, so its rules must never change.

use rollstep::determinism::hash;
use rollstep::{Commands, Effects, Game, Player, Profiles, Save, Step, Tick};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Input {
    pub(crate) stick: i8,
    /// Changes the input's length.
    pub(crate) shout: Option<u8>,
}

impl Input {
    /// Each player changes it every ten ticks.
    pub(crate) fn held(player: Player, tick: Tick) -> Self {
        let roll = hash(&(player, (tick.get() + 3 * player.index() as u64) / 10));
        Self {
            stick: roll as i8,
            shout: (roll >> 8).is_multiple_of(4).then_some((roll >> 16) as u8),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Monster {
    pub(crate) hp: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct State {
    /// Of everything that the steps have been given.
    pub(crate) digest: u64,
    pub(crate) monsters: Vec<Monster>,
    /// The id of each command.
    pub(crate) tents: Vec<u64>,
    pub(crate) ballast: Vec<u8>,
}

pub(crate) struct Camp {
    pub(crate) state: State,
    /// A bug of this build, which strikes on the ticks that it picks.
    pub(crate) is_faulty_at: fn(u64) -> bool,
    pub(crate) identity: &'static str,
    pub(crate) steps: u64,
}

impl Camp {
    pub(crate) fn new() -> Self {
        Self::faulty(|_| false)
    }

    pub(crate) fn faulty(is_faulty_at: fn(u64) -> bool) -> Self {
        let monsters = vec![Monster { hp: 40 }; 20];
        let state = State { digest: 0, monsters, tents: Vec::new(), ballast: Vec::new() };
        Self { state, is_faulty_at, identity: "camp 1", steps: 0 }
    }

    pub(crate) fn state_hash(&self) -> u64 {
        hash(&self.state)
    }
}

impl Game for Camp {
    type Input = Input;

    fn step(&mut self, step: &mut Step<Self>) {
        self.steps += 1;
        let state = &mut self.state;
        state.digest =
            hash(&(state.digest, step.tick(), step.tick_rate(), step.joined(), step.left()));
        for (player, input) in step.inputs() {
            state.digest = hash(&(state.digest, player, input));
            if let extras @ ((true, _) | (_, Some(_))) = (step.is_bot(player), step.profile(player))
            {
                state.digest = hash(&(state.digest, extras));
            }
            input.shout.into_iter().for_each(|shout| step.emit(shout.into()));
        }
        for command in step.commands() {
            state.digest = hash(&(state.digest, command.player, command.value));
            state.tents.push(command.id.get());
            step.emit_confirmed(command.id.get());
        }
        if (self.is_faulty_at)(step.tick().get()) {
            state.monsters[17].hp = state.monsters[17].hp.wrapping_sub(2);
        }
    }

    fn identity(&self) -> String {
        self.identity.to_owned()
    }
}

impl Save for Camp {
    type Snapshot = State;

    fn save(&self) -> State {
        self.state.clone()
    }

    fn load(&mut self, state: &State) {
        self.state.clone_from(state);
    }

    fn as_snapshot(&self) -> Option<&State> {
        Some(&self.state)
    }
}

impl Commands for Camp {
    type Command = Vec<u8>;
}

impl Effects for Camp {
    type Effect = u64;
}

impl Profiles for Camp {
    type Profile = String;
}
