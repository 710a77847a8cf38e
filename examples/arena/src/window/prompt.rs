//! A line of text that is being typed.

use arena_rules::MAX_NAME;
use macroquad::prelude::*;

use super::canvas::{COIN, PAPER};
use super::hud;
use crate::social::MAX_LINE;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Chat,
    Name,
}

#[derive(Default)]
pub(super) struct Prompt(Option<(Purpose, String)>);

impl Prompt {
    /// While it is, the keys mean letters.
    pub(super) fn is_open(&self) -> bool {
        self.0.is_some()
    }

    /// Returns the text when Enter finishes it.
    pub(super) fn obey_keys(&mut self) -> Option<(Purpose, String)> {
        let typed: Vec<_> = std::iter::from_fn(get_char_pressed).collect();
        let is_entered = is_key_pressed(KeyCode::Enter) || is_key_pressed(KeyCode::KpEnter);
        let Some((purpose, text)) = &mut self.0 else {
            let purpose = is_key_pressed(KeyCode::N).then_some(Purpose::Name);
            self.0 = purpose.or(is_entered.then_some(Purpose::Chat)).map(|it| (it, String::new()));
            return None;
        };
        let most = if *purpose == Purpose::Name { MAX_NAME } else { MAX_LINE };
        let room = most - text.chars().count();
        text.extend(typed.into_iter().filter(|c| !c.is_control()).take(room));
        if is_key_pressed(KeyCode::Backspace) {
            text.pop();
        }
        let finished = self.0.take_if(|_| is_entered || is_key_pressed(KeyCode::Escape));
        finished.filter(|(_, text)| is_entered && !text.trim().is_empty())
    }

    pub(super) fn draw(&self) {
        let Some((purpose, text)) = &self.0 else { return };
        let corner = hud::panel(vec2(0.5, 0.75), vec2(620.0, hud::LINE));
        hud::text(
            if *purpose == Purpose::Name { "name:" } else { "say:" },
            corner + vec2(0.0, 13.0),
            COIN,
        );
        hud::text(&format!("{text}_"), corner + vec2(44.0, 13.0), PAPER);
    }
}
