//! The games and their inputs, which are the same for every library.

use std::cell::Cell;
use std::rc::Rc;

use arena_rules::{Arena, Bot, Input, World};
use rollstep::determinism::{Paged, field, hash, hash_pod};
use rollstep::{Game, Player, Players, Record, Save, Step, Tick};
use rollstep_ggrs::{Carries, Packed};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::TICK_RATE;

pub(crate) trait Workload: Clone + 'static {
    type Game: Game;
    /// The input as ggrs and fortress carry it.
    type Wire: Copy + Eq + Default + Serialize + DeserializeOwned;

    fn world(&self) -> Self::Game;
    fn input(&self, player: usize, tick: u64) -> <Self::Game as Game>::Input;
    fn wire(&self, player: usize, tick: u64) -> Self::Wire;

    /// The game's `guess_input`, for ggrs.
    fn guess(last: Self::Wire) -> Self::Wire;

    /// The game's `step`, for ggrs and fortress.
    fn advance(world: &mut Self::Game, tick: u64, inputs: impl Iterator<Item = Self::Wire>);
}

/// How often the machines of a match have done the things whose cost grows with the state.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    pub(crate) steps: u64,
    pub(crate) saves: u64,
    pub(crate) loads: u64,
    pub(crate) hashes: u64,
}

#[derive(Default)]
struct Counters {
    steps: Cell<u64>,
    saves: Cell<u64>,
    loads: Cell<u64>,
    hashes: Cell<u64>,
    are_hashes_spoilt: Cell<bool>,
}

/// What a step writes, besides a word for each player.
#[derive(Clone, Copy)]
enum Changes {
    /// A word in each of so many pages, which are others on each tick.
    Pages(usize),
    All,
}

/// A block of plain data, and a 4-byte input.
#[derive(Clone)]
pub(crate) struct Plain {
    bytes: usize,
    is_analog: bool,
    is_paged: bool,
    changes: Changes,
    counters: Rc<Counters>,
}

impl Plain {
    /// One byte of each player's input changes every 10 ticks, on a different tick for each.
    pub(crate) fn new(bytes: usize) -> Self {
        Self {
            bytes,
            is_analog: false,
            is_paged: false,
            changes: Changes::Pages(0),
            counters: Rc::default(),
        }
    }

    pub(crate) fn tiny() -> Self {
        Self::new(32)
    }

    /// Two more bytes, a stick, change on every tick.
    pub(crate) fn analog() -> Self {
        Self { is_analog: true, ..Self::tiny() }
    }

    pub(crate) fn paged(self) -> Self {
        Self { is_paged: true, ..self }
    }

    /// The players' page is one of them.
    pub(crate) fn changing_pages(self, pages: usize) -> Self {
        Self { changes: Changes::Pages(pages - 1), ..self }
    }

    pub(crate) fn all_changing(self) -> Self {
        Self { changes: Changes::All, ..self }
    }

    /// From now on no two hashes are equal.
    #[allow(dead_code, reason = "only the tests use it")]
    pub(crate) fn spoil_hashes(&self) {
        self.counters.are_hashes_spoilt.set(true);
    }

    /// The work since the last call.
    pub(crate) fn take_work(&self) -> Work {
        let Counters { steps, saves, loads, hashes, .. } = &*self.counters;
        Work {
            steps: steps.take(),
            saves: saves.take(),
            loads: loads.take(),
            hashes: hashes.take(),
        }
    }
}

impl Workload for Plain {
    type Game = Block;
    type Wire = [u8; 4];

    fn world(&self) -> Block {
        // Not zeros, which the system would map to one shared page.
        let words = (0..self.bytes as u32 / 4).map(|index| index % 251 + index / 1024);
        let state = if self.is_paged {
            Words::Paged(words.collect())
        } else {
            Words::Flat(words.collect())
        };
        Block { state, changes: self.changes, counters: self.counters.clone() }
    }

    fn input(&self, player: usize, tick: u64) -> [u8; 4] {
        let buttons = ((tick + 3 * player as u64) / 10) as u8;
        let stick = if self.is_analog { tick as u8 } else { 0 };
        [buttons, 0, stick.wrapping_mul(3), stick.wrapping_mul(5)]
    }

    fn wire(&self, player: usize, tick: u64) -> [u8; 4] {
        self.input(player, tick)
    }

    fn guess(last: [u8; 4]) -> [u8; 4] {
        last
    }

    fn advance(world: &mut Block, tick: u64, inputs: impl Iterator<Item = [u8; 4]>) {
        world.counters.steps.update(|count| count + 1);
        for (word, input) in world.state.page_mut(0).iter_mut().zip(inputs) {
            *word = word.wrapping_mul(31).wrapping_add(u32::from_le_bytes(input));
        }
        let (pages, news) = (world.state.pages(), world.state.page_mut(0)[0] | 1);
        match world.changes {
            Changes::Pages(count) => (0..count).for_each(|index| {
                let page = 1 + (tick as usize * 97 + index * (pages / count)) % (pages - 1);
                world.state.page_mut(page)[7] ^= news;
            }),
            Changes::All => (1..pages).for_each(|page| {
                let words = world.state.page_mut(page);
                words.iter_mut().for_each(|word| *word = word.wrapping_add(news | 0x0101_0101));
            }),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Words {
    Flat(#[serde(with = "field::pod")] Vec<u32>),
    Paged(Paged<u32>),
}

impl Words {
    const PAGE_LEN: usize = Paged::<u32>::PAGE_LEN;

    fn pages(&self) -> usize {
        match self {
            Self::Flat(words) => words.len() / Self::PAGE_LEN,
            Self::Paged(words) => words.pages().len(),
        }
    }

    fn page_mut(&mut self, page: usize) -> &mut [u32] {
        match self {
            Self::Flat(words) => words.chunks_mut(Self::PAGE_LEN).nth(page).unwrap(),
            Self::Paged(words) => words.page_mut(page),
        }
    }

    fn copy_from(&mut self, other: &Self) {
        match (self, other) {
            (Self::Flat(words), Self::Flat(others)) => words.clone_from(others),
            (words, others) => *words = others.clone(),
        }
    }
}

pub(crate) struct Block {
    state: Words,
    changes: Changes,
    counters: Rc<Counters>,
}

impl Game for Block {
    type Input = [u8; 4];

    fn step(&mut self, step: &mut Step<Self>) {
        Plain::advance(self, step.tick().get(), step.inputs().map(|(_, input)| *input));
    }

    fn hash(&self, snapshot: &Words) -> u64 {
        let Counters { hashes, are_hashes_spoilt, .. } = &*self.counters;
        hashes.update(|count| count + 1);
        match snapshot {
            _ if are_hashes_spoilt.get() => hashes.get(),
            Words::Flat(words) => hash_pod(words),
            Words::Paged(words) => hash(words),
        }
    }
}

impl Save for Block {
    type Snapshot = Words;

    fn save(&self) -> Words {
        let mut snapshot = Words::Flat(Vec::new());
        self.save_into(&mut snapshot);
        snapshot
    }

    fn save_into(&self, snapshot: &mut Words) {
        self.counters.saves.update(|count| count + 1);
        snapshot.copy_from(&self.state);
    }

    fn load(&mut self, snapshot: &Words) {
        self.counters.loads.update(|count| count + 1);
        self.state.copy_from(snapshot);
    }

    fn as_snapshot(&self) -> Option<&Words> {
        Some(&self.state)
    }
}

/// The arena, with what its bots did in a match without a network.
#[derive(Clone)]
pub(crate) struct ArenaScript {
    monsters: usize,
    /// By tick, then by player.
    inputs: Rc<[Vec<Input>]>,
}

impl ArenaScript {
    /// Everybody stands still at first, so it does not matter when a library takes its first input.
    const IDLE_TICKS: u64 = 20;

    pub(crate) fn record(players: usize, monsters: usize, ticks: u64) -> Self {
        let mut arena = Self { monsters, inputs: Rc::default() }.world();
        let mut bots: Vec<_> = (0..players as u64).map(Bot::new).collect();
        let mut script = vec![vec![Input::default(); players]; Self::IDLE_TICKS as usize];
        for tick in 1..=ticks {
            if tick >= Self::IDLE_TICKS {
                let decide = |(slot, bot): (_, &mut Bot)| {
                    bot.input(&arena.world, Player::new(slot), Tick::new(tick))
                };
                script.push(bots.iter_mut().enumerate().map(decide).collect());
            }
            step_arena(&mut arena, tick, script[tick as usize].iter().copied());
        }
        Self { monsters, inputs: script.into() }
    }
}

impl Workload for ArenaScript {
    type Game = Arena;
    type Wire = Packed<Input, 6>;

    fn world(&self) -> Arena {
        Arena::new(World::new(1, self.monsters))
    }

    fn input(&self, player: usize, tick: u64) -> Input {
        self.inputs[tick as usize][player]
    }

    fn wire(&self, player: usize, tick: u64) -> Self::Wire {
        Packed::new(&self.input(player, tick)).unwrap()
    }

    fn guess(last: Self::Wire) -> Self::Wire {
        let Input { walk, .. } = last.unpack();
        Packed::new(&Input { walk, ..Input::default() }).unwrap()
    }

    fn advance(world: &mut Arena, tick: u64, inputs: impl Iterator<Item = Self::Wire>) {
        step_arena(world, tick, inputs.map(Carries::unpack));
    }
}

fn step_arena(arena: &mut Arena, tick: u64, inputs: impl Iterator<Item = Input>) {
    let mut record = Record::new(Tick::new(tick), TICK_RATE);
    for (player, input) in (0..).map(Player::new).zip(inputs) {
        let joined = if tick == 1 { player.into() } else { Players::NONE };
        record = record.input(player, &input).unwrap().joined(joined);
    }
    record.run(arena);
}
