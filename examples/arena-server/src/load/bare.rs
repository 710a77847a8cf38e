//! The yardstick: a loop that only seals, sends, receives and opens datagrams.
//!
//! They have the server's sizes, cipher and rate, and go out match by match as the server's do.

use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use aes_gcm::aead::consts::U12;
use aes_gcm::aes::Aes256Enc;
use aes_gcm::{AeadInOut, AesGcm, KeyInit};
use rollstep::transport::{MAX_DATAGRAM, Transport, Udp};
use serde::{Deserialize, Serialize};

use super::gauge::{Traffic, Usage};
use super::socket::ClientSocket;
use super::{Load, process};
use crate::Failure;

/// The client's index and a counter.
const HEADER: usize = 4;
const TAG: usize = 16;
/// The server's workers wake on the same grid.
const GRID_MICROS: u64 = 1000;
const GATHERING_LIMIT: Duration = Duration::from_secs(30);

/// Bytes in a datagram to a client and from one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Sizes {
    down: usize,
    up: usize,
}

impl Sizes {
    pub(super) fn like(server: &Usage) -> Self {
        let mean = |traffic: Traffic| {
            let bytes = traffic.bytes as f64 / traffic.datagrams as f64;
            (bytes.round() as usize).clamp(HEADER + TAG, MAX_DATAGRAM)
        };
        Self { down: mean(server.sent), up: mean(server.received) }
    }
}

/// One client's keys. They are no secret, and nor is anything that they seal.
struct Link {
    index: u16,
    counter: u16,
    sealer: AesGcm<Aes256Enc, U12>,
    opener: AesGcm<Aes256Enc, U12>,
}

impl Link {
    fn new(index: usize, is_host: bool) -> Self {
        let cipher = |is_down: bool| {
            let mut key = [u8::from(is_down); 32];
            key[..8].copy_from_slice(&(index as u64).to_le_bytes());
            AesGcm::new(&key.into())
        };
        Self { index: index as u16, counter: 0, sealer: cipher(is_host), opener: cipher(!is_host) }
    }

    fn seal(&mut self, datagram: &mut [u8]) {
        self.counter = self.counter.wrapping_add(1);
        let (header, body, tag) = split(datagram).expect("sizes are clamped");
        header[..2].copy_from_slice(&self.index.to_le_bytes());
        header[2..].copy_from_slice(&self.counter.to_le_bytes());
        let sealed = self.sealer.encrypt_inout_detached(&nonce(header).into(), header, body.into());
        *tag = sealed.expect("the body is short").into();
    }

    fn open(&self, datagram: &mut [u8]) -> bool {
        split(datagram).is_some_and(|(header, body, tag)| {
            let (nonce, tag) = (nonce(header).into(), (*tag).into());
            self.opener.decrypt_inout_detached(&nonce, header, body.into(), &tag).is_ok()
        })
    }
}

fn split(datagram: &mut [u8]) -> Option<(&mut [u8; HEADER], &mut [u8], &mut [u8; TAG])> {
    let (header, rest) = datagram.split_first_chunk_mut()?;
    let (body, tag) = rest.split_last_chunk_mut()?;
    Some((header, body, tag))
}

fn nonce(header: &[u8; HEADER]) -> [u8; 12] {
    std::array::from_fn(|index| header.get(index).copied().unwrap_or(0))
}

/// For ever yields the clients of the next match when its turn is due, and whether it slept for it.
fn turns(load: Load) -> impl Iterator<Item = (std::ops::Range<usize>, bool)> {
    let (epoch, matches) = (Instant::now(), load.matches());
    (0..).map(move |turn: usize| {
        let due = (1_000_000 * turn as u64).div_ceil(matches as u64 * u64::from(load.send_rate));
        let wait = Duration::from_micros(due.next_multiple_of(GRID_MICROS));
        let wait = wait.saturating_sub(epoch.elapsed());
        std::thread::sleep(wait);
        let first = turn % matches * load.players;
        (first..first + load.players_in(turn % matches), first == 0 || !wait.is_zero())
    })
}

pub(super) fn run_host(load: Load, sizes: Sizes) -> Result<Usage, Failure> {
    let mut socket = Udp::bind("127.0.0.1:0")?;
    let mut links: Vec<_> = (0..load.clients).map(|index| (Link::new(index, true), None)).collect();
    process::tell(&socket.local_addr())?;
    let (mut sent, mut received) = (Traffic::default(), Traffic::default());
    let (mut buffer, mut unheard) = ([0; MAX_DATAGRAM], load.clients);
    let (mut start, mut end) = (None, Instant::now() + GATHERING_LIMIT);
    for (clients, should_receive) in turns(load) {
        while should_receive && let Some((from, length)) = socket.receive(&mut buffer)? {
            let index = usize::from(u16::from_le_bytes([buffer[0], buffer[1]]));
            if let Some((link, address)) = links.get_mut(index)
                && link.open(&mut buffer[..length])
            {
                unheard -= usize::from(address.replace(from).is_none());
                received.count(length);
            }
        }
        for (link, address) in &mut links[clients] {
            let Some(address) = address else { continue };
            link.seal(&mut buffer[..sizes.down]);
            socket.send(address, &buffer[..sizes.down])?;
            sent.count(sizes.down);
        }
        if unheard == 0 && start.is_none() {
            start = Some(Usage::now(sent, received));
            end = Instant::now() + Duration::from_secs(load.seconds.into());
        }
        if Instant::now() >= end {
            break;
        }
    }
    let start =
        start.ok_or_else(|| io::Error::other("the bare loop's clients did not all come"))?;
    Ok(Usage::now(sent, received).since(start))
}

/// Runs until the process is ended.
pub(super) fn run_clients(load: Load, sizes: Sizes, host: SocketAddr) -> Result<(), Failure> {
    let client = |index| Ok((Link::new(index, false), ClientSocket::to(host)?));
    let mut links = (0..load.clients).map(client).collect::<io::Result<Vec<_>>>()?;
    let mut buffer = [0; MAX_DATAGRAM];
    for (clients, _) in turns(load) {
        for (link, socket) in &mut links[clients] {
            while let Some((_, length)) = socket.receive(&mut buffer)? {
                link.open(&mut buffer[..length]);
            }
            link.seal(&mut buffer[..sizes.up]);
            socket.send(&host, &buffer[..sizes.up])?;
        }
    }
    Ok(())
}
