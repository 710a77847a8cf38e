//! How much a session takes from its transport, and asks of it.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::transport::{Conditioned, Conditions, MAX_DATAGRAM, Transport};
use rollstep::{Game, Options, Session, Settings, Step};
use rollstep_net::{Config, Endpoint, Event, Refusal};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct Still;

impl Game for Still {
    type Input = ();

    fn step(&mut self, _: &mut Step<Self>) {}
}

#[derive(Default)]
struct Queues {
    incoming: VecDeque<(u32, Vec<u8>)>,
    outgoing: Vec<(u32, Vec<u8>)>,
    max_datagram: Option<usize>,
}

impl Transport for Queues {
    type Address = u32;

    fn send(&mut self, to: &u32, datagram: &[u8]) -> io::Result<()> {
        self.outgoing.push((*to, datagram.to_vec()));
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(u32, usize)>> {
        Ok(self.incoming.pop_front().map(|(from, datagram)| {
            buffer[..datagram.len()].copy_from_slice(&datagram);
            (from, datagram.len())
        }))
    }

    fn max_datagram(&self) -> usize {
        self.max_datagram.unwrap_or(MAX_DATAGRAM)
    }
}

fn host() -> Session<Still, Queues> {
    Session::host_with(Queues::default(), Settings::server(2), Options::new().seed([1; 32]))
        .unwrap()
}

#[test]
fn an_update_reads_16384_datagrams_and_the_rest_wait() {
    let mut host = host();
    host.transport_mut().incoming = vec![(1, vec![0]); 16_385].into();
    for left in [1, 0] {
        host.update_at(Duration::ZERO, &mut Still, ()).unwrap();
        assert_eq!(host.transport_mut().incoming.len(), left);
    }
}

#[test]
fn a_session_takes_1280_connections() {
    let mut host = host();
    let mut dial = |address: u32| {
        // Slower than the limit on handshakes, and all within the 10 s that they may stay unjoined.
        let now = Duration::from_millis(5) * address;
        let seed = std::array::from_fn(|index| address.to_le_bytes()[index % 4]);
        let (mut joiner, mut requests) = (Endpoint::<u32>::new(Config::new(seed)), Vec::new());
        joiner.connect(0);
        joiner.poll(now, &mut |_, bytes| requests.push((address, bytes.to_vec())));
        for _round_trip in 0..3 {
            host.transport_mut().incoming.extend(requests.drain(..));
            host.update_at(now, &mut Still, ()).unwrap();
            for (_, answer) in host.transport_mut().outgoing.drain(..).filter(|it| it.0 == address)
            {
                let mut out = |_: &u32, bytes: &[u8]| requests.push((address, bytes.to_vec()));
                joiner.receive(now, &0, &answer, &mut out);
            }
        }
        joiner.next_event()
    };
    assert!((1..=1280).all(|address| matches!(dial(address), Some(Event::Connected { .. }))));
    assert_eq!(dial(1281), Some(Event::Refused(Refusal::Full)));
}

#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
struct Heavy(Vec<u64>);

impl Game for Heavy {
    type Input = ();

    fn step(&mut self, _: &mut Step<Self>) {}
}

#[test]
fn a_transport_may_lower_the_largest_datagram_to_1150_bytes() {
    let open = |limit| {
        let queues = Box::new(Queues { max_datagram: Some(limit), ..Queues::default() });
        Conditioned::new(queues, Conditions::new())
    };
    let error = Session::<Heavy, _>::host(open(1149), Settings::mesh(2)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the transport failed: it carries 1149 bytes, and 1150 are needed"
    );

    // The rest is kept free for the header of a datagram that the host relays.
    for (limit, expected) in [(1150, 1120), (1200, 1170), (9000, 1170)] {
        let (mut rng, mut longest) = (Rng::new(1), 0);
        let state = Heavy((0..10_000).map(|_| rng.next_u64()).collect());
        let mut machines = [
            (Session::host(open(limit), Settings::mesh(2)).unwrap(), state.clone()),
            (Session::join(open(limit), 0).unwrap(), Heavy::default()),
        ];
        for frame in 0..200 {
            let (session, world) = &mut machines[frame as usize % 2];
            session.update_at(Duration::from_millis(10) * frame, world, ()).unwrap();
            for (to, datagram) in std::mem::take(&mut session.transport_mut().inner_mut().outgoing)
            {
                longest = longest.max(datagram.len());
                let receiver = machines[to as usize].0.transport_mut().inner_mut();
                receiver.incoming.push_back((frame % 2, datagram));
            }
        }
        assert!(machines[1].1 == state);
        assert_eq!(longest, expected);
    }
}
