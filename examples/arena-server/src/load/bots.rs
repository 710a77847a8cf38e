//! The bots' process: whole sessions, each with its own socket and world, on one thread.

use std::io::{Write, stderr};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use arena_rules::{Arena, Bot, known_world};
use rollstep::transport::Udp;
use rollstep::{Error, Event, Options, Session, Status};
use serde::{Deserialize, Serialize};

use super::Load;
use super::gauge::{Traffic, Usage};
use crate::Failure;

/// Bots arrive one after another, as people would, only sooner.
const ARRIVAL_INTERVAL: Duration = Duration::from_millis(1);
const NAP: Duration = Duration::from_millis(1);

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    /// Each bot's final hash, if it got there without a repair.
    pub(super) hashes: Vec<Option<u64>>,
    pub(super) cores: f64,
}

struct Client {
    index: usize,
    session: Session<Arena, Udp>,
    arena: Arena,
    bot: Bot,
}

impl Client {
    fn join(load: Load, index: usize, host: SocketAddr) -> Result<Self, Failure> {
        let options = Options::new().match_name((index / load.players).to_string());
        let session = Session::join_with(Udp::bind("127.0.0.1:0")?, host, options)?;
        Ok(Self { index, session, arena: Arena::default(), bot: Bot::new(index as u64) })
    }

    /// Returns whether it goes on.
    fn update(&mut self, now: Duration, final_hash: &mut Option<u64>) -> Result<bool, Error> {
        let Self { session, arena, bot, .. } = self;
        if let Some(me) = session.local_players().first() {
            session
                .set_input(me, bot.input(&known_world(session, arena), me, session.input_tick()))?;
        }
        session.update_at(now, arena, ())?;
        session.effects().for_each(drop);
        for event in session.events() {
            if let Event::Ended { hash, .. } = event {
                *final_hash = (session.stats().repairs == 0).then_some(hash);
            }
        }
        Ok(!matches!(session.status(), Status::Ended | Status::Closed))
    }
}

pub(super) fn run(load: Load, host: SocketAddr) -> Result<Report, Failure> {
    let usage = || Usage::now(Traffic::default(), Traffic::default());
    let (before, epoch) = (usage(), Instant::now());
    let mut clients: Vec<(Duration, Box<Client>)> = Vec::new();
    let (mut hashes, mut first_failure) = (Vec::new(), None);
    while hashes.len() < load.clients || !clients.is_empty() {
        let round = epoch.elapsed();
        while hashes.len() < load.clients && ARRIVAL_INTERVAL * hashes.len() as u32 <= round {
            clients.push((round, Box::new(Client::join(load, hashes.len(), host)?)));
            hashes.push(None);
        }
        clients.retain_mut(|(due, client)| {
            if *due > round {
                return true;
            }
            let now = epoch.elapsed();
            let updated = client.update(now, &mut hashes[client.index]);
            *due = now + client.session.until_next_tick();
            updated.unwrap_or_else(|error| {
                first_failure.get_or_insert((client.index, error));
                false
            })
        });
        std::thread::sleep((round + NAP).saturating_sub(epoch.elapsed()));
    }
    if let Some((index, error)) = first_failure {
        writeln!(stderr(), "bot {index} was the first to fail: {error}")?;
    }
    Ok(Report { hashes, cores: usage().since(before).cores() })
}
