//! The size of an hour's replay, and its playback beside a plain loop of steps and hashes.

use std::error::Error;
use std::hint::black_box;
use std::io::Cursor;
use std::time::{Duration, Instant};

use arena_rules::{Arena, Input, TICK_RATE, World};
use cross_check::RecordedMatch;
use rollstep::determinism::hash;
use rollstep::files::{FileError, Recording, Replay};
use rollstep::{Game, Step};
use serde::{Deserialize, Serialize};

const SECONDS: usize = 3600;
const TICKS: u64 = SECONDS as u64 * TICK_RATE as u64;
const ROUNDS: usize = 7;
const MAX_BYTES: usize = 1_000_000;
const MAX_RATIO: f64 = 1.2;

/// The best time of each slice of the work, over all rounds. Another process spoils a few slices of
/// a round, but hardly the same one in every round.
struct Slices(Vec<Duration>);

impl Slices {
    /// One for each second of play, and the last for opening the file.
    fn new() -> Self {
        Self(vec![Duration::MAX; SECONDS + 1])
    }

    fn time<T>(&mut self, slice: usize, work: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let result = work();
        self.0[slice] = self.0[slice].min(began.elapsed());
        result
    }

    fn nanoseconds_a_tick(&self) -> f64 {
        self.0.iter().sum::<Duration>().as_secs_f64() * 1e9 / TICKS as f64
    }
}

/// Reads the arena's files and does nothing, which leaves the cost of playback itself.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Idle(World);

impl Game for Idle {
    type Input = Input;

    fn step(&mut self, step: &mut Step<Self>) {
        step.inputs().for_each(|input| _ = black_box(input));
    }

    fn identity(&self) -> String {
        Arena::default().identity()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!(
        "| Monsters | File | Without keyframes | Plain loop | Playback | Ratio | Empty step |"
    );
    println!("|---|---|---|---|---|---|---|");
    let mut is_met = true;
    for monsters in [10, 40] {
        is_met &= measure(monsters)?;
    }
    if is_met { Ok(()) } else { Err("a replay is too large, or plays too slowly".into()) }
}

/// Prints a row, and says whether it is within the bounds.
fn measure(monsters: usize) -> Result<bool, Box<dyn Error>> {
    let RecordedMatch { replay: bytes, start, records } =
        RecordedMatch::play(TICKS, 2, monsters, Recording::new())?;
    let [mut plain, mut playback, mut idle] = [(); 3].map(|()| Slices::new());
    for _ in 0..ROUNDS {
        let mut looped = plain.time(SECONDS, || Arena::new(start.clone()));
        let (mut played, mut empty) = (Arena::default(), Idle::default());
        let [source, idle_source] = [(); 2].map(|()| Cursor::new(bytes.clone()));
        let mut replay = playback.time(SECONDS, || Replay::new(source, &mut played))?;
        let mut idle_replay = idle.time(SECONDS, || Replay::new(idle_source, &mut empty))?;
        for (second, records) in records.chunks(TICK_RATE as usize).enumerate() {
            plain.time(second, || {
                for record in records {
                    record.run(&mut looped).effects().for_each(|effect| _ = black_box(effect));
                }
                black_box(hash(&looped.world));
            });
            playback.time(second, || {
                records.iter().try_for_each(|_| {
                    replay.step(&mut played)?;
                    replay.effects().for_each(|event| _ = black_box(event));
                    Ok::<_, FileError>(())
                })
            })?;
            // Its hashes are all wrong, of course.
            idle.time(second, || records.iter().for_each(|_| _ = idle_replay.step(&mut empty)));
        }
        assert_eq!((replay.hashes_checked(), &played.world), (SECONDS as u64, &looped.world));
        assert_eq!(idle_replay.tick(), replay.tick());
    }
    let [plain, playback, idle] = [plain, playback, idle].map(|it| it.nanoseconds_a_tick());
    let (size, lean, ratio) = (bytes.len(), size_without_keyframes(&bytes), playback / plain);
    println!(
        "| {monsters} | {size} B | {lean} B | {plain:.0} ns | {playback:.0} ns | {ratio:.3} | {idle:.0} ns |"
    );
    Ok(lean < MAX_BYTES && ratio <= MAX_RATIO)
}

/// Walks the chunks of `docs/file-formats.md`.
fn size_without_keyframes(file: &[u8]) -> usize {
    let (mut rest, mut size) = (&file[16..], file.len());
    while let [tag, a, b, c, d, ..] = *rest {
        let length = 13 + u32::from_le_bytes([a, b, c, d]) as usize;
        size -= if tag == b'K' { length } else { 0 };
        rest = &rest[length..];
    }
    size
}
