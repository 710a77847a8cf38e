//! What a player sees of corrections.

use std::f32::consts::PI;
use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::smoothing::{Policy, Smoother, SnapReason, Treatment};
use rollstep::{Cause, Observer, Tick};

const FRAME: Duration = Duration::from_nanos(16_666_667);

#[derive(Clone, Copy)]
struct Thing<const N: usize> {
    id: u32,
    at: [f32; N],
    angle: f32,
    rotation: [f32; 4],
    speed: Option<f32>,
}

/// Stands in for a session: it changes a world and tells the smoother.
struct Stage<const N: usize> {
    world: Vec<Thing<N>>,
    smoother: Smoother<Vec<Thing<N>>, u32, N>,
}

impl<const N: usize> Stage<N> {
    fn new(policy: Policy, places: impl IntoIterator<Item = [f32; N]>) -> Self {
        let mut smoother = Smoother::new(policy, |world: &Vec<Thing<N>>, scene| {
            for thing in world {
                let entity =
                    scene.add(thing.id, thing.at).angle(thing.angle).rotation(thing.rotation);
                thing.speed.map(|speed| entity.speed(speed));
            }
        });
        let thing = |(id, at)| Thing { id, at, angle: 0.0, rotation: [0.0; 4], speed: None };
        let world = (0..).zip(places).map(thing).collect();
        smoother.after_reset(&world, Tick::new(0));
        Self { world, smoother }
    }

    fn tick(&mut self, change: impl FnOnce(&mut Vec<Thing<N>>)) {
        change(&mut self.world);
        self.smoother.after_tick(&self.world, Tick::new(1));
    }

    fn correct(&mut self, change: impl FnOnce(&mut Vec<Thing<N>>)) {
        self.smoother.before_correction(&self.world);
        change(&mut self.world);
        self.smoother.after_correction(&self.world, Cause::Repair);
    }

    fn x(&self, id: u32) -> f32 {
        self.smoother.pose(&id).unwrap().position[0]
    }

    fn treatments(&mut self) -> Vec<(u32, Treatment)> {
        self.smoother.advance(FRAME, 1.0);
        let mut all: Vec<_> =
            self.smoother.corrections().iter().map(|it| (it.id, it.treatment)).collect();
        all.sort_by_key(|(id, _)| *id);
        all
    }
}

/// The largest jump net of a runner's own motion, and the error after 500 ms, as shares of `error`.
fn jump_and_rest(policy: Policy, error: f32) -> (f32, f32) {
    const SPEED: f32 = 0.1;
    let mut stage = Stage::new(policy, [[0.0, 0.0]]);
    stage.tick(|world| world[0].at[0] += SPEED);
    stage.smoother.advance(FRAME, 0.5);
    stage.correct(|world| world[0].at[0] -= error);
    let (mut shown, mut jump) = (SPEED / 2.0, 0.0_f32);
    for _ in 0..30 {
        stage.tick(|world| world[0].at[0] += SPEED);
        stage.smoother.advance(FRAME, 0.5);
        jump = jump.max((stage.x(0) - shown - SPEED).abs());
        shown = stage.x(0);
    }
    (jump / error, (shown - (stage.world[0].at[0] - SPEED / 2.0)).abs() / error)
}

#[test]
fn a_glide_cuts_the_jump_to_a_quarter_and_is_over_in_half_a_second() {
    for error in [0.05, 0.5, 1.9, 3.4] {
        let (raw_jump, _) = jump_and_rest(Policy::off(), error);
        let (jump, rest) = jump_and_rest(Policy::new(2.0), error);
        assert!((raw_jump - 1.0).abs() < 1e-3, "{raw_jump}");
        assert!(jump <= raw_jump / 4.0 && rest <= 0.01, "{error}: jump {jump}, rest {rest}");
    }
}

#[test]
fn decay_is_the_same_at_any_frame_rate() {
    for frames in [1, 7, 140] {
        let mut stage = Stage::new(Policy::new(2.0), [[0.0, 0.0, 0.0]]);
        stage.correct(|world| world[0].at = [1.0, 0.0, -1.0]);
        (0..frames).for_each(|_| stage.smoother.advance(Duration::from_millis(140) / frames, 1.0));
        let [x, y, z] = stage.smoother.pose(&0).unwrap().position;
        assert!((x - 0.75).abs() < 1e-4 && y == 0.0 && (z + 0.75).abs() < 1e-4, "{frames}: {x}");
    }
}

#[test]
fn positions_and_angles_blend_and_turn_the_short_way() {
    let mut stage = Stage::new(Policy::new(2.0), [[0.0, 0.0]]);
    stage.tick(|world| world[0].angle = PI - 0.1);
    stage.tick(|world| (world[0].at, world[0].angle) = ([4.0, 8.0], 0.1 - PI));
    stage.smoother.advance(FRAME, 0.25);
    let pose = stage.smoother.pose(&0).unwrap();
    assert_eq!(pose.position, [1.0, 2.0]);
    assert!((pose.angle - (PI - 0.05)).abs() < 1e-5);

    stage.correct(|world| world[0].angle = PI - 0.3);
    stage.smoother.advance(Duration::from_millis(70), 1.0);
    assert!((stage.smoother.pose(&0).unwrap().angle - (PI - 0.1)).abs() < 1e-5);
    assert!((stage.smoother.corrections()[0].turn - 0.4).abs() < 1e-5);
}

#[test]
fn the_snap_distance_grows_with_speed() {
    let mut stage = Stage::new(Policy::new(2.0), [[0.0, 0.0], [0.0, 50.0], [0.0, 99.0]]);
    stage.tick(|world| world[1].at[0] += 0.2);
    stage.correct(|world| {
        world.iter_mut().for_each(|thing| thing.at[0] += 3.0);
        world[2].speed = Some(0.2);
    });
    let too_far = Treatment::Snap(SnapReason::TooFar);
    assert_eq!(stage.treatments(), [(0, too_far), (1, Treatment::Glide), (2, Treatment::Glide)]);
    assert_eq!(stage.x(0), 3.0);
    let first = &stage.smoother.corrections()[0];
    assert_eq!((first.distance, first.cause), (3.0, Some(Cause::Repair)));
    assert_eq!(stage.treatments(), [], "a correction is reported for one frame");
}

#[test]
fn small_corrections_add_up_to_a_snap() {
    let mut stage = Stage::new(Policy::new(2.0), [[0.0]]);
    (0..2).for_each(|_| stage.correct(|world| world[0].at[0] += 1.5));
    assert_eq!(stage.treatments()[1], (0, Treatment::Snap(SnapReason::TooFar)));
}

#[test]
fn exactly_the_neighbours_snap_along() {
    let mut rng = Rng::new(1);
    let places: Vec<_> = (0..2_000).map(|_| [0; 3].map(|_| rng.unit_f32() * 30.0 - 15.0)).collect();
    let mut stage = Stage::new(Policy::new(2.0), places);
    stage.correct(|world| {
        world.iter_mut().for_each(|thing| thing.at[2] += if thing.id < 100 { 5.0 } else { 0.5 });
    });
    let treatments = stage.treatments();
    let (snapped, others) = stage.world.split_at(100);
    for thing in others {
        let is_near = snapped.iter().any(|other| {
            (0..3).map(|axis| (other.at[axis] - thing.at[axis]).powi(2)).sum::<f32>() <= 4.0
        });
        let due = if is_near { Treatment::Snap(SnapReason::Neighbour) } else { Treatment::Glide };
        assert_eq!(treatments[thing.id as usize].1, due);
    }
}

#[test]
fn too_much_error_around_the_player_snaps_everything() {
    let policy = Policy::new(2.0).budget(2.5, 5.0);
    let mut stage = Stage::new(policy, [0.0, 1.0, 2.0, 3.0, 90.0].map(|y| [0.0, y]));
    stage.smoother.set_focus([0]);
    stage.correct(|world| world[2..].iter_mut().for_each(|thing| thing.at[0] += 1.0));
    assert_eq!(stage.treatments(), [2, 3, 4].map(|id| (id, Treatment::Glide)));
    stage.correct(|world| world[1].at[0] += 1.0);
    let over = Treatment::Snap(SnapReason::OverBudget);
    assert_eq!(stage.treatments(), [1, 2, 3, 4].map(|id| (id, over)));
    assert_eq!(stage.x(4), 1.0);
}

#[test]
fn a_named_moment_snaps_and_is_not_blended() {
    let mut stage = Stage::new(Policy::new(2.0), [[0.0, 0.0], [40.0, 1.0], [9.0, 9.0]]);
    stage.correct(|world| world.iter_mut().for_each(|thing| thing.at[0] += 1.0));
    stage.treatments();
    stage.tick(|world| world[0].at[0] = 41.0);
    stage.smoother.snap(&0);
    stage.smoother.snap(&77);
    stage.smoother.advance(FRAME, 0.5);
    assert_eq!((stage.x(0), stage.x(1)), (41.0, 41.0));
    assert!(stage.x(2) < 10.0);
    let reported = stage.smoother.corrections().iter().map(|it| (it.treatment, it.cause));
    let due = [SnapReason::Named, SnapReason::Neighbour].map(|why| (Treatment::Snap(why), None));
    assert!(reported.eq(due));
    stage.smoother.snap_all();
    assert_eq!(stage.x(2), 10.0);
}

#[test]
fn only_what_a_correction_creates_or_removes_fades() {
    let policy = Policy::new(2.0).fade(FRAME * 4);
    let mut stage = Stage::new(policy, [[0.0], [1.0], [2.0]]);
    stage.tick(|world| world[0].id = 10);
    stage.correct(|world| world[1].id = 11);
    assert_eq!(stage.treatments(), [(1, Treatment::FadeOut), (11, Treatment::FadeIn)]);
    let opacity = |stage: &Stage<1>, id| stage.smoother.pose(&id).map(|pose| pose.opacity);
    let opacities = [0, 10, 1, 11].map(|id| opacity(&stage, id));
    assert_eq!(opacities, [None, Some(1.0), Some(0.75), Some(0.25)]);
    assert!(stage.smoother.vanishing().map(|(id, pose)| (*id, pose.position)).eq([(1, [1.0])]));

    stage.correct(|world| world[1].id = 1);
    assert_eq!(stage.treatments(), [(1, Treatment::FadeIn), (11, Treatment::FadeOut)]);
    assert_eq!([1, 11].map(|id| opacity(&stage, id)), [Some(1.0), None]);
    assert_eq!(stage.smoother.poses().count(), 3);
}

#[test]
fn a_reset_starts_afresh() {
    let mut stage = Stage::new(Policy::new(2.0), [[0.0]]);
    stage.correct(|world| world[0].at[0] = 1.0);
    stage.smoother.after_reset(&stage.world, Tick::new(9));
    assert_eq!((stage.treatments(), stage.x(0)), (vec![], 1.0));
}

#[test]
fn bad_numbers_and_repeated_ids_leave_no_trace() {
    let mut stage = Stage::new(Policy::new(2.0), [[0.0], [1.0]]);
    stage.correct(|world| (world[0].at, world[0].angle) = ([f32::NAN], f32::INFINITY));
    stage.tick(|world| (world[0].at, world[0].angle, world[1].id) = ([5.0], 1.0, 0));
    stage.smoother.advance(Duration::MAX, f32::NAN);
    let poses = stage.smoother.poses().map(|(id, pose)| (*id, pose.position, pose.angle));
    assert!(poses.eq([(0, [5.0], 1.0)]));
}

#[test]
fn a_large_changing_world_allocates_nothing_once_warm() {
    let places = (0..100_000).map(|n| [(n % 300) as f32, (n / 300) as f32]);
    let mut stage = Stage::new(Policy::new(2.0).fade(FRAME), places);
    stage.smoother.set_focus([5]);
    let mut frame = |n: usize| {
        stage.tick(|world| world[n * 31].id += 100_000);
        stage.correct(|world| {
            world.iter_mut().for_each(|thing| thing.at[0] += 0.001);
            world[n * 57].at[1] += 9.0;
            world[n * 13].id += 200_000;
        });
        stage.smoother.advance(FRAME, 0.5);
        assert!(stage.smoother.corrections().len() >= 100_000);
    };
    (1..4).for_each(&mut frame);
    assert_eq!(allocation_counter::measure(|| (4..10).for_each(frame)).count_total, 0);
}

#[test]
fn a_named_snap_leaves_a_runner_its_speed_and_a_teleport_gives_none() {
    let mut stage = Stage::new(Policy::new(2.0), [[0.0, 0.0], [0.0, 50.0]]);
    stage.tick(|world| world[0].at[0] += 0.2);
    stage.tick(|world| (world[0].at[0], world[1].at[0]) = (0.4, 100.0));
    stage.smoother.snap_all();
    stage.treatments();
    stage.correct(|world| world.iter_mut().for_each(|thing| thing.at[0] += 3.0));
    let too_far = Treatment::Snap(SnapReason::TooFar);
    assert_eq!(stage.treatments(), [(0, Treatment::Glide), (1, too_far)]);
}

/// A turn by `radians` about a unit `axis`.
fn quaternion([x, y, z]: [f32; 3], radians: f32) -> [f32; 4] {
    let (sine, cosine) = (radians / 2.0).sin_cos();
    [x * sine, y * sine, z * sine, cosine]
}

/// The angle between an entity's drawn rotation and `due`.
fn radians_off(stage: &Stage<3>, due: [f32; 4]) -> f32 {
    let drawn = stage.smoother.pose(&0).unwrap().rotation;
    let way = |sign: f32| (0..4).map(|i| (drawn[i] - sign * due[i]).powi(2)).sum::<f32>().sqrt();
    4.0 * (way(1.0).min(way(-1.0)) / 2.0).asin()
}

#[test]
fn a_rotation_blends_evenly_and_the_short_way_whatever_its_sign_and_length() {
    let axis = [0.6, 0.0, 0.8];
    for scale in [1.0, -1.0, 7.0] {
        let mut stage = Stage::new(Policy::new(2.0), [[0.0; 3]]);
        assert_eq!(stage.smoother.pose(&0).unwrap().rotation, [0.0, 0.0, 0.0, 1.0]);
        stage.tick(|world| world[0].rotation = quaternion(axis, 2.0));
        stage.tick(|world| world[0].rotation = quaternion(axis, -2.0).map(|part| part * scale));
        for blend in [0.0, 0.25, 0.5, 1.0] {
            stage.smoother.advance(FRAME, blend);
            let due = quaternion(axis, 2.0 + blend * (2.0 * PI - 4.0));
            assert!(radians_off(&stage, due) < 1e-5, "{scale} {blend}");
        }
        stage.tick(|world| world[0].rotation = [f32::NAN; 4]);
        assert_eq!(stage.smoother.pose(&0).unwrap().rotation, [0.0, 0.0, 0.0, 1.0]);
    }
}

#[test]
fn corrections_of_a_rotation_about_different_axes_glide_without_a_jump() {
    let mut stage = Stage::new(Policy::new(2.0), [[0.0; 3]]);
    let [start, middle, end] =
        [([1.0, 0.0, 0.0], 1.0), ([0.0, 1.0, 0.0], 1.5), ([0.0, 0.0, 1.0], -0.7)]
            .map(|(axis, radians)| quaternion(axis, radians));
    stage.tick(|world| world[0].rotation = start);
    for rotation in [middle, end] {
        stage.correct(|world| world[0].rotation = rotation);
        assert!(radians_off(&stage, start) < 1e-5);
    }
    let error = radians_off(&stage, end);
    stage.smoother.advance(Duration::from_millis(70), 1.0);
    assert!((radians_off(&stage, end) - error / 2.0).abs() < 1e-4);
    assert!(stage.smoother.corrections().iter().all(|it| it.turn > 1.0 && it.distance == 0.0));
    stage.smoother.snap(&0);
    assert!(radians_off(&stage, end) < 1e-5);
}

#[test]
fn a_teleport_or_a_wrap_is_not_drawn_on_its_way_and_what_is_merely_fast_is() {
    let policy = Policy::new(2.0).teleport_distance(2.0);
    // Each place, and where it is drawn half-way through that tick.
    let wraps_twice = [(99.8, 99.7), (0.0, 0.0), (99.8, 99.8), (99.6, 99.7)];
    let blinks = [(99.6, 99.6), (102.0, 102.0), (102.2, 102.1)];
    let flies_and_wraps = [(109.6, 109.6), (119.6, 114.6), (131.6, 125.6), (2.0, 2.0)];
    for path in [&wraps_twice[..], &blinks, &flies_and_wraps] {
        let mut stage = Stage::new(policy, [[99.6]]);
        for &(at, drawn) in path {
            stage.tick(|world| world[0].at = [at]);
            stage.smoother.advance(FRAME, 0.5);
            assert!((stage.x(0) - drawn).abs() < 1e-3, "{} for {drawn}", stage.x(0));
        }
    }
    for (policy, speed) in [(policy, Some(10.0)), (Policy::new(2.0), None), (Policy::off(), None)] {
        let mut stage = Stage::new(policy, [[0.0]]);
        stage.tick(|world| (world[0].at, world[0].speed) = ([10.0], speed));
        stage.smoother.advance(FRAME, 0.5);
        assert_eq!(stage.x(0), 5.0);
    }
}

#[test]
fn a_wrap_that_is_taken_back_is_not_drawn_on_its_way_either() {
    let mut stage = Stage::new(Policy::new(2.0).teleport_distance(2.0), [[99.9]]);
    stage.tick(|world| world[0].at = [0.1]);
    stage.correct(|world| world[0].at = [99.8]);
    stage.smoother.advance(FRAME, 0.5);
    assert_eq!(stage.x(0), 99.8);
}

#[test]
fn a_spawn_that_is_put_off_glides_back_to_where_it_now_begins() {
    for (flown, glides) in [(3, true), (30, false)] {
        let mut stage = Stage::new(Policy::new(2.0), [[0.0]]);
        let fireball = stage.world[0];
        (0..flown).for_each(|_| stage.tick(|world| world[0].at[0] += 1.0));
        stage.correct(|world| world.clear());
        stage.smoother.advance(FRAME, 1.0);
        stage.tick(|world| world.push(fireball));
        assert_eq!(stage.x(0), if glides { 3.0 } else { 0.0 });
        stage.smoother.advance(Duration::from_millis(70), 1.0);
        assert_eq!(stage.x(0), if glides { 1.5 } else { 0.0 });
        assert_eq!((stage.smoother.poses().count(), stage.smoother.vanishing().count()), (1, 0));
    }
}
