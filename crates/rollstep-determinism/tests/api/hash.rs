use std::collections::{BTreeMap, HashSet};

use rollstep_determinism::__private::with_ordered_sets;
use rollstep_determinism::{Shared, diff, hash, hash_bytes, hash_pod};

use crate::world::{Order, world};

#[test]
fn pinned_values_hold() {
    assert_eq!(hash_bytes(b""), 0x2d06_8005_38d3_94c2, "XXH3's published value");
    assert_eq!(hash_pod(&[0x0201_u16, 0x0403]), hash_bytes(&[1, 2, 3, 4]));
    assert_eq!(hash(&world(1, 300)), 8_745_892_608_395_174_181);
}

#[test]
fn the_hash_is_xxh3_of_the_documented_stream() {
    let value = (7_usize, Some(-2_i16), "ab", Order::Follow(5), -f32::NAN);
    let stream: [&[u8]; 6] = [
        &7_u64.to_le_bytes(),
        &[1, 0xfe, 0xff],
        &2_u64.to_le_bytes(),
        b"ab",
        &[1, 0, 0, 0, 5, 0, 0, 0],
        &[0, 0, 0xc0, 0x7f],
    ];
    assert_eq!(hash(&value), hash_bytes(&stream.concat()));

    let sum = hash_bytes(&[1, 2]).wrapping_add(hash_bytes(&[3, 4]));
    assert_eq!(hash(&BTreeMap::from([(1_u8, 2_u8), (3, 4)])), hash_pod(&[2, sum]));

    for len in (0..600).chain([4095, 4096, 4097, 20_000]) {
        let bytes: Vec<u8> = (0..len).map(|index| (index % 251) as u8).collect();
        let stream = [&(len as u64).to_le_bytes()[..], &bytes, &[9]].concat();
        assert_eq!(hash(&(bytes, 9_u8)), hash_bytes(&stream), "{len} bytes");
    }
}

#[test]
fn what_is_not_state_does_not_count() {
    let (mut left, mut right) = (world(1, 50), world(1, 50));
    left.monsters[0].position[0] = f32::NAN;
    right.monsters[0].position[0] = f32::from_bits(0xffc0_1234);
    right.loot.reverse();
    right.camera = (1.004, -0.001);
    right.frames = 99;
    assert_eq!(hash(&left), hash(&right));
    assert_eq!(diff(&left, &right, 9), []);
}

#[test]
fn equal_unordered_items_do_not_cancel() {
    let (left, mut right) = (world(1, 5), world(1, 5));
    right.loot = vec!['a', 'c', 'c'];
    assert_ne!(hash(&left), hash(&right));
}

#[test]
fn hashing_does_not_allocate() {
    let world = world(1, 1000);
    assert_eq!(allocation_counter::measure(|| assert_ne!(hash(&world), 0)).count_total, 0);
}

#[test]
fn the_order_of_a_hash_set_does_not_count_and_its_items_do() {
    let sets = |last| vec![(0..50).chain([last]).collect::<HashSet<u32>>(), HashSet::from([7])];
    assert_eq!(hash(&sets(60)), hash(&sets(60)));
    let found: Vec<_> = diff(&sets(60), &sets(61), 9).iter().map(ToString::to_string).collect();
    assert_eq!(found, ["[0][*]: 60 vs (missing)", "[0][*]: (missing) vs 61"]);

    let sum = hash_bytes(&[1]).wrapping_add(hash_bytes(&[2]));
    assert_eq!(hash(&HashSet::from([1_u8, 2])), hash_pod(&[2, sum]));
    assert_eq!(hash(&HashSet::from([1_u8])), hash(&vec![1_u8]));
}

#[test]
fn the_hash_of_format_1_neither_reads_nor_leaves_a_remembered_hash() {
    let set: HashSet<u32> = (0..50).collect();
    let (ordered, unordered) = (hash(&hash(&Vec::from_iter(&set))), hash(&hash(&set)));
    let shared = Shared::new(set);
    for _ in 0..2 {
        assert_eq!(with_ordered_sets(|| hash(&shared)), ordered);
        assert_eq!(hash(&shared), unordered);
    }
}
