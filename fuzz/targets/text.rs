//! What people paste or load: keys, identities, ids and traces.
#![no_main]

use std::time::Duration;

use rollstep::transport::{Conditioner, Conditions, Trace};
use rollstep::{Identity, Key, PeerId};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let digits = || text.trim().to_ascii_lowercase();
    if let Ok(key) = text.parse::<Key>() {
        assert_eq!(key.to_hex(), digits());
    }
    if let Ok(identity) = text.parse::<Identity>() {
        assert_eq!(identity.to_hex(), digits());
    }
    if let Ok(id) = text.parse::<PeerId>() {
        assert!(id.to_string().parse::<PeerId>().is_ok_and(|again| again == id));
    }
    // Each trace stays in memory for good, so they are kept short.
    if let Some(Ok(trace)) = (text.len() < 48).then(|| text.parse::<Trace>()) {
        let mut link = Conditioner::new(Conditions::new().trace(trace));
        for millis in [0, 1, 999, 1 << 40] {
            link.pass(Duration::from_millis(millis), 1200).for_each(drop);
        }
    }
});
