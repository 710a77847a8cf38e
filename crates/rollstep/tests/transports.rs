//! One suite that holds every transport on real sockets to the same behaviour.
#![cfg(feature = "udp")]

use std::{
    io::{self, ErrorKind},
    net::{SocketAddr, UdpSocket},
    thread,
    time::Duration,
};

use rollstep::transport::{Conditioned, Conditions, MAX_DATAGRAM, Transport, Udp, resolve};

struct End {
    transport: Box<dyn Transport<Address = SocketAddr>>,
    address: SocketAddr,
    now: Duration,
}

/// Opens a transport on an address, or on any port.
type Open = fn(Option<&str>) -> io::Result<End>;

impl End {
    fn new(address: SocketAddr, transport: impl Transport<Address = SocketAddr> + 'static) -> Self {
        Self { transport: Box::new(transport), address, now: Duration::ZERO }
    }

    fn poll(&mut self) {
        self.now += Duration::from_millis(10);
        self.transport.poll(self.now).unwrap();
    }

    fn send(&mut self, to: SocketAddr, datagram: &[u8]) {
        self.transport.send(&to, datagram).unwrap();
        self.poll();
    }

    fn receive(&mut self, room: usize) -> (SocketAddr, Vec<u8>) {
        let mut buffer = vec![0; room];
        for _ in 0..5000 {
            self.poll();
            if let Some((from, len)) = self.transport.receive(&mut buffer).unwrap() {
                return (from, buffer[..len].to_vec());
            }
            thread::sleep(Duration::from_millis(1));
        }
        panic!("nothing arrived at {}", self.address);
    }
}

fn udp(address: Option<&str>) -> io::Result<End> {
    address.map_or_else(Udp::any, Udp::bind).map(|udp| End::new(udp.local_addr(), udp))
}

#[cfg(feature = "laminar")]
fn laminar(address: Option<&str>) -> io::Result<End> {
    use rollstep::transport::Laminar;
    let laminar = address.map_or_else(Laminar::any, Laminar::bind)?;
    Ok(End::new(laminar.local_addr(), laminar))
}

fn conditioned(address: Option<&str>) -> io::Result<End> {
    let udp = address.map_or_else(Udp::any, Udp::bind)?;
    let conditions = Conditions::new().delay(Duration::from_millis(5)).both_directions(true);
    Ok(End::new(udp.local_addr(), Conditioned::new(udp, conditions)))
}

const OPENERS: &[(&str, Open)] = &[
    ("udp", udp),
    #[cfg(feature = "laminar")]
    ("laminar", laminar),
    ("conditioned", conditioned),
];

fn each(check: impl Fn(Open, End, End)) {
    for &(name, open) in OPENERS {
        println!("checking {name}");
        check(open, open(Some("127.0.0.1:0")).unwrap(), open(Some("localhost:0")).unwrap());
        // A socket on all addresses takes another way through the system.
        let mut on_all = open(Some("0.0.0.0:0")).unwrap();
        on_all.address.set_ip([127, 0, 0, 1].into());
        check(open, open(Some("127.0.0.1:0")).unwrap(), on_all);
    }
}

#[test]
fn datagrams_arrive_whole_with_their_sender() {
    each(|_, mut a, mut b| {
        assert_eq!(b.transport.receive(&mut [0; MAX_DATAGRAM]).unwrap(), None);
        for len in [0, 1, 5, 1024, 1025, MAX_DATAGRAM] {
            let datagram: Vec<u8> = (0..len).map(|i| (i % 251) as u8).collect();
            a.send(b.address, &datagram);
            assert_eq!(b.receive(MAX_DATAGRAM), (a.address, datagram));
        }
    });
}

#[test]
fn a_burst_of_128_full_datagrams_survives() {
    each(|_, mut a, mut b| {
        (0..128).for_each(|i| a.send(b.address, &[i; MAX_DATAGRAM]));
        let mut got: Vec<u8> = (0..128).map(|_| b.receive(MAX_DATAGRAM).1[0]).collect();
        got.sort_unstable();
        assert!(got.into_iter().eq(0..128));
    });
}

#[test]
fn what_is_too_long_is_dropped_and_never_cut_short() {
    each(|_, mut a, mut b| {
        a.send(b.address, &[1; MAX_DATAGRAM + 1]);
        let stranger = UdpSocket::bind("127.0.0.1:0").unwrap();
        stranger.send_to(&[2; 4000], b.address).unwrap();
        a.send(b.address, b"next");
        assert_eq!(b.receive(8000).1, b"next");
        a.send(b.address, &[3; 11]);
        a.send(b.address, b"fits");
        assert_eq!(b.receive(10).1, b"fits");
    });
}

#[test]
fn a_vanished_or_unreachable_peer_does_not_disturb_the_rest() {
    each(|_, mut a, mut b| {
        // A socket tied to another peer refuses datagrams as a closed port does.
        let gone = UdpSocket::bind("127.0.0.1:0").unwrap();
        gone.connect(b.address).unwrap();
        a.send(gone.local_addr().unwrap(), b"anyone?");
        a.send("[::1]:0".parse().unwrap(), b"wrong family");
        a.send("127.0.0.1:0".parse().unwrap(), b"no such port");
        b.send(a.address, b"still here");
        assert_eq!(a.receive(MAX_DATAGRAM), (b.address, b"still here".to_vec()));
    });
}

#[test]
fn a_joiner_reaches_both_families_and_sees_plain_addresses() {
    each(|open, v4, _| {
        let mut joiner = open(None).unwrap();
        // Not every machine has IPv6.
        for mut host in [v4].into_iter().chain(open(Some("[::1]:0"))) {
            joiner.send(host.address, b"hello");
            let (from, _) = host.receive(MAX_DATAGRAM);
            host.send(from, b"welcome");
            assert_eq!(joiner.receive(MAX_DATAGRAM), (host.address, b"welcome".to_vec()));
        }
    });
}

/// Only where all of 127.0.0.0/8 is loopback.
#[cfg(any(target_os = "linux", windows))]
#[test]
fn a_host_on_all_addresses_answers_from_the_one_that_was_dialled() {
    each(|open, a, _| {
        let mut guests = [a, open(Some("127.0.0.1:0")).unwrap()];
        // Not every machine has IPv6.
        for mut host in [open(Some("0.0.0.0:0")).unwrap()].into_iter().chain(open(Some("[::]:0"))) {
            for numbers in [[2, 3], [1, 2]] {
                let dialled = numbers.map(|last| ([127, 0, 0, last], host.address.port()).into());
                for (guest, to) in guests.iter_mut().zip(dialled) {
                    guest.send(to, b"hello");
                    assert_eq!(host.receive(MAX_DATAGRAM).0, guest.address);
                }
                for (guest, from) in guests.iter_mut().zip(dialled) {
                    host.send(guest.address, b"welcome");
                    assert_eq!(guest.receive(MAX_DATAGRAM), (from, b"welcome".to_vec()));
                }
            }
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_burst_that_the_system_joins_arrives_as_its_datagrams() {
    let mut host = udp(Some("0.0.0.0:0")).unwrap();
    let sender = UdpSocket::bind("127.0.0.1:0").unwrap();
    let contents: Vec<u8> = (0..40_500).map(|i| (i / 1000) as u8).collect();
    let burst = quinn_udp::Transmit {
        destination: ([127, 0, 0, 1], host.address.port()).into(),
        ecn: None,
        contents: &contents,
        segment_size: Some(1000),
        src_ip: None,
    };
    let state = quinn_udp::UdpSocketState::new((&sender).into()).unwrap();
    state.try_send((&sender).into(), &burst).unwrap();
    for datagram in contents.chunks(1000) {
        assert_eq!(host.receive(MAX_DATAGRAM), (sender.local_addr().unwrap(), datagram.to_vec()));
    }
}

#[test]
fn a_taken_port_is_named_in_the_error() {
    each(|open, a, _| {
        let address = format!("localhost:{}", a.address.port());
        let error = open(Some(&address)).err().expect("the port is taken");
        assert_eq!(error.kind(), ErrorKind::AddrInUse);
        assert!(error.to_string().contains(&address), "{error}");
    });
}

#[test]
fn addresses_are_taken_as_people_type_them() {
    for (typed, first) in [
        ("localhost:7000", "127.0.0.1:7000"),
        (" 127.0.0.1:7000\n", "127.0.0.1:7000"),
        ("[::1]:7000", "[::1]:7000"),
        ("[::ffff:127.0.0.1]:7000", "127.0.0.1:7000"),
    ] {
        assert_eq!(resolve(typed).unwrap()[0].to_string(), first);
    }
    for (typed, hint) in [
        ("localhost", "no port"),
        ("[::1]", "no port"),
        ("7000", "no host"),
        (":7000", "no host"),
        ("::1:7000", "brackets"),
        ("localhost:70000", "65535"),
        ("udp://localhost:7000", "URL"),
    ] {
        let error = resolve(typed).unwrap_err().to_string();
        assert!(error.contains(hint) && error.contains(typed), "{error}");
    }
}
