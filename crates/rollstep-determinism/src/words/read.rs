use serde::de::value::U32Deserializer;
use serde::de::{self, DeserializeSeed, Deserializer, Visitor};

use super::Scale;
use crate::error::{Cause, DecodeError, MAX_DEPTH};

type Decoded<T> = Result<T, DecodeError>;

pub(super) struct Reader<'a, 'de> {
    pub(super) words: &'a mut &'de [u64],
    pub(super) scale: Scale,
    pub(super) depth: usize,
}

impl<'a, 'de> Reader<'a, 'de> {
    #[inline]
    fn word(&mut self) -> Decoded<u64> {
        self.words.split_off_first().copied().ok_or_else(|| Cause::Truncated.into())
    }

    fn narrow<T: TryFrom<u64>>(&mut self, what: &'static str) -> Decoded<T> {
        Ok(self.word()?.try_into().map_err(|_| Cause::Invalid(what))?)
    }

    fn wide(&mut self) -> Decoded<u128> {
        Ok(u128::from(self.word()?) | u128::from(self.word()?) << 64)
    }

    fn flag(&mut self) -> Decoded<bool> {
        match self.word()? {
            word @ (0 | 1) => Ok(word == 1),
            _ => Err(Cause::Invalid("flag").into()),
        }
    }

    fn bytes(&mut self) -> Decoded<Vec<u8>> {
        let len: usize = self.narrow("length")?;
        let words = self.words.split_off(..len.div_ceil(8)).ok_or(Cause::Truncated)?;
        Ok(words.iter().flat_map(|word| word.to_le_bytes()).take(len).collect())
    }

    #[inline]
    fn deeper(self) -> Decoded<Self> {
        if self.depth == MAX_DEPTH {
            return Err(Cause::TooDeep.into());
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    /// Items that take no number would still take time, so there are never more than a byte counts.
    fn collection(mut self) -> Decoded<Members<'a, 'de>> {
        let left: usize = self.narrow("length")?;
        if left > self.words.len().max(u8::MAX.into()) {
            return Err(Cause::Truncated.into());
        }
        Ok(Members { reader: self.deeper()?, left })
    }

    fn reborrow(&mut self) -> Reader<'_, 'de> {
        Reader { words: self.words, ..*self }
    }
}

/// Serde's visitors check the range.
macro_rules! integers {
    ($visit:ident $wide:ty: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(mut self, visitor: V) -> Decoded<V::Value> {
            visitor.$visit(self.word()? as $wide)
        }
    )*};
}

macro_rules! methods {
    ($reader:ident $visitor:ident $($($method:ident($($argument:ident: $kind:ty),*))|+ => $body:expr;)*) => {$($(
        #[allow(unused_mut, unused_variables)]
        fn $method<V: Visitor<'de>>(self, $($argument: $kind,)* $visitor: V) -> Decoded<V::Value> {
            let mut $reader = self;
            $body
        }
    )+)*};
}

impl<'de> Deserializer<'de> for Reader<'_, 'de> {
    type Error = DecodeError;

    integers!(visit_u64 u64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    integers!(visit_i64 i64: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);

    methods! { it visitor
        deserialize_any() | deserialize_identifier() | deserialize_ignored_any() =>
            Err(Cause::NotSelfDescribing.into());
        deserialize_bool() => visitor.visit_bool(it.flag()?);
        deserialize_u128() => visitor.visit_u128(it.wide()?);
        deserialize_i128() => visitor.visit_i128(it.wide()? as i128);
        deserialize_f32() => {
            let word = it.word()?;
            visitor.visit_f32(it.scale.value(word).map_or(f32::from_bits(word as u32), |it| it as f32))
        };
        deserialize_f64() => {
            let word = it.word()?;
            visitor.visit_f64(it.scale.value(word).unwrap_or(f64::from_bits(word)))
        };
        deserialize_char() =>
            visitor.visit_char(char::from_u32(it.narrow("char")?).ok_or(Cause::Invalid("char"))?);
        deserialize_str() | deserialize_string() =>
            visitor.visit_string(String::from_utf8(it.bytes()?).map_err(|_| Cause::Invalid("string"))?);
        deserialize_bytes() | deserialize_byte_buf() => visitor.visit_byte_buf(it.bytes()?);
        deserialize_option() =>
            if it.flag()? { visitor.visit_some(it.deeper()?) } else { visitor.visit_none() };
        deserialize_unit() | deserialize_unit_struct(name: &'static str) => visitor.visit_unit();
        deserialize_newtype_struct(name: &'static str) =>
            visitor.visit_newtype_struct(Self { scale: it.scale.within_newtype(name), ..it }.deeper()?);
        deserialize_seq() => visitor.visit_seq(it.collection()?);
        deserialize_map() => visitor.visit_map(it.collection()?);
        deserialize_tuple(left: usize) | deserialize_tuple_struct(name: &'static str, left: usize) =>
            visitor.visit_seq(Members { reader: it.deeper()?, left });
        deserialize_struct(name: &'static str, fields: &'static [&'static str]) =>
            it.deserialize_tuple(fields.len(), visitor);
        deserialize_enum(name: &'static str, variants: &'static [&'static str]) => visitor.visit_enum(it);
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

struct Members<'a, 'de> {
    reader: Reader<'a, 'de>,
    left: usize,
}

impl<'de> de::SeqAccess<'de> for Members<'_, 'de> {
    type Error = DecodeError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(self.reader.reborrow()).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Members<'_, 'de> {
    type Error = DecodeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<Option<S::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<S::Value> {
        seed.deserialize(self.reader.reborrow())
    }
}

impl<'de> de::EnumAccess<'de> for Reader<'_, 'de> {
    type Error = DecodeError;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Decoded<(S::Value, Self)> {
        let index = U32Deserializer::<DecodeError>::new(self.narrow("variant")?);
        Ok((seed.deserialize(index)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Reader<'_, 'de> {
    type Error = DecodeError;

    fn unit_variant(self) -> Decoded<()> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Decoded<S::Value> {
        seed.deserialize(self.deeper()?)
    }

    methods! { it visitor
        tuple_variant(len: usize) => it.deserialize_tuple(len, visitor);
        struct_variant(fields: &'static [&'static str]) => it.deserialize_tuple(fields.len(), visitor);
    }
}
