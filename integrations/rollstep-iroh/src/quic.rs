//! QUIC, set up to carry datagrams as plain UDP would.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use iroh::endpoint::{
    AckFrequencyConfig, Controller, ControllerFactory, QuicTransportConfig, VarInt,
};
use web_time::Instant;

/// What is left of the 1,200 bytes that every QUIC path carries.
pub(crate) const MAX_DATAGRAM: usize = 1150;
const BUFFER: usize = 512 << 10;
const WINDOW: u64 = 16 << 20;

pub(crate) fn config() -> QuicTransportConfig {
    // Nothing is resent, so acks only show that a path lives, and should not cost a packet each.
    let mut acks = AckFrequencyConfig::default();
    acks.ack_eliciting_threshold(VarInt::from_u32(32))
        .max_ack_delay(Some(Duration::from_millis(100)))
        .reordering_threshold(VarInt::from_u32(0));
    QuicTransportConfig::builder()
        .congestion_controller_factory(Arc::new(FixedWindow))
        .ack_frequency_config(Some(acks))
        // By default a dead path is kept for 15 s, which is longer than a session waits.
        .default_path_keep_alive_interval(Duration::from_millis(500))
        .default_path_max_idle_timeout(Duration::from_secs(2))
        .max_idle_timeout(Some(VarInt::from_u32(10_000).into()))
        .initial_rtt(Duration::from_millis(100))
        .mtu_discovery_config(None)
        .datagram_send_buffer_size(BUFFER)
        .datagram_receive_buffer_size(Some(BUFFER))
        .max_concurrent_bidi_streams(VarInt::from_u32(0))
        .max_concurrent_uni_streams(VarInt::from_u32(0))
        .build()
}

/// Leaves congestion to the session. QUIC's own control would answer loss by queueing datagrams.
#[derive(Clone, Debug)]
struct FixedWindow;

impl ControllerFactory for FixedWindow {
    fn build(self: Arc<Self>, _: Instant, _: u16) -> Box<dyn Controller> {
        Box::new(Self)
    }
}

impl Controller for FixedWindow {
    fn on_congestion_event(&mut self, _: Instant, _: Instant, _: bool, _: bool, _: u64, _: u64) {}

    fn on_mtu_update(&mut self, _: u16) {}

    fn window(&self) -> u64 {
        WINDOW
    }

    fn initial_window(&self) -> u64 {
        WINDOW
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self)
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
