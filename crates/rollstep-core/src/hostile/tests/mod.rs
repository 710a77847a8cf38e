mod commands;
mod guest;
mod host;
mod links;
mod mesh;
mod people;
mod rewind;
mod views;

use std::sync::Arc;

use rollstep_determinism::Rng;

use super::table::{Table, id};
use crate::Settings;
use crate::link::message::Message;
use crate::wire::Op;

const CASES: u64 = 1500;
const MEGABYTE: u64 = 1 << 20;

fn each_topology(test: impl Fn(Settings)) {
    for settings in [Settings::server(3), Settings::mesh(3)] {
        println!("{:?}", settings.topology);
        test(settings);
    }
}

/// The most that all three machines together held beyond what they had before.
fn peak_memory(work: impl FnOnce()) -> u64 {
    allocation_counter::measure(work).bytes_max
}

fn entries(ops: &[Op<'_>]) -> Vec<u8> {
    let mut out = Vec::new();
    ops.iter().for_each(|op| op.write(&mut out));
    out
}

impl Table {
    fn upload(&mut self, from: usize, to: usize, announcement: Message, bytes: Arc<Vec<u8>>) {
        let now = self.now;
        if let Some(peer) = self.cx(from).peers.get_mut(id(to)) {
            peer.link.uploads.push(now, announcement, bytes);
        }
    }

    fn refused(&self, machine: usize) -> u64 {
        self[machine].engine.stats().refused
    }

    fn bytes_sent(&mut self, from: usize, to: usize) -> u64 {
        self.cx(from).peers.get(id(to)).unwrap().link.meter.sent.total
    }

    /// Does `lie` before each of `frames` frames. The friend's match must go on at full speed.
    #[track_caller]
    fn keep_lying(&mut self, frames: usize, mut lie: impl FnMut(&mut Self)) {
        let confirmed = |table: &Self| table[super::FRIEND].engine.confirmed_tick();
        let before = confirmed(self);
        for _ in 0..frames {
            lie(self);
            self.run(1);
        }
        let ticks = confirmed(self).since(before);
        assert!(ticks as usize + 4 >= frames * 9 / 10, "{ticks} ticks in {frames} frames");
    }
}

fn play_scripts(play: fn(&[u8]), most_memory: u64) {
    for seed in 0..CASES {
        let mut rng = Rng::new(seed);
        let script: Vec<u8> = (0..rng.range(0..800)).map(|_| rng.next_u32() as u8).collect();
        let memory = std::panic::catch_unwind(|| peak_memory(|| play(&script)));
        assert!(memory.as_ref().is_ok_and(|&it| it < most_memory), "seed {seed}: {memory:?}");
    }
}

#[test]
fn whatever_a_guest_sends_the_others_end_in_agreement() {
    play_scripts(super::lying_guest, 4 * MEGABYTE);
}

#[test]
fn whatever_a_host_sends_its_guests_neither_panic_nor_hang_nor_grow() {
    play_scripts(super::lying_host, 24 * MEGABYTE);
}
