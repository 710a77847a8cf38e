//! The one socket, which all threads use at once.

use std::io::{self, ErrorKind};
use std::net::{Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use socket2::{Domain, Protocol, Socket, Type};

/// Tried in turn, because some systems refuse a size over their limit instead of capping it.
const BUFFER_BYTES: [usize; 4] = [16 << 20, 4 << 20, 1 << 20, 256 << 10];
/// With less, a few milliseconds' delay loses datagrams from a thousand clients.
const ADVISED_BUFFER_BYTES: usize = 2 << 20;

pub(crate) struct Port {
    socket: UdpSocket,
    address: SocketAddr,
}

impl Port {
    pub(crate) fn bind(address: &str) -> io::Result<Self> {
        Self::open(rollstep::transport::resolve(address)?[0]).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on {address:?}: {error}"))
        })
    }

    fn open(address: SocketAddr) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
        if address.ip() == Ipv6Addr::UNSPECIFIED {
            socket.set_only_v6(false)?;
        }
        let _ = BUFFER_BYTES.iter().any(|&size| socket.set_send_buffer_size(size).is_ok());
        let _ = BUFFER_BYTES.iter().any(|&size| socket.set_recv_buffer_size(size).is_ok());
        let bytes = socket.recv_buffer_size()?;
        if bytes < ADVISED_BUFFER_BYTES {
            tracing::warn!(bytes, "the receive buffer is small: on Linux, raise net.core.rmem_max");
        }
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        let socket = UdpSocket::from(socket);
        Ok(Self { address: socket.local_addr()?, socket })
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    /// Returns whether the system took the datagram.
    pub(crate) fn send(&self, to: SocketAddr, datagram: &[u8]) -> bool {
        let sent = self.socket.send_to(datagram, to);
        sent.inspect_err(|error| tracing::debug!(%to, %error, "a datagram was not sent")).is_ok()
    }

    /// Hands over up to `limit` datagrams, and returns whether that left none waiting.
    pub(crate) fn receive(&self, limit: usize, mut take: impl FnMut(SocketAddr, &[u8])) -> bool {
        // Longer than any valid datagram, so that one which was cut short is seen to be too long.
        let mut buffer = [0; 1500];
        for _ in 0..limit {
            match self.socket.recv_from(&mut buffer) {
                Ok((length, from)) => take(from, &buffer[..length]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return true,
                // Some systems report here that an earlier datagram did not arrive.
                Err(error) => tracing::trace!(%error, "receiving goes on"),
            }
        }
        false
    }

    /// Sleeps until a datagram is waiting, or for `timeout` at most.
    pub(crate) fn wait(&self, timeout: Duration) {
        let timeout = Timespec::try_from(timeout).unwrap_or_default();
        // An interruption only ends the wait early.
        let _ = poll(&mut [PollFd::new(&self.socket, PollFlags::IN)], Some(&timeout));
    }
}
