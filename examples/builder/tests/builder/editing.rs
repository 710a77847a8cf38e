//! Edits, conflicts, undo and redo.

use builder::{Cell, Conflict, Edit, Map, ObjectId, Piece};

use crate::office::Office;

const A: Cell = Cell::new(1, 1);
const B: Cell = Cell::new(2, 1);
const C: Cell = Cell::new(3, 1);

fn office() -> Office {
    Office::open(Map::default(), 1, 0.0)
}

fn id_at(office: &Office, desk: usize, cell: Cell) -> Option<ObjectId> {
    office.map(desk).get(cell).map(|object| object.id)
}

/// An office in which editor 0 has built on cell `A`.
fn office_with_track() -> (Office, ObjectId) {
    let mut office = office();
    let track = office.edit(0, Edit::Add(Piece::Track, A)).into();
    office.settle();
    (office, track)
}

fn because(conflict: Conflict) -> Option<String> {
    Some(conflict.to_string())
}

#[test]
fn an_edit_shows_at_once_and_keeps_its_id_when_another_comes_first() {
    let mut office = office();
    office.edit(1, Edit::Add(Piece::Track, B));
    office.run_for(40);
    let add = office.edit(0, Edit::Add(Piece::Track, A));
    office.run_for(35);
    assert_eq!(id_at(&office, 0, A), Some(add.into()));
    assert_eq!(id_at(&office, 0, B), None, "the other edit is still on its way");

    let shift = office.edit(0, Edit::Move(add.into(), A, C));
    assert_eq!(office.rejection(shift), None);
    assert_eq!(id_at(&office, 1, C), Some(add.into()));
    office.close();
}

#[test]
fn the_loser_of_a_race_sees_its_edit_replaced_and_has_nothing_to_undo() {
    let mut office = office();
    let first = office.edit(0, Edit::Add(Piece::Track, A));
    office.run_for(40);
    let second = office.edit(1, Edit::Add(Piece::Station("Late".into()), A));
    office.run_for(35);
    assert_eq!(id_at(&office, 1, A), Some(second.into()));

    assert_eq!(office.rejection(second), because(Conflict::Taken));
    assert_eq!(id_at(&office, 1, A), Some(first.into()));
    assert_eq!(office.undo(1), None);
    office.close();
}

#[test]
fn undo_and_redo_walk_through_edits_that_are_not_confirmed_yet() {
    let mut office = office();
    let id = office.edit(0, Edit::Add(Piece::Station("Elm".into()), A)).into();
    office.edit(0, Edit::Move(id, A, B));
    office.edit(0, Edit::Delete(id, B));
    for cells in [vec![B], vec![A], vec![]] {
        office.undo(0).unwrap();
        office.settle();
        assert_eq!(office.cells(), cells);
    }
    assert_eq!(office.undo(0), None);

    office.redo(0).unwrap();
    office.redo(0).unwrap();
    office.settle();
    let station = office.map(1).get(B).unwrap();
    assert_eq!((station.id, &station.piece), (id, &Piece::Station("Elm".into())));

    office.edit(0, Edit::Add(Piece::Track, C));
    assert_eq!(office.redo(0), None, "a new edit ends what could be redone");
    office.close();
}

#[test]
fn an_undo_is_rejected_when_somebody_else_got_there_first() {
    let (mut office, track) = office_with_track();
    office.edit(1, Edit::Move(track, A, B));
    office.run_for(40);
    let undo = office.undo(0).unwrap();
    assert_eq!(office.rejection(undo), because(Conflict::Gone));
    assert_eq!(office.cells(), [B]);
    assert_eq!(office.redo(0), None);
    office.close();
}

#[test]
fn undoing_a_lost_race_does_not_undo_the_winners_equal_edit() {
    let (mut office, track) = office_with_track();
    office.edit(1, Edit::Move(track, A, B));
    office.run_for(40);
    office.edit(0, Edit::Move(track, A, B));
    let undo = office.undo(0).unwrap();
    assert_eq!(office.rejection(undo), because(Conflict::ChangedSince));
    assert_eq!(office.cells(), [B]);
    office.close();
}

#[test]
fn a_deleted_object_does_not_come_back_on_top_of_another() {
    let (mut office, track) = office_with_track();
    office.edit(0, Edit::Delete(track, A));
    office.settle();
    let other = office.edit(1, Edit::Add(Piece::Track, A));
    office.settle();
    let undo = office.undo(0).unwrap();
    assert_eq!(office.rejection(undo), because(Conflict::Taken));
    assert_eq!(id_at(&office, 0, A), Some(other.into()));
    office.close();
}

#[test]
fn an_edit_that_breaks_the_rules_is_rejected_and_leaves_no_trace() {
    let (mut office, track) = office_with_track();
    let before = office.map(1).clone();
    let station = |name: &str| Edit::Add(Piece::Station(name.into()), B);
    for (edit, conflict) in [
        (Edit::Add(Piece::Track, Cell::new(1024, 0)), Conflict::OffMap),
        (Edit::Move(track, A, Cell::new(0, u16::MAX)), Conflict::OffMap),
        (Edit::Move(track, A, A), Conflict::Taken),
        (Edit::Delete(track, B), Conflict::Gone),
        (Edit::Restore(track, B), Conflict::NotInBin),
        (station(" "), Conflict::BadName),
        (station("two\nlines"), Conflict::BadName),
        (station(&"long".repeat(10_000)), Conflict::BadName),
    ] {
        let command = office.edit(1, edit);
        assert_eq!(office.rejection(command), because(conflict));
        assert_eq!(*office.map(1), before);
    }
    office.close();
}
