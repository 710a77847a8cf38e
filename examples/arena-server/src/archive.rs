//! A folder of replays. They are numbered, because a match's name may hold anything.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rollstep::Event;

pub(crate) struct Archive {
    folder: PathBuf,
    last_number: u64,
}

impl Archive {
    pub(crate) fn new(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder).map_err(|error| at(folder, &error))?;
        Ok(Self { folder: folder.to_owned(), last_number: 0 })
    }

    /// A file that neither an earlier run nor another server has taken.
    pub(crate) fn claim(&mut self) -> io::Result<Claim> {
        loop {
            self.last_number += 1;
            let path = self.folder.join(format!("{}.replay", self.last_number));
            match File::create_new(&path) {
                Ok(_) => return Ok(Claim { path, is_kept: false }),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(at(&path, &error)),
            }
        }
    }
}

/// Dropping it removes the file if its match never started.
pub(crate) struct Claim {
    pub(crate) path: PathBuf,
    is_kept: bool,
}

impl Claim {
    pub(crate) fn watch(&mut self, events: &[Event]) {
        self.is_kept |= events.iter().any(|event| matches!(event, Event::Reset { .. }));
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if !self.is_kept {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn at(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("cannot record to {}: {error}", path.display()))
}
