use std::cell::Cell;
use std::collections::BTreeMap;

use rollstep_determinism::{Rng, Shared, SharedMap, encode, field, hash};
use serde::{Serialize, Serializer};

#[test]
fn a_shared_map_and_its_snapshots_behave_as_btree_maps() {
    let mut rng = Rng::new(1);
    let (mut map, mut model) = (SharedMap::new(), BTreeMap::new());
    let mut snapshots = Vec::new();
    for insert_chance in [0.9, 0.5, 0.0, 0.7] {
        for round in 0..20_000 {
            let key = rng.range(0..2000_u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            if rng.chance(0.1) {
                assert_eq!(
                    map.get_mut(&key).map(std::mem::take),
                    model.get_mut(&key).map(std::mem::take)
                );
            } else if rng.chance(insert_chance) {
                assert_eq!(map.insert(key, round), model.insert(key, round));
            } else {
                assert_eq!(map.remove(&key), model.remove(&key));
            }
            if round % 100 == 0 {
                assert_eq!(hash(&map), hash(&model));
            }
            if round % 1000 == 0 {
                snapshots.push((map.clone(), model.clone()));
            }
        }
    }
    assert!(snapshots.iter().any(|(map, _)| map.is_empty()));
    for (map, model) in snapshots {
        assert!(map.iter().eq(&model));
        assert!(map.iter().step_by(45).eq(model.iter().step_by(45)));
        assert_eq!((hash(&map), encode(&map)), (hash(&model), encode(&model)));
    }
}

thread_local!(static TOUCHED: Cell<u32> = const { Cell::new(0) });

/// Counts how often it is cloned or serialized.
struct Counted;

impl Clone for Counted {
    fn clone(&self) -> Self {
        TOUCHED.set(TOUCHED.get() + 1);
        Self
    }
}

impl Serialize for Counted {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        TOUCHED.set(TOUCHED.get() + 1);
        serializer.serialize_unit()
    }
}

#[test]
fn an_idle_world_touches_no_object_and_an_edit_touches_one_page() {
    let mut world =
        (SharedMap::from_iter((0..100_000_u64).map(|id| (id, Counted))), Shared::new(Counted));
    hash(&world);
    assert_eq!(TOUCHED.take(), 100_001);

    let snapshot = world.clone();
    assert_eq!(hash(&world), hash(&snapshot));
    assert_eq!(TOUCHED.take(), 0);

    world.0.remove(&50_000);
    assert_ne!(hash(&world), hash(&snapshot));
    assert!(TOUCHED.take() <= 64);
}

#[test]
fn an_edit_renews_the_hash() {
    let mut value = Shared::new(1);
    let first = hash(&value);
    *value.edit() = 2;
    assert_ne!(hash(&value), first);
    assert_eq!((hash(&value), encode(&value)), (hash(&Shared::new(2)), encode(&2)));
}

#[test]
fn attributes_reach_into_a_shared_value() {
    #[derive(Serialize)]
    struct Bag(#[serde(with = "field::unordered")] Shared<Vec<u8>>);
    assert_eq!(hash(&Bag(vec![1, 2].into())), hash(&Bag(vec![2, 1].into())));
    assert_ne!(hash(&Bag(vec![1, 2].into())), hash(&Bag(vec![2, 2].into())));
}
