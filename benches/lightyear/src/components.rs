//! The ways in which a lightyear game can lay out the entities.

use bevy::ecs::component::Mutable;
use bevy::prelude::*;
use bevy_replicon::shared::replication::diff::{Diffable, EntityDiffExt};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::measure::QUANTISED_TOLERANCE;
use crate::workload::{ENTITIES, Thing};

pub trait Layout: Component<Mutability = Mutable> + Serialize + DeserializeOwned {
    const THINGS: usize = 1;
    const TOLERANCE: f32 = 0.0;
    fn new(things: &[Thing]) -> Self;
    fn things(&self) -> Vec<Thing>;
}

pub trait DiffLayout: Layout + Diffable {
    fn diff(&self, next: &Self) -> Self::Diff;

    fn record(mut entity: EntityWorldMut, next: Self) {
        let diff = entity.get::<Self>().unwrap().diff(&next);
        entity.apply_diff::<Self>(diff).unwrap();
    }
}

#[derive(Component, Serialize, Deserialize)]
pub struct Plain(Thing);

impl Layout for Plain {
    fn new(things: &[Thing]) -> Self {
        Self(things[0])
    }

    fn things(&self) -> Vec<Thing> {
        vec![self.0]
    }
}

/// 10 bytes, since the counter is no varint.
#[derive(Component, Serialize, Deserialize)]
pub struct Packed([f32; 2], [u8; 2]);

impl Layout for Packed {
    fn new(things: &[Thing]) -> Self {
        Self([things[0].x, things[0].y], things[0].counter.to_le_bytes())
    }

    fn things(&self) -> Vec<Thing> {
        vec![Thing { x: self.0[0], y: self.0[1], counter: u16::from_le_bytes(self.1) }]
    }
}

impl DiffLayout for Packed {
    fn diff(&self, next: &Self) -> Self::Diff {
        let moved = [0, 1].map(|i| next.0[i].to_bits().wrapping_sub(self.0[i].to_bits()) as i32);
        (moved, next.1[0].wrapping_sub(self.1[0]))
    }
}

impl Diffable for Packed {
    /// The changes of the floats' bits, as varints, and of the counter.
    type Diff = ([i32; 2], u8);

    fn apply_diff(&mut self, &(moved, counted): &Self::Diff) -> Result {
        self.0 = [0, 1].map(|i| f32::from_bits(self.0[i].to_bits().wrapping_add_signed(moved[i])));
        self.1 = u16::from_le_bytes(self.1).wrapping_add(counted.into()).to_le_bytes();
        Ok(())
    }
}

/// 6 bytes: x and y in centimetres, and the counter.
#[derive(Component, Serialize, Deserialize)]
pub struct Quantised([[u8; 2]; 3]);

impl Layout for Quantised {
    const TOLERANCE: f32 = QUANTISED_TOLERANCE;

    fn new(things: &[Thing]) -> Self {
        let [x, y] = [things[0].x, things[0].y].map(|metres| (metres * 100.0).round() as i16);
        Self([x, y, things[0].counter as i16].map(i16::to_le_bytes))
    }

    fn things(&self) -> Vec<Thing> {
        let [x, y, counter] = self.0.map(i16::from_le_bytes);
        vec![Thing { x: f32::from(x) / 100.0, y: f32::from(y) / 100.0, counter: counter as u16 }]
    }
}

impl DiffLayout for Quantised {
    fn diff(&self, next: &Self) -> Self::Diff {
        let field = |i: usize| u16::from(next.0[i][0].wrapping_sub(self.0[i][0]) & 31) << (5 * i);
        (field(0) | field(1) | field(2)).to_le_bytes()
    }
}

impl Diffable for Quantised {
    /// Five signed bits for each field, which is just enough for this workload.
    type Diff = [u8; 2];

    fn apply_diff(&mut self, diff: &Self::Diff) -> Result {
        for (i, field) in self.0.iter_mut().enumerate() {
            let change = i16::from_le_bytes(*diff) << (11 - 5 * i) >> 11;
            *field = i16::from_le_bytes(*field).wrapping_add(change).to_le_bytes();
        }
        Ok(())
    }
}

/// The whole world as one component, which gives up visibility, priority and changes by entity.
#[derive(Component, Serialize, Deserialize)]
pub struct Whole<L: Send + Sync + 'static>(Vec<L>);

impl<L: Layout> Layout for Whole<L> {
    const THINGS: usize = ENTITIES;
    const TOLERANCE: f32 = L::TOLERANCE;

    fn new(things: &[Thing]) -> Self {
        Self(things.chunks(1).map(L::new).collect())
    }

    fn things(&self) -> Vec<Thing> {
        self.0.iter().flat_map(L::things).collect()
    }
}

impl<L: DiffLayout> DiffLayout for Whole<L> {
    fn diff(&self, next: &Self) -> Self::Diff {
        self.0.iter().zip(&next.0).map(|(part, next)| part.diff(next)).collect()
    }
}

impl<L: DiffLayout> Diffable for Whole<L> {
    type Diff = Vec<L::Diff>;

    fn apply_diff(&mut self, diffs: &Self::Diff) -> Result {
        self.0.iter_mut().zip(diffs).try_for_each(|(part, diff)| part.apply_diff(diff))
    }
}
