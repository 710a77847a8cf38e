use super::quaternion;
use super::transform::Transform;
use crate::Tick;

/// The entities of a world, as the game lists them for a [`Smoother`](super::Smoother).
#[derive(Debug)]
pub struct Scene<Id, const N: usize = 2> {
    pub(super) entities: Vec<Entity<Id, N>>,
}

impl<Id, const N: usize> Scene<Id, N> {
    pub(super) fn new() -> Self {
        Self { entities: Vec::new() }
    }

    /// Lists an entity. Its id must stay the same across ticks and corrections. If an id is listed
    /// twice, the first counts.
    pub fn add(&mut self, id: Id, position: impl Into<[f32; N]>) -> &mut Entity<Id, N> {
        let index = self.entities.len();
        self.entities.push(Entity {
            id,
            place: Transform::at(position.into()),
            speed: None,
            viewed_on: None,
        });
        &mut self.entities[index]
    }
}

/// One entity of a [`Scene`].
#[derive(Debug)]
pub struct Entity<Id, const N: usize = 2> {
    pub(super) id: Id,
    pub(super) place: Transform<N>,
    pub(super) speed: Option<f32>,
    /// For an entity of a view, the tick that it is known for.
    pub(super) viewed_on: Option<Tick>,
}

impl<Id, const N: usize> Entity<Id, N> {
    /// Gives it an angle in radians, which always turns the short way round.
    pub fn angle(&mut self, radians: f32) -> &mut Self {
        self.place.angle = radians;
        self
    }

    /// Gives it a rotation, which always turns the short way round. It is a quaternion in the order
    /// x, y, z, w, of any length. One without a length counts as no rotation.
    pub fn rotation(&mut self, quaternion: impl Into<[f32; 4]>) -> &mut Self {
        self.place.rotation = quaternion::normalized(quaternion.into());
        self
    }

    /// Says how far it moves in a tick, for its snap and teleport distances. Default: as far as it
    /// did in the last one, which is too little for something that has just been set going.
    pub fn speed(&mut self, per_tick: f32) -> &mut Self {
        self.speed = Some(per_tick);
        self
    }
}
