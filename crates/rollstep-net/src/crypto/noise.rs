use super::aes::Aes;
use crate::{Identity, PeerId};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::{CryptoResolver, DefaultResolver};
use snow::types::{Cipher, Dh, Hash, Random};
use snow::{Builder, HandshakeState};

/// Of snow's ciphers in pure Rust, AES-GCM is by far the faster one for small datagrams.
const PROTOCOL: &str = "Noise_XXpsk3_25519_AESGCM_BLAKE2s";
/// An ephemeral key and a tag.
pub(super) const OPENING: usize = 48;
const MAX_MESSAGE: usize = 128;

pub(super) fn fingerprint(public_key: &[u8]) -> PeerId {
    PeerId::from_bytes(super::derive(&[0; 32], "peer id", public_key))
}

pub(super) fn own_id(identity: &Identity) -> PeerId {
    let mut pair = DefaultResolver.resolve_dh(&DHChoice::Curve25519).expect("the curve is enabled");
    pair.set(&identity.0);
    fingerprint(pair.pubkey())
}

pub(super) fn start(
    identity: &Identity,
    psk: &[u8; 32],
    prologue: &[u8],
    seed: [u8; 32],
    dialling: bool,
) -> HandshakeState {
    let build = || {
        let builder = Builder::with_resolver(PROTOCOL.parse()?, Box::new(SeededResolver(seed)))
            .local_private_key(&identity.0)?
            .psk(3, psk)?
            .prologue(prologue)?;
        if dialling { builder.build_initiator() } else { builder.build_responder() }
    };
    build().expect("the protocol and the key sizes are constant")
}

pub(super) fn write(state: &mut HandshakeState, payload: &[u8]) -> Vec<u8> {
    let mut message = [0; MAX_MESSAGE];
    let len = state.write_message(payload, &mut message).expect("it is this side's turn");
    message[..len].to_vec()
}

pub(super) fn read<const N: usize>(state: &mut HandshakeState, message: &[u8]) -> Option<[u8; N]> {
    // snow rejects a longer payload, and a shorter one reads as if padded with zeros.
    let mut payload = [0; N];
    state.read_message(message, &mut payload).ok().map(|_| payload)
}

/// snow's own curve and hash, with our cipher, and randomness from a seed instead of the system.
struct SeededResolver([u8; 32]);

impl CryptoResolver for SeededResolver {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(SeededRandom(ChaCha20Rng::from_seed(self.0))))
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        DefaultResolver.resolve_dh(choice)
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        DefaultResolver.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        (*choice == CipherChoice::AESGCM).then(|| Box::new(Aes::unkeyed()) as _)
    }
}

struct SeededRandom(ChaCha20Rng);

impl Random for SeededRandom {
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), snow::Error> {
        self.0.fill_bytes(bytes);
        Ok(())
    }
}
