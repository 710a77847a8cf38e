//! The same inputs give the same confirmed states on both engines.

use rollstep::{Game, Mode, Options, Settings};

use crate::rig::{ArenaScript, FRAME, Link, Workload};
use crate::support::{GgrsPlayer, RollstepMatch, builder};

const TICKS: u64 = 600;
/// Enough for the handshake, the stalls and the last confirmation.
const FRAMES: u64 = TICKS + 200;
const PLAYERS: usize = 3;

/// Each machine's hashes of ticks 1 to `TICKS`.
fn on_ggrs(script: &ArenaScript) -> Vec<Vec<u64>> {
    let link = Link::new(PLAYERS);
    let player = |index| GgrsPlayer::new(builder(PLAYERS), PLAYERS, link.port(index), script);
    let mut players: Vec<_> = (0..PLAYERS).map(player).collect();
    let mut hashes = vec![vec![0; FRAMES as usize]; PLAYERS];
    for frame in 0..FRAMES as u32 {
        link.set_time(FRAME * frame);
        // ggrs repeats a lost handshake by the wall clock.
        link.set_loss(if frame < 60 { 0.0 } else { 0.05 });
        for (player, hashes) in players.iter_mut().zip(&mut hashes) {
            player.frame(|runner, arena| {
                hashes[runner.tick().get() as usize] = arena.hash(&arena.world);
            });
        }
    }
    assert!(players.iter().all(|player| player.session.confirmed_frame() > TICKS as i32));
    hashes.iter().map(|hashes| hashes[1..=TICKS as usize].to_vec()).collect()
}

fn on_rollstep(script: &ArenaScript, settings: Settings) -> Vec<Vec<u64>> {
    let mut game = RollstepMatch::host(script.world(), settings, Options::new());
    (1..PLAYERS).for_each(|_| game.join(script.world()));
    game.play(60, |player, tick| script.input(player.index(), tick));
    game.link.set_loss(0.05);
    game.play(FRAMES - 60, |player, tick| script.input(player.index(), tick));
    let participants = game.participants.iter();
    participants.map(|one| (1..=TICKS).map(|tick| one.hashes.0[&tick]).collect()).collect()
}

#[test]
fn the_arena_has_the_same_confirmed_states_on_both_engines() {
    let script = ArenaScript::record(PLAYERS, 30, FRAMES + 60);
    let expected = on_ggrs(&script);
    assert!(expected[0].windows(2).all(|pair| pair[0] != pair[1]), "the game must not stand still");
    for mode in [Mode::Predict, Mode::Lockstep] {
        let actual = on_rollstep(&script, Settings::mesh(PLAYERS).mode(mode));
        for (expected, actual) in expected.iter().zip(actual) {
            let first_difference = expected.iter().zip(actual).position(|(a, b)| *a != b);
            assert_eq!(first_difference, None, "in {mode:?}");
        }
    }
}
