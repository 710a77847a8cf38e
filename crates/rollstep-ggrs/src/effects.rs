//! Picks the effects that a game has not seen yet out of ticks that ggrs runs again and again.

use std::collections::{BTreeMap, VecDeque};

use rollstep::{Effects, Emission, StepOutcome, Tick};

/// Steps whose effects wait for the game to read them.
const MAX_UNREAD: usize = 4096;
/// ggrs keeps the inputs of so many frames, and can't roll back further.
const DEEPEST_ROLLBACK: u64 = 128;
/// How far a correction may move a keyed effect, as `Step::emit_keyed` promises.
const KEY_TOLERANCE: u64 = 2;

/// What makes two effects the same one.
#[derive(PartialEq)]
enum Identity {
    Key(u64),
    /// Serialized, to compare it.
    Value(Vec<u8>),
}

type ByTick = BTreeMap<Tick, Vec<Identity>>;

pub(crate) struct Sieve<G> {
    unread: VecDeque<(Tick, StepOutcome<G>)>,
    /// Seen effects whose ticks stand.
    standing: ByTick,
    /// Seen effects whose ticks were rolled back, and that nothing has emitted again.
    in_doubt: ByTick,
}

impl<G> Sieve<G> {
    pub(crate) fn new() -> Self {
        Self { unread: VecDeque::new(), standing: ByTick::new(), in_doubt: ByTick::new() }
    }

    pub(crate) fn add(&mut self, tick: Tick, outcome: StepOutcome<G>) {
        if self.unread.len() == MAX_UNREAD {
            self.unread.pop_front();
        }
        self.unread.push_back((tick, outcome));
    }

    /// If `tick` has run before, this is a rollback of it and of all later ones.
    fn begin(&mut self, tick: Tick) {
        for (old, mut identities) in self.standing.split_off(&tick) {
            self.in_doubt.entry(old).or_default().append(&mut identities);
        }
        for seen in [&mut self.standing, &mut self.in_doubt] {
            seen.retain(|&old, _| old + DEEPEST_ROLLBACK >= tick);
        }
    }

    /// Returns whether `tick` has emitted an effect in doubt again, and ends that doubt.
    fn recognise(&mut self, tick: Tick, identity: &Identity) -> bool {
        let reach = if matches!(identity, Identity::Key(_)) { KEY_TOLERANCE } else { 0 };
        let near = Tick::new(tick.get().saturating_sub(reach))..=tick + reach;
        let mut candidates = self.in_doubt.range_mut(near).map(|(_, identities)| identities);
        let found = candidates.find_map(|old| {
            old.iter().position(|it| it == identity).map(|index| old.swap_remove(index))
        });
        found.is_some()
    }
}

impl<G: Effects> Sieve<G> {
    pub(crate) fn take_new(&mut self) -> Vec<G::Effect> {
        let mut new = Vec::new();
        while let Some((tick, outcome)) = self.unread.pop_front() {
            self.begin(tick);
            for Emission { key, value: effect, .. } in outcome.emissions() {
                let by_value = || Identity::Value(postcard::to_stdvec(&effect).unwrap_or_default());
                let identity = key.map_or_else(by_value, Identity::Key);
                if !self.recognise(tick, &identity) {
                    new.push(effect);
                }
                self.standing.entry(tick).or_default().push(identity);
            }
        }
        new
    }
}
