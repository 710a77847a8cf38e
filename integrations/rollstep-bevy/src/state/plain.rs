//! A quick hash for the many small values of a column.
//!
//! The state hash buffers its bytes, and setting that up would be most of a frame's cost. So values
//! of nothing but numbers, as most components are, go through one word. Others get the state hash.
//! Replays store the result, so it must not change.

use std::fmt::Error;

use serde::ser::{self, Impossible, Serialize, Serializer};

pub(super) fn hash(seed: u64, value: &impl Serialize) -> u64 {
    let mut word = Word(seed);
    if value.serialize(&mut word).is_err() {
        return rollstep::determinism::hash(&(seed, value));
    }
    // Sums of these must not cancel out, even for a value without numbers.
    _ = (word.add(0), word.add(0));
    word.0
}

struct Word(u64);

type Done = Result<(), Error>;
type Refused = Impossible<(), Error>;

impl Word {
    #[inline]
    fn add(&mut self, number: u64) -> Done {
        // Each step is one to one, so a single wrong number always shows.
        let product = (self.0 ^ number).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.0 = product ^ product >> 29;
        Ok(())
    }
}

macro_rules! methods {
    ($word:ident; $($name:ident($($argument:tt: $type:ty),*) -> $output:ty = $body:expr;)*) => {$(
        #[inline]
        fn $name(self, $($argument: $type),*) -> Result<$output, Error> {
            let $word = self;
            _ = &$word;
            $body
        }
    )*};
}

impl Serializer for &mut Word {
    type Ok = ();
    type Error = Error;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeStruct = Self;
    type SerializeSeq = Refused;
    type SerializeMap = Refused;
    type SerializeTupleVariant = Refused;
    type SerializeStructVariant = Refused;

    methods! { word;
        serialize_bool(it: bool) -> () = word.add(it.into());
        serialize_char(it: char) -> () = word.add(it.into());
        serialize_u8(it: u8) -> () = word.add(it.into());
        serialize_u16(it: u16) -> () = word.add(it.into());
        serialize_u32(it: u32) -> () = word.add(it.into());
        serialize_u64(it: u64) -> () = word.add(it);
        serialize_i8(it: i8) -> () = word.add(it as u64);
        serialize_i16(it: i16) -> () = word.add(it as u64);
        serialize_i32(it: i32) -> () = word.add(it as u64);
        serialize_i64(it: i64) -> () = word.add(it as u64);
        // The bits of a NaN differ between processors.
        serialize_f32(it: f32) -> () = if it.is_nan() { Err(Error) } else { word.add(it.to_bits().into()) };
        serialize_f64(it: f64) -> () = if it.is_nan() { Err(Error) } else { word.add(it.to_bits()) };
        serialize_none() -> () = word.add(0);
        serialize_unit() -> () = Ok(());
        serialize_unit_struct(_: &str) -> () = Ok(());
        serialize_unit_variant(_: &str, variant: u32, _: &str) -> () = word.add(variant.into());
        serialize_tuple(_: usize) -> Self = Ok(word);
        serialize_tuple_struct(_: &str, _: usize) -> Self = Ok(word);
        serialize_struct(_: &str, _: usize) -> Self = Ok(word);
        serialize_str(_: &str) -> () = Err(Error);
        serialize_bytes(_: &[u8]) -> () = Err(Error);
        serialize_seq(_: Option<usize>) -> Refused = Err(Error);
        serialize_map(_: Option<usize>) -> Refused = Err(Error);
        serialize_tuple_variant(_: &str, _: u32, _: &str, _: usize) -> Refused = Err(Error);
        serialize_struct_variant(_: &str, _: u32, _: &str, _: usize) -> Refused = Err(Error);
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        self.add(1).and_then(|()| value.serialize(self))
    }

    /// The attributes of `determinism::field` are newtypes with such names.
    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Done {
        if name.starts_with("Rollstep") { Err(Error) } else { value.serialize(self) }
    }

    fn serialize_newtype_variant<T>(self, _: &str, variant: u32, _: &str, value: &T) -> Done
    where
        T: Serialize + ?Sized,
    {
        self.add(variant.into()).and_then(|()| value.serialize(self))
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! members {
    ($($kind:ident::$method:ident($($name:ty)?))*) => {$(
        impl ser::$kind for &mut Word {
            type Ok = ();
            type Error = Error;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Done {
                value.serialize(&mut **self)
            }

            fn end(self) -> Done {
                Ok(())
            }
        }
    )*};
}

members! {
    SerializeTuple::serialize_element()
    SerializeTupleStruct::serialize_field()
    SerializeStruct::serialize_field(&str)
}
