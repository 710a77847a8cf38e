//! Finds what is kept for each entity by its id.

use std::collections::HashMap;
use std::hash::Hash;

pub(super) struct Table<Id, T> {
    rows: Vec<(Id, T)>,
    places: HashMap<Id, usize>,
    /// The row after the one that [`entry`](Self::entry) found last.
    next: usize,
}

impl<Id: Clone + Eq + Hash, T> Table<Id, T> {
    pub(super) fn new() -> Self {
        Self { rows: Vec::new(), places: HashMap::new(), next: 0 }
    }

    pub(super) fn clear(&mut self) {
        self.rows.clear();
        self.places.clear();
    }

    pub(super) fn get(&self, id: &Id) -> Option<&T> {
        self.places.get(id).map(|&place| &self.rows[place].1)
    }

    pub(super) fn get_mut(&mut self, id: &Id) -> Option<&mut T> {
        self.places.get(id).map(|&place| &mut self.rows[place].1)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Id, &T)> {
        self.rows.iter().map(|(id, value)| (id, value))
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (&Id, &mut T)> {
        self.rows.iter_mut().map(|(id, value)| (&*id, value))
    }

    /// What is kept for `id`, which is `new` if there was nothing.
    #[inline]
    pub(super) fn entry(&mut self, id: &Id, new: impl FnOnce() -> T) -> &mut T {
        // Games list their entities in much the same order each time, which spares the hashing.
        let in_order = self.rows.get(self.next).is_some_and(|(next, _)| next == id);
        let place = if in_order { Some(self.next) } else { self.places.get(id).copied() };
        if let Some(place) = place {
            self.next = place + 1;
            return &mut self.rows[place].1;
        }
        let place = self.rows.len();
        self.places.insert(id.clone(), place);
        self.rows.push((id.clone(), new()));
        &mut self.rows[place].1
    }

    /// Visits each row once. A removal moves one other row, so that few places change.
    pub(super) fn retain(&mut self, mut keep: impl FnMut(&Id, &mut T) -> bool) {
        let mut place = 0;
        self.next = 0;
        while let Some((id, value)) = self.rows.get_mut(place) {
            if keep(id, value) {
                place += 1;
                continue;
            }
            self.places.remove(&self.rows.swap_remove(place).0);
            if let Some(moved) = self.rows.get(place).and_then(|(id, _)| self.places.get_mut(id)) {
                *moved = place;
            }
        }
    }
}
