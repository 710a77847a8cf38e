//! Sends views, as far as each path takes them.

use std::time::Duration;

use super::{Follower, Sender};
use crate::Error;
use crate::context::{Context, Network, Peer};
use crate::game::world::World;
use crate::link::Cost;
use crate::timeline::Settled;
use crate::wire::datagram::Datagram;

/// Congestion does not make views rarer than this,
const LONGEST_INTERVAL: Duration = Duration::from_millis(250);
/// unless their predicted parts would then take more than this many bytes a second.
const LEAST_RATE: u32 = 4000;

impl Sender {
    /// Makes the view of the peer at `index`, if one is due. The live world must be the settled state.
    pub(crate) fn send_view(
        &mut self,
        cx: &mut Context,
        net: &mut dyn Network,
        (world, settled): (&dyn World, &Settled),
        index: usize,
        follower: &mut Follower,
    ) -> Result<(), Error> {
        // Effects must follow its welcome on the stream.
        let is_welcomed = cx.peers[index].link.uploads.has_announced();
        let viewer =
            follower.viewer.as_mut().filter(|it| is_welcomed && it.is_due(cx, &settled.record));
        let Some(viewer) = viewer else { return Ok(()) };
        // Even if it can't be sent, so that effects are judged by what could be seen at their time.
        viewer.look(cx, world, (settled.tick(), &settled.unviewed), &mut self.views)?;

        let (now, doubt, limit) = (cx.now, cx.doubt(), cx.config.max_datagram);
        let Peer { id, link, .. } = &mut cx.peers[index];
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
        let pages = &mut self.views.pages;
        let Some((mut header, is_short)) = room.and_then(|room| viewer.write(room, limit, pages))
        else {
            return Ok(());
        };
        if is_short && Some(own) < shared {
            congestion.on_bulk_held(now);
        }
        let (mut play, mut size) = (pages.essential_bytes + 1, 0);
        for page in pages.iter() {
            Datagram::write_view(&header, page, &mut self.datagram);
            let cost = link.finish_datagram(now, &mut self.datagram, play.min(page.len()), 0);
            // A queue at the uplink shows on each path, and must not hold back every joiner's state.
            self.uplink.charge(Cost { play: cost.all, ..cost });
            net.send(*id, &self.datagram);
            (play, size) = (play.saturating_sub(page.len()), size + self.datagram.len() as u32);
            header.page += 1;
        }
        cx.stats.bytes_sent += u64::from(size);
        let wait = Duration::from_secs(1) * pages.essential_bytes as u32 / LEAST_RATE;
        follower.view_overdue = now + wait.max(LONGEST_INTERVAL);
        Ok(())
    }
}
