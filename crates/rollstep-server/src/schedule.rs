//! Hands matches to workers, the longest overdue first.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// Workers wake on this grid, so that one wake-up serves several matches.
const GRID_MICROS: u64 = 1000;
/// How late a timed wait may end. On Windows only `thread::sleep` is finer than the system's tick.
const WAIT_COARSENESS: Duration = Duration::from_millis(if cfg!(windows) { 16 } else { 0 });

#[derive(Clone, Copy)]
enum Place {
    /// With a worker, or unused.
    Out,
    /// With a worker, and to run again at once.
    Recalled,
    Queued(Instant),
}

struct Queue<T> {
    waiting: BTreeMap<(Instant, usize), T>,
    places: Vec<Place>,
    /// One idle worker watches the clock. The others sleep until it has found work.
    has_timekeeper: bool,
    last_taken: Instant,
    is_stopped: bool,
}

pub(crate) struct Schedule<T> {
    queue: Mutex<Queue<T>>,
    timekeeper: Condvar,
    bench: Condvar,
    epoch: Instant,
}

impl<T> Schedule<T> {
    pub(crate) fn new(slots: usize) -> Self {
        let epoch = Instant::now();
        let queue = Queue {
            waiting: BTreeMap::new(),
            places: vec![Place::Out; slots],
            has_timekeeper: false,
            last_taken: epoch,
            is_stopped: false,
        };
        Self { queue: Mutex::new(queue), timekeeper: Condvar::new(), bench: Condvar::new(), epoch }
    }

    pub(crate) fn put(&self, slot: usize, task: T, due: Instant) {
        let mut queue = self.queue.lock();
        let is_recalled = matches!(queue.places[slot], Place::Recalled);
        self.insert(&mut queue, slot, task, if is_recalled { Instant::now() } else { due });
    }

    /// Makes the task in `slot` due now.
    pub(crate) fn wake(&self, slot: usize) {
        let mut queue = self.queue.lock();
        let Place::Queued(due) = queue.places[slot] else {
            queue.places[slot] = Place::Recalled;
            return;
        };
        if let Some(task) = queue.waiting.remove(&(due, slot)) {
            self.insert(&mut queue, slot, task, due.min(Instant::now()));
        }
    }

    /// Sleeps until a task is due, and returns it with its due time; or `None` once stopped.
    pub(crate) fn take(&self) -> Option<(T, Instant)> {
        let mut queue = self.queue.lock();
        while !queue.is_stopped {
            let now = Instant::now();
            if let Some(first) = queue.waiting.first_entry().filter(|first| first.key().0 <= now) {
                let ((due, slot), task) = first.remove_entry();
                (queue.places[slot], queue.last_taken) = (Place::Out, now);
                if !queue.has_timekeeper {
                    self.bench.notify_one();
                }
                return Some((task, due));
            }
            if std::mem::replace(&mut queue.has_timekeeper, true) {
                self.bench.wait(&mut queue);
                continue;
            }
            match queue.waiting.keys().next().map(|&(due, _)| self.on_grid(due)) {
                Some(alarm) => self.keep_time(&mut queue, alarm),
                None => self.timekeeper.wait(&mut queue),
            }
            queue.has_timekeeper = false;
        }
        None
    }

    /// Whether a worker is idle or has lately taken a task, and no task is overdue by `tolerance`.
    pub(crate) fn is_moving(&self, tolerance: Duration) -> bool {
        let queue = self.queue.lock();
        (queue.has_timekeeper || queue.last_taken.elapsed() < tolerance)
            && queue.waiting.keys().next().is_none_or(|(due, _)| due.elapsed() < tolerance)
    }

    pub(crate) fn stop(&self) {
        self.queue.lock().is_stopped = true;
        self.timekeeper.notify_all();
        self.bench.notify_all();
    }

    /// Takes any task, due or not.
    pub(crate) fn take_leftover(&self) -> Option<T> {
        self.queue.lock().waiting.pop_first().map(|(_, task)| task)
    }

    fn insert(&self, queue: &mut Queue<T>, slot: usize, task: T, due: Instant) {
        let is_first = queue.waiting.keys().next().is_none_or(|&(first, _)| due < first);
        queue.waiting.insert((due, slot), task);
        queue.places[slot] = Place::Queued(due);
        if is_first {
            self.timekeeper.notify_one();
        }
    }

    /// Waits until `alarm` at most.
    fn keep_time(&self, queue: &mut MutexGuard<'_, Queue<T>>, alarm: Instant) {
        let left = alarm.saturating_duration_since(Instant::now());
        if left > WAIT_COARSENESS {
            self.timekeeper.wait_for(queue, left - WAIT_COARSENESS);
        } else {
            // A sleep can't be woken, so it is short.
            let nap = left.min(Duration::from_micros(GRID_MICROS));
            MutexGuard::unlocked(queue, || thread::sleep(nap));
        }
    }

    fn on_grid(&self, time: Instant) -> Instant {
        let micros = time.saturating_duration_since(self.epoch).as_micros() as u64;
        self.epoch + Duration::from_micros((micros + 1).next_multiple_of(GRID_MICROS))
    }
}
