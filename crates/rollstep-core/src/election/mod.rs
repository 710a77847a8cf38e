//! How a mesh carries on without some of its members, the host perhaps among them.
//!
//! The host, or the oldest member once the host is lost, proposes who stays. Each of those stops
//! confirming and says how far it got. The proposer adopts the longest log, so that no confirmed
//! tick is taken back, and commits: the others leave on the tick after it. If one of them does not
//! answer, it starts over with a higher ballot. `docs/architecture.md` says why this is safe.

mod backlog;
mod precedents;
mod proposer;
mod quorum;

use std::collections::BTreeMap;
use std::time::Duration;

use self::backlog::{Backlogs, send_backlog};
use self::precedents::{Precedents, are_sound};
use self::proposer::Attempt;
pub(crate) use self::quorum::is_head_backed;
use self::quorum::{MAX_VOTERS, voters};
use crate::context::{Context, Network};
use crate::lifecycle::Amendment;
use crate::link::message::{Electorate, Message, Promise, Proposal, Vote, Voter};
use crate::rate_limit::RateLimit;
use crate::wire::Ballot;
use crate::{Event, LeaveReason, PeerId, Tick};

/// Bounds how far one message can push the ballot numbers.
const MAX_BALLOT_STEP: u64 = 1 << 20;
/// A member may demand so many new ballots, and then one per `DEMAND_INTERVAL`.
const DEMAND_BURST: u32 = 8;
const DEMAND_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Trouble {
    Electing,
    NoMajority,
}

#[derive(Default)]
pub(crate) struct Election {
    /// No lower ballot is accepted. While this is above the installed one, nothing is confirmed.
    promised: Ballot,
    promised_at: Duration,
    highest_seen: u64,
    precedents: Precedents,
    /// The newest proposal that can't be agreed to yet, and its proposer's last confirmed tick.
    offered: Option<(Proposal, Tick)>,
    backlogs: Backlogs,
    attempt: Option<Attempt>,

    /// The members according to a longer log than ours.
    learned: Option<Vec<Voter>>,
    /// Those who are heard but did not agree.
    holdouts: Vec<PeerId>,
    /// A member waits for a ballot that will never be committed.
    is_needed: bool,
    was_outvoted: bool,
    not_before: Duration,
    host_lost_since: Option<Duration>,
    trouble: Option<Trouble>,
    /// How many new ballots each peer has demanded of late.
    demands: BTreeMap<PeerId, RateLimit>,
}

impl Election {
    /// The state to go on with once a stay in a match or an election is over.
    pub(crate) fn afresh(&mut self, cx: &Context) -> Self {
        let mut demands = std::mem::take(&mut self.demands);
        demands.retain(|&peer, _| cx.peers.get(peer).is_some());
        Self { highest_seen: self.highest_seen, demands, ..Self::default() }
    }

    #[cfg(any(test, fuzzing))]
    pub(crate) fn promised(&self) -> Ballot {
        self.promised
    }

    pub(crate) fn trouble(&self) -> Option<Trouble> {
        self.trouble
    }

    /// Whether no election is open, and the last one can't be overturned.
    pub(crate) fn is_settled(&self) -> bool {
        self.trouble.is_none() && self.precedents.list().is_empty()
    }

    pub(crate) fn on_vote(
        &mut self,
        cx: &mut Context,
        net: &dyn Network,
        from: PeerId,
        vote: Vote,
    ) {
        self.follow_records(cx);
        let is_member = cx.roster().active_seat(from).is_some()
            || self.learned.iter().flatten().any(|voter| voter.peer == from);
        if !cx.settings.is_mesh() || !cx.life.is_in_match() {
            return;
        }
        if !is_member && cx.host() != Some(from) {
            // An election may have voided its joining, and then nobody has told it.
            if matches!(vote, Vote::Propose { head, .. } if head < cx.head()) && self.is_settled() {
                cx.send(from, Message::Dropped { tick: cx.head(), host: cx.host_address(net) });
            }
            return;
        }
        match vote {
            Vote::Propose { round, head, proposal } => {
                let is_sound =
                    proposal.ballot.proposer == from && proposal.members.len() <= MAX_VOTERS;
                let is_newest = self
                    .offered
                    .as_ref()
                    .is_none_or(|(old, _)| old.ballot < proposal.ballot || cx.host() == Some(from));
                // Another member may have driven the host's numbers up.
                let is_plausible = self.see(proposal.ballot) || cx.host() == Some(from);
                if round == cx.life.round() && is_sound && is_plausible && is_newest {
                    self.offered = Some((proposal, head));
                    self.answer(cx);
                }
            }
            Vote::Backlog(ballot, run) => self.backlogs.add(from, ballot, run),
            Vote::Promise(ballot, promise) => {
                let is_sound = promise.voters.len() <= MAX_VOTERS && are_sound(&promise.precedents);
                if let Some(attempt) = &mut self.attempt
                    && attempt.proposal.ballot == ballot
                    && is_sound
                    && attempt.proposal.includes(from)
                {
                    attempt.promises.insert(from, promise);
                }
            }
            Vote::Commit { ballot, head, leaving, precedents }
                if ballot.proposer == from && are_sound(&precedents) =>
            {
                if ballot < self.promised {
                    cx.send(from, Vote::Stuck(self.promised));
                } else if ballot == self.promised
                    && cx.life.is_frozen()
                    && self.backlogs.adopt(cx, from, ballot, head)
                {
                    self.install(cx, net, ballot, leaving, precedents);
                }
            }
            Vote::Commit { .. } => cx.stats.refused += 1,
            Vote::Installed(ballot) => self.precedents.on_installed(from, ballot),
            Vote::Stuck(ballot) => {
                if ballot > self.promised && self.may_demand(cx, from) && self.see(ballot) {
                    (self.is_needed, self.attempt) = (cx.is_host(), None);
                }
            }
        }
    }

    pub(crate) fn update(&mut self, cx: &mut Context, net: &dyn Network, has_state: bool) {
        self.follow_records(cx);
        if !cx.settings.is_mesh() || !cx.life.is_in_match() {
            return;
        }
        self.precedents.update(cx);
        self.answer(cx);
        self.host_lost_since = cx.has_lost_host().then(|| self.host_lost_since.unwrap_or(cx.now));
        self.trouble = match cx.seat() {
            None => None,
            Some(_) if cx.life.is_decided() => self.is_deposed(cx).then_some(Trouble::NoMajority),
            Some(_) => self.act(cx, net, has_state),
        };
    }

    /// Learns ballots from the host's records.
    fn follow_records(&mut self, cx: &mut Context) {
        if cx.life.is_in_match() {
            cx.life.follow(cx.roster().ballot);
        }
        self.promised = self.promised.max(cx.life.ballot().unwrap_or_default());
        self.highest_seen = self.highest_seen.max(self.promised.number);
    }

    /// Each demand for a new ballot stops the match, so a member who keeps at it is taken out.
    fn may_demand(&mut self, cx: &mut Context, from: PeerId) -> bool {
        let has_effect = self.attempt.is_some() || cx.is_host() && !self.is_needed;
        let Some(peer) = cx.peers.get_mut(from) else { return false };
        if has_effect && !peer.is_expelled() {
            let demands = self.demands.entry(from).or_default();
            demands.charge(cx.now, DEMAND_INTERVAL);
            if !demands.allows(cx.now, DEMAND_BURST * DEMAND_INTERVAL) {
                peer.expel(LeaveReason::TimedOut);
            }
        }
        !peer.is_expelled()
    }

    fn see(&mut self, ballot: Ballot) -> bool {
        let is_plausible = ballot.number < self.highest_seen.saturating_add(MAX_BALLOT_STEP);
        if is_plausible {
            self.highest_seen = self.highest_seen.max(ballot.number);
        }
        is_plausible
    }

    /// Agrees to the offered proposal if it is the host's, or the host seems lost here too.
    fn answer(&mut self, cx: &mut Context) {
        let doubts_host = !cx.is_host()
            && cx.host_peer().is_none_or(|host| host.gone(cx.settings.timeout / 2).is_some());
        let Some((proposal, head)) = self.offered.take_if(|(proposal, _)| {
            let proposer = proposal.ballot.proposer;
            let is_leader = cx.host() == Some(proposer) || self.promised.proposer == proposer;
            (is_leader || doubts_host) && !cx.is_voted_out(proposer)
        }) else {
            return;
        };
        let ballot = proposal.ballot;
        if ballot <= self.promised {
            return cx.send(ballot.proposer, Vote::Stuck(self.promised));
        }
        self.attempt = None;
        send_backlog(cx, ballot.proposer, ballot, head);
        let promise = self.promise(cx, ballot);
        cx.send(ballot.proposer, Vote::Promise(ballot, promise));
    }

    fn promise(&mut self, cx: &mut Context, ballot: Ballot) -> Promise {
        (self.promised, self.promised_at) = (ballot, cx.now);
        cx.life.promise();
        Promise {
            installed: cx.life.ballot().unwrap_or_default(),
            head: cx.head(),
            voters: voters(cx),
            precedents: self.precedents.list().to_vec(),
        }
    }

    fn install(
        &mut self,
        cx: &mut Context,
        net: &dyn Network,
        ballot: Ballot,
        leaving: Vec<(PeerId, LeaveReason)>,
        precedents: Vec<Electorate>,
    ) {
        tracing::debug!(?ballot, ?leaving, head = %cx.head(), "elected");
        let is_staying = |(proposal, _): &(Proposal, Tick)| {
            leaving.iter().all(|(peer, _)| *peer != proposal.ballot.proposer)
        };
        *self = Self {
            promised: ballot,
            trouble: self.trouble,
            precedents: std::mem::take(&mut self.precedents),
            offered: self.offered.take().filter(is_staying),
            ..self.afresh(cx)
        };
        let old_host = cx.host();
        let (tick, out): (_, Vec<_>) =
            (cx.head() + 1, leaving.iter().map(|(peer, _)| *peer).collect());
        cx.life.install(Amendment { tick, ballot, leaving });
        cx.log.forget_early_runs();
        self.precedents.on_commit(cx, ballot, precedents);
        if let Some(old_host) = old_host.filter(|&old_host| old_host != ballot.proposer) {
            cx.events.push(Event::HostChanged { players: cx.roster().players_of(ballot.proposer) });
            if let Some(peer) = cx.peers.get_mut(old_host) {
                peer.link.download = None;
            }
            if cx.peers.get(old_host).is_some_and(|peer| peer.has_said_goodbye()) {
                cx.send(old_host, Message::HostIs(cx.host_address(net)));
            }
        }
        // The record that removes them may wait for another election, or never come after the last tick.
        if cx.is_host() || cx.log.head().is_last() {
            for peer in out {
                cx.send(peer, Message::Dropped { tick, host: cx.host_address(net) });
            }
        }
    }
}

impl Proposal {
    fn includes(&self, peer: PeerId) -> bool {
        self.members.iter().any(|voter| voter.peer == peer)
    }
}
