//! Turns one side's bytes into the other's in one round, at a cost that follows the difference.
//!
//! A signature is the length of the bytes, then a short hash of each block of them. A delta is the
//! length of the truth, then steps: some literal bytes, and a range of the signed bytes to copy.
//!
//! The hashes are short, so a block can be mistaken for another: for about one pair in a thousand of
//! megabyte states that differ throughout, far more rarely for similar ones. Check the result.

use std::ops::Range;

use crate::wire::{Reader, put_varint};

const MIN_BLOCK: u64 = 64;
const MAX_BLOCKS: u64 = 29_000;
/// Up to this length a block's hash has three bytes, and beyond it four.
const SHORT_HASHES_UP_TO: u64 = 1 << 20;
/// How far from its expected place a lone block is believed. Elsewhere two in a row must match.
const NEAR: usize = 8;
/// Bounds the work per byte, however a signature's hashes collide.
const MAX_PROBES: usize = 8;
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum DeltaError {
    #[error("the signature of a state is malformed")]
    Signature,
    #[error("the delta is malformed, or was made for another state")]
    Delta,
    #[error("the patched state would have {len} bytes, over the limit of {limit}")]
    TooLarge { len: u64, limit: usize },
}

/// Describes `mine` in at most 120 KB.
pub(crate) fn signature(mine: &[u8]) -> Vec<u8> {
    let layout = Layout::of(mine.len());
    let mut out = Vec::new();
    put_number(&mut out, mine.len());
    for block in mine.chunks(layout.block) {
        out.extend_from_slice(&layout.shorten(hash(block)).to_le_bytes()[..layout.width]);
    }
    out
}

/// Appends what the signer needs to arrive at `truth`, which is at most 32 bytes longer than that.
pub(crate) fn delta(
    signature: &[u8],
    truth: &[u8],
    mut out: Vec<u8>,
) -> Result<Vec<u8>, DeltaError> {
    let theirs = Blocks::parse(signature).ok_or(DeltaError::Signature)?;
    let suffix = theirs.common_suffix(truth);
    let body = &truth[..truth.len() - suffix.len()];
    put_number(&mut out, truth.len());
    let (mut done, mut next_block) = (0, 0);
    while let Some((skipped, first)) = theirs.find(&body[done..], next_block) {
        let (start, block) = (done + skipped, theirs.layout.block);
        let further = body[start..].chunks_exact(block).zip(first..).skip(1);
        let count = 1 + further.take_while(|&(bytes, i)| theirs.holds(i, hash(bytes))).count();
        next_block = first + count;
        put_step(&mut out, &body[done..start], first * block..next_block * block);
        done = start + count * block;
    }
    if done < truth.len() {
        put_step(&mut out, &body[done..], suffix);
    }
    Ok(out)
}

/// Applies a delta to the bytes that were signed, unless the result would be longer than `limit`.
pub(crate) fn patch(mine: &[u8], delta: &[u8], limit: usize) -> Result<Vec<u8>, DeltaError> {
    let mut delta = Reader(delta);
    let len = take_number(&mut delta).ok_or(DeltaError::Delta)?;
    if len > limit {
        return Err(DeltaError::TooLarge { len: len as u64, limit });
    }
    let mut out = Vec::with_capacity(len.min(mine.len() + delta.0.len()));
    while !delta.0.is_empty() {
        for part in take_step(&mut delta, mine).ok_or(DeltaError::Delta)? {
            if part.len() > len - out.len() {
                return Err(DeltaError::Delta);
            }
            out.extend_from_slice(part);
        }
    }
    if out.len() == len { Ok(out) } else { Err(DeltaError::Delta) }
}

/// Follows from the length alone, so a signer cannot pick one that is costly to search.
#[derive(Clone, Copy)]
struct Layout {
    block: usize,
    /// Bytes per hash.
    width: usize,
}

impl Layout {
    fn of(len: usize) -> Self {
        let len = len as u64;
        let width = if len <= SHORT_HASHES_UP_TO { 3 } else { 4 };
        // The least for the signature and three damaged blocks together.
        let block = (len / 12 * width as u64).isqrt() * 2;
        Self { block: block.max(MIN_BLOCK).max(len.div_ceil(MAX_BLOCKS)) as usize, width }
    }

    /// Keeps the top bits, which depend on every byte.
    fn shorten(self, hash: u64) -> u32 {
        (hash >> (64 - 8 * self.width)) as u32
    }
}

/// A signature, ready to be searched.
struct Blocks {
    layout: Layout,
    len: usize,
    hashes: Vec<u32>,
    /// How many blocks have the full length.
    whole: usize,
    /// An open-addressed table from the hashes of two blocks in a row to the first one's index.
    pairs: Vec<Option<u16>>,
}

impl Blocks {
    fn parse(signature: &[u8]) -> Option<Self> {
        let mut reader = Reader(signature);
        let len = take_number(&mut reader)?;
        let (signature, layout) = (reader.0, Layout::of(len));
        if signature.len() != len.div_ceil(layout.block) * layout.width {
            return None;
        }
        let read = |bytes: &[u8]| bytes.iter().rev().fold(0, |n, &byte| n << 8 | u32::from(byte));
        let hashes = signature.chunks(layout.width).map(read).collect();
        let whole = len / layout.block;
        let pairs = vec![None; (whole * 16).next_power_of_two()];
        let mut blocks = Self { layout, len, hashes, whole, pairs };
        for first in 0..whole.saturating_sub(1) {
            if let Some(slot) = blocks.slot([blocks.hashes[first], blocks.hashes[first + 1]]) {
                blocks.pairs[slot].get_or_insert(first as u16);
            }
        }
        Some(blocks)
    }

    /// The slot that holds a pair, or the free one where it belongs.
    fn slot(&self, pair: [u32; 2]) -> Option<usize> {
        let key = u64::from(pair[0]) << 32 | u64::from(pair[1]);
        let home = (key.wrapping_mul(MULTIPLIER) >> 40) as usize;
        (home..home + MAX_PROBES).map(|slot| slot & (self.pairs.len() - 1)).find(|&slot| {
            self.pairs[slot].is_none_or(|first| self.hashes[usize::from(first)..][..2] == pair)
        })
    }

    fn holds(&self, index: usize, hash: u64) -> bool {
        index < self.whole && self.hashes[index] == self.layout.shorten(hash)
    }

    /// The blocks at the end of the signed bytes with which `truth` also ends.
    fn common_suffix(&self, mut truth: &[u8]) -> Range<usize> {
        let mut start = self.len;
        for (index, &expected) in self.hashes.iter().enumerate().rev() {
            let block_start = index * self.layout.block;
            let Some(rest) = truth.len().checked_sub(start - block_start) else { break };
            if self.layout.shorten(hash(&truth[rest..])) != expected {
                break;
            }
            (truth, start) = (&truth[..rest], block_start);
        }
        start..self.len
    }

    /// The first position in `bytes` at which a block stands, and that block's index. If nothing
    /// has shifted, `bytes` starts with the block `expected`.
    fn find(&self, bytes: &[u8], expected: usize) -> Option<(usize, usize)> {
        let block = self.layout.block;
        let last = bytes.len().checked_sub(block).filter(|_| self.whole > 0)?;
        let outgoing = (0..block).fold(1, |power: u64, _| power.wrapping_mul(MULTIPLIER));
        let roll = |hash: u64, at: usize| {
            let incoming = *bytes.get(at + block)?;
            let change = u64::from(incoming).wrapping_sub(outgoing.wrapping_mul(bytes[at].into()));
            Some(hash.wrapping_add(change).wrapping_mul(MULTIPLIER))
        };
        let (mut here, mut after) = (hash(&bytes[..block]), bytes[block..].get(..block).map(hash));
        let (mut nearest, mut nearest_at) = (expected, 0);
        for at in 0..=last {
            if at > nearest_at + NEAR {
                (nearest, nearest_at) = (nearest + 1, nearest_at + block);
            }
            if at + NEAR >= nearest_at && self.holds(nearest, here) {
                return Some((at, nearest));
            }
            if let Some(next) = after {
                let slot = self.slot([here, next].map(|hash| self.layout.shorten(hash)));
                if let Some(first) = slot.and_then(|slot| self.pairs[slot]) {
                    return Some((at, first.into()));
                }
                after = roll(next, at + block);
            }
            here = roll(here, at)?;
        }
        None
    }
}

/// A polynomial in the bytes, so that a window of them can slide in constant time.
fn hash(bytes: &[u8]) -> u64 {
    const POWERS: [u64; 4] = {
        let m = MULTIPLIER;
        [m.wrapping_pow(4), m.wrapping_pow(3), m.wrapping_pow(2), m]
    };
    let step = |hash: u64, &byte: &u8| hash.wrapping_add(byte.into()).wrapping_mul(MULTIPLIER);
    // Four bytes a step, because their products do not wait for each other.
    let (groups, rest) = bytes.as_chunks::<4>();
    let hash = groups.iter().fold(0, |hash: u64, group| {
        let term = |i: usize| POWERS[i].wrapping_mul(group[i].into());
        let sum = term(0).wrapping_add(term(1)).wrapping_add(term(2)).wrapping_add(term(3));
        hash.wrapping_mul(POWERS[0]).wrapping_add(sum)
    });
    rest.iter().fold(hash, step)
}

fn put_step(out: &mut Vec<u8>, literal: &[u8], copy: Range<usize>) {
    put_number(out, literal.len());
    out.extend_from_slice(literal);
    put_number(out, if copy.is_empty() { 0 } else { copy.start });
    put_number(out, copy.len());
}

fn take_step<'a, 'd: 'a>(delta: &mut Reader<'d>, mine: &'a [u8]) -> Option<[&'a [u8]; 2]> {
    let literal = delta.varint().and_then(|len| delta.take(len))?;
    let (start, len) = (take_number(delta)?, take_number(delta)?);
    Some([literal, mine.get(start..)?.get(..len)?])
}

fn put_number(out: &mut Vec<u8>, number: usize) {
    put_varint(out, number as u64);
}

fn take_number(reader: &mut Reader<'_>) -> Option<usize> {
    reader.varint()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use rollstep_determinism::Rng;

    use super::*;

    fn delta(signature: &[u8], truth: &[u8]) -> Result<Vec<u8>, DeltaError> {
        super::delta(signature, truth, Vec::new())
    }

    /// Checks the round and returns the bytes that it cost.
    fn cost(mine: &[u8], truth: &[u8]) -> usize {
        let signature = signature(mine);
        let delta = delta(&signature, truth).unwrap();
        assert!(patch(mine, &delta, truth.len()).unwrap() == truth);
        assert!(delta.len() <= truth.len() + 32);
        signature.len() + delta.len()
    }

    fn noise(rng: &mut Rng, len: usize, top: u8) -> Vec<u8> {
        (0..len).map(|_| rng.range(0..=top)).collect()
    }

    #[test]
    fn small_damage_to_a_large_world_costs_under_5_kb() {
        let mut rng = Rng::new(1);
        let monster = |id| (id, [(); 12].map(|()| rng.unit_f32()), rng.range(0..400u32), [0u8; 7]);
        let world: Vec<_> = (0..10_000u32).map(monster).collect();
        let truth = postcard::to_stdvec(&world).unwrap();
        assert!((580_000..600_000).contains(&truth.len()), "{}", truth.len());
        let mut worst = 0;
        for case in 0..90 {
            let mut mine = world.clone();
            let [a, b] = [(); 2].map(|()| rng.range(0..world.len()));
            match case % 3 {
                0 => (mine[a].2, mine[b].1[0]) = (1 << 30, -1.0),
                1 => drop(mine.remove(a)),
                _ => mine.insert(a, world[b]),
            }
            worst = worst.max(cost(&postcard::to_stdvec(&mine).unwrap(), &truth));
        }
        println!("at worst {worst} bytes");
        assert!(worst < 5000);
    }

    #[test]
    fn any_edits_are_undone() {
        let mut rng = Rng::new(2);
        for case in 0..1000 {
            let (len, top) = (rng.range(0..[3, 300, 9000][case % 3]), [0, 1, 255, 255][case % 4]);
            let mine = noise(&mut rng, len, top);
            let mut truth = mine.clone();
            for _ in 0..rng.range(0..6) {
                let start = rng.range(0..=truth.len());
                let (end, added) = (truth.len().min(start + rng.range(0..200)), rng.range(0..200));
                truth.splice(start..end, noise(&mut rng, added, top));
            }
            cost(&mine, &truth);
            cost(&truth, &mine);
        }
    }

    #[test]
    fn zeros_and_moved_bytes_are_cheap() {
        let zeros = vec![0; 4 << 20];
        let mut marked = zeros.clone();
        (marked[1 << 20], marked[3 << 20]) = (1, 1);
        assert!(cost(&zeros, &marked).max(cost(&marked, &zeros)) < 17_000);
        let mine = noise(&mut Rng::new(3), 300_000, 255);
        assert!(cost(&mine, &[&mine[100_000..], &mine[..100_000]].concat()) < 4000);
    }

    #[test]
    fn a_signature_stays_under_120_kb() {
        for len in [1 << 20, 1 << 28, 1 << 30, usize::MAX] {
            let Layout { block, width } = Layout::of(len);
            assert!(10 + len.div_ceil(block) * width <= 120_000);
        }
    }

    #[test]
    fn bad_input_is_refused_or_harmless() {
        let mut rng = Rng::new(4);
        let (mine, truth) = (noise(&mut rng, 1000, 255), noise(&mut rng, 1000, 1));
        let (signed, same) = (signature(&mine), delta(&signature(&mine), &mine).unwrap());
        assert_eq!(delta(&signed[..signed.len() - 1], &truth), Err(DeltaError::Signature));
        assert_eq!(patch(&mine, &same, 999), Err(DeltaError::TooLarge { len: 1000, limit: 999 }));
        assert_eq!(patch(&mine[..999], &same, 1000), Err(DeltaError::Delta));
        for len in [0, 1, 64, 5000, 1 << 30, usize::MAX] {
            let Layout { block, width } = Layout::of(len);
            let mut forged = Vec::new();
            put_number(&mut forged, len);
            forged.extend(noise(&mut rng, len.div_ceil(block) * width, 1));
            assert!(delta(&forged, &[0; 100_000]).unwrap().len() <= 100_032);
        }
        for _ in 0..20_000 {
            let (len, top) = (rng.range(0..12), [3, 255][rng.range(0..2)]);
            assert!(patch(&mine, &noise(&mut rng, len, top), 50).map_or(0, |out| out.len()) <= 50);
        }
    }
}
