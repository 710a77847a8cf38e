//! The matches that most tests start from.

use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::transport::Conditions;
use rollstep::{
    Error, Event, LeaveReason, Mode, Options, Player, Players, Settings, Status, Tick, Topology,
};
use rollstep_sim::{Machine, MachineId, Simulation};
use rollstep_tests::{Badge, Pad, Probe};

pub(crate) type Sim = Simulation<Probe>;

pub(crate) const TOPOLOGIES: [Topology; 2] = [Topology::Mesh, Topology::Server];
pub(crate) const NETCODES: [(Topology, Mode); 4] = [
    (Topology::Mesh, Mode::Lockstep),
    (Topology::Mesh, Mode::Predict),
    (Topology::Server, Mode::Lockstep),
    (Topology::Server, Mode::Predict),
];

pub(crate) const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub(crate) fn round_trip(millis: u64) -> Conditions {
    Conditions::new().delay(ms(millis) / 2)
}

pub(crate) fn settings(topology: Topology, players: usize) -> Settings {
    if topology == Topology::Mesh { Settings::mesh(players) } else { Settings::server(players) }
}

/// Runs `test` in each netcode, and names the one that fails.
pub(crate) fn each_netcode(players: usize, mut test: impl FnMut(Settings)) {
    for (topology, mode) in NETCODES {
        println!("{topology:?} {mode:?}, {players} slots");
        test(settings(topology, players).mode(mode));
    }
}

/// A simulation whose players move their sticks.
pub(crate) fn simulation(seed: u64, conditions: Conditions) -> Sim {
    let mut sim = Sim::new(seed);
    sim.set_conditions(conditions);
    sim.set_inputs(|player, tick, _| Pad::held(player, tick));
    sim
}

/// Adds a host and its guests, and runs until they play.
pub(crate) fn gather(
    sim: &mut Sim,
    settings: Settings,
    machines: usize,
    options: &Options,
) -> Vec<MachineId> {
    let host = sim.host(Probe::default(), settings, options.clone()).unwrap();
    for _ in 1..machines {
        sim.join(Probe::default(), host, options.clone()).unwrap();
    }
    await_play(sim, secs(20));
    sim.ids().collect()
}

/// A match that is under way, with one player on each machine. The first machine is the host.
pub(crate) fn playing<const N: usize>(
    settings: Settings,
    conditions: Conditions,
) -> (Sim, [MachineId; N]) {
    let mut sim = simulation(1, conditions);
    let ids = gather(&mut sim, settings, N, &Options::new());
    sim.run_for(secs(1));
    (sim, ids.try_into().unwrap())
}

#[track_caller]
pub(crate) fn await_play(sim: &mut Sim, limit: Duration) {
    let plays = |machine: &Machine<Probe>| {
        machine.session.status() == Status::Playing && machine.session.tick().get() > 0
    };
    assert!(sim.run_until(limit, |sim| sim.running().all(plays)), "{}", describe(sim));
}

/// Ends the match, and checks that `survivors` machines agree with each other and with a plain loop.
#[track_caller]
pub(crate) fn finish(sim: &mut Sim, survivors: usize) {
    end(sim, survivors);
    sim.check(Probe::default()).unwrap();
}

/// Ends the match, and checks that `survivors` machines hold the same world.
#[track_caller]
pub(crate) fn end(sim: &mut Sim, survivors: usize) {
    let host = sim.ids().find(|&id| sim[id].is_running() && sim[id].session.is_host());
    let host = host.unwrap_or_else(|| panic!("there is no host: {}", describe(sim)));
    if sim[host].session.status() != Status::Ended {
        sim[host].session.end().unwrap();
    }
    assert!(sim.run_to_end(secs(20)), "{}", describe(sim));
    assert_eq!(sim.running().count(), survivors, "{}", describe(sim));
    assert!(sim.running().all(|machine| machine.world == sim[host].world));
}

pub(crate) fn count(machine: &Machine<Probe>, matches: impl Fn(&Event) -> bool) -> usize {
    machine.events.iter().filter(|event| matches(event)).count()
}

pub(crate) fn describe(sim: &Sim) -> String {
    let line = |id| {
        let Machine { session, error, events, .. } = &sim[id];
        format!("\n{id}: {session:?} {error:?} {:?}", &events[events.len().saturating_sub(6)..])
    };
    format!("at {:?}{}", sim.now(), sim.ids().map(line).collect::<String>())
}

pub(crate) fn player(sim: &Sim, id: MachineId) -> Player {
    sim[id].session.local_players().first().expect("the machine has a player")
}

/// The ticks on which `machine` saw `who` leave, and why.
pub(crate) fn departures(machine: &Machine<Probe>, who: Player) -> Vec<(Tick, LeaveReason)> {
    let departure = |event: &Event| match *event {
        Event::Left { player, tick, reason, .. } if player == who => Some((tick, reason)),
        _ => None,
    };
    machine.events.iter().filter_map(departure).collect()
}

/// Runs for `length`, and returns the share of it in which the worst-off of `ids` was stalled.
pub(crate) fn stall_share(sim: &mut Sim, ids: &[MachineId], length: Duration) -> f64 {
    let stalls = |sim: &Sim, id: MachineId| sim[id].session.stats().stalled_ticks;
    let before: Vec<_> = ids.iter().map(|&id| stalls(sim, id)).collect();
    sim.run_for(length);
    let worst = ids.iter().zip(before).map(|(&id, before)| stalls(sim, id) - before).max().unwrap();
    worst as f64 / length.as_secs_f64() / f64::from(sim[ids[0]].session.tick_rate())
}

/// Runs for `length`, and returns how many ticks the world of `id` moved on.
pub(crate) fn progress(sim: &mut Sim, id: MachineId, length: Duration) -> u64 {
    let before = sim[id].session.tick();
    sim.run_for(length);
    sim[id].session.tick().since(before)
}

/// Runs for `length`, and returns the bytes a second that `from` sent to `to`.
pub(crate) fn byte_rate(sim: &mut Sim, from: MachineId, to: MachineId, length: Duration) -> u64 {
    let before = sim.traffic(from, to).bytes;
    sim.run_for(length);
    (sim.traffic(from, to).bytes - before) / length.as_secs()
}

/// Gives a machine's player one press of the button, on top of the script's stick.
pub(crate) fn press(sim: &mut Sim, id: MachineId) {
    let player = player(sim, id);
    sim[id].session.set_input(player, Pad { stick: 0, presses: 1 }).unwrap();
}

/// A world with this many bytes that don't compress.
pub(crate) fn heavy_world(bytes: usize) -> Probe {
    let mut rng = Rng::new(9);
    let mut ballast = Vec::with_capacity(bytes + 8);
    while ballast.len() < bytes {
        ballast.extend(rng.next_u64().to_le_bytes());
    }
    Probe { ballast, ..Probe::default() }
}

/// Runs until the machine's session has failed, and says why.
#[track_caller]
pub(crate) fn failure(sim: &mut Sim, id: MachineId, limit: Duration) -> Error {
    assert!(sim.run_until(limit, |sim| sim[id].error.is_some()), "{}", describe(sim));
    sim[id].error.clone().unwrap()
}

pub(crate) fn slots<const N: usize>(indices: [usize; N]) -> Players {
    indices.into_iter().map(Player::new).collect()
}

pub(crate) fn badge(name: &str) -> Badge {
    Badge { owner: None, name: name.to_owned() }
}

/// Adds a guest, and gives it a second to get in.
pub(crate) fn arrive(sim: &mut Sim, door: MachineId, options: Options) -> MachineId {
    let id = sim.join(Probe::default(), door, options).unwrap();
    sim.run_for(secs(1));
    id
}

/// A lobby with one player on each machine, in slot order. The first machine is the host.
pub(crate) fn in_lobby<const N: usize>(settings: Settings) -> (Sim, [MachineId; N]) {
    let mut sim = simulation(1, round_trip(60));
    let host = sim.host(Probe::default(), settings, Options::new()).unwrap();
    let ids =
        std::array::from_fn(
            |index| if index == 0 { host } else { arrive(&mut sim, host, Options::new()) },
        );
    (sim, ids)
}

/// Runs for `length`, while the host grants each request for slots that it can, and each profile.
pub(crate) fn granting(sim: &mut Sim, host: MachineId, length: Duration) {
    let mut read = sim[host].events.len();
    sim.run_until(length, |sim| {
        let Machine { session, events, .. } = &mut sim[host];
        for event in &events[std::mem::replace(&mut read, events.len())..] {
            match *event {
                Event::SlotsRequested { peer, slots, .. } => _ = session.set_slots(peer, slots),
                Event::ProfileProposed { who, .. } => {
                    session.set_profile(who, &session.proposal(who).unwrap()).unwrap();
                }
                _ => {}
            }
        }
        false
    });
}

/// Cuts a machine off until the others have gone on without it, and waits for its return.
pub(crate) fn drop_and_return(sim: &mut Sim, id: MachineId) {
    sim.partition(&[id]);
    sim.run_for(secs(7));
    sim.heal();
    sim.run_for(secs(1));
    await_play(sim, secs(20));
    sim.run_for(secs(1));
}
