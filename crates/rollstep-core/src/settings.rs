//! What the host decides for the whole match.

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ids::SeatId;
use crate::limits::{MAX_MESH_PLAYERS, MAX_PLAYERS, MAX_REWIND, MAX_SPECTATORS, TICK_RATES};
use crate::{Error, PeerId, Players, Refusal, Tick};

/// Who confirms a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Topology {
    /// Players send their inputs to each other. A tick is confirmed once all of them are here.
    Mesh,
    /// Players send their inputs to the host. A tick is confirmed once the host seals it.
    Server,
}

/// How far past the last confirmed tick a participant simulates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Mode {
    /// Only confirmed ticks run. Nothing is ever corrected, and input is delayed instead.
    Lockstep,
    /// Missing input is guessed, and a wrong guess is rolled back.
    Predict,
    /// Lockstep on a short link and prediction on a long one: see [`Settings::auto_threshold`].
    Auto,
}

/// When a lobby closes and its match begins. The host can always start it by hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Start {
    /// Once [`Settings::start_with`] players are in. A rematch begins at once.
    OnArrival,
    /// Once that many are in, and all players are ready. A rematch opens the lobby again.
    WhenReady,
    /// Only by hand. A rematch opens the lobby again.
    ByHand,
}

/// The rules of a match. The host sets them, and everybody who joins receives them. Their serialized
/// form belongs to the protocol and changes with it, so don't store it.
///
/// ```
/// # use rollstep_core::{Mode, Settings};
/// let duel = Settings::mesh(2).mode(Mode::Predict);
/// let raid = Settings::server(40).start_with(5).tick_rate(30);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Settings {
    pub(crate) topology: Topology,
    pub(crate) players: usize,
    pub(crate) start_with: usize,
    pub(crate) start: Start,
    pub(crate) tick_rate: u32,
    pub(crate) send_rate: Option<u32>,
    pub(crate) mode: Mode,
    pub(crate) auto_threshold: Duration,
    pub(crate) prediction_window: Duration,
    pub(crate) fixed_delay: Option<u32>,
    pub(crate) max_rewind: Duration,
    pub(crate) views: Option<Views>,
    pub(crate) wait_for_all: bool,
    pub(crate) hash_interval: u32,
    pub(crate) save_interval: u32,
    pub(crate) keep_states: u32,
    pub(crate) repair_budget: u32,
    pub(crate) timeout: Duration,
    pub(crate) grace: Duration,
    pub(crate) spectators: usize,
    pub(crate) spectator_delay: Duration,
    pub(crate) message_budget: u32,
    pub(crate) first_tick: Tick,
    pub(crate) last_tick: Option<Tick>,
    /// A saved world may hold the command ids of seats below this.
    pub(crate) first_seat: SeatId,
    /// Whose the slots were in that saved match.
    pub(crate) saved_seats: Vec<(PeerId, Players)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Views {
    rate: u32,
    budget: u32,
}

impl Default for Views {
    fn default() -> Self {
        Self { rate: 0, budget: 128_000 }
    }
}

impl Settings {
    /// A peer-to-peer match with this many player slots, at most 16.
    pub fn mesh(players: usize) -> Self {
        Self {
            topology: Topology::Mesh,
            players,
            start_with: players,
            start: Start::OnArrival,
            tick_rate: 60,
            send_rate: None,
            mode: Mode::Predict,
            auto_threshold: Duration::from_millis(60),
            prediction_window: Duration::from_millis(750),
            fixed_delay: None,
            max_rewind: Duration::ZERO,
            views: None,
            wait_for_all: false,
            hash_interval: 1,
            save_interval: 1,
            keep_states: 0,
            repair_budget: 32_000,
            timeout: Duration::from_secs(5),
            grace: Duration::from_secs(30),
            spectators: 32,
            spectator_delay: Duration::ZERO,
            message_budget: 0,
            first_tick: Tick::new(0),
            last_tick: None,
            first_seat: 0,
            saved_seats: Vec::new(),
        }
    }

    /// A match with an authoritative host and this many player slots, at most 64.
    pub fn server(players: usize) -> Self {
        Self { topology: Topology::Server, ..Self::mesh(players) }
    }

    /// Starts once this many players are in, and leaves the other slots open. Default: all.
    pub fn start_with(self, players: usize) -> Self {
        Self { start_with: players, ..self }
    }

    /// When the lobby closes. Default: [`Start::OnArrival`].
    pub fn start(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// Ticks a second, from 10 to 240. Default: 60.
    pub fn tick_rate(self, hertz: u32) -> Self {
        Self { tick_rate: hertz, ..self }
    }

    /// The most datagrams a second that a machine sends to each peer in play, from 10 to 240.
    /// Several ticks then share one, which saves headers and adds latency. Default: one a tick.
    pub fn send_rate(self, hertz: u32) -> Self {
        Self { send_rate: Some(hertz), ..self }
    }

    /// Everybody's mode in a mesh; with a server, the mode of those who choose none.
    /// Default: [`Mode::Predict`].
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// The round trip above which [`Mode::Auto`] predicts. Default: 60 ms.
    pub fn auto_threshold(self, round_trip: Duration) -> Self {
        Self { auto_threshold: round_trip, ..self }
    }

    /// How far prediction may run past the last confirmed tick, up to 2 s. The default of 750 ms
    /// covers a round trip of 500 ms.
    pub fn prediction_window(self, window: Duration) -> Self {
        Self { prediction_window: window, ..self }
    }

    /// Gives every player this input delay, whatever they ask for. At most one second's ticks. A
    /// server's lockstep client gets more if its link needs more.
    pub fn fixed_delay(self, ticks: u32) -> Self {
        Self { fixed_delay: Some(ticks), ..self }
    }

    /// Turns lag compensation on: a step may [`rewind`](crate::Step::rewind) by this much, up to
    /// 2 s. A player needs their round trip and about 100 ms. Default: 0, for none.
    pub fn max_rewind(self, limit: Duration) -> Self {
        Self { max_rewind: limit, ..self }
    }

    /// Has a server send each client only its [`view`](crate::Game::view), this many times a
    /// second: from 5 to 240, and never more than once a tick. Default: everybody has the whole world.
    pub fn views(self, per_second: u32) -> Self {
        Self { views: Some(Views { rate: per_second, ..self.views.unwrap_or_default() }), ..self }
    }

    /// The bytes a second that one client's [`views`](Self::views) may take, from 1,000 to
    /// 4,000,000, without effects, encryption and IP headers. Default: 128,000.
    pub fn view_budget(self, bytes_per_second: u32) -> Self {
        let views = Views { budget: bytes_per_second, ..self.views.unwrap_or_default() };
        Self { views: Some(views), ..self }
    }

    /// Makes a server wait for every player's input instead of sealing ticks on its own clock.
    pub fn wait_for_all(self, wait: bool) -> Self {
        Self { wait_for_all: wait, ..self }
    }

    /// Hashes only every so many ticks, for worlds that are slow to hash. Default: 1.
    ///
    /// Up to a second's ticks, a guest confirms effects only at the next hash.
    pub fn hash_interval(self, ticks: u32) -> Self {
        Self { hash_interval: ticks, ..self }
    }

    /// Saves no predicted state, for worlds that are slow to save and quick to step. Confirmed
    /// ticks run again instead: at a misprediction, or else every so many ticks, up to a second's.
    /// All that waits for a confirmed tick comes up to that much later. Default: 1, which saves
    /// predicted states.
    pub fn save_interval(self, ticks: u32) -> Self {
        Self { save_interval: ticks, ..self }
    }

    /// Keeps the states of this many confirmed ticks, so that a desync is described at the very
    /// tick on which it began. It must cover a round trip. Default: 0.
    pub fn keep_states(self, ticks: u32) -> Self {
        Self { keep_states: ticks, ..self }
    }

    /// The bytes a second that the host spends on repairing one participant, averaged over time.
    /// Default: 32,000.
    pub fn repair_budget(self, bytes_per_second: u32) -> Self {
        Self { repair_budget: bytes_per_second, ..self }
    }

    /// How long a participant may be silent before it is dropped. Default: 5 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How long after the time-out a dropped player's slot is kept, and the player tries to come
    /// back. Default: 30 s.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// How many spectators may watch at once, up to 1,024. Default: 32.
    pub fn spectators(self, spectators: usize) -> Self {
        Self { spectators, ..self }
    }

    /// How long the host holds the match back from spectators, up to 10 minutes. Default: 0.
    ///
    /// They miss the end if the host starts a rematch less than this long after it. One who is
    /// still waiting for its first state also misses it if the host leaves.
    pub fn spectator_delay(self, delay: Duration) -> Self {
        Self { spectator_delay: delay, ..self }
    }

    /// Lets each guest send [`Messages`](crate::Messages) at this many bytes a second, from 2,000
    /// to 64,000. Each counts as 32 bytes more than it is, and a guest is sent four times as much
    /// at most. Default: 0, for no messages.
    pub fn message_budget(self, bytes_per_second: u32) -> Self {
        Self { message_budget: bytes_per_second, ..self }
    }

    /// The tick of the state that the match starts from, when it continues a saved one.
    pub fn first_tick(self, tick: Tick) -> Self {
        Self { first_tick: tick, ..self }
    }

    /// Ends the match for everybody after this tick.
    pub fn last_tick(self, tick: Tick) -> Self {
        Self { last_tick: Some(tick), ..self }
    }

    /// Checks every setting against its limits. Hosting does this too.
    pub fn check(&self) -> Result<(), Error> {
        let most_players = if self.is_mesh() { MAX_MESH_PLAYERS } else { MAX_PLAYERS };
        let millis = Duration::from_millis;
        within("players", self.players, 1..=most_players)?;
        within("start_with", self.start_with, 0..=self.players)?;
        within("tick_rate", self.tick_rate, TICK_RATES)?;
        within("send_rate", self.send_rate.unwrap_or(self.tick_rate), TICK_RATES)?;
        within("auto_threshold", self.auto_threshold, millis(0)..=millis(2_000))?;
        within("prediction_window", self.prediction_window, millis(0)..=millis(2_000))?;
        within("fixed_delay", self.fixed_delay.unwrap_or(0), 0..=self.max_delay())?;
        within("max_rewind", self.max_rewind, millis(0)..=MAX_REWIND)?;
        within("hash_interval", self.hash_interval, 1..=36_000)?;
        within("save_interval", self.save_interval, 1..=self.tick_rate)?;
        within("keep_states", self.keep_states, 0..=1_024)?;
        within("repair_budget", self.repair_budget, 1_000..=u32::MAX)?;
        within("timeout", self.timeout, millis(500)..=millis(600_000))?;
        within("grace", self.grace, millis(0)..=millis(3_600_000))?;
        within("spectators", self.spectators, 0..=MAX_SPECTATORS)?;
        within("spectator_delay", self.spectator_delay, millis(0)..=millis(600_000))?;
        if self.message_budget != 0 {
            within("message_budget", self.message_budget, 2_000..=64_000)?;
        }
        self.check_views()?;
        within("saved seats", self.saved_seats.len(), 0..=MAX_PLAYERS)?;
        within("first_tick", self.first_tick.get(), 0..=1 << 44)?;
        let last_tick = self.last_tick.map_or(u64::MAX, Tick::get);
        within("last_tick", last_tick, self.first_tick.get() + 1..=u64::MAX)
    }

    fn check_views(&self) -> Result<(), Error> {
        let Some(Views { rate, budget }) = self.views else { return Ok(()) };
        within("views", rate, 5..=240)?;
        within("view_budget", budget, 1_000..=4_000_000)?;
        let (name, problem) = if self.is_mesh() {
            ("views", "need a server: in a mesh, everybody runs the whole world")
        } else if !self.spectator_delay.is_zero() {
            ("spectator_delay", "can't be combined with views, which show the present")
        } else {
            return Ok(());
        };
        Err(Error::Setting { name, problem: problem.to_owned() })
    }

    /// Holds a host's settings against those that a joiner expects, and names the first that differs.
    pub(crate) fn first_difference(&self, other: &Self) -> Option<Refusal> {
        macro_rules! compare {
            ($($name:ident),*) => {
                let Self { $($name,)* first_seat: _, saved_seats: _ } = self;
                $(if *$name != other.$name {
                    return Some(Refusal::Differs {
                        what: concat!("the setting ", stringify!($name)).to_owned(),
                        host: format!("{:?}", $name),
                        joiner: format!("{:?}", other.$name),
                    });
                })*
            };
        }
        compare! {
            topology, players, start_with, start, tick_rate, send_rate, mode, auto_threshold,
            prediction_window, fixed_delay, max_rewind, views, wait_for_all, hash_interval,
            save_interval, keep_states, repair_budget, timeout, grace, spectators, spectator_delay,
            message_budget, first_tick, last_tick
        }
        None
    }

    /// Checks settings that are to take the place of these. Connections and replays are laid out
    /// for the first ones.
    pub(crate) fn check_change(&self, new: &Self) -> Result<(), Error> {
        new.check()?;
        let fixed = [
            ("topology", self.topology == new.topology),
            ("players", self.players == new.players),
            ("tick_rate", self.tick_rate == new.tick_rate),
        ];
        match fixed.into_iter().find(|(_, is_same)| !is_same) {
            Some((name, _)) => {
                Err(Error::Setting { name, problem: "can't change within a session".to_owned() })
            }
            None => Ok(()),
        }
    }

    pub(crate) fn slots(&self) -> Players {
        Players::first_slots(self.players)
    }

    /// The slots that `peer` had in the saved match that this one continues.
    pub(crate) fn saved_slots(&self, peer: PeerId) -> Players {
        self.saved_seats
            .iter()
            .filter(|(owner, _)| *owner == peer)
            .flat_map(|(_, it)| *it)
            .collect()
    }

    pub(crate) fn is_mesh(&self) -> bool {
        self.topology == Topology::Mesh
    }

    pub(crate) fn has_views(&self) -> bool {
        self.views.is_some()
    }

    /// Without views, every tick's state is known.
    pub(crate) fn view_rate(&self) -> u32 {
        self.views.map_or(self.tick_rate, |views| views.rate.min(self.tick_rate))
    }

    pub(crate) fn view_bytes(&self) -> u32 {
        self.views.map_or(0, |views| views.budget)
    }

    pub(crate) fn view_interval(&self) -> Duration {
        Duration::new(0, 1_000_000_000 / self.view_rate())
    }

    /// The most ticks from one view to the next.
    pub(crate) fn view_ticks(&self) -> u64 {
        self.tick_rate.div_ceil(self.view_rate()).into()
    }

    pub(crate) fn max_delay(&self) -> u32 {
        self.tick_rate
    }

    pub(crate) fn tick_length(&self) -> Duration {
        Duration::new(0, 1_000_000_000 / self.tick_rate)
    }

    /// The least time between two datagrams to a peer, on average. Zero if each tick may have its own.
    pub(crate) fn send_interval(&self) -> Duration {
        let rate = self.send_rate.filter(|&rate| rate < self.tick_rate);
        rate.map_or(Duration::ZERO, |rate| Duration::new(0, 1_000_000_000 / rate))
    }

    /// Whole ticks in `duration`, rounded up.
    pub(crate) fn ticks(&self, duration: Duration) -> u64 {
        let rate = u64::from(self.tick_rate);
        duration.as_secs() * rate + (u64::from(duration.subsec_millis()) * rate).div_ceil(1000)
    }

    /// How far past its last confirmed tick an honest participant ever schedules input.
    pub(crate) fn max_lead(&self) -> u64 {
        self.ticks(self.prediction_window) + u64::from(self.max_delay()) + 1
    }
}

pub(crate) fn within<T: PartialOrd + Debug>(
    name: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Error> {
    if range.contains(&value) {
        return Ok(());
    }
    let problem =
        format!("is {value:?}, but must be from {:?} to {:?}", range.start(), range.end());
    Err(Error::Setting { name, problem })
}

/// The whole ticks that pass between two datagrams to a peer, and between two views.
pub fn ticks_per_datagram(settings: &Settings) -> u32 {
    let views = settings.views.map_or(0, |views| views.rate);
    let rate = settings.send_rate.unwrap_or(settings.tick_rate).max(views);
    (settings.tick_rate / rate).max(1)
}

/// How much later than otherwise the `save_interval` may let a tick be confirmed.
pub fn confirmation_delay(settings: &Settings) -> Duration {
    settings.tick_length() * settings.save_interval.saturating_sub(1)
}
