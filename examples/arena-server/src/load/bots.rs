//! The bots' process: whole sessions, each with its own socket, on one thread.

use std::io::{Write, stderr};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use arena_rules::{Bot, Input, Vec2};
use rollstep::transport::{Conditioned, Conditions, Transport};
use rollstep::{Error, Event, Options, Session, Status, Tick};
use serde::{Deserialize, Serialize};

use super::Load;
use super::gauge::{Steady, Traffic, Usage};
use super::puppet::{Puppet, SharedWorld};
use super::socket::ClientSocket;
use crate::Failure;

/// Bots arrive one after another, as people would, only sooner. This keeps their handshakes a
/// small part of the load.
const ARRIVAL_INTERVAL: Duration = Duration::from_millis(4);
const NAP: Duration = Duration::from_millis(1);

type Line = Box<dyn Transport<Address = SocketAddr>>;

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    /// Each bot's final hash, if it got there without a repair.
    pub(super) hashes: Vec<Option<u64>>,
    /// The mean at the end, in ticks.
    pub(super) input_delay: f64,
    /// Of the time in which all bots were there.
    pub(super) cores: f64,
}

struct Client {
    session: Session<Puppet, Line>,
    puppet: Puppet,
    bot: Bot,
    is_analog: bool,
}

impl Client {
    fn join(load: Load, index: usize, host: SocketAddr, puppet: Puppet) -> Result<Self, Failure> {
        let options = Options::new().match_name((index / load.players).to_string());
        let session = Session::join_with(line(load, index, host)?, host, options)?;
        Ok(Self { session, puppet, bot: Bot::new(index as u64), is_analog: load.analog })
    }

    /// Returns whether it goes on.
    fn update(&mut self, now: Duration, final_hash: &mut Option<u64>) -> Result<bool, Error> {
        let Self { session, puppet, bot, is_analog } = self;
        if let Some(me) = session.local_players().first() {
            let tick = session.input_tick();
            let input = bot.input(puppet.shared.borrow().world(), me, tick);
            session.set_input(me, if *is_analog { unsteady(input, tick) } else { input })?;
        }
        session.update_at(now, puppet, ())?;
        for event in session.events() {
            if let Event::Ended { hash, .. } = event {
                *final_hash = (session.stats().repairs == 0).then_some(hash);
            }
        }
        Ok(!matches!(session.status(), Status::Ended | Status::Closed))
    }
}

/// A thumb that circles round where it means the stick to be, so that it moves on every tick.
fn unsteady(input: Input, tick: Tick) -> Input {
    let circle = Vec2::from_angle((tick.get() % 9) as f32 * 0.7 + 0.2) * 28.0;
    let axis = |held: i8, offset: f32| (f32::from(held) * 0.75 + offset) as i8;
    Input { walk: [axis(input.walk[0], circle.x), axis(input.walk[1], circle.y)], ..input }
}

/// All of the lag is on the way to the server. Neither side can tell how a round trip divides, and
/// holding a datagram from the server for an exact time would take watching every socket.
fn line(load: Load, index: usize, host: SocketAddr) -> Result<Line, Failure> {
    let mut line: Line = Box::new(ClientSocket::to(host)?);
    if load.loss > 0.0 {
        let lossy = Conditions::new().loss(load.loss).seed(index as u64).both_directions(true);
        line = Box::new(Conditioned::new(line, lossy));
    }
    if !load.lag.is_zero() {
        line = Box::new(Conditioned::new(line, Conditions::new().delay(load.lag)));
    }
    Ok(line)
}

pub(super) fn run(load: Load, host: SocketAddr) -> Result<Report, Failure> {
    let worlds: Vec<_> = (0..load.matches()).map(|it| SharedWorld::new(load.world(it))).collect();
    // The first matches must still be running when the last have begun.
    let interval = Duration::from_secs(load.seconds.into()) * 2 / 5 / load.clients as u32;
    let interval = interval.clamp(NAP, ARRIVAL_INTERVAL);
    let usage = || Usage::now(Traffic::default(), Traffic::default());
    let (before, epoch) = (usage(), Instant::now());
    // Kept apart from the clients, which each round would otherwise pull through the cache.
    let mut dues: Vec<Duration> = Vec::new();
    let mut clients: Vec<Option<Box<Client>>> = Vec::new();
    let (mut hashes, mut first_failure) = (vec![None; load.clients], None);
    let (mut gone, mut input_delays, mut steady) = (0, 0, Steady::default());
    while gone < load.clients {
        let round = epoch.elapsed();
        while clients.len() < load.clients && interval * clients.len() as u32 <= round {
            let puppet = Puppet::new(worlds[clients.len() / load.players].clone());
            clients.push(Some(Box::new(Client::join(load, clients.len(), host, puppet)?)));
            dues.push(round);
        }
        for (index, due) in dues.iter_mut().enumerate().filter(|(_, due)| **due <= round) {
            let Some(client) = &mut clients[index] else { continue };
            let now = epoch.elapsed();
            let updated = client.update(now, &mut hashes[index]);
            *due = now + client.session.until_next_tick();
            if !matches!(updated, Ok(true)) {
                first_failure = first_failure.or(updated.err().map(|error| (index, error)));
                input_delays += client.session.input_delay();
                (clients[index], gone) = (None, gone + 1);
            }
        }
        // Without this, the lag would be rounded up to whole ticks.
        if !load.lag.is_zero() {
            let now = epoch.elapsed();
            for client in clients.iter_mut().flatten() {
                client.session.transport_mut().poll(now)?;
            }
        }
        if clients.len() == load.clients && gone == 0 {
            steady.extend_to(usage());
        }
        std::thread::sleep((round + NAP).saturating_sub(epoch.elapsed()));
    }
    if let Some((index, error)) = first_failure {
        writeln!(stderr(), "bot {index} was the first to fail: {error}")?;
    }
    let input_delay = f64::from(input_delays) / load.clients as f64;
    Ok(Report {
        hashes,
        input_delay,
        cores: steady.usage.unwrap_or_else(|| usage().since(before)).cores(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unsteady_stick_moves_on_every_tick() {
        for walk in [[0, 0], [127, 0], [-89, 89]] {
            let at = |tick| unsteady(Input { walk, ..Input::default() }, Tick::new(tick)).walk;
            for tick in 0..20 {
                assert_ne!(at(tick), at(tick + 1), "{walk:?} at {tick}");
            }
        }
    }
}
