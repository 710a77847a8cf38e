//! How a mesh carries on without some of its members, the host perhaps among them.
//!
//! The host, or the oldest member once the host is lost, proposes who stays. Each of those stops
//! confirming and says how far it got. The proposer adopts the longest log, so that no confirmed
//! tick is taken back, and commits: the others leave on the tick after it. If one of them does not
//! answer, it starts over with a higher ballot. `docs/architecture.md` says why this is safe.

mod backlog;
mod precedents;
mod proposer;

use std::time::Duration;

use self::backlog::{Backlogs, send_backlog};
use self::precedents::{Precedents, are_sound};
use self::proposer::Attempt;
use super::quorum::{MAX_VOTERS, voters};
use crate::context::{Amendment, Context, Network};

use crate::link::message::{Electorate, Message, Promise, Proposal, ToGuest, Vote, Voter};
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
    /// The round, and whether this participant was in the match, when last looked at.
    stay: Option<u8>,
}

impl Election {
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
        self.follow_match(cx);

        let is_member = cx.roster().active_seat(from).is_some()
            || self.learned.iter().flatten().any(|voter| voter.peer == from);
        if !cx.settings.is_mesh() || !cx.is_in_match {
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
                if round == cx.round && is_sound && is_plausible && is_newest {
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
                    && cx.is_frozen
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
        self.follow_match(cx);
        if !cx.settings.is_mesh() || !cx.is_in_match {
            return;
        }
        self.precedents.update(cx);
        self.answer(cx);
        self.host_lost_since = cx.has_lost_host().then(|| self.host_lost_since.unwrap_or(cx.now));
        let trouble =
            if cx.is_decided || cx.seat().is_none() { None } else { self.act(cx, net, has_state) };
        let is_stranded = |trouble| trouble == Some(Trouble::NoMajority);
        if cx.is_host() && is_stranded(trouble) != is_stranded(self.trouble) {
            for peer in cx.peers.iter_mut().filter(|peer| peer.follower.is_some()) {
                peer.link.send(ToGuest::Stranded(is_stranded(trouble)));
            }
        }
        self.trouble = trouble;
    }

    /// Starts afresh with each stay in a match, and learns ballots from the host's records.
    fn follow_match(&mut self, cx: &mut Context) {
        let stay = cx.is_in_match.then_some(cx.round);
        if self.stay != stay {
            *self = Self { stay, highest_seen: self.highest_seen, ..Self::default() };
        }
        if cx.is_in_match && cx.host() == Some(cx.roster().ballot.proposer) {
            cx.ballot = cx.ballot.max(Some(cx.roster().ballot));
        }
        if cx.is_in_match {
            cx.followed = cx.ballot;
        }
        self.promised = self.promised.max(cx.ballot.unwrap_or_default());
        self.highest_seen = self.highest_seen.max(self.promised.number);
    }

    /// Each demand for a new ballot stops the match, so a member who keeps at it is taken out.
    fn may_demand(&self, cx: &mut Context, from: PeerId) -> bool {
        let has_effect = self.attempt.is_some() || cx.is_host() && !self.is_needed;
        let Some(peer) = cx.peers.get_mut(from) else { return false };
        if has_effect && peer.expelled.is_none() {
            peer.demands_paid_until = peer.demands_paid_until.max(cx.now) + DEMAND_INTERVAL;
            if peer.demands_paid_until > cx.now + DEMAND_BURST * DEMAND_INTERVAL {
                peer.expel(LeaveReason::TimedOut);
            }
        }
        peer.expelled.is_none()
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
        (self.promised, self.promised_at, cx.is_frozen) = (ballot, cx.now, true);
        Promise {
            installed: cx.ballot.unwrap_or_default(),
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
        *self = Self {
            promised: ballot,
            highest_seen: self.highest_seen,
            stay: self.stay,
            trouble: self.trouble,
            precedents: std::mem::take(&mut self.precedents),
            offered: self.offered.take().filter(|(proposal, _)| {
                leaving.iter().all(|(peer, _)| *peer != proposal.ballot.proposer)
            }),
            ..Self::default()
        };
        let old_host = cx.host();
        (cx.ballot, cx.followed, cx.is_frozen) = (Some(ballot), Some(ballot), false);
        cx.log.forget_early_runs();
        cx.amendment = Some(Amendment { tick: cx.head() + 1, ballot, leaving });
        self.precedents.on_commit(cx, ballot, precedents);
        if let Some(old_host) = old_host.filter(|&old_host| old_host != ballot.proposer) {
            cx.epoch += 1;
            cx.trusts_host_only &= !cx.is_host();
            // A guest's own wish has no say in a mesh, and must not gain one by a promotion.
            cx.config.mode = None;
            cx.events.push(Event::HostChanged { players: cx.roster().players_of(ballot.proposer) });
            if let Some(peer) = cx.peers.get_mut(old_host) {
                peer.link.download = None;
            }
            if cx.peers.get(old_host).is_some_and(|peer| peer.resigned.is_some()) {
                cx.send(old_host, Message::HostIs(cx.host_address(net)));
            }
        }
    }
}

impl Proposal {
    fn includes(&self, peer: PeerId) -> bool {
        self.members.iter().any(|voter| voter.peer == peer)
    }
}
