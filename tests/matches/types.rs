//! A game's own types arrive as they were sent, or are refused where they are sent.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt::Display;
use std::hash::{BuildHasherDefault, DefaultHasher};

use rollstep::{
    Commands, Effects, Error, Game, Messages, Options, Player, Profiles, Record, Settings, Status,
    Step, Tick,
};
use rollstep_sim::{Checker, MachineId, Simulation};
use serde::{Deserialize, Serialize, Serializer};

use crate::setup::*;

/// `Jump` would be read as `Fire`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Action {
    #[default]
    Walk,
    #[serde(skip)]
    #[expect(dead_code, reason = "it only moves the others")]
    Debug,
    Jump,
    Fire,
}

/// Where the game itself comes up with a `Jump`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Source {
    #[default]
    Nowhere,
    Effect,
    State,
    Guess,
    Fade,
    Merge,
    Validation,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Yard {
    source: Source,
    last: Action,
}

impl Yard {
    fn with(source: Source) -> Self {
        Self { source, ..Self::default() }
    }

    fn action(&self, source: Source) -> Action {
        if self.source == source { Action::Jump } else { Action::Walk }
    }
}

impl Game for Yard {
    type Input = Action;

    fn step(&mut self, step: &mut Step<Self>) {
        step.commands();
        if step.tick().get() == 30 {
            self.last = self.action(Source::State);
            step.emit(self.action(Source::Effect));
        }
    }

    fn guess_input(&self, _: Player, _: Action) -> Action {
        self.action(Source::Guess)
    }

    fn fade_guess(&self, _: Player, _: Action, _: u32) -> Action {
        self.action(Source::Fade)
    }

    fn merge_inputs(&self, _: Player, _: Action, _: Action) -> Action {
        self.action(Source::Merge)
    }

    fn validate_input(&self, _: Player, _: Action) -> Action {
        self.action(Source::Validation)
    }
}

impl Commands for Yard {
    type Command = Action;
}

impl Effects for Yard {
    type Effect = Action;
}

impl Profiles for Yard {
    type Profile = Action;
}

impl Messages for Yard {
    type Message = Action;
}

#[track_caller]
fn assert_names<T>(result: Result<T, impl Display>, start: &str) {
    let message = result.err().expect(start).to_string();
    assert!(message.starts_with(start), "{message}");
    assert!(
        message.contains("Jump becomes Fire") && message.contains("#[serde(skip)]"),
        "{message}"
    );
}

const ME: Player = Player::new(0);
const MADE_BY_THE_GAME: [(Source, &str); 5] = [
    (Source::Effect, "the effect `Action`"),
    (Source::Guess, "from `guess_input`, the input `Action`"),
    (Source::Fade, "from `fade_guess`, the input `Action`"),
    (Source::Merge, "from `merge_inputs`, the input `Action`"),
    (Source::Validation, "from `validate_input`, the input `Action`"),
];

fn pair<G: Game + Clone>(world: &G, settings: Settings) -> (Simulation<G>, MachineId, MachineId) {
    let mut sim = Simulation::new(1);
    sim.set_conditions(round_trip(100));
    let host = sim.host(world.clone(), settings, Options::new()).unwrap();
    let guest = sim.join(world.clone(), host, Options::new()).unwrap();
    (sim, host, guest)
}

#[test]
fn a_call_refuses_what_would_be_misread_and_the_match_goes_on() {
    let (mut sim, host, _) = pair(&Yard::default(), Settings::server(2).message_budget(2000));
    sim.run_for(secs(2));
    let session = &mut sim[host].session;
    assert_names(session.set_input(ME, Action::Jump), "the input `Action`");
    assert_names(session.send_command(ME, &Action::Jump), "the command `Action`");
    assert_names(session.send_host_command(&Action::Jump), "the command `Action`");
    assert_names(session.set_profile(ME, &Action::Jump), "the profile `Action`");
    assert_names(session.propose_profile(ME, &Action::Jump), "the profile `Action`");
    assert_names(session.broadcast(&Action::Jump), "the message `Action`");
    session.send_command(ME, &Action::Walk).unwrap();
    sim.run_for(secs(1));
    assert_eq!(sim.running().count(), 2);
}

#[test]
fn what_the_game_makes_itself_ends_the_session_with_the_cause() {
    for (source, start) in MADE_BY_THE_GAME {
        let (mut sim, host, guest) = pair(&Yard::with(source), Settings::server(2));
        sim.run_for(secs(2));
        for _ in 0..2 {
            let _ = sim[host].session.set_input(ME, Action::Walk);
        }
        sim.run_for(secs(1));
        let errors = [host, guest].map(|id| sim[id].error.clone());
        let error = errors.into_iter().flatten().find(|it| matches!(it, Error::Encoding(_)));
        assert_names(error.map_or(Ok(()), Err), start);
    }
}

#[test]
fn a_state_that_would_be_misread_is_neither_sent_nor_saved() {
    let (mut sim, host, _) = pair(&Yard::with(Source::State), Settings::server(3).start_with(2));
    sim.run_for(secs(2));
    let late = sim.join(Yard::default(), host, Options::new()).unwrap();
    sim.run_for(secs(2));
    let refusal = sim[late].error.as_ref().unwrap().to_string();
    assert!(refusal.contains("`Yard` changes when it is read back: Jump becomes Fire at last"));
    let machine = &mut sim[host];
    assert_eq!(machine.session.status(), Status::Playing);
    assert_names(machine.session.save_snapshot_to(&machine.world, Vec::new()), "the state `Yard`");
}

#[test]
fn a_first_state_that_would_be_misread_starts_no_match() {
    let (mut sim, host, _) =
        pair(&Yard { last: Action::Jump, ..Yard::default() }, Settings::mesh(2));
    sim.run_for(secs(2));
    assert_names(sim[host].error.as_ref().map_or(Ok(()), Err), "the state `Yard`");
}

#[test]
fn the_checker_reads_back_every_kind_of_value() {
    let checker = |source| Checker::new(move || Yard::with(source)).ticks(40).clock_gap(ms(0));
    let walk = |_, _, _: &Yard| Action::Walk;
    for (source, start) in MADE_BY_THE_GAME {
        assert_names(checker(source).run(walk), start);
    }
    assert_names(checker(Source::State).run(walk), "tick 30: the snapshot does not survive");
    let sound = || checker(Source::Nowhere);
    assert_names(sound().run(|_, _, _| Action::Jump), "the input `Action`");
    let commands = |_, _: &Yard| vec![(None, Action::Jump)];
    assert_names(sound().commands(commands).run(walk), "the command `Action`");
    assert_names(sound().profiles([Action::Walk, Action::Jump]).run(walk), "the profile `Action`");
    assert_names(sound().messages([Action::Walk, Action::Jump]).run(walk), "the message `Action`");
    sound().profiles([Action::Walk]).messages([Action::Walk]).run(walk).unwrap();
}

#[test]
fn a_record_says_why_an_effect_is_missing() {
    let outcome = Record::new(Tick::new(30), 60).run(&mut Yard::with(Source::Effect));
    assert_eq!(outcome.effects().count(), 0);
    assert_names(outcome.error().map_or(Ok(()), Err), "the effect `Action`");
}

#[test]
fn a_tagged_input_is_refused_before_the_match_begins() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        #[default]
        Idle,
    }
    impl Game for Tagged {
        type Input = Self;
        fn step(&mut self, _: &mut Step<Self>) {}
    }
    let (mut sim, host, _) = pair(&Tagged::Idle, Settings::mesh(2));
    sim.run_for(secs(2));
    let message = sim[host].error.as_ref().unwrap().to_string();
    assert!(
        message.starts_with("from `default`, the input `Tagged`")
            && message.contains("#[serde(tag)]"),
        "{message}"
    );
}

#[test]
fn an_input_that_only_another_build_can_send_does_not_end_the_servers_match() {
    thread_local!(static IS_OTHER_BUILD: Cell<bool> = const { Cell::new(false) });

    #[derive(Clone, Default, Deserialize)]
    struct Button(bool);
    impl Serialize for Button {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_u8(u8::from(self.0) * if IS_OTHER_BUILD.get() { 1 } else { 7 })
        }
    }
    impl Game for Button {
        type Input = Self;
        fn step(&mut self, _: &mut Step<Self>) {}
    }
    let (mut sim, _, guest) = pair(&Button(false), Settings::server(2));
    sim.run_for(secs(2));
    IS_OTHER_BUILD.set(true);
    sim[guest].session.set_input(Player::new(1), Button(true)).unwrap();
    IS_OTHER_BUILD.set(false);
    sim.run_for(secs(2));
    assert_eq!(sim.running().count(), 2);
}

#[test]
fn a_set_that_is_only_looked_into_never_desyncs() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Visits {
        random: HashSet<u64>,
        fixed: HashSet<u64, BuildHasherDefault<DefaultHasher>>,
        repeats: u32,
    }
    impl Game for Visits {
        type Input = ();
        fn step(&mut self, step: &mut Step<Self>) {
            let cell = step.tick().get() * 37 % 101;
            self.repeats += u32::from(!self.random.insert(cell));
            if !self.fixed.remove(&cell) {
                self.fixed.insert(cell);
            }
        }
    }
    for topology in TOPOLOGIES {
        let (mut sim, host, _) = pair(&Visits::default(), settings(topology, 3).start_with(2));
        sim.run_for(secs(4));
        sim.join(Visits::default(), host, Options::new()).unwrap();
        sim.run_for(secs(4));
        assert_eq!(sim.running().map(|it| it.session.stats().repairs).collect::<Vec<_>>(), [0; 3]);
        sim.check(Visits::default()).unwrap();
    }
}

#[test]
fn the_checker_finds_an_arena_with_removals_and_says_what_to_use() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Units(slotmap::SlotMap<slotmap::DefaultKey, u64>);
    impl Game for Units {
        type Input = ();
        fn step(&mut self, step: &mut Step<Self>) {
            self.0.insert(step.tick().get());
            if step.tick().get() == 5 {
                [4, 2].into_iter().for_each(|dead| self.0.retain(|_, born| *born != dead));
            }
        }
    }
    let message = Checker::new(Units::default).run(|_, _, _| ()).unwrap_err().to_string();
    assert!(message.starts_with("tick 6") && message.contains("SlotMap"), "{message}");
    assert!(message.contains("use a BTreeMap"), "{message}");
}
