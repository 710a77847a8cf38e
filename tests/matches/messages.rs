//! Chat, votes and voice.

use rollstep::limits::{MAX_MESSAGE_BYTES, MAX_QUEUED_MESSAGES};
use rollstep::transport::Conditions;
use rollstep::{Error, Event, Options, Player, Settings, Start, Status, Who};
use rollstep_sim::MachineId;
use rollstep_tests::{Probe, Word};

use crate::setup::*;

const RATE: u32 = 16_000;

fn chat(number: u32) -> Word {
    Word { label: (0, number), ..Word::default() }
}

fn voice(number: u32) -> Word {
    Word { is_voice: true, padding: vec![0; 60], ..chat(number) }
}

fn heard(sim: &mut Sim, id: MachineId) -> Vec<u32> {
    sim[id].session.messages().map(|message| message.value.label.1).collect()
}

#[test]
fn a_message_reaches_one_player_the_host_or_all_others_and_names_its_sender() {
    each_netcode(3, |settings| {
        let (mut sim, [host, bea, cy]) = playing(settings.message_budget(RATE), round_trip(60));
        let watcher = arrive(&mut sim, host, Options::new().spectate());
        let (to_cy, to_watcher) = (player(&sim, cy), sim[watcher].session.id());
        for make in [chat, voice] {
            let session = &mut sim[bea].session;
            session.send_message(to_cy, &make(1)).unwrap();
            session.send_message(Who::Host, &make(2)).unwrap();
            session.send_message(to_watcher, &make(3)).unwrap();
            session.broadcast(&make(4)).unwrap();
            let sender = (session.id(), session.local_players());
            sim.run_for(ms(150));
            for (id, private) in [(cy, 1), (host, 2), (watcher, 3)] {
                let messages: Vec<_> = sim[id].session.messages().collect();
                assert!(messages.iter().all(|it| (it.from, it.players) == sender));
                let contents: Vec<_> =
                    messages.into_iter().map(|it| (it.value, it.is_private)).collect();
                assert_eq!(contents, [(make(private), true), (make(4), false)]);
            }
            assert_eq!(heard(&mut sim, bea), [0; 0]);
        }
        sim[host].session.send_message(Who::Host, &chat(5)).unwrap();
        assert_eq!(heard(&mut sim, host), [5], "the host's own vote");
    });
}

#[test]
fn a_greeting_that_is_sent_on_arrival_reaches_the_newcomer() {
    each_netcode(3, |settings| {
        let mut sim = simulation(1, round_trip(100).loss(0.2));
        let settings = settings.message_budget(RATE).start_with(1);
        let host = sim.host(Probe::default(), settings, Options::new()).unwrap();
        let guest = sim.join(Probe::default(), host, Options::new()).unwrap();
        assert!(sim.run_until(secs(9), |sim| sim[host].session.participants().count() == 2));
        let newcomer = sim[guest].session.id();
        sim[host].session.send_message(newcomer, &chat(7)).unwrap();
        sim.run_for(secs(3));
        assert_eq!(heard(&mut sim, guest), [7]);
    });
}

#[test]
fn messages_flow_in_every_status() {
    each_netcode(2, |settings| {
        let mut sim = simulation(1, round_trip(60).bandwidth(100_000));
        let settings = settings.message_budget(RATE).start(Start::ByHand);
        let host = sim.host(heavy_world(600_000), settings, Options::new()).unwrap();
        let guest = sim.join(Probe::default(), host, Options::new()).unwrap();
        sim[guest].session.broadcast(&chat(0)).unwrap();
        sim.run_for(secs(1));
        assert_eq!(heard(&mut sim, host), [0], "from before it was admitted");
        let exchange = |sim: &mut Sim, is_it: fn(Status) -> bool| {
            assert!(sim.run_until(secs(30), |sim| is_it(sim[guest].session.status())));
            sim.run_for(secs(1));
            for (from, to) in [(host, guest), (guest, host)] {
                sim[from].session.broadcast(&chat(1)).unwrap();
                for _ in 0..20 {
                    sim[from].session.broadcast(&voice(2)).unwrap();
                    sim.run_for(ms(20));
                }
                sim.run_for(ms(400));
                let (lines, packets): (Vec<u32>, Vec<u32>) =
                    heard(sim, to).iter().partition(|&&it| it == 1);
                let status = sim[guest].session.status();
                assert!(
                    lines == [1] && packets.len() >= 18,
                    "{from}, {status:?}: {lines:?} {packets:?}"
                );
            }
            assert!(is_it(sim[guest].session.status()));
        };
        exchange(&mut sim, |status| matches!(status, Status::Lobby { .. }));
        sim[host].session.start().unwrap();
        exchange(&mut sim, |status| matches!(status, Status::Loading { .. }));
        exchange(&mut sim, |status| status == Status::Playing);
        sim[host].session.pause().unwrap();
        exchange(&mut sim, |status| status == Status::Paused);
        sim[host].session.end().unwrap();
        exchange(&mut sim, |status| status == Status::Ended);
        sim[host].session.rematch().unwrap();
        exchange(&mut sim, |status| matches!(status, Status::Lobby { .. }));

        sim[guest].session.broadcast(&chat(9)).unwrap();
        sim[guest].session.leave();
        sim.run_for(secs(1));
        assert_eq!(heard(&mut sim, host), [9], "its last words");
    });
}

#[test]
fn under_loss_chat_arrives_once_and_in_order_and_voice_at_most_once_and_on_time() {
    each_netcode(3, |settings| {
        let conditions = round_trip(100).loss(0.1).duplicates(0.1).reordering(0.1).jitter(ms(20));
        let (mut sim, [_, from, to]) = playing(settings.message_budget(RATE), conditions);
        let (mut lines, mut packets) = (Vec::new(), Vec::new());
        for number in 0..700 {
            if number < 500 {
                [chat(number), voice(number)]
                    .iter()
                    .for_each(|it| sim[from].session.broadcast(it).unwrap());
            }
            sim.run_for(ms(20));
            for Word { label: (_, sent), is_voice, .. } in
                sim[to].session.messages().map(|it| it.value)
            {
                assert!(
                    !is_voice || number - sent < 20,
                    "{sent} came {} ms late",
                    20 * (number - sent)
                );
                if is_voice { packets.push(sent) } else { lines.push(sent) }
            }
        }
        assert!(lines.into_iter().eq(0..500));
        packets.sort();
        assert!(
            packets.is_sorted_by(|a, b| a < b) && (360..450).contains(&packets.len()),
            "{}",
            packets.len()
        );
    });
}

#[test]
fn what_is_sent_while_the_host_is_lost_goes_through_the_next() {
    let (mut sim, [host, bea, cy]) =
        playing(Settings::mesh(3).message_budget(RATE), round_trip(60));
    sim[host].crash();
    sim.run_for(secs(1));
    for (id, number) in [(bea, 1), (cy, 2)] {
        [chat(number), voice(9)].iter().for_each(|it| sim[id].session.broadcast(it).unwrap());
    }
    sim.run_for(secs(6));
    assert_eq!((heard(&mut sim, bea), heard(&mut sim, cy)), (vec![2], vec![1]));
}

#[test]
fn a_sender_is_told_what_cannot_be_sent() {
    let (mut sim, [host, guest]) =
        playing(Settings::server(3).start_with(2).message_budget(2000), round_trip(60));
    let sized = |bytes: usize| Word { padding: vec![0; bytes - 5], ..chat(0) };
    for (from, to) in [(host, guest), (guest, host)] {
        let session = &mut sim[from].session;
        let error = session.broadcast(&sized(MAX_MESSAGE_BYTES + 1)).unwrap_err();
        assert_eq!(error.to_string(), "the message takes 1025 bytes, and the limit is 1024");
        assert_eq!(
            session.send_message(Player::new(2), &chat(0)),
            Err(Error::NotHere(Player::new(2).into()))
        );
        session.broadcast(&Word { is_voice: true, ..sized(MAX_MESSAGE_BYTES) }).unwrap();
        sim.run_for(secs(1));
        assert_eq!(heard(&mut sim, to), [0]);

        let accepted =
            (0..).take_while(|&number| sim[from].session.broadcast(&chat(number)).is_ok()).count();
        assert_eq!(accepted, MAX_QUEUED_MESSAGES);
        assert_eq!(sim[from].session.broadcast(&chat(0)), Err(Error::QueueFull("messages")));
        sim.run_for(secs(20));
        assert!(heard(&mut sim, to).into_iter().eq(0..accepted as u32));
    }
    let (mut sim, [_, guest]) = playing(Settings::server(2), round_trip(60));
    assert!(
        sim[guest].session.broadcast(&chat(0)).unwrap_err().to_string().contains("message_budget")
    );
    assert!(Settings::server(2).message_budget(1999).check().is_err());
    assert!(Settings::server(2).message_budget(64_001).check().is_err());
}

/// Has `flooders` send all that they may for 30 s. Returns the mean and the worst of the ticks that
/// `victim`'s input waited for its record.
fn flood(sim: &mut Sim, flooders: &[MachineId], victim: MachineId) -> (f64, u64) {
    let waits: Vec<_> = (0..600)
        .map(|round| {
            let word = Word { is_voice: round % 2 == 0, padding: vec![0; 500], ..chat(0) };
            for &id in flooders {
                (0..10).for_each(|_| _ = sim[id].session.broadcast(&word));
            }
            sim.run_for(ms(50));
            let session = &sim[victim].session;
            session.input_tick().since(session.confirmed_tick())
        })
        .collect();
    (waits.iter().sum::<u64>() as f64 / 600.0, waits.into_iter().max().unwrap())
}

#[test]
#[ignore = "sends a flood"]
fn a_flood_does_not_delay_input_and_backs_off_from_a_line_that_it_would_overrun() {
    each_netcode(4, |settings| {
        for (kbit, mean_cost, worst_cost) in [(1000, 0.0, 0), (256, 0.5, 6)] {
            let run = |is_flooded: bool| {
                let (mut sim, [host, victim, cy, di]) =
                    playing(settings.clone().message_budget(RATE), round_trip(60));
                let line = Conditions::new().bandwidth(kbit * 125);
                sim.set_uplink(victim, line);
                sim.set_downlink(victim, line);
                sim.run_for(secs(5));
                let flooders = [host, victim, cy, di];
                let waits = flood(&mut sim, &flooders[..if is_flooded { 4 } else { 0 }], victim);
                assert_eq!(heard(&mut sim, victim).len() > 100, is_flooded);
                assert_eq!(sim[host].session.stats().refused, 0, "each keeps to its rate");
                waits
            };
            let (quiet, flooded) = (run(false), run(true));
            let is_bearable = flooded.0 <= quiet.0 + mean_cost && flooded.1 <= quiet.1 + worst_cost;
            assert!(is_bearable, "{kbit} kbit/s: {quiet:?} and {flooded:?}");
        }
    });
}

#[test]
fn a_flood_costs_only_the_flooders_messages_and_the_receiver_is_told() {
    let (mut sim, [host, victim, flooder, friend]) =
        playing(Settings::server(4).message_budget(64_000), round_trip(60));
    sim.set_downlink(victim, Conditions::new().bandwidth(32_000));
    let mut lines = Vec::new();
    for number in 0..80 {
        (0..100).for_each(|_| {
            _ = sim[flooder].session.broadcast(&Word { padding: vec![0; 200], ..chat(1000) })
        });
        sim[friend].session.broadcast(&chat(number)).unwrap();
        sim.run_for(ms(500));
        lines.extend(heard(&mut sim, victim).into_iter().filter(|&it| it < 1000));
        assert!(
            lines.len() + 2 > number as usize,
            "chat is {} lines behind",
            number as usize - lines.len()
        );
    }
    assert!(lines.iter().copied().eq(0..lines.len() as u32));
    let is_loss = |event: &Event| matches!(event, Event::MessagesLost { .. });
    assert!(count(&sim[victim], is_loss) > 0);
    // The host has read nothing all this time.
    assert_eq!(count(&sim[host], is_loss), 0);
    let unread = heard(&mut sim, host);
    assert_eq!(
        (unread.len(), unread.iter().filter(|&&it| it < 1000).count()),
        (MAX_QUEUED_MESSAGES, 80)
    );
    sim.run_for(ms(20));
    assert_eq!(count(&sim[host], is_loss), 1);
}

#[test]
fn four_people_talk_at_once_and_are_heard_again_soon_after_a_hiccup() {
    let (mut sim, ids) =
        playing::<5>(Settings::server(5).message_budget(RATE), round_trip(60).jitter(ms(5)));
    let listener = ids[4];
    let talk = |sim: &mut Sim, seconds: usize| {
        let packets = (0..50 * seconds).map(|_| {
            ids[..4].iter().for_each(|&id| sim[id].session.broadcast(&voice(0)).unwrap());
            sim.run_for(ms(20));
            heard(sim, listener).len()
        });
        packets.sum::<usize>() as f64 / (200 * seconds) as f64
    };
    let first = talk(&mut sim, 5);
    assert!(first > 0.75 && talk(&mut sim, 10) > 0.99, "{first}");
    sim.stall_downlink(listener, ms(400));
    let during = talk(&mut sim, 8);
    assert!(during > 0.6 && talk(&mut sim, 10) > 0.99, "{during}");
}

#[test]
fn nothing_is_taken_for_a_host_that_has_gone_after_the_end() {
    for says_goodbye in [true, false] {
        each_netcode(3, |settings| {
            let (mut sim, [host, guest, _]) =
                playing(settings.message_budget(RATE), round_trip(60));
            sim[host].session.end().unwrap();
            assert!(sim.run_to_end(secs(9)));
            sim[guest].session.broadcast(&chat(1)).unwrap();
            if says_goodbye {
                sim[host].session.leave()
            } else {
                sim[host].crash()
            }
            let is_news = |event: &Event| matches!(event, Event::HostGone { .. });
            assert!(sim.run_until(secs(9), |sim| sim[guest].events.iter().any(is_news)));
            let refusal = Err(Error::NotNow("the match is over, and its host has gone"));
            for _ in 0..2 {
                let session = &mut sim[guest].session;
                assert_eq!(session.broadcast(&chat(2)), refusal);
                assert_eq!(session.send_message(Who::Host, &chat(2)), refusal);
                assert_eq!(session.set_ready(true), refusal);
                sim.run_for(secs(20));
            }
        });
    }
}
