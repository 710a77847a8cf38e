//! The match in Rollstep: a dedicated server with views, and a player at each client.

use std::net::SocketAddr;

use rollstep::determinism::field::Rounded;
use rollstep::{Entities, Game, Options, Players, Session, Settings, Step, View, transport::Udp};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::measure::{Match, QUANTISED_TOLERANCE, TICK};
use crate::workload::{Thing, Workload};

pub trait Shown: Copy + From<Thing> + Into<Thing> + Serialize + DeserializeOwned + 'static {
    const TOLERANCE: f32 = 0.0;
}

impl Shown for Thing {}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Centimetres(#[serde(with = "Rounded::<2>")] Thing);

impl Shown for Centimetres {
    const TOLERANCE: f32 = QUANTISED_TOLERANCE;
}

impl From<Thing> for Centimetres {
    fn from(thing: Thing) -> Self {
        Self(thing)
    }
}

impl From<Centimetres> for Thing {
    fn from(shown: Centimetres) -> Self {
        shown.0
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Field<S> {
    workload: Workload,
    ticks: usize,
    things: Vec<S>,
}

impl<S> Field<S> {
    fn new(workload: Workload) -> Self {
        Self { workload, ticks: 0, things: Vec::new() }
    }
}

impl<S: Shown> Game for Field<S> {
    type Input = ();

    fn step(&mut self, step: &mut Step<Self>) {
        if step.has_whole_world() {
            self.things.clear();
            self.things.extend(self.workload.at(self.ticks).iter().copied().map(S::from));
            self.ticks += 1;
        }
    }

    fn view(&self, _: Players, out: &mut View<Self>) {
        out.predicted(Self::new(Workload::Empty));
        for (id, thing) in (0..).zip(&self.things) {
            out.entity(&id, thing);
        }
    }
}

impl<S: Shown> Entities for Field<S> {
    type EntityId = u16;
    type Entity = S;
}

type Machine<S> = (Session<Field<S>, Udp>, Field<S>);

struct Rollstep<S: Shown> {
    server: Machine<S>,
    clients: Vec<Machine<S>>,
}

pub fn views<S: Shown>(workload: Workload, clients: usize) -> Box<dyn Match> {
    let settings = Settings::server(clients).views(60).view_budget(1_000_000);
    let socket = Udp::bind("127.0.0.1:0").unwrap();
    let session = Session::host_with(socket, settings, Options::new().players(0)).unwrap();
    Box::new(Rollstep::<S> { server: (session, Field::new(workload)), clients: Vec::new() })
}

impl<S: Shown> Match for Rollstep<S> {
    fn server_address(&self) -> SocketAddr {
        self.server.0.transport().local_addr()
    }

    fn add_client(&mut self, server: SocketAddr) {
        let session = Session::join(Udp::bind("127.0.0.1:0").unwrap(), server).unwrap();
        self.clients.push((session, Field::new(Workload::Empty)));
    }

    fn update_server(&mut self, tick: usize) {
        let (session, field) = &mut self.server;
        session.update_at(TICK * tick as u32, field, ()).unwrap();
    }

    fn update_clients(&mut self, tick: usize) {
        for (session, field) in &mut self.clients {
            session.update_at(TICK * tick as u32, field, ()).unwrap();
        }
    }

    fn seen_by(&self, client: usize) -> Vec<Thing> {
        let mut entities = Vec::from_iter(self.clients[client].0.entities());
        entities.sort_by_key(|&(id, _)| id);
        entities.into_iter().map(|(_, shown)| shown.into()).collect()
    }

    fn tolerance(&self) -> f32 {
        S::TOLERANCE
    }
}
