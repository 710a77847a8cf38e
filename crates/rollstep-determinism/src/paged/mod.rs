//! A buffer of plain data whose clones share the pages that nobody has written.

mod format;
mod set;
mod tree;

use std::fmt;
use std::ops::{Index, IndexMut, Range};

use bytemuck::Pod;

pub use self::set::PageSet;
use self::tree::{Page, Tree};

const PAGE_BYTES: usize = 4096;

/// A fixed number of [`Pod`] items in pages of 4 KiB. Saving, loading, hashing and repairing it cost only as much as
/// the pages that were written.
///
/// The bytes count as they are, so the items must hold no `usize` and no NaN. Whatever lends an item mutably counts as
/// a write. A lookup walks a shallow tree, so a hot loop should take a whole [page](Self::page_mut).
///
/// ```
/// use rollstep_determinism::{Paged, diff};
///
/// let mut heights = Paged::filled(0i16, 5_000_000);
/// let snapshot = heights.clone(); // copies nothing
/// heights[70_000] = 3; // copies one page
/// assert_eq!((heights[70_000], snapshot[70_000]), (3, 0));
/// assert_eq!(diff(&heights, &snapshot, 8)[0].path(), "[70000]");
/// ```
#[derive(Clone)]
pub struct Paged<T> {
    tree: Tree<T>,
    len: usize,
}

impl<T: Pod> Paged<T> {
    /// The items in each page but the last: as many as fit into 4 KiB, and at least one.
    pub const PAGE_LEN: usize = {
        assert!(size_of::<T>() > 0, "Paged needs items of at least one byte");
        if size_of::<T>() < PAGE_BYTES { PAGE_BYTES / size_of::<T>() } else { 1 }
    };

    /// Holds `item` so many times. A page takes no memory until it is written, but is serialized in full, and counts
    /// towards the largest state that a session sends.
    pub fn filled(item: T, len: usize) -> Self {
        let mut pages = vec![Page::new(vec![item; Self::PAGE_LEN]); len / Self::PAGE_LEN];
        let rest = len % Self::PAGE_LEN;
        pages.extend((rest > 0).then(|| Page::new(vec![item; rest])));
        Self::from_pages(pages)
    }

    fn from_pages(pages: Vec<Page<T>>) -> Self {
        Self { len: pages.iter().map(|page| page.get().len()).sum(), tree: Tree::new(pages) }
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The item at `index`, if there is one.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        (index < self.len).then(|| &self[index])
    }

    /// The item at `index`, to change, if there is one.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        (index < self.len).then(|| &mut self[index])
    }

    /// All items, in order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.pages().flatten()
    }

    /// All pages, in order.
    pub fn pages(&self) -> impl ExactSizeIterator<Item = &[T]> {
        (0..self.page_count()).map(|page| self.page(page))
    }

    /// The page that begins with the item at `page * PAGE_LEN`.
    ///
    /// # Panics
    /// If there is no such page.
    #[inline]
    #[track_caller]
    pub fn page(&self, page: usize) -> &[T] {
        check("page", page, self.page_count());
        self.tree.page(page).get()
    }

    /// Like [`page`](Self::page), to change.
    #[inline]
    #[track_caller]
    pub fn page_mut(&mut self, page: usize) -> &mut [T] {
        check("page", page, self.page_count());
        self.tree.page_mut(page)
    }

    /// Fills `out` with the items from `start` on.
    ///
    /// # Panics
    /// If there are too few.
    #[track_caller]
    pub fn read(&self, start: usize, out: &mut [T]) {
        for (page, within, part) in self.parts(start, out.len()) {
            out[part].copy_from_slice(&self.page(page)[within]);
        }
    }

    /// Replaces the items from `start` on. A page that stays the same does not count as written, so this also finds
    /// what has changed in memory that is kept elsewhere.
    ///
    /// # Panics
    /// If `items` reach beyond the end.
    #[track_caller]
    pub fn write(&mut self, start: usize, items: &[T]) {
        for (page, within, part) in self.parts(start, items.len()) {
            let (old, new) = (&self.page(page)[within.clone()], &items[part]);
            if bytemuck::cast_slice::<T, u8>(old) != bytemuck::cast_slice::<T, u8>(new) {
                self.page_mut(page)[within].copy_from_slice(new);
            }
        }
    }

    fn page_count(&self) -> usize {
        self.len.div_ceil(Self::PAGE_LEN)
    }

    /// Splits `count` items from `start` on: each page, their place in it, and their place among the `count`.
    #[track_caller]
    fn parts(
        &self,
        start: usize,
        count: usize,
    ) -> impl Iterator<Item = (usize, Range<usize>, Range<usize>)> + use<T> {
        let (len, end) = (self.len, start.saturating_add(count));
        assert!(end <= len, "{count} items from {start} on reach beyond the length of {len}");
        (start / Self::PAGE_LEN..end.div_ceil(Self::PAGE_LEN)).map(move |page| {
            let first = page * Self::PAGE_LEN;
            let (from, to) = (start.max(first), end.min(first + Self::PAGE_LEN));
            (page, from - first..to - first, from - start..to - start)
        })
    }
}

#[inline]
#[track_caller]
fn check(what: &str, index: usize, count: usize) {
    assert!(index < count, "there is no {what} {index} among {count}");
}

impl<T: Pod> Index<usize> for Paged<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        check("item", index, self.len);
        &self.tree.page(index / Self::PAGE_LEN).get()[index % Self::PAGE_LEN]
    }
}

impl<T: Pod> IndexMut<usize> for Paged<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        check("item", index, self.len);
        &mut self.tree.page_mut(index / Self::PAGE_LEN)[index % Self::PAGE_LEN]
    }
}

impl<T: Pod> Default for Paged<T> {
    fn default() -> Self {
        Self::from_pages(Vec::new())
    }
}

impl<T: Pod> From<&[T]> for Paged<T> {
    fn from(items: &[T]) -> Self {
        Self::from_pages(items.chunks(Self::PAGE_LEN).map(|it| Page::new(it.to_vec())).collect())
    }
}

impl<T: Pod> From<Vec<T>> for Paged<T> {
    fn from(items: Vec<T>) -> Self {
        items.as_slice().into()
    }
}

impl<T: Pod> FromIterator<T> for Paged<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<T: Pod + PartialEq> PartialEq for Paged<T> {
    fn eq(&self, other: &Self) -> bool {
        self.pages().eq(other.pages())
    }
}

impl<T: Pod + Eq> Eq for Paged<T> {}

impl<T: Pod + fmt::Debug> fmt::Debug for Paged<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}
