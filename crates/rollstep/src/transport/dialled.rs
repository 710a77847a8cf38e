//! Which of this machine's addresses each recent sender has dialled.

use std::collections::HashMap;
use std::mem;
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

/// A silent peer is soon forgotten, because the route from the address that it dialled may be gone.
const GENERATION: Duration = Duration::from_secs(2);
/// More than a server has connections. A flood from more addresses ends a generation early.
const MAX_SENDERS: usize = 1 << 16;

pub(super) struct Dialled {
    young: HashMap<SocketAddr, IpAddr>,
    old: HashMap<SocketAddr, IpAddr>,
    young_since: Instant,
}

impl Dialled {
    pub(super) fn new(now: Instant) -> Self {
        Self { young: HashMap::new(), old: HashMap::new(), young_since: now }
    }

    pub(super) fn note(&mut self, sender: SocketAddr, local: IpAddr, now: Instant) {
        self.age(now);
        if self.young.len() == MAX_SENDERS {
            self.begin_generation(now);
        }
        self.young.insert(sender, local);
    }

    pub(super) fn by(&mut self, sender: SocketAddr, now: Instant) -> Option<IpAddr> {
        self.age(now);
        self.young.get(&sender).or_else(|| self.old.get(&sender)).copied()
    }

    fn age(&mut self, now: Instant) {
        let age = now.saturating_duration_since(self.young_since);
        if age >= 2 * GENERATION {
            self.young.clear();
            self.begin_generation(now);
        } else if age >= GENERATION {
            self.begin_generation(self.young_since + GENERATION);
        }
    }

    /// The maps keep their memory, so steady traffic allocates nothing.
    fn begin_generation(&mut self, since: Instant) {
        mem::swap(&mut self.young, &mut self.old);
        self.young.clear();
        self.young_since = since;
    }
}

// Through real sockets, these edges would take 131,072 ports and a punctual clock.
#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    const LOCAL: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

    fn sender(number: u32) -> SocketAddr {
        (Ipv4Addr::from(number), 1).into()
    }

    #[test]
    fn a_silent_sender_is_remembered_for_2_to_4_seconds() {
        let start = Instant::now();
        let at = |millis| start + Duration::from_millis(millis);
        for (heard, asked, found) in
            [(0, 3999, Some(LOCAL)), (0, 4000, None), (1999, 3999, Some(LOCAL)), (1999, 4000, None)]
        {
            let mut dialled = Dialled::new(start);
            dialled.note(sender(0), LOCAL, at(heard));
            assert_eq!(dialled.by(sender(0), at(asked)), found);
        }
    }

    #[test]
    fn a_flood_leaves_the_last_65536_senders_and_at_most_twice_as_many() {
        let now = Instant::now();
        let mut dialled = Dialled::new(now);
        (0..131_072).for_each(|number| dialled.note(sender(number), LOCAL, now));
        assert_eq!(dialled.by(sender(0), now), Some(LOCAL));
        dialled.note(sender(131_072), LOCAL, now);
        assert_eq!(dialled.by(sender(65_535), now), None);
        assert_eq!(dialled.by(sender(65_536), now), Some(LOCAL));
    }
}
