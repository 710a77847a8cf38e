//! A running match in the window, with keys to play with its netcode.

use std::time::Duration;

use arena_rules::known_world;
use macroquad::prelude::{KeyCode, clear_background, is_key_pressed};
use rollstep::transport::Transport;
use rollstep::{Mode, Status, Topology};

use super::canvas::{BLOOD, INK, PAPER};
use super::company::Company;
use super::graph::Graph;
use super::hud::{self, Notices};
use super::prompt::{Prompt, Purpose};
use super::view::View;
use super::{Screen, controls, lobby};
use crate::cli::{MAX_LAG_MS, MAX_LOSS_PERCENT, MIN_KBIT, ModeArg, PlayArgs, TopologyArg};
use crate::connect::Socket;
use crate::local_match::own_link;
use crate::{Failure, LocalMatch, Participant, console, headless, social};

const LAG_STEP_MS: u32 = 40;
const LOSS_STEP_PERCENT: u32 = 2;
/// The keys halve and double the bandwidth. Above this, there is no limit.
const WIDEST_KBIT: u32 = 512;
/// A shorter wait for a tick is not worth a message.
const NOTICEABLE_WAIT: Duration = Duration::from_millis(300);
/// How long the end of a match with other machines stays on screen.
const CURTAIN: Duration = Duration::from_secs(1);

/// A match against bots.
struct Practice<T: Transport> {
    bots: Company,
    args: PlayArgs,
    restart: fn(PlayArgs) -> Result<Live<T>, Failure>,
}

pub(super) struct Live<T: Transport> {
    me: Participant<T>,
    practice: Option<Practice<T>>,
    failure: Option<Failure>,
    since_end: Duration,
    lag_ms: u32,
    loss_percent: u32,
    kbit: Option<u32>,
    smoothing: bool,
    ghosts: bool,
    view: View,
    graph: Graph,
    notices: Notices,
    prompt: Prompt,
}

impl Live<Socket> {
    pub(super) fn practice(args: PlayArgs) -> Result<Self, Failure> {
        let LocalMatch { guest, others } = LocalMatch::practice(&args, false)?;
        let (lag_ms, loss_percent, kbit) = (args.lag, args.loss, args.bandwidth);
        let practice =
            Some(Practice { bots: Company::start(others), args, restart: Self::practice });
        Ok(Self { lag_ms, loss_percent, kbit, practice, ..Self::new(guest) })
    }
}

impl<T: Transport> Live<T> {
    pub(super) fn new(me: Participant<T>) -> Self {
        Self {
            me,
            practice: None,
            failure: None,
            since_end: Duration::ZERO,
            lag_ms: 0,
            loss_percent: 0,
            kbit: None,
            smoothing: true,
            ghosts: true,
            view: View::new(),
            graph: Graph::default(),
            notices: Notices::default(),
            prompt: Prompt::default(),
        }
    }

    fn update(&mut self) -> Result<(), Failure> {
        let me = &mut self.me;
        if let Some(hero) = me.player().and_then(|player| me.arena.world.hero(player)) {
            let input =
                controls::read(&known_world(&me.session, &me.arena), hero, self.view.canvas);
            let input = if self.prompt.is_open() { Default::default() } else { input };
            me.session.set_input(hero.player, input)?;
        }
        let result = me.update(&mut self.view.smoother);
        self.view.follow_entities(&me.session);
        me.effects.iter().for_each(|effect| self.view.handle(effect));
        me.notices.iter().for_each(console::note);
        me.notices.drain(..).for_each(|notice| self.notices.push(notice));
        Ok(result?)
    }

    fn is_in_lobby(&self) -> bool {
        matches!(self.me.session.status(), Status::Lobby { .. }) && self.practice.is_none()
    }

    fn obey_keys(&mut self) -> Result<(), Failure> {
        let (me, was_typing) = (&mut self.me, self.prompt.is_open());
        match self.practice.is_none().then(|| self.prompt.obey_keys()).flatten() {
            Some((Purpose::Chat, text)) => self.notices.push(me.chat.say(&mut me.session, &text)?),
            Some((Purpose::Name, name)) => social::propose_name(&mut me.session, &name)?,
            None => {}
        }
        if was_typing || self.prompt.is_open() {
            Ok(())
        } else if self.is_in_lobby() {
            Ok(lobby::obey_keys(&mut self.me)?)
        } else {
            self.obey_match_keys()
        }
    }

    fn obey_match_keys(&mut self) -> Result<(), Failure> {
        self.ghosts ^= is_key_pressed(KeyCode::G);
        self.smoothing ^= is_key_pressed(KeyCode::B);
        self.view.set_smoothing(self.smoothing);

        let turn = |value: u32, down, up, step: u32, most: u32| {
            let steps = |key| step * u32::from(is_key_pressed(key));
            (value + steps(up)).saturating_sub(steps(down)).min(most)
        };
        self.lag_ms = turn(self.lag_ms, KeyCode::Key1, KeyCode::Key2, LAG_STEP_MS, MAX_LAG_MS);
        self.loss_percent = turn(
            self.loss_percent,
            KeyCode::Key3,
            KeyCode::Key4,
            LOSS_STEP_PERCENT,
            MAX_LOSS_PERCENT,
        );
        if is_key_pressed(KeyCode::Key5) {
            self.kbit = Some(self.kbit.map_or(WIDEST_KBIT, |kbit| (kbit / 2).max(MIN_KBIT)));
        }
        if is_key_pressed(KeyCode::Key6) {
            self.kbit = self.kbit.map(|kbit| kbit * 2).filter(|&kbit| kbit <= WIDEST_KBIT);
        }
        let me = &mut self.me;
        let conditions = own_link(self.lag_ms, self.loss_percent, self.kbit);
        me.session.transport_mut().set_conditions(conditions);

        if is_key_pressed(KeyCode::X) {
            me.arena.faults.shove_at = Some(me.session.tick() + 1);
        }
        if is_key_pressed(KeyCode::R) {
            me.session.request_repair();
        }
        if is_key_pressed(KeyCode::M) {
            // In a mesh the mode is the host's to change.
            match (&self.practice, me.session.topology()) {
                (Some(practice), Topology::Mesh) => practice.bots.switch_mode(),
                _ => me.switch_mode()?,
            }
        }
        if is_key_pressed(KeyCode::T) {
            self.restart_in_other_topology()?;
        }
        Ok(())
    }

    fn restart_in_other_topology(&mut self) -> Result<(), Failure> {
        let Some(Practice { args, restart, .. }) = &self.practice else { return Ok(()) };
        let mut args = args.clone();
        args.game.topology = match args.game.topology {
            TopologyArg::Mesh => TopologyArg::Server,
            TopologyArg::Server => TopologyArg::Mesh,
        };
        let is_lockstep = self.me.session.mode() == Mode::Lockstep;
        args.mode = if is_lockstep { ModeArg::Lockstep } else { ModeArg::Predict };
        (args.lag, args.loss, args.bandwidth) = (self.lag_ms, self.loss_percent, self.kbit);
        *self = Self { smoothing: self.smoothing, ghosts: self.ghosts, ..restart(args)? };
        Ok(())
    }

    fn draw(&mut self) {
        if self.is_in_lobby() {
            clear_background(INK);
        } else {
            let Participant { session, arena, .. } = &mut self.me;
            let names: Vec<_> =
                session.players().iter().map(|it| (it, social::name(session, it))).collect();
            let name = |player| names.iter().find(|it| it.0 == player).map(|it| it.1.clone());
            let confirmed = self.ghosts.then(|| session.confirmed(arena));
            self.view
                .draw(&arena.world, confirmed, |it| name(it).unwrap_or_else(|| it.to_string()));
        }
        let me = &self.me;
        let (session, world) = (&me.session, known_world(&me.session, &me.arena));
        if session.tick().get() > 0 {
            let (tick, confirmed) = (session.tick(), session.confirmed_tick());
            let path = if session.peers().any(|it| it.is_relayed) { "; relayed" } else { "" };
            let ahead = tick.since(confirmed);
            let detail = format!("tick {tick}, {ahead} ahead of the confirmed one{path}");
            hud::heading(self.netcode(), &detail);
            hud::scores(&world, me.player(), |player| social::name(session, player));
            hud::keys(&self.keys());
            self.graph.draw();
        }
        self.notices.draw();
        self.prompt.draw();
        match (&self.failure, self.hold_up()) {
            (Some(failure), _) => hud::banner(&failure.to_string(), "Esc quits", BLOOD),
            _ if self.is_in_lobby() => lobby::draw(me, self.netcode()),
            (None, Some(message)) => hud::banner(&message, "Esc quits", PAPER),
            (None, None) => {}
        }
    }

    fn netcode(&self) -> &'static str {
        let session = &self.me.session;
        match (session.topology(), session.mode()) {
            (Topology::Mesh, Mode::Lockstep) => "mesh lockstep",
            (Topology::Mesh, _) => "mesh rollback",
            (_, Mode::Lockstep) if session.has_views() => "views without prediction",
            _ if session.has_views() => "views with prediction",
            (_, Mode::Lockstep) => "server lockstep",
            _ => "server prediction",
        }
    }

    /// Why the player can't play just now.
    fn hold_up(&self) -> Option<String> {
        let me = &self.me;
        let waiting = me.session.waiting().filter(|waiting| waiting.duration > NOTICEABLE_WAIT);
        let hero = me.player().and_then(|player| me.arena.world.hero(player));
        console::describe_status(me.session.status())
            .or(waiting.map(|waiting| format!("waiting for {}", console::name(waiting.players))))
            .or(hero.filter(|it| !it.action.is_alive()).map(|_| "you fell; back soon".to_owned()))
    }

    fn keys(&self) -> Vec<(&'static str, String)> {
        let state = |on| if on { "on" } else { "off" };
        let bandwidth = self.kbit.map_or("no limit".to_owned(), |kbit| format!("{kbit} kbit/s"));
        let mut keys = vec![
            ("WASD", "move".to_owned()),
            ("Space", "swing (left click)".to_owned()),
            ("F", "shoot (right click)".to_owned()),
            ("M", "switch mode".to_owned()),
        ];
        let (key, meaning) =
            if self.practice.is_some() { ("T", "switch topology") } else { ("Enter", "chat") };
        keys.push((key, meaning.to_owned()));
        keys.extend([
            ("1 2", format!("added lag: {} ms", self.lag_ms)),
            ("3 4", format!("added loss: {}%", self.loss_percent)),
            ("5 6", format!("bandwidth: {bandwidth}")),
            ("B", format!("smoothing: {}", state(self.smoothing))),
            ("G", format!("confirmed ghosts: {}", state(self.ghosts))),
            ("X", "force a desync".to_owned()),
            ("R", "ask for a repair".to_owned()),
            ("Esc", "quit".to_owned()),
        ]);
        // Those need the whole world.
        keys.retain(|(key, _)| !self.me.session.has_views() || !["T", "X"].contains(key));
        keys
    }
}

impl<T: Transport> Screen for Live<T> {
    fn frame(&mut self, elapsed: Duration) {
        if let Err(refusal) = self.obey_keys() {
            self.notices.push(refusal.to_string());
        }
        if self.failure.is_none() {
            self.failure = self.update().err();
        }
        let me = &self.me;
        if me.is_done() || self.failure.is_some() {
            self.since_end += elapsed;
        }
        self.view.me = me.player();
        self.view.advance(elapsed, me.session.blend());
        self.view.follow(&me.arena.world, me.player(), elapsed);
        self.graph.follow(&me.session, elapsed);
        self.notices.advance(elapsed);
        self.draw();
    }

    fn is_typing(&self) -> bool {
        self.prompt.is_open()
    }

    fn is_over(&self) -> bool {
        self.practice.is_none() && self.since_end >= CURTAIN
    }

    fn close(self) -> Result<(), Failure> {
        self.failure.map_or(Ok(()), Err)?;
        if self.practice.is_some() {
            return Ok(());
        }
        let has_ended = self.me.is_done();
        console::report(&headless::leave(self.me), false)?;
        if has_ended { Ok(()) } else { Err(Failure::Stopped) }
    }
}
