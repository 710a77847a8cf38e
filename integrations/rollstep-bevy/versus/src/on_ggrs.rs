//! The workload on bevy_ggrs.

use std::time::Duration;

use bevy::prelude::*;
use bevy_ggrs::ggrs::{DesyncDetection, Message, NonBlockingSocket};
use bevy_ggrs::prelude::*;
use bevy_ggrs::{LocalInputs, RollbackFrameCount};
use rollstep::determinism::{decode, encode};

use crate::link::{End, Link};
use crate::workload::{Serial, Spawned, Velocity, Workload, step};
use crate::{Side, headless_app};

type Config = GgrsConfig<u8, usize>;

impl NonBlockingSocket<usize> for End {
    fn send_to(&mut self, message: &Message, _: &usize) {
        self.put(encode(message).unwrap());
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        let datagrams = std::iter::from_fn(|| self.take());
        datagrams.map(|(from, bytes)| (from, decode(&bytes).unwrap())).collect()
    }
}

/// Cheaper than the hasher that bevy_ggrs offers, and good enough, since it hashes the result again.
fn mix(floats: &[f32]) -> u64 {
    floats.iter().fold(0, |sum, float| sum.rotate_left(13) ^ u64::from(float.to_bits()))
}

fn checksum(transform: &Transform) -> u64 {
    let Transform { translation, rotation, scale } = transform;
    mix(&translation.to_array()) ^ mix(&rotation.to_array()) << 1 ^ mix(&scale.to_array()) << 2
}

fn app(workload: Workload, link: &Link, machine: usize) -> App {
    let session = || {
        SessionBuilder::<Config>::new()
            .with_desync_detection_mode(DesyncDetection::On { interval: 1 })
            // It runs by the wall clock, which goes on while the other side has its turn.
            .with_disconnect_timeout(Duration::from_secs(600))
            .add_player(PlayerType::Local, machine)?
            .add_player(PlayerType::Remote(1 - machine), 1 - machine)?
            .start_p2p_session(link.end(machine))
    };
    let input = move |frame: Res<RollbackFrameCount>, mut commands: Commands| {
        let input = workload.input(machine, frame.0 as u64);
        commands.insert_resource(LocalInputs::<Config>([(machine, input)].into()));
    };
    let wind =
        |inputs: Res<PlayerInputs<Config>>| inputs.iter().map(|(input, _)| input).sum::<u8>();
    let mut app = headless_app();
    app.add_plugins(GgrsPlugin::<Config>::default())
        .rollback_component_with_copy::<Transform>()
        .rollback_component_with_copy::<Velocity>()
        .rollback_component_with_copy::<Serial>()
        .rollback_resource_with_copy::<Spawned>()
        .checksum_component::<Transform>(checksum)
        .checksum_component::<Velocity>(|velocity| mix(&velocity.0.to_array()))
        .checksum_component::<Serial>(|serial| serial.0.into())
        .checksum_resource::<Spawned>(|spawned| spawned.0.into())
        .insert_resource(workload)
        .init_resource::<Spawned>()
        .insert_resource(Session::P2P(session().unwrap()))
        .add_systems(ReadInputs, input)
        .add_systems(GgrsSchedule, wind.pipe(step::<Rollback>));
    app
}

pub fn side(workload: Workload) -> Side {
    let link = Link::default();
    let tick = |app: &mut App| {
        let Session::P2P(session) = app.world_mut().resource_mut::<Session<Config>>().into_inner()
        else {
            unreachable!("it was made as one");
        };
        let has_desynced =
            session.events().any(|it| matches!(it, GgrsEvent::DesyncDetected { .. }));
        assert!(!has_desynced, "bevy_ggrs has desynced");
        session.current_frame() as u64
    };
    Side { apps: [0, 1].map(|machine| app(workload, &link, machine)), link, tick }
}
