//! A recording in the window, with pause and seek.

use std::path::Path;
use std::time::Duration;

use arena_rules::{Arena, MAX_NAME, TICK_RATE, printable};
use macroquad::prelude::*;
use rollstep::files::{FileError, Replay};
use rollstep::{Observer, Player, Tick};

use super::canvas::{BLOOD, ICE, MUTED, PAPER, faded};
use super::view::View;
use super::{Screen, hud};
use crate::{Failure, replay};

const TICK: Duration = Duration::from_nanos(1_000_000_000 / TICK_RATE as u64);
const SKIP_TICKS: i64 = 5 * TICK_RATE as i64;
/// Fast forward must not make a slow frame's successor slower still.
const LONGEST_FRAME: Duration = Duration::from_millis(100);
const TIMELINE: Vec2 = vec2(420.0, 14.0);

pub(super) struct Playback {
    replay: Replay<Arena>,
    arena: Arena,
    view: View,
    is_paused: bool,
    speed: f32,
    /// Counts through the heroes, for the camera.
    followed: usize,
    /// Where the timeline was last drawn.
    timeline: Rect,
    failure: Option<FileError>,
}

impl Playback {
    pub(super) fn open(path: &Path) -> Result<Self, Failure> {
        let (replay, arena) = replay::open(path)?;
        let mut view = View::new();
        view.smoother.after_reset(&arena, replay.tick());
        Ok(Self {
            replay,
            arena,
            view,
            is_paused: false,
            speed: 1.0,
            followed: 0,
            timeline: Rect::default(),
            failure: None,
        })
    }

    fn obey_keys(&mut self) -> Result<(), FileError> {
        let presses = |key| i8::from(is_key_pressed(key));
        let net = |less, more| presses(more) - presses(less);
        self.is_paused ^= is_key_pressed(KeyCode::Space);
        self.followed += usize::from(is_key_pressed(KeyCode::Tab));
        self.speed =
            (self.speed * f32::from(net(KeyCode::Down, KeyCode::Up)).exp2()).clamp(0.25, 8.0);

        let step = i64::from(net(KeyCode::Comma, KeyCode::Period));
        self.is_paused |= step != 0;
        let jump = step + i64::from(net(KeyCode::Left, KeyCode::Right)) * SKIP_TICKS;
        let (mouse, (first, last)) =
            (Vec2::from(mouse_position()), self.replay.ticks().into_inner());
        let is_clicking =
            is_mouse_button_down(MouseButton::Left) || is_mouse_button_pressed(MouseButton::Left);
        let target = if is_clicking && self.timeline.contains(mouse) {
            first
                + ((mouse.x - self.timeline.x) / self.timeline.w * last.since(first) as f32) as u64
        } else if is_key_pressed(KeyCode::Home) {
            first
        } else if jump != 0 {
            Tick::new(self.replay.tick().get().saturating_add_signed(jump))
        } else {
            return Ok(());
        };
        let result = self.replay.seek(&mut self.arena, target);
        self.view.smoother.after_reset(&self.arena, self.replay.tick());
        result
    }

    /// Goes a tick at a time, because the smoother has to see each.
    fn play(&mut self, mut time: Duration) -> Result<(), FileError> {
        while !time.is_zero() {
            let (slice, before) = (time.min(TICK), self.replay.tick());
            time -= slice;
            self.replay.advance(&mut self.arena, slice)?;
            if self.replay.tick() != before {
                self.view.smoother.after_tick(&self.arena, self.replay.tick());
            }
        }
        Ok(())
    }

    fn is_over(&self) -> bool {
        self.replay.tick() == *self.replay.ticks().end()
    }

    fn followed(&self) -> Option<Player> {
        let heroes = &self.arena.world.heroes;
        Some(heroes[self.followed.checked_rem(heroes.len())?].player)
    }

    fn draw(&mut self) {
        self.view.draw(&self.arena.world, None, |player| player.to_string());
        let (tick, (first, last)) = (self.replay.tick(), self.replay.ticks().into_inner());
        let title = match (self.is_over(), self.is_paused) {
            (true, _) if self.replay.is_cut_short() => "replay: cut short here",
            (true, _) => "replay: the end",
            (_, true) => "replay: paused",
            _ => "replay",
        };
        hud::heading(title, &format!("tick {tick} of {last}"));
        let record = self.replay.record();
        let name = |player| {
            record.profile_of(player).map_or(player.to_string(), |it| printable(&it, MAX_NAME))
        };
        hud::scores(&self.arena.world, None, name);
        hud::keys(&[
            ("Space", "pause".to_owned()),
            ("Left", "back 5 s".to_owned()),
            ("Right", "forward 5 s".to_owned()),
            ("< >", "step by a tick".to_owned()),
            ("Home", "to the start".to_owned()),
            ("Up Dn", format!("speed: {}x", self.speed)),
            ("Tab", "follow another hero".to_owned()),
            ("Esc", "quit".to_owned()),
        ]);

        let Vec2 { x, y } = hud::panel(vec2(0.5, 1.0), TIMELINE);
        self.timeline = Rect::new(x, y, TIMELINE.x, TIMELINE.y);
        let played = TIMELINE.x * tick.since(first) as f32 / last.since(first).max(1) as f32;
        draw_rectangle(x, y + 4.0, TIMELINE.x, 6.0, faded(MUTED, 0.3));
        draw_rectangle(x, y + 4.0, played, 6.0, ICE);
        draw_circle(x + played, y + 7.0, 7.0, PAPER);
        if let Some(failure) = &self.failure {
            hud::banner(&failure.to_string(), "Esc quits", BLOOD);
        }
    }
}

impl Screen for Playback {
    fn frame(&mut self, elapsed: Duration) {
        let result = self.obey_keys();
        let is_running = !self.is_paused && !self.is_over() && self.failure.is_none();
        let speed = if is_running { self.speed } else { 0.0 };
        let time = elapsed.min(LONGEST_FRAME).mul_f32(speed);
        let result = result.and_then(|()| self.play(time));
        self.failure = self.failure.take().or(result.err());

        self.replay.effects().for_each(|effect| self.view.handle(&effect));
        self.view.advance(time, if is_running { self.replay.blend() } else { 1.0 });
        self.view.follow(&self.arena.world, self.followed(), elapsed);
        self.draw();
    }

    fn close(self) -> Result<(), Failure> {
        Ok(self.failure.map_or(Ok(()), Err)?)
    }
}
