//! Sets up the other modules' matches.

use std::collections::BTreeMap;
use std::time::Duration;

use arena_rules::{Arena, Bot, World};
use rollstep::transport::Conditions;
use rollstep::{Mode, Observer, Options, Settings};
use rollstep_sim::{MachineId, Simulation};

pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const FRAME: Duration = Duration::from_nanos(16_666_667);

/// Each netcode's name and settings for two players.
pub(crate) fn netcodes() -> [(&'static str, Settings); 4] {
    [
        ("mesh lockstep", Settings::mesh(2).mode(Mode::Lockstep)),
        ("mesh rollback", Settings::mesh(2).mode(Mode::Predict)),
        ("server lockstep", Settings::server(2).mode(Mode::Lockstep)),
        ("server prediction", Settings::server(2).mode(Mode::Predict)),
    ]
}

pub(crate) fn round_trip(millis: u64) -> Conditions {
    Conditions::new().delay(Duration::from_millis(millis) / 2)
}

/// A host with `host_players` and one guest, 100 ms apart and played by bots.
pub(crate) fn bot_match<O: Observer<Arena> + Default>(
    world: World,
    settings: Settings,
    host_players: usize,
) -> (Simulation<Arena, O>, MachineId, MachineId) {
    let mut sim = Simulation::observed(1);
    sim.set_conditions(round_trip(100));
    let mut bots = BTreeMap::new();
    sim.set_inputs(move |player, tick, arena: &Arena| {
        let bot = bots.entry(player).or_insert_with(|| Bot::new(player.index() as u64));
        bot.input(&arena.world, player, tick)
    });
    let host = sim.host(Arena::new(world), settings, Options::new().players(host_players)).unwrap();
    let guest = sim.join(Arena::default(), host, Options::new()).unwrap();
    (sim, host, guest)
}
