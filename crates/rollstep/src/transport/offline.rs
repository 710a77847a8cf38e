use std::io;

use super::Transport;

/// A transport without peers, for a match whose players are all on this machine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Offline;

impl Transport for Offline {
    type Address = ();

    fn send(&mut self, _to: &(), _datagram: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn receive(&mut self, _buffer: &mut [u8]) -> io::Result<Option<((), usize)>> {
        Ok(None)
    }
}
