//! A member of a mesh tells two stories, or meddles with an election.

use super::super::dice::{idle_run, run_of};
use super::super::table::{FRIEND, HOST, LIAR, SECOND, Table, id};
use super::entries;
use crate::files::rerun_desync_report_from;
use crate::link::message::{Electorate, Promise, Vote, Voter};
use crate::wire::{Ballot, Op};
use crate::{Event, Mode, Player, Settings};

fn voter(machine: usize) -> Voter {
    Voter { peer: id(machine), players: 1, newcomer_since: None }
}

impl Table {
    fn promised(&self, machine: usize) -> Ballot {
        self[machine].engine.promised()
    }

    fn demand_election(&mut self, step: u64) {
        let ballot = Ballot { number: self.promised(HOST).number + step, proposer: id(LIAR) };
        self.send(LIAR, HOST, Vote::Stuck(ballot));
    }

    fn await_ballot(&mut self, proposer: usize) -> (Ballot, Promise) {
        self.machines[LIAR].is_deaf = true;
        let old = self.promised(proposer);
        self.run_until(5 * SECOND, |table| table.promised(proposer) > old);
        self.promise_to(proposer)
    }

    /// A true answer to the ballot that `proposer` leads, for the liar to improve on.
    fn promise_to(&mut self, proposer: usize) -> (Ballot, Promise) {
        let (installed, head) =
            (self.cx(proposer).life.ballot().unwrap(), self.cx(proposer).head());
        let voters = [HOST, FRIEND, LIAR].map(voter).to_vec();
        (self.promised(proposer), Promise { installed, head, voters, precedents: Vec::new() })
    }
}

#[test]
fn telling_two_others_different_input_is_detected_and_the_match_ends_in_one_state() {
    for mode in [Mode::Lockstep, Mode::Predict] {
        for deceived in [HOST, FRIEND] {
            let mut table = Table::playing(Settings::mesh(3).mode(mode), 2000);
            table.machines[FRIEND].engine.keep_desync_reports(1 << 20);
            table.run(SECOND);
            table.machines[LIAR].slants[deceived].input_frame = Some(vec![LIAR as u8, 1, 99]);
            table.run(3 * SECOND);
            let conflict = Event::ConflictingInput { players: Player::new(LIAR).into() };
            assert!(table[FRIEND].events.contains(&conflict), "{:?}", table[FRIEND].events);
            let report = table[FRIEND].engine.desync_report().unwrap();
            let verdict = rerun_desync_report_from(report, &mut table[HOST].world.clone());
            assert!(verdict.unwrap().had_conflicting_input());

            let repairs = table[FRIEND].engine.stats().repairs;
            table.keep_lying(5 * SECOND, |_| {});
            table.end_in_agreement();
            assert_eq!(table[FRIEND].engine.stats().repairs, repairs);
        }
    }
}

#[test]
fn a_deceived_guest_confirms_ticks_itself_again_in_the_next_match() {
    let mut table = Table::playing(Settings::mesh(3), 0);
    table.machines[LIAR].slants[FRIEND].input_frame = Some(vec![LIAR as u8, 1, 99]);
    table.run(3 * SECOND);
    table.machines[LIAR].engine.leave(None);
    table.run(SECOND);
    table.end_in_agreement();
    assert!(!table.cx(FRIEND).assembles_records());
    table.machines[HOST].engine.rematch().unwrap();
    table.run(SECOND);
    assert!(table.cx(FRIEND).assembles_records());
}

#[test]
fn a_guest_cannot_end_the_others_sessions_by_calling_them_replaced() {
    let mut table = Table::playing(Settings::mesh(3), 0);
    for victim in [HOST, FRIEND] {
        table.machines[victim].engine.replaced(id(LIAR));
    }
    table.run(2 * SECOND);
    table.end_in_agreement();
}

#[test]
fn the_repair_of_a_conflict_may_fall_into_an_election() {
    for frames in 0..12 {
        let mut table = Table::playing(Settings::mesh(3), 2000);
        table.machines[LIAR].slants[FRIEND].input_frame = Some(vec![LIAR as u8, 1, 99]);
        table.run(frames);
        // It never answers, which keeps the election open for a time-out.
        table.machines[LIAR].is_deaf = true;
        table.demand_election(1);
        table.run(3 * SECOND);
        table.end_in_agreement();
    }
}

#[test]
fn withholding_input_from_the_host_gets_a_member_dropped() {
    let mut table = Table::playing(Settings::mesh(3), 0);
    table.machines[LIAR].slants[HOST].withholds = true;
    table.run_until(3 * SECOND, |table| table.has_left(LIAR));
    table.end_in_agreement();
}

#[test]
fn demanding_election_after_election_gets_a_member_dropped() {
    for (seconds, is_dropped) in [(2, false), (10, true)] {
        let mut table = Table::playing(Settings::mesh(3), 0);
        for _ in 0..seconds * SECOND {
            table.demand_election(2);
            table.run(1);
        }
        table.run(SECOND);
        assert_eq!(table.has_left(LIAR), is_dropped);
        table.end_in_agreement();
    }
}

#[test]
fn driving_the_ballots_up_does_not_shut_the_others_out() {
    let mut table = Table::playing(Settings::mesh(3), 0);
    table.demand_election(1_000_000);
    table.demand_election(2_000_000);
    table.run(3 * SECOND);
    table.end_in_agreement();
}

#[test]
fn a_false_promise_to_the_host_costs_nobody_else_a_seat() {
    let stranger = Voter { players: 255, ..voter(3) };
    let lies: [&dyn Fn(&mut Promise); 5] = [
        &|promise| promise.voters = vec![voter(LIAR)],
        &|promise| promise.voters = vec![voter(HOST), voter(LIAR)],
        &|promise| promise.voters.push(stranger),
        &|promise| promise.precedents.push(Electorate { host: id(3), voters: vec![stranger] }),
        &|promise| (promise.installed.number, promise.voters[FRIEND]) = (1000, voter(3)),
    ];
    for lie in lies {
        let mut table = Table::playing(Settings::mesh(3), 0);
        table.demand_election(1);
        table.await_ballot(HOST);
        for _ in 0..4 * SECOND {
            // The longest log is the one that is believed.
            let (ballot, mut promise) = table.promise_to(HOST);
            promise.head = table.cx(HOST).input_frames.end() - 1;
            let (first, count) =
                (table.cx(HOST).head() + 1, promise.head.since(table.cx(HOST).head()));
            lie(&mut promise);
            table.send(LIAR, HOST, Vote::Backlog(ballot, idle_run(first, count)));
            table.send(LIAR, HOST, Vote::Promise(ballot, promise));
            table.run(1);
        }
        assert!(table.cx(HOST).roster().ballot.number > 0);
        table.end_in_agreement();
    }
}

#[test]
fn decrees_cannot_be_slipped_into_the_records_of_the_hosts_election() {
    let mut table = Table::playing(Settings::mesh(3), 0);
    table.demand_election(1);
    let (ballot, promise) = table.await_ballot(HOST);
    let head = promise.head + 2;
    let run = run_of(promise.head + 1, &[&entries(&[Op::Pause(true)]), &[]]);
    table.send(LIAR, HOST, Vote::Backlog(ballot, run));
    table.send(LIAR, HOST, Vote::Promise(ballot, Promise { head, ..promise }));
    table.run(2 * SECOND);
    table.keep_lying(SECOND, |_| {});
    table.end_in_agreement();
}

#[test]
fn a_new_host_adopts_no_ticks_beyond_its_own_input() {
    let mut table = Table::playing(Settings::mesh(3), 0);
    table.machines[HOST].is_crashed = true;
    let (ballot, promise) = table.await_ballot(FRIEND);
    let (head, before) = (promise.head + 30_000, promise.head);
    table.send(LIAR, FRIEND, Vote::Backlog(ballot, idle_run(before + 1, 30_000)));
    table.send(LIAR, FRIEND, Vote::Promise(ballot, Promise { head, ..promise }));
    table.run(4);
    assert_eq!(table.cx(FRIEND).head(), before);
}
