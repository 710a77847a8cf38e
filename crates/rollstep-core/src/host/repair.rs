//! The host's side of a repair, within each peer's budget.

use std::sync::Arc;
use std::time::Duration;

use super::captures::{Capture, Captures, Purpose};
use super::guest::Guest;
use crate::context::Context;
use crate::game::world::World;
use crate::link::message::{Parcel, RepairOffer, RepairRequest, ToGuest};
use crate::rate_limit::RateLimit;
use crate::repair::delta;
use crate::repair::pages::{self, Lacking, Name};
use crate::timeline::Settled;
use crate::{Error, PeerId, Tick};

/// How much of the budget a peer can save up.
const SAVINGS: Duration = Duration::from_secs(1);
/// Every repair costs at least this, which bounds how many there are.
const LEAST_COST: Duration = Duration::from_millis(50);
/// Serializing and searching this many bytes of state is charged like sending one.
const WORK_PER_BYTE: u64 = 128;
/// Listing a page by its hash is charged like sending this many bytes.
const BYTES_PER_PAGE: u64 = 2;
/// A state this small is cheaper to send than to compare.
const SMALL_STATE: u64 = 1024;
/// After a delta that was most of the state, so many repairs skip the comparison.
const WHOLE_REPAIRS: u8 = 15;
/// A peer that has needed no repair for this long may have a small fault next.
const RECOVERY: Duration = Duration::from_secs(5);
const SIGNATURE_WAIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct PeerRepair {
    request: Option<RepairRequest>,
    offered: Option<Offered>,
    whole_repairs_left: u8,
    was_sent_last: bool,
}

struct Offered {
    serial: u32,
    capture: Arc<Capture>,
    lacking: Lacking,
    /// A spectator's delay counts from then.
    at: Duration,
}

impl Guest {
    pub(super) fn on_signature(&mut self, cx: &mut Context, serial: u32, signature: &[u8]) {
        let Some(repair) = self.following.as_mut().map(|it| &mut it.repair) else { return };
        match repair.offered.take_if(|offered| offered.serial == serial) {
            Some(offered) => {
                let mut server =
                    RepairServer { cx, to: self.id, budget: &mut self.budgets.repairs };
                if server.send_delta(&offered, signature) > offered.capture.size() / 4 * 3 {
                    repair.whole_repairs_left = WHOLE_REPAIRS;
                }
            }
            None => cx.send(self.id, ToGuest::Lapsed { serial }),
        }
    }

    pub(super) fn serve_repair(
        &mut self,
        cx: &mut Context,
        world: &dyn World,
        settled: &Settled,
        captures: &mut Captures,
    ) {
        let Some(repair) = self.following.as_mut().map(|it| &mut it.repair) else { return };
        let Some(request) = repair.take_request(cx, settled, self.budgets.repairs) else { return };
        let mut server = RepairServer { cx, to: self.id, budget: &mut self.budgets.repairs };
        if let Err(error) = server.offer(world, settled, captures, repair, &request) {
            self.deny(cx, &error);
        }
    }
}

impl PeerRepair {
    pub(super) fn on_request(&mut self, request: RepairRequest) {
        (self.request, self.offered) = (Some(request), None);
    }

    pub(super) fn on_pages(&mut self, serial: u32, names: &[Name]) {
        if let Some(offered) = self.offered.as_mut().filter(|offered| offered.serial == serial) {
            offered.lacking.remove(names);
        }
    }

    /// The request, once it can be answered and the budget allows.
    fn take_request(
        &mut self,
        cx: &Context,
        settled: &Settled,
        budget: RateLimit,
    ) -> Option<RepairRequest> {
        self.offered
            .take_if(|offered| cx.now > offered.at + cx.settings.spectator_delay + SIGNATURE_WAIT);
        // The match's end does not wait for a budget, so the final state comes without one.
        let is_free = settled.record.is_last() && !self.was_sent_last;
        let request = self.request.take_if(|request| {
            request.oldest <= settled.tick() && (is_free || budget.allows(cx.now, Duration::ZERO))
        })?;
        self.was_sent_last |= is_free;
        if budget.idle_time(cx.now) > RECOVERY {
            self.whole_repairs_left = 0;
        }
        Some(request)
    }
}

/// Answers one guest, and charges it for that.
struct RepairServer<'a> {
    cx: &'a mut Context,
    to: PeerId,
    budget: &'a mut RateLimit,
}

impl RepairServer<'_> {
    fn offer(
        &mut self,
        world: &dyn World,
        settled: &Settled,
        captures: &mut Captures,
        repair: &mut PeerRepair,
        request: &RepairRequest,
    ) -> Result<(), Error> {
        let cx = &mut *self.cx;
        let first_bad = request.hashes.iter().find_map(|&(tick, hash)| {
            settled.hashes.get(tick).filter(|own| own.hash != hash).map(|own| (tick, own.hash))
        });
        // The peer will need the records after the state, so it can't be an old one.
        let kept =
            if request.earliest && !settled.record.is_last() { cx.settings.keep_states } else { 0 };
        let fresh = settled.tick() - u64::from(kept);
        let oldest =
            request.oldest.max(first_bad.map_or(Tick::new(0), |(tick, _)| tick)).max(fresh);
        let capture = captures.since(cx, world, settled, oldest, Purpose::Repair)?;
        let wants_signature =
            !request.whole && capture.size() > SMALL_STATE && repair.whole_repairs_left == 0;
        repair.whole_repairs_left = repair.whole_repairs_left.saturating_sub(1);
        let (serial, record, chain, state) =
            (request.serial, capture.record.clone(), capture.chain, capture.parcel);
        let outcomes = settled.outcomes.for_guest(&cx.settings, request.agreed, record.tick);
        // An offer is not delayed, so it must not tell a spectator what is yet to come.
        let is_delayed =
            cx.peers.get(self.to).is_some_and(|peer| !peer.link.uploads.delay.is_zero());
        let after = if is_delayed { record.tick } else { request.agreed };
        let effects = settled.emissions.for_guest(after, record.tick);
        let offer = RepairOffer {
            serial,
            first_bad,
            record,
            chain,
            state,
            page_bytes: pages::size(&capture.pages),
            outcomes,
            effects,
            wants_signature,
        };
        let offer_size =
            postcard::experimental::serialized_size(&(&offer.outcomes, &offer.effects))
                .unwrap_or(0)
                + 128
                + 64 * offer.record.inputs.len();
        cx.send(self.to, ToGuest::Offer(offer));
        let work =
            state.length / WORK_PER_BYTE + capture.pages.iter().count() as u64 * BYTES_PER_PAGE;
        let offered =
            Offered { serial, lacking: Lacking::all(&capture.pages), capture, at: cx.now };
        self.charge(offer_size as u64 + work, LEAST_COST);
        if wants_signature {
            repair.offered = Some(offered);
        } else {
            self.send_delta(&offered, &delta::signature(&[]));
        }
        Ok(())
    }

    /// Returns the delta's size.
    fn send_delta(&mut self, offered: &Offered, signature: &[u8]) -> u64 {
        let (capture, serial) = (&*offered.capture, offered.serial);
        let pages = offered.lacking.pack(&capture.pages);
        let Ok(delta) = delta::delta(signature, capture.as_ref(), pages) else {
            self.cx.stats.refused += 1;
            return 0;
        };
        let parcel = Parcel::of(&delta);
        if let Some(peer) = self.cx.peers.get_mut(self.to) {
            let announcement = ToGuest::Delta { serial, parcel }.into();
            peer.link.uploads.push(offered.at, announcement, Arc::new(delta));
            self.charge(parcel.length, Duration::ZERO);
            self.cx.stats.repairs_sent += 1;
        }
        parcel.length
    }

    fn charge(&mut self, bytes: u64, least: Duration) {
        let per_second = u64::from(self.cx.settings.repair_budget);
        let cost = Duration::from_micros(bytes * 1_000_000 / per_second);
        self.budget.charge(self.cx.now.saturating_sub(SAVINGS), cost.max(least));
    }
}
