//! Players who go, by choice or not.

use rollstep::{Error, Event, LeaveReason, Mode, Options, Settings, Status};
use rollstep_tests::Probe;

use crate::setup::*;

#[test]
fn a_goodbye_takes_effect_at_once_and_on_one_tick() {
    each_netcode(3, |settings| {
        let (mut sim, [host, guest, leaver]) = playing(settings, round_trip(100).loss(0.05));
        let (who, left_at) = (player(&sim, leaver), sim[leaver].session.input_tick());
        sim[leaver].session.leave();
        sim.run_for(secs(1));
        assert_eq!((sim[leaver].session.status(), &sim[leaver].error), (Status::Closed, &None));
        let [(tick, LeaveReason::Goodbye)] = departures(&sim[host], who)[..] else {
            panic!("{}", describe(&sim))
        };
        assert!(tick < left_at + 15);
        assert_eq!(departures(&sim[guest], who), departures(&sim[host], who));
        finish(&mut sim, 2);
    });
}

#[test]
fn silence_brings_a_warning_and_then_a_time_out() {
    each_netcode(3, |settings| {
        let (mut sim, [host, guest, victim]) = playing(settings, round_trip(100));
        let who = player(&sim, victim);
        sim[victim].crash();
        sim.run_for(ms(4900));
        let is_warning = |event: &Event| matches!(event, Event::Interrupted { players, .. } if players.contains(who));
        assert_eq!(count(&sim[host], is_warning), 1);
        assert_eq!(departures(&sim[host], who), []);
        sim.run_for(secs(1));
        assert!(matches!(departures(&sim[guest], who)[..], [(_, LeaveReason::TimedOut)]));
        assert!(progress(&mut sim, guest, secs(1)) >= 57);
        finish(&mut sim, 2);
    });
}

#[test]
fn the_host_may_kick() {
    each_netcode(3, |settings| {
        let (mut sim, [host, guest, victim]) = playing(settings, round_trip(100));
        let who = player(&sim, victim);
        assert_eq!(sim[guest].session.kick(who, "mutiny"), Err(Error::NotHost));
        sim[host].session.kick(who, "foul play").unwrap();
        assert_eq!(failure(&mut sim, victim, secs(1)), Error::Kicked("foul play".to_owned()));
        sim.run_for(secs(1));
        assert!(matches!(departures(&sim[guest], who)[..], [(_, LeaveReason::Kicked)]));
        finish(&mut sim, 2);
    });
}

#[test]
fn a_host_remembers_the_last_1024_that_it_kicked() {
    let (mut sim, [host]) = playing(Settings::server(2).start_with(1), round_trip(0));
    let join = |sim: &mut Sim, options| {
        let id = sim.join(Probe::default(), host, options).unwrap();
        await_play(sim, secs(5));
        id
    };
    let kick = |sim: &mut Sim, id| {
        let who = player(sim, id);
        sim[host].session.kick(who, "out").unwrap();
        failure(sim, id, secs(1));
    };
    let first = join(&mut sim, Options::new());
    let as_first = Options::new().identity(sim[first].session.identity().clone());
    kick(&mut sim, first);
    for _ in 1..1024 {
        let other = join(&mut sim, Options::new());
        kick(&mut sim, other);
    }
    let refused = sim.join(Probe::default(), host, as_first.clone()).unwrap();
    assert!(matches!(failure(&mut sim, refused, secs(5)), Error::Refused(_)));
    let last = join(&mut sim, Options::new());
    kick(&mut sim, last);
    let back = join(&mut sim, as_first);
    assert_eq!(sim[back].error, None);
}

#[test]
fn survivors_who_hold_different_amounts_of_input_take_back_no_tick() {
    for (mode, is_host_ahead) in
        [Mode::Lockstep, Mode::Predict].into_iter().flat_map(|m| [(m, true), (m, false)])
    {
        let (mut sim, [host, guest, victim]) =
            playing(Settings::mesh(3).mode(mode), round_trip(100));
        let (ahead, behind) = if is_host_ahead { (host, guest) } else { (guest, host) };
        sim.cut(victim, behind);
        sim.run_for(ms(70));
        sim[victim].crash();
        sim.run_for(ms(60));
        let confirmed = sim[ahead].session.confirmed_tick();
        assert!(confirmed > sim[behind].session.confirmed_tick());
        sim.run_for(secs(7));
        let who = player(&sim, victim);
        assert_eq!(departures(&sim[host], who), departures(&sim[guest], who));
        assert!(departures(&sim[host], who)[0].0 > confirmed);
        finish(&mut sim, 2);
    }
}

#[test]
fn a_second_death_during_the_agreement_changes_nothing() {
    for (gap, second) in (4950..5300).step_by(35).flat_map(|gap| [(gap, 0), (gap, 3)]) {
        let (mut sim, ids) = playing::<5>(Settings::mesh(5), round_trip(100));
        sim.cut(ids[4], ids[1]);
        sim.run_for(ms(50));
        sim[ids[4]].crash();
        sim.run_for(ms(gap));
        sim[ids[second]].crash();
        sim.run_for(secs(9));
        assert_eq!(sim[ids[1]].session.players().len(), 3, "{}", describe(&sim));
        finish(&mut sim, 3);
    }
}

#[test]
fn a_peer_may_go_with_its_input_exactly_caught_up() {
    each_netcode(2, |settings| {
        let (mut sim, [host, guest]) = playing(settings, round_trip(0));
        sim[guest].session.leave();
        assert!(progress(&mut sim, host, secs(2)) > 110);
        finish(&mut sim, 1);
    });
}

#[test]
fn a_server_that_goes_takes_the_match_with_it() {
    let (mut sim, [host, client]) = playing(Settings::server(2), round_trip(100));
    sim[host].session.close("maintenance");
    assert_eq!(failure(&mut sim, client, secs(1)), Error::HostLeft("maintenance".to_owned()));

    let (mut sim, [host, client]) = playing(Settings::server(2), round_trip(100));
    sim[host].crash();
    assert_eq!(failure(&mut sim, client, secs(36)), Error::HostLost);
}

#[test]
fn the_totals_of_bytes_keep_the_share_of_a_peer_that_has_left() {
    let (mut sim, [host, _, leaver]) = playing(Settings::server(3), round_trip(100));
    sim.run_for(secs(2));
    let of_peers = |sim: &Sim| {
        let peers = sim[host].session.peers();
        peers.fold((0, 0), |sum, peer| (sum.0 + peer.bytes_sent, sum.1 + peer.bytes_received))
    };
    let (before, both) = (sim[host].session.stats(), of_peers(&sim));
    assert_eq!((before.bytes_sent, before.bytes_received), both);
    sim[leaver].session.leave();
    sim.run_for(secs(1));
    let (after, one) = (sim[host].session.stats(), of_peers(&sim));
    assert!(after.bytes_sent > one.0 + both.0 / 3 && after.bytes_received > one.1 + both.1 / 3);
}
