//! Plays one match, measures its server and checks its clients.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use crate::relay::Relay;
use crate::workload::{ENTITIES, MOVING_TICKS, Thing, Workload};

pub const TICK: Duration = Duration::from_nanos(16_666_667);
const MEASURED: std::ops::Range<usize> = 180..MOVING_TICKS;
const SETTLING_TICKS: usize = 90;

/// A library's server and its clients.
pub trait Match {
    fn server_address(&self) -> SocketAddr;
    fn add_client(&mut self, server: SocketAddr);
    fn update_server(&mut self, tick: usize);
    fn update_clients(&mut self, tick: usize);
    /// A client's entities, in the workload's order.
    fn seen_by(&self, client: usize) -> Vec<Thing>;
    /// How far a client's coordinate may be from the server's, in metres.
    fn tolerance(&self) -> f32;
}

/// Half a centimetre, and the rounding of an `f32`.
pub const QUANTISED_TOLERANCE: f32 = 0.005_02;

/// Returns the bytes per entity, client and tick, and the server's CPU time per tick.
pub fn measure(
    game: &mut dyn Match,
    workload: Workload,
    clients: usize,
    delay_ticks: usize,
) -> (f64, Duration) {
    let mut relays: Vec<_> =
        (0..clients).map(|_| Relay::new(game.server_address(), delay_ticks)).collect();
    relays.iter().for_each(|relay| game.add_client(relay.address()));
    let (mut bytes, mut cpu) = (0, Duration::ZERO);
    let mut shown_ticks = vec![None; clients];

    let epoch = Instant::now();
    for tick in 0..MOVING_TICKS + SETTLING_TICKS {
        // lightyear times its pings by the wall clock, and resends too early if a delay is virtual.
        if delay_ticks > 0 {
            std::thread::sleep((TICK * tick as u32).saturating_sub(epoch.elapsed()));
        }
        let start = ProcessTime::now();
        game.update_server(tick);
        let spent = start.elapsed();
        let mut sent: usize = relays.iter_mut().map(|relay| relay.forward(tick)).sum();
        game.update_clients(tick);
        sent += relays.iter_mut().map(|relay| relay.forward(tick)).sum::<usize>();
        if !MEASURED.contains(&tick) {
            continue;
        }
        (bytes, cpu) = (bytes + sent, cpu + spent);
        // Only a server that sends every entity at 60 Hz lets a client show each tick in turn.
        for (client, shown) in shown_ticks.iter_mut().enumerate() {
            let seen = game.seen_by(client);
            let mut candidates = shown.map_or(0..=tick + 1, |last| last + 1..=last + 1);
            *shown = candidates.find(|&at| agree(&seen, workload.at(at), game.tolerance()));
            assert!(shown.is_some(), "client {client} lacks the next values on tick {tick}");
        }
    }
    for client in 0..clients {
        let agrees = agree(&game.seen_by(client), workload.at(MOVING_TICKS), game.tolerance());
        assert!(agrees, "client {client} did not end on the server's values");
    }
    (bytes as f64 / (ENTITIES * clients * MEASURED.len()) as f64, cpu / MEASURED.len() as u32)
}

fn agree(seen: &[Thing], truth: &[Thing], tolerance: f32) -> bool {
    let near = |a: f32, b: f32| (a - b).abs() <= tolerance;
    let same =
        |(a, b): (&Thing, &Thing)| near(a.x, b.x) && near(a.y, b.y) && a.counter == b.counter;
    seen.len() == truth.len() && seen.iter().zip(truth).all(same)
}
