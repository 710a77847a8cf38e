//! When input is read and when ticks run.

mod clock;
mod frames;
mod load;
mod needs;
mod policy;
mod spikes;
mod stalls;

use std::time::Duration;

use self::clock::Clock;
use self::frames::Frames;
use self::needs::Needs;
use self::policy::Policy;
pub(crate) use self::stalls::Stalls;
use crate::authority::HostOps;
use crate::context::{Context, Peer};
use crate::timeline::Reach;
use crate::{Event, Mode, Tick};

/// A new delay is eased in by running the picture this much slower or faster, or by more if that
/// would take longer than `LONGEST_EASING` seconds.
const EASING: f64 = 0.25;
const LONGEST_EASING: f64 = 0.7;
/// Easing never slows the picture below this many ticks a second.
const SLOWEST_PICTURE: f64 = 13.0;
/// How many ticks the clock runs on in a stall, so that a short one costs no time.
const CLOCK_SLACK: f64 = 2.99;
/// New ticks that an update may run beyond those that its own length accounts for.
const CATCH_UP: u64 = 8;
/// The most ticks of a frame that a client predicts. It makes the rest of the frame's input ahead of the picture.
const PREDICTED_FRAME: f64 = 1.1;

pub(crate) struct Pacer {
    clock: Clock,
    policy: Policy,
    frames: Frames,
    /// The tick on screen, and how far the picture has come towards it: below 0 while it is more than
    /// a tick away, as between two views.
    drawn: (Tick, f64),
    blend: f32,
    /// The mode that was last switched to in full, and the one being switched to.
    mode: Mode,
    target_mode: Mode,
    /// The input delay, in ticks.
    delay: f64,
    target_delay: u32,
    easing: f64,
    /// For how many ticks the clock has stood at its limit, waiting for somebody.
    held: Option<f64>,
    /// Whether this machine had a seat when the choices were last made.
    was_seated: Option<bool>,
}

impl Pacer {
    pub(crate) fn new(mode: Mode) -> Self {
        let mode = if mode == Mode::Auto { Mode::Lockstep } else { mode };
        Self {
            clock: Clock::default(),
            policy: Policy::default(),
            frames: Frames::default(),
            drawn: (Tick::new(0), 1.0),
            blend: 1.0,
            mode,
            target_mode: mode,
            delay: 0.0,
            target_delay: 0,
            easing: EASING,
            held: None,
            was_seated: None,
        }
    }

    pub(crate) fn mode(&self) -> Mode {
        self.mode
    }

    pub(crate) fn input_delay(&self) -> u32 {
        self.delay.round() as u32
    }

    pub(crate) fn clock(&self) -> Option<f64> {
        self.clock.position
    }

    /// The usual time between updates, in seconds.
    pub(crate) fn frame(&self) -> f64 {
        self.frames.mean
    }

    /// Takes in the time since the last update.
    pub(crate) fn time_frame(&mut self, cx: &Context) {
        self.frames.add(cx.elapsed.as_secs_f64());
        self.policy.load.update(cx);
    }

    /// Advances the clock and the easing. `reconsider` has the policy choose afresh.
    pub(crate) fn update(
        &mut self,
        cx: &mut Context,
        host: Option<&mut HostOps>,
        reconsider: bool,
    ) {
        let elapsed = cx.elapsed.as_secs_f64() * f64::from(cx.settings.tick_rate);
        if cx.roster().paused || host.as_ref().is_some_and(|host| !host.has_started()) {
            return self.clock.halt(cx);
        }
        let was_running = self.clock.position.is_some();
        let drawn = self.drawn.0.get() as f64 + self.drawn.1 + self.picture_lag(cx);
        self.clock.update(cx, self.needs(cx).frame, drawn);
        if self.clock.position.is_none() {
            return;
        }
        if reconsider || !was_running {
            self.choose(cx, host);
        }
        let (target, step) = (f64::from(self.target_delay), self.easing * elapsed);
        self.delay =
            if was_running { target.clamp(self.delay - step, self.delay + step) } else { target };
        if self.delay == target && self.mode != self.target_mode {
            self.mode = self.target_mode;
            cx.stats.mode_switches += 1;
            cx.events.push(Event::ModeChanged { mode: self.mode });
        }
    }

    /// Stops the clock, which has nothing to do with the ticks that follow.
    pub(crate) fn restart(&mut self, cx: &mut Context) {
        self.clock.halt(cx);
    }

    /// The link that the input delay was chosen for is no longer the one that counts.
    pub(crate) fn on_new_epoch(&mut self) {
        self.policy.forget_link();
    }

    /// The last tick that this machine may make an input frame for.
    pub(crate) fn input_due(&self, cx: &Context) -> Tick {
        let due = self.clock.position.map_or(Tick::new(0), tick_at);
        if due < cx.input_frames.end() { due } else { due.min(self.input_limit(cx)) }
    }

    /// Whether this machine's input frames flow at the tick rate, so that datagrams can go out with them.
    pub(crate) fn is_on_time(&self, cx: &Context) -> bool {
        self.clock.position.is_some_and(|clock| cx.input_frames.end() == tick_at(clock) + 1)
    }

    /// Keeps the clock from running away while the match waits for somebody. `settled` holds back a
    /// host whose own simulation can't keep up.
    pub(crate) fn hold_back(&mut self, cx: &Context, settled: Tick) {
        let mut limit = self.input_limit(cx).max(cx.input_frames.end() - 1);
        let held = self.held.take();
        let Some(clock) = self.clock.position.filter(|_| !cx.log.head().is_last()) else { return };
        if cx.is_host() {
            limit = limit.min(settled + 2 * cx.settings.max_lead());
        }
        let ceiling = limit.get() as f64 + CLOCK_SLACK;
        if clock >= ceiling && (cx.is_host() || cx.assembles_records()) {
            self.held = Some(held.unwrap_or(0.0) + clock - ceiling);
            self.clock.position = Some(ceiling);
        }
        self.watch_records(cx);
    }

    /// Tells the policy how late the next record is. A mesh's host chooses for all, so it counts all.
    fn watch_records(&mut self, cx: &Context) {
        let Some(clock) = self.clock.position.filter(|_| cx.seat().is_some()) else { return };
        let own = clock + self.held.unwrap_or(0.0) - cx.head().get() as f64;
        let needs = self.needs(cx);
        // By how much a member's records are later than they usually are.
        let surprise = |peer: &Peer| peer.clock.last_head_lag() - peer.clock.head_lag();
        let others = needs.partners().filter(|_| cx.is_host()).map(surprise).fold(0.0, f64::max);
        self.policy.observe(&needs, own - 1.0, others);
    }

    pub(crate) fn reach(&self, cx: &Context) -> Reach {
        let head = cx.head();
        // Without a clock, whatever is confirmed is overdue.
        let due = self.clock.position.map_or(head, |clock| tick_at(clock - self.picture_lag(cx)));
        let window = if cx.seat().is_some() { self.window(cx) } else { 0 };
        let horizon =
            if window > 0 { (head + window).min(cx.input_frames.end() - 1) } else { Tick::new(0) };
        let elapsed = cx.settings.ticks(cx.elapsed.min(Duration::from_millis(250)));
        Reach {
            due: due.min(cx.roster().last_tick.unwrap_or(due)),
            horizon,
            budget: CATCH_UP + 2 * elapsed,
        }
    }

    /// Moves the picture on, never back, for a world that has come to `present` by `stride` ticks.
    pub(crate) fn draw(&mut self, cx: &Context, present: Tick, stride: u64) {
        let (shown, stride) =
            (self.clock.position.map(|it| it - self.picture_lag(cx)), stride as f64);
        let least = if present == self.drawn.0 { self.drawn.1 } else { 1.0 - stride };
        let progress =
            shown.map_or(1.0, |shown| (shown - present.get() as f64).min(1.0).max(least));
        self.drawn = (present, progress);
        self.blend = (1.0 - (1.0 - progress) / stride).max(0.0) as f32;
    }

    /// How far the screen is from the world's previous state to the present one.
    pub(crate) fn blend(&self) -> f32 {
        self.blend
    }

    pub(crate) fn until_next_tick(&self, cx: &Context) -> Duration {
        // What a held clock waits for may arrive at any moment, but that is no reason to spin.
        let left =
            |clock: f64| if self.held.is_some() { 0.25 } else { clock.floor() + 1.0 - clock };
        let left = self.clock.position.map_or(1.0, left);
        cx.settings.tick_length().mul_f64(left) + Duration::from_micros(1)
    }

    fn needs<'a>(&self, cx: &'a Context) -> Needs<'a> {
        Needs { cx, frame: self.frames.long() * f64::from(cx.settings.tick_rate) }
    }

    /// How far the picture is behind the clock, in ticks.
    ///
    /// A client's clock leads by a whole frame, and a press goes into that frame's first tick. So the
    /// picture can stop short of the others at no cost, which keeps a slow frame from deepening rollbacks.
    fn picture_lag(&self, cx: &Context) -> f64 {
        let is_client = !cx.settings.is_mesh() && !cx.is_host();
        let frame = self.frames.longest() * f64::from(cx.settings.tick_rate);
        self.delay.max(if is_client { frame - PREDICTED_FRAME } else { 0.0 })
    }

    fn window(&self, cx: &Context) -> u64 {
        let predicts = self.mode == Mode::Predict || self.target_mode == Mode::Predict;
        // Views are made from the live world, so that must hold no guess.
        if predicts && !cx.makes_views() {
            cx.settings.ticks(cx.settings.prediction_window)
        } else {
            0
        }
    }

    fn input_limit(&self, cx: &Context) -> Tick {
        let lead = if cx.assembles_records() {
            self.window(cx) + self.delay.ceil() as u64 + 1
        } else if cx.is_host() {
            1
        } else {
            cx.settings.max_lead()
        };
        cx.head() + lead
    }

    fn choose(&mut self, cx: &Context, host: Option<&mut HostOps>) {
        let is_seated = cx.seat().is_some();
        self.target_mode = self.choose_mode(cx, host);
        if self.was_seated.replace(is_seated) != Some(is_seated) {
            self.policy.forget_link();
            // Taking a seat is not a switch.
            self.mode = self.target_mode;
        }
        let delay = self.policy.delay(&self.needs(cx), self.target_mode);
        if std::mem::replace(&mut self.target_delay, delay) != delay {
            let rate = f64::from(cx.settings.tick_rate);
            let change = f64::from(delay) - self.delay;
            let most = if change > 0.0 { 1.0 - SLOWEST_PICTURE / rate } else { 2.0 };
            self.easing = (change.abs() / (LONGEST_EASING * rate)).min(most).max(EASING);
        }
    }

    fn choose_mode(&mut self, cx: &Context, host: Option<&mut HostOps>) -> Mode {
        let needs = self.needs(cx);
        if cx.seat().is_none() {
            return Mode::Lockstep;
        }
        if !cx.settings.is_mesh() {
            return self.policy.mode(&needs, cx.config.mode.unwrap_or(cx.settings.mode));
        }
        let agreed = cx.roster().mode();
        let wish = cx.config.mode.or((cx.settings.mode == Mode::Auto).then_some(Mode::Auto));
        if let Some((wish, host)) = wish.zip(host) {
            host.set_mode(cx, self.policy.mode(&needs, wish));
        }
        agreed
    }
}

fn tick_at(position: f64) -> Tick {
    Tick::new((position as i64).max(0) as u64)
}
