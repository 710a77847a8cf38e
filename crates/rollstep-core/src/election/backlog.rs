//! The confirmed records that members hand each other during an election.

use std::collections::BTreeMap;

use crate::authority::has_own_host_ops;
use crate::context::Context;
use crate::link::message::{OwnedRun, Promise, Vote};
use crate::wire::{Ballot, Run};
use crate::{PeerId, Tick};

const BACKLOG_RUN: usize = 32 << 10;
const MAX_BACKLOG: usize = 8 << 20;
const MOST_RUNS: usize = 1024;

/// What each member has sent for its latest ballot.
#[derive(Default)]
pub(super) struct Backlogs(BTreeMap<PeerId, (Ballot, Vec<OwnedRun>)>);

impl Backlogs {
    pub(super) fn add(&mut self, from: PeerId, ballot: Ballot, run: OwnedRun) {
        let (of, runs) = self.0.entry(from).or_default();
        if std::mem::replace(of, ballot) != ballot {
            runs.clear();
        }
        if runs.len() < MOST_RUNS && runs.iter().map(OwnedRun::size).sum::<usize>() < MAX_BACKLOG {
            runs.push(run);
        }
    }

    /// A host knows what it ordered, so a guest can't slip orders into the records that it hands over.
    pub(super) fn is_credible(
        &self,
        cx: &Context,
        from: PeerId,
        ballot: Ballot,
        promise: &Promise,
    ) -> bool {
        Some(promise.installed) <= cx.life.ballot()
            && self.runs(from, ballot).all(|run| {
                run.first > cx.head()
                    && run.end <= cx.input_frames.end()
                    && run
                        .items_from(run.first)
                        .zip(run.first.through(run.end))
                        .all(|(entries, tick)| has_own_host_ops(cx, tick, entries))
            })
    }

    /// Confirms the records that `from` sent ahead. Returns whether the log now ends at `head`.
    pub(super) fn adopt(&self, cx: &mut Context, from: PeerId, ballot: Ballot, head: Tick) -> bool {
        // Closing the gap before those would confirm ticks that the election has not seen.
        cx.log.forget_early_runs();
        for run in self.runs(from, ballot).filter(|run| run.end <= head + 1) {
            cx.log.accept(run);
        }
        cx.head() == head
    }

    fn runs(&self, from: PeerId, ballot: Ballot) -> impl Iterator<Item = Run<'_>> {
        let backlog = self.0.get(&from).filter(|(of, _)| *of == ballot);
        backlog.into_iter().flat_map(|(_, runs)| runs).filter_map(OwnedRun::run)
    }
}

/// Sends the confirmed records after `head`.
pub(super) fn send_backlog(cx: &mut Context, to: PeerId, ballot: Ballot, head: Tick) {
    let (mut from, mut scratch) = (head + 1, Vec::new());
    while cx.log.feed().get(from).is_some() {
        let count = cx.log.feed().count_fitting(from.through(cx.head()), BACKLOG_RUN).max(1);
        let run = OwnedRun::new(cx.log.feed().run(from, from + count, &mut scratch));
        cx.send(to, Vote::Backlog(ballot, run));
        from = from + count;
    }
}
