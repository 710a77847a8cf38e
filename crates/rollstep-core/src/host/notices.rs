//! Tells everybody who is there, and a mesh's players where each other are.

use super::Host;
use super::guest::{Guest, Stage};
use crate::PeerId;
use crate::attendance::Attendance;
use crate::context::{Context, Network};
use crate::link::message::{Card, Greeting, Notice, OpenLobby, Room, ToGuest};

impl Host {
    /// Brings this host's own copy up to date, and then each guest's.
    pub(crate) fn publish(&mut self, cx: &mut Context, attendance: &mut Attendance) {
        for notice in self.changes(cx, attendance) {
            for guest in self.guests.values().filter(|it| it.has_place() && it.is_informed) {
                cx.send(guest.id, ToGuest::Attendance(notice.clone()));
            }
            attendance.apply(cx, notice);
        }
        for guest in self.guests.values_mut().filter(|it| it.has_place() && !it.is_informed) {
            attendance.notices().for_each(|notice| cx.send(guest.id, ToGuest::Attendance(notice)));
            guest.is_informed = true;
        }
    }

    /// Players connect to each other. Spectators only learn where the players are.
    pub(super) fn introduce_newcomers(&mut self, cx: &mut Context, net: &dyn Network) {
        while let Some(new) = self.guests.values().find(|it| it.has_place() && !it.is_introduced) {
            let others = self.guests.values().filter(|it| it.has_place() && it.is_introduced);
            for other in others.filter(|_| cx.settings.is_mesh()).collect::<Vec<_>>() {
                let mut tell = |to, peer, greeting| {
                    let contact = net.contact(peer).unwrap_or_default().into();
                    cx.send(to, ToGuest::Introduce { peer, contact, greeting });
                };
                match (new.players.is_empty(), other.players.is_empty()) {
                    (false, false) => {
                        tell(new.id, other.id, Greeting::Dial);
                        tell(other.id, new.id, Greeting::Expect);
                    }
                    (true, false) => tell(new.id, other.id, Greeting::Remember),
                    (false, true) => tell(other.id, new.id, Greeting::Remember),
                    (true, true) => {}
                }
            }
            self.guests.entry(new.id).and_modify(|new| new.is_introduced = true);
        }
    }

    fn changes(&self, cx: &Context, attendance: &Attendance) -> Vec<Notice> {
        let is_gone = |&id: &PeerId| self.attendee(id).is_none_or(|guest| !guest.is_there(cx));
        let mut changes: Vec<_> = attendance.ids().filter(is_gone).map(Notice::Gone).collect();
        for guest in self.everybody().filter(|guest| guest.is_there(cx)) {
            let (players, is_ready, profiles) =
                (guest.players, guest.account.is_ready, &guest.account.profiles);
            let is_known = |it: &Card| {
                (it.players, it.is_ready, &it.profiles) == (players, is_ready, profiles)
            };
            if !attendance.card(guest.id).is_some_and(is_known) {
                changes.push(Notice::Card(
                    guest.id,
                    Card { players, is_ready, profiles: profiles.clone() },
                ));
            }
        }
        let lobby = self.lobby.is_open(cx).then(|| OpenLobby {
            bots: self.bot_slots - self.promised(),
            bot_profiles: self.bot_profiles.clone(),
        });
        let room = Room { free_slots: self.free_slots(cx), lobby };
        changes.extend((room != *attendance.room()).then_some(Notice::Room(room)));
        changes
    }
}

impl Guest {
    /// After the last tick no record vacates a seat, so there it is the connection that counts.
    fn is_there(&self, cx: &Context) -> bool {
        let has_vanished = cx.life.is_decided() && cx.is_gone(self.id);
        !has_vanished && !matches!(self.stage, Stage::Outside | Stage::Gone)
    }
}
