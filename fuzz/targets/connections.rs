//! Handshakes, sealed datagrams and relaying.
#![no_main]

#[path = "../../crates/rollstep-net/tests/connections/meddler.rs"]
mod meddler;
#[allow(dead_code)]
#[path = "../../crates/rollstep-net/tests/connections/network.rs"]
mod network;

libfuzzer_sys::fuzz_target!(|script: &[u8]| meddler::meddle(script));
