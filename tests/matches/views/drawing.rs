//! A smoother draws entities between views, and rubber-bands the predicted part.

use std::time::Duration;

use rollstep::smoothing::{Policy, Smoother, Treatment};
use rollstep::{Entities, Game, Mode, Options, Players, Settings, Step, View};
use rollstep_sim::Simulation;
use serde::{Deserialize, Serialize};

use crate::setup::{round_trip, secs};

const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 120);
const SPEED: f32 = 0.1;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Id {
    Runner,
    Ball,
}

/// The runner is predicted. The ball is an entity, but in every other two seconds if it is `handed_over`.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Track {
    tick: u64,
    runner: f32,
    ball: Option<f32>,
    is_handed_over: bool,
}

impl Game for Track {
    type Input = ();

    fn step(&mut self, step: &mut Step<Self>) {
        self.tick = step.tick().get();
        self.runner += SPEED;
        self.ball = self.ball.map(|ball| ball + SPEED);
    }

    fn view(&self, _: Players, out: &mut View<Self>) {
        let is_predicted = self.is_handed_over && self.tick / 120 % 2 == 1;
        out.predicted(Self { ball: self.ball.filter(|_| is_predicted), ..*self });
        self.ball.iter().filter(|_| !is_predicted).for_each(|ball| _ = out.entity(&Id::Ball, ball));
    }
}

impl Entities for Track {
    type EntityId = Id;
    type Entity = f32;
}

/// The least and the most that the runner and the ball move in a frame, as shares of their speed, and
/// how many corrections glided. `meddle` gets the server's world in each of its frames.
fn draw(
    mode: Mode,
    loss: f64,
    is_handed_over: bool,
    meddle: impl Fn(&mut Track),
) -> ([[f32; 2]; 2], usize) {
    let mut sim = Simulation::<Track, Option<Smoother<Track, Id, 1>>>::observed(1);
    sim.set_conditions(round_trip(100).loss(loss));
    let (world, settings) =
        (Track { ball: Some(0.0), is_handed_over, ..Track::default() }, Settings::server(1));
    let server = sim.host(world, settings.views(10).mode(mode), Options::new().players(0)).unwrap();
    let client = sim.join(Track::default(), server, Options::new()).unwrap();
    let policy = Policy::new(2.0).teleport_distance(2.0);
    let smoother = Smoother::new(policy, |track: &Track, scene| {
        scene.add(Id::Runner, [track.runner]);
        track.ball.into_iter().for_each(|ball| _ = scene.add(Id::Ball, [ball]));
    });
    sim[client].observer = Some(smoother.with_entities(|id, x, scene| _ = scene.add(id, [x])));
    sim[client].set_frame_rate(120);
    let (mut last, mut ranges, mut glides) = ([0.0; 2], [[f32::MAX, f32::MIN]; 2], 0);
    while let Some(id) = sim.step(secs(20)) {
        let (is_settled, machine) = (sim.now() > secs(6), &mut sim[id]);
        let Some(smoother) = &mut machine.observer else {
            meddle(&mut machine.world);
            continue;
        };
        smoother.advance(FRAME, machine.session.blend());
        for (index, id) in [Id::Runner, Id::Ball].iter().enumerate() {
            let x = smoother.pose(id).map(|pose| pose.position[0]);
            let moved = (x.unwrap_or(0.0) - std::mem::replace(&mut last[index], x.unwrap_or(0.0)))
                / (SPEED / 2.0);
            if is_settled {
                ranges[index] = [ranges[index][0].min(moved), ranges[index][1].max(moved)];
            }
        }
        let is_glide = |it: &&rollstep::smoothing::Correction<Id>| it.treatment == Treatment::Glide;
        glides += smoother.corrections().iter().filter(is_glide).filter(|_| is_settled).count();
    }
    (ranges, glides)
}

#[track_caller]
fn assert_within([least, most]: [f32; 2], range: std::ops::Range<f32>) {
    assert!(range.contains(&least) && range.contains(&most), "from {least} to {most}");
}

#[test]
fn both_kinds_move_evenly_between_views_in_either_mode() {
    for (mode, loss) in [(Mode::Predict, 0.0), (Mode::Lockstep, 0.0), (Mode::Predict, 0.03)] {
        println!("{mode:?} {loss}");
        let ([runner, ball], glides) = draw(mode, loss, false, |_| {});
        assert_within(runner, 0.9..1.1);
        assert_within(ball, 0.55..1.45);
        assert_eq!(glides, 0);
    }
}

#[test]
fn the_predicted_part_glides_to_where_the_server_has_it() {
    let shove = |track: &mut Track| track.runner += if track.tick == 600 { 1.0 } else { 0.0 };
    let ([runner, _], glides) = draw(Mode::Predict, 0.0, false, shove);
    assert_within(runner, 0.9..3.0);
    assert!(glides == 1 && runner[1] > 2.0, "{glides} {runner:?}");
}

#[test]
fn an_entity_eases_into_the_predicted_part_and_out_of_it() {
    for mode in [Mode::Predict, Mode::Lockstep] {
        println!("{mode:?}");
        let ([_, ball], _) = draw(mode, 0.0, true, |_| {});
        assert_within(ball, -0.6..3.0);
    }
}

#[test]
fn a_fast_entity_moves_from_its_first_view_until_it_has_left() {
    let mut sim = Simulation::<Track, Option<Smoother<Track, Id, 1>>>::observed(1);
    let server = sim
        .host(Track::default(), Settings::server(1).views(10), Options::new().players(0))
        .unwrap();
    let client = sim.join(Track::default(), server, Options::new()).unwrap();
    // It goes further than this from one view to the next, and not in one tick.
    let smoother =
        Smoother::new(Policy::new(3.0 * SPEED).teleport_distance(3.0 * SPEED), |_, _| {});
    sim[client].observer = Some(smoother.with_entities(|id, x, scene| _ = scene.add(id, [x])));
    let mut places = Vec::new();
    while let Some(id) = sim.step(secs(6)) {
        let machine = &mut sim[id];
        if let Some(smoother) = &mut machine.observer {
            smoother.advance(2 * FRAME, machine.session.blend());
            places.extend(smoother.pose(&Id::Ball).map(|pose| pose.position[0]));
        } else if [240, 300].contains(&machine.world.tick) {
            machine.world.ball = (machine.world.tick == 240).then_some(0.0);
        }
    }
    let moves: Vec<_> = places.windows(2).map(|pair| (pair[1] - pair[0]) / SPEED).collect();
    assert!(moves.len() > 50 && moves[1..].iter().all(|it| (0.8..1.2).contains(it)), "{moves:?}");
}

#[test]
fn an_entity_that_comes_to_rest_is_not_drawn_going_on() {
    let stop = |track: &mut Track| track.ball = track.ball.map(|ball| ball.min(30.0));
    let ([_, ball], _) = draw(Mode::Predict, 0.03, false, stop);
    assert_within(ball, -1e-3..1e-3);
}
