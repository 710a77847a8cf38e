//! A Rollstep game on each of ggrs's sessions.

use std::cell::Cell;
use std::rc::Rc;

use ggrs::{GgrsError, GgrsRequest, InputStatus, PlayerType, SessionBuilder};
use rollstep::{Effects, Game, Player, Players, Step, Tick};
use rollstep_ggrs::{Carries, Error, Packed, Runner, RunnerConfig};
use serde::{Deserialize, Serialize};

use crate::rig::{ArenaScript, FRAME, Link, TICK_RATE, Workload};
use crate::support::{GgrsPlayer, builder};

/// Emits what each step was told, and counts in something that a rollback does not restore.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Witness {
    total: u32,
    #[serde(skip)]
    leak: Option<Rc<Cell<u32>>>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Told {
    tick: Tick,
    joined: Players,
    left: Players,
    guessed: Players,
}

impl Game for Witness {
    type Input = u8;

    fn step(&mut self, step: &mut Step<Self>) {
        self.total += self.leak.as_ref().map_or(1, |leak| leak.replace(leak.get() + 1));
        let guessed = step.players().iter().filter(|player| step.is_guessed(*player)).collect();
        step.emit(Told { tick: step.tick(), joined: step.joined(), left: step.left(), guessed });
    }
}

impl Effects for Witness {
    type Effect = Told;
}

type Request = GgrsRequest<RunnerConfig<u8>>;

/// The ticks whose effects came out, or ggrs's complaint.
fn sync_test(mut world: Witness) -> Result<Vec<u64>, GgrsError> {
    let builder = SessionBuilder::<RunnerConfig<u8>>::new().with_check_distance(4);
    let (mut session, mut runner) = (builder.start_synctest_session()?, Runner::new(TICK_RATE));
    let mut ticks = Vec::new();
    for _ in 0..30 {
        (0..2).try_for_each(|handle| session.add_local_input(handle, 0))?;
        runner.handle(&mut world, session.advance_frame()?).unwrap();
        ticks.extend(runner.effects().map(|told| told.tick.get()));
    }
    Ok(ticks)
}

#[test]
fn a_sync_test_passes_a_sound_game_and_gives_each_effect_once() {
    assert_eq!(sync_test(Witness::default()), Ok((1..=30).collect()));
}

#[test]
fn a_sync_test_catches_state_that_is_not_saved() {
    let result = sync_test(Witness { total: 0, leak: Some(Rc::default()) });
    assert!(matches!(result, Err(GgrsError::MismatchedChecksum { .. })), "{result:?}");
}

#[test]
fn input_statuses_become_joins_guesses_and_departures() {
    use InputStatus::{Confirmed, Disconnected, Predicted};
    let advance = |status| Request::AdvanceFrame { inputs: vec![(0, Confirmed), (0, status)] };
    let requests = [Confirmed, Predicted, Disconnected, Disconnected].map(advance).into();
    let mut runner = Runner::new(TICK_RATE);
    runner.handle(&mut Witness::default(), requests).unwrap();

    let [first, second] = [0, 1].map(|slot| Players::from(Player::new(slot)));
    let quiet = |tick| Told { tick: Tick::new(tick), ..Told::default() };
    let expected = [
        Told { joined: first | second, ..quiet(1) },
        Told { guessed: second, ..quiet(2) },
        Told { left: second, ..quiet(3) },
        quiet(4),
    ];
    assert_eq!(runner.effects().collect::<Vec<_>>(), expected);
}

#[test]
fn an_effect_that_only_a_resimulation_emits_comes_out_once() {
    use InputStatus::{Confirmed, Predicted};
    let (mut runner, mut world) = (Runner::new(TICK_RATE), Witness::default());
    let cell = ggrs::GameStateCell::default();
    runner
        .handle(&mut world, vec![Request::SaveGameState { cell: cell.clone(), frame: 0 }])
        .unwrap();
    let new_effects = [Predicted, Confirmed, Predicted, Confirmed].map(|status| {
        let load = Request::LoadGameState { cell: cell.clone(), frame: 0 };
        let advance = Request::AdvanceFrame { inputs: vec![(0, status)] };
        runner.handle(&mut world, vec![load, advance]).unwrap();
        runner.effects().count()
    });
    assert_eq!(new_effects, [1, 1, 0, 0]);
}

/// Emits its tick, with the input as the key, unless that is 0.
#[derive(Clone, Serialize, Deserialize)]
struct Gunner;

impl Game for Gunner {
    type Input = u8;

    fn step(&mut self, step: &mut Step<Self>) {
        for (_, &key) in step.inputs().filter(|(_, key)| **key != 0) {
            step.emit_keyed(key.into(), step.tick().get());
        }
    }
}

impl Effects for Gunner {
    type Effect = u64;
}

#[test]
fn a_keyed_effect_comes_once_while_rollbacks_move_it_by_up_to_two_ticks() {
    // The inputs of each run from tick 1 on, and the ticks of the effects that come out.
    let cases: [(&[&[u8]], &[u64]); 7] = [
        (&[&[7], &[0, 0, 7], &[0, 0, 0, 0, 7], &[0, 0, 7]], &[1]),
        (&[&[7], &[0, 0, 0, 7]], &[1, 4]),
        (&[&[0, 0, 0, 7], &[7]], &[4, 1]),
        (&[&[7], &[8]], &[1, 1]),
        (&[&[7], &[0, 0], &[0, 7]], &[1]),
        (&[&[7, 7, 7], &[0, 7, 7, 7]], &[1, 2, 3]),
        (&[&[7], &[7, 7]], &[1, 2]),
    ];
    for (runs, expected) in cases {
        let (mut runner, cell) = (Runner::new(TICK_RATE), ggrs::GameStateCell::default());
        let mut requests = vec![Request::SaveGameState { cell: cell.clone(), frame: 0 }];
        for run in runs {
            let advance =
                |&key| Request::AdvanceFrame { inputs: vec![(key, InputStatus::Confirmed)] };
            requests.push(Request::LoadGameState { cell: cell.clone(), frame: 0 });
            requests.extend(run.iter().map(advance));
        }
        runner.handle(&mut Gunner, requests).unwrap();
        assert_eq!(runner.effects().collect::<Vec<_>>(), expected, "{runs:?}");
    }
}

fn advances(count: usize) -> Vec<Request> {
    let advance = |_| Request::AdvanceFrame { inputs: vec![(0, InputStatus::Confirmed)] };
    (0..count).map(advance).collect()
}

#[test]
fn the_effects_of_4096_steps_may_wait() {
    for (steps, oldest) in [(4096, 1), (4097, 2)] {
        let mut runner = Runner::new(TICK_RATE);
        runner.handle(&mut Witness::default(), advances(steps)).unwrap();
        assert!(runner.effects().map(|told| told.tick.get()).eq(oldest..=steps as u64));
    }
}

#[test]
fn an_effect_is_remembered_for_128_ticks_after_its_own() {
    for (later, repeats) in [(128, 0), (129, 1)] {
        let (mut runner, mut world) = (Runner::new(TICK_RATE), Witness::default());
        let cell = ggrs::GameStateCell::default();
        let mut requests = vec![Request::SaveGameState { cell: cell.clone(), frame: 0 }];
        requests.extend(advances(1 + later));
        requests.push(Request::LoadGameState { cell, frame: 0 });
        requests.extend(advances(1));
        runner.handle(&mut world, requests).unwrap();
        assert_eq!(runner.effects().count(), 1 + later + repeats);
    }
}

#[test]
fn a_spectator_sees_what_the_players_confirmed_even_when_one_is_dropped() {
    let (link, script) = (Link::new(3), ArenaScript::record(2, 30, 400));
    let with_spectator = builder(2).add_player(PlayerType::Spectator(2), 2).unwrap();
    let mut host = GgrsPlayer::new(with_spectator, 2, link.port(0), &script);
    let mut guest = GgrsPlayer::new(builder(2), 2, link.port(1), &script);
    let mut spectator = builder(2).start_spectator_session(0, link.port(2));
    let (mut arena, mut runner) = (script.world(), Runner::new(TICK_RATE));
    let mut hosts_states = vec![None; 400];
    for frame in 0..400 {
        link.set_time(FRAME * frame);
        host.frame(|runner, arena| {
            hosts_states[runner.tick().get() as usize] = Some(arena.world.clone());
        });
        match frame {
            ..300 => guest.frame(|_, _| {}),
            300 => host.session.disconnect_player(1).unwrap(),
            _ => {}
        }
        match spectator.advance_frame() {
            Ok(requests) => runner.handle(&mut arena, requests).unwrap(),
            Err(GgrsError::NotSynchronized | GgrsError::PredictionThreshold) => continue,
            Err(error) => panic!("{error}"),
        }
        assert!(hosts_states[runner.tick().get() as usize].as_ref() == Some(&arena.world));
    }
    assert!(runner.tick() > Tick::new(300));
    assert_eq!(arena.world.heroes.len(), 1);
}

#[test]
fn what_the_runner_cannot_do_is_an_error() {
    let handle = |request| {
        let result = Runner::new(TICK_RATE).handle(&mut Witness::default(), vec![request]);
        result.unwrap_err()
    };
    let crowd = Request::AdvanceFrame { inputs: vec![(0, InputStatus::Confirmed); 65] };
    assert!(matches!(handle(crowd), Error::TooManyPlayers { players: 65, .. }));
    let foreign = Request::LoadGameState { cell: Default::default(), frame: 3 };
    assert!(matches!(handle(foreign), Error::NotSaved { frame: 3, .. }));
}

#[test]
fn a_packed_input_has_one_length_whatever_it_holds() {
    type Text = Packed<String, 40>;
    for text in [String::new(), "x".repeat(39)] {
        let bytes = bincode::serialize(&Text::new(&text).unwrap()).unwrap();
        assert_eq!(bytes.len(), 40);
        let unpacked: String = bincode::deserialize::<Text>(&bytes).unwrap().unpack();
        assert_eq!(unpacked, text);
    }
    assert!(matches!(Text::new(&"x".repeat(40)), Err(Error::PackedTooSmall { bytes: 40, .. })));
    let junk: String = bincode::deserialize::<Text>(&[0xff; 40]).unwrap().unpack();
    assert_eq!(junk, "");
}

/// Its `Jump` would be read as `Fire`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Action {
    #[default]
    Walk,
    #[serde(skip)]
    #[expect(dead_code)]
    Cheat,
    Jump,
    Fire,
}

#[test]
fn a_checked_input_unpacks_as_it_was_or_is_refused() {
    let text = "x".repeat(39);
    let unpacked: String = Packed::<String, 40>::checked(&text).unwrap().unpack();
    assert_eq!(unpacked, text);
    let too_long = Packed::<String, 39>::checked(&text);
    assert!(matches!(too_long, Err(Error::PackedTooSmall { bytes: 39, .. })));
    let error = Packed::<Action, 1>::checked(&Action::Jump).unwrap_err().to_string();
    assert!(error.contains("`Action`") && error.contains("Jump becomes Fire"), "{error}");
}

#[derive(Clone, Serialize, Deserialize)]
struct Jumper;

impl Game for Jumper {
    type Input = u8;

    fn step(&mut self, step: &mut Step<Self>) {
        step.emit(Action::Jump);
    }
}

impl Effects for Jumper {
    type Effect = Action;
}

#[test]
fn an_effect_that_would_be_misread_is_an_error() {
    let advance = Request::AdvanceFrame { inputs: vec![(0, InputStatus::Confirmed)] };
    let error = Runner::new(TICK_RATE).handle(&mut Jumper, vec![advance]).unwrap_err();
    assert!(matches!(error, Error::Effect(_)) && error.to_string().contains("`Action`"), "{error}");
}
