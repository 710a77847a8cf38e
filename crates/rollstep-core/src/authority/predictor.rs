//! Predicts records from the input frames that are here already, and guesses the rest.

use std::sync::Arc;

use super::Controls;
use super::controls::first_late;
use super::input_frames::permitted;
use crate::commands::Outbox;
use crate::context::Context;
use crate::game::world::World;
use crate::record::{RawRecord, Seat};
use crate::timeline::Predictor;
use crate::wire::Entry;
use crate::{Player, Players, Tick};

pub(crate) struct InputPredictor<'a> {
    pub(crate) controls: &'a Controls,
    pub(crate) outbox: &'a Outbox,
}

impl Predictor for InputPredictor<'_> {
    fn has_news(&self, cx: &Context, tick: Tick, guessed: Players) -> bool {
        let has_arrived = |seat: &Seat| {
            let players = seat.players | cx.roster().bots_of(seat);
            !(players & guessed).is_empty() && remote_input_frame(cx, seat, tick).is_some()
        };
        !self.outbox.is_empty() || cx.settings.is_mesh() && cx.roster().active().any(has_arrived)
    }

    fn is_tentative(&self, cx: &Context, record: &RawRecord) -> bool {
        self.outbox.is_tentative(record) || record.tick == cx.head() + 1 && self.is_late(cx)
    }

    fn is_late(&self, cx: &Context) -> bool {
        first_late(cx).is_some()
    }

    fn predict(&self, cx: &Context, world: &dyn World, known: &RawRecord, record: &mut RawRecord) {
        if !Arc::ptr_eq(&record.roster, &known.roster) {
            record.roster = known.roster.clone();
        }
        record.advance(&[]);
        let tick = record.tick;
        let is_stepped = |seat: &&Seat| seat.peer == cx.me || !cx.settings.has_views();
        for seat in known.roster.active().filter(is_stepped).filter(|it| it.first_input <= tick) {
            let bots = known.roster.bots_of(seat);
            let own = (seat.peer == cx.me).then(|| self.controls.inputs_at(cx, tick)).flatten();
            if let Some(inputs) = own {
                for (player, input) in inputs.filter(|(player, _)| seat.players.contains(*player)) {
                    record.inputs[player.index()].bytes = *input;
                }
                if tick == cx.head() + 1 {
                    self.merge_late(cx, world, record);
                }
                if !bots.is_empty() {
                    let input_frame = cx.input_frames.get(tick).unwrap_or_default();
                    apply_inputs(
                        input_frame,
                        &Seat { players: Players::NONE, ..*seat },
                        bots,
                        record,
                    );
                }
            } else if let Some(input_frame) = remote_input_frame(cx, seat, tick) {
                apply_inputs(input_frame, seat, bots, record);
            } else {
                record.guessed |= seat.players | bots;
                let frames = cx.input_frames_of(seat.peer).filter(|_| cx.assembles_records());
                let newest = frames.map_or(known.tick, |it| known.tick.max(it.end() - 1));
                for player in seat.players | bots {
                    guess(world, record, player, tick.since(newest).max(1));
                }
            }
        }
        self.outbox.predict(known, record);
    }
}

impl InputPredictor<'_> {
    /// Does to this machine's late input what the server will do.
    fn merge_late(&self, cx: &Context, world: &dyn World, record: &mut RawRecord) {
        let Some(first) = first_late(cx) else { return };
        let mut is_first = true;
        for inputs in first.through(record.tick).filter_map(|it| self.controls.inputs_at(cx, it)) {
            for (player, input) in inputs {
                let merged = &mut record.inputs[player.index()].bytes;
                *merged = if is_first { *input } else { world.merge(player, merged, input) };
            }
            is_first = false;
        }
    }
}

fn apply_inputs(input_frame: &[u8], seat: &Seat, bots: Players, record: &mut RawRecord) {
    permitted(input_frame, seat, bots, false, |entry, _| {
        if let Entry::Input(player, change) = entry {
            change.apply(&mut record.inputs[player.index()].bytes);
        }
    });
}

fn guess(world: &dyn World, record: &mut RawRecord, player: Player, age: u64) {
    let earlier = record.unfaded.iter().position(|(faded, _)| *faded == player);
    let earlier = earlier.map(|index| record.unfaded.swap_remove(index).1).filter(|_| age > 1);
    let mut guess = earlier.unwrap_or(*record.input(player));
    let faded = world.guess_faded(player, &mut guess, age);
    record.inputs[player.index()].bytes = faded;
    if faded != guess {
        record.unfaded.push((player, guess));
    }
}

#[inline]
fn remote_input_frame<'a>(cx: &'a Context, seat: &Seat, tick: Tick) -> Option<&'a [u8]> {
    let is_usable = cx.settings.is_mesh() && !cx.trusts_host_only && seat.peer != cx.me;
    is_usable.then(|| cx.input_frames_of(seat.peer)?.get(tick))?
}
