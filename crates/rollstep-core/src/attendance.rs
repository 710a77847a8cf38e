//! Who is there, as the host has said. Everybody keeps a copy, the host too.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::context::Context;
use crate::limits::MAX_PARTICIPANTS;
use crate::link::message::{Card, Notice, Room};
use crate::record::{ProfileList, Roster};
use crate::{Event, PeerId, Player, Players, Who};

/// Of so many who have gone, the profiles are remembered.
const MOST_DEPARTED: usize = 256;

/// A machine that the host has admitted: in the lobby, on its way into the match, playing or watching.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Participant {
    /// Which machine.
    pub id: PeerId,
    /// The slots that it has, or will get; none for a spectator or a dedicated server.
    pub players: Players,
    /// Whether it is the host.
    pub is_host: bool,
    /// Whether it has said that it is ready for the next match.
    pub is_ready: bool,
}

#[derive(Default)]
pub(crate) struct Attendance {
    cards: BTreeMap<PeerId, Card>,
    departed: VecDeque<(PeerId, ProfileList)>,
    room: Room,
}

impl Attendance {
    /// Takes in the host's word, and tells the game what has changed.
    pub(crate) fn apply(&mut self, cx: &mut Context, notice: Notice) {
        match notice {
            Notice::Only(mut peers) => {
                peers.sort();
                let gone = self.cards.keys().filter(|peer| peers.binary_search(peer).is_err());
                gone.copied().collect::<Vec<_>>().into_iter().for_each(|it| self.remove(cx, it));
            }
            Notice::Gone(peer) => self.remove(cx, peer),
            Notice::Card(peer, card) if self.has_room_for(cx, peer, &card) => {
                match self.cards.insert(peer, card) {
                    None => cx.events.push(Event::Arrived { peer }),
                    Some(old) if old != self.cards[&peer] => {
                        cx.events.push(Event::Updated { peer })
                    }
                    Some(_) => {}
                }
            }
            Notice::Room(room) if is_sound(cx, &room) => self.room = room,
            _ => cx.stats.refused += 1,
        }
    }

    /// What brings any other copy up to date.
    pub(crate) fn notices(&self) -> impl Iterator<Item = Notice> {
        let cards = self.cards.iter().map(|(peer, card)| Notice::Card(*peer, card.clone()));
        let only = Notice::Only(self.ids().collect());
        [only].into_iter().chain(cards).chain([Notice::Room(self.room.clone())])
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = PeerId> {
        self.cards.keys().copied()
    }

    pub(crate) fn card(&self, peer: PeerId) -> Option<&Card> {
        self.cards.get(&peer)
    }

    pub(crate) fn room(&self) -> &Room {
        &self.room
    }

    pub(crate) fn participants(&self, cx: &Context) -> impl Iterator<Item = Participant> {
        self.cards.iter().map(|(&id, &Card { players, is_ready, .. })| Participant {
            id,
            players,
            is_host: cx.host() == Some(id),
            is_ready,
        })
    }

    /// How many players are there.
    pub(crate) fn present(&self) -> usize {
        self.cards.values().map(|card| card.players.len()).sum()
    }

    /// The machine that `who` names, and which of its players. It need not be there any more.
    pub(crate) fn find(&self, cx: &Context, who: Who) -> Option<(PeerId, usize)> {
        let player = match who {
            Who::Player(player) => player,
            Who::Peer(peer) => return Some((peer, 0)),
            Who::Host => return Some((cx.host()?, 0)),
        };
        let seats = cx.roster().seats.iter().filter(|_| cx.life.is_in_match());
        let cards = self.cards.iter().map(|(peer, card)| (*peer, card.players));
        let mut owners = cards.chain(seats.map(|seat| (seat.peer, seat.players)));
        owners.find_map(|(peer, players)| Some((peer, place_of(player, players)?)))
    }

    /// The profiles that `peer` has, or had when it went.
    pub(crate) fn profiles(&self, peer: PeerId) -> Option<&ProfileList> {
        let departed = || self.departed.iter().find(|(id, _)| *id == peer).map(|(_, it)| it);
        self.card(peer).map(|card| &card.profiles).or_else(departed)
    }

    /// In a match, a slot's profile is the one that its step has had, by the `settled` roster.
    pub(crate) fn profile<'a>(
        &'a self,
        cx: &Context,
        settled: Option<&'a Roster>,
        who: Who,
    ) -> Option<&'a Arc<[u8]>> {
        match (who, settled, self.find(cx, who)) {
            (Who::Player(player), Some(roster), _) => roster.profile(player),
            (_, _, Some((peer, place))) => self.profiles(peer)?.get(place),
            (Who::Player(bot), ..) => self.room.lobby.as_ref()?.bot_profiles.get(bot.index()),
            _ => None,
        }
    }

    fn has_room_for(&self, cx: &Context, peer: PeerId, card: &Card) -> bool {
        (self.cards.len() < MAX_PARTICIPANTS || self.cards.contains_key(&peer))
            && (card.players - cx.settings.slots()).is_empty()
            && card.profiles.is_sound()
    }

    fn remove(&mut self, cx: &mut Context, peer: PeerId) {
        let Some(card) = self.cards.remove(&peer) else { return };
        self.departed.retain(|(id, _)| *id != peer);
        if !card.profiles.is_empty() {
            self.departed.truncate(MOST_DEPARTED - 1);
            self.departed.push_front((peer, card.profiles));
        }
        cx.events.push(Event::Departed { peer });
    }
}

fn is_sound(cx: &Context, room: &Room) -> bool {
    let bots = room.lobby.as_ref().map_or(Players::NONE, |lobby| lobby.bots);
    ((room.free_slots | bots) - cx.settings.slots()).is_empty()
        && room.lobby.as_ref().is_none_or(|lobby| lobby.bot_profiles.is_sound())
}

fn place_of(player: Player, players: Players) -> Option<usize> {
    players.iter().position(|other| other == player)
}
