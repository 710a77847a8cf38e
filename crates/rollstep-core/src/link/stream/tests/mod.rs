mod pacing;
mod path;

use std::time::Duration;

use rollstep_determinism::Rng;

use self::path::{INTERNET, MS, Pair, Path};
use super::{MAX_MESSAGE, Stream, StreamError, segment};

#[test]
fn messages_arrive_once_and_in_order_both_ways_on_a_bad_link() {
    for seed in 0..12 {
        let path = Path {
            loss: 0.2,
            duplicates: 0.1,
            jitter: 40 * MS,
            min_room: 64,
            updates_per_second: [[60, 60], [10, 1000], [240, 10]][seed as usize % 3],
            ..INTERNET
        };
        let mut pair = Pair::new(path, seed);
        pair.sides[1].stream.set_window(0);
        let mut pushed = [Vec::new(), Vec::new()];
        for i in 0..120 {
            let len =
                if i % 41 == 0 { MAX_MESSAGE } else { pair.rng.range(0..=[1, 200, 3000][i % 3]) };
            let message: Vec<u8> = (0..len).map(|_| pair.rng.next_u32() as u8).collect();
            pair.sides[i % 2].stream.push(&message);
            pushed[i % 2].push(message);
            pair.run(20 * MS);
        }
        pair.until(|pair| pair.sides.iter().all(|side| side.stream.unacked() == 0));
        pair.run(1000 * MS);
        for (side, expected) in pair.sides.iter().zip(pushed.iter().rev()) {
            assert!(side.got.iter().map(|(_, message)| message).eq(expected), "seed {seed}");
            assert_eq!(side.stream.delivered(), side.stream.pushed());
            assert!(!side.stream.wants_to_send(pair.now + 60_000 * MS));
        }
    }
}

#[test]
fn small_messages_are_prompt_at_a_fifth_lost() {
    for interval in [50 * MS, 700 * MS] {
        let mut pair = Pair::new(Path { loss: 0.2, ..INTERNET }, 1);
        let mut pushed_at = Vec::new();
        for _ in 0..500 {
            pair.sides[0].stream.push(&[1; 30]);
            pushed_at.push(pair.now);
            pair.run(interval);
        }
        pair.until(|pair| pair.sides[1].got.len() == 500);
        let arrivals = pair.sides[1].got.iter().zip(pushed_at);
        let mut took: Vec<_> = arrivals.map(|((at, _), pushed)| *at - pushed).collect();
        took.sort();
        println!("every {interval:?}: median {:?}, 99% {:?}", took[250], took[495]);
        assert!(took[250] < 90 * MS && took[475] < 160 * MS && took[495] < 350 * MS);
    }
}

#[test]
fn a_clean_link_carries_each_message_once() {
    let mut pair = Pair::new(Path { loss: 0.0, ..INTERNET }, 1);
    for _ in 0..50 {
        pair.sides[0].stream.push(b"hello");
        pair.run(300 * MS);
    }
    assert_eq!([pair.sides[0].sent, pair.sides[1].sent, pair.sides[1].got.len()], [50; 3]);
}

#[test]
fn a_dead_link_is_probed_gently_and_resumes_at_once() {
    for seed in 0..6 {
        let mut pair = Pair::bulk(Path { loss: 0.0, ..INTERNET }, seed, 3 << 20);
        pair.run(800 * MS);
        pair.path.loss = 1.0;
        pair.run(1000 * MS);
        let (before, bytes_before) = (pair.sides[0].sent, pair.sides[0].sent_bytes);
        pair.run((60_000 + 37 * seed as u32) * MS);
        assert!((200..=310).contains(&(pair.sides[0].sent - before)));
        assert!(pair.sides[0].sent_bytes - bytes_before < 60 * 700);
        pair.path.loss = 0.0;
        let delivered = pair.sides[0].stream.delivered();
        let answered = pair.until(|pair| pair.sides[0].stream.delivered() > delivered);
        assert!(answered < 250 * MS + 2 * INTERNET.one_way, "{answered:?}");
        assert!(pair.until(|pair| pair.sides[1].got_bytes == 3 << 20) < 2500 * MS);
    }
}

#[test]
fn a_full_window_holds_the_sender_until_it_opens_even_if_that_news_is_lost() {
    let mut pair = Pair::new(INTERNET, 1);
    (pair.sides[0].bulk, pair.sides[1].stops_popping) = (1 << 20, true);
    pair.run(10_000 * MS);
    assert_eq!(pair.sides[0].stream.delivered(), 256 * 1024);
    assert!(pair.sides[0].stream.unsent() > 0);
    (pair.path.loss, pair.sides[1].stops_popping) = (1.0, false);
    pair.run(500 * MS);
    pair.path = INTERNET;
    assert!(pair.until(|pair| pair.sides[1].got_bytes == 1 << 20) < 4000 * MS);
}

fn segment_of(flags: u8, numbers: &[u64]) -> Vec<u8> {
    let mut bytes = vec![flags];
    numbers.iter().for_each(|&number| segment::put_varint(&mut bytes, number));
    bytes
}

#[test]
fn the_bytes_are_as_documented() {
    let (mut a, mut b, mut data, mut ack) = (Stream::default(), Stream::default(), vec![], vec![]);
    a.push(b"hi");
    a.write(MS, &mut data, 64);
    b.read(MS, &data).unwrap();
    assert_eq!(b.pop().unwrap(), b"hi");
    b.write(MS, &mut ack, 64);
    assert_eq!((data, ack), (vec![2, 0, 0, 2, b'h', b'i'], vec![1, 3, 0x80, 2, 1, 1, 1]));
}

#[test]
fn lies_are_refused() {
    for (flags, numbers, error) in [
        (segment::ACK, &[1, 0, 0][..], StreamError::FalseAck),
        (segment::ACK, &[0, 0, 1, 1, 1], StreamError::FalseAck),
        (segment::ACK, &[0, 0, 1, 1, 2], StreamError::Malformed),
        (segment::DATA, &[0, 256 * 1024, 1], StreamError::BeyondWindow),
        (segment::DATA, &[0, 0, MAX_MESSAGE as u64 + 1], StreamError::Oversize),
        (segment::DATA, &[0, 0, 1 << 40], StreamError::Oversize),
        (4, &[], StreamError::Malformed),
    ] {
        assert_eq!(Stream::default().read(MS, &segment_of(flags, numbers)), Err(error));
    }
}

#[test]
fn arbitrary_segments_neither_panic_nor_make_it_send_without_end() {
    for seed in 0..300 {
        let (mut stream, mut rng) = (Stream::default(), Rng::new(seed));
        let mut now = Duration::ZERO;
        for _ in 0..200 {
            now += rng.range(0..100u32) * MS;
            stream.push(&vec![0; rng.range(0..2000)]);
            let tops = [2, 2, 4, 40, 5000, 1 << 18, u64::MAX];
            let mut numbers = vec![0; rng.range(0..9)];
            for number in &mut numbers {
                let top = tops[rng.range(0..tops.len())];
                *number = if rng.chance(0.02) { u64::MAX >> 1 } else { rng.range(0..top) };
            }
            let _ = stream.read(now, &segment_of(rng.range(0..4), &numbers));
            while stream.pop().is_some() {}
            for count in 0.. {
                if !stream.wants_to_send(now) {
                    break;
                }
                let mut out = Vec::new();
                stream.write(now, &mut out, 64);
                assert!(out.len() <= 64 && count <= 130, "seed {seed}");
            }
        }
    }
}
