//! The system's allocator, with a count and a peak.
//!
//! The counting allocators of other crates cost several percent of the rivals' time, and Rollstep
//! none. This one adds a few instructions.

#![expect(unsafe_code, reason = "an allocator can't be written without it")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static COUNT: Cell<u64> = const { Cell::new(0) };
    static BYTES: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
}

/// How often this thread has allocated or reallocated.
pub(crate) fn count() -> u64 {
    COUNT.get()
}

/// The most bytes that this thread has held since [`restart_peak`].
pub(crate) fn peak() -> isize {
    PEAK.get()
}

/// Returns the bytes that this thread holds now.
pub(crate) fn restart_peak() -> isize {
    PEAK.set(BYTES.get());
    peak()
}

fn on_allocation(added: isize) {
    COUNT.set(count() + 1);
    BYTES.set(BYTES.get() + added);
    PEAK.set(peak().max(BYTES.get()));
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to `System` as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        on_allocation(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        on_allocation(layout.size() as isize);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        on_allocation(size as isize - layout.size() as isize);
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get() - layout.size() as isize);
        unsafe { System.dealloc(block, layout) }
    }
}
