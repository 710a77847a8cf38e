//! UDP or a game's own transport, behind one type.

use std::ffi::c_void;
use std::io;
use std::net::SocketAddr;

use rollstep::transport::{Conditioned, Conditions, MAX_DATAGRAM, Transport, Udp};
use serde::{Deserialize, Serialize};

use crate::RollstepResult::*;
use crate::error::Result;
use crate::memory::{self, growable, required};
use crate::settings::millis;

/// Carries datagrams, which it may lose, repeat or reorder. An address is any number that names a
/// machine, such as a platform's user id. Neither callback may block.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RollstepTransport {
    /// Set by `ROLLSTEP_INIT`.
    pub struct_size: usize,
    /// Passed to each callback.
    pub user: *mut c_void,
    /// Sends one datagram, or returns false if the transport is broken for good. An unknown address
    /// or a full queue is loss, and returns true.
    pub send: Option<
        unsafe extern "C" fn(user: *mut c_void, to: u64, data: *const c_void, size: usize) -> bool,
    >,
    /// Writes the next datagram and its sender, and returns its size: 0 if none is waiting, or -1 if
    /// the transport is broken for good. It skips datagrams that don't fit into `capacity`.
    pub receive: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            from: *mut u64,
            buffer: *mut c_void,
            capacity: usize,
        ) -> i32,
    >,
    /// The largest datagram that it carries, from 1,150 bytes up. Default: 1,200.
    pub max_datagram: usize,
    /// For a joiner: the host's address.
    pub host: u64,
}
growable!(RollstepTransport, host: u64);

/// The callbacks and their `user` must stay good for as long as the result lives.
pub(crate) unsafe fn read_transport(theirs: *const RollstepTransport) -> Result<RollstepTransport> {
    // SAFETY: the pointer is the caller's.
    let transport = unsafe { memory::read(theirs) }?;
    required(transport.send, "the transport's send")?;
    required(transport.receive, "the transport's receive")?;
    Ok(transport)
}

/// A bad network to try a game on. It treats what a machine sends, and what it receives too.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RollstepConditions {
    /// Set by `ROLLSTEP_INIT`.
    pub struct_size: usize,
    /// The same seed treats the same datagrams the same way.
    pub seed: u64,
    /// The least time that a datagram takes, each way.
    pub delay_ms: u32,
    /// The most that is added to that, at random.
    pub jitter_ms: u32,
    /// The share of datagrams that are lost each way, from 0 to 1.
    pub loss: f32,
    /// Bytes a second that get through each way. Default: no limit.
    pub bandwidth: u32,
}
growable!(RollstepConditions, bandwidth: u32);

pub(crate) unsafe fn read_conditions(theirs: *const RollstepConditions) -> Result<Conditions> {
    // SAFETY: the pointer is the caller's.
    let theirs = unsafe { memory::read(theirs) }?;
    if !(0.0..=1.0).contains(&theirs.loss) {
        let message = format!("loss is {}, but must be from 0 to 1", theirs.loss);
        return Err(RollstepErrorValue.because(message));
    }
    let ours = Conditions::new().delay(millis(theirs.delay_ms)).jitter(millis(theirs.jitter_ms));
    let ours = ours.loss(theirs.loss.into()).seed(theirs.seed).both_directions(true);
    Ok(if theirs.bandwidth == 0 { ours } else { ours.bandwidth(theirs.bandwidth) })
}

pub(crate) type Link = Conditioned<Carrier>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Address {
    Udp(SocketAddr),
    Own(u64),
}

pub(crate) enum Carrier {
    Udp(Udp),
    Own(RollstepTransport),
}

impl Carrier {
    pub(crate) fn udp(socket: io::Result<Udp>) -> Result<Self> {
        socket.map(Self::Udp).map_err(|error| RollstepErrorNetwork.because(error))
    }

    pub(crate) fn link(self) -> Link {
        Conditioned::new(self, Conditions::new())
    }

    pub(crate) fn port(&self) -> u16 {
        if let Self::Udp(udp) = self { udp.local_addr().port() } else { 0 }
    }
}

impl Transport for Carrier {
    type Address = Address;

    fn send(&mut self, to: &Address, datagram: &[u8]) -> io::Result<()> {
        match (self, to) {
            (Self::Udp(udp), Address::Udp(to)) => udp.send(to, datagram),
            (
                &mut Self::Own(RollstepTransport { user, send: Some(send), .. }),
                Address::Own(to),
            ) => {
                // SAFETY: the callback is good, by `read_transport`, and is given the datagram's length.
                let is_good = unsafe { send(user, *to, datagram.as_ptr().cast(), datagram.len()) };
                if is_good { Ok(()) } else { Err(io::Error::other("its send returned false")) }
            }
            // A host may name any address, and one of the other kind can't be reached.
            _ => Ok(()),
        }
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(Address, usize)>> {
        let own = match self {
            Self::Udp(udp) => {
                return Ok(udp.receive(buffer)?.map(|(from, size)| (Address::Udp(from), size)));
            }
            Self::Own(own) => own,
        };
        let (mut from, data, capacity) = (0, buffer.as_mut_ptr().cast(), buffer.len());
        // SAFETY: the callback is good, by `read_transport`, and the buffer has `capacity` bytes.
        let size = own.receive.map_or(0, |it| unsafe { it(own.user, &mut from, data, capacity) });
        match usize::try_from(size) {
            Ok(0) => Ok(None),
            Ok(size) if size <= capacity => Ok(Some((Address::Own(from), size))),
            _ => Err(io::Error::other(format!(
                "its receive returned {size}, for a buffer of {capacity} bytes"
            ))),
        }
    }

    fn max_datagram(&self) -> usize {
        match self {
            Self::Own(own) if own.max_datagram != 0 => own.max_datagram,
            _ => MAX_DATAGRAM,
        }
    }
}
