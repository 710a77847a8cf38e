//! A network in memory, with a fixed latency, independent losses and perhaps one narrow uplink. It
//! does not allocate once it is warm, and costs little beside the libraries.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::transport::{Conditioner, Conditions, MAX_DATAGRAM};

use super::LATENCY;

/// IPv4 and UDP.
const HEADER_BYTES: u64 = 28;
/// More than a match ever has on its way to one machine.
const ROOM: usize = 256;

/// Everything that was sent, whether it arrived or not.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traffic {
    pub(crate) datagrams: u64,
    pub(crate) bytes: u64,
}

struct Datagram {
    due: Duration,
    from: u8,
    bytes: Vec<u8>,
}

struct Network {
    now: Duration,
    loss: f32,
    rng: Rng,
    /// The last machine's.
    uplink: Option<Conditioner>,
    inboxes: Vec<VecDeque<Datagram>>,
    spare: Vec<Vec<u8>>,
    traffic: Traffic,
}

pub(crate) struct Link(Rc<RefCell<Network>>);

impl Link {
    pub(crate) fn new(machines: usize) -> Self {
        Self(Rc::new(RefCell::new(Network {
            now: Duration::ZERO,
            loss: 0.0,
            rng: Rng::new(1),
            uplink: None,
            inboxes: (0..machines).map(|_| VecDeque::with_capacity(ROOM)).collect(),
            spare: (0..machines * ROOM).map(|_| Vec::with_capacity(MAX_DATAGRAM)).collect(),
            traffic: Traffic::default(),
        })))
    }

    pub(crate) fn port(&self, machine: usize) -> Port {
        Port { network: self.0.clone(), address: machine as u8 }
    }

    pub(crate) fn set_time(&self, now: Duration) {
        self.0.borrow_mut().now = now;
    }

    pub(crate) fn set_loss(&self, loss: f32) {
        self.0.borrow_mut().loss = loss;
    }

    pub(crate) fn narrow(&self, kbit: u32) {
        let conditions = Conditions::new().bandwidth(kbit * 125);
        self.0.borrow_mut().uplink = Some(Conditioner::new(conditions));
    }

    pub(crate) fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut self.0.borrow_mut().traffic)
    }
}

/// One machine's end of the link.
pub(crate) struct Port {
    network: Rc<RefCell<Network>>,
    pub(crate) address: u8,
}

impl Port {
    /// Sends what `write` appends to an empty buffer.
    pub(crate) fn send_with(&self, to: u8, write: impl FnOnce(&mut Vec<u8>)) {
        let network = &mut *self.network.borrow_mut();
        let mut bytes = network.spare.pop().unwrap_or_default();
        bytes.clear();
        write(&mut bytes);
        network.traffic.datagrams += 1;
        network.traffic.bytes += HEADER_BYTES + bytes.len() as u64;
        let is_last = usize::from(self.address) + 1 == network.inboxes.len();
        let wait = match network.uplink.as_mut().filter(|_| is_last) {
            Some(uplink) => uplink.pass(network.now, bytes.len()).next(),
            None => Some(Duration::ZERO),
        };
        let is_lost = network.loss > 0.0 && network.rng.unit_f32() < network.loss;
        let Some(wait) = wait.filter(|_| !is_lost) else { return network.spare.push(bytes) };
        let datagram = Datagram { due: network.now + wait + LATENCY, from: self.address, bytes };
        let inbox = &mut network.inboxes[usize::from(to)];
        let place = inbox.iter().rposition(|earlier| earlier.due <= datagram.due);
        inbox.insert(place.map_or(0, |index| index + 1), datagram);
    }

    /// The sender of the next datagram that is due, and what `read` makes of it.
    pub(crate) fn receive_with<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Option<(u8, T)> {
        let Network { now, inboxes, spare, .. } = &mut *self.network.borrow_mut();
        let datagram = inboxes[usize::from(self.address)].pop_front_if(|next| next.due <= *now)?;
        let value = read(&datagram.bytes);
        spare.push(datagram.bytes);
        Some((datagram.from, value))
    }
}
