//! A machine that runs Rollstep, with its default settings unless it saves sparsely.

use std::hint::black_box;
use std::io;
use std::time::{Duration, Instant};

use rollstep::transport::Transport;
use rollstep::{Event, Mode, Options, Session, Settings, Status};

use super::{Machine, Port, Setup, Workload};

impl Transport for Port {
    type Address = u8;

    fn send(&mut self, to: &u8, datagram: &[u8]) -> io::Result<()> {
        self.send_with(*to, |bytes| bytes.extend_from_slice(datagram));
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(u8, usize)>> {
        Ok(self.receive_with(|bytes| {
            buffer[..bytes.len()].copy_from_slice(bytes);
            bytes.len()
        }))
    }
}

/// As often as the others run again, with their window of 8 ticks and 4 on the link.
const SAVE_INTERVAL: u32 = 4;

struct OnRollstep<W: Workload> {
    session: Session<W::Game, Port>,
    world: W::Game,
    workload: W,
}

pub(super) fn machine<W: Workload>(port: Port, workload: W, setup: Setup) -> Box<dyn Machine> {
    let options = Options::new().seed([port.address; 32]);
    let options = if setup.is_encrypted { options } else { options.unencrypted() };
    let settings = match setup.lockstep {
        Some(delay) => Settings::mesh(setup.players).mode(Mode::Lockstep).fixed_delay(delay),
        None => Settings::mesh(setup.players),
    };
    let settings = match setup.sparse {
        Some(interval) => settings.save_interval(SAVE_INTERVAL).hash_interval(interval),
        None => settings,
    };
    let session = match port.address {
        0 => Session::host_with(port, settings, options),
        _ => Session::join_with(port, 0, options),
    };
    Box::new(OnRollstep { session: session.unwrap(), world: workload.world(), workload })
}

impl<W: Workload> Machine for OnRollstep<W> {
    fn connect(&mut self, now: Duration) -> bool {
        self.frame(now);
        self.session.status() == Status::Playing
    }

    fn request_repair(&mut self) {
        self.session.request_repair();
    }

    fn repairs(&self) -> u64 {
        self.session.stats().repairs
    }

    fn frame(&mut self, now: Duration) -> u64 {
        for me in self.session.local_players() {
            let input = self.workload.input(me.index(), self.session.input_tick().get());
            self.session.set_input(me, input).unwrap();
        }
        // `update` would read the clock, and the others pay for that too.
        black_box(Instant::now());
        self.session.update_at(now, &mut self.world, ()).unwrap();
        for event in self.session.events() {
            assert!(!matches!(event, Event::Desync { .. }), "Desync");
            assert!(!matches!(event, Event::Left { .. }), "{event:?}");
        }
        self.session.tick().get()
    }
}
