//! The host's state in serialized form, shared by all who are being sent it.

use std::sync::{Arc, Weak};

use crate::context::Context;
use crate::game::world::World;
use crate::link::message::Parcel;
use crate::record::RawRecord;
use crate::timeline::Settled;
use crate::{Error, Tick};

pub(super) struct Capture {
    pub(super) record: RawRecord,
    pub(super) chain: u64,
    pub(super) parcel: Parcel,
    bytes: Vec<u8>,
}

impl Capture {
    pub(super) fn new(record: RawRecord, chain: u64, bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self { record, chain, parcel: Parcel::of(&bytes), bytes })
    }
}

impl AsRef<[u8]> for Capture {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Remembers the last capture for as long as somebody uses it.
#[derive(Default)]
pub(super) struct Captures {
    last: Weak<Capture>,
}

impl Captures {
    pub(super) fn in_use(&self) -> Option<Arc<Capture>> {
        self.last.upgrade()
    }

    /// A state from `oldest` on, which must have been simulated. An earlier one says more about
    /// where a desync began, so that is preferred among those that are kept.
    pub(super) fn since(
        &mut self,
        cx: &Context,
        world: &dyn World,
        settled: &Settled,
        oldest: Tick,
    ) -> Result<Arc<Capture>, Error> {
        let kept = settled.recent.iter().find(|kept| kept.record.tick >= oldest);
        let record = kept.map_or(&settled.record, |kept| &kept.record);
        if let Some(last) = self.in_use()
            && (oldest..=record.tick).contains(&last.record.tick)
        {
            return Ok(last);
        }
        let bytes =
            kept.map_or_else(|| settled.encode(world), |kept| world.encode(Some(&kept.state)))?;
        if bytes.len() > cx.config.max_state_bytes {
            return Err(Error::StateTooLarge {
                size: bytes.len() as u64,
                limit: cx.config.max_state_bytes,
            });
        }
        let capture =
            Capture::new(record.clone(), settled.hashes.chain_through(record.tick), bytes);
        self.last = Arc::downgrade(&capture);
        Ok(capture)
    }
}
