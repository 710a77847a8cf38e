//! Before the first tick, and between matches.

use rollstep::{
    Error, Event, Mode, Options, Player, Players, Refusal, Settings, Start, Status, Tick, Who,
};
use rollstep_sim::MachineId;
use rollstep_tests::{Pad, Probe};

use crate::setup::*;

/// The slots and readiness of `ids`, on which all who are running must agree.
#[track_caller]
fn listed<const N: usize>(sim: &Sim, ids: [MachineId; N]) -> [(Players, bool); N] {
    let list: Vec<_> = sim[ids[0]].session.participants().collect();
    assert!(
        sim.running().all(|it| it.session.participants().eq(list.iter().copied())),
        "{}",
        describe(sim)
    );
    assert_eq!(list.len(), N);
    ids.map(|id| {
        let entry = list.iter().find(|it| it.id == sim[id].session.id()).unwrap();
        assert_eq!(entry.is_host, sim[id].session.is_host());
        (entry.players, entry.is_ready)
    })
}

fn is_everybody_in_the_lobby(sim: &Sim) -> bool {
    sim.running().all(|machine| matches!(machine.session.status(), Status::Lobby { .. }))
}

fn ready_up(sim: &mut Sim, ids: &[MachineId]) {
    ids.iter().for_each(|&id| sim[id].session.set_ready(true).unwrap());
    sim.run_for(secs(1));
}

fn reopen(sim: &mut Sim, host: MachineId) {
    sim.restart_history(true);
    sim[host].world = Probe::default();
    sim[host].session.rematch().unwrap();
    sim.run_for(secs(1));
}

#[test]
fn everybody_sees_who_comes_and_goes() {
    each_netcode(4, |settings| {
        let (mut sim, [host, stayer, leaver, crasher]) = in_lobby(settings.start(Start::ByHand));
        let watcher = arrive(&mut sim, host, Options::new().spectate());
        let seats =
            listed(&sim, [host, stayer, leaver, crasher, watcher]).map(|(players, _)| players);
        assert_eq!(seats, [slots([0]), slots([1]), slots([2]), slots([3]), slots([])]);
        sim[leaver].session.leave();
        sim[crasher].crash();
        sim.run_for(secs(7));
        listed(&sim, [host, stayer, watcher]);
        let gone = [leaver, crasher].map(|id| sim[id].session.id());
        for machine in sim.running() {
            let departures = machine.events.iter().filter_map(|event| match event {
                Event::Departed { peer, .. } => Some(*peer),
                _ => None,
            });
            assert!(departures.eq(gone));
            assert_eq!(count(machine, |event| matches!(event, Event::Arrived { .. })), 5);
            assert!(matches!(
                machine.session.status(),
                Status::Lobby { present: 2, needed: 4, .. }
            ));
            assert_eq!(machine.session.free_slots(), slots([2, 3]));
        }
    });
}

#[test]
fn a_match_starts_once_enough_are_in_and_every_player_is_ready() {
    each_netcode(4, |settings| {
        let (mut sim, [host, bea]) = in_lobby(settings.start(Start::WhenReady).start_with(3));
        ready_up(&mut sim, &[host, bea]);
        let cy = arrive(&mut sim, host, Options::new());
        let watcher = arrive(&mut sim, host, Options::new().spectate());
        sim[bea].session.set_ready(false).unwrap();
        sim.run_for(secs(1));
        ready_up(&mut sim, &[cy]);
        assert_eq!(
            listed(&sim, [host, bea, cy, watcher]).map(|(_, it)| it),
            [true, false, true, false]
        );
        assert!(is_everybody_in_the_lobby(&sim));
        ready_up(&mut sim, &[bea]);
        await_play(&mut sim, secs(1));
        assert!(listed(&sim, [host, bea, cy, watcher]).iter().all(|(_, is_ready)| !is_ready));
        assert!(matches!(sim[bea].session.set_ready(true), Err(Error::NotNow(_))));
        finish(&mut sim, 4);
    });
}

#[test]
fn the_host_can_answer_what_is_asked_along_with_the_last_readiness() {
    each_netcode(3, |settings| {
        for last in [0, 1] {
            let (mut sim, ids) =
                in_lobby::<2>(settings.clone().start_with(2).start(Start::WhenReady));
            ready_up(&mut sim, &[ids[1 - last]]);
            sim[ids[last]].session.request_slots(slots([2])).unwrap();
            sim[ids[last]].session.set_ready(true).unwrap();
            let is_request = |event: &Event| matches!(event, Event::SlotsRequested { .. });
            let updated = |sim: &mut Sim| sim.step(secs(60)) == Some(ids[0]);
            while !(updated(&mut sim) && count(&sim[ids[0]], is_request) > 0) {}
            let asker = sim[ids[last]].session.id();
            sim[ids[0]].session.set_slots(asker, slots([2])).unwrap();
            await_play(&mut sim, secs(2));
            assert_eq!(sim[ids[last]].session.local_players(), slots([2]));
        }
    });
}

#[test]
fn a_vote_for_a_rematch_counts_from_the_event_of_the_end_on() {
    each_netcode(2, |settings| {
        let (mut sim, ids) = playing::<2>(settings, round_trip(150));
        sim[ids[0]].session.end().unwrap();
        sim.run_until(secs(3), |sim| {
            for id in ids {
                if sim[id].events.drain(..).any(|event| matches!(event, Event::Ended { .. })) {
                    sim[id].session.set_ready(true).unwrap();
                }
            }
            false
        });
        assert_eq!(listed(&sim, ids).map(|(_, is_ready)| is_ready), [true; 2]);
    });
}

#[test]
fn a_lobby_stays_open_for_an_hour_unless_the_host_has_less_patience() {
    let (mut sim, [host, guest]) = in_lobby(Settings::mesh(2).start(Start::ByHand));
    [host, guest].iter().for_each(|&id| sim[id].set_frame_rate(10));
    ready_up(&mut sim, &[host, guest]);
    sim.run_for(secs(3600));
    assert!(is_everybody_in_the_lobby(&sim));
    assert_eq!(sim[guest].session.start(), Err(Error::NotHost));
    sim[host].session.start().unwrap();
    await_play(&mut sim, secs(3));
    finish(&mut sim, 2);

    let options = Options::new().patience(secs(90));
    let hasty =
        sim.host(Probe::default(), Settings::mesh(2).start(Start::WhenReady), options).unwrap();
    assert!(matches!(failure(&mut sim, hasty, secs(91)), Error::TooFewPlayers { .. }));
}

#[test]
fn people_change_slots_and_roles_as_the_host_allows() {
    each_netcode(4, |settings| {
        let (mut sim, [host, mover, sitter]) = in_lobby(settings.start(Start::ByHand));
        let watcher = arrive(&mut sim, host, Options::new().spectate());
        let ids = [host, mover, sitter, watcher];
        sim[host].session.set_profile(Player::new(1), &badge("mover")).unwrap();
        sim[mover].session.request_slots(Player::new(3)).unwrap();
        sim.run_for(secs(1));
        assert_eq!(listed(&sim, ids)[1].0, slots([1]), "the host has not agreed");

        for (id, wanted) in [
            (mover, slots([3])),
            (sitter, slots([])),
            (watcher, slots([1, 2])),
            (sitter, slots([3])),
        ] {
            sim[id].session.request_slots(wanted).unwrap();
            granting(&mut sim, host, secs(1));
        }
        let seats = [slots([0]), slots([3]), slots([]), slots([1, 2])];
        assert_eq!(listed(&sim, ids).map(|(players, _)| players), seats);
        assert_eq!(
            sim[host].session.set_slots(Who::Host, slots([3, 4])),
            Err(Error::NotFree(slots([3, 4])))
        );
        assert_eq!(sim[mover].session.request_slots(slots([4])), Err(Error::NotFree(slots([4]))));
        assert_eq!(sim[mover].session.set_slots(Who::Host, slots([])), Err(Error::NotHost));

        sim[host].session.start().unwrap();
        await_play(&mut sim, secs(3));
        sim.run_for(secs(1));
        assert_eq!(ids.map(|id| sim[id].session.local_players()), seats);
        assert_eq!(sim[sitter].session.profile(Player::new(3)), Some(badge("mover")));
        assert!(matches!(
            sim[host].session.set_slots(Player::new(3), slots([])),
            Err(Error::NotNow(_))
        ));
        finish(&mut sim, 4);
    });
}

#[test]
fn the_host_changes_the_mode_and_the_world() {
    for topology in TOPOLOGIES {
        let first = settings(topology, 3).start(Start::WhenReady).start_with(2);
        let (mut sim, [host, guest]) = in_lobby(first.clone());
        let strict = arrive(&mut sim, host, Options::new().expect(first.clone()));
        ready_up(&mut sim, &[guest]);
        let second = first.clone().mode(Mode::Lockstep).last_tick(Tick::new(60));
        sim[host].session.set_settings(second.clone()).unwrap();
        sim[host].world = heavy_world(100);
        sim.run_for(secs(1));
        assert!(
            matches!(&sim[strict].error, Some(Error::Refused(Refusal::Differs { what, .. })) if what == "the setting mode")
        );
        assert_eq!(listed(&sim, [host, guest]).map(|(_, is_ready)| is_ready), [false; 2]);
        assert_eq!(
            (sim[guest].session.settings(), sim[guest].session.mode()),
            (Some(&second), Mode::Lockstep)
        );
        assert_eq!(count(&sim[guest], |event| matches!(event, Event::SettingsChanged { .. })), 1);
        let error = sim[host].session.set_settings(second.tick_rate(30)).unwrap_err();
        assert_eq!(error.to_string(), "tick_rate can't change within a session");

        ready_up(&mut sim, &[host, guest]);
        assert!(matches!(sim[host].session.set_settings(first), Err(Error::NotNow(_))));
        assert!(sim.run_to_end(secs(3)));
        sim.check(heavy_world(100)).unwrap();
        assert_eq!(
            (sim[guest].session.tick().get(), sim[guest].session.mode()),
            (60, Mode::Lockstep)
        );
    }
}

#[test]
fn readiness_that_is_under_way_does_not_count_for_other_settings() {
    let settings = Settings::server(2).start(Start::WhenReady);
    let (mut sim, [host, guest]) = in_lobby(settings.clone());
    sim[guest].session.set_ready(true).unwrap();
    sim[host].session.set_settings(settings.mode(Mode::Lockstep)).unwrap();
    ready_up(&mut sim, &[host]);
    assert_eq!(listed(&sim, [host, guest]).map(|(_, is_ready)| is_ready), [true, false]);
    ready_up(&mut sim, &[guest]);
    await_play(&mut sim, secs(2));
}

#[test]
fn between_matches_everybody_is_back_in_the_lobby() {
    each_netcode(3, |settings| {
        let (mut sim, [host, bea, cy]) = in_lobby(settings.start(Start::WhenReady));
        ready_up(&mut sim, &[host, bea, cy]);
        finish(&mut sim, 3);
        ready_up(&mut sim, &[bea]);
        assert_eq!(listed(&sim, [host, bea, cy]).map(|(_, it)| it), [false, true, false], "a vote");
        reopen(&mut sim, host);
        sim.run_for(secs(100));
        assert!(is_everybody_in_the_lobby(&sim));
        assert!(sim.running().all(|machine| machine.session.local_players().is_empty()));
        assert_eq!(
            sim[cy].session.set_input(Player::new(2), Pad::default()),
            Err(Error::NotLocal(Player::new(2)))
        );

        sim[cy].session.request_slots(slots([])).unwrap();
        granting(&mut sim, host, secs(1));
        let di = arrive(&mut sim, host, Options::new());
        ready_up(&mut sim, &[host, di]);
        await_play(&mut sim, secs(2));
        let seats = [host, bea, cy, di].map(|id| sim[id].session.local_players());
        assert_eq!(seats, [slots([0]), slots([1]), slots([]), slots([2])]);
        finish(&mut sim, 4);

        reopen(&mut sim, host);
        sim[host].session.close("good night");
        assert_eq!(failure(&mut sim, bea, secs(1)), Error::HostLeft("good night".to_owned()));
    });
}

#[test]
fn a_lobby_keeps_an_absent_players_slot_for_the_grace_period() {
    let (mut sim, [host, _, crasher]) = in_lobby(Settings::server(3).start(Start::ByHand));
    sim[host].session.start().unwrap();
    await_play(&mut sim, secs(2));
    sim[crasher].crash();
    sim.run_for(secs(6));
    finish(&mut sim, 2);
    reopen(&mut sim, host);
    assert_eq!(sim[host].session.free_slots(), slots([]));
    sim.run_for(secs(30));
    assert_eq!(sim[host].session.free_slots(), slots([2]));
}

#[test]
fn a_crash_at_the_results_keeps_a_slot_and_leaving_or_a_kick_frees_it() {
    let (mut sim, [host, crasher, leaver, rogue]) =
        in_lobby(Settings::server(4).start(Start::ByHand));
    sim[host].session.start().unwrap();
    await_play(&mut sim, secs(2));
    finish(&mut sim, 4);
    sim[crasher].crash();
    sim[host].session.rematch().unwrap();
    sim.run_for(secs(1));
    let kicked = sim[rogue].session.id();
    let freed = [leaver, rogue].map(|id| {
        sim[host].session.participants().find(|it| it.id == sim[id].session.id()).unwrap().players
    });
    sim[host].session.kick_peer(kicked, "no").unwrap();
    sim[leaver].session.leave();
    sim.run_for(secs(10));
    assert_eq!(sim[host].session.participants().count(), 1);
    assert_eq!(sim[host].session.free_slots(), freed[0] | freed[1]);
}

#[test]
fn a_spectator_takes_a_free_slot_in_a_match() {
    each_netcode(4, |settings| {
        for delay in [0, 3] {
            let settings = settings.clone().start_with(3).spectator_delay(secs(delay));
            let (mut sim, [host, bea, _]) = playing(settings, round_trip(60));
            let watcher = arrive(&mut sim, host, Options::new().spectate());
            await_play(&mut sim, secs(10));
            let free = sim[watcher].session.free_slots();
            sim[watcher].session.request_slots(free).unwrap();
            granting(&mut sim, host, secs(2));
            assert_eq!((sim[watcher].session.local_players(), free), (slots([3]), slots([3])));
            press(&mut sim, watcher);
            assert_eq!(stall_share(&mut sim, &[host, bea, watcher], secs(2)), 0.0);
            drop_and_return(&mut sim, watcher);
            assert_eq!(sim[watcher].session.local_players(), free);
            finish(&mut sim, 4);
            assert_eq!(sim[bea].world.presses[3], 1);
        }
    });
}

#[test]
fn a_joiner_finds_a_lobby_through_any_of_its_guests() {
    each_netcode(3, |settings| {
        let mut sim = simulation(1, round_trip(100));
        let host = sim.host(Probe::default(), settings, Options::new()).unwrap();
        let guest = sim.join(Probe::default(), host, Options::new()).unwrap();
        let pinned = Options::new().expect_host(sim[guest].session.id());
        sim.join(Probe::default(), guest, pinned).unwrap();
        await_play(&mut sim, secs(5));
        finish(&mut sim, 3);
    });
}
