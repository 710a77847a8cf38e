//! One open match, from its lobby to its goodbye.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use rollstep::__private::ticks_per_datagram;
use rollstep::{Event, Game, Session, Status};

use crate::directory::Entry;
use crate::gate::Gate;
use crate::log::shielded;
use crate::meters::Meters;
use crate::plan::UpdateHook;
use crate::{Config, Ending, SharedPort, Update};

/// A lobby that has heard nothing for this long is updated only every `DOZE`, or for a datagram.
const QUIET: Duration = Duration::from_secs(1);
const DOZE: Duration = Duration::from_millis(250);
/// How often the counters are read.
const CENSUS_INTERVAL: Duration = Duration::from_millis(250);
const SLOW_WARNING_INTERVAL: Duration = Duration::from_secs(10);
/// One update may have been long through no fault of its match, as when the machine was suspended.
const LARGEST_OVERRUN: Duration = Duration::from_secs(1);

pub(crate) enum Next {
    At(Instant),
    Over(Ending),
}

/// What a match knows of the server that runs it.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub(crate) config: &'a Config,
    pub(crate) meters: &'a Meters,
    pub(crate) gate: &'a Gate,
}

/// A match, whatever its game.
pub(crate) trait Run: Send {
    fn run(&mut self, server: Surroundings<'_>, entry: &Entry, due: Instant) -> Next;
}

pub(crate) struct Running<G: Game> {
    session: Session<G, SharedPort>,
    world: G,
    on_update: Option<UpdateHook<G>>,
    events: Vec<Event>,
    opened: Instant,
    last_heard: Instant,
    /// When it last had people. The first lobby has its own patience, so it is `None` there.
    last_peopled: Option<Instant>,
    results_time: Duration,
    ticks_per_update: u32,
    /// Since when it has been at the results.
    ended: Option<Instant>,
    next_census: Instant,
    next_warning: Instant,
    /// By how much its updates have overrun their ticks, less what quick ones have made up.
    overrun: Duration,
    counted_stats: rollstep::Stats,
    counted_drops: Vec<u64>,
    /// Set when the last tick is agreed.
    result: Option<Ending>,
    /// Set when the goodbye begins.
    closing: Option<Ending>,
}

impl<G: Game> Running<G> {
    pub(crate) fn new(
        session: Session<G, SharedPort>,
        world: G,
        on_update: Option<UpdateHook<G>>,
        results_time: Duration,
        ticks_per_update: u32,
    ) -> Self {
        let now = Instant::now();
        Self {
            counted_drops: session.drops().map(|(_, count)| count).collect(),
            session,
            world,
            on_update,
            events: Vec::new(),
            opened: now,
            last_heard: now,
            last_peopled: None,
            results_time,
            ticks_per_update,
            ended: None,
            next_census: now,
            next_warning: now,
            overrun: Duration::ZERO,
            counted_stats: rollstep::Stats::default(),
            result: None,
            closing: None,
        }
    }

    fn advance(&mut self, server: Surroundings<'_>, entry: &Entry, due: Instant) -> Next {
        let now = Instant::now();
        let lateness = now.saturating_duration_since(due);
        if let Some((ending, note)) = entry.order.lock().take() {
            self.close_with(ending, &note);
        }
        if self.session.transport_mut().collect() {
            self.last_heard = now;
        }
        let tick = self.session.tick();
        let updated = self.session.update_at(now - self.opened, &mut self.world, ());
        self.tell_events(lateness);

        let (status, took) = (self.session.status(), now.elapsed());
        if self.session.tick() != tick {
            server.meters.tick_time.record(took);
            server.meters.tick_lateness.record(lateness);
        }
        self.ended = (status == Status::Ended).then(|| self.ended.unwrap_or(now));
        let are_results_over = self.ended.is_some_and(|ended| {
            let is_watched = self.session.participants().any(|it| !it.is_host);
            now - ended >= self.results_time || !is_watched || server.gate.is_shut()
        });
        let is_over = updated.is_err() || status == Status::Closed || are_results_over;
        if is_over || now >= self.next_census {
            self.next_census = now + CENSUS_INTERVAL;
            self.take_census(server, entry);
        }
        if is_over {
            let result = self.result.take().or(self.closing.take());
            return Next::Over(
                result.or(updated.err().map(Ending::Failed)).unwrap_or(Ending::Closed),
            );
        }

        let is_lobby = matches!(status, Status::Lobby { .. });
        if self.last_peopled.map_or(!is_lobby, |_| self.people() > 0) {
            self.last_peopled = Some(now);
        }
        let tick_length = Duration::from_secs(1) / self.session.tick_rate();
        let ticks = self.ticks_in_update(status);
        self.charge(server, now, took, tick_length * ticks);
        if self.overrun > server.config.slow_limit {
            self.close(Ending::TooSlow);
        } else if self.last_peopled.is_some_and(|at| now - at > server.config.empty_limit) {
            self.close(Ending::Deserted);
        } else if is_lobby && server.gate.is_shut() {
            self.close(Ending::ShutDown);
        }
        let may_doze = is_lobby && self.closing.is_none() && now - self.last_heard > QUIET;
        if may_doze && entry.mailbox.doze() {
            return Next::At(now + DOZE);
        }
        // A slow match queues behind those that fell due while it ran.
        let wait = self.session.until_next_tick() + tick_length * (ticks - 1);
        Next::At(now + wait.max(took))
    }

    fn ticks_in_update(&self, status: Status) -> u32 {
        let is_running = status == Status::Playing && self.session.waiting().is_none();
        // The lobby may have changed the rates since the match was opened.
        let settings = self.session.settings().filter(|_| is_running);
        settings.map_or(1, ticks_per_datagram).min(self.ticks_per_update)
    }

    fn tell_events(&mut self, lateness: Duration) {
        self.events.clear();
        self.events.extend(self.session.events());
        for event in &self.events {
            shielded(|| log(event));
            match *event {
                Event::Ended { tick, hash, .. } => {
                    self.result = Some(Ending::Played { tick, hash })
                }
                Event::Reset { .. } => self.result = None,
                _ => {}
            }
        }
        if let Some(hook) = &mut self.on_update {
            let (session, world) = (&mut self.session, &mut self.world);
            hook(Update { session, world, events: &self.events, lateness });
        }
        self.session.discard_effects();
    }

    fn charge(
        &mut self,
        server: Surroundings<'_>,
        now: Instant,
        took: Duration,
        allowed: Duration,
    ) {
        self.overrun = (self.overrun + took.min(LARGEST_OVERRUN)).saturating_sub(allowed);
        if took > allowed {
            server.meters.slow_ticks.increment(1);
            if now >= self.next_warning {
                self.next_warning = now + SLOW_WARNING_INTERVAL;
                shielded(|| tracing::warn!(?took, ?allowed, "the match is slow"));
            }
        }
    }

    /// Bots neither count as players, nor keep a match open.
    fn people(&self) -> usize {
        match self.session.status() {
            Status::Lobby { present, .. } => present,
            _ => (self.session.players() - self.session.bots()).len(),
        }
    }

    fn take_census(&mut self, server: Surroundings<'_>, entry: &Entry) {
        let meters = server.meters;
        entry.headcount.set(meters, self.people(), self.session.peers().count());
        let stats = self.session.stats();
        let old = std::mem::replace(&mut self.counted_stats, stats);
        meters.late_inputs.increment(stats.late_inputs - old.late_inputs);
        meters.repairs.increment(stats.repairs_sent - old.repairs_sent);
        meters.violations.increment(stats.refused - old.refused);
        let counters = meters.session_drops.iter().zip(&mut self.counted_drops);
        for ((_, count), (counter, old)) in self.session.drops().zip(counters) {
            if count > *old {
                counter.increment(count - std::mem::replace(old, count));
            }
        }
    }

    fn close(&mut self, ending: Ending) {
        let note = format!("it {ending}");
        self.close_with(ending, &note);
    }

    fn close_with(&mut self, ending: Ending, note: &str) {
        if self.closing.is_none() {
            self.session.close(note);
            self.closing = Some(ending);
        }
    }
}

impl<G: Game<Input: Send, Snapshot: Send> + Send> Run for Running<G> {
    fn run(&mut self, server: Surroundings<'_>, entry: &Entry, due: Instant) -> Next {
        let payload = match catch_unwind(AssertUnwindSafe(|| self.advance(server, entry, due))) {
            Ok(next) => return next,
            Err(payload) => payload,
        };
        if let Some(first @ Ending::Panicked(_)) = self.closing.take() {
            return Next::Over(first);
        }
        // A session that says goodbye runs no more ticks, so it can go on until it is heard.
        let ending = Ending::from_panic(&*payload);
        (self.on_update, self.result) = (None, None);
        match catch_unwind(AssertUnwindSafe(|| self.close(ending.clone()))) {
            Ok(()) => Next::At(Instant::now()),
            Err(_) => Next::Over(ending),
        }
    }
}

fn log(event: &Event) {
    let of = |player: rollstep::Player| tracing::info_span!("player", index = player.index());
    match event {
        Event::Joined { player, tick, .. } => {
            of(*player).in_scope(|| tracing::info!(tick = tick.get(), "joined"));
        }
        Event::Left { player, tick, reason, .. } => {
            of(*player).in_scope(|| tracing::info!(tick = tick.get(), ?reason, "left"));
        }
        Event::Interrupted { players, .. } => {
            players.iter().for_each(|player| of(player).in_scope(|| tracing::info!("went quiet")));
        }
        Event::Recovered { players, .. } => {
            players.iter().for_each(|player| of(player).in_scope(|| tracing::info!("is back")));
        }
        _ => {}
    }
}
