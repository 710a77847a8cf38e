//! What a large state costs: paged buffers, sparse saving, and the memory for predictions.

use std::cell::Cell;
use std::rc::Rc;

use allocation_counter::measure;
use rollstep::determinism::{Paged, decode, encode, field, hash};
use rollstep::{Event, Game, Mode, Options, Save, Settings, Step};
use rollstep_sim::{MachineId, Simulation};
use serde::{Deserialize, Serialize};

use crate::setup::*;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Quarry {
    layers: Vec<Paged<u32>>,
}

impl Quarry {
    /// 4 MB that don't compress.
    fn new() -> Self {
        let layer = |seed| (0..1 << 19).map(|index| hash(&(seed, index)) as u32).collect();
        Self { layers: vec![layer(0), layer(1)] }
    }
}

impl Game for Quarry {
    type Input = u8;

    fn step(&mut self, step: &mut Step<Self>) {
        let layer = self.layers.last_mut().unwrap();
        for (player, &input) in step.inputs() {
            let place = hash(&(step.tick(), player)) as usize % layer.len();
            layer[place] ^= u32::from(input);
        }
    }
}

/// Damages a guest's quarry. Returns the bytes and differences of its repair, and all that was allocated meanwhile.
fn repair(damage: fn(&mut Quarry)) -> (u64, Vec<String>, u64) {
    let mut sim = Simulation::new(1);
    sim.set_conditions(round_trip(100));
    sim.set_inputs(|_, tick, _| (tick.get() / 20) as u8);
    let settings = Settings::server(2).mode(Mode::Lockstep);
    let host = sim.host(Quarry::new(), settings, Options::new()).unwrap();
    let guest = sim.join(Quarry { layers: Vec::new() }, host, Options::new()).unwrap();
    assert!(sim.run_until(secs(30), |sim| sim[guest].session.tick().get() > 60));
    damage(&mut sim[guest].world);
    let is_repaired = |sim: &mut Simulation<Quarry>| sim[guest].session.stats().repairs == 1;
    let allocated = measure(|| assert!(sim.run_until(secs(10), is_repaired))).bytes_total;
    sim[host].session.end().unwrap();
    assert!(sim.run_to_end(secs(5)));
    assert!(sim[guest].world == sim[host].world && is_repaired(&mut sim));
    let repaired = sim[guest].events.iter().find_map(|event| match event {
        Event::Repaired { bytes, differences, .. } => Some((*bytes, differences)),
        _ => None,
    });
    let (bytes, differences) = repaired.unwrap();
    (bytes, differences.iter().map(|it| it.path().to_owned()).collect(), allocated)
}

#[test]
fn a_repair_of_a_paged_buffer_sends_and_copies_little_but_the_wrong_page() {
    let (bytes, paths, allocated) = repair(|quarry| quarry.layers[0][300_000] += 1);
    assert_eq!(paths, ["layers[0][300000]"]);
    assert!((4096..5000).contains(&bytes), "{bytes}");
    assert!(allocated < 2 << 20, "{allocated}");
}

#[test]
fn pages_are_found_wherever_they_are() {
    let (bytes, ..) = repair(|quarry| quarry.layers.insert(0, Paged::filled(1, 77_777)));
    assert!(bytes < 1000, "{bytes}");
    let (bytes, ..) = repair(|quarry| quarry.layers[0] = Paged::default());
    assert!((2 << 20..2_200_000).contains(&bytes), "{bytes}");
}

/// A world whose snapshot is bytes of its own making.
struct Packed(Paged<u32>);

impl Save for Packed {
    type Snapshot = Vec<u8>;

    fn save(&self) -> Vec<u8> {
        encode(&self.0).unwrap()
    }

    fn load(&mut self, snapshot: &Vec<u8>) {
        self.0 = decode(snapshot).unwrap();
    }
}

impl Game for Packed {
    type Input = u8;

    fn step(&mut self, _: &mut Step<Self>) {
        self.0[0] += 1;
    }
}

#[test]
fn a_game_that_serializes_a_paged_buffer_itself_is_repaired() {
    let mut sim = Simulation::new(1);
    sim.set_conditions(round_trip(100));
    let settings = Settings::server(2).mode(Mode::Lockstep).hash_interval(7);
    let host = sim.host(Packed(Paged::filled(0, 2000)), settings, Options::new()).unwrap();
    let guest = sim.join(Packed(Paged::default()), host, Options::new()).unwrap();
    for repairs in 1..=3 {
        sim.run_for(ms(1030));
        sim[guest].world.0[1500] += 1;
        assert!(sim.run_until(secs(5), |sim| sim[guest].session.stats().repairs == repairs));
    }
    sim.run_for(ms(100));
    assert_eq!(sim[guest].world.0[1500], 0);
}

#[derive(Default)]
struct Counts {
    /// A session reuses its snapshots, so this is how many it holds.
    snapshots: Cell<u64>,
    saves: Cell<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Bulk(#[serde(with = "field::pod")] Vec<u64>);

struct Counted(Bulk, Rc<Counts>);

impl Save for Counted {
    type Snapshot = Bulk;

    fn save(&self) -> Bulk {
        self.1.snapshots.update(|count| count + 1);
        self.0.clone()
    }

    fn save_into(&self, snapshot: &mut Bulk) {
        self.1.saves.update(|count| count + 1);
        snapshot.0.clone_from(&self.0.0);
    }

    fn load(&mut self, snapshot: &Bulk) {
        self.0.0.clone_from(&snapshot.0);
    }

    fn as_snapshot(&self) -> Option<&Bulk> {
        Some(&self.0)
    }
}

impl Game for Counted {
    type Input = u8;

    fn step(&mut self, step: &mut Step<Self>) {
        self.0.0[0] = hash(&(self.0.0[0], Vec::from_iter(step.inputs())));
    }

    /// The rest never changes.
    fn hash(&self, snapshot: &Bulk) -> u64 {
        snapshot.0[0]
    }
}

fn counted(bytes: usize) -> Counted {
    Counted(Bulk(vec![0; bytes / 8]), Rc::default())
}

/// A duel whose inputs change once a second.
fn duel(
    bytes: usize,
    settings: Settings,
    options: Options,
    round_trip_ms: u64,
) -> (Simulation<Counted>, [MachineId; 2]) {
    let mut sim = Simulation::new(1);
    sim.set_conditions(round_trip(round_trip_ms));
    sim.set_inputs(|_, tick, _| (tick.get() / 60) as u8);
    let host = sim.host(counted(bytes), settings, options.clone()).unwrap();
    let guest = sim.join(counted(8), host, options).unwrap();
    assert!(sim.run_until(secs(30), |sim| sim[guest].session.tick().get() > 60));
    (sim, [host, guest])
}

/// How many snapshots the host holds after an outage of a second.
fn snapshots_after_outage(bytes: usize, settings: Settings, options: Options) -> u64 {
    let (mut sim, [host, _]) = duel(bytes, settings, options, 100);
    sim.set_conditions(round_trip(100).loss(1.0));
    sim.run_for(secs(1));
    sim.set_conditions(round_trip(100));
    sim.run_for(secs(1));
    sim[host].session.end().unwrap();
    assert!(sim.run_to_end(secs(5)));
    sim.check(counted(bytes)).unwrap();
    sim[host].world.1.snapshots.get()
}

#[test]
fn an_outage_costs_a_large_state_few_snapshots() {
    let (mesh, usual) = (Settings::mesh(2), Options::new());
    assert_eq!(snapshots_after_outage(10 << 20, mesh.clone(), usual.clone()), 4);
    assert!(snapshots_after_outage(1000, mesh.clone(), usual.clone()) >= 45);
    assert_eq!(
        snapshots_after_outage(1000, mesh.clone(), Options::new().max_saved_bytes(10_500)),
        11
    );
    assert_eq!(snapshots_after_outage(1000, mesh.save_interval(5), usual), 1);
}

#[test]
fn a_save_interval_skips_saves_and_delays_confirmation_by_no_more_than_itself() {
    for topology in TOPOLOGIES {
        for round_trip_ms in [0, 100, 400] {
            let [(dense_saves, dense_lag), (saves, lag)] = [1, 10].map(|interval| {
                let settings = settings(topology, 2).save_interval(interval);
                let (mut sim, [_, guest]) = duel(8, settings, Options::new(), round_trip_ms);
                let (before, mut lag) = (sim[guest].world.1.saves.get(), 0);
                sim.run_until(secs(10), |sim| {
                    let session = &sim[guest].session;
                    lag = session.tick().since(session.confirmed_tick()).max(lag);
                    false
                });
                (sim[guest].world.1.saves.get() - before, lag)
            });
            println!("{topology:?} at {round_trip_ms} ms: {dense_saves} and {saves} saves");
            assert!(saves <= 72 && (dense_saves >= 590 || round_trip_ms == 0));
            assert!(lag <= dense_lag + 10, "{lag} and {dense_lag}");
        }
    }
}

#[test]
fn with_a_save_interval_every_tick_equals_a_plain_loops() {
    each_netcode(3, |settings| {
        let conditions = round_trip(120).jitter(ms(20)).loss(0.1);
        let (mut sim, _) = playing::<3>(settings.save_interval(8), conditions);
        sim.run_for(secs(5));
        finish(&mut sim, 3);
    });
}

#[test]
fn a_save_interval_is_at_most_a_second() {
    let check = |ticks| Settings::mesh(2).tick_rate(30).save_interval(ticks).check();
    assert!(check(30).is_ok() && check(0).is_err());
    assert!(check(31).unwrap_err().to_string().contains("save_interval"));
}
