//! The types that games hold. The table in the book's chapter on types says what these tests show.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::fmt::Debug;
use std::hash::{BuildHasherDefault, DefaultHasher, RandomState};
use std::num::NonZeroU8;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use rollstep_determinism::{field, hash};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use slab::Slab;
use slotmap::{DenseSlotMap, SlotMap};
use smallvec::SmallVec;

use crate::checked::{arrival, assert_arrives};

/// A joiner gets the same value, and the same hash.
#[track_caller]
fn assert_works<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T) {
    assert_eq!(hash(&arrival(&value)), hash(&value));
    assert_arrives(value);
}

fn jumbled() -> impl Iterator<Item = u32> {
    (0..100).map(|index| index * 37 % 101)
}

fn entries() -> impl Iterator<Item = (u32, String)> {
    jumbled().map(|key| (key, key.to_string()))
}

#[test]
fn the_types_of_std_work() {
    let mut wrapped: VecDeque<_> = jumbled().collect();
    wrapped.rotate_left(7);
    assert_works((wrapped, Vec::from_iter(jumbled()), LinkedList::from_iter(jumbled())));
    assert_works((BTreeMap::from_iter(entries()), BTreeSet::from_iter(jumbled())));
    assert_works((Box::new([1_u8; 32]), Some('é'), Duration::from_millis(1500), 1..4_usize));
    assert_works((NonZeroU8::MAX, Ok::<_, ()>(i128::MIN), String::from("text")));
}

#[test]
fn hash_maps_and_sets_work_with_any_hasher() {
    assert_works((HashMap::<_, _>::from_iter(entries()), HashSet::<_>::from_iter(jumbled())));
    assert_works(hashbrown::HashMap::<_, _, RandomState>::from_iter(entries()));
    assert_works(hashbrown::HashSet::<_, RandomState>::from_iter(jumbled()));
    // Even with a fixed hasher, the order depends on what the set once held.
    let mut shrunk: HashSet<u32, BuildHasherDefault<DefaultHasher>> = (0..1000).collect();
    shrunk.retain(|&item| item < 20);
    assert!(!arrival(&shrunk).iter().eq(&shrunk));
    assert_works(shrunk);
}

#[test]
fn a_set_that_hides_its_type_needs_a_mark() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Foreign(HashSet<u32>);
    impl Serialize for Foreign {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(self.0.iter())
        }
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Marked(#[serde(with = "field::unordered")] Foreign);

    let set = Foreign(jumbled().collect());
    assert_eq!(arrival(&set), set);
    assert_ne!(hash(&arrival(&set)), hash(&set));
    assert_works(Marked(set));
}

#[test]
fn ordered_collections_keep_their_order() {
    let (map, set) = (IndexMap::<_, _>::from_iter(entries()), IndexSet::<_>::from_iter(jumbled()));
    assert!(arrival(&map).iter().eq(&map) && arrival(&set).iter().eq(&set));
    assert_works((map, set));

    let mut heap: BinaryHeap<_> = jumbled().map(|item| item % 9).collect();
    heap.pop();
    assert!(arrival(&heap).iter().eq(&heap));
    assert_eq!(hash(&arrival(&heap)), hash(&heap));
}

#[test]
fn a_small_vec_works_inline_and_on_the_heap() {
    let mut spilled: SmallVec<[u32; 4]> = jumbled().collect();
    assert_works(spilled.clone());
    spilled.truncate(2);
    assert_works(spilled);
}

#[test]
fn vectors_and_fixed_point_numbers_work() {
    use glam::{Affine2, IVec2, Mat4, Quat, Vec2, Vec3A};
    assert_works((Vec2::new(0.1, -0.0), Vec3A::splat(1.5), IVec2::NEG_X, Quat::IDENTITY));
    assert_works((Mat4::IDENTITY * 0.3, Affine2::from_translation(Vec2::ONE)));

    use nalgebra::{Matrix2, Point3, Quaternion, Unit, Vector2};
    assert_works((Vector2::new(0.1_f32, 2.0), Point3::new(1, 2, 3), Matrix2::new(1, 2, 3, 4)));
    let turn = Unit::new_unchecked(Quaternion::new(0.5_f32, 0.5, 0.5, 0.500_001));
    assert_eq!(arrival(&turn).coords, turn.coords);

    use fixed::types::{I16F16, I32F32, U8F8};
    assert_works((I16F16::from_num(-1.3), I32F32::MAX, U8F8::DELTA));
}

#[test]
fn flags_work_even_with_unnamed_bits() {
    bitflags::bitflags! {
        #[derive(Debug, PartialEq, Serialize, Deserialize)]
        struct Buttons: u8 {
            const JUMP = 1;
            const FIRE = 2;
        }
    }
    assert_works((Buttons::JUMP | Buttons::FIRE, Buttons::from_bits_retain(0x81)));
}

/// The copy has the same items and hash, and yet hands out another key.
#[test]
fn arenas_work_until_something_is_removed() {
    macro_rules! check {
        ($arena:expr) => {
            let mut arena = $arena;
            let keys: Vec<_> = (0..5_u8).map(|item| arena.insert(item)).collect();
            assert_eq!(arrival(&arena).insert(9), arena.insert(9));
            for index in [1, 3, 2] {
                arena.remove(keys[index]);
            }
            let mut copy = arrival(&arena);
            assert_eq!(hash(&copy), hash(&arena));
            assert_ne!(copy.insert(9), arena.insert(9));
        };
    }
    check!(SlotMap::new());
    check!(DenseSlotMap::new());
    check!(Slab::new());
}
