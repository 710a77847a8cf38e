//! The invite and its text, whose format is in `docs/connections.md`.

use std::str::FromStr;
use std::{fmt, io};

use data_encoding::{BASE32_NOPAD, HEXLOWER};
use rollstep::determinism::hash_bytes;
use rollstep::{Key, Options, PeerId, Target};

use crate::{Address, Error, Relay};

/// Base32 has no `1`, so this never occurs inside an invite.
const PREFIX: &str = "ROLLSTEP1";
const VERSION: u8 = 1;
pub(crate) const MAX_PASTED: usize = 4096;
/// What chat and mail programs put into a long word when they wrap or quote it, besides white space.
const BREAKS: [char; 8] =
    ['-', '>', '\u{ad}', '\u{200b}', '\u{200c}', '\u{200d}', '\u{2060}', '\u{feff}'];

/// The address, the id, the key, and the relay's URL and token.
type Fields<'a> = (Address, PeerId, [u8; 32], &'a str, Option<&'a str>);

/// All that a guest needs to join: the relay and its token, the match's key, and the address and
/// identity of the machine that invites. Pass a reference to it to `Session::join`.
///
/// It prints as one word of letters and digits, which is as secret as the key. It parses from
/// that in either case, with white space anywhere, and out of a sentence or a link.
#[derive(Clone, PartialEq, Eq)]
pub struct Invite {
    pub(crate) address: Address,
    pub(crate) host: PeerId,
    pub(crate) key: Key,
    pub(crate) relay: Relay,
}

impl Invite {
    /// Where the match's players meet.
    pub fn relay(&self) -> &Relay {
        &self.relay
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let [VERSION, fields @ ..] = bytes else { return Err(Error::NewerInvite) };
        let Ok(((address, host, key, url, token), [])) =
            postcard::take_from_bytes::<Fields>(fields)
        else {
            return Err(Error::DamagedInvite);
        };
        let relay = token.into_iter().try_fold(Relay::new(url)?, Relay::token)?;
        Ok(Self { address, host, key: Key::from_bytes(key), relay })
    }
}

impl Target<Address, Invite> for &Invite {
    fn addresses(self) -> io::Result<Vec<Address>> {
        Ok(vec![self.address])
    }

    fn amend(&self, options: Options) -> Options {
        options.key(self.key.clone()).expect_host(self.host)
    }
}

impl fmt::Display for Invite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut key = [0; 32];
        HEXLOWER.decode_mut(self.key.to_hex().as_bytes(), &mut key).map_err(|_| fmt::Error)?;
        let url = self.relay.to_string();
        let url = url.strip_prefix("https://").unwrap_or(&url);
        let fields: Fields = (self.address, self.host, key, url, self.relay.token.as_deref());
        let mut bytes = postcard::to_stdvec(&(VERSION, fields)).map_err(|_| fmt::Error)?;
        bytes.extend(checksum(&bytes));
        f.write_str(&format!("{PREFIX}{}", BASE32_NOPAD.encode(&bytes)).to_ascii_lowercase())
    }
}

impl FromStr for Invite {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_PASTED {
            return Err(Error::TextTooLong);
        }
        let (mut joined, mut word_ends) = (String::new(), Vec::new());
        for word in text.split(|it: char| it.is_whitespace() || BREAKS.contains(&it)) {
            joined += &word.to_ascii_uppercase();
            word_ends.push(joined.len());
        }
        let start = joined.rfind(PREFIX).ok_or(Error::NoInvite)? + PREFIX.len();
        let punctuation = joined[start..].find(|it: char| !it.is_ascii_alphanumeric());
        let limit = punctuation.map_or(joined.len(), |length| start + length);
        // A space may be inside the invite or after it, and only the checksum can tell.
        let mut ends =
            word_ends.into_iter().filter(|end| (start..limit).contains(end)).chain([limit]);
        let bytes = ends.find_map(|end| decode(&joined[start..end]));
        Self::from_bytes(&bytes.ok_or(Error::DamagedInvite)?)
    }
}

impl fmt::Debug for Invite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut invite = f.debug_struct("Invite");
        invite.field("host", &self.host).field("relay", &self.relay).finish_non_exhaustive()
    }
}

fn decode(digits: &str) -> Option<Vec<u8>> {
    let bytes = BASE32_NOPAD.decode(digits.as_bytes()).ok()?;
    let (body, sum) = bytes.split_last_chunk()?;
    (*sum == checksum(body)).then(|| body.to_vec())
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    (hash_bytes(bytes) as u32).to_le_bytes()
}
