//! What a player may know in a match with views: its own hero and bolts, and what is near.

use std::borrow::Cow;

use rollstep::determinism::field::Rounded;
use rollstep::transport::Transport;
use rollstep::{Entities, Players, Session, View};
use serde::{Deserialize, Serialize};

use crate::{Arena, Bolt, Hero, Id, Loot, Monster, Vec2, World};

/// How far a hero sees.
pub const SIGHT: f32 = 10.0;
/// Views a second.
pub const VIEW_RATE: u32 = 20;
/// A client draws its hero ahead of where the server has it, so it is sent a little more.
const MARGIN: f32 = 1.5;

/// Something on the field. A view has its floats to two decimals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Thing {
    /// A hero.
    Hero(#[serde(with = "Rounded::<2>")] Hero),
    /// A monster.
    Monster(#[serde(with = "Rounded::<2>")] Monster),
    /// A bolt.
    Bolt(#[serde(with = "Rounded::<2>")] Bolt),
    /// Loot.
    Loot(#[serde(with = "Rounded::<2>")] Loot),
}

impl Thing {
    /// Where it is.
    pub fn position(&self) -> Vec2 {
        match self {
            Self::Hero(Hero { position, .. })
            | Self::Monster(Monster { position, .. })
            | Self::Bolt(Bolt { position, .. })
            | Self::Loot(Loot { position, .. }) => *position,
        }
    }
}

impl Entities for Arena {
    type EntityId = Id;
    type Entity = Thing;
}

impl World {
    /// All that is on the field. The dead are not, so that nothing slides from where it fell to
    /// where it comes back.
    pub fn things(&self) -> impl Iterator<Item = (Id, Thing)> {
        let monsters = (0..).zip(&self.monsters).filter(|(_, it)| it.action.is_alive());
        let monsters = monsters.map(|(index, it)| (Id::Monster(index), Thing::Monster(*it)));
        let heroes = self.heroes.iter().filter(|it| it.action.is_alive());
        let heroes = heroes.map(|it| (Id::Hero(it.player), Thing::Hero(it.clone())));
        let bolts = self.bolts.iter().map(|it| (it.id(), Thing::Bolt(it.clone())));
        let loot = self.loot.iter().map(|it| (it.id(), Thing::Loot(*it)));
        monsters.chain(heroes).chain(bolts).chain(loot)
    }

    /// One of them, or one that has died.
    pub fn thing(&self, id: Id) -> Option<Thing> {
        Some(match id {
            Id::Hero(player) => Thing::Hero(self.hero(player)?.clone()),
            Id::Monster(index) => Thing::Monster(*self.monsters.get(index as usize)?),
            Id::Bolt(..) => Thing::Bolt(self.bolts.iter().find(|it| it.id() == id)?.clone()),
            Id::Loot(_) => Thing::Loot(*self.loot.iter().find(|it| it.id() == id)?),
        })
    }

    /// What `viewer` predicts. It lacks the seed, which would tell where every monster is.
    pub fn part_of(&self, viewer: Players) -> Self {
        let heroes = self.heroes.iter().filter(|it| viewer.contains(it.player)).cloned().collect();
        let bolts = self.bolts.iter().filter(|it| viewer.contains(it.player)).cloned().collect();
        Self { terrain: self.terrain, heroes, bolts, ..Self::default() }
    }
}

/// All that a machine's players know, to aim by. In a view, the monsters don't have their indices.
pub fn known_world<'a>(
    session: &Session<Arena, impl Transport>,
    arena: &'a Arena,
) -> Cow<'a, World> {
    if !session.has_views() {
        return Cow::Borrowed(&arena.world);
    }
    let mut world = arena.world.part_of(session.local_players());
    for (_, thing) in session.entities() {
        match thing {
            Thing::Hero(hero) => world.heroes.push(hero),
            Thing::Monster(monster) => world.monsters.push(monster),
            Thing::Bolt(bolt) => world.bolts.push(bolt),
            Thing::Loot(loot) => world.loot.push(loot),
        }
    }
    Cow::Owned(world)
}

pub(crate) fn view(world: &World, viewer: Players, out: &mut View<Arena>) {
    let own = world.part_of(viewer);
    // One without a hero looks at the middle, where heroes begin.
    let middle = own.heroes.is_empty().then(|| world.terrain.centre());
    let eyes: Vec<_> = own.heroes.iter().map(|hero| hero.position).chain(middle).collect();
    let distance = |to: Vec2| eyes.iter().map(|eye| eye.distance(to)).fold(f32::MAX, f32::min);
    for (id, thing) in world.things() {
        let is_own = matches!(id, Id::Hero(by) | Id::Bolt(by, _) if viewer.contains(by));
        let distance = distance(thing.position());
        if distance < SIGHT + MARGIN && !is_own {
            out.entity(&id, &thing).priority(SIGHT / distance.max(1.0));
        }
    }
    out.effects(|happening| distance(happening.place()) < SIGHT + MARGIN);
    out.predicted(own);
}
