//! The ways of saying where a host is.

use std::io;

use crate::Options;

/// Where to join: a transport's own address or, for socket addresses, text such as
/// `"localhost:7000"`, `"192.0.2.7:7000"` or `"[::1]:7000"`.
///
/// `Form` only keeps the implementations apart, and is always inferred.
pub trait Target<Address, Form> {
    /// The addresses to try. The first that answers is used.
    fn addresses(self) -> io::Result<Vec<Address>>;

    /// Adds to a joiner's options what the target knows besides, as an invite knows the key.
    fn amend(&self, options: Options) -> Options {
        options
    }
}

impl<Address> Target<Address, ()> for Address {
    fn addresses(self) -> io::Result<Vec<Address>> {
        Ok(vec![self])
    }
}

#[cfg(any(feature = "udp", feature = "laminar"))]
impl<Text: AsRef<str>> Target<std::net::SocketAddr, String> for Text {
    fn addresses(self) -> io::Result<Vec<std::net::SocketAddr>> {
        crate::transport::resolve(self.as_ref())
    }
}
