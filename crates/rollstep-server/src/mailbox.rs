//! One match's share of the port.

use std::net::SocketAddr;
use std::sync::Arc;
use std::{fmt, io};

use parking_lot::Mutex;
use rollstep::transport::Transport;

use crate::meters::{Dropped, Meters};
use crate::port::Port;

/// What may wait for one match's next update.
const MAX_DATAGRAMS: usize = 4096;
const MAX_BYTES: usize = 1 << 20;
/// Anybody who knows a match's name can send these, so they must not crowd out its players.
const MAX_HANDSHAKES: usize = 256;
/// What a burst may leave allocated.
const KEPT_DATAGRAMS: usize = 256;
const KEPT_BYTES: usize = 16 << 10;

#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    /// Each datagram's sender and length.
    datagrams: Vec<(SocketAddr, usize)>,
    handshakes: usize,
}

impl Batch {
    fn clear(&mut self) {
        self.bytes.clear();
        self.bytes.shrink_to(KEPT_BYTES);
        self.datagrams.clear();
        self.datagrams.shrink_to(KEPT_DATAGRAMS);
        self.handshakes = 0;
    }
}

#[derive(Default)]
struct Contents {
    batch: Batch,
    is_dozing: bool,
}

/// The datagrams that wait for one match.
#[derive(Default)]
pub(crate) struct Mailbox(Mutex<Contents>);

impl Mailbox {
    /// Returns whether the match must be woken for it.
    pub(crate) fn deliver(
        &self,
        from: SocketAddr,
        datagram: &[u8],
        is_handshake: bool,
    ) -> Result<bool, Dropped> {
        let Contents { batch, is_dozing } = &mut *self.0.lock();
        if batch.datagrams.len() == MAX_DATAGRAMS
            || batch.bytes.len() + datagram.len() > MAX_BYTES
            || is_handshake && batch.handshakes == MAX_HANDSHAKES
        {
            return Err(Dropped::QueueFull);
        }
        batch.bytes.extend_from_slice(datagram);
        batch.datagrams.push((from, datagram.len()));
        batch.handshakes += usize::from(is_handshake);
        Ok(std::mem::take(is_dozing))
    }

    /// Asks to be woken by the next datagram. Returns false if one is here already.
    pub(crate) fn doze(&self) -> bool {
        let mut contents = self.0.lock();
        contents.is_dozing = contents.batch.datagrams.is_empty();
        contents.is_dozing
    }
}

/// The transport of a match on a [`Server`](crate::Server).
pub struct SharedPort {
    port: Arc<Port>,
    mailbox: Arc<Mailbox>,
    meters: Arc<Meters>,
    batch: Batch,
    next_datagram: usize,
    next_byte: usize,
    /// Datagrams and bytes that the meters have yet to hear of.
    sent: (u64, u64),
}

impl SharedPort {
    pub(crate) fn new(port: Arc<Port>, mailbox: Arc<Mailbox>, meters: Arc<Meters>) -> Self {
        let batch = Batch::default();
        Self { port, mailbox, meters, batch, next_datagram: 0, next_byte: 0, sent: (0, 0) }
    }

    /// Takes what has arrived, for the next update to read. Returns whether there is anything.
    pub(crate) fn collect(&mut self) -> bool {
        self.batch.clear();
        (self.next_datagram, self.next_byte) = (0, 0);
        std::mem::swap(&mut self.batch, &mut self.mailbox.0.lock().batch);
        !self.batch.datagrams.is_empty()
    }
}

impl Transport for SharedPort {
    type Address = SocketAddr;

    fn send(&mut self, to: &SocketAddr, datagram: &[u8]) -> io::Result<()> {
        if self.port.send(*to, datagram) {
            self.sent = (self.sent.0 + 1, self.sent.1 + datagram.len() as u64);
        } else {
            self.meters.dropped(Dropped::SendFailed);
        }
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(SocketAddr, usize)>> {
        while let Some(&(from, length)) = self.batch.datagrams.get(self.next_datagram) {
            let datagram = &self.batch.bytes[self.next_byte..][..length];
            self.next_datagram += 1;
            self.next_byte += length;
            if let Some(target) = buffer.get_mut(..length) {
                target.copy_from_slice(datagram);
                return Ok(Some((from, length)));
            }
        }
        Ok(None)
    }

    fn poll(&mut self, _: std::time::Duration) -> io::Result<()> {
        let (datagrams, bytes) = std::mem::take(&mut self.sent);
        self.meters.sent.add(datagrams, bytes);
        Ok(())
    }
}

impl fmt::Debug for SharedPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedPort").field(&self.port.address()).finish()
    }
}

// Through a real port, the system's buffer and the workers' timing would decide how many wait.
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_fills_up_to_each_limit_and_handshakes_leave_room_for_players() {
        let from = SocketAddr::from(([127, 0, 0, 1], 1));
        let room = |mailbox: &Mailbox, length, is_handshake| {
            let deliver = |_: &_| mailbox.deliver(from, &vec![0; length], is_handshake).is_ok();
            (0..5000).take_while(deliver).count()
        };
        assert_eq!(room(&Mailbox::default(), 1, false), 4096);
        assert_eq!(room(&Mailbox::default(), 1024, false), 1024);
        let mailbox = Mailbox::default();
        assert_eq!((room(&mailbox, 1, true), room(&mailbox, 1, false)), (256, 4096 - 256));
    }
}
