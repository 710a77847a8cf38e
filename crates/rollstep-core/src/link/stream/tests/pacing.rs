use std::time::Duration;

use super::path::{INTERNET, MS, Pair, Path};

const MB: usize = 1 << 20;

fn slowest(path: Path, seeds: u64, bytes: usize) -> Duration {
    let took = |seed| Pair::bulk(path, seed, bytes).until(|pair| pair.sides[1].got_bytes == bytes);
    let slowest = (0..seeds).map(took).max().unwrap();
    println!("{} MB in {slowest:?} on {path:?}", bytes / MB);
    slowest
}

/// Bytes per second over the next `seconds`.
fn rate(pair: &mut Pair, seconds: u32) -> f64 {
    let before = pair.sides[1].got_bytes;
    pair.run(seconds * 1000 * MS);
    (pair.sides[1].got_bytes - before) as f64 / f64::from(seconds)
}

#[test]
fn steady_light_loss_does_not_slow_a_transfer() {
    assert!(slowest(INTERNET, 30, MB) < 2000 * MS);
    assert!(slowest(INTERNET, 4, 10 * MB) < 5000 * MS);
    assert!(slowest(INTERNET, 1, 64 * MB) < 12_000 * MS);
}

#[test]
fn transfers_cope_with_jitter_distance_and_any_update_rate() {
    for (path, seconds) in [
        (Path { jitter: 30 * MS, ..INTERNET }, 8),
        (Path { one_way: 250 * MS, ..INTERNET }, 15),
        (Path { one_way: Duration::ZERO, ..INTERNET }, 3),
        (Path { updates_per_second: [10, 10], ..INTERNET }, 10),
        (Path { updates_per_second: [60, 10], ..INTERNET }, 8),
        (Path { updates_per_second: [10, 60], ..INTERNET }, 10),
        (Path { updates_per_second: [1000, 1000], ..INTERNET }, 4),
    ] {
        assert!(slowest(path, 3, 4 * MB) < seconds * 1000 * MS);
    }
}

#[test]
fn a_bottleneck_is_filled_and_its_queue_stays_short() {
    for (bytes_per_second, loss) in [(6e4, 0.0), (2.5e5, 0.05), (1e6, 0.0), (3e6, 0.05)] {
        for one_way in [10 * MS, 50 * MS] {
            let path = Path { bytes_per_second, loss, one_way, ..INTERNET };
            let mut pair = Pair::bulk(path, 1, usize::MAX);
            pair.run(3000 * MS);
            let at_start = pair.sides[0].queues.drain(..).max().unwrap();
            let share = rate(&mut pair, 20) / bytes_per_second;
            let queues = &mut pair.sides[0].queues;
            queues.sort();
            let (median, longest) = (queues[queues.len() / 2], queues[queues.len() - 1]);
            println!("{path:?}: {share:.2}, {at_start:?} then {median:?}, {longest:?}");
            // On the slowest link one datagram alone takes 20 ms.
            let datagram = Duration::from_secs_f64(1228.0 / bytes_per_second);
            assert!(share > 0.8 && at_start < 200 * MS);
            assert!(median < 35 * MS + datagram && longest < 80 * MS + datagram);
        }
    }
}

#[test]
fn it_follows_a_path_that_narrows_widens_or_lengthens() {
    let mut pair = Pair::bulk(Path { bytes_per_second: 2e6, ..INTERNET }, 1, usize::MAX);
    pair.run(3000 * MS);
    pair.path.bytes_per_second = 3e5;
    pair.run(4000 * MS);
    pair.sides[0].queues.clear();
    assert!(rate(&mut pair, 4) > 2e5);
    let queue = pair.sides[0].queues.drain(..).max().unwrap();
    assert!(queue < 60 * MS, "{queue:?}");
    for one_way in [50 * MS, 120 * MS] {
        pair.path = Path { bytes_per_second: 2e6, one_way, ..INTERNET };
        pair.run(8000 * MS);
        let rate = rate(&mut pair, 4);
        assert!(rate > 1.3e6, "{rate} at {one_way:?}");
    }
}

#[test]
fn it_backs_off_where_a_bottleneck_drops_instead_of_queueing() {
    let path = Path { bytes_per_second: 5e5, max_queue: 10 * MS, loss: 0.0, ..INTERNET };
    let mut pair = Pair::bulk(path, 1, usize::MAX);
    let rate = rate(&mut pair, 20);
    let dropped = pair.sides[0].overflowed as f64 / pair.sides[0].sent as f64;
    println!("{rate} B/s with {dropped:.2} dropped");
    assert!(rate > 2e5 && dropped < 0.15);
}

#[test]
fn a_sender_that_heeds_the_appetite_keeps_little_in_front_of_a_small_message() {
    let path = Path { bytes_per_second: 5e5, loss: 0.0, ..INTERNET };
    let mut pair = Pair::bulk(path, 1, usize::MAX);
    pair.run(3000 * MS);
    for _ in 0..30 {
        pair.sides[1].got.clear();
        pair.sides[0].stream.push(b"urgent");
        let took = pair.until(|pair| pair.sides[1].got.iter().any(|(_, got)| got == b"urgent"));
        assert!(took < path.one_way + 130 * MS, "{took:?}");
    }
}

#[test]
fn heavy_loss_slows_a_transfer_without_stopping_it() {
    let rate = rate(&mut Pair::bulk(Path { loss: 0.2, ..INTERNET }, 1, usize::MAX), 30);
    assert!((5e4..3e5).contains(&rate), "{rate}");
}
