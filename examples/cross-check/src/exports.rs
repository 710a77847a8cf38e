//! What `run.mjs` calls. Bytes cross one at a time, through a queue, so that no pointer has to.

#![allow(unsafe_code, reason = "an export needs `no_mangle`")]

use std::cell::RefCell;
use std::collections::VecDeque;

thread_local! {
    static QUEUE: RefCell<VecDeque<u8>> = RefCell::default();
}

#[unsafe(no_mangle)]
extern "C" fn push_byte(byte: u8) {
    QUEUE.with_borrow_mut(|queue| queue.push_back(byte));
}

/// The next byte, or -1.
#[unsafe(no_mangle)]
extern "C" fn pop_byte() -> i32 {
    QUEUE.with_borrow_mut(VecDeque::pop_front).map_or(-1, i32::from)
}

/// Takes a command and then its input from the queue, and leaves the output or the error there.
#[unsafe(no_mangle)]
extern "C" fn run_command(command_length: usize) -> bool {
    let mut command = Vec::from(QUEUE.take());
    let input = command.split_off(command_length);
    let result = cross_check::run(&String::from_utf8_lossy(&command), || Ok(input));
    let is_ok = result.is_ok();
    QUEUE.set(result.unwrap_or_else(|error| format!("{error}\n").into_bytes()).into());
    is_ok
}
