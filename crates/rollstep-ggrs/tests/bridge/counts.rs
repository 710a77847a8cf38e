//! Guards what the benchmark counts exactly, on its own workloads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use rollstep::transport::Udp;
use rollstep::{Options, Session, Settings};

use crate::rig::{FRAME, LIBRARIES, Library, Match, Plain, Setup, Workload};

const MINUTE: u64 = 3600;

fn encrypted(players: usize, loss: f32) -> Setup {
    Setup { is_encrypted: true, loss, ..Setup::new(players) }
}

fn lockstep(delay: u32, loss: f32) -> Setup {
    Setup { lockstep: Some(delay), ..encrypted(2, loss) }
}

#[test]
fn steady_play_allocates_nothing() {
    for workload in [Plain::tiny(), Plain::analog()] {
        for setup in [Setup::new(2), Setup::new(8), encrypted(2, 0.0), lockstep(5, 0.0)] {
            let mut game = Match::start(Library::Rollstep, &workload, setup);
            game.play(MINUTE);
            let allocations = allocation_counter::measure(|| game.play(MINUTE));
            assert_eq!(allocations.count_total, 0, "{setup:?}");
            let (progress, _) = game.take_counts();
            assert!(progress.stalls * 100 < progress.frames, "{progress:?}");
        }
    }
}

#[test]
fn steady_play_over_udp_allocates_nothing() {
    let (workload, udp) = (Plain::tiny(), Udp::bind("127.0.0.1:0").unwrap());
    let (address, options) = (udp.local_addr(), |seed| Options::new().seed([seed; 32]));
    let host = Session::host_with(udp, Settings::mesh(2), options(0));
    let guest = Session::join_with(Udp::bind("127.0.0.1:0").unwrap(), address, options(1));
    let mut machines = [host, guest].map(|session| (session.unwrap(), workload.world()));
    let mut now = Duration::ZERO;
    let mut play = |frames| {
        for _ in 0..frames {
            for (session, world) in &mut machines {
                now += FRAME / 2;
                for me in session.local_players() {
                    let input = workload.input(me.index(), session.input_tick().get());
                    session.set_input(me, input).unwrap();
                }
                session.update_at(now, world, ()).unwrap();
                session.events().for_each(drop);
            }
        }
    };
    play(MINUTE);
    assert_eq!(allocation_counter::measure(|| play(MINUTE / 2)).count_total, 0);
    assert!(machines.iter().all(|(session, _)| session.confirmed_tick().get() > MINUTE * 7 / 5));
}

#[test]
fn each_peer_gets_one_small_datagram_per_tick() {
    for (players, loss, most_bytes) in [(2, 0.0, 66), (8, 0.05, 470)] {
        let mut game = Match::start(Library::Rollstep, &Plain::tiny(), encrypted(players, loss));
        game.play(MINUTE / 2);
        let (progress, traffic) = game.take_counts();
        assert!(progress.ticks.abs_diff(progress.frames) * 100 < progress.frames, "{progress:?}");
        let links = players as u64 - 1;
        assert!(traffic.datagrams <= progress.frames * links, "{traffic:?} in {progress:?}");
        assert!(traffic.bytes <= most_bytes * progress.ticks, "{traffic:?} in {progress:?}");
    }
}

#[test]
fn lockstep_with_a_delay_of_five_ticks_hardly_stalls_at_five_percent_loss() {
    let mut game = Match::start(Library::Rollstep, &Plain::tiny(), lockstep(5, 0.05));
    game.play(MINUTE);
    let (progress, _) = game.take_counts();
    assert!(progress.stalls * 100 < progress.frames, "{progress:?}");
}

#[test]
fn prediction_hashes_each_tick_once_and_saves_only_what_it_predicts_from() {
    for players in [2, 8] {
        let workload = Plain::tiny();
        let mut game = Match::start(Library::Rollstep, &workload, Setup::new(players));
        game.play(600);
        game.take_counts();
        workload.take_work();
        game.play(1000);
        let (ticks, work) = (game.take_counts().0.ticks, workload.take_work());
        let surprises = ticks / 10 * (players as u64 - 1);
        assert_eq!(work.hashes, ticks, "{work:?}");
        assert!((1..=surprises * 5 / 4).contains(&work.loads), "{work:?}");
        // The state that a rollback starts from is saved already.
        assert!(work.saves <= work.steps - work.loads, "{work:?}");
        // An input is on its way for four ticks at most.
        assert!(work.steps <= ticks + 4 * work.loads, "{work:?}");
    }
}

#[test]
fn when_every_tick_rolls_back_only_two_states_are_saved() {
    let workload = Plain::analog();
    let mut game = Match::start(Library::Rollstep, &workload, Setup::new(2));
    workload.take_work();
    game.play(1000);
    let (ticks, work) = (game.take_counts().0.ticks, workload.take_work());
    assert_eq!([work.hashes, work.loads, work.saves], [ticks, ticks, 2 * ticks]);
    assert!(work.steps >= 4 * ticks, "{work:?}");
}

#[test]
fn lockstep_neither_saves_nor_loads() {
    let workload = Plain::tiny();
    let mut game = Match::start(Library::Rollstep, &workload, lockstep(5, 0.05));
    workload.take_work();
    game.play(1000);
    let (ticks, work) = (game.take_counts().0.ticks, workload.take_work());
    assert!(ticks > 1900);
    assert_eq!([work.steps, work.hashes, work.saves, work.loads], [ticks, ticks, 0, 0]);
}

#[test]
fn every_library_still_finds_a_desync_with_the_benchmarks_settings() {
    for library in LIBRARIES {
        let workload = Plain::tiny();
        let mut game = Match::start(library, &workload, Setup::new(2).tuned_for(library));
        workload.spoil_hashes();
        let panic = catch_unwind(AssertUnwindSafe(|| game.play(60))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"Desync"), "{library:?}");
    }
}
