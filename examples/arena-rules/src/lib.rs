//! A top-down action game: heroes fight monsters among rocks.
//!
//! This crate holds only the rules, and a host's duties. Distances are in metres, and times in ticks at [`TICK_RATE`].

mod bot;
mod combat;
mod faults;
mod geometry;
mod grid;
mod heroes;
mod input;
mod loot;
mod monsters;
mod sight;
mod terrain;
mod usher;
mod world;

use rollstep::{Commands, Effects, Game, Messages, Player, Players, Profiles, Save, Step, View};

pub use crate::bot::Bot;
pub use crate::combat::Happening;
pub use crate::faults::Faults;
pub use crate::geometry::Vec2;
use crate::grid::Grid;
pub use crate::heroes::{Bolt, Hero};
pub use crate::input::{Aim, Input};
pub use crate::loot::{DropLoot, Loot, Prize};
pub use crate::monsters::{Breed, Monster};
pub use crate::sight::{SIGHT, Thing, VIEW_RATE, known_world};
pub use crate::terrain::{Rock, Terrain};
pub use crate::usher::{CHAT_RATE, MAX_NAME, drop_loot, grant_wishes, printable, stay_ready};
pub use crate::world::{Action, Id, MAX_MONSTERS, World};

/// Ticks a second.
pub const TICK_RATE: u32 = 60;

/// The game, as a session drives it.
#[derive(Default)]
pub struct Arena {
    /// The state that everybody agrees on.
    pub world: World,
    /// This process's deliberate mistakes. Loading a snapshot leaves them in place.
    pub faults: Faults,
    // Scratch space, rebuilt in every step before it is read.
    grid: Grid,
    hunts: Vec<monsters::Hunt>,
}

impl Arena {
    /// A game that starts from `world`.
    pub fn new(world: World) -> Self {
        Self { world, ..Self::default() }
    }
}

impl Game for Arena {
    type Input = Input;

    fn step(&mut self, step: &mut Step<Self>) {
        let Self { world, faults, grid, hunts } = self;
        heroes::come_and_go(world, step);
        monsters::roam(world, step.tick());
        grid.rebuild(world);
        heroes::act(world, grid, step);
        heroes::fly_bolts(world, grid, step);
        monsters::hunt(world, grid, hunts, step);
        loot::drop_and_collect(world, step);
        faults.apply(world, step.tick());
    }

    fn view(&self, viewer: Players, out: &mut View<Self>) {
        sight::view(&self.world, viewer, out);
    }

    fn identity(&self) -> String {
        "arena 1".to_owned()
    }

    fn guess_input(&self, _: Player, last: Input) -> Input {
        Input { walk: last.walk, ..Input::default() }
    }

    fn merge_inputs(&self, _: Player, older: Input, newer: Input) -> Input {
        Input { swing: newer.swing.or(older.swing), shoot: newer.shoot.or(older.shoot), ..newer }
    }

    fn validate_input(&self, _: Player, input: Input) -> Input {
        input.within_limits()
    }
}

impl Save for Arena {
    type Snapshot = World;

    fn save(&self) -> World {
        self.world.clone()
    }

    fn save_into(&self, snapshot: &mut World) {
        snapshot.copy_from(&self.world);
    }

    fn load(&mut self, snapshot: &World) {
        self.world.copy_from(snapshot);
    }

    fn as_snapshot(&self) -> Option<&World> {
        Some(&self.world)
    }
}

impl Commands for Arena {
    type Command = DropLoot;
}

impl Effects for Arena {
    type Effect = Happening;
}

/// A player's name.
impl Profiles for Arena {
    type Profile = String;
}

/// A line of chat.
impl Messages for Arena {
    type Message = String;
}
