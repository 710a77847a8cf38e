//! A Rollstep transport under a ggrs session.

use std::collections::HashMap;
use std::hash::Hash;
use std::io;
use std::time::{Duration, Instant};

use ggrs::{Message, NonBlockingSocket};
use rollstep::transport::{MAX_DATAGRAM, Transport};

/// Bounds the time that a flood can take of one poll.
const DATAGRAMS_PER_POLL: usize = 4096;
/// ggrs repeats unacknowledged input every 200 ms. If that no longer fits, its small keep-alives
/// would hold a stalled match open for ever, so they are withheld for this long after each try.
const SILENCE: Duration = Duration::from_millis(500);

/// Makes any [`Transport`] a ggrs [`NonBlockingSocket`].
///
/// Over plain UDP it talks to ggrs's own `UdpNonBlockingSocket`. Nothing is encrypted. A message
/// of more than [`MAX_DATAGRAM`] bytes is dropped. ggrs has no way to hear of that or of a broken
/// transport, so both are logged, and end in its time-out.
///
/// ```
/// use rollstep::transport::{Conditioned, Conditions, Udp};
/// use rollstep_ggrs::Socket;
///
/// let lossy = Conditioned::new(Udp::bind("127.0.0.1:0")?, Conditions::new().loss(0.05));
/// let socket = Socket::new(lossy);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Socket<T: Transport> {
    transport: T,
    opened: Instant,
    buffer: Box<[u8; MAX_DATAGRAM]>,
    /// When a message to a peer was last too long.
    overflowed: HashMap<T::Address, Instant>,
    has_failed: bool,
}

impl<T: Transport<Address: Hash>> Socket<T> {
    /// Wraps `transport`, and runs it on the system's clock, as ggrs runs itself.
    pub fn new(transport: T) -> Self {
        let buffer = Box::new([0; MAX_DATAGRAM]);
        Self {
            transport,
            opened: Instant::now(),
            buffer,
            overflowed: HashMap::new(),
            has_failed: false,
        }
    }

    fn poll(&mut self) -> io::Result<()> {
        self.transport.poll(self.opened.elapsed())
    }

    fn send(&mut self, message: &Message, to: &T::Address) -> io::Result<()> {
        let mut room = &mut self.buffer[..];
        if bincode::serialize_into(&mut room, message).is_err() {
            tracing::warn!(limit = MAX_DATAGRAM, "dropped an oversize ggrs message");
            self.overflowed.insert(to.clone(), Instant::now());
        }
        if self.overflowed.get(to).is_some_and(|at| at.elapsed() < SILENCE) {
            return Ok(());
        }
        let length = MAX_DATAGRAM - room.len();
        self.transport.send(to, &self.buffer[..length])?;
        self.poll()
    }

    fn receive(&mut self, messages: &mut Vec<(T::Address, Message)>) -> io::Result<()> {
        self.poll()?;
        for _ in 0..DATAGRAMS_PER_POLL {
            let Some((from, length)) = self.transport.receive(&mut self.buffer[..])? else { break };
            match bincode::deserialize(&self.buffer[..length.min(MAX_DATAGRAM)]) {
                Ok(message) => messages.push((from, message)),
                Err(_) => tracing::trace!(?from, "dropped a datagram that is no ggrs message"),
            }
        }
        Ok(())
    }

    fn log_first_failure(&mut self, result: io::Result<()>) {
        if let Err(error) = result
            && !std::mem::replace(&mut self.has_failed, true)
        {
            tracing::error!(%error, "the transport is broken");
        }
    }
}

// `Send` and `Sync` are for ggrs's `sync-send` feature, which any crate in a build may turn on.
impl<T> NonBlockingSocket<T::Address> for Socket<T>
where
    T: Transport<Address: Hash + Send + Sync> + Send + Sync,
{
    fn send_to(&mut self, message: &Message, to: &T::Address) {
        let result = self.send(message, to);
        self.log_first_failure(result);
    }

    fn receive_all_messages(&mut self) -> Vec<(T::Address, Message)> {
        let mut messages = Vec::new();
        let result = self.receive(&mut messages);
        self.log_first_failure(result);
        messages
    }
}
