//! Endpoints on a virtual network. Most stories run both with and without encryption.

mod admission;
mod dialling;
mod formats;
mod hostile_input;
mod meddler;
mod network;
mod relaying;
mod traffic;
