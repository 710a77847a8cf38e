//! Numbers that take less than whole bytes. The lowest bit of a byte comes first.

/// Writes into a buffer that is large enough, with no branch that depends on the values.
pub(crate) struct BitWriter<'a> {
    buffer: &'a mut [u8],
    /// In bits.
    len: usize,
    /// The bits of the last byte, if that is not full.
    pending: u64,
}

impl<'a> BitWriter<'a> {
    /// A buffer needs so many bytes beyond what is written.
    pub(crate) const SLACK: usize = 8;

    /// Goes on after the first `len` bits of `buffer`.
    #[inline]
    pub(crate) fn new(buffer: &'a mut [u8], len: usize) -> Self {
        Self { pending: u64::from(buffer[len / 8]) & ((1 << (len % 8)) - 1), buffer, len }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// `value` must fit into `count` bits, which are 56 at most.
    #[inline(always)]
    pub(crate) fn put(&mut self, value: u64, count: u32) {
        let (start, used) = (self.len / 8, self.len as u32 % 8);
        let bits = self.pending | value << used;
        self.buffer[start..start + Self::SLACK].copy_from_slice(&bits.to_le_bytes());
        (self.pending, self.len) = (bits >> ((used + count) & !7), self.len + count as usize);
    }

    #[inline]
    pub(crate) fn flag(&mut self, is_set: bool) {
        self.put(is_set.into(), 1);
    }

    /// An Exp-Golomb code, of a value below 2^27: 0 takes one bit, 1 and 2 take three, and so on.
    #[inline]
    pub(crate) fn small(&mut self, value: u32) {
        let (code, count) = exp_golomb(value.into());
        self.put(code, count);
    }

    /// A signed number, as the change from `width` to its own, and then its bits below the highest.
    /// So numbers of like size cost little more than their bits.
    #[inline(always)]
    pub(crate) fn difference(&mut self, value: u64, width: &mut u8) {
        let value = zigzag(value as i64);
        let own = u64::BITS - value.leading_zeros();
        let change = (own as u8).wrapping_sub(std::mem::replace(width, own as u8));
        let (code, count) = CHANGES[usize::from(change)];
        let (code, count, below) = (u64::from(code), u32::from(count), own.saturating_sub(1));
        let rest = value & !(1 << below);
        if below <= 40 {
            self.put(code | rest << count, count + below);
        } else {
            self.put(code | (rest & 0xffff_ffff) << count, count + 32);
            self.put(rest >> 32, below - 32);
        }
    }
}

/// The code of each change of width, by its byte.
const CHANGES: [(u16, u8); 256] = {
    let (mut codes, mut change) = ([(0, 0); 256], -64i8);
    while change <= 64 {
        let (code, count) = exp_golomb(zigzag(change as i64));
        codes[change as u8 as usize] = (code as u16, count as u8);
        change += 1;
    }
    codes
};

/// With its length.
#[inline]
const fn exp_golomb(value: u64) -> (u64, u32) {
    let zeros = (value + 1).ilog2();
    ((((value + 1) ^ 1 << zeros) << 1 | 1) << zeros, 2 * zeros + 1)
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
pub(super) const fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

pub(super) fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}
