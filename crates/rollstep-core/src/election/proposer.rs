//! Leading an election: when to propose whom, and what to make of the answers.

use std::collections::BTreeMap;
use std::time::Duration;

use super::backlog::send_backlog;
use super::quorum::{has_resigned, is_quorum, lacks_only_restarted, voters};
use super::{Election, Trouble, precedents};
use crate::context::{Context, Network};
use crate::link::message::{Electorate, Promise, Proposal, Vote, Voter};
use crate::wire::Ballot;
use crate::{LeaveReason, PeerId};

const RETRY: Duration = Duration::from_millis(400);

pub(super) struct Attempt {
    pub(super) proposal: Proposal,
    pub(super) promises: BTreeMap<PeerId, Promise>,
    since: Duration,
}

impl Election {
    pub(super) fn act(
        &mut self,
        cx: &mut Context,
        net: &dyn Network,
        has_state: bool,
    ) -> Option<Trouble> {
        let is_denounced = cx.peers.iter().any(|peer| peer.denounced().is_some());
        let must_lead = if cx.is_host() {
            let lacks_somebody = cx
                .roster()
                .active()
                .any(|seat| cx.is_gone(seat.peer) && !cx.is_voted_out(seat.peer));
            lacks_somebody || is_denounced || self.is_needed || cx.life.is_frozen()
        } else {
            cx.has_lost_host()
        };
        if !must_lead {
            (self.attempt, self.was_outvoted) = (None, false);
            if cx.life.is_frozen()
                && cx.host() != Some(self.promised.proposer)
                && cx.now >= self.not_before
            {
                self.not_before = cx.now + RETRY;
                cx.tell_host(Vote::Stuck(self.promised));
            }
            return self.is_deposed(cx).then_some(Trouble::NoMajority);
        }
        self.review_attempt(cx, net);
        let Some(members) = self.stayers(cx) else {
            (self.attempt, self.learned) = (None, None);
            self.holdouts.clear();
            return Some(Trouble::NoMajority);
        };
        // There is no tick after the last for anybody to leave on.
        if cx.is_host()
            && cx.log.head().is_last()
            && !cx.life.is_frozen()
            && !self.is_needed
            && self.precedents.list().is_empty()
        {
            return None;
        }
        let has_settled = cx.is_host()
            && !cx.life.is_frozen()
            && !self.is_needed
            && members.len() == voters(cx).len();
        if self.attempt.is_none()
            && !has_settled
            && has_state
            && cx.now >= self.not_before
            && self.is_my_turn(cx, &members)
        {
            self.propose(cx, members);
            self.review_attempt(cx, net);
        }
        Some(if self.was_outvoted { Trouble::NoMajority } else { Trouble::Electing })
    }

    /// Whether somebody says that the match has gone on elsewhere, and no quorum is left here.
    pub(super) fn is_deposed(&self, cx: &Context) -> bool {
        cx.peers.iter().any(|peer| peer.denounced().is_some()) && self.stayers(cx).is_none()
    }

    /// Who would stay, if they are enough.
    fn stayers(&self, cx: &Context) -> Option<Vec<Voter>> {
        let voters = self.learned.clone().unwrap_or_else(|| voters(cx));
        let ballot = cx.life.ballot()?;
        let is_out = |id| {
            self.holdouts.contains(&id)
                || cx.peers.get(id).is_some_and(|peer| peer.denounced().is_some())
        };
        // Kicking several at once could cost the majority that kicking them in turn keeps.
        let is_kicked = |id| cx.gone(id) == Some(LeaveReason::Kicked);
        let first_kicked = voters.iter().map(|voter| voter.peer).find(|&id| is_kicked(id));
        let can_vote = |id| {
            cx.peers
                .get(id)
                .is_some_and(|peer| !peer.has_said_goodbye() && peer.silence() < cx.doubt())
        };
        let stays = |id| {
            !is_out(id)
                && (!cx.is_gone(id) || is_kicked(id) && Some(id) != first_kicked && can_vote(id))
        };
        let are_enough =
            is_quorum(&voters, ballot.proposer, stays, |id| has_resigned(cx, id, ballot))
                || lacks_only_restarted(cx, &voters, ballot, stays);
        are_enough.then(|| voters.iter().copied().filter(|voter| stays(voter.peer)).collect())
    }

    /// Members propose in order of age, each a while after the one before.
    fn is_my_turn(&self, cx: &Context, members: &[Voter]) -> bool {
        let Some(lost_since) = self.host_lost_since else { return true };
        let leader = self.promised.proposer;
        if leader != cx.me
            && !cx.is_gone(leader)
            && cx.now < self.promised_at + 2 * cx.settings.timeout
        {
            return false;
        }
        let is_heard = |voter: &&Voter| {
            cx.peers.get(voter.peer).is_some_and(|peer| peer.silence() < cx.doubt())
        };
        let elders =
            members.iter().take_while(|voter| voter.peer != cx.me).filter(is_heard).count();
        cx.now >= lost_since + cx.doubt() * elders as u32
    }

    fn propose(&mut self, cx: &mut Context, members: Vec<Voter>) {
        self.highest_seen = self.highest_seen.saturating_add(1);
        let proposal =
            Proposal { ballot: Ballot { number: self.highest_seen, proposer: cx.me }, members };
        tracing::debug!(?proposal, "proposing");
        for voter in &proposal.members {
            cx.send(
                voter.peer,
                Vote::Propose {
                    round: cx.life.round(),
                    head: cx.head(),
                    proposal: proposal.clone(),
                },
            );
        }
        let promises = BTreeMap::from([(cx.me, self.promise(cx, proposal.ballot))]);

        self.attempt = Some(Attempt { proposal, promises, since: cx.now });
        self.not_before = cx.now + RETRY;
    }

    fn review_attempt(&mut self, cx: &mut Context, net: &dyn Network) {
        let Some(attempt) = self.attempt.take() else { return };
        let members = attempt.proposal.members.iter().map(|voter| voter.peer);
        let silent: Vec<_> = members.filter(|peer| !attempt.promises.contains_key(peer)).collect();
        let has_failed = |&id: &PeerId| {
            cx.is_gone(id) || cx.peers.get(id).is_some_and(|peer| peer.denounced().is_some())
        };
        // Somebody whom a newer election has removed will never answer. A host votes in no
        // election but its own, so to a host such news is a lie.
        let newer =
            attempt.promises.values().filter(|promise| Some(promise.installed) > cx.life.ballot());
        let news = newer.max_by_key(|promise| promise.installed).filter(|promise| {
            !cx.is_host()
                && promise.has_voter(cx.me)
                && !silent.iter().all(|&peer| promise.has_voter(peer))
        });
        if silent.is_empty() {
            self.decide(cx, net, &attempt);
        } else if let Some(promise) = news {
            self.learned = Some(promise.voters.clone());
        } else if cx.now > attempt.since + cx.settings.timeout {
            self.holdouts.extend(silent);
        } else if !silent.iter().any(has_failed) {
            self.attempt = Some(attempt);
        }
    }

    fn decide(
        &mut self,
        cx: &mut Context,
        net: &dyn Network,
        Attempt { proposal, promises, .. }: &Attempt,
    ) {
        let ballot = proposal.ballot;
        let rank = |(peer, promise): &(&PeerId, &Promise)| {
            (promise.installed, promise.head, **peer == cx.me)
        };
        let Some((&source, best)) = promises.iter().max_by_key(rank) else { return };
        let (known, mut best) = (voters(cx), best.clone());
        if source != cx.me && cx.is_host() {
            if !self.backlogs.is_credible(cx, source, ballot, &best)
                || !self.backlogs.adopt(cx, source, ballot, best.head)
            {
                return self.holdouts.push(source);
            }
            // With those records a host knows the members, and need not take anybody's word.
            best.voters = voters(cx);
        }

        let is_astray = |(peer, promise): &(&PeerId, &Promise)| {
            !best.has_voter(**peer) || promise.head > best.head
        };
        let is_overlooked =
            |voter: &Voter| !proposal.includes(voter.peer) && !cx.is_gone(voter.peer);
        let is_news = self.learned.as_ref() != Some(&best.voters) && best.voters != known;
        let astray: Vec<_> = promises.iter().filter(is_astray).map(|(peer, _)| *peer).collect();
        self.was_outvoted = astray.contains(&cx.me);
        if !astray.is_empty() || is_news && best.voters.iter().any(is_overlooked) {
            self.holdouts.extend(astray.into_iter().filter(|&peer| peer != cx.me));
            self.learned = Some(best.voters.clone()).filter(|_| !self.was_outvoted);
            return;
        }
        let stays = |peer| proposal.includes(peer);
        let is_won = |old: &Electorate| is_quorum(&old.voters, old.host, stays, |_| false);
        let mut electorates = precedents::binding(cx, promises, &best);
        // Where only restarts stand in the way, no quorum is left that could elect anybody else.
        electorates.retain(|old| {
            is_won(old) || !lacks_only_restarted(cx, &old.voters, best.installed, stays)
        });
        self.was_outvoted = !electorates.iter().all(is_won);
        if self.was_outvoted {
            tracing::debug!(?promises, "outvoted");
            return self.holdouts.clear();
        }
        // Nobody can have confirmed a tick without this member's input frame.
        let is_possible = best.head <= cx.head().max(cx.input_frames.end() - 1);
        if !is_possible || !self.backlogs.adopt(cx, source, ballot, best.head) {
            return self.holdouts.push(source);
        }
        let out =
            cx.roster().active().map(|seat| seat.peer).filter(|&peer| !proposal.includes(peer));
        let leaving: Vec<_> =
            out.map(|peer| (peer, cx.gone(peer).unwrap_or(LeaveReason::TimedOut))).collect();
        for (&peer, promise) in promises.iter().filter(|(peer, _)| **peer != ballot.proposer) {
            send_backlog(cx, peer, ballot, promise.head);
            cx.send(
                peer,
                Vote::Commit {
                    ballot,
                    head: best.head,
                    leaving: leaving.clone(),
                    precedents: electorates.clone(),
                },
            );
        }
        self.install(cx, net, ballot, leaving, electorates);
    }
}

impl Promise {
    fn has_voter(&self, peer: PeerId) -> bool {
        self.voters.iter().any(|voter| voter.peer == peer)
    }
}
