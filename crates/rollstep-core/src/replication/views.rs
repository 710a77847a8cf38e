//! Sends views, as far as each path takes them.

use std::time::Duration;

use super::{Follower, Sender};
use crate::Error;
use crate::context::{Context, Network};
use crate::game::world::World;
use crate::timeline::Settled;
use crate::wire::datagram::Datagram;

/// Congestion does not make views rarer than this,
const LONGEST_INTERVAL: Duration = Duration::from_millis(250);
/// unless that would take more than this many bytes a second.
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
        let peer = &mut cx.peers[index];
        // Until it has its state, it could not read one.
        if peer.report.stated_head().is_none() || peer.silence() > doubt || peer.link.is_closed() {
            return Ok(());
        }
        let (own, shared) = (peer.link.congestion.spare(), self.uplink.spare());
        let spare = own.min(shared).filter(|_| peer.silence() < LONGEST_INTERVAL);
        let room = spare.or((now >= follower.view_overdue).then_some(0));
        let written = room.and_then(|room| viewer.write(room, limit, &mut self.views.pages));
        if own.is_none() || own < shared && written.is_some_and(|(_, is_short)| is_short) {
            peer.link.congestion.on_play_held(now);
        }
        let Some((mut header, _)) = written else { return Ok(()) };
        let (pages, mut size) = (std::mem::take(&mut self.views.pages), 0);
        for page in pages.iter() {
            Datagram::write_view(&header, page, &mut self.datagram);
            (size, header.page) = (size + self.datagram.len() as u32, header.page + 1);
            self.send_alone(cx, net, index);
        }
        self.views.pages = pages;
        follower.view_overdue =
            now + LONGEST_INTERVAL.max(Duration::from_secs(1) * size / LEAST_RATE);
        Ok(())
    }
}
