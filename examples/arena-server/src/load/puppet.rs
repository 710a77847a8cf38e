//! A bot's game. The bots of a match share one world, so that one core can run a thousand of them.
//!
//! A puppet's step only notes what it was given. A session hashes nothing but confirmed ticks, so
//! the first bot to ask for a tick's hash has the shared world run that tick. Each of the others
//! gets the same hash if its step was given the same, and a wrong one if not.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use arena_rules::{Arena, DropLoot, Input, TICK_RATE, World};
use rollstep::{Commands, Game, Player, Players, Record, Save, Step, Tick};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Ten seconds. A bot that is further behind the first has timed out.
const REMEMBERED_TICKS: usize = 10 * TICK_RATE as usize;
/// As in the arena's rules.
const MAX_LOOT: usize = 32;

/// All that the arena's step reads of one tick.
#[derive(Clone, Default, PartialEq)]
struct Orders {
    tick: Tick,
    joined: Players,
    inputs: Vec<(Player, Input)>,
    /// Each with the id of its command.
    loot: Vec<(u64, DropLoot)>,
}

/// The confirmed world of one match.
pub(super) struct SharedWorld {
    arena: Arena,
    tick: Tick,
    /// Each recent tick's orders and the hash of its result, newest first.
    recent: VecDeque<(Orders, u64)>,
}

impl SharedWorld {
    pub(super) fn new(world: World) -> Rc<RefCell<Self>> {
        let (arena, recent) = (Arena::new(world), VecDeque::new());
        Rc::new(RefCell::new(Self { arena, tick: Tick::new(0), recent }))
    }

    pub(super) fn world(&self) -> &World {
        &self.arena.world
    }

    /// The hash of the world after `orders`, unless that tick ran on other ones or is out of reach.
    fn hash_after(&mut self, orders: &Orders) -> Option<u64> {
        if orders.tick == self.tick + 1 {
            self.run(orders)?;
            self.recent.truncate(REMEMBERED_TICKS - 1);
            self.recent.push_front((orders.clone(), self.arena.hash(&self.arena.world)));
        }
        let age = self.tick.get().checked_sub(orders.tick.get())?;
        self.recent.get(age as usize).filter(|(ran, _)| ran == orders).map(|&(_, result)| result)
    }

    fn run(&mut self, orders: &Orders) -> Option<()> {
        // Loot is named after its command, and a `Record` makes up its own ids for commands.
        for &(command, DropLoot { position, prize }) in &orders.loot {
            let loot = json!({ "command": command, "position": position, "prize": prize });
            let ground = &mut self.arena.world.loot;
            ground.drain(..ground.len().saturating_sub(MAX_LOOT - 1));
            ground.push(serde_json::from_value(loot).ok()?);
        }
        let mut record = Record::new(orders.tick, TICK_RATE).joined(orders.joined);
        for (player, input) in orders.inputs.iter().rev() {
            record = record.input(*player, input).ok()?;
        }
        record.run(&mut self.arena);
        self.tick = orders.tick;
        Some(())
    }
}

/// It reads as the arena's snapshot, which is what the server sends.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct State {
    /// A puppet does not keep it. The shared world starts from the same seed.
    sent: World,
    #[serde(skip)]
    orders: Orders,
}

pub(super) struct Puppet {
    state: State,
    pub(super) shared: Rc<RefCell<SharedWorld>>,
}

impl Puppet {
    pub(super) fn new(shared: Rc<RefCell<SharedWorld>>) -> Self {
        Self { state: State::default(), shared }
    }
}

impl Game for Puppet {
    type Input = Input;

    fn step(&mut self, step: &mut Step<Self>) {
        let Orders { tick, joined, inputs, loot } = &mut self.state.orders;
        (*tick, *joined) = (step.tick(), step.joined());
        inputs.clear();
        inputs.extend(step.inputs().map(|(player, input)| (player, *input)));
        *loot = step.commands().iter().map(|command| (command.id.get(), command.value)).collect();
    }

    fn identity(&self) -> String {
        self.shared.borrow().arena.identity()
    }

    fn guess_input(&self, player: Player, last: Input) -> Input {
        self.shared.borrow().arena.guess_input(player, last)
    }

    fn merge_inputs(&self, player: Player, older: Input, newer: Input) -> Input {
        self.shared.borrow().arena.merge_inputs(player, older, newer)
    }

    fn validate_input(&self, player: Player, input: Input) -> Input {
        self.shared.borrow().arena.validate_input(player, input)
    }

    fn hash(&self, state: &State) -> u64 {
        self.shared.borrow_mut().hash_after(&state.orders).unwrap_or(0)
    }
}

impl Save for Puppet {
    type Snapshot = State;

    fn save(&self) -> State {
        self.state.clone()
    }

    fn load(&mut self, state: &State) {
        self.state.orders.clone_from(&state.orders);
    }

    fn as_snapshot(&self) -> Option<&State> {
        Some(&self.state)
    }
}

impl Commands for Puppet {
    type Command = DropLoot;
}

#[cfg(test)]
mod tests {
    use arena_rules::{Prize, Vec2};

    use super::*;

    const PLAYER: Player = Player::new(0);
    const FAR_AWAY: DropLoot = DropLoot { position: Vec2::new(0.1, 0.1), prize: Prize::Potion };

    fn record<G>(tick: u64, walk: i8) -> Record<G>
    where
        G: Game<Input = Input> + Commands<Command = DropLoot>,
    {
        let input = Input { walk: [walk, 0], ..Input::default() };
        let record = Record::new(Tick::new(tick), TICK_RATE).input(PLAYER, &input).unwrap();
        record.command(None, &FAR_AWAY).unwrap()
    }

    #[test]
    fn a_puppet_has_the_arenas_hash_unless_it_was_given_other_input_than_the_first() {
        let mut arena = Arena::new(World::new(1, 8));
        let shared = SharedWorld::new(arena.world.clone());
        let [mut first, mut second, mut misled] = [(); 3].map(|()| Puppet::new(shared.clone()));
        let play = |puppet: &mut Puppet, tick, walk| {
            record(tick, walk).run(puppet);
            puppet.hash(&puppet.state)
        };
        let mut hashes = Vec::new();
        // Long enough for the oldest loot to disappear.
        for tick in 1..=100 {
            record(tick, 50).run(&mut arena);
            hashes.push((tick, arena.hash(&arena.world)));
            assert_eq!(play(&mut first, tick, 50), arena.hash(&arena.world), "{tick}");
        }
        for (tick, hash) in hashes {
            assert_eq!(play(&mut second, tick, 50), hash);
            assert_ne!(play(&mut misled, tick, 51), hash);
        }
    }
}
