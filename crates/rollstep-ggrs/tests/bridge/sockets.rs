//! ggrs on our transports, over loopback.

use std::net::{SocketAddr, UdpSocket};
use std::thread;
use std::time::{Duration, Instant};

use ggrs::{GgrsEvent, P2PSession, PlayerType, SessionBuilder, SessionState, UdpNonBlockingSocket};
use rollstep::transport::{Conditioned, Conditions, Laminar, Transport, Udp};
use rollstep_ggrs::{Packed, Runner, RunnerConfig, Socket};

use crate::cross_play::{self, Race};
use crate::plain_ggrs;

const LOOPBACK: &str = "127.0.0.1:0";

/// What each of the two example programs makes of a race.
fn race_the_examples(start: Race) -> [Result<[i32; 2], String>; 2] {
    let ours = Udp::bind(LOOPBACK).unwrap();
    // ggrs's socket does not tell which port it got, so it is given one that was just free.
    let bind = |_| {
        let address = UdpSocket::bind(LOOPBACK).ok()?.local_addr().ok()?;
        Some((UdpNonBlockingSocket::bind_to_port(address.port()).ok()?, address))
    };
    let ((theirs, their_address), our_address) =
        ((0..10).find_map(bind).unwrap(), ours.local_addr());
    let plain = thread::spawn(move || plain_ggrs::play(theirs, our_address));
    let results = [cross_play::play(start, ours, their_address), plain.join().unwrap()];
    results.map(|result| result.map_err(|error| error.to_string()))
}

#[test]
fn a_rollstep_game_plays_a_program_written_with_ggrs_alone() {
    assert_eq!(race_the_examples(Race::default()), [Ok([126, 90]), Ok([126, 90])]);
}

#[test]
fn ggrs_notices_when_the_two_programs_differ() {
    let results = race_the_examples(Race { positions: [1, 0] });
    let is_desync =
        |result: &Result<_, String>| result.as_ref().is_err_and(|e| e.contains("desync"));
    assert!(results.iter().any(is_desync), "{results:?}");
}

fn session<T>(transport: T, me: usize, other: SocketAddr) -> P2PSession<RunnerConfig<i8>>
where
    T: Transport<Address = SocketAddr> + Send + Sync + 'static,
{
    SessionBuilder::new()
        .with_disconnect_timeout(Duration::from_secs(60))
        .add_player(PlayerType::Local, me)
        .and_then(|builder| builder.add_player(PlayerType::Remote(other), 1 - me))
        .and_then(|builder| builder.start_p2p_session(Socket::new(transport)))
        .unwrap()
}

/// Plays past the race's finish, with junk arriving throughout.
fn assert_a_race_finishes<T>([a, b]: [(SocketAddr, T); 2])
where
    T: Transport<Address = SocketAddr> + Send + Sync + 'static,
{
    let (stranger, victim) = (UdpSocket::bind(LOOPBACK).unwrap(), a.0);
    let mut players = [session(a.1, 0, b.0), session(b.1, 1, a.0)]
        .map(|session| (session, Runner::new(60), Race::default()));
    let deadline = Instant::now() + Duration::from_secs(30);
    while players.iter().any(|(_, runner, _)| runner.tick().get() < 110) {
        assert!(Instant::now() < deadline, "the race did not finish");
        thread::sleep(Duration::from_millis(2));
        stranger.send_to(&[0xff; 40], victim).unwrap();
        for (me, (session, runner, race)) in players.iter_mut().enumerate() {
            session.poll_remote_clients();
            if session.current_state() == SessionState::Running {
                session.add_local_input(me, 1 + me as i8).unwrap();
                runner.handle(race, session.advance_frame().unwrap()).unwrap();
            }
        }
    }
    assert_eq!(players.map(|(_, _, race)| race.positions), [[90, 180]; 2]);
}

#[test]
fn laminar_serves_as_a_ggrs_socket() {
    let transports = [(); 2].map(|()| Laminar::bind(LOOPBACK).unwrap());
    assert_a_race_finishes(transports.map(|laminar| (laminar.local_addr(), laminar)));
}

#[test]
fn a_simulated_link_serves_as_a_ggrs_socket() {
    let conditions = Conditions::new().delay(Duration::from_millis(10)).loss(0.05).duplicates(0.05);
    assert_a_race_finishes([1, 2].map(|seed| {
        let udp = Udp::bind(LOOPBACK).unwrap();
        (udp.local_addr(), Conditioned::new(udp, conditions.seed(seed)))
    }));
}

#[test]
fn input_that_fits_no_datagram_ends_in_a_time_out_and_not_in_a_stall() {
    type Huge = Packed<Vec<u8>, 1500>;
    let ports = [(); 2].map(|()| Udp::bind(LOOPBACK).unwrap());
    let addresses = ports.each_ref().map(Udp::local_addr);
    let sessions = ports.into_iter().enumerate().map(|(me, port)| {
        SessionBuilder::<RunnerConfig<Huge>>::new()
            .add_player(PlayerType::Local, me)
            .and_then(|builder| builder.add_player(PlayerType::Remote(addresses[1 - me]), 1 - me))
            .and_then(|builder| builder.start_p2p_session(Socket::new(port)))
            .unwrap()
    });
    let mut sessions: Vec<_> = sessions.collect();
    let input = Huge::new(&vec![7; 1400]).unwrap();
    let deadline = Instant::now() + Duration::from_secs(30);
    let is_end = |event| matches!(event, GgrsEvent::Disconnected { .. });
    while !sessions.iter_mut().any(|session| session.events().any(is_end)) {
        assert!(Instant::now() < deadline, "it stalled");
        thread::sleep(Duration::from_millis(10));
        for (me, session) in sessions.iter_mut().enumerate() {
            session.poll_remote_clients();
            if session.current_state() == SessionState::Running && session.current_frame() == 0 {
                session.add_local_input(me, input).unwrap();
                session.advance_frame().unwrap();
            }
        }
    }
}
