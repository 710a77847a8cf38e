//! From a desync to a line, a file and a verdict.

use rollstep::files::{self, Side, Verdict};
use rollstep::{Event, Mode, Settings, Tick};
use rollstep_sim::MachineId;

use crate::camp::Camp;
use crate::setup::*;

fn run_to_repair(sim: &mut Sim, guest: MachineId) -> Event {
    sim[guest].events.clear();
    assert!(sim.run_until(seconds(120), |sim| repairs(sim, guest).next().is_some()));
    repairs(sim, guest).next().unwrap().clone()
}

fn rerun(sim: &Sim, guest: MachineId, mut world: Camp) -> Verdict {
    let mut bytes = Vec::new();
    sim[guest].session.save_desync_report_to(&mut bytes).unwrap();
    files::rerun_desync_report_from(&bytes[..], &mut world).unwrap()
}

fn why_none(sim: &Sim, guest: MachineId) -> String {
    sim[guest].session.save_desync_report_to(Vec::new()).unwrap_err().to_string()
}

#[test]
fn a_desync_becomes_one_line_and_one_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bug.desync");
    let faulty = || Camp::faulty(|tick| tick == 4127);
    let (mut sim, _, guest) = pair(Settings::server(2).keep_states(60), Camp::new(), faulty());
    sim[guest].session.keep_desync_reports(1 << 20);
    let line = run_to_repair(&mut sim, guest).describe_desync().unwrap();
    assert_eq!(line, "tick 4127: monsters[17].hp is 38 here and 40 on the host");
    sim[guest].session.save_desync_report(&path).unwrap();

    let mut world = Camp::new();
    assert_eq!(
        files::rerun_desync_report(&path, &mut world).unwrap().to_string(),
        "the desync began at tick 4127, where this build agrees with the host\n\
         tick 4127: monsters[17].hp is 38 on the reporter and 40 on the host"
    );
    assert!(world.steps <= 150, "the last agreed state is a recent one");
    assert_eq!(files::rerun_desync_report(&path, &mut faulty()).unwrap().side(), Side::Reporter);
    let mut third = Camp::faulty(|tick| tick >= 4126);
    assert_eq!(files::rerun_desync_report(&path, &mut third).unwrap().side(), Side::Neither);
}

#[test]
fn the_verdict_finds_the_faulty_side_in_every_netcode() {
    for settings in both_topologies(2) {
        for (mode, hash_interval) in [(Mode::Lockstep, 1), (Mode::Predict, 1), (Mode::Predict, 400)]
        {
            for (host_is_faulty, right_side) in [(false, Side::Host), (true, Side::Reporter)] {
                let faulty = Camp::faulty(|tick| tick == 500);
                let (host, guest) =
                    if host_is_faulty { (faulty, Camp::new()) } else { (Camp::new(), faulty) };
                let settings = settings.clone().mode(mode).hash_interval(hash_interval);
                let (mut sim, host, guest) = pair(settings, host, guest);
                sim[guest].session.keep_desync_reports(1 << 20);
                run_to_tick(&mut sim, host, 485);
                sim[host].session.send_host_command(&vec![9; 1000]).unwrap();
                run_to_repair(&mut sim, guest);

                let verdict = rerun(&sim, guest, Camp::new());
                assert_eq!(verdict.side(), right_side);
                assert_eq!(
                    verdict.first_bad_tick().get(),
                    500_u64.next_multiple_of(hash_interval.into())
                );
                assert!(verdict.compared_tick() >= verdict.first_bad_tick());
                assert_eq!(verdict.differences()[0].path(), "monsters[17].hp");
            }
        }
    }
}

#[test]
fn a_desync_on_the_first_tick_has_a_report() {
    let (mut sim, _, guest) = pair(Settings::mesh(2), Camp::new(), Camp::faulty(|tick| tick == 1));
    sim[guest].session.keep_desync_reports(1 << 20);
    run_to_repair(&mut sim, guest);
    let verdict = rerun(&sim, guest, Camp::new());
    assert_eq!((verdict.side(), verdict.first_bad_tick()), (Side::Host, Tick::new(1)));
}

#[test]
fn a_session_makes_eight_reports() {
    let (mut sim, _, guest) =
        pair(Settings::server(2).tick_rate(10), Camp::new(), Camp::faulty(|_| true));
    sim[guest].session.keep_desync_reports(1 << 20);
    assert_eq!(why_none(&sim, guest), "no desync has been repaired yet");
    for _ in 0..8 {
        run_to_repair(&mut sim, guest);
        assert_eq!(rerun(&sim, guest, Camp::new()).side(), Side::Host);
    }
    run_to_repair(&mut sim, guest);
    assert_eq!(why_none(&sim, guest), "this session has made its 8 desync reports");
}

#[test]
fn a_report_is_made_only_on_request_and_within_its_size() {
    let desync = |max_bytes: Option<usize>| {
        let (mut sim, _, guest) =
            pair(Settings::server(2), Camp::new(), Camp::faulty(|tick| tick == 50));
        max_bytes.into_iter().for_each(|bytes| sim[guest].session.keep_desync_reports(bytes));
        run_to_repair(&mut sim, guest);
        let mut bytes = Vec::new();
        let result = sim[guest].session.save_desync_report_to(&mut bytes);
        result.map(|()| bytes.len()).map_err(|error| error.to_string())
    };
    assert!(desync(None).unwrap_err().contains("call `keep_desync_reports`"));
    let size = desync(Some(usize::MAX)).unwrap();
    assert_eq!(desync(Some(size)), Ok(size));
    assert!(desync(Some(size - 1)).unwrap_err().contains("larger than"));
}

#[test]
fn a_difference_that_a_repair_by_hand_finds_has_a_report_which_says_that_its_list_is_cut() {
    let (mut sim, _, guest) = pair(
        Settings::server(2).mode(Mode::Lockstep).hash_interval(1000),
        Camp::new(),
        Camp::new(),
    );
    sim[guest].session.keep_desync_reports(1 << 20);
    run_to_tick(&mut sim, guest, 50);
    let state = &mut sim[guest].world.state;
    state.monsters.iter_mut().for_each(|monster| monster.hp = 1);
    state.tents.push(1);
    sim[guest].session.request_repair();
    assert!(run_to_repair(&mut sim, guest).describe_desync().is_some());
    let verdict = rerun(&sim, guest, Camp::new());
    assert_eq!((verdict.side(), verdict.differences().len()), (Side::Host, 17));
    assert!(
        verdict.to_string().ends_with("\nand more differs") && !verdict.had_conflicting_input()
    );
}
