use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// Notices SIGTERM and Ctrl-C, so that the process can [`shut_down`](crate::Server::shut_down)
/// instead of dying.
#[derive(Clone, Debug)]
pub struct Termination(Arc<AtomicBool>);

impl Termination {
    /// Takes over both signals for the rest of the process's life. Once either has come, Ctrl-C
    /// ends the process at once.
    pub fn watch() -> io::Result<Self> {
        let is_requested = Arc::new(AtomicBool::new(false));
        // Handlers run in this order, so the first Ctrl-C finds the flag unset.
        flag::register_conditional_default(SIGINT, is_requested.clone())?;
        flag::register(SIGINT, is_requested.clone())?;
        flag::register(SIGTERM, is_requested.clone())?;
        Ok(Self(is_requested))
    }

    /// Whether one of the signals has come.
    pub fn is_requested(&self) -> bool {
        self.0.load(SeqCst)
    }

    /// Sleeps until one has.
    pub fn wait(&self) {
        while !self.is_requested() {
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}
