//! What a predicting player sees of corrections, at 60 frames a second.

use arena_rules::{Arena, Vec2, World};
use rollstep::smoothing::{Policy, Smoother, Treatment};
use rollstep::{Cause, Observer, Settings, Tick};
use rollstep_sim::Machine;

use crate::matches::{FRAME, SECOND, bot_match};

/// The monsters and then the heroes.
fn places(arena: &Arena) -> impl Iterator<Item = Vec2> {
    let World { monsters, heroes, .. } = &arena.world;
    monsters.iter().map(|it| it.position).chain(heroes.iter().map(|it| it.position))
}

/// Draws each frame twice, with smoothing and without.
struct Screen {
    smoothers: (Smoother<Arena, usize>, Smoother<Arena, usize>),
    /// By entity, how far corrections have moved it since the last frame.
    corrected: Vec<Vec2>,
    /// By entity, its smoothed and its plain place in the last frame.
    drawn: Vec<[Vec2; 2]>,
}

/// The largest distances of one frame, among the entities that did not snap.
#[derive(Clone, Copy, Debug, Default)]
struct Frame {
    /// A move on screen, net of the entity's own motion.
    jump: f32,
    plain_jump: f32,
    /// From the drawn place to the true one.
    error: f32,
}

impl Default for Screen {
    fn default() -> Self {
        let smoother = |policy| {
            Smoother::new(policy, |arena: &Arena, scene| {
                for (index, place) in places(arena).enumerate() {
                    scene.add(index, place);
                }
            })
        };
        let smoothers = (smoother(Policy::new(2.0)), smoother(Policy::off()));
        Self { smoothers, corrected: Vec::new(), drawn: Vec::new() }
    }
}

impl Observer<Arena> for Screen {
    fn before_correction(&mut self, arena: &Arena) {
        self.smoothers.before_correction(arena);
        self.corrected.iter_mut().zip(places(arena)).for_each(|(sum, old)| *sum = *sum - old);
    }

    fn after_correction(&mut self, arena: &Arena, cause: Cause) {
        self.smoothers.after_correction(arena, cause);
        self.corrected.iter_mut().zip(places(arena)).for_each(|(sum, new)| *sum += new);
    }

    fn after_tick(&mut self, arena: &Arena, tick: Tick) {
        self.smoothers.after_tick(arena, tick);
    }
}

fn draw(machine: &mut Machine<Arena, Screen>) -> Frame {
    let Screen { smoothers: (smooth, plain), corrected, drawn } = &mut machine.observer;
    smooth.advance(FRAME, machine.session.blend());
    plain.advance(FRAME, machine.session.blend());
    let place = |smoother: &Smoother<_, _>, index| {
        smoother.pose(&index).map(|pose| Vec2::new(pose.position[0], pose.position[1]))
    };
    let now = (0..).map_while(|index| Some([place(smooth, index)?, place(plain, index)?]));
    let before = std::mem::replace(drawn, now.collect());
    let mut frame = Frame::default();
    for (index, (old, new)) in before.iter().zip(&*drawn).enumerate() {
        let mut treatments = smooth.corrections().iter().filter(|it| it.id == index);
        if treatments.all(|it| it.treatment == Treatment::Glide) {
            let own_motion = new[1] - old[1] - corrected[index];
            frame.jump = frame.jump.max((new[0] - old[0]).distance(own_motion));
            frame.plain_jump = frame.plain_jump.max(corrected[index].length());
            frame.error = frame.error.max(new[0].distance(new[1]));
        }
    }
    *corrected = vec![Vec2::default(); drawn.len()];
    frame
}

/// The guest's frames in the first seconds of a match with a server.
fn watch(seconds: u32, host_players: usize, shove_at: Option<Tick>) -> Vec<Frame> {
    let settings = Settings::server(host_players + 1);
    let (mut sim, _, guest) = bot_match::<Screen>(World::new(1, 40), settings, host_players);
    sim[guest].world.faults.shove_at = shove_at;
    let mut frames = Vec::new();
    while let Some(id) = sim.step(seconds * SECOND) {
        frames.extend((id == guest).then(|| draw(&mut sim[guest])));
    }
    frames
}

fn largest(frames: &[Frame], distance: fn(&Frame) -> f32) -> f32 {
    frames.iter().map(distance).fold(0.0, f32::max)
}

#[test]
fn the_rollbacks_of_a_fight_jump_a_quarter_as_far() {
    let frames = watch(60, 1, None);
    let (jump, plain) = (largest(&frames, |it| it.jump), largest(&frames, |it| it.plain_jump));
    println!("rollbacks: {jump:.3} m instead of {plain:.3} m, {:.1}%", 100.0 * jump / plain);
    assert!(plain > 0.5 && jump <= plain / 4.0);
}

#[test]
fn a_repair_jumps_a_quarter_as_far_and_is_over_in_500_ms() {
    let frames = watch(4, 0, Some(Tick::new(60)));
    let frames = &frames[frames.iter().position(|it| it.plain_jump > 0.5).unwrap()..];
    let (jump, plain) = (largest(frames, |it| it.jump), frames[0].plain_jump);
    let left = frames[29].error / plain;
    println!("repair: {jump:.3} m instead of {plain:.3} m, {:.2}% left", 100.0 * left);
    assert!(jump <= plain / 4.0 && left <= 0.01);
}
