//! The status datagram: what goes into it for each peer, and what is taken from it.

use std::time::Duration;

use crate::authority::accept_input_frames;
use crate::context::{Context, Network};
use crate::limits::MAX_DATAGRAM;
use crate::link::Lack;
use crate::link::message::Message;
use crate::repair::RepairClient;
use crate::timeline::Settled;
use crate::wire::Run;
use crate::wire::datagram::Progress;
use crate::{PeerId, Tick};

/// What the datagram's other fields can take at most.
const HEADER: usize = 64;
/// Items beyond this much are repeated less often: the newest few, and the rest on demand.
const INPUT_BUDGET: usize = 480;
/// How often a peer is pinged when there is nothing else to tell it, and when it is silent.
const IDLE_INTERVAL: Duration = Duration::from_millis(40);
const SILENT_INTERVAL: Duration = Duration::from_millis(100);

/// What an update has to tell the peers.
pub(super) struct Bulletin<'a> {
    /// An input frame was made, or a server sealed a tick.
    pub(super) has_news: bool,
    /// The next input frame will come within a tick, so there is no need to send anything before it.
    pub(super) is_on_time: bool,
    pub(super) clock: Option<f64>,
    pub(super) wants_records: bool,
    pub(super) settled: Option<&'a Settled>,
}

#[derive(Default)]
pub(super) struct Exchange {
    datagram: Vec<u8>,
    input_frames: Vec<u8>,
    records: Vec<u8>,
}

impl Exchange {
    pub(super) fn send(
        &mut self,
        cx: &mut Context,
        net: &mut dyn Network,
        bulletin: &Bulletin<'_>,
    ) {
        self.datagram.reserve(MAX_DATAGRAM.saturating_sub(self.datagram.len()));
        let (now, doubt, host, round) = (cx.now, cx.doubt(), cx.host(), cx.round);
        let (is_host, is_mesh, is_seated) =
            (cx.is_host(), cx.settings.is_mesh(), cx.seat().is_some());
        let settings = &cx.settings;
        let tick_interval = || {
            let tick_length = settings.tick_length();
            if bulletin.is_on_time { tick_length * 2 } else { tick_length * 7 / 8 }
        };
        let (head, is_over) = (cx.head(), cx.log.head().is_last());
        for peer in cx.peers.iter_mut().filter(|peer| !peer.is_closed) {
            let id = peer.id;
            let mut send = |datagram: &[u8]| {
                cx.stats.bytes_sent += datagram.len() as u64;
                net.send(id, datagram);
            };
            let is_in_play = cx.is_in_match
                && if is_host {
                    peer.follower.is_some()
                } else {
                    Some(id) == host || peer.input_frames.is_some()
                };
            let has_waited =
                |interval| peer.link.last_status.is_none_or(|last| now - last >= interval);
            let is_due = match is_in_play {
                true if peer.silence() <= doubt => bulletin.has_news || has_waited(tick_interval()),
                _ if peer.silence() > doubt && !peer.link.meter.owes_echo() => {
                    has_waited(SILENT_INTERVAL)
                }
                _ => has_waited(IDLE_INTERVAL),
            };
            if is_due && !is_in_play {
                peer.link.send_status(now, None, &mut self.datagram, &mut send);
            } else if is_due {
                let round_trip = peer.link.meter.round_trip.mean;
                let lack = |feed, from, end, budget| Lack {
                    feed,
                    from,
                    end,
                    budget,
                    round_trip,
                    settings,
                };
                let stream = &mut peer.link.stream;

                let takes_input =
                    is_seated && if is_mesh { peer.input_frames.is_some() } else { !is_host };
                let input_frames = takes_input.then(|| {
                    let lack = lack(
                        &cx.input_frames,
                        peer.inputs_needed,
                        cx.input_frames.end(),
                        INPUT_BUDGET,
                    );
                    peer.inputs_out.next_run(
                        now,
                        &lack,
                        stream,
                        |run| Message::InputFrames { round, run },
                        &mut self.input_frames,
                    )
                });
                let input_frames = input_frames.flatten();

                let delay = peer.follower.map_or(0, |follower| follower.delay);
                let shown = match peer.follower {
                    Some(follower) if !is_over => (head - delay).max(follower.floor),
                    _ => head,
                };
                let is_self_sufficient = is_mesh
                    && !peer.wants_records
                    && peer
                        .input_frames
                        .as_ref()
                        .is_some_and(|input_frames| peer.head + 1 >= input_frames.tenure.1);
                let records = (is_host && !is_self_sufficient).then(|| {
                    let budget =
                        MAX_DATAGRAM - HEADER - input_frames.map_or(0, |run| run.bytes.len());
                    let lack = lack(cx.log.feed(), peer.head + 1, shown + 1, budget);
                    peer.records_out.next_run(
                        now,
                        &lack,
                        stream,
                        |run| Message::Records { round, run },
                        &mut self.records,
                    )
                });
                let hashed = bulletin
                    .settled
                    .filter(|_| is_host)
                    .and_then(|settled| settled.hashes.latest_through(shown));
                let progress = Progress {
                    odd_round: round % 2 == 1,
                    head: shown,
                    clock: bulletin.clock.map(|clock| clock - delay as f64),
                    inputs_needed: peer
                        .input_frames
                        .as_ref()
                        .map_or(shown + 1, |input_frames| input_frames.feed.end()),
                    hash: hashed.map(|hashed| (hashed.tick, hashed.chain as u16)),
                    input_frames,
                    records: records.flatten(),
                    wants_records: bulletin.wants_records && Some(id) == host,
                };
                peer.link.send_status(now, Some(&progress), &mut self.datagram, &mut send);
            }
            peer.link.flush(now, &mut self.datagram, &mut send);
        }
    }
}

pub(super) fn take_progress(
    cx: &mut Context,
    repair_client: &mut RepairClient,
    from: PeerId,
    progress: &Progress<'_>,
) {
    let (is_from_host, is_host) = (cx.host() == Some(from), cx.is_host());
    let is_current = cx.is_in_match && progress.odd_round == (cx.round % 2 == 1);
    let Some(peer) = cx.peers.get_mut(from).filter(|_| is_current) else { return };
    // Until a peer has the state that it was sent, it speaks of an earlier one.
    if is_host && peer.follower.is_none_or(|follower| progress.head < follower.floor) {
        return;
    }
    (peer.head, peer.inputs_needed) = (progress.head, progress.inputs_needed);
    (peer.wants_records, peer.has_reported) = (progress.wants_records, true);
    if let Some(clock) = progress.clock {
        peer.clock_sample = Some(peer.clock_sample.map_or(clock, |other| other.max(clock)));
        peer.head_lag +=
            ((clock - progress.head.get() as f64).min(peer.head_lag + 4.0) - peer.head_lag) / 16.0;
    }
    if let Some(run) = progress.input_frames {
        accept_input_frames(cx, from, run);
    }
    if let Some(run) = progress.records {
        accept_records(cx, from, run);
    }
    if let Some((tick, chain)) = progress.hash.filter(|_| is_from_host) {
        repair_client.on_claim(cx, tick, chain);
    }
}

pub(super) fn accept_records(cx: &mut Context, from: PeerId, run: Run<'_>) {
    // Once the host has named the final state, no election can change the records.
    if cx.host() == Some(from) && (!cx.is_frozen || cx.is_decided) {
        cx.log.accept(run);
    }
}

/// Forgets the records and input frames that nobody can ask for any more.
pub(super) fn forget_history(cx: &mut Context, own_need: Tick) {
    let followers =
        cx.peers.iter().filter(|peer| peer.follower.is_some()).map(|peer| peer.head + 1);
    let oldest = followers
        .fold(cx.head() - cx.history(), Tick::min)
        .max(cx.log.backlog_floor())
        .min(own_need);
    cx.log.drop_before(oldest);
    // A server takes every input frame, however late.
    let server = cx.host_peer().filter(|_| !cx.settings.is_mesh());
    let unacked = server.map_or(oldest, |server| server.inputs_needed.max(cx.log.backlog_floor()));
    cx.input_frames.drop_before(oldest.min(unacked));
}
