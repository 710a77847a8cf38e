//! All that the host keeps of one peer, and its way into a seat and out of it.

use std::time::Duration;

use super::account::Account;
use super::repair::PeerRepair;
use crate::authority::HostOps;
use crate::context::{Context, Network};
use crate::limits::MAX_BACKLOG_BYTES;
use crate::link::message::{Application, Message, ToGuest};
use crate::rate_limit::RateLimit;
use crate::record::{Roster, Seat};
use crate::replication::Follower;
use crate::roster::STRANGERS_STAY;
use crate::wire::Op;
use crate::{CommandId, Error, LeaveReason, PeerId, Players, Refusal, Tick};

/// Time for a refusal to get through before the connection is closed.
const LAST_WORD: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Stage {
    /// Has not been admitted, or has lost its place.
    #[default]
    Outside,
    /// Came after the end.
    AwaitingRematch,
    /// Needs a state.
    Waiting,
    Loading {
        tick: Tick,
        deadline: Duration,
    },
    /// Has caught up, and needs a seat. Transfers up to this one may hold bodies of confirmed ticks.
    Ready {
        last_transfer: u64,
    },
    /// Its seat is ordered, and not confirmed yet.
    Seating,
    /// Plays or watches.
    In,
    /// Its leaving is ordered.
    Leaving,
    /// Left for good after the last tick, so no record vacates its seat.
    Gone,
}

/// What a guest has been sent since its last state.
pub(super) struct Following {
    pub(super) follower: Follower,
    pub(super) repair: PeerRepair,
    pub(super) was_sent_final: bool,
    pub(super) has_finished: bool,
}

impl Following {
    pub(super) fn new(follower: Follower) -> Self {
        let repair = PeerRepair::default();
        Self { follower, repair, was_sent_final: false, has_finished: false }
    }
}

/// What a guest may still ask of the host. Applying again does not renew it.
#[derive(Default)]
pub(super) struct Budgets {
    pub(super) states: RateLimit,
    pub(super) repairs: RateLimit,
    pub(super) bodies: RateLimit,
}

#[derive(Default)]
pub(super) struct Guest {
    pub(super) id: PeerId,
    /// It waits here until the sender's old seat is vacated.
    pub(super) application: Option<Application>,
    /// For how many players it was admitted over this connection.
    pub(super) admitted_players: Option<usize>,
    pub(super) stage: Stage,
    pub(super) players: Players,
    /// Its input frames up to here may still be on their way from an earlier seat.
    pub(super) last_input: Tick,
    /// By this tick it was out of any seat that it had before.
    pub(super) admitted: Tick,
    /// Whether it had a seat when last looked at.
    pub(super) was_seated: bool,
    pub(super) following: Option<Following>,
    /// The first of its commands whose outcome it has asked for and not been told.
    pub(super) next_outcome: Option<CommandId>,
    pub(super) budgets: Budgets,
    /// Counts the views that it has been sent to start from.
    pub(super) stay: u8,
    pub(super) account: Account,
    /// It has been told who is there, and needs only the changes.
    pub(super) is_informed: bool,
    /// It and the others have been told where each other are.
    pub(super) is_introduced: bool,
}

impl Guest {
    pub(super) fn new(id: PeerId) -> Self {
        Self { id, ..Self::default() }
    }

    /// Somebody whom an earlier host let in, and who may come back.
    pub(super) fn remembered(seat: &Seat, roster: &Roster) -> Self {
        let account = Account::with_profiles(roster.profiles_of(seat.players));
        Self { account, ..Self::new(seat.peer) }
    }

    /// Such a one who is still a member.
    pub(super) fn inherited(seat: &Seat, roster: &Roster) -> Self {
        Self {
            stage: Stage::In,
            players: seat.players,
            was_seated: true,
            following: Some(Following::new(Follower::new(Tick::new(0), None))),
            is_introduced: true,
            ..Self::remembered(seat, roster)
        }
    }

    pub(super) fn for_rematch(self) -> Self {
        let stays = self.has_place() && !matches!(self.stage, Stage::Leaving | Stage::Gone);
        let Self { id, application, admitted_players, players, last_input, budgets, .. } = self;
        Self {
            account: self.account,
            stay: self.stay,
            is_informed: self.is_informed,
            is_introduced: self.is_introduced,
            application,
            admitted_players,
            stage: if stays { Stage::Waiting } else { Stage::Outside },
            players: if stays { players } else { Players::NONE },
            last_input,
            budgets: Budgets { states: RateLimit::default(), ..budgets },
            ..Self::new(id)
        }
    }

    pub(super) fn has_place(&self) -> bool {
        self.stage != Stage::Outside
    }

    pub(super) fn is_spectator(&self) -> bool {
        self.has_place() && self.stage != Stage::Gone && self.players.is_empty()
    }

    pub(super) fn lose_place(&mut self) {
        (self.stage, self.players, self.was_seated) = (Stage::Outside, Players::NONE, false);
        self.account.is_ready = false;
    }

    pub(super) fn on_connection_ended(&mut self) {
        (self.following, self.admitted_players, self.budgets) = Default::default();
    }

    pub(super) fn on_ready(&mut self, cx: &Context, loaded: Tick) {
        if matches!(self.stage, Stage::Loading { tick, .. } if tick == loaded) {
            let needs_seat = !self.was_seated && !self.players.is_empty();
            let last_transfer = cx.peers.get(self.id).map_or(0, |peer| peer.link.uploads.last());
            self.stage = if needs_seat { Stage::Ready { last_transfer } } else { Stage::In };
        }
    }

    /// Whether it has a seat, or is about to get one.
    pub(super) fn is_player(&self, cx: &Context) -> bool {
        cx.roster().active_seat(self.id).is_some()
            || matches!(self.stage, Stage::Ready { .. } | Stage::Seating)
    }

    pub(super) fn on_resync(&mut self) {
        if self.stage == Stage::In {
            self.stage = Stage::Waiting;
        }
    }

    /// Whether it has a seat in the first tick, and is still loading.
    pub(super) fn delays_start(&self, cx: &Context) -> bool {
        self.was_seated
            && !matches!(self.stage, Stage::In | Stage::Leaving)
            && !cx.is_gone(self.id)
            && !cx.is_voted_out(self.id)
    }

    /// Follows its seat in the records, and starts to remove it if it has gone or fallen behind.
    pub(super) fn watch(&mut self, cx: &mut Context, net: &dyn Network, ops: &mut HostOps) {
        let is_seated = cx.is_seated(self.id);
        if std::mem::replace(&mut self.was_seated, is_seated) && !is_seated {
            return self.lose_place();
        }
        if is_seated && self.stage == Stage::Seating {
            self.stage = Stage::In;
        }
        let is_too_slow = self.is_too_slow(cx);
        let Some(reason) = cx.gone(self.id).or(is_too_slow.then_some(LeaveReason::TimedOut)) else {
            return;
        };
        if is_seated && cx.life.is_decided() && reason != LeaveReason::TimedOut {
            (self.stage, self.players) = (Stage::Gone, Players::NONE);
        } else if is_seated {
            // In a mesh an election does the rest, and silence may yet end before it can.
            let is_sealed =
                !cx.settings.is_mesh() && self.stage != Stage::Leaving && !cx.log.head().is_last();
            if is_sealed {
                self.stage = Stage::Leaving;
                ops.push(Op::Leave { peer: self.id, reason });
            }
            if let Some(peer) = cx.peers.get_mut(self.id).filter(|_| is_sealed || is_too_slow) {
                peer.expel(reason);
            }
        } else if self.stage != Stage::Seating {
            if is_too_slow {
                self.dismiss(cx, ToGuest::TooSlow.into());
            } else {
                self.drop_unseated(cx, net);
                self.account.lapsed = (reason == LeaveReason::TimedOut)
                    .then(|| (self.players, cx.now.saturating_add(cx.settings.grace)));
            }
            self.lose_place();
        }
    }

    pub(super) fn offer_seat(&mut self, cx: &mut Context, ops: &mut HostOps, last_transfer: u64) {
        // A seat takes a tick. That is worth it in a pause for one whom the others may be waiting for.
        let is_returning = cx.roster().seats.iter().any(|seat| seat.peer == self.id);
        let is_running = (is_returning || !cx.roster().paused) && !cx.life.is_frozen();
        let Some(peer) = cx.peers.get(self.id).filter(|_| is_running) else { return };
        // A member may become the host, and then nobody could send it a body that it lacks.
        if cx.settings.is_mesh() && !peer.link.uploads.is_delivered(last_transfer) {
            return;
        }
        // The news has to reach the joiner, and its first input frame everybody else.
        let round_trip = peer.link.meter.round_trip;
        let trips = if cx.settings.is_mesh() { 2.0 } else { 1.0 };
        let notice = cx.settings.ticks(Duration::from_secs_f64(trips * round_trip.upper_bound()));
        let latest = cx.input_frames.end() + 2 * cx.settings.max_lead();
        let first_input = (cx.input_frames.end() + notice + 4).max(self.last_input + 1).min(latest);
        ops.push(Op::Join { peer: self.id, players: self.players, first_input });
        for (place, player) in self.players.iter().enumerate() {
            ops.set_profile(player, false, self.account.profiles.get(place).cloned());
        }
        self.stage = Stage::Seating;
    }

    /// Tells it why it has no place here, and closes its connection soon after.
    pub(super) fn dismiss(&mut self, cx: &mut Context, last_word: Message) {
        self.following = None;
        if let Some(peer) = cx.peers.get_mut(self.id) {
            tracing::debug!(peer = ?self.id, ?last_word, "dismissed");
            peer.link.uploads.cancel();
            peer.link.send(last_word);
            peer.expel(LeaveReason::TimedOut);
            peer.keep_at_most_until(cx.now + LAST_WORD);
        }
    }

    /// Something that only this guest needs has failed, which must not end the match.
    pub(super) fn deny(&mut self, cx: &mut Context, error: &Error) {
        tracing::warn!(peer = ?self.id, %error, "a guest can't be served");
        self.dismiss(cx, Message::Refused(Refusal::Denied(error.to_string())));
    }

    fn is_too_slow(&self, cx: &Context) -> bool {
        let is_overdue = matches!(self.stage, Stage::Loading { deadline, .. } if cx.now > deadline);
        let follower = cx.peers.get(self.id).filter(|_| self.following.is_some());
        follower.is_some_and(|peer| {
            is_overdue
                || peer.report.head() + 1 < cx.log.feed().first()
                || peer.link.uploads.backlog() > MAX_BACKLOG_BYTES
        })
    }

    /// It may apply again over the same connection.
    fn drop_unseated(&mut self, cx: &mut Context, net: &dyn Network) {
        self.following = None;
        let notice = Message::Dropped { tick: cx.head(), host: cx.host_address(net) };
        let Some(peer) = cx.peers.get_mut(self.id) else { return };
        peer.link.uploads.cancel();
        if !peer.is_expelled() {
            peer.link.send(notice);
            peer.keep_until(cx.now + cx.settings.grace.max(STRANGERS_STAY));
        }
    }
}
