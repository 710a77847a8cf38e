use std::{fmt, str::FromStr};

/// The fingerprint of a peer's [`Identity`], the same on every machine.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PeerId([u8; 16]);

impl PeerId {
    /// The id with these bytes.
    pub const fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// The bytes of this id.
    pub const fn to_bytes(self) -> [u8; 16] {
        self.0
    }

    pub(crate) fn number(self) -> u128 {
        u128::from_be_bytes(self.0)
    }

    /// Names the peer in relayed datagrams, which have no room for the whole id.
    pub(crate) fn prefix(self) -> u64 {
        (self.number() >> 64) as u64
    }
}

impl fmt::Display for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.number())
    }
}

impl fmt::Debug for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PeerId({self})")
    }
}

/// Why a text is not a [`Key`] or an [`Identity`]. It never quotes the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseSecretError {
    /// The text has this many digits instead of 64.
    #[error("expected 64 hexadecimal digits, found {0}")]
    Length(usize),
    /// The character at this position, counted from 1 after leading white space, is no digit.
    #[error("character {0} is not a hexadecimal digit")]
    Digit(usize),
}

fn parse_secret(text: &str) -> Result<[u8; 32], ParseSecretError> {
    let text = text.trim();
    let mut bytes = [0; 32];
    for (index, character) in text.chars().enumerate() {
        let digit = character.to_digit(16).ok_or(ParseSecretError::Digit(index + 1))?;
        if let Some(byte) = bytes.get_mut(index / 2) {
            *byte = *byte << 4 | digit as u8;
        }
    }
    if text.len() == 64 { Ok(bytes) } else { Err(ParseSecretError::Length(text.len())) }
}

macro_rules! secret {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// It parses from 64 hexadecimal digits in either case, with any white space around
        /// them. `Debug` does not show it.
        #[derive(Clone, PartialEq, Eq)]
        pub struct $name(pub(crate) [u8; 32]);

        impl $name {
            /// The secret with these bytes, which should be random.
            pub const fn from_bytes(bytes: [u8; 32]) -> Self {
                Self(bytes)
            }

            /// Reveals the secret as 64 hexadecimal digits.
            pub fn to_hex(&self) -> String {
                self.0.iter().map(|byte| format!("{byte:02x}")).collect()
            }
        }

        impl FromStr for $name {
            type Err = ParseSecretError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                parse_secret(text).map(Self)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(concat!(stringify!($name), "(redacted)"))
            }
        }
    };
}

secret! {
    /// The secret that all peers of a match share.
    Key
}

secret! {
    /// One peer's own secret. Store it to come back as the same [`PeerId`] after a restart.
    Identity
}
