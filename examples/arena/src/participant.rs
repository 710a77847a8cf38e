//! One machine's part in a match: a session, its world, and who plays it.

use arena_rules::{Arena, Bot, Happening, World, known_world};
use arena_server::Referee;
use rollstep::transport::Transport;
use rollstep::{EffectEvent, Error, Mode, Observer, Player, Session, Status, Tick};

use crate::connect::{Link, Socket};
use crate::lan::Listing;
use crate::social::Chat;
use crate::summary::{Summary, Tally};
use crate::{Failure, console};

pub(crate) struct Participant<T: Transport = Socket> {
    pub(crate) session: Session<Arena, Link<T>>,
    pub(crate) arena: Arena,
    /// Plays the local hero, unless a person does.
    pub(crate) bot: Option<Bot>,
    /// The ticks at which it has yet to change to the other mode.
    pub(crate) switches: Vec<Tick>,
    /// What the last update has to show.
    pub(crate) effects: Vec<EffectEvent<Happening>>,
    /// What the last update has to say.
    pub(crate) notices: Vec<String>,
    pub(crate) chat: Chat,
    /// What lets others join through this machine, if it plays on a relay.
    pub(crate) invite: Option<String>,
    pub(crate) listing: Option<Listing>,
    has_shown_invite: bool,
    /// The mode that it last asked for, which the session may still be easing into.
    wanted_mode: Option<Mode>,
    referee: Referee,
    tally: Tally,
}

impl<T: Transport> Participant<T> {
    pub(crate) fn new(session: Session<Arena, Link<T>>, world: World) -> Result<Self, Failure> {
        Ok(Self {
            session,
            arena: Arena::new(world),
            bot: None,
            switches: Vec::new(),
            effects: Vec::new(),
            notices: Vec::new(),
            chat: Chat::default(),
            invite: None,
            listing: None,
            has_shown_invite: false,
            wanted_mode: None,
            referee: Referee::new()?,
            tally: Tally::default(),
        })
    }

    pub(crate) fn player(&self) -> Option<Player> {
        self.session.local_players().first()
    }

    pub(crate) fn is_done(&self) -> bool {
        matches!(self.session.status(), Status::Ended | Status::Closed)
    }

    /// Runs one frame. An error ends the match for this participant.
    pub(crate) fn update(&mut self, observer: impl Observer<Arena>) -> Result<(), Error> {
        self.effects.clear();
        self.notices.clear();
        if let (Some(player), Some(bot)) = (self.player(), &mut self.bot) {
            let world = known_world(&self.session, &self.arena);
            let input = bot.input(&world, player, self.session.input_tick());
            self.session.set_input(player, input)?;
        }
        let result = self.session.update_with(&mut self.arena, observer);

        let events: Vec<_> = self.session.events().collect();
        for event in &events {
            self.tally.count_event(event);
            self.notices.extend(console::describe_event(event));
        }
        arena_rules::grant_wishes(&mut self.session, &events);
        self.notices.extend(self.chat.follow(&mut self.session, &events));
        self.effects.extend(self.session.effects());
        self.effects.iter().for_each(|effect| self.tally.count_effect(effect));
        self.notices.extend(self.tally.follow(&self.session));
        self.advertise();
        if result.is_ok() && self.session.status() == Status::Playing {
            self.roll_loot();
            self.switch_when_due();
        }
        result
    }

    pub(crate) fn switch_mode(&mut self) -> Result<(), Error> {
        let mode = match self.wanted_mode.unwrap_or(self.session.mode()) {
            Mode::Lockstep => Mode::Predict,
            _ => Mode::Lockstep,
        };
        self.session.set_mode(mode)?;
        self.wanted_mode = Some(mode);
        Ok(())
    }

    pub(crate) fn summary(&mut self) -> Summary {
        self.tally.summary(&mut self.session, &self.arena)
    }

    /// The first host's invite is no good once it has gone, so each new host shows its own.
    fn advertise(&mut self) {
        let is_due = self.session.is_host() && !self.has_shown_invite;
        if let Some(invite) = self.invite.as_ref().filter(|_| is_due) {
            console::show_invite(invite);
            self.has_shown_invite = true;
        }
        if let Some(Err(error)) = self.listing.as_mut().map(|it| it.follow(&self.session)) {
            self.notices.push(format!("the match is no longer listed: {error}"));
            self.listing = None;
        }
    }

    fn roll_loot(&mut self) {
        for effect in &self.effects {
            if let Err(error) = self.referee.judge(&mut self.session, effect) {
                self.notices.push(format!("loot was not dropped: {error}"));
            }
        }
    }

    fn switch_when_due(&mut self) {
        while let Some(due) = self.switches.iter().position(|at| *at <= self.session.tick()) {
            self.switches.swap_remove(due);
            if let Err(error) = self.switch_mode() {
                self.notices.push(format!("the mode was not switched: {error}"));
            }
        }
    }
}
