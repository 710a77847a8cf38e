//! Draws a world. It knows nothing of sessions, so anything that steps an arena can use it.

use std::time::Duration;

use arena_rules::{Arena, Bolt, Breed, Happening, Hero, Id, World};
use macroquad::prelude::*;
use rollstep::smoothing::{Policy, Smoother};
use rollstep::{EffectEvent, Player};

use super::canvas::{Canvas, PAPER, faded, point};
use super::sparks::Sparks;
use super::{figures, scenery};

/// A hit from further away than this would look impossible.
const PLAUSIBLE_REACH: f32 = 2.6;
const CAMERA_HALF_LIFE: Duration = Duration::from_millis(120);

pub(super) struct View {
    /// Must observe every update of the world.
    pub(super) smoother: Smoother<Arena, Id>,
    pub(super) canvas: Canvas,
    /// The player at this window.
    pub(super) me: Option<Player>,
    sparks: Sparks,
}

impl View {
    pub(super) fn new() -> Self {
        let smoother = Smoother::new(policy(), |arena: &Arena, scene| {
            for body in bodies(&arena.world) {
                scene.add(body.id, body.position).angle(body.facing).speed(body.speed);
            }
        });
        Self { smoother, canvas: Canvas::default(), sparks: Sparks::default(), me: None }
    }

    pub(super) fn set_smoothing(&mut self, on: bool) {
        self.smoother.set_policy(if on { policy() } else { Policy::off().teleport_distance(2.0) });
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
        let area = self.canvas.area();
        let mut visible: Vec<_> = (self.smoother.poses().chain(self.smoother.vanishing()))
            .filter(|(_, pose)| area.contains(point(pose.position)))
            .collect();
        visible.sort_by_key(|(id, _)| layer(**id));
        for (&id, pose) in visible {
            figures::draw(self.canvas, world, id, pose, name);
        }
        for body in confirmed.into_iter().flat_map(bodies) {
            if body.radius > 0.0 && area.contains(point(body.position)) {
                self.draw_ghost(&body);
            }
        }
        self.sparks.draw(self.canvas);
    }

    fn draw_ghost(&self, body: &Body) {
        let at = point(body.position);
        self.canvas.ring(at, body.radius, faded(PAPER, 0.5));
        if let Some(drawn) = self.drawn_at(body.id) {
            self.canvas.line(at, drawn, 0.03, faded(PAPER, 0.3));
        }
    }

    fn drawn_at(&self, id: Id) -> Option<Vec2> {
        self.smoother.pose(&id).map(|pose| point(pose.position))
    }
}

fn policy() -> Policy {
    Policy::new(2.0).budget(16.0, 5.0)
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

struct Body {
    id: Id,
    position: arena_rules::Vec2,
    facing: f32,
    speed: f32,
    /// Of its ghost, or 0 for none.
    radius: f32,
}

/// The dead are left out, so that nothing slides from where it fell to where it comes back.
fn bodies(world: &World) -> impl Iterator<Item = Body> {
    let body = |id, position, facing, speed, radius| Body { id, position, facing, speed, radius };
    let monsters = (0..).zip(&world.monsters).filter(|(_, it)| it.action.is_alive());
    let monsters = monsters.map(move |(index, it)| {
        let breed = Breed::of(index as usize);
        let is_roaming = it.action == arena_rules::Action::Ready;
        let speed = if is_roaming { 0.0 } else { breed.speed() };
        body(Id::Monster(index), it.position, it.facing, speed, breed.radius())
    });
    let heroes = (world.heroes.iter().filter(|it| it.action.is_alive())).map(move |it| {
        body(Id::Hero(it.player), it.position, it.facing, Hero::SPEED, Hero::RADIUS)
    });
    let bolts = (world.bolts.iter())
        .map(move |it| body(it.id(), it.position, it.facing, Bolt::SPEED, 0.12));
    let loot = world.loot.iter().map(move |it| body(it.id(), it.position, 0.0, 0.0, 0.0));
    monsters.chain(heroes).chain(bolts).chain(loot)
}
