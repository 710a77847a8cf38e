//! The host's side of a repair, within each peer's budget.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::captures::{Capture, Captures};
use super::delta;
use crate::context::{Context, Peer};
use crate::game::world::World;
use crate::link::message::{Message, Parcel, RepairOffer, RepairRequest, ToGuest};
use crate::roster::dismiss;
use crate::timeline::Settled;
use crate::{PeerId, Refusal, Tick};

/// How much of the budget a peer can save up.
const SAVINGS: Duration = Duration::from_secs(1);
/// Every repair costs at least this, which bounds how many there are.
const LEAST_COST: Duration = Duration::from_millis(50);
/// Serializing and searching this many bytes of state is charged like sending one.
const WORK_PER_BYTE: u64 = 128;
/// A state this small is cheaper to send than to compare.
const SMALL_STATE: u64 = 1024;
/// After a delta that was most of the state, so many repairs skip the comparison.
const WHOLE_REPAIRS: u8 = 15;
/// A peer that has needed no repair for this long may have a small fault next.
const RECOVERY: Duration = Duration::from_secs(5);
const SIGNATURE_WAIT: Duration = Duration::from_secs(30);

#[derive(Default)]
struct PeerRepair {
    request: Option<RepairRequest>,
    /// The state that was offered under a serial number, and when.
    offered: Option<(u32, Arc<Capture>, Duration)>,
    whole_repairs_left: u8,
}

#[derive(Default)]
pub(crate) struct RepairServer {
    peers: BTreeMap<PeerId, PeerRepair>,
}

impl RepairServer {
    pub(crate) fn on_request(&mut self, from: PeerId, request: RepairRequest) {
        let repair = self.peers.entry(from).or_default();
        (repair.request, repair.offered) = (Some(request), None);
    }

    pub(crate) fn on_signature(
        &mut self,
        cx: &mut Context,
        from: PeerId,
        serial: u32,
        signature: &[u8],
    ) {
        let repair = self.peers.entry(from).or_default();
        match repair.offered.take_if(|(offered, ..)| *offered == serial) {
            Some((_, capture, offered_at)) => {
                let sent = send_delta(cx, from, serial, &capture, offered_at, signature);
                if sent > capture.parcel.length / 4 * 3 {
                    repair.whole_repairs_left = WHOLE_REPAIRS;
                }
            }
            None => cx.send(from, ToGuest::Lapsed { serial }),
        }
    }

    pub(crate) fn update(
        &mut self,
        cx: &mut Context,
        world: &dyn World,
        settled: &Settled,
        captures: &mut Captures,
    ) {
        self.peers.retain(|&id, repair| {
            let Some(Peer { follower: Some(follower), repairs_paid_until, .. }) =
                cx.peers.get_mut(id)
            else {
                return false;
            };
            let longest_wait = cx.settings.spectator_delay + SIGNATURE_WAIT;
            repair.offered.take_if(|(.., at)| cx.now > *at + longest_wait);
            // The match's end does not wait for a budget, so the final state comes without one.
            let is_free = settled.record.is_last() && !follower.was_sent_last_repair;
            let is_affordable = is_free || *repairs_paid_until <= cx.now;
            if let Some(request) =
                repair.request.take_if(|request| is_affordable && request.oldest <= settled.tick())
            {
                follower.was_sent_last_repair |= is_free;
                if cx.now > *repairs_paid_until + RECOVERY {
                    repair.whole_repairs_left = 0;
                }
                repair.offer(cx, world, settled, captures, id, &request);
            }
            true
        });
    }
}

impl PeerRepair {
    fn offer(
        &mut self,
        cx: &mut Context,
        world: &dyn World,
        settled: &Settled,
        captures: &mut Captures,
        id: PeerId,
        request: &RepairRequest,
    ) {
        let first_bad = request.hashes.iter().find_map(|&(tick, hash)| {
            settled.hashes.get(tick).filter(|own| own.hash != hash).map(|own| (tick, own.hash))
        });
        // The peer will need the records after the state, so it can't be an old one.
        let kept =
            if request.earliest && !settled.record.is_last() { cx.settings.keep_states } else { 0 };
        let fresh = settled.tick() - u64::from(kept);
        let oldest =
            request.oldest.max(first_bad.map_or(Tick::new(0), |(tick, _)| tick)).max(fresh);
        let capture = match captures.since(cx, world, settled, oldest) {
            Ok(capture) => capture,
            // The match can go on without this guest, so its request must not end it.
            Err(error) => {
                return dismiss(cx, id, Message::Refused(Refusal::Denied(error.to_string())));
            }
        };
        let wants_signature =
            !request.whole && capture.parcel.length > SMALL_STATE && self.whole_repairs_left == 0;
        self.whole_repairs_left = self.whole_repairs_left.saturating_sub(1);
        let (serial, record, chain, state) =
            (request.serial, capture.record.clone(), capture.chain, capture.parcel);
        cx.send(
            id,
            ToGuest::Offer(RepairOffer {
                serial,
                first_bad,
                record,
                chain,
                state,
                wants_signature,
            }),
        );
        let (now, budget) = (cx.now, cx.settings.repair_budget);
        if let Some(peer) = cx.peers.get_mut(id) {
            let offer_size = 128 + 64 * capture.record.inputs.len() as u64;
            charge(
                peer,
                now,
                cost(offer_size + state.length / WORK_PER_BYTE, budget).max(LEAST_COST),
            );
        }
        if wants_signature {
            self.offered = Some((serial, capture, now));
        } else {
            send_delta(cx, id, serial, &capture, now, &delta::signature(&[]));
        }
    }
}

/// Returns the delta's size. A spectator's delay counts from when the state was offered.
fn send_delta(
    cx: &mut Context,
    to: PeerId,
    serial: u32,
    capture: &Capture,
    offered_at: Duration,
    signature: &[u8],
) -> u64 {
    let Ok(delta) = delta::delta(signature, capture.as_ref()) else {
        cx.stats.refused += 1;
        return 0;
    };
    let parcel = Parcel::of(&delta);
    if let Some(peer) = cx.peers.get_mut(to) {
        peer.link.uploads.push(
            offered_at,
            ToGuest::Delta { serial, parcel }.into(),
            Arc::new(delta),
        );
        charge(peer, cx.now, cost(parcel.length, cx.settings.repair_budget));
        cx.stats.repairs_sent += 1;
    }
    parcel.length
}

fn cost(bytes: u64, bytes_per_second: u32) -> Duration {
    Duration::from_micros(bytes * 1_000_000 / u64::from(bytes_per_second))
}

fn charge(peer: &mut Peer, now: Duration, cost: Duration) {
    peer.repairs_paid_until = peer.repairs_paid_until.max(now.saturating_sub(SAVINGS)) + cost;
}
