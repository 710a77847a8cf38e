//! How a paged buffer is serialized: as its pages, or as their hashes while a [`PageSet`](super::PageSet) holds them.

use std::fmt;

use bytemuck::{Pod, cast_slice};
use serde::de::{Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::tree::{Page, page_hash};
use super::{Paged, set};
use crate::field::pod;
use crate::marks::{self, PAGED};

#[derive(Serialize, Deserialize)]
#[serde(rename = "RollstepPaged")]
enum Form<P> {
    Pages(P),
    Hashes(Vec<[u8; 8]>),
}

impl<T: Pod + Send + Sync> Serialize for Paged<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let pages = || (0..self.page_count()).map(|number| self.tree.page(number));
        let form = With(|| match set::add(pages()) {
            Some(hashes) => Form::Hashes(hashes),
            None => Form::Pages(Each(|| pages().map(Written))),
        });
        marks::serialize_cached(PAGED, form, || (self.len, self.tree.hash()), serializer)
    }
}

impl<'de, T: Pod + Send + Sync> Deserialize<'de> for Paged<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let pages = match marks::deserialize_marked(PAGED, deserializer)? {
            Form::Pages(ReadPages(pages)) => pages,
            Form::Hashes(hashes) => set::find(&hashes).map_err(D::Error::custom)?,
        };
        let is_whole = |(number, page): (usize, &Page<T>)| {
            let least = if number + 1 == pages.len() { 1 } else { Self::PAGE_LEN };
            (least..=Self::PAGE_LEN).contains(&page.get().len())
        };
        if !pages.iter().enumerate().all(is_whole) {
            return Err(D::Error::custom("a page has the wrong size for this type of item"));
        }
        Ok(Self::from_pages(pages))
    }
}

/// A value that is made only if a serializer gets to it, which the hasher does not.
struct With<F>(F);

impl<F: Fn() -> V, V: Serialize> Serialize for With<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0().serialize(serializer)
    }
}

struct Each<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Each<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

struct Written<'a, T>(&'a Page<T>);

impl<T: Pod> Serialize for Written<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(transparent, bound = "T: Pod")]
        struct Items<'a, T>(#[serde(with = "pod")] &'a [T]);

        marks::serialize_cached(PAGED, Items(self.0.get()), || page_hash(self.0), serializer)
    }
}

#[derive(Deserialize)]
#[serde(rename = "RollstepPaged", bound = "T: Pod")]
struct Read<T>(#[serde(with = "pod")] Vec<T>);

/// Equal pages in a row are one in memory, as [`Paged::filled`] has made them.
struct ReadPages<T>(Vec<Page<T>>);

impl<'de, T: Pod> Deserialize<'de> for ReadPages<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de, T: Pod> Visitor<'de> for ReadPages<T> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a sequence of pages")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut pages: A) -> Result<Self, A::Error> {
        while let Some(Read::<T>(items)) = pages.next_element()? {
            let is_same =
                |last: &&Page<T>| cast_slice::<T, u8>(last.get()) == cast_slice::<T, u8>(&items);
            let same = self.0.last().filter(is_same).cloned();
            self.0.push(same.unwrap_or_else(|| Page::new(items)));
        }
        Ok(self)
    }
}
