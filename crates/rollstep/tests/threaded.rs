//! Sessions on their own threads, in real time and on loopback.
#![cfg(all(feature = "threaded", feature = "udp"))]

use std::cell::Cell;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rollstep::threaded::{Error, Threaded, Update};
use rollstep::transport::{Offline, Transport, Udp};
use rollstep::{
    Commands, EffectEvent, Effects, Entities, EntityEvent, Event, Game, LeaveReason, Messages,
    Mode, Options, Outcome, Player, Players, Profiles, Refusal, Session, Settings, Start, Status,
    Step, Tick,
};
use serde::{Deserialize, Serialize};

thread_local! {
    static COPIES: Cell<u64> = const { Cell::new(0) };
    static IS_DOOMED: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default, Serialize, Deserialize)]
struct Tally {
    ticks: u64,
    inputs: u64,
    commands: u64,
}

impl Clone for Tally {
    fn clone(&self) -> Self {
        COPIES.set(COPIES.get() + 1);
        Self { ..*self }
    }
}

impl Game for Tally {
    type Input = Vec<u8>;

    fn step(&mut self, step: &mut Step<Self>) {
        assert!(!IS_DOOMED.get(), "out of mana");
        self.ticks += 1;
        self.inputs += step.inputs().map(|(_, input)| input.len() as u64).sum::<u64>();
        for command in step.commands() {
            self.commands += 1;
            (0..command.value).for_each(|number| step.emit(number));
        }
    }

    /// Each command replaces the one entity.
    fn view(&self, _: Players, out: &mut rollstep::View<Self>) {
        out.predicted(Self { commands: 0, ..*self });
        out.entity(&self.commands, &());
    }
}

impl Entities for Tally {
    type EntityId = u64;
    type Entity = ();
}

/// A command says how many effects to emit.
impl Commands for Tally {
    type Command = u32;
}

impl Effects for Tally {
    type Effect = u32;
}

impl Profiles for Tally {
    type Profile = String;
}

impl Messages for Tally {
    type Message = String;
}

/// Not `Clone`, so nothing can copy it.
#[derive(Default)]
struct View {
    ticks: u64,
    inputs: u64,
    commands: u64,
}

type Handle<T> = Threaded<Tally, T, View>;

fn spawn<T: Transport<Address: Send> + Send + 'static>(session: Session<Tally, T>) -> Handle<T> {
    let present = |&Tally { ticks, inputs, commands }: &Tally, view: &mut View| {
        *view = View { ticks, inputs, commands };
    };
    Threaded::spawn(session, Tally::default(), present).unwrap()
}

#[track_caller]
fn wait_until(mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_done() {
        assert!(Instant::now() < deadline, "it never happened");
        sleep(Duration::from_millis(5));
    }
}

#[track_caller]
fn draw_until<T: Transport<Address: Send> + Send + 'static>(
    game: &mut Handle<T>,
    mut is_done: impl FnMut(&mut Handle<T>) -> bool,
) {
    wait_until(|| game.refresh().map(|()| is_done(game)).unwrap());
}

fn started<T: Transport<Address: Send> + Send + 'static>(game: &mut Handle<T>) -> Player {
    draw_until(game, |game| game.report().confirmed_tick.get() > 0);
    game.report().local_players.first().unwrap()
}

fn alone(settings: Settings) -> (Handle<Offline>, Player) {
    let mut game = spawn(Session::host(Offline, settings).unwrap());
    let me = started(&mut game);
    (game, me)
}

fn pair(settings: Settings, options: Options) -> (Handle<Udp>, Handle<Udp>) {
    let [port, other] = [(); 2].map(|()| Udp::bind("127.0.0.1:0").unwrap());
    let guest = spawn(Session::join(other, port.local_addr()).unwrap());
    (spawn(Session::host_with(port, settings, options).unwrap()), guest)
}

fn said_goodbye(event: Event) -> bool {
    matches!(event, Event::Left { reason: LeaveReason::Goodbye, .. })
}

#[test]
fn a_client_with_a_view_is_told_of_its_entities() {
    let (mut server, mut client) = pair(Settings::server(1).views(20), Options::new().players(0));
    let (me, mut events) = (started(&mut client), Vec::new());
    let mut await_events = |client: &mut Handle<Udp>, count| {
        draw_until(client, |client| {
            events.extend(client.entity_events());
            events.len() >= count
        })
    };
    await_events(&mut client, 1);
    client.send_command(me, 0).unwrap();
    await_events(&mut client, 3);
    use EntityEvent::{Entered, Left};
    let is_expected =
        matches!(events[..], [Entered { id: 0, .. }, Left { id: 0, .. }, Entered { id: 1, .. }]);
    assert!(is_expected, "{events:?}");
    draw_until(&mut server, |server| server.view().commands == 1);
    draw_until(&mut client, |client| client.view().commands == 0);
}

#[test]
#[ignore = "waits for ten seconds"]
fn a_ten_second_freeze_drops_nobody_and_loses_no_event() {
    // In a lockstep mesh the host can't run one tick without the guest.
    let (mut host, mut guest) = pair(Settings::mesh(2).mode(Mode::Lockstep), Options::new());
    let me = started(&mut guest);
    guest.effects().for_each(drop);
    guest.set_input(me, vec![1]).unwrap();
    let commands: Vec<_> = (0..20).map(|_| guest.send_command(me, 1).unwrap()).collect();

    let (frozen_view, thaw) = (guest.view(), Instant::now() + Duration::from_secs(10));
    host.call(|session, _| session.pause()).unwrap().unwrap();
    draw_until(&mut host, |host| host.report().status == Status::Paused);
    host.call(|session, _| session.resume()).unwrap().unwrap();
    sleep(thaw.saturating_duration_since(Instant::now()));
    draw_until(&mut host, |host| host.view().ticks > frozen_view.ticks + 300);

    host.call(|session, _| session.end()).unwrap().unwrap();
    let [host_events, guest_events] = [&mut host, &mut guest].map(|game| {
        draw_until(game, |game| game.report().status == Status::Ended);
        assert!(game.view().inputs > 300 && game.view().commands == 20);
        game.events().collect::<Vec<_>>()
    });
    let is_loss = |event: &&Event| {
        matches!(event, Event::Left { .. } | Event::Reconnecting { .. } | Event::Overflow { .. })
    };
    assert_eq!(host_events.iter().chain(&guest_events).find(is_loss), None);
    let story = |events: &[Event]| {
        let is_shared = |event: &&Event| {
            matches!(event, Event::Paused { .. } | Event::Resumed { .. } | Event::Ended { .. })
        };
        events.iter().filter(is_shared).cloned().collect::<Vec<_>>()
    };
    assert_eq!((story(&guest_events).len(), story(&guest_events)), (3, story(&host_events)));
    let applied = guest_events.iter().filter_map(|event| match event {
        Event::Command { id, outcome: Outcome::Applied { .. }, .. } => Some(*id),
        _ => None,
    });
    assert_eq!(applied.collect::<Vec<_>>(), commands);
    let confirmed = guest.effects().filter(|effect| matches!(effect, EffectEvent::Confirm(_)));
    assert_eq!(confirmed.count(), 20);
}

#[test]
fn events_that_pile_up_are_either_delivered_or_counted() {
    const COMMANDS: u64 = 8400;
    let (mut game, me) = alone(Settings::mesh(1).tick_rate(240));
    game.events().for_each(drop);
    let mut unsent = COMMANDS;
    wait_until(|| {
        let fill = move |session: &mut Session<Tally, _>, _: &mut _| {
            (0..unsent).take_while(|_| session.send_command(me, &0).is_ok()).count() as u64
        };
        unsent -= game.call(fill).unwrap();
        unsent == 0
    });
    draw_until(&mut game, |game| game.view().commands == COMMANDS);
    let (mut delivered, mut dropped) = (0, 0);
    draw_until(&mut game, |game| {
        game.events().for_each(|event| match event {
            Event::Overflow { lost, .. } => dropped += lost,
            _ => delivered += 1,
        });
        delivered + dropped >= COMMANDS
    });
    assert!(dropped > 0 && delivered + dropped == COMMANDS, "{delivered} and {dropped}");
}

#[test]
fn effects_that_pile_up_end_in_a_rebuild() {
    let (mut game, me) = alone(Settings::mesh(1));
    game.effects().for_each(drop);
    for commands in 1..=50 {
        game.send_command(me, 1000).unwrap();
        draw_until(&mut game, |game| game.view().commands == commands);
    }
    draw_until(&mut game, |game| game.effects().any(|effect| effect == EffectEvent::Rebuild));
}

#[test]
fn drawn_frames_copy_no_world_and_make_no_view() {
    let session = Session::host(Offline, Settings::mesh(1).mode(Mode::Lockstep)).unwrap();
    let (mut last, mut repeats) = (0, 0);
    let present = move |world: &Tally, view: &mut u64| {
        repeats += u64::from(world.ticks > 0 && world.ticks == last);
        (last, *view) = (world.ticks, repeats);
    };
    let mut game = Threaded::spawn(session, Tally::default(), present).unwrap();
    wait_until(|| {
        (0..1000).for_each(|_| game.refresh().unwrap());
        if let Some(me) = game.report().local_players.first() {
            game.send_command(me, 0).unwrap();
        }
        game.report().tick.get() >= 30
    });
    assert_eq!(*game.view(), 0, "a world that had not changed was presented again");
    assert_eq!(COPIES.get(), 0);
    assert!(game.call(|_, _| COPIES.get()).unwrap() < 5);
}

#[test]
fn dropping_the_handle_says_goodbye_and_joins_the_thread() {
    let (mut host, mut guest) = pair(Settings::server(2), Options::new());
    started(&mut guest);
    thread_local!(static KEEPSAKE: Cell<Option<Arc<()>>> = const { Cell::new(None) });
    let keepsake = Arc::new(());
    let watched = Arc::downgrade(&keepsake);
    guest.call(|_, _| KEEPSAKE.set(Some(keepsake))).unwrap();
    assert_eq!(watched.strong_count(), 1);
    drop(guest);
    assert_eq!(watched.strong_count(), 0);
    draw_until(&mut host, |host| host.events().any(said_goodbye));
    let seen = host.view().ticks;
    assert!(host.into_world().unwrap().ticks >= seen);
}

#[test]
fn a_panic_in_the_step_comes_back_as_an_error_and_the_others_play_on() {
    let (mut host, mut guest) = pair(Settings::mesh(2), Options::new());
    started(&mut guest);
    host.call(|_, _| IS_DOOMED.set(true)).unwrap();
    wait_until(|| host.refresh().is_err());
    let panic = Error::Panicked("out of mana".to_owned());
    assert_eq!(host.refresh(), Err(panic.clone()));

    draw_until(&mut guest, |guest| guest.events().any(said_goodbye));
    let ticks = guest.view().ticks;
    draw_until(&mut guest, |guest| guest.report().is_host && guest.view().ticks > ticks + 10);
    assert_eq!(host.into_world().err(), Some(panic));
}

#[test]
fn a_panic_in_a_call_or_in_presenting_comes_back_too() {
    let (mut game, _) = alone(Settings::mesh(1));
    let panic = Err(Error::Panicked("on 7".to_owned()));
    assert_eq!(game.call(|_, _| panic!("on {}", 7)), panic);
    assert_eq!(game.refresh(), panic);

    let session = Session::host(Offline, Settings::mesh(1)).unwrap();
    let present = |_: &Tally, (): &mut ()| panic!("on 7");
    let mut game = Threaded::spawn(session, Tally::default(), present).unwrap();
    wait_until(|| game.refresh() == panic);
}

#[test]
fn the_error_that_ends_a_session_comes_back() {
    let (_host, mut guest) = pair(Settings::mesh(2), Options::new().admit(|_| Err("no".into())));
    wait_until(|| guest.refresh().is_err());
    let refusal = rollstep::Error::Refused(Refusal::Denied("no".to_owned()));
    assert_eq!((guest.refresh(), guest.report().status), (Err(refusal.into()), Status::Closed));
    assert_eq!(guest.into_world().unwrap().ticks, 0);
}

#[test]
fn events_and_effects_are_never_ahead_of_the_view() {
    let (mut game, me) = alone(Settings::mesh(1));
    game.events().for_each(drop);
    game.effects().for_each(drop);
    game.refresh().unwrap();
    game.effects().for_each(drop);
    game.send_command(me, 1).unwrap();
    wait_until(|| game.call(|session, world| session.confirmed(world).commands == 1).unwrap());
    assert_eq!((game.view().commands, game.events().count(), game.effects().count()), (0, 0, 0));
    game.refresh().unwrap();
    assert_eq!((game.view().commands, game.events().count(), game.effects().count()), (1, 1, 2));
}

#[test]
fn bad_input_is_refused_and_the_session_goes_on() {
    let (mut game, me) = alone(Settings::mesh(2).start_with(1));
    let other = Player::try_from(1).ok().unwrap();
    assert_eq!(game.set_input(other, vec![]), Err(rollstep::Error::NotLocal(other).into()));
    game.set_input(me, vec![0; 100]).unwrap();
    wait_until(|| game.set_input(me, vec![1]) == Err(rollstep::Error::InputTooLarge.into()));
    let full = Err(rollstep::Error::QueueFull("inputs").into());
    wait_until(|| (0..10_000).any(|_| game.set_input(me, vec![1]) == full));
    draw_until(&mut game, |game| game.view().inputs > 0);
}

#[test]
fn a_view_of_the_confirmed_state_is_up_to_date_at_the_end() {
    let [port, other] = [(); 2].map(|()| Udp::bind("127.0.0.1:0").unwrap());
    let session = Session::join(other, port.local_addr()).unwrap();
    let _host = spawn(Session::host(port, Settings::server(2).last_tick(Tick::new(30))).unwrap());
    let present = |update: Update<'_, Tally, Udp, ()>, view: &mut u64| {
        *view = update.session.confirmed(update.world).ticks;
    };
    let mut guest = Threaded::spawn_with(session, Tally::default(), (), present).unwrap();
    wait_until(|| guest.refresh().map(|()| guest.report().status == Status::Ended).unwrap());
    assert_eq!(*guest.view(), 30);
}

#[test]
fn a_lobby_with_names_chat_and_a_bot_works_through_the_handles() {
    let settings = Settings::server(3).start_with(2).start(Start::WhenReady).message_budget(4000);
    let [port, other] = [(); 2].map(|()| Udp::bind("127.0.0.1:0").unwrap());
    let session = Session::join(other, port.local_addr()).unwrap();
    let present = |update: Update<'_, Tally, Udp, ()>, name: &mut Option<String>| {
        *name = update.session.profile(update.session.id());
    };
    let mut guest = Threaded::spawn_with(session, Tally::default(), (), present).unwrap();
    let mut host = spawn(Session::host(port, settings).unwrap());
    let (id, bot) = (guest.report().id, Player::new(2));
    guest.call(move |session, _| session.propose_profile(id, &"Bea".to_owned())).unwrap().unwrap();
    draw_until(&mut host, |host| {
        host.events().any(|it| matches!(it, Event::ProfileProposed { .. }))
    });
    let grant = move |session: &mut Session<Tally, Udp>, _: &mut Tally| {
        session.set_profile(id, &session.proposal(id).unwrap())?;
        session.set_bots(bot)?;
        session.set_ready(true)
    };
    host.call(grant).unwrap().unwrap();
    wait_until(|| {
        guest.refresh().is_ok() && guest.report().bots == bot.into() && guest.view().is_some()
    });
    assert_eq!((guest.view().as_deref(), guest.report().participants.len()), (Some("Bea"), 2));

    guest.broadcast("ready?".to_owned()).unwrap();
    draw_until(&mut host, |host| host.messages().any(|it| (it.from, &*it.value) == (id, "ready?")));
    host.send_message(id, "yes".to_owned()).unwrap();
    wait_until(|| guest.refresh().is_ok() && guest.messages().any(|it| it.value == "yes"));
    guest.call(|session, _| session.set_ready(true)).unwrap().unwrap();
    started(&mut host);
    assert_eq!(host.report().local_bots, bot.into());
    host.set_input(bot, vec![1]).unwrap();
    draw_until(&mut host, |host| host.view().inputs > 0);
}
