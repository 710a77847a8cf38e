//! A guest abuses commands.

use std::sync::Arc;

use super::super::table::{FRIEND, HOST, LIAR, Order, SECOND, Slant, Table};
use super::{MEGABYTE, each_topology, entries, peak_memory};
use crate::limits::{COMMANDS_PER_TICK, MAX_COMMAND_BYTES};
use crate::link::message::{Message, Parcel, ToHost};
use crate::wire::Op;
use crate::{CommandId, Player, Settings, Tick};

const PLAYER: Option<Player> = Some(Player::new(LIAR));

fn command_id(number: u32) -> CommandId {
    CommandId { seat: LIAR as u32, number }
}

fn small(numbers: std::ops::Range<u32>) -> Vec<u8> {
    let op = |number| Op::Command { id: command_id(number), player: PLAYER, body: &[0, 0] };
    entries(&numbers.map(op).collect::<Vec<_>>())
}

impl Table {
    fn next_command(&mut self) -> u32 {
        self.cx(HOST).roster().seat(LIAR as u32).unwrap().next_command
    }

    fn send_body(&mut self, number: u32, parcel: Parcel, body: &Arc<Vec<u8>>) {
        let announcement =
            Message::Body { round: 0, id: command_id(number), player: PLAYER, parcel };
        self.upload(LIAR, HOST, announcement, body.clone());
    }

    fn bodies(&mut self, machine: usize) -> u64 {
        self.cx(machine).log.bodies.size() as u64
    }
}

#[test]
fn a_flood_of_commands_gets_four_into_each_tick() {
    each_topology(|settings| {
        let mut table = Table::playing(settings, 0);
        let first = table.cx(HOST).head();
        let memory = peak_memory(|| {
            table.keep_lying(5 * SECOND, |table| {
                let next = table.next_command();
                table.machines[LIAR]
                    .slants
                    .fill(Slant { input_frame: Some(small(next..next + 500)), ..Slant::default() });
            });
        });
        let most = COMMANDS_PER_TICK as u64 * table.cx(HOST).head().since(first);
        assert!((50..=most).contains(&table[HOST].world.commands));
        assert!(memory < MEGABYTE, "{memory} bytes");
        table.end_in_agreement();
    });
}

#[test]
fn nested_commands_and_false_counts_are_rejected_cheaply() {
    let nested = |depth| [vec![1; depth], vec![0, 0]].concat();
    let countless = [&[2][..], &[0xff; 8], &[0x7f], &[0; 300]].concat();
    for (body, applied) in [(nested(50), 1), (nested(MAX_COMMAND_BYTES - 2), 0), (countless, 0)] {
        let mut table = Table::playing(Settings::server(3), 0);
        table.send_body(0, Parcel::of(&body), &Arc::new(body));
        let memory = peak_memory(|| table.keep_lying(3 * SECOND, |_| {}));
        assert_eq!((table.next_command(), table[HOST].world.commands), (1, applied));
        assert!(memory < 6 * MEGABYTE, "{memory} bytes");
    }
}

#[test]
fn a_body_of_a_false_size_is_refused_and_allocates_only_what_arrived() {
    let body = Arc::new(vec![0; 20_000]);
    for length in [0, 19_999, 20_001, MEGABYTE, MEGABYTE + 1, u64::MAX] {
        let mut table = Table::playing(Settings::server(3), 0);
        table.send_body(0, Parcel { length, ..Parcel::of(&body) }, &body);
        let memory = peak_memory(|| table.keep_lying(SECOND, |_| {}));
        assert_eq!((table.refused(HOST), table.bodies(HOST)), (1, 0), "{length}");
        assert!(memory < 200_000, "{memory} bytes");
    }
}

#[test]
fn bodies_that_compress_to_nothing_are_held_to_a_megabyte_a_second() {
    let mut table = Table::playing(Settings::server(3), 0);
    let body = Arc::new(vec![0; MAX_COMMAND_BYTES]);
    let parcel = Parcel::of(&body);
    table.keep_lying(4 * SECOND, |table| {
        // Small commands use up each body's number, so that it need not wait for its turn.
        let next = table.next_command();
        table.machines[LIAR].slants[HOST].input_frame = Some(small(next..next + 4));
        table.send_body(next + 8, parcel, &body);
    });
    assert!((4 * MEGABYTE..=9 * MEGABYTE).contains(&table.bodies(HOST)), "{}", table.bodies(HOST));
    table.end_in_agreement();
}

#[test]
fn a_body_cannot_be_swapped_once_a_record_names_it() {
    each_topology(|settings| {
        let mut table = Table::playing(settings, 0);
        let mut version = 0;
        table.keep_lying(5 * SECOND, |table| {
            version += 1;
            let (body, number) = (Arc::new(vec![version; 300]), table.next_command());
            table.send_body(number, Parcel::of(&body), &body);
        });
        assert!(table.next_command() > 3);
        table.end_in_agreement();
    });
}

#[test]
fn a_false_ack_does_not_make_the_host_keep_every_body() {
    let mut table = Table::playing(Settings::server(3), 0);
    table.machines[LIAR].slants[HOST].head = Some(Tick::new(1));
    let order = Order::Leaf(vec![0; MAX_COMMAND_BYTES - 4].into());
    let (mut sent, mut most) = (None, 0);
    table.keep_lying(100 * SECOND, |table| {
        let next = table.next_command();
        if sent.replace(next) != Some(next) {
            table.machines[LIAR].engine.send_command(PLAYER, &order).unwrap();
        }
        most = most.max(table.bodies(HOST));
    });
    assert!((60 * MEGABYTE..=66 * MEGABYTE).contains(&most), "{most} bytes");
    assert!(table.bodies(FRIEND) < 10 * MEGABYTE);
    table.end_in_agreement();
}

#[test]
fn a_joiner_is_not_sent_the_bodies_that_its_state_has_taken_in() {
    let mut table = Table::playing(Settings::server(3), 0);
    table.machines[LIAR].engine.send_command(PLAYER, &Order::Leaf(vec![0; 5000].into())).unwrap();
    table.run(SECOND);
    table.cx(FRIEND).log.bodies = Default::default();
    table.send(FRIEND, HOST, ToHost::Resync);
    table.run(SECOND);
    let resets = table[FRIEND].events.iter().filter(|it| matches!(it, crate::Event::Reset { .. }));
    assert_eq!(resets.count(), 2);
    assert_eq!((table.bodies(HOST), table.bodies(FRIEND)), (5003, 0));
}

#[test]
fn rejoining_does_not_add_to_the_bodies_that_wait_for_their_turn() {
    let mut table = Table::playing(Settings::server(3), 0);
    let body = Arc::new(vec![0; 1000]);
    for number in 100..110 {
        table.send_body(number, Parcel::of(&body), &body);
        table.run(4);
        table.machines[LIAR].is_crashed = true;
        table.run(2 * SECOND);
        table.machines[LIAR].is_crashed = false;
        table.run(3 * SECOND);
        assert!(table.cx(HOST).roster().present.contains(Player::new(LIAR)));
    }
    assert_eq!((table.bodies(HOST), table.bodies(FRIEND)), (4000, 4000));
}
