//! Who gets which slot in a match that continues a save.

use rollstep::determinism::Rng;
use rollstep::files::{SavedMatch, load_snapshot_from};
use rollstep::{Identity, Options, Players, Settings, Start};
use rollstep_sim::MachineId;
use rollstep_tests::Probe;

use crate::setup::*;

fn friend(number: usize) -> Options {
    Options::new().identity(Identity::from_bytes([number as u8 + 1; 32]))
}

fn save(sim: &mut Sim, id: MachineId) -> (SavedMatch, Probe) {
    let (machine, mut file, mut world) = (&mut sim[id], Vec::new(), Probe::default());
    machine.session.save_snapshot_to(&machine.world, &mut file).unwrap();
    (load_snapshot_from(&file[..], &mut world).unwrap(), world)
}

/// The first hosts, and the others arrive one by one.
fn play(settings: Settings, world: Probe, people: &[Options]) -> (Sim, Vec<MachineId>) {
    let mut sim = simulation(1, round_trip(40));
    let host = sim.host(world, settings, people[0].clone()).unwrap();
    people[1..].iter().for_each(|options| _ = arrive(&mut sim, host, options.clone()));
    await_play(&mut sim, secs(5));
    sim.run_for(secs(1));
    let ids = sim.ids().collect();
    (sim, ids)
}

/// A save in which friend n had slot n.
fn saved_by(friends: usize, settings: Settings) -> (SavedMatch, Probe) {
    let people: Vec<_> = (0..friends).map(friend).collect();
    let (mut sim, ids) = play(settings.start_with(friends), Probe::default(), &people);
    save(&mut sim, ids[1])
}

fn seats(sim: &Sim) -> Vec<Players> {
    sim.ids().map(|id| sim[id].session.local_players()).collect()
}

#[test]
fn identities_get_their_slots_whoever_hosts_and_comes_first_and_strangers_the_rest() {
    let mut rng = Rng::new(5);
    each_netcode(5, |settings| {
        let (saved, world) = saved_by(4, settings.clone());
        for _ in 0..8 {
            // Numbers from 4 up are strangers.
            let mut order: Vec<_> = (0..7).collect();
            rng.shuffle(&mut order);
            order.truncate(5);
            let people: Vec<_> = order.iter().map(|&number| friend(number)).collect();
            let (mut sim, _) = play(settings.clone().continue_from(&saved), world.clone(), &people);
            for (&number, seat) in order.iter().zip(seats(&sim)).filter(|(number, _)| **number < 4)
            {
                assert_eq!(seat, slots([number]), "in the order {order:?}");
            }
            end(&mut sim, 5);
            sim.check(world.clone()).unwrap();
        }
    });
}

#[test]
fn a_latecomer_finds_its_slot_although_a_stranger_came_before_it() {
    each_netcode(4, |settings| {
        let (saved, world) = saved_by(3, settings.clone());
        let settings = settings.continue_from(&saved).start_with(1);
        let (sim, _) = play(settings, world, &[2, 9, 1, 8].map(friend));
        assert_eq!(seats(&sim), [slots([2]), slots([3]), slots([1]), slots([0])]);
    });
}

#[test]
fn a_game_that_stores_no_identities_fills_the_saved_slots_first() {
    let (saved, world) = saved_by(2, Settings::mesh(4));
    let settings = Settings::mesh(4).start_with(2).continue_from(&saved);
    let (sim, _) = play(settings, world, &[8, 9].map(friend));
    assert_eq!(seats(&sim), [slots([0]), slots([1])]);
}

#[test]
fn a_save_remembers_those_who_left_before_it_or_missed_the_whole_match() {
    let (saved, world) = saved_by(4, Settings::server(4));
    let settings = Settings::server(4).start_with(3);
    let (mut sim, ids) =
        play(settings.clone().continue_from(&saved), world, &[0, 1, 2].map(friend));
    sim[ids[1]].session.leave();
    sim[ids[2]].crash();
    sim.run_for(secs(60));
    let (saved, world) = save(&mut sim, ids[0]);
    let (sim, _) = play(settings.continue_from(&saved), world, &[3, 2, 1].map(friend));
    assert_eq!(seats(&sim), [slots([3]), slots([2]), slots([1])]);
}

#[test]
fn a_save_that_is_loaded_in_the_lobby_moves_those_who_are_there() {
    let (saved, world) = saved_by(2, Settings::mesh(2));
    let (mut sim, settings) =
        (simulation(1, round_trip(40)), Settings::mesh(2).start(Start::ByHand));
    let host = sim.host(Probe::default(), settings.clone(), friend(1)).unwrap();
    arrive(&mut sim, host, friend(0));
    sim[host].world = world.clone();
    sim[host].session.set_settings(settings.continue_from(&saved)).unwrap();
    sim[host].session.start().unwrap();
    await_play(&mut sim, secs(3));
    assert_eq!(seats(&sim), [slots([1]), slots([0])]);
    end(&mut sim, 2);
    sim.check(world).unwrap();
}
