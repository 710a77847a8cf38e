//! Lies about who is there, who said what, and who may sit where.

use super::super::table::{FRIEND, HOST, LIAR, MESSAGE_RATE, SECOND, Table, id};
use super::{MEGABYTE, each_topology, entries, peak_memory};
use crate::limits::{MAX_MESSAGE_BYTES, MAX_PARTICIPANTS, MAX_PROFILE_BYTES};
use crate::link::message::{Card, GameMessage, Message, Notice, Route, ToGuest, ToHost, Wishes};
use crate::record::ProfileList;
use crate::wire::datagram::Datagram;
use crate::wire::{Op, append};
use crate::{Event, PeerId, Player, Players, Settings, Start, Status};

fn profiles(length: usize) -> ProfileList {
    [Some(vec![0; length].into())].into_iter().collect()
}

fn to_all(length: usize) -> GameMessage {
    GameMessage { route: Route::To(None), body: vec![7; length].into() }
}

impl Table {
    fn send_unreliable(&mut self, from: usize, to: usize, message: &GameMessage) {
        let (mut bytes, mut datagram) = (Vec::new(), Vec::new());
        append(message, &mut bytes);
        Datagram::write_messages(&bytes, &mut datagram);
        self.inject(from, to, &datagram);
    }
}

#[test]
fn a_message_in_anothers_name_reaches_nobody() {
    each_topology(|settings| {
        let mut table = Table::playing(settings, 0);
        let route =
            Route::From { peer: id(HOST), players: Player::new(HOST).into(), is_private: true };
        let forged = GameMessage { route, ..to_all(1) };
        for victim in [HOST, FRIEND] {
            table.send(LIAR, victim, Message::Game(forged.clone()));
            table.send_unreliable(LIAR, victim, &forged);
        }
        // A guest passes nothing on, so this would get round the host's limit.
        table.send(LIAR, FRIEND, Message::Game(to_all(1)));
        table.send(LIAR, HOST, Message::Game(to_all(1)));
        table.run(SECOND);
        for victim in [HOST, FRIEND] {
            let senders: Vec<_> =
                table[victim].messages.iter().map(|it| (it.from, it.players)).collect();
            assert_eq!(senders, [(id(LIAR), Player::new(LIAR).into())]);
        }
    });
}

#[test]
fn a_message_may_have_1024_bytes_and_needs_a_match_that_allows_any() {
    for (length, rate, refused) in
        [(MAX_MESSAGE_BYTES, MESSAGE_RATE, 0), (MAX_MESSAGE_BYTES + 1, MESSAGE_RATE, 1), (1, 0, 1)]
    {
        let mut table = Table::playing(Settings::server(3), 0);
        table.cx(HOST).settings.message_budget = rate;
        let message = GameMessage { route: Route::To(Some(id(FRIEND).into())), ..to_all(length) };
        table.send(LIAR, HOST, Message::Game(message));
        table.run(SECOND);
        assert_eq!(table.refused(HOST), refused);
    }
}

#[test]
fn a_flood_of_messages_is_passed_on_at_the_matchs_rate_and_others_get_through() {
    each_topology(|settings| {
        let mut table = Table::playing(settings, 0);
        let memory = peak_memory(|| {
            table.keep_lying(20 * SECOND, |table| {
                for _ in 0..100 {
                    table.send(LIAR, HOST, Message::Game(to_all(1)));
                    table.send_unreliable(LIAR, HOST, &to_all(1));
                }
                table.machines[HOST].engine.broadcast(&1).unwrap();
            });
        });
        table.run(2 * SECOND);
        let from =
            |sender| table[FRIEND].messages.iter().filter(|it| it.from == id(sender)).count();
        assert_eq!(from(HOST), 20 * SECOND);
        // Twenty seconds and the burst of ten, at an eighth above the rate.
        let most = 30 * MESSAGE_RATE as usize * 9 / 8 / 33 + 1;
        assert!((most / 2..=most).contains(&from(LIAR)), "{} of {most}", from(LIAR));
        assert!(memory < 2 * MEGABYTE, "{memory} bytes");
        table.end_in_agreement();
    });
}

#[test]
fn a_guest_cannot_give_anybody_a_profile_a_slot_or_a_bot() {
    each_topology(|settings| {
        let mut table = Table::playing(settings, 0);
        let before: Vec<_> = table[FRIEND].engine.participants().collect();
        let ops = [
            Op::Profile { player: Player::new(LIAR), is_bots: false, bytes: &[] },
            Op::Bots(Players::first_slots(3)),
        ];
        table.cx(LIAR).input_frames.push(&entries(&ops));
        let wishes = Wishes {
            is_ready: Some(true),
            slots: Some(Players::NONE),
            profiles: profiles(0),
            ready_for: None,
        };
        table.send(LIAR, HOST, ToHost::Wishes(wishes));
        for victim in [HOST, FRIEND] {
            let card = Card { profiles: profiles(0), ..Card::default() };
            table.send(LIAR, victim, ToGuest::Attendance(Notice::Card(id(LIAR), card)));
            table.send(LIAR, victim, ToGuest::Attendance(Notice::Gone(id(HOST))));
            table.send(LIAR, victim, ToGuest::Reseated { players: 0 });
        }
        table.keep_lying(2 * SECOND, |_| {});
        for victim in [HOST, FRIEND] {
            assert!(table[victim].engine.participants().eq(before.iter().copied()));
            assert_eq!(table[victim].engine.profile(id(LIAR).into()), None);
        }
        assert_eq!((table.refused(HOST), table[HOST].world.forgeries), (2 + 3, 0));
        table.end_in_agreement();
    });
}

#[test]
fn a_flood_of_wishes_costs_the_others_ten_notices_a_second() {
    let mut table = Table::new(Settings::server(3).start(Start::ByHand), 0);
    table.run(SECOND);
    let updates = |table: &Table| {
        table[FRIEND].events.iter().filter(|it| matches!(it, Event::Updated { .. })).count()
    };
    for _ in 0..10 * SECOND {
        let is_ready = table[HOST].engine.participants().any(|it| it.is_ready);
        let wishes = Wishes { is_ready: Some(!is_ready), ..Wishes::default() };
        (0..50).for_each(|_| table.send(LIAR, HOST, ToHost::Wishes(wishes.clone())));
        table.run(1);
    }
    assert!((20..=105).contains(&updates(&table)), "{}", updates(&table));
    assert!(matches!(table[FRIEND].engine.status(), Status::Lobby { present: 3, .. }));
}

#[test]
fn a_proposed_profile_may_have_256_bytes() {
    for (length, refused) in [(MAX_PROFILE_BYTES, 0), (MAX_PROFILE_BYTES + 1, 1)] {
        let mut table = Table::playing(Settings::server(3), 0);
        table.send(
            LIAR,
            HOST,
            ToHost::Wishes(Wishes { profiles: profiles(length), ..Wishes::default() }),
        );
        table.run(SECOND);
        let is_proposal = |event: &Event| matches!(event, Event::ProfileProposed { .. });
        assert_eq!(
            (table.refused(HOST), table[HOST].events.iter().any(is_proposal)),
            (refused, refused == 0)
        );
    }
}

#[test]
fn a_ticket_cannot_be_swapped_after_admission() {
    let mut table = Table::playing(Settings::mesh(3), 0);
    table.send(LIAR, HOST, ToHost::Ticket(b"admin".to_vec().into()));
    table.run(SECOND);
    assert_eq!(table[HOST].engine.ticket(id(LIAR).into()), Some(&[][..]));
}

#[test]
fn a_host_cannot_list_more_participants_than_a_match_holds() {
    let mut table = Table::playing(Settings::server(3), 0);
    for number in 1..=2000_u128 {
        let notice = Notice::Card(PeerId::from(number.to_le_bytes()), Card::default());
        table.send(HOST, FRIEND, ToGuest::Attendance(notice));
    }
    table.run(5 * SECOND);
    assert_eq!(table[FRIEND].engine.participants().count(), MAX_PARTICIPANTS);
}
