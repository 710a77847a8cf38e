//! Opening, joining and closing matches.

use std::net::UdpSocket;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use rollstep::{Key, Options, Settings, Status, Tick};
use rollstep_server::{Config, Ending, Error, Match, Server};

use crate::support::*;

#[test]
fn matches_with_their_own_settings_share_one_port() {
    let server = Server::bind("127.0.0.1:0", Config::new().workers(3)).unwrap();
    let settings = |index: usize| {
        Settings::server(2).tick_rate(40 + 10 * index as u32).last_tick(Tick::new(60))
    };
    let opened: Vec<_> = (0..6).map(|n| open(&server, &n.to_string(), settings(n))).collect();
    let mut clients: Vec<_> =
        (0..12).map(|n| Client::join(&server, &(n / 2).to_string())).collect();
    play_to_the_end(&mut clients);
    for (index, (opened, clients)) in opened.iter().zip(clients.chunks(2)).enumerate() {
        assert_agreement(opened, clients);
        assert_eq!(clients[0].session.tick_rate(), 40 + 10 * index as u32);
    }
    let stats = server.stats();
    assert_eq!((stats.matches, stats.players, stats.clients), (0, 0, 0));
}

#[test]
fn a_match_that_runs_several_ticks_at_a_time_is_updated_that_much_less_often() {
    let (server, updates) = (server(Config::new()), Arc::new(AtomicU64::new(0)));
    let (settings, counter) =
        (Settings::server(2).send_rate(20).last_tick(Tick::new(90)), updates.clone());
    let opened = open_with(&server, "", settings, |plan| {
        plan.ticks_per_update(3).on_update(move |update| {
            counter.fetch_add((1..90).contains(&update.session.tick().get()).into(), SeqCst);
        })
    });
    let mut clients = [Client::join(&server, ""), Client::join(&server, "")];
    play_to_the_end(&mut clients);
    assert_agreement(&opened, &clients);
    // A busy machine only makes them fewer.
    assert!((1..=31).contains(&updates.load(SeqCst)), "{updates:?}");
}

/// Only where all of 127.0.0.0/8 is loopback.
#[cfg(any(target_os = "linux", windows))]
#[test]
fn a_server_on_all_addresses_answers_from_the_one_that_was_dialled() {
    let bind = |address| Server::bind(address, Config::new().workers(1));
    // Not every machine has IPv6.
    for server in [bind("0.0.0.0:0").unwrap()].into_iter().chain(bind("[::]:0")) {
        open(&server, "open", Settings::server(1));
        // The match answers for itself, and the port for one that is not there.
        for (name, last) in [("open", 2), ("absent", 3)] {
            let dialled =
                std::net::SocketAddr::from(([127, 0, 0, last], server.local_addr().port()));
            let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
            socket.set_read_timeout(Some(DEADLINE)).unwrap();
            socket.send_to(&hello(name), dialled).unwrap();
            assert_eq!(socket.recv_from(&mut [0; 1500]).unwrap().1, dialled);
        }
    }
}

#[test]
fn matches_come_and_go_while_another_runs() {
    let server = server(Config::new().max_matches(2));
    open(&server, "lasting", Settings::server(1));
    let mut clients = vec![Client::join(&server, "lasting")];
    for round in 1..=3 {
        let opened = open(&server, "brief", Settings::server(1));
        clients.push(Client::join(&server, "brief"));
        play_until(&mut clients, |clients| clients[round].confirmed() > 0);
        assert_eq!(server.matches(), ["brief", "lasting"]);
        assert!(server.close("brief", "the hall is booked"));
        play_until(&mut clients, |clients| clients[round].is_over());
        clients[round].assert_told("the hall is booked");
        assert_eq!(opened.ending(), Ending::Closed);
        assert!(!server.close("brief", ""));
    }
    let seen = clients[0].confirmed();
    play_until(&mut clients, |clients| clients[0].confirmed() > seen + 10);
}

#[test]
fn each_match_has_its_own_key_and_admission() {
    let server = server(Config::new());
    let [red, blue] = ["11", "22"].map(|digits| digits.repeat(32).parse::<Key>().unwrap());
    let settings = Settings::server(4).start_with(1);
    open_with(&server, "red", settings.clone(), |plan| plan.key(red.clone()));
    open_with(&server, "blue", settings, |plan| {
        plan.key(blue.clone()).admit(|applicant| match applicant.ticket() {
            b"guest list" => Ok(()),
            _ => Err("not on the list".to_owned()),
        })
    });
    let to = |name: &str, key: &Key| Options::new().match_name(name).key(key.clone());
    let mut clients = [
        to("red", &red),
        to("blue", &blue).ticket("guest list"),
        to("blue", &red).ticket("guest list"),
        to("blue", &blue),
        to("green", &red),
    ]
    .map(|options| Client::join_with(&server, options));
    play_until(&mut clients, |clients| clients.iter().all(|it| it.is_over() || it.confirmed() > 0));
    assert!(!clients[0].is_over() && !clients[1].is_over());
    clients[2].assert_told("wrong or missing key");
    clients[3].assert_told("not on the list");
    clients[4].assert_told("no such match");
}

#[test]
fn a_full_server_refuses_with_a_reason_until_there_is_room() {
    let server = server(Config::new().max_matches(2).max_clients(2));
    open(&server, "a", Settings::server(4).start_with(1));
    open(&server, "b", Settings::server(4).start_with(1));
    let third = server.open(Match::new("c", Tally::default(), Settings::server(1)));
    assert!(matches!(third, Err(Error::Full { matches: 2, .. })), "{third:?}");

    let mut clients = Vec::from(["a", "b", "a", "b", "c"].map(|name| Client::join(&server, name)));
    play_until(&mut clients, |clients| clients.iter().all(|it| it.is_over() || it.confirmed() > 0));
    clients.extract_if(.., |client| client.is_over()).for_each(|it| it.assert_told("is full"));
    assert_eq!(clients.len(), 2);

    clients.pop();
    play_until(&mut clients, |_| server.stats().clients == 1);
    clients.push(Client::join(&server, "a"));
    play_to_the_start(&mut clients);
}

#[test]
fn a_bad_plan_or_config_is_refused_with_its_cause_and_takes_no_room() {
    let server = server(Config::new().max_matches(2));
    open(&server, "taken", Settings::server(1));
    for (name, players, cause) in [
        ("taken", 1, "\"taken\" is open already"),
        (&"x".repeat(201), 1, "takes 201"),
        ("crowded", 65, "65"),
    ] {
        let plan = Match::new(name, Tally::default(), Settings::server(players));
        let error = server.open(plan).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    open(&server, "crowded", Settings::server(64));

    let taken = server.local_addr().to_string();
    for (address, config, cause) in [
        ("127.0.0.1:0", Config::new().workers(0), "workers is 0"),
        ("127.0.0.1:0", Config::new().max_matches(4001), "max_matches is 4001"),
        (&taken, Config::new(), "cannot listen on"),
    ] {
        let error = Server::bind(address, config).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_match_that_nobody_joins_or_everybody_leaves_goes_away() {
    let server = server(Config::new().empty_limit(Duration::from_millis(200)));
    let brief = |plan: Match<_>| plan.patience(Duration::from_millis(200));
    let unvisited = open_with(&server, "unvisited", Settings::server(1), brief);
    let deserted = open(&server, "deserted", Settings::server(1));
    play_to_the_start(&mut [Client::join(&server, "deserted")]);
    assert!(matches!(unvisited.ending(), Ending::Failed(rollstep::Error::TooFewPlayers { .. })));
    assert_eq!(deserted.ending(), Ending::Deserted);
}

#[test]
fn a_hook_starts_rematches_until_the_players_are_gone() {
    let server = server(Config::new().empty_limit(Duration::from_secs(1)));
    let rematches = Arc::new(AtomicU64::new(0));
    let count = rematches.clone();
    let opened = open_with(&server, "", Settings::server(1).last_tick(Tick::new(5)), |plan| {
        plan.on_update(move |update| {
            if update.session.status() == Status::Ended {
                update.session.rematch().unwrap();
                count.fetch_add(1, SeqCst);
            }
        })
    });
    let mut clients = [Client::join(&server, "")];
    play_until(&mut clients, |clients| rematches.load(SeqCst) >= 2 && clients[0].confirmed() == 5);
    drop(clients);
    // The limit may fall between a round's last tick and its end.
    assert!(matches!(opened.ending(), Ending::Deserted | Ending::Played { .. }));
}

#[test]
fn a_lobby_counts_machines_whatever_their_players() {
    let server = server(Config::new());
    open(&server, "", Settings::server(8));
    let options = [Options::new().players(4), Options::new().spectate()];
    let mut clients = options.map(|options| Client::join_with(&server, options));
    play_until(&mut clients, |_| (server.stats().players, server.stats().clients) == (4, 2));
}

#[test]
fn effects_that_a_hook_leaves_unread_do_not_pile_up() {
    let server = server(Config::new());
    let unread = Arc::new(AtomicU64::new(u64::MAX));
    let count = unread.clone();
    let settings = Settings::server(1).start_with(0).last_tick(Tick::new(60));
    let opened = open_with(&server, "", settings, |plan| {
        plan.on_update(move |update| {
            if update.session.status() == Status::Ended {
                count.store(update.session.effects().count() as u64, SeqCst);
            }
        })
    });
    assert_agreement(&opened, &[]);
    assert_eq!(unread.load(SeqCst), 0);
}

#[test]
fn workers_sleep_unless_a_tick_is_due() {
    let server = server(Config::new());
    let counted = |name, pauses: bool| {
        let updates = Arc::new(AtomicU64::new(0));
        let count = updates.clone();
        open_with(&server, name, Settings::server(1), |plan| {
            plan.on_update(move |update| {
                count.fetch_add(1, SeqCst);
                if pauses && update.session.tick().get() == 1 {
                    let _ = update.session.pause();
                }
            })
        });
        updates
    };
    let counts = [counted("empty", false), counted("running", false), counted("paused", true)];
    let mut clients = ["running", "paused"].map(|name| Client::join(&server, name));
    play_until(&mut clients, |clients| clients[0].confirmed() > 90);
    counts.iter().for_each(|count| count.store(0, SeqCst));
    let began = Instant::now();
    play_until(&mut clients, |clients| clients[0].confirmed() > 180);
    let rates = counts.map(|count| count.load(SeqCst) as f64 / began.elapsed().as_secs_f64());
    assert!(rates[0] < 6.0 && rates[1] < 70.0 && rates[2] < 70.0, "{rates:?}");
}

#[test]
fn junk_at_the_port_disturbs_no_match() {
    let server = server(Config::new());
    let opened = open(&server, "", Settings::server(1).last_tick(Tick::new(60)));
    let mut clients = [Client::join(&server, "")];
    let (junk, mut counts) = (UdpSocket::bind("127.0.0.1:0").unwrap(), 0_usize..);
    play_until(&mut clients, |clients| {
        for count in counts.by_ref().take(20) {
            let mut datagram = vec![0; count * 7 % 1600];
            datagram.iter_mut().take(1).for_each(|kind| *kind = count as u8);
            junk.send_to(&datagram, server.local_addr()).unwrap();
        }
        clients[0].is_over()
    });
    assert_agreement(&opened, &clients);
}
