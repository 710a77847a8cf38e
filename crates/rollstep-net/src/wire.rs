//! The datagram formats of `docs/connections.md`.

use crate::{MAX_DATAGRAM, Refusal};

pub(crate) const VERSION: u16 = 1;
/// Starts with the one connection id that no `Range<u16>` can hold.
const MAGIC: [u8; 4] = *b"\xff\xffRS";
pub(crate) const COUNTER_BITS: u32 = 14;
pub(crate) const COUNTER_MASK: u64 = (1 << COUNTER_BITS) - 1;
/// Makes a hello larger than any answer to it.
const HELLO_BODY: usize = 105;

pub(crate) type Buffer = [u8; MAX_DATAGRAM];
pub(crate) type Mac = [u8; 16];

pub(crate) enum Datagram<'a> {
    Handshake(Header, &'a [u8]),
    Sealed(Sealed<'a>),
}

impl<'a> Datagram<'a> {
    #[inline]
    pub(crate) fn parse(bytes: &'a [u8]) -> Option<Self> {
        if bytes.len() > MAX_DATAGRAM {
            return None;
        }
        let mut rest = bytes;
        let connection = u16::from_le_bytes(take(&mut rest)?);
        if connection == u16::MAX {
            return Header::parse(bytes).map(|(header, body)| Self::Handshake(header, body));
        }
        let word = u16::from_le_bytes(take(&mut rest)?);
        let kind = [Kind::Payload, Kind::Forward, Kind::Deliver, Kind::Control]
            [usize::from(word >> COUNTER_BITS)];
        let counter = match kind {
            Kind::Control => u64::from_le_bytes(take(&mut rest)?),
            _ => u64::from(word) & COUNTER_MASK,
        };
        let header = &bytes[..bytes.len() - rest.len()];
        Some(Self::Sealed(Sealed { connection, kind, counter, header, body: rest }))
    }
}

pub(crate) fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (first, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*first)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Payload,
    /// Asks a relay to pass a datagram on.
    Forward,
    /// A datagram that a relay passes on.
    Deliver,
    Control,
}

/// A datagram of an established connection.
pub(crate) struct Sealed<'a> {
    pub(crate) connection: u16,
    pub(crate) kind: Kind,
    /// Whole in a control datagram, otherwise only its low bits.
    pub(crate) counter: u64,
    pub(crate) header: &'a [u8],
    pub(crate) body: &'a [u8],
}

impl Sealed<'_> {
    /// Returns the header's length.
    #[inline]
    pub(crate) fn write_header(
        connection: u16,
        kind: Kind,
        counter: u64,
        to: &mut Buffer,
    ) -> usize {
        let word = (kind as u16) << COUNTER_BITS | (counter & COUNTER_MASK) as u16;
        to[..2].copy_from_slice(&connection.to_le_bytes());
        to[2..4].copy_from_slice(&word.to_le_bytes());
        if kind != Kind::Control {
            return 4;
        }
        to[4..12].copy_from_slice(&counter.to_le_bytes());
        12
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Control {
    Ping(u64),
    Pong(u64),
    /// The sender hears nothing on the direct path.
    UseRelay,
    Close,
    /// Like `Close`, because another endpoint with the receiver's identity has connected.
    Replaced,
}

impl Control {
    pub(crate) fn encode(self) -> [u8; 9] {
        let (code, nonce) = match self {
            Self::Ping(nonce) => (0, nonce),
            Self::Pong(nonce) => (1, nonce),
            Self::UseRelay => (2, 0),
            Self::Close => (3, 0),
            Self::Replaced => (4, 0),
        };
        let mut bytes = [code; 9];
        bytes[1..].copy_from_slice(&nonce.to_le_bytes());
        bytes
    }

    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        let (&code, nonce) = bytes.split_first()?;
        let nonce = u64::from_le_bytes(nonce.try_into().ok()?);
        [Self::Ping(nonce), Self::Pong(nonce), Self::UseRelay, Self::Close, Self::Replaced]
            .get(usize::from(code))
            .copied()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Hello,
    Refusal,
    Cookie,
    Welcome,
    Finish,
    Ready,
    Punch,
}

/// Starts every handshake datagram, in all versions of the protocol.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub(crate) version: u16,
    pub(crate) step: Step,
    pub(crate) match_id: u64,
    /// Chosen at random by the dialler, so only those on the path can answer.
    pub(crate) attempt: u64,
}

impl Header {
    pub(crate) fn new(match_id: u64, attempt: u64) -> Self {
        Self { version: VERSION, step: Step::Hello, match_id, attempt }
    }

    fn parse(bytes: &[u8]) -> Option<(Self, &[u8])> {
        use Step::*;
        let mut rest = bytes.strip_prefix(&MAGIC)?;
        let version = u16::from_le_bytes(take(&mut rest)?);
        let [step] = take(&mut rest)?;
        let step =
            *[Hello, Refusal, Cookie, Welcome, Finish, Ready, Punch].get(usize::from(step))?;
        let match_id = u64::from_le_bytes(take(&mut rest)?);
        let attempt = u64::from_le_bytes(take(&mut rest)?);
        Some((Self { version, step, match_id, attempt }, rest))
    }

    /// A datagram of the same handshake.
    pub(crate) fn datagram(self, step: Step, body: &[u8]) -> Vec<u8> {
        let (match_id, attempt) = (self.match_id.to_le_bytes(), self.attempt.to_le_bytes());
        [&MAGIC[..], &VERSION.to_le_bytes(), &[step as u8], &match_id, &attempt, body].concat()
    }

    pub(crate) fn refusal(self, reason: Refusal) -> Vec<u8> {
        let code = match reason {
            Refusal::Version { .. } => 0,
            Refusal::WrongKey => 1,
            Refusal::EncryptionMismatch => 2,
            // Only a dialler can find the latter, so it has no code of its own.
            Refusal::NoSuchMatch | Refusal::WrongPeer => 3,
            Refusal::Full => 4,
            Refusal::ShuttingDown => 5,
            Refusal::IdentityInUse => 6,
        };
        self.datagram(Step::Refusal, &[code])
    }

    pub(crate) fn parse_refusal(self, body: &[u8]) -> Option<Refusal> {
        Some(match body {
            _ if self.version != VERSION => {
                Refusal::Version { ours: VERSION, theirs: self.version }
            }
            [1] => Refusal::WrongKey,
            [2] => Refusal::EncryptionMismatch,
            [3] => Refusal::NoSuchMatch,
            [4] => Refusal::Full,
            [5] => Refusal::ShuttingDown,
            [6] => Refusal::IdentityInUse,
            _ => return None,
        })
    }
}

pub(crate) struct Hello<'a> {
    pub(crate) encrypted: bool,
    pub(crate) cookie: Mac,
    pub(crate) key_proof: Mac,
    /// The key exchange's first message. When parsed, padding follows it.
    pub(crate) opening: &'a [u8],
}

impl<'a> Hello<'a> {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let flag = [u8::from(self.encrypted)];
        let mut body = [&flag[..], &self.cookie, &self.key_proof, self.opening].concat();
        body.resize(HELLO_BODY, 0);
        body
    }

    pub(crate) fn parse(mut body: &'a [u8]) -> Option<Self> {
        if body.len() != HELLO_BODY {
            return None;
        }
        let [flag] = take(&mut body)?;
        let (cookie, key_proof) = (take(&mut body)?, take(&mut body)?);
        Some(Self { encrypted: flag != 0, cookie, key_proof, opening: body })
    }
}
