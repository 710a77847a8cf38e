//! The game that both libraries play, with the same systems.

use std::cell::Cell;

use bevy::prelude::*;
use serde::{Deserialize, Serialize};

thread_local! {
    /// How often a tick has run, resimulations included.
    pub static STEPS: Cell<u32> = const { Cell::new(0) };
}

#[derive(Resource, Clone, Copy)]
pub struct Workload {
    pub entities: u32,
    /// How many entities each tick despawns, and spawns.
    pub replaced: u32,
    /// For how many ticks a player's input stays the same.
    pub period: u64,
}

impl Workload {
    pub fn input(&self, player: usize, tick: u64) -> u8 {
        ((tick + 5 * player as u64) / self.period % 3) as u8
    }
}

#[derive(Component, Clone, Copy, Serialize, Deserialize)]
pub struct Velocity(pub Vec3);

/// Counts the entities in the order of their spawning.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
pub struct Serial(pub u32);

#[derive(Resource, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Spawned(pub u32);

/// Takes the sum of the players' inputs. Every entity also gets a `Marker`.
pub fn step<Marker: Bundle + Default>(
    In(wind): In<u8>,
    workload: Res<Workload>,
    mut spawned: ResMut<Spawned>,
    mut movers: Query<(Entity, &Serial, &mut Transform, &mut Velocity)>,
    mut commands: Commands,
) {
    STEPS.set(STEPS.get() + 1);
    let total = workload.entities.max(spawned.0 + workload.replaced);
    for (entity, serial, mut transform, mut velocity) in &mut movers {
        velocity.0.x = 0.9 * velocity.0.x + f32::from(wind) - 2.0;
        transform.translation += velocity.0 / 60.0;
        if serial.0 + workload.entities < total {
            commands.entity(entity).despawn();
        }
    }
    for serial in spawned.0..total {
        let place = Transform::from_xyz((serial % 100) as f32, (serial / 100 % 100) as f32, 0.0);
        commands.spawn((Serial(serial), place, Velocity(Vec3::Y), Marker::default()));
    }
    spawned.0 = total;
}
