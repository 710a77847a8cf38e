//! Which account sits in which slot.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use rollstep::{Error, Event, Options, Player, Refusal, Start, Topology, Who};
use rollstep_sim::MachineId;
use rollstep_tests::Probe;

use crate::setup::*;

fn ticket(text: &str) -> Options {
    Options::new().ticket(text)
}

#[test]
fn the_host_knows_each_players_ticket_although_somebody_left_the_lobby() {
    each_netcode(4, |settings| {
        let mut sim = simulation(1, round_trip(60));
        let host = sim.host(Probe::default(), settings, ticket("host")).unwrap();
        let [quitter, bea] = ["quitter", "bea"].map(|name| arrive(&mut sim, host, ticket(name)));
        sim[quitter].session.leave();
        sim.run_for(secs(1));
        let [cy, di] = ["cy", "di"].map(|name| arrive(&mut sim, host, ticket(name)));
        await_play(&mut sim, secs(5));
        for (id, name) in [(host, "host"), (bea, "bea"), (cy, "cy"), (di, "di")] {
            let (slot, machine) = (player(&sim, id), sim[id].session.id());
            assert_eq!(sim[host].session.ticket(slot), Some(name.as_bytes()));
            assert_eq!(sim[host].session.peer_of(slot), Some(machine));
            let is_its_join = |event: &Event| matches!(*event, Event::Joined { player, peer, .. } if (player, peer) == (slot, Some(machine)));
            assert_eq!(count(&sim[host], is_its_join), 1);
            assert_eq!(sim[bea].session.ticket(slot), None, "tickets stay with the host");
        }
        let (slot, machine) = (player(&sim, di), sim[di].session.id());
        sim[di].session.leave();
        sim.run_for(secs(20));
        let is_its_leave = |event: &Event| matches!(*event, Event::Left { player, peer, .. } if (player, peer) == (slot, Some(machine)));
        assert_eq!(count(&sim[host], is_its_leave), 1);
        assert_eq!(sim[host].session.ticket(machine), Some(&b"di"[..]));
    });
}

#[test]
fn a_rejoin_keeps_the_ticket_that_the_hook_accepted() {
    each_netcode(3, |settings| {
        let mut sim = simulation(1, round_trip(60));
        let ids = gather(&mut sim, settings, 3, &ticket("genuine"));
        let (host, slot) = (ids[0], player(&sim, ids[2]));
        drop_and_return(&mut sim, ids[2]);
        assert_eq!(sim[host].session.ticket(slot), Some(&b"genuine"[..]));

        sim[ids[2]].crash();
        sim.run_for(secs(20));
        assert_eq!(sim[host].session.ticket(slot), Some(&b"genuine"[..]), "while its slot is kept");
        let identity = sim[ids[2]].session.identity().clone();
        let back = arrive(&mut sim, host, ticket("somebody else's").identity(identity));
        await_play(&mut sim, secs(5));
        assert_eq!(
            (player(&sim, back), sim[host].session.ticket(slot)),
            (slot, Some(&b"genuine"[..]))
        );
    });
}

#[test]
fn a_new_host_checks_a_ticket_once_and_only_when_it_is_asked_for() {
    let (mut sim, calls) = (simulation(1, round_trip(60)), Arc::new(AtomicUsize::new(0)));
    let host = sim.host(Probe::default(), settings(Topology::Mesh, 5), Options::new()).unwrap();
    let guests = ["a", "b", "c", "forged"].map(|name| {
        let calls = calls.clone();
        let options = ticket(name).admit(move |applicant| {
            calls.fetch_add(1, SeqCst);
            if applicant.ticket() == b"forged" { Err("no".to_owned()) } else { Ok(()) }
        });
        arrive(&mut sim, host, options)
    });
    await_play(&mut sim, secs(5));
    sim[host].crash();
    sim.run_for(secs(8));
    assert_eq!(calls.load(SeqCst), 0);
    let heir = &sim[*guests.iter().find(|&&id| sim[id].session.is_host()).unwrap()].session;
    let others = || {
        guests.iter().zip(["a", "b", "c", "forged"]).filter(|(id, _)| !sim[**id].session.is_host())
    };
    for (&id, name) in others().chain(others()) {
        assert_eq!(heir.ticket(player(&sim, id)), (name != "forged").then_some(name.as_bytes()));
    }
    assert_eq!(calls.load(SeqCst), 3);
    finish(&mut sim, 4);
}

#[test]
fn the_hook_chooses_the_slots() {
    each_netcode(4, |settings| {
        let options = Options::new().admit(|applicant| match *applicant.ticket() {
            [slot] => applicant.set_slots(Player::new(slot.into())),
            _ => applicant.set_slots(slots([])),
        });
        let mut sim = simulation(1, round_trip(60));
        let host = sim.host(Probe::default(), settings.start_with(2), options).unwrap();
        let [early, late, rival, stray] =
            [3, 2, 3, 9].map(|slot| arrive(&mut sim, host, Options::new().ticket([slot])));
        let watcher = arrive(&mut sim, host, Options::new());
        sim.run_for(secs(1));
        await_play(&mut sim, secs(5));
        let seats = [early, late, watcher].map(|id| sim[id].session.local_players());
        assert_eq!(seats, [slots([3]), slots([2]), slots([])]);
        for (id, slot) in [(rival, 3), (stray, 9)] {
            let reason = format!("the slots {{{slot}}} are taken, or not in this match");
            assert_eq!(sim[id].error, Some(Error::Refused(Refusal::Denied(reason))));
        }
        finish(&mut sim, 4);
    });
}

#[test]
fn an_outage_in_the_lobby_goes_to_the_hook_only_if_the_slot_that_it_chose_is_gone() {
    each_netcode(4, |settings| {
        let calls = Arc::new(AtomicUsize::new(0));
        let counter = calls.clone();
        let options = Options::new().admit(move |applicant| {
            counter.fetch_add(1, SeqCst);
            let highest = applicant.free_slots().iter().last().filter(|_| applicant.players() > 0);
            highest.map_or(Ok(()), |slot| applicant.set_slots(slot))
        });
        let mut sim = simulation(1, round_trip(60));
        let host = sim.host(Probe::default(), settings.start(Start::ByHand), options).unwrap();
        let bea = arrive(&mut sim, host, Options::new());
        let watcher = arrive(&mut sim, host, Options::new().spectate());
        for (has_rival, slot, asked) in [(false, 3, 2), (true, 2, 4)] {
            sim.partition(&[bea, watcher]);
            sim.run_for(secs(9));
            sim.heal();
            if has_rival {
                sim.cut(bea, host);
                arrive(&mut sim, host, Options::new());
                sim.heal();
            }
            sim.run_for(secs(5));
            let slots_of = |id: MachineId| {
                let peer = sim[id].session.id();
                sim[host].session.participants().find(|it| it.id == peer).map(|it| it.players)
            };
            assert_eq!([bea, watcher].map(slots_of), [Some(slots([slot])), Some(slots([]))]);
            assert_eq!(calls.load(SeqCst), asked);
        }
    });
}

#[test]
fn a_spectator_can_be_kicked_and_stays_out() {
    let (mut sim, [host]) = in_lobby(settings(Topology::Server, 2).start(Start::ByHand));
    let watcher = arrive(&mut sim, host, Options::new().spectate());
    let (id, identity) = (sim[watcher].session.id(), sim[watcher].session.identity().clone());
    sim[host].session.kick_peer(id, "spam").unwrap();
    assert_eq!(failure(&mut sim, watcher, secs(2)), Error::Kicked("spam".to_owned()));
    assert_eq!(sim[host].session.kick_peer(id, ""), Err(Error::NotHere(Who::Peer(id))));
    let again = arrive(&mut sim, host, Options::new().identity(identity));
    assert!(matches!(sim[again].error, Some(Error::Refused(Refusal::Denied(_)))));
}

#[test]
fn a_peers_address_follows_it() {
    let (mut sim, [host, guest, other]) = playing(settings(Topology::Server, 3), round_trip(60));
    let slot = player(&sim, guest);
    let before = *sim[host].session.address(slot).unwrap();
    assert_ne!(Some(&before), sim[host].session.address(player(&sim, other)));
    assert_eq!(sim[guest].session.address(Who::Host), sim[other].session.address(Who::Host));
    assert_eq!(sim[other].session.address(slot), None, "clients don't learn each other's");
    sim.change_address(guest);
    sim.run_for(secs(2));
    assert!(sim[host].session.address(slot).is_some_and(|after| *after != before));
}

#[test]
fn a_record_shows_its_inputs() {
    let (mut sim, [_, guest]) = playing(settings(Topology::Mesh, 3).start_with(2), round_trip(60));
    press(&mut sim, guest);
    sim.run_for(secs(1));
    finish(&mut sim, 2);
    let (records, slot) = (sim.records().unwrap(), player(&sim, guest));
    let presses: u8 = records.iter().map(|record| record.input_of(slot).unwrap().presses).sum();
    let sticks =
        records.iter().flat_map(|record| record.inputs()).filter(|(player, _)| *player == slot);
    let travelled: i64 = sticks.map(|(_, pad)| i64::from(pad.stick)).sum();
    assert_eq!((presses, travelled), (1, sim[guest].world.positions[slot.index()]));
    assert_eq!(records[0].input_of(Player::new(2)), None);
}
