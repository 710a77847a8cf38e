//! Replays, saved snapshots and desync reports, on any reader or writer. `docs/file-formats.md`
//! describes their bytes.
//!
//! Nothing here goes through the wire format or the serde shape of a private type, so those may
//! change while old files stay readable.

pub(crate) mod chunk;
mod error;
pub(crate) mod fields;
pub(crate) mod header;
mod index;
pub(crate) mod keyframe;
mod recording;
pub(crate) mod records;
mod replay;
pub(crate) mod report;
pub(crate) mod snapshot;

pub use self::chunk::FileKind;
pub use self::error::FileError;
pub use self::recording::Recording;
pub use self::replay::Replay;
pub use self::report::{Side, Verdict, rerun_desync_report_from};
pub use self::snapshot::{SavedMatch, load_snapshot_from};

// The formats have these limits too, so raising one needs a new version.
const _: () = {
    use crate::limits::{
        MAX_COMMAND_BYTES, MAX_INPUT_BYTES, MAX_PLAYERS, MAX_PROFILE_BYTES, MAX_REWIND,
        MAX_TEXT_BYTES,
    };
    assert!(MAX_PLAYERS == 64 && MAX_INPUT_BYTES == 64 && MAX_PROFILE_BYTES == 256);
    assert!(MAX_COMMAND_BYTES == 1 << 20 && MAX_TEXT_BYTES == 200);
    assert!(MAX_REWIND.as_millis() == 2000);
};
