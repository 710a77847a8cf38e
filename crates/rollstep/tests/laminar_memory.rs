//! Alone in its process, because it measures the process's memory.
#![cfg(all(feature = "laminar", target_os = "linux"))]

use std::{
    net::{SocketAddr, UdpSocket},
    time::{Duration, Instant},
};

use rollstep::transport::{Laminar, MAX_DATAGRAM, Transport};

fn resident_kb() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmRSS")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

/// Returns how many datagrams it answered.
fn echo(host: &mut Laminar) -> usize {
    let (mut buffer, mut count) = ([0; MAX_DATAGRAM], 0);
    while let Some((from, len)) = host.receive(&mut buffer).unwrap() {
        host.send(&from, &buffer[..len]).unwrap();
        count += 1;
    }
    count
}

/// The header of a real packet.
fn laminar_header() -> [u8; 5] {
    let tap = UdpSocket::bind("127.0.0.1:0").unwrap();
    tap.set_read_timeout(Some(Duration::from_secs(5))).unwrap();
    Laminar::bind("127.0.0.1:0").unwrap().send(&tap.local_addr().unwrap(), b"").unwrap();
    let mut header = [0; 5];
    tap.recv(&mut header).unwrap();
    header
}

fn ask(player: &mut laminar::Socket, host: &mut Laminar, at: SocketAddr) -> Option<Vec<u8>> {
    player.send(laminar::Packet::unreliable(at, b"join".to_vec())).unwrap();
    (0..5000).find_map(|_| {
        echo(host);
        player.manual_poll(Instant::now());
        std::thread::sleep(Duration::from_millis(1));
        match player.recv()? {
            laminar::SocketEvent::Packet(packet) => Some(packet.payload().to_vec()),
            _ => None,
        }
    })
}

#[test]
fn junk_from_many_ports_costs_little_memory_and_a_stock_laminar_socket_still_gets_through() {
    let mut host = Laminar::bind("127.0.0.1:0").unwrap();
    let at = host.local_addr();
    let header = laminar_header();
    let strangers: Vec<_> = (0..500).map(|_| UdpSocket::bind("127.0.0.1:0").unwrap()).collect();
    let before = resident_kb();
    let mut answered = 0;
    for round in 0..200u8 {
        let mut junk = [round; 300];
        junk[..5].copy_from_slice(&header);
        if round % 2 == 1 {
            // Reliable, ordered and fragmented packets, which laminar would keep.
            junk[2..5].copy_from_slice(&[round / 2 % 2, 1, round / 4 % 3]);
        }
        for stranger in &strangers {
            stranger.send_to(&junk, at).unwrap();
            answered += echo(&mut host);
        }
    }
    let grown_kb = resident_kb().saturating_sub(before);
    println!("grew by {grown_kb} KB");
    assert!((45_000..=50_000).contains(&answered), "answered {answered}");
    assert!(grown_kb < 10_000);
    let mut player = laminar::Socket::bind("127.0.0.1:0").unwrap();
    assert_eq!(ask(&mut player, &mut host, at).as_deref(), Some(&b"join"[..]));
}
