//! A host lies to a joiner.

use std::sync::Arc;

use super::super::dice::{idle_run, run_of};
use super::super::table::{FRIEND, HOST, Order, SECOND, Table};
use super::{MEGABYTE, each_topology, peak_memory};
use crate::limits::{MAX_BACKLOG_TICKS, MAX_COMMAND_BYTES, MAX_RECORD};
use crate::link::message::{Message, Parcel, ToGuest, Welcome};
use crate::record::RawRecord;
use crate::{CommandId, Error, Event, Player, Settings, Tick};

impl Table {
    fn state(&self) -> Vec<u8> {
        rollstep_determinism::encode(&self[HOST].world).unwrap()
    }

    fn welcome(&mut self, state: Vec<u8>, length: u64, edit: impl FnOnce(&mut RawRecord)) {
        let mut record = self.cx(HOST).log.head().clone();
        edit(&mut record);
        let parcel = Parcel { length, ..Parcel::of(&state) };
        let welcome =
            ToGuest::Welcome(Welcome { round: 0, record, chain: 0, parcel, outcomes: Vec::new() });
        self.upload(HOST, FRIEND, welcome.into(), Arc::new(state));
    }

    fn welcome_with(&mut self, edit: impl FnOnce(&mut RawRecord)) {
        self.welcome(self.state(), self.state().len() as u64, edit);
    }

    #[track_caller]
    fn failure(&mut self, most_frames: usize) -> String {
        self.run_until(most_frames, |table| table[FRIEND].error.is_some());
        self[FRIEND].error.as_ref().unwrap().to_string()
    }
}

#[test]
fn a_state_of_a_false_size_is_refused_and_allocates_only_what_arrived() {
    for (length, cause) in [
        (1, "does not match"),
        (4 * MEGABYTE, "does not match"),
        (4 * MEGABYTE + 1, "max_state_bytes is 4194304"),
        (u64::MAX, "max_state_bytes is 4194304"),
    ] {
        let mut table = Table::playing(Settings::server(3), 2000);
        table.welcome(table.state(), length, |_| {});
        let memory = peak_memory(|| assert!(table.failure(5).contains(cause), "{length}"));
        assert!(memory < 200_000, "{memory} bytes");
    }
}

#[test]
fn a_state_that_claims_more_than_it_holds_is_refused() {
    let mut table = Table::playing(Settings::server(3), 0);
    table.welcome([&[0, 0, 0][..], &[0xff; 5], &[0x7f]].concat(), 9, |_| {});
    let memory = peak_memory(|| assert!(table.failure(5).contains("can't be read")));
    assert!(memory < 200_000, "{memory} bytes");
}

#[test]
fn a_record_that_names_slots_beyond_the_match_is_refused() {
    let mut table = Table::playing(Settings::server(3), 0);
    table.welcome_with(|record| {
        let roster = Arc::make_mut(&mut record.roster);
        roster.seats[FRIEND].players |= Player::new(3).into();
        roster.present |= Player::new(3).into();
    });
    assert!(table.failure(5).contains("its record is malformed"));
}

#[test]
fn a_seat_that_owes_input_for_ages_is_refused() {
    each_topology(|settings| {
        let mut table = Table::playing(settings, 0);
        let far = Tick::new(1 << 24);
        table.welcome_with(|record| record.tick = far);
        table.machines[HOST].slants[FRIEND].clock = Some(far.get() as f64);
        let memory = peak_memory(|| assert!(table.failure(2 * SECOND).contains("protocol")));
        assert!(memory < MEGABYTE, "{memory} bytes");
    });
}

#[test]
fn numbers_at_the_end_of_their_range_do_not_overflow() {
    let edits: [fn(&mut RawRecord); 3] = [
        |record| Arc::make_mut(&mut record.roster).ballot.number = u64::MAX,
        |record| {
            let seat = &mut Arc::make_mut(&mut record.roster).seats[FRIEND];
            (seat.id, seat.next_command) = (9, u32::MAX);
        },
        |record| {
            let seats = &mut Arc::make_mut(&mut record.roster).seats;
            let players = seats.pop().unwrap().players;
            seats[FRIEND].players |= players;
            seats[FRIEND].first_input = Tick::new(u64::MAX);
        },
    ];
    for edit in edits {
        let mut table = Table::playing(Settings::mesh(3), 0);
        table.welcome_with(edit);
        table.run(4);
        let order = Order::Leaf(Default::default());
        table.machines[FRIEND].engine.send_command(Some(Player::new(FRIEND)), &order).unwrap();
        table.machines[HOST].is_crashed = true;
        table.run(3 * SECOND);
        let resets = table[FRIEND].events.iter().filter(|it| matches!(it, Event::Reset { .. }));
        assert_eq!(resets.count(), 2);
    }
}

#[test]
fn endless_records_fill_the_log_and_no_more() {
    let mut table = Table::playing(Settings::server(3), 0);
    let run = idle_run(Tick::new(1), u64::MAX / 2);
    table.send(HOST, FRIEND, Message::Records { round: 0, run });
    let memory = peak_memory(|| table.run(4));
    assert!(
        (1..=2 * MAX_BACKLOG_TICKS + 1).contains(&table.cx(FRIEND).head().since(Tick::new(99)))
    );
    assert!(memory < 8 * MEGABYTE, "{memory} bytes");
}

#[test]
fn a_record_must_leave_room_to_be_passed_on() {
    for (length, is_taken) in [(MAX_RECORD, true), (MAX_RECORD + 2, false)] {
        let mut table = Table::playing(Settings::server(3), 0);
        table.machines[HOST].slants[FRIEND].withholds = true;
        table.run(2);
        let tick = table.cx(FRIEND).head() + 1;
        let run = run_of(tick, &[&vec![0; length]]);
        table.send(HOST, FRIEND, Message::Records { round: 0, run });
        table.run(SECOND);
        assert_eq!(
            table.cx(FRIEND).log.feed().get(tick).map(<[u8]>::len),
            is_taken.then_some(length)
        );
    }
}

#[test]
fn bodies_that_no_record_names_are_held_up_to_a_limit() {
    let mut table = Table::playing(Settings::server(3), 0);
    let body = Arc::new(vec![0; MAX_COMMAND_BYTES]);
    let parcel = Parcel::of(&body);
    for number in 0..=256 {
        assert_eq!(table[FRIEND].error, None);
        let id = CommandId { seat: 99, number };
        table.upload(
            HOST,
            FRIEND,
            Message::Body { round: 0, id, player: None, parcel },
            body.clone(),
        );
        table.run(2);
    }
    assert!(table.failure(SECOND).contains("more large commands"));
    assert_eq!(table.cx(FRIEND).log.bodies.size() as u64, 256 * MEGABYTE);
}

#[test]
fn a_host_that_lies_about_its_hash_is_reported_rarely() {
    let mut table = Table::playing(Settings::server(3), 2000);
    table.machines[HOST].slants[FRIEND].chain_flips = 1 << 31;
    let memory = peak_memory(|| table.keep_lying(20 * SECOND, |_| {}));
    assert!(table[FRIEND].engine.stats().repairs > 10);
    assert!(table[FRIEND].events.len() < 12 && memory < MEGABYTE, "{memory} bytes");
    table.end_in_agreement();
}

#[test]
fn a_hosts_text_is_cut_to_200_bytes_and_one_line() {
    for (sent, shown) in [(199, 199), (200, 199), (100_000, 199)] {
        let mut table = Table::playing(Settings::server(3), 0);
        table.send(HOST, FRIEND, ToGuest::Kicked(format!("\n{}", "a".repeat(sent))));
        table.failure(2 * SECOND);
        assert_eq!(table[FRIEND].error, Some(Error::Kicked(format!(" {}", "a".repeat(shown)))));
    }
}
