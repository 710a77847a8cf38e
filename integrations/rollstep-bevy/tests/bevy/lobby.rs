//! States, the lobby, commands, messages and errors.

use std::collections::BTreeSet;
use std::time::Duration;

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use bevy_time::Time;
use rollstep::transport::Conditions;
use rollstep::{
    EffectEvent, Error, Event, Moment, Options, Outcome, Player, Session, Settings, Start, Tick,
};
use rollstep_bevy::{Match, MatchState, PeerMessage, Registry, Rules, SimId, Simulate, Step};
use serde::{Deserialize, Serialize};

use crate::rig::{Rig, all, app};
use crate::swarm::Swarm;

#[derive(Clone)]
struct Town;

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct House {
    owner: String,
    floors: u8,
}

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Clock {
    elapsed: Duration,
    bot_ticks: u32,
    rewound: f32,
}

impl Rules for Town {
    type Input = bool;
    /// The house that gets another floor.
    type Command = SimId;
    type Effect = char;
    type Profile = String;
    type Message = String;

    const REWINDS: bool = true;

    fn register(state: &mut impl Registry) {
        state.component::<House>().resource::<Clock>();
    }

    fn build(&self, simulation: &mut App) {
        simulation.init_resource::<Clock>().add_systems(Simulate, (settle, keep_time).chain());
    }
}

fn settle(
    mut step: ResMut<Step<Town>>,
    entities: Res<rollstep_bevy::SimEntities>,
    mut houses: Query<&mut House>,
    mut commands: Commands,
) {
    for owner in step.joined().iter().filter_map(|player| step.profile(player)) {
        commands.spawn(House { owner: owner.clone(), floors: 1 });
    }
    for command in step.commands() {
        match entities.get(command.value).and_then(|house| houses.get_mut(house).ok()) {
            Some(mut house) if house.floors < 2 => {
                house.floors += 1;
                step.emit_keyed(command.id.get(), 'k');
                step.emit_confirmed('c');
                step.emit_to(Player::new(0), 't');
            }
            _ => step.reject(command.id, "too high"),
        }
    }
}

fn keep_time(step: Res<Step<Town>>, time: Res<Time>, mut clock: ResMut<Clock>) {
    clock.elapsed = time.elapsed();
    clock.bot_ticks +=
        step.inputs().filter(|(it, works)| step.is_bot(*it) && **works).count() as u32;
    clock.rewound = Moment::from(step.tick()).since(step.rewind(Player::new(0), Moment::default()));
}

fn settings() -> Settings {
    Settings::mesh(3)
        .start(Start::ByHand)
        .message_budget(2000)
        .max_rewind(Duration::from_millis(100))
}

#[test]
fn a_match_goes_from_its_lobby_to_a_rematch() {
    #[derive(Resource, Default)]
    struct Seen(Vec<MatchState>, Vec<String>);

    let mut rig = Rig::new(Town, Conditions::new().delay(Duration::from_millis(30)), 1);
    rig.host(settings(), Options::new());
    rig.join(Options::new());
    let watch = |mut seen: ResMut<Seen>,
                 mut states: MessageReader<StateTransitionEvent<MatchState>>,
                 mut chat: MessageReader<PeerMessage<Town>>| {
        seen.0.extend(states.read().filter_map(|it| it.entered));
        seen.1.extend(chat.read().map(|it| it.0.value.clone()));
    };
    rig.apps[1].init_resource::<Seen>().add_systems(Update, watch);
    rig.run_until(|rig| rig.all_are(MatchState::Lobby));
    rig.game(0).set_profile(Player::new(1), &"Ada".to_owned()).unwrap();
    rig.game(0).set_bots(Player::new(2)).unwrap();
    rig.game(0).broadcast(&"ready?".to_owned()).unwrap();
    rig.game(0).start().unwrap();
    rig.hold(0, true);
    rig.run_until(|rig| rig.all_are(MatchState::Playing));
    rig.run(30);

    let house = all::<With<House>>(rig.world(1))[0];
    let id = *rig.world(1).get::<SimId>(house).unwrap();
    (0..2).for_each(|_| _ = rig.game(1).send_command(Player::new(1), &id).unwrap());
    rig.run(60);
    assert_eq!(rig.world(1).get(house), Some(&House { owner: "Ada".to_owned(), floors: 2 }));
    let outcomes = Vec::from_iter(rig.log(1).events.iter().filter_map(|event| match event {
        Event::Command { outcome, .. } => Some(outcome),
        _ => None,
    }));
    assert!(
        matches!(&outcomes[..], [Outcome::Applied { .. }, Outcome::Rejected { reason, .. }] if reason == "too high")
    );

    let shown = [0, 1].map(|app| {
        BTreeSet::from_iter(rig.log(app).effects.iter().filter_map(|event| match event {
            EffectEvent::Show(effect) => Some(effect.value),
            _ => None,
        }))
    });
    assert_eq!(shown.map(String::from_iter), ["ckt", "ck"]);

    rig.game(0).pause().unwrap();
    rig.run_until(|rig| rig.all_are(MatchState::Paused));
    rig.game(0).end().unwrap();
    rig.run_until(|rig| rig.all_are(MatchState::Ended));
    let (ticks, clock) = (rig.game(1).tick().get() as u32, rig.world(1).resource::<Clock>());
    assert_eq!(clock.elapsed, Duration::from_secs(1) / 60 * ticks);
    assert!(clock.bot_ticks > 60);
    assert_eq!(clock.rewound, 6.0);

    *rig.game(0).split().1 = rollstep_bevy::SimWorld::new(Town);
    rig.game(0).rematch().unwrap();
    rig.run_until(|rig| rig.all_are(MatchState::Lobby));
    rig.game(0).start().unwrap();
    rig.run_until(|rig| rig.all_are(MatchState::Playing) && rig.game(1).tick() > Tick::new(10));
    let world = rig.world(1);
    assert_eq!(world.query::<&House>().single(world).unwrap().floors, 1);

    let Seen(states, chat) = world.resource();
    let lasting =
        states.iter().filter(|it| !matches!(it, MatchState::Loading | MatchState::CatchingUp));
    use MatchState::*;
    assert!(
        lasting.eq(&[NoMatch, Connecting, Lobby, Playing, Paused, Ended, Lobby, Playing]),
        "{states:?}"
    );
    assert_eq!(chat, &["ready?"]);
}

#[test]
fn a_build_with_other_registered_types_is_refused_once_and_by_name() {
    #[derive(Clone)]
    struct Newer;

    impl Rules for Newer {
        type Input = u8;
        type Command = ();
        type Effect = ();
        type Profile = ();
        type Message = ();

        fn register(state: &mut impl Registry) {
            Swarm::register(state.component::<House>());
        }

        fn build(&self, _: &mut App) {}

        fn identity(&self) -> String {
            Swarm.identity()
        }
    }

    let mut rig = Rig::new(Swarm, Conditions::new(), 1);
    rig.host(Settings::mesh(2), Options::new());
    let (link, options) = rig.next(Options::new());
    let mut guest = app::<Newer>();
    guest.insert_resource(Match::new(Newer, Session::join_with(link, 0, options).unwrap()));
    rig.apps.push(guest);
    rig.run(200);
    assert_eq!(rig.state(1), MatchState::Closed);
    let errors = &rig.world(1).resource::<crate::rig::Log<Newer>>().errors;
    let [error @ Error::Refused(_)] = &errors[..] else { panic!("{errors:?}") };
    assert!(error.to_string().contains("Swarm (state "), "{error}");
}

#[test]
fn a_match_with_views_ends_with_an_error_that_names_them() {
    let mut rig = Rig::new(Swarm, Conditions::new(), 1);
    rig.host(Settings::server(2).views(20), Options::new());
    rig.join(Options::new());
    rig.run_until(|rig| rig.state(1) == MatchState::Closed);
    let errors = format!("{:?} {:?}", rig.log(0).errors, rig.log(1).errors);
    assert!(errors.contains("views"), "{errors}");
    assert_eq!(all::<With<SimId>>(rig.world(1)), []);
}

#[test]
#[should_panic = "belong in `Rules::build`"]
fn simulation_systems_in_the_app_are_refused() {
    app::<Town>().add_systems(Simulate, keep_time).finish();
}
