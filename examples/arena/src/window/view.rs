//! Draws a world, and in a match with views the entities and the fog around them.

use std::collections::HashMap;
use std::time::Duration;

use arena_rules::{Arena, Bolt, Breed, Happening, Hero, Id, SIGHT, Thing, World};
use macroquad::prelude::*;
use rollstep::smoothing::{Policy, Scene, Smoother};
use rollstep::transport::Transport;
use rollstep::{EffectEvent, Player, Session};

use super::canvas::{Canvas, PAPER, faded, point};
use super::sparks::Sparks;
use super::{figures, scenery};

/// A hit from further away than this would look impossible.
const PLAUSIBLE_REACH: f32 = 2.6;
/// A longer move in one tick is a respawn.
const TELEPORT: f32 = 2.0;
const CAMERA_HALF_LIFE: Duration = Duration::from_millis(120);

pub(super) struct View {
    /// Must observe every update of the world.
    pub(super) smoother: Smoother<Arena, Id>,
    pub(super) canvas: Canvas,
    /// The player at this window.
    pub(super) me: Option<Player>,
    sparks: Sparks,
    /// With views, each entity as it was last seen, for as long as it is drawn.
    entities: Option<HashMap<Id, Thing>>,
}

impl View {
    pub(super) fn new() -> Self {
        let smoother = Smoother::new(policy(), |arena: &Arena, scene| {
            arena.world.things().for_each(|(id, thing)| describe(id, thing, scene));
        });
        let (smoother, (canvas, sparks)) = (smoother.with_entities(describe), Default::default());
        Self { smoother, canvas, sparks, me: None, entities: None }
    }

    pub(super) fn follow_entities(&mut self, session: &Session<Arena, impl Transport>) {
        let mut entities = self.entities.take().unwrap_or_default();
        entities.retain(|id, _| self.smoother.pose(id).is_some());
        entities.extend(session.entities());
        self.entities = session.has_views().then_some(entities);
    }

    pub(super) fn set_smoothing(&mut self, on: bool) {
        self.smoother.set_policy(if on {
            policy()
        } else {
            Policy::off().teleport_distance(TELEPORT)
        });
    }

    pub(super) fn handle(&mut self, event: &EffectEvent<Happening>) {
        self.sparks.handle(event);
        if let EffectEvent::Show(effect) = event
            && let Happening::Hit { by, target, at, stuns, .. } = effect.value
            && self.me.is_some_and(|me| target == Id::Hero(me))
        {
            if stuns {
                self.smoother.snap(&target);
            }
            if self.drawn_at(by).is_some_and(|it| it.distance(point(at)) > PLAUSIBLE_REACH) {
                self.smoother.snap(&by);
            }
        }
    }

    /// Moves on to the next frame, `elapsed` later in the game's time.
    pub(super) fn advance(&mut self, elapsed: Duration, blend: f32) {
        self.smoother.set_focus(self.me.map(Id::Hero));
        self.smoother.advance(elapsed, blend);
        self.sparks.advance(elapsed);
    }

    /// Moves the camera towards the hero of `player`, or else the first one.
    pub(super) fn follow(&mut self, world: &World, player: Option<Player>, elapsed: Duration) {
        let followed = player.and_then(|player| world.hero(player)).or(world.heroes.first());
        let target = followed.map_or(point(world.terrain.centre()), |hero| {
            self.drawn_at(Id::Hero(hero.player)).unwrap_or(point(hero.position))
        });
        let kept = (-elapsed.div_duration_f32(CAMERA_HALF_LIFE)).exp2();
        let is_in_view = self.canvas.area().contains(target);
        self.canvas.centre = target.lerp(self.canvas.centre, if is_in_view { kept } else { 0.0 });
    }

    /// Draws `world`, with a ghost for each entity of `confirmed`.
    pub(super) fn draw(
        &self,
        world: &World,
        confirmed: Option<&World>,
        name: impl Fn(Player) -> String,
    ) {
        let name = |player| if self.me == Some(player) { "you".to_owned() } else { name(player) };
        scenery::draw(self.canvas, world.terrain);
        let eye = self.entities.as_ref().map(|_| {
            let hero = self.me.and_then(|me| world.hero(me));
            let drawn =
                hero.map(|it| self.drawn_at(Id::Hero(it.player)).unwrap_or(point(it.position)));
            drawn.unwrap_or(point(world.terrain.centre()))
        });
        // A host has the whole world, and must not show it.
        let area = self.canvas.area();
        let is_shown =
            |at: Vec2| area.contains(at) && eye.is_none_or(|eye| eye.distance(at) < SIGHT);
        let mut visible: Vec<_> = (self.smoother.poses().chain(self.smoother.vanishing()))
            .filter(|(_, pose)| is_shown(point(pose.position)))
            .collect();
        visible.sort_by_key(|(id, _)| layer(**id));
        for (&id, pose) in visible {
            let thing = world.thing(id).or_else(|| self.entities.as_ref()?.get(&id).cloned());
            figures::draw(self.canvas, id, thing, pose, name);
        }
        for (id, thing) in confirmed.into_iter().flat_map(World::things) {
            let (at, radius) = (point(thing.position()), Body::of(id, &thing).radius);
            if radius > 0.0 && is_shown(at) {
                self.draw_ghost(id, at, radius);
            }
        }
        self.sparks.draw(self.canvas, is_shown);
        eye.into_iter().for_each(|eye| scenery::draw_fog(self.canvas, eye));
    }

    fn draw_ghost(&self, id: Id, at: Vec2, radius: f32) {
        self.canvas.ring(at, radius, faded(PAPER, 0.5));
        if let Some(drawn) = self.drawn_at(id) {
            self.canvas.line(at, drawn, 0.03, faded(PAPER, 0.3));
        }
    }

    fn drawn_at(&self, id: Id) -> Option<Vec2> {
        self.smoother.pose(&id).map(|pose| point(pose.position))
    }
}

fn policy() -> Policy {
    Policy::new(2.0).teleport_distance(TELEPORT).budget(16.0, 5.0)
}

/// Later layers cover earlier ones.
fn layer(id: Id) -> u8 {
    match id {
        Id::Loot(_) => 0,
        Id::Monster(_) => 1,
        Id::Hero(_) => 2,
        Id::Bolt(..) => 3,
    }
}

fn describe(id: Id, thing: Thing, scene: &mut Scene<Id>) {
    let body = Body::of(id, &thing);
    scene.add(id, thing.position()).angle(body.facing).speed(body.speed);
}

#[derive(Default)]
struct Body {
    facing: f32,
    speed: f32,
    /// Of its ghost, or 0 for none.
    radius: f32,
}

impl Body {
    fn of(id: Id, thing: &Thing) -> Self {
        match (id, thing) {
            (Id::Monster(index), Thing::Monster(it)) => {
                let breed = Breed::of(index as usize);
                let is_roaming = it.action == arena_rules::Action::Ready;
                let speed = if is_roaming { 0.0 } else { breed.speed() };
                Self { facing: it.facing, speed, radius: breed.radius() }
            }
            (_, Thing::Hero(it)) => {
                Self { facing: it.facing, speed: Hero::SPEED, radius: Hero::RADIUS }
            }
            (_, Thing::Bolt(it)) => Self { facing: it.facing, speed: Bolt::SPEED, radius: 0.12 },
            _ => Self::default(),
        }
    }
}
