#[derive(Clone, Copy, Debug)]
pub(crate) enum Dropped {
    Malformed,
    UnknownConnection,
    Forged,
    Replayed,
    Refused,
    StaleHandshake,
    HandshakeLimit,
    RelayDenied,
    RelayLimit,
    PayloadTooLarge,
    BadContact,
}

const NAMES: [&str; Dropped::BadContact as usize + 1] = [
    "malformed",
    "unknown_connection",
    "forged",
    "replayed",
    "refused",
    "stale_handshake",
    "handshake_limit",
    "relay_denied",
    "relay_limit",
    "payload_too_large",
    "bad_contact",
];

/// How much an endpoint has dropped, by reason.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Drops([u64; NAMES.len()]);

impl Drops {
    /// Every reason's name and count. The names are stable and fit a metric's label.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        NAMES.into_iter().zip(self.0)
    }

    /// The sum over all reasons.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    pub(crate) fn count(&mut self, reason: Dropped) {
        self.0[reason as usize] += 1;
    }
}

impl std::fmt::Debug for Drops {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.iter().filter(|&(_, count)| count > 0)).finish()
    }
}
