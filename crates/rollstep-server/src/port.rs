//! The one socket, which all threads use at once.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use rollstep::__private::Socket;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::sockopt::socket_recv_buffer_size;

use crate::log::shielded;

const BUFFER_BYTES: usize = 16 << 20;
/// With less, a few milliseconds' delay loses datagrams from a thousand clients.
const ADVISED_BUFFER_BYTES: usize = 2 << 20;

pub(crate) struct Port(Socket);

impl Port {
    pub(crate) fn bind(address: &str) -> io::Result<Self> {
        let socket = Socket::bind_with_buffers(address, BUFFER_BYTES)?;
        let bytes = socket_recv_buffer_size(socket.as_std())?;
        if bytes < ADVISED_BUFFER_BYTES {
            const ADVICE: &str = "on Linux, raise net.core.rmem_max";
            shielded(|| tracing::warn!(bytes, "the receive buffer is small: {ADVICE}"));
        }
        Ok(Self(socket))
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.0.local_addr()
    }

    /// Returns whether the system took the datagram.
    pub(crate) fn send(&self, to: SocketAddr, datagram: &[u8]) -> bool {
        let Err(error) = self.0.try_send(to, datagram) else { return true };
        shielded(|| tracing::debug!(%to, %error, "a datagram was not sent"));
        false
    }

    /// Hands over up to `limit` datagrams, and returns whether that left none waiting.
    pub(crate) fn receive(&self, limit: usize, mut take: impl FnMut(SocketAddr, &[u8])) -> bool {
        for _ in 0..limit {
            let received = self.0.receive(|from, datagram| {
                take(from, datagram);
                Some(())
            });
            match received {
                Ok(Some(())) => {}
                Ok(None) => return true,
                // Giving up would end every match, and the next try may work.
                Err(error) => shielded(|| tracing::trace!(%error, "receiving goes on")),
            }
        }
        false
    }

    /// Sleeps until a datagram is waiting, or for `timeout` at most.
    pub(crate) fn wait(&self, timeout: Duration) {
        let timeout = Timespec::try_from(timeout).unwrap_or_default();
        // An interruption only ends the wait early.
        let _ = poll(&mut [PollFd::new(self.0.as_std(), PollFlags::IN)], Some(&timeout));
    }
}
