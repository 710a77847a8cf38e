//! Predicts records from the input frames that are here already, and guesses the rest.

use std::sync::Arc;

use super::Controls;
use super::input_frames::permitted;
use crate::commands::Outbox;
use crate::context::Context;
use crate::game::world::World;
use crate::record::{RawRecord, Seat};
use crate::timeline::Predictor;
use crate::wire::Entry;
use crate::{Players, Tick};

pub(crate) struct InputPredictor<'a> {
    pub(crate) controls: &'a Controls,
    pub(crate) outbox: &'a Outbox,
}

impl Predictor for InputPredictor<'_> {
    fn has_news(&self, cx: &Context, tick: Tick, guessed: Players) -> bool {
        let has_arrived = |seat: &Seat| {
            !(seat.players & guessed).is_empty() && remote_input_frame(cx, seat, tick).is_some()
        };
        !self.outbox.is_empty() || cx.settings.is_mesh() && cx.roster().active().any(has_arrived)
    }

    fn is_tentative(&self, record: &RawRecord) -> bool {
        self.outbox.is_tentative(record)
    }

    fn predict(
        &self,
        cx: &Context,
        world: &dyn World,
        settled: &RawRecord,
        record: &mut RawRecord,
    ) {
        if !Arc::ptr_eq(&record.roster, &settled.roster) {
            record.roster = settled.roster.clone();
        }
        record.advance(&[]);
        let tick = record.tick;
        for seat in settled.roster.active().filter(|seat| seat.first_input <= tick) {
            let own = (seat.peer == cx.me).then(|| self.controls.inputs_at(cx, tick)).flatten();
            if let Some(inputs) = own {
                for (player, input) in inputs.filter(|(player, _)| seat.players.contains(*player)) {
                    record.inputs[player.index()].bytes = *input;
                }
            } else if let Some(input_frame) = remote_input_frame(cx, seat, tick) {
                permitted(input_frame, seat, false, |entry, _| {
                    if let Entry::Input(player, change) = entry {
                        change.apply(&mut record.inputs[player.index()].bytes);
                    }
                });
            } else {
                record.guessed |= seat.players;
                for player in seat.players {
                    record.inputs[player.index()].bytes = world.guess(player, record.input(player));
                }
            }
        }
        self.outbox.predict(settled, record);
    }
}

#[inline]
fn remote_input_frame<'a>(cx: &'a Context, seat: &Seat, tick: Tick) -> Option<&'a [u8]> {
    let is_usable = cx.settings.is_mesh() && !cx.trusts_host_only && seat.peer != cx.me;
    is_usable.then(|| cx.input_frames_of(seat.peer)?.get(tick))?
}
