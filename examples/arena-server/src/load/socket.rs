//! A client's socket, for the bots and the bare loop alike.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};

use rollstep::transport::Transport;

/// It is connected, which spares the clients' core a search for the route of each datagram.
pub(super) struct ClientSocket {
    socket: UdpSocket,
    host: SocketAddr,
}

impl ClientSocket {
    pub(super) fn to(host: SocketAddr) -> io::Result<Self> {
        let socket = UdpSocket::bind("127.0.0.1:0")?;
        socket.connect(host)?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, host })
    }
}

impl Transport for ClientSocket {
    type Address = SocketAddr;

    fn send(&mut self, _: &SocketAddr, datagram: &[u8]) -> io::Result<()> {
        unless_passing(self.socket.send(datagram)).map(drop)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(SocketAddr, usize)>> {
        Ok(unless_passing(self.socket.recv(buffer))?.map(|length| (self.host, length)))
    }
}

/// A connected socket is also told when the host has closed its port, which a session finds out anyway.
fn unless_passing(result: io::Result<usize>) -> io::Result<Option<usize>> {
    use ErrorKind::{ConnectionRefused, ConnectionReset, WouldBlock};
    match result {
        Err(error) if matches!(error.kind(), WouldBlock | ConnectionRefused | ConnectionReset) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}
