//! Repairs that take many seconds, and what may happen meanwhile.

use rollstep::determinism::Rng;
use rollstep::transport::Conditions;
use rollstep::{Event, Options, Outcome, Topology, files};
use rollstep_sim::MachineId;
use rollstep_tests::{Order, Pad, Probe, Stage};

use crate::setup::*;

/// Makes all of a world wrong. The sticks rest meanwhile, since a rollback would undo it.
fn ruin(sim: &mut Sim, id: MachineId) {
    sim.set_inputs(|_, _, _| Pad::default());
    sim.run_for(secs(1));
    sim[id].world.ballast.fill(0);
    sim[id].world.digest ^= 1;
    sim.run_for(ms(500));
    sim.set_inputs(|player, tick, _| Pad::held(player, tick));
}

#[test]
fn a_repair_may_take_longer_than_records_are_usually_kept() {
    each_netcode(2, |settings| {
        let mut sim = simulation(1, round_trip(100));
        let host = sim.host(heavy_world(300_000), settings, Options::new()).unwrap();
        let guest = sim.join(Probe::default(), host, Options::new()).unwrap();
        await_play(&mut sim, secs(20));
        sim.set_downlink(guest, Conditions::new().bandwidth(32_000));
        ruin(&mut sim, guest);
        sim.run_for(secs(7));
        assert_eq!(sim[guest].session.stats().repairs, 0);
        assert!(sim.run_until(secs(30), |sim| sim[guest].session.stats().repairs > 0));
        assert!(progress(&mut sim, guest, secs(1)) > 50, "{}", describe(&sim));
        end(&mut sim, 2);
        assert_eq!((sim[guest].stays().len(), sim[guest].session.stats().repairs), (1, 1));
    });
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Meanwhile {
    Pause,
    HostLeaves,
    End,
    Commands,
    MoreDamage,
    Join,
    Outage,
}

#[test]
#[ignore = "plays half an hour of matches"]
fn play_effects_commands_and_files_outlast_a_slow_repair() {
    use Meanwhile::*;
    let cases = [Pause, HostLeaves, End, Commands, MoreDamage, Join, Outage];
    for (seed, meanwhile) in (0..28).zip(cases.into_iter().cycle()) {
        println!("seed {seed}, {meanwhile:?}");
        repair_slowly(seed, meanwhile);
    }
}

fn repair_slowly(seed: u64, meanwhile: Meanwhile) {
    let mut rng = Rng::new(seed);
    let (topology, mode) = NETCODES[seed as usize % NETCODES.len()];
    let settings = settings(topology, 3)
        .mode(mode)
        .spectators(2)
        .spectator_delay(secs([0, 3][rng.range(0..2)]))
        .hash_interval([1, 1, 30][rng.range(0..3)]);
    let mut sim = simulation(seed, round_trip(100).loss([0.0, 0.03][rng.range(0..2)]));
    let world = heavy_world(rng.range(100_000..400_000));
    let host = sim.host(world, settings, Options::new()).unwrap();
    let [_, mut wrong] =
        [(); 2].map(|()| sim.join(Probe::default(), host, Options::new()).unwrap());
    let spectate = Options::new().spectate();
    if !matches!(meanwhile, Meanwhile::Commands | Meanwhile::HostLeaves) && rng.chance(0.3) {
        wrong = sim.join(Probe::default(), host, spectate.clone()).unwrap();
    }
    await_play(&mut sim, secs(30));
    let folder = tempfile::tempdir().unwrap();
    let (replay, report) = (folder.path().join("replay"), folder.path().join("report"));
    sim[wrong].session.record(&replay).unwrap();
    sim[wrong].session.keep_desync_reports(10 << 20);

    sim.set_downlink(wrong, Conditions::new().bandwidth(rng.range(16_000..40_000)));
    ruin(&mut sim, wrong);
    sim.run_for(ms(rng.range(0..4000)));
    let mut commands = 0;
    match meanwhile {
        Meanwhile::Pause => {
            sim[host].session.pause().unwrap();
            sim.run_for(ms(rng.range(0..15_000)));
            sim[host].session.resume().unwrap();
        }
        Meanwhile::HostLeaves if topology == Topology::Mesh => sim[host].session.leave(),
        Meanwhile::HostLeaves => {}
        Meanwhile::End => sim[host].session.end().unwrap(),
        Meanwhile::Commands => {
            let sender = player(&sim, wrong);
            for size in [0, 3000, 0] {
                let order = Order { label: (0, commands), is_risky: true, padding: vec![1; size] };
                sim[wrong].session.send_command(sender, &order).unwrap();
                commands += 1;
                sim.run_for(ms(700));
            }
        }
        Meanwhile::MoreDamage => ruin(&mut sim, wrong),
        Meanwhile::Join => _ = sim.join(Probe::default(), host, spectate).unwrap(),
        Meanwhile::Outage => sim.stall_downlink(wrong, ms(rng.range(0..2000))),
    }
    for _ in 0..25 {
        // After a long repair the tick goes back, and catches up over several updates.
        let before = sim[wrong].session.tick();
        sim.run_for(secs(3));
        let has_moved = sim[wrong].session.tick() != before;
        assert!(has_moved || meanwhile == Meanwhile::End, "{}", describe(&sim));
    }
    let survivors = sim.running().count();
    end(&mut sim, survivors);
    sim.run_for(secs(1));

    let machine = &mut sim[wrong];
    assert!(machine.is_running() && machine.stays().len() == 1);
    let mut stage = Stage::default();
    machine.session.effects().for_each(|event| stage.watch([event].into_iter()).unwrap());
    assert!(stage.is_settled());
    let is_known = |event: &Event| matches!(event, Event::Command { outcome, .. } if *outcome != Outcome::Unknown);
    assert_eq!(count(machine, is_known), commands as usize);

    machine.session.stop_recording().unwrap();
    let mut world = Probe::default();
    let mut replay = files::open_replay(&replay, &mut world).unwrap();
    while replay.step(&mut world).unwrap() {}
    assert!(world == machine.world);
    // One who is elected with its wrong world has the others repaired instead.
    if !machine.session.is_host() {
        machine.session.save_desync_report(&report).unwrap();
        files::rerun_desync_report(&report, &mut world).unwrap();
    }
}
