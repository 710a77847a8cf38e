//! The arena alone, and in whole matches in virtual time. `--nocapture` shows the figures.

mod effects;
mod glides;
mod matches;
mod repairs;
mod rules;
mod run_and_swing;
