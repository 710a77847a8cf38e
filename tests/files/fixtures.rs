//! Files of format version 1, which every later release must read. Never write them again: a new
//! version gets a new folder.

use std::collections::BTreeSet;

use rollstep::determinism::{decode, encode, hash, hash_bytes};
use rollstep::files::{Side, load_snapshot_from, rerun_desync_report_from};
use rollstep::{CommandId, Player, Players, Tick};

use crate::camp::Camp;
use crate::container::chunks;
use crate::setup::*;

/// A guest's view of a match and its rematch, with commands, a joiner, a repair and an outage.
pub(crate) const REPLAY: &[u8] = include_bytes!("v1/camp.replay");
pub(crate) const SNAPSHOT: &[u8] = include_bytes!("v1/camp.snapshot");
pub(crate) const REPORT: &[u8] = include_bytes!("v1/camp.desync");

#[test]
fn the_replay_plays() {
    let tags: BTreeSet<_> = chunks(REPLAY).into_iter().map(|(tag, _)| tag).collect();
    assert_eq!(tags, BTreeSet::from(*b"GMJKCRHE"));
    let (replay, hashes) = play(REPLAY);
    assert_eq!((replay.tick_rate(), replay.slots(), replay.matches()), (20, 3, 2));
    assert_eq!((hashes.len(), replay.hashes_checked()), (190, 9));
    assert_eq!(hashes.last(), Some(&(Tick::new(31), 0xa762_388f_faf6_cdb3)));
}

#[test]
fn the_snapshot_loads() {
    let mut world = Camp::new();
    let saved = load_snapshot_from(SNAPSHOT, &mut world).unwrap();
    assert_eq!((saved.tick().get(), saved.slots(), saved.players().len()), (100, 3, 2));
    assert_eq!(world.state_hash(), 0x2fee_0eea_466b_73ba);
}

#[test]
fn the_report_runs() {
    let verdict = rerun_desync_report_from(REPORT, &mut Camp::new()).unwrap();
    assert_eq!((verdict.side(), verdict.first_bad_tick()), (Side::Host, Tick::new(70)));
    assert_eq!(verdict.differences()[0].to_string(), "monsters[17].hp: 38 vs 40");
    let verdict = rerun_desync_report_from(REPORT, &mut Camp::faulty(|tick| tick == 70)).unwrap();
    assert_eq!(verdict.side(), Side::Reporter);
}

#[test]
fn the_ids_that_a_state_may_hold_keep_their_bytes_and_hashes() {
    let bytes = [0xac, 0x02, 3, 0b101, 4, 9];
    let ids: (Tick, Player, Players, CommandId) = decode(&bytes).unwrap();
    let players = [0, 2].map(Player::new).into_iter().collect();
    assert_eq!((ids.0, ids.1, ids.2), (Tick::new(300), Player::new(3), players));
    assert_eq!(ids.3.get(), 5 << 32 | 9);
    assert_eq!(encode(&ids).unwrap(), bytes);
    let hashed =
        [&300_u64.to_le_bytes()[..], &[3], &5_u64.to_le_bytes(), &[4, 0, 0, 0, 9, 0, 0, 0]];
    assert_eq!(hash(&ids), hash_bytes(&hashed.concat()));
}
