//! A ggrs game under a Rollstep session.

use std::cell::RefCell;
use std::ops::Deref;

use ggrs::{Config, Frame, GameStateCell, GgrsRequest, InputPredictor, InputStatus};
use rollstep::limits::MAX_PLAYERS;
use rollstep::{Game, Player, Save, Step};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Snapshot;

type Input<H> = <<H as Handler>::Config as Config>::Input;
type State<H> = <<H as Handler>::Config as Config>::State;

/// A game that was written for ggrs.
///
/// Its `State` must implement `Serialize` and `Deserialize`, and must hold everything that later
/// frames depend on: it is sent to whoever joins or needs a repair.
pub trait Handler {
    /// The game's `Config`. Its `Address` is not used.
    type Config: Config<State: Serialize + DeserializeOwned>;

    /// Fulfils the requests in order, as after ggrs's `advance_frame`.
    ///
    /// A save must put the state into the cell. Its checksum is not used, since Rollstep hashes
    /// the state. A load may bring a state that was saved on another machine.
    fn handle_requests(&mut self, requests: Vec<GgrsRequest<Self::Config>>);

    /// Makes one input of two that fall into the same tick: see [`Game::merge_inputs`]. Default:
    /// the newer.
    fn merge_inputs(&self, older: Input<Self>, newer: Input<Self>) -> Input<Self> {
        let _ = older;
        newer
    }

    /// Names the game and its version: see [`Game::identity`]. Default: the type's name, without
    /// its module.
    fn identity(&self) -> String {
        let path = std::any::type_name::<Self>().split('<').next().unwrap_or_default();
        path.rsplit("::").next().unwrap_or_default().to_owned()
    }
}

/// Makes a [`Handler`] a Rollstep [`Game`], to pass to a session's `update`.
///
/// A player's handle is their slot. A slot that nobody is in has [`InputStatus::Disconnected`],
/// and unlike in ggrs that ends when somebody joins.
#[derive(Debug)]
pub struct Adapter<H> {
    /// Rollstep saves through a shared reference, and a handler takes a unique one.
    handler: RefCell<H>,
    players: usize,
    frame: Frame,
}

impl<H: Handler> Adapter<H> {
    /// Wraps a game that is at frame 0 and expects the inputs of this many players, as in ggrs's
    /// `with_num_players`. Give the match as many slots: the game never hears of any others.
    pub fn new(handler: H, players: usize) -> Self {
        Self { handler: RefCell::new(handler), players, frame: 0 }
    }

    /// The game, to draw it.
    ///
    /// While the result is held, a save panics. So drop it before a session's `confirmed` or
    /// `save_snapshot`, which may save.
    pub fn handler(&self) -> impl Deref<Target = H> {
        self.handler.borrow()
    }

    /// The game, to change what is no part of its state.
    pub fn handler_mut(&mut self) -> &mut H {
        self.handler.get_mut()
    }

    /// Unwraps the game.
    pub fn into_handler(self) -> H {
        self.handler.into_inner()
    }
}

impl<H: Handler> Game for Adapter<H> {
    type Input = Input<H>;

    fn step(&mut self, step: &mut Step<Self>) {
        for player in step.joined().iter().filter(|player| player.index() >= self.players) {
            tracing::warn!(%player, players = self.players, "the ggrs game has no such player");
        }
        let input_of = |handle| {
            let player = (handle < MAX_PLAYERS).then(|| Player::new(handle))?;
            let status = if step.is_guessed(player) {
                InputStatus::Predicted
            } else {
                InputStatus::Confirmed
            };
            Some((*step.input(player)?, status))
        };
        let absent = (Self::Input::default(), InputStatus::Disconnected);
        let inputs = (0..self.players).map(|handle| input_of(handle).unwrap_or(absent)).collect();
        self.handler.get_mut().handle_requests(vec![GgrsRequest::AdvanceFrame { inputs }]);
        self.frame = self.frame.checked_add(1).unwrap_or(0);
    }

    fn identity(&self) -> String {
        format!("{} for {} players", self.handler.borrow().identity(), self.players)
    }

    fn guess_input(&self, _: Player, last: Self::Input) -> Self::Input {
        <H::Config as Config>::InputPredictor::predict(last)
    }

    fn merge_inputs(&self, _: Player, older: Self::Input, newer: Self::Input) -> Self::Input {
        self.handler.borrow().merge_inputs(older, newer)
    }
}

impl<H: Handler> Save for Adapter<H> {
    type Snapshot = Snapshot<State<H>>;

    fn save(&self) -> Self::Snapshot {
        let mut snapshot = Snapshot { frame: self.frame, cell: GameStateCell::default() };
        self.save_into(&mut snapshot);
        snapshot
    }

    fn save_into(&self, snapshot: &mut Self::Snapshot) {
        snapshot.frame = self.frame;
        let request = GgrsRequest::SaveGameState { cell: snapshot.cell.clone(), frame: self.frame };
        self.handler.borrow_mut().handle_requests(vec![request]);
    }

    fn load(&mut self, snapshot: &Self::Snapshot) {
        self.frame = snapshot.frame;
        let request = GgrsRequest::LoadGameState { cell: snapshot.cell.clone(), frame: self.frame };
        self.handler.get_mut().handle_requests(vec![request]);
    }
}
