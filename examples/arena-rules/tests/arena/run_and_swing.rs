//! A predicting player, 200 ms from the server, runs for 2 s to a monster and swings.

use std::time::Duration;

use arena_rules::{
    Action, Aim, Arena, Breed, DropLoot, Happening, Hero, Id, Input, Prize, Vec2, World,
};
use rollstep::{EffectEvent, Options, Settings, Stats, Tick};
use rollstep_sim::Simulation;

use crate::matches::{FRAME, SECOND, round_trip};

/// The first tick of the run.
const START: u64 = 60;
const RUN_TICKS: u64 = 120;
const RIGHT: Vec2 = Vec2::new(1.0, 0.0);

/// What the player saw. Times count from the frame in which they pushed the stick.
#[derive(Debug, Default)]
struct Story {
    moved: Option<Duration>,
    hit_shown: Option<Duration>,
    hit_confirmed: Option<Duration>,
    hit_cancelled: Option<Duration>,
    pulled_back: f32,
    monster_hp: u8,
    stats: Stats,
}

/// How the server stuns the hero, so many ticks into the run. The client can foresee neither.
#[derive(Clone, Copy, Debug)]
enum Stun {
    /// It drops a trap by command, so the client rolls back.
    Trap(u64),
    /// It changes its own state, so the client is repaired.
    Decree(u64),
}

fn play(mut stun: Option<Stun>) -> Story {
    println!("{stun:?}");
    let mut world = World::new(1, 1);
    // The first hero starts a metre right of the centre, on a line that has no rocks.
    let distance = 1.0 + RUN_TICKS as f32 * Hero::SPEED + 1.5;
    world.monsters[0].position = world.terrain.centre() + RIGHT * distance;
    world.monsters[0].action = Action::Stunned(255);

    let mut sim = Simulation::new(1);
    sim.set_conditions(round_trip(200));
    sim.set_inputs(|_, tick, _| match tick.get().checked_sub(START) {
        Some(..RUN_TICKS) => Input::walking(RIGHT),
        Some(RUN_TICKS) => Input { swing: Some(Aim::along(RIGHT)), ..Input::default() },
        _ => Input::default(),
    });
    let settings = Settings::server(1).last_tick(Tick::new(250));
    let server = sim.host(Arena::new(world), settings, Options::new().players(0)).unwrap();
    let client = sim.join(Arena::default(), server, Options::new()).unwrap();
    assert!(sim.run_until(5 * SECOND, |sim| sim[client].session.input_tick().get() >= START));

    let (pushed, mut story) = (sim.now() + FRAME, Story::default());
    let mut x = sim[client].world.world.heroes[0].position.x;
    while let Some(id) = sim.step(pushed + 5 * SECOND) {
        let (now, machine) = (Some(sim.now().saturating_sub(pushed)), &mut sim[id]);
        let hero = &mut machine.world.world.heroes[0];
        if id == server {
            let tick = machine.session.tick().get();
            match stun.take_if(|(Stun::Trap(after) | Stun::Decree(after))| tick >= START + *after) {
                Some(Stun::Trap(_)) => {
                    let trap = DropLoot { position: hero.position, prize: Prize::Trap };
                    machine.session.send_host_command(&trap).unwrap();
                }
                Some(Stun::Decree(_)) => hero.action = Action::Stunned(40),
                None => {}
            }
            continue;
        }
        story.moved = story.moved.or(now.filter(|_| hero.position.x > x));
        story.pulled_back += (x - hero.position.x).max(0.0);
        x = hero.position.x;
        for event in machine.session.effects() {
            let (effect, moment) = match event {
                EffectEvent::Show(effect) => (effect, &mut story.hit_shown),
                EffectEvent::Confirm(effect) => (effect, &mut story.hit_confirmed),
                EffectEvent::Cancel(effect) => (effect, &mut story.hit_cancelled),
                _ => continue,
            };
            if let Happening::Hit { target: Id::Monster(_), .. } = effect.value {
                assert_eq!(std::mem::replace(moment, now), None);
            }
        }
    }
    assert!(sim.run_to_end(SECOND));
    assert_eq!(sim[client].world.world, sim[server].world.world);
    story.monster_hp = sim[server].world.world.monsters[0].hp;
    story.stats = sim[client].session.stats();
    println!("{story:.3?}");
    story
}

#[test]
fn left_alone_they_move_at_once_and_see_the_hit_at_2_3_seconds() {
    let story = play(None);
    assert_eq!(story.moved, Some(Duration::ZERO));
    assert!(story.hit_shown.unwrap().abs_diff(Duration::from_millis(2_300)) <= FRAME);
    assert!(story.hit_confirmed.is_some() && story.monster_hp < Breed::Grunt.max_hp());
    assert_eq!((story.stats.rollbacks, story.stats.repairs, story.pulled_back), (0, 0, 0.0));
}

#[test]
fn stunned_on_the_way_they_are_pulled_back_and_swing_at_the_air() {
    for (stun, repairs) in [(Stun::Trap(60), 0), (Stun::Decree(60), 1)] {
        let story = play(Some(stun));
        assert!(story.pulled_back > 0.5 && story.stats.repairs == repairs);
        assert_eq!((story.hit_shown, story.monster_hp), (None, Breed::Grunt.max_hp()));
    }
}

#[test]
fn stunned_at_the_last_moment_they_see_a_hit_that_is_taken_back() {
    let story = play(Some(Stun::Trap(RUN_TICKS + 10)));
    assert!(story.hit_shown.is_some() && story.hit_cancelled > story.hit_shown);
    assert_eq!((story.hit_confirmed, story.monster_hp), (None, Breed::Grunt.max_hp()));
}
