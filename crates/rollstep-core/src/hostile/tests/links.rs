//! Lies about a link, to make the others send more or slow down.

use super::super::table::{SECOND, Slant, Table};
use super::super::{FRIEND, HOST, LIAR};
use super::each_topology;
use crate::wire::datagram::Feedback;

/// The bytes that the host sends to the liar and to the friend in ten seconds.
fn traffic(table: &mut Table) -> [u64; 2] {
    let before = [LIAR, FRIEND].map(|to| table.bytes_sent(HOST, to));
    table.keep_lying(10 * SECOND, |_| {});
    [table.bytes_sent(HOST, LIAR) - before[0], table.bytes_sent(HOST, FRIEND) - before[1]]
}

#[test]
fn false_feedback_gets_the_liar_few_more_bytes_and_costs_the_others_nothing() {
    each_topology(|settings| {
        for (number, has_gap) in [(0, false), (0, true), (127, true), (255, true)] {
            let mut table = Table::playing(settings.clone(), 0);
            let honest = traffic(&mut table);
            let feedback = Feedback { frame_millis: number, loss: number, copies: number, has_gap };
            table.machines[LIAR]
                .slants
                .fill(Slant { feedback: Some(feedback), ..Slant::default() });
            let [liar, friend] = traffic(&mut table);
            assert!(
                liar < 2 * honest[0] && friend < honest[1] * 5 / 4,
                "{honest:?} {liar} {friend}"
            );
            table.end_in_agreement();
        }
    });
}

#[test]
fn a_feigned_queue_thins_only_the_liars_own_datagrams() {
    let mut table = Table::playing(crate::Settings::server(3), 0);
    let [_, honest] = traffic(&mut table);
    let (before, mut echo_lag) = (table.bytes_sent(HOST, FRIEND), 0);
    table.keep_lying(10 * SECOND, |table| {
        echo_lag += 10;
        table.machines[LIAR].slants[HOST].echo_lag = echo_lag;
    });
    let congested = table[HOST].engine.peers().map(|(_, peer)| peer.is_congested);
    assert_eq!(congested.collect::<Vec<_>>(), [false, true]);
    assert!(table.bytes_sent(HOST, FRIEND) - before > honest * 9 / 10);
    table.end_in_agreement();
}
