//! The container of `docs/file-formats.md`, written from that page and not from the engine's code.

use rollstep::determinism::hash_bytes;

pub(crate) type Chunk = (u8, Vec<u8>);

fn checksum(bytes: &[u8]) -> [u8; 4] {
    (hash_bytes(bytes) as u32).to_le_bytes()
}

pub(crate) fn chunks(file: &[u8]) -> Vec<Chunk> {
    let (mut rest, mut chunks) = (&file[16..], Vec::new());
    while let Some((head, after)) = rest.split_first_chunk::<13>() {
        let length = u32::from_le_bytes(head[1..5].try_into().unwrap());
        let payload;
        (payload, rest) = after.split_at(length as usize);
        chunks.push((head[0], payload.to_vec()));
    }
    chunks
}

/// A file of the same kind as `model`, with all of its checksums right.
pub(crate) fn seal(model: &[u8], version: u16, chunks: &[Chunk]) -> Vec<u8> {
    let mut file = [&model[..10], &version.to_le_bytes()].concat();
    file.extend(checksum(&file));
    for (tag, payload) in chunks {
        let head =
            [&[*tag][..], &(payload.len() as u32).to_le_bytes(), &checksum(payload)].concat();
        let check = checksum(&[&(file.len() as u64).to_le_bytes()[..], &head].concat());
        file.extend([&head[..], &check, payload].concat());
    }
    file
}

pub(crate) fn varint(value: u64) -> Vec<u8> {
    let low = value as u8 & 0x7f;
    if value < 0x80 { vec![low] } else { [vec![low | 0x80], varint(value >> 7)].concat() }
}

/// The bytes of a replay's states, and how many there are.
pub(crate) fn keyframes(file: &[u8]) -> (usize, usize) {
    let states = chunks(file).into_iter().filter(|(tag, _)| b"MJKC".contains(tag));
    states.fold((0, 0), |(bytes, count), (_, payload)| (bytes + 13 + payload.len(), count + 1))
}
