//! Lies that would let a client shoot further into the past.

use std::time::Duration;

use super::super::table::{SECOND, Table};
use super::super::{FRIEND, HOST, LIAR, REWIND};
use super::{each_topology, entries};
use crate::wire::Op;
use crate::wire::datagram::Feedback;
use crate::{Player, Settings};

impl Table {
    /// The friend's and the liar's, in ticks, as the friend has them.
    fn rewind_limits(&mut self) -> [u16; 2] {
        [FRIEND, LIAR].map(|who| self.cx(FRIEND).log.head().rewind_limit(Player::new(who)))
    }
}

#[test]
fn a_guest_cannot_set_anybodys_limit() {
    each_topology(|settings| {
        let mut table = Table::playing(settings.max_rewind(REWIND), 0);
        table.run(5 * SECOND);
        let honest = table.rewind_limits();
        let ops = [(FRIEND, 1), (LIAR, 19)];
        let ops = ops.map(|(who, ticks)| Op::RewindLimit { player: Player::new(who), ticks });
        table.machines[LIAR].slants.iter_mut().for_each(|it| it.input_frame = Some(entries(&ops)));
        table.keep_lying(2 * SECOND, |table| assert_eq!(table.rewind_limits(), honest));
        assert!(table.refused(HOST) > 0);
        table.end_in_agreement();
    });
}

#[test]
fn feigned_frames_and_loss_gain_nothing_and_a_feigned_round_trip_no_more_than_the_setting() {
    let mut table = Table::playing(Settings::server(3).max_rewind(Duration::from_millis(600)), 0);
    table.run(5 * SECOND);
    let [friend, liar] = table.rewind_limits();
    assert!(liar < 10, "{liar}");
    let feedback = Feedback { frame_millis: 255, loss: 255, copies: 12, has_gap: false };
    table.machines[LIAR].slants[HOST].feedback = Some(feedback);
    table.keep_lying(3 * SECOND, |table| assert_eq!(table.rewind_limits(), [friend, liar]));
    table.machines[LIAR].slants[HOST].echo_lag = 2000;
    table.keep_lying(3 * SECOND, |_| {});
    assert_eq!(table.rewind_limits(), [friend, 12]);
}
