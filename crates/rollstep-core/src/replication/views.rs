//! Sends views, as far as each path takes them.

use std::time::Duration;

use super::{Follower, Sender};
use crate::Error;
use crate::context::{Context, Network};
use crate::game::world::World;
use crate::link::Cost;
use crate::timeline::Settled;
use crate::wire::datagram::Datagram;

/// Congestion does not make views rarer than this,
const LONGEST_INTERVAL: Duration = Duration::from_millis(250);
/// unless their predicted parts would then take more than this many bytes a second.
const LEAST_RATE: u32 = 4000;

/// A view's last fragment, which waits to share a datagram with the status.
#[derive(Default)]
pub(super) struct LastFragment {
    pub(super) bytes: Vec<u8>,
    /// How many of them count as play.
    play: usize,
}

impl Sender {
    /// Makes the view of the peer at `index`, if one is due. The live world must be the settled state,
    /// and [`send_status`](Self::send_status) must follow.
    pub(crate) fn send_view(
        &mut self,
        cx: &mut Context,
        net: &mut dyn Network,
        (world, settled): (&dyn World, &Settled),
        index: usize,
        follower: &mut Follower,
    ) -> Result<(), Error> {
        let viewer = follower.viewer.as_mut().filter(|viewer| viewer.is_due(cx, &settled.record));
        let Some(viewer) = viewer else { return Ok(()) };
        // Its welcome must be on the stream before any effects.
        self.pump(cx, index, false);
        // Even if it can't be sent, so that effects are judged by what could be seen at their time.
        viewer.look(cx, world, (settled.tick(), &settled.unviewed), &mut self.views)?;

        let (now, doubt, limit) = (cx.now, cx.doubt(), cx.config.max_datagram);
        let link = &mut cx.peers[index].link;
        // Views would slow down the state that they follow.
        if !link.uploads.is_idle() || link.meter.silence > doubt || link.is_closed() {
            return Ok(());
        }
        // The predicted part counts as play. Entities fill what is left, as a transfer does.
        let (congestion, shared) = (&mut link.congestion, self.uplink.spare());
        let own = if congestion.is_binding() { congestion.surplus() } else { usize::MAX };
        let is_clear = congestion.spare().is_some() && link.meter.silence < LONGEST_INTERVAL;
        let room = shared.filter(|_| is_clear).map(|shared| shared.min(own));
        let room = room.or((now >= follower.view_overdue).then_some(0));
        let fragments = &mut self.views.fragments;
        let Some((mut header, is_short)) =
            room.and_then(|room| viewer.write(room, limit, fragments))
        else {
            return Ok(());
        };
        if is_short && Some(own) < shared {
            congestion.on_bulk_held(now);
        }
        let (mut play, fragments) = (fragments.essential_bytes + 1, std::mem::take(fragments));
        let wait = Duration::from_secs(1) * play as u32 / LEAST_RATE;
        follower.view_overdue = now + wait.max(LONGEST_INTERVAL);
        for fragment in fragments.iter() {
            self.send_fragment(cx, net, index);
            Datagram::write_view(&header, fragment, &mut self.fragment.bytes);
            (self.fragment.play, play) =
                (play.min(fragment.len()), play.saturating_sub(fragment.len()));
            header.fragment += 1;
        }
        self.views.fragments = fragments;
        Ok(())
    }

    /// Sends the fragment that waits, if one does, in a datagram of its own.
    pub(super) fn send_fragment(&mut self, cx: &mut Context, net: &mut dyn Network, index: usize) {
        if !self.fragment.bytes.is_empty() {
            self.datagram.clear();
            let play = self.add_fragment();
            self.send_as_it_is(cx, net, index, play);
        }
    }

    /// Puts the fragment that waits in front of the datagram. Returns how much of it is play.
    pub(super) fn add_fragment(&mut self) -> usize {
        // A queue at the uplink shows on each path, and must not hold back every joiner's state.
        self.uplink.charge(Cost { all: 0, play: self.fragment.bytes.len() - self.fragment.play });
        self.fragment.bytes.extend_from_slice(&self.datagram);
        std::mem::swap(&mut self.fragment.bytes, &mut self.datagram);
        self.fragment.bytes.clear();
        std::mem::take(&mut self.fragment.play)
    }
}
