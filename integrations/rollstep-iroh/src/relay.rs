use std::fmt;

use iroh::RelayUrl;
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;
use url::Url;

use crate::Error;

const MAX_URL: usize = 200;
pub(crate) const MAX_TOKEN: usize = 256;

/// The server at which a match's players meet, and which carries what can't go directly.
///
/// It is iroh's stock `iroh-relay`. All players of a match use the same one. It prints as its URL.
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Relay {
    pub(crate) url: RelayUrl,
    pub(crate) token: Option<String>,
    pub(crate) authorities: Vec<CertificateDer<'static>>,
}

impl Relay {
    /// The relay at a URL such as `https://relay.example.com`. Without a scheme, it is `https`.
    pub fn new(url: &str) -> Result<Self, Error> {
        let text = url.trim();
        let whole = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
        let url = Url::parse(&whole).map_err(|why| Error::Url(format!("is malformed: {why}")))?;
        if !matches!(url.scheme(), "https" | "http") {
            return Err(Error::Url("must begin with https:// or http://".to_owned()));
        }
        // iroh would ignore the rest.
        if url.as_str() != format!("{}/", url.origin().ascii_serialization()) {
            return Err(Error::Url("must have only a host and a port".to_owned()));
        }
        if url.as_str().len() > MAX_URL {
            return Err(Error::Url(format!("has more than {MAX_URL} bytes")));
        }
        Ok(Self::at(url.into()))
    }

    /// The relays that iroh's makers run for everybody, one for each region. They are meant for
    /// development, limit their traffic, and see who plays with whom.
    pub fn public() -> Vec<Self> {
        let urls: Vec<_> = iroh::defaults::prod::default_relay_map().urls();
        urls.into_iter().map(Self::at).collect()
    }

    fn at(url: RelayUrl) -> Self {
        Self { url, token: None, authorities: Vec::new() }
    }

    /// Shows this token to a relay that admits only those who have one. Invites pass it on.
    pub fn token(self, token: &str) -> Result<Self, Error> {
        let token = token.trim();
        let is_printable = token.bytes().all(|byte| byte.is_ascii_graphic());
        if !is_printable || !(1..=MAX_TOKEN).contains(&token.len()) {
            return Err(Error::Token);
        }
        Ok(Self { token: Some(token.to_owned()), ..self })
    }

    /// Trusts the certificates in a PEM file's bytes, besides the public authorities: for a relay
    /// with a certificate of your own making. Invites don't pass them on, and a browser trusts only
    /// what its user has installed.
    pub fn trust(mut self, pem: &[u8]) -> Result<Self, Error> {
        let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
        let found = found.map_err(|why| Error::Certificate(why.to_string()))?;
        if found.is_empty() {
            return Err(Error::Certificate("it has no \"BEGIN CERTIFICATE\" line".to_owned()));
        }
        self.authorities.extend(found);
        Ok(self)
    }
}

impl fmt::Display for Relay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.url.as_str().trim_end_matches('/'))
    }
}

impl fmt::Debug for Relay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Relay").field("url", &self.url.as_str()).finish_non_exhaustive()
    }
}
