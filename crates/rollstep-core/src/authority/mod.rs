//! Who confirms a tick. Each machine with a seat contributes an input frame to every tick; a mesh joins
//! the input frames into a record everywhere, and a server does so alone.

mod controls;
mod host_ops;
mod input_frames;
mod mesh;
mod predictor;
mod rewind;
mod server;

pub(crate) use self::controls::{Controls, held_delay};
pub(crate) use self::host_ops::HostOps;
pub(crate) use self::input_frames::{accept_input_frames, missing_players};
use self::mesh::Assembler;
pub(crate) use self::mesh::has_own_host_ops;
pub(crate) use self::predictor::InputPredictor;
use self::server::Sealer;
use crate::Tick;
use crate::context::Context;
use crate::game::world::World;

#[derive(Default)]
pub(crate) struct Authority {
    mesh: Assembler,
    server: Sealer,
    /// The last confirmed tick, as of the last update.
    head: Tick,
}

impl Authority {
    /// Confirms the next tick, if that is for this participant to do and it can.
    pub(crate) fn confirm(&mut self, cx: &mut Context, world: &dyn World) -> bool {
        if cx.settings.is_mesh() {
            self.mesh.confirm(cx)
        } else {
            cx.is_host() && self.server.seal(cx, world)
        }
    }

    /// Drops the input frames that are used up, and notes who holds the match up.
    pub(crate) fn tidy(&mut self, cx: &mut Context) {
        if cx.settings.is_mesh() {
            self.mesh.tidy(cx);
        }
        if cx.is_host() && (cx.settings.is_mesh() || cx.settings.wait_for_all) {
            input_frames::note_blocking(
                cx,
                std::mem::replace(&mut self.head, cx.head()) != cx.head(),
            );
        }
    }

    /// Whether input frames alone don't get this participant along, as when a peer's do not reach it.
    pub(crate) fn wants_records(&self, cx: &Context) -> bool {
        cx.trusts_host_only || self.mesh.is_behind(cx)
    }
}
