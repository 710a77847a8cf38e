//! Tells connections apart without protecting them: the two sides swap nonces, and each datagram
//! ends in its receiver's nonce mixed with its whole counter.

use crate::PeerId;
use crate::wire::take;

/// The sender's id, its nonce and the receiver's nonce.
pub(super) const MESSAGE: usize = 32;

pub(crate) struct Exchange {
    id: PeerId,
    nonce: [u8; 8],
    remote: Option<(PeerId, [u8; 8])>,
    has_written: bool,
}

impl Exchange {
    pub(super) fn new(id: PeerId, nonce: [u8; 8]) -> Self {
        Self { id, nonce, remote: None, has_written: false }
    }

    pub(super) fn write(&mut self, payload: &[u8]) -> Vec<u8> {
        self.has_written = true;
        let echo = self.remote.map_or([0; 8], |(_, nonce)| nonce);
        [&self.id.to_bytes()[..], &self.nonce, &echo, payload].concat()
    }

    pub(super) fn read<const N: usize>(&mut self, mut message: &[u8]) -> Option<[u8; N]> {
        let remote = (PeerId::from_bytes(take(&mut message)?), take(&mut message)?);
        let echo = take(&mut message)?;
        let payload = message.try_into().ok()?;
        if self.has_written && echo != self.nonce {
            return None;
        }
        self.remote = Some(remote);
        Some(payload)
    }

    pub(super) fn peer(&self) -> Option<PeerId> {
        self.remote.map(|(peer, _)| peer)
    }

    pub(super) fn into_cipher(self) -> Option<Cipher> {
        let (ours, theirs) = (self.nonce, self.remote?.1);
        Some(Cipher { ours: u64::from_le_bytes(ours), theirs: u64::from_le_bytes(theirs) })
    }
}

pub(crate) struct Cipher {
    ours: u64,
    theirs: u64,
}

impl Cipher {
    #[inline]
    pub(super) fn seal(&self, counter: u64, body: &[u8], to: &mut [u8]) -> usize {
        to[..body.len()].copy_from_slice(body);
        to[body.len()..][..8].copy_from_slice(&(self.theirs ^ counter).to_le_bytes());
        body.len() + 8
    }

    #[inline]
    pub(super) fn open(&self, counter: u64, sealed: &[u8], to: &mut [u8]) -> Option<usize> {
        let (body, check) = sealed.split_last_chunk()?;
        if u64::from_le_bytes(*check) != self.ours ^ counter {
            return None;
        }
        to.get_mut(..body.len())?.copy_from_slice(body);
        Some(body.len())
    }
}
