//! The core's directories form layers: none imports one that imports it, however indirectly.

use std::fs;
use std::path::Path;

/// Each may import only those before it.
const LAYERS: &str = "wire record game link context view timeline commands authority pacing \
                      repair files journal election replication roster guest host engine hostile";

fn sources(directory: &Path) -> Vec<(String, String)> {
    let read = |path: &Path| match path.is_dir() {
        true => sources(path),
        false => vec![(path.display().to_string(), fs::read_to_string(path).unwrap())],
    };
    fs::read_dir(directory).unwrap().flat_map(|entry| read(&entry.unwrap().path())).collect()
}

#[test]
fn no_directory_imports_a_later_one() {
    let layers: Vec<_> = LAYERS.split_whitespace().collect();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let directory = entry.unwrap().path();
        if !directory.is_dir() {
            continue;
        }
        let place = layers.iter().position(|layer| directory.ends_with(layer));
        let later = &layers[place.expect("every directory is a layer") + 1..];
        for (file, source) in sources(&directory) {
            for layer in later {
                assert!(!source.contains(&format!("crate::{layer}::")), "{file} imports {layer}/");
            }
        }
    }
}
