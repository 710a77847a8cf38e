//! Each kind of bad file gets its own error.

use rollstep::Tick;
use rollstep::files::{FileError, FileKind, load_snapshot_from, rerun_desync_report_from};

use crate::camp::Camp;
use crate::container::{chunks, seal};
use crate::fixtures::{REPLAY, REPORT, SNAPSHOT};
use crate::setup::*;

type Read = fn(&[u8], &mut Camp) -> Result<(), FileError>;

/// A good file of each kind, and the call that reads it.
pub(crate) const KINDS: [(&[u8], Read); 3] = [
    (REPLAY, |bytes, world| open(bytes, world).map(drop)),
    (SNAPSHOT, |bytes, world| load_snapshot_from(bytes, world).map(drop)),
    (REPORT, |bytes, world| rerun_desync_report_from(bytes, world).map(drop)),
];

#[test]
fn a_replay_that_is_cut_anywhere_plays_what_it_has_and_says_so() {
    let bytes = sample_replay(200);
    let (_, all) = play(&bytes);
    let mut longest = None;
    for length in 0..bytes.len() {
        if let Err(error) = open(&bytes[..length], &mut Camp::new()) {
            assert!(matches!(error, FileError::CutShort) && longest.is_none(), "{length}: {error}");
            continue;
        }
        let (replay, hashes) = play(&bytes[..length]);
        assert!(replay.is_cut_short() && all.starts_with(&hashes));
        assert!(longest.replace(replay.tick()) <= Some(replay.tick()));

        let mut zero_filled = bytes[..length].to_vec();
        zero_filled.resize(bytes.len() + 100, 0);
        assert!(play(&zero_filled).1.starts_with(&hashes));
    }
    assert_eq!(longest, Some(Tick::new(200)));
}

#[test]
fn zeros_may_follow_the_end() {
    for (file, read) in KINDS {
        read(&[file, &[0; 100]].concat(), &mut Camp::new()).unwrap();
    }
    assert_eq!(play(&[REPLAY, &[0; 100]].concat()).1, play(REPLAY).1);
}

#[test]
fn a_line_end_may_follow_the_end_and_other_text_may_not() {
    assert!(!play(&[REPLAY, &[0; 100]].concat()).0.has_trailing_whitespace());
    for tail in [&b"\n"[..], b"\r\n", b" \r\n\r\n", b"\0\0\n"] {
        for (file, read) in KINDS {
            read(&[file, tail].concat(), &mut Camp::new()).unwrap();
            let with_text = read(&[file, tail, b"x"].concat(), &mut Camp::new());
            assert!(matches!(with_text, Err(FileError::Damaged { .. })), "{with_text:?}");
        }
        let (replay, hashes) = play(&[REPLAY, tail].concat());
        assert!(replay.has_trailing_whitespace() && !replay.is_cut_short());
        assert_eq!(hashes, play(REPLAY).1);
    }
}

#[test]
fn the_zeros_of_a_power_cut_may_take_64_mib() {
    let read = |zeros| open(&[REPLAY, &vec![0; zeros]].concat(), &mut Camp::new());
    assert!(read(64 << 20).is_ok());
    assert!(matches!(read((64 << 20) + 1), Err(FileError::Damaged { .. })));
}

#[test]
fn other_files_that_are_cut_anywhere_are_refused() {
    for (file, read) in &KINDS[1..] {
        for length in 0..file.len() {
            assert!(matches!(read(&file[..length], &mut Camp::new()), Err(FileError::CutShort)));
        }
    }
}

#[test]
fn every_flipped_bit_is_called_damage() {
    for (file, read) in KINDS {
        for index in 0..file.len() {
            let mut bytes = file.to_vec();
            bytes[index] ^= 1 << (index % 8);
            match read(&bytes, &mut Camp::new()) {
                Err(FileError::Foreign) => assert!(index < 8),
                Err(FileError::Damaged { offset, .. }) => assert!(offset <= index as u64),
                other => panic!("byte {index}: {other:?}"),
            }
        }
    }
}

#[test]
fn a_damaged_replay_plays_once_it_is_cut_where_the_error_says() {
    let mut bytes = sample_replay(600);
    let middle = bytes.len() / 2;
    bytes.drain(middle..middle + 40);
    let Err(FileError::Damaged { offset, .. }) = open(&bytes, &mut Camp::new()) else { panic!() };
    assert!(play(&bytes[..offset as usize]).0.tick().get() > 200);
}

#[test]
fn the_error_says_what_the_file_is() {
    for (file, read) in KINDS {
        let message = |bytes: &[u8], mut world| read(bytes, &mut world).unwrap_err().to_string();
        assert_eq!(seal(file, 1, &chunks(file)), file);
        assert_eq!(
            message(&seal(file, 3, &chunks(file)), Camp::new()),
            "the file has format version 3, and this build reads up to 2"
        );
        assert_eq!(
            message(file, Camp { identity: "camp 2", ..Camp::new() }),
            r#"the file belongs to the game "camp 1", and this is "camp 2""#
        );
        assert_eq!(message(b"PK\x03\x04", Camp::new()), "this is not a Rollstep file");
        assert!(message(&[file, file].concat(), Camp::new()).contains("damaged"));
    }
    let error = open(SNAPSHOT, &mut Camp::new()).unwrap_err();
    assert!(matches!(error, FileError::OtherKind { found: FileKind::Snapshot, .. }));
    assert_eq!(error.to_string(), "the file is a snapshot, not a replay");
}

#[test]
fn an_identity_from_a_file_is_safe_to_print() {
    let mut parts = chunks(REPLAY);
    parts[0].1.extend("\n\x1b[2J".repeat(1000).bytes());
    let message = open(&seal(REPLAY, 1, &parts), &mut Camp::new()).unwrap_err().to_string();
    assert!(message.len() < 300 && !message.contains(char::is_control), "{message}");
}

#[test]
fn only_optional_chunks_may_be_unknown() {
    for (file, read) in KINDS {
        for (tag, is_read) in [(0x80, true), (b'Z', false)] {
            let mut parts = chunks(file);
            parts.insert(2, (tag, vec![1, 2, 3]));
            assert_eq!(read(&seal(file, 1, &parts), &mut Camp::new()).is_ok(), is_read);
        }
    }
}
