use std::{
    io::{self, ErrorKind},
    net::{Ipv6Addr, SocketAddr, ToSocketAddrs},
};

/// Looks up an address as people type it: `localhost:7000`, `192.0.2.1:7000` or `[::1]:7000`.
///
/// The list is never empty. IPv4 comes first, so a host and a guest that type the same name pick
/// the same address. Looking up a name may block.
///
/// # Errors
/// If the text is no address or the name is unknown. The message quotes the text.
pub fn resolve(address: &str) -> io::Result<Vec<SocketAddr>> {
    let address = address.trim();
    if let Ok(literal) = address.parse() {
        return Ok(vec![canonical(literal)]);
    }
    let (host, port) = split(address).map_err(|why| {
        io::Error::new(ErrorKind::InvalidInput, format!("the address {address:?} {why}"))
    })?;
    let unknown = |why: &dyn std::fmt::Display| {
        io::Error::new(ErrorKind::NotFound, format!("cannot look up {address:?}: {why}"))
    };
    let found = (host, port).to_socket_addrs().map_err(|error| unknown(&error))?;
    let mut found: Vec<_> = found.map(canonical).collect();
    found.sort();
    found.dedup();
    if found.is_empty() { Err(unknown(&"the name has no address")) } else { Ok(found) }
}

fn split(address: &str) -> Result<(&str, u16), &'static str> {
    const NO_PORT: &str = "has no port: add one, as in \"localhost:7000\"";
    const NO_HOST: &str = "has no host: add one, as in \"localhost:7000\" or \"0.0.0.0:7000\"";
    const BRACKETS: &str = "needs brackets and a port, as in \"[::1]:7000\"";
    if address.contains("://") {
        return Err("is a URL: give only a host and a port, as in \"localhost:7000\"");
    }
    if address.parse::<u16>().is_ok() {
        return Err(NO_HOST);
    }
    if address.parse::<Ipv6Addr>().is_ok() {
        return Err(BRACKETS);
    }
    let (host, port) = address.rsplit_once(':').ok_or(NO_PORT)?;
    if port.is_empty() || port.ends_with(']') {
        return Err(NO_PORT);
    }
    let port = port.parse().map_err(|_| "has a port that is not a number from 0 to 65535")?;
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(bracketed) => Ok((bracketed, port)),
        None if host.is_empty() => Err(NO_HOST),
        None if host.contains(':') => Err(BRACKETS),
        None => Ok((host, port)),
    }
}

/// One spelling per peer: IPv4 in place of its IPv6-mapped form, and no flow label.
pub(super) fn canonical(mut address: SocketAddr) -> SocketAddr {
    address.set_ip(address.ip().to_canonical());
    if let SocketAddr::V6(v6) = &mut address {
        v6.set_flowinfo(0);
    }
    address
}
