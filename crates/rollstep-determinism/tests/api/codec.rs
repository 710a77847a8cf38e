use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;

use rollstep_determinism::{Rng, decode, encode, hash};
use serde::de::DeserializeOwned;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use crate::world::{World, world};

#[track_caller]
fn assert_refused<T: DeserializeOwned + Debug>(bytes: &[u8], cause: &str) {
    let message = decode::<T>(bytes).map(drop).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn encoding_is_complete_canonical_postcard() {
    for seed in 0..50 {
        let [left, right] = [(); 2].map(|()| World {
            frames: 77,
            camera: (0.123_456, 0.7),
            loot: vec!['z', 'a'],
            ..world(seed, seed as u32 * 4)
        });
        let bytes = encode(&left).unwrap();
        assert_eq!(bytes, encode(&right).unwrap(), "seed {seed}");
        assert_eq!(postcard::from_bytes::<World>(&bytes).unwrap(), left);
        assert_eq!(decode::<World>(&bytes).unwrap(), left);
        assert_eq!(decode::<World>(&postcard::to_stdvec(&left).unwrap()).unwrap(), left);
    }
}

#[test]
fn integer_keys_come_out_in_numeric_order_from_any_map() {
    struct Backwards<'a>(&'a BTreeMap<u32, u32>);
    impl Serialize for Backwards<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut map = serializer.serialize_map(Some(self.0.len()))?;
            self.0.iter().rev().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
            map.end()
        }
    }
    let sorted: BTreeMap<u32, u32> = (0..500).map(|key| (key * 77, key)).collect();
    let expected = postcard::to_stdvec(&sorted).unwrap();
    assert_eq!(encode(&HashMap::<_, _>::from_iter(&sorted)).unwrap(), expected);
    assert_eq!(encode(&Backwards(&sorted)).unwrap(), expected);
}

#[test]
fn marked_fields_work_in_other_formats() {
    let world = world(3, 5);
    assert_eq!(
        serde_json::from_str::<World>(&serde_json::to_string(&world).unwrap()).unwrap(),
        world
    );
}

#[test]
fn encoding_takes_no_more_memory_than_its_result() {
    let chunks: HashMap<u32, Vec<u8>> = (0..33).map(|key| (key, vec![7; 1 << 16])).collect();
    let used = allocation_counter::measure(|| drop(encode(&chunks).unwrap()));
    assert!(used.bytes_max < 34 << 16, "{used:?}");
}

#[test]
fn decoding_a_plain_type_does_not_allocate() {
    let used = allocation_counter::measure(|| {
        assert_eq!(decode(&[1, 3, 1, 9]), Ok((true, -2_i16, Some(9_u8))))
    });
    assert_eq!(used.count_total, 0);
}

#[test]
fn damaged_bytes_decode_as_postcard_would_or_are_refused() {
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..10_000 {
        let mut rng = Rng::new(seed);
        let mut bytes = encode(&world(seed, 3)).unwrap();
        for _ in 0..rng.range(1..4) {
            let at = rng.range(0..bytes.len());
            match rng.range(0..4) {
                0 => bytes.truncate(at + 1),
                1 => drop(bytes.splice(at..at, vec![0xff; rng.range(1..10)])),
                _ => bytes[at] = rng.range(0..=255),
            }
        }
        let reference =
            postcard::take_from_bytes::<World>(&bytes).ok().filter(|(_, rest)| rest.is_empty());
        let decoded = decode::<World>(&bytes).ok();
        assert_eq!(
            decoded.as_ref().map(hash),
            reference.map(|(world, _)| hash(&world)),
            "seed {seed}"
        );
        *(if decoded.is_some() { &mut accepted } else { &mut refused }) += 1;
    }
    assert!(accepted > 500 && refused > 500, "{accepted} accepted, {refused} refused");
}

#[test]
fn every_cut_and_any_trailing_byte_is_refused() {
    let bytes = encode(&world(1, 4)).unwrap();
    (0..bytes.len()).for_each(|len| assert_refused::<World>(&bytes[..len], "end in the middle"));
    assert_refused::<World>(&[&bytes[..], &[0, 0]].concat(), "2 bytes follow");
    assert_refused::<bool>(&[2], "not a valid bool");
}

#[test]
fn both_directions_share_one_depth_limit() {
    #[derive(Debug, Serialize, Deserialize)]
    enum Chain {
        End,
        Link(Box<Chain>),
    }
    let chain = |links| (0..links).fold(Chain::End, |chain, _| Chain::Link(Box::new(chain)));
    decode::<Chain>(&encode(&chain(128)).unwrap()).unwrap();
    assert!(encode(&chain(129)).unwrap_err().to_string().contains("deeper than 128"));
    assert_refused::<Chain>(&postcard::to_stdvec(&chain(129)).unwrap(), "deeper than 128");
    assert_refused::<Chain>(&vec![1; 1 << 20], "deeper than 128");
}

#[test]
fn small_input_cannot_become_a_huge_value() {
    type Large = Option<[[u64; 32]; 32]>;
    let huge = encode(&(1_u64 << 60)).unwrap();
    assert_refused::<Vec<()>>(&huge, "too much memory");
    assert_refused::<BTreeMap<(), ()>>(&huge, "too much memory");
    assert_refused::<Vec<Vec<()>>>(&encode(&vec![100_000_u32; 1000]).unwrap(), "too much memory");

    let nones = encode(&vec![0_u8; 100_000]).unwrap();
    let used =
        allocation_counter::measure(|| assert_refused::<Vec<Large>>(&nones, "too much memory"));
    assert!(used.bytes_max < 2 << 20, "{used:?}");
    assert_refused::<Vec<Box<Large>>>(&nones, "too much memory");
    let entries: BTreeMap<u32, u8> = (0..100_000).map(|key| (key, 0)).collect();
    assert_refused::<BTreeMap<u32, Large>>(&encode(&entries).unwrap(), "too much memory");
    assert_eq!(decode::<Vec<Option<[u64; 16]>>>(&nones).unwrap().len(), 100_000);
}

#[test]
fn a_value_may_take_16_mib_and_64_times_its_bytes() {
    // The length takes three bytes, and each item counts as 16.
    let most = ((16_u32 << 20) + 64 * 3) / 16;
    assert_eq!(decode::<Vec<()>>(&encode(&most).unwrap()).unwrap().len(), most as usize);
    assert_refused::<Vec<()>>(&encode(&(most + 1)).unwrap(), "too much memory");
}

#[test]
fn unsupported_attributes_are_named() {
    #[derive(Serialize)]
    struct Flat {
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
    }
    #[derive(Serialize)]
    struct Sparse {
        #[serde(skip_serializing_if = "Option::is_none")]
        target: Option<u8>,
    }
    #[derive(Debug, Deserialize)]
    #[serde(untagged)]
    enum Either {
        Nothing,
    }
    assert!(encode(&Flat { rest: BTreeMap::new() }).unwrap_err().to_string().contains("flatten"));
    assert!(
        encode(&Sparse { target: None }).unwrap_err().to_string().contains("`target` was skipped")
    );
    assert_refused::<Either>(&[0], "untagged");
}

#[test]
fn a_message_that_quotes_the_input_is_escaped_and_short() {
    #[derive(Debug, Deserialize)]
    #[serde(try_from = "String")]
    struct Name;
    impl TryFrom<String> for Name {
        type Error = String;
        fn try_from(text: String) -> Result<Self, String> {
            Err(text)
        }
    }
    let message = decode::<Name>(&encode(&"a\n".repeat(999)).unwrap()).unwrap_err().to_string();
    assert_eq!(message, r"a\n".repeat(100));
}

#[test]
fn an_index_map_keeps_its_order() {
    let map = indexmap::IndexMap::from([(5_u8, 'a'), (2, 'b')]);
    let loaded: indexmap::IndexMap<u8, char> = decode(&encode(&map).unwrap()).unwrap();
    assert!(loaded.iter().eq(&map));
}
