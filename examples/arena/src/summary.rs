//! What a participant reports of its match.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use arena_rules::{Arena, Happening};
use rollstep::transport::Transport;
use rollstep::{EffectEvent, Event, Game, Player, Session, Status};
use serde::Serialize;

use crate::console::{hex, mode_name, name};

/// Stalls before this are the participants finding their pace.
const WARM_UP: Duration = Duration::from_secs(1);
const MAX_DESYNC_FIELDS: usize = 32;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Summary {
    pub(crate) ticks: u64,
    pub(crate) hash: String,
    pub(crate) mode: &'static str,
    pub(crate) input_delay: u32,
    pub(crate) mode_switches: u64,
    pub(crate) stalled_ticks: u64,
    pub(crate) rollbacks: u64,
    pub(crate) first_desync_tick: Option<u64>,
    pub(crate) desync_fields: Vec<String>,
    pub(crate) repairs: u64,
    pub(crate) repair_bytes: u64,
    pub(crate) effects: EffectCounts,
    /// To all peers, without encryption and IP headers.
    pub(crate) bytes_sent: u64,
    pub(crate) relayed_peers: usize,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct EffectCounts {
    shown: u64,
    confirmed: u64,
    cancelled: u64,
}

/// The part of a summary that the session does not keep.
#[derive(Default)]
pub(crate) struct Tally {
    began: Option<Instant>,
    warm_up_stalls: u64,
    first_desync_tick: Option<u64>,
    desync_fields: Vec<String>,
    effects: EffectCounts,
    /// The last path to each player, and to a server.
    is_relayed: BTreeMap<Option<Player>, bool>,
}

impl Tally {
    pub(crate) fn count_event(&mut self, event: &Event) {
        match event {
            Event::Desync { tick, .. } => {
                self.first_desync_tick.get_or_insert(tick.get());
            }
            Event::Repaired { differences, .. } => {
                for path in differences.iter().map(|difference| difference.path().to_owned()) {
                    let fields = &mut self.desync_fields;
                    if fields.len() < MAX_DESYNC_FIELDS && !fields.contains(&path) {
                        fields.push(path);
                    }
                }
            }
            _ => {}
        }
    }

    pub(crate) fn count_effect(&mut self, effect: &EffectEvent<Happening>) {
        match effect {
            EffectEvent::Show(_) => self.effects.shown += 1,
            EffectEvent::Confirm(_) => self.effects.confirmed += 1,
            EffectEvent::Cancel(_) => self.effects.cancelled += 1,
            _ => {}
        }
    }

    /// Returns what has changed about the paths to the peers.
    pub(crate) fn follow(&mut self, session: &Session<Arena, impl Transport>) -> Vec<String> {
        let mut changes = Vec::new();
        if session.status() == Status::Playing {
            self.began.get_or_insert_with(Instant::now);
            let players = session.peers().filter(|it| it.is_host || !it.players.is_empty());
            // One that has said goodbye has no path of either kind.
            for peer in players.filter(|it| it.is_relayed || session.address(it.id).is_some()) {
                let was_relayed = self.is_relayed.insert(peer.players.first(), peer.is_relayed);
                if was_relayed.unwrap_or(false) != peer.is_relayed {
                    let path = if peer.is_relayed { "relayed" } else { "direct" };
                    changes.push(format!("the path to {} is {path}", name(peer.players)));
                }
            }
        }
        if self.began.is_none_or(|began| began.elapsed() <= WARM_UP) {
            self.warm_up_stalls = session.stats().stalled_ticks;
        }
        changes
    }

    pub(crate) fn summary(
        &self,
        session: &mut Session<Arena, impl Transport>,
        arena: &Arena,
    ) -> Summary {
        let stats = session.stats();
        Summary {
            ticks: session.confirmed_tick().get(),
            hash: hex(arena.hash(session.confirmed(arena))),
            mode: mode_name(session.mode()),
            input_delay: session.input_delay(),
            mode_switches: stats.mode_switches,
            stalled_ticks: stats.stalled_ticks - self.warm_up_stalls,
            rollbacks: stats.rollbacks,
            first_desync_tick: self.first_desync_tick,
            desync_fields: self.desync_fields.clone(),
            repairs: stats.repairs,
            repair_bytes: stats.repair_bytes,
            effects: self.effects,
            bytes_sent: stats.bytes_sent,
            relayed_peers: self.is_relayed.values().filter(|&&it| it).count(),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ticks, hash, mode, input_delay, stalled_ticks, rollbacks, repairs, .. } = self;
        writeln!(f, "{ticks} ticks, hash {hash}")?;
        write!(f, "{mode}, input delay {input_delay}; stalled ticks {stalled_ticks}, ")?;
        write!(f, "rollbacks {rollbacks}, repairs {repairs}")
    }
}
