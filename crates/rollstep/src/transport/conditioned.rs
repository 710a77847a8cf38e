use std::{collections::BTreeMap, io, time::Duration};

use super::{Conditioner, Conditions, MAX_DATAGRAM, Transport, copy_whole, sendable};

/// The most datagrams held back in one direction.
const MAX_HELD: usize = 8192;

/// Adds delay, jitter, loss, duplicates, reordering and a bandwidth to another transport. All
/// peers share that bandwidth, as they share a machine's way to the internet.
///
/// Its clock is the time given to [`Transport::poll`], so a delay ends at the next poll. It holds
/// up to 8,192 datagrams in each direction and loses any more.
#[derive(Debug)]
pub struct Conditioned<T: Transport> {
    inner: T,
    now: Duration,
    outgoing: Lane<T::Address>,
    incoming: Lane<T::Address>,
}

impl<T: Transport> Conditioned<T> {
    /// Wraps `inner`.
    pub fn new(inner: T, conditions: Conditions) -> Self {
        let (outgoing, incoming) = (Lane::new(conditions), Lane::new(reverse(conditions)));
        Self { inner, now: Duration::ZERO, outgoing, incoming }
    }

    /// The conditions in force.
    pub fn conditions(&self) -> Conditions {
        self.outgoing.conditioner.conditions()
    }

    /// Changes the conditions. Datagrams that are on their way keep their times.
    pub fn set_conditions(&mut self, conditions: Conditions) {
        self.outgoing.conditioner.set_conditions(conditions);
        self.incoming.conditioner.set_conditions(reverse(conditions));
    }

    /// The wrapped transport.
    pub fn inner(&self) -> &T {
        &self.inner
    }

    /// The wrapped transport. What is sent or received through it skips the conditions.
    pub fn inner_mut(&mut self) -> &mut T {
        &mut self.inner
    }

    fn send_due(&mut self) -> io::Result<()> {
        while let Some((to, datagram)) = self.outgoing.pop_due(self.now) {
            self.inner.send(&to, &datagram)?;
        }
        Ok(())
    }
}

/// Another seed keeps the two directions from losing datagrams in step.
fn reverse(conditions: Conditions) -> Conditions {
    if conditions.both_directions { conditions.seed(!conditions.seed) } else { Conditions::new() }
}

impl<T: Transport> Transport for Conditioned<T> {
    type Address = T::Address;

    fn send(&mut self, to: &T::Address, datagram: &[u8]) -> io::Result<()> {
        if sendable(datagram) {
            self.outgoing.push(self.now, to, datagram);
        }
        self.send_due()
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(T::Address, usize)>> {
        let mut scratch = [0; MAX_DATAGRAM];
        for _ in 0..MAX_HELD {
            while let Some((from, datagram)) = self.incoming.pop_due(self.now) {
                if let Some(len) = copy_whole(&datagram, buffer) {
                    return Ok(Some((from, len)));
                }
            }
            let Some((from, len)) = self.inner.receive(&mut scratch)? else { break };
            self.incoming.push(self.now, &from, &scratch[..len]);
        }
        Ok(None)
    }

    fn poll(&mut self, now: Duration) -> io::Result<()> {
        self.now = now;
        self.send_due()?;
        self.inner.poll(now)
    }

    fn max_datagram(&self) -> usize {
        self.inner.max_datagram()
    }

    fn is_relayed(&self, peer: &T::Address) -> bool {
        self.inner.is_relayed(peer)
    }
}

#[derive(Debug)]
struct Lane<A> {
    conditioner: Conditioner,
    /// By the time due, then in order of arrival.
    held: BTreeMap<(Duration, u64), (A, Vec<u8>)>,
    count: u64,
}

impl<A: Clone> Lane<A> {
    fn new(conditions: Conditions) -> Self {
        Self { conditioner: Conditioner::new(conditions), held: BTreeMap::new(), count: 0 }
    }

    fn push(&mut self, now: Duration, address: &A, datagram: &[u8]) {
        for delay in self.conditioner.pass(now, datagram.len()).take(MAX_HELD - self.held.len()) {
            self.count += 1;
            let key = (now.saturating_add(delay), self.count);
            self.held.insert(key, (address.clone(), datagram.to_vec()));
        }
    }

    fn pop_due(&mut self, now: Duration) -> Option<(A, Vec<u8>)> {
        self.held.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }
}
