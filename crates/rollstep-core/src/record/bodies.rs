//! The bodies of large commands, which travel apart from the records that name them.

use std::sync::Arc;

use rollstep_determinism::hash_bytes;

use super::{Body, RawRecord, Roster};
use crate::{CommandId, Player, Tick};

/// What a body counts for at least, which bounds their number too.
const LEAST_SIZE: usize = 1000;

pub(crate) struct StoredBody {
    pub(crate) id: CommandId,
    pub(crate) player: Option<Player>,
    pub(crate) digest: u64,
    pub(crate) bytes: Arc<[u8]>,
    /// No record after this tick can name it.
    spent: Option<Tick>,
}

impl StoredBody {
    fn size(&self) -> usize {
        self.bytes.len().max(LEAST_SIZE)
    }

    /// Whether no record after the one with this roster can name it.
    fn is_spent(&self, roster: &Roster) -> bool {
        match roster.seat(self.id.seat) {
            Some(seat) => seat.next_command > self.id.number,
            None => self.id.seat < roster.next_seat,
        }
    }
}

#[derive(Default)]
pub(crate) struct Bodies(Vec<StoredBody>);

impl Bodies {
    pub(crate) fn insert(
        &mut self,
        id: CommandId,
        player: Option<Player>,
        bytes: Arc<[u8]>,
    ) -> &StoredBody {
        self.0.retain(|body| body.id != id);
        self.0.push(StoredBody { id, player, digest: hash_bytes(&bytes), bytes, spent: None });
        &self.0[self.0.len() - 1]
    }

    /// Those that a record after the one with this roster may name.
    pub(crate) fn unspent(&self, roster: &Roster) -> impl Iterator<Item = &StoredBody> {
        self.0.iter().filter(|body| !body.is_spent(roster))
    }

    pub(crate) fn size(&self) -> usize {
        self.0.iter().map(StoredBody::size).sum()
    }

    /// The size of those that are kept only for the history.
    pub(crate) fn spent_size(&self) -> usize {
        self.0.iter().filter(|body| body.spent.is_some()).map(StoredBody::size).sum()
    }

    /// Puts the bodies that `record` names into it. Returns false if one is not here yet.
    pub(crate) fn fill(&self, record: &mut RawRecord) -> bool {
        record.commands.iter_mut().all(|command| {
            let Body::Named(digest) = command.body else { return true };
            let body = self.0.iter().find(|body| body.id == command.id && body.digest == digest);
            body.map(|body| command.body = Body::Here(body.bytes.clone())).is_some()
        })
    }

    /// Forgets those that neither a record from `oldest` on nor a future one can name.
    pub(super) fn sweep(&mut self, head: &RawRecord, oldest: Tick) {
        self.0.retain_mut(|body| {
            body.spent = body.is_spent(&head.roster).then(|| body.spent.unwrap_or(head.tick));
            body.spent.is_none_or(|spent| spent >= oldest)
        });
    }
}
