//! What peers tell each other over the reliable stream, in postcard.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::game::Emitted;
use crate::record::{ProfileList, RawRecord, Tenure};
use crate::wire::{Ballot, Reader, Run};
use crate::{
    CommandId, LeaveReason, Outcome, PeerId, Player, Players, Refusal, Settings, Tick, Who,
};

/// Peers whose versions differ refuse each other.
pub(crate) const PROTOCOL_VERSION: u32 = 4;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    // These two keep their place and shape in every version, so that a mismatch can be named.
    Hello {
        version: u32,
        application: ByteBuf,
    },
    Refused(Refusal),

    /// The next piece of the transfer that was announced last, compressed.
    Piece(ByteBuf),
    /// Goes in front of the next piece, which is cut up to suit a narrow path.
    PartOfPiece(ByteBuf),
    /// Input frames or records that were too many or too large for the datagrams.
    InputFrames {
        round: u8,
        run: OwnedRun,
    },
    Records {
        round: u8,
        run: OwnedRun,
    },
    Goodbye(Goodbye),
    ToHost(ToHost),
    ToGuest(ToGuest),
    Election(Vote),
    /// Announces a large command's body.
    Body {
        round: u8,
        id: CommandId,
        player: Option<Player>,
        parcel: Parcel,
    },
    /// With the tenure that the sender has fallen out of, and the last election that it followed.
    WhoIsHost(Option<(Tenure, Ballot)>),
    HostIs(HostAddress),
    /// The match has gone on without the receiver since `tick`.
    Dropped {
        tick: Tick,
        host: HostAddress,
    },
    Game(GameMessage),
}

/// Ignored unless the receiver is the host.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToHost {
    /// The sender has loaded the state of `tick`, and caught up.
    Ready {
        round: u8,
        tick: Tick,
    },
    /// The sender can't go on from the state that it has.
    Resync,
    AwaitOutcomes(CommandId),
    Repair(RepairRequest),
    /// Some of the pages that the sender has. They come before its signature.
    Pages {
        serial: u32,
        names: Vec<[u8; 4]>,
    },
    Signature {
        serial: u32,
        signature: ByteBuf,
    },
    Finished {
        round: u8,
    },
    Wishes(Wishes),
    /// For a newly elected host, which has seen none.
    Ticket(ByteBuf),
}

/// Ignored unless the sender is the receiver's host.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToGuest {
    Admitted {
        attempt: u32,
        settings: Box<Settings>,
        players: usize,
    },
    /// The receiver has this many players from now on.
    Reseated {
        players: usize,
    },
    Settings(Box<Settings>),
    Attendance(Notice),
    /// So many of the game's reliable messages found no room on their way to the receiver.
    MessagesLost(u32),
    /// The match is over, and the receiver has a place in the next one, if there is one.
    AwaitRematch,
    Welcome(Welcome),
    Introduce {
        peer: PeerId,
        contact: ByteBuf,
        greeting: Greeting,
    },
    Kicked(String),
    /// Those who were kicked, for whichever guest becomes the host.
    Banned(Vec<PeerId>),
    TooSlow,
    /// Whether the host is cut off from the majority.
    Stranded(bool),
    Outcome(CommandId, Outcome),
    Offer(RepairOffer),
    /// Announces the delta that repairs the state.
    Delta {
        serial: u32,
        parcel: Parcel,
    },
    /// The host gave up waiting for the signature.
    Lapsed {
        serial: u32,
    },
    Final {
        round: u8,
        hash: u64,
    },
    /// Like `Welcome`, for a state that is a view's predicted part. The views after it name this stay.
    ViewWelcome(Welcome, u8),
    /// Those that views have let through.
    Effects {
        effects: Vec<(Tick, Emitted)>,
        follows_loss: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Application {
    /// Counts this peer's applications, so that it knows which one is being answered.
    pub(crate) attempt: u32,
    pub(crate) game: String,
    /// The fingerprint of its math.
    pub(crate) math: u64,
    pub(crate) players: usize,
    pub(crate) ticket: ByteBuf,
    pub(crate) settings: Option<Settings>,
    /// Input frames up to here may still be on their way from before it was dropped.
    pub(crate) last_input: Tick,
    /// The last election that it followed, if it was in the match before.
    pub(crate) followed: Option<Ballot>,
    pub(crate) wishes: Wishes,
}

/// What a participant has asked of the host since it last did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Wishes {
    pub(crate) is_ready: Option<bool>,
    /// The hash of the settings that it is ready for, if it knew any.
    pub(crate) ready_for: Option<u64>,
    pub(crate) slots: Option<Players>,
    /// In the order of its players.
    pub(crate) profiles: ProfileList,
}

impl Wishes {
    /// Only the last wish of each kind counts.
    pub(crate) fn add(&mut self, newer: &Self) {
        if newer.is_ready.is_some() {
            (self.is_ready, self.ready_for) = (newer.is_ready, newer.ready_for);
        }
        self.slots = newer.slots.or(self.slots);
        for (index, profile) in newer.profiles.iter() {
            self.profiles.set(index, Some(profile.clone()));
        }
    }
}

/// A change to who is there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Notice {
    /// Nobody else is there. The cards of these follow.
    Only(Vec<PeerId>),
    Card(PeerId, Card),
    Gone(PeerId),
    Room(Room),
}

/// What everybody is told of one participant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Card {
    pub(crate) players: Players,
    pub(crate) is_ready: bool,
    /// In the order of its players. A spectator has one.
    pub(crate) profiles: ProfileList,
}

/// What everybody is told besides the cards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Room {
    pub(crate) free_slots: Players,
    pub(crate) lobby: Option<OpenLobby>,
}

/// What no roster can tell yet, while a lobby is open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpenLobby {
    /// The slots that bots will play.
    pub(crate) bots: Players,
    /// By slot.
    pub(crate) bot_profiles: ProfileList,
}

/// One of the game's own messages.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct GameMessage {
    pub(crate) route: Route,
    pub(crate) body: Arc<[u8]>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Route {
    /// On its way to the host. `None` is for everybody.
    To(Option<Who>),
    /// On its way from the host, which has named the sender.
    From { peer: PeerId, players: Players, is_private: bool },
}

/// Announces the state to start from.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Welcome {
    pub(crate) round: u8,
    pub(crate) record: RawRecord,
    pub(crate) chain: u64,
    pub(crate) parcel: Parcel,
    /// Of the commands before the state, whose senders may not have been told yet.
    pub(crate) outcomes: Vec<(CommandId, Outcome)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Goodbye {
    /// The last election that the leaver followed, or [`Ballot::last`].
    pub(crate) followed: Ballot,
    /// The host takes the match with it.
    pub(crate) closes_match: bool,
    pub(crate) note: String,
}

/// What to do about a peer that the host introduces.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Greeting {
    Dial,
    Expect,
    /// Keep its contact, in case the host is lost.
    Remember,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HostAddress {
    pub(crate) ballot: Ballot,
    pub(crate) contact: ByteBuf,
}

/// The size and checksum of a transfer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Parcel {
    pub(crate) length: u64,
    pub(crate) digest: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct OwnedRun {
    first: Tick,
    bytes: ByteBuf,
}

impl OwnedRun {
    pub(crate) fn new(run: Run<'_>) -> Self {
        Self { first: run.first, bytes: ByteBuf::from(run.bytes) }
    }

    pub(crate) fn size(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn run(&self) -> Option<Run<'_>> {
        Run::read(self.first, &mut Reader(&self.bytes))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RepairRequest {
    pub(crate) serial: u32,
    /// The sender can produce its own state of this tick or any later one.
    pub(crate) oldest: Tick,
    /// The last tick on which it is known to have agreed.
    pub(crate) agreed: Tick,
    /// Its hashes since then.
    pub(crate) hashes: Vec<(Tick, u64)>,
    /// The last delta did not produce the host's state, so send all of it.
    pub(crate) whole: bool,
    /// The game will hear of this desync, so a state near its beginning is worth more than a new one.
    pub(crate) earliest: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RepairOffer {
    pub(crate) serial: u32,
    /// The first of the request's ticks that differed, with the host's hash.
    pub(crate) first_bad: Option<(Tick, u64)>,
    /// The tick that is repaired.
    pub(crate) record: RawRecord,
    pub(crate) chain: u64,
    /// Without the pages of its paged buffers, which take `page_bytes` more.
    pub(crate) state: Parcel,
    pub(crate) page_bytes: u64,
    /// Of the commands that the receiver may have run on a wrong state.
    pub(crate) outcomes: Vec<(CommandId, Outcome)>,
    /// Of the same ticks.
    pub(crate) effects: Vec<(Tick, Emitted)>,
    /// Otherwise the whole state follows.
    pub(crate) wants_signature: bool,
}

impl RepairOffer {
    pub(crate) fn size(&self) -> u64 {
        self.state.length.saturating_add(self.page_bytes)
    }
}

/// A machine's say in an election.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Voter {
    pub(crate) peer: PeerId,
    pub(crate) players: u8,
    /// When it joined, if that was so recently that others may not know.
    pub(crate) newcomer_since: Option<Tick>,
}

/// An attempt to carry on with exactly these members, under the ballot's proposer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Proposal {
    pub(crate) ballot: Ballot,
    pub(crate) members: Vec<Voter>,
}

/// The members under one host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Electorate {
    pub(crate) host: PeerId,
    pub(crate) voters: Vec<Voter>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Promise {
    pub(crate) installed: Ballot,
    pub(crate) head: Tick,
    pub(crate) voters: Vec<Voter>,
    /// The earlier sets of members that may still count elsewhere.
    pub(crate) precedents: Vec<Electorate>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Vote {
    Propose {
        round: u8,
        head: Tick,
        proposal: Proposal,
    },
    /// Records that the receiver lacks, ahead of a promise or a commit.
    Backlog(Ballot, OwnedRun),
    Promise(Ballot, Promise),
    Commit {
        ballot: Ballot,
        head: Tick,
        leaving: Vec<(PeerId, LeaveReason)>,
        precedents: Vec<Electorate>,
    },
    /// The sender has followed this ballot's commit.
    Installed(Ballot),
    /// The sender has promised this ballot, and only a higher one gets it moving again.
    Stuck(Ballot),
}

impl From<ToHost> for Message {
    fn from(message: ToHost) -> Self {
        Self::ToHost(message)
    }
}

impl From<ToGuest> for Message {
    fn from(message: ToGuest) -> Self {
        Self::ToGuest(message)
    }
}

impl From<Vote> for Message {
    fn from(vote: Vote) -> Self {
        Self::Election(vote)
    }
}
