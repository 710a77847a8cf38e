//! Matches on the local network: announcing one, and `arena find`.

use std::fmt;
use std::thread::sleep;
use std::time::Duration;

use arena_rules::Arena;
use rollstep::transport::Transport;
use rollstep::{Game, Session};
use rollstep_lan::{Announcer, Error, Finder};
use serde::Serialize;

use crate::{Failure, console};

/// Long enough for a second query, in case the first is lost.
const SEARCH: Duration = Duration::from_secs(2);

/// A host's entry in the others' lists.
pub(crate) struct Listing {
    announcer: Announcer,
    name: String,
}

impl Listing {
    pub(crate) fn new(address: &str, name: String) -> Result<Self, Error> {
        Ok(Self { announcer: Announcer::new(&Arena::default().identity(), address)?, name })
    }

    pub(crate) fn follow(&mut self, session: &Session<Arena, impl Transport>) -> Result<(), Error> {
        self.announcer.announce(&self.name, session.free_slots().len())
    }
}

#[derive(Serialize)]
struct Found {
    matches: Vec<Match>,
}

#[derive(Serialize)]
struct Match {
    name: String,
    free_slots: usize,
    address: String,
}

pub(crate) fn find(json: bool) -> Result<(), Failure> {
    let mut finder = Finder::new(&Arena::default().identity())?;
    sleep(SEARCH);
    let matches = finder.matches()?.into_iter();
    let matches =
        matches.map(|it| Match { name: it.name, free_slots: it.free_slots, address: it.address });
    Ok(console::report(&Found { matches: matches.collect() }, json)?)
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.matches.is_empty() {
            return f.write_str("no matches on this network; a host needs --listen 0.0.0.0:7000");
        }
        write!(f, "{:<28} {:<10} address, for `arena join`", "match", "free slots")?;
        self.matches.iter().try_for_each(|Match { name, free_slots, address }| {
            write!(f, "\n{name:<28} {free_slots:<10} {address}")
        })
    }
}
