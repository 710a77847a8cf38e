//! Trains, which are no part of the replicated state.

use std::time::Duration;

use crate::grid::{Area, Cell, Heading};
use crate::map::{Map, Piece};

const CELLS_PER_SECOND: f32 = 4.0;
const MAX_TRAINS: usize = 6;

/// The trains in one editor's view.
///
/// They move by frame time over the predicted map, so no two machines agree on where they are. That
/// is safe because they only read the map, and it costs no bytes and no rollback.
#[derive(Debug)]
pub struct Trains {
    view: Area,
    trains: Vec<Train>,
    since_departure: Duration,
}

#[derive(Debug)]
struct Train {
    from: Cell,
    heading: Heading,
    /// How far it is towards the next cell, from 0 to 1.
    progress: f32,
}

impl Trains {
    /// No trains yet. They set out from the stations in `view`.
    pub fn new(view: Area) -> Self {
        Self { view, trains: Vec::new(), since_departure: Duration::ZERO }
    }

    /// Moves the trains. One whose rails were deleted or rolled back is taken off.
    pub fn advance(&mut self, map: &Map, frame_time: Duration) {
        let distance = frame_time.as_secs_f32().min(1.0) * CELLS_PER_SECOND;
        self.trains.retain_mut(|train| train.run(map, self.view, distance).is_some());
        self.since_departure += frame_time;
        if self.since_departure >= Duration::from_millis(500) && self.trains.len() < MAX_TRAINS {
            self.since_departure = Duration::ZERO;
            self.trains.extend(self.depart(map));
        }
    }

    /// Where each train is, in cells.
    pub fn positions(&self) -> impl Iterator<Item = [f32; 2]> {
        self.trains.iter().map(|Train { from, heading, progress }| {
            let to = from.towards(*heading);
            [(from.x, to.x), (from.y, to.y)]
                .map(|(from, to)| f32::from(from) * (1.0 - progress) + f32::from(to) * progress)
        })
    }

    fn depart(&self, map: &Map) -> Option<Train> {
        let stations = map.within(self.view).filter(|(_, object)| object.piece != Piece::Track);
        let mut departures = stations.filter_map(|(from, _)| {
            Some(Train {
                from,
                heading: way_on(map, self.view, from, Heading::East)?,
                progress: 0.0,
            })
        });
        departures.nth(self.trains.len())
    }
}

impl Train {
    fn run(&mut self, map: &Map, view: Area, distance: f32) -> Option<()> {
        map.get(self.from).and(map.get(self.from.towards(self.heading)))?;
        self.progress += distance;
        while self.progress >= 1.0 {
            self.progress -= 1.0;
            self.from = self.from.towards(self.heading);
            self.heading = way_on(map, view, self.from, self.heading)?;
        }
        Some(())
    }
}

/// Straight on if there are rails, or else right, left or back.
fn way_on(map: &Map, view: Area, from: Cell, heading: Heading) -> Option<Heading> {
    [0, 1, 3, 2].map(|quarters| heading.turned(quarters)).into_iter().find(|&heading| {
        let next = from.towards(heading);
        view.contains(next) && map.get(next).is_some()
    })
}
