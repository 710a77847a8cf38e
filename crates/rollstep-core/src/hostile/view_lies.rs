//! What a modified build can say about views.

use super::dice::Dice;
use super::lies::mangle;
use super::table::Table;
use crate::game::{Emitted, Payload};
use crate::link::message::ToGuest;
use crate::wire::bits::BitWriter;
use crate::wire::datagram::Datagram;
use crate::wire::view::{Header, MAX_UPDATE, Section, Shape, ViewAck};

pub(super) fn tell(table: &mut Table, liar: usize, victim: usize, dice: &mut Dice<'_>) {
    if dice.byte() % 4 == 3 {
        let effects = dice.several(|dice| {
            let (key, to) = (dice.maybe(Dice::number), dice.maybe(Dice::players));
            (
                dice.tick(),
                Emitted { key, held: dice.flip(), to, payload: Payload::from(dice.bytes()) },
            )
        });
        return table.send(liar, victim, ToGuest::Effects { effects, follows_loss: dice.flip() });
    }
    let header = Header {
        stay: dice.pick([1, 1, 1, 2]),
        number: view_number(dice),
        tick: dice.tick(),
        batches: dice.number() as u32,
        fragment: dice.pick([0, 0, 1, 63, 64]),
        essential: dice.pick([1, 1, 1, 2, 0, 65]),
    };
    let mut buffer = [0; 8 * MAX_UPDATE];
    let mut bits = BitWriter::new(&mut buffer, 0);
    [true, false].into_iter().for_each(|is_uniform| write_section(is_uniform, dice, &mut bits));
    let (length, mut datagram) = (bits.len().div_ceil(8), Vec::new());
    Datagram::write_view(&header, &buffer[..length], &mut datagram);
    dice.maybe(|dice| mangle(&mut datagram, dice));
    table.inject(liar, victim, &datagram);
}

pub(super) fn ack(dice: &mut Dice<'_>) -> ViewAck {
    let fragments = [(); 4].map(|()| dice.pick([0, 1, 2, u64::MAX]));
    ViewAck { stay: dice.pick([1, 1, 2]), newest: view_number(dice), fragments }
}

/// There is about one view to a tick, or to four.
fn view_number(dice: &mut Dice<'_>) -> u32 {
    (dice.tick().get() / dice.pick([1, 4])).wrapping_add(dice.pick([0, 10])) as u32
}

fn write_section(is_uniform: bool, dice: &mut Dice<'_>, bits: &mut BitWriter<'_>) {
    let (mut section, mut slot) = (Section::new(is_uniform), 0);
    for _ in 0..dice.byte() % 4 {
        slot += dice.pick([0, 0, 1, 500, 140_000]);
        let (is_at_rest, len) = (dice.flip(), dice.pick([2, 1, 0, 5, 65, 100]));
        let (shape, old) = match dice.byte() % 3 {
            0 => (Shape::Whole { is_at_rest, id_len: dice.pick([1, 1, 0, 4, 5]), len }, None),
            1 => (
                Shape::Changed { is_at_rest, age: dice.pick([1, 11, 0]), len: Some(len) },
                Some(&[][..]),
            ),
            _ => (Shape::Left, None),
        };
        section.write_shape(slot, shape, bits);
        if !matches!(shape, Shape::Left) {
            let count = usize::from(len).saturating_sub(old.iter().len());
            section.write_words(old, &vec![dice.number(); count], bits);
        }
        slot += 1;
    }
    Section::write_end(bits);
}
