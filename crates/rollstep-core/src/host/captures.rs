//! The host's state in serialized form, shared by all who are being sent it.

use std::sync::{Arc, Weak};

use rollstep_determinism::__private::PageSet;

use crate::context::Context;
use crate::game::world::World;
use crate::link::message::Parcel;
use crate::record::RawRecord;
use crate::repair::pages;
use crate::timeline::Settled;
use crate::{Error, Tick};

pub(super) struct Capture {
    pub(super) record: RawRecord,
    pub(super) chain: u64,
    pub(super) parcel: Parcel,
    bytes: Vec<u8>,
    /// For a repair, the pages that are not in the bytes.
    pub(super) pages: PageSet,
}

impl Capture {
    pub(super) fn new(record: RawRecord, chain: u64, bytes: Vec<u8>) -> Arc<Self> {
        Self::with_pages(record, chain, bytes, PageSet::default())
    }

    fn with_pages(record: RawRecord, chain: u64, bytes: Vec<u8>, pages: PageSet) -> Arc<Self> {
        Arc::new(Self { record, chain, parcel: Parcel::of(&bytes), bytes, pages })
    }

    pub(super) fn size(&self) -> u64 {
        self.parcel.length + pages::size(&self.pages)
    }
}

impl AsRef<[u8]> for Capture {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Welcome,
    Repair,
}

/// Remembers the last capture for each purpose, for as long as somebody uses it.
#[derive(Default)]
pub(super) struct Captures {
    last: [Weak<Capture>; 2],
}

impl Captures {
    pub(super) fn in_use(&self, purpose: Purpose) -> Option<Arc<Capture>> {
        self.last[purpose as usize].upgrade()
    }

    /// A state from `oldest` on, which must have been simulated. An earlier one says more about
    /// where a desync began, so that is preferred among those that are kept.
    pub(super) fn since(
        &mut self,
        cx: &Context,
        world: &dyn World,
        settled: &Settled,
        oldest: Tick,
        purpose: Purpose,
    ) -> Result<Arc<Capture>, Error> {
        let kept = settled.recent.iter().find(|kept| kept.record.tick >= oldest);
        let record = kept.map_or(&settled.record, |kept| &kept.record);
        if let Some(last) = self.in_use(purpose)
            && (oldest..=record.tick).contains(&last.record.tick)
        {
            return Ok(last);
        }
        let state = kept.map(|kept| &kept.state).or(settled.state.as_ref());
        let mut pages = PageSet::default();
        let bytes = match purpose {
            Purpose::Welcome => world.encode(state),
            Purpose::Repair => world.encode_apart(state, &mut pages),
        }?;
        let chain = settled.hashes.chain_through(record.tick);
        let capture = Capture::with_pages(record.clone(), chain, bytes, pages);
        let (size, limit) = (capture.size(), cx.config.max_state_bytes);
        if size > limit as u64 {
            return Err(Error::StateTooLarge { size, limit });
        }
        self.last[purpose as usize] = Arc::downgrade(&capture);
        Ok(capture)
    }
}
