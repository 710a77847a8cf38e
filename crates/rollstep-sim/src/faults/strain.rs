//! Narrow lines and slow steps, and the check that a match gets over them.

use std::time::Duration;

use rollstep::__private::confirmation_delay;
use rollstep::determinism::{Rng, encode};
use rollstep::transport::Conditions;
use rollstep::{Event, Game};

use super::Subject;
use super::plan::{Plan, VIEW_BUDGET, pick};
use super::storm::Storm;
use crate::MachineId;

/// The headers of IPv6, UDP and the connection.
const HEADERS: u32 = 68;
/// Below this tick rate, pings outnumber ticks.
const LEAST_DATAGRAM_RATE: u32 = 25;
/// The longest input delay that a plan asks for.
const LONGEST_FIXED_DELAY: f64 = 10.0;
/// What a delay may rightly keep for spikes that recur.
const SPIKE_COVER: Duration = Duration::from_millis(100);

/// Something that slows one machine down for a while.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Strain {
    /// Its line carries this share of what the match may send.
    Narrow { is_up: bool, share: f64, queue: u32 },
    /// Its line is one of the presets.
    Preset { is_up: bool, conditions: Conditions },
    /// Its line holds everything back.
    Hiccup { is_up: bool },
    /// Each of its steps takes this many ticks.
    SlowSteps(f64),
}

impl Strain {
    pub(super) fn draw(rng: &mut Rng) -> Self {
        let is_up = rng.chance(0.6);
        match rng.range(0..10) {
            0..3 => Self::Narrow {
                is_up,
                share: pick(rng, &[0.05, 0.2, 0.5, 1.0]),
                queue: pick(rng, &[3000, 64_000, 64_000]),
            },
            3..5 => {
                let presets = [Conditions::home_dsl, Conditions::crowded_wifi, Conditions::lte];
                Self::Preset { is_up, conditions: pick(rng, &presets)() }
            }
            5..8 => Self::Hiccup { is_up },
            _ => Self::SlowSteps(pick(rng, &[0.1, 0.3, 0.3, 0.6, 1.5])),
        }
    }
}

impl Plan {
    /// The most bytes a second that a well link carries to one peer in play, without headers.
    fn play_rate<G: Game>(&self) -> u32 {
        let record = self.slots * (size_of::<G::Input>().min(64) + 2);
        let views = self.views.map_or(0, |rate| VIEW_BUDGET + rate * HEADERS);
        self.tick_rate.max(LEAST_DATAGRAM_RATE) * (40 + 4 * record as u32) + views
    }

    /// The same for one machine to all, with headers.
    pub(super) fn machine_rate<G: Game>(&self) -> u32 {
        let headers = self.tick_rate.max(LEAST_DATAGRAM_RATE) * HEADERS;
        (self.play_rate::<G>() + headers) * (self.machines.len() as u32 - 1)
    }
}

impl<G: Game> Storm<G> {
    pub(super) fn strain(&mut self, strain: Strain, length: Duration) {
        let running: Vec<_> = self.sim.ids().filter(|&id| self.sim[id].is_running()).collect();
        if running.is_empty() {
            return;
        }
        let (id, now) = (pick(&mut self.strain_rng, &running), self.sim.now());
        self.faults += 1;
        self.log.push((now, format!("{strain:?} on {id} for {length:?}")));
        self.strains.push((id, now + length));
        match strain {
            Strain::Narrow { is_up, share, queue } => {
                let rate = f64::from(self.plan.machine_rate::<G>()) * share;
                self.set_line(id, is_up, Conditions::new().bandwidth(rate as u32).queue(queue));
            }
            Strain::Preset { is_up, conditions } => self.set_line(id, is_up, conditions),
            Strain::Hiccup { is_up: true } => self.sim.stall_uplink(id, length),
            Strain::Hiccup { is_up: false } => self.sim.stall_downlink(id, length),
            Strain::SlowSteps(ticks) => {
                let tick = Duration::from_secs(1) / self.plan.tick_rate;
                self.sim[id].set_step_cost(tick.mul_f64(ticks));
            }
        }
    }

    /// Leaves the machine a line with room to spare, but not so much that a queue can't last.
    pub(super) fn relieve(&mut self, subject: &impl Subject<Game = G>, id: MachineId) {
        let state = encode(&subject.world().save()).map_or(0, |bytes| bytes.len());
        let growth = (self.sim.running().count() / self.plan.machines.len()).max(1) as u64;
        let rate = 3 * growth * u64::from(self.plan.machine_rate::<G>()) + 4 * state as u64;
        let line = Conditions::new().bandwidth(rate.try_into().unwrap_or(u32::MAX));
        self.set_line(id, true, line);
        self.set_line(id, false, line);
        self.sim[id].set_step_cost(Duration::ZERO);
        self.fates[id.0].has_limited_line = true;
    }

    /// A line that was chosen for two machines has no room to spare once there are eight.
    pub(super) fn widen_lines(&mut self, subject: &impl Subject<Game = G>) {
        for id in self.sim.ids() {
            if self.fates[id.0].has_limited_line && self.strains.iter().all(|it| it.0 != id) {
                self.relieve(subject, id);
            }
        }
    }

    fn set_line(&mut self, id: MachineId, is_up: bool, conditions: Conditions) {
        if is_up {
            self.sim.set_uplink(id, conditions);
        } else {
            self.sim.set_downlink(id, conditions);
        }
        // Otherwise a queue would trickle out at its old pace, long after the line has healed.
        self.sim.network.borrow_mut().requeue(id);
    }

    /// Says whose latency or traffic is still above what the plan's links explain.
    pub(super) fn lingering_trouble(&self) -> Option<String> {
        // A crashed server's datagrams may trickle out of a queue for a long time.
        self.host()?;
        let (longest, most) = (self.longest_latency(), self.plan.play_rate::<G>().into());
        let plays =
            |&id: &MachineId| self.fates[id.0].watch.is_playing(&self.sim[id], self.sim.now());
        self.sim.ids().filter(|&id| self.is_awaited(id)).filter(plays).find_map(|id| {
            let (session, events) = (&self.sim[id].session, &self.sim[id].events);
            let latency = session.input_tick().since(session.confirmed_tick());
            if latency as f64 > longest
                && self.fates[id.0].watch.is_making_input(self.sim.now())
                && !session.local_players().is_empty()
            {
                return Some(format!("{id} waits {latency} ticks for records, not {longest:.0}"));
            }
            let has_commands = matches!(events.last(), Some(Event::Command { .. }))
                && self.sim.now() < self.fates[id.0].watch.event_at + Duration::from_secs(2);
            let peer = session.peers().find(|peer| peer.send_rate > most && !has_commands)?;
            Some(format!("{id} sends {} bytes a second to a peer, not {most}", peer.send_rate))
        })
    }

    /// In ticks. A path may go through a relay, and each machine on it waits for its next frame.
    fn longest_latency(&self) -> f64 {
        let Plan { delay, jitter, tick_rate, send_interval, .. } = self.plan;
        let frame = self.sim.running().map(|machine| machine.frame_length).max();
        let hop = delay + jitter + frame.unwrap_or_default().max(send_interval);
        // A view may be lost, and the next one too.
        let views = self.plan.views.map_or(Duration::ZERO, |rate| Duration::from_secs(3) / rate);
        let saves = confirmation_delay(&self.plan.settings);
        (4 * hop + views + saves + SPIKE_COVER).as_secs_f64() * f64::from(tick_rate)
            + LONGEST_FIXED_DELAY
            + 2.0
    }
}
