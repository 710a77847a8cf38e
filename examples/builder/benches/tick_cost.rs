//! What one tick of a large map costs a server and one predicting editor together, with encryption
//! and the virtual network included.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use builder::{Cell, Edit, Map, Object, Piece, Request, SITE, landscape};
use rollstep::transport::Conditions;
use rollstep::{Game, Options, Player, Session, Settings, Status, Step};
use rollstep_sim::{Simulation, Socket};

const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);
const BATCH_TICKS: u32 = 30;

/// The same objects in an ordinary map, for comparison.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct PlainMap(BTreeMap<Cell, Object>);

impl Game for PlainMap {
    type Input = ();

    fn step(&mut self, _: &mut Step<Self>) {}
}

fn main() {
    println!("objects  SharedMap, idle  SharedMap, an edit a tick  BTreeMap, idle");
    for objects in [1_000, 10_000, 100_000] {
        let map = landscape(objects, 1);
        let plain = PlainMap(map.objects().map(|(cell, object)| (cell, object.clone())).collect());
        let mut cells = SITE.cells();
        let build = |session: &mut Session<Map, Socket>| {
            let edit = Edit::Add(Piece::Track, cells.next().expect("the site has room"));
            let request = Request { edit, is_inverse: false };
            session.send_command(Player::new(0), &request).expect("the queue has room");
        };
        let idle = tick_cost(map.clone(), |_| {});
        let (edited, plain) = (tick_cost(map, build), tick_cost(plain, |_| {}));
        println!("{objects:>7}  {idle:>15.1?}  {edited:>25.1?}  {plain:>14.1?}");
    }
}

/// The mean of the quickest batch, which is the one that other programs disturbed least.
fn tick_cost<G: Game + Default>(
    world: G,
    mut each_tick: impl FnMut(&mut Session<G, Socket>),
) -> Duration {
    let mut sim = Simulation::new(1);
    sim.restart_history(false);
    sim.set_conditions(Conditions::new().delay(Duration::from_millis(60)));
    let server = sim.host(world, Settings::server(1), Options::new().players(0)).expect("a host");
    let editor = sim.join(G::default(), server, Options::new()).expect("a client");
    assert!(sim.run_until(TICK * 3600, |sim| sim[editor].session.status() == Status::Playing));
    let mut batch = || {
        let start = Instant::now();
        for _ in 0..BATCH_TICKS {
            each_tick(&mut sim[editor].session);
            sim.run_for(TICK);
        }
        start.elapsed() / BATCH_TICKS
    };
    batch();
    (0..10).map(|_| batch()).min().unwrap_or_default()
}
