//! The builder, in virtual time and as a process.

mod editing;
mod large_map;
mod office;
mod picture;
mod process;
