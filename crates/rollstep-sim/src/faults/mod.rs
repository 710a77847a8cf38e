//! The seeded fault simulator.

mod inflict;
mod invariants;
mod lobby;
mod plan;
mod storm;
mod strain;
mod verdict;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::{Game, Observer, Settings, Status};

use self::plan::Plan;
use self::storm::Storm;
use crate::{Machine, MachineId, Simulation};

/// Longer than any time-out, grace period and patience of a plan, one after the other.
const RECOVERY: Duration = Duration::from_secs(90);
/// Play must go on for this long before the match counts as recovered.
const CALM: Duration = Duration::from_millis(1200);
/// After this much play, latency and traffic must have come down.
const SETTLING: Duration = Duration::from_secs(8);

/// A game, and how to play it, for [`run_faults`].
pub trait Subject {
    /// The game.
    type Game: Game;

    /// The state that a match starts from. It must be the same each time.
    fn world(&self) -> Self::Game;

    /// Follows each update of each machine: set its input, send commands and messages, add
    /// bots, read its effects. `Err`
    /// fails the run.
    fn play(&mut self, turn: Turn<'_, Self::Game>) -> Result<(), String>;

    /// Whether matches begin in a lobby that stays open for a while, in which machines change their
    /// slots, and whether spectators take slots in a match. Default: no.
    fn has_lobby(&self) -> bool {
        false
    }

    /// Adds what the game needs to the settings that the seed has picked, such as a
    /// [`max_rewind`](Settings::max_rewind) or a [`save_interval`](Settings::save_interval).
    /// Leave the others alone: the checks go by them. Default: adds nothing.
    fn settings(&self, picked: Settings) -> Settings {
        picked
    }

    /// The matches' [`views`](rollstep::Settings::views) a second. They then all have a server, and
    /// a [`view_budget`](rollstep::Settings::view_budget) of 16,000. Default: none.
    fn views(&self) -> Option<u32> {
        None
    }

    /// What is to watch a machine's next update, such as its smoother. Default: nothing.
    fn observer(&mut self, id: MachineId) -> Option<&mut dyn Observer<Self::Game>> {
        let _ = id;
        None
    }

    /// Damages one machine's world, which must then be repaired. Default: does nothing.
    fn corrupt(&mut self, world: &mut Self::Game) {
        let _ = world;
    }

    /// Says what has yet to happen after the faults, such as the arrival of a message. The match
    /// goes on for that, and the run fails if it takes 8 seconds. Default: nothing.
    fn awaits(&mut self, sim: &Simulation<Self::Game>) -> Option<String> {
        let _ = sim;
        None
    }

    /// Checks a match that was played to its end. A rematch may follow. `is_pure` says that no
    /// machine with a damaged world was ever the host. `Err` fails the run.
    fn after_match(&mut self, sim: &Simulation<Self::Game>, is_pure: bool) -> Result<(), String> {
        let _ = (sim, is_pure);
        Ok(())
    }
}

/// One machine, just after an update.
#[non_exhaustive]
pub struct Turn<'a, G: Game> {
    /// Which.
    pub id: MachineId,
    /// The machine.
    pub machine: &'a mut Machine<G>,
    /// For choices that should follow from the seed.
    pub rng: &'a mut Rng,
    /// The faults are over. Whatever is sent from now on may miss the end of the match.
    pub is_calm: bool,
    /// The virtual time.
    pub now: Duration,
}

/// What a run that passed went through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FaultSummary {
    /// Matches that were played to their end: two with a rematch, none if too few machines survived.
    pub matches: u32,
    /// Faults that were injected.
    pub faults: u32,
    /// The virtual time that it took.
    pub duration: Duration,
}

/// A run that broke an invariant, hung or panicked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("seed {seed}: {problem}\n{story}")]
#[non_exhaustive]
pub struct FaultFailure {
    /// The seed that repeats it.
    pub seed: u64,
    /// What went wrong.
    pub problem: String,
    /// The settings, the faults, and what each machine reported.
    pub story: String,
}

/// Plays a match in which `seed` picks the topology, the modes, the players, the tick rate and a
/// schedule of faults: loss, cuts, partitions, freezes, crashes, restarts with a stored identity,
/// drifting clocks, narrow lines, traces, hiccups, slow steps, joins, departures, switches and damaged
/// state. Machines also arrive in pauses and between two matches.
///
/// It checks the engine's invariants after every update, then heals the network. If the server or a
/// majority survived, play must resume, latency and traffic must come back down, and all must agree.
/// Otherwise each session must end with a reason.
pub fn run_faults<S: Subject>(seed: u64, subject: &mut S) -> Result<FaultSummary, FaultFailure> {
    let mut plan = Plan::draw(&mut Rng::new(seed).stream(1), subject.has_lobby(), subject.views());
    plan.settings = subject.settings(plan.settings);
    let mut storm = Storm::new(seed, plan);
    let result =
        catch_unwind(AssertUnwindSafe(|| run(&mut storm, subject))).unwrap_or_else(|panic| {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            Err(format!("panic: {}", text.unwrap_or("no message")))
        });
    match result {
        Ok(matches) => {
            Ok(FaultSummary { matches, faults: storm.faults, duration: storm.sim.now() })
        }
        Err(problem) => Err(FaultFailure { seed, problem, story: storm.story() }),
    }
}

fn run<S: Subject>(storm: &mut Storm<S::Game>, subject: &mut S) -> Result<u32, String> {
    storm.gather(subject)?;
    for round in 0..storm.plan.matches {
        if round > 0 && !storm.rematch(subject)? {
            return Ok(round);
        }
        storm.rage(subject)?;
        recover(storm, subject)?;
        if !verdict::judge(storm, subject)? {
            return Ok(round);
        }
        if storm.is_host_leaving() {
            return Ok(round + 1);
        }
    }
    Ok(storm.plan.matches)
}

/// Waits until everybody who is left plays as well as before, then ends the match.
fn recover<S: Subject>(storm: &mut Storm<S::Game>, subject: &mut S) -> Result<(), String> {
    let deadline = storm.sim.now() + RECOVERY;
    let is_over = |machine: &Machine<S::Game>| machine.session.status() == Status::Ended;
    let mut calm_since = storm.sim.now();
    while !storm.sim.running().all(is_over) {
        if storm.sim.now() > deadline {
            return Err(format!("no end to the match {RECOVERY:?} after the network healed"));
        }
        storm.run_for(Duration::from_millis(100), subject)?;
        if !storm.is_everybody_playing() {
            calm_since = storm.sim.now();
            if storm.is_everybody_paused() {
                storm.tell_hosts(|session| {
                    if session.status() == Status::Paused { session.resume() } else { Ok(()) }
                });
            }
        } else if storm.sim.now() >= calm_since + CALM {
            match storm
                .lingering_trouble()
                .or_else(|| storm.confusion())
                .or_else(|| subject.awaits(&storm.sim))
            {
                None => storm.tell_hosts(rollstep::Session::end),
                Some(trouble) if storm.sim.now() >= calm_since + SETTLING => {
                    return Err(format!("after {SETTLING:?} of play, {trouble}"));
                }
                Some(_) => {}
            }
        }
    }
    Ok(())
}
