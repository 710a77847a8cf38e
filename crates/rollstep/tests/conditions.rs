//! A conditioned transport is as bad as it was asked to be.

use std::{collections::VecDeque, io, time::Duration};

use rollstep::transport::{Conditioned, Conditioner, Conditions, Trace, Transport};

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

#[test]
fn the_queue_of_arrivals_is_bounded_too() {
    let waiting = Mirror(vec![vec![0]; 8193].into());
    let mut link = Conditioned::new(waiting, Conditions::new().delay(MS).both_directions(true));
    while !link.inner().0.is_empty() {
        assert_eq!(link.receive(&mut [0]).unwrap(), None);
    }
    link.poll(MS).unwrap();
    assert_eq!(std::iter::from_fn(|| link.receive(&mut [0]).unwrap()).count(), 8192);
}

/// When each of `count` datagrams of 952 bytes, 1,000 with headers, arrives if all are sent at `at`.
fn arrivals(link: &mut Conditioner, at: u32, count: usize) -> Vec<Option<u128>> {
    let arrival = |_| link.pass(at * MS, 952).next().map(|delay| (at * MS + delay).as_millis());
    (0..count).map(arrival).collect()
}

#[test]
fn a_bandwidth_spaces_datagrams_out_and_a_full_queue_loses_them() {
    let mut link = Conditioner::new(Conditions::new().delay(5 * MS).bandwidth(100_000).queue(3000));
    assert_eq!(arrivals(&mut link, 0, 4), [Some(15), Some(25), Some(35), None]);
    assert_eq!(arrivals(&mut link, 10, 2), [Some(45), None]);
    assert_eq!(arrivals(&mut link, 500, 1), [Some(515)], "an idle link saves nothing up");
    link.set_conditions(Conditions::new().bandwidth(100_000).queue(0));
    assert_eq!(arrivals(&mut link, 600, 2), [Some(610), None]);
    link.set_conditions(Conditions::new().bandwidth(0));
    assert_eq!(arrivals(&mut link, 700, 1), [None]);
}

#[test]
fn a_conditioned_transport_carries_its_bandwidth() {
    let mut link = Conditioned::new(Mirror::default(), Conditions::new().bandwidth(50_000));
    let mut received = 0;
    for millis in 0..=2000 {
        link.poll(millis * MS).unwrap();
        link.send(&(), &[0; 452]).unwrap();
        received += std::iter::from_fn(|| link.receive(&mut [0; 452]).unwrap()).count();
    }
    assert_eq!(received, 200);
}

#[test]
fn a_trace_delivers_1500_bytes_at_each_of_its_moments_and_repeats() {
    let mut link = Conditioner::new(Conditions::new().trace("10\n10\n40\n100".parse().unwrap()));
    assert_eq!(arrivals(&mut link, 0, 7), [10, 10, 10, 40, 100, 100, 110].map(Some));
    assert_eq!(arrivals(&mut link, 1020, 2), [Some(1040), Some(1100)]);
}

#[test]
fn a_trace_is_read_as_editors_save_it() {
    let plain: Trace = "0\n7\n7\n20\n".parse().unwrap();
    for text in ["0\n7\n7\n20", "\u{feff}0\r\n7\r\n7\r\n20\r\n", "\n 0 \n\t7\n\n07\n20\n\n"] {
        assert_eq!(text.parse(), Ok(plain), "{text:?}");
    }
    assert_ne!("0\n7\n20".parse(), Ok(plain));
}

#[test]
fn a_trace_may_reach_its_limits() {
    assert!("4294967295".parse::<Trace>().is_ok());
    let longest = "1\n".repeat(1 << 24);
    assert!(longest.parse::<Trace>().is_ok());
    let error = (longest + "1").parse::<Trace>().unwrap_err().to_string();
    assert!(error.contains("line 16777217") && error.contains("at most"), "{error}");
}

#[test]
fn a_bad_trace_is_refused_with_its_line() {
    for (text, cause) in [
        ("", "empty"),
        ("0\n0\n", "no length"),
        ("5\n\n3\n", "line 3 of the trace: 3 is earlier than the 5"),
        ("1\n2.5\n", "line 2 of the trace: \"2.5\" is not a whole number"),
        ("-1\n", "line 1"),
        ("1 2 3\n", "line 1"),
        ("4294967296\n", "from 0 to 4294967295"),
    ] {
        let error = text.parse::<Trace>().unwrap_err().to_string();
        assert!(error.contains(cause), "{text:?}: {error}");
    }
}

#[test]
fn the_presets_carry_a_game_with_the_spikes_that_they_describe() {
    for (conditions, usual, worst) in [
        (Conditions::home_dsl(), 15..22, 15..25),
        (Conditions::crowded_wifi(), 10..22, 90..150),
        (Conditions::lte(), 25..45, 300..700),
    ] {
        let mut link = Conditioner::new(conditions);
        let sent = (0..7200).flat_map(|tick| link.pass(tick * 1000 * MS / 60, 100));
        let mut delays: Vec<_> = sent.map(|delay| delay.as_millis()).collect();
        delays.sort_unstable();
        let (median, longest) = (delays[delays.len() / 2], delays[delays.len() - 1]);
        assert!(usual.contains(&median) && worst.contains(&longest), "{median} {longest}");
        assert!(delays.len() > 6900);
    }
}
