//! Late presses, and guesses about input that has not arrived.

use rollstep::{EffectEvent, Effects, Game, Mode, Options, Player, Settings, Step};
use rollstep_sim::{MachineId, Simulation};
use serde::{Deserialize, Serialize};

use crate::setup::{ms, round_trip, secs};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Weakening {
    #[default]
    None,
    /// `guess_input` takes a tenth off the speed.
    Compound,
    /// `fade_guess` takes 10 off for each tick of age.
    ByAge,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Run {
    speed: u32,
    fires: bool,
}

/// Only the first player counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Hero {
    weakening: Weakening,
    position: u32,
    shots: u64,
}

impl Game for Hero {
    type Input = Run;

    fn step(&mut self, step: &mut Step<Self>) {
        let Run { speed, fires } = step.input(Player::new(0)).copied().unwrap_or_default();
        self.position += speed;
        if fires {
            self.shots += 1;
            step.emit_keyed(self.shots, self.shots);
        }
    }

    fn guess_input(&self, _: Player, last: Run) -> Run {
        let tenths = if self.weakening == Weakening::Compound { 9 } else { 10 };
        Run { speed: last.speed * tenths / 10, fires: false }
    }

    fn fade_guess(&self, _: Player, guess: Run, age: u32) -> Run {
        let loss = if self.weakening == Weakening::ByAge { 10 * age } else { 0 };
        Run { speed: guess.speed.saturating_sub(loss), ..guess }
    }

    fn merge_inputs(&self, _: Player, older: Run, newer: Run) -> Run {
        Run { fires: older.fires || newer.fires, ..newer }
    }
}

impl Effects for Hero {
    type Effect = u64;
}

/// A dedicated server, the hero's client and another. The hero runs at a speed of 100.
fn running(weakening: Weakening, mode: Mode) -> (Simulation<Hero>, [MachineId; 3]) {
    let (mut sim, world) = (Simulation::new(1), Hero { weakening, ..Hero::default() });
    sim.set_conditions(round_trip(80));
    sim.set_inputs(|_, _, _| Run { speed: 100, fires: false });
    let settings = Settings::server(2).mode(mode);
    let server = sim.host(world.clone(), settings, Options::new().players(0)).unwrap();
    let clients = [(); 2].map(|()| {
        let client = sim.join(world.clone(), server, Options::new()).unwrap();
        sim.run_for(secs(2));
        client
    });
    (sim, [server, clients[0], clients[1]])
}

#[test]
fn a_shot_fired_as_the_uplink_drops_out_stays_on_screen_and_is_shown_once() {
    for (outage, is_lost) in [(50, true), (150, true), (300, true), (50, false), (300, false)] {
        let (mut sim, [server, hero, _]) = running(Weakening::None, Mode::Predict);
        sim[hero].session.effects().for_each(drop);
        if is_lost {
            sim.cut(hero, server);
        } else {
            sim.stall_uplink(hero, ms(outage));
        }
        sim[hero].session.set_input(Player::new(0), Run { speed: 100, fires: true }).unwrap();
        assert!(sim.run_until(ms(40), |sim| sim[hero].world.shots == 1));
        assert!(!sim.run_until(ms(outage), |sim| sim[hero].world.shots != 1), "{outage} ms");
        sim.heal();
        assert!(!sim.run_until(secs(2), |sim| sim[hero].world.shots != 1), "{outage} ms");
        assert!(sim[server].world.shots == 1 && sim[server].session.stats().late_inputs > 0);
        let effects: Vec<_> = sim[hero].session.effects().collect();
        assert!(
            matches!(effects[..], [EffectEvent::Show(_), EffectEvent::Confirm(_)]),
            "{effects:?}"
        );
    }
}

#[test]
fn a_silent_hero_comes_to_rest_on_the_server_and_on_the_others_screens() {
    // The sums of 90, 81, 72 and so on, and of 90, 80, 70.
    for (weakening, distance) in [(Weakening::Compound, 763), (Weakening::ByAge, 450)] {
        let (mut sim, [server, hero, other]) = running(weakening, Mode::Predict);
        sim.cut(hero, server);
        let (mut last, mut glide) = (sim[server].world.position, 0);
        sim.run_until(secs(4), |sim| {
            let step = sim[server].world.position - last;
            last += step;
            glide += step % 100;
            false
        });
        assert_eq!(glide, distance, "{weakening:?}");
        assert_eq!(sim[other].world.position, sim[server].world.position);
    }
}

#[test]
fn fading_touches_guesses_about_others_and_not_real_input() {
    let (mut sim, [server, hero, other]) = running(Weakening::ByAge, Mode::Predict);
    sim[hero].set_frame_rate(30);
    sim.run_for(secs(5));
    let state = |sim: &Simulation<Hero>, id: MachineId| {
        (sim[id].session.tick().get() as u32, sim[id].world.position)
    };
    let before = state(&sim, server);
    sim.run_for(secs(10));
    let after = state(&sim, server);
    assert_eq!(after.1 - before.1, 100 * (after.0 - before.0));
    let shortfall = |(tick, position): (u32, u32)| 100 * (tick - after.0) + after.1 - position;
    assert_eq!(shortfall(state(&sim, hero)), 0);
    assert!(shortfall(state(&sim, other)) >= 100);
}
