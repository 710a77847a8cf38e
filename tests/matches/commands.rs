//! Commands arrive once, in order, and their senders learn what became of them.

use rollstep::limits::{MAX_COMMAND_BYTES, MAX_QUEUED_COMMANDS};
use rollstep::{CommandId, Error, Event, Mode, Outcome, Settings};
use rollstep_sim::MachineId;
use rollstep_tests::Order;

use crate::setup::*;

fn order(id: MachineId, number: u32, bytes: usize) -> Order {
    Order {
        label: (id.index() as u32, number),
        is_risky: false,
        padding: heavy_world(bytes).ballast[..bytes].to_vec(),
    }
}

fn send(sim: &mut Sim, id: MachineId, order: &Order) -> Result<CommandId, Error> {
    let player = player(sim, id);
    sim[id].session.send_command(player, order)
}

fn outcomes(sim: &Sim, id: MachineId) -> Vec<Outcome> {
    let outcome = |event: &Event| match event {
        Event::Command { outcome, .. } => Some(outcome.clone()),
        _ => None,
    };
    sim[id].events.iter().filter_map(outcome).collect()
}

/// The numbers of the commands of `sender` that have run in the world of `id`.
fn numbers(sim: &Sim, id: MachineId, sender: MachineId) -> Vec<u32> {
    let labels = sim[id].world.orders.iter().map(|receipt| receipt.label);
    labels.filter(|label| label.0 as usize == sender.index()).map(|label| label.1).collect()
}

#[test]
fn each_runs_once_in_order_and_its_sender_learns_the_truth() {
    each_netcode(3, |settings| {
        let (mut sim, ids) =
            playing::<3>(settings, round_trip(100).loss(0.2).duplicates(0.1).reordering(0.1));
        for number in 0..30 {
            for id in ids {
                let order = Order {
                    is_risky: true,
                    ..order(id, number, if number % 7 == 3 { 5000 } else { 10 })
                };
                send(&mut sim, id, &order).unwrap();
            }
            sim.run_for(ms(70));
        }
        sim.run_for(secs(10));
        for id in ids {
            assert_eq!(numbers(&sim, ids[0], id), Vec::from_iter(0..30));
            let receipts =
                sim[ids[0]].world.orders.iter().filter(|r| r.label.0 as usize == id.index());
            let truth: Vec<_> = receipts
                .map(|r| (r.tick, (!r.is_applied).then(|| "bad luck".to_owned())))
                .collect();
            let told = outcomes(&sim, id).into_iter().map(|outcome| match outcome {
                Outcome::Applied { tick, .. } => (tick, None),
                Outcome::Rejected { tick, reason, .. } => (tick, Some(reason)),
                other => panic!("{other:?}"),
            });
            assert_eq!(told.collect::<Vec<_>>(), truth);
            assert!(truth.iter().any(|(_, rejection)| rejection.is_some()));
        }
        finish(&mut sim, 3);
    });
}

#[test]
fn a_predicting_player_sees_its_own_at_once_and_never_twice() {
    for (topology, bytes) in TOPOLOGIES.into_iter().flat_map(|t| [(t, 10), (t, 50_000)]) {
        let (mut sim, [host, guest]) = playing(settings(topology, 2), round_trip(200));
        send(&mut sim, guest, &order(guest, 0, bytes)).unwrap();
        sim.run_for(ms(34));
        assert_eq!(numbers(&sim, host, guest), []);
        assert!(!sim.run_until(secs(3), |sim| numbers(sim, guest, guest) != [0]));
        assert_eq!(numbers(&sim, host, guest), [0]);
    }
}

#[test]
fn only_the_host_sends_host_commands() {
    each_netcode(2, |settings| {
        let (mut sim, [host, guest]) = playing(settings, round_trip(100));
        let (order, foreign) = (order(host, 0, 0), player(&sim, host));
        assert_eq!(sim[guest].session.send_host_command(&order), Err(Error::NotHost));
        assert_eq!(sim[guest].session.send_command(foreign, &order), Err(Error::NotLocal(foreign)));
        sim[host].session.send_host_command(&order).unwrap();
        sim.run_for(secs(1));
        assert!(matches!(sim[guest].world.orders[..], [receipt] if receipt.player.is_none()));
    });
}

#[test]
fn a_megabyte_stalls_nobody_and_a_byte_more_is_refused() {
    each_netcode(3, |settings| {
        let (mut sim, ids) = playing::<3>(settings, round_trip(100));
        sim.run_for(secs(2));
        // The label, the flag and the padding's length take six bytes.
        let [largest, too_large] = [6, 5].map(|less| order(ids[1], 0, MAX_COMMAND_BYTES - less));
        assert_eq!(
            send(&mut sim, ids[1], &too_large),
            Err(Error::CommandTooLarge(MAX_COMMAND_BYTES + 1))
        );
        send(&mut sim, ids[1], &largest).unwrap();
        assert_eq!(stall_share(&mut sim, &ids, secs(4)), 0.0);
        assert!(matches!(outcomes(&sim, ids[1])[..], [Outcome::Applied { .. }]));
        finish(&mut sim, 3);
    });
}

#[test]
fn a_flood_is_paced_and_delays_nobody_else() {
    each_netcode(3, |settings| {
        let (mut sim, [host, flooder, other]) = playing(settings, round_trip(100));
        sim.run_for(secs(2));
        for number in 0..MAX_QUEUED_COMMANDS as u32 {
            send(&mut sim, flooder, &order(flooder, number, 20)).unwrap();
        }
        assert_eq!(
            send(&mut sim, flooder, &order(flooder, 0, 0)),
            Err(Error::QueueFull("commands"))
        );
        send(&mut sim, other, &order(other, 0, 0)).unwrap();
        let share = stall_share(&mut sim, &[host, other], ms(400));
        assert_eq!(outcomes(&sim, other).len(), 1);
        assert_eq!(share + stall_share(&mut sim, &[host, other], secs(8)), 0.0);
        assert_eq!(numbers(&sim, other, flooder), Vec::from_iter(0..MAX_QUEUED_COMMANDS as u32));
        assert!(
            sim[host].world.orders.chunk_by(|a, b| a.tick == b.tick).all(|tick| tick.len() <= 5)
        );
        finish(&mut sim, 3);
    });
}

#[test]
fn commands_outlive_a_rejoin_and_a_change_of_host() {
    for (topology, victim) in [(TOPOLOGIES[0], 0), (TOPOLOGIES[0], 2), (TOPOLOGIES[1], 2)] {
        let (mut sim, ids) = playing::<3>(settings(topology, 3), round_trip(100));
        for number in 0..40 {
            if number == 10 {
                sim.partition(&[ids[victim]]);
            }
            send(&mut sim, ids[2], &order(ids[2], number, if number % 5 == 4 { 900 } else { 0 }))
                .unwrap();
            sim.run_for(ms(if number < 15 { 40 } else { 300 }));
        }
        sim.heal();
        sim.run_for(secs(8));
        assert_eq!(numbers(&sim, ids[1], ids[2]), Vec::from_iter(0..40));
        assert_eq!(
            outcomes(&sim, ids[2]).iter().filter(|o| matches!(o, Outcome::Applied { .. })).count(),
            40
        );
        finish(&mut sim, 3);
    }
}

#[test]
fn the_outcome_is_unknown_if_the_link_dies_for_good() {
    let (mut sim, [host, client]) = playing(Settings::server(2).grace(secs(1)), round_trip(100));
    sim.cut(host, client);
    send(&mut sim, client, &order(client, 0, 0)).unwrap();
    failure(&mut sim, client, secs(8));
    assert_eq!(outcomes(&sim, client), [Outcome::Unknown]);
}

#[test]
#[ignore = "moves more than a gigabyte"]
fn large_commands_wait_rather_than_outgrow_what_guests_can_hold() {
    let settings = Settings::server(5).tick_rate(10).mode(Mode::Lockstep).keep_states(1024);
    let (mut sim, ids) = playing::<5>(settings, round_trip(20));
    sim.restart_history(false);
    let mut order = Order { padding: vec![0; 1_000_000], ..Order::default() };
    for _ in 0..200 {
        for id in ids {
            order.label.1 += 1;
            assert!(
                matches!(send(&mut sim, id, &order), Ok(_) | Err(Error::QueueFull(_))),
                "{}",
                describe(&sim)
            );
        }
        sim.run_for(secs(1));
    }
    assert!(sim[ids[1]].world.orders.len() > 200 && sim.running().count() == 5);
}
