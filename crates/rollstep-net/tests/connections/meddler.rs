//! Somebody who sees every datagram, and sends changed copies from any address. The fuzz target
//! `connections` runs this too.

use crate::network::{Event, MODES, Network, Packet};
use rollstep_net::{Refusal, refuse, route};

/// An address at which nobody answers.
const NOWHERE: u32 = 1000;
const PING_SIZE: usize = 37;

/// Meddles, as `script` says, while two guests connect to a host and through it to each other.
pub(crate) fn meddle(script: &[u8]) {
    let mut script = script.iter().copied();
    let mode = usize::from(script.next().unwrap_or(0) % 4 > 0);
    let mut net = Network::star(MODES[mode], 3);
    net.cuts.extend([(1, 2), (2, 1)]);
    net.introduce(1, 2);
    // Without encryption a meddler can do as it likes, short of a panic.
    let is_encrypted = mode == 0 && cfg!(feature = "encryption");
    let (mut spoofed_bytes, mut has_answered) = (0, false);

    while let Some(choice) = script.next() {
        let mut next = || usize::from(script.next().unwrap_or(0));
        let mut packet = net.log[net.log.len() - 1 - next() % net.log.len()].clone();
        let at = next() % packet.bytes.len();
        match choice % 8 {
            0 => net.chat(10 + at as u64 * 4, &[(0, 1), (1, 0), (1, 2)]),
            1 => net.at(2).connect(0),
            2 => packet.bytes.truncate(at),
            3 => packet.bytes.resize(next() * 5, 0),
            4 => {
                // An address whose ping is forwarded to the peer has answered, as a router's does.
                has_answered |= packet.to == NOWHERE && packet.bytes.len() == PING_SIZE;
                packet.to = at as u32 % 3;
            }
            5 => {
                let written: Vec<_> = (0..next() % 32).map(|_| next() as u8).collect();
                packet.bytes.splice(at..at, written);
            }
            _ => packet.bytes[at] ^= next() as u8,
        }
        if choice & 8 != 0 {
            packet.from = NOWHERE;
            spoofed_bytes += packet.bytes.len();
        }
        route(&packet.bytes);
        let refusal = refuse(&packet.bytes, Refusal::Full);
        assert!(refusal.is_none_or(|it| it.len() <= packet.bytes.len()));
        net.deliver(&packet);
        if is_encrypted && !has_answered {
            let to_nowhere = net.log.iter().filter(|packet| packet.to == NOWHERE);
            let sent: usize = to_nowhere.map(|Packet { bytes, .. }| bytes.len()).sum();
            assert!(sent <= spoofed_bytes);
        }
    }

    if is_encrypted {
        let mut payloads = net.nodes.iter().flat_map(|node| &node.payloads);
        assert!(payloads.all(|(_, payload)| payload == b"chat"));
        let mut events = net.nodes.iter().flat_map(|node| &node.events);
        assert!(!events.any(|event| matches!(event, Event::Replaced { .. })));
        net.chat(500, &[(0, 1), (1, 0)]);
        assert!(net.talks(0, 1));
    }
}
