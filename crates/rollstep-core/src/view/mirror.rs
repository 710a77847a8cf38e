//! A viewer's copy of the server's slots.

use crate::game::{Key, Words, key_of};
use crate::wire::bits::BitReader;
use crate::wire::view::{Section, Shape};

/// The room that a slot may keep without using it.
const SPARE_VERSIONS: usize = 8;

/// An update, with its differences added up.
pub(super) struct Update {
    slot: usize,
    /// The view whose version it builds on.
    base: Option<u32>,
    id_len: u8,
    /// `None` for one that has left.
    pub(super) words: Option<Words>,
    pub(super) is_at_rest: bool,
}

#[derive(Default)]
struct Slot {
    id_len: u8,
    /// With their views, oldest first: the last one that the server built on, and those after it.
    versions: Vec<(u32, Words)>,
}

impl Slot {
    fn key(&self) -> Option<Key> {
        Some(key_of(&self.versions.last()?.1[..self.id_len.into()]))
    }
}

#[derive(Default)]
pub(super) struct Mirror {
    slots: Vec<Slot>,
    /// The memory of all versions, in bytes.
    pub(super) size: usize,
}

impl Mirror {
    /// Reads a section of the view with this `number`, without changing anything.
    pub(super) fn read(
        &self,
        (mut section, slots): (Section, usize),
        number: u32,
        bits: &mut BitReader<'_>,
        updates: &mut Vec<Update>,
    ) -> Option<()> {
        updates.clear();
        while let Some((slot, shape)) = section.read_shape(bits)? {
            let slot = Some(slot as usize).filter(|&slot| slot < slots)?;
            updates.push(match shape {
                Shape::Left => {
                    Update { slot, base: None, id_len: 0, words: None, is_at_rest: true }
                }
                Shape::Whole { is_at_rest, id_len, len } => {
                    let mut words = Words::from_elem(0, len.into());
                    section.read_words(None, &mut words, bits)?;
                    Update { slot, base: None, id_len, words: Some(words), is_at_rest }
                }
                Shape::Changed { is_at_rest, age, len } => {
                    let (base, Slot { id_len, versions }) =
                        (number.checked_sub(age)?, self.slots.get(slot)?);
                    let (_, old) = versions.iter().find(|(view, _)| *view == base)?;
                    let (mut words, id) = (Words::from_slice(old), usize::from(*id_len));
                    words.resize(len.map_or(old.len(), usize::from), 0);
                    section.read_words(Some(&old[id..]), words.get_mut(id..)?, bits)?;
                    let (base, id_len) = (Some(base), *id_len);
                    Update { slot, base, id_len, words: Some(words), is_at_rest }
                }
            });
        }
        Some(())
    }

    /// Returns the ids of the slot's tenants before and after.
    pub(super) fn apply(&mut self, number: u32, update: &Update) -> (Option<Key>, Option<Key>) {
        if update.slot >= self.slots.len() {
            self.slots.resize_with(update.slot + 1, Slot::default);
        }
        let slot = &mut self.slots[update.slot];
        let before = slot.key();
        let after = update.words.as_ref().map(|words| key_of(&words[..update.id_len.into()]));
        let is_same_tenant = before == after && slot.id_len == update.id_len;
        // The server builds on no version before its last base, nor on one that it no longer awaits
        // an acknowledgement of. That can't be told by its age, since the base may be of any age.
        let surplus = slot.versions.len().saturating_sub(super::WINDOW + 1);
        let mut place = 0;
        slot.versions.retain(|(view, words)| {
            let is_kept =
                is_same_tenant && Some(*view) >= update.base && !(1..=surplus).contains(&place);
            self.size -= if is_kept { 0 } else { size_of_version(words) };
            place += 1;
            is_kept
        });
        if slot.versions.capacity() > 4 * slot.versions.len() + SPARE_VERSIONS {
            slot.versions.shrink_to(SPARE_VERSIONS);
        }
        slot.id_len = update.id_len;
        if let Some(words) = &update.words {
            self.size += size_of_version(words);
            slot.versions.push((number, Words::from_slice(words)));
        }
        (before, after)
    }

    /// The newest version of each tenant.
    pub(super) fn newest(&self) -> impl Iterator<Item = &Words> {
        self.slots.iter().filter_map(|slot| Some(&slot.versions.last()?.1))
    }
}

pub(super) fn size_of_version(words: &Words) -> usize {
    size_of::<(u32, Words)>() + if words.spilled() { 8 * words.len() } else { 0 }
}
