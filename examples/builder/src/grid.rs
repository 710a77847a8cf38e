//! The squares that things are built on.

use serde::{Deserialize, Serialize};

/// One square of the map. Cells sort row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cell {
    /// The row, from the top.
    pub y: u16,
    /// The column, from the left.
    pub x: u16,
}

impl Cell {
    /// The cell in column `x` of row `y`.
    pub const fn new(x: u16, y: u16) -> Self {
        Self { y, x }
    }

    /// The next cell that way. It may be off the map.
    pub fn towards(self, heading: Heading) -> Self {
        let (east, south) = match heading {
            Heading::North => (0, -1),
            Heading::East => (1, 0),
            Heading::South => (0, 1),
            Heading::West => (-1, 0),
        };
        Self::new(self.x.wrapping_add_signed(east), self.y.wrapping_add_signed(south))
    }
}

/// A way to go from a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heading {
    /// Up.
    North,
    /// Right.
    East,
    /// Down.
    South,
    /// Left.
    West,
}

impl Heading {
    /// This heading after so many quarter turns to the right.
    pub fn turned(self, quarters: usize) -> Self {
        [Self::North, Self::East, Self::South, Self::West][(self as usize + quarters) % 4]
    }
}

/// A square of cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    /// Its top left cell.
    pub corner: Cell,
    /// The cells along one side.
    pub side: u16,
}

impl Area {
    /// Everything that can be built on.
    pub const MAP: Self = Self { corner: Cell::new(0, 0), side: 1024 };

    /// Whether the cell is inside.
    pub fn contains(self, cell: Cell) -> bool {
        cell.x.wrapping_sub(self.corner.x) < self.side
            && cell.y.wrapping_sub(self.corner.y) < self.side
    }

    /// Its cells, row by row.
    pub fn cells(self) -> impl Iterator<Item = Cell> {
        let Self { corner, side } = self;
        (0..side).flat_map(move |y| (0..side).map(move |x| Cell::new(corner.x + x, corner.y + y)))
    }

    pub(crate) fn random_cell(self, rng: &mut rollstep::determinism::Rng) -> Cell {
        Cell::new(self.corner.x + rng.range(0..self.side), self.corner.y + rng.range(0..self.side))
    }
}
