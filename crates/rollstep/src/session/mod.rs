//! A game's handle on a match.

mod connections;
mod control;
mod files;
mod people;
mod queries;
mod target;
mod views;

use std::time::Duration;
#[cfg(all(feature = "std-env", not(feature = "web")))]
use std::time::Instant;

use rollstep_core::{
    CommandId, Commands, EffectEvent, Effects, Engine, Error, Event, Game, Observer, Player,
    Settings,
};
#[cfg(feature = "web")]
use web_time::Instant;

use self::connections::Connections;
pub(crate) use self::connections::lower;
pub use self::target::Target;
use crate::Options;
use crate::transport::Transport;

/// One machine's part in a match.
///
/// The game owns the world. Once per drawn frame it sets its players' input, calls
/// [`update`](Self::update) and draws. Dropping the session says goodbye.
///
/// ```
/// # use rollstep::{Game, Session, Settings, Status, Step, Tick, transport::Offline};
/// # #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// # struct Race { positions: [i32; 2] }
/// # impl Game for Race {
/// #     type Input = i8;
/// #     fn step(&mut self, step: &mut Step<Self>) {
/// #         for (player, input) in step.inputs() { self.positions[player.index()] += i32::from(*input); }
/// #     }
/// # }
/// let mut race = Race::default();
/// let mut session = Session::host(Offline, Settings::mesh(1).last_tick(Tick::new(3)))?;
/// while session.status() != Status::Ended {
///     for me in session.local_players() {
///         session.set_input(me, 1)?;
///     }
///     session.update(&mut race)?;
///     for event in session.events() {
///         println!("{event:?}");
///     }
/// }
/// assert_eq!(race.positions[0], 3);
/// # Ok::<(), rollstep::Error>(())
/// ```
pub struct Session<G: Game, T: Transport> {
    engine: Engine<G>,
    connections: Connections<T>,
    #[cfg(feature = "std-env")]
    epoch: Option<Instant>,
}

impl<G: Game, T: Transport> Session<G, T> {
    /// Hosts a match, with one player at this machine. Everybody starts from the host's world as
    /// it is when the lobby closes.
    pub fn host(transport: T, settings: Settings) -> Result<Self, Error> {
        Self::host_with(transport, settings, Options::new())
    }

    /// Hosts a match, with [`Options`].
    pub fn host_with(transport: T, settings: Settings, options: Options) -> Result<Self, Error> {
        let connections = Connections::new(transport, options.connection_config()?, Vec::new());
        let config = connections.fit(options.config)?;
        Ok(Self::new(Engine::host(connections.id(), settings, config)?, connections))
    }

    /// Joins a match, with one player at this machine. The host need not be up yet, and the match
    /// may be under way. The world that is passed to `update` is replaced by the host's.
    pub fn join<F>(transport: T, host: impl Target<T::Address, F>) -> Result<Self, Error> {
        Self::join_with(transport, host, Options::new())
    }

    /// Joins a match, with [`Options`].
    pub fn join_with<F>(
        transport: T,
        host: impl Target<T::Address, F>,
        options: Options,
    ) -> Result<Self, Error> {
        let options = host.amend(options);
        let host = host.addresses().map_err(|error| Error::Address(error.to_string()))?;
        let connections = Connections::new(transport, options.connection_config()?, host);
        Ok(Self::new(
            Engine::join(connections.id(), connections.fit(options.config)?)?,
            connections,
        ))
    }

    fn new(engine: Engine<G>, connections: Connections<T>) -> Self {
        Self {
            engine,
            connections,
            #[cfg(feature = "std-env")]
            epoch: None,
        }
    }

    /// Sets what one of the [`local_players`](Self::local_players) or [`local_bots`](Self::local_bots)
    /// is doing. Call it once per frame.
    ///
    /// Inputs that fall into one tick go through [`Game::merge_inputs`], and a tick that gets none
    /// goes through [`Game::guess_input`]. Outside [`Status::Playing`](crate::Status::Playing), an
    /// input only counts as the last one to guess from, so a press in a menu stays there.
    pub fn set_input(&mut self, player: Player, input: G::Input) -> Result<(), Error> {
        self.engine.set_input(player, &input)
    }

    /// Exchanges datagrams, corrects the world if need be, and runs the ticks that are due: none,
    /// one or several. It never blocks. Call it once per drawn frame, at any frame rate.
    ///
    /// An error ends the session and says why.
    #[cfg(feature = "std-env")]
    pub fn update(&mut self, world: &mut G) -> Result<(), Error> {
        self.update_with(world, ())
    }

    /// Like [`update`](Self::update), and lets `observer` see the world before and after each correction.
    #[cfg(feature = "std-env")]
    pub fn update_with(&mut self, world: &mut G, observer: impl Observer<G>) -> Result<(), Error> {
        let now = self.epoch.get_or_insert_with(Instant::now).elapsed();
        self.update_at(now, world, observer)
    }

    /// Like [`update_with`](Self::update_with), on the caller's clock: for a platform without one, or
    /// a test in virtual time. `now` counts from any fixed moment. Use one clock for a session's whole life.
    pub fn update_at(
        &mut self,
        now: Duration,
        world: &mut G,
        mut observer: impl Observer<G>,
    ) -> Result<(), Error> {
        self.connections.receive(now, &mut self.engine);
        let result = self.engine.update(now, world, &mut observer, &mut self.connections);
        self.connections.flush();
        result
    }

    /// Takes the events that have not been read yet, oldest first.
    pub fn events(&mut self) -> impl Iterator<Item = Event> + use<G, T> {
        std::iter::from_fn(|| self.engine.next_event()).collect::<Vec<_>>().into_iter()
    }

    /// The transport.
    pub fn transport(&self) -> &T {
        &self.connections.transport
    }

    /// The transport, to change its conditions for example.
    pub fn transport_mut(&mut self) -> &mut T {
        &mut self.connections.transport
    }
}

impl<G: Commands, T: Transport> Session<G, T> {
    /// Sends a command for a local player or bot. Everybody's step gets it exactly once, after this
    /// machine's earlier ones, and [`Event::Command`] says what became of it.
    pub fn send_command(
        &mut self,
        player: Player,
        command: &G::Command,
    ) -> Result<CommandId, Error> {
        self.engine.send_command(Some(player), command)
    }

    /// Sends a command as the host. No client can forge one, or know of it before it is sent.
    pub fn send_host_command(&mut self, command: &G::Command) -> Result<CommandId, Error> {
        self.engine.send_command(None, command)
    }
}

impl<G: Effects, T: Transport> Session<G, T> {
    /// Takes the effect events that have not been read yet, oldest first.
    pub fn effects(&mut self) -> impl Iterator<Item = EffectEvent<G::Effect>> + use<G, T> {
        std::iter::from_fn(|| self.engine.next_effect()).collect::<Vec<_>>().into_iter()
    }
}

impl<G: Game, T: Transport> Drop for Session<G, T> {
    fn drop(&mut self) {
        self.engine.hang_up(&mut self.connections);
        self.connections.flush();
    }
}

impl<G: Game, T: Transport> std::fmt::Debug for Session<G, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session")
            .field("status", &self.status())
            .field("tick", &self.tick())
            .finish_non_exhaustive()
    }
}
