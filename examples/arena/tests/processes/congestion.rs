//! A match through a relay whose bandwidth drops.

use std::net::SocketAddr;
use std::sync::mpsc::{Sender, TryRecvError, channel};
use std::thread;
use std::time::{Duration, Instant};

use rollstep::transport::{Conditioned, Conditions, MAX_DATAGRAM, Transport, Udp};

use super::{Process, agree};

/// Stands between `host` and one guest, under the conditions last sent, until the sender is dropped.
fn relay(host: SocketAddr) -> (SocketAddr, Sender<Conditions>) {
    let socket = Udp::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr();
    let (sender, changes) = channel();
    thread::spawn(move || {
        let mut link = Conditioned::new(socket, Conditions::new());
        let (start, mut guest, mut buffer) = (Instant::now(), host, [0; MAX_DATAGRAM]);
        loop {
            match changes.try_recv() {
                Ok(conditions) => link.set_conditions(conditions),
                Err(TryRecvError::Empty) => thread::sleep(Duration::from_millis(1)),
                Err(TryRecvError::Disconnected) => return,
            }
            link.poll(start.elapsed()).unwrap();
            while let Some((from, length)) = link.receive(&mut buffer).unwrap() {
                guest = if from == host { guest } else { from };
                link.send(if from == host { &guest } else { &host }, &buffer[..length]).unwrap();
            }
        }
    });
    (address, sender)
}

#[test]
fn a_match_backs_off_on_a_narrow_link_and_recovers() {
    let (host, address) = Process::host("--ticks 1200");
    let (address, link) = relay(address.parse().unwrap());
    let mut guest = Process::join(&address.to_string(), "");
    guest.wait_for("joined");
    // About half of what the two directions take together.
    link.send(Conditions::new().bandwidth(5000)).unwrap();
    guest.wait_for("is congested");
    thread::sleep(Duration::from_secs(3));
    link.send(Conditions::new()).unwrap();
    guest.wait_for("is clear again");
    assert!(!guest.log.contains("cut off"), "{}", guest.log);
    agree(1200, [host, guest]);
}
