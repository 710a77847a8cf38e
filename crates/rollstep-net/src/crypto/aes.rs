//! Noise's `AESGCM` with a key that is expanded once. snow's own expands it again for each message,
//! which takes longer than sealing a small datagram.

use aes_gcm::aead::consts::U12;
use aes_gcm::aes::Aes256Enc;
use aes_gcm::{AeadInOut, AesGcm, KeyInit, Nonce};
use snow::types::Cipher;

const TAG: usize = 16;

/// GCM never runs AES backwards, so it needs only the round keys for encrypting.
pub(super) struct Aes(AesGcm<Aes256Enc, U12>);

impl Aes {
    /// snow sets the real key before it uses a cipher.
    pub(super) fn unkeyed() -> Self {
        Self(AesGcm::new(&[0; 32].into()))
    }
}

// snow has checked that `out` has room.
impl Cipher for Aes {
    fn name(&self) -> &'static str {
        "AESGCM"
    }

    fn set(&mut self, key: &[u8; 32]) {
        self.0 = AesGcm::new(key.into());
    }

    fn encrypt(&self, counter: u64, header: &[u8], plain: &[u8], out: &mut [u8]) -> usize {
        let (body, rest) = out.split_at_mut(plain.len());
        body.copy_from_slice(plain);
        let tag = self.0.encrypt_inout_detached(&nonce(counter), header, body.into());
        rest[..TAG].copy_from_slice(&tag.expect("a datagram is far below GCM's limit"));
        plain.len() + TAG
    }

    fn decrypt(
        &self,
        counter: u64,
        header: &[u8],
        sealed: &[u8],
        out: &mut [u8],
    ) -> Result<usize, snow::Error> {
        let (secret, tag) = sealed.split_last_chunk::<TAG>().ok_or(snow::Error::Decrypt)?;
        let body = &mut out[..secret.len()];
        body.copy_from_slice(secret);
        let opened =
            self.0.decrypt_inout_detached(&nonce(counter), header, body.into(), tag.into());
        opened.map(|()| secret.len()).map_err(|_| snow::Error::Decrypt)
    }
}

fn nonce(counter: u64) -> Nonce<U12> {
    let mut nonce = [0; 12];
    nonce[4..].copy_from_slice(&counter.to_be_bytes());
    nonce.into()
}

// Two of our own endpoints would agree with each other even on a wrong nonce.
#[cfg(test)]
mod tests {
    use snow::params::CipherChoice;
    use snow::resolvers::{CryptoResolver, DefaultResolver};

    use super::*;

    #[test]
    fn it_seals_as_snows_own_cipher_does_and_opens_nothing_else() {
        let mut ours = Aes::unkeyed();
        let mut snows = DefaultResolver.resolve_cipher(&CipherChoice::AESGCM).unwrap();
        for (key, counter, length) in [(1, 0, 0), (2, 1, 15), (3, 0x0102_0304_0506_0708, 1100)] {
            ours.set(&[key; 32]);
            snows.set(&[key; 32]);
            let plain: Vec<u8> = (0..length).map(|index| index as u8).collect();
            let [mut sealed, mut expected, mut opened] = [[0; 1200]; 3];
            let end = ours.encrypt(counter, b"head", &plain, &mut sealed);
            assert_eq!(end, snows.encrypt(counter, b"head", &plain, &mut expected));
            assert_eq!(sealed, expected);

            assert_eq!(ours.decrypt(counter, b"head", &sealed[..end], &mut opened), Ok(length));
            assert_eq!(opened[..length], plain);
            assert!(ours.decrypt(counter + 1, b"head", &sealed[..end], &mut opened).is_err());
            assert!(ours.decrypt(counter, b"heap", &sealed[..end], &mut opened).is_err());
            assert!(ours.decrypt(counter, b"head", &sealed[..end - 1], &mut opened).is_err());
        }
    }
}
