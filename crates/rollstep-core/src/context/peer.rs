//! What is known of each connected machine.

use std::time::Duration;

use crate::link::message::{Goodbye, HostAddress};
use crate::link::{Link, Repeater, Smoothed};
use crate::record::{Feed, Reorder, Tenure};
use crate::wire::Ballot;
use crate::{LeaveReason, PeerId, Tick};

/// A peer that the host has given a state, and now owes the records after it.
#[derive(Clone, Copy)]
pub(crate) struct Follower {
    /// The tick of that state.
    pub(crate) floor: Tick,
    /// By how many ticks its records are held back.
    pub(crate) delay: u64,
    pub(crate) was_sent_final: bool,
    pub(crate) has_finished: bool,
    pub(crate) was_sent_last_repair: bool,
}

impl Follower {
    pub(crate) fn new(floor: Tick, delay: u64) -> Self {
        Self {
            floor,
            delay,
            was_sent_final: false,
            has_finished: false,
            was_sent_last_repair: false,
        }
    }
}

/// The input frames of a peer that has a seat.
#[derive(Default)]
pub(crate) struct InputFrames {
    pub(crate) tenure: Tenure,
    pub(crate) feed: Feed,
    pub(crate) reorder: Reorder,
}

#[derive(Default)]
pub(crate) struct Peer {
    pub(crate) id: PeerId,
    pub(crate) link: Link,
    pub(crate) follower: Option<Follower>,
    /// Set while this participant takes its input frames.
    pub(crate) input_frames: Option<InputFrames>,

    // What it last said of itself. The last word counts, not the highest, so a stale or false
    // claim harms nobody else and is put right by the next datagram.
    pub(crate) head: Tick,
    pub(crate) inputs_needed: Tick,
    /// Whether `head` is its own word, and not our assumption.
    pub(crate) has_reported: bool,
    pub(crate) wants_records: bool,
    pub(crate) clock_sample: Option<f64>,
    /// Its clock minus ours, in ticks, as its datagrams arrive.
    pub(crate) lead: Smoothed,
    /// Its clock minus its last confirmed tick.
    pub(crate) head_lag: f64,

    pub(crate) inputs_out: Repeater,
    pub(crate) records_out: Repeater,

    /// Why it must be taken out of the match, even if it is still heard.
    pub(crate) expelled: Option<LeaveReason>,
    /// The last election that it followed before it said goodbye.
    pub(crate) resigned: Option<Ballot>,
    /// The same, for one that has applied to this host and has no new seat yet.
    pub(crate) withdrawn: Option<Ballot>,
    /// It says that the match has gone on without us, under this host.
    pub(crate) denounced: Option<HostAddress>,
    /// For how long it has been heard while a mesh waited for its input frame.
    pub(crate) blocking: Duration,
    /// When its connection is closed, unless it has become part of the match by then.
    pub(crate) forget_at: Option<Duration>,
    pub(crate) is_interrupted: bool,
    /// It has asked who the host is, or applied here by mistake.
    pub(crate) seeks_host: bool,
    /// A goodbye that came outside the stream, and has not been acted on.
    pub(crate) farewell: Option<Goodbye>,
    pub(crate) is_closed: bool,

    // What it has had from the host, which stays when it applies again.
    pub(crate) admitted_players: Option<usize>,
    pub(crate) next_welcome: Duration,
    pub(crate) repairs_paid_until: Duration,
    pub(crate) bodies_paid_until: Duration,
    pub(crate) demands_paid_until: Duration,
}

impl Peer {
    pub(crate) fn silence(&self) -> Duration {
        self.link.meter.silence
    }

    /// Why it can't stay in the match, if it can't.
    pub(crate) fn gone(&self, timeout: Duration) -> Option<LeaveReason> {
        let has_failed = self.silence().max(self.blocking) >= timeout || self.link.is_broken();
        self.expelled.or(has_failed.then_some(LeaveReason::TimedOut))
    }

    pub(crate) fn expel(&mut self, reason: LeaveReason) {
        self.expelled.get_or_insert(reason);
    }

    /// Forgets its progress, for a match that goes on from `head`.
    pub(crate) fn restart(&mut self, head: Tick) {
        (self.head, self.inputs_needed) = (head, head + 1);
        (self.inputs_out, self.records_out) = Default::default();
        (self.lead, self.clock_sample) = Default::default();
        (self.blocking, self.has_reported) = (Duration::ZERO, false);
    }
}

/// Sorted by id, so that every run visits them in the same order.
pub(crate) struct Peers {
    list: Vec<Peer>,
    /// By an id's last byte, where its peer probably is. That spares most look-ups the search.
    hints: [u16; 256],
}

impl Peers {
    pub(crate) fn get(&self, id: PeerId) -> Option<&Peer> {
        self.find(id).ok().map(|index| &self.list[index])
    }

    pub(crate) fn get_mut(&mut self, id: PeerId) -> Option<&mut Peer> {
        self.find(id).ok().map(|index| &mut self.list[index])
    }

    /// Adds a peer, or replaces the one with its id.
    pub(crate) fn insert(&mut self, peer: Peer) {
        match self.find(peer.id) {
            Ok(index) => self.list[index] = peer,
            Err(index) => self.list.insert(index, peer),
        }
        self.renew_hints();
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&Peer) -> bool) {
        self.list.retain(keep);
        self.renew_hints();
    }

    #[inline]
    fn find(&self, id: PeerId) -> Result<usize, usize> {
        let hint = usize::from(self.hints[last_byte(id)]);
        if self.list.get(hint).is_some_and(|peer| peer.id == id) {
            Ok(hint)
        } else {
            self.search(id)
        }
    }

    #[cold]
    fn search(&self, id: PeerId) -> Result<usize, usize> {
        self.list.binary_search_by_key(&id, |peer| peer.id)
    }

    fn renew_hints(&mut self) {
        for (index, peer) in self.list.iter().enumerate() {
            self.hints[last_byte(peer.id)] = index as u16;
        }
    }
}

fn last_byte(id: PeerId) -> usize {
    <[u8; 16]>::from(id)[15].into()
}

impl Default for Peers {
    fn default() -> Self {
        Self { list: Vec::new(), hints: [0; 256] }
    }
}

impl std::ops::Deref for Peers {
    type Target = [Peer];

    fn deref(&self) -> &[Peer] {
        &self.list
    }
}

impl std::ops::DerefMut for Peers {
    fn deref_mut(&mut self) -> &mut [Peer] {
        &mut self.list
    }
}
