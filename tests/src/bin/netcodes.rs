//! Measures how each netcode feels at each round trip, in virtual time, for the book's table.

use std::error::Error;
use std::time::Duration;

use rollstep::transport::Conditions;
use rollstep::{Mode, Options, Settings};
use rollstep_sim::Simulation;
use rollstep_tests::{Pad, Probe};

const ROUND_TRIPS_MS: [u64; 5] = [20, 50, 100, 200, 300];
const SEEDS: u64 = 5;
const PRESSES: u64 = 100;
const PRESS_INTERVAL: Duration = Duration::from_millis(1010);

/// Sums over a run's presses.
#[derive(Default)]
struct Feel {
    until_seen_here: Duration,
    until_seen_there: Duration,
    stalled_ticks: u64,
}

fn measure(
    seed: u64,
    settings: Settings,
    hosts_a_player: bool,
    round_trip: Duration,
    feel: &mut Feel,
) -> Result<(), Box<dyn Error>> {
    let mut sim = Simulation::new(seed);
    sim.set_conditions(
        Conditions::new().delay(round_trip / 2).jitter(Duration::from_millis(5)).loss(0.02),
    );
    sim.set_inputs(|player, tick, _| Pad::held(player, tick));
    let host =
        sim.host(Probe::default(), settings, Options::new().players(hosts_a_player.into()))?;
    let here = sim.join(Probe::default(), host, Options::new())?;
    let there =
        if hosts_a_player { host } else { sim.join(Probe::default(), host, Options::new())? };
    sim.run_for(Duration::from_secs(10));
    let player = sim[here].session.local_players().first().ok_or("the match did not start")?;
    let stalls_before = sim[here].session.stats().stalled_ticks;
    for presses in 1..=PRESSES {
        sim[here].session.set_input(player, Pad { stick: 0, presses: 1 })?;
        // Time counts from the update that reads the press.
        while sim.step(Duration::MAX) != Some(here) {}
        let (start, mut seen) = (sim.now(), [None; 2]);
        sim.run_until(PRESS_INTERVAL, |sim| {
            for (seen, id) in seen.iter_mut().zip([here, there]) {
                if sim[id].world.presses[player.index()] == presses {
                    seen.get_or_insert(sim.now() - start);
                }
            }
            false
        });
        let [Some(own), Some(other)] = seen else { return Err("a press was lost".into()) };
        feel.until_seen_here += own;
        feel.until_seen_there += other;
    }
    feel.stalled_ticks += sim[here].session.stats().stalled_ticks - stalls_before;
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    println!(
        "| Round trip | Mesh lockstep | Mesh rollback | Server lockstep | Server prediction |"
    );
    println!("|---|---|---|---|---|");
    for millis in ROUND_TRIPS_MS {
        print!("| {millis} ms |");
        for (settings, is_mesh) in [(Settings::mesh(2), true), (Settings::server(2), false)] {
            for mode in [Mode::Lockstep, Mode::Predict] {
                let mut feel = Feel::default();
                for seed in 0..SEEDS {
                    measure(
                        seed,
                        settings.clone().mode(mode),
                        is_mesh,
                        Duration::from_millis(millis),
                        &mut feel,
                    )?;
                }
                let presses = (SEEDS * PRESSES) as f64;
                let mean = |sum: Duration| sum.as_secs_f64() * 1000.0 / presses;
                let ticks = presses * PRESS_INTERVAL.as_secs_f64() * 60.0;
                print!(
                    " {:.0} / {:.0} ms, {:.2}% |",
                    mean(feel.until_seen_here),
                    mean(feel.until_seen_there),
                    100.0 * feel.stalled_ticks as f64 / ticks
                );
            }
        }
        println!();
    }
    Ok(())
}
