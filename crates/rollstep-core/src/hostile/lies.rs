//! Everything that a modified build can do to another machine.

use std::sync::Arc;

use rollstep_determinism::__private::PageSet;
use serde_bytes::ByteBuf;

use super::dice::Dice;
use super::table::{Order, Slant, Table, id};
use crate::game::Emitted;
use crate::link::message::{
    Application, Card, Goodbye, Greeting, Message, Notice, OpenLobby, PROTOCOL_VERSION, Parcel,
    Promise, RepairOffer, RepairRequest, Room, ToGuest, ToHost, Vote, Welcome,
};
use crate::record::RawRecord;
use crate::repair::pages::Lacking;
use crate::wire::append;
use crate::wire::datagram::{Datagram, Feedback};
use crate::{Outcome, Players, Refusal, Settings};

/// Tells one lie, and perhaps lets time pass.
pub(super) fn tell(table: &mut Table, liar: usize, victim: usize, dice: &mut Dice<'_>) {
    dice.head = table.cx(victim).head();
    dice.promised = table[victim].engine.promised();
    let has_views = table[liar].engine.has_views();
    match dice.byte() % 16 {
        12.. if has_views => super::view_lies::tell(table, liar, victim, dice),
        0 => table.machines[liar].slants[victim] = slant(dice),
        1 => table.cx(liar).input_frames.push(&dice.entries()),
        2 => table.machines[liar].is_deaf ^= true,
        3 if dice.flip() => {
            let (mut messages, mut datagram) = (Vec::new(), Vec::new());
            append(&dice.game_message(), &mut messages);
            dice.maybe(|dice| mangle(&mut messages, dice));
            Datagram::write_messages(&messages, &mut datagram);
            table.inject(liar, victim, &datagram);
        }
        3 => {
            let flags = dice.byte();
            table.inject(
                liar,
                victim,
                &[&[dice.pick([0, flags | 1, flags])], dice.bytes()].concat(),
            );
        }
        4 => provoke(table, victim, dice),
        5..=7 => transfer(table, liar, victim, dice),
        _ => {
            let mut bytes = Vec::new();
            append(&message(table, liar, dice), &mut bytes);
            if dice.byte() % 8 == 7 {
                mangle(&mut bytes, dice);
            }
            if let Some(peer) = table.cx(liar).peers.get_mut(id(victim)) {
                peer.link.stream.push(&bytes);
            }
        }
    }
    table.run(dice.pick([0, 0, 1, 1, 2, 3]));
}

fn slant(dice: &mut Dice<'_>) -> Slant {
    Slant {
        head: dice.maybe(Dice::tick),
        inputs_needed: dice.maybe(Dice::tick),
        clock: dice.maybe(|dice| dice.tick().get() as f64 * dice.pick([1.0, -1.0])),
        chain_flips: dice.maybe(|dice| dice.byte().into()).unwrap_or(0),
        feedback: dice.maybe(|dice| Feedback {
            frame_millis: dice.byte(),
            loss: dice.byte(),
            copies: dice.byte(),
            has_gap: dice.flip(),
        }),
        view_ack: dice.maybe(super::view_lies::ack),
        echo_lag: dice.pick([0, 0, 0, 300, 2000, 4090]),
        withholds: dice.byte() % 8 == 7,
        input_frame: dice.maybe(Dice::entries),
    }
}

/// Has an honest guest do something that gives a lie more to work on.
fn provoke(table: &mut Table, victim: usize, dice: &mut Dice<'_>) {
    let engine = &mut table.machines[victim].engine;
    if dice.flip() {
        engine.request_repair();
    } else if !engine.is_host() {
        let order = Order::Leaf(ByteBuf::from(vec![0; dice.pick([0, 300])]));
        let _ = engine.send_command(engine.local_players().first(), &order);
    }
}

/// Puts a number in place of a byte.
pub(super) fn mangle(bytes: &mut Vec<u8>, dice: &mut Dice<'_>) {
    let (at, mut number) = (usize::from(dice.byte()).min(bytes.len()), Vec::new());
    append(&dice.number(), &mut number);
    bytes.splice(at..(at + 1).min(bytes.len()), number);
}

fn record(table: &mut Table, liar: usize, dice: &mut Dice<'_>) -> RawRecord {
    let mut record = table.cx(liar).log.head().clone();
    record.tick = dice.tick() - 1;
    let roster = Arc::make_mut(&mut record.roster);
    roster.last_tick = dice.maybe(Dice::tick);
    roster.max_rewind = dice.maybe(Dice::number).map_or(roster.max_rewind, |it| it as u16);
    roster.ballot = dice.maybe(Dice::ballot).unwrap_or(roster.ballot);
    for seat in &mut roster.seats {
        match dice.byte() % 12 {
            0 => seat.first_input = dice.tick(),
            1 => seat.next_command = dice.number() as u32,
            2 => seat.players = dice.players(),
            3 => seat.vacated = Some(dice.tick()),
            4 => (seat.id, seat.peer) = (dice.number() as u32, dice.peer()),
            _ => {}
        }
    }
    (roster.present, roster.bots) =
        (roster.active().flat_map(|seat| seat.players).collect(), Players::NONE);
    roster.bot_slots = dice.maybe(Dice::players).unwrap_or(roster.bot_slots);
    roster.profiles = dice.maybe(Dice::profiles).unwrap_or_default();
    roster.place_bots();
    record
}

/// A state, a repair or a command's body, whose size and content may be false.
fn transfer(table: &mut Table, liar: usize, victim: usize, dice: &mut Dice<'_>) {
    let (mut pages, encode) =
        (PageSet::default(), || rollstep_determinism::encode(&table[liar].world).unwrap());
    let mut state = if dice.flip() { pages.hold(0, encode) } else { encode() };
    dice.maybe(|dice| mangle(&mut state, dice));
    let parcel = |bytes: &[u8], dice: &mut Dice<'_>| {
        let true_one = Parcel::of(bytes);
        Parcel { length: dice.maybe(Dice::number).unwrap_or(true_one.length), ..true_one }
    };
    let (round, chain, record) = (dice.round(), dice.number(), record(table, liar, dice));
    let (announcement, bytes) = match dice.byte() % 3 {
        0 => {
            let outcomes = dice.several(|dice| (dice.command_id(), outcome(dice)));
            let welcome = Welcome { round, record, chain, parcel: parcel(&state, dice), outcomes };
            let is_view = table[liar].engine.has_views() ^ (dice.byte() % 8 == 7);
            let welcome =
                if is_view { ToGuest::ViewWelcome(welcome, 1) } else { ToGuest::Welcome(welcome) };
            (welcome.into(), state)
        }
        1 => {
            table.machines[victim].engine.request_repair();
            let serial = table[victim].engine.stats().repairs as u32 + 1;
            let first_bad = dice.maybe(|dice| (dice.tick(), dice.number()));
            let (whole, wants_signature) = (parcel(&state, dice), dice.flip());
            let outcomes = dice.several(|dice| (dice.command_id(), outcome(dice)));
            let effects = dice.several(|dice| {
                let (key, payload) = (dice.flip().then(|| dice.number()), dice.bytes().into());
                (dice.tick(), Emitted { key, held: dice.flip(), to: None, payload })
            });
            let offer = RepairOffer {
                serial,
                first_bad,
                record,
                chain,
                state: whole,
                page_bytes: dice.pick([5000, 5000, 0, u64::MAX]),
                outcomes,
                effects,
                wants_signature,
            };
            table.run(1);
            table.send(liar, victim, ToGuest::Offer(offer));
            let mut delta = Lacking::all(&pages).pack(&pages);
            append(&(state.len(), ByteBuf::from(state), 0, 0), &mut delta);
            dice.maybe(|dice| mangle(&mut delta, dice));
            (ToGuest::Delta { serial, parcel: parcel(&delta, dice) }.into(), delta)
        }
        _ => {
            let body = vec![dice.byte(); dice.pick([2, 300, 40_000])];
            let (id, player) = (dice.command_id(), dice.flip().then(|| dice.player()));
            (Message::Body { round, id, player, parcel: parcel(&body, dice) }, body)
        }
    };
    let now = table.now;
    if let Some(peer) = table.cx(liar).peers.get_mut(id(victim)) {
        peer.link.uploads.push(now, announcement, Arc::new(bytes));
    }
}

fn message(table: &mut Table, liar: usize, dice: &mut Dice<'_>) -> Message {
    match dice.byte() % 24 {
        0 => {
            let application = Application {
                attempt: dice.number() as u32,
                game: "Tally".to_owned(),
                math: rollstep_determinism::math::fingerprint(),
                players: dice.number() as usize,
                ticket: dice.bytes().to_vec().into(),
                settings: None,
                last_input: dice.tick(),
                followed: dice.flip().then(|| dice.ballot()),
                wishes: dice.wishes(),
            };
            let mut bytes = Vec::new();
            append(&application, &mut bytes);
            Message::Hello { version: PROTOCOL_VERSION, application: bytes.into() }
        }
        1 if dice.flip() => Message::PartOfPiece(dice.bytes().to_vec().into()),
        1 => Message::Piece(dice.bytes().to_vec().into()),
        2 | 3 => Message::InputFrames { round: dice.round(), run: dice.run() },
        4 | 5 => Message::Records { round: dice.round(), run: dice.run() },
        6 => match dice.byte() % 4 {
            0 => Message::Refused(Refusal::Denied(dice.text())),
            1 => {
                let (followed, closes_match) = (dice.ballot(), dice.flip());
                Message::Goodbye(Goodbye { followed, closes_match, note: dice.text() })
            }
            _ => {
                let tenure = table.cx(liar).seat().map(|seat| seat.tenure());
                Message::WhoIsHost(tenure.zip(dice.maybe(Dice::ballot)))
            }
        },
        7 => Message::HostIs(dice.address()),
        8 => Message::Dropped { tick: dice.tick(), host: dice.address() },
        9..=11 => to_host(dice).into(),
        12..=14 => to_guest(table.cx(liar).settings.clone(), dice).into(),
        15 | 16 => Message::Game(dice.game_message()),
        17 | 18 => ToGuest::Attendance(notice(dice)).into(),
        _ => vote(dice).into(),
    }
}

fn to_host(dice: &mut Dice<'_>) -> ToHost {
    let serial = dice.number() as u32;
    match dice.byte() % 10 {
        8 => ToHost::Wishes(dice.wishes()),
        9 => ToHost::Ticket(dice.bytes().to_vec().into()),
        0 => ToHost::Ready { round: dice.round(), tick: dice.tick() },
        1 => ToHost::Resync,
        2 => ToHost::AwaitOutcomes(dice.command_id()),
        3 => ToHost::Finished { round: dice.round() },
        4 | 5 => ToHost::Repair(RepairRequest {
            serial,
            oldest: dice.tick(),
            agreed: dice.tick(),
            hashes: dice.several(|dice| (dice.tick(), dice.number())),
            whole: dice.flip(),
            earliest: dice.flip(),
        }),
        6 if dice.flip() => {
            ToHost::Pages { serial, names: dice.several(|dice| [(); 4].map(|()| dice.byte())) }
        }
        _ => {
            // Blocks of 64 bytes with hashes of 3, unless the length is mangled.
            let (blocks, mut signature) = (usize::from(dice.byte() % 40), Vec::new());
            append(&(64 * blocks), &mut signature);
            signature.extend(dice.bytes().iter().chain(&[0]).cycle().take(3 * blocks));
            dice.maybe(|dice| mangle(&mut signature, dice));
            ToHost::Signature { serial, signature: signature.into() }
        }
    }
}

fn to_guest(settings: Settings, dice: &mut Dice<'_>) -> ToGuest {
    match dice.byte() % 16 {
        0..=2 => {
            let players = dice.pick([3, 3, 1, 16, 64, 65]);
            let settings = Settings { players, start_with: 1, first_tick: dice.tick(), ..settings };
            let settings = Box::new(settings.tick_rate(dice.pick([20, 240, 0])));
            ToGuest::Admitted {
                attempt: dice.number() as u32,
                settings,
                players: dice.number() as usize,
            }
        }
        3 => ToGuest::Reseated { players: dice.number() as usize },
        4 | 5 => {
            let greeting = dice.pick([Greeting::Dial, Greeting::Expect, Greeting::Remember]);
            ToGuest::Introduce { peer: dice.peer(), contact: dice.contact(), greeting }
        }
        6 if dice.flip() => ToGuest::Kicked(dice.text()),
        6 => ToGuest::TooSlow,
        7 => ToGuest::Stranded(dice.flip()),
        8 | 9 => ToGuest::Outcome(dice.command_id(), outcome(dice)),
        10 => ToGuest::Lapsed { serial: dice.number() as u32 },
        11 => ToGuest::AwaitRematch,
        12 => ToGuest::Banned(dice.several(Dice::peer)),
        13 => ToGuest::MessagesLost(dice.number() as u32),
        14 => {
            let players = dice.pick([3, 3, 3, 64]);
            let settings = Settings { players, first_tick: dice.tick(), ..settings };
            ToGuest::Settings(Box::new(settings.hash_interval(dice.pick([1, 7, 0]))))
        }
        _ => ToGuest::Final { round: dice.round(), hash: dice.number() },
    }
}

fn notice(dice: &mut Dice<'_>) -> Notice {
    let (players, profiles) = (dice.players(), dice.profiles());
    match dice.byte() % 4 {
        0 => Notice::Only(dice.several(Dice::peer)),
        1 => Notice::Gone(dice.peer()),
        2 => Notice::Card(dice.peer(), Card { players, is_ready: dice.flip(), profiles }),
        _ => Notice::Room(Room {
            free_slots: dice.players(),
            lobby: dice.flip().then_some(OpenLobby { bots: players, bot_profiles: profiles }),
        }),
    }
}

fn outcome(dice: &mut Dice<'_>) -> Outcome {
    Outcome::Rejected { tick: dice.tick(), reason: dice.text() }
}

fn vote(dice: &mut Dice<'_>) -> Vote {
    match dice.byte() % 8 {
        0 => Vote::Propose { round: dice.round(), head: dice.tick(), proposal: dice.proposal() },
        1 => Vote::Backlog(dice.ballot(), dice.run()),
        2 | 3 => {
            let promise = Promise {
                installed: dice
                    .maybe(Dice::ballot)
                    .unwrap_or(crate::wire::Ballot { number: 0, proposer: id(0) }),
                head: dice.tick(),
                voters: dice.several(Dice::voter),
                precedents: dice.several(Dice::electorate),
            };
            Vote::Promise(dice.ballot(), promise)
        }
        4 => {
            let leaving = dice.several(|dice| (dice.peer(), dice.reason()));
            let precedents = dice.several(Dice::electorate);
            Vote::Commit { ballot: dice.ballot(), head: dice.tick() - 1, leaving, precedents }
        }
        5 => Vote::Installed(dice.ballot()),
        _ => Vote::Stuck(dice.ballot()),
    }
}
