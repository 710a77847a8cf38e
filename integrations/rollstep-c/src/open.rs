//! Making sessions.

use std::ffi::c_char;
use std::io;
use std::mem::MaybeUninit;

use rollstep::transport::{Udp, resolve};
use rollstep::{Session, Target};

use crate::RollstepResult::{self, *};
use crate::call::call;
use crate::error::Result;
use crate::game::World;
use crate::memory::{hand_out, text};
use crate::settings::{read_options, read_settings};
use crate::transport::{Address, Carrier};
use crate::{RollstepGame, RollstepOptions, RollstepSession, RollstepSettings, RollstepTransport};

/// Hosts a match over UDP, on an address such as "localhost:7000", or "0.0.0.0:7000" for all of this
/// machine's. With a transport in the options, the address is null. Everybody starts from the host's
/// world as it is when the players are in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_host(
    game: *const RollstepGame,
    settings: *const RollstepSettings,
    options: *const RollstepOptions,
    address: *const c_char,
    session: Option<&mut MaybeUninit<*mut RollstepSession>>,
) -> RollstepResult {
    let open = || {
        // SAFETY: all pointers are the caller's.
        let (world, settings, (options, own)) =
            unsafe { (World::new(game)?, read_settings(settings)?, read_options(options)?) };
        // SAFETY: so is this one.
        let carrier = match unsafe { choose_way(own, address) }? {
            Way::Udp(address) => Carrier::udp(Udp::bind(address))?,
            Way::Own(transport) => Carrier::Own(transport),
        };
        Ok(RollstepSession::new(Session::host_with(carrier.link(), settings, options)?, world))
    };
    call(|| hand_out(session, open))
}

/// Joins the match at a UDP address or, if that is null, over the transport in the options. The host
/// need not be up yet, and the match may be under way. The world is replaced by the host's. Looking
/// up a name may block.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rollstep_join(
    game: *const RollstepGame,
    options: *const RollstepOptions,
    address: *const c_char,
    session: Option<&mut MaybeUninit<*mut RollstepSession>>,
) -> RollstepResult {
    let open = || {
        // SAFETY: both pointers are the caller's.
        let (world, (options, own)) = unsafe { (World::new(game)?, read_options(options)?) };
        // SAFETY: so is this one.
        let way = unsafe { choose_way(own, address) }?;
        let carrier = match way {
            Way::Udp(_) => Carrier::udp(Udp::any())?,
            Way::Own(transport) => Carrier::Own(transport),
        };
        Ok(RollstepSession::new(Session::join_with(carrier.link(), way, options)?, world))
    };
    call(|| hand_out(session, open))
}

enum Way<'a> {
    Udp(&'a str),
    Own(RollstepTransport),
}

unsafe fn choose_way<'a>(own: Option<RollstepTransport>, udp: *const c_char) -> Result<Way<'a>> {
    match own {
        // SAFETY: the pointer is the caller's.
        None => Ok(Way::Udp(unsafe { text(udp, "the address") }?)),
        Some(transport) if udp.is_null() => Ok(Way::Own(transport)),
        Some(_) => Err(RollstepErrorValue.because("with a transport, the address must be null")),
    }
}

impl Target<Address, ()> for Way<'_> {
    fn addresses(self) -> io::Result<Vec<Address>> {
        Ok(match self {
            Self::Udp(host) => resolve(host)?.into_iter().map(Address::Udp).collect(),
            Self::Own(transport) => vec![Address::Own(transport.host)],
        })
    }
}
