use crate::motion::distance;

/// The space within a radius of any of some points.
#[derive(Default)]
pub(super) struct Neighbourhood<const N: usize> {
    radius: f32,
    /// Sorted by grid cell. A cell is one radius wide.
    points: Vec<([i64; N], [f32; N])>,
}

impl<const N: usize> Neighbourhood<N> {
    pub(super) fn rebuild(&mut self, radius: f32, points: impl Iterator<Item = [f32; N]>) {
        self.radius = radius;
        self.points.clear();
        if radius > 0.0 && N > 0 {
            let points = points.filter(|point| point.iter().all(|part| part.is_finite()));
            self.points.extend(points.map(|point| (cell(point, radius), point)));
            self.points.sort_unstable_by_key(|(cell, _)| *cell);
        }
    }

    pub(super) fn contains(&self, place: [f32; N]) -> bool {
        if self.points.is_empty() {
            return false;
        }
        let centre = cell(place, self.radius);
        // Cells that differ only along the last axis lie side by side, so they take one search.
        (0..3_i64.pow(N as u32 - 1)).any(|mut row| {
            let mut first = centre;
            for part in &mut first {
                *part += row % 3 - 1;
                row /= 3;
            }
            let mut last = first;
            last[N - 1] += 2;
            let start = self.points.partition_point(|(cell, _)| *cell < first);
            let mut candidates = self.points[start..].iter().take_while(|(cell, _)| *cell <= last);
            candidates.any(|(_, point)| distance(*point, place) <= self.radius)
        })
    }
}

/// The cast saturates at `i32`, which leaves room to step to the cells on either side.
fn cell<const N: usize>(point: [f32; N], width: f32) -> [i64; N] {
    point.map(|part| i64::from((part / width).floor() as i32))
}
