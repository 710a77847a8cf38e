//! What can happen to a match, and how to tell afterwards that it has.

use std::time::Duration;

use rollstep::{Error, Event, InputDelay, Mode, Outcome, Player, Players};
use rollstep_sim::MachineId;
use rollstep_tests::{Order, Pad, Probe};

use super::scene::{Scene, TIMEOUT, options};
use crate::setup::*;

const GUESTS_PLAYER: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Happening {
    Join,
    Spectate,
    GuestRestarts,
    HostRestarts,
    SecondCopy,
    /// Shorter than the time-out.
    ShortOutage,
    /// After an outage that is longer than the time-out, and than the host's stay in a menu.
    Rejoin,
    Press,
    Command,
    HostCommand,
    CommandAndLeave,
    Start,
    Pause,
    Resume,
    Finish,
    Rematch,
    Kick,
    GuestLeaves,
    HostLeaves,
    Close,
    /// Of the mode and the input delay.
    Switch,
    RequestRepair,
}

impl Happening {
    /// Returns the first result. A call that is repeated may be refused.
    pub(super) fn inflict(self, scene: &mut Scene, times: usize) -> Result<(), Error> {
        let results: Vec<_> = (0..times).map(|_| self.inflict_once(scene)).collect();
        if self == Self::CommandAndLeave && results[0].is_ok() {
            (0..times).for_each(|_| scene.sim[scene.guest].session.leave());
        }
        results[0].clone()
    }

    fn inflict_once(self, scene: &mut Scene) -> Result<(), Error> {
        let Scene { sim, host, guest, bystander, .. } = scene;
        let (host, guest, bystander) = (*host, *guest, *bystander);
        let player = Player::new(GUESTS_PLAYER);
        match self {
            Self::Join => _ = sim.join(Probe::default(), host, options())?,
            Self::Spectate => _ = sim.join(Probe::default(), host, options().spectate())?,
            Self::GuestRestarts => {
                sim[guest].crash();
                scene.guest = start_again(scene, guest, host)?;
            }
            Self::HostRestarts => {
                sim[host].crash();
                scene.host = start_again(scene, host, bystander)?;
            }
            Self::SecondCopy => {
                scene.guest = start_again(scene, guest, host)?;
                assert_eq!(scene.sim[guest].error, Some(Error::Replaced));
            }
            Self::ShortOutage => cut_off(scene, TIMEOUT / 3),
            Self::Rejoin => cut_off(scene, 3 * TIMEOUT),
            Self::Press => sim[guest].session.set_input(player, Pad { stick: 0, presses: 1 })?,
            Self::Command | Self::CommandAndLeave => {
                _ = sim[guest].session.send_command(player, &Order::default())?;
            }
            Self::HostCommand => _ = sim[host].session.send_host_command(&Order::default())?,
            Self::Start => sim[host].session.start()?,
            Self::Pause => sim[host].session.pause()?,
            Self::Resume => sim[host].session.resume()?,
            Self::Finish => sim[host].session.end()?,
            Self::Rematch => scene.rematch(host)?,
            Self::Kick => sim[host].session.kick(player, "a test")?,
            Self::GuestLeaves => sim[guest].session.leave(),
            Self::HostLeaves => sim[host].session.leave(),
            Self::Close => sim[host].session.close("a test"),
            Self::Switch => {
                sim[host].session.set_mode(other(scene.mode))?;
                sim[guest].session.set_input_delay(InputDelay::Fixed(12))?;
            }
            Self::RequestRepair => sim[guest].session.request_repair(),
        }
        Ok(())
    }

    pub(super) fn has_effect(self, scene: &Scene, times: usize, undisturbed: &Scene) -> bool {
        let Scene { sim, slots, .. } = scene;
        let (host, guest) = (&sim[scene.host], &sim[scene.guest]);
        let present = sim[scene.bystander].session.players();
        let newcomers = || sim.ids().skip(slots.len()).filter(|&id| sim[id].is_running());
        let all_or_none = |found: usize| {
            assert!(found == 0 || found == times, "{found} of {times} had their effect");
            found == times
        };
        match self {
            Self::Join => {
                let seated = newcomers().flat_map(|id| sim[id].session.local_players());
                all_or_none((seated.collect::<Players>() & present).len())
            }
            Self::Spectate => all_or_none(newcomers().count()),
            Self::GuestRestarts | Self::SecondCopy | Self::Rejoin => guest.is_running(),
            Self::HostRestarts => host.is_running(),
            Self::ShortOutage => !departures(host, Player::new(GUESTS_PLAYER)).is_empty(),
            Self::Press => {
                let presses = scene.worlds().flat_map(|world| &world.presses);
                all_or_none(presses.sum::<u64>() as usize)
            }
            Self::Command | Self::HostCommand | Self::CommandAndLeave => {
                let runs = scene.worlds().map(|world| world.orders.len()).sum();
                let is_applied = |it: &Event| {
                    matches!(it, Event::Command { outcome: Outcome::Applied { .. }, .. })
                };
                assert_eq!(count(host, is_applied) + count(guest, is_applied), runs);
                all_or_none(runs)
            }
            Self::Start | Self::Pause | Self::Resume | Self::Finish | Self::Rematch => {
                scene.menus != undisturbed.menus
            }
            Self::Kick | Self::GuestLeaves => {
                let reason = (self == Self::Kick).then(|| Error::Kicked("a test".to_owned()));
                guest.error == reason && !present.contains(Player::new(GUESTS_PLAYER))
            }
            Self::HostLeaves | Self::Close => !present.contains(Player::new(0)),
            Self::Switch => {
                (host.session.mode(), guest.session.input_delay()) == (other(scene.mode), 12)
            }
            Self::RequestRepair => count(guest, |it| matches!(it, Event::Repaired { .. })) == 1,
        }
    }
}

/// Starts a machine with the identity of `old`, and gives it the time to apply.
fn start_again(scene: &mut Scene, old: MachineId, door: MachineId) -> Result<MachineId, Error> {
    let identity = scene.sim[old].session.identity().clone();
    let new = scene.sim.join(Probe::default(), door, options().identity(identity))?;
    scene.slots.iter_mut().filter(|(id, _)| *id == old).for_each(|(id, _)| *id = new);
    scene.sim.run_for(ms(500));
    Ok(new)
}

fn cut_off(scene: &mut Scene, length: Duration) {
    scene.sim.partition(&[scene.guest]);
    if length < TIMEOUT {
        scene.sim.run_for(length)
    } else {
        scene.run_for(length)
    }
    scene.sim.heal();
    scene.sim.run_for(ms(300));
}

fn other(mode: Mode) -> Mode {
    if mode == Mode::Lockstep { Mode::Predict } else { Mode::Lockstep }
}
