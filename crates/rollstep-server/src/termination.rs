use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

/// Notices Ctrl-C and SIGTERM, so that the process can [`shut_down`](crate::Server::shut_down)
/// instead of dying.
///
/// Windows has no SIGTERM. There it notices Ctrl-C and Ctrl-Break, while closing the console or
/// `taskkill /f` leaves no time to drain.
#[derive(Clone, Debug)]
pub struct Termination(Arc<AtomicBool>);

impl Termination {
    /// Takes over both signals for the rest of the process's life. Once either has come, Ctrl-C
    /// ends the process at once.
    ///
    /// On Windows it fails if the program has set a handler with the `ctrlc` crate, which it uses.
    pub fn watch() -> io::Result<Self> {
        install_handlers().map(Self)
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

#[cfg(not(windows))]
fn install_handlers() -> io::Result<Arc<AtomicBool>> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    use signal_hook::flag;

    let is_requested = Arc::new(AtomicBool::new(false));
    // Handlers run in this order, so the first Ctrl-C finds the flag unset.
    flag::register_conditional_default(SIGINT, is_requested.clone())?;
    flag::register(SIGINT, is_requested.clone())?;
    flag::register(SIGTERM, is_requested.clone())?;
    Ok(is_requested)
}

/// A console handler, since the C runtime's signals, as `signal_hook` uses them, crash under Wine.
#[cfg(windows)]
fn install_handlers() -> io::Result<Arc<AtomicBool>> {
    /// The status of a process that Ctrl-C has ended.
    const STATUS_CONTROL_C_EXIT: i32 = 0xC000_013A_u32.cast_signed();
    /// A process has only one handler, so all watchers share its flag.
    static FLAG: parking_lot::Mutex<Option<Arc<AtomicBool>>> = parking_lot::Mutex::new(None);

    let mut flag = FLAG.lock();
    if let Some(is_requested) = &*flag {
        return Ok(is_requested.clone());
    }
    let is_requested = Arc::new(AtomicBool::new(false));
    let handlers = is_requested.clone();
    let handler = move || {
        if handlers.swap(true, SeqCst) {
            std::process::exit(STATUS_CONTROL_C_EXIT);
        }
    };
    ctrlc::set_handler(handler).map_err(io::Error::other)?;
    Ok(flag.insert(is_requested).clone())
}
