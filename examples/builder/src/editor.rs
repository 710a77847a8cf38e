//! One player's side of editing: sending edits, undo and redo, and hearing what became of them.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rollstep::transport::Transport;
use rollstep::{CommandId, EffectEvent, Error, Event, Outcome, Session};

use crate::edit::{Change, Edit, Request};
use crate::map::{BIN_OBJECTS, Map};

/// Sends a player's edits and keeps their history.
///
/// It never changes the map and merges nothing: prediction shows an edit at once, and rollback
/// takes it away again if it is rejected.
#[derive(Debug, Default)]
pub struct Editor {
    undo: History,
    redo: History,
    pending: BTreeMap<CommandId, Pending>,
    now: Duration,
    tally: Tally,
}

/// Inverse edits, newest first, each with the command that it would take back.
type History = VecDeque<(CommandId, Edit)>;

#[derive(Debug)]
struct Pending {
    sent_at: Duration,
    is_seen: bool,
}

/// What became of an editor's commands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    /// Commands sent, undos and redos included.
    pub sent: usize,
    /// The undos and redos among them.
    pub inverses: usize,
    /// How many were applied.
    pub applied: usize,
    /// How many were rejected, by reason.
    pub rejected: BTreeMap<String, usize>,
    /// How long each took to show in this editor's own map.
    pub seen_after: Vec<Duration>,
    /// How long each outcome took to arrive.
    pub answered_after: Vec<Duration>,
}

impl Editor {
    /// Sends a new edit, after which there is nothing to redo.
    pub fn edit(
        &mut self,
        session: &mut Session<Map, impl Transport>,
        edit: Edit,
    ) -> Result<CommandId, Error> {
        let (command, inverse) = self.send(session, Request { edit, is_inverse: false })?;
        self.undo.push_front((command, inverse));
        self.undo.truncate(BIN_OBJECTS);
        self.redo.clear();
        Ok(command)
    }

    /// Takes back the newest edit, if there is one. It need not be confirmed yet.
    pub fn undo(
        &mut self,
        session: &mut Session<Map, impl Transport>,
    ) -> Result<Option<CommandId>, Error> {
        self.invert(session, |editor| (&mut editor.undo, &mut editor.redo))
    }

    /// Takes back the newest undo, if there is one.
    pub fn redo(
        &mut self,
        session: &mut Session<Map, impl Transport>,
    ) -> Result<Option<CommandId>, Error> {
        self.invert(session, |editor| (&mut editor.redo, &mut editor.undo))
    }

    /// Takes in what an update at time `now` has brought.
    pub fn hear<'a>(
        &mut self,
        now: Duration,
        effects: impl IntoIterator<Item = &'a EffectEvent<Change>>,
        events: impl IntoIterator<Item = &'a Event>,
    ) {
        self.now = now;
        for effect in effects {
            if let EffectEvent::Show(effect) = effect
                && let Some(pending) = self.pending.get_mut(&effect.value.0)
                && !std::mem::replace(&mut pending.is_seen, true)
            {
                self.tally.seen_after.push(now - pending.sent_at);
            }
        }
        for event in events {
            if let Event::Command { id, outcome, .. } = event {
                self.settle(*id, outcome);
            }
        }
    }

    /// Whether every command has its outcome.
    pub fn is_settled(&self) -> bool {
        self.pending.is_empty()
    }

    /// What became of the commands so far.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    fn invert(
        &mut self,
        session: &mut Session<Map, impl Transport>,
        from_and_to: fn(&mut Self) -> (&mut History, &mut History),
    ) -> Result<Option<CommandId>, Error> {
        let Some((_, edit)) = from_and_to(self).0.front().cloned() else { return Ok(None) };
        let (command, inverse) = self.send(session, Request { edit, is_inverse: true })?;
        let (from, to) = from_and_to(self);
        from.pop_front();
        to.push_front((command, inverse));
        Ok(Some(command))
    }

    fn send(
        &mut self,
        session: &mut Session<Map, impl Transport>,
        request: Request,
    ) -> Result<(CommandId, Edit), Error> {
        let me = session.local_players().first().ok_or(Error::NotNow("no player sits here"))?;
        let command = session.send_command(me, &request)?;
        self.pending.insert(command, Pending { sent_at: self.now, is_seen: false });
        self.tally.sent += 1;
        self.tally.inverses += usize::from(request.is_inverse);
        Ok((command, request.edit.inverse(command)))
    }

    fn settle(&mut self, command: CommandId, outcome: &Outcome) {
        let Some(pending) = self.pending.remove(&command) else { return };
        self.tally.answered_after.push(self.now - pending.sent_at);
        match outcome {
            Outcome::Applied { .. } => self.tally.applied += 1,
            Outcome::Rejected { reason, .. } => {
                *self.tally.rejected.entry(reason.clone()).or_default() += 1;
                // What never happened can't be taken back.
                self.undo.retain(|(cause, _)| *cause != command);
                self.redo.retain(|(cause, _)| *cause != command);
            }
            // The link is gone for good, and the session's error says so.
            _ => {}
        }
    }
}
