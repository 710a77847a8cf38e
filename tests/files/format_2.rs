//! Files of format version 2, which every later release must read. Never write them again.

use rollstep::determinism::math;
use rollstep::files::{FileError, Side, load_snapshot_from, rerun_desync_report_from};
use rollstep::{Player, Tick};

use crate::camp::Camp;
use crate::container::{chunks, seal};
use crate::setup::*;

/// A guest's view of a match in which profiles and bots come and go, with a command and a repair.
pub(crate) const REPLAY: &[u8] = include_bytes!("v2/camp.replay");
pub(crate) const SNAPSHOT: &[u8] = include_bytes!("v2/camp.snapshot");
pub(crate) const REPORT: &[u8] = include_bytes!("v2/camp.desync");

#[test]
fn the_replay_plays() {
    let (replay, hashes) = play(REPLAY);
    assert_eq!((replay.tick_rate(), replay.slots()), (20, 4));
    assert_eq!((hashes.len(), replay.hashes_checked()), (160, 8));
    assert_eq!(hashes.last(), Some(&(Tick::new(160), 0xaad6_a90b_2a38_d060)));
}

#[test]
fn its_keyframes_and_records_have_the_profiles_and_the_bots() {
    let mut world = Camp::new();
    let mut replay = open(REPLAY, &mut world).unwrap();
    for (tick, names, bot) in [
        (101, ["Ada", "Bo", "", ""], 2),
        (100, ["Ada", "Bo", "", "Robot"], 3),
        (64, ["Ada", "", "", "Robot"], 3),
        (6, [""; 4], 3),
    ] {
        replay.seek(&mut world, Tick::new(tick)).unwrap();
        let (record, slots) = (replay.record(), [0, 1, 2, 3].map(Player::new));
        assert_eq!(slots.map(|slot| record.profile_of(slot).unwrap_or_default()), names);
        assert_eq!(slots.map(|slot| record.is_bot(slot)), slots.map(|slot| slot.index() == bot));
    }
}

#[test]
fn the_snapshot_loads() {
    let mut world = Camp::new();
    let saved = load_snapshot_from(SNAPSHOT, &mut world).unwrap();
    assert_eq!((saved.tick().get(), saved.slots(), saved.players().len()), (100, 4, 3));
    assert_eq!(world.state_hash(), 0x77a7_20be_cbc5_ae9a);
    let seats = &chunks(SNAPSHOT)[1].1;
    assert_eq!((seats.len(), seats[4 + 16], seats[4 + 17 + 16]), (4 + 2 * 17, 0b01, 0b10));
}

#[test]
fn the_report_runs() {
    let verdict = rerun_desync_report_from(REPORT, &mut Camp::new()).unwrap();
    assert_eq!((verdict.side(), verdict.first_bad_tick()), (Side::Host, Tick::new(70)));
    let verdict = rerun_desync_report_from(REPORT, &mut Camp::faulty(|tick| tick == 70)).unwrap();
    assert_eq!(verdict.side(), Side::Reporter);
}

#[test]
fn other_math_is_refused_by_name_unless_the_file_is_a_snapshot() {
    let with_other_math = |file: &[u8]| {
        let mut parts = chunks(file);
        let fingerprint = &mut parts[0].1[3..11];
        assert_eq!(*fingerprint, math::fingerprint().to_le_bytes());
        fingerprint.copy_from_slice(&0xbad_u64.to_le_bytes());
        seal(file, 2, &parts)
    };
    let mut world = Camp::new();
    for error in [
        open(&with_other_math(&sample_replay(30)), &mut world).unwrap_err(),
        rerun_desync_report_from(&with_other_math(REPORT)[..], &mut world).unwrap_err(),
    ] {
        assert!(matches!(error, FileError::OtherMath { found: 0xbad, .. }));
        assert!(error.to_string().contains("libm"), "{error}");
    }
    assert_eq!(world.state, Camp::new().state);
    load_snapshot_from(&with_other_math(SNAPSHOT)[..], &mut world).unwrap();
}
