//! Whole matches in virtual time.

mod agreement;
mod commands;
mod effects;
mod endurance;
mod faults;
mod handshake;
mod joining;
mod leaving;
mod lifecycle;
mod links;
mod lockstep;
mod migration;
mod moments;
mod odd_moments;
mod outages;
mod pacing;
mod prediction;
mod repair;
mod restarts;
mod sealing;
mod setup;
mod spectators;
mod switching;
