//! The arena on a server with many matches: [`serve`] runs one, and [`load`] measures one.

mod archive;
mod failure;
mod load;
mod referee;
mod serve;

pub use crate::failure::Failure;
pub use crate::load::{LoadArgs, load};
pub use crate::referee::Referee;
pub use crate::serve::{ServeArgs, parse_key, serve};
