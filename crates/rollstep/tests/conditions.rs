//! A conditioned transport is as bad as it was asked to be.

use std::{collections::VecDeque, io, time::Duration};

use rollstep::transport::{Conditioned, Conditioner, Conditions, Transport};

const MS: Duration = Duration::from_millis(1);

/// Receives what it sent.
#[derive(Default)]
struct Mirror(VecDeque<Vec<u8>>);

impl Transport for Mirror {
    type Address = ();

    fn send(&mut self, _to: &(), datagram: &[u8]) -> io::Result<()> {
        self.0.push_back(datagram.to_vec());
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<((), usize)>> {
        Ok(self.0.pop_front().map(|datagram| {
            buffer[..datagram.len()].copy_from_slice(&datagram);
            ((), datagram.len())
        }))
    }
}

fn fates(conditions: Conditions) -> Vec<Vec<Duration>> {
    let mut conditioner = Conditioner::new(conditions);
    (0..50_000).map(|_| conditioner.delays().collect()).collect()
}

#[test]
fn bursts_have_their_length_and_keep_the_share_of_loss() {
    for (burst, expected) in [(1.0, 1.25), (5.0, 5.0)] {
        let fates = fates(Conditions::new().loss(0.2).burst(burst));
        let lost = fates.iter().filter(|fate| fate.is_empty()).count();
        let runs = fates.windows(2).filter(|w| !w[0].is_empty() && w[1].is_empty()).count();
        assert!((9_000..11_000).contains(&lost), "{lost}");
        assert!((lost as f64 / runs as f64 / expected - 1.0).abs() < 0.1, "{lost} in {runs}");
    }
    assert!(fates(Conditions::new().loss(1.0).burst(3.0)).iter().all(Vec::is_empty));
}

#[test]
fn jitter_duplicates_and_reordering_follow_the_settings_and_the_seed() {
    let bad = Conditions::new().delay(50 * MS).jitter(10 * MS).duplicates(0.1).reordering(0.2);
    let delays = fates(bad).concat();
    let count = |range: std::ops::Range<_>| delays.iter().filter(|d| range.contains(*d)).count();
    assert!((54_500..55_500).contains(&delays.len()));
    assert!((21_000..23_000).contains(&count(50 * MS..55 * MS)));
    assert!((21_000..23_000).contains(&count(55 * MS..60 * MS)));
    assert!((10_000..12_000).contains(&count(85 * MS..86 * MS)));
    assert!(delays == fates(bad).concat() && delays != fates(bad.seed(1)).concat());
}

#[test]
fn delay_applies_to_one_direction_or_both_and_can_change() {
    let slow = Conditions::new().delay(30 * MS);
    let mut link = Conditioned::new(Mirror::default(), Conditions::new());
    for (start, conditions, expected) in [(0, slow, 30), (100, slow.both_directions(true), 60)] {
        link.set_conditions(conditions);
        link.poll(start * MS).unwrap();
        link.send(&(), b"ping").unwrap();
        let took = (0..100).find(|ms| {
            link.poll((start + ms) * MS).unwrap();
            link.receive(&mut [0; 4]).unwrap().is_some()
        });
        assert_eq!(took, Some(expected));
    }
}

#[test]
fn the_queue_is_bounded() {
    let mut link = Conditioned::new(Mirror::default(), Conditions::new().delay(MS));
    (0..20_000).for_each(|_| link.send(&(), b"x").unwrap());
    link.poll(MS).unwrap();
    assert_eq!(link.inner().0.len(), 8192);
}
