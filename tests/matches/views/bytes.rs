//! What views cost, and what they do when that is too much.

use std::collections::BTreeMap;

use rollstep::determinism::Rng;
use rollstep::determinism::field::Rounded;
use rollstep::transport::Conditions;
use rollstep::{Entities, Game, Options, Players, Settings, Step, View};
use rollstep_sim::Simulation;
use rollstep_tests::{Field, Name};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Sim, assert_converges, finish, move_sticks, serve};
use crate::setup::{round_trip, secs};

/// Things that circle at 1 to 6 m/s, of which a view has an `E`.
#[derive(Clone, Serialize, Deserialize)]
struct Swarm<E> {
    tick: u64,
    count: u16,
    is_moving: bool,
    entity: std::marker::PhantomData<E>,
}

#[derive(Serialize, Deserialize)]
struct Coarse(#[serde(with = "Rounded::<2>")] (f32, f32, u16));

impl From<(f32, f32, u16)> for Coarse {
    fn from(exact: (f32, f32, u16)) -> Self {
        Self(exact)
    }
}

impl<E: Clone> Swarm<E> {
    fn thing(&self, id: u16) -> (f32, f32, u16) {
        let mut rng = Rng::new(id.into());
        let [x, y, speed] = [200.0, 200.0, 5.0].map(|most| most * rng.unit_f32());
        let angle = self.tick as f32 / 60.0 * (1.0 + speed) / 20.0 + f32::from(id);
        (
            x + 20.0 * angle.cos(),
            y + 20.0 * angle.sin(),
            (self.tick as u16).wrapping_mul(1 + id % 3),
        )
    }
}

trait Coding: Clone + Serialize + DeserializeOwned {
    type Entity: From<(f32, f32, u16)> + Serialize + DeserializeOwned;
}

impl Coding for () {
    type Entity = (f32, f32, u16);
}

impl Coding for bool {
    type Entity = Coarse;
}

impl<E: Coding> Game for Swarm<E> {
    type Input = ();

    fn step(&mut self, _: &mut Step<Self>) {
        self.tick += u64::from(self.is_moving);
    }

    fn view(&self, _: Players, out: &mut View<Self>) {
        out.predicted(Self { tick: 0, count: 0, is_moving: false, ..*self });
        (0..self.count).for_each(|id| _ = out.entity(&id, &self.thing(id).into()));
    }
}

impl<E: Coding> Entities for Swarm<E> {
    type EntityId = u16;
    type Entity = E::Entity;
}

type Seen<E> = Vec<(u16, <E as Coding>::Entity)>;

/// The bytes that a client is sent in 300 ticks, encrypted, and its last entities.
fn swarm<E: Coding>(count: u16, is_moving: bool) -> (u64, Swarm<E>, Seen<E>) {
    let world = Swarm::<E> { tick: 0, count, is_moving, entity: Default::default() };
    let mut sim = Simulation::new(1);
    let settings = Settings::server(1).views(60);
    let server = sim.host(world.clone(), settings, Options::new().players(0)).unwrap();
    let client = sim.join(world, server, Options::new()).unwrap();
    sim.run_for(secs(3));
    let before = sim.traffic(server, client).bytes;
    sim.run_for(secs(5));
    let bytes = sim.traffic(server, client).bytes - before;
    sim[server].session.pause().unwrap();
    sim.run_for(secs(1));
    (bytes, sim[server].world.clone(), sim[client].session.entities().collect())
}

#[test]
fn a_moving_entity_takes_under_eight_bytes_and_under_three_if_it_is_rounded() {
    let (bytes, world, entities) = swarm::<()>(200, true);
    assert!(bytes < 8 * 200 * 300, "{bytes}");
    assert!(entities.into_iter().eq((0..200).map(|id| (id, world.thing(id)))));

    let (bytes, world, entities) = swarm::<bool>(200, true);
    assert!(bytes < 3 * 200 * 300, "{bytes}");
    assert_eq!(entities.len(), 200);
    for (id, Coarse((x, y, counter))) in entities {
        let exact = world.thing(id);
        assert!((x - exact.0).abs().max((y - exact.1).abs()) < 0.0051 && counter == exact.2);
    }
}

#[test]
fn an_entity_at_rest_takes_nothing() {
    let [(none, ..), (many, _, entities)] = [0, 5000].map(|count| swarm::<()>(count, false));
    assert_eq!((many, entities.len()), (none, 5000));
}

/// How often each critter's place changes at a client in 20 s, and the bytes a second that it is sent.
fn turns(settings: Settings, downlink: Conditions) -> (BTreeMap<Name, u32>, u64) {
    let world = Field { sight: 10_000, ..Field::new(1000) };
    let (mut sim, server, [a]) = serve::<1, ()>(&world, settings, round_trip(60));
    sim.set_downlink(a, downlink);
    sim.run_for(secs(10));
    let (mut last, mut turns) = (BTreeMap::new(), BTreeMap::new());
    let (before, stalls) = (sim.traffic(server, a).bytes, sim[a].session.stats().stalled_ticks);
    let deadline = sim.now() + secs(20);
    while let Some(id) = sim.step(deadline) {
        for (name, figure) in sim[id].session.entities() {
            *turns.entry(name).or_default() +=
                u32::from(last.insert(name, figure.x) != Some(figure.x));
        }
    }
    assert_eq!(sim[a].session.stats().stalled_ticks, stalls);
    assert!(sim[a].session.peers().all(|it| it.round_trip.as_millis() < 400));
    (turns, (sim.traffic(server, a).bytes - before) / 20)
}

#[track_caller]
fn assert_fair(turns: &BTreeMap<Name, u32>) {
    let is_favourite = |name: &Name| matches!(name, Name::Critter(index) if index % 10 == 0);
    let sum = |favourites| {
        turns.iter().filter(|it| is_favourite(it.0) == favourites).map(|it| it.1).sum::<u32>()
    };
    let (favourite, ordinary) = (sum(true) / 100, sum(false) / 900);
    assert!(favourite > 3 * ordinary, "{favourite} against {ordinary}");
    assert!(
        turns.len() == 1000 && turns.values().all(|&count| count >= 3),
        "{:?}",
        turns.values().min()
    );
}

#[test]
fn under_a_budget_the_important_go_first_and_none_starves() {
    let (turns, rate) = turns(Settings::server(1).views(20).view_budget(8000), Conditions::new());
    assert_fair(&turns);
    assert!((6000..11_500).contains(&rate), "{rate}");
}

#[test]
fn on_a_narrow_line_the_important_go_first_and_none_starves() {
    let (turns, rate) = turns(Settings::server(1).views(20), Conditions::new().bandwidth(20_000));
    assert_fair(&turns);
    assert!((7000..20_000).contains(&rate), "{rate}");
}

#[test]
fn a_view_of_many_datagrams_gets_through_loss_and_reordering() {
    let mut rng = Rng::new(1);
    let cargo = (0..30_000).map(|_| rng.next_u32() as u8).collect();
    let world = Field { sight: 100_000, cargo, ..Field::new(3000) };
    let conditions = round_trip(80).loss(0.15).reordering(0.1).duplicates(0.05);
    let settings = Settings::server(2).views(20).view_budget(400_000);
    let (mut sim, server, [a, _]): (Sim, _, _) = serve(&world, settings, conditions);
    move_sticks(&mut sim);
    sim.run_for(secs(2));
    let stalls = sim[a].session.stats().stalled_ticks;
    sim.run_for(secs(3));
    assert_eq!(sim[a].session.stats().stalled_ticks, stalls);
    assert_converges(&mut sim, server, 3);
    assert_eq!(sim[a].session.entities().count(), 3001);
    finish(&mut sim, server, &world);
}
