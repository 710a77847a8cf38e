//! Portable math, random numbers, state hashes and state diffs for deterministic games.
//!
//! - [`math`] and [`Rng`] make a step give the same result on every platform.
//! - [`hash()`] tells whether two states agree, and [`diff()`] tells where they do not. The attributes in [`field`]
//!   say what counts.
//! - [`encode()`] and [`decode()`] turn a state into bytes and back. [`encode_checked`] also refuses a type that would
//!   misread them.
//! - [`Shared`], [`SharedMap`] and [`Paged`] make a large world cheap to clone and hash.
//!
//! ```
//! use rollstep_determinism::{diff, hash};
//!
//! #[derive(serde::Serialize)]
//! struct Monster { hp: u32 }
//! #[derive(serde::Serialize)]
//! struct World { monsters: Vec<Monster> }
//!
//! let here = World { monsters: vec![Monster { hp: 38 }] };
//! let host = World { monsters: vec![Monster { hp: 40 }] };
//! assert_ne!(hash(&here), hash(&host));
//! assert_eq!(diff(&here, &host, 10)[0].to_string(), "monsters[0].hp: 38 vs 40");
//! ```

mod checked;
mod decode;
mod diff;
mod encode;
mod error;
pub mod field;
mod hash;
mod marks;
pub mod math;
mod output;
mod paged;
mod rng;
mod scalar;
mod shared;
mod shared_map;
mod type_names;
mod words;

pub use checked::encode_checked;
pub use decode::decode;
pub use diff::{Difference, diff};
pub use encode::encode;
pub use error::{DecodeError, EncodeError};
pub use hash::{hash, hash_bytes, hash_pod};
pub use paged::Paged;
pub use rng::{Integer, Rng};
pub use shared::Shared;
pub use shared_map::SharedMap;

/// For `rollstep-core` alone, which requires this very version. Any release may change it.
#[doc(hidden)]
pub mod __private {
    pub use crate::encode::clone_size;
    pub use crate::hash::with_ordered_sets;
    pub use crate::paged::PageSet;
    pub use crate::words::{read as read_words, write as write_words};
}
