//! The checker catches each classic mistake, and passes a correct game.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use rollstep::{Game, Player, Save, Step};
use rollstep_sim::{CheckError, Checker, Trial};
use serde::{Deserialize, Serialize};

use crate::camp::{Camp, Input};

/// The tick from which each mistake shows.
const ONSET: u64 = 40;

trait Mistake: Clone + Default {
    fn roll(world: &mut Dungeon<Self>, step: &Step<Dungeon<Self>>) -> u64;
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Dungeon<M> {
    gold: u64,
    monsters: HashMap<u64, u32>,
    #[serde(skip)]
    cooldown: u64,
    mistake: PhantomData<M>,
}

impl<M: Mistake> Game for Dungeon<M> {
    type Input = ();

    fn step(&mut self, step: &mut Step<Self>) {
        self.cooldown += 1;
        self.monsters.insert(step.tick().get(), 10);
        if step.tick().get() >= ONSET {
            self.gold = M::roll(self, step);
        }
    }
}

/// Checks a game whose gold comes from `$roll`. Returns the trial that caught it.
macro_rules! caught {
    ($roll:expr) => {
        caught!($roll, Duration::ZERO)
    };
    ($roll:expr, $clock_gap:expr) => {{
        #[derive(Clone, Default)]
        struct Bug;
        impl Mistake for Bug {
            fn roll(world: &mut Dungeon<Self>, step: &Step<Dungeon<Self>>) -> u64 {
                let roll: fn(&mut Dungeon<Self>, &Step<Dungeon<Self>>) -> u64 = $roll;
                roll(world, step)
            }
        }
        let checker = Checker::new(Dungeon::<Bug>::default).ticks(60).clock_gap($clock_gap);
        checker.run(|_, _, _| ()).unwrap_err()
    }};
}

#[track_caller]
fn trial_that_names_the_gold(error: CheckError) -> Trial {
    let CheckError::Differs { tick, trial, differences, .. } = &error else { panic!("{error}") };
    assert_eq!((tick.get(), differences[0].path()), (ONSET, "gold"), "{error}");
    *trial
}

#[test]
fn a_field_missing_from_the_snapshot() {
    let error = caught!(|world, _| world.cooldown);
    assert!(error.to_string().starts_with(
        "tick 40: gold is 40 in a straight run and 1 in a new world that loaded the serialized \
         state; look for a field missing from the snapshot"
    ));
    assert_eq!(trial_that_names_the_gold(error), Trial::RoundTrip);
}

#[test]
fn state_in_a_static() {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    trial_that_names_the_gold(caught!(|_, _| NEXT_ID.fetch_add(1, Ordering::Relaxed)));
}

#[test]
fn iteration_over_a_hash_map() {
    let error =
        caught!(|world, _| world.monsters.keys().fold(0, |sum: u64, id| sum.rotate_left(5) ^ id));
    assert_eq!(trial_that_names_the_gold(error), Trial::RoundTrip);
}

#[test]
fn a_clock_read_even_in_whole_seconds() {
    let error =
        caught!(|_, _| SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs(), Duration::from_secs(1));
    // A second may begin during the first run, and then that catches it on a later tick.
    let CheckError::Differs { tick, differences, .. } = &error else { panic!("{error}") };
    assert!(tick.get() >= ONSET && differences[0].path() == "gold", "{error}");
}

#[test]
fn unseeded_randomness() {
    trial_that_names_the_gold(caught!(|_, _| RandomState::new().hash_one(0)));
}

#[test]
fn a_step_that_knows_it_is_resimulated() {
    let error = caught!(|_, step| step.is_resimulated().into());
    assert_eq!(trial_that_names_the_gold(error), Trial::Rollback);
}

/// Its `save_into` forgets a field that `save` has.
#[derive(Default)]
struct Reusing((u64, u64));

impl Game for Reusing {
    type Input = ();

    fn step(&mut self, _: &mut Step<Self>) {
        self.0 = (self.0.0 + 1, self.0.1 + 1);
    }
}

impl Save for Reusing {
    type Snapshot = (u64, u64);

    fn save(&self) -> (u64, u64) {
        self.0
    }

    fn save_into(&self, snapshot: &mut (u64, u64)) {
        snapshot.0 = self.0.0;
    }

    fn load(&mut self, snapshot: &(u64, u64)) {
        self.0 = *snapshot;
    }
}

#[test]
fn a_field_missing_from_a_reused_buffer() {
    let error = Checker::new(Reusing::default).run(|_, _, _| ()).unwrap_err();
    assert!(matches!(error, CheckError::Differs { trial: Trial::Rollback, .. }), "{error}");
}

#[test]
fn a_correct_game_passes_with_its_commands() {
    let mut tents = 0;
    let commands = |tick: rollstep::Tick, world: &Camp| {
        tents = world.state.tents.len();
        Vec::from_iter(tick.get().is_multiple_of(100).then(|| (Some(Player::new(2)), vec![1])))
    };
    let checker = Checker::new(Camp::new).players(3).commands(commands).clock_gap(Duration::ZERO);
    checker.run(|player, tick, _| Input::held(player, tick)).unwrap();
    assert_eq!(tents, 5);
}

#[test]
fn settings_that_a_session_refuses_are_refused() {
    let error = Checker::new(Camp::new).players(65).run(|_, _, _| Input::default()).unwrap_err();
    assert_eq!(error.to_string(), "players is 65, but must be from 1 to 64");
}
