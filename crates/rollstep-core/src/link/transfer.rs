//! Large byte strings, sent in compressed pieces so that small messages can pass between them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use rollstep_determinism::hash_bytes;
use serde_bytes::ByteBuf;

use super::message::{Message, Parcel};
use super::stream::Stream;
use crate::{CommandId, Player};

const PIECE: usize = 16 << 10;
/// Bounds the time spent compressing in one update.
const PIECES_PER_UPDATE: usize = 64;
/// A piece is not cut into smaller parts than this.
const MIN_PART: usize = 256;
/// One such part goes this often even if play takes all that the path has.
const TRICKLE: Duration = Duration::from_millis(200);

pub(crate) type SharedBytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

impl Parcel {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self { length: bytes.len() as u64, digest: hash_bytes(bytes) }
    }
}

struct Outgoing {
    announcement: Option<Message>,
    bytes: SharedBytes,
    /// How many of them have been compressed, and what is left to send of the last piece.
    taken: usize,
    piece: Vec<u8>,
    not_before: Duration,
}

/// The transfers to one peer, one after the other.
#[derive(Default)]
pub(crate) struct Uploads {
    queue: VecDeque<Outgoing>,
    /// How long bytes are held back, for a delayed spectator.
    pub(crate) delay: Duration,
    queued: u64,
    /// Where each transfer that is not yet acknowledged ends in the stream.
    unacked: VecDeque<u64>,
    next_trickle: Duration,
}

impl Uploads {
    /// Returns a number for [`is_delivered`](Self::is_delivered).
    pub(crate) fn push(&mut self, now: Duration, announcement: Message, bytes: SharedBytes) -> u64 {
        let (announcement, not_before) = (Some(announcement), now + self.delay);
        self.queue.push_back(Outgoing {
            announcement,
            bytes,
            taken: 0,
            piece: Vec::new(),
            not_before,
        });
        self.queued += 1;
        self.queued
    }

    /// The number of the last one.
    pub(crate) fn last(&self) -> u64 {
        self.queued
    }

    pub(crate) fn is_delivered(&self, number: u64) -> bool {
        number + (self.queue.len() + self.unacked.len()) as u64 <= self.queued
    }

    /// Whether the current transfer's announcement is in the stream, ahead of whatever is sent next.
    pub(crate) fn has_announced(&self) -> bool {
        self.queue.front().is_none_or(|outgoing| outgoing.announcement.is_none())
    }

    /// The bytes that wait behind the current transfer.
    pub(crate) fn backlog(&self) -> usize {
        self.queue.iter().skip(1).map(|outgoing| (*outgoing.bytes).as_ref().len()).sum()
    }

    pub(crate) fn cancel(&mut self) {
        self.queue.clear();
        self.unacked.clear();
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.queue.is_empty() && self.unacked.is_empty()
    }

    /// Returns whether it was `room` that stopped it.
    pub(super) fn pump(&mut self, now: Duration, stream: &mut Stream, mut room: usize) -> bool {
        while self.unacked.pop_front_if(|end| *end <= stream.delivered()).is_some() {}
        if now >= self.next_trickle {
            room = room.max(MIN_PART);
        }
        for _ in 0..PIECES_PER_UPDATE {
            let Some(outgoing) = self.queue.front_mut() else { break };
            if let Some(announcement) = outgoing.announcement.take() {
                super::push(stream, &announcement);
            }
            if now < outgoing.not_before || stream.appetite() == 0 {
                break;
            }
            if room < MIN_PART {
                return true;
            }
            let rest = &(*outgoing.bytes).as_ref()[outgoing.taken..];
            if outgoing.piece.is_empty() {
                let piece = &rest[..rest.len().min(PIECE)];
                outgoing.piece = lz4_flex::block::compress(piece);
                outgoing.taken += piece.len();
            }
            let length = room.min(outgoing.piece.len());
            let part = ByteBuf::from(outgoing.piece.drain(..length).collect::<Vec<_>>());
            (room, self.next_trickle) = (room - length, now + TRICKLE);
            if !outgoing.piece.is_empty() {
                super::push(stream, &Message::PartOfPiece(part));
                continue;
            }
            super::push(stream, &Message::Piece(part));
            if outgoing.taken == (*outgoing.bytes).as_ref().len() {
                self.unacked.push_back(stream.pushed());
                self.queue.pop_front();
            }
        }
        false
    }
}

/// What a transfer carries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cargo {
    State,
    Delta,
    Body(CommandId, Option<Player>),
}

/// A transfer that is arriving. Its announced size was checked against a limit.
pub(crate) struct Download {
    pub(crate) cargo: Cargo,
    pub(crate) parcel: Parcel,
    pub(crate) bytes: Vec<u8>,
    /// What it took on the wire.
    pub(crate) compressed: u64,
    /// The parts of the next piece that are here.
    piece: Vec<u8>,
}

impl Download {
    pub(crate) fn new(cargo: Cargo, parcel: Parcel) -> Self {
        Self { cargo, parcel, bytes: Vec::new(), compressed: 0, piece: Vec::new() }
    }

    /// Returns whether the transfer is complete, or `None` if it is damaged.
    pub(super) fn add(&mut self, part: &[u8], ends_piece: bool) -> Option<bool> {
        self.piece.extend_from_slice(part);
        if !ends_piece {
            return (self.piece.len() <= 2 * PIECE).then_some(false);
        }
        let piece = std::mem::take(&mut self.piece);
        let start = self.bytes.len();
        let missing = self.parcel.length as usize - start;
        let length = missing.min(PIECE);
        if self.bytes.capacity() < start + length {
            // Memory follows what has arrived, not what was announced.
            self.bytes.reserve_exact((start / 2).clamp(length, missing));
        }
        self.bytes.resize(start + length, 0);
        self.compressed += piece.len() as u64;
        let written = lz4_flex::block::decompress_into(&piece, &mut self.bytes[start..]).ok()?;
        let is_complete = length == missing;
        let is_intact = !is_complete || hash_bytes(&self.bytes) == self.parcel.digest;
        (written == length && is_intact).then_some(is_complete)
    }
}
