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
        self.entities.push(Entity { id, position: position.into(), angle: 0.0, speed: None });
        &mut self.entities[index]
    }
}

/// One entity of a [`Scene`].
#[derive(Debug)]
pub struct Entity<Id, const N: usize = 2> {
    pub(super) id: Id,
    pub(super) position: [f32; N],
    pub(super) angle: f32,
    pub(super) speed: Option<f32>,
}

impl<Id, const N: usize> Entity<Id, N> {
    /// Gives it an angle in radians, which always turns the short way round.
    pub fn angle(&mut self, radians: f32) -> &mut Self {
        self.angle = radians;
        self
    }

    /// Says how far it moves in a tick, for its snap distance. Default: as far as it did in the
    /// last one, which is too little if a correction is what sets it going.
    pub fn speed(&mut self, per_tick: f32) -> &mut Self {
        self.speed = Some(per_tick);
        self
    }
}
