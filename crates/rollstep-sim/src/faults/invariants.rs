//! What must hold after every update.

use std::collections::BTreeSet;
use std::time::Duration;

use rollstep::__private::confirmation_delay;
use rollstep::{Disconnection, Event, Game, Mode, PeerId, Players, Status, Tick};

use crate::Machine;

/// A machine that has confirmed nothing for this long is not playing.
const STANDSTILL: Duration = Duration::from_millis(700);

/// Follows one machine from update to update.
#[derive(Default)]
pub(super) struct Watch {
    tick: Tick,
    blend: f32,
    confirmed: Tick,
    pub(super) confirmed_at: Duration,
    input_tick: Tick,
    input_at: Duration,
    repairs: u64,
    pub(super) events_read: usize,
    /// The participants, as the events have them.
    company: BTreeSet<PeerId>,
    pub(super) event_at: Duration,
    status: Option<std::mem::Discriminant<Status>>,
    pub(super) first_played: Option<Duration>,
    /// It has seen itself join since it was last reset or dropped.
    pub(super) is_seated: bool,
    /// The players whom it does not hear.
    pub(super) unheard: Players,
    /// When it last saw itself join a match that was under way.
    pub(super) joined_at: Option<Duration>,
    /// The last tick and its hash, once it has been told that the match is over.
    pub(super) ending: Option<(Tick, u64)>,
}

impl Watch {
    pub(super) fn is_playing<G: Game>(&self, machine: &Machine<G>, now: Duration) -> bool {
        let delay = machine.session.settings().map_or(Duration::ZERO, confirmation_delay);
        machine.session.status() == Status::Playing
            && self.confirmed > Tick::new(0)
            && now < self.confirmed_at + delay + STANDSTILL
    }

    /// A joiner makes none until the tick that the host has named for its first.
    pub(super) fn is_making_input(&self, now: Duration) -> bool {
        now < self.input_at + STANDSTILL
    }

    /// `note` is told what is worth knowing about a failure.
    pub(super) fn check<G: Game>(
        &mut self,
        machine: &Machine<G>,
        now: Duration,
        tick_rate: u32,
        mut note: impl FnMut(String),
    ) -> Result<(), String> {
        let session = &machine.session;
        let (tick, confirmed, status, stats) =
            (session.tick(), session.confirmed_tick(), session.status(), session.stats());
        if self.status.replace(std::mem::discriminant(&status)) != self.status {
            note(format!("{status:?} at tick {confirmed}"));
        }
        self.first_played = self.first_played.or((status == Status::Playing).then_some(now));
        let mut was_reset = false;
        for event in
            &machine.events[std::mem::replace(&mut self.events_read, machine.events.len())..]
        {
            self.event_at = now;
            match event {
                Event::Command { .. } => continue,
                Event::Reset { .. } => {
                    (was_reset, self.ending, self.is_seated) = (true, None, false)
                }
                Event::Reconnecting { reason: Disconnection::Dropped, .. } => {
                    self.is_seated = false
                }
                Event::Joined { player, tick, .. } if session.local_players().contains(*player) => {
                    (self.is_seated, self.joined_at) = (true, (tick.get() > 1).then_some(now));
                }
                Event::Arrived { peer, .. } => _ = self.company.insert(*peer),
                Event::Departed { peer, .. } => _ = self.company.remove(peer),
                Event::Interrupted { players, .. } => self.unheard |= *players,
                Event::Recovered { players, .. } => self.unheard = self.unheard - *players,
                Event::Left { player, .. } => self.unheard = self.unheard - (*player).into(),
                Event::Desync { .. } if self.ending.is_some() => {
                    return Err("its result was overturned".to_owned());
                }
                Event::Ended { tick, hash, .. } => self.ending = Some((*tick, *hash)),
                _ => {}
            }
            note(format!("{event:?}"));
        }
        if !session.participants().map(|it| it.id).eq(self.company.iter().copied()) {
            return Err("its participants changed without an event".to_owned());
        }
        let was_repaired = std::mem::replace(&mut self.repairs, stats.repairs) != stats.repairs;
        let (old_tick, old_confirmed) = (self.tick, self.confirmed);
        (self.tick, self.confirmed) = (tick, confirmed);
        let old_blend = std::mem::replace(&mut self.blend, session.blend());
        if confirmed != old_confirmed {
            self.confirmed_at = now;
        }
        if std::mem::replace(&mut self.input_tick, session.input_tick()) != self.input_tick {
            self.input_at = now;
        }
        // Predictions past the end of a match are taken back.
        let problem = if !was_reset && tick < old_tick && tick != confirmed {
            "the view went backwards"
        } else if !was_reset && tick == old_tick && self.blend < old_blend {
            "the picture went backwards"
        } else if !was_reset && !was_repaired && confirmed < old_confirmed {
            "a confirmed tick was taken back"
        } else if tick.since(confirmed) > 3 * u64::from(tick_rate) + 16 {
            "prediction ran beyond its window"
        } else if session.mode() == Mode::Auto || !(0.0..=1.0).contains(&session.blend()) {
            "the mode or the blend makes no sense"
        } else {
            return Ok(());
        };
        Err(format!(
            "{problem}: from tick {old_tick} ({old_confirmed} confirmed) to {tick} ({confirmed} confirmed)"
        ))
    }
}
