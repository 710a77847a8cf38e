use std::time::Duration;

use rollstep::transport::{MAX_DATAGRAM, Transport};
use rollstep::{Event, LeaveReason, Options, Settings, Status, Target};
use rollstep_iroh::{Address, Invite, Iroh};

use crate::support::*;

#[test]
fn players_and_spectators_join_at_the_start_or_late() {
    let server = RelayServer::start();
    for settings in [Settings::mesh(3), Settings::server(3)] {
        let mut machines = playing_pair(&server, settings.start_with(2));
        let invite = machines[0].invite();
        machines.push(Machine::join(&invite, Options::new()));
        machines.push(Machine::join(&invite, Options::new().spectate()));
        run_until(&mut machines, |it| it.is_playing_with(3));
        finish(&mut machines);
    }
}

#[test]
fn a_restarted_guest_gets_its_slot_back_from_a_new_address() {
    let server = RelayServer::start();
    let mut machines = playing_pair(&server, Settings::server(2));
    let invite = machines[0].invite();
    let crashed = machines.remove(1);
    machines
        .push(Machine::join(&invite, Options::new().identity(crashed.session.identity().clone())));
    run_until(&mut machines, |it| it.is_playing_with(2));
    assert_eq!(machines[1].session.local_players(), crashed.session.local_players());
    finish(&mut machines);
}

#[test]
fn a_mesh_outlives_its_host_and_any_player_can_invite() {
    let server = RelayServer::start();
    let mut machines = vec![Machine::host(&server.relay(), Settings::mesh(4).start_with(3))];
    let invite = machines[0].invite();
    machines.extend([(); 2].map(|()| Machine::join(&invite, Options::new())));
    run_until(&mut machines, |it| it.is_playing_with(3));
    let _frozen = machines.remove(0);
    run_until(&mut machines, |it| it.is_playing_with(2));
    let invite = machines.iter().find(|it| !it.session.is_host()).unwrap().invite();
    machines.push(Machine::join(&invite, Options::new()));
    run_until(&mut machines, |it| it.is_playing_with(3));
    finish(&mut machines);
}

#[test]
fn the_goodbye_of_a_dropped_session_arrives() {
    let server = RelayServer::start();
    let mut machines = playing_pair(&server, Settings::server(2));
    machines.pop();
    run_until(&mut machines, |it| it.is_playing_with(1));
    finish(&mut machines);
    let reason = machines[0].session.events().find_map(|event| match event {
        Event::Left { reason, .. } => Some(reason),
        _ => None,
    });
    assert_eq!(reason, Some(LeaveReason::Goodbye));
}

#[test]
fn a_match_on_direct_paths_outlives_its_relay() {
    let server = RelayServer::start();
    let mut machines = vec![Machine::host(&server.relay(), Settings::mesh(2))];
    assert!(!machines[0].session.transport().is_online());
    machines.push(Machine::join(&machines[0].invite(), Options::new()));
    run_until(&mut machines, |it| it.is_playing_with(2) && it.session.transport().is_online());
    run_until(&mut machines, |it| it.session.peers().all(|peer| !peer.is_relayed));
    drop(server);
    run_until(&mut machines, |it| !it.session.transport().is_online());
    assert_eq!(machines[1].session.status(), Status::Playing);
    finish(&mut machines);
}

#[test]
fn a_new_connection_carries_the_largest_datagram() {
    let server = RelayServer::start();
    let mut host = Machine::host(&server.relay(), Settings::mesh(2));
    let invite: Invite = host.invite().parse().unwrap();
    let mut guest = Iroh::open(invite.relay()).unwrap();
    let (to, largest): (Vec<Address>, _) = ((&invite).addresses().unwrap(), guest.max_datagram());
    let (host, mut buffer) = (host.session.transport_mut(), [0; MAX_DATAGRAM]);
    let received = (0..5000).find_map(|_| {
        guest.poll(Duration::ZERO).and(host.poll(Duration::ZERO)).unwrap();
        guest.send(&to[0], &vec![7; largest]).unwrap();
        guest.send(&to[0], &vec![8; largest + 1]).unwrap();
        std::thread::sleep(Duration::from_millis(4));
        host.receive(&mut buffer).unwrap()
    });
    assert_eq!(buffer[..received.unwrap().1], vec![7; largest]);
}
