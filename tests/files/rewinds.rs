//! Lag compensation in files.

use std::io::Cursor;

use rollstep::files::{FileError, Replay};
use rollstep::{Game, History, Moment, Step, Tick};
use serde::{Deserialize, Serialize};

use crate::container::{chunks, seal, varint};

/// A server's match in which a client claims too much, while its round trip grows. Never write it again.
const REPLAY: &[u8] = include_bytes!("v2/range.replay");

#[derive(Clone, Serialize, Deserialize)]
struct Range {
    past: History<u8, 1>,
    /// How far back the last shot was judged, and the sum of where all of them found the duck.
    rewound: f32,
    sum: f32,
}

impl Game for Range {
    type Input = Moment;

    fn step(&mut self, step: &mut Step<Self>) {
        for (player, &seen) in step.inputs() {
            self.rewound = Moment::from(step.tick()).since(step.rewind(player, seen));
            self.sum += self.past.seen_by(step, player, seen).map(|(_, [x])| x).sum::<f32>();
        }
        self.past.record(step, [(7, [(step.tick().get() % 30) as f32])]);
    }
}

fn open(bytes: Vec<u8>) -> Result<(Replay<Range>, Range), FileError> {
    let mut range = Range { past: History::new(2.0), rewound: 0.0, sum: 0.0 };
    Ok((Replay::new(Cursor::new(bytes), &mut range)?, range))
}

#[test]
fn the_stored_replay_plays_with_the_limits_that_the_server_set() {
    let (mut replay, mut range) = open(REPLAY.to_vec()).unwrap();
    while replay.step(&mut range).unwrap() {}
    assert_eq!((replay.tick().get(), replay.hashes_checked(), range.sum), (120, 6, 1569.5));
    let rewound = [110, 41, 10].map(|tick| {
        replay.seek(&mut range, Tick::new(tick)).unwrap();
        range.rewound
    });
    assert_eq!(rewound, [7.0, 7.0, 5.0]);
}

#[test]
fn a_limit_has_16_bits_and_the_setting_is_2_seconds_at_most() {
    let read = |setting: u8, limit: u64| {
        let mut parts = chunks(REPLAY)[..2].to_vec();
        // After the tick, the hash, and one player with their input and without a profile.
        assert_eq!(std::mem::replace(&mut parts[1].1[14], setting), 10);
        parts.push((b'R', [vec![1, 0x84, 0], varint(limit), vec![0xc0]].concat()));
        open(seal(REPLAY, 2, &parts)).map(drop)
    };
    assert!(read(40, 65_535).is_ok());
    assert!(matches!(read(41, 0), Err(FileError::Damaged { .. })));
    assert!(matches!(read(40, 65_536), Err(FileError::Damaged { .. })));
}
