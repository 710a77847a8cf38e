//! A guest lies about input, acknowledgements, hashes and sizes.

use super::super::dice::{idle_run, run_of};
use super::super::table::{FRIEND, HOST, LIAR, SECOND, Slant, Table, id};
use super::{MEGABYTE, each_topology, entries, peak_memory};
use crate::limits::{MAX_INPUT_FRAME, MAX_TICKET_BYTES, MAX_WAITING_INPUT_FRAMES};
use crate::link::message::{
    Application, Message, PROTOCOL_VERSION, RepairRequest, ToGuest, ToHost,
};
use crate::link::stream::MAX_MESSAGE;
use crate::wire::datagram::{Datagram, STAMP_RANGE, Timing};
use crate::wire::{Ballot, Op, append};
use crate::{CommandId, Error, Event, LeaveReason, Mode, Player, Refusal, Settings, Tick};

fn repair_request(hashes: Vec<(Tick, u64)>) -> ToHost {
    let oldest = Tick::new(0);
    ToHost::Repair(RepairRequest {
        serial: 7,
        oldest,
        agreed: oldest,
        hashes,
        whole: true,
        earliest: true,
    })
}

#[test]
fn input_stamped_30_000_ticks_ahead_is_refused() {
    each_topology(|settings| {
        let mut table = Table::playing(settings, 0);
        let memory = peak_memory(|| {
            table.keep_lying(100, |table| {
                let run = run_of(table.cx(HOST).head() + 30_000, &[&[LIAR as u8, 1, 99]]);
                table.send(LIAR, HOST, Message::InputFrames { round: 0, run });
            });
        });
        table.run(2);
        assert_eq!(table.refused(HOST), 100);
        assert!(memory < 100_000, "{memory} bytes");
        table.end_in_agreement();
    });
}

#[test]
fn input_for_all_ticks_to_come_is_taken_up_to_twice_the_lead() {
    each_topology(|settings| {
        let mut table = Table::playing(settings, 0);
        let run = idle_run(Tick::new(1), u64::MAX / 2);
        table.send(LIAR, HOST, Message::InputFrames { round: 0, run });
        table.run(1);
        let cx = table.cx(HOST);
        let limit = cx.head() + 2 * cx.settings.max_lead();
        table.run(1);
        assert_eq!(table.cx(HOST).input_frames_of(id(LIAR)).unwrap().end(), limit + 1);
        table.end_in_agreement();
    });
}

#[test]
fn a_server_merges_a_bounded_number_of_late_input_frames_into_one_tick() {
    let mut table = Table::playing(Settings::server(3), 0);
    table.machines[LIAR].slants[HOST].withholds = true;
    // Or its engine would send them on the stream instead.
    table.machines[HOST].slants[LIAR].inputs_needed = Some(Tick::new(1 << 30));
    table.run(250 * SECOND);
    let mut late = table[HOST].engine.stats().late_inputs;
    let (before, first) = (late, table.cx(HOST).input_frames_of(id(LIAR)).unwrap().end());
    table.send(LIAR, HOST, Message::InputFrames { round: 0, run: idle_run(first, 4000) });
    for _ in 0..5 {
        table.run(1);
        let earlier = std::mem::replace(&mut late, table[HOST].engine.stats().late_inputs);
        assert!(late - earlier <= MAX_WAITING_INPUT_FRAMES);
    }
    assert!(late - before >= MAX_WAITING_INPUT_FRAMES);
}

#[test]
fn input_for_another_or_an_unknown_player_is_refused() {
    each_topology(|settings| {
        let mut table = Table::playing(settings, 0);
        let input_frame = [HOST, FRIEND, 3, 63].map(|player| [player as u8, 1, 99]).concat();
        table.cx(LIAR).input_frames.push(&input_frame);
        table.keep_lying(SECOND, |_| {});
        table.end_in_agreement();
        assert_eq!((table.refused(HOST), table[HOST].world.forgeries), (4, 0));
    });
}

#[test]
fn an_input_may_have_64_bytes_and_a_command_in_an_input_frame_200() {
    let id = CommandId { seat: LIAR as u32, number: 0 };
    let command = |length| entries(&[Op::Command { id, player: None, body: &vec![0; length] }]);
    let input = |length| [vec![0x40 | LIAR as u8, length], vec![0; length.into()]].concat();
    for (input_frame, refused) in
        [(input(64), 0), (input(65), 1), (command(200), 0), (command(201), 1)]
    {
        let mut table = Table::playing(Settings::server(3), 0);
        table.cx(LIAR).input_frames.push(&input_frame);
        table.run(SECOND);
        assert_eq!(table.refused(HOST), refused);
    }
}

#[test]
fn an_input_frame_of_more_than_8_kib_counts_as_empty() {
    for (length, refused) in [(MAX_INPUT_FRAME, 1), (MAX_INPUT_FRAME + 1, 0)] {
        let mut table = Table::playing(Settings::server(3), 0);
        table.cx(LIAR).input_frames.push(&vec![0xff; length]);
        table.keep_lying(SECOND, |_| {});
        assert_eq!(
            table.refused(HOST),
            refused,
            "only a input_frame that is read is found malformed"
        );
    }
}

#[test]
fn a_message_of_more_than_128_kib_gets_its_sender_dropped() {
    for length in [MAX_MESSAGE, MAX_MESSAGE + 1] {
        let mut table = Table::playing(Settings::server(3), 0);
        let mut segment = vec![0, 2];
        let offset = table.cx(LIAR).peers.get(id(HOST)).unwrap().link.stream.pushed();
        append(&(1000_u64, offset, length), &mut segment);
        table.inject(LIAR, HOST, &segment);
        table.run(5);
        assert_eq!(table.has_left(LIAR), length > MAX_MESSAGE);
        table.end_in_agreement();
    }
}

#[test]
fn commands_in_the_name_of_the_host_or_of_another_reach_no_step() {
    each_topology(|settings| {
        let mut table = Table::playing(settings, 0);
        let command = |seat, number, player: Option<usize>| Op::Command {
            id: CommandId { seat: seat as u32, number },
            player: player.map(Player::new),
            body: &[0, 0],
        };
        let from_own_seat = [None, Some(HOST), Some(FRIEND), Some(LIAR)];
        let own = [0, 1, 2, 3].map(|n| command(LIAR, n, from_own_seat[n as usize]));
        table.cx(LIAR).input_frames.push(&entries(&own));
        let others = [command(HOST, 0, None), command(FRIEND, 0, Some(FRIEND))];
        table.cx(LIAR).input_frames.push(&entries(&others));
        table.run(SECOND);
        table.end_in_agreement();
        assert_eq!((table[HOST].world.commands, table[HOST].world.forgeries), (1, 0));
    });
}

#[test]
fn a_guests_decrees_and_orders_are_refused() {
    each_topology(|settings| {
        let mut table = Table::playing(settings, 0);
        let host_ops = [
            Op::End,
            Op::Pause(true),
            Op::Mode(Mode::Lockstep),
            Op::Leave { peer: id(FRIEND), reason: LeaveReason::Kicked },
            Op::Join {
                peer: id(3),
                players: Player::new(FRIEND).into(),
                first_input: Tick::new(0),
            },
            Op::Elected(Ballot { number: 9, proposer: id(LIAR) }),
        ];
        table.cx(LIAR).input_frames.push(&entries(&host_ops));
        for victim in [HOST, FRIEND] {
            let run = run_of(table.cx(victim).head() + 1, &[&entries(&host_ops)[..]; 9]);
            table.send(LIAR, victim, Message::Records { round: 0, run });
            table.send(LIAR, victim, ToGuest::Kicked(String::new()));
            table.send(LIAR, victim, ToGuest::Final { round: 0, hash: 0 });
        }
        table.keep_lying(2 * SECOND, |_| {});
        assert_eq!(table.refused(HOST), 6 + 2);
        assert_eq!(table[FRIEND].engine.mode(), Mode::Predict);
        table.end_in_agreement();
    });
}

#[test]
fn false_acks_of_input_frames_and_records_cost_little_and_change_no_state() {
    each_topology(|settings| {
        for claim in [0, 30_000, (1 << 48) - 2].map(|tick| Some(Tick::new(tick))) {
            let mut table = Table::playing(settings.clone(), 0);
            let slant = Slant { head: claim, inputs_needed: claim, ..Slant::default() };
            table.machines[LIAR].slants.fill(slant);
            let memory = peak_memory(|| table.run(10 * SECOND));
            // A mesh waits for a member that has cut itself off from its input, until that is removed.
            if settings.is_mesh() {
                let _ = table.machines[HOST].engine.kick(Player::new(LIAR), "");
                table.run(2 * SECOND);
            }
            table.keep_lying(5 * SECOND, |_| {});
            assert!(memory < MEGABYTE / 2, "{memory} bytes");
            table.end_in_agreement();
        }
    });
}

#[test]
fn acknowledging_packets_but_never_their_bytes_does_not_pile_them_up() {
    let mut table = Table::playing(Settings::server(3).repair_budget(u32::MAX), 200_000);
    let stream = |table: &Table| {
        let link = &table[HOST].engine.cx().peers.get(id(LIAR))?.link;
        Some((link.stream.delivered(), link.stream.unacked() as u64))
    };
    let (delivered, _) = stream(&table).unwrap();
    table.machines[LIAR].is_crashed = true;
    let mut offset = table.cx(LIAR).peers.get(id(HOST)).unwrap().link.stream.pushed();
    let (mut packets, mut most) = (1_u64, 0);
    for input_frame in 0..20 * SECOND as u64 {
        // An echo keeps it from timing out, and the highest ack that is accepted is searched for.
        let (echo, mut status) = ((table.now.as_millis() % STAMP_RANGE as u128) as u16, Vec::new());
        let timing = Timing { sequence: 0, stamp: 0, echo: Some(echo), feedback: None };
        Datagram::write_status(timing, None, &mut status);
        table.inject(LIAR, HOST, &status);
        loop {
            let (mut ack, refused) = (vec![0, 1], table.refused(HOST));
            append(&(delivered, 1_u64 << 30, 1_u8, packets, packets), &mut ack);
            table.inject(LIAR, HOST, &ack);
            if table.refused(HOST) > refused {
                break;
            }
            packets += 1;
        }

        let (mut segment, mut request) = (vec![0, 2], Vec::new());
        append(&Message::from(repair_request(Vec::new())), &mut request);
        append(&(1000 + input_frame, offset, serde_bytes::Bytes::new(&request)), &mut segment);
        offset += 1 + request.len() as u64;
        table.inject(LIAR, HOST, &segment);
        table.run(1);
        let Some((_, unacked)) = stream(&table).filter(|_| !table.has_left(LIAR)) else { break };
        most = most.max(unacked);
    }
    assert!((8 * MEGABYTE..9 * MEGABYTE).contains(&most), "{most} bytes");
    table.end_in_agreement();
}

#[test]
fn a_flood_of_repair_requests_gets_no_more_than_the_budget() {
    each_topology(|settings| {
        let mut table = Table::playing(settings, 20_000);
        let before = table.bytes_sent(HOST, LIAR);
        table.keep_lying(10 * SECOND, |table| {
            (0..200).for_each(|_| table.send(LIAR, HOST, repair_request(Vec::new())));
        });
        let rate = (table.bytes_sent(HOST, LIAR) - before) / 10;
        assert!((25_000..40_000).contains(&rate), "{rate} bytes a second");
        table.end_in_agreement();
    });
}

#[test]
fn asking_for_the_state_again_and_again_gets_a_megabyte_a_second_at_most() {
    let mut table = Table::playing(Settings::server(3), 1_000_000);
    let before = table.bytes_sent(HOST, LIAR);
    table.keep_lying(6 * SECOND, |table| table.send(LIAR, HOST, ToHost::Resync));
    let rate = (table.bytes_sent(HOST, LIAR) - before) / 6;
    assert!((200_000..MEGABYTE).contains(&rate), "{rate} bytes a second");
    table.end_in_agreement();
}

#[test]
fn a_liar_about_its_hash_changes_nobody_elses_state() {
    each_topology(|settings| {
        let digest = |lies: bool| {
            let mut table = Table::playing(settings.clone(), 0);
            table.keep_lying(5 * SECOND, |table| {
                if lies {
                    table.machines[LIAR].world.digest += 1;
                    let hashes = vec![(table.cx(HOST).head(), 0); 10];
                    table.send(LIAR, HOST, repair_request(hashes));
                }
            });
            table.end_in_agreement();
            assert_eq!(table[HOST].engine.stats().repairs_sent > 0, lies);
            assert!(!table[FRIEND].events.iter().any(|it| matches!(it, Event::Desync { .. })));
            table[FRIEND].world.digest
        };
        assert_eq!(digest(true), digest(false));
    });
}

#[test]
fn a_repair_of_a_state_that_has_outgrown_the_limit_fails_only_the_guest() {
    let mut table = Table::playing(Settings::server(3), 2000);
    table.cx(HOST).config.max_state_bytes = 1000;
    table.machines[LIAR].engine.request_repair();
    table.keep_lying(SECOND, |_| {});
    let error = table[LIAR].error.as_ref().unwrap().to_string();
    assert!(error.contains("max_state_bytes is 1000"), "{error}");
    table.end_in_agreement();
}

#[test]
fn input_frames_that_were_held_back_cannot_pile_up_during_a_pause() {
    let mut table = Table::playing(Settings::server(3), 0);
    table.cx(LIAR).life.drop_out(None);
    table.run(60 * SECOND);
    table.machines[HOST].engine.set_paused(true).unwrap();
    let waiting = |table: &mut Table| {
        table
            .cx(HOST)
            .input_frames_of(id(LIAR))
            .map(|feed| (feed.end(), feed.size() as u64))
            .unwrap()
    };
    for _ in 0..10 * SECOND {
        table.run(1);
        let run = run_of(waiting(&mut table).0, &[&[0xff; MAX_INPUT_FRAME][..]; 12]);
        table.send(LIAR, HOST, Message::InputFrames { round: 0, run });
    }
    assert_eq!(waiting(&mut table).1, MEGABYTE);
}

#[test]
fn an_applicant_with_other_math_is_refused_by_name() {
    let mut table = Table::playing(Settings::server(3), 0);
    let (ours, mut application) = (rollstep_determinism::math::fingerprint(), Vec::new());
    let form = Application {
        attempt: 1,
        game: "Tally".to_owned(),
        math: 0xbad,
        players: 1,
        ticket: Default::default(),
        settings: None,
        last_input: Tick::new(0),
        followed: None,
        wishes: Default::default(),
    };
    append(&form, &mut application);
    table.send(
        LIAR,
        HOST,
        Message::Hello { version: PROTOCOL_VERSION, application: application.into() },
    );
    table.run(3 * SECOND);
    let refusal = Refusal::Differs {
        what: "the math of the libm crate".to_owned(),
        host: format!("{ours:016x}"),
        joiner: "0000000000000bad".to_owned(),
    };
    assert_eq!(table[LIAR].error, Some(Error::Refused(refusal)));
    table.end_in_agreement();
}

#[test]
fn false_sizes_in_an_application_are_refused() {
    let long_ticket = Refusal::Denied("the ticket is longer than 4096 bytes".to_owned());
    for (players, ticket, refusal) in
        [(usize::MAX, MAX_TICKET_BYTES, Refusal::Full), (1, MAX_TICKET_BYTES + 1, long_ticket)]
    {
        let mut table = Table::new(Settings::server(3).start_with(2), 0);
        let config = &mut table.cx(LIAR).config;
        (config.players, config.ticket) = (players, vec![0; ticket]);
        table.run(3 * SECOND);
        assert_eq!(table[LIAR].error, Some(Error::Refused(refusal)));
        table.end_in_agreement();
    }
}
