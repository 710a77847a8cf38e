//! The entries that a tick's record, or one machine's part of it (an input frame), is written in. They
//! say what changed since the tick before, so a tick on which nothing did has none.

use serde::{Deserialize, Serialize};

use super::InputBytes;
use super::bytes::{Reader, put_varint};
use crate::{CommandId, LeaveReason, Mode, PeerId, Player, Players, Tick};

const PATCH: u8 = 0x00;
const REPLACE: u8 = 0x40;
const OP: u8 = 0x80;
/// A patch that reaches beyond the first eight bytes.
const WIDE_PATCH: u8 = 0xc0;
const PLAYER_BITS: u8 = 0x3f;

/// Orders the attempts to change a mesh's membership.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Ballot {
    pub(crate) number: u64,
    pub(crate) proposer: PeerId,
}

impl Ballot {
    /// Stands for the decided end of a match, which no election may get round.
    pub(crate) fn last() -> Self {
        Self { number: u64::MAX, ..Self::default() }
    }
}

/// Anything in a record that is not input.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Op<'a> {
    Command {
        id: CommandId,
        player: Option<Player>,
        body: &'a [u8],
    },
    /// Names a body that travelled ahead.
    LargeCommand {
        id: CommandId,
        player: Option<Player>,
        digest: u64,
    },
    Join {
        peer: PeerId,
        players: Players,
        first_input: Tick,
    },
    Leave {
        peer: PeerId,
        reason: LeaveReason,
    },
    /// The ballot's proposer is the host from now on.
    Elected(Ballot),
    Mode(Mode),
    Pause(bool),
    End,
    /// The slots that get a bot whenever no person is in them.
    Bots(Players),
    Profile {
        player: Player,
        /// It is for the slot's bot, and not for the person in it.
        is_bots: bool,
        bytes: &'a [u8],
    },
    RewindLimit {
        player: Player,
        ticks: u16,
    },
}

impl Op<'_> {
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        out.push(OP);
        super::append(self, out);
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Change<'a> {
    /// New values for the bytes whose bits are set in `mask`.
    Patch {
        mask: u64,
        values: &'a [u8],
    },
    Replace(&'a [u8]),
}

impl Change<'_> {
    pub(crate) fn apply(self, input: &mut InputBytes) {
        match self {
            Self::Replace(bytes) => *input = InputBytes::new(bytes).unwrap_or_default(),
            Self::Patch { mut mask, values } => {
                for &value in values {
                    if let Some(byte) = input.as_mut_slice().get_mut(mask.trailing_zeros() as usize)
                    {
                        *byte = value;
                    }
                    mask &= mask - 1;
                }
            }
        }
    }

    /// Writes the entry that turns `old` into `new`, if they differ.
    pub(crate) fn write(player: Player, old: &InputBytes, new: &InputBytes, out: &mut Vec<u8>) {
        if old == new {
            return;
        }
        let (old, new) = (old.as_slice(), new.as_slice());
        if old.len() != new.len() {
            out.extend([REPLACE | u8::from(player), new.len() as u8]);
            out.extend_from_slice(new);
            return;
        }
        let changed = || (0..new.len()).filter(|&index| old[index] != new[index]);
        let mask: u64 = changed().fold(0, |mask, index| mask | 1 << index);
        if let Ok(mask) = u8::try_from(mask) {
            out.extend([PATCH | u8::from(player), mask]);
        } else {
            out.push(WIDE_PATCH | u8::from(player));
            put_varint(out, mask);
        }
        out.extend(changed().map(|index| new[index]));
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Entry<'a> {
    Input(Player, Change<'a>),
    Op(Op<'a>),
}

/// Yields each entry with the bytes that it was read from, and stops at the first malformed one.
pub(crate) struct Entries<'a>(pub(crate) &'a [u8]);

impl<'a> Iterator for Entries<'a> {
    type Item = (Entry<'a>, &'a [u8]);

    // Most ticks have no entries.
    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.0.is_empty() { None } else { self.read() }
    }
}

impl<'a> Entries<'a> {
    pub(crate) fn are_well_formed(mut self) -> bool {
        self.by_ref().for_each(drop);
        self.0.is_empty()
    }

    #[inline(never)]
    fn read(&mut self) -> Option<(Entry<'a>, &'a [u8])> {
        let mut reader = Reader(self.0);
        let tag = reader.byte()?;
        let player = Player::new(usize::from(tag & PLAYER_BITS));
        let entry = match tag & !PLAYER_BITS {
            kind @ (PATCH | WIDE_PATCH) => {
                let mask = if kind == PATCH { reader.byte()?.into() } else { reader.varint()? };
                let values = reader.take(mask.count_ones().into())?;
                Entry::Input(player, Change::Patch { mask, values })
            }
            REPLACE => {
                let length = reader.byte()?;
                Entry::Input(player, Change::Replace(reader.take(length.into())?))
            }
            _ if tag == OP => {
                let op;
                (op, reader.0) = postcard::take_from_bytes(reader.0).ok()?;
                Entry::Op(op)
            }
            _ => return None,
        };
        let bytes = self.0.split_off(..self.0.len() - reader.0.len())?;
        Some((entry, bytes))
    }
}
