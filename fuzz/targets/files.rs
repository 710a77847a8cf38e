//! Replays, snapshots and desync reports.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/files/camp.rs"]
mod camp;
#[allow(dead_code)]
#[path = "../../tests/files/container.rs"]
mod container;
#[path = "../../tests/files/reading.rs"]
mod reading;

/// The same file with its lengths and checksums put right, so that its content is reached.
fn resealed(file: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut chunks) = (file.get(16..)?, Vec::new());
    while let Some((head, after)) = rest.split_first_chunk::<13>() {
        let length = usize::from(u16::from_le_bytes([head[1], head[2]]));
        let payload;
        (payload, rest) = after.split_at(length.min(after.len()));
        chunks.push((head[0], payload.to_vec()));
    }
    Some(container::seal(file, file[10].into(), &chunks))
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    for bytes in resealed(file).as_deref().into_iter().chain([file]) {
        for read in [reading::replay, reading::snapshot, reading::report] {
            reading::is_accepted(bytes, read);
        }
    }
});
