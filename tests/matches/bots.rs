//! Slots that the host plays itself.

use rollstep::{
    Error, Event, LeaveReason, Mode, Options, Outcome, Player, Settings, Start, Status,
};
use rollstep_tests::{Order, Pad, Probe};

use crate::setup::*;

/// Checks that the bot's stick moves, and that everybody knows it for a bot.
#[track_caller]
fn assert_bot_plays(sim: &mut Sim, bot: Player) {
    let host = sim.ids().find(|&id| sim[id].is_running() && sim[id].session.is_host()).unwrap();
    sim.run_for(secs(1));
    let presses = sim[host].world.presses[bot.index()];
    sim[host].session.set_input(bot, Pad { stick: 0, presses: 1 }).unwrap();
    sim.run_for(secs(1));
    assert_eq!(sim[host].world.presses[bot.index()], presses + 1);
    for machine in sim.running().filter(|it| it.session.status() == Status::Playing) {
        assert_eq!(machine.session.local_bots().contains(bot), machine.session.is_host());
    }
    assert!(sim[host].session.bots().contains(bot));
}

#[test]
fn bots_fill_empty_slots_from_the_first_tick_and_give_way_to_people() {
    each_netcode(4, |settings| {
        let (mut sim, [host, guest]) = in_lobby(settings.start(Start::ByHand));
        let (second, third) = (Player::new(2), Player::new(3));
        sim[host].session.set_bots(slots([0, 1, 2, 3])).unwrap();
        sim[host].session.set_profile(second, &badge("robot")).unwrap();
        sim.run_for(secs(1));
        assert_eq!(
            (sim[guest].session.bots(), sim[guest].session.profile(second)),
            (slots([2, 3]), Some(badge("robot")))
        );
        sim[host].session.start().unwrap();
        assert_bot_plays(&mut sim, second);
        assert_eq!(
            sim[guest].session.set_input(second, Pad::default()),
            Err(Error::NotLocal(second))
        );
        assert_eq!(sim[guest].session.set_bots(slots([])), Err(Error::NotHost));

        let late = arrive(&mut sim, host, Options::new());
        sim.run_for(secs(1));
        assert_eq!((player(&sim, late), sim[late].session.bots()), (second, slots([3])));
        assert_eq!(sim[late].session.profile(second), None);
        sim[late].session.leave();
        assert_bot_plays(&mut sim, second);
        assert_eq!(sim[guest].session.profile(second), Some(badge("robot")));
        sim[host].session.set_bots(second).unwrap();
        sim.run_for(secs(1));
        assert!(matches!(departures(&sim[guest], third)[..], [(_, LeaveReason::BotRemoved)]));
        finish(&mut sim, 2);
        assert!(sim.records().unwrap()[0].is_bot(third));
        assert!(sim.running().all(|machine| machine.session.stats().refused == 0));
    });
}

#[test]
fn a_bot_takes_over_a_dropped_players_slot_without_a_gap_and_hands_it_back() {
    each_netcode(3, |settings| {
        let (mut sim, [host, witness, dropped]) = playing(settings, round_trip(80));
        let slot = player(&sim, dropped);
        sim[host].session.set_profile(slot, &badge("cy")).unwrap();
        sim[host].session.set_bots(slots([0, 1, 2])).unwrap();
        sim.run_for(secs(1));
        sim.partition(&[dropped]);
        sim.run_for(secs(6));
        assert_bot_plays(&mut sim, slot);
        let stranger = arrive(&mut sim, host, Options::new());
        assert!(sim[stranger].error.is_some(), "the slot is kept for its owner");
        sim.heal();
        sim.run_for(secs(3));
        await_play(&mut sim, secs(5));
        assert_eq!((player(&sim, dropped), sim[witness].session.bots()), (slot, slots([])));
        finish(&mut sim, 3);

        let reasons: Vec<_> =
            departures(&sim[witness], slot).into_iter().map(|(_, reason)| reason).collect();
        assert_eq!(reasons, [LeaveReason::TimedOut, LeaveReason::BotRemoved]);
        let records = sim.records().unwrap();
        assert!(records.iter().all(|record| record.input_of(slot).is_some()));
        assert!(
            records
                .iter()
                .filter(|it| it.is_bot(slot))
                .all(|it| it.profile_of(slot) == Some(badge("cy")))
        );
    });
}

#[test]
fn a_new_host_plays_on_with_the_bots_which_have_no_vote() {
    for mode in [Mode::Lockstep, Mode::Predict] {
        let (mut sim, [host, heir, _]) =
            playing(Settings::mesh(8).start_with(3).mode(mode), round_trip(60));
        sim[host].session.set_bots((0..8).map(Player::new).collect::<rollstep::Players>()).unwrap();
        sim.run_for(secs(1));
        sim[host].crash();
        sim.run_for(secs(7));
        assert_eq!(sim[heir].session.bots(), slots([0, 3, 4, 5, 6, 7]));
        [0, 7].into_iter().for_each(|slot| assert_bot_plays(&mut sim, Player::new(slot)));
        finish(&mut sim, 2);
    }
}

#[test]
fn a_dedicated_server_plays_bots_with_commands_through_a_rematch() {
    let (mut sim, bot) = (simulation(1, round_trip(60)), Player::new(0));
    let host = sim
        .host(Probe::default(), Settings::server(2).start_with(1), Options::new().players(0))
        .unwrap();
    assert_eq!(sim[host].session.set_bots(slots([2])), Err(Error::NotFree(slots([2]))));
    sim[host].session.set_bots(bot).unwrap();
    let guest = arrive(&mut sim, host, Options::new());
    assert_eq!(player(&sim, guest), Player::new(1), "a slot without a bot goes first");
    for round in 1..=2 {
        assert_bot_plays(&mut sim, bot);
        sim[host].session.send_command(bot, &Order::default()).unwrap();
        end(&mut sim, 2);
        assert_eq!(sim[guest].world.orders[round - 1].player, Some(bot));
        let is_applied = |event: &Event| {
            matches!(event, Event::Command { outcome: Outcome::Applied { .. }, .. })
        };
        assert_eq!(count(&sim[host], is_applied), round);
        sim[host].session.rematch().unwrap();
    }
}

#[test]
fn a_bot_that_holds_its_stick_causes_no_rollbacks() {
    each_netcode(3, |settings| {
        let (mut sim, [host, guest]) = playing(settings.start_with(2), round_trip(100));
        sim.set_inputs(|_, _, _| Pad { stick: 5, presses: 0 });
        sim[host].session.set_bots(slots([2])).unwrap();
        sim.run_for(secs(2));
        let rollbacks = |sim: &Sim| [host, guest].map(|id| sim[id].session.stats().rollbacks);
        let (before, position) = (rollbacks(&sim), sim[guest].world.positions[2]);
        let ticks = progress(&mut sim, guest, secs(2));
        assert_eq!(
            (rollbacks(&sim), sim[guest].world.positions[2] - position),
            (before, 5 * ticks as i64)
        );
    });
}
