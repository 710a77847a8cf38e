//! Where things were on recent ticks, for lag compensation.

use std::sync::{Arc, Mutex};
use std::{fmt, mem};

use serde::{Deserialize, Serialize, Serializer};

use crate::motion::{add_scaled, difference, is_teleport};
use crate::{Game, Moment, Player, Step, Tick};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound(serialize = "Id: Serialize, [f32; N]: Serialize"))]
#[serde(bound(deserialize = "Id: Deserialize<'de>, [f32; N]: Deserialize<'de>"))]
struct Entry<Id, const N: usize> {
    tick: Tick,
    id: Id,
    position: [f32; N],
}

/// The positions of a game's targets over the last [`max_rewind`](crate::Settings::max_rewind).
/// Keep it in the world, so that rollbacks, repairs, joiners and replays have it too. In a
/// [view](crate::View::predicted) it is sent empty.
///
/// A position is `N` numbers, all of which are blended between ticks. Add one for whatever else a
/// hitbox depends on, such as its height.
///
/// ```
/// # use rollstep::{Game, History, Moment, Player, Record, Step, Tick};
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Range { duck: [f32; 2], past: History<()>, hits: u32 }
///
/// impl Game for Range {
///     /// Where a shot was aimed, and what was on the screen then.
///     type Input = Option<([f32; 2], Moment)>;
///
///     fn step(&mut self, step: &mut Step<Self>) {
///         for (player, shot) in step.inputs() {
///             let Some((aim, seen)) = *shot else { continue };
///             self.hits += self.past.seen_by(step, player, seen).any(|(_, at)| at == aim) as u32;
///         }
///         self.duck[0] += 1.0;
///         self.past.record(step, [((), self.duck)]);
///     }
/// }
///
/// let mut range = Range { duck: [0.0; 2], past: History::new(2.0), hits: 0 };
/// (1..10).for_each(|tick| drop(Record::new(Tick::new(tick), 60).run(&mut range)));
/// let shot = Some(([2.5, 0.0], Moment::new(Tick::new(3), 0.5)));
/// Record::new(Tick::new(10), 60).input(Player::new(0), &shot)?.run(&mut range);
/// assert_eq!(range.hits, 1);
/// # Ok::<(), rollstep::Error>(())
/// ```
#[derive(Serialize, Deserialize)]
#[serde(bound(serialize = "Id: Serialize, [f32; N]: Serialize"))]
#[serde(bound(deserialize = "Id: Deserialize<'de>, [f32; N]: Deserialize<'de>"))]
pub struct History<Id, const N: usize = 2> {
    teleport_distance: f32,
    /// By tick, and then by id.
    #[serde(serialize_with = "unless_in_view")]
    entries: Vec<Entry<Id, N>>,
    /// The buffers of clones that were dropped. A world that derives `Clone` is saved through
    /// `clone` and never `clone_from`, and would allocate each time.
    #[serde(skip)]
    spare: Arc<Mutex<Vec<Vec<Entry<Id, N>>>>>,
}

/// A history in a predicted part would tell where hidden targets have just been.
fn unless_in_view<T: Serialize, S: Serializer>(
    entries: &[T],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(if rollstep_core::__private::is_in_view() { &[] } else { entries })
}

impl<Id: Ord, const N: usize> History<Id, N> {
    /// An empty history. A target that suddenly moves further than `teleport_distance` in a tick is
    /// never found on its way. Give it the [smoother's](crate::smoothing::Policy::teleport_distance).
    pub fn new(teleport_distance: f32) -> Self {
        let teleport_distance = teleport_distance.max(0.0);
        Self { teleport_distance, entries: Vec::new(), spare: Arc::default() }
    }

    /// Notes where the targets are on this tick, in any order, and forgets ticks that no shot can
    /// reach any more. Call it in every step, once everything has moved. It does nothing on a
    /// client with a [view](crate::Game::view), where the server judges all shots.
    pub fn record<G: Game>(
        &mut self,
        step: &Step<'_, G>,
        targets: impl IntoIterator<Item = (Id, impl Into<[f32; N]>)>,
    ) {
        if !step.has_whole_world() {
            return;
        }
        let tick = step.tick();
        // Later ones are from an earlier match. One more is kept to tell a teleport by.
        let kept = tick - step.max_rewind() - 1..tick;
        self.entries.retain(|entry| kept.contains(&entry.tick));
        let start = self.entries.len();
        let entry = |(id, position)| Entry { tick, id, position: Into::into(position) };
        self.entries.extend(targets.into_iter().map(entry));
        // A total order, so that even a repeated id gives one result everywhere.
        let bits = |entry: &Entry<Id, N>| entry.position.map(f32::to_bits);
        self.entries[start..].sort_unstable_by(|a, b| a.id.cmp(&b.id).then(bits(a).cmp(&bits(b))));
    }

    /// The targets where `player` saw them, in the order of their ids. `seen` is the player's
    /// claim, which this holds to the limits of [`Step::rewind`].
    pub fn seen_by<'a, G: Game>(
        &'a self,
        step: &Step<'_, G>,
        player: Player,
        seen: Moment,
    ) -> impl Iterator<Item = (&'a Id, [f32; N])> + use<'a, G, Id, N> {
        let moment = step.rewind(player, seen);
        let [newest, older, oldest] = [0, 1, 2].map(|back| self.on(moment.tick() - back));
        newest.iter().map(move |Entry { id, position, .. }| {
            let find = |entries: &[Entry<Id, N>]| {
                let index = entries.binary_search_by(|entry| entry.id.cmp(id)).ok()?;
                Some(entries[index].position)
            };
            let Some(from) = find(older) else { return (id, *position) };
            let moved = difference(*position, from);
            let before = find(oldest).map_or([0.0; N], |start| difference(from, start));
            if is_teleport(moved, before, self.teleport_distance) {
                return (id, *position);
            }
            (id, add_scaled(*position, moved, moment.blend() - 1.0))
        })
    }

    fn on(&self, tick: Tick) -> &[Entry<Id, N>] {
        let rest = &self.entries[self.entries.partition_point(|entry| entry.tick < tick)..];
        &rest[..rest.partition_point(|entry| entry.tick == tick)]
    }
}

impl<Id: Clone, const N: usize> Clone for History<Id, N> {
    fn clone(&self) -> Self {
        let mut entries = self.spare.lock().ok().and_then(|mut it| it.pop()).unwrap_or_default();
        entries.clone_from(&self.entries);
        Self { teleport_distance: self.teleport_distance, entries, spare: self.spare.clone() }
    }
}

impl<Id, const N: usize> Drop for History<Id, N> {
    fn drop(&mut self) {
        if let Ok(mut spare) = self.spare.lock() {
            spare.push(mem::take(&mut self.entries));
        }
    }
}

impl<Id: PartialEq, const N: usize> PartialEq for History<Id, N> {
    fn eq(&self, other: &Self) -> bool {
        self.teleport_distance == other.teleport_distance && self.entries == other.entries
    }
}

impl<Id: fmt::Debug, const N: usize> fmt::Debug for History<Id, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").field("entries", &self.entries).finish_non_exhaustive()
    }
}
