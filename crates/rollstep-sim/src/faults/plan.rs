//! What a seed picks.

use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::transport::Conditions;
use rollstep::{Game, InputDelay, Mode, Options, Settings, Start};

use super::strain::Strain;

/// The longest that faults go on.
const LONGEST_STORM_MS: u64 = 9000;
/// Both outlast a storm, so that nobody has a right to give up on a match that survives.
const GRACE: Duration = Duration::from_secs(20);
const PATIENCE: Duration = Duration::from_secs(25);
/// Under a lower cap, a state would take longer to send than a storm lasts.
const LEAST_CAP: u32 = 16_000;
pub(super) const VIEW_BUDGET: u32 = 16_000;

/// Something that happens to one machine, or is done by it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// Everybody's links get worse.
    Weather {
        loss: f64,
        extra_delay: Duration,
        length: Duration,
    },
    /// The machine's datagrams don't reach one other; with `both_ways`, nor do that one's reach it.
    Cut {
        both_ways: bool,
        length: Duration,
    },
    /// The machine hears nobody, or nobody hears it.
    Mute {
        is_deaf: bool,
        length: Duration,
    },
    /// The machine and this many others are cut off from the rest.
    Partition {
        companions: usize,
        length: Duration,
    },
    Freeze(Duration),
    Crash,
    /// The machine crashes, and after this long joins again with its stored identity.
    Restart(Duration),
    /// A client of a server is started a second time, with the same identity.
    SecondCopy,
    Leave,
    Kick,
    Drift(f64),
    FrameRate(u32),
    NewAddress,
    /// Somebody with this many players joins through the machine.
    Join(usize),
    Switch(Mode),
    Delay(InputDelay),
    Corrupt,
    RequestRepair,
    Pause,
    Resume,
    End,
    Strain(Strain, Duration),
    /// Somebody asks for other slots.
    Reseat,
}

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) settings: Settings,
    /// The players at each of the first machines, the host first.
    pub(super) machines: Vec<usize>,
    pub(super) conditions: Conditions,
    pub(super) slots: usize,
    pub(super) delay: Duration,
    pub(super) jitter: Duration,
    /// The longest time between a machine's datagrams that the settings and the cap explain.
    pub(super) send_interval: Duration,
    pub(super) matches: u32,
    pub(super) has_lobby: bool,
    pub(super) timeout: Duration,
    pub(super) tick_rate: u32,
    /// A second, if there are any.
    pub(super) views: Option<u32>,
    pub(super) is_encrypted: bool,
    /// Everybody's cap on bytes, as a share of what the match may send.
    cap: Option<f64>,
    /// Predictions are saved as if the state were huge.
    is_short_of_memory: bool,
}

impl Plan {
    pub(super) fn draw(rng: &mut Rng, has_lobby: bool, views: Option<u32>) -> Self {
        let is_mesh = rng.chance(0.65) && views.is_none();
        let count = pick(rng, &[2, 2, 3, 3, 3, 3, 4, 4, 5, 6]);
        let mut machines: Vec<_> =
            (0..count).map(|_| if rng.chance(0.1) { 2 } else { 1 }).collect();
        if rng.chance(if is_mesh { 0.05 } else { 0.5 }) {
            machines[0] = 0;
        }
        let players: usize = machines.iter().sum();
        let slots = players + pick(rng, &[0, 1, 2, 3]);
        let tick_rate = pick(rng, &[10, 15, 20, 30, 30, 30, 60, 60, 60, 60, 128, 240]);
        let timeout = millis(pick(rng, &[1000, 1500, 2000, 3000]));
        let settings = if is_mesh { Settings::mesh(slots) } else { Settings::server(slots) }
            .start_with(players)
            .start(if has_lobby { Start::WhenReady } else { Start::OnArrival })
            .message_budget(16_000)
            .tick_rate(tick_rate)
            .mode(mode(rng))
            .wait_for_all(rng.chance(0.1))
            .hash_interval(pick(rng, &[1, 1, 1, 1, 7]))
            .keep_states(pick(rng, &[0, 0, 0, 0, 30]))
            .spectator_delay(millis(pick(rng, &[0, 0, 0, 700])))
            .timeout(timeout)
            .grace(GRACE);
        let settings = match views {
            Some(rate) => settings.views(rate).view_budget(VIEW_BUDGET).spectator_delay(millis(0)),
            None => settings,
        };
        let delay = millis(pick(rng, &[0, 5, 20, 50, 50, 80, 130]));
        let jitter = millis(pick(rng, &[0, 0, 5, 30]));
        let conditions = Conditions::new()
            .delay(delay)
            .jitter(jitter)
            .loss(pick(rng, &[0.0, 0.0, 0.02, 0.1]))
            .duplicates(pick(rng, &[0.0, 0.05]))
            .reordering(pick(rng, &[0.0, 0.05]));
        let matches = if rng.chance(if has_lobby { 0.3 } else { 0.1 }) { 2 } else { 1 };
        let is_encrypted = rng.chance(0.1);
        let send_rate = if rng.chance(0.15) { pick(rng, &[10, 20, 30]) } else { tick_rate };
        let cap = rng.chance(0.1).then(|| pick(rng, &[0.3, 1.0]));
        Self {
            settings: settings.send_rate(send_rate),
            machines,
            conditions,
            slots,
            delay,
            jitter,
            send_interval: millis(1000) / if cap.is_some() { 10 } else { send_rate.min(tick_rate) },
            matches,
            has_lobby,
            timeout,
            tick_rate,
            views: views.map(|rate| rate.min(tick_rate)),
            is_encrypted,
            cap,
            is_short_of_memory: rng.chance(0.1),
        }
    }

    pub(super) fn options<G: Game>(&self, rng: &mut Rng, players: usize) -> Options {
        let mut options =
            Options::new().players(players).patience(PATIENCE).input_delay(delay(rng));
        if rng.chance(0.3) {
            options = options.mode(mode(rng));
        }
        if self.is_short_of_memory {
            options = options.max_saved_bytes(0);
        }
        if let Some(share) = self.cap {
            let rate = f64::from(self.machine_rate::<G>()) * share;
            options = options.max_bandwidth((rate as u32).max(LEAST_CAP));
        }
        if self.is_encrypted { options } else { options.unencrypted() }
    }

    /// The storm's length, and its faults by time. They come in clusters, since most bugs need two at once.
    pub(super) fn schedule(&self, rng: &mut Rng) -> (Duration, Vec<(Duration, Fault)>) {
        let length = rng.range(2000..=LONGEST_STORM_MS);
        let (mut faults, mut time) = (Vec::new(), rng.range(0..length));
        for _ in 0..rng.range(1..=10) {
            let timeout = self.timeout.as_millis() as u64;
            time = match rng.range(0..4) {
                0 => time + rng.range(0..150),
                1 => time + timeout + rng.range(0..400),
                _ => rng.range(0..length),
            } % length;
            faults.push((millis(time), self.fault(rng)));
        }
        faults.sort_by_key(|(time, _)| *time);
        (millis(length), faults)
    }

    /// Adds restarts, and arrivals in a pause, to about half of all schedules.
    pub(super) fn add_arrivals(
        &self,
        rng: &mut Rng,
        length: Duration,
        faults: &mut Vec<(Duration, Fault)>,
    ) {
        let length = length.as_millis() as u64;
        for _ in 0..pick(rng, &[0, 0, 0, 1, 1, 2]) {
            // Half of them come close to another fault.
            let near = pick(rng, faults).0.as_millis() as u64 + rng.range(0..400);
            let mut time = if rng.chance(0.5) { near } else { rng.range(0..length) } % length;
            if rng.chance(0.3) {
                faults.push((millis(time), Fault::Pause));
                time = (time + rng.range(0..1000)).min(length);
            }
            faults.push((millis(time), self.arrival(rng)));
        }
        faults.sort_by_key(|(time, _)| *time);
    }

    /// Adds narrow lines and slow steps to about half of all schedules.
    pub(super) fn add_strains(
        rng: &mut Rng,
        length: Duration,
        faults: &mut Vec<(Duration, Fault)>,
    ) {
        for _ in 0..pick(rng, &[0, 0, 0, 1, 1, 3]) {
            let (time, strain) = (length.mul_f64(rng.unit_f64()), Strain::draw(rng));
            let longest = if matches!(strain, Strain::Hiccup { .. }) { 1500 } else { 6000 };
            faults.push((time, Fault::Strain(strain, millis(rng.range(50..longest)))));
        }
        faults.sort_by_key(|(time, _)| *time);
    }

    /// Adds spectators who ask for a slot soon after they have come.
    pub(super) fn add_reseats(
        rng: &mut Rng,
        length: Duration,
        faults: &mut Vec<(Duration, Fault)>,
    ) {
        for _ in 0..pick(rng, &[0, 1, 1, 2]) {
            let time = length.mul_f64(rng.unit_f64());
            faults.push((time.saturating_sub(millis(rng.range(200..3000))), Fault::Join(0)));
            faults.push((time, Fault::Reseat));
        }
        faults.sort_by_key(|(time, _)| *time);
    }

    /// How long nobody in a lobby is ready, and what happens meanwhile.
    pub(super) fn lobby(&self, rng: &mut Rng) -> (Duration, Vec<(Duration, Fault)>) {
        let length = rng.range(1..=6000);
        let happening = |_| {
            let fault = match rng.range(0..10) {
                0..6 => Fault::Reseat,
                6..8 => self.arrival(rng),
                _ => self.fault(rng),
            };
            (millis(rng.range(0..length)), fault)
        };
        let mut faults: Vec<_> = (0..length / 1000 + 1).map(happening).collect();
        faults.sort_by_key(|(time, _)| *time);
        (millis(length), faults)
    }

    /// How long the results are shown before a rematch, and who arrives meanwhile.
    pub(super) fn results(&self, rng: &mut Rng) -> (Duration, Vec<(Duration, Fault)>) {
        let length = pick(rng, &[0, 300, 1000, 3000]);
        let count = if length == 0 { 0 } else { rng.range(1..=2) };
        let mut faults: Vec<_> =
            (0..count).map(|_| (millis(rng.range(0..length)), self.arrival(rng))).collect();
        faults.sort_by_key(|(time, _)| *time);
        (millis(length), faults)
    }

    fn arrival(&self, rng: &mut Rng) -> Fault {
        match rng.range(0..10) {
            0..3 => Fault::Join(pick(rng, &[0, 1, 1, 1, 2])),
            3 => Fault::SecondCopy,
            _ => Fault::Restart(
                self.timeout.mul_f64(pick(rng, &[0.0, 0.5, 1.0, 2.5]) * rng.unit_f64()),
            ),
        }
    }

    fn fault(&self, rng: &mut Rng) -> Fault {
        let length = self.timeout.mul_f64(match rng.range(0..3) {
            0 => rng.unit_f64() * 0.8,
            1 => 0.8 + rng.unit_f64() * 0.4,
            _ => 1.2 + rng.unit_f64() * 2.0,
        });
        match rng.range(0..100) {
            0..8 => Fault::Weather {
                loss: pick(rng, &[0.0, 0.3, 0.6, 0.9]),
                extra_delay: millis(pick(rng, &[0, 0, 100, 400])),
                length,
            },
            8..16 => Fault::Cut { both_ways: rng.chance(0.5), length },
            16..21 => Fault::Mute { is_deaf: rng.chance(0.5), length },
            21..33 => Fault::Partition { companions: pick(rng, &[0, 0, 1, 1, 2]), length },
            33..42 => Fault::Freeze(length),
            42..48 => Fault::Crash,
            48..53 => Fault::Leave,
            53..55 => Fault::Kick,
            55..57 => Fault::Drift(pick(rng, &[-0.01, 0.01])),
            57..60 => Fault::FrameRate(pick(rng, &[10, 25, 144])),
            60..62 => Fault::NewAddress,
            62..74 => Fault::Join(pick(rng, &[0, 1, 1, 1, 2])),
            74..81 => Fault::Switch(mode(rng)),
            81..86 => Fault::Delay(delay(rng)),
            86..93 => Fault::Corrupt,
            93..95 => Fault::RequestRepair,
            95..97 => Fault::Pause,
            97..99 => Fault::Resume,
            _ => Fault::End,
        }
    }
}

pub(super) fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.range(0..choices.len())]
}

fn mode(rng: &mut Rng) -> Mode {
    pick(rng, &[Mode::Lockstep, Mode::Lockstep, Mode::Predict, Mode::Predict, Mode::Auto])
}

fn delay(rng: &mut Rng) -> InputDelay {
    match rng.range(0..4) {
        0 => InputDelay::Fixed(rng.range(0..=10)),
        1 => InputDelay::Auto { min: 1, max: rng.range(1..=8) },
        _ => InputDelay::ByMode,
    }
}

fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}
