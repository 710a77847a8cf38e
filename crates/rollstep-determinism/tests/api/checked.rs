//! Serde attributes and hand-written impls: each arrives as it was sent, or is refused with the cause.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::Ipv4Addr;

use rollstep_determinism::{Rng, decode, encode, encode_checked, field};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use crate::world::world;

pub(crate) fn arrival<T: Serialize + DeserializeOwned>(value: &T) -> T {
    decode(&encode_checked::<_, Vec<u8>>(value).unwrap()).unwrap()
}

#[track_caller]
pub(crate) fn assert_arrives<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T) {
    assert_eq!(arrival(&value), value);
}

#[track_caller]
fn assert_refused<T: Serialize + DeserializeOwned>(value: T, parts: &[&str]) {
    let message = encode_checked::<_, Vec<u8>>(&value).unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

macro_rules! types {
    ($($item:item)*) => {$(#[derive(Debug, PartialEq, Serialize, Deserialize)] $item)*};
}

types! {
    enum Action { Walk, #[serde(skip)] Debug, Jump, Fire }
    struct Hero { hp: u8, plan: Vec<Action> }
}

#[test]
fn a_variant_after_a_skipped_one_is_refused() {
    types! {
        enum Open { #[serde(skip_deserializing)] Debug, Jump, #[serde(other)] Unknown }
        enum Last { Jump, Fire, #[serde(skip)] Debug }
        struct Hidden(#[serde(with = "field::unhashed")] Action);
    }
    assert_arrives(Action::Walk);
    assert_arrives([Last::Jump, Last::Fire]);
    assert_refused(Action::Jump, &["`Action`", "Jump becomes Fire", "#[serde(skip)]"]);
    assert_refused(Action::Fire, &["`Action` can't be read back", "#[serde(skip)] on a variant"]);
    assert_refused(Last::Debug, &["`Last` can't be serialized", "Last::Debug"]);
    assert_refused(Action::Debug, &["`Action` can't be serialized"]);
    assert_refused(Open::Debug, &["`Open`", "Debug becomes Jump"]);
    assert_refused(Open::Jump, &["`Open`", "Jump becomes Unknown", "skip_deserializing"]);
    assert_refused(Hidden(Action::Jump), &["`Hidden`", "an unhashed field", "#[serde(skip)]"]);
    let hero = |last| Hero { hp: 1, plan: vec![Action::Walk, last] };
    assert_refused(hero(Action::Jump), &["`Hero`", "Jump becomes Fire at plan[1]"]);
    assert_refused(hero(Action::Fire), &["`Hero` can't be read back: in `Action`, "]);
}

#[test]
fn attributes_that_need_names_are_refused() {
    types! {
        #[serde(tag = "kind")] enum Inside { Move { x: u8 } }
        #[serde(tag = "kind", content = "data")] enum Beside { Stop, Move { x: u8 } }
        #[serde(untagged)] enum Bare { Number(u8) }
        enum Partly { Stop, #[serde(untagged)] Number(u8) }
        #[serde(tag = "kind")] struct Labelled { x: u8 }
        struct Flat { #[serde(flatten)] hero: Hero }
        struct Sparse { #[serde(skip_serializing_if = "Option::is_none")] aim: Option<u8> }
        struct SparsePair(u8, #[serde(skip_serializing_if = "Option::is_none")] Option<u8>);
    }
    assert_refused(Inside::Move { x: 1 }, &["`Inside`", "#[serde(tag)]"]);
    assert_refused(Beside::Stop, &["`Beside`", "#[serde(tag)]"]);
    assert_refused(Beside::Move { x: 1 }, &["`Beside`", "#[serde(tag)]"]);
    assert_refused((1, Bare::Number(1)), &["`(i32, Bare)`", "in `Bare`", "#[serde(untagged)]"]);
    assert_refused(Partly::Stop, &["`Partly`", "#[serde(untagged)]"]);
    assert_refused(Labelled { x: 1 }, &["`Labelled`", "#[serde(tag)]"]);
    let flat = Flat { hero: Hero { hp: 1, plan: Vec::new() } };
    assert_refused(vec![flat], &["`Vec<Flat>`", "in `Flat`", "#[serde(flatten)]"]);
    assert_refused(Sparse { aim: None }, &["`Sparse`", "`aim`", "skip_serializing_if"]);
    assert_refused(SparsePair(1, None), &["`SparsePair`", "skip_serializing_if"]);
}

#[test]
fn a_field_that_is_skipped_in_one_direction_is_refused() {
    types! {
        struct Unwritten { #[serde(skip_serializing)] a: u8, b: u8 }
        struct Unread { #[serde(skip_deserializing)] a: u8, b: u8 }
        struct Both { #[serde(skip_serializing)] a: u8, #[serde(skip_deserializing)] b: u8 }
        struct Cache { #[serde(skip)] a: u8, b: u8 }
    }
    assert_refused(Unwritten { a: 1, b: 2 }, &["`Unwritten`", "#[serde(skip_serializing)]"]);
    assert_refused(Unread { a: 1, b: 2 }, &["`Unread`", "#[serde(skip_deserializing)]"]);
    assert_refused(Both { a: 1, b: 2 }, &["`Both`", "2 becomes 0 at b", "only one of"]);
    assert_eq!(arrival(&Cache { a: 1, b: 2 }), Cache { a: 0, b: 2 });
}

#[test]
fn names_and_defaults_change_nothing() {
    types! {
        #[serde(rename_all(serialize = "UPPERCASE"), deny_unknown_fields)]
        enum Renamed {
            #[serde(alias = "Stroll", alias = "Amble")] Walk,
            #[serde(rename(serialize = "Fire"))] Jump,
            #[serde(rename(deserialize = "Shoot"))] Fire { #[serde(default, alias = "y")] x: u8, z: u8 },
        }
        #[serde(transparent)] struct Id(u8);
    }
    assert_arrives((Renamed::Walk, Renamed::Jump, Renamed::Fire { x: 1, z: 2 }, Id(3)));
}

/// A type that writes itself as it is, and reads itself through a function.
macro_rules! read_through {
    ($name:ident($inner:ty), $read:expr) => {
        #[derive(Debug, PartialEq, Serialize)]
        struct $name($inner);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Deserialize::deserialize(deserializer).map($read).map(Self)
            }
        }
    };
}

#[test]
fn hand_written_impls_that_disagree_are_refused() {
    read_through!(Swapped([f32; 2]), |[x, y]: [f32; 2]| [y, x]);
    read_through!(Narrow(u16), |byte: u8| byte.into());
    read_through!(Unsigned(i32), |number: u32| number as i32);
    read_through!(Radians(f32), f32::to_radians);
    assert_refused(Swapped([1.0, 2.0]), &["`Swapped`", "1.0 becomes 2.0", "disagree"]);
    assert_refused(Narrow(300), &["`Narrow`", "1 bytes follow", "disagree"]);
    assert_refused(Unsigned(3), &["`Unsigned`", "3 becomes 6", "disagree"]);
    assert_refused(Radians(90.0), &["`Radians`", "disagree"]);

    #[derive(Deserialize)]
    struct Growing(Cell<u64>);
    impl Serialize for Growing {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_u64(self.0.replace(1 << 20))
        }
    }
    for first in [0, u64::MAX] {
        assert_refused(Growing(first.into()), &["`Growing`", "something else each time"]);
    }
}

#[test]
fn a_type_may_tidy_what_it_reads() {
    read_through!(Clamped(i8), |stick: i8| stick.clamp(-100, 100));
    read_through!(Aim([f32; 2]), |[x, y]: [f32; 2]| [x, y].map(|it| it / (x * x + y * y).sqrt()));
    assert_eq!(arrival(&Clamped(127)), Clamped(100));
    let mut rng = Rng::new(1);
    for _ in 0..10_000 {
        let Aim([x, y]) = arrival(&Aim([rng.unit_f32() + 0.1, rng.unit_f32() * 9.0]));
        assert!((x * x + y * y - 1.0).abs() < 1e-5);
    }
}

#[test]
fn a_map_of_any_kind_keeps_its_order() {
    #[derive(Deserialize)]
    struct Backwards(BTreeMap<u8, u8>);
    impl Serialize for Backwards {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.iter().rev())
        }
    }
    let bytes: Vec<u8> = encode_checked(&Backwards([(1, 7), (2, 8)].into())).unwrap();
    assert_eq!(bytes, [2, 2, 8, 1, 7]);
}

#[test]
fn equal_states_give_equal_bytes() {
    for seed in 0..20 {
        let bytes: Vec<u8> = encode_checked(&world(seed, 40)).unwrap();
        assert_eq!(bytes, encode_checked::<_, Vec<u8>>(&world(seed, 40)).unwrap());
        assert_eq!(encode(&arrival(&world(seed, 40))), encode(&world(seed, 40)));
    }
}

#[test]
fn a_plain_value_is_checked_without_allocating() {
    read_through!(Clamped(i8), |stick: i8| stick.clamp(-100, 100));
    fn as_text<S: Serializer>(address: &Ipv4Addr, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(address)
    }
    fn from_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Ipv4Addr, D::Error> {
        <&str>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
    types! {
        struct Text(#[serde(serialize_with = "as_text", deserialize_with = "from_text")] Ipv4Addr);
    }
    let value = (Action::Walk, Some(f32::NAN), Text(Ipv4Addr::LOCALHOST));
    let used = allocation_counter::measure(|| {
        assert_eq!(encode_checked::<_, SmallVec<[u8; 32]>>(&value).unwrap().len(), 16);
        assert_eq!(*encode_checked::<_, SmallVec<[u8; 32]>>(&Clamped(127)).unwrap(), [127]);
    });
    assert_eq!(used.count_total, 0);
}
