//! Changing a match while it runs.

use rollstep_core::{Error, Game, InputDelay, Mode, PeerId, Player};

use super::Session;
use crate::transport::Transport;

impl<G: Game, T: Transport> Session<G, T> {
    /// Drops the unread [`effects`](Self::effects), whether or not the game has any. A machine that
    /// shows nothing calls it after each update, and saves the few MB that they would fill.
    pub fn discard_effects(&mut self) {
        self.engine.discard_effects();
    }

    /// Eases into another mode, within a second at 20 ticks a second or more. With a server each participant chooses its own.
    /// In a mesh the host chooses for everybody, and others get [`Error::NotHost`].
    pub fn set_mode(&mut self, mode: Mode) -> Result<(), Error> {
        self.engine.set_mode(mode)
    }

    /// Eases into another input delay, as quickly as into another mode.
    pub fn set_input_delay(&mut self, delay: InputDelay) -> Result<(), Error> {
        self.engine.set_input_delay(delay)
    }

    /// Has the state compared with the host's and repaired, although the hashes may agree.
    /// [`Event::Repaired`](crate::Event::Repaired) follows. On the host it does nothing. A client
    /// with a view goes back to the next one, and is told of no differences.
    pub fn request_repair(&mut self) {
        self.engine.request_repair();
    }

    /// Host only: starts with the players who are in, and leaves the other slots open.
    pub fn start(&mut self) -> Result<(), Error> {
        self.engine.start()
    }

    /// Host only: stops the match after the next tick. Commands and newcomers wait until it is
    /// resumed, and presses are dropped. Somebody's leaving or coming back still takes one tick.
    pub fn pause(&mut self) -> Result<(), Error> {
        self.engine.set_paused(true)
    }

    /// Host only: ends a pause.
    pub fn resume(&mut self) -> Result<(), Error> {
        self.engine.set_paused(false)
    }

    /// Host only: makes the next tick the last, for everybody. If commands that were sent from here
    /// have yet to run, the match goes on until they have, even from a pause. Keep updating until
    /// [`Status::Ended`](crate::Status::Ended). Calling it again until then is harmless.
    pub fn end(&mut self) -> Result<(), Error> {
        self.engine.end()
    }

    /// Host only, once the match has ended: starts another with everybody who is still connected,
    /// from the world as it is at the next update. Put the new map into it first. Unless the match
    /// starts [on arrival](crate::Start::OnArrival), everybody goes back to the lobby before that.
    pub fn rematch(&mut self) -> Result<(), Error> {
        self.engine.rematch()
    }

    /// Host only: removes the machine that `player` sits at, and tells it `reason`. Its identity
    /// can't join again.
    pub fn kick(&mut self, player: Player, reason: &str) -> Result<(), Error> {
        self.engine.kick(player, reason)
    }

    /// Like [`kick`](Self::kick), for any participant: a spectator too.
    pub fn kick_peer(&mut self, peer: PeerId, reason: &str) -> Result<(), Error> {
        self.engine.kick_peer(peer, reason)
    }

    /// Says goodbye, and makes sure that it is heard: keep updating until
    /// [`Status::Closed`](crate::Status::Closed), two seconds at most after the commands that were
    /// sent from here have run. They get the time-out and two seconds for that, and no time in a
    /// pause or over a dead link.
    ///
    /// A mesh's host hands over first, and a server's match ends. To call a match off while the others load, use
    /// [`close`](Self::close): they would look for a new host in vain.
    pub fn leave(&mut self) {
        self.engine.leave(None);
    }

    /// Like [`leave`](Self::leave), but a host takes the match with it in either topology. The
    /// others get [`Error::HostLeft`] with `note`, or after the end
    /// [`Event::HostGone`](crate::Event::HostGone).
    pub fn close(&mut self, note: &str) {
        self.engine.leave(Some(note));
    }
}
