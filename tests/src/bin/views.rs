//! Measures what views cost a server: 64 clients who each see 100 of 10,000 moving entities.
//!
//! The sessions are real and encrypted, on loopback sockets, and take turns on one thread.

use std::error::Error;
use std::time::Duration;

use cpu_time::ThreadTime;
use rollstep::transport::Udp;
use rollstep::{Entities, Game, Options, Players, Session, Settings, Step, View};
use serde::{Deserialize, Serialize};

const CLIENTS: usize = 64;
const ENTITIES: usize = 10_000;
const IN_SIGHT: usize = 100;
const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);
const WARM_UP: u32 = 300;
const MEASURED: u32 = 1200;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Crowd {
    /// By slot, the first entity in sight. Walking brings others into sight.
    eyes: Vec<(usize, usize)>,
    entities: Vec<(f32, f32, u16)>,
    /// In the step, which is the game's time and not Rollstep's.
    #[serde(skip)]
    spent: Duration,
}

impl Game for Crowd {
    type Input = u8;

    fn step(&mut self, step: &mut Step<Self>) {
        let start = ThreadTime::now();
        for (slot, eye) in &mut self.eyes {
            let input = step.input(rollstep::Player::new(*slot));
            *eye += usize::from(input.is_some_and(|&it| it % 4 == 1));
        }
        for (index, (x, y, counter)) in self.entities.iter_mut().enumerate() {
            let (sine, cosine) = (index as f32 + step.tick().get() as f32 / 200.0).sin_cos();
            (*x, *y, *counter) = (*x + 0.06 * cosine, *y + 0.06 * sine, counter.wrapping_add(1));
        }
        self.spent += start.elapsed();
    }

    fn view(&self, viewer: Players, out: &mut View<Self>) {
        let is_own = |(slot, _): &&(usize, usize)| viewer.contains(rollstep::Player::new(*slot));
        let eyes: Vec<_> = self.eyes.iter().filter(is_own).copied().collect();
        for id in eyes.iter().flat_map(|(_, eye)| (*eye..eye + IN_SIGHT).map(|id| id % ENTITIES)) {
            self.entities.get(id).into_iter().for_each(|entity| _ = out.entity(&id, entity));
        }
        out.predicted(Self { eyes, ..Self::default() });
    }
}

impl Entities for Crowd {
    type EntityId = usize;
    type Entity = (f32, f32, u16);
}

fn main() -> Result<(), Box<dyn Error>> {
    let socket = Udp::bind("127.0.0.1:0")?;
    let (address, settings) = (socket.local_addr(), Settings::server(CLIENTS).views(20));
    let mut server = Session::host_with(socket, settings, Options::new().players(0))?;
    let mut world = Crowd {
        eyes: (0..CLIENTS).map(|slot| (slot, slot * ENTITIES / CLIENTS)).collect(),
        entities: (0..ENTITIES)
            .map(|it| ((it % 100) as f32 * 9.0, (it / 100) as f32 * 9.0, 0))
            .collect(),
        ..Crowd::default()
    };
    let mut clients = Vec::new();
    let (mut times, mut bytes) = (Vec::new(), 0);
    for tick in 0..WARM_UP + MEASURED {
        if clients.len() < CLIENTS {
            clients.push((Session::join(Udp::bind("127.0.0.1:0")?, address)?, Crowd::default()));
        }
        for (session, world) in &mut clients {
            // An input that changes on every tick, as a mouse's does.
            session.local_players().iter().try_for_each(|me| session.set_input(me, tick as u8))?;
            session.update_at(TICK * tick, world, ())?;
        }
        let (start, sent) = (ThreadTime::now(), server.stats().bytes_sent);
        server.update_at(TICK * tick, &mut world, ())?;
        let time = start.elapsed() - std::mem::take(&mut world.spent);
        if tick >= WARM_UP {
            times.push(time);
            bytes += server.stats().bytes_sent - sent;
        }
    }
    if !clients.iter().all(|(session, _)| session.entities().count() == IN_SIGHT) {
        return Err("a client does not have its view".into());
    }
    let mean = times.iter().sum::<Duration>() / MEASURED;
    times.sort();
    let [median, p99] = [50, 99].map(|percent| times[times.len() * percent / 100]);
    println!(
        "CPU for a tick, without the step: {mean:.2?} on average, {median:.2?} at the median, {p99:.2?} at p99."
    );
    println!(
        "A client is sent {} bytes a second.",
        bytes * 60 / u64::from(MEASURED) / CLIENTS as u64
    );
    Ok(())
}
