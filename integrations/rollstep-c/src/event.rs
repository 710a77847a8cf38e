//! What a session tells the game's interface.

use std::collections::VecDeque;
use std::ffi::{CString, c_char};

use rollstep::{Event, LeaveReason, Outcome, Players, Tick};

use self::RollstepEventKind::*;
use crate::memory::{c_string, fill, growable};
use crate::session::{Match, in_match};
use crate::step::bits;
use crate::{RollstepResult, SessionPtr};

/// What happened, and which fields of the event tell more. Ignore kinds that you don't know.
#[repr(u32)]
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum RollstepEventKind {
    /// The world was replaced by the host's of `tick`: at the start, on a join, or for a rematch.
    RollstepEventReset,
    /// `players`, always one, entered the match on `tick`.
    RollstepEventJoined,
    /// `players`, always one, is out from `tick` on. `text` is "goodbye", "timed out" or "kicked".
    RollstepEventLeft,
    /// The machine of `players` has gone quiet, and will be dropped at the time-out.
    RollstepEventInterrupted,
    /// The machine of `players` is heard again.
    RollstepEventRecovered,
    /// This machine is cut off from the match, and is trying to get back in.
    RollstepEventReconnecting,
    /// The machine of `players` is the mesh's host now.
    RollstepEventHostChanged,
    /// The host paused the match after `tick`.
    RollstepEventPaused,
    /// The match goes on with `tick`.
    RollstepEventResumed,
    /// The match ended with `tick`, and this world is the host's. `hash` is that state's.
    RollstepEventEnded,
    /// After the end, the host has gone: expect no rematch.
    RollstepEventHostGone,
    /// A switch is complete, and the status has the new mode.
    RollstepEventModeChanged,
    /// The state differs from the host's since `tick`. A repair is on its way.
    RollstepEventDesync,
    /// The state of `tick` is the host's again. `text` names the first byte that differed, if any.
    RollstepEventRepaired,
    /// The `players` of a mesh sent this machine other input than they sent the host.
    RollstepEventConflictingInput,
    /// Everybody ran this machine's `command`, on `tick`.
    RollstepEventCommandApplied,
    /// The step of `tick` rejected this machine's `command`, with the reason in `text`.
    RollstepEventCommandRejected,
    /// The link or the match ended before the fate of this machine's `command` was known.
    RollstepEventCommandUnknown,
    /// The replay can't be written any further, for the reason in `text`. The match goes on.
    RollstepEventRecordingStopped,
    /// Older events were dropped, because the game did not read them.
    RollstepEventOverflow,
}

/// Something that happened, for the interface and the log. The simulation must not depend on it.
/// The fields that its kind does not name are 0 or empty.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RollstepEvent {
    /// Set by `ROLLSTEP_INIT`.
    pub struct_size: usize,
    /// What happened.
    pub kind: RollstepEventKind,
    /// The first of `players`, as a number.
    pub player: u32,
    /// Whom it is about.
    pub players: u64,
    /// When.
    pub tick: u64,
    /// A state's hash.
    pub hash: u64,
    /// A command's id.
    pub command: u64,
    /// UTF-8, and never null. It lasts until the next `rollstep_next_event` or `rollstep_free`.
    pub text: *const c_char,
}
growable!(RollstepEvent, text: usize);

#[derive(Default)]
pub(crate) struct EventQueue {
    waiting: VecDeque<Event>,
    /// What the last event that was taken points to.
    text: CString,
}

impl EventQueue {
    /// Skips what concerns the parts of the engine that C does not have, such as profiles.
    fn translate(&mut self, event: &Event) -> Option<RollstepEvent> {
        let (none, never) = (Players::NONE, Tick::new(0));
        let (kind, players, tick) = match *event {
            Event::Reset { tick, .. } => (RollstepEventReset, none, tick),
            Event::Joined { player, tick, .. } => (RollstepEventJoined, player.into(), tick),
            Event::Left { player, tick, .. } => (RollstepEventLeft, player.into(), tick),
            Event::Interrupted { players, .. } => (RollstepEventInterrupted, players, never),
            Event::Recovered { players, .. } => (RollstepEventRecovered, players, never),
            Event::Reconnecting { .. } => (RollstepEventReconnecting, none, never),
            Event::HostChanged { players, .. } => (RollstepEventHostChanged, players, never),
            Event::Paused { tick, .. } => (RollstepEventPaused, none, tick),
            Event::Resumed { tick, .. } => (RollstepEventResumed, none, tick),
            Event::Ended { tick, .. } => (RollstepEventEnded, none, tick),
            Event::HostGone { .. } => (RollstepEventHostGone, none, never),
            Event::ModeChanged { .. } => (RollstepEventModeChanged, none, never),
            Event::Desync { tick, .. } => (RollstepEventDesync, none, tick),
            Event::Repaired { tick, .. } => (RollstepEventRepaired, none, tick),
            Event::ConflictingInput { players, .. } => {
                (RollstepEventConflictingInput, players, never)
            }
            Event::Command { ref outcome, .. } => match *outcome {
                Outcome::Applied { tick, .. } => (RollstepEventCommandApplied, none, tick),
                Outcome::Rejected { tick, .. } => (RollstepEventCommandRejected, none, tick),
                _ => (RollstepEventCommandUnknown, none, never),
            },
            Event::RecordingStopped { .. } => (RollstepEventRecordingStopped, none, never),
            Event::Overflow { .. } => (RollstepEventOverflow, none, never),
            _ => return None,
        };
        let desync = event.describe_desync();
        self.text = c_string(match event {
            Event::Left { reason: LeaveReason::TimedOut, .. } => "timed out",
            Event::Left { reason: LeaveReason::Kicked, .. } => "kicked",
            Event::Left { .. } => "goodbye",
            Event::Command { outcome: Outcome::Rejected { reason, .. }, .. }
            | Event::RecordingStopped { reason, .. } => reason,
            _ => desync.as_deref().unwrap_or_default(),
        });
        Some(RollstepEvent {
            struct_size: 0,
            kind,
            player: players.first().map_or(0, |player| player.index() as u32),
            players: bits(players),
            tick: tick.get(),
            hash: if let Event::Ended { hash, .. } = event { *hash } else { 0 },
            command: if let Event::Command { id, .. } = event { id.get() } else { 0 },
            text: self.text.as_ptr(),
        })
    }
}

/// Takes the oldest unread event, or gives `ROLLSTEP_NO_MORE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_next_event(
    session: SessionPtr,
    event: *mut RollstepEvent,
) -> RollstepResult {
    in_match(session, |Match { session, events, .. }| {
        let next = || loop {
            // Only when it is empty, so that the engine's limit holds for this queue too.
            if events.waiting.is_empty() {
                events.waiting.extend(session.events());
            }
            let event = events.waiting.pop_front()?;
            if let Some(theirs) = events.translate(&event) {
                return Some(theirs);
            }
        };
        // SAFETY: the pointer is the caller's.
        unsafe { fill(event, next) }
    })
}
