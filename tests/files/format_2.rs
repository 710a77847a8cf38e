//! Files of format version 2, which every later release must read. Never write them again.

use std::collections::BTreeSet;

use rollstep::determinism::{decode, encode, hash, hash_bytes, math};
use rollstep::files::{FileError, Side, load_snapshot_from, rerun_desync_report_from};
use rollstep::{Identity, Options, PeerId, Player, Settings, Tick};

use crate::camp::Camp;
use crate::container::{chunks, seal};
use crate::setup::*;

/// A guest's recording of a match in which profiles and bots come and go, with a command and a repair.
pub(crate) const REPLAY: &[u8] = include_bytes!("v2/camp.replay");
pub(crate) const SNAPSHOT: &[u8] = include_bytes!("v2/camp.snapshot");
pub(crate) const REPORT: &[u8] = include_bytes!("v2/camp.desync");
/// A client's recording of ten slots on three machines, with a host's command, players who leave, a
/// profile that goes, an outage and a rematch.
const COUCH_REPLAY: &[u8] = include_bytes!("v2/couch.replay");
/// The machines have the identities of all ones, twos and threes, and seven, two and one slots.
const COUCH_SNAPSHOT: &[u8] = include_bytes!("v2/couch.snapshot");
/// Its state packs so well that zeros follow it.
const PADDED_SNAPSHOT: &[u8] = include_bytes!("v2/padded.snapshot");

#[test]
fn the_replay_plays() {
    let (replay, hashes) = play(REPLAY);
    assert_eq!((replay.tick_rate(), replay.slots()), (20, 4));
    assert_eq!((hashes.len(), replay.hashes_checked()), (160, 8));
    assert_eq!(hashes.last(), Some(&(Tick::new(160), 0xaad6_a90b_2a38_d060)));
}

#[test]
fn the_replay_with_an_outage_and_a_rematch_plays() {
    let (replay, hashes) = play(COUCH_REPLAY);
    assert_eq!((replay.slots(), replay.matches()), (10, 2));
    assert_eq!((hashes.len(), replay.hashes_checked()), (109, 11));
    assert_eq!(hashes.last(), Some(&(Tick::new(27), 0x506a_1762_854d_63a4)));
}

#[test]
fn the_files_have_every_kind_of_chunk() {
    let files = [REPLAY, COUCH_REPLAY, SNAPSHOT, REPORT];
    let tags = BTreeSet::from_iter(files.into_iter().flat_map(chunks).map(|(tag, _)| tag));
    assert_eq!(tags, BTreeSet::from(*b"GMJKCRHSDE"));
}

#[test]
fn keyframes_and_records_have_the_profiles_and_the_bots() {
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
fn stored_identities_get_the_slots_that_a_stored_snapshot_keeps_for_them() {
    let (mut world, mut sim) = (Camp::new(), Sim::new(1));
    let saved = load_snapshot_from(COUCH_SNAPSHOT, &mut world).unwrap();
    let machine =
        |byte, players| Options::new().identity(Identity::from_bytes([byte; 32])).players(players);
    let host = sim.host(world, Settings::server(10).continue_from(&saved), machine(3, 1)).unwrap();
    let pair = sim.join(Camp::new(), host, machine(2, 2)).unwrap();
    sim.run_for(seconds(1));
    sim.join(Camp::new(), host, machine(1, 7)).unwrap();
    run_to_tick(&mut sim, pair, saved.tick().get() + 10);
    let slots = |id| Vec::from_iter(sim[id].session.local_players().iter().map(Player::index));
    assert_eq!((slots(host), slots(pair)), (vec![9], vec![7, 8]));
    assert_eq!(sim[host].session.id().to_string(), "9e79eb89ee7a8cbad689601d3f3b784e");
}

#[test]
fn the_padded_snapshot_loads() {
    assert!(chunks(PADDED_SNAPSHOT)[2].1.ends_with(&[0; 1000]));
    let mut world = Camp::new();
    load_snapshot_from(PADDED_SNAPSHOT, &mut world).unwrap();
    assert!(world.state.ballast == vec![0; 1_250_000]);
}

#[test]
fn a_peer_id_in_a_state_keeps_its_bytes_and_its_hash() {
    let bytes: [u8; 16] = std::array::from_fn(|index| 0xf0 + index as u8);
    let id: PeerId = decode(&bytes).unwrap();
    assert_eq!(id.to_string(), "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff");
    assert_eq!((encode(&id).unwrap(), hash(&id)), (bytes.to_vec(), hash_bytes(&bytes)));
}

#[test]
fn a_report_says_in_its_desyncs_last_byte_whether_inputs_conflicted() {
    let mut parts = chunks(REPORT);
    *parts[1].1.last_mut().unwrap() = 1;
    for (file, expected) in [(REPORT, false), (&seal(REPORT, 2, &parts), true)] {
        let verdict = rerun_desync_report_from(file, &mut Camp::new()).unwrap();
        assert_eq!(verdict.had_conflicting_input(), expected);
    }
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
