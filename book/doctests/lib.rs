//! Every page of the book is the documentation of one module here, so its code runs as doctests.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
