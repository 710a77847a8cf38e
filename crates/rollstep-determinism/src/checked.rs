//! Encoding that proves that the bytes will be read as they were meant.
//!
//! Serde's two directions are separate code, and postcard has no names that would show them to disagree. So the value
//! is read back.

use std::any::type_name;
use std::iter;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::decode::fields_read;
use crate::encode::encode_into;
use crate::error::{Cause, EncodeError};
use crate::hash::hash_marked;
use crate::marks::Marks;
use crate::output::{Compare, Fill, Names, Size};
use crate::type_names::shorten;
use crate::{decode, diff, hash};

/// How often a value that has changed is sent again, to see whether it goes on changing.
const SETTLING_TRIPS: usize = 2;

/// Encodes a value as postcard, and makes sure that [`decode`] gives it back. Sessions send all of a game's types this
/// way.
///
/// `B` is the buffer, such as a `Vec<u8>`. With a `SmallVec`, a value that has nothing on the heap allocates nothing.
/// Hash maps and sets are sorted, and every other collection keeps its order.
///
/// A `Deserialize` may clamp, round or normalise, as long as it then leaves its own result alone.
///
/// ```
/// use rollstep_determinism::encode_checked;
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// enum Action { Walk, #[serde(skip)] Debug, Jump, Fire }
///
/// let error = encode_checked::<_, Vec<u8>>(&Action::Jump).unwrap_err();
/// assert!(error.to_string().starts_with("`Action` changes when it is read back: Jump becomes Fire"));
/// ```
///
/// # Errors
/// If the value does not encode, does not decode, or comes back as another. The message names the type and the likely
/// serde attribute.
#[inline]
pub fn encode_checked<T, B>(value: &T) -> Result<B, EncodeError>
where
    T: Serialize + DeserializeOwned,
    B: FromIterator<u8> + AsMut<[u8]>,
{
    let check = || {
        let (mut bytes, copy) = round_trip::<T, B>(value)?;
        if encode_into(&copy, Compare(Some(bytes.as_mut())))?.0 != Some(&[]) {
            judge_change::<T, B>(value, bytes.as_mut(), copy)?;
        }
        Ok(bytes)
    };
    check().map_err(|error: EncodeError| error.of(shorten(type_name::<T>())))
}

#[inline]
fn round_trip<T, B>(value: &T) -> Result<(B, T), EncodeError>
where
    T: Serialize + DeserializeOwned,
    B: FromIterator<u8> + AsMut<[u8]>,
{
    let mut bytes: B = iter::repeat_n(0, encode_into(value, Size(0))?.0).collect();
    if !matches!(encode_into(value, Fill(Some(bytes.as_mut())))?.0, Some([])) {
        return Err(Cause::Unsteady.into());
    }
    let copy = decode(bytes.as_mut()).map_err(Cause::Unreadable)?;
    Ok((bytes, copy))
}

/// A type that tidies its value comes to rest, and one that misreads it goes on changing.
#[cold]
fn judge_change<T, B>(value: &T, bytes: &[u8], copy: T) -> Result<(), EncodeError>
where
    T: Serialize + DeserializeOwned,
    B: FromIterator<u8> + AsMut<[u8]>,
{
    let sent = encode_into(value, Names::default())?;
    // A variant that falls to #[serde(other)] comes to rest too, and so does a field that lands in another.
    let is_other_variant = sent.variants != encode_into(&copy, Names::default())?.variants;
    let is_tidied = || {
        sent.fields & !fields_read::<T>(bytes) == 0 && comes_to_rest::<T, B>(&copy, SETTLING_TRIPS)
    };
    if !is_other_variant && (hash(value) == hash(&copy) || is_tidied()) {
        return Ok(());
    }
    let change = diff(value, &copy, 1).pop().map_or("an unhashed field".to_owned(), |it| {
        let place = if it.path().is_empty() { String::new() } else { format!(" at {}", it.path()) };
        format!("{} becomes {}{place}", it.left(), it.right())
    });
    Err(if is_other_variant { Cause::OtherVariant(change) } else { Cause::Changed(change) }.into())
}

fn comes_to_rest<T, B>(value: &T, trips: usize) -> bool
where
    T: Serialize + DeserializeOwned,
    B: FromIterator<u8> + AsMut<[u8]>,
{
    let rough = |value| hash_marked::<T>(value, Marks::ROUGH);
    let Ok((_, copy)) = round_trip::<T, B>(value) else { return false };
    rough(value) == rough(&copy) || trips > 1 && comes_to_rest::<T, B>(&copy, trips - 1)
}
