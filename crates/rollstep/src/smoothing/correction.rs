use crate::Cause;

/// What a correction, or a snap that the game asked for, did to one entity.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Correction<Id> {
    /// Which entity.
    pub id: Id,
    /// For a glide, how far the entity was moved. For a snap, how far it jumps on screen, which
    /// includes what was left of earlier glides. Otherwise 0.
    pub distance: f32,
    /// The same for its angle or its rotation, in radians from 0 to π.
    pub turn: f32,
    /// Why the world was corrected, or `None` if the game asked for the snap.
    pub cause: Option<Cause>,
    /// What the player sees of it.
    pub treatment: Treatment,
}

/// How a correction is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Treatment {
    /// The entity glides to its true place.
    Glide,
    /// The entity jumps to its true place.
    Snap(SnapReason),
    /// The correction created the entity.
    FadeIn,
    /// The correction removed the entity.
    FadeOut,
}

/// Why an entity jumps instead of gliding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SnapReason {
    /// It was drawn further from its true place than its snap distance, or it teleported.
    TooFar,
    /// An entity next to it snapped.
    Neighbour,
    /// The errors around a local player added up to more than the budget.
    OverBudget,
    /// The game asked for it.
    Named,
}
