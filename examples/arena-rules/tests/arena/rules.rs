//! The rules, stepped without a session.

use arena_rules::{
    Action, Aim, Arena, Bot, Breed, DropLoot, Happening, Hero, Id, Input, MAX_MONSTERS, Prize,
    TICK_RATE, Vec2, World,
};
use rollstep::determinism::{Rng, diff, encode, hash};
use rollstep::{Game, Outcome, Player, Record, Save, Tick};

const ME: Player = Player::new(0);
const RIGHT: Vec2 = Vec2::new(1.0, 0.0);

fn record(tick: u64, inputs: &[Input]) -> Record<Arena> {
    let empty = Record::new(Tick::new(tick), TICK_RATE);
    let add =
        |record: Record<Arena>, (slot, input)| record.input(Player::new(slot), input).unwrap();
    inputs.iter().enumerate().fold(empty, add)
}

/// Three bots play. Returns the records and the effects.
fn play(arena: &mut Arena, ticks: u64) -> (Vec<Record<Arena>>, Vec<Happening>) {
    let mut bots = [0, 1, 2].map(|slot| (Player::new(slot), Bot::new(slot as u64)));
    let (mut records, mut effects, mut drops) = (Vec::new(), Vec::new(), Vec::new());
    let mut dice = Rng::new(5);
    for tick in 1..=ticks {
        let inputs = bots.each_mut().map(|(me, bot)| bot.input(&arena.world, *me, Tick::new(tick)));
        let add = |record: Record<Arena>, drop| record.command(None, &drop).unwrap();
        let record = drops.drain(..).fold(record(tick, &inputs), add);
        for effect in record.run(arena).effects() {
            drops.extend(DropLoot::roll(&effect, &mut dice));
            effects.push(effect);
        }
        records.push(record);
    }
    (records, effects)
}

/// A hero by the top wall, where there are no rocks, and a helpless grunt to its right.
fn duel(gap: f32) -> Arena {
    let mut arena = Arena::new(World::new(1, 1));
    record(1, &[Input::default()]).run(&mut arena);
    arena.world.heroes[0].position = Vec2::new(5.0, 0.5);
    arena.world.monsters[0].position = Vec2::new(5.0 + gap, 0.5);
    arena.world.monsters[0].action = Action::Stunned(255);
    arena
}

#[test]
fn a_bot_match_has_hits_misses_stuns_deaths_and_loot() {
    let mut arena = Arena::new(World::new(1, 40));
    let (_, effects) = play(&mut arena, 3_600);
    let happened = |test: fn(&Happening) -> bool| effects.iter().any(test);
    assert!(happened(|it| matches!(it, Happening::Hit { by: Id::Bolt(..), .. })));
    assert!(happened(|it| matches!(it, Happening::Hit { by: Id::Hero(_), stuns: true, .. })));
    assert!(happened(|it| matches!(it, Happening::Hit { by: Id::Monster(_), .. })));
    assert!(happened(|it| matches!(it, Happening::Miss { .. })));
    assert!(happened(|it| matches!(it, Happening::Death { who: Id::Monster(_), .. })));
    assert!(happened(|it| matches!(it, Happening::Pickup { prize: Prize::Gold(_), .. })));
    let World { terrain, monsters, .. } = &arena.world;
    for rock in terrain.rocks(Vec2::default(), terrain.centre() * 2.0) {
        assert!(monsters.iter().all(|it| it.position.distance(rock.position) > rock.radius));
    }
}

#[test]
fn a_snapshot_holds_everything_that_steps_depend_on() {
    let mut straight = Arena::new(World::new(2, 60));
    let mut snapshot = straight.save();
    let (records, _) = play(&mut straight, 900);
    for record in records {
        let mut fresh = Arena::default();
        fresh.load(&snapshot);
        record.run(&mut fresh);
        fresh.save_into(&mut snapshot);
    }
    assert_eq!(snapshot, straight.world);
}

#[test]
fn a_swing_lands_after_its_wind_up_and_only_in_front() {
    for (direction, lands) in [(RIGHT, true), (RIGHT * -1.0, false)] {
        let mut arena = duel(1.5);
        let swing = Input { swing: Some(Aim::along(direction)), ..Input::default() };
        record(2, &[swing]).run(&mut arena);
        let landed = (3..60).find(|&tick| {
            record(tick, &[Input::default()]).run(&mut arena).effects().next().is_some()
        });
        assert_eq!(landed, lands.then_some(2 + u64::from(Hero::WIND_UP)));
    }
}

#[test]
fn a_monster_blocks_a_hero() {
    let mut arena = duel(2.0);
    (2..100).for_each(|tick| drop(record(tick, &[Input::walking(RIGHT)]).run(&mut arena)));
    let stop = 7.0 - Hero::RADIUS - Breed::Grunt.radius();
    assert!((arena.world.heroes[0].position.x - stop).abs() < 1e-3);
}

#[test]
fn a_bolt_keeps_its_id_when_the_press_lands_on_another_tick() {
    let shot_at = |press| {
        let mut arena = duel(20.0);
        for tick in 2..9 {
            let shoot = (tick == press).then(|| Aim::along(RIGHT));
            record(tick, &[Input { shoot, ..Input::default() }]).run(&mut arena);
        }
        arena.world.bolts.remove(0)
    };
    assert_eq!(shot_at(3).id(), shot_at(6).id());
    assert_ne!(shot_at(3).position, shot_at(6).position);
}

#[test]
fn presses_are_kept_by_a_merge_and_not_repeated_by_a_guess() {
    let (arena, walking) = (Arena::default(), Input::walking(RIGHT));
    let press = Input { swing: Some(Aim::along(RIGHT)), ..Input::default() };
    let merged = arena.merge_inputs(ME, press, walking);
    assert_eq!(merged, Input { walk: walking.walk, ..press });
    assert_eq!(arena.guess_input(ME, merged), walking);
}

#[test]
fn no_input_is_faster_than_full_speed() {
    let mut arena = duel(20.0);
    let (start, cheat) =
        (arena.world.heroes[0].position, Input { walk: [-128, 127], ..Input::default() });
    assert_eq!(arena.validate_input(ME, cheat).walk, [-90, 89]);
    record(2, &[cheat]).run(&mut arena);
    assert!(arena.world.heroes[0].position.distance(start) <= Hero::SPEED);
}

#[test]
fn heroes_come_and_go_with_their_players() {
    let mut arena = Arena::new(World::new(1, 0));
    for players in [1, 3, 2, 0] {
        record(1, &vec![Input::default(); players]).run(&mut arena);
        assert!(arena.world.heroes.iter().map(|hero| hero.player.index()).eq(0..players));
    }
}

#[test]
fn only_the_host_drops_loot() {
    let mut arena = duel(20.0);
    let drop = DropLoot { position: Vec2::new(9.0, 9.0), prize: Prize::Gold(9) };
    let record = record(2, &[Input::default()]).command(Some(ME), &drop).unwrap();
    let outcome = record.command(None, &drop).unwrap().run(&mut arena);
    assert!(matches!(
        outcome.commands(),
        [(_, Outcome::Rejected { .. }), (_, Outcome::Applied { .. })]
    ));
    assert_eq!(arena.world.loot.len(), 1);
}

#[test]
fn faults_outlast_a_load_and_are_not_in_the_state() {
    let start = World::new(1, 40);
    let (mut healthy, mut faulty) = (Arena::new(start.clone()), Arena::default());
    faulty.faults.corrupt_at = Some(Tick::new(1));
    record(1, &[]).run(&mut healthy);
    for _ in 0..2 {
        faulty.load(&start);
        assert_eq!(hash(&faulty.save()), hash(&start));
        record(1, &[]).run(&mut faulty);
        let differences = diff(&faulty.world, &healthy.world, 9);
        assert!(differences.iter().map(|it| it.path()).eq(["monsters[17].hp"]));
    }
}

#[test]
fn in_the_largest_world_nearly_every_monster_moves_and_each_takes_15_bytes() {
    let start = World::new(1, MAX_MONSTERS);
    let mut arena = Arena::new(start.clone());
    play(&mut arena, 3);
    let pairs = start.monsters.iter().zip(&arena.world.monsters);
    assert!(pairs.filter(|(old, new)| old.position != new.position).count() > 99_000);
    assert!(encode(&arena.world).unwrap().len() <= 15 * MAX_MONSTERS);
}
