use std::array::from_fn;
use std::collections::{BTreeMap, BTreeSet};

use rollstep_determinism::{Rng, decode, encode};

#[test]
fn it_gives_the_published_values_of_pcg32_oneseq() {
    let published = [0xc2f5_7bd6, 0x6b07_c4a9, 0x72b7_b29b, 0x4421_5383, 0xf5af_5ead, 0x68be_b632];
    let mut rng = Rng::new(42);
    assert_eq!(from_fn(|_| rng.next_u32()), published);
    let mut rng = <Rng as rand_core::SeedableRng>::seed_from_u64(42);
    assert_eq!(from_fn(|_| rand_core::Rng::next_u32(&mut rng)), published);
}

#[test]
fn derived_results_are_pinned() {
    let mut rng = Rng::new(7);
    let mut deck = [0, 1, 2, 3, 4, 5];
    rng.shuffle(&mut deck);
    let integers = (
        rng.range(1..=600_usize),
        rng.range(-90..90_i8),
        rng.range(0..=u64::MAX),
        rng.stream(3).state(),
    );
    let floats = (rng.unit_f32(), rng.unit_f64(), from_fn::<_, 4, _>(|_| rng.chance(0.5)));
    assert_eq!(deck, [0, 3, 1, 2, 4, 5]);
    assert_eq!(integers, (60, -74, 5_544_471_995_357_748_808, 3_212_170_980_109_154_411));
    assert_eq!(floats, (0.663_244_3, 0.749_666_442_973_002_6, [false, true, true, true]));
}

#[test]
fn a_saved_generator_resumes() {
    let mut rng = Rng::new(7);
    rng.next_u32();
    assert_eq!(serde_json::to_string(&rng).unwrap(), rng.state().to_string());
    assert_eq!(decode::<Rng>(&encode(&rng).unwrap()).unwrap().next_u64(), rng.next_u64());
}

#[test]
fn shuffles_are_even_even_across_neighbouring_streams() {
    let mut counts = BTreeMap::new();
    for key in 0..6000 {
        let mut order = [1, 2, 3];
        Rng::new(1).stream(key).shuffle(&mut order);
        *counts.entry(order).or_insert(0) += 1;
    }
    assert!(counts.values().all(|count| (900..1100).contains(count)), "{counts:?}");
}

#[test]
fn a_range_covers_exactly_its_bounds() {
    let mut rng = Rng::new(1);
    assert!(BTreeSet::from_iter((0..200).map(|_| rng.range(-2..3))).into_iter().eq(-2..3));
    assert!(
        BTreeSet::from_iter((0..9000).map(|_| rng.range(i8::MIN..=i8::MAX)))
            .into_iter()
            .eq(i8::MIN..=i8::MAX)
    );
}

#[test]
#[should_panic(expected = "empty range 3..3")]
fn an_empty_range_is_a_fault() {
    Rng::new(1).range(3..3);
}
