//! What a machine is shown in a match with views.

use rollstep_core::{Entities, EntityEvent, Game};

use super::Session;
use crate::transport::Transport;

impl<G: Game, T: Transport> Session<G, T> {
    /// Whether the match has [`views`](crate::Settings::views). A joiner knows once it is admitted.
    pub fn has_views(&self) -> bool {
        self.engine.has_views()
    }
}

impl<G: Entities, T: Transport> Session<G, T> {
    /// The entities in this machine's view, as of the [`confirmed_tick`](Self::confirmed_tick) or the
    /// last news before it. Each call decodes them. A server has those of its own players' view.
    pub fn entities(&self) -> impl Iterator<Item = (G::EntityId, G::Entity)> {
        self.engine.entities()
    }

    /// One of the [`entities`](Self::entities).
    pub fn entity(&self, id: &G::EntityId) -> Option<G::Entity> {
        self.engine.entity(id)
    }

    /// Takes the entities that have left the view since the last call, and then those that have
    /// entered it. At an [`Event::Reset`](crate::Event::Reset) all leave.
    pub fn entity_events(
        &mut self,
    ) -> impl Iterator<Item = EntityEvent<G::EntityId, G::Entity>> + use<G, T> {
        self.engine.entity_events().into_iter()
    }
}
