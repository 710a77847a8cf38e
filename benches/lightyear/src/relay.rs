//! Stands between one client and the server, so that neither library counts its own bytes.

use std::collections::VecDeque;
use std::net::{SocketAddr, UdpSocket};

pub struct Relay {
    socket: UdpSocket,
    server: SocketAddr,
    client: Option<SocketAddr>,
    delay_ticks: usize,
    /// Each datagram with the tick on which it is due and its destination.
    queue: VecDeque<(usize, SocketAddr, Vec<u8>)>,
}

impl Relay {
    pub fn new(server: SocketAddr, delay_ticks: usize) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_nonblocking(true).unwrap();
        Self { socket, server, client: None, delay_ticks, queue: VecDeque::new() }
    }

    pub fn address(&self) -> SocketAddr {
        self.socket.local_addr().unwrap()
    }

    /// Passes on what is due, and returns how many bytes have newly come from the server.
    pub fn forward(&mut self, tick: usize) -> usize {
        let (mut buffer, mut bytes) = ([0; 2048], 0);
        while let Ok((length, from)) = self.socket.recv_from(&mut buffer) {
            let to = if from == self.server {
                bytes += length;
                self.client.expect("the client speaks first")
            } else {
                self.client = Some(from);
                self.server
            };
            self.queue.push_back((tick + self.delay_ticks, to, buffer[..length].to_vec()));
        }
        while let Some((_, to, datagram)) = self.queue.pop_front_if(|(due, ..)| *due <= tick) {
            self.socket.send_to(&datagram, to).unwrap();
        }
        bytes
    }
}
