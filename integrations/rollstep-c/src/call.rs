//! What every call from C passes through, so that it can neither unwind nor re-enter.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use crate::RollstepResult::{self, *};
use crate::error::{Failure, Result};
use crate::memory::c_string;

thread_local! {
    static IS_IN_CALL: Cell<bool> = const { Cell::new(false) };
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The cause of this thread's last error, as a line of UTF-8. It is never null, and lasts until
/// this thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_last_error() -> *const c_char {
    // A C++ destructor may call in when the thread's own variables are gone.
    LAST_ERROR.try_with(|text| text.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn rollstep_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// What a call's body may give: nothing, or whether there was a further item.
pub(crate) trait Success {
    fn code(self) -> RollstepResult;
}

impl Success for () {
    fn code(self) -> RollstepResult {
        RollstepOk
    }
}

impl Success for bool {
    fn code(self) -> RollstepResult {
        if self { RollstepOk } else { RollstepNoMore }
    }
}

/// Runs the body of a function that a callback must not call.
pub(crate) fn call<S: Success>(body: impl FnOnce() -> Result<S>) -> RollstepResult {
    let is_nested = IS_IN_CALL.replace(true);
    let code = report(|| match is_nested {
        true => Err(RollstepErrorBusy.because("this function can't be called inside a callback")),
        false => body(),
    });
    IS_IN_CALL.set(is_nested);
    code
}

/// Runs the body of any function, and keeps the message if it fails.
pub(crate) fn report<S: Success>(body: impl FnOnce() -> Result<S>) -> RollstepResult {
    catch(body).flatten().map_or_else(
        |failure| {
            let _ = LAST_ERROR.try_with(|text| text.replace(c_string(&failure.message)));
            failure.code
        },
        S::code,
    )
}

/// Leaves the engine from a callback that has failed, with nothing printed. The engine takes saving
/// and loading for infallible, and would go on to send a wrong state to others.
pub(crate) fn abandon(failure: Failure) -> ! {
    panic::resume_unwind(Box::new(failure))
}

fn catch<T>(body: impl FnOnce() -> T) -> Result<T> {
    // `Handle::with` drops whatever an unwinding body may have left half changed.
    panic::catch_unwind(AssertUnwindSafe(body)).map_err(|payload| describe(&*payload))
}

fn describe(payload: &(dyn Any + Send)) -> Failure {
    payload.downcast_ref::<Failure>().cloned().unwrap_or_else(|| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        RollstepErrorPanic.because(format_args!("Rollstep panicked: {text}"))
    })
}

/// What C holds a pointer to: a value, or why that had to be dropped.
pub(crate) struct Handle<T>(Mutex<Result<T>>);

impl<T> Handle<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new(Ok(value)))
    }

    pub(crate) fn with<S>(&self, body: impl FnOnce(&mut T) -> Result<S>) -> Result<S> {
        let busy = |_| RollstepErrorBusy.because("another thread is using this handle");
        let mut slot = self.0.try_lock().map_err(busy)?;
        let value = slot.as_mut().map_err(|failure| failure.clone())?;
        catch(|| body(value)).unwrap_or_else(|failure| {
            let broken = std::mem::replace(&mut *slot, Err(failure.clone()));
            // It says goodbye if it still can. The first failure is the one to report.
            let _ = catch(|| drop(broken));
            Err(failure)
        })
    }

    pub(crate) fn check_is_idle(&self) -> Result {
        match self.with(|_| Ok(())) {
            Err(failure) if failure.code == RollstepErrorBusy => Err(failure),
            _ => Ok(()),
        }
    }
}

// No call from C is known to panic, so the C tests can't show this.
#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn a_panic_becomes_a_lasting_error_and_drops_the_value() {
        let value = Arc::new(());
        let handle = Handle::new(value.clone());
        let code = call(|| handle.with(|_| -> Result { panic!("tick {} is \0odd", 7) }));
        assert_eq!((code, Arc::strong_count(&value)), (RollstepErrorPanic, 1));

        assert_eq!(call(|| handle.with(|_| Ok(()))), RollstepErrorPanic);
        assert_eq!(LAST_ERROR.take().to_str(), Ok("Rollstep panicked: tick 7 is  odd"));
        assert_eq!(call(|| handle.check_is_idle()), RollstepOk);
    }
}
