//! Bots play the arena over a bad network, in virtual time.

use std::error::Error;
use std::io::{self, Write};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use arena_rules::{Arena, Bot, DropLoot, TICK_RATE, World};
use rollstep::determinism::Rng;
use rollstep::files::Recording;
use rollstep::transport::Conditions;
use rollstep::{EffectEvent, Options, Record, Settings, Tick};
use rollstep_sim::Simulation;

const SEED: u64 = 1;

/// A whole match, in the two forms that it can be run again from.
pub struct RecordedMatch {
    /// The host's replay.
    pub replay: Vec<u8>,
    /// The state that it began with.
    pub start: World,
    /// Its records.
    pub records: Vec<Record<Arena>>,
}

impl RecordedMatch {
    /// Plays a match in a mesh, with a session for each player. It fails unless they all agree.
    pub fn play(
        ticks: u64,
        players: usize,
        monsters: usize,
        options: Recording,
    ) -> Result<Self, Box<dyn Error>> {
        let mut sim = Simulation::new(SEED);
        sim.set_conditions(Conditions::new().delay(Duration::from_millis(30)).loss(0.02));
        let mut bots: Vec<_> = (0..players as u64).map(Bot::new).collect();
        sim.set_inputs(move |player, tick, arena: &Arena| {
            bots[player.index()].input(&arena.world, player, tick)
        });
        let start = World::new(SEED, monsters);
        let settings = Settings::mesh(players).tick_rate(TICK_RATE).last_tick(Tick::new(ticks));
        let host = sim.host(Arena::new(start.clone()), settings, Options::new())?;
        for _ in 1..players {
            sim.join(Arena::default(), host, Options::new())?;
        }
        let (sender, written) = channel();
        sim[host].session.record_to(Pipe(sender), options)?;

        let mut dice = Rng::new(SEED);
        let patience = Duration::from_secs(10 + 2 * ticks / u64::from(TICK_RATE));
        while !sim.run_to_end(Duration::from_millis(100)) {
            if sim.now() > patience {
                return Err("the match did not end".into());
            }
            let session = &mut sim[host].session;
            for event in session.effects() {
                if let EffectEvent::Confirm(effect) = event
                    && let Some(loot) = DropLoot::roll(&effect.value, &mut dice)
                    && session.tick().get() < ticks
                {
                    session.send_host_command(&loot)?;
                }
            }
        }
        sim.check(Arena::new(start.clone()))?;
        sim[host].session.stop_recording()?;
        Ok(Self { replay: written.try_iter().flatten().collect(), start, records: sim.records()? })
    }
}

/// Stands in for a file, which WebAssembly does not have.
struct Pipe(Sender<Vec<u8>>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
