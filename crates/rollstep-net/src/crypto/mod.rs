//! The key exchange and the cipher, each either Noise or a stand-in without encryption.

#[cfg(feature = "encryption")]
mod aes;
#[cfg(feature = "encryption")]
mod noise;
mod plain;

use crate::wire::{Header, Mac, Step};
use crate::{Config, Identity, Key, PeerId};
use blake2::Blake2sMac256;
use blake2::digest::{KeyInit, Mac as _};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// Keyed BLAKE2s, cut to `N` bytes. `purpose` keeps its uses apart.
pub(crate) fn derive<const N: usize>(key: &[u8; 32], purpose: &str, data: &[u8]) -> [u8; N] {
    let mut mac = Blake2sMac256::new(key.into());
    for part in [purpose.as_bytes(), &[0], data] {
        mac.update(part);
    }
    let hash = mac.finalize().into_bytes();
    std::array::from_fn(|index| hash[index])
}

/// Compares as one number, so that the time taken does not tell how many bytes were right.
pub(crate) fn macs_match(a: Mac, b: Mac) -> bool {
    u128::from_ne_bytes(a) == u128::from_ne_bytes(b)
}

/// An endpoint's secrets and its source of randomness.
pub(crate) struct Secrets {
    pub(crate) id: PeerId,
    pub(crate) identity: Identity,
    pub(crate) encrypted: bool,
    pub(crate) key: Option<Key>,
    cookie_key: [u8; 32],
    rng: ChaCha20Rng,
}

impl Secrets {
    pub(crate) fn new(config: &Config) -> Self {
        let from_seed = |purpose| derive(&config.seed, purpose, &[]);
        let identity = config.identity.clone().unwrap_or_else(|| Identity(from_seed("identity")));
        let id = match config.encrypted {
            #[cfg(feature = "encryption")]
            true => noise::own_id(&identity),
            _ => PeerId::from_bytes(derive(&identity.0, "unencrypted id", &[])),
        };
        Self {
            id,
            identity,
            encrypted: config.encrypted,
            key: config.key.clone(),
            cookie_key: from_seed("cookies"),
            rng: ChaCha20Rng::from_seed(from_seed("random numbers")),
        }
    }

    fn key_bytes(&self) -> &[u8; 32] {
        self.key.as_ref().map_or(&[0; 32], |key| &key.0)
    }

    pub(crate) fn random(&mut self) -> u64 {
        self.rng.next_u64()
    }

    pub(crate) fn cookie(&self, subject: &[u8]) -> Mac {
        derive(&self.cookie_key, "cookie", subject)
    }

    /// Lets a wrong key be refused before it costs a key exchange.
    pub(crate) fn key_proof(&self, cookie: Mac) -> Mac {
        derive(self.key_bytes(), "key proof", &cookie)
    }

    #[cfg_attr(not(feature = "encryption"), expect(unused_variables))]
    pub(crate) fn exchange(&mut self, header: Header, dialling: bool) -> Exchange {
        let prologue = header.datagram(Step::Hello, &[]);
        let mut seed = [0; 32];
        self.rng.fill_bytes(&mut seed);
        #[cfg(feature = "encryption")]
        if self.encrypted {
            let psk = derive(self.key_bytes(), "pre-shared key", &[]);
            let state = noise::start(&self.identity, &psk, &prologue, seed, dialling);
            return Exchange::Noise(Box::new(state));
        }
        Exchange::Plain(plain::Exchange::new(self.id, derive(&seed, "nonce", &prologue)))
    }
}

/// Three messages: the dialler writes the first and the last.
pub(crate) enum Exchange {
    #[cfg(feature = "encryption")]
    Noise(Box<snow::HandshakeState>),
    Plain(plain::Exchange),
}

impl Exchange {
    pub(crate) fn write(&mut self, payload: &[u8]) -> Vec<u8> {
        match self {
            #[cfg(feature = "encryption")]
            Self::Noise(state) => noise::write(state, payload),
            Self::Plain(state) => state.write(payload),
        }
    }

    /// Reads the first message, which padding follows.
    pub(crate) fn read_opening(&mut self, padded: &[u8]) -> Option<()> {
        let len = match self {
            #[cfg(feature = "encryption")]
            Self::Noise(_) => noise::OPENING,
            Self::Plain(_) => plain::MESSAGE,
        };
        self.read(padded.get(..len)?).map(|[]| ())
    }

    /// Returns the payload. A bad message leaves the exchange as it was.
    pub(crate) fn read<const N: usize>(&mut self, message: &[u8]) -> Option<[u8; N]> {
        match self {
            #[cfg(feature = "encryption")]
            Self::Noise(state) => noise::read(state, message),
            Self::Plain(state) => state.read(message),
        }
    }

    pub(crate) fn peer(&self) -> Option<PeerId> {
        match self {
            #[cfg(feature = "encryption")]
            Self::Noise(state) => state.get_remote_static().map(noise::fingerprint),
            Self::Plain(state) => state.peer(),
        }
    }

    pub(crate) fn into_cipher(self) -> Option<Cipher> {
        match self {
            #[cfg(feature = "encryption")]
            Self::Noise(state) => state.into_stateless_transport_mode().ok().map(Cipher::Noise),
            Self::Plain(state) => state.into_cipher().map(Cipher::Plain),
        }
    }
}

pub(crate) enum Cipher {
    #[cfg(feature = "encryption")]
    Noise(snow::StatelessTransportState),
    Plain(plain::Cipher),
}

#[cfg_attr(not(feature = "encryption"), expect(unused_variables))]
impl Cipher {
    /// Returns the length written to `to`, which must have room.
    #[inline]
    pub(crate) fn seal(&self, counter: u64, header: &[u8], body: &[u8], to: &mut [u8]) -> usize {
        match self {
            #[cfg(feature = "encryption")]
            Self::Noise(state) => state
                .write_message_with_additional_data(counter, header, body, to)
                .expect("callers bound the body, and a 64-bit counter does not run out"),
            Self::Plain(cipher) => cipher.seal(counter, body, to),
        }
    }

    #[inline]
    pub(crate) fn open(
        &self,
        counter: u64,
        header: &[u8],
        body: &[u8],
        to: &mut [u8],
    ) -> Option<usize> {
        match self {
            #[cfg(feature = "encryption")]
            Self::Noise(state) => {
                state.read_message_with_additional_data(counter, header, body, to).ok()
            }
            Self::Plain(cipher) => cipher.open(counter, body, to),
        }
    }
}
