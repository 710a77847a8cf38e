//! The fields inside a chunk. They are kept apart from the wire's, which are free to change.

/// LEB128, which is what postcard's stable format makes of an integer.
pub(crate) fn put_varint(out: &mut Vec<u8>, value: u64) {
    postcard::to_io(&value, out).expect("a vector takes any number of bytes");
}

/// The rest of a payload. A method gives `None` if that does not begin with what it asks for.
pub(crate) struct Reader<'a>(pub(super) &'a [u8]);

impl<'a> Reader<'a> {
    pub(super) fn varint(&mut self) -> Option<u64> {
        let value;
        (value, self.0) = postcard::take_from_bytes(self.0).ok()?;
        Some(value)
    }

    pub(super) fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let array;
        (array, self.0) = self.0.split_first_chunk()?;
        Some(*array)
    }

    pub(super) fn byte(&mut self) -> Option<u8> {
        self.array().map(|[byte]| byte)
    }

    pub(super) fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }
}
