//! The limits of a `Runner`'s steps and of a `Socket`, each at its edge.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use ggrs::{GgrsRequest, InputStatus, Message, NonBlockingSocket};
use rollstep::transport::Transport;
use rollstep::{Game, Step};
use rollstep_ggrs::{Error, Packed, Runner, RunnerConfig, Socket};
use serde::{Deserialize, Serialize};

/// Counts the letters in its last step's inputs.
#[derive(Clone, Serialize, Deserialize)]
struct Letters(usize);

impl Game for Letters {
    type Input = String;

    fn step(&mut self, step: &mut Step<Self>) {
        self.0 = step.inputs().map(|(_, text)| text.len()).sum();
    }
}

#[test]
fn a_runner_takes_64_players_with_inputs_of_64_bytes() {
    let step = |players, letters| {
        let input = Packed::<String, 100>::new(&"x".repeat(letters)).unwrap();
        let inputs = vec![(input, InputStatus::Confirmed); players];
        let (request, mut world) = (GgrsRequest::AdvanceFrame { inputs }, Letters(0));
        Runner::new(60).handle::<RunnerConfig<_>>(&mut world, vec![request]).map(|()| world.0)
    };
    // A string's length takes one byte more.
    assert_eq!(step(64, 63).unwrap(), 64 * 63);
    assert!(matches!(step(65, 63), Err(Error::TooManyPlayers { players: 65, .. })));
    assert!(matches!(step(64, 64), Err(Error::Input(rollstep::Error::InputTooLarge))));
}

/// Counts the bytes that it sends, and has a datagram waiting as often as it is asked.
#[derive(Default)]
struct Flood(Arc<AtomicUsize>);

impl Transport for Flood {
    type Address = u8;

    fn send(&mut self, _: &u8, datagram: &[u8]) -> io::Result<()> {
        self.0.fetch_add(datagram.len(), SeqCst);
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(u8, usize)>> {
        buffer[..50].copy_from_slice(&message_bytes(50));
        Ok(Some((0, 50)))
    }
}

/// A message of input that takes `length` bytes. ggrs keeps its fields private.
fn message_bytes(length: usize) -> Vec<u8> {
    let (magic, kind, statuses, frames) = (1_u16, 2_u32, [0_u8; 0].as_slice(), [0_i32; 2]);
    bincode::serialize(&(magic, kind, statuses, false, frames, vec![0_u8; length - 31])).unwrap()
}

#[test]
fn a_message_may_have_1200_bytes_and_a_longer_one_silences_its_peer_for_half_a_second() {
    let sent = Arc::new(AtomicUsize::new(0));
    let mut socket = Socket::new(Flood(sent.clone()));
    let mut send = |length, to| {
        socket.send_to(&bincode::deserialize::<Message>(&message_bytes(length)).unwrap(), &to);
        sent.swap(0, SeqCst)
    };
    let began = Instant::now();
    assert_eq!([send(1200, 1), send(1201, 1), send(50, 2)], [1200, 0, 50]);
    assert!(send(50, 1) == 0 || began.elapsed() >= Duration::from_millis(500));
    std::thread::sleep(Duration::from_millis(500));
    assert_eq!(send(50, 1), 50);
}

#[test]
fn a_poll_reads_4096_datagrams() {
    assert_eq!(Socket::new(Flood::default()).receive_all_messages().len(), 4096);
}
