use std::{io, net::SocketAddr, time::Instant};

use laminar::{Config, Connection, ConnectionMessenger, Packet, SocketEvent, VirtualConnection};

use super::{Transport, copy_whole, sendable, socket::Socket};

/// What follows the protocol version in laminar's header: a whole packet, unreliable, unordered.
const PLAIN_PACKET: [u8; 3] = [0, 0, 0];

/// UDP in laminar's unreliable packets, which any laminar socket can send and receive.
///
/// Laminar's other kinds of packet are dropped: Rollstep does its own resending and ordering.
#[derive(Debug)]
pub struct Laminar {
    socket: Socket,
    // A connection costs almost 2 MB and plain packets leave no state in it, so one serves every
    // peer. With one per address, strangers could use up the memory.
    connection: Box<VirtualConnection>,
    config: Config,
    /// Laminar asks for the time, but nothing about a plain packet depends on it.
    opened: Instant,
}

impl Laminar {
    /// Listens on an address such as `localhost:7000`, `0.0.0.0:7000` for all of IPv4, or
    /// `[::]:7000` for IPv4 and IPv6. With port 0 the system picks a free one.
    ///
    /// # Errors
    /// If the address is malformed, unknown or taken. The message quotes it.
    pub fn bind(address: &str) -> io::Result<Self> {
        Socket::bind(address).map(Self::over)
    }

    /// Opens a free port to join from. It reaches IPv4, and IPv6 where the system has it.
    ///
    /// # Errors
    /// If the system has no socket to give.
    pub fn any() -> io::Result<Self> {
        Socket::any().map(Self::over)
    }

    /// The address that this transport listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.socket.local_addr()
    }

    fn over(socket: Socket) -> Self {
        let (config, opened) = (Config::default(), Instant::now());
        let connection = Box::new(VirtualConnection::new(socket.local_addr(), &config, opened));
        Self { socket, connection, config, opened }
    }
}

impl Transport for Laminar {
    type Address = SocketAddr;

    fn send(&mut self, to: &SocketAddr, datagram: &[u8]) -> io::Result<()> {
        if sendable(datagram) {
            let mut outlet = Outlet { socket: &self.socket, config: &self.config };
            let packet = Packet::unreliable(*to, datagram.to_vec());
            self.connection.remote_address = *to;
            self.connection.process_event(&mut outlet, packet, self.opened);
        }
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(SocketAddr, usize)>> {
        self.socket.receive(|from, datagram| {
            if datagram.get(2..5)? != PLAIN_PACKET {
                return None;
            }
            let packets = self.connection.process_incoming(datagram, self.opened).ok()?;
            let (packet, _) = packets.into_iter().next()?;
            Some((from, copy_whole(packet.payload(), buffer)?))
        })
    }
}

/// Where laminar hands over the packets that it has framed.
struct Outlet<'a> {
    socket: &'a Socket,
    config: &'a Config,
}

impl ConnectionMessenger<SocketEvent> for Outlet<'_> {
    fn config(&self) -> &Config {
        self.config
    }

    fn send_event(&mut self, _address: &SocketAddr, _event: SocketEvent) {}

    fn send_packet(&mut self, address: &SocketAddr, payload: &[u8]) {
        self.socket.send(*address, payload);
    }
}
