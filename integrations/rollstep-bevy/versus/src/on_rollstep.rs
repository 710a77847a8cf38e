//! The workload on rollstep-bevy.

use std::io;

use bevy::prelude::*;
use rollstep::smoothing::Policy;
use rollstep::transport::Transport;
use rollstep::{InputDelay, Options, Player, Session, Settings};
use rollstep_bevy::{Match, Registry, RollstepPlugin, Rules, Simulate, Step};

use crate::link::{End, Link};
use crate::workload::{Serial, Spawned, Velocity, Workload, step};
use crate::{Side, headless_app};

impl Rules for Workload {
    type Input = u8;
    type Command = ();
    type Effect = ();
    type Profile = ();
    type Message = ();

    fn register(state: &mut impl Registry) {
        state.component::<Transform>().component::<Velocity>().component::<Serial>();
        state.resource::<Spawned>();
    }

    fn build(&self, simulation: &mut App) {
        let wind = |step: Res<Step<Self>>| step.inputs().map(|(_, input)| input).sum::<u8>();
        simulation.insert_resource(*self).init_resource::<Spawned>();
        simulation.add_systems(Simulate, wind.pipe(step::<()>));
    }
}

impl Transport for End {
    type Address = usize;

    fn send(&mut self, _: &usize, datagram: &[u8]) -> io::Result<()> {
        self.put(datagram.to_vec());
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<(usize, usize)>> {
        Ok(self.take().map(|(from, datagram)| {
            buffer[..datagram.len()].copy_from_slice(&datagram);
            (from, datagram.len())
        }))
    }
}

pub fn side(workload: Workload, is_smoothed: bool) -> Side {
    let link = Link::default();
    let options = || Options::new().input_delay(InputDelay::Fixed(0));
    let host = Session::host_with(link.end(0), Settings::mesh(2).hash_interval(1), options());
    let apps = [host, Session::join_with(link.end(1), 0, options())].map(|session| {
        let input = move |In(player): In<Player>, game: Res<Match<Workload, End>>| {
            workload.input(player.index(), game.input_tick().get())
        };
        let game = Match::new(workload, session.unwrap());
        let mut app = headless_app();
        app.add_plugins(RollstepPlugin::<Workload>::new().input(input));
        app.insert_resource(if is_smoothed { game.smoothing(Policy::new(2.0)) } else { game });
        app
    });
    let tick = |app: &mut App| {
        let game = app.world().resource::<Match<Workload, End>>();
        assert_eq!(game.stats().repairs, 0, "Rollstep has desynced");
        game.tick().get()
    };
    Side { apps, link, tick }
}
