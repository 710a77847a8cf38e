//! The arena in a page. `play.rs` is the netcode, and is as it would be in a native game.
#![cfg(target_family = "wasm")]

mod dom;
mod draw;
mod keys;
mod page;
mod play;

/// Runs when the page has loaded the module.
#[wasm_bindgen::prelude::wasm_bindgen(start)]
pub fn start() {
    std::panic::set_hook(Box::new(|panic| dom::set_text("error", &panic.to_string())));
    page::start();
}
