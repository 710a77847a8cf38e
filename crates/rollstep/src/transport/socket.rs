//! The non-blocking socket beneath both UDP transports and a server's port.

use std::{
    io::{self, ErrorKind},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
};

use socket2::{Domain, Protocol, Type};

use super::address::{canonical, resolve};
use super::wildcard::Wildcard;

/// Tried in turn, because some systems refuse a size over their limit instead of capping it.
const BUFFER_BYTES: [usize; 4] = [16 << 20, 4 << 20, 1 << 20, 256 << 10];
/// Enough for one session.
const SESSION_BUFFER_BYTES: usize = 4 << 20;
/// Longer than any valid datagram, so that one which the system cut short is seen to be too long.
const SCRATCH_BYTES: usize = 1500;
/// How much junk one call skips before it gives up, so that a flood cannot hold the caller.
const MAX_SKIPPED: usize = 4096;

/// A UDP socket that threads can share.
#[derive(Debug)]
pub struct Socket {
    socket: UdpSocket,
    local: SocketAddr,
    wildcard: Option<Box<Wildcard>>,
}

impl Socket {
    pub(super) fn bind(address: &str) -> io::Result<Self> {
        Self::bind_with_buffers(address, SESSION_BUFFER_BYTES)
    }

    /// Listens on the first of a name's addresses that works, with buffers of up to `bytes`.
    pub fn bind_with_buffers(address: &str, bytes: usize) -> io::Result<Self> {
        let mut failure = io::Error::from(ErrorKind::AddrNotAvailable);
        for candidate in resolve(address)? {
            match Self::open(candidate, bytes) {
                Ok(socket) => return Ok(socket.answering_as_dialled()),
                Err(error) => failure = error,
            }
            // Moving on to the name's next address would hide that another host is running.
            if failure.kind() == ErrorKind::AddrInUse {
                break;
            }
        }
        Err(io::Error::new(failure.kind(), format!("cannot listen on {address:?}: {failure}")))
    }

    /// The system picks the source of each datagram, so a joiner follows a change of network at once.
    pub(super) fn any() -> io::Result<Self> {
        Self::open((Ipv6Addr::UNSPECIFIED, 0).into(), SESSION_BUFFER_BYTES)
            .or_else(|_| Self::open((Ipv4Addr::UNSPECIFIED, 0).into(), SESSION_BUFFER_BYTES))
            .map_err(|error| io::Error::new(error.kind(), format!("cannot open a port: {error}")))
    }

    fn open(address: SocketAddr, buffer_bytes: usize) -> io::Result<Self> {
        let socket =
            socket2::Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
        if address.ip() == Ipv6Addr::UNSPECIFIED {
            socket.set_only_v6(false)?;
        }
        let sizes = || BUFFER_BYTES.into_iter().filter(|&size| size <= buffer_bytes);
        let receive = sizes().any(|size| socket.set_recv_buffer_size(size).is_ok());
        let send = sizes().any(|size| socket.set_send_buffer_size(size).is_ok());
        if !(receive && send) {
            tracing::debug!("the system refused larger socket buffers");
        }
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        let socket = UdpSocket::from(socket);
        Ok(Self { local: socket.local_addr()?, socket, wildcard: None })
    }

    fn answering_as_dialled(mut self) -> Self {
        if self.local.ip().is_unspecified() {
            match Wildcard::new(&self.socket) {
                Ok(wildcard) => self.wildcard = Some(Box::new(wildcard)),
                Err(error) => tracing::warn!(%error, "the system picks the address of answers"),
            }
        }
        self
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.local
    }

    /// For waiting on it, and for reading its options.
    pub fn as_std(&self) -> &UdpSocket {
        &self.socket
    }

    /// Every failure is loss: a peer can cause most kinds just by naming an odd address.
    pub(super) fn send(&self, to: SocketAddr, datagram: &[u8]) {
        if let Err(error) = self.try_send(to, datagram) {
            tracing::debug!(%to, %error, "a datagram was not sent");
        }
    }

    /// Hands one datagram to the system.
    pub fn try_send(&self, to: SocketAddr, datagram: &[u8]) -> io::Result<()> {
        let target = match canonical(to) {
            SocketAddr::V4(v4) if self.local.is_ipv6() => {
                (v4.ip().to_ipv6_mapped(), v4.port()).into()
            }
            other => other,
        };
        match &self.wildcard {
            Some(wildcard) => wildcard.send(&self.socket, target, datagram),
            None => self.socket.send_to(datagram, target).map(drop),
        }
    }

    /// Receives until `accept` takes a datagram, and returns what that made of it.
    pub fn receive<T>(
        &self,
        mut accept: impl FnMut(SocketAddr, &[u8]) -> Option<T>,
    ) -> io::Result<Option<T>> {
        let mut scratch = [0; SCRATCH_BYTES];
        for _ in 0..MAX_SKIPPED {
            let received = match &self.wildcard {
                Some(wildcard) => wildcard.receive(&self.socket, &mut scratch),
                None => self.socket.recv_from(&mut scratch),
            };
            match received {
                Ok((len, from)) => {
                    if let Some(taken) = accept(canonical(from), &scratch[..len]) {
                        return Ok(Some(taken));
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if is_passing(&error) => {}
                Err(error) => {
                    let message = format!("cannot receive on {}: {error}", self.local);
                    return Err(io::Error::new(error.kind(), message));
                }
            }
        }
        Ok(None)
    }
}

/// Whether an error concerns one peer or one moment rather than the socket.
fn is_passing(error: &io::Error) -> bool {
    // These have no `ErrorKind`.
    #[cfg(unix)]
    const CODES: [i32; 4] = [libc::EMSGSIZE, libc::ENETRESET, libc::ENOBUFS, libc::EHOSTDOWN];
    // The same four, as Winsock numbers them.
    #[cfg(not(unix))]
    const CODES: [i32; 4] = [10040, 10052, 10055, 10064];
    matches!(
        error.kind(),
        ErrorKind::ConnectionReset
            | ErrorKind::ConnectionRefused
            | ErrorKind::ConnectionAborted
            | ErrorKind::HostUnreachable
            | ErrorKind::NetworkUnreachable
            | ErrorKind::NetworkDown
            | ErrorKind::Interrupted
            | ErrorKind::OutOfMemory
            | ErrorKind::TimedOut
    ) || error.raw_os_error().is_some_and(|code| CODES.contains(&code))
}

// No test can make a real socket run out of the kernel's buffers.
#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_lack_of_buffers_is_loss_and_a_closed_socket_is_not() {
        assert!(is_passing(&io::Error::from_raw_os_error(libc::ENOBUFS)));
        assert!(!is_passing(&io::Error::from_raw_os_error(libc::EBADF)));
    }
}
