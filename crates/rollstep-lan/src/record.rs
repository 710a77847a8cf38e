//! A match as a DNS record: see `docs/connections.md`.

use std::net::{IpAddr, SocketAddr};

use mdns_sd::ResolvedService;

use crate::Error;

pub(crate) const SERVICE: &str = "_rollstep._udp.local.";
const MAX_TEXT: usize = 200;
/// A property holds 255 bytes, so an address goes in pieces.
const ADDRESS_KEYS: [&str; 5] = ["at0", "at1", "at2", "at3", "at4"];

/// A match that somebody on the local network announces. Anybody there can announce anything.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Listing {
    /// What its host calls it, without control characters.
    pub name: String,
    /// What to join: a socket's address such as `192.168.1.20:7000`, or the text that was announced.
    pub address: String,
    /// How many more players it takes.
    pub free_slots: usize,
}

impl Listing {
    pub(crate) fn properties(&self, game: &str) -> Vec<(&'static str, String)> {
        let pieces = self.address.as_bytes().chunks(MAX_TEXT);
        let pieces = pieces.map(|piece| String::from_utf8_lossy(piece).into_owned());
        let free = self.free_slots.to_string();
        let facts = [("game", game.to_owned()), ("name", self.name.clone()), ("free", free)];
        facts.into_iter().chain(ADDRESS_KEYS.into_iter().zip(pieces)).collect()
    }

    /// `None` if it is another game's, or malformed.
    pub(crate) fn read(service: &ResolvedService, game: &str) -> Option<Self> {
        let text = |key| service.get_property_val_str(key);
        text("game").filter(|&it| it == game)?;
        let mut address: String = ADDRESS_KEYS.into_iter().map_while(text).collect();
        check_address(&address).ok()?;
        if let Some(socket) =
            address.parse::<SocketAddr>().ok().filter(|it| it.ip().is_unspecified())
        {
            address =
                SocketAddr::new(best_ip(service, socket.is_ipv6())?, socket.port()).to_string();
        }
        let name = text("name")?.chars().filter(|it| !it.is_control()).collect();
        Some(Self { name, address, free_slots: text("free")?.parse().ok()? })
    }
}

/// A link-local IPv6 address is of no use without the name of an interface.
fn best_ip(service: &ResolvedService, has_ipv6: bool) -> Option<IpAddr> {
    let is_usable = |ip: &IpAddr| match ip {
        IpAddr::V4(_) => true,
        IpAddr::V6(ip) => has_ipv6 && !ip.is_unicast_link_local(),
    };
    let ips = service.get_addresses().iter().map(|it| it.to_ip_addr()).filter(is_usable);
    ips.min_by_key(|&ip| (ip.is_loopback(), ip))
}

pub(crate) fn check_text(what: &'static str, text: &str) -> Result<(), Error> {
    check_length(what, text, MAX_TEXT)
}

pub(crate) fn check_address(address: &str) -> Result<(), Error> {
    let lacks_port = address.parse().is_ok_and(|socket: SocketAddr| socket.port() == 0);
    if lacks_port || address.is_empty() || !address.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::Address);
    }
    check_length("address", address, MAX_TEXT * ADDRESS_KEYS.len())
}

fn check_length(what: &'static str, text: &str, limit: usize) -> Result<(), Error> {
    if text.len() > limit { Err(Error::TooLong { what, size: text.len(), limit }) } else { Ok(()) }
}
