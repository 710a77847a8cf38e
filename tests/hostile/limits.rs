//! Each limit of `docs/limits.md` that a game can reach works at its value and refuses past it.

use std::time::Duration;

use rollstep::limits::*;
use rollstep::transport::Offline;
use rollstep::{
    Commands, EffectEvent, Effects, Error, Event, Game, InputDelay, Options, Player, Refusal,
    Session, Settings, Status, Step, Tick,
};
use rollstep_sim::Simulation;
use rollstep_tests::Probe;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

const ME: Player = Player::new(0);

/// Takes input and commands of any size, and emits this many effects on its first tick.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Sink(usize);

impl Game for Sink {
    type Input = Vec<u8>;

    fn step(&mut self, step: &mut Step<Self>) {
        step.commands();
        (0..std::mem::take(&mut self.0)).for_each(|_| step.emit(()));
    }
}

impl Commands for Sink {
    type Command = ByteBuf;
}

impl Effects for Sink {
    type Effect = ();
}

struct Solo {
    session: Session<Sink, Offline>,
    world: Sink,
    now: Duration,
}

impl Solo {
    fn new(world: Sink) -> Self {
        let session = Session::host(Offline, Settings::server(1)).unwrap();
        let mut solo = Self { session, world, now: Duration::ZERO };
        solo.run(10);
        solo
    }

    fn run(&mut self, frames: usize) {
        for _ in 0..frames {
            self.now += Duration::from_millis(17);
            self.session.update_at(self.now, &mut self.world, ()).unwrap();
        }
    }

    fn send(&mut self, bytes: usize) -> Result<(), Error> {
        self.session.send_command(ME, &ByteBuf::from(vec![0; bytes])).map(drop)
    }
}

/// `make` must accept `least` and `most`, and refuse their neighbours by `name`.
#[track_caller]
fn check_range(name: &str, least: u64, most: u64, make: impl Fn(u64) -> (Settings, Options)) {
    let host = |value| {
        let (settings, options) = make(value);
        Session::<Sink, _>::host_with(Offline, settings, options).map(drop)
    };
    assert_eq!((host(least), host(most)), (Ok(()), Ok(())), "{name}");
    for value in least.checked_sub(1).into_iter().chain([most + 1]) {
        let message = host(value).expect_err(name).to_string();
        assert!(message.starts_with(name) && message.contains("must be from"), "{message}");
    }
}

#[test]
fn settings_have_their_ranges() {
    let ms = Duration::from_millis;
    let check = |name, least, most, set: &dyn Fn(Settings, u64) -> Settings| {
        check_range(name, least, most, |value| (set(Settings::mesh(2), value), Options::new()));
    };
    check("players", 1, 16, &|_, count| Settings::mesh(count as usize));
    check("players", 1, 64, &|_, count| Settings::server(count as usize));
    check("start_with", 0, 2, &|it, count| it.start_with(count as usize));
    check("tick_rate", 10, 240, &|it, rate| it.tick_rate(rate as u32));
    check("auto_threshold", 0, 2000, &|it, time| it.auto_threshold(ms(time)));
    check("prediction_window", 0, 2000, &|it, time| it.prediction_window(ms(time)));
    check("fixed_delay", 0, 60, &|it, ticks| it.fixed_delay(ticks as u32));
    check("hash_interval", 1, 36_000, &|it, ticks| it.hash_interval(ticks as u32));
    check("keep_states", 0, 1024, &|it, ticks| it.keep_states(ticks as u32));
    check("repair_budget", 1000, u32::MAX.into(), &|it, rate| it.repair_budget(rate as u32));
    check("timeout", 500, 600_000, &|it, time| it.timeout(ms(time)));
    check("grace", 0, 3_600_000, &|it, time| it.grace(ms(time)));
    check("spectators", 0, 1024, &|it, count| it.spectators(count as usize));
    check("spectator_delay", 0, 600_000, &|it, time| it.spectator_delay(ms(time)));
    check("first_tick", 0, 1 << 44, &|it, tick| it.first_tick(Tick::new(tick)));
}

#[test]
fn options_have_their_ranges() {
    let check = |name, most, set: fn(Options, usize) -> Options| {
        check_range(name, 0, most, |value| {
            (Settings::mesh(2), set(Options::new(), value as usize))
        });
    };
    check("local players", 2, Options::players);
    check("ticket", MAX_TICKET_BYTES as u64, |it, length| it.ticket(vec![0; length]));
    check("max_state_bytes", 1 << 30, Options::max_state_bytes);
    check("input_delay", 60, |it, ticks| it.input_delay(InputDelay::Fixed(ticks as u32)));
}

#[test]
fn an_input_may_have_64_bytes_and_4096_may_wait() {
    let mut solo = Solo::new(Sink(0));
    // One byte goes to the length.
    assert_eq!(solo.session.set_input(ME, vec![0; MAX_INPUT_BYTES]), Err(Error::InputTooLarge));
    for _ in 0..MAX_QUEUED_INPUTS {
        solo.session.set_input(ME, vec![0; MAX_INPUT_BYTES - 1]).unwrap();
    }
    assert_eq!(solo.session.set_input(ME, Vec::new()), Err(Error::QueueFull("inputs")));
    solo.run(1);
    solo.session.set_input(ME, Vec::new()).unwrap();
}

#[test]
fn sixteen_megabytes_of_commands_may_wait() {
    let mut solo = Solo::new(Sink(0));
    for _ in 0..MAX_QUEUED_COMMAND_BYTES / MAX_COMMAND_BYTES {
        solo.send(MAX_COMMAND_BYTES - 3).unwrap();
    }
    assert_eq!(solo.send(0), Err(Error::QueueFull("commands")));
    solo.run(90);
    solo.send(0).unwrap();
}

#[test]
fn the_oldest_of_too_many_unread_events_give_way_to_a_count() {
    for extra in [0, 1] {
        let mut solo = Solo::new(Sink(0));
        solo.session.events().for_each(drop);
        for _ in 0..MAX_QUEUED_EVENTS + extra {
            solo.send(0).unwrap();
            solo.run(1);
        }
        solo.run(10);
        let events: Vec<_> = solo.session.events().collect();
        assert_eq!(events.len(), MAX_QUEUED_EVENTS + extra);
        assert_eq!(matches!(events[0], Event::Overflow { lost: 1, .. }), extra == 1);
    }
}

#[test]
fn too_many_unread_effects_give_way_to_a_rebuild() {
    // Each effect is shown and confirmed. The rebuild of the start takes no room.
    let effects = |count| Vec::from_iter(Solo::new(Sink(count)).session.effects());
    assert_eq!(effects(MAX_QUEUED_EFFECTS / 2).len(), MAX_QUEUED_EFFECTS + 1);
    assert!(matches!(effects(MAX_QUEUED_EFFECTS / 2 + 1)[..], [EffectEvent::Rebuild]));
}

#[test]
fn the_last_spectator_gets_in_with_the_longest_ticket_and_the_next_is_refused() {
    let mut sim = Simulation::new(1);
    let host = Options::new().admit(|applicant| match applicant.ticket().len() {
        MAX_TICKET_BYTES => Ok(()),
        length => Err(format!("{length} bytes")),
    });
    let host = sim.host(Probe::default(), Settings::server(1).spectators(2), host).unwrap();
    for expected in [None, None, Some(Error::Refused(Refusal::Full))] {
        let options = Options::new().spectate().ticket([7; MAX_TICKET_BYTES]);
        let spectator = sim.join(Probe::default(), host, options).unwrap();
        sim.run_for(Duration::from_secs(1));
        assert_eq!(sim[spectator].session.status() == Status::Playing, expected.is_none());
        assert_eq!(sim[spectator].error, expected);
    }
}
