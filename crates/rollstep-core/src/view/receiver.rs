//! A client's side of its view: reading fragments, and acknowledging them.

use super::arrivals::Change;
use super::mirror::{Mirror, Update};
use super::{Arrivals, Arrived, ENTITIES, MAX_SLOTS, PIECE, PIECES};
use crate::game::Emitted;
use crate::limits::{MAX_HELD_VIEW_BYTES, MAX_PREDICTED_BYTES};
use crate::wire::bits::BitReader;
use crate::wire::view::{ACKED_VIEWS, Header, Section, ViewAck};
use crate::{Error, Tick};

/// In how many statuses in a row the acknowledgement of a fragment goes.
const ACK_COPIES: u8 = 3;
const MAX_PIECE_SLOTS: usize = MAX_PREDICTED_BYTES / PIECE;
const TOO_MUCH: Error = Error::Protocol("it sent more of a view than can be held");

pub(crate) struct ViewReceiver {
    ack: ViewAck,
    acks_due: u8,
    /// The newest view's.
    tick: Tick,
    mirrors: [Mirror; 2],
    updates: [Vec<Update>; 2],
    pub(crate) arrivals: Arrivals,
}

impl ViewReceiver {
    /// For the views that follow a state of `tick`.
    pub(crate) fn new(stay: u8, tick: Tick) -> Self {
        let (mirrors, updates, arrivals) = Default::default();
        let ack = ViewAck { stay, ..ViewAck::default() };
        Self { ack, acks_due: 0, tick, mirrors, updates, arrivals }
    }

    /// For a status that is about to be sent.
    pub(crate) fn take_ack(&mut self) -> Option<ViewAck> {
        self.acks_due = self.acks_due.checked_sub(1)?;
        Some(self.ack)
    }

    pub(crate) fn on_effects(
        &mut self,
        effects: Vec<(Tick, Emitted)>,
        follows_loss: bool,
    ) -> Result<(), Error> {
        self.arrivals.add_effects(effects);
        self.arrivals.has_lost_effects |= follows_loss;
        if self.arrivals.size > 2 * MAX_HELD_VIEW_BYTES { Err(TOO_MUCH) } else { Ok(()) }
    }

    /// Returns whether the fragment is well formed.
    pub(crate) fn on_fragment(&mut self, header: Header, fragment: &[u8]) -> Result<bool, Error> {
        let Header { number, tick, .. } = header;
        let is_repeat =
            number == self.ack.newest && self.ack.fragments[0] >> header.fragment & 1 == 1;
        // What is not acknowledged comes again in a later view.
        let is_full = self.arrivals.size > MAX_HELD_VIEW_BYTES;
        if header.stay != self.ack.stay || number < self.ack.newest || is_repeat || is_full {
            return Ok(true);
        }
        if tick < self.tick || self.read(number, fragment).is_none() {
            return Ok(false);
        }
        for _ in 0..(number - self.ack.newest).min(ACKED_VIEWS as u32) {
            self.ack.fragments.rotate_right(1);
            self.ack.fragments[0] = 0;
        }
        let was_covered = header.is_covered_by(self.ack.fragments[0]);
        self.ack.fragments[0] |= 1 << header.fragment;
        (self.ack.newest, self.acks_due, self.tick) = (number, ACK_COPIES, tick);
        self.apply(number, tick);
        if !was_covered && header.is_covered_by(self.ack.fragments[0]) {
            self.arrivals.add_view(Arrived { tick, predicted: self.predicted() }, header.batches);
        }
        let size: usize = self.mirrors.iter().map(|mirror| mirror.size).sum();
        if size > MAX_HELD_VIEW_BYTES { Err(TOO_MUCH) } else { Ok(true) }
    }

    fn read(&mut self, number: u32, fragment: &[u8]) -> Option<()> {
        let mut bits = BitReader::new(fragment);
        for (kind, slots) in [(PIECES, MAX_PIECE_SLOTS), (ENTITIES, MAX_SLOTS)] {
            let section = (Section::new(kind == PIECES), slots);
            self.mirrors[kind].read(section, number, &mut bits, &mut self.updates[kind])?;
        }
        Some(())
    }

    fn apply(&mut self, number: u32, tick: Tick) {
        self.updates[PIECES].iter().for_each(|it| _ = self.mirrors[PIECES].apply(number, it));
        for update in self.updates[ENTITIES].drain(..) {
            let (before, after) = self.mirrors[ENTITIES].apply(number, &update);
            let Update { words, is_at_rest, .. } = update;
            if let Some(key) = before.filter(|_| before != after) {
                self.arrivals.add_change(Change { tick, key, words: None, is_at_rest });
            }
            if let Some(key) = after {
                self.arrivals.add_change(Change { tick, key, words, is_at_rest });
            }
        }
    }

    fn predicted(&self) -> Vec<u8> {
        let mut pieces: Vec<_> = self.mirrors[PIECES].newest().collect();
        pieces.sort_unstable();
        pieces.iter().flat_map(|piece| piece.iter().skip(1)).map(|&byte| byte as u8).collect()
    }
}
