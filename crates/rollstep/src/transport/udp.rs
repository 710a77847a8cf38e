use std::{io, net::SocketAddr};

use super::{Transport, copy_whole, sendable, socket::Socket};

/// Plain UDP. It allocates nothing per datagram.
#[derive(Debug)]
pub struct Udp {
    socket: Socket,
}

impl Udp {
    /// Listens on an address such as `localhost:7000`, `0.0.0.0:7000` for all of IPv4, or
    /// `[::]:7000` for IPv4 and IPv6. With port 0 the system picks a free one. On all
    /// addresses, it answers each peer from the one that this peer dialled.
    ///
    /// # Errors
    /// If the address is malformed, unknown or taken. The message quotes it.
    pub fn bind(address: &str) -> io::Result<Self> {
        Socket::bind(address).map(|socket| Self { socket })
    }

    /// Opens a free port to join from. It reaches IPv4, and IPv6 where the system has it.
    ///
    /// # Errors
    /// If the system has no socket to give.
    pub fn any() -> io::Result<Self> {
        Socket::any().map(|socket| Self { socket })
    }

    /// The address that this transport listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.socket.local_addr()
    }
}

impl Transport for Udp {
    type Address = SocketAddr;

    fn send(&mut self, to: &SocketAddr, datagram: &[u8]) -> io::Result<()> {
        if sendable(datagram) {
            self.socket.send(*to, datagram);
        }
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(SocketAddr, usize)>> {
        self.socket.receive(|from, datagram| Some((from, copy_whole(datagram, buffer)?)))
    }
}
