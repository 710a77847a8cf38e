//! The sets of members from before an election. Each binds later elections too, until a quorum of it
//! has followed the commit: before that, such a quorum could elect somebody else without knowing of it.

use std::collections::BTreeMap;

use super::quorum::{MAX_VOTERS, has_resigned, is_quorum, voters};
use crate::PeerId;
use crate::context::Context;
use crate::link::message::{Electorate, Promise, Vote};
use crate::wire::Ballot;

/// Each has fewer voters or another host than the one before.
const MOST_PRECEDENTS: usize = 4 * MAX_VOTERS;

#[derive(Default)]
pub(super) struct Precedents {
    electorates: Vec<Electorate>,
    /// The last commit that each member has followed.
    installed: BTreeMap<PeerId, Ballot>,
}

impl Precedents {
    pub(super) fn list(&self) -> &[Electorate] {
        &self.electorates
    }

    pub(super) fn on_commit(
        &mut self,
        cx: &mut Context,
        ballot: Ballot,
        electorates: Vec<Electorate>,
    ) {
        self.electorates = electorates;
        self.installed.retain(|_, installed| *installed >= ballot);
        self.installed.extend([(cx.me, ballot), (ballot.proposer, ballot)]);
        voters(cx).iter().for_each(|voter| cx.send(voter.peer, Vote::Installed(ballot)));
    }

    pub(super) fn on_installed(&mut self, from: PeerId, ballot: Ballot) {
        self.installed.insert(from, ballot);
    }

    pub(super) fn update(&mut self, cx: &Context) {
        let ballot = cx.life.ballot().unwrap_or_default();
        let has_followed = |peer| self.installed.get(&peer) == Some(&ballot);
        self.electorates.retain(|old| !is_superseded(cx, old, ballot, has_followed));
        count_out_resigned(cx, &mut self.electorates, ballot);
    }
}

/// The sets of members in which an election that builds on `best` needs a quorum.
pub(super) fn binding(
    cx: &Context,
    promises: &BTreeMap<PeerId, Promise>,
    best: &Promise,
) -> Vec<Electorate> {
    let ballot = best.installed;
    let has_followed = |peer| {
        peer == ballot.proposer
            || promises.get(&peer).is_some_and(|promise| promise.installed == ballot)
    };
    // The last leader knows best. Without it everybody's count, since a newcomer knows of none.
    let knows = |(peer, promise): &(&PeerId, &Promise)| {
        promise.installed == ballot
            && (**peer == ballot.proposer || !promises.contains_key(&ballot.proposer))
    };
    let named = promises.iter().filter(knows).flat_map(|(_, promise)| &promise.precedents);
    let mut binding = vec![Electorate { host: ballot.proposer, voters: best.voters.clone() }];
    for old in named.filter(|old| !is_superseded(cx, old, ballot, has_followed)) {
        if !binding.contains(old) && binding.len() < MOST_PRECEDENTS {
            binding.push(old.clone());
        }
    }
    count_out_resigned(cx, &mut binding, ballot);
    binding
}

pub(super) fn are_sound(electorates: &[Electorate]) -> bool {
    electorates.len() <= MOST_PRECEDENTS
        && electorates.iter().all(|old| old.voters.len() <= MAX_VOTERS)
}

fn is_superseded(
    cx: &Context,
    old: &Electorate,
    ballot: Ballot,
    has_followed: impl Fn(PeerId) -> bool,
) -> bool {
    is_quorum(&old.voters, old.host, has_followed, |peer| has_resigned(cx, peer, ballot))
}

/// Removes the voters who have resigned. That a voter has resigned is only known until its
/// connection closes or it gets a new seat, and a precedent may have to last longer.
fn count_out_resigned(cx: &Context, electorates: &mut [Electorate], ballot: Ballot) {
    for electorate in electorates {
        electorate.voters.retain(|voter| !has_resigned(cx, voter.peer, ballot));
    }
}
