//! What a player sees of entities that are drawn in the confirmed past.

use std::collections::BTreeMap;

use rollstep::smoothing::EffectDelay;
use rollstep::{ConfirmedState, Mode, Observer, Status, Tick};

use super::*;

const HOSTS: Id = Id::Runner(Player::new(0));

/// The share of frames that show the host's runner where it really was, and their mean age in ticks.
fn truth_and_age(rig: &mut Rig, length: Duration) -> (f32, f32) {
    let mut frames = Vec::new();
    rig.run(length, |it| frames.push((it.screen().moment(), x(it.screen(), HOSTS), it.age())));
    rig.run(secs(1), |_| {});
    let (mut plain, mut truth) = (Gallery::new(), BTreeMap::new());
    for record in rig.sim.records().unwrap() {
        record.run(&mut plain);
        truth.insert(record.tick(), plain.runners[0].unwrap());
    }
    let is_true = |(moment, drawn, _): &&(Moment, Option<f32>, f32)| {
        let (from, to) = (truth[&(moment.tick() - 1)], truth[&moment.tick()]);
        (drawn.unwrap() - (from + (to - from) * moment.blend())).abs() < 0.01
    };
    let count = frames.len() as f32;
    let age = frames.iter().map(|(.., age)| age).sum::<f32>() / count;
    (frames.iter().filter(is_true).count() as f32 / count, age)
}

#[test]
fn what_is_drawn_really_happened_at_any_frame_rate_and_send_rate() {
    for (frame_rate, send_rate, oldest) in
        [(60, 60, 12.6), (144, 60, 12.6), (30, 60, 14.0), (61, 20, 17.0)]
    {
        let mut rig = Rig::new(server().send_rate(send_rate), round_trip(150).loss(0.01));
        rig.sim[rig.guest].set_frame_rate(frame_rate);
        rig.run(secs(3), |_| {});
        let (share, age) = truth_and_age(&mut rig, secs(20));
        println!(
            "{frame_rate} frames and {send_rate} datagrams a second: {share} true, {age} ticks old"
        );
        assert!(share > 0.97 && age < oldest);
    }
}

#[test]
fn the_delay_follows_the_jitter_up_and_down() {
    let mut rig = Rig::new(server(), round_trip(100));
    let mut ages = Vec::new();
    for jitter in [0, 80, 0] {
        // Only the way down, and with the same mean.
        let link = Conditions::new().delay(ms(50 - jitter / 2)).jitter(ms(jitter));
        rig.sim.set_link(rig.host, rig.guest, link);
        rig.run(secs(5), |_| {});
        let mut behind = Vec::new();
        rig.run(secs(5), |it| {
            let newest = Moment::from(it.machine.session.confirmed_tick());
            behind.push(newest.since(it.screen().moment()));
        });
        ages.push(behind.iter().sum::<f32>() / behind.len() as f32);
        assert!(truth_and_age(&mut rig, secs(10)).0 > 0.97);
    }
    assert!(ages[0] < 0.5 && ages[1] > 1.0 && ages[2] < 0.5, "{ages:?}");
}

#[test]
fn where_nothing_is_predicted_the_past_adds_no_delay() {
    let mut rig = Rig::new(server().mode(Mode::Lockstep), round_trip(100).jitter(ms(10)));
    let (share, age) = truth_and_age(&mut rig, secs(5));
    assert!(share == 1.0 && age < 0.05, "{share} {age}");
}

#[test]
fn without_states_it_goes_on_briefly_then_holds_and_later_catches_up() {
    let mut rig = Rig::new(server(), round_trip(100));
    let (_, usual) = truth_and_age(&mut rig, secs(1));
    let (mut train, mut runner) = (Vec::new(), Vec::new());
    let mut watch = |it: &mut Frame<'_>| {
        train.push(x(it.screen(), Id::Train).unwrap());
        runner.push(x(it.screen(), HOSTS).unwrap());
    };
    rig.sim.cut(rig.host, rig.guest);
    rig.run(ms(350), &mut watch);
    let newest = rig.sim[rig.guest].session.confirmed_tick().get() as f32 * SPEED;
    let held = x(rig.sim[rig.guest].observer.as_ref().unwrap(), Id::Train).unwrap();
    assert!((held - newest - 6.0 * SPEED).abs() < 1e-3, "{held} after {newest}");
    rig.sim.heal();
    rig.run(secs(2), &mut watch);

    let steps = |xs: &[f32]| xs.windows(2).map(|it| (it[1] - it[0]) / SPEED).collect::<Vec<_>>();
    assert!(steps(&train).iter().filter(|step| **step == 0.0).count() > 5);
    assert!(steps(&train).iter().all(|step| (0.0..2.01).contains(step)), "{:?}", steps(&train));
    assert!(steps(&runner).iter().all(|step| step.abs() < 4.0), "{:?}", steps(&runner));
    let (share, age) = truth_and_age(&mut rig, secs(1));
    assert!(share == 1.0 && age < usual + 0.5, "one outage adds no delay: {age}, {usual}");
}

#[test]
fn a_wrong_extrapolation_glides_to_the_truth() {
    let mut rig = Rig::new(server(), round_trip(100));
    let (mut largest, mut last) = (0.0_f32, None);
    for _ in 0..20 {
        rig.sim.stall_downlink(rig.guest, ms(110));
        rig.run(ms(1530), |it| {
            let at = x(it.screen(), HOSTS).unwrap();
            largest = largest.max((at - last.replace(at).unwrap_or(at)).abs() / SPEED);
        });
    }
    assert!(largest > 1.5 && largest < 4.0, "{largest} times its speed");
}

#[test]
fn an_entity_changes_sides_without_a_jump_and_never_runs_backwards() {
    let mut rig = Rig::new(server(), round_trip(200));
    let mut last = None;
    for (is_past, length) in [(false, 900), (true, 900), (false, 100), (true, 50), (false, 900)] {
        rig.is_past = is_past;
        let mut off = 0.0;
        rig.run(ms(length), |it| {
            let at = x(it.screen(), Id::Train).unwrap();
            let step = (at - last.replace(at).unwrap_or(at - SPEED)) / SPEED;
            assert!((0.3..1.7).contains(&step), "{step} times its speed");
            let session = &it.machine.session;
            let present = Moment::new(session.tick(), session.blend());
            let due = if is_past { it.screen().moment() } else { present };
            off = at - due.since(Moment::default()) * SPEED;
        });
        assert!(length < 900 || off.abs() < 1e-3, "{off}");
    }
}

#[test]
fn no_change_of_sides_shows_a_teleport_on_its_way_or_anything_twice() {
    let mut rig = Rig::new(server(), round_trip(200).loss(0.02));
    let (mut last, mut wraps, mut visits, mut was_here) = (None, 0, 0, None);
    let start = rig.sim[rig.guest].session.tick();
    for turn in 0..60 {
        rig.is_past ^= true;
        rig.run(ms(300 + 7 * turn), |it| {
            let at = x(it.screen(), Id::Wrapper).unwrap();
            let step = at - last.replace(at).unwrap_or(at);
            assert!((-0.05..0.25).contains(&step) || step < -2.0, "{step}");
            wraps += u64::from(step < -2.0);
            let is_here = it.screen().poses().any(|(id, _)| *id == Id::Visitor);
            assert_eq!(is_here, x(it.screen(), Id::Visitor).is_some());
            visits += u64::from(was_here.replace(is_here) == Some(!is_here));
        });
    }
    let periods = rig.sim[rig.guest].session.tick().since(start) / PERIOD;
    assert!(
        wraps.abs_diff(periods) <= 1 && visits.abs_diff(periods) <= 1,
        "{wraps} {visits} {periods}"
    );
}

#[test]
fn a_short_teleport_that_nobody_predicted_is_not_drawn_on_its_way() {
    for is_past in [false, true] {
        let mut rig = Rig::new(server(), round_trip(100));
        rig.is_past = is_past;
        rig.sim.set_inputs(|_, _, _| Input::default());
        rig.run(secs(1), |_| {});
        let blink = Input { blinks: true, ..Input::default() };
        rig.sim[rig.host].session.set_input(Player::new(0), blink).unwrap();
        let mut drawn = Vec::new();
        rig.run(secs(1), |it| drawn.push(x(it.screen(), HOSTS).unwrap()));
        let steps = drawn.windows(2).map(|it| it[1] - it[0]).filter(|step| *step > 1.5 * SPEED);
        assert_eq!(steps.map(|step| step > BLINK).collect::<Vec<_>>(), [true]);
    }
}

#[test]
fn spawns_deaths_and_their_effects_come_in_the_same_frame() {
    let mut rig = Rig::new(server(), round_trip(200).jitter(ms(20)));
    let (mut delay, mut is_announced, mut changes) = (EffectDelay::default(), None, 0);
    rig.run(secs(10), |it| {
        let (effects, moment) = (std::mem::take(&mut it.effects), it.screen().moment());
        for event in delay.pass(effects, moment, |_| true) {
            if let EffectEvent::Show(effect) = event {
                (is_announced, changes) =
                    (Some(effect.value == Happening::VisitorCame), changes + 1);
            }
        }
        let is_drawn = x(it.screen(), Id::Visitor).is_some();
        if moment.tick() <= it.machine.session.confirmed_tick() {
            assert_eq!(is_drawn, moment.tick().get() / PERIOD % 2 == 1);
            assert_eq!(is_announced.unwrap_or(is_drawn), is_drawn);
        }
    });
    assert!(changes >= 11);
}

#[test]
fn delayed_effects_are_shown_only_as_they_really_happened() {
    let mut sim = simulation(1, round_trip(200));
    let [_, guest] = gather(&mut sim, Settings::server(2), 2, &Options::new())[..] else {
        panic!()
    };
    let (mut at_once, mut delayed) = <[rollstep_tests::Stage; 2]>::default().into();
    let mut delay = EffectDelay::default();
    sim.run_until(secs(20), |sim| {
        let (effects, session) =
            (sim[guest].session.effects().collect::<Vec<_>>(), &sim[guest].session);
        at_once.watch(effects.iter().cloned()).unwrap();
        delayed
            .watch(delay.pass(effects, (session.confirmed_tick() - 2).into(), |_| true))
            .unwrap();
        false
    });
    assert!(at_once.cancelled.len() > 10 && delayed.cancelled.is_empty());
    assert!(delayed.shown.len() > 100 && delayed.is_settled());
    assert!(delayed.shown.iter().all(|effect| at_once.confirmed.contains(effect)));
}

#[test]
fn the_corrections_of_an_entity_in_the_past_are_not_reported() {
    let mut rig = Rig::new(server(), round_trip(200));
    let counts = [true, false].map(|is_past| {
        let mut count = 0;
        rig.is_past = is_past;
        rig.run(secs(5), |it| count += it.screen().corrections().len());
        count
    });
    assert!(counts[0] == 0 && counts[1] > 3, "{counts:?}");
}

#[test]
fn a_pause_and_the_end_show_the_last_state_even_if_it_is_repaired() {
    let mut rig = Rig::new(server(), round_trip(100));
    let shows_the_hosts_world = |rig: &Rig| {
        let screen = rig.sim[rig.guest].observer.as_ref().unwrap();
        assert_eq!(x(screen, HOSTS), rig.sim[rig.host].world.runners[0]);
    };
    rig.sim[rig.host].session.pause().unwrap();
    rig.run(secs(3), |_| {});
    shows_the_hosts_world(&rig);
    rig.sim[rig.host].session.resume().unwrap();
    rig.run(ms(300), |_| {});
    assert_eq!(truth_and_age(&mut rig, secs(2)).0, 1.0);

    rig.sim[rig.host].session.end().unwrap();
    *rig.sim[rig.host].world.runners[0].as_mut().unwrap() += 1.0;
    rig.run(secs(4), |_| {});
    let session = &rig.sim[rig.guest].session;
    assert_eq!((session.status(), session.stats().repairs), (Status::Ended, 1));
    shows_the_hosts_world(&rig);
}

/// Passes on only every third state, but for a few that are lost.
struct Sparse(Screen);

impl Default for Sparse {
    fn default() -> Self {
        Self(new_screen())
    }
}

impl Observer<Gallery> for Sparse {
    fn confirmed_state(&mut self, state: &ConfirmedState<'_, Gallery>) {
        if state.tick().get().is_multiple_of(3) && !state.tick().get().is_multiple_of(93) {
            self.0.confirmed_state(state);
        }
    }
}

#[test]
fn entities_that_are_never_stepped_move_evenly_across_gaps() {
    let mut sim = Simulation::<Gallery, Sparse>::observed(1);
    sim.set_conditions(round_trip(100));
    let host = sim.host(Gallery::new(), server(), Options::new()).unwrap();
    let guest = sim.join(Gallery::new(), host, Options::new()).unwrap();
    let mut last = None;
    while let Some(id) = sim.step(secs(15)) {
        let (now, screen) = (sim.now(), &mut sim[id].observer.0);
        screen.advance_with(secs(1) / 60, 1.0, |_| true);
        if id == guest && now > secs(4) {
            let at = [Id::Train, Id::Wrapper].map(|id| x(screen, id).unwrap());
            let before = last.replace(at).unwrap_or(at.map(|x| x - SPEED));
            let [train, wrapper] = [0, 1].map(|index| (at[index] - before[index]) / SPEED);
            assert!((0.9..1.1).contains(&train), "{train}");
            assert!((-1.0..1.1).contains(&wrapper) || wrapper < -40.0, "{wrapper}");
        }
    }
    assert!(last.is_some());
}

#[test]
fn without_confirmed_states_everything_is_drawn_as_in_the_live_world() {
    let (mut screen, mut world) = (new_screen(), Gallery::new());
    screen.after_reset(&world, Tick::new(0));
    world.tick = 1;
    screen.after_tick(&world, Tick::new(1));
    screen.advance_with(ms(16), 0.5, |_| true);
    assert_eq!(x(&screen, Id::Train), Some(SPEED / 2.0));
    assert_eq!(screen.moment(), Moment::new(Tick::new(1), 0.5));
}
