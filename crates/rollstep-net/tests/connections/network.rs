use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use rollstep_net::{Config, Endpoint, MAX_DATAGRAM, PeerId, Refusal};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub(crate) type Address = u32;

/// An endpoint's event, in a form that a test can build.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Event {
    Connected { peer: PeerId, dialled: bool },
    Closed { peer: PeerId },
    Replaced { peer: PeerId },
    Refused(Refusal),
}

impl From<rollstep_net::Event> for Event {
    fn from(event: rollstep_net::Event) -> Self {
        use rollstep_net::Event::{Closed, Connected, Refused, Replaced};
        match event {
            Connected { peer, is_dialled, .. } => Self::Connected { peer, dialled: is_dialled },
            Closed { peer, .. } => Self::Closed { peer },
            Replaced { peer, .. } => Self::Replaced { peer },
            Refused(refusal) => Self::Refused(refusal),
            unknown => panic!("{unknown:?}"),
        }
    }
}

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Makes a config from a seed.
pub(crate) type Mode = fn(u64) -> Config;

pub(crate) fn default_mode(seed: u64) -> Config {
    Config::new(std::array::from_fn(|index| seed.to_le_bytes()[index % 8]))
}

pub(crate) const MODES: [Mode; 2] = [default_mode, |seed| default_mode(seed).unencrypted()];

pub(crate) fn dropped(endpoint: &Endpoint<Address>, reason: &str) -> u64 {
    endpoint.drops().iter().find(|&(name, _)| name == reason).expect("a known reason").1
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Packet {
    pub(crate) from: Address,
    pub(crate) to: Address,
    pub(crate) bytes: Vec<u8>,
}

pub(crate) struct Node {
    pub(crate) endpoint: Endpoint<Address>,
    /// It sends from the first, and receives at all of them.
    pub(crate) addresses: Vec<Address>,
    pub(crate) events: Vec<Event>,
    pub(crate) payloads: Vec<(PeerId, Vec<u8>)>,
    /// Lets in only what comes from addresses that it has sent to.
    pub(crate) behind_nat: bool,
    contacted: BTreeSet<Address>,
}

pub(crate) struct Network {
    pub(crate) now: Duration,
    pub(crate) nodes: Vec<Node>,
    pub(crate) loss_percent: u32,
    pub(crate) jitter_ms: u64,
    /// Pairs of source and destination between which nothing arrives.
    pub(crate) cuts: BTreeSet<(Address, Address)>,
    /// Everything that the nodes have sent.
    pub(crate) log: Vec<Packet>,
    in_flight: BTreeMap<(Duration, usize), Packet>,
    rng: ChaCha8Rng,
}

impl Network {
    /// Node `n` has the address `n`. A datagram takes 20 ms.
    pub(crate) fn new(seed: u64, configs: impl IntoIterator<Item = Config>) -> Self {
        let node = |(config, address)| Node {
            endpoint: Endpoint::new(config),
            addresses: vec![address],
            events: Vec::new(),
            payloads: Vec::new(),
            behind_nat: false,
            contacted: BTreeSet::new(),
        };
        Self {
            now: Duration::ZERO,
            nodes: configs.into_iter().zip(0..).map(node).collect(),
            loss_percent: 0,
            jitter_ms: 0,
            cuts: BTreeSet::new(),
            log: Vec::new(),
            in_flight: BTreeMap::new(),
            rng: ChaCha8Rng::seed_from_u64(seed),
        }
    }

    /// Node 0 is a host and relay, to which all others are connected. Events are cleared.
    pub(crate) fn star(mode: Mode, size: usize) -> Self {
        let mut net = Self::new(0, (0..size as u64).map(mode));
        let host = net.id(0);
        net.at(0).allow_relaying(true);
        for guest in 1..size {
            net.at(guest).connect(0);
            net.at(guest).set_relay(Some(host));
        }
        net.run(200);
        assert_eq!(net.nodes[0].events.len(), size - 1);
        net.nodes.iter_mut().for_each(|node| node.events.clear());
        net
    }

    pub(crate) fn at(&mut self, node: usize) -> &mut Endpoint<Address> {
        &mut self.nodes[node].endpoint
    }

    pub(crate) fn id(&self, node: usize) -> PeerId {
        self.nodes[node].endpoint.id()
    }

    pub(crate) fn connected(&self, node: usize, dialled: bool) -> Event {
        Event::Connected { peer: self.id(node), dialled }
    }

    /// The host's introduction of `node`.
    pub(crate) fn contact(&self, node: usize) -> Vec<u8> {
        self.nodes[0].endpoint.contact(self.id(node)).unwrap()
    }

    pub(crate) fn introduce(&mut self, dialler: usize, other: usize) {
        let contacts = (self.contact(other), self.contact(dialler));
        self.at(dialler).dial(&contacts.0).unwrap();
        self.at(other).expect(&contacts.1).unwrap();
    }

    /// Calls into a node, and puts what it sends on the network.
    pub(crate) fn act<T>(
        &mut self,
        index: usize,
        action: impl FnOnce(&mut Endpoint<Address>, Duration, &mut dyn FnMut(&Address, &[u8])) -> T,
    ) -> T {
        let node = &mut self.nodes[index];
        let from = node.addresses[0];
        let result = action(&mut node.endpoint, self.now, &mut |&to, bytes| {
            assert!(bytes.len() <= MAX_DATAGRAM);
            node.contacted.insert(to);
            let packet = Packet { from, to, bytes: bytes.to_vec() };
            if !self.cuts.contains(&(from, to)) && self.rng.next_u32() % 100 >= self.loss_percent {
                let delay = ms(20 + self.rng.next_u64() % (self.jitter_ms + 1));
                self.in_flight.insert((self.now + delay, self.log.len()), packet.clone());
            }
            self.log.push(packet);
        });
        node.events.extend(std::iter::from_fn(|| node.endpoint.next_event()).map(Event::from));
        result
    }

    pub(crate) fn send(&mut self, from: usize, to: usize, payload: &[u8]) {
        let peer = self.id(to);
        self.act(from, |it, now, mut out| it.send(now, peer, payload, &mut out));
    }

    /// Seals a payload, but keeps the datagram off the network.
    pub(crate) fn intercept(&mut self, from: usize, to: usize, payload: &[u8]) -> Packet {
        let (peer, now, source) = (self.id(to), self.now, self.nodes[from].addresses[0]);
        let mut last = None;
        self.at(from).send(now, peer, payload, &mut |&to, bytes| {
            last = Some(Packet { from: source, to, bytes: bytes.to_vec() });
        });
        last.unwrap()
    }

    /// Hands a packet over at once, and returns whether it held a payload.
    pub(crate) fn deliver(&mut self, packet: &Packet) -> bool {
        let Some(index) = self.nodes.iter().position(|node| {
            node.addresses.contains(&packet.to)
                && (!node.behind_nat || node.contacted.contains(&packet.from))
        }) else {
            return false;
        };
        let events = self.nodes[index].events.len();
        let Some((peer, payload)) = self.act(index, |it, now, mut out| {
            let received = it.receive(now, &packet.from, &packet.bytes, &mut out);
            received.map(|(peer, payload)| (peer, payload.to_vec()))
        }) else {
            return false;
        };
        assert_eq!(self.nodes[index].events.len(), events, "an event came with a payload");
        self.nodes[index].payloads.push((peer, payload));
        true
    }

    pub(crate) fn run(&mut self, millis: u64) {
        self.chat(millis, &[]);
    }

    /// Runs while each pair sends one payload every 10 ms, from its first node to its second.
    pub(crate) fn chat(&mut self, millis: u64, pairs: &[(usize, usize)]) {
        for _ in 0..millis / 10 {
            for index in 0..self.nodes.len() {
                self.act(index, |it, now, mut out| it.poll(now, &mut out));
            }
            for &(from, to) in pairs {
                self.send(from, to, b"chat");
            }
            self.now += ms(10);
            while let Some(first) = self.in_flight.first_entry()
                && first.key().0 <= self.now
            {
                let packet = first.remove();
                self.deliver(&packet);
            }
        }
    }

    /// Whether a payload gets through each way.
    pub(crate) fn talks(&mut self, a: usize, b: usize) -> bool {
        let payload = self.log.len().to_le_bytes().to_vec();
        self.send(a, b, &payload);
        self.send(b, a, &payload);
        self.run(50 + 2 * self.jitter_ms);
        let heard =
            |at: usize, from| self.nodes[at].payloads.contains(&(self.id(from), payload.clone()));
        heard(a, b) && heard(b, a)
    }
}
