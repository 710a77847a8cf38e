//! What the host puts into its input frames besides input: joins, leaves, bots, profiles, pauses, the end.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::commands::Outbox;
use crate::context::Context;
use crate::wire::Op;
use crate::{Mode, Player, Players};

/// Keeps a host's input frame within the limit.
const OPS_PER_TICK: usize = 48;

#[derive(Default)]
pub(crate) struct HostOps {
    queue: VecDeque<Op<'static>>,
    /// The newest for each slot that has one to be written, and whether it is a bot's.
    profiles: Vec<(Player, bool, Arc<[u8]>)>,
    /// Every player has loaded the first state, so the clock may run.
    has_started: bool,
    /// A pause is in an input frame, which may not be confirmed yet.
    is_pausing: bool,
    /// The mode that was last ordered for the mesh.
    mode: Option<Mode>,
    /// The match ends once the host's commands below this number are in input frames.
    ends_at: Option<u32>,
}

impl HostOps {
    pub(crate) fn has_started(&self) -> bool {
        self.has_started
    }

    pub(crate) fn start(&mut self) {
        self.has_started = true;
    }

    pub(crate) fn push(&mut self, op: Op<'static>) {
        self.queue.push_back(op);
    }

    pub(crate) fn set_mode(&mut self, cx: &Context, mode: Mode) {
        if self.mode.replace(mode).unwrap_or(cx.roster().mode()) != mode {
            self.push(Op::Mode(mode));
        }
    }

    pub(crate) fn set_bots(&mut self, slots: Players) {
        self.queue.retain(|old| !matches!(old, Op::Bots(_)));
        self.push(Op::Bots(slots));
    }

    /// If a join into that slot is ordered, the profile goes into the same tick.
    pub(crate) fn set_profile(
        &mut self,
        player: Player,
        is_bots: bool,
        profile: Option<Arc<[u8]>>,
    ) {
        self.profiles.retain(|(old, ..)| *old != player);
        self.profiles.extend(profile.map(|profile| (player, is_bots, profile)));
    }

    /// Only the last wish counts. Any op takes a tick, so a pause is not ordered twice.
    pub(crate) fn set_paused(&mut self, cx: &Context, is_paused: bool) {
        let is_paused = is_paused && self.ends_at.is_none();
        let may_be_resuming = cx.input_frames.end() > cx.head() + 1;
        let stays_paused = self.is_pausing || cx.roster().paused && !may_be_resuming;
        self.queue.retain(|old| !matches!(old, Op::Pause(_)));
        if !(is_paused && stays_paused) {
            self.push(Op::Pause(is_paused));
        }
    }

    /// Ends the match, once the commands that were sent from here have run.
    pub(crate) fn end(&mut self, cx: &Context, outbox: &Outbox) {
        if !outbox.has_placed(cx, outbox.next_number()) {
            self.ends_at.get_or_insert(outbox.next_number());
        }
        if self.ends_at.is_some() {
            return self.set_paused(cx, false);
        }
        self.queue.retain(|old| !matches!(old, Op::End));
        self.push(Op::End);
    }

    pub(super) fn is_pausing(&self) -> bool {
        self.is_pausing
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty() && self.profiles.is_empty()
    }

    pub(super) fn write(&mut self, cx: &Context, outbox: &Outbox, input_frame: &mut Vec<u8>) {
        if self.ends_at.take_if(|end| outbox.has_placed(cx, *end)).is_some() {
            self.push(Op::End);
        }
        for op in self.queue.drain(..self.queue.len().min(OPS_PER_TICK)) {
            op.write(input_frame);
            if let Op::Pause(pauses) = op {
                self.is_pausing = pauses;
            }
        }
        self.profiles.retain(|(player, is_bots, bytes)| {
            let seats_it =
                |op: &Op<'_>| matches!(op, Op::Join { players, .. } if players.contains(*player));
            let must_wait = self.queue.iter().any(seats_it);
            if !must_wait {
                Op::Profile { player: *player, is_bots: *is_bots, bytes }.write(input_frame);
            }
            must_wait
        });
    }
}
