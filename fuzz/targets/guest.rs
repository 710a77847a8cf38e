//! An admitted guest that sends anything.
#![no_main]

libfuzzer_sys::fuzz_target!(|script: &[u8]| rollstep_core::hostile::lying_guest(script));
