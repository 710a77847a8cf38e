//! Reads and writes the caller's memory, once all that can be checked is.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::ops::RangeInclusive;
use std::ptr::{self, NonNull};
use std::slice;

use crate::RollstepResult::*;
use crate::error::Result;

/// Anything larger is a `struct_size` that was never set.
const MAX_STRUCT_SIZE: usize = 4096;

/// A struct to which later releases may add fields.
///
/// # Safety
/// It is `repr(C)` and begins with `struct_size: usize`. If C fills it, any bytes are a value of it.
pub(crate) unsafe trait Growable: Copy {
    const NAME: &str;
    /// Its size in the release that first had it.
    const FIRST_SIZE: usize;
}

/// Implements [`Growable`]. `$last` is the last field of the struct's first release, for good.
macro_rules! growable {
    ($name:ident, $last:ident: $type:ty) => {
        // SAFETY: these structs hold numbers, raw pointers and optional callbacks. Only those that
        // Rollstep fills have enums.
        unsafe impl $crate::memory::Growable for $name {
            const NAME: &str = stringify!($name);
            const FIRST_SIZE: usize = std::mem::offset_of!($name, $last) + size_of::<$type>();
        }
    };
}
pub(crate) use growable;

pub(crate) fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| RollstepErrorNull.because(format_args!("{name} is null")))
}

pub(crate) fn check_size(size: usize, sizes: RangeInclusive<usize>, name: &str) -> Result {
    let (least, most) = (sizes.start(), sizes.end());
    let allowed = match sizes.contains(&size) {
        true => return Ok(()),
        false if least == most => least.to_string(),
        false => format!("from {least} to {most}"),
    };
    Err(RollstepErrorSize.because(format_args!("{name} has {size} bytes, but must have {allowed}")))
}

unsafe fn struct_size<T: Growable>(pointer: *const T) -> Result<usize> {
    // SAFETY: the pointer is null or points to a struct, which begins with its size.
    let size = *required(unsafe { pointer.cast::<usize>().as_ref() }, T::NAME)?;
    if (T::FIRST_SIZE..=MAX_STRUCT_SIZE).contains(&size) && size % size_of::<usize>() == 0 {
        return Ok(size);
    }
    Err(RollstepErrorSize.because(format_args!(
        "{0}'s struct_size is {size}; start from ROLLSTEP_INIT({0})",
        T::NAME
    )))
}

/// Copies a struct of any release. Fields that it lacks are zero, which means their default.
pub(crate) unsafe fn read<T: Growable>(pointer: *const T) -> Result<T> {
    // SAFETY: the caller's struct is as long as it says.
    let bytes = unsafe { slice::from_raw_parts(pointer.cast::<u8>(), struct_size(pointer)?) };
    let (known, unknown) = bytes.split_at(bytes.len().min(size_of::<T>()));
    if unknown.iter().any(|&byte| byte != 0) {
        let message = format!("{} sets a field that this older library does not have", T::NAME);
        return Err(RollstepErrorSize.because(message));
    }
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: `known` fits into a `T`, and any bytes are one.
    unsafe {
        ptr::copy_nonoverlapping(known.as_ptr(), value.as_mut_ptr().cast(), known.len());
        Ok(value.assume_init())
    }
}

/// Fills a struct of any release, if `make` has a value. That runs only if the struct will do, so
/// nothing is taken from a queue and then lost.
pub(crate) unsafe fn fill<T: Growable>(
    pointer: *mut T,
    make: impl FnOnce() -> Option<T>,
) -> Result<bool> {
    // SAFETY: it has this function's contract.
    let size = unsafe { struct_size(pointer) }?;
    let Some(value) = make() else { return Ok(false) };
    // SAFETY: the caller's struct has `size` bytes, and no more than that, or than a `T`, are copied.
    unsafe {
        pointer.cast::<u8>().write_bytes(0, size);
        pointer.cast::<u8>().copy_from((&raw const value).cast(), size.min(size_of::<T>()));
        pointer.cast::<usize>().write(size);
    }
    Ok(true)
}

/// No bytes at all may be at null.
pub(crate) unsafe fn bytes<'a>(
    data: *const c_void,
    size: usize,
    sizes: RangeInclusive<usize>,
    name: &str,
) -> Result<&'a [u8]> {
    check_size(size, sizes, name)?;
    if size == 0 {
        return Ok(&[]);
    }
    required(NonNull::new(data.cast_mut()), name)?;
    // SAFETY: the pointer is not null, so `size` bytes are there.
    Ok(unsafe { slice::from_raw_parts(data.cast(), size) })
}

pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    required(NonNull::new(pointer.cast_mut()), name)?;
    // SAFETY: the pointer is not null, so it points to a C string.
    let text = unsafe { CStr::from_ptr(pointer) };
    text.to_str().map_err(|_| RollstepErrorValue.because(format_args!("{name} is not UTF-8")))
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// Gives C a new handle, or null if `make` fails.
pub(crate) fn hand_out<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<T>,
) -> Result {
    let out = required(out, "the place for the handle")?.write(ptr::null_mut());
    *out = Box::into_raw(Box::new(make()?));
    Ok(())
}

/// Drops what [`hand_out`] made, unless `check` objects.
pub(crate) unsafe fn take_back<T>(handle: *mut T, check: impl FnOnce(&T) -> Result) -> Result {
    // SAFETY: the pointer is null or a live box, which nothing borrows once it is checked.
    unsafe {
        if let Some(value) = handle.as_ref() {
            check(value)?;
            drop(Box::from_raw(handle));
        }
    }
    Ok(())
}

// No struct has grown yet, so the C tests can't be older than the library.
#[cfg(test)]
mod tests {
    use super::*;

    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Grown {
        struct_size: usize,
        old: usize,
        new: usize,
    }
    growable!(Grown, old: usize);

    #[test]
    fn an_older_callers_struct_is_not_read_or_written_past_its_end() {
        let struct_size = 2 * size_of::<usize>();
        let mut theirs = Grown { struct_size, old: 1, new: 2 };
        // SAFETY: the struct is longer than it says.
        let (ours, _) = unsafe {
            (read(&theirs), fill(&mut theirs, || Some(Grown { struct_size: 0, old: 3, new: 4 })))
        };
        assert_eq!(ours.unwrap(), Grown { struct_size, old: 1, new: 0 });
        assert_eq!(theirs, Grown { struct_size, old: 3, new: 2 });
    }
}
