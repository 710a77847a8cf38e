//! This machine's commands, until their outcome is known.

use std::collections::VecDeque;
use std::sync::Arc;

use super::LargeCommand;
use crate::context::Context;
use crate::limits::{
    COMMANDS_IN_FLIGHT, COMMANDS_PER_TICK, MAX_INLINE_COMMAND, MAX_QUEUED_COMMAND_BYTES,
    MAX_QUEUED_COMMANDS,
};
use crate::link::message::ToHost;
use crate::record::{Body, RawCommand, RawRecord, Tenure};
use crate::timeline::Settled;
use crate::wire::Op;
use crate::{CommandId, Error, Event, Outcome, Player, Players, Tick};

/// A larger command is on its way for so long that predicting it would cost many rollbacks.
const MAX_PREDICTED: usize = 64 << 10;

struct Pending {
    id: CommandId,
    player: Option<Player>,
    body: Arc<[u8]>,
    /// The earliest tick that it can be confirmed on.
    earliest: Tick,
    outcome: Option<Outcome>,
}

#[derive(Default)]
pub(crate) struct Outbox {
    queue: VecDeque<Pending>,
    bytes: usize,
    seat: Option<Tenure>,
    /// The players of that seat. Commands for any others are a bot's.
    players: Players,
    next_number: u32,
    /// The first command that is in no input frame yet.
    unplaced: u32,
    /// The host has been asked for outcomes.
    has_asked: bool,
    /// The large command that the host was last handed.
    uploaded: Option<u32>,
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
        // A guest keeps its seat while it reconnects. A host that is outside is between two matches.
        let Some((seat, _)) = self.seat.filter(|_| cx.life.is_in_match() || !cx.is_host()) else {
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
            if cx.life.is_in_match() && cx.config.players == 0 && self.seat.take().is_some() {
                self.abandon(cx);
            }
            return self.ask_for_outcomes(cx);
        };
        if self.seat != Some(seat.tenure()) {
            // A seat that an election has voided may lend its id to one with other players.
            let lost = std::mem::replace(&mut self.players, seat.players) - seat.players;
            let is_foreign = |it: &Pending| it.player.is_some_and(|player| lost.contains(player));
            if self.seat.is_none_or(|(old, _)| old != seat.id) || self.queue.iter().any(is_foreign)
            {
                self.abandon(cx);
                self.next_number = seat.next_command;
            }
            self.seat = Some(seat.tenure());
            self.unplaced = seat.next_command;
            self.on_new_epoch();
            self.queue.iter_mut().for_each(|pending| pending.earliest = seat.first_input);
        }
        self.ask_for_outcomes(cx);
    }

    fn ask_for_outcomes(&mut self, cx: &mut Context) {
        if let Some(oldest) = self.queue.front().filter(|_| cx.life.is_in_match())
            && !std::mem::replace(&mut self.has_asked, true)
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

    pub(crate) fn next_number(&self) -> u32 {
        self.next_number
    }

    /// Whether the commands below `number` are all in input frames or records.
    pub(crate) fn has_placed(&self, cx: &Context, number: u32) -> bool {
        self.first_unplaced(cx).is_none_or(|first| first >= number)
    }

    /// What the host was asked or handed is void.
    pub(crate) fn on_new_epoch(&mut self) {
        (self.has_asked, self.uploaded) = (false, None);
    }

    fn first_unplaced(&self, cx: &Context) -> Option<u32> {
        Some(self.unplaced.max(cx.seat()?.next_command))
    }

    /// The large command whose turn has come, once per host.
    pub(crate) fn next_upload(&mut self, cx: &Context) -> Option<LargeCommand> {
        self.queue.front()?;
        let number = self.first_unplaced(cx)?;
        let pending = self
            .queue
            .iter()
            .take(COMMANDS_IN_FLIGHT)
            .find(|pending| pending.id.number == number)?;
        let upload = Some(number);
        let is_due = pending.body.len() > MAX_INLINE_COMMAND && self.uploaded != upload;
        is_due.then(|| {
            self.uploaded = upload;
            LargeCommand { id: pending.id, player: pending.player, body: pending.body.clone() }
        })
    }

    /// Expects those that are overdue and in no input frame on the `present` tick. There they stay
    /// in view, and the prediction holds for as long as it can.
    pub(crate) fn postpone(&mut self, cx: &Context, present: Tick) {
        let Some(first) = self.queue.front().and_then(|_| self.first_unplaced(cx)) else { return };
        for pending in self.queue.iter_mut().filter(|it| it.id.number >= first) {
            if pending.earliest <= cx.head() {
                pending.earliest = present.max(cx.head() + 1);
            }
        }
    }

    /// Whether a prediction has a command whose tick is only a guess.
    pub(crate) fn is_tentative(&self, record: &RawRecord) -> bool {
        record.commands.iter().any(|command| command.id.number >= self.unplaced)
    }

    /// Adds the commands that are expected on `record`'s tick. One that is overdue is expected at once.
    pub(crate) fn predict(&self, settled: &RawRecord, record: &mut RawRecord) {
        let Some(seat) = self.queue.front().and_then(|oldest| settled.roster.seat(oldest.id.seat))
        else {
            return;
        };
        let mut tick = settled.tick + 1;
        let open = self.queue.iter().filter(|pending| pending.id.number >= seat.next_command);
        for Pending { id, player, body, earliest, .. } in
            open.take_while(|it| it.body.len() <= MAX_PREDICTED)
        {
            tick = tick.max(*earliest);
            if tick == record.tick {
                let body = Body::Here(body.clone());
                record.commands.push(RawCommand { id: *id, player: *player, body, forged: false });
            }
        }
    }

    /// The oldest command whose outcome is not known.
    pub(crate) fn first_open(&self) -> Option<CommandId> {
        self.queue.iter().find(|pending| pending.outcome.is_none()).map(|pending| pending.id)
    }

    pub(crate) fn resolve(&mut self, id: CommandId, outcome: Outcome) {
        if let Some(pending) = self.queue.iter_mut().find(|pending| pending.id == id) {
            pending.outcome.get_or_insert(outcome.tidied());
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
