//! An ordered map as a tree of copy-on-write pages, each of which remembers its share of the hash.

use std::marker::PhantomData;
use std::{fmt, mem, slice};

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::hash::Tally;
use crate::shared::Cached;
use crate::{hash, marks};

const PAGE_ENTRIES: usize = 32;

/// An ordered map for the objects of a large world. A clone copies nothing, and an edit copies and rehashes only the
/// few pages of up to 32 entries that lead to it.
///
/// It is hashed, encoded and compared exactly as a `BTreeMap` with the same entries. Values must not change through a
/// `Cell` or a lock, which the remembered hashes would miss.
///
/// ```
/// use rollstep_determinism::SharedMap;
///
/// let mut stations: SharedMap<u64, &str> = [(7, "North"), (1 << 40, "South")].into_iter().collect();
/// let snapshot = stations.clone();
/// stations.remove(&7);
/// assert_eq!((stations.len(), snapshot.len()), (1, 2));
/// ```
pub struct SharedMap<K, V> {
    root: Link<K, V>,
    len: usize,
}

type Link<K, V> = Cached<Page<K, V>, Tally>;

/// In a branch, each key but the first is a lower bound of its page and above every key in the page before.
#[derive(Clone)]
enum Page<K, V> {
    Leaf(Vec<(K, V)>),
    Branch(Vec<(K, Link<K, V>)>),
}

impl<K, V> SharedMap<K, V> {
    /// An empty map.
    pub fn new() -> Self {
        Self { root: Cached::new(Page::Leaf(Vec::new())), len: 0 }
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The entries, in the order of their keys.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &V)> {
        let mut entries = Entries { branches: Vec::new(), leaf: [].iter(), left: self.len };
        entries.enter(&self.root);
        entries
    }

    /// The keys, in order.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &K> {
        self.iter().map(|(key, _)| key)
    }

    /// The values, in the order of their keys.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &V> {
        self.iter().map(|(_, value)| value)
    }
}

impl<K: Ord, V> SharedMap<K, V> {
    /// The value under a key.
    pub fn get(&self, key: &K) -> Option<&V> {
        let mut page = self.root.get();
        loop {
            match page {
                Page::Leaf(entries) => {
                    return search(entries, key).ok().map(|index| &entries[index].1);
                }
                Page::Branch(pages) => page = pages[route(pages, key)].1.get(),
            }
        }
    }

    /// Whether there is a value under a key.
    pub fn contains_key(&self, key: &K) -> bool {
        self.get(key).is_some()
    }
}

impl<K: Ord + Clone, V: Clone> SharedMap<K, V> {
    /// The value under a key, to change. This counts as an edit even if nothing is changed.
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.get(key)?;
        let mut page = self.root.edit();
        loop {
            match page {
                Page::Leaf(entries) => {
                    return search(entries, key).ok().map(|index| &mut entries[index].1);
                }
                Page::Branch(pages) => {
                    let index = route(pages, key);
                    page = pages[index].1.edit();
                }
            }
        }
    }

    /// Puts a value under a key, and returns the one that it replaces.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        let root = self.root.edit();
        let replaced = root.insert(key, value);
        if let Some(upper) = root.split_if_overfull() {
            let lower = mem::replace(root, Page::Leaf(Vec::new()));
            *root = Page::Branch(vec![lower.into_child(), upper.into_child()]);
        }
        self.len += usize::from(replaced.is_none());
        replaced
    }

    /// Takes out the value under a key.
    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.get(key)?;
        let removed = self.root.edit().remove(key);
        while let Page::Branch(pages) = self.root.get()
            && let [(_, only)] = pages.as_slice()
        {
            self.root = only.clone();
        }
        self.len -= 1;
        removed
    }
}

fn search<K: Ord, V>(entries: &[(K, V)], key: &K) -> Result<usize, usize> {
    entries.binary_search_by(|(other, _)| other.cmp(key))
}

fn route<K: Ord, P>(pages: &[(K, P)], key: &K) -> usize {
    pages[1..].partition_point(|(bound, _)| bound <= key)
}

fn upper_half<T>(entries: &mut Vec<T>) -> Option<Vec<T>> {
    (entries.len() > PAGE_ENTRIES).then(|| {
        let upper = entries.split_off(entries.len() / 2);
        entries.shrink_to_fit();
        upper
    })
}

impl<K: Ord + Clone, V: Clone> Page<K, V> {
    fn insert(&mut self, key: K, value: V) -> Option<V> {
        match self {
            Self::Leaf(entries) => match search(entries, &key) {
                Ok(index) => Some(mem::replace(&mut entries[index].1, value)),
                Err(index) => {
                    entries.insert(index, (key, value));
                    None
                }
            },
            Self::Branch(pages) => {
                let index = route(pages, &key);
                let page = pages[index].1.edit();
                let replaced = page.insert(key, value);
                if let Some(upper) = page.split_if_overfull() {
                    pages.insert(index + 1, upper.into_child());
                }
                replaced
            }
        }
    }

    /// Empty pages are dropped, but thin ones are not merged: the shape of the tree shows nowhere.
    fn remove(&mut self, key: &K) -> Option<V> {
        match self {
            Self::Leaf(entries) => search(entries, key).ok().map(|index| entries.remove(index).1),
            Self::Branch(pages) => {
                let index = route(pages, key);
                let page = pages[index].1.edit();
                let removed = page.remove(key);
                if page.first_key().is_none() {
                    pages.remove(index);
                }
                removed
            }
        }
    }

    fn split_if_overfull(&mut self) -> Option<Self> {
        match self {
            Self::Leaf(entries) => upper_half(entries).map(Self::Leaf),
            Self::Branch(pages) => upper_half(pages).map(Self::Branch),
        }
    }

    fn first_key(&self) -> Option<&K> {
        match self {
            Self::Leaf(entries) => entries.first().map(|(key, _)| key),
            Self::Branch(pages) => pages.first().map(|(key, _)| key),
        }
    }

    fn into_child(self) -> (K, Link<K, V>) {
        (self.first_key().expect("half of a full page has entries").clone(), Cached::new(self))
    }
}

fn tally<K: Serialize, V: Serialize>(link: &Link<K, V>) -> Tally {
    link.summary(|page| match page {
        Page::Leaf(entries) => {
            entries.iter().map(hash).map(Tally::of).fold(Tally::default(), Tally::plus)
        }
        Page::Branch(pages) => {
            pages.iter().map(|(_, page)| tally(page)).fold(Tally::default(), Tally::plus)
        }
    })
}

struct Entries<'a, K, V> {
    branches: Vec<slice::Iter<'a, (K, Link<K, V>)>>,
    leaf: slice::Iter<'a, (K, V)>,
    left: usize,
}

impl<'a, K, V> Entries<'a, K, V> {
    fn enter(&mut self, link: &'a Link<K, V>) {
        match link.get() {
            Page::Leaf(entries) => self.leaf = entries.iter(),
            Page::Branch(pages) => self.branches.push(pages.iter()),
        }
    }
}

impl<'a, K, V> Iterator for Entries<'a, K, V> {
    type Item = (&'a K, &'a V);

    fn next(&mut self) -> Option<Self::Item> {
        self.nth(0)
    }

    /// Skips a page at a time, for a diff jumps to an entry again and again.
    fn nth(&mut self, mut skipped: usize) -> Option<Self::Item> {
        self.left = self.left.saturating_sub(skipped.saturating_add(1));
        loop {
            let in_leaf = self.leaf.len();
            if let Some((key, value)) = self.leaf.nth(skipped) {
                return Some((key, value));
            }
            skipped -= in_leaf;
            match self.branches.last_mut()?.next() {
                Some((_, link)) => self.enter(link),
                None => drop(self.branches.pop()),
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<K, V> ExactSizeIterator for Entries<'_, K, V> {}

impl<K, V> Default for SharedMap<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K, V> Clone for SharedMap<K, V> {
    fn clone(&self) -> Self {
        Self { root: self.root.clone(), len: self.len }
    }
}

impl<K: fmt::Debug, V: fmt::Debug> fmt::Debug for SharedMap<K, V> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_map().entries(self.iter()).finish()
    }
}

impl<K: PartialEq, V: PartialEq> PartialEq for SharedMap<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len && self.iter().eq(other.iter())
    }
}

impl<K: Eq, V: Eq> Eq for SharedMap<K, V> {}

impl<K: Ord + Clone, V: Clone> Extend<(K, V)> for SharedMap<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K: Ord + Clone, V: Clone> FromIterator<(K, V)> for SharedMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

/// The map without the newtype that offers its remembered hash.
struct Plain<M>(M);

impl<K: Serialize, V: Serialize> Serialize for Plain<&SharedMap<K, V>> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter())
    }
}

impl<K: Serialize, V: Serialize> Serialize for SharedMap<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        marks::serialize_cached(marks::CACHED, Plain(self), || tally(&self.root), serializer)
    }
}

struct MapVisitor<K, V>(PhantomData<(K, V)>);

impl<'de, K: Deserialize<'de> + Ord + Clone, V: Deserialize<'de> + Clone> Visitor<'de>
    for MapVisitor<K, V>
{
    type Value = SharedMap<K, V>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a map")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(
        self,
        deserializer: D,
    ) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_map(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect()
    }
}

impl<'de, K: Deserialize<'de> + Ord + Clone, V: Deserialize<'de> + Clone> Deserialize<'de>
    for SharedMap<K, V>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(marks::CACHED, MapVisitor(PhantomData))
    }
}
