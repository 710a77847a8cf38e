//! The SVG and the trains.

use std::time::Duration;

use builder::{Cell, Map, Piece, SITE, Svg, Trains};

fn line(name: &str) -> Map {
    let track = SITE.cells().skip(1).take(4).map(|cell| (cell, Piece::Track));
    track.chain([(SITE.corner, Piece::Station(name.into()))]).collect()
}

#[test]
fn a_station_name_stays_text() {
    let name = "</text><script>&amp;\"']]> Köln 駅";
    let map = line(&format!("{name}\u{1}\u{ffff}"));
    let svg = Svg { map: &map, close_up: SITE, trains: &Trains::new(SITE) }.to_string();
    let document = roxmltree::Document::parse(&svg).unwrap();

    let shown = format!("{name}\u{fffd}\u{fffd}");
    let holders =
        document.descendants().filter(|node| node.is_element() && node.text() == Some(&shown));
    assert_eq!(holders.map(|node| node.tag_name().name()).collect::<Vec<_>>(), ["title", "text"]);
}

#[test]
fn a_train_runs_to_the_end_of_its_line_and_goes_when_the_rails_do() {
    let (map, mut trains) = (line("Elm"), Trains::new(SITE));
    let Cell { x: left, y: top } = SITE.corner;
    let mut furthest = 0.0_f32;
    for _ in 0..200 {
        trains.advance(&map, Duration::from_millis(16));
        for [x, y] in trains.positions() {
            let (along, across) = (x - f32::from(left), y - f32::from(top));
            assert!((-0.01..4.01).contains(&along) && across.abs() < 0.01, "derailed at {x}, {y}");
            furthest = furthest.max(along);
        }
    }
    assert!(furthest > 3.9);

    trains.advance(&Map::default(), Duration::from_millis(16));
    assert_eq!(trains.positions().count(), 0);
}
