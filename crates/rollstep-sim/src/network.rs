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

/// One direction of a machine's own way to the internet, which all its wires go through.
pub(crate) struct Access {
    conditioner: Conditioner,
    seed: u64,
    /// Nothing passes before this time.
    pub(crate) stalled_until: Duration,
}

impl Access {
    fn new(seed: u64) -> Self {
        let conditioner = Conditioner::new(Conditions::new().seed(seed));
        Self { conditioner, seed, stalled_until: Duration::ZERO }
    }

    pub(crate) fn set_conditions(&mut self, conditions: Conditions) {
        self.conditioner.set_conditions(conditions.seed(self.seed));
    }

    /// When each copy of a datagram has passed.
    fn pass(&mut self, now: Duration, length: usize) -> impl Iterator<Item = Duration> + use<> {
        let start = now.max(self.stalled_until);
        self.conditioner.pass(start, length).map(move |delay| start + delay)
    }
}

struct InFlight {
    /// When it leaves the sender's uplink.
    departure: Duration,
    arrival: Duration,
    is_past_downlink: bool,
    from: Address,
    bytes: Vec<u8>,
}

struct Port {
    address: Address,
    /// `None` while they are perfect.
    uplink: Option<Access>,
    downlink: Option<Access>,
    /// By the receiver's index.
    wires: Vec<Wire>,
    /// In order of arrival.
    inbox: VecDeque<InFlight>,
}

pub(crate) struct Network {
    pub(crate) now: Duration,
    /// Longer datagrams are lost.
    pub(crate) max_datagram: usize,
    /// Those of wires that are laid later.
    conditions: Conditions,
    rng: Rng,
    ports: Vec<Port>,
    /// Who has, or once had, each address.
    owners: Vec<MachineId>,
    spare_buffers: Vec<Vec<u8>>,
    /// What the machine in its update has sent since it began a step that takes time.
    postponed: Option<Vec<(Address, Vec<u8>)>>,
}

impl Network {
    pub(crate) fn new(rng: Rng) -> Self {
        let (ports, owners, spare_buffers) = Default::default();
        Self {
            now: Duration::ZERO,
            max_datagram: MAX_DATAGRAM,
            conditions: Conditions::new(),
            rng,
            ports,
            owners,
            spare_buffers,
            postponed: None,
        }
    }

    pub(crate) fn add_machine(&mut self) -> MachineId {
        let id = MachineId(self.ports.len());
        let (uplink, downlink, wires, inbox) = Default::default();
        self.ports.push(Port { address: Address(0), uplink, downlink, wires, inbox });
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

    pub(crate) fn uplink(&mut self, id: MachineId) -> &mut Access {
        self.ports[id.0].uplink.get_or_insert_with(|| Access::new(self.rng.next_u64()))
    }

    pub(crate) fn downlink(&mut self, id: MachineId) -> &mut Access {
        self.ports[id.0].downlink.get_or_insert_with(|| Access::new(self.rng.next_u64()))
    }

    /// Has what waits in a machine's queues go through its lines as they are now.
    pub(crate) fn requeue(&mut self, id: MachineId) {
        let (now, mut outgoing) = (self.now, Vec::new());
        for (index, port) in self.ports.iter_mut().enumerate() {
            for datagram in std::mem::take(&mut port.inbox) {
                if self.owners[datagram.from.0] == id && datagram.departure > now {
                    outgoing.push((datagram.departure, port.address, datagram.bytes));
                } else if index == id.0 && datagram.is_past_downlink && datagram.arrival > now {
                    port.expect(InFlight { arrival: now, is_past_downlink: false, ..datagram });
                } else {
                    port.expect(datagram);
                }
            }
        }
        outgoing.sort_by_key(|(departure, ..)| *departure);
        outgoing.iter().for_each(|(_, to, datagram)| self.pass_uplink(now, id, *to, datagram));
    }

    /// Holds back what is sent from here on, until [`resume`](Self::resume).
    pub(crate) fn postpone(&mut self) {
        self.postponed.get_or_insert_default();
    }

    pub(crate) fn resume(&mut self, time: Duration, sender: MachineId) {
        for (to, datagram) in self.postponed.take().into_iter().flatten() {
            self.send(time, sender, to, &datagram);
        }
    }

    fn send(&mut self, time: Duration, sender: MachineId, to: Address, datagram: &[u8]) {
        if let Some(postponed) = &mut self.postponed {
            return postponed.push((to, datagram.to_vec()));
        }
        let Some(&receiver) = self.owners.get(to.0) else { return };
        let traffic = &mut self.wire(sender, receiver).traffic;
        traffic.datagrams += 1;
        traffic.bytes += datagram.len() as u64;
        self.pass_uplink(time, sender, to, datagram);
    }

    fn pass_uplink(&mut self, time: Duration, sender: MachineId, to: Address, datagram: &[u8]) {
        match &mut self.ports[sender.0].uplink {
            Some(uplink) => (uplink.pass(time, datagram.len()))
                .for_each(|time| self.carry(time, sender, to, datagram)),
            None => self.carry(time, sender, to, datagram),
        }
    }

    fn carry(&mut self, time: Duration, sender: MachineId, to: Address, datagram: &[u8]) {
        let receiver = self.owners[to.0];
        let (from, is_current) = (self.address(sender), self.address(receiver) == to);
        let fits = datagram.len() <= self.max_datagram;
        let wire = self.wire(sender, receiver);
        if wire.is_cut || !is_current || !fits {
            return;
        }
        for delay in wire.conditioner.pass(time, datagram.len()) {
            let mut bytes = self.spare_buffers.pop().unwrap_or_default();
            datagram.clone_into(&mut bytes);
            self.ports[receiver.0].expect(InFlight {
                departure: time,
                arrival: time + delay,
                is_past_downlink: false,
                from,
                bytes,
            });
        }
    }

    fn receive(&mut self, receiver: MachineId, buffer: &mut [u8]) -> Option<(Address, usize)> {
        let port = &mut self.ports[receiver.0];
        loop {
            let InFlight { departure, arrival, is_past_downlink, from, bytes } =
                port.inbox.pop_front_if(|next| next.arrival <= self.now)?;
            let length = bytes.len();
            if let Some(downlink) = port.downlink.as_mut().filter(|_| !is_past_downlink) {
                for arrival in downlink.pass(arrival, length) {
                    let bytes = bytes.clone();
                    port.expect(InFlight {
                        departure,
                        arrival,
                        is_past_downlink: true,
                        from,
                        bytes,
                    });
                }
                continue;
            }
            let copied = buffer.get_mut(..length).map(|target| target.copy_from_slice(&bytes));
            self.spare_buffers.push(bytes);
            if copied.is_some() {
                return Some((from, length));
            }
        }
    }
}

impl Port {
    fn expect(&mut self, datagram: InFlight) {
        if self.inbox.len() < MOST_IN_FLIGHT {
            let place = self.inbox.partition_point(|earlier| earlier.arrival <= datagram.arrival);
            self.inbox.insert(place, datagram);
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
        let network = &mut *self.network.borrow_mut();
        network.send(network.now, self.machine, *to, datagram);
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(Address, usize)>> {
        Ok(self.network.borrow_mut().receive(self.machine, buffer))
    }

    fn max_datagram(&self) -> usize {
        self.network.borrow().max_datagram
    }
}
