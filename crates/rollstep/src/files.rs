//! Replays, saved snapshots and desync reports.
//!
//! A [`Session`](crate::Session) writes them, and this module reads them. Each call that takes a
//! path has a twin for any reader or writer. `docs/file-formats.md` describes the bytes.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Cursor, Read, Write};
use std::path::{Path, PathBuf};

use rollstep_core::Game;
pub use rollstep_core::files::{
    FileError, FileKind, Recording, Replay, SavedMatch, Side, Verdict, load_snapshot_from,
    rerun_desync_report_from,
};

const MAX_PIPED_BYTES: u64 = 256 << 20;

/// Opens a replay, and puts `world` into its first state: see [`Replay::new`].
///
/// Playback can't seek in a pipe, so one is first read to its end, and may bring up to 256 MiB.
pub fn open_replay<G: Game>(path: impl AsRef<Path>, world: &mut G) -> Result<Replay<G>, FileError> {
    let path = path.as_ref();
    let file = open(path)?;
    if file.metadata().is_ok_and(|metadata| metadata.is_file()) {
        return Replay::new(file, world);
    }
    let mut bytes = Vec::new();
    file.take(MAX_PIPED_BYTES + 1).read_to_end(&mut bytes).map_err(|error| at(path, &error))?;
    if bytes.len() as u64 > MAX_PIPED_BYTES {
        let cause = "a replay from a pipe may take 256 MiB: save this one to a file first";
        return Err(at(path, &io::Error::new(io::ErrorKind::FileTooLarge, cause)).into());
    }
    Replay::new(Cursor::new(bytes), world)
}

/// Puts `world` into a saved state: see [`load_snapshot_from`].
pub fn load_snapshot<G: Game>(
    path: impl AsRef<Path>,
    world: &mut G,
) -> Result<SavedMatch, FileError> {
    load_snapshot_from(open(path.as_ref())?, world)
}

/// Loads a desync report, runs it on `world`, and says which side this build agrees with: see
/// [`rerun_desync_report_from`].
pub fn rerun_desync_report<G: Game>(
    path: impl AsRef<Path>,
    world: &mut G,
) -> Result<Verdict, FileError> {
    rerun_desync_report_from(open(path.as_ref())?, world)
}

fn open(path: &Path) -> io::Result<File> {
    File::open(path).map_err(|error| at(path, &error))
}

/// A file that keeps what it held until the first write.
pub(crate) struct Replacement {
    file: File,
    is_stale: bool,
}

impl Replacement {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().write(true).create(true).truncate(false).open(path);
        let file = file.map_err(|error| at(path, &error))?;
        // A pipe or a device can't be emptied.
        Ok(Self { is_stale: file.metadata()?.is_file(), file })
    }
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_stale {
            self.file.set_len(0)?;
            self.is_stale = false;
        }
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Gives `path` what `write` writes, or leaves it as it was, whenever the process or the power stops.
pub(crate) fn save_atomically(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), FileError>,
) -> Result<(), FileError> {
    // Renaming onto a link would replace the link, and leave its target stale.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let old = fs::metadata(&target).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(at(path, &io::Error::other("this is not a regular file")).into());
    }
    let (draft_path, mut draft) = create_draft(&target).map_err(|error| at(path, &error))?;
    let result = (|| {
        old.map_or(Ok(()), |old| draft.set_permissions(old.permissions()))?;
        write(&mut draft)?;
        draft.sync_all()?;
        drop(draft);
        Ok(fs::rename(&draft_path, &target)?)
    })();
    if result.is_ok() {
        // Not every system can sync a folder. Without it, a power cut may bring the old file back.
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty());
        let _ = File::open(folder.unwrap_or(Path::new("."))).and_then(|folder| folder.sync_all());
    } else {
        let _ = fs::remove_file(&draft_path);
    }
    result.map_err(|error| match error {
        FileError::Io(error) => at(path, &error).into(),
        other => other,
    })
}

/// A new file beside `target`, under a name that no other save is using.
fn create_draft(target: &Path) -> io::Result<(PathBuf, File)> {
    let mut number = 0_u32;
    loop {
        let mut path = OsString::from(target);
        path.push(format!(".{number}.tmp"));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            file => return Ok((path.into(), file?)),
        }
    }
}

fn at(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
