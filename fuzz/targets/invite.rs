//! Invites, as text and as the bytes behind a right checksum. Nothing is dialled.
#![no_main]

use data_encoding::BASE32_NOPAD;
use rollstep::determinism::hash_bytes;
use rollstep_iroh::Invite;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let checksum = (hash_bytes(bytes) as u32).to_le_bytes();
    let sealed = format!("rollstep1{}", BASE32_NOPAD.encode(&[bytes, &checksum].concat()));
    for text in [&*String::from_utf8_lossy(bytes), &sealed] {
        let Ok(invite) = text.parse::<Invite>() else { continue };
        let shown = invite.to_string();
        assert_eq!(shown.parse::<Invite>().unwrap().to_string(), shown);
    }
});
