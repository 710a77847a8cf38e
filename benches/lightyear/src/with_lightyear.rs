//! The match in lightyear: a Bevy app for the server, and one for each client.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use bevy::{prelude::*, state::app::StatesPlugin, time::TimePlugin, time::TimeUpdateStrategy};
use bevy_replicon::shared::server_entity_map::ServerEntityMap;
use lightyear::prelude::*;

use crate::components::{DiffLayout, Layout};
use crate::measure::{Match, TICK};
use crate::workload::{Thing, Workload};

const LOOPBACK: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

struct Lightyear<L> {
    server: App,
    address: SocketAddr,
    entities: Vec<Entity>,
    clients: Vec<App>,
    workload: Workload,
    tuning: Tuning<L>,
}

struct Tuning<L> {
    register: fn(&mut App),
    write: fn(EntityWorldMut, L),
    lz4: bool,
}

/// Sends each changed component in full.
pub fn values<L: Layout, const LZ4: bool>(workload: Workload, _: usize) -> Box<dyn Match> {
    let register = |app: &mut App| _ = app.component::<L>().replicate();
    let write = |mut entity: EntityWorldMut, next| *entity.get_mut::<L>().unwrap() = next;
    host(workload, Tuning { register, write, lz4: LZ4 })
}

/// Sends the diffs that a client has not acknowledged.
pub fn diffs<L: DiffLayout, const LZ4: bool>(workload: Workload, _: usize) -> Box<dyn Match> {
    let register = |app: &mut App| _ = app.component::<L>().replicate_diff();
    host(workload, Tuning { register, write: L::record, lz4: LZ4 })
}

impl<L> Tuning<L> {
    fn app(&self, plugins: impl PluginGroup) -> App {
        let mut app = App::new();
        app.add_plugins((TaskPoolPlugin::default(), TimePlugin, StatesPlugin)).add_plugins(plugins);
        app.insert_resource(TimeUpdateStrategy::ManualDuration(TICK));
        (self.register)(&mut app);
        if self.lz4 {
            app.add_observer(|added: On<Add, Connected>, mut transports: Query<&mut Transport>| {
                transports.get_mut(added.entity).unwrap().set_compression(CompressionConfig::LZ4);
            });
        }
        app.finish();
        app.cleanup();
        app
    }
}

fn host<L: Layout>(workload: Workload, tuning: Tuning<L>) -> Box<dyn Match> {
    let mut server = tuning.app(server::ServerPlugins { tick_duration: TICK });
    server.add_observer(|added: On<Add, LinkOf>, mut commands: Commands| {
        commands.entity(added.entity).insert(ReplicationSender);
    });
    // The clients' tokens name their relays.
    let config = server::NetcodeConfig { server_addr_check: false, ..default() };
    let world = server.world_mut();
    let socket = (server::ServerUdpIo::default(), LocalAddr(LOOPBACK));
    let entity = world.spawn((server::NetcodeServer::new(config), socket)).id();
    world.trigger(server::Start { entity });
    world.flush();
    let address = world.get::<LocalAddr>(entity).unwrap().0;
    let spawn =
        |things| world.spawn((L::new(things), Replicate::to_clients(NetworkTarget::All))).id();
    let entities = workload.at(0).chunks(L::THINGS).map(spawn).collect();
    Box::new(Lightyear { server, address, entities, clients: Vec::new(), workload, tuning })
}

impl<L: Layout> Match for Lightyear<L> {
    fn server_address(&self) -> SocketAddr {
        self.address
    }

    fn add_client(&mut self, server_addr: SocketAddr) {
        let mut app = self.tuning.app(client::ClientPlugins { tick_duration: TICK });
        let client_id = self.clients.len() as u64;
        let token =
            Authentication::Manual { server_addr, client_id, private_key: [0; 32], protocol_id: 0 };
        let netcode = client::NetcodeClient::new(token, default()).unwrap();
        let link = (netcode, UdpIo::default(), LocalAddr(LOOPBACK), ReplicationReceiver);
        let entity = app.world_mut().spawn(link).id();
        app.world_mut().trigger(Connect { entity });
        self.clients.push(app);
    }

    fn update_server(&mut self, tick: usize) {
        if self.workload == Workload::Moving {
            for (&entity, things) in
                self.entities.iter().zip(self.workload.at(tick).chunks(L::THINGS))
            {
                (self.tuning.write)(self.server.world_mut().entity_mut(entity), L::new(things));
            }
        }
        self.server.update();
    }

    fn update_clients(&mut self, _: usize) {
        self.clients.iter_mut().for_each(App::update);
    }

    fn seen_by(&self, client: usize) -> Vec<Thing> {
        let world = self.clients[client].world();
        let ours = world.resource::<ServerEntityMap>().to_client();
        let components = self.entities.iter().filter_map(|id| world.get::<L>(*ours.get(id)?));
        components.flat_map(L::things).collect()
    }

    fn tolerance(&self) -> f32 {
        L::TOLERANCE
    }
}
