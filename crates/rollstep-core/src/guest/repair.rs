//! A guest's side of a repair: noticing a desync, and getting rid of it.

use std::collections::VecDeque;
use std::time::Duration;

use rollstep_determinism::__private::PageSet;

use super::bases::Bases;
use crate::context::Context;
use crate::game::world::World;
use crate::link::message::{Parcel, RepairOffer, RepairRequest, ToHost};
use crate::link::{Cargo, Download};
use crate::rate_limit::RateLimit;
use crate::repair::{Desync, Repaired, delta, pages};
use crate::timeline::{Correction, Kept, Settled, Timeline};
use crate::{Error, Event, Tick};

/// Claims of the host's that wait for this participant to reach their tick.
const MOST_CLAIMS: usize = 32;
const MOST_HASHES: usize = 1024;
/// The game hears of so many desyncs, and then of one per `REPORT_INTERVAL`.
const REPORT_BURST: u32 = 3;
const REPORT_INTERVAL: Duration = Duration::from_secs(60);

/// A repair that is under way.
struct Repair {
    /// The game is told about it.
    is_reported: bool,
    /// No hash has differed so far: the game has asked for it.
    is_precaution: bool,
    stage: Stage,
    /// It may come before the own state is ready, if the host has not asked for a signature.
    delta: Option<Vec<u8>>,
    received: u64,
}

enum Stage {
    /// The host has not answered yet.
    Requested(Bases),
    /// The offered tick has not settled here yet.
    Offered(RepairOffer, Bases),
    /// Only the delta is missing.
    Prepared(RepairOffer, Box<Own>),
}

/// The own state of the offered tick. Its bytes and pages are empty if the host sends all of its own.
struct Own {
    kept: Kept,
    bytes: Vec<u8>,
    pages: PageSet,
}

#[derive(Default)]
pub(crate) struct RepairClient {
    /// The last tick on which the host's hash is known to have agreed.
    agreed: Tick,
    claims: VecDeque<(Tick, u32)>,
    serial: u32,
    repair: Option<Repair>,
    /// The reported mismatch that is not repaired yet.
    desync: Option<Desync>,
    is_requested: bool,
    needs_whole: bool,
    reports: RateLimit,
}

impl RepairClient {
    /// A new host may disagree about any tick, and knows of no request.
    pub(crate) fn on_new_epoch(&mut self, cx: &mut Context) {
        let Self { serial, needs_whole, reports, .. } = *self;
        // The game has been promised an `Event::Repaired`.
        let is_requested =
            self.is_requested || self.repair.as_ref().is_some_and(|it| it.is_reported);
        *self = Self { serial, is_requested, needs_whole, reports, ..Self::default() };
        cx.trusts_host_only &= !cx.is_host();
    }

    /// A liar who is still there will be found out again.
    pub(crate) fn on_rematch(&self, cx: &mut Context) {
        cx.trusts_host_only = false;
    }

    pub(crate) fn agreed(&self) -> Tick {
        self.agreed
    }

    /// The oldest record that a repair may need.
    pub(crate) fn oldest_needed(&self) -> Option<Tick> {
        self.repair.as_ref().map(|repair| repair.stage.oldest_needed())
    }

    /// Asks for a repair although the hashes may agree.
    pub(crate) fn request(&mut self) {
        self.is_requested |= self.repair.is_none();
    }

    pub(crate) fn on_claim(&mut self, tick: Tick, chain: u32) {
        if self.claims.len() < MOST_CLAIMS
            && self.claims.back().is_none_or(|&(last, _)| tick > last)
        {
            self.claims.push_back((tick, chain));
        }
    }

    pub(crate) fn drop_claims(&mut self) {
        self.claims.clear();
    }

    pub(crate) fn on_offer(&mut self, cx: &mut Context, timeline: &Timeline, offer: RepairOffer) {
        let is_awaited =
            |it: &mut Repair| offer.serial == self.serial && it.stage.offer().is_none();
        let Some(mut repair) = self.repair.take_if(is_awaited) else { return };
        if !offer.record.is_sound() || offer.record.inputs.len() != cx.settings.players {
            return cx.fail(Error::Protocol("its record is malformed"));
        }
        if offer.size() > cx.config.max_state_bytes as u64 {
            return cx.fail(Error::StateTooLarge {
                size: offer.size(),
                limit: cx.config.max_state_bytes,
            });
        }
        if let Some((tick, host_hash)) = offer.first_bad
            && let Some(own) = timeline.settled.hashes.get(tick)
        {
            // The ticks between two hashes were never compared.
            let last_good = timeline.settled.hashes.latest_through(tick - 1);
            self.agreed = last_good.map_or(self.agreed, |own| own.tick.max(self.agreed));
            if self.may_report(cx) {
                self.reports.charge(cx.now, REPORT_INTERVAL);
                repair.is_reported = true;
                self.desync = Some(Desync { tick, local_hash: own.hash, host_hash });
                tracing::warn!(%tick, "the state differs from the host's");
                cx.events.push(Event::Desync { tick, local_hash: own.hash, host_hash });
            }
        }
        repair.received += postcard::experimental::serialized_size(&offer).unwrap_or(0) as u64;
        if let Stage::Requested(bases) = repair.stage {
            self.repair = Some(Repair { stage: Stage::Offered(offer, bases), ..repair });
        }
    }

    pub(crate) fn on_announcement(&mut self, cx: &mut Context, serial: u32, parcel: Parcel) {
        let Some(offer) = self.offer().filter(|offer| offer.serial == serial) else { return };
        if parcel.length > offer.size() + 1024 {
            return cx.fail(Error::Protocol("its repair is larger than its state"));
        }
        if let Some(host) = cx.host_peer_mut() {
            host.link.download = Some(Download::new(Cargo::Delta, parcel));
        }
    }

    pub(crate) fn on_delta(&mut self, download: Download) {
        if let Some(repair) = &mut self.repair {
            repair.received += download.compressed;
            repair.delta = Some(download.bytes);
        }
    }

    pub(crate) fn on_lapsed(&mut self, serial: u32) {
        self.repair.take_if(|_| serial == self.serial);
    }

    /// Rebuilds the host's state, once all of a repair has arrived.
    pub(crate) fn finish(&mut self, cx: &mut Context, world: &mut dyn World) -> Option<Repaired> {
        // A repair can take the log back, and an open election counts on where that ends.
        let is_ready = |repair: &mut Repair| {
            matches!(repair.stage, Stage::Prepared(..))
                && repair.delta.is_some()
                && (!cx.life.is_frozen() || cx.life.is_decided())
        };
        let repair = self.repair.take_if(is_ready)?;
        let (Stage::Prepared(offer, own), delta) = (repair.stage, repair.delta?) else {
            return None;
        };
        let Own { kept: own, bytes: own_bytes, mut pages } = *own;
        cx.stats.repair_bytes += repair.received;
        let patch = |delta| delta::patch(&own_bytes, delta, offer.state.length as usize).ok();
        let bytes =
            pages::unpack(&delta, offer.page_bytes, &mut pages).and_then(patch).unwrap_or_default();
        drop((own_bytes, delta));
        // Short hashes were compared, so once in a long while a wrong block or page passes for a right one.
        let may_lack_page = offer.wants_signature && offer.page_bytes > 0;
        let decoded = (Parcel::of(&bytes).digest == offer.state.digest)
            .then(|| pages.hold(cx.config.max_state_bytes, || world.decode(&bytes)))
            .filter(|decoded| decoded.is_ok() || !may_lack_page);
        self.needs_whole = decoded.is_none();
        self.is_requested |= self.needs_whole && repair.is_reported;
        let state = decoded?.map_err(|error| cx.fail(error)).ok()?;
        let host = Kept { record: offer.record, state };
        let desync = self.desync.take();
        let mut is_noteworthy = desync.is_some();
        if repair.is_reported {
            let differences = world.diff(&own.state, &host.state);
            is_noteworthy |= !differences.is_empty();
            cx.events.push(Event::Repaired {
                tick: host.record.tick,
                bytes: repair.received,
                differences,
            });
        }
        Some(Repaired {
            own,
            host,
            chain: offer.chain,
            outcomes: offer.outcomes,
            effects: offer.effects,
            desync,
            is_noteworthy,
        })
    }

    /// Has the timeline resimulate from the host's state.
    pub(crate) fn apply(&mut self, cx: &mut Context, timeline: &mut Timeline, repaired: Repaired) {
        if let Some(players) = repaired.conflict() {
            tracing::warn!(?players, "the records differ from the host's");
            cx.trusts_host_only = true;
            cx.log.restart(repaired.host.record.clone(), cx.history());
            cx.events.push(Event::ConflictingInput { players });
        }
        cx.stats.repairs += 1;
        let agreed = std::mem::replace(&mut self.agreed, repaired.host.record.tick);
        let Repaired { host: kept, chain, outcomes, effects, .. } = repaired;
        timeline.correct(Correction { kept, chain, agreed, outcomes, effects });
    }

    /// Compares hashes, and moves a repair along. `is_wrong` is what the end of the match has found.
    pub(crate) fn update(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        timeline: &mut Timeline,
        mut is_wrong: bool,
    ) {
        let settled = &timeline.settled;
        while let Some((tick, chain)) =
            self.claims.pop_front_if(|(tick, _)| *tick <= settled.tick())
        {
            let is_news =
                tick > self.agreed && self.repair.as_ref().is_none_or(|it| it.is_precaution);
            match settled.hashes.get(tick).filter(|_| is_news) {
                Some(own) if own.chain as u32 != chain => is_wrong = true,
                Some(_) if !is_wrong => self.agreed = tick,
                _ => {}
            }
        }
        self.repair.iter_mut().for_each(|repair| repair.is_precaution &= !is_wrong);
        // A repair that finds nothing wrong must leave the own effects alone: it may not bring them all.
        if let Some(offer) = self.offer()
            && let Some(own) = settled.hashes.latest_through(offer.record.tick)
            && own.chain == offer.chain
        {
            self.agreed = self.agreed.max(own.tick);
        }
        if let Some(repair) = self.repair.take() {
            self.repair = repair.prepare(cx, world, &mut timeline.settled);
        } else if is_wrong || self.is_requested {
            self.begin(cx, world, &mut timeline.settled, is_wrong);
        }
    }

    fn offer(&self) -> Option<&RepairOffer> {
        self.repair.as_ref()?.stage.offer()
    }

    fn may_report(&self, cx: &Context) -> bool {
        self.reports.allows(cx.now, (REPORT_BURST - 1) * REPORT_INTERVAL)
    }

    fn begin(
        &mut self,
        cx: &mut Context,
        world: &mut dyn World,
        settled: &mut Settled,
        is_wrong: bool,
    ) {
        let bases = Bases::new(world, settled, self.agreed);
        self.serial = self.serial.wrapping_add(1);
        let hashes = settled
            .hashes
            .after(self.agreed)
            .take(MOST_HASHES)
            .map(|own| (own.tick, own.hash))
            .collect();
        let (serial, oldest, whole) = (self.serial, bases.oldest(), self.needs_whole);
        cx.tell_host(ToHost::Repair(RepairRequest {
            serial,
            oldest,
            agreed: self.agreed,
            hashes,
            whole,
            earliest: self.may_report(cx),
        }));
        self.repair = Some(Repair {
            is_reported: std::mem::take(&mut self.is_requested),
            is_precaution: !is_wrong,
            stage: Stage::Requested(bases),
            delta: None,
            received: 0,
        });
    }
}

impl Repair {
    /// Works towards the own state of the offered tick. Returns `None` if that is out of reach.
    fn prepare(
        mut self,
        cx: &mut Context,
        world: &mut dyn World,
        settled: &mut Settled,
    ) -> Option<Self> {
        let offered = self.stage.offer().map(|offer| offer.record.tick);
        if let Stage::Requested(bases) | Stage::Offered(_, bases) = &mut self.stage {
            bases.follow(world, settled, offered);
        }
        self.stage = match self.stage {
            Stage::Offered(offer, bases) if offer.record.tick <= settled.tick() => {
                let tick = offer.record.tick;
                let kept = Timeline::replay(cx, world, bases.leading_to(tick)?, tick)?;
                drop(bases);
                let own = Own::sign(cx, world, &offer, kept)?;
                Stage::Prepared(offer, Box::new(own))
            }
            stage => stage,
        };
        Some(self)
    }
}

impl Stage {
    fn offer(&self) -> Option<&RepairOffer> {
        match self {
            Self::Requested(_) => None,
            Self::Offered(offer, _) | Self::Prepared(offer, _) => Some(offer),
        }
    }

    fn oldest_needed(&self) -> Tick {
        match self {
            Self::Requested(bases) => bases.oldest(),
            Self::Offered(RepairOffer { record, .. }, bases) => {
                bases.leading_to(record.tick).map_or(record.tick, |base| base.record.tick)
            }
            // Every tick after the host's state will run again, however long the delta takes.
            Self::Prepared(offer, _) => offer.record.tick,
        }
    }
}

impl Own {
    /// Tells the host what `kept` holds, if it has asked.
    fn sign(cx: &mut Context, world: &dyn World, offer: &RepairOffer, kept: Kept) -> Option<Self> {
        let (mut bytes, mut pages) = (Vec::new(), PageSet::default());
        if offer.wants_signature {
            let encoded = world.encode_apart(Some(&kept.state), &mut pages);
            bytes = encoded.map_err(|error| cx.fail(error)).ok()?;
            for names in pages::names(&pages) {
                cx.tell_host(ToHost::Pages { serial: offer.serial, names });
            }
            cx.tell_host(ToHost::Signature {
                serial: offer.serial,
                signature: delta::signature(&bytes).into(),
            });
        }
        Some(Self { kept, bytes, pages })
    }
}
