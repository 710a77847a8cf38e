//! Matches in which each client gets only its view.

mod bytes;
mod drawing;
mod limits;
mod play;
mod secrecy;

use rollstep::transport::Conditions;
use rollstep::{Observer, Options, Settings, Status};
use rollstep_sim::{MachineId, Simulation};
use rollstep_tests::{Field, Pad};

use crate::setup::secs;

type Sim<O = ()> = Simulation<Field, O>;

/// A dedicated server and its clients, all playing. Nobody moves yet.
fn serve<const N: usize, O: Observer<Field> + Default>(
    world: &Field,
    settings: Settings,
    conditions: Conditions,
) -> (Sim<O>, MachineId, [MachineId; N]) {
    let mut sim = Sim::observed(1);
    sim.set_conditions(conditions);
    let server = sim.host(world.clone(), settings, Options::new().players(0)).unwrap();
    let clients = [(); N].map(|()| sim.join(Field::default(), server, Options::new()).unwrap());
    let plays = |sim: &mut Sim<O>| sim.running().all(|it| it.session.status() == Status::Playing);
    assert!(sim.run_until(secs(20), plays));
    sim.run_for(secs(1));
    (sim, server, clients)
}

fn move_sticks<O: Observer<Field> + Default>(sim: &mut Sim<O>) {
    sim.set_inputs(|player, tick, _| Pad::held(player, tick));
}

/// Pauses, and checks that every client comes to hold exactly its view.
#[track_caller]
fn assert_converges<O: Observer<Field> + Default>(
    sim: &mut Sim<O>,
    server: MachineId,
    seconds: u64,
) {
    sim[server].session.pause().unwrap();
    sim.run_for(secs(seconds));
    for machine in sim.running() {
        let (truth, viewer) = (&sim[server].world, machine.session.local_players());
        if !machine.session.is_host() {
            assert_eq!(
                *machine.session.entities().collect::<Vec<_>>(),
                *Vec::from_iter(truth.seen_by(viewer))
            );
            assert_eq!(machine.session.confirmed_tick(), sim[server].session.tick());
        }
    }
    sim[server].session.resume().unwrap();
}

/// Ends the match, and checks each client's world and the server's records.
#[track_caller]
fn finish<O: Observer<Field> + Default>(sim: &mut Sim<O>, server: MachineId, start: &Field) {
    sim[server].session.end().unwrap();
    assert!(sim.run_to_end(secs(20)));
    assert_eq!(sim.ids().find_map(|id| sim[id].error.clone()), None);
    for client in sim.running().filter(|it| !it.session.is_host()) {
        assert_eq!(client.world, sim[server].world.part_of(client.session.local_players()));
    }
    sim.check(start.clone()).unwrap();
}
