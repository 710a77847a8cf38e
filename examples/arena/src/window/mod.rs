//! The game in a window.
#![allow(clippy::disallowed_methods, reason = "drawing never feeds back into the simulation")]

mod canvas;
mod company;
mod controls;
mod figures;
mod graph;
mod hud;
mod live;
mod lobby;
mod playback;
mod prompt;
mod scenery;
mod sparks;
mod view;

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use macroquad::prelude::{
    Conf, KeyCode, is_key_pressed, is_quit_requested, next_frame, prevent_quit,
};

use rollstep::transport::Transport;
use rollstep_server::Termination;

use self::live::Live;
use self::playback::Playback;
use crate::cli::PlayArgs;
use crate::{Failure, Participant};

/// Caps the frame rate where the display does not.
const SHORTEST_FRAME: Duration = Duration::from_millis(6);

/// What a window shows.
trait Screen {
    /// Reads the keys and draws one frame, which comes `elapsed` after the last.
    fn frame(&mut self, elapsed: Duration);

    /// Whether Esc is the screen's own key just now.
    fn is_typing(&self) -> bool {
        false
    }

    /// Whether the window should close by itself.
    fn is_over(&self) -> bool {
        false
    }

    /// Called when the window closes.
    fn close(self) -> Result<(), Failure>;
}

pub(crate) fn practise(args: PlayArgs) -> Result<(), Failure> {
    show(Live::practice(args)?)
}

pub(crate) fn take_part(participant: Participant<impl Transport + 'static>) -> Result<(), Failure> {
    show(Live::new(participant))
}

pub(crate) fn watch(path: &Path) -> Result<(), Failure> {
    show(Playback::open(path)?)
}

fn show(mut screen: impl Screen + 'static) -> Result<(), Failure> {
    let termination = Termination::watch()?;
    let conf = Conf {
        window_title: "Rollstep arena".to_owned(),
        window_width: 1280,
        window_height: 720,
        // Smooth edges would halve the frame rate of a software renderer.
        sample_count: if std::env::var_os("LIBGL_ALWAYS_SOFTWARE").is_some() { 1 } else { 4 },
        ..Conf::default()
    };
    let (opened, outcome) = (Rc::new(Cell::new(false)), Rc::new(Cell::new(Ok(()))));
    // Macroquad reports a missing display by a panic, so that one is caught and not printed.
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let frames = {
        let (opened, outcome) = (opened.clone(), outcome.clone());
        async move {
            panic::set_hook(usual_hook);
            opened.set(true);
            run_frames(&mut screen, &termination).await;
            outcome.set(screen.close());
        }
    };
    match panic::catch_unwind(AssertUnwindSafe(|| macroquad::Window::from_config(conf, frames))) {
        Ok(()) => outcome.replace(Ok(())),
        Err(panic) if opened.get() => panic::resume_unwind(panic),
        Err(_) => {
            drop(panic::take_hook());
            Err(Failure::NoWindow("there is no display with OpenGL"))
        }
    }
}

async fn run_frames(screen: &mut impl Screen, termination: &Termination) {
    prevent_quit();
    let mut last = Instant::now();
    let is_closed =
        |is_typing: bool| is_quit_requested() || is_key_pressed(KeyCode::Escape) && !is_typing;
    while !is_closed(screen.is_typing()) && !termination.is_requested() && !screen.is_over() {
        std::thread::sleep(SHORTEST_FRAME.saturating_sub(last.elapsed()));
        let now = Instant::now();
        screen.frame(now - std::mem::replace(&mut last, now));
        next_frame().await;
    }
}
