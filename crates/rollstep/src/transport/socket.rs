//! The non-blocking socket beneath both UDP transports.

use std::{
    io::{self, ErrorKind},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
};

use socket2::{Domain, Protocol, Type};

use super::address::{canonical, resolve};

/// Tried in turn, because some systems refuse a size over their limit instead of capping it.
const BUFFER_BYTES: [usize; 3] = [4 << 20, 1 << 20, 256 << 10];
/// Longer than any valid datagram, so that one which the system cut short is seen to be too long.
const SCRATCH_BYTES: usize = 1500;
/// How much junk one call skips before it gives up, so that a flood cannot hold the caller.
const MAX_SKIPPED: usize = 4096;

#[derive(Debug)]
pub(super) struct Socket {
    socket: UdpSocket,
    local: SocketAddr,
}

impl Socket {
    pub(super) fn bind(address: &str) -> io::Result<Self> {
        let mut failure = io::Error::from(ErrorKind::AddrNotAvailable);
        for candidate in resolve(address)? {
            match Self::open(candidate) {
                Ok(socket) => return Ok(socket),
                Err(error) => failure = error,
            }
            // Moving on to the name's next address would hide that another host is running.
            if failure.kind() == ErrorKind::AddrInUse {
                break;
            }
        }
        Err(io::Error::new(failure.kind(), format!("cannot listen on {address:?}: {failure}")))
    }

    pub(super) fn any() -> io::Result<Self> {
        Self::open((Ipv6Addr::UNSPECIFIED, 0).into())
            .or_else(|_| Self::open((Ipv4Addr::UNSPECIFIED, 0).into()))
            .map_err(|error| io::Error::new(error.kind(), format!("cannot open a port: {error}")))
    }

    fn open(address: SocketAddr) -> io::Result<Self> {
        let socket =
            socket2::Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
        if address.ip() == Ipv6Addr::UNSPECIFIED {
            socket.set_only_v6(false)?;
        }
        let receive = BUFFER_BYTES.iter().any(|&size| socket.set_recv_buffer_size(size).is_ok());
        let send = BUFFER_BYTES.iter().any(|&size| socket.set_send_buffer_size(size).is_ok());
        if !(receive && send) {
            tracing::debug!("the system refused larger socket buffers");
        }
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        let socket = UdpSocket::from(socket);
        Ok(Self { local: socket.local_addr()?, socket })
    }

    pub(super) fn local_addr(&self) -> SocketAddr {
        self.local
    }

    /// Every failure is loss: a peer can cause most kinds just by naming an odd address.
    pub(super) fn send(&self, to: SocketAddr, datagram: &[u8]) {
        let target = match canonical(to) {
            SocketAddr::V4(v4) if self.local.is_ipv6() => {
                (v4.ip().to_ipv6_mapped(), v4.port()).into()
            }
            other => other,
        };
        if let Err(error) = self.socket.send_to(datagram, target) {
            tracing::debug!(%to, %error, "a datagram was not sent");
        }
    }

    /// Receives until `accept` takes a datagram and returns its length.
    pub(super) fn receive(
        &self,
        mut accept: impl FnMut(&[u8]) -> Option<usize>,
    ) -> io::Result<Option<(SocketAddr, usize)>> {
        let mut scratch = [0; SCRATCH_BYTES];
        for _ in 0..MAX_SKIPPED {
            match self.socket.recv_from(&mut scratch) {
                Ok((len, from)) => {
                    if let Some(len) = accept(&scratch[..len]) {
                        return Ok(Some((canonical(from), len)));
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if is_passing(&error) => tracing::trace!(%error, "receiving goes on"),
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
    // WSAEMSGSIZE, WSAENETRESET and WSAENOBUFS have no `ErrorKind`.
    const WINDOWS_CODES: [i32; 3] = [10040, 10052, 10055];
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
    ) || cfg!(windows) && error.raw_os_error().is_some_and(|code| WINDOWS_CODES.contains(&code))
}
