//! Files whose checksums are right and whose content is not.

use rollstep::Tick;
use rollstep::determinism::Rng;
use rollstep::files::FileError;

use crate::camp::Camp;
use crate::container::{Chunk, chunks, seal, varint};
use crate::errors::KINDS;
use crate::fixtures::{REPLAY, REPORT, SNAPSHOT};
use crate::format_2;
use crate::reading::{self, Reader};
use crate::setup::open;

const CASES: u64 = 4000;

fn mangle(chunks: &mut Vec<Chunk>, rng: &mut Rng) {
    let (index, other) = (rng.range(0..chunks.len()), rng.range(0..chunks.len()));
    let payload = &mut chunks[index].1;
    // Most of the structure is in a payload's first bytes.
    let reach = if rng.chance(0.5) { payload.len() } else { payload.len().min(24) };
    let at = rng.range(0..=reach);
    let end = (at + rng.range(0..3_usize)).min(payload.len());
    match rng.range(0..10) {
        0..=2 => drop(payload.splice(at..end, [rng.next_u32() as u8])),
        3 | 4 => drop(payload.splice(at..end, varint(u64::MAX >> rng.range(0..64_u32)))),
        5 => payload.truncate(at),
        6 => chunks[index].0 = b"GMJKCRHSDE"[rng.range(0..10_usize)],
        7 => chunks.swap(index, other),
        8 => chunks.insert(index, chunks[other].clone()),
        _ => drop(chunks.remove(index)),
    }
}

/// Reads mangled copies of `file`. Time and memory must stay in proportion to its size.
fn assail(file: &[u8], read: Reader) {
    let mut accepted = 0;
    for seed in 0..CASES {
        let (mut rng, mut parts) = (Rng::new(seed), chunks(file));
        (0..rng.range(1..4)).for_each(|_| mangle(&mut parts, &mut rng));
        let bytes = seal(file, file[10].into(), &parts);
        let memory = allocation_counter::measure(|| {
            accepted += u64::from(reading::is_accepted(&bytes, read));
        });
        assert!(memory.bytes_max < 4 << 20, "seed {seed}: {} bytes", memory.bytes_max);
    }
    assert!((CASES / 100..CASES / 2).contains(&accepted), "{accepted} were accepted");
}

#[test]
fn mangled_replays_neither_panic_nor_hang_nor_grow() {
    assail(REPLAY, reading::replay);
    assail(format_2::REPLAY, reading::replay);
}

#[test]
fn mangled_snapshots_neither_panic_nor_grow_nor_touch_the_world() {
    assail(SNAPSHOT, reading::snapshot);
    assail(format_2::SNAPSHOT, reading::snapshot);
}

#[test]
fn mangled_reports_neither_panic_nor_hang_nor_grow() {
    assail(REPORT, reading::report);
    assail(format_2::REPORT, reading::report);
}

/// The start of the fixture's replay, and then `rest`.
fn replay_with(rest: Chunk) -> Result<Tick, FileError> {
    let parts = [&chunks(REPLAY)[..2], &[rest]].concat();
    open(&seal(REPLAY, 1, &parts), &mut Camp::new()).map(|replay| *replay.ticks().end())
}

fn is_damaged<T>(result: Result<T, FileError>) -> bool {
    matches!(result, Err(FileError::Damaged { .. }))
}

#[test]
fn records_are_held_to_their_limits() {
    let records = |entries: &[&[u8]]| replay_with((b'R', [&[1], &entries.concat()[..]].concat()));
    assert_eq!(records(&[&[0xff; 4]]).unwrap(), Tick::new(256));
    assert!(is_damaged(records(&[&[0xff; 4], &[0xc0]])));

    let input =
        |slot: u8, length: u8| records(&[&[0x40 | slot, length], &vec![0; length.into()], &[0xc0]]);
    assert!(input(2, 64).is_ok());
    assert!(is_damaged(input(2, 65)));
    assert!(is_damaged(input(3, 1)), "the fixture has three slots");

    let command =
        |length| records(&[&[0x81, 0, 0, 0], &varint(length), &vec![0; length as usize], &[0xc0]]);
    assert!(command(1 << 20).is_ok());
    assert!(is_damaged(command((1 << 20) + 1)));
}

#[test]
fn a_profile_may_have_256_bytes_and_needs_format_2() {
    let read = |model: &[u8], length: u64| {
        let entry = [vec![1, 0x83, 0], varint(length + 1), vec![0; length as usize], vec![0xc0]];
        let parts = [&chunks(model)[..2], &[(b'R', entry.concat())]].concat();
        open(&seal(model, model[10].into(), &parts), &mut Camp::new())
    };
    assert!(read(format_2::REPLAY, 256).is_ok());
    assert!(is_damaged(read(format_2::REPLAY, 257)));
    assert!(is_damaged(read(REPLAY, 1)));
}

#[test]
fn a_state_must_be_of_a_tick_below_2_to_the_47() {
    let read = |tick| {
        let mut parts = chunks(REPLAY)[..2].to_vec();
        parts[1].1.splice(..1, varint(tick));
        open(&seal(REPLAY, 1, &parts), &mut Camp::new())
    };
    assert_eq!(read((1 << 47) - 1).unwrap().tick().get(), (1 << 47) - 1);
    assert!(is_damaged(read(1 << 47)));
}

#[test]
fn a_state_that_would_expand_hugely_is_refused_unread() {
    let keyframe = |length| {
        replay_with((b'J', [vec![0; 10], varint(length), vec![10], vec![0; 10], vec![]].concat()))
    };
    let memory = allocation_counter::measure(|| assert!(is_damaged(keyframe((1 << 20) + 321))));
    assert!(memory.bytes_max < 100_000);
    // Within the limit it is unpacked, and only then found to be junk.
    let memory = allocation_counter::measure(|| assert!(is_damaged(keyframe((1 << 20) + 320))));
    assert!(memory.bytes_max > 1 << 20);
}

#[test]
fn a_claimed_length_allocates_nothing() {
    let mut head = [&16_u64.to_le_bytes()[..], b"G", &[0xff; 4], &[0; 4]].concat();
    head.extend((rollstep::determinism::hash_bytes(&head) as u32).to_le_bytes());
    let bytes = [&REPLAY[..16], &head[8..], &[1; 100]].concat();
    let memory = allocation_counter::measure(|| {
        assert!(matches!(open(&bytes, &mut Camp::new()), Err(FileError::CutShort)));
    });
    assert!(memory.bytes_max < 100_000);
}

#[test]
fn a_state_that_claims_more_than_it_holds_is_refused_in_every_kind_of_file() {
    // A digest and then 2^40 monsters, as one run of LZ4 literals.
    let state = [vec![0], varint(1 << 40)].concat();
    let length = state.len() as u8;
    let lying_state = [vec![0; 10], vec![length, length + 1, length << 4], state].concat();
    let lying_packing = [vec![0; 10], varint(1 << 30), vec![10], vec![0xff; 10]].concat();
    for (file, read) in KINDS {
        for (payload, cause) in [(&lying_state, "not this game's"), (&lying_packing, "damaged")] {
            let mut parts = chunks(file);
            let first = parts.iter().position(|(tag, _)| b"MK".contains(tag)).unwrap();
            parts[first].1.clone_from(payload);
            let bytes = seal(file, 1, &parts);
            let memory = allocation_counter::measure(|| {
                let message = read(&bytes, &mut Camp::new()).unwrap_err().to_string();
                assert!(message.contains(cause), "{message}");
            });
            assert!(memory.bytes_max < 2 << 20, "{} bytes", memory.bytes_max);
        }
    }
}
