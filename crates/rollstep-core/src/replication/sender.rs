//! Fills each peer's status datagram, as far as its allowance goes and its path takes.

use std::time::Duration;

use super::uplink::Uplink;
use super::views::LastFragment;
use super::{Allowance, Follower, allowance};
use crate::Tick;
use crate::context::{Context, Network, Peer};
use crate::link::message::Message;
use crate::link::{Lack, Terms, Update};
use crate::timeline::Settled;
use crate::view::{Scratch, ViewReceiver};
use crate::wire::datagram::Progress;

/// What the datagram's other fields can take at most.
const HEADER: usize = 64;
/// The most of a datagram that input frames take. More go over the stream.
const INPUT_ROOM: usize = 480;
/// How often a peer is pinged when there is nothing else to tell it.
const IDLE_INTERVAL: Duration = Duration::from_millis(40);
/// Neither silence nor congestion makes datagrams rarer than this.
const LONGEST_INTERVAL: Duration = Duration::from_millis(100);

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
    pub(super) uplink: Uplink,
    pub(super) datagram: Vec<u8>,
    pub(super) views: Scratch,
    pub(super) fragment: LastFragment,
    input_frames: Vec<u8>,
    records: Vec<u8>,
}

impl Sender {
    /// Takes in what has arrived since the last update. `frame` is the usual seconds between two.
    pub(crate) fn update(&mut self, cx: &mut Context, frame: f64) {
        let views = if cx.makes_views() { cx.settings.view_interval().as_secs_f64() } else { 0.0 };
        let burst = frame.min(0.1).max(views);
        let update = Update { now: cx.now, elapsed: cx.elapsed, frame, burst };
        cx.peers.iter_mut().for_each(|peer| peer.link.update(update, cx.settings.message_budget));
        self.uplink.update(cx, update);
        self.datagram.reserve(cx.config.max_datagram.saturating_sub(self.datagram.len()));
    }

    /// Sends the peer at `index` its status datagram, if one is due.
    pub(crate) fn send_status(
        &mut self,
        cx: &mut Context,
        net: &mut dyn Network,
        bulletin: &Bulletin<'_>,
        index: usize,
        (follower, views): (Option<&mut Follower>, Option<&mut ViewReceiver>),
    ) {
        let (now, peer) = (cx.now, &cx.peers[index]);
        let allowance = allowance(cx, peer, follower.as_deref());
        // A view is of no use without the records up to its tick.
        let has_view = !self.fragment.bytes.is_empty();
        if peer.link.is_closed() || !has_view && !is_due(cx, peer, bulletin, allowance.is_some()) {
            return;
        }
        let link = &mut cx.peers[index].link;
        let (own_spare, shared_spare) = (link.congestion.spare(), self.uplink.spare());
        if own_spare.is_none() {
            link.congestion.on_play_held(now);
        }
        let is_overdue = link.has_waited(now, LONGEST_INTERVAL);
        let Some(spare) = own_spare.min(shared_spare).or(is_overdue.then_some(0)) else {
            return self.send_fragment(cx, net, index);
        };

        let mut terms = link.terms(now, spare, self.uplink.surplus());
        let progress = allowance.map(|allowance| {
            let buffers = (&mut self.input_frames, &mut self.records);
            let progress = progress(cx, index, follower, &allowance, bulletin, &mut terms, buffers);
            Progress { view_ack: views.and_then(ViewReceiver::take_ack), ..progress }
        });
        let has_gap = has_gap(cx, &cx.peers[index]);
        let link = &mut cx.peers[index].link;
        if terms.is_short_of_spare && own_spare < shared_spare {
            link.congestion.on_play_held(now);
        }
        if !has_view || link.pace.allows(now, cx.settings.tick_length() / 2) {
            link.pace.charge(now, cx.settings.send_interval());
        }
        link.write_status(now, progress.as_ref(), has_gap, &mut self.datagram);
        let mut play = self.datagram.len();
        if has_view && play + self.fragment.bytes.len() <= cx.config.max_datagram {
            play += self.add_fragment();
        }
        self.pump(cx, index, terms.is_short_of_surplus);
        self.send(cx, net, index, play);
        self.send_fragment(cx, net, index);
    }

    /// Sends what the streams still have due.
    pub(crate) fn flush(&mut self, cx: &mut Context, net: &mut dyn Network) {
        for index in 0..cx.peers.len() {
            if !cx.peers[index].link.post.is_idle() {
                self.send_messages(cx, net, index);
            }
            self.pump(cx, index, false);
            while cx.peers[index].link.begin_segment(cx.now, &mut self.datagram) {
                self.send(cx, net, index, 0);
            }
        }
    }

    /// The game's messages follow a status, which they would make slower to send if they were in it.
    fn send_messages(&mut self, cx: &mut Context, net: &mut dyn Network, index: usize) {
        while cx.peers[index].link.begin_messages(
            cx.now,
            self.uplink.left_of_cap(),
            &mut self.datagram,
        ) {
            self.send(cx, net, index, 0);
        }
        cx.peers[index].link.pump_messages(cx.now, self.uplink.left_of_cap());
    }

    /// Feeds a peer's transfers to its stream, and tells whichever limit holds them back.
    pub(super) fn pump(&mut self, cx: &mut Context, index: usize, is_held: bool) {
        let link = &mut cx.peers[index].link;
        if !is_held && link.uploads.is_idle() {
            return;
        }
        let (own, shared) = (link.congestion.surplus(), self.uplink.surplus());
        if link.pump(cx.now, own.min(shared)) || is_held {
            if own <= 2 * shared {
                link.congestion.on_bulk_held(cx.now);
            }
            if shared <= 2 * own {
                self.uplink.on_bulk_held(cx);
            }
        }
    }

    /// Sends the datagram, of which `play` bytes are not bulk, with as much of the stream as fits.
    fn send(&mut self, cx: &mut Context, net: &mut dyn Network, index: usize, play: usize) {
        cx.peers[index].link.add_segment(cx.now, &mut self.datagram, cx.config.max_datagram);
        self.send_as_it_is(cx, net, index, play);
    }

    pub(super) fn send_as_it_is(
        &mut self,
        cx: &mut Context,
        net: &mut dyn Network,
        index: usize,
        play: usize,
    ) {
        let Peer { id, link, .. } = &mut cx.peers[index];
        self.uplink.charge(link.pay(&self.datagram, play));
        cx.stats.bytes_sent += self.datagram.len() as u64;
        net.send(*id, &self.datagram);
    }
}

fn is_due(cx: &Context, peer: &Peer, bulletin: &Bulletin<'_>, is_in_play: bool) -> bool {
    let has_waited = |interval| peer.link.has_waited(cx.now, interval);
    let (silence, tick) = (peer.silence(), cx.settings.tick_length());
    if silence <= cx.doubt() && is_in_play {
        let is_wanted = bulletin.has_news
            || has_waited(if bulletin.is_on_time { tick * 2 } else { tick * 7 / 8 });
        // What is sent into a silence probably piles up somewhere.
        let backoff = (silence.saturating_sub(LONGEST_INTERVAL) / 8).min(LONGEST_INTERVAL);
        is_wanted && has_waited(backoff) && peer.link.pace.allows(cx.now, tick / 2)
    } else if silence <= cx.doubt() || peer.link.meter.owes_echo() {
        has_waited(IDLE_INTERVAL.max(cx.settings.send_interval()))
    } else {
        has_waited(LONGEST_INTERVAL)
    }
}

/// Whether something from `peer` waits behind something that did not arrive.
fn has_gap(cx: &Context, peer: &Peer) -> bool {
    peer.input_frames.as_ref().is_some_and(|it| it.reorder.has_gap(it.feed.end()))
        || cx.host() == Some(peer.id) && cx.log.has_gap()
}

fn progress<'a>(
    cx: &mut Context,
    index: usize,
    mut follower: Option<&mut Follower>,
    allowance: &Allowance,
    bulletin: &Bulletin<'_>,
    terms: &mut Terms,
    (input_buffer, record_buffer): (&'a mut Vec<u8>, &'a mut Vec<u8>),
) -> Progress<'a> {
    let (round, through) = (cx.life.round(), allowance.through);
    if let Some(viewer) = follower.as_mut().and_then(|follower| follower.viewer.as_mut()) {
        viewer.follow_log(cx);
    }
    let peer = &mut cx.peers[index];
    let stream = &mut peer.link.stream;

    let input_frames = Some(&cx.input_frames).filter(|_| allowance.input_frames).and_then(|feed| {
        let lack =
            Lack { feed, from: peer.report.inputs_needed(), end: feed.end(), room: INPUT_ROOM };
        let wrap = |run| Message::InputFrames { round, run };
        peer.inputs_out.next_run(&lack, terms, stream, wrap, input_buffer)
    });
    let records = follower.filter(|_| allowance.records).and_then(|follower| {
        let room = cx.config.max_datagram - HEADER - input_frames.map_or(0, |run| run.bytes.len());
        let feed = follower.viewer.as_ref().map_or(cx.log.feed(), |viewer| viewer.records());
        let lack = Lack { feed, from: peer.report.head() + 1, end: through + 1, room };
        let wrap = |run| Message::Records { round, run };
        follower.records_out.next_run(&lack, terms, stream, wrap, record_buffer)
    });
    let settled = bulletin.settled.filter(|_| allowance.hashes);
    let hashed = settled.and_then(|settled| settled.hashes.latest_through(through));
    Progress {
        odd_round: round % 2 == 1,
        head: through,
        clock: bulletin.clock.map(|clock| clock - allowance.delay as f64),
        inputs_needed: peer.input_frames.as_ref().map_or(through + 1, |it| it.ack(through)),
        hash: hashed.map(|hashed| (hashed.tick, hashed.chain as u32)),
        input_frames,
        records,
        wants_records: bulletin.wants_records && cx.life.host() == Some(peer.id),
        view_ack: None,
    }
}
