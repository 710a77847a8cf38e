//! A game with views: heroes walk along a line, and see the critters and heroes near them.

use std::collections::BTreeMap;

use rollstep::determinism::hash;
use rollstep::{Commands, Effects, Entities, Game, Player, Players, Step, View};
use serde::{Deserialize, Serialize};

use crate::{Order, Pad};

/// A player's character, which is what its machine predicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hero {
    /// Its place.
    pub x: i32,
    /// How often its button was pressed.
    pub presses: u32,
    /// How many of its orders were applied.
    pub orders: u32,
}

/// Names an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Name {
    /// Another player's hero.
    Hero(Player),
    /// The critter at this index.
    Critter(u32),
}

/// What is seen of an entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    /// Its place.
    pub x: f32,
    /// It comes and goes, so the entity's length changes.
    pub cry: Option<String>,
}

/// The game's effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Sound {
    /// A press, which those near it hear.
    Clap(Player, i32),
    /// The server has shoved this player, who alone hears of it.
    Shove(Player),
}

/// The world.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// The last tick that ran.
    pub tick: u64,
    /// By player.
    pub heroes: BTreeMap<Player, Hero>,
    /// Where each critter roams about.
    pub homes: Vec<i32>,
    /// How far a hero sees. A spectator sees as far from 0.
    pub sight: i32,
    /// Between the places at which heroes start.
    pub spacing: i32,
    /// The server shoves each hero once in so many ticks, if that is not 0.
    pub shove_interval: u64,
    /// Everybody predicts these bytes, one of which changes on each tick.
    pub cargo: Vec<u8>,
    /// A digest of everybody's input, which no view has.
    pub secret: u64,
}

impl Field {
    /// Critters at every 7th place around 0, of which a hero sees about 14.
    pub fn new(critters: i32) -> Self {
        let homes = (0..critters).map(|index| 7 * (index - critters / 2)).collect();
        Self { homes, sight: 50, spacing: 30, ..Self::default() }
    }

    /// A critter walks to and fro, and rests for 40 ticks in 120.
    pub fn critter(&self, index: usize) -> Figure {
        let phase = ((self.tick + 13 * index as u64) % 120).min(80) as i32;
        let x = self.homes[index] as f32 + (40 - (phase - 40).abs()) as f32 * 0.3;
        Figure { x, cry: (30..36).contains(&phase).then(|| format!("critter {index} is here")) }
    }

    /// The entities of a view.
    pub fn seen_by(&self, viewer: Players) -> impl Iterator<Item = (Name, Figure)> {
        let critters = (0..self.homes.len()).map(|it| (Name::Critter(it as u32), self.critter(it)));
        let others = self.heroes.iter().filter(move |(player, _)| !viewer.contains(**player));
        let figure = |hero: &Hero| Figure { x: hero.x as f32, cry: None };
        let others = others.map(move |(player, hero)| (Name::Hero(*player), figure(hero)));
        others.chain(critters).filter(move |(_, it)| self.sees(viewer, it.x))
    }

    /// The predicted part of a view.
    pub fn part_of(&self, viewer: Players) -> Self {
        let own = self.heroes.iter().filter(|(player, _)| viewer.contains(**player));
        let heroes = own.map(|(player, hero)| (*player, *hero)).collect();
        Self { heroes, cargo: self.cargo.clone(), spacing: self.spacing, ..Self::default() }
    }

    /// Whether a view lets this effect through, or it is addressed to the viewer.
    pub fn hears(&self, viewer: Players, sound: &Sound) -> bool {
        match *sound {
            Sound::Clap(player, x) => viewer.contains(player) || self.sees(viewer, x as f32),
            Sound::Shove(player) => viewer.contains(player),
        }
    }

    fn sees(&self, viewer: Players, x: f32) -> bool {
        let eyes = viewer.iter().filter_map(|player| Some(self.heroes.get(&player)?.x));
        let mut eyes = eyes.chain(viewer.is_empty().then_some(0));
        eyes.any(|eye| (x - eye as f32).abs() < self.sight as f32)
    }
}

impl Game for Field {
    type Input = Pad;

    fn step(&mut self, step: &mut Step<Self>) {
        self.tick = step.tick().get();
        self.heroes.retain(|&player, _| (step.players() - step.joined()).contains(player));
        for (player, pad) in step.inputs() {
            let start = Hero { x: self.spacing * player.index() as i32, ..Hero::default() };
            let hero = self.heroes.entry(player).or_insert(start);
            hero.x += i32::from(pad.stick).signum();
            hero.presses += u32::from(pad.presses);
            (0..pad.presses).for_each(|_| step.emit(Sound::Clap(player, hero.x)));
            self.secret = hash(&(self.secret, pad));
            let turn = (self.tick + 7 * player.index() as u64).checked_rem(self.shove_interval);
            if step.has_whole_world() && turn == Some(0) {
                hero.x += 5;
                step.emit_to(player, Sound::Shove(player));
            }
        }
        for command in step.commands() {
            self.secret = hash(&(self.secret, &command.value));
            if command.value.is_risky {
                step.reject(command.id, "too risky");
            } else if let Some(hero) = command.player.and_then(|it| self.heroes.get_mut(&it)) {
                hero.orders += 1;
            }
        }
        if let Some(index) = (self.tick as usize * 37).checked_rem(self.cargo.len()) {
            self.cargo[index] = self.cargo[index].wrapping_add(101);
        }
    }

    fn view(&self, viewer: Players, out: &mut View<Self>) {
        out.predicted(self.part_of(viewer));
        for (name, figure) in self.seen_by(viewer) {
            let is_favourite = matches!(name, Name::Critter(index) if index % 10 == 0);
            out.entity(&name, &figure).priority(if is_favourite { 8.0 } else { 1.0 });
        }
        // It would let others' shoves through too, if those were not addressed.
        out.effects(|sound| matches!(sound, Sound::Shove(_)) || self.hears(viewer, sound));
    }

    fn guess_input(&self, _: Player, last: Pad) -> Pad {
        Pad { presses: 0, ..last }
    }

    fn merge_inputs(&self, _: Player, older: Pad, newer: Pad) -> Pad {
        Pad { presses: older.presses.saturating_add(newer.presses), ..newer }
    }
}

impl Entities for Field {
    type EntityId = Name;
    type Entity = Figure;
}

impl Commands for Field {
    type Command = Order;
}

impl Effects for Field {
    type Effect = Sound;
}
