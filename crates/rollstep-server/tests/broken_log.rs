//! A log subscriber that panics. Alone in its process, because all threads share one.

#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "server/support.rs"]
mod support;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use rollstep::{Settings, Tick};
use rollstep_server::{Config, Ending};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use self::support::*;

/// Which of its methods panics.
static BROKEN: [AtomicBool; 5] = [const { AtomicBool::new(false) }; 5];

struct Brittle;

fn call(method: usize) {
    assert!(!BROKEN[method].load(SeqCst) || std::thread::panicking(), "the log is broken");
}

impl Subscriber for Brittle {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("rollstep_server")
    }

    fn event(&self, _: &Event<'_>) {
        call(0);
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        call(1);
        Id::from_u64(1)
    }

    fn enter(&self, _: &Id) {
        call(2);
    }

    fn exit(&self, _: &Id) {
        call(3);
    }

    fn try_close(&self, _: Id) -> bool {
        call(4);
        false
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}
}

#[test]
fn the_threads_outlive_a_panic_in_any_call_of_the_subscriber() {
    tracing::subscriber::set_global_default(Brittle).unwrap();
    let config = Config::new().spare_workers(0).slow_limit(Duration::from_millis(500));
    let server = server(config);
    let unattended = Settings::server(1).start_with(0);
    for is_broken in &BROKEN {
        is_broken.store(true, SeqCst);
        let played = open(&server, "", Settings::server(1).last_tick(Tick::new(3)));
        let mut clients = [Client::join(&server, "")];
        play_to_the_end(&mut clients);
        assert_agreement(&played, &clients);

        // The porter logs this one.
        let hung = open(&server, "", unattended.clone());
        hung.trouble.hangs.store(true, SeqCst);
        assert_eq!(hung.ending(), Ending::TooSlow);
        hung.trouble.hangs.store(false, SeqCst);
        wait_until(|| Arc::strong_count(&hung.trouble) == 1 && server.is_healthy());
        is_broken.store(false, SeqCst);
    }
}
