//! This machine's commands, until their outcome is known.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::context::Context;
use crate::limits::{
    COMMANDS_IN_FLIGHT, COMMANDS_PER_TICK, MAX_INLINE_COMMAND, MAX_QUEUED_COMMAND_BYTES,
    MAX_QUEUED_COMMANDS, tidy,
};
use crate::link::message::ToHost;
use crate::record::{Body, RawCommand, RawRecord, Tenure};
use crate::timeline::Settled;
use crate::wire::Op;
use crate::{CommandId, Error, Event, Outcome, Player, Tick};

pub(super) struct Pending {
    pub(super) id: CommandId,
    pub(super) player: Option<Player>,
    pub(super) body: Arc<[u8]>,
    /// The earliest tick that it can be confirmed on.
    earliest: Tick,
    outcome: Option<Outcome>,
}

#[derive(Default)]
pub(crate) struct Outbox {
    queue: VecDeque<Pending>,
    bytes: usize,
    seat: Option<Tenure>,
    next_number: u32,
    /// The first command that is in no input frame yet.
    unplaced: u32,
    /// The epoch under which the host was last asked for outcomes.
    asked: Option<u32>,
    /// The large command that was last handed to the host, and under which epoch.
    uploaded: Option<(u32, u32)>,
    /// This host ends the match once the commands below this number are in the records.
    ends_at: Option<u32>,
}

impl Outbox {
    pub(crate) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub(crate) fn push(
        &mut self,
        cx: &Context,
        player: Option<Player>,
        body: Arc<[u8]>,
    ) -> Result<CommandId, Error> {
        let Some((seat, _)) = self.seat else {
            return Err(Error::NotNow("commands can be sent once this machine is in the match"));
        };
        if self.queue.len() >= MAX_QUEUED_COMMANDS
            || self.bytes + body.len() > MAX_QUEUED_COMMAND_BYTES
        {
            return Err(Error::QueueFull("commands"));
        }
        let id = CommandId { seat, number: self.next_number };
        self.next_number = self.next_number.wrapping_add(1);
        self.bytes += body.len();
        self.queue.push_back(Pending {
            id,
            player,
            body,
            earliest: cx.input_frames.end(),
            outcome: None,
        });
        Ok(id)
    }

    /// Picks up where the records say that this machine's seat left off.
    pub(crate) fn follow_seat(&mut self, cx: &mut Context) {
        let Some(&seat) = cx.seat() else {
            // A host without players comes back as a spectator, and never has a seat again.
            if cx.is_in_match && cx.config.players == 0 && self.seat.take().is_some() {
                self.abandon(cx);
            }
            return;
        };
        if self.seat != Some(seat.tenure()) {
            // A seat that an election has voided may lend its id to one with other players.
            let is_foreign = |pending: &Pending| {
                pending.player.is_some_and(|player| !seat.players.contains(player))
            };
            if self.seat.is_none_or(|(old, _)| old != seat.id) || self.queue.iter().any(is_foreign)
            {
                self.abandon(cx);
                self.next_number = seat.next_command;
            }
            self.seat = Some(seat.tenure());
            (self.unplaced, self.asked, self.uploaded) = (seat.next_command, None, None);
            self.ends_at = None;
            self.queue.iter_mut().for_each(|pending| pending.earliest = seat.first_input);
        }
        if let Some(oldest) = self.queue.front()
            && self.asked.replace(cx.epoch) != Some(cx.epoch)
        {
            cx.tell_host(ToHost::AwaitOutcomes(oldest.id));
        }
    }

    /// Writes the commands that go into the input frame of `tick`.
    pub(crate) fn place(&mut self, cx: &Context, tick: Tick, input_frame: &mut Vec<u8>) {
        let Some(seat) = cx.seat().filter(|_| !self.queue.is_empty()) else { return };
        self.unplaced = self.unplaced.max(seat.next_command);
        let first = self.unplaced;
        let in_flight = self.queue.iter_mut().take(COMMANDS_IN_FLIGHT);
        for pending in
            in_flight.filter(|pending| pending.id.number >= first).take(COMMANDS_PER_TICK)
        {
            if pending.body.len() > MAX_INLINE_COMMAND {
                // Those behind it wait until the host has named it.
                break;
            }
            Op::Command { id: pending.id, player: pending.player, body: &pending.body }
                .write(input_frame);
            pending.earliest = tick;
            self.unplaced = self.unplaced.saturating_add(1);
        }
    }

    /// Has the match's end wait for the commands that are in no input frame yet. Returns false if there are none.
    pub(crate) fn defer_end(&mut self, cx: &Context) -> bool {
        if self.first_unplaced(cx).is_some_and(|first| first < self.next_number) {
            self.ends_at.get_or_insert(self.next_number);
        }
        self.defers_end()
    }

    pub(crate) fn defers_end(&self) -> bool {
        self.ends_at.is_some()
    }

    /// Whether a deferred end is due now. It says so once.
    pub(crate) fn releases_end(&mut self, cx: &Context) -> bool {
        self.defers_end() && {
            let first = self.first_unplaced(cx);
            self.ends_at.take_if(|end| first >= Some(*end)).is_some() && cx.is_host()
        }
    }

    fn first_unplaced(&self, cx: &Context) -> Option<u32> {
        Some(self.unplaced.max(cx.seat()?.next_command))
    }

    /// The large command whose turn has come, once per host.
    pub(super) fn next_upload(&mut self, cx: &Context) -> Option<&Pending> {
        self.queue.front()?;
        let number = self.first_unplaced(cx)?;
        let pending = self
            .queue
            .iter()
            .take(COMMANDS_IN_FLIGHT)
            .find(|pending| pending.id.number == number)?;
        let upload = Some((number, cx.epoch));
        let is_due = pending.body.len() > MAX_INLINE_COMMAND && self.uploaded != upload;
        is_due.then(|| {
            self.uploaded = upload;
            pending
        })
    }

    /// Adds the commands that are expected on `record`'s tick. One that is overdue is expected at once.
    pub(crate) fn predict(&self, settled: &RawRecord, record: &mut RawRecord) {
        let Some(seat) = self.queue.front().and_then(|oldest| settled.roster.seat(oldest.id.seat))
        else {
            return;
        };
        let mut tick = settled.tick + 1;
        for Pending { id, player, body, earliest, .. } in &self.queue {
            if id.number >= seat.next_command {
                tick = tick.max(*earliest);
                if tick == record.tick {
                    let body = Body::Here(body.clone());
                    record.commands.push(RawCommand {
                        id: *id,
                        player: *player,
                        body,
                        forged: false,
                    });
                }
            }
        }
    }

    /// The oldest command whose outcome is not known.
    pub(super) fn first_open(&self) -> Option<CommandId> {
        self.queue.iter().find(|pending| pending.outcome.is_none()).map(|pending| pending.id)
    }

    pub(crate) fn resolve(&mut self, id: CommandId, outcome: Outcome) {
        if let Some(pending) = self.queue.iter_mut().find(|pending| pending.id == id) {
            pending.outcome.get_or_insert(match outcome {
                Outcome::Rejected { tick, reason } => {
                    Outcome::Rejected { tick, reason: tidy(&reason) }
                }
                outcome => outcome,
            });
        }
    }

    /// Reports the outcomes that the world has caught up with.
    pub(crate) fn report(&mut self, cx: &mut Context, settled: Tick) {
        let is_ready = |pending: &mut Pending| {
            pending.outcome.as_ref().is_some_and(|outcome| outcome.tick() <= Some(settled))
        };
        while let Some(pending) = self.queue.pop_front_if(is_ready) {
            self.finish(cx, pending);
        }
    }

    /// At the end of a match, this machine's own outcomes are as good as the host's.
    pub(crate) fn conclude(&mut self, cx: &mut Context, settled: &Settled) {
        for pending in &mut self.queue {
            pending.outcome.get_or_insert_with(|| settled.outcomes.get(pending.id));
        }
        self.abandon(cx);
    }

    /// Gives up on all, because no more news of them can come.
    pub(crate) fn abandon(&mut self, cx: &mut Context) {
        while let Some(pending) = self.queue.pop_front() {
            self.finish(cx, pending);
        }
    }

    fn finish(&mut self, cx: &mut Context, Pending { id, body, outcome, .. }: Pending) {
        self.bytes -= body.len();
        cx.events.push(Event::Command { id, outcome: outcome.unwrap_or(Outcome::Unknown) });
    }
}
