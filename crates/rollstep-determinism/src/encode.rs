//! Canonical postcard. Postcard writes the scalars; the structure is written here, so that maps can be sorted.

use std::any::type_name;
use std::fmt::Display;
use std::ops::Range;

use postcard::ser_flavors::Flavor;
use serde::ser::{self, Error as _, Serialize, Serializer};

use crate::error::{Cause, EncodeError, MAX_DEPTH};
use crate::marks;
use crate::output::{Memory, Output, Size, Sorting};
use crate::scalar::{byte_of, canonical_f32, canonical_f64, exact_len, is_byte};
use crate::type_names::{is_hash_map, is_hash_set, is_index_map};

type Done = Result<(), EncodeError>;

/// Encodes a value as postcard, such that equal values give equal bytes, the order of an `IndexMap` aside.
///
/// Maps and `HashSet`s are sorted and every NaN is written alike. Fields that the hash rounds or leaves out are kept
/// as they are. The result is allocated once, at its exact size. Unlike [`encode_checked`](crate::encode_checked), it
/// can't tell whether the type will read the bytes back.
///
/// # Errors
/// If the type uses a serde attribute that postcard cannot do, nests too deep to decode, or fails by itself.
pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>, EncodeError> {
    encode_into(value, Vec::with_capacity(encode_into(value, Size(0))?.0))
}

/// About how many bytes a clone of the value copies. It is for the engine, and may change.
pub fn clone_size<T: Serialize + ?Sized>(value: &T) -> usize {
    encode_into(value, Memory::default()).map_or(0, |memory| memory.bytes)
}

#[inline]
pub(crate) fn encode_into<T: Serialize + ?Sized, O: Output>(
    value: &T,
    mut output: O,
) -> Result<O, EncodeError> {
    value.serialize(Encoder { output: &mut output, depth: 0 })?;
    Ok(output)
}

struct Encoder<'a, O> {
    output: &'a mut O,
    depth: usize,
}

impl<O: Output> Flavor for Encoder<'_, O> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.output.write(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

impl<O: Output> Encoder<'_, O> {
    #[inline]
    fn reborrow(&mut self) -> Encoder<'_, O> {
        Encoder { output: self.output, depth: self.depth }
    }

    #[inline]
    fn scalar(&mut self, value: impl Serialize) -> Done {
        self.output.on_scalar(size_of_val(&value));
        postcard::serialize_with_flavor(&value, self.reborrow()).map_err(EncodeError::custom)
    }

    #[inline]
    fn member<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        value.serialize(self.reborrow()).map_err(|error| error.within(type_name::<T>()))
    }

    #[inline]
    fn open_variant(self, index: u32, name: &str) -> Result<Self, EncodeError> {
        self.output.on_variant(name);
        self.open(index)
    }

    /// Writes what comes before the members, and goes one level down.
    #[inline]
    fn open(mut self, prefix: impl Serialize) -> Result<Self, EncodeError> {
        if self.depth == MAX_DEPTH {
            return Err(Cause::TooDeep.into());
        }
        self.scalar(prefix)?;
        self.depth += 1;
        Ok(self)
    }
}

/// Holds the keys of a map or set, encoded, until all are known. Values wait as they are: they may be large.
struct Sorter<V> {
    keys: Vec<u8>,
    entries: Vec<(Range<usize>, V)>,
}

impl<V> Sorter<V> {
    fn new(len: Option<usize>) -> Self {
        Self { keys: Vec::new(), entries: Vec::with_capacity(len.unwrap_or(0)) }
    }

    fn push(&mut self, key: impl Serialize, value: V, depth: usize) -> Done {
        let start = self.keys.len();
        key.serialize(Encoder { output: &mut self.keys, depth })?;
        self.entries.push((start..self.keys.len(), value));
        Ok(())
    }

    /// Shorter keys come first, and the last byte weighs most: for unsigned integers that is numeric order.
    fn sorted(&mut self) -> impl Iterator<Item = (&[u8], &V)> {
        let backwards = |key: &Range<usize>| self.keys[key.clone()].iter().rev();
        self.entries.sort_unstable_by(|(a, _), (b, _)| {
            a.len().cmp(&b.len()).then_with(|| backwards(a).cmp(backwards(b)))
        });
        self.entries.iter().map(|(key, value)| (&self.keys[key.clone()], value))
    }
}

macro_rules! scalars {
    ($($method:ident $scalar:ty)*) => {$(
        #[inline]
        fn $method(mut self, value: $scalar) -> Done {
            self.scalar(value)
        }
    )*};
}

impl<'a, O: Output> Serializer for Encoder<'a, O> {
    type Ok = ();
    type Error = EncodeError;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = StreamedMap<'a, O>;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    scalars!(serialize_u8 u8 serialize_u16 u16 serialize_u32 u32 serialize_u64 u64 serialize_u128 u128);
    scalars!(serialize_i8 i8 serialize_i16 i16 serialize_i32 i32 serialize_i64 i64 serialize_i128 i128);
    scalars!(serialize_bool bool serialize_char char serialize_str &str);

    fn is_human_readable(&self) -> bool {
        false
    }

    fn serialize_f32(mut self, value: f32) -> Done {
        self.scalar(canonical_f32(value))
    }

    fn serialize_f64(mut self, value: f64) -> Done {
        self.scalar(canonical_f64(value))
    }

    fn serialize_bytes(mut self, value: &[u8]) -> Done {
        self.scalar(value.len())?;
        self.output.write(value);
        Ok(())
    }

    /// Serde's own would allocate a string.
    fn collect_str<T: Display + ?Sized>(mut self, value: &T) -> Done {
        self.scalar(format_args!("{value}"))
    }

    fn serialize_none(mut self) -> Done {
        self.scalar(false)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        self.open(true)?.member(value)
    }

    fn serialize_unit(self) -> Done {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Done {
        Ok(())
    }

    fn serialize_unit_variant(mut self, _: &str, variant: u32, name: &str) -> Done {
        self.output.on_variant(name);
        self.scalar(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Done {
        if O::SKIPS_SHARED && matches!(name, marks::CACHED | marks::PAGED) {
            return Ok(());
        }
        self.open(())?.member(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        variant: u32,
        name: &str,
        value: &T,
    ) -> Done {
        self.open_variant(variant, name)?.member(value)
    }

    fn serialize_seq(self, len: Option<usize>) -> Result<Self, EncodeError> {
        self.open(len.ok_or(Cause::UnknownLength)?)
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Done {
        let mut items = items.into_iter();
        let len = exact_len(&items);
        let mut inner = self.serialize_seq(len)?;
        if O::SORTING != Sorting::None && is_hash_set::<I>() {
            let mut sorter = Sorter::new(len);
            items.try_for_each(|item| sorter.push(item, (), inner.depth))?;
            sorter.sorted().for_each(|(item, ())| inner.output.write(item));
        } else if is_byte::<I::Item>() {
            inner.output.write_each(items.map(byte_of));
        } else {
            items.try_for_each(|item| inner.member(&item))?;
        }
        Ok(())
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, EncodeError> {
        self.open(())
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, EncodeError> {
        self.open(())
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        variant: u32,
        name: &str,
        _: usize,
    ) -> Result<Self, EncodeError> {
        self.open_variant(variant, name)
    }

    fn serialize_map(self, len: Option<usize>) -> Result<StreamedMap<'a, O>, EncodeError> {
        Ok(StreamedMap { encoder: self.serialize_seq(len)?, sorter: Sorter::new(None) })
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        entries: I,
    ) -> Done {
        let mut entries = entries.into_iter();
        let len = exact_len(&entries);
        let mut inner = self.serialize_seq(len)?;
        let is_sorted = match O::SORTING {
            Sorting::None => false,
            Sorting::HashTables => is_hash_map::<I>(),
            Sorting::Canonical => !is_index_map::<I>(),
        };
        if !is_sorted {
            return entries.try_for_each(|(key, value)| {
                inner.member(&key)?;
                inner.member(&value)
            });
        }
        let mut sorter = Sorter::new(len);
        entries.try_for_each(|(key, value)| sorter.push(key, value, inner.depth))?;
        sorter.sorted().try_for_each(|(key, value)| {
            inner.output.write(key);
            inner.member(value)
        })
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, EncodeError> {
        self.open(())
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        variant: u32,
        name: &str,
        _: usize,
    ) -> Result<Self, EncodeError> {
        self.open_variant(variant, name)
    }
}

macro_rules! members {
    ($($kind:ident $method:ident($($name:ident)?))*) => {$(
        impl<O: Output> ser::$kind for Encoder<'_, O> {
            type Ok = ();
            type Error = EncodeError;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Done {
                $(self.output.on_field($name);)?
                self.member(value)
            }

            $(fn skip_field(&mut self, $name: &'static str) -> Done {
                Err(Cause::SkippedField($name).into())
            })?

            fn end(self) -> Done {
                Ok(())
            }
        }
    )*};
}
members! {
    SerializeSeq serialize_element()
    SerializeTuple serialize_element()
    SerializeTupleStruct serialize_field()
    SerializeTupleVariant serialize_field()
    SerializeStruct serialize_field(name)
    SerializeStructVariant serialize_field(name)
}

/// A map with a hand-written `Serialize`, which lends each value only briefly, so that it has to be copied.
struct StreamedMap<'a, O> {
    encoder: Encoder<'a, O>,
    sorter: Sorter<Vec<u8>>,
}

impl<O: Output> ser::SerializeMap for StreamedMap<'_, O> {
    type Ok = ();
    type Error = EncodeError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        if O::SORTING == Sorting::Canonical {
            self.sorter.push(key, Vec::new(), self.encoder.depth)
        } else {
            self.encoder.member(key)
        }
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        match self.sorter.entries.last_mut() {
            Some((_, output)) => value.serialize(Encoder { output, depth: self.encoder.depth }),
            None => self.encoder.member(value),
        }
    }

    fn end(mut self) -> Done {
        for (key, value) in self.sorter.sorted() {
            self.encoder.output.write(key);
            self.encoder.output.write(value);
        }
        Ok(())
    }
}
