//! A picture of the map.

use std::fmt::{self, Display, Formatter, Write};

use crate::grid::{Area, Cell, Heading};
use crate::map::{Map, Object, Piece};
use crate::trains::Trains;

const EDITOR_COLOURS: [&str; 8] =
    ["#d1495b", "#00798c", "#e09f3e", "#6a4c93", "#4c956c", "#b5651d", "#3a86ff", "#c9379d"];
const UNTOUCHED_COLOUR: &str = "#8d99ae";
/// The side of each of the two panels, in pixels.
const PANEL: f32 = 768.0;
const MARGIN: f32 = 32.0;

/// Displays as an SVG document: the whole map on the left, and a close-up on the right.
#[derive(Debug)]
pub struct Svg<'a> {
    /// What to draw.
    pub map: &'a Map,
    /// The area of the close-up, where each object has the colour of its last editor.
    pub close_up: Area,
    /// The trains in it.
    pub trains: &'a Trains,
}

impl Display for Svg<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (width, height) = (2.0 * PANEL + 3.0 * MARGIN, PANEL + 3.0 * MARGIN);
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif">"#
        )?;
        writeln!(f, r#"<rect width="{width}" height="{height}" fill="white"/>"#)?;
        let caption = format!("The whole map: {} objects", self.map.objects().len());
        open_panel(f, MARGIN, Area::MAP, &caption)?;
        self.overview(f)?;
        writeln!(f, "</g>")?;
        let caption = "The marked square: a colour for each editor, and trains in black";
        open_panel(f, 2.0 * MARGIN + PANEL, self.close_up, caption)?;
        self.detail(f)?;
        writeln!(f, "</g></svg>")
    }
}

impl Svg<'_> {
    /// Draws each straight run as one stroke, which keeps the file small.
    fn overview(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, r#"<path fill="none" stroke="{UNTOUCHED_COLOUR}" stroke-linecap="square" d=""#)?;
        for (start, _) in self.map.objects() {
            for (heading, stroke) in [(Heading::East, 'h'), (Heading::South, 'v')] {
                if self.map.get(start.towards(heading.turned(2))).is_none() {
                    let line =
                        std::iter::successors(Some(start), |cell| Some(cell.towards(heading)));
                    let length =
                        line.skip(1).take_while(|cell| self.map.get(*cell).is_some()).count();
                    if length > 0 {
                        write!(f, "M{} {}{stroke}{length}", start.x, start.y)?;
                    }
                }
            }
        }
        writeln!(f, r#""/>"#)?;
        for (Cell { x, y }, name) in self.map.objects().filter_map(station) {
            writeln!(f, r#"<circle cx="{x}" cy="{y}" r="2"><title>{name}</title></circle>"#)?;
        }
        let Area { corner: Cell { x, y }, side } = self.close_up;
        writeln!(
            f,
            r#"<rect x="{x}" y="{y}" width="{side}" height="{side}" fill="none" stroke="red" stroke-width="3"/>"#
        )
    }

    fn detail(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (cell @ Cell { x, y }, object) in self.map.within(self.close_up) {
            let colour = object.editor.map_or(UNTOUCHED_COLOUR, |editor| {
                EDITOR_COLOURS[editor.index() % EDITOR_COLOURS.len()]
            });
            write!(f, r#"<path stroke="{colour}" stroke-width=".25" stroke-linecap="round" d=""#)?;
            write!(f, "M{x} {y}h0")?;
            for (quarters, stroke) in ["v-.5", "h.5", "v.5", "h-.5"].into_iter().enumerate() {
                if self.map.get(cell.towards(Heading::North.turned(quarters))).is_some() {
                    write!(f, "M{x} {y}{stroke}")?;
                }
            }
            writeln!(f, r#""/>"#)?;
            if object.piece != Piece::Track {
                writeln!(
                    f,
                    r#"<circle cx="{x}" cy="{y}" r=".45" fill="white" stroke="{colour}" stroke-width=".2"/>"#
                )?;
            }
        }
        for [x, y] in self.trains.positions() {
            let (x, y) = (x - 0.3, y - 0.3);
            writeln!(f, r#"<rect x="{x:.2}" y="{y:.2}" width=".6" height=".6" rx=".15"/>"#)?;
        }
        let Area { corner, side } = self.close_up;
        for (Cell { x, y }, name) in self.map.within(self.close_up).filter_map(station) {
            let anchor = if x - corner.x < side / 2 { "start" } else { "end" };
            writeln!(
                f,
                r#"<text transform="translate({x} {y}) scale(.04)" y="-18" font-size="15" text-anchor="{anchor}" stroke="white" stroke-width="4" paint-order="stroke">{name}</text>"#
            )?;
        }
        Ok(())
    }
}

/// Opens a group in which a cell's coordinates are those of its centre.
fn open_panel(f: &mut Formatter<'_>, left: f32, area: Area, caption: &str) -> fmt::Result {
    let top = 2.0 * MARGIN;
    let scale = PANEL / f32::from(area.side);
    let [x, y] = [area.corner.x, area.corner.y].map(|start| 0.5 - f32::from(start));
    writeln!(f, r#"<text x="{left}" y="{}" font-size="20">{caption}</text>"#, 1.1 * MARGIN)?;
    writeln!(
        f,
        r##"<rect x="{left}" y="{top}" width="{PANEL}" height="{PANEL}" fill="#f4f1ea"/>"##
    )?;
    writeln!(f, r#"<g transform="translate({left} {top}) scale({scale}) translate({x} {y})">"#)
}

fn station((cell, object): (Cell, &Object)) -> Option<(Cell, Escaped<'_>)> {
    match &object.piece {
        Piece::Station(name) => Some((cell, Escaped(name))),
        Piece::Track => None,
    }
}

/// A player's text as the content of an element. Browsers run scripts in SVG files.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            // XML has no way to write these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(character),
        })
    }
}
