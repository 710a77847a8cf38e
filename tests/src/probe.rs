//! A game whose state remembers everything that it was ever given.

use rollstep::determinism::{Paged, hash};
use rollstep::{
    Commands, Effects, Game, History, Messages, Moment, PeerId, Player, Profiles, Step, Tick,
};
use serde::{Deserialize, Serialize};

/// A held stick and a one-shot button.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pad {
    /// Held.
    pub stick: i8,
    /// How often the button was pressed since the last input.
    pub presses: u8,
}

impl Pad {
    /// A stick that each player moves every ten ticks.
    pub fn held(player: Player, tick: Tick) -> Self {
        let period = (tick.get() + 3 * player.index() as u64) / 10;
        Self { stick: (hash(&(player, period)) % 201) as i8, presses: 0 }
    }
}

/// A command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// Who sent it, and how many it had sent before.
    pub label: (u32, u32),
    /// Whether the step may reject it, depending on the state.
    pub is_risky: bool,
    /// Makes it large.
    #[serde(with = "serde_bytes")]
    pub padding: Vec<u8>,
}

/// A profile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Badge {
    /// Whom it is for, or `None` for a bot.
    pub owner: Option<PeerId>,
    /// Anything.
    pub name: String,
}

/// A message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Word {
    /// Who sent it, and how many it had sent before.
    pub label: (u32, u32),
    /// Whether it goes unreliably.
    pub is_voice: bool,
    /// Makes it large.
    #[serde(with = "serde_bytes")]
    pub padding: Vec<u8>,
}

/// What the step made of a command.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The command's label.
    pub label: (u32, u32),
    /// Its sender.
    pub player: Option<Player>,
    /// When it ran.
    pub tick: Tick,
    /// Whether it was applied or rejected.
    pub is_applied: bool,
}

/// An effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mark {
    /// A player pressed the button.
    Press(Player),
    /// A player's position passed a multiple of 256. It has a key.
    Lap(Player),
    /// The command with this label was applied.
    Applied((u32, u32)),
    /// Held back until it is confirmed.
    Reward(u64),
}

/// The world.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    /// The last tick that ran.
    pub tick: u64,
    /// Of all inputs, commands, joins, departures, bots and profiles so far.
    pub digest: u64,
    /// Each slot's sum of sticks.
    pub positions: Vec<i64>,
    /// Each slot's count of presses.
    pub presses: Vec<u64>,
    /// The commands that have run.
    pub orders: Vec<Receipt>,
    /// The recent positions, in a match with lag compensation.
    pub past: Option<History<Player, 1>>,
    /// Every fourth tick leaves its digest somewhere in them.
    pub pages: Option<Paged<u64>>,
    /// Makes the state large.
    #[serde(with = "serde_bytes")]
    pub ballast: Vec<u8>,
}

impl Probe {
    fn absorb(&mut self, value: u64) {
        self.digest = (self.digest ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) + 1;
    }

    /// Everybody's position.
    pub fn places(&self) -> impl Iterator<Item = (Player, [f32; 1])> {
        self.positions.iter().enumerate().map(|(slot, at)| (Player::new(slot), [*at as f32]))
    }

    /// Each player looks back by as many ticks as their stick says, which is often beyond their limit.
    fn look_back(&mut self, step: &Step<Self>) {
        let Some(mut past) = self.past.take() else { return };
        for (player, pad) in step.inputs() {
            let seen = Moment::new(step.tick() - u64::from(pad.stick.unsigned_abs()), 0.25);
            self.absorb(hash(&step.rewind(player, seen)));
            past.seen_by(step, player, seen).for_each(|target| self.absorb(hash(&target)));
        }
        past.record(step, self.places());
        self.past = Some(past);
    }
}

impl Game for Probe {
    type Input = Pad;

    fn step(&mut self, step: &mut Step<Self>) {
        self.tick = step.tick().get();
        step.joined().iter().for_each(|player| self.absorb(1000 + player.index() as u64));
        step.left().iter().for_each(|player| self.absorb(2000 + player.index() as u64));
        for (player, pad) in step.inputs() {
            let slot = player.index();
            if slot >= self.positions.len() {
                self.positions.resize(slot + 1, 0);
                self.presses.resize(slot + 1, 0);
            }
            if step.is_bot(player) {
                self.absorb(3000);
            }
            step.profile(player).into_iter().for_each(|badge| self.absorb(hash(&badge)));
            let lap = self.positions[slot] >> 8;
            self.positions[slot] += i64::from(pad.stick);
            self.presses[slot] += u64::from(pad.presses);
            self.absorb(u64::from_le_bytes([
                slot as u8,
                pad.stick as u8,
                pad.presses,
                0,
                0,
                0,
                0,
                0,
            ]));
            (0..pad.presses).for_each(|_| step.emit(Mark::Press(player)));
            if self.positions[slot] >> 8 != lap {
                step.emit_keyed(slot as u64, Mark::Lap(player));
            }
        }
        self.look_back(step);
        for command in step.commands() {
            let is_applied = !(command.value.is_risky && self.digest.is_multiple_of(3));
            self.absorb(hash(&command.value));
            let (label, player) = (command.value.label, command.player);
            self.orders.push(Receipt { label, player, tick: step.tick(), is_applied });
            if is_applied {
                step.emit_keyed(command.id.get(), Mark::Applied(command.value.label));
            } else {
                step.reject(command.id, "bad luck");
            }
        }
        if let Some(pages) = self.pages.as_mut().filter(|_| self.tick.is_multiple_of(4)) {
            let place = self.tick as usize * 131 % pages.len();
            pages[place] = self.digest;
        }
        if self.digest.is_multiple_of(17) {
            step.emit_confirmed(Mark::Reward(self.digest));
        }
    }

    fn guess_input(&self, _: Player, last: Pad) -> Pad {
        Pad { presses: 0, ..last }
    }

    fn merge_inputs(&self, _: Player, older: Pad, newer: Pad) -> Pad {
        Pad { presses: older.presses.saturating_add(newer.presses), ..newer }
    }
}

impl Commands for Probe {
    type Command = Order;
}

impl Effects for Probe {
    type Effect = Mark;
}

impl Profiles for Probe {
    type Profile = Badge;
}

impl Messages for Probe {
    type Message = Word;

    fn is_reliable(word: &Word) -> bool {
        !word.is_voice
    }
}
