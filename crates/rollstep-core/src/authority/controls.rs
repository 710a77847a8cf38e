//! This machine's players and bots: their input, and the input frames made from it.

use std::collections::VecDeque;

use super::HostOps;
use crate::commands::Outbox;
use crate::context::Context;
use crate::game::world::World;
use crate::limits::{MAX_BACKLOG_TICKS, MAX_QUEUED_INPUTS, MAX_WAITING_INPUT_FRAMES};
use crate::record::Tenure;
use crate::wire::{Change, InputBytes};
use crate::{Error, Player, Players, Tick};

struct Control {
    player: Player,
    /// The samples since the last input frame, merged.
    unsent: Option<InputBytes>,
    newest: InputBytes,
    last_sent: InputBytes,
    /// The input that waits out a [`held_delay`].
    waiting: VecDeque<InputBytes>,
}

impl Control {
    /// Adds its input of the next tick to an input frame.
    fn write(
        &mut self,
        world: &dyn World,
        (is_paused, delay): (bool, u32),
        input_frame: &mut Vec<u8>,
    ) {
        let held = if is_paused { &self.last_sent } else { &self.newest };
        let mut input = self.unsent.take().unwrap_or_else(|| world.guess(self.player, held));
        if delay > 0 {
            self.waiting.push_back(input);
            let is_due = self.waiting.len() > delay as usize;
            input = self.waiting.pop_front_if(|_| is_due).unwrap_or(self.last_sent);
        }
        Change::write(self.player, &self.last_sent, &input, input_frame);
        self.last_sent = input;
    }
}

#[derive(Default)]
pub(crate) struct Controls {
    /// They stay while this machine tries to get its seat back.
    players: Players,
    controls: Vec<Control>,
    bots: Vec<Control>,
    /// The seat that input frames are made for.
    tenure: Option<Tenure>,
    /// Merging needs the game, which is only at hand during an update. The flag is set in play.
    samples: Vec<(Player, InputBytes, bool)>,
    /// The input in recent input frames, tick by tick and player by player, for prediction.
    history: VecDeque<InputBytes>,
    input_frame: Vec<u8>,
}

impl Controls {
    pub(crate) fn players(&self) -> Players {
        self.players
    }

    pub(crate) fn bots(&self) -> Players {
        self.bots.iter().map(|bot| bot.player).collect()
    }

    pub(crate) fn plays(&self, player: Player) -> bool {
        self.players.contains(player) || self.bots().contains(player)
    }

    /// In a lobby, the slots of the last match are nobody's.
    pub(crate) fn release(&mut self) {
        *self = Self::default();
    }

    /// Outside play, a sample only says what is held now, so no press in a menu reaches the match.
    pub(crate) fn set_input(
        &mut self,
        player: Player,
        input: InputBytes,
        is_playing: bool,
    ) -> Result<(), Error> {
        if !self.plays(player) {
            return Err(Error::NotLocal(player));
        }
        if self.samples.len() >= MAX_QUEUED_INPUTS {
            return Err(Error::QueueFull("inputs"));
        }
        self.samples.push((player, input, is_playing));
        Ok(())
    }

    pub(crate) fn merge_samples(&mut self, world: &dyn World) {
        for (player, input, is_playing) in self.samples.drain(..) {
            let mut controls = self.controls.iter_mut().chain(&mut self.bots);
            if let Some(control) = controls.find(|control| control.player == player) {
                control.newest = input;
                if is_playing {
                    let merge = |older| world.merge(player, &older, &input);
                    control.unsent = Some(control.unsent.map_or(input, merge));
                }
            }
        }
    }

    pub(crate) fn drop_samples(&mut self) {
        self.samples.clear();
    }

    /// Starts over if this machine has a new seat, and takes on the bots that are its to play.
    pub(crate) fn follow_seat(&mut self, cx: &mut Context) {
        let seat = cx.seat().copied();
        if cx.life.is_in_match() && cx.config.players == 0 {
            self.players = Players::NONE;
        }
        let (tenure, idle) = (seat.map(|seat| seat.tenure()), cx.roster().idle_input);
        let control = |player, last_sent| Control {
            player,
            unsent: None,
            newest: idle,
            last_sent,
            waiting: VecDeque::new(),
        };
        let bots = seat.map_or(Players::NONE, |seat| cx.roster().bots_of(&seat));
        self.bots.retain(|bot| bots.contains(bot.player));
        // Another host may have played it, so its first input is written whole.
        let new_bots = (bots - self.bots()).iter();
        self.bots.extend(new_bots.map(|player| control(player, InputBytes::default())));
        if std::mem::replace(&mut self.tenure, tenure) != tenure
            && let Some(seat) = seat
        {
            self.controls = seat.players.iter().map(|player| control(player, idle)).collect();
            self.players = seat.players;
            self.history.clear();
            cx.input_frames.restart(seat.first_input);
            cx.input_frames.reserve(cx.history() as usize, 2 * self.controls.len());
        }
    }

    /// Makes the next input frame, if `due` has reached it.
    pub(crate) fn emit(
        &mut self,
        cx: &mut Context,
        world: &dyn World,
        outbox: &mut Outbox,
        host: Option<&mut HostOps>,
        due: Tick,
    ) -> bool {
        let tick = cx.input_frames.end();
        // A pause ends, like anything else, by a tick. Guests keep their input frames for that one ready,
        // and the host adds its own when it has something to say.
        let is_paused = cx.roster().paused || host.as_ref().is_some_and(|host| host.is_pausing());
        let is_due = if is_paused {
            let has_nothing_to_say = host.as_ref().is_some_and(|host| host.is_empty())
                && cx.life.amendment().is_none_or(|amendment| amendment.tick < tick);
            tick <= cx.head() + 1 && !has_nothing_to_say
        } else {
            tick <= due
        };
        if !is_due || self.tenure.is_none() || cx.roster().last_tick.is_some_and(|last| tick > last)
        {
            return false;
        }
        // A member that returns after the end must not give other input than its old self gave.
        if cx.settings.is_mesh() && cx.log.head().is_last() {
            return false;
        }
        if cx.head().since(tick) > MAX_BACKLOG_TICKS {
            cx.fail(Error::Protocol("it asks for the input of more ticks than a match keeps"));
            return false;
        }
        self.tidy(cx);
        self.input_frame.clear();
        for control in &mut self.controls {
            control.write(world, (is_paused, held_delay(cx)), &mut self.input_frame);
            self.history.push_back(control.last_sent);
        }
        self.bots
            .iter_mut()
            .for_each(|bot| bot.write(world, (is_paused, 0), &mut self.input_frame));
        outbox.place(cx, tick, &mut self.input_frame);
        if let Some(host) = host {
            host.write(cx, outbox, &mut self.input_frame);
        }
        cx.input_frames.push(&self.input_frame);
        true
    }

    /// What this machine's players did on `tick`.
    pub(super) fn inputs_at(
        &self,
        cx: &Context,
        tick: Tick,
    ) -> Option<impl Iterator<Item = (Player, &InputBytes)>> {
        let back =
            usize::try_from(cx.input_frames.end().since(tick)).ok().filter(|&back| back > 0)?;
        let start = self.history.len().checked_sub(back.checked_mul(self.controls.len())?)?;
        Some(self.players.iter().zip(self.history.range(start..)))
    }

    /// Forgets the input frames before `oldest`, unless a server still waits for them.
    pub(crate) fn forget_before(&self, cx: &mut Context, oldest: Tick) {
        let server = cx.host_peer().filter(|_| !cx.settings.is_mesh());
        let needed = server.map(|it| it.report.inputs_needed().max(cx.log.backlog_floor()));
        cx.input_frames.drop_before(needed.map_or(oldest, |needed| needed.min(oldest)));
    }

    /// Forgets the input that is in records.
    pub(crate) fn tidy(&mut self, cx: &Context) {
        let oldest = first_late(cx).unwrap_or(cx.head() + 1);
        let ticks = cx.input_frames.end().since(oldest).min(MAX_WAITING_INPUT_FRAMES) as usize;
        let needed = ticks.saturating_mul(self.controls.len());
        self.history.drain(..self.history.len().saturating_sub(needed));
    }
}

/// A server with views has no picture to hold back, so a delay that the match imposes holds its input instead.
pub(crate) fn held_delay(cx: &Context) -> u32 {
    cx.settings.fixed_delay.filter(|_| cx.makes_views() && cx.config.players > 0).unwrap_or(0)
}

/// The oldest of this client's input frames that have missed their ticks. The server will merge
/// them into the first tick that it seals once it has them.
pub(super) fn first_late(cx: &Context) -> Option<Tick> {
    let server = cx.host_peer().filter(|_| !cx.settings.is_mesh())?;
    let first = server.report.inputs_needed().max(cx.input_frames.first());
    (first <= server.report.stated_head()?.min(cx.head())).then_some(first)
}
