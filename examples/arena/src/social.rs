//! The people in a match: their names and their chat.

use std::collections::VecDeque;

use arena_rules::{Arena, MAX_NAME, printable};
use rollstep::transport::Transport;
use rollstep::{Error, Event, Players, Session, Status, Who};

/// In characters.
pub(crate) const MAX_LINE: usize = 80;
pub(crate) const MAX_LINES: usize = 8;

/// The latest lines of chat, and who came and went.
#[derive(Default)]
pub(crate) struct Chat {
    pub(crate) lines: VecDeque<String>,
}

impl Chat {
    /// Follows an update. Returns the new lines.
    pub(crate) fn follow(
        &mut self,
        session: &mut Session<Arena, impl Transport>,
        events: &[Event],
    ) -> Vec<String> {
        let mut lines = Vec::new();
        let is_in_lobby = matches!(session.status(), Status::Lobby { .. });
        for event in events {
            if let (Event::Departed { peer, .. }, true) = (event, is_in_lobby) {
                lines.push(format!("{} has left", name(session, *peer)));
            }
        }
        for message in session.messages() {
            lines.push(format!(
                "{}: {}",
                name(session, message.from),
                printable(&message.value, MAX_LINE)
            ));
        }
        lines.iter().for_each(|line| self.push(line.clone()));
        lines
    }

    #[cfg(feature = "window")]
    pub(crate) fn say(
        &mut self,
        session: &mut Session<Arena, impl Transport>,
        text: &str,
    ) -> Result<String, Error> {
        let text = printable(text, MAX_LINE);
        session.broadcast(&text)?;
        let line = format!("{}: {text}", name(session, session.id()));
        self.push(line.clone());
        Ok(line)
    }

    pub(crate) fn push(&mut self, line: String) {
        if self.lines.len() == MAX_LINES {
            self.lines.pop_front();
        }
        self.lines.push_back(line);
    }
}

/// What to call somebody, whether or not they have given a name.
pub(crate) fn name(session: &Session<Arena, impl Transport>, who: impl Into<Who>) -> String {
    let who = who.into();
    let given = session.profile(who).map(|name| printable(&name, MAX_NAME));
    given.filter(|name| !name.is_empty()).unwrap_or_else(|| {
        let machine = session.participants().find(|it| Some(it.id) == session.peer_of(who));
        match (who, machine.map_or(Players::NONE, |it| it.players).first()) {
            (Who::Player(player), _) | (_, Some(player)) => player.to_string(),
            _ => "somebody".to_owned(),
        }
    })
}

pub(crate) fn propose_name(
    session: &mut Session<Arena, impl Transport>,
    name: &str,
) -> Result<(), Error> {
    session.propose_profile(session.id(), &printable(name, MAX_NAME))
}
