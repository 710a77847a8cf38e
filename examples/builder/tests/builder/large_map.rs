//! Joining a large map, and what a tick of it costs.

use builder::{Cell, Conflict, Edit, MAX_OBJECTS, Map, Piece, SITE, Script, landscape};
use rollstep::{Outcome, Record, Status, Tick};

use crate::office::Office;

#[test]
fn scripted_editors_and_a_latecomer_agree_on_a_large_map_despite_loss() {
    let mut office = Office::open(landscape(100_000, 1), 2, 0.05);
    let mut scripts = [1, 2, 3].map(Script::new);
    let mut progress = Vec::new();
    for round in 0..400 {
        if round == 20 {
            office.add_editor();
        }
        for (desk, script) in scripts.iter_mut().enumerate().take(office.desks.len()) {
            match office.status(desk) {
                Status::Playing => office.act(desk, script),
                Status::Loading { received, .. } => progress.push(received),
                _ => {}
            }
        }
        office.run_for(50);
    }
    office.settle();

    progress.dedup();
    assert!(progress.len() > 5 && progress.is_sorted(), "{progress:?}");
    for (_, editor) in &office.desks {
        let tally = editor.tally();
        let rejected: usize = tally.rejected.values().sum();
        assert!(tally.applied > 50 && rejected > 0 && tally.inverses > 0, "{tally:?}");
        assert_eq!(tally.applied + rejected, tally.sent);
    }
    office.close();
}

#[test]
fn an_edit_copies_little_more_of_a_large_map_than_of_a_small_one() {
    let bytes_allocated = |objects| {
        let mut office = Office::open(landscape(objects, 1), 3, 0.0);
        let edits = || {
            for cell in SITE.cells().take(20) {
                office.edit(0, Edit::Add(Piece::Track, cell));
                office.run_for(100);
            }
        };
        allocation_counter::measure(edits).bytes_total
    };
    let (small, large) = (bytes_allocated(1_000), bytes_allocated(100_000));
    assert!(large < 2 * small, "{large} bytes against {small}");
}

#[test]
fn a_full_map_takes_no_more() {
    let cells = builder::Area::MAP.cells().take(MAX_OBJECTS);
    let mut map: Map = cells.map(|cell| (cell, Piece::Track)).collect();
    let edit = Edit::Add(Piece::Track, Cell::new(0, 1000));
    let request = builder::Request { edit, is_inverse: false };
    let outcome = Record::new(Tick::new(1), 60).command(None, &request).unwrap().run(&mut map);
    let [(_, Outcome::Rejected { reason, .. })] = outcome.commands() else {
        panic!("it was applied")
    };
    assert_eq!(*reason, Conflict::Full.to_string());
}
