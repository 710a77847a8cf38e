//! What each participant decides for itself.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rollstep_core::{Applicant, Config, Error, InputDelay, Mode, PeerId, Settings};
use rollstep_net::{Identity, Key};

use crate::session::lower;

/// One participant's own choices, as opposed to the [`Settings`] that the host makes for everybody.
///
/// ```
/// # use rollstep::{InputDelay, Mode, Options};
/// let couch = Options::new().players(2);
/// let careful = Options::new().mode(Mode::Auto).input_delay(InputDelay::Auto { min: 1, max: 4 });
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Options {
    pub(crate) config: Config,
    key: KeyChoice,
    expected_host: Option<PeerId>,
    identity: Option<Identity>,
    is_unencrypted: bool,
    match_name: String,
    connection_ids: Option<Range<u16>>,
    seed: Option<[u8; 32]>,
}

#[derive(Clone, Default)]
enum KeyChoice {
    #[default]
    None,
    Given(Key),
    Random,
}

impl Options {
    /// One player, encrypted, without a key.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many players sit at this machine. A host with none is a dedicated server.
    pub fn players(mut self, count: usize) -> Self {
        self.config.players = count;
        self
    }

    /// Watches without a player.
    pub fn spectate(self) -> Self {
        self.players(0)
    }

    /// This participant's mode. In a mesh only the host's counts. Default: that of the [`Settings`].
    pub fn mode(mut self, mode: Mode) -> Self {
        self.config.mode = Some(mode);
        self
    }

    /// This participant's input delay.
    pub fn input_delay(mut self, delay: InputDelay) -> Self {
        self.config.input_delay = delay;
        self
    }

    /// What a joiner shows to the host's [`admit`](Self::admit) hook: at most 4,096 bytes.
    pub fn ticket(mut self, ticket: impl Into<Vec<u8>>) -> Self {
        self.config.ticket = ticket.into();
        self
    }

    /// Decides who may join: `Err` refuses with that reason. Somebody who was let in is not asked
    /// again on a rejoin. The hook may also choose their slots and their profile. In a mesh, give it to everybody, since anybody may become the host.
    pub fn admit(
        mut self,
        hook: impl Fn(&Applicant<'_>) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.config.admission = Some(Arc::new(hook));
        self
    }

    /// Joins only a match with exactly these settings. Default: takes whatever the host has set.
    pub fn expect(mut self, settings: Settings) -> Self {
        self.config.expected_settings = Some(settings);
        self
    }

    /// How long a host keeps a lobby open (default: 60 s if the match starts
    /// [on arrival](crate::Start::OnArrival), and otherwise no limit), or a joiner waits for an
    /// answer or, if the match is over, for a rematch (default 10 s).
    pub fn patience(mut self, patience: Duration) -> Self {
        self.config.patience = Some(patience);
        self
    }

    /// The largest serialized state that is sent or accepted, up to 1 GiB. Default: 512 MiB.
    pub fn max_state_bytes(mut self, bytes: usize) -> Self {
        self.config.max_state_bytes = bytes;
        self
    }

    /// The most memory that saved predictions take, if there are more than three. One that is not
    /// saved and comes true runs again. `Shared`, `SharedMap` and `Paged` don't count, not even the
    /// parts of them that a tick has written and so copied. Default: 32 MiB.
    pub fn max_saved_bytes(mut self, bytes: usize) -> Self {
        self.config.max_saved_bytes = bytes;
        self
    }

    /// The most bytes a second that this machine sends to all its peers together, with every header
    /// down to IP's; at least 2,000. Transfers give way first, then repeats, and then several ticks
    /// share a datagram. The input itself, in ten datagrams a second to each peer, is sent whatever
    /// the cap. Default: as much as the link takes.
    pub fn max_bandwidth(mut self, bytes_per_second: u32) -> Self {
        self.config.max_bandwidth = Some(bytes_per_second);
        self
    }

    /// The match's secret. Only those who hold it get in.
    pub fn key(self, key: Key) -> Self {
        Self { key: KeyChoice::Given(key), ..self }
    }

    /// Has a host make up a [`key`](Self::key), which [`Session::key`](crate::Session::key) tells.
    pub fn random_key(self) -> Self {
        Self { key: KeyChoice::Random, ..self }
    }

    /// Joins only through the machine with this [`id`](crate::Session::id). Anybody else who answers
    /// is not shown the ticket, and the join ends with [`Error::WrongHost`].
    /// Default: whoever answers with the right key.
    pub fn expect_host(self, id: PeerId) -> Self {
        Self { expected_host: Some(id), ..self }
    }

    /// Who this machine is. A game that stores it gets its slot back even after a restart, and
    /// takes the place of any session that still runs with it. Default: a new one for each session.
    pub fn identity(self, identity: Identity) -> Self {
        Self { identity: Some(identity), ..self }
    }

    /// Leaves encryption to the transport, such as Steam's or WebRTC. Everybody in a match must agree.
    pub fn unencrypted(self) -> Self {
        Self { is_unencrypted: true, ..self }
    }

    /// Which match to join, on a server that runs many.
    pub fn match_name(self, name: impl Into<String>) -> Self {
        Self { match_name: name.into(), ..self }
    }

    /// The connection ids that this session hands out, so that sessions can share a port.
    pub fn connection_ids(self, ids: Range<u16>) -> Self {
        Self { connection_ids: Some(ids), ..self }
    }

    /// Where this session's secrets come from. Default: the operating system, with the `std-env`
    /// feature. Outside a simulation it must be unpredictable, and never used twice.
    pub fn seed(self, seed: [u8; 32]) -> Self {
        Self { seed: Some(seed), ..self }
    }

    pub(crate) fn connection_config(&self) -> Result<rollstep_net::Config, Error> {
        if !cfg!(feature = "encryption") && !self.is_unencrypted {
            return Err(Error::Unsupported(
                "without the `encryption` feature, say `Options::unencrypted`",
            ));
        }
        if self.is_unencrypted && self.expected_host.is_some() {
            return Err(Error::Unsupported(
                "`Options::expect_host` needs encryption, without which anybody can claim any id",
            ));
        }
        let seed = self.seed.map_or_else(system_seed, Ok)?;
        // Room for 64 players, the most spectators and those who are being turned away.
        let mut config =
            rollstep_net::Config::new(seed).match_name(&self.match_name).max_connections(1280);
        config = match &self.key {
            KeyChoice::None => config,
            KeyChoice::Given(key) => config.key(key.clone()),
            KeyChoice::Random => config.random_key(),
        };
        if let Some(host) = self.expected_host {
            config = config.expect_peer(lower(host));
        }
        if let Some(identity) = &self.identity {
            config = config.identity(identity.clone());
        }
        if let Some(ids) = &self.connection_ids {
            config = config.connection_ids(ids.clone());
        }
        Ok(if self.is_unencrypted { config.unencrypted() } else { config })
    }
}

#[cfg(feature = "std-env")]
fn system_seed() -> Result<[u8; 32], Error> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed)
        .map_err(|error| Error::Transport(format!("no randomness: {error}")))?;
    Ok(seed)
}

#[cfg(not(feature = "std-env"))]
fn system_seed() -> Result<[u8; 32], Error> {
    Err(Error::Unsupported("without the `std-env` feature, a session needs `Options::seed`"))
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("config", &self.config)
            .field("match_name", &self.match_name)
            .finish_non_exhaustive()
    }
}
