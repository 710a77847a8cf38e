//! What only a type's name tells, since serde shows every set as a sequence and all maps alike.

use std::any::type_name;

#[inline]
pub(crate) fn is_hash_set<T>() -> bool {
    let name = type_name::<T>();
    name.starts_with("&std::collections::hash::set::HashSet<")
        || name.starts_with("&hashbrown::set::HashSet<")
}

#[inline]
pub(crate) fn is_hash_map<T>() -> bool {
    let name = type_name::<T>();
    name.starts_with("&std::collections::hash::map::HashMap<")
        || name.starts_with("&hashbrown::map::HashMap<")
}

#[inline]
pub(crate) fn is_index_map<T>() -> bool {
    type_name::<T>().starts_with("&indexmap::map::IndexMap<")
}

/// The paths in a type's name, each with the punctuation after it.
fn paths(name: &str) -> impl Iterator<Item = &str> {
    name.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_' && c != ':')
}

/// Whether the type is made of Rust's own alone, whose serde code is not to blame.
pub(crate) fn is_built_in(name: &str) -> bool {
    let mut crates = paths(name).filter_map(|path| Some(path.split_once("::")?.0));
    crates.all(|name| ["core", "alloc", "std"].contains(&name))
}

/// `Vec<Unit>` for `&alloc::vec::Vec<game::Unit>`.
pub(crate) fn shorten(name: &str) -> String {
    paths(name.trim_start_matches('&')).filter_map(|path| path.rsplit("::").next()).collect()
}
