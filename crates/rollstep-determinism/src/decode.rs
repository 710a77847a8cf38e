//! Postcard from untrusted bytes. Postcard reads the scalars; the structure is read here, so that it can be limited.

use std::any::type_name;

use serde::Deserialize;
use serde::de::value::U32Deserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Visitor};

use crate::error::{Cause, DecodeError, MAX_DEPTH};
use crate::output::name_bit;

const BASE_MEMORY_BYTES: u64 = 16 << 20;
const MEMORY_PER_INPUT_BYTE: u64 = 64;
/// Items that take no memory still take time.
const MIN_ITEM_BYTES: u64 = 16;

type Decoded<T> = Result<T, DecodeError>;

/// Decodes postcard bytes that may come from anyone. It allocates only what the value itself needs.
///
/// # Errors
/// If the bytes are not exactly one `T`, nest deeper than 128 levels, or would expand to more than 16 MiB plus 64
/// times their size, or if the type uses a serde attribute that postcard cannot do.
#[inline]
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    Decoder::new(bytes).read_all()
}

/// The [`name_bit`] of each field that `T` asks for in these bytes.
pub(crate) fn fields_read<T: DeserializeOwned>(bytes: &[u8]) -> u128 {
    let mut decoder = Decoder { fields: Some(0), ..Decoder::new(bytes) };
    decoder.read_all::<T>().ok().and(decoder.fields).unwrap_or(0)
}

struct Decoder<'de> {
    input: &'de [u8],
    depth: usize,
    memory_left: u64,
    /// The room that is already paid for where the next value goes.
    slot_bytes: usize,
    /// Kept only for [`fields_read`].
    fields: Option<u128>,
}

impl<'de> Decoder<'de> {
    #[inline]
    fn new(input: &'de [u8]) -> Self {
        let memory_left = (input.len() as u64)
            .saturating_mul(MEMORY_PER_INPUT_BYTE)
            .saturating_add(BASE_MEMORY_BYTES);
        Self { input, depth: 0, memory_left, slot_bytes: 0, fields: None }
    }

    #[inline]
    fn read_all<T: Deserialize<'de>>(&mut self) -> Decoded<T> {
        self.slot_bytes = size_of::<T>();
        let value = T::deserialize(&mut *self)?;
        match self.input.len() {
            0 => Ok(value),
            extra => Err(Cause::Trailing(extra).into()),
        }
    }

    #[inline]
    fn scalar<T: Deserialize<'de>>(&mut self) -> Decoded<T> {
        let (value, rest) = postcard::take_from_bytes(self.input).map_err(|error| match error {
            postcard::Error::DeserializeUnexpectedEnd => Cause::Truncated,
            _ => Cause::Invalid(type_name::<T>()),
        })?;
        self.input = rest;
        Ok(value)
    }

    #[inline]
    fn charge(&mut self, bytes: u64) -> Decoded<()> {
        self.memory_left = self.memory_left.checked_sub(bytes).ok_or(Cause::Expansion)?;
        Ok(())
    }

    /// A value that is larger than its slot must be going into a box.
    #[inline]
    fn charge_if_boxed<T>(&mut self) -> Decoded<()> {
        if size_of::<T>() > self.slot_bytes {
            self.charge(size_of::<T>() as u64)?;
        }
        self.slot_bytes = size_of::<T>();
        Ok(())
    }

    #[inline]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Decoded<T>) -> Decoded<T> {
        if self.depth == MAX_DEPTH {
            return Err(Cause::TooDeep.into());
        }
        self.charge_if_boxed::<T>()?;
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    #[inline]
    fn member<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<S::Value> {
        self.slot_bytes = size_of::<S::Value>();
        seed.deserialize(self).map_err(|error| error.within(type_name::<S::Value>()))
    }

    #[inline]
    fn collection(&mut self) -> Decoded<Members<'_, 'de>> {
        let len = usize::try_from(self.scalar::<u64>()?).map_err(|_| Cause::Expansion)?;
        Ok(Members { decoder: self, left: len, unpaid_items: len, unpaid_values: len })
    }
}

macro_rules! scalars {
    ($($method:ident $visit:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
            visitor.$visit(self.scalar()?)
        }
    )*};
}

macro_rules! unsupported {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Decoded<V::Value> {
            Err(Cause::NotSelfDescribing.into())
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Decoder<'de> {
    type Error = DecodeError;

    scalars! {
        deserialize_u8 visit_u8 deserialize_u16 visit_u16 deserialize_u32 visit_u32 deserialize_u64 visit_u64
        deserialize_i8 visit_i8 deserialize_i16 visit_i16 deserialize_i32 visit_i32 deserialize_i64 visit_i64
        deserialize_u128 visit_u128 deserialize_i128 visit_i128 deserialize_f32 visit_f32 deserialize_f64 visit_f64
        deserialize_bool visit_bool deserialize_char visit_char
        deserialize_str visit_borrowed_str deserialize_string visit_borrowed_str
        deserialize_bytes visit_borrowed_bytes deserialize_byte_buf visit_borrowed_bytes
    }
    unsupported!(deserialize_any deserialize_identifier deserialize_ignored_any);

    #[inline]
    fn is_human_readable(&self) -> bool {
        false
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        self.charge_if_boxed::<V::Value>()?;
        match self.scalar::<u8>()? {
            0 => visitor.visit_none(),
            1 => self.nested(|decoder| visitor.visit_some(decoder)),
            _ => Err(Cause::Invalid("Option").into()),
        }
    }

    #[inline]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Decoded<V::Value> {
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Decoded<V::Value> {
        self.nested(|decoder| visitor.visit_newtype_struct(decoder))
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        self.nested(|decoder| visitor.visit_seq(decoder.collection()?))
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        self.nested(|decoder| visitor.visit_map(decoder.collection()?))
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Decoded<V::Value> {
        self.nested(|decoder| {
            visitor.visit_seq(Members { decoder, left: len, unpaid_items: 0, unpaid_values: 0 })
        })
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Decoded<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &[&str],
        visitor: V,
    ) -> Decoded<V::Value> {
        if let Some(bits) = &mut self.fields {
            fields.iter().for_each(|field| *bits |= name_bit(field));
        }
        self.deserialize_tuple(fields.len(), visitor)
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Decoded<V::Value> {
        self.charge_if_boxed::<V::Value>()?;
        visitor.visit_enum(self)
    }
}

impl<'de> de::EnumAccess<'de> for &mut Decoder<'de> {
    type Error = DecodeError;
    type Variant = Self;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Decoded<(S::Value, Self)> {
        Ok((seed.deserialize(U32Deserializer::<DecodeError>::new(self.scalar()?))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Decoder<'de> {
    type Error = DecodeError;

    #[inline]
    fn unit_variant(self) -> Decoded<()> {
        Ok(())
    }

    #[inline]
    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Decoded<S::Value> {
        self.nested(|decoder| decoder.member(seed))
    }

    #[inline]
    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Decoded<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    #[inline]
    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Decoded<V::Value> {
        self.deserialize_struct("", fields, visitor)
    }
}

/// The members of a struct or collection. A collection pays for all at its first, so a false length fails at once.
struct Members<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    left: usize,
    unpaid_items: usize,
    unpaid_values: usize,
}

#[inline]
fn pay<T>(decoder: &mut Decoder, unpaid: &mut usize) -> Decoded<()> {
    match std::mem::take(unpaid) {
        0 => Ok(()),
        count => {
            decoder.charge((count as u64).saturating_mul(MIN_ITEM_BYTES.max(size_of::<T>() as u64)))
        }
    }
}

impl<'de> de::SeqAccess<'de> for Members<'_, 'de> {
    type Error = DecodeError;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        pay::<S::Value>(self.decoder, &mut self.unpaid_items)?;
        self.decoder.member(seed).map(Some)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.left.min(self.decoder.input.len()))
    }
}

impl<'de> de::MapAccess<'de> for Members<'_, 'de> {
    type Error = DecodeError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<Option<S::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<S::Value> {
        pay::<S::Value>(self.decoder, &mut self.unpaid_values)?;
        self.decoder.member(seed)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        de::SeqAccess::size_hint(self)
    }
}
