use serde::ser::{self, Serialize, Serializer};

use super::Scale;
use crate::error::{Cause, EncodeError, MAX_DEPTH};

type Done = Result<(), EncodeError>;
type Opened<'a> = Result<Writer<'a>, EncodeError>;

pub(super) struct Writer<'a> {
    pub(super) words: &'a mut Vec<u64>,
    pub(super) scale: Scale,
    pub(super) depth: usize,
}

impl<'a> Writer<'a> {
    /// Writes what comes before the members, and goes one level down.
    #[inline]
    fn open(self, prefix: Option<u64>) -> Opened<'a> {
        if self.depth == MAX_DEPTH {
            return Err(Cause::TooDeep.into());
        }
        self.words.extend(prefix);
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

macro_rules! integers {
    ($($method:ident $integer:ty)*) => {$(
        #[inline]
        fn $method(self, value: $integer) -> Done {
            self.words.push(value as u64);
            Ok(())
        }
    )*};
}

impl<'a> Serializer for Writer<'a> {
    type Ok = ();
    type Error = EncodeError;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    integers!(serialize_u8 u8 serialize_u16 u16 serialize_u32 u32 serialize_u64 u64);
    integers!(serialize_i8 i8 serialize_i16 i16 serialize_i32 i32 serialize_i64 i64);
    integers!(serialize_bool bool serialize_char char);

    fn is_human_readable(&self) -> bool {
        false
    }

    fn serialize_u128(self, value: u128) -> Done {
        (value as u64, (value >> 64) as u64).serialize(self)
    }

    fn serialize_i128(self, value: i128) -> Done {
        self.serialize_u128(value as u128)
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Done {
        let word = self.scale.count(value.into()).unwrap_or(value.to_bits().into());
        self.serialize_u64(word)
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Done {
        let word = self.scale.count(value).unwrap_or(value.to_bits());
        self.serialize_u64(word)
    }

    fn serialize_str(self, value: &str) -> Done {
        self.serialize_bytes(value.as_bytes())
    }

    fn serialize_bytes(self, value: &[u8]) -> Done {
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        self.words.push(value.len() as u64);
        self.words.extend(value.chunks(8).map(word));
        Ok(())
    }

    #[inline]
    fn serialize_none(self) -> Done {
        self.serialize_bool(false)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        value.serialize(self.open(Some(1))?)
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
        value.serialize(Self { scale: self.scale.within_newtype(name), ..self }.open(None)?)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        variant: u32,
        _: &str,
        value: &T,
    ) -> Done {
        value.serialize(self.open(Some(variant.into()))?)
    }

    #[inline]
    fn serialize_seq(self, len: Option<usize>) -> Opened<'a> {
        self.open(Some(len.ok_or(Cause::UnknownLength)? as u64))
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Opened<'a> {
        self.open(None)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &str, _: usize) -> Opened<'a> {
        self.open(None)
    }

    #[inline]
    fn serialize_tuple_variant(self, _: &str, variant: u32, _: &str, _: usize) -> Opened<'a> {
        self.open(Some(variant.into()))
    }

    fn serialize_map(self, len: Option<usize>) -> Opened<'a> {
        self.serialize_seq(len)
    }

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Opened<'a> {
        self.open(None)
    }

    #[inline]
    fn serialize_struct_variant(self, _: &str, variant: u32, _: &str, _: usize) -> Opened<'a> {
        self.open(Some(variant.into()))
    }
}

macro_rules! members {
    ($($kind:ident $($method:ident($($name:ident)?))+;)*) => {$(
        impl ser::$kind for Writer<'_> {
            type Ok = ();
            type Error = EncodeError;

            $(
                #[inline]
                fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Done {
                    value.serialize(Writer { words: self.words, ..*self })
                }

                $(fn skip_field(&mut self, $name: &'static str) -> Done {
                    Err(Cause::SkippedField($name).into())
                })?
            )+

            #[inline]
            fn end(self) -> Done {
                Ok(())
            }
        }
    )*};
}
members! {
    SerializeSeq serialize_element();
    SerializeTuple serialize_element();
    SerializeTupleStruct serialize_field();
    SerializeTupleVariant serialize_field();
    SerializeMap serialize_key() serialize_value();
    SerializeStruct serialize_field(_name);
    SerializeStructVariant serialize_field(_name);
}
