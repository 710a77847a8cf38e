//! A link in memory between machines 0 and 1, with a round trip of six frames.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

const DELAY_FRAMES: u64 = 3;

#[derive(Default)]
struct State {
    frame: u64,
    /// For each receiver, the datagrams and the frames in which they arrive.
    queues: [VecDeque<(u64, Vec<u8>)>; 2],
}

#[derive(Clone, Default)]
pub struct Link(Arc<Mutex<State>>);

impl Link {
    pub fn next_frame(&self) {
        self.0.lock().unwrap().frame += 1;
    }

    pub fn end(&self, machine: usize) -> End {
        End { link: self.clone(), machine }
    }
}

pub struct End {
    link: Link,
    machine: usize,
}

impl End {
    pub fn put(&self, datagram: Vec<u8>) {
        let mut state = self.link.0.lock().unwrap();
        let arrival = state.frame + DELAY_FRAMES;
        state.queues[1 - self.machine].push_back((arrival, datagram));
    }

    /// The next datagram that has arrived, after its sender.
    pub fn take(&self) -> Option<(usize, Vec<u8>)> {
        let State { frame, queues } = &mut *self.link.0.lock().unwrap();
        let (_, datagram) = queues[self.machine].pop_front_if(|(arrival, _)| arrival <= frame)?;
        Some((1 - self.machine, datagram))
    }
}
