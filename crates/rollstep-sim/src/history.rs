//! What each machine has confirmed, and whether that adds up to one match.

use rollstep::determinism::Difference;
use rollstep::{Confirmed, Game, Observer, Players, Record, Tick};

use crate::MachineId;

pub(crate) struct Entry<G> {
    pub(crate) record: Record<G>,
    /// Without the bots.
    pub(crate) players: Players,
    pub(crate) hash: Option<u64>,
}

/// The ticks that a machine confirmed from one state on, up to its next reset.
pub struct Stay<G> {
    start: Tick,
    entries: Vec<Entry<G>>,
    pub(crate) own_players: Players,
    /// The first tick whose record was another when a repair ran it again.
    pub(crate) rewritten: Option<Tick>,
}

impl<G> Stay<G> {
    /// The tick of the state that it began with.
    pub fn start(&self) -> Tick {
        self.start
    }

    /// Its last confirmed tick.
    pub fn end(&self) -> Tick {
        self.start + self.entries.len() as u64
    }

    /// The records after its start, in order.
    pub fn records(&self) -> impl Iterator<Item = &Record<G>> {
        self.entries.iter().map(|entry| &entry.record)
    }

    /// The machine's hash of a tick, if it has one.
    pub fn hash(&self, tick: Tick) -> Option<u64> {
        self.entry(tick)?.hash
    }

    pub(crate) fn entry(&self, tick: Tick) -> Option<&Entry<G>> {
        self.entries.get(tick.since(self.start).checked_sub(1)? as usize)
    }

    pub(crate) fn ticks(&self) -> impl Iterator<Item = Tick> + use<G> {
        (self.start.get() + 1..=self.end().get()).map(Tick::new)
    }
}

pub(crate) struct History<G> {
    pub(crate) stays: Vec<Stay<G>>,
    /// Whether the last stay is still being added to.
    pub(crate) is_open: bool,
    pub(crate) is_kept: bool,
}

impl<G> Default for History<G> {
    fn default() -> Self {
        Self { stays: Vec::new(), is_open: false, is_kept: true }
    }
}

impl<G> History<G> {
    pub(crate) fn note_players(&mut self, players: Players) {
        self.stays.last_mut().into_iter().for_each(|stay| stay.own_players = players);
    }

    pub(crate) fn clear(&mut self) {
        (self.stays, self.is_open) = (Vec::new(), false);
    }
}

impl<G: Game> Observer<G> for History<G> {
    fn after_reset(&mut self, _: &G, start: Tick) {
        self.is_open = self.is_kept;
        if self.is_open {
            self.stays.push(Stay {
                start,
                entries: Vec::new(),
                own_players: Players::NONE,
                rewritten: None,
            });
        }
    }

    fn confirmed(&mut self, confirmed: &Confirmed<'_, G>) {
        let Some(stay) = self.stays.last_mut().filter(|_| self.is_open) else { return };
        let tick = confirmed.tick();
        assert!(
            (stay.start + 1..=stay.end() + 1).contains(&tick),
            "tick {tick} was confirmed out of turn"
        );
        let record = confirmed.record();
        let players = confirmed.players().iter().filter(|&it| !record.is_bot(it)).collect();
        let entry = Entry { record, players, hash: confirmed.hash() };
        match stay.entries.get_mut(tick.since(stay.start) as usize - 1) {
            Some(old) => {
                if old.record != entry.record {
                    stay.rewritten.get_or_insert(tick);
                }
                *old = entry;
            }
            None => stay.entries.push(entry),
        }
    }
}

/// How the machines of a simulation failed to play one match.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Divergence {
    /// No machine has a history that reaches back to the start.
    #[error("no machine has confirmed the match from its start")]
    NoHistory,
    /// A machine that was in the match confirmed another record than the rest, or took one back.
    #[error("{machine} confirmed another record of tick {tick}")]
    #[non_exhaustive]
    Record {
        /// Which machine.
        machine: MachineId,
        /// The first such tick.
        tick: Tick,
    },
    /// A machine's state differs from that of a plain loop over the records.
    #[error("the state of {machine} differs from a plain loop's at tick {tick}{}", repaired(.repair))]
    #[non_exhaustive]
    State {
        /// Which machine.
        machine: MachineId,
        /// The first such tick.
        tick: Tick,
        /// What the machine's next repair found: left is its own value, right the host's. Empty
        /// if it had none, or its events were taken.
        repair: Vec<Difference>,
    },
}

fn repaired(differences: &[Difference]) -> String {
    differences
        .first()
        .map(|first| format!("; a repair put it right ({first})"))
        .unwrap_or_default()
}

/// The records that stand: those of the match's last stay, and of the stays that lead up to it.
pub(crate) struct Canon<'a, G> {
    start: Tick,
    entries: Vec<&'a Entry<G>>,
}

impl<'a, G> Canon<'a, G> {
    pub(crate) fn trace(last: &'a Stay<G>, stays: &[&'a Stay<G>]) -> Result<Self, Divergence> {
        let mut canon = Self { start: last.start, entries: last.entries.iter().collect() };
        while stays.iter().any(|stay| stay.start < canon.start) {
            let earlier = stays.iter().filter(|stay| stay.entry(canon.start).is_some());
            let agreement = |stay: &&&Stay<G>| {
                canon.fork(stay).map_or((stay.end(), true), |fork| (fork - 1, false))
            };
            let stay = earlier.max_by_key(agreement).ok_or(Divergence::NoHistory)?;
            canon.entries.splice(..0, &stay.entries[..canon.start.since(stay.start) as usize]);
            canon.start = stay.start;
        }
        Ok(canon)
    }

    pub(crate) fn end(&self) -> Tick {
        self.start + self.entries.len() as u64
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = &'a Record<G>> {
        self.entries.iter().map(|entry| &entry.record)
    }

    pub(crate) fn entry(&self, tick: Tick) -> Option<&'a Entry<G>> {
        self.entries.get(tick.since(self.start).checked_sub(1)? as usize).copied()
    }

    /// The first tick on which `stay` has another record.
    pub(crate) fn fork(&self, stay: &Stay<G>) -> Option<Tick> {
        let differs = |(own, canon): (&Entry<G>, &Entry<G>)| own.record != canon.record;
        stay.ticks().find(|&tick| stay.entry(tick).zip(self.entry(tick)).is_some_and(differs))
    }

    /// The hash of each tick in a plain loop from `world`.
    pub(crate) fn hashes(&self, mut world: G) -> impl Fn(Tick) -> Option<u64> + use<G>
    where
        G: Game,
    {
        let step = |record: &Record<G>| {
            record.run(&mut world);
            world.as_snapshot().map_or_else(|| world.hash(&world.save()), |own| world.hash(own))
        };
        let (start, hashes): (_, Vec<_>) = (self.start, self.records().map(step).collect());
        move |tick| hashes.get(tick.since(start).checked_sub(1)? as usize).copied()
    }
}
