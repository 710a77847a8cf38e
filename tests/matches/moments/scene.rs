//! A match that has been brought to one moment, and a host's menu that takes it back into play.

use std::time::Duration;

use rollstep::{Event, Mode, Options, Player, Players, Status, Topology};
use rollstep_sim::{Machine, MachineId};
use rollstep_tests::Probe;

use crate::setup::*;

pub(super) const TIMEOUT: Duration = secs(1);
/// How long the host stays in the lobby, a pause or the results.
const MENU_TIME: Duration = secs(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Moment {
    Lobby,
    Loading,
    Playing,
    Paused,
    /// A machine has just timed out. A server only removes it.
    Electing,
    /// The host has confirmed the last tick.
    Ending,
    Results,
    /// The host has called `rematch`, and not updated yet.
    Rematch,
}

pub(super) struct Scene {
    pub(super) sim: Sim,
    pub(super) host: MachineId,
    /// Things happen to this guest.
    pub(super) guest: MachineId,
    pub(super) bystander: MachineId,
    /// Who must have which slots in the end, if it still runs.
    pub(super) slots: Vec<(MachineId, Players)>,
    pub(super) mode: Mode,
    /// The menus that the host had to leave, in order.
    pub(super) menus: Vec<&'static str>,
    /// The last world of each match so far.
    results: Vec<Probe>,
    map: Probe,
}

impl Scene {
    pub(super) fn new(topology: Topology, mode: Mode, moment: Moment) -> Self {
        let machines = if moment == Moment::Electing { 5 } else { 3 };
        let settings = settings(topology, machines + 2).mode(mode).tick_rate(30);
        let map = heavy_world(if moment == Moment::Loading { 30_000 } else { 0 });
        let mut sim = simulation(1, round_trip(100));
        let host = sim.host(map.clone(), settings.timeout(TIMEOUT).grace(secs(8)), options());
        let host = host.unwrap();
        // One after the other, so that the slots are in order.
        for _ in 1..machines {
            sim.join(Probe::default(), host, options()).unwrap();
            sim.run_for(ms(600));
        }
        let slots: Vec<_> = sim.ids().map(|id| (id, Player::new(id.index()).into())).collect();
        let (guest, bystander) = (slots[1].0, slots[2].0);
        let (menus, results) = Default::default();
        let mut scene = Self { sim, host, guest, bystander, slots, mode, menus, results, map };
        scene.go_to(moment);
        scene
    }

    /// Runs until everybody has played for a second. Returns false if that never comes.
    pub(super) fn carry_on(&mut self) -> bool {
        let (deadline, mut calm_since) = (self.sim.now() + secs(40), self.sim.now());
        while self.sim.now() < deadline {
            if !self.sim.running().all(|machine| machine.session.status() == Status::Playing) {
                calm_since = self.sim.now();
            } else if self.sim.now() > calm_since + MENU_TIME && self.current_host().is_some() {
                return true;
            }
            self.run_for(ms(100));
        }
        let is_told = |machine: &Machine<Probe>| {
            count(machine, |event| matches!(event, Event::HostGone { .. })) == 1
        };
        assert!(self.sim.running().all(is_told), "{}", describe(&self.sim));
        false
    }

    /// Lets at least this much time pass, in which the host leaves any menu that it is in.
    pub(super) fn run_for(&mut self, length: Duration) {
        let end = self.sim.now() + length;
        while self.sim.now() < end {
            self.sim.run_for(ms(50));
            let Some((host, menu)) = self.current_host().and_then(|id| Some((id, self.menu(id)?)))
            else {
                continue;
            };
            self.sim.run_for(MENU_TIME);
            if self.sim[host].is_running() && self.menu(host) == Some(menu) {
                self.menus.push(menu);
                match menu {
                    "lobby" => self.sim[host].session.start().unwrap(),
                    "pause" => self.sim[host].session.resume().unwrap(),
                    _ => self.rematch(host).unwrap(),
                }
            }
        }
    }

    pub(super) fn rematch(&mut self, host: MachineId) -> Result<(), rollstep::Error> {
        self.sim[host].session.rematch()?;
        self.results.push(std::mem::replace(&mut self.sim[host].world, self.map.clone()));
        Ok(())
    }

    /// The last world of each match, the running one included.
    pub(super) fn worlds(&self) -> impl Iterator<Item = &Probe> {
        self.results.iter().chain(self.current_host().map(|host| &self.sim[host].world))
    }

    pub(super) fn finish(&mut self) {
        for &(id, slots) in self.slots.iter().filter(|(id, _)| self.sim[*id].is_running()) {
            assert_eq!(self.sim[id].session.local_players(), slots, "{}", describe(&self.sim));
        }
        assert!(self.sim[self.bystander].is_running(), "{}", describe(&self.sim));
        let survivors = self.sim.running().count();
        end(&mut self.sim, survivors);
        assert!(self.sim.running().all(|it| count(it, |e| matches!(e, Event::Desync { .. })) == 0));
    }

    fn current_host(&self) -> Option<MachineId> {
        self.sim.ids().find(|&id| self.sim[id].is_running() && self.sim[id].session.is_host())
    }

    fn menu(&self, host: MachineId) -> Option<&'static str> {
        match self.sim[host].session.status() {
            Status::Lobby { .. } => Some("lobby"),
            Status::Paused => Some("pause"),
            Status::Ended => Some("results"),
            _ => None,
        }
    }

    fn go_to(&mut self, moment: Moment) {
        let (sim, host, guest) = (&mut self.sim, self.host, self.guest);
        if moment == Moment::Lobby {
            return;
        }
        sim[host].session.start().unwrap();
        if moment == Moment::Loading {
            let loads =
                |sim: &mut Sim| matches!(sim[guest].session.status(), Status::Loading { .. });
            return assert!(sim.run_until(secs(1), loads));
        }
        await_play(sim, secs(5));
        sim.run_for(ms(500));
        match moment {
            Moment::Paused => {
                sim[host].session.pause().unwrap();
                sim.run_for(ms(500));
            }
            Moment::Electing => {
                sim[self.slots[4].0].crash();
                sim.run_for(TIMEOUT + ms(120));
            }
            Moment::Ending => {
                let last = sim[host].session.input_tick();
                sim[host].session.end().unwrap();
                assert!(sim.run_until(secs(1), |sim| sim[host].session.confirmed_tick() == last));
            }
            Moment::Results | Moment::Rematch => end(sim, 3),
            _ => {}
        }
        if moment == Moment::Rematch {
            self.rematch(host).unwrap();
        }
    }
}

pub(super) fn options() -> Options {
    Options::new().unencrypted()
}
