//! Pages by their hashes, so that a repair can leave out those that both sides have.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use bytemuck::Pod;

use super::tree::{Page, page_hash};

thread_local! {
    /// The set that is in force, and how many more bytes may be taken from it.
    static CURRENT: RefCell<Option<(PageSet, usize)>> = const { RefCell::new(None) };
}

trait AnyPage: Any + Send + Sync {
    fn bytes(&self) -> &[u8];
}

impl<T: Pod + Send + Sync> AnyPage for Page<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self.get())
    }
}

/// The pages of any number of [`Paged`](super::Paged) buffers. It is for the engine, and may change.
#[derive(Clone, Default)]
pub struct PageSet(BTreeMap<u64, Arc<dyn AnyPage>>);

impl PageSet {
    /// Runs `run`, in which a buffer is serialized as the hashes of its pages, and adds those here. Buffers that are
    /// deserialized take their pages from here, up to `most_bytes` in all.
    pub fn hold<R>(&mut self, most_bytes: usize, run: impl FnOnce() -> R) -> R {
        struct Restore<'a>(&'a mut PageSet, Option<(PageSet, usize)>);

        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                *self.0 = CURRENT.replace(self.1.take()).unwrap_or_default().0;
            }
        }

        let outer = CURRENT.replace(Some((std::mem::take(self), most_bytes)));
        let _restore = Restore(self, outer);
        run()
    }

    /// Each page's hash and bytes, in the order of the hashes.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.0.iter().map(|(&hash, page)| (hash, page.bytes()))
    }

    /// Adds a page that came from elsewhere.
    pub fn insert(&mut self, bytes: &[u8]) {
        self.add(&Page::new(bytes.to_vec()));
    }

    fn add<T: Pod + Send + Sync>(&mut self, page: &Page<T>) -> u64 {
        let hash = page_hash(page);
        self.0.entry(hash).or_insert_with(|| Arc::new(page.clone()));
        hash
    }

    fn get<T: Pod + Send + Sync>(&self, hash: u64) -> Option<Page<T>> {
        let page: &dyn AnyPage = &**self.0.get(&hash)?;
        let copy = || {
            let items = page.bytes().chunks_exact(size_of::<T>());
            let is_whole = items.remainder().is_empty();
            is_whole.then(|| Page::new(items.map(bytemuck::pod_read_unaligned).collect()))
        };
        (page as &dyn Any).downcast_ref().cloned().or_else(copy)
    }
}

/// Adds the pages to the set that is in force, if one is, and returns their hashes.
pub(super) fn add<'a, T: Pod + Send + Sync>(
    pages: impl Iterator<Item = &'a Page<T>>,
) -> Option<Vec<[u8; 8]>> {
    CURRENT.with_borrow_mut(|current| {
        let (set, _) = current.as_mut()?;
        Some(pages.map(|page| set.add(page).to_le_bytes()).collect())
    })
}

pub(super) fn find<T: Pod + Send + Sync>(hashes: &[[u8; 8]]) -> Result<Vec<Page<T>>, &'static str> {
    CURRENT.with_borrow_mut(|current| {
        let (set, room) = current.as_mut().ok_or("a buffer's pages are missing")?;
        let find = |&hash| {
            let page = set.get(u64::from_le_bytes(hash)).ok_or("a buffer's page is missing")?;
            *room = room.checked_sub(page.bytes().len()).ok_or("the pages are over the limit")?;
            Ok(page)
        };
        hashes.iter().map(find).collect()
    })
}
