//! Lets a socket on `0.0.0.0` or `[::]` answer each peer from the address that it dialled.
//!
//! The system would pick the first address of the route back, and the peer's NAT would drop that.

use std::io::{self, ErrorKind, IoSliceMut};
use std::net::{SocketAddr, UdpSocket};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use std::{fmt, slice};

use quinn_udp::{RecvMeta, Transmit, UdpSocketState};

use super::address::canonical;
use super::dialled::Dialled;

/// `quinn_udp` lets Linux join a burst from one sender into a batch of up to this size.
const BATCH_BYTES: usize = 1 << 16;

pub(super) struct Wildcard {
    state: UdpSocketState,
    batch: Mutex<Batch>,
    dialled: Mutex<Dialled>,
}

struct Batch {
    bytes: Vec<u8>,
    meta: RecvMeta,
    unread: Range<usize>,
}

impl Wildcard {
    pub(super) fn new(socket: &UdpSocket) -> io::Result<Self> {
        let batch = Batch { bytes: vec![0; BATCH_BYTES], meta: RecvMeta::default(), unread: 0..0 };
        Ok(Self {
            state: UdpSocketState::new(socket.into())?,
            batch: Mutex::new(batch),
            dialled: Mutex::new(Dialled::new(Instant::now())),
        })
    }

    pub(super) fn send(&self, socket: &UdpSocket, to: SocketAddr, bytes: &[u8]) -> io::Result<()> {
        let src_ip = lock(&self.dialled).by(canonical(to), Instant::now());
        if src_ip.is_some() {
            let transmit = Transmit {
                destination: to,
                ecn: None,
                contents: bytes,
                segment_size: None,
                src_ip,
            };
            match self.state.try_send(socket.into(), &transmit) {
                // The machine has lost that address, or it was a broadcast's.
                Err(error) if error.kind() != ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
        socket.send_to(bytes, to).map(drop)
    }

    /// Like [`UdpSocket::recv_from`] on Unix, it cuts a datagram that is longer than `buffer`.
    pub(super) fn receive(
        &self,
        socket: &UdpSocket,
        buffer: &mut [u8],
    ) -> io::Result<(usize, SocketAddr)> {
        let Batch { bytes, meta, unread } = &mut *lock(&self.batch);
        if unread.start == unread.end {
            self.state.recv(socket.into(), &mut [IoSliceMut::new(bytes)], slice::from_mut(meta))?;
            *unread = 0..meta.len;
            if let Some(local) = meta.dst_ip {
                lock(&self.dialled).note(canonical(meta.addr), local, Instant::now());
            }
        }
        let datagram = &bytes[unread.start..unread.end.min(unread.start + meta.stride)];
        unread.start += datagram.len();
        let length = datagram.len().min(buffer.len());
        buffer[..length].copy_from_slice(&datagram[..length]);
        Ok((length, meta.addr))
    }
}

impl fmt::Debug for Wildcard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wildcard").finish_non_exhaustive()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
