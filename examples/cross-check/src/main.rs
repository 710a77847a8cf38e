//! The command, on a platform with an operating system and on WebAssembly, where `run.mjs` drives it.

#[cfg(target_family = "wasm")]
mod exports;

use std::io::{self, Read, Write};
use std::process::ExitCode;

fn main() -> ExitCode {
    let input = || {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    };
    let command = std::env::args().nth(1).unwrap_or_default();
    match cross_check::run(&command, input).and_then(|out| Ok(io::stdout().write_all(&out)?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
