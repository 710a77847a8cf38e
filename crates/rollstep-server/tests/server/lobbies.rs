//! Accounts, lobbies, messages and bots on a server.

use std::sync::mpsc::channel;
use std::time::Duration;

use rollstep::{Event, Options, Player, Settings, Start, Status, Tick};
use rollstep_server::{Config, Ending};

use crate::support::*;

fn is_in_lobby(client: &Client) -> bool {
    matches!(client.session.status(), Status::Lobby { present: 2, .. })
}

#[test]
fn accounts_are_seated_and_named_and_chat_and_vote_for_a_rematch_at_the_results() {
    let (server, (joins, joined)) = (server(Config::new()), channel());
    let settings = Settings::server(3).start_with(2).start(Start::WhenReady).message_budget(4000);
    let opened = open_with(&server, "cup", settings.last_tick(Tick::new(30)), |plan| {
        let plan = plan.results_time(DEADLINE * 2).admit(|applicant| {
            let account = String::from_utf8_lossy(applicant.ticket()).into_owned();
            applicant.set_slots(Player::new(if account == "ann" { 2 } else { 1 }))?;
            applicant.set_profile::<Tally>(&account)
        });
        plan.on_update(move |update| {
            let session = update.session;
            session.set_bots(Player::new(0)).unwrap();
            session.local_bots().iter().for_each(|bot| session.set_input(bot, 1).unwrap());
            for event in update.events {
                if let Event::Joined { player, .. } = *event {
                    joins.send(session.ticket(player).map(<[u8]>::to_vec)).unwrap();
                }
            }
            let votes = session.participants().filter(|it| it.is_ready).count();
            if session.status() == Status::Ended && votes == 1 {
                session.rematch().unwrap();
            }
        })
    });
    let join = |name| Client::join_with(&server, Options::new().match_name("cup").ticket(name));
    let mut clients = ["ann", "bea"].map(join);
    for _ in 0..2 {
        play_until(&mut clients, |clients| clients.iter().all(is_in_lobby));
        assert_eq!(clients[1].session.profile(Player::new(2)).as_deref(), Some("ann"));
        clients.iter_mut().for_each(|client| client.session.set_ready(true).unwrap());
        play_to_the_end(&mut clients);
        let tickets: Vec<_> = joined.try_iter().collect();
        assert_eq!(tickets, [None, Some(b"bea".to_vec()), Some(b"ann".to_vec())]);

        clients[0].session.broadcast(&"again?".to_owned()).unwrap();
        wait_until(|| {
            play_until(&mut clients, |_| true);
            clients[1].session.messages().any(|it| it.players == Player::new(2).into())
        });
        clients[1].session.set_ready(true).unwrap();
    }
    drop(clients);
    assert!(matches!(opened.ending(), Ending::Played { .. }));
}

#[test]
fn the_results_close_when_their_time_is_up() {
    let server = server(Config::new());
    let settings = Settings::server(1).last_tick(Tick::new(5));
    let opened = open_with(&server, "", settings, |it| it.results_time(Duration::from_millis(300)));
    let mut clients = [Client::join(&server, "")];
    play_until(&mut clients, |clients| clients[0].is_over() && server.matches().is_empty());
    assert_agreement(&opened, &clients);
}

#[test]
fn bots_alone_do_not_keep_a_match_open() {
    let server = server(Config::new().empty_limit(Duration::from_millis(200)));
    let opened = open_with(&server, "", Settings::server(1), |plan| {
        plan.on_update(|update| _ = update.session.set_bots(Player::new(0)))
    });
    let mut clients = [Client::join(&server, "")];
    play_to_the_start(&mut clients);
    drop(clients);
    assert_eq!(opened.ending(), Ending::Deserted);
}
