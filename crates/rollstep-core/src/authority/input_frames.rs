//! Other machines' input frames: taking them in, and what each may say.

use std::time::Duration;

use crate::context::Context;
use crate::limits::{
    COMMANDS_PER_TICK, MAX_INLINE_COMMAND, MAX_INPUT_BYTES, MAX_INPUT_FRAME,
    MAX_WAITING_INPUT_BYTES, MAX_WAITING_INPUT_FRAMES,
};
use crate::record::Seat;
use crate::wire::{Change, Entries, Entry, Op, Run};
use crate::{PeerId, Players};

pub(crate) fn accept_input_frames(cx: &mut Context, from: PeerId, run: Run<'_>) {
    // The sender may be a lead ahead of us in confirming, and another in scheduling.
    let limit = cx.head() + 2 * cx.settings.max_lead();
    let Some(input_frames) = cx.peers.get_mut(from).and_then(|peer| peer.input_frames.as_mut())
    else {
        return;
    };
    let feed = &mut input_frames.feed;
    if run.first > limit.max(feed.end()) {
        cx.stats.refused += 1;
        return;
    }
    input_frames.reorder.accept(run, feed.end(), |input_frame| {
        let is_due = feed.end() <= limit
            && feed.end().since(feed.first()) < MAX_WAITING_INPUT_FRAMES
            && feed.size() < MAX_WAITING_INPUT_BYTES;
        if is_due {
            feed.push(if input_frame.len() <= MAX_INPUT_FRAME { input_frame } else { &[] });
        }
        is_due
    });
}

/// Calls `take` with the entries of an input frame that `seat` is entitled to, if it plays these
/// `bots`. Returns how many it refused.
pub(super) fn permitted<'a>(
    input_frame: &'a [u8],
    seat: &Seat,
    bots: Players,
    is_host: bool,
    mut take: impl FnMut(Entry<'a>, &'a [u8]),
) -> u64 {
    let (mut unheard, mut commands, mut refused) = (seat.players | bots, 0, 0);
    let mut entries = Entries(input_frame);
    for (entry, bytes) in entries.by_ref() {
        let is_permitted = match entry {
            Entry::Input(_, Change::Replace(input)) if input.len() > MAX_INPUT_BYTES => false,
            // A mesh's host makes a bot's input until it has confirmed that the bot is gone.
            Entry::Input(player, _) if is_host && !(seat.players | bots).contains(player) => {
                continue;
            }
            Entry::Input(player, _) => {
                let is_first = unheard.contains(player);
                unheard = unheard - player.into();
                is_first
            }
            Entry::Op(Op::Command { id, body, .. }) => {
                commands += 1;
                id.seat == seat.id
                    && body.len() <= MAX_INLINE_COMMAND
                    && commands <= COMMANDS_PER_TICK
            }
            Entry::Op(Op::Elected(_)) => false,
            Entry::Op(_) => is_host,
        };
        if is_permitted {
            take(entry, bytes);
        } else {
            refused += 1;
        }
    }
    refused + u64::from(!entries.0.is_empty())
}

/// The seats whose input frames the next tick needs and does not have.
pub(super) fn missing_seats(cx: &Context) -> impl Iterator<Item = &Seat> {
    let tick = cx.head() + 1;
    cx.roster().active().filter(move |seat| {
        seat.first_input <= tick
            && cx.input_frames_of(seat.peer).is_none_or(|input_frames| input_frames.end() <= tick)
            && !cx.is_voted_out(seat.peer)
    })
}

/// Whose input the next tick is known to be waiting for.
pub(crate) fn missing_players(cx: &Context) -> Players {
    if cx.is_host() || cx.settings.is_mesh() && cx.seat().is_some() {
        missing_seats(cx).flat_map(|seat| seat.players).collect()
    } else {
        Players::NONE
    }
}

/// Counts the time for which a peer answers and yet withholds the input frame that everybody waits for.
pub(super) fn note_blocking(cx: &mut Context, has_moved: bool) {
    let (next, doubt) = (cx.head() + 1, cx.doubt());
    let is_waiting = !has_moved
        && !cx.life.is_frozen()
        && cx.input_frames.end() > next
        && !cx.log.head().is_last();
    for peer in cx.peers.iter_mut() {
        let is_heard = peer.silence() < doubt;
        let Some(frames) = &mut peer.input_frames else { continue };
        if is_waiting && is_heard && frames.feed.end() <= next {
            frames.blocking += cx.elapsed.min(doubt);
        } else {
            frames.blocking = Duration::ZERO;
        }
    }
}
