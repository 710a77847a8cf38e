//! The program, as a user runs it.

use std::fs;
use std::process::Command;

#[test]
fn the_demo_plays_over_udp_and_writes_its_map_into_the_current_directory() {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_builder"))
        .args(["--seconds", "1", "--objects", "20000"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let report = String::from_utf8(output.stdout).unwrap();
    let (_, rest) = report.split_once("All 5 copies of the map agree, on ").expect(&report);
    let objects: usize = rest.split(' ').next().unwrap().parse().unwrap();
    assert!(objects > 20_000, "{report}");

    let svg = fs::read_to_string(folder.path().join("builder-map.svg")).unwrap();
    let caption = format!("The whole map: {objects} objects");
    let document = roxmltree::Document::parse(&svg).unwrap();
    assert!(document.descendants().any(|node| node.text() == Some(&caption)));
}
