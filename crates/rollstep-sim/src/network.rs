//! The virtual network.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::transport::{Conditioner, Conditions, MAX_DATAGRAM, Transport};
use serde::{Deserialize, Serialize};

use crate::MachineId;

/// Datagrams that may be on their way to one machine. More are lost, as in a full socket buffer.
const MOST_IN_FLIGHT: usize = 16_384;

/// Where a machine is on the virtual network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Address(usize);

/// What one machine has sent to another, lost or not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// How many datagrams.
    pub datagrams: u64,
    /// Their bytes, with encryption and without IP and UDP headers.
    pub bytes: u64,
}

/// One direction between two machines.
pub(crate) struct Wire {
    conditioner: Conditioner,
    seed: u64,
    pub(crate) is_cut: bool,
    pub(crate) traffic: Traffic,
}

impl Wire {
    pub(crate) fn set_conditions(&mut self, conditions: Conditions) {
        self.conditioner.set_conditions(conditions.seed(self.seed));
    }
}

struct InFlight {
    arrival: Duration,
    from: Address,
    bytes: Vec<u8>,
}

struct Port {
    address: Address,
    /// By the receiver's index.
    wires: Vec<Wire>,
    /// In order of arrival.
    inbox: VecDeque<InFlight>,
}

pub(crate) struct Network {
    pub(crate) now: Duration,
    /// Those of wires that are laid later.
    conditions: Conditions,
    rng: Rng,
    ports: Vec<Port>,
    /// Who has, or once had, each address.
    owners: Vec<MachineId>,
    spare_buffers: Vec<Vec<u8>>,
}

impl Network {
    pub(crate) fn new(rng: Rng) -> Self {
        let (ports, owners, spare_buffers) = Default::default();
        Self {
            now: Duration::ZERO,
            conditions: Conditions::new(),
            rng,
            ports,
            owners,
            spare_buffers,
        }
    }

    pub(crate) fn add_machine(&mut self) -> MachineId {
        let id = MachineId(self.ports.len());
        self.ports.push(Port { address: Address(0), wires: Vec::new(), inbox: VecDeque::new() });
        self.move_machine(id);
        for port in &mut self.ports {
            port.wires.resize_with(id.0 + 1, || {
                let seed = self.rng.next_u64();
                let conditioner = Conditioner::new(self.conditions.seed(seed));
                Wire { conditioner, seed, is_cut: false, traffic: Traffic::default() }
            });
        }
        id
    }

    /// Gives a machine a new address. What is sent to the old one is lost.
    pub(crate) fn move_machine(&mut self, id: MachineId) {
        self.ports[id.0].address = Address(self.owners.len());
        self.ports[id.0].inbox.clear();
        self.owners.push(id);
    }

    pub(crate) fn address(&self, id: MachineId) -> Address {
        self.ports[id.0].address
    }

    pub(crate) fn wire(&mut self, from: MachineId, to: MachineId) -> &mut Wire {
        &mut self.ports[from.0].wires[to.0]
    }

    pub(crate) fn wires(&mut self) -> impl Iterator<Item = &mut Wire> {
        self.ports.iter_mut().flat_map(|port| &mut port.wires)
    }

    pub(crate) fn set_conditions(&mut self, conditions: Conditions) {
        self.conditions = conditions;
        self.wires().for_each(|wire| wire.set_conditions(conditions));
    }

    fn send(&mut self, sender: MachineId, to: Address, datagram: &[u8]) {
        let Some(&receiver) = self.owners.get(to.0) else { return };
        let (from, is_current) = (self.address(sender), self.address(receiver) == to);
        let wire = self.wire(sender, receiver);
        wire.traffic.datagrams += 1;
        wire.traffic.bytes += datagram.len() as u64;
        if wire.is_cut || !is_current || datagram.len() > MAX_DATAGRAM {
            return;
        }
        for delay in wire.conditioner.delays() {
            let (arrival, inbox) = (self.now + delay, &mut self.ports[receiver.0].inbox);
            if inbox.len() < MOST_IN_FLIGHT {
                let mut bytes = self.spare_buffers.pop().unwrap_or_default();
                datagram.clone_into(&mut bytes);
                let place = inbox.partition_point(|earlier| earlier.arrival <= arrival);
                inbox.insert(place, InFlight { arrival, from, bytes });
            }
        }
    }

    fn receive(&mut self, receiver: MachineId, buffer: &mut [u8]) -> Option<(Address, usize)> {
        loop {
            let inbox = &mut self.ports[receiver.0].inbox;
            let InFlight { from, bytes, .. } =
                inbox.pop_front_if(|next| next.arrival <= self.now)?;
            let length = bytes.len();
            let copied = buffer.get_mut(..length).map(|target| target.copy_from_slice(&bytes));
            self.spare_buffers.push(bytes);
            if copied.is_some() {
                return Some((from, length));
            }
        }
    }
}

/// A machine's transport in a [`Simulation`](crate::Simulation).
pub struct Socket {
    pub(crate) network: Rc<RefCell<Network>>,
    pub(crate) machine: MachineId,
}

impl Transport for Socket {
    type Address = Address;

    fn send(&mut self, to: &Address, datagram: &[u8]) -> io::Result<()> {
        self.network.borrow_mut().send(self.machine, *to, datagram);
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(Address, usize)>> {
        Ok(self.network.borrow_mut().receive(self.machine, buffer))
    }
}
