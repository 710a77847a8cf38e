//! Lies in a match with views.

use super::super::table::{SECOND, Table, id};
use super::super::{FRIEND, HOST, LIAR};
use super::{MEGABYTE, peak_memory};
use crate::game::{Emitted, Payload};
use crate::limits::MAX_HELD_VIEW_BYTES;
use crate::link::message::{RepairRequest, ToGuest, ToHost};
use crate::wire::bits::BitWriter;
use crate::wire::datagram::Datagram;
use crate::wire::view::{Header, Section, Shape, ViewAck};
use crate::{Error, Settings, Tick};

fn table() -> Table {
    Table::playing(Settings::server(3).views(20), 2000)
}

#[test]
fn a_client_that_asks_for_a_repair_gets_none() {
    let mut table = table();
    let (oldest, agreed, hashes) = (Tick::new(0), Tick::new(0), Vec::new());
    let request = RepairRequest { serial: 1, oldest, agreed, hashes, whole: true, earliest: true };
    table.send(LIAR, HOST, ToHost::Repair(request));
    table.run(SECOND);
    assert_eq!((table.refused(HOST), table[HOST].engine.stats().repairs_sent), (1, 0));
    table.end_in_agreement();
}

#[test]
fn a_client_that_acknowledges_nothing_costs_the_server_bounded_memory_and_its_budget() {
    let mut table = Table::playing(Settings::server(3).views(20).view_budget(10_000), 2000);
    table.machines[LIAR].slants[HOST].view_ack = Some(ViewAck::default());
    table.send(LIAR, HOST, ToHost::Resync);
    let before = table.bytes_sent(HOST, LIAR);
    let memory = peak_memory(|| table.keep_lying(120 * SECOND, |_| {}));
    let rate = (table.bytes_sent(HOST, LIAR) - before) / 120;
    assert!(memory < 24 * MEGABYTE && (9000..12_000).contains(&rate), "{memory} {rate}");
    table.end_in_agreement();
}

#[test]
fn a_server_cannot_fill_a_clients_memory() {
    let entities = |table: &mut Table, round: u32| {
        let mut buffer = [0; 1100];
        let (mut bits, mut section) = (BitWriter::new(&mut buffer, 0), Section::new(false));
        Section::write_end(&mut bits);
        for slot in (0..60).map(|it| (60 * round + it) % 60_000) {
            section.write_shape(
                slot,
                Shape::Whole { is_at_rest: true, id_len: 0, len: 100 },
                &mut bits,
            );
            section.write_words(None, &[0; 100], &mut bits);
        }
        Section::write_end(&mut bits);
        let length = bits.len().div_ceil(8);
        let (tick, mut datagram) = (table[FRIEND].engine.confirmed_tick(), Vec::new());
        let header =
            Header { stay: 1, number: 1000 + round, tick, batches: 0, fragment: 1, essential: 1 };
        Datagram::write_view(&header, &buffer[..length], &mut datagram);
        table.inject(HOST, FRIEND, &datagram);
        table.run(usize::from(round.is_multiple_of(100)));
    };
    let effects = |table: &mut Table, _| {
        let effect = Emitted { key: None, held: false, to: None, payload: Payload::new() };
        let effects = vec![(Tick::new(1 << 20), effect); 10_000];
        table.send(HOST, FRIEND, ToGuest::Effects { effects, follows_loss: false });
        while table
            .cx(HOST)
            .peers
            .get(id(FRIEND))
            .is_some_and(|it| it.link.stream.unacked() > 1 << 20)
        {
            table.run(1);
        }
    };
    for flood in [entities, effects] {
        let mut table = table();
        let memory = peak_memory(|| {
            (0..5000).find(|&round| {
                flood(&mut table, round);
                table[FRIEND].error.is_some()
            });
        });
        let error = Error::Protocol("it sent more of a view than can be held");
        assert_eq!(table[FRIEND].error, Some(error));
        assert!(memory < 8 * MAX_HELD_VIEW_BYTES as u64, "{memory}");
    }
}
