//! Replays that come through a pipe, as from `cat` or `curl`.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::thread;

use rollstep::files::{FileError, Replay, open_replay};

use crate::camp::Camp;
use crate::fixtures::REPLAY;
use crate::setup::play;

fn through_a_pipe(mut bytes: impl Read + Send + 'static) -> Result<Replay<Camp>, FileError> {
    let (reader, mut writer) = io::pipe().unwrap();
    thread::spawn(move || io::copy(&mut bytes, &mut writer));
    open_replay(format!("/dev/fd/{}", reader.as_raw_fd()), &mut Camp::new())
}

#[test]
fn a_replay_from_a_pipe_plays_and_seeks() {
    let (mut replay, mut world) = (through_a_pipe(REPLAY).unwrap(), Camp::new());
    replay.seek(&mut world, *replay.ticks().start()).unwrap();
    while replay.step(&mut world).unwrap() {}
    let (from_memory, _) = play(REPLAY);
    assert_eq!(replay.tick(), from_memory.tick());
    assert_eq!(replay.hashes_checked(), from_memory.hashes_checked());
    replay.seek(&mut world, *replay.ticks().start()).unwrap();
}

#[test]
fn a_pipe_may_bring_256_mib() {
    for (bytes, cause) in [(256 << 20, "not a Rollstep file"), ((256 << 20) + 1, "256 MiB")] {
        let error = through_a_pipe(io::repeat(1).take(bytes)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_reader_that_cannot_seek_is_named_as_the_cause() {
    let pipe = File::from(OwnedFd::from(io::pipe().unwrap().0));
    let error = Replay::new(pipe, &mut Camp::new()).unwrap_err().to_string();
    assert!(error.contains("must seek") && error.contains("pipe"), "{error}");
}
