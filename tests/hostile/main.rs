//! Strangers at a public port, and the edges of the limits. The tests of admitted peers that lie
//! need the engine's private types, and are in `rollstep-core`.

mod limits;
mod slots;
mod strangers;
