//! The engine as its driver sees it. `rollstep::Session` documents what each call means for a game.

use std::time::Duration;

use super::Core;
use crate::authority::{HostOps, held_delay, missing_players};
use crate::commands::Outbox;
use crate::context::{Context, Network};
use crate::game::codec::{encode_command, encode_input};
use crate::game::world::{Lent, Store};
use crate::host::Host;
use crate::overview::{peer_stats, planned_mode, status};
use crate::replication::receive;
use crate::roster::{Departure, on_connected, on_disconnected, on_replaced};
use crate::{
    CommandId, Commands, Config, EffectEvent, Effects, Entities, EntityEvent, Error, Event, Game,
    InputDelay, Mode, Observer, PeerId, PeerStats, Player, Players, Settings, Stats, Status, Tick,
    Topology, Waiting,
};

/// One participant of a match, as a pure state machine: time and datagrams go in, and datagrams and
/// events come out.
pub struct Engine<G: Game> {
    pub(super) core: Box<Core>,
    pub(super) store: Store<G>,
}

impl<G: Game> Engine<G> {
    /// The host of a new match.
    pub fn host(me: PeerId, settings: Settings, config: Config) -> Result<Self, Error> {
        settings.check()?;
        config.check(Some(&settings))?;
        let mut cx = Context::new(me, config, settings);
        cx.life.begin_under(me);
        let mut core = Box::new(Core::new(cx));
        core.publish();
        Ok(Self { core, store: Store::default() })
    }

    /// A joiner. It applies to the first peer that it has dialled.
    pub fn join(me: PeerId, config: Config) -> Result<Self, Error> {
        config.check(None)?;
        let cx = Context::new(me, config, Settings::mesh(1));
        Ok(Self { core: Box::new(Core::new(cx)), store: Store::default() })
    }

    /// A connection is ready, in place of any earlier one with that peer.
    pub fn connected(&mut self, now: Duration, peer: PeerId, is_dialled: bool) {
        let core = &mut *self.core;
        if peer != core.cx.me && !core.cx.life.has_left() {
            on_connected(&mut core.cx, now, peer);
            core.host.iter_mut().for_each(|host| host.on_connection_ended(peer));
            core.membership.on_connected(&mut core.cx, peer, is_dialled);
            core.follow_lifecycle();
            core.chores_due = true;
        }
    }

    /// The other side has closed a connection.
    pub fn disconnected(&mut self, peer: PeerId) {
        on_disconnected(&mut self.core.cx, peer);
        self.core.chores_due = true;
    }

    /// The other side has closed a connection, because another session has this one's identity.
    pub fn replaced(&mut self, peer: PeerId) {
        on_replaced(&mut self.core.cx, peer);
        self.core.chores_due = true;
    }

    /// Takes in a datagram that is known to come from `from`.
    pub fn receive(&mut self, now: Duration, from: PeerId, datagram: &[u8]) {
        let Core { cx, host, repair, views, .. } = &mut *self.core;
        let views = views.as_deref_mut().filter(|_| cx.host() == Some(from));
        let follower = host.as_mut().and_then(|host| host.follower(from));
        if let Some((tick, chain)) = receive(cx, now, from, (follower, views), datagram) {
            repair.on_claim(tick, chain);
        }
    }

    /// Does everything that is due at `now`, which never goes backwards.
    pub fn update(
        &mut self,
        now: Duration,
        game: &mut G,
        observer: &mut dyn Observer<G>,
        net: &mut dyn Network,
    ) -> Result<(), Error> {
        if self.core.cx.life.is_closed() {
            self.core.controls.drop_samples();
        } else {
            self.core.update(now, &mut Lent { game, store: &mut self.store, observer }, net);
        }
        self.core.cx.life.failure().cloned().map_or(Ok(()), Err)
    }

    /// Ends the session with an error from the layer below.
    pub fn fail(&mut self, error: Error) {
        self.core.cx.fail(error);
    }

    /// Says goodbye without waiting for anybody to hear it.
    pub fn hang_up(&mut self, net: &mut dyn Network) {
        self.core.hang_up(net);
    }

    /// Sets the input of a local player or bot.
    pub fn set_input(&mut self, player: Player, input: &G::Input) -> Result<(), Error> {
        let is_playing = self.status() == Status::Playing;
        self.core.controls.set_input(player, encode_input(input)?, is_playing)
    }

    /// The oldest unread event.
    pub fn next_event(&mut self) -> Option<Event> {
        self.core.cx.events.pop()
    }

    /// Where this participant stands.
    pub fn status(&self) -> Status {
        let Core { cx, attendance, membership, ending, timeline, pacer, .. } = &*self.core;
        status(cx, attendance, membership, ending, timeline, pacer)
    }

    /// Why the next tick can't run although it is due.
    pub fn waiting(&self) -> Option<Waiting> {
        let cx = &self.core.cx;
        let duration = self.core.stalls.duration(cx.now)?;
        Some(Waiting { tick: self.confirmed_tick() + 1, players: missing_players(cx), duration })
    }

    /// The tick that the world is at.
    pub fn tick(&self) -> Tick {
        self.core.timeline.present()
    }

    /// The last confirmed tick that has been simulated.
    pub fn confirmed_tick(&self) -> Tick {
        self.core.timeline.settled.tick()
    }

    /// The tick that the next input is for.
    pub fn input_tick(&self) -> Tick {
        self.core.cx.input_frames.end() + u64::from(held_delay(&self.core.cx))
    }

    /// The state of the [`confirmed_tick`](Self::confirmed_tick).
    pub fn confirmed<'a>(&'a mut self, game: &'a G) -> &'a G::Snapshot {
        let timeline = &mut self.core.timeline;
        if let Some(live) =
            game.as_snapshot().filter(|_| timeline.present() == timeline.settled.tick())
        {
            return live;
        }
        let saved = timeline.settled.saved(|| self.store.save(game));
        self.store.get(saved)
    }

    /// How far the screen is from the previous tick to the current one.
    pub fn blend(&self) -> f32 {
        self.core.pacer.blend()
    }

    /// The time from the last update until the next tick is due.
    pub fn until_next_tick(&self) -> Duration {
        self.core.pacer.until_next_tick(&self.core.cx)
    }

    /// The players at this machine.
    pub fn local_players(&self) -> Players {
        self.core.controls.players()
    }

    /// The players in the match.
    pub fn players(&self) -> Players {
        self.core.timeline.settled.record.roster.present
    }

    /// Whether this participant is the host.
    pub fn is_host(&self) -> bool {
        self.core.cx.is_host()
    }

    /// Who confirms ticks.
    pub fn topology(&self) -> Topology {
        self.core.cx.settings.topology
    }

    /// Whether the match has views.
    pub fn has_views(&self) -> bool {
        self.core.cx.settings.has_views()
    }

    /// Ticks a second.
    pub fn tick_rate(&self) -> u32 {
        self.core.cx.settings.tick_rate
    }

    /// The mode in force, or in a lobby the one that is planned.
    pub fn mode(&self) -> Mode {
        if self.is_in_lobby() { planned_mode(&self.core.cx) } else { self.core.pacer.mode() }
    }

    /// Starts a switch of mode.
    pub fn set_mode(&mut self, mode: Mode) -> Result<(), Error> {
        self.check_is_open()?;
        if self.settings().is_some_and(Settings::is_mesh) && !self.is_host() {
            return Err(Error::NotHost);
        }
        (self.core.cx.config.mode, self.core.chores_due) = (Some(mode), true);
        Ok(())
    }

    /// The input delay in force, in ticks.
    pub fn input_delay(&self) -> u32 {
        self.core.pacer.input_delay() + held_delay(&self.core.cx)
    }

    /// Starts a change of input delay.
    pub fn set_input_delay(&mut self, delay: InputDelay) -> Result<(), Error> {
        self.check_is_open()?;
        delay.check(self.settings())?;
        (self.core.cx.config.input_delay, self.core.chores_due) = (delay, true);
        Ok(())
    }

    /// The counters.
    pub fn stats(&self) -> Stats {
        self.core.cx.stats
    }

    /// The links to the other participants.
    pub fn peers(&self) -> impl Iterator<Item = (PeerId, PeerStats)> {
        peer_stats(&self.core.cx, self.core.host.as_ref(), self.tick())
    }

    /// Drops the unread effect events.
    pub fn discard_effects(&mut self) {
        self.core.timeline.effects.discard();
    }

    /// Asks the host for its state. The host has nobody to ask.
    pub fn request_repair(&mut self) {
        if self.core.cx.is_viewer() {
            self.core.timeline.distrust_predictions();
        } else if !self.is_host() {
            self.core.repair.request();
        }
    }

    /// Closes the lobby.
    pub fn start(&mut self) -> Result<(), Error> {
        self.check_is_host(!self.core.cx.life.is_in_match(), "the match has started already")?;
        self.core.host.iter_mut().for_each(Host::start);
        Ok(())
    }

    /// Pauses or resumes the match.
    pub fn set_paused(&mut self, is_paused: bool) -> Result<(), Error> {
        self.order(|ops, cx, _| ops.set_paused(cx, is_paused))
    }

    /// Ends the match, once the commands that were sent from here have run.
    pub fn end(&mut self) -> Result<(), Error> {
        self.order(HostOps::end)
    }

    /// Starts another match from the world as it is at the next update.
    pub fn rematch(&mut self) -> Result<(), Error> {
        self.check_is_host(self.status() == Status::Ended, "the match has not ended yet")?;
        self.core.cx.reopen();
        self.core.follow_lifecycle();
        Ok(())
    }

    /// Removes the machine of `player`.
    pub fn kick(&mut self, player: Player, reason: &str) -> Result<(), Error> {
        self.as_host(|host, core| host.kick(&mut core.cx, &mut core.bans, player.into(), reason))
    }

    /// Removes a machine.
    pub fn kick_peer(&mut self, peer: PeerId, reason: &str) -> Result<(), Error> {
        self.as_host(|host, core| host.kick(&mut core.cx, &mut core.bans, peer.into(), reason))
    }

    /// Begins to leave. With a `note`, a host takes the match with it.
    pub fn leave(&mut self, note: Option<&str>) {
        let core = &mut *self.core;
        core.departure.get_or_insert_with(|| Departure::new(&core.cx, note));
        core.follow_departure(true);
    }

    /// The match's settings. A joiner has none until it is admitted.
    pub fn settings(&self) -> Option<&Settings> {
        self.core.membership.was_admitted().then_some(&self.core.cx.settings)
    }

    pub(super) fn is_in_lobby(&self) -> bool {
        matches!(self.status(), Status::Lobby { .. })
    }

    /// Does something that only a host may, and tells everybody what it has changed.
    pub(super) fn as_host(
        &mut self,
        action: impl FnOnce(&mut Host, &mut Core) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.check_is_host(true, "")?;
        let mut host = self.core.host.take().ok_or(Error::NotHost)?;
        let result = action(&mut host, &mut self.core);
        self.core.host = Some(host);
        self.core.publish();
        result
    }

    pub(super) fn check_is_open(&self) -> Result<(), Error> {
        if self.core.departure.is_some() {
            Err(Error::NotNow("the session is closed"))
        } else {
            Ok(())
        }
    }

    fn order(&mut self, order: impl FnOnce(&mut HostOps, &Context, &Outbox)) -> Result<(), Error> {
        let is_running = self.core.cx.life.is_in_match() && self.status() != Status::Ended;
        self.check_is_host(is_running, "no match is running")?;
        let Core { cx, host, outbox, .. } = &mut *self.core;
        order(host.as_mut().ok_or(Error::NotHost)?.ops(), cx, outbox);
        Ok(())
    }

    fn check_is_host(&mut self, is_timely: bool, otherwise: &'static str) -> Result<(), Error> {
        self.check_is_open()?;
        if !self.is_host() {
            return Err(Error::NotHost);
        }
        self.core.chores_due = true;
        if is_timely { Ok(()) } else { Err(Error::NotNow(otherwise)) }
    }
}

/// The insides, for the liars of `hostile/`.
#[cfg(any(test, fuzzing))]
impl<G: Game> Engine<G> {
    #[cfg(test)]
    pub(crate) fn cx(&self) -> &Context {
        &self.core.cx
    }

    pub(crate) fn cx_mut(&mut self) -> &mut Context {
        &mut self.core.cx
    }

    pub(crate) fn promised(&self) -> crate::wire::Ballot {
        self.core.election.promised()
    }
}

impl<G: Commands> Engine<G> {
    /// Sends a command for a local player or bot, or for `None` as the host.
    pub fn send_command(
        &mut self,
        player: Option<Player>,
        command: &G::Command,
    ) -> Result<CommandId, Error> {
        let core = &mut *self.core;
        match player {
            Some(player) if !core.controls.plays(player) => Err(Error::NotLocal(player)),
            None if !core.cx.is_host() => Err(Error::NotHost),
            _ if core.ending.is_done(&core.cx) || core.departure.is_some() => {
                Err(Error::NotNow("the match is over"))
            }
            _ => {
                core.chores_due = true;
                core.outbox.push(&core.cx, player, encode_command(command)?)
            }
        }
    }
}

impl<G: Effects> Engine<G> {
    /// The oldest unread effect event.
    pub fn next_effect(&mut self) -> Option<EffectEvent<G::Effect>> {
        self.core.timeline.effects.pop_decoded()
    }
}

impl<G: Entities> Engine<G> {
    /// The entities in this machine's view.
    pub fn entities(&self) -> impl Iterator<Item = (G::EntityId, G::Entity)> {
        let settled = &self.core.timeline.settled;
        settled.entities.iter::<G>(settled.tick()).map(|it| (it.id, it.entity))
    }

    /// One of them.
    pub fn entity(&self, id: &G::EntityId) -> Option<G::Entity> {
        self.core.timeline.settled.entities.get::<G>(id)
    }

    /// Those that have left the view since the last call, and then those that have entered it.
    pub fn entity_events(&mut self) -> Vec<EntityEvent<G::EntityId, G::Entity>> {
        self.core.timeline.settled.entities.take_events::<G>()
    }
}
