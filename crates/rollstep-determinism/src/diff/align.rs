//! Pairs up the members of two collections by their hashes.

use std::cmp::Ordering;

/// The longest run of missing or extra items that is recognised in the middle of a sequence.
const MAX_SHIFT: usize = 64;
/// How many items are compared to judge a shift.
const EVIDENCE: usize = 32;
/// How far [`realign`] looks.
pub(super) const LOOKAHEAD: usize = MAX_SHIFT + EVIDENCE;

/// The positions of a member on the left and on the right, where it exists.
pub(super) type Pair = [Option<usize>; 2];

/// How many items to pass on each side, given that the first ones differ. `[1, 1]` means that the item changed.
///
/// `surplus` is how many more items remain on the left than on the right, in the whole sequences.
pub(super) fn realign(left: &[u64], right: &[u64], surplus: i64) -> [usize; 2] {
    let cost = |&[skip_left, skip_right]: &[usize; 2]| {
        let pairs = left[skip_left..].iter().zip(&right[skip_right..]).take(EVIDENCE);
        let mismatches = pairs.filter(|(left, right)| left != right).count();
        let unexplained = (surplus - skip_left as i64 + skip_right as i64).unsigned_abs();
        (skip_left.max(skip_right) + mismatches) as u64 + unexplained
    };
    let only_left = (1..left.len().min(MAX_SHIFT + 1))
        .filter(|&skip| left[skip] == right[0])
        .map(|skip| [skip, 0]);
    let only_right = (1..right.len().min(MAX_SHIFT + 1))
        .filter(|&skip| right[skip] == left[0])
        .map(|skip| [0, skip]);
    // The first of equally cheap readings wins, so a change is preferred to a shift.
    [[1, 1]].into_iter().chain(only_left).chain(only_right).min_by_key(cost).unwrap_or([1, 1])
}

/// The first members that have no equal on the other side. Each member is `stride` hashes, of which the first is its
/// identity and the last its content. The result's order depends only on the hashes.
pub(super) fn unmatched(hashes: [&[u64]; 2], stride: usize, limit: usize) -> Vec<Pair> {
    let [left, right] = hashes.map(|hashes| {
        let mut members: Vec<_> = hashes.iter().copied().step_by(stride).zip(0usize..).collect();
        members.sort_unstable_by_key(|&(identity, _)| identity);
        members
    });
    let content = |side: usize, member: Option<usize>| hashes[side].get((member? + 1) * stride - 1);
    let (mut left, mut right) = (left.into_iter().peekable(), right.into_iter().peekable());
    let pairs = std::iter::from_fn(|| {
        let order = match (left.peek(), right.peek()) {
            (Some(left), Some(right)) => left.0.cmp(&right.0),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => return None,
        };
        let pair = [left.next_if(|_| order.is_le()), right.next_if(|_| order.is_ge())];
        Some(pair.map(|member| member.map(|(_, position)| position)))
    });
    pairs.filter(|&[left, right]| content(0, left) != content(1, right)).take(limit).collect()
}
