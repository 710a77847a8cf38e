//! Numbers that take less than whole bytes. The lowest bit of a byte comes first.

#[derive(Default)]
pub(crate) struct BitWriter {
    pub(crate) bytes: Vec<u8>,
    /// The bits that are not in `bytes` yet, of which there are fewer than 32.
    pending: u64,
    count: u32,
}

/// A place that a writer can go back to.
#[derive(Clone, Copy)]
pub(crate) struct Mark(usize, u64, u32);

impl BitWriter {
    /// `value` must fit into `count` bits, which are 32 at most.
    #[inline(always)]
    pub(crate) fn put(&mut self, value: u64, count: u32) {
        self.pending |= value << self.count;
        self.count += count;
        if self.count >= 32 {
            self.bytes.extend_from_slice(&(self.pending as u32).to_le_bytes());
            (self.pending, self.count) = (self.pending >> 32, self.count - 32);
        }
    }

    #[inline]
    pub(crate) fn flag(&mut self, is_set: bool) {
        self.put(is_set.into(), 1);
    }

    /// An Exp-Golomb code: 0 takes one bit, 1 and 2 take three, and so on.
    #[inline]
    pub(crate) fn small(&mut self, value: u32) {
        let above = u64::from(value) + 1;
        let zeros = above.ilog2();
        self.put(0, zeros);
        self.put(1, 1);
        self.put(above ^ 1 << zeros, zeros);
    }

    /// A signed number, as the change from `width` to its own, and then its bits below the highest.
    /// So numbers of like size cost little more than their bits.
    #[inline(always)]
    pub(crate) fn difference(&mut self, value: u64, width: &mut u8) {
        let value = zigzag(value as i64);
        let own = u64::BITS - value.leading_zeros();
        let above = zigzag(i64::from(own) - i64::from(std::mem::replace(width, own as u8))) + 1;
        let zeros = above.ilog2();
        self.put(((above ^ 1 << zeros) << 1 | 1) << zeros, 2 * zeros + 1);
        let count = own.saturating_sub(1);
        let rest = value & !(1 << count);
        if count <= 32 {
            self.put(rest, count);
        } else {
            self.put(rest & 0xffff_ffff, 32);
            self.put(rest >> 32, count - 32);
        }
    }

    /// In bits.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        8 * self.bytes.len() + self.count as usize
    }

    #[inline]
    pub(crate) fn mark(&self) -> Mark {
        Mark(self.bytes.len(), self.pending, self.count)
    }

    pub(crate) fn go_back(&mut self, Mark(length, pending, count): Mark) {
        self.bytes.truncate(length);
        (self.pending, self.count) = (pending, count);
    }

    /// Fills the last byte up with zeros.
    pub(crate) fn align(&mut self) {
        self.bytes.extend(&self.pending.to_le_bytes()[..self.count.div_ceil(8) as usize]);
        (self.pending, self.count) = (0, 0);
    }
}

/// Every method returns `None` if the bits don't hold its value.
pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    pending: u64,
    count: u32,
}

impl<'a> BitReader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, pending: 0, count: 0 }
    }

    /// At most 32.
    pub(crate) fn take(&mut self, count: u32) -> Option<u64> {
        while self.count < count {
            self.pending |= u64::from(*self.bytes.split_off_first()?) << self.count;
            self.count += 8;
        }
        let value = self.pending & ((1 << count) - 1);
        (self.pending, self.count) = (self.pending >> count, self.count - count);
        Some(value)
    }

    pub(crate) fn flag(&mut self) -> Option<bool> {
        Some(self.take(1)? == 1)
    }

    pub(crate) fn small(&mut self) -> Option<u32> {
        let mut zeros = 0;
        while !self.flag()? {
            zeros = Some(zeros + 1).filter(|&zeros| zeros <= 32)?;
        }
        ((1 << zeros | self.take(zeros)?) - 1).try_into().ok()
    }

    pub(crate) fn difference(&mut self, width: &mut u8) -> Option<u64> {
        let own = i64::from(*width) + unzigzag(self.small()?.into());
        *width = own.try_into().ok().filter(|&own| own <= 64)?;
        let Some(count) = u32::from(*width).checked_sub(1) else { return Some(0) };
        let rest = self.take(count.min(32))? | self.take(count.saturating_sub(32))? << 32;
        Some(unzigzag(1 << count | rest) as u64)
    }
}

#[inline(always)]
pub(super) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

pub(super) fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}
