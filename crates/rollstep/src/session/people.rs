//! Who is playing: accounts, the lobby, bots, profiles and messages.

use rollstep_core::{
    Error, Game, Message, Messages, Participant, PeerId, Players, Profiles, Settings, Who,
};
use rollstep_net::Key;

use super::Session;
use crate::transport::Transport;

impl<G: Game, T: Transport> Session<G, T> {
    /// How the others know this machine. It follows from its [`identity`](Self::identity).
    pub fn id(&self) -> PeerId {
        self.connections.id()
    }

    /// The match's key, if it has one.
    pub fn key(&self) -> Option<&Key> {
        self.connections.endpoint.key()
    }

    /// Everybody whom the host has admitted, this machine included, in the order of their ids.
    /// [`Event::Arrived`](crate::Event::Arrived), `Updated` and `Departed` tell of each change.
    pub fn participants(&self) -> impl Iterator<Item = Participant> {
        self.engine.participants()
    }

    /// The machine that a player sits at, or will come back to. A bot in a free slot has none.
    pub fn peer_of(&self, who: impl Into<Who>) -> Option<PeerId> {
        self.engine.peer_of(who.into())
    }

    /// Where a machine is, if this one has a direct connection to it.
    pub fn address(&self, who: impl Into<Who>) -> Option<&T::Address> {
        self.connections.address(self.peer_of(who)?)
    }

    /// Host only: the ticket with which the [admission hook](crate::Options::admit) let a machine
    /// in, whatever it has shown on a rejoin since. It is kept until somebody else has the slot.
    ///
    /// The players of a mesh show a new host their tickets again. The first call for one of those
    /// puts it to this machine's hook, and gives `None` if that refuses it.
    pub fn ticket(&self, who: impl Into<Who>) -> Option<&[u8]> {
        self.engine.ticket(who.into())
    }

    /// The slots that no person has, or may come back to. Bots give way to people.
    pub fn free_slots(&self) -> Players {
        self.engine.free_slots()
    }

    /// Says whether this machine is ready for the next match: before a match, or at the results of
    /// one, where it serves as a vote for a rematch. A start or a change of settings clears it.
    pub fn set_ready(&mut self, is_ready: bool) -> Result<(), Error> {
        self.engine.set_ready(is_ready)
    }

    /// Asks for these slots in place of this machine's own, or for none, to watch. The host gets
    /// [`Event::SlotsRequested`](crate::Event::SlotsRequested), and decides. If it agrees,
    /// [`Event::Updated`](crate::Event::Updated) follows, and otherwise nothing does.
    pub fn request_slots(&mut self, slots: impl Into<Players>) -> Result<(), Error> {
        self.engine.request_slots(slots.into())
    }

    /// Host only: gives a machine these slots in place of its own, or none, to watch. In a lobby
    /// that goes for anybody. In a match, a spectator can be given slots, and joins late.
    pub fn set_slots(
        &mut self,
        who: impl Into<Who>,
        slots: impl Into<Players>,
    ) -> Result<(), Error> {
        self.engine.set_slots(who.into(), slots.into())
    }

    /// The match's settings. A joiner has none until it is admitted.
    pub fn settings(&self) -> Option<&Settings> {
        self.engine.settings()
    }

    /// Host only, in a lobby: changes the settings of the match to come, such as its mode. The
    /// topology, the number of slots and the tick rate must stay. They replace all the old ones,
    /// `continue_from` included, so start from a copy of [`settings`](Self::settings).
    pub fn set_settings(&mut self, settings: Settings) -> Result<(), Error> {
        self.engine.set_settings(settings)
    }

    /// Host only: has a bot play each of these slots whenever no person does. It takes over on the
    /// tick on which a player leaves, and gives way on the tick on which one joins or comes back.
    /// That holds for rematches and later hosts too, until it is called again.
    pub fn set_bots(&mut self, slots: impl Into<Players>) -> Result<(), Error> {
        self.engine.set_bots(slots.into())
    }

    /// Which of the [`players`](Self::players) are bots. In a lobby, the slots that will get one.
    pub fn bots(&self) -> Players {
        self.engine.bots()
    }

    /// The bots that this machine plays: none, unless it is the host. Give each its
    /// [input](Self::set_input), as for a local player.
    pub fn local_bots(&self) -> Players {
        self.engine.local_bots()
    }
}

impl<G: Profiles, T: Transport> Session<G, T> {
    /// What the host has attached to a player or a spectator. For a slot of a match it is what the
    /// step had on the [`confirmed_tick`](Self::confirmed_tick). For an id it is the host's latest
    /// word, also just after that machine has gone.
    pub fn profile(&self, who: impl Into<Who>) -> Option<G::Profile> {
        self.engine.profile(who.into())
    }

    /// Host only: attaches a profile to a player, a spectator or a bot. It moves with a person from
    /// slot to slot. In a match it reaches everybody's step on one tick, even in a pause.
    /// A bot that was given none has that of the player whom it took over from.
    pub fn set_profile(&mut self, who: impl Into<Who>, profile: &G::Profile) -> Result<(), Error> {
        self.engine.set_profile(who.into(), profile)
    }

    /// Proposes a profile for a player at this machine, or with [`id`](Self::id) for its first
    /// player or its spectator, which works before it is admitted too. The host gets
    /// [`Event::ProfileProposed`](crate::Event::ProfileProposed), and decides, as on a
    /// [request for slots](Self::request_slots).
    pub fn propose_profile(
        &mut self,
        who: impl Into<Who>,
        profile: &G::Profile,
    ) -> Result<(), Error> {
        self.engine.propose_profile(who.into(), profile)
    }

    /// Host only: the profile that somebody last proposed. It may hold anything, so check it.
    pub fn proposal(&self, who: impl Into<Who>) -> Option<G::Profile> {
        self.engine.proposal(who.into())
    }
}

impl<G: Messages, T: Transport> Session<G, T> {
    /// Sends a message to one machine, by way of the host, which can read it.
    ///
    /// A reliable one arrives once, and after this machine's earlier ones. It waits while this
    /// machine has no host, but one that is under way when either side loses the host is lost.
    /// After [`Event::HostGone`](crate::Event::HostGone) it is an error.
    pub fn send_message(&mut self, to: impl Into<Who>, message: &G::Message) -> Result<(), Error> {
        self.engine.send_message(to.into(), message)
    }

    /// Like [`send_message`](Self::send_message), to all other participants.
    pub fn broadcast(&mut self, message: &G::Message) -> Result<(), Error> {
        self.engine.broadcast(message)
    }

    /// Takes the messages that have not been read yet, oldest first.
    pub fn messages(&mut self) -> impl Iterator<Item = Message<G::Message>> + use<G, T> {
        std::iter::from_fn(|| self.engine.next_message()).collect::<Vec<_>>().into_iter()
    }
}
