//! What a view can hold, and the errors for what it can't.

use std::collections::BTreeMap;
use std::fmt::Debug;

use rollstep::determinism::field::Rounded;
use rollstep::limits::{
    MAX_ENTITY_NUMBERS, MAX_PREDICTED_BYTES, MAX_VIEW_EFFECT_BYTES, MAX_VIEW_ENTITIES,
};
use rollstep::{Effects, Entities, Game, Options, Players, Settings, Step, View};
use rollstep_sim::Simulation;
use rollstep_tests::Probe;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::setup::secs;

/// Its views hold whatever it does.
#[derive(Clone, Serialize, Deserialize)]
struct Showcase<I, E> {
    entities: Vec<(I, E)>,
    predicted: Vec<u8>,
    effect_bytes: usize,
}

trait Value: Clone + Serialize + DeserializeOwned {}

impl<T: Clone + Serialize + DeserializeOwned> Value for T {}

impl<I: Value, E: Value> Game for Showcase<I, E> {
    type Input = ();

    fn step(&mut self, step: &mut Step<Self>) {
        if let bytes @ 1.. = std::mem::take(&mut self.effect_bytes) {
            step.emit(vec![0; bytes]);
        }
    }

    fn view(&self, _: Players, out: &mut View<Self>) {
        out.predicted(Self { predicted: self.predicted.clone(), ..showing(Vec::new()) });
        self.entities.iter().for_each(|(id, entity)| _ = out.entity(id, entity));
        out.effects(|_| true);
    }
}

impl<I: Value, E: Value> Entities for Showcase<I, E> {
    type EntityId = I;
    type Entity = E;
}

impl<I: Value, E: Value> Effects for Showcase<I, E> {
    type Effect = Vec<u8>;
}

fn showing<I, E>(entities: Vec<(I, E)>) -> Showcase<I, E> {
    Showcase { entities, predicted: Vec::new(), effect_bytes: 0 }
}

/// What a client gets when the server's world turns into each of these. The server must go on.
fn shown<I: Value, E: Value>(
    worlds: impl IntoIterator<Item = Showcase<I, E>>,
) -> Result<Vec<(I, E)>, String> {
    let mut sim = Simulation::new(1);
    let settings = Settings::server(1).views(10).view_budget(1_000_000);
    let server = sim.host(showing(Vec::new()), settings, Options::new().players(0)).unwrap();
    let client = sim.join(showing(Vec::new()), server, Options::new()).unwrap();
    sim.run_for(secs(1));
    for world in worlds {
        sim[server].world = world;
        sim.run_for(secs(2));
    }
    assert_eq!(sim[server].error, None);
    let error = sim[client].error.as_ref().map(ToString::to_string);
    error.map_or_else(|| Ok(sim[client].session.entities().collect()), Err)
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, String>, words: &str) {
    assert!(result.as_ref().is_err_and(|error| error.contains(words)), "{result:?}");
}

#[test]
fn the_most_entities_fit_and_one_more_is_an_error() {
    let many = |count: usize| {
        shown([showing((0..count).map(|id| (id, 1u8)).collect())]).map(|it| it.len())
    };
    assert_eq!(many(MAX_VIEW_ENTITIES), Ok(MAX_VIEW_ENTITIES));
    assert_refused(
        many(MAX_VIEW_ENTITIES + 1),
        "a view has 65537 entities, and the limit is 65536",
    );
}

#[test]
fn the_largest_entity_fits_and_one_more_number_is_an_error() {
    // Numbers that differ as much as they can, from each other and from their last versions.
    let entity = |count: usize, seed: u64| {
        let numbers =
            (1..count as u64).map(|it| (it + seed).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1 << 62);
        vec![([u64::MAX / 3; 4], numbers.collect::<Vec<_>>())]
    };
    let versions = [0, 7].map(|seed| showing(entity(MAX_ENTITY_NUMBERS, seed)));
    assert_eq!(shown(versions), Ok(entity(MAX_ENTITY_NUMBERS, 7)));
    assert_refused(
        shown([showing(entity(MAX_ENTITY_NUMBERS + 1, 0))]),
        "an entity has 97 numbers, and the limit is 96",
    );
    assert_refused(shown([showing(vec![([0u8; 5], ())])]), "an entity's id has 5 numbers");
}

#[test]
fn the_largest_predicted_part_and_effect_fit_and_one_more_byte_is_an_error() {
    // Its length takes three bytes, and its other fields two. Every other byte is as costly as can be.
    let part = |bytes: usize| {
        let predicted = (0..bytes - 5).map(|index| [0, 255][index % 2]).collect();
        shown([Showcase { predicted, ..showing(vec![(1u8, 2u8)]) }])
    };
    assert_eq!(part(MAX_PREDICTED_BYTES), Ok(vec![(1, 2)]));
    assert_refused(part(MAX_PREDICTED_BYTES + 1), "the predicted part takes 32769 bytes");
    let effect = |bytes: usize| {
        shown([Showcase::<u8, u8> { effect_bytes: bytes - 2, ..showing(Vec::new()) }])
    };
    assert_eq!(effect(MAX_VIEW_EFFECT_BYTES), Ok(Vec::new()));
    assert_refused(effect(MAX_VIEW_EFFECT_BYTES + 1), "the effect in a view takes 16385 bytes");
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Kind {
    Unit,
    Wide(u128, i128, i64, u64, f64),
    Text { name: String, letter: char, bytes: serde_bytes::ByteBuf },
    Nested(Option<Box<Kind>>, Vec<i8>, BTreeMap<u8, bool>, Vec<()>),
    Coarse(#[serde(with = "Rounded::<1>")] Vec<f32>, f32),
}

#[test]
fn an_entity_of_any_shape_arrives_and_may_change_into_another() {
    let text =
        Kind::Text {
            name: "nine bytes é".to_owned(), letter: '猫', bytes: vec![0, 255, 0].into()
        };
    let kinds = [
        Kind::Wide(u128::MAX, i128::MIN, i64::MIN, u64::MAX, -1e300),
        Kind::Nested(
            Some(Box::new(text.clone())),
            vec![-128, 127],
            [(3, true)].into(),
            vec![(); 9],
        ),
        Kind::Unit,
        text,
    ];
    let turned =
        |by: usize| Vec::from_iter((0..4).map(|id| (id.to_string(), kinds[(id + by) % 4].clone())));
    assert_eq!(shown([showing(turned(0)), showing(turned(1))]), Ok(turned(1)));

    let floats = vec![0.26, -0.26, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let shown = shown([showing(vec![((), Kind::Coarse(floats, 0.26))])]);
    assert_eq!(format!("{shown:?}"), "Ok([((), Coarse([0.3, -0.3, inf, -inf, NaN], 0.26))])");
}

#[test]
fn the_first_of_two_entities_with_one_id_counts() {
    assert_eq!(
        shown([showing(vec![(1u8, 'a'), (2, 'b'), (1, 'c')])]),
        Ok(vec![(1, 'a'), (2, 'b')])
    );
}

#[test]
fn an_entity_that_would_be_misread_is_an_error() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    enum Shifted {
        #[serde(skip)]
        _Debug,
        Jump,
        Fire,
    }
    assert_refused(shown([showing(vec![(0u8, Shifted::Jump)])]), "Jump becomes Fire");
}

#[test]
fn what_cannot_have_views_says_so() {
    let problem = |settings: Settings| settings.check().unwrap_err().to_string();
    assert!(problem(Settings::mesh(2).views(20)).starts_with("views need a server"));
    assert!(
        problem(Settings::server(2).views(20).spectator_delay(secs(1)))
            .starts_with("spectator_delay can't")
    );
    assert_eq!(problem(Settings::server(2).views(4)), "views is 4, but must be from 5 to 240");
    assert!(problem(Settings::server(2).view_budget(5000)).starts_with("views is 0"));
    assert!(problem(Settings::server(2).views(20).view_budget(0)).starts_with("view_budget is 0"));

    let mut sim = Simulation::new(1);
    let host = sim.host(Probe::default(), Settings::server(1).views(20), Options::new()).unwrap();
    sim.run_for(secs(1));
    let error = sim[host].error.as_ref().map(ToString::to_string);
    assert_eq!(error.unwrap(), "views is set, but the game's `view` does not call `predicted`");
}
