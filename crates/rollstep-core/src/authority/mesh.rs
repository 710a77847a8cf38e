//! In a mesh, a tick is confirmed once every seat's input frame for it is here.

use std::time::Duration;

use super::input_frames::{missing_seats, permitted};
use crate::Tick;
use crate::context::Context;
use crate::wire::{Entries, Entry, Op};

/// After waiting this long for a tick that the host has confirmed, ask it for the records.
const PATIENCE: Duration = Duration::from_millis(150);
const ASK_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Assembler {
    entries: Vec<u8>,
    head: Tick,
    behind_since: Duration,
    asking_until: Duration,
}

impl Assembler {
    pub(super) fn confirm(&mut self, cx: &mut Context) -> bool {
        let tick = cx.head() + 1;
        cx.life.confirm_through(cx.head());
        if cx.life.is_frozen() || missing_seats(cx).next().is_some() || !cx.assembles_records() {
            return false;
        }
        self.entries.clear();
        write_amendment(cx, tick, &mut self.entries);
        let mut refused = 0;
        for seat in cx.roster().active().filter(|seat| !cx.is_voted_out(seat.peer)) {
            let input_frame =
                cx.input_frames_of(seat.peer).and_then(|input_frames| input_frames.get(tick));
            if let Some(input_frame) = input_frame.filter(|input_frame| !input_frame.is_empty()) {
                let (bots, is_host) = (cx.roster().bots_of(seat), cx.host() == Some(seat.peer));
                refused += permitted(input_frame, seat, bots, is_host, |_, bytes| {
                    self.entries.extend(bytes)
                });
            }
        }
        cx.stats.refused += refused;
        cx.log.append(&self.entries)
    }

    pub(super) fn tidy(&mut self, cx: &mut Context) {
        let head = cx.head();
        let mut is_overtaken = false;
        for input_frames in cx.peers.iter_mut().filter_map(|peer| peer.input_frames.as_mut()) {
            if input_frames.feed.end() <= head {
                is_overtaken = true;
                input_frames.feed.restart(head + 1);
            }
            input_frames.feed.drop_before(head + 1);
        }
        if head != self.head || cx.host_peer().is_none_or(|host| host.report.head() <= head) {
            (self.head, self.behind_since) = (head, cx.now);
        }
        if is_overtaken || cx.now > self.behind_since + PATIENCE {
            self.asking_until = cx.now + ASK_FOR;
        }
    }

    pub(super) fn is_behind(&self, cx: &Context) -> bool {
        cx.now < self.asking_until
    }
}

fn write_amendment(cx: &Context, tick: Tick, out: &mut Vec<u8>) {
    let Some(amendment) = cx.life.amendment().filter(|amendment| amendment.tick == tick) else {
        return;
    };
    Op::Elected(amendment.ballot).write(out);
    for &(peer, reason) in &amendment.leaving {
        Op::Leave { peer, reason }.write(out);
    }
}

/// Whether `entries` hold just what this host ordered for `tick`, besides input and commands.
pub(crate) fn has_own_host_ops(cx: &Context, tick: Tick, entries: &[u8]) -> bool {
    fn host_ops(entries: &[u8]) -> impl Iterator<Item = &[u8]> {
        Entries(entries)
            .filter(|(entry, _)| !matches!(entry, Entry::Input(..) | Entry::Op(Op::Command { .. })))
            .map(|(_, bytes)| bytes)
    }
    let mut own = Vec::new();
    write_amendment(cx, tick, &mut own);
    own.extend(cx.input_frames.get(tick).unwrap_or_default());
    tick < cx.input_frames.end() && host_ops(&own).eq(host_ops(entries))
}
