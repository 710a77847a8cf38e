//! The game: fighters run about a yard, and a shot hits the first one on its line. Distances are in metres.

use std::time::Duration;

use rollstep::{
    Effects, Entities, Game, History, Moment, Player, Players, Settings, Step, Tick, View,
};
use serde::{Deserialize, Serialize};

pub(crate) type Point = [f32; 2];

pub(crate) const SLOTS: usize = 16;
pub(crate) const YARD: Point = [32.0, 18.0];
pub(crate) const RADIUS: f32 = 0.4;
pub(crate) const SPEED: f32 = 6.0;
/// A move of more than this in a tick is a teleport, for the picture and for shots alike.
pub(crate) const TELEPORT: f32 = 4.0 * RADIUS;
/// How far a fighter sees, in a match with views.
pub(crate) const SIGHT: f32 = 12.0;
/// A fighter is drawn ahead of where the server has it, so it is sent a little more.
const MARGIN: f32 = 2.0;
/// With fewer, a turn between two views makes about one hit in 5,000 a miss.
const VIEW_RATE: u32 = 60;
const RANGE: f32 = 40.0;
const RELOAD_TICKS: u64 = 10;

pub(crate) fn settings(players: usize, has_views: bool) -> Settings {
    let settings = Settings::server(players).max_rewind(Duration::from_millis(500));
    if has_views { settings.views(VIEW_RATE) } else { settings }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Input {
    /// A direction.
    pub(crate) run: [i8; 2],
    pub(crate) shot: Option<Shot>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Shot {
    pub(crate) aim: Point,
    /// The moment that was on the shooter's screen.
    pub(crate) seen: Moment,
}

/// How a shot was judged.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub(crate) by: Player,
    pub(crate) shot: Shot,
    /// How many ticks before its own it was judged.
    pub(crate) rewound: f32,
    pub(crate) line: [Point; 2],
    pub(crate) victim: Option<Player>,
    /// Where the victim was, or after a miss the fighter nearest to the aim, if that is in sight.
    pub(crate) target: Option<Point>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Fighter {
    pub(crate) position: Point,
    pub(crate) hits: u32,
    reloaded: Tick,
}

/// A fighter, as a view shows it. Rounding its position would turn a few grazes into misses.
#[derive(Serialize, Deserialize)]
pub(crate) struct Figure {
    pub(crate) position: Point,
    pub(crate) hits: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct World {
    pub(crate) fighters: [Option<Fighter>; SLOTS],
    past: History<Player>,
}

impl World {
    pub(crate) fn new() -> Self {
        Self { fighters: [None; SLOTS], past: History::new(TELEPORT) }
    }

    pub(crate) fn positions(&self) -> impl Iterator<Item = (Player, Point)> + use<> {
        let fighters = self.fighters.into_iter().enumerate();
        fighters.filter_map(|(slot, fighter)| Some((Player::new(slot), fighter?.position)))
    }

    pub(crate) fn hits(&self, player: Player) -> u32 {
        self.fighters[player.index()].map_or(0, |fighter| fighter.hits)
    }

    fn judge(&self, step: &Step<Self>, by: Player, from: Point, shot: Shot) -> Verdict {
        let targets = || {
            let seen = self.past.seen_by(step, by, shot.seen);
            seen.map(|(&player, position)| (player, position)).filter(|(player, _)| *player != by)
        };
        let (victim, end) = trace(from, shot.aim, targets());
        let target = targets().find(|it| Some(it.0) == victim).or(nearest(shot.aim, targets()));
        Verdict {
            by,
            shot,
            rewound: Moment::from(step.tick()).since(step.rewind(by, shot.seen)),
            line: [from, end],
            victim,
            target: target.map(|(_, position)| position).filter(|&it| distance(from, it) < SIGHT),
        }
    }
}

impl Effects for World {
    type Effect = Verdict;
}

impl Entities for World {
    type EntityId = Player;
    type Entity = Figure;
}

impl Game for World {
    type Input = Input;

    fn step(&mut self, step: &mut Step<Self>) {
        step.left().iter().for_each(|player| self.fighters[player.index()] = None);
        for (player, input) in step.inputs() {
            let slot = player.index();
            let start = [4.0 + 8.0 * (slot % 4) as f32, 3.0 + 4.0 * (slot / 4) as f32];
            let mut fighter =
                self.fighters[slot].unwrap_or(Fighter { position: start, ..Fighter::default() });
            if let Some(shot) = input.shot.filter(|_| step.tick() >= fighter.reloaded) {
                let verdict = self.judge(step, player, fighter.position, shot);
                fighter.hits += u32::from(verdict.victim.is_some());
                fighter.reloaded = step.tick() + RELOAD_TICKS;
                step.emit_keyed(slot as u64, verdict);
            }
            let way = direction([0.0; 2], input.run.map(f32::from));
            let [x, y] = along(fighter.position, way, SPEED * step.dt());
            fighter.position = [x.clamp(0.0, YARD[0]), y.clamp(0.0, YARD[1])];
            self.fighters[slot] = Some(fighter);
        }
        self.past.record(step, self.positions());
    }

    fn view(&self, viewer: Players, out: &mut View<Self>) {
        let mut own = Self::new();
        for slot in viewer.iter().map(Player::index) {
            // Only the server knows what was hit, so a score in here would cause a rollback each time.
            own.fighters[slot] = self.fighters[slot].map(|it| Fighter { hits: 0, ..it });
        }
        let sees = |at: Point| own.positions().any(|(_, eye)| distance(eye, at) < SIGHT + MARGIN);
        for (player, position) in self.positions().filter(|(_, position)| sees(*position)) {
            out.entity(&player, &Figure { position, hits: self.hits(player) });
        }
        out.effects(|it| viewer.contains(it.by) || sees(it.line[0]) && it.target.is_none_or(sees));
        out.predicted(own);
    }

    fn guess_input(&self, _: Player, last: Input) -> Input {
        Input { shot: None, ..last }
    }

    fn merge_inputs(&self, _: Player, older: Input, newer: Input) -> Input {
        Input { shot: older.shot.or(newer.shot), ..newer }
    }
}

/// The first of `targets` on the line from `from` through `aim`, and where the line ends.
pub(crate) fn trace(
    from: Point,
    aim: Point,
    targets: impl Iterator<Item = (Player, Point)>,
) -> (Option<Player>, Point) {
    let way = direction(from, aim);
    let on_line = targets.filter_map(|(player, at)| {
        let ahead = ((at[0] - from[0]) * way[0] + (at[1] - from[1]) * way[1]).max(0.0);
        (distance(along(from, way, ahead), at) <= RADIUS).then_some((player, ahead))
    });
    let first = on_line.min_by(|a, b| a.1.total_cmp(&b.1));
    (first.map(|(player, _)| player), along(from, way, first.map_or(RANGE, |(_, ahead)| ahead)))
}

pub(crate) fn nearest(
    to: Point,
    targets: impl Iterator<Item = (Player, Point)>,
) -> Option<(Player, Point)> {
    targets.min_by(|a, b| distance(a.1, to).total_cmp(&distance(b.1, to)))
}

pub(crate) fn distance(a: Point, b: Point) -> f32 {
    ((a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])).sqrt()
}

pub(crate) fn along(from: Point, way: Point, length: f32) -> Point {
    [from[0] + way[0] * length, from[1] + way[1] * length]
}

/// Of length 1, or 0 if there is none. A modified client may aim at anything, even NaN.
fn direction(from: Point, to: Point) -> Point {
    let length = distance(from, to);
    if length.is_normal() { [0, 1].map(|axis| (to[axis] - from[axis]) / length) } else { [0.0; 2] }
}
