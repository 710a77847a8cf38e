use std::collections::VecDeque;

use rollstep_determinism::{Rng, decode, diff, encode, hash};
use serde::Serialize;

use crate::world::{Monster, Order, World, world};

fn lines<T: Serialize>(left: &T, right: &T) -> Vec<String> {
    diff(left, right, 20).iter().map(ToString::to_string).collect()
}

fn after(change: impl Fn(&mut World)) -> Vec<String> {
    let [left, mut right] = [(); 2].map(|()| {
        let mut world = world(1, 100);
        world.monsters[17] = Monster { hp: 38, position: [0.5, 2.0], order: Some(Order::Go(1, 2)) };
        world.stations.insert(5, world.monsters[17].clone());
        world.scores.insert("a\nb".into(), 1);
        (world.heights[60], world.terrain.edit()[3]) = ([1, 2], 250);
        world
    });
    change(&mut right);
    lines(&left, &right)
}

#[test]
fn each_kind_of_place_is_named() {
    assert_eq!(after(|world| world.monsters[17].hp = 40), ["monsters[17].hp: 38 vs 40"]);
    assert_eq!(
        after(|world| world.monsters[17].position[1] = 3.0),
        ["monsters[17].position[1]: 2.0 vs 3.0"]
    );
    assert_eq!(
        after(|world| world.monsters[17].order = None),
        ["monsters[17].order: Some(Go(1, 2)) vs None"]
    );
    assert_eq!(
        after(|world| world.monsters[17].order = Some(Order::Idle)),
        ["monsters[17].order: Go(1, 2) vs Idle"]
    );
    assert_eq!(
        after(|world| world.monsters[17].order = Some(Order::Go(1, 3))),
        ["monsters[17].order.1: 2 vs 3"]
    );
    assert_eq!(
        after(|world| _ = world.scores.remove("a\nb")),
        [r#"scores["a\nb"]: 1 vs (missing)"#]
    );
    assert_eq!(after(|world| _ = world.visited.insert(4)), ["visited[*]: (missing) vs 4"]);
    assert_eq!(after(|world| world.loot = vec!['b', 'a']), ["loot[*]: 'b' vs (missing)"]);
    assert_eq!(after(|world| world.camera = (1.001, 0.02)), ["camera[1]: 0.0 vs 0.02"]);
    assert_eq!(after(|world| world.terrain.edit()[3] = 251), ["terrain[3]: 250 vs 251"]);
    assert_eq!(
        after(|world| world.stations.get_mut(&5).unwrap().hp = 0),
        ["stations[5].hp: 38 vs 0"]
    );
    assert_eq!(
        after(|world| world.heights[60] = [1, 3]),
        ["heights[60]: bytes [01, 00, 02, 00] vs bytes [01, 00, 03, 00]"]
    );
    assert_eq!(
        after(|world| _ = world.monsters.remove(17)),
        [
            "monsters[17]: Monster { hp: 38, position: [0.5, 2.0], order: Some(Go(1, 2)) } vs (missing)"
        ]
    );
}

#[test]
fn scattered_edits_to_a_long_sequence_are_reported_one_each() {
    for seed in 0..200 {
        let mut rng = Rng::new(seed);
        let left: VecDeque<u32> = (0..rng.range(1000..9000)).collect();
        let mut right = left.clone();
        let mut expected = Vec::new();
        for quarter in (0..4).rev() {
            let at = quarter * (left.len() / 4) + rng.range(0..left.len() / 4 - 40);
            expected.push(match rng.range(0..3) {
                0 => (right.remove(at).unwrap().to_string(), "(missing)"),
                1 => (std::mem::replace(&mut right[at], 99_999).to_string(), "99999"),
                _ => {
                    right.insert(at, 99_999);
                    ("(missing)".to_owned(), "99999")
                }
            });
        }
        let found = diff(&left, &right, 20);
        let found: Vec<_> =
            found.iter().rev().map(|found| (found.left().to_owned(), found.right())).collect();
        assert_eq!(found, expected, "seed {seed}");
    }
}

#[test]
fn the_ends_of_a_sequence_are_compared() {
    assert_eq!(lines(&vec![1, 2, 3], &vec![2, 3]), ["[0]: 1 vs (missing)"]);
    assert_eq!(lines(&vec![], &vec![7, 8]), ["[0]: (missing) vs 7", "[1]: (missing) vs 8"]);
    assert_eq!(lines(&vec![0; 512], &vec![0; 513]), ["[512]: (missing) vs 0"]);
}

#[test]
fn it_agrees_with_the_hash_and_keeps_to_its_limit() {
    let left = world(1, 6);
    let (bytes, mut rng) = (encode(&left).unwrap(), Rng::new(2));
    for round in 0..3000 {
        let mut bytes = bytes.clone();
        let at = rng.range(0..bytes.len());
        bytes[at] ^= 1 << rng.range(0..7);
        let Ok(right) = decode::<World>(&bytes) else { continue };
        let found = diff(&left, &right, 3);
        assert_eq!(found.is_empty(), hash(&left) == hash(&right), "round {round}");
        assert!(
            found.iter().all(|found| found.left() != found.right()),
            "round {round}: {found:?}"
        );
    }
    for limit in [0, 1, 7, 100] {
        assert_eq!(diff(&world(1, 50), &world(2, 50), limit).len(), limit);
    }
}

#[test]
fn long_text_is_cut() {
    let found = diff(&"é".repeat(9999), &"é".repeat(9998), 1);
    assert_eq!(found[0].left(), format!("\"{}… (differs further on)", "é".repeat(79)));
}

#[test]
fn a_large_blob_is_not_copied() {
    let left = vec![0_u8; 4 << 20];
    let mut right = left.clone();
    right[3_000_001] = 5;
    let used =
        allocation_counter::measure(|| assert_eq!(lines(&left, &right), ["[3000001]: 0 vs 5"]));
    assert!(used.bytes_max < 64 << 10, "{used:?}");
}

#[test]
fn a_noisy_field_leaves_room_for_the_others() {
    #[derive(Serialize)]
    struct Physics {
        cache: Vec<u8>,
        body: u8,
    }
    let [left, right] = [0, 1].map(|body| Physics { cache: vec![body; 100], body });
    assert_eq!(diff(&left, &right, 8).last().unwrap().path(), "body");
}

#[test]
fn nothing_is_missing_from_an_array_whose_values_have_moved() {
    assert_eq!(lines(&[3, 2, 1], &[2, 1, 0]), ["[0]: 3 vs 2", "[1]: 2 vs 1", "[2]: 1 vs 0"]);
}

#[test]
fn a_text_of_80_characters_is_whole() {
    // Two of them are the quotes.
    let text = |len| diff(&"é".repeat(len), &String::new(), 1)[0].left().to_owned();
    assert_eq!(text(78), format!("\"{}\"", "é".repeat(78)));
    assert_eq!(text(79), format!("\"{}…", "é".repeat(79)));
}

#[test]
fn a_run_of_up_to_64_missing_items_is_recognised() {
    let all: Vec<u32> = (0..1000).collect();
    let differences = |run: usize| diff(&all, &[&all[..100], &all[100 + run..]].concat(), 2000);
    assert_eq!(differences(64).len(), 64);
    assert!(differences(65).len() > 65);
}
