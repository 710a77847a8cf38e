//! The engine's own types within a game's state, and the entities of a view.
#![no_main]

use std::collections::BTreeMap;

use rollstep::determinism::__private::{PageSet, read_words, write_words};
use rollstep::determinism::{Paged, SharedMap, decode, diff, encode, field, hash};
use rollstep::{History, Moment, Player, Players};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
struct State {
    tiles: Paged<u16>,
    /// With a page to each, so that there can be many.
    chunks: Vec<Paged<[[u64; 32]; 9]>>,
    past: Option<(History<u8>, Moment)>,
    owners: SharedMap<Player, Players>,
}

#[derive(Serialize, Deserialize)]
enum Entity {
    Posed(#[serde(with = "field::Rounded::<2>")] [f32; 2], f64, i128),
    Named { name: String, initial: char, is_hurt: Option<bool> },
    Group(Vec<Entity>, BTreeMap<u8, i16>),
}

fn read_state(bytes: &[u8]) {
    let Ok(state) = decode::<State>(bytes) else { return };
    let again: State = decode(&encode(&state).unwrap()).unwrap();
    assert_eq!(hash(&again), hash(&state));
    assert_eq!(state.tiles.iter().count(), state.tiles.len());
    let empty = State::default();
    assert_eq!(diff(&state, &empty, 8).is_empty(), hash(&state) == hash(&empty));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read_state(bytes);

    // As in a repair.
    let mut pages = PageSet::default();
    [2, 3, 2304, 4096].into_iter().for_each(|length| pages.insert(&vec![0; length]));
    pages.hold(1 << 20, || read_state(bytes));

    // Most numbers of an entity are small, so a byte is one, unless it is the mark of a large one.
    let (mut rest, mut words) = (bytes, Vec::new());
    while let Some(&byte) = rest.split_off_first() {
        let large = rest.split_off(..if byte == 0xff { 8 } else { 0 }).unwrap_or_default();
        words.push(large.try_into().map_or(byte.into(), u64::from_le_bytes));
    }
    if let Ok(entity) = read_words::<Entity>(&words) {
        let mut again = Vec::new();
        write_words(&entity, &mut again).unwrap();
        assert!(read_words::<Entity>(&again).is_ok());
    }
});
