//! The state hash. `docs/state-hash.md` defines it.

use std::cell::Cell;
use std::hash::Hasher as _;
use std::mem;

use serde::ser::{self, Serialize, Serializer};
use twox_hash::xxhash3_64::{DEFAULT_SECRET_LENGTH, RawHasher, SecretBuffer};

use crate::EncodeError;
use crate::marks::{self, Marks};
use crate::scalar::{byte_of, canonical_f32, canonical_f64, exact_len, is_byte};
use crate::type_names::is_hash_set;

const BUFFER_BYTES: usize = 256;
const BLOB_BLOCK_BYTES: usize = 4096;

type Done = Result<(), EncodeError>;

thread_local! {
    /// Set within [`with_ordered_sets`].
    pub(crate) static ARE_SETS_ORDERED: Cell<bool> = const { Cell::new(false) };
}

/// The hash of a state, the same on every platform. It does not allocate.
///
/// The width of `usize`, the bits of a NaN and the order of a map or of a std or hashbrown `HashSet` do not count. If
/// the value's `Serialize` fails, the hash covers what came before. It finds accidents; it does not resist someone who
/// wants a collision.
#[inline]
pub fn hash<T: Serialize + ?Sized>(value: &T) -> u64 {
    hash_marked(value, Marks::default())
}

/// Runs `run` with the [`hash`] that files of format 1 hold, in which the order of an unmarked `HashSet` counts.
///
/// It holds for this thread only. Meanwhile a [`Shared`](crate::Shared) neither uses nor keeps a remembered hash.
pub fn with_ordered_sets<R>(run: impl FnOnce() -> R) -> R {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            ARE_SETS_ORDERED.set(self.0);
        }
    }

    let _restore = Restore(ARE_SETS_ORDERED.replace(true));
    run()
}

/// Whether this collection counts as unordered without a mark.
#[inline]
pub(crate) fn is_unordered<I>() -> bool {
    is_hash_set::<I>() && !ARE_SETS_ORDERED.get()
}

/// The 64-bit XXH3 of the bytes.
#[inline]
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot(bytes)
}

/// [`hash_bytes`] of the items' memory. It is portable if they hold no `usize` and no NaN.
#[inline]
pub fn hash_pod<T: bytemuck::Pod>(items: &[T]) -> u64 {
    hash_bytes(bytemuck::cast_slice(items))
}

#[inline]
pub(crate) fn hash_marked<T: Serialize + ?Sized>(value: &T, marks: Marks) -> u64 {
    let mut hasher = Hasher::new(marks);
    hasher.add(value);
    hasher.finish()
}

pub(crate) struct Hasher {
    buffer: [u8; BUFFER_BYTES],
    filled: usize,
    /// Set up only once the buffer overflows, which spares small states the cost.
    stream: Option<RawHasher<&'static [u8; DEFAULT_SECRET_LENGTH]>>,
    marks: Marks,
}

impl Hasher {
    #[inline]
    pub(crate) fn new(marks: Marks) -> Self {
        Self { buffer: [0; BUFFER_BYTES], filled: 0, stream: None, marks }
    }

    #[inline]
    pub(crate) fn add<T: Serialize + ?Sized>(&mut self, value: &T) {
        if value.serialize(&mut *self).is_err() {
            self.write(&[0xff]);
        }
    }

    /// Adds the items with nothing before or between them.
    #[inline]
    pub(crate) fn add_each<I: Iterator<Item: Serialize>>(&mut self, items: I) -> Done {
        let mut items = items;
        match exact_len(&items) {
            Some(len) if is_byte::<I::Item>() && len > BUFFER_BYTES => self.add_blob(items, len),
            _ => items.try_for_each(|item| item.serialize(&mut *self))?,
        }
        Ok(())
    }

    #[inline(never)]
    fn add_blob(&mut self, mut bytes: impl Iterator<Item: Serialize>, len: usize) {
        let mut block = [0; BLOB_BLOCK_BYTES];
        for start in (0..len).step_by(BLOB_BLOCK_BYTES) {
            let block = &mut block[..BLOB_BLOCK_BYTES.min(len - start)];
            block.iter_mut().zip(&mut bytes).for_each(|(slot, byte)| *slot = byte_of(byte));
            self.write(block);
        }
    }

    #[inline]
    pub(crate) fn finish(&mut self) -> u64 {
        match &mut self.stream {
            None => hash_bytes(&self.buffer[..self.filled]),
            Some(stream) => {
                stream.write(&self.buffer[..mem::take(&mut self.filled)]);
                stream.finish()
            }
        }
    }

    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        let end = self.filled + bytes.len();
        match self.buffer.get_mut(self.filled..end) {
            Some(room) => {
                room.copy_from_slice(bytes);
                self.filled = end;
            }
            None => self.overflow(bytes),
        }
    }

    #[cold]
    fn overflow(&mut self, bytes: &[u8]) {
        let stream = self.stream.get_or_insert_with(|| RawHasher::new(SecretBuffer::default()));
        stream.write(&self.buffer[..mem::take(&mut self.filled)]);
        match self.buffer.get_mut(..bytes.len()) {
            Some(room) => {
                room.copy_from_slice(bytes);
                self.filled = bytes.len();
            }
            None => stream.write(bytes),
        }
    }

    #[inline]
    fn members(&mut self, variant: Option<u32>) -> Result<&mut Self, EncodeError> {
        if let Some(variant) = variant {
            self.write(&variant.to_le_bytes());
        }
        self.marks = self.marks.for_members();
        Ok(self)
    }

    #[inline]
    fn items(&mut self) -> Items<'_> {
        Items { unordered: mem::take(&mut self.marks.unordered).then(Tally::default), hasher: self }
    }
}

/// Sums up a collection whose order does not count. Unlike xor, adding does not cancel equal items.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub(crate) struct Tally {
    count: u64,
    sum: u64,
}

impl Tally {
    pub(crate) fn of(hash: u64) -> Self {
        Self { count: 1, sum: hash }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self { count: self.count + other.count, sum: self.sum.wrapping_add(other.sum) }
    }
}

macro_rules! integers {
    ($($method:ident $integer:ty)*) => {$(
        #[inline]
        fn $method(self, value: $integer) -> Done {
            self.write(&value.to_le_bytes());
            Ok(())
        }
    )*};
}

impl<'a> Serializer for &'a mut Hasher {
    type Ok = ();
    type Error = EncodeError;
    type SerializeSeq = Items<'a>;
    type SerializeTuple = Items<'a>;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Entries<'a>;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    integers!(serialize_u8 u8 serialize_u16 u16 serialize_u32 u32 serialize_u64 u64 serialize_u128 u128);
    integers!(serialize_i8 i8 serialize_i16 i16 serialize_i32 i32 serialize_i64 i64 serialize_i128 i128);

    #[inline]
    fn is_human_readable(&self) -> bool {
        false
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Done {
        self.serialize_u8(value.into())
    }

    #[inline]
    fn serialize_char(self, value: char) -> Done {
        self.serialize_u32(value.into())
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Done {
        match self.marks.round(value.into()) {
            Some(rounded) => self.serialize_u64(canonical_f64(rounded).to_bits()),
            None => self.serialize_u32(canonical_f32(value).to_bits()),
        }
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Done {
        let value = self.marks.round(value).unwrap_or(value);
        self.serialize_u64(canonical_f64(value).to_bits())
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Done {
        self.serialize_bytes(value.as_bytes())
    }

    #[inline]
    fn serialize_bytes(self, value: &[u8]) -> Done {
        self.serialize_u64(value.len() as u64)?;
        self.write(value);
        Ok(())
    }

    #[inline]
    fn serialize_none(self) -> Done {
        self.serialize_u8(0)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        self.serialize_u8(1)?;
        value.serialize(self)
    }

    #[inline]
    fn serialize_unit(self) -> Done {
        Ok(())
    }

    #[inline]
    fn serialize_unit_struct(self, _: &str) -> Done {
        Ok(())
    }

    #[inline]
    fn serialize_unit_variant(self, _: &str, variant: u32, _: &str) -> Done {
        self.serialize_u32(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Done {
        let outer = self.marks;
        match name {
            marks::UNHASHED => return Ok(()),
            // A cached hash was made with no marks in force.
            marks::CACHED => marks::CACHE_WANTED.set(outer == Marks::default()),
            marks::PAGED => marks::CACHE_WANTED.set(true),
            _ => self.marks = outer.within_newtype(name),
        }
        let result = value.serialize(&mut *self);
        self.marks = outer;
        result
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        variant: u32,
        _: &str,
        value: &T,
    ) -> Done {
        value.serialize(self.members(Some(variant))?)
    }

    #[inline]
    fn serialize_seq(self, len: Option<usize>) -> Result<Items<'a>, EncodeError> {
        self.marks.unordered |= self.marks.is_rough;
        if !self.marks.unordered {
            self.serialize_u64(len.map_or(u64::MAX, |len| len as u64))?;
        }
        Ok(self.items())
    }

    #[inline]
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Done {
        let mut items = items.into_iter();
        let len = exact_len(&items);
        // A set that has only one order keeps the hash that it has in format 1.
        self.marks.unordered |= is_unordered::<I>() && len > Some(1);
        let mut sequence = self.serialize_seq(len)?;
        match sequence.unordered {
            None => sequence.hasher.add_each(items)?,
            Some(_) => items
                .try_for_each(|item| ser::SerializeSeq::serialize_element(&mut sequence, &item))?,
        }
        ser::SerializeSeq::end(sequence)
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Items<'a>, EncodeError> {
        Ok(self.items())
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, EncodeError> {
        self.members(None)
    }

    #[inline]
    fn serialize_tuple_variant(
        self,
        _: &str,
        variant: u32,
        _: &str,
        _: usize,
    ) -> Result<Self, EncodeError> {
        self.members(Some(variant))
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Entries<'a>, EncodeError> {
        Ok(Entries {
            entry: Hasher::new(self.marks.for_members()),
            tally: Tally::default(),
            hasher: self,
        })
    }

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, EncodeError> {
        self.members(None)
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: &str,
        variant: u32,
        _: &str,
        _: usize,
    ) -> Result<Self, EncodeError> {
        self.members(Some(variant))
    }
}

macro_rules! members {
    ($($kind:ident($($name:ty)?))*) => {$(
        impl ser::$kind for &mut Hasher {
            type Ok = ();
            type Error = EncodeError;

            #[inline]
            fn serialize_field<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Done {
                value.serialize(&mut **self)
            }

            // Or `{ a: 1 }` and `{ b: 1 }` would hash alike.
            $(fn skip_field(&mut self, name: $name) -> Done {
                self.serialize_str(name)
            })?

            #[inline]
            fn end(self) -> Done {
                Ok(())
            }
        }
    )*};
}
members!(SerializeTupleStruct() SerializeTupleVariant() SerializeStruct(&str) SerializeStructVariant(&str));

pub(crate) struct Items<'a> {
    hasher: &'a mut Hasher,
    unordered: Option<Tally>,
}

macro_rules! items {
    ($($kind:ident)*) => {$(
        impl ser::$kind for Items<'_> {
            type Ok = ();
            type Error = EncodeError;

            #[inline]
            fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
                let Some(tally) = self.unordered else { return value.serialize(&mut *self.hasher) };
                self.unordered = Some(tally.plus(tally_item(value, self.hasher.marks)));
                Ok(())
            }

            #[inline]
            fn end(self) -> Done {
                self.unordered.map_or(Ok(()), |tally| tally.serialize(self.hasher))
            }
        }
    )*};
}
items!(SerializeSeq SerializeTuple);

/// Out of line, so that the code for ordered arrays stays small enough to inline.
#[inline(never)]
fn tally_item<T: Serialize + ?Sized>(item: &T, marks: Marks) -> Tally {
    Tally::of(hash_marked(item, marks))
}

pub(crate) struct Entries<'a> {
    hasher: &'a mut Hasher,
    entry: Hasher,
    tally: Tally,
}

impl ser::SerializeMap for Entries<'_> {
    type Ok = ();
    type Error = EncodeError;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        self.entry.filled = 0;
        self.entry.stream = None;
        self.entry.add(key);
        Ok(())
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.entry.add(value);
        self.tally = self.tally.plus(Tally::of(self.entry.finish()));
        Ok(())
    }

    #[inline]
    fn end(self) -> Done {
        self.tally.serialize(self.hasher)
    }
}
