//! Sixteen bots play in virtual time, and each hit on a screen is held against the server's verdict.

use std::collections::BTreeMap;
use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::transport::Conditions;
use rollstep::{EffectEvent, Error, Moment, Options};
use rollstep_sim::Simulation;

use crate::bot::Bot;
use crate::rules::{SLOTS, World, settings, trace};
use crate::screen::{Screen, Style, new_screen, others};
use crate::{LinkArgs, one_way};

/// The links settle before shots count, and the last shots have time to be judged.
const MARGIN: Duration = Duration::from_secs(3);
const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 60);
const LINKS: [LinkArgs; 2] =
    [LinkArgs { lag: 150, loss: 1, jitter: 0 }, LinkArgs { lag: 150, loss: 5, jitter: 30 }];

/// The ages and rewinds are in milliseconds.
#[derive(Default)]
struct Figures {
    hits: usize,
    denied: usize,
    /// For each frame, how far the others are drawn behind the player's own fighter.
    ages: Vec<f32>,
    /// For each shot, how far the server went back.
    rewinds: Vec<f32>,
    /// Ticks that a client ran again, for each one that it ran.
    resimulated: f32,
}

impl Figures {
    fn percent_denied(&self) -> f32 {
        100.0 * self.denied as f32 / self.hits as f32
    }
}

pub(crate) fn print(seed: u64, length: Duration) -> Result<(), Error> {
    println!(
        "{SLOTS} clients, {} s for each row. Age and rewind are means, and resimulated ticks are per tick.",
        length.as_secs()
    );
    for link @ LinkArgs { lag, loss, jitter } in LINKS {
        println!("\n{lag} ms round trip, {loss}% loss, up to {jitter} ms of jitter each way");
        println!(
            "{:36}{:>14}{:>8}{:>9}{:>9}{:>13}",
            "Other players are drawn", "hits on screen", "denied", "age", "rewind", "resimulated"
        );
        for style in Style::ALL {
            let row = play(seed, length, one_way(link), style, 0)?;
            println!(
                "{:36}{:>14}{:>7.2}%{:>6.0} ms{:>6.0} ms{:>13.2}",
                style.name(),
                row.hits,
                row.percent_denied(),
                mean(&row.ages),
                mean(&row.rewinds),
                row.resimulated,
            );
        }
        let liars = play(seed, length, one_way(link), Style::Compensated, 60)?;
        println!(
            "Claiming a moment 1 s too early rewinds by {:.0} ms at most.",
            max(&liars.rewinds)
        );
    }
    Ok(())
}

/// Everybody claims to have seen a moment that is `lie` ticks before the true one.
fn play(
    seed: u64,
    length: Duration,
    link: Conditions,
    style: Style,
    lie: u64,
) -> Result<Figures, Error> {
    let mut sim = Simulation::<World, Option<Screen>>::observed(seed);
    sim.restart_history(false);
    sim.set_conditions(link);
    let options = Options::new().unencrypted();
    let server = sim.host(
        World::new(),
        settings(SLOTS, style == Style::Viewed),
        options.clone().players(0),
    )?;
    let mut bots = BTreeMap::new();
    for number in 0..SLOTS as u64 {
        let id = sim.join(World::new(), server, options.clone())?;
        sim[id].observer = Some(new_screen());
        bots.insert(id, Bot::new(Rng::new(seed).stream(number)));
    }

    let (mut figures, mut unjudged) = (Figures::default(), BTreeMap::new());
    while let Some(id) = sim.step(length + 2 * MARGIN) {
        let (now, machine) = (sim.now(), &mut sim[id]);
        let session = &mut machine.session;
        let millis = 1000.0 / session.tick_rate() as f32;
        let Some((bot, screen)) = bots.get_mut(&id).zip(machine.observer.as_mut()) else {
            for event in session.effects() {
                let EffectEvent::Confirm(effect) = event else { continue };
                let verdict = effect.value;
                let Some(victim) = unjudged.remove(&(verdict.by, verdict.shot.seen)) else {
                    continue;
                };
                figures.denied += usize::from(verdict.victim != Some(victim));
                figures.rewinds.push(verdict.rewound * millis);
            }
            continue;
        };
        session.discard_effects();
        style.advance(screen, session, FRAME);
        let Some((me, mut input)) = bot.input(now, session, screen, style) else { continue };
        if let Some(shot) = &mut input.shot {
            shot.seen = Moment::new(shot.seen.tick() - lie, shot.seen.blend());
        }
        session.set_input(me, input)?;
        if !(MARGIN..MARGIN + length).contains(&now) {
            continue;
        }
        let own = Moment::new(session.tick(), session.blend());
        figures.ages.push(if style.is_past() { own.since(screen.moment()) * millis } else { 0.0 });
        if let Some((shot, pose)) = input.shot.zip(screen.pose(&me))
            && let (Some(victim), _) = trace(pose.position, shot.aim, others(screen, me))
        {
            figures.hits += 1;
            unjudged.insert((me, shot.seen), victim);
        }
    }
    figures.denied += unjudged.len();
    let resimulated = bots.keys().map(|&id| sim[id].session.stats().resimulated_ticks).sum::<u64>();
    figures.resimulated =
        resimulated as f32 / (SLOTS as u64 * sim[server].session.tick().get()) as f32;
    sim.ids().find_map(|id| sim[id].error.clone()).map_or(Ok(figures), Err)
}

fn mean(values: &[f32]) -> f32 {
    (values.iter().copied().map(f64::from).sum::<f64>() / values.len() as f64) as f32
}

fn max(values: &[f32]) -> f32 {
    values.iter().copied().fold(0.0, f32::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(seconds: u64, link: usize, style: Style, lie: u64) -> Figures {
        play(1, Duration::from_secs(seconds), one_way(LINKS[link]), style, lie).unwrap()
    }

    #[test]
    fn a_hit_on_screen_is_a_hit() {
        let (clean, rough) = (row(20, 0, Style::Compensated, 0), row(10, 1, Style::Compensated, 0));
        assert!(clean.hits > 600 && clean.percent_denied() <= 0.5, "{}", clean.denied);
        assert!(rough.hits > 300 && rough.percent_denied() <= 2.0, "{}", rough.denied);
        assert!(mean(&clean.ages) <= 210.0, "{}", mean(&clean.ages));
    }

    #[test]
    fn views_spare_the_rollbacks_and_deny_no_more_hits() {
        for (seconds, link) in [(20, 0), (10, 1)] {
            let row = row(seconds, link, Style::Viewed, 0);
            assert!(row.hits as u64 > 30 * seconds && row.denied == 0, "{}", row.denied);
            assert!(row.resimulated < 0.5, "{}", row.resimulated);
        }
    }

    #[test]
    fn without_lag_compensation_most_are_not() {
        assert!(row(2, 0, Style::Past, 0).percent_denied() > 50.0);
    }

    #[test]
    fn a_false_claim_reaches_little_further_back_than_a_true_one() {
        let furthest = max(&row(2, 0, Style::Compensated, 60).rewinds);
        assert!((200.0..=310.0).contains(&furthest), "{furthest}");
    }
}
