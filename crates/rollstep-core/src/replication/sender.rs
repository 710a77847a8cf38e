//! Fills each peer's status datagram, as far as its allowance goes.

use std::time::Duration;

use super::{Allowance, Follower, allowance};
use crate::Tick;
use crate::context::{Context, Network, Peer};
use crate::limits::MAX_DATAGRAM;
use crate::link::Lack;
use crate::link::message::Message;
use crate::timeline::Settled;
use crate::wire::datagram::Progress;

/// What the datagram's other fields can take at most.
const HEADER: usize = 64;
/// Items beyond this much are repeated less often: the newest few, and the rest on demand.
const INPUT_BUDGET: usize = 480;
/// How often a peer is pinged when there is nothing else to tell it, and when it is silent.
const IDLE_INTERVAL: Duration = Duration::from_millis(40);
const SILENT_INTERVAL: Duration = Duration::from_millis(100);

/// What an update has to tell the peers.
pub(crate) struct Bulletin<'a> {
    /// An input frame was made, or a server sealed a tick.
    pub(crate) has_news: bool,
    /// The next input frame will come within a tick, so there is no need to send anything before it.
    pub(crate) is_on_time: bool,
    pub(crate) clock: Option<f64>,
    pub(crate) wants_records: bool,
    pub(crate) settled: Option<&'a Settled>,
}

impl Bulletin<'_> {
    /// How far this participant's own contribution goes. When that moves, there is news.
    pub(crate) fn output(cx: &Context) -> Tick {
        if cx.is_host() && !cx.settings.is_mesh() { cx.head() } else { cx.input_frames.end() }
    }
}

#[derive(Default)]
pub(crate) struct Sender {
    datagram: Vec<u8>,
    input_frames: Vec<u8>,
    records: Vec<u8>,
}

impl Sender {
    /// Sends what is due to the peer at `index`.
    pub(crate) fn send(
        &mut self,
        cx: &mut Context,
        net: &mut dyn Network,
        bulletin: &Bulletin<'_>,
        index: usize,
        follower: Option<&mut Follower>,
    ) {
        let peer = &cx.peers[index];
        if peer.link.is_closed() {
            return;
        }
        self.datagram.reserve(MAX_DATAGRAM.saturating_sub(self.datagram.len()));
        let allowance = allowance(cx, peer, follower.as_deref());
        let is_due = is_due(cx, peer, bulletin, allowance.is_some());
        let progress = allowance.filter(|_| is_due).map(|allowance| {
            let buffers = (&mut self.input_frames, &mut self.records);
            progress(cx, index, follower, &allowance, bulletin, buffers)
        });
        let Peer { id, link, .. } = &mut cx.peers[index];
        let mut send = |datagram: &[u8]| {
            cx.stats.bytes_sent += datagram.len() as u64;
            net.send(*id, datagram);
        };
        if is_due {
            link.send_status(cx.now, progress.as_ref(), &mut self.datagram, &mut send);
        }
        link.flush(cx.now, &mut self.datagram, &mut send);
    }
}

fn is_due(cx: &Context, peer: &Peer, bulletin: &Bulletin<'_>, is_in_play: bool) -> bool {
    let has_waited = |interval| peer.link.last_status.is_none_or(|last| cx.now - last >= interval);
    let is_heard = peer.silence() <= cx.doubt();
    if is_heard && is_in_play {
        let tick = || cx.settings.tick_length();
        bulletin.has_news
            || has_waited(if bulletin.is_on_time { tick() * 2 } else { tick() * 7 / 8 })
    } else if is_heard || peer.link.meter.owes_echo() {
        has_waited(IDLE_INTERVAL)
    } else {
        has_waited(SILENT_INTERVAL)
    }
}

fn progress<'a>(
    cx: &mut Context,
    index: usize,
    follower: Option<&mut Follower>,
    allowance: &Allowance,
    bulletin: &Bulletin<'_>,
    (input_buffer, record_buffer): (&'a mut Vec<u8>, &'a mut Vec<u8>),
) -> Progress<'a> {
    let (now, round, through) = (cx.now, cx.life.round(), allowance.through);
    let peer = &mut cx.peers[index];
    let (round_trip, settings) = (peer.link.meter.round_trip.mean, &cx.settings);
    let lack = |feed, from, end, budget| Lack { feed, from, end, budget, round_trip, settings };
    let stream = &mut peer.link.stream;

    let input_frames = Some(&cx.input_frames).filter(|_| allowance.input_frames).and_then(|own| {
        let lack = lack(own, peer.report.inputs_needed(), own.end(), INPUT_BUDGET);
        let wrap = |run| Message::InputFrames { round, run };
        peer.inputs_out.next_run(now, &lack, stream, wrap, input_buffer)
    });
    let records = follower.filter(|_| allowance.records).and_then(|follower| {
        let budget = MAX_DATAGRAM - HEADER - input_frames.map_or(0, |run| run.bytes.len());
        let lack = lack(cx.log.feed(), peer.report.head() + 1, through + 1, budget);
        let wrap = |run| Message::Records { round, run };
        follower.records_out.next_run(now, &lack, stream, wrap, record_buffer)
    });
    let settled = bulletin.settled.filter(|_| allowance.hashes);
    let hashed = settled.and_then(|settled| settled.hashes.latest_through(through));
    Progress {
        odd_round: round % 2 == 1,
        head: through,
        clock: bulletin.clock.map(|clock| clock - allowance.delay as f64),
        inputs_needed: peer.input_frames.as_ref().map_or(through + 1, |it| it.feed.end()),
        hash: hashed.map(|hashed| (hashed.tick, hashed.chain as u16)),
        input_frames,
        records,
        wants_records: bulletin.wants_records && cx.life.host() == Some(peer.id),
    }
}
