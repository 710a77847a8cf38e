//! The lobby: who is there, who is ready, and what they say.

use macroquad::prelude::*;
use rollstep::transport::Transport;
use rollstep::{Error, Mode, Player, Players, Status};

use super::canvas::{COIN, LEAF, MUTED, PAPER};
use super::figures::player_color;
use super::hud::{self, LINE};
use crate::{Participant, console, social};

const WIDTH: f32 = 620.0;
/// More are counted, and not listed.
const MAX_ROWS: usize = 16;

pub(super) fn obey_keys(me: &mut Participant<impl Transport>) -> Result<(), Error> {
    if let Some(invite) = me.invite.as_ref().filter(|_| is_key_pressed(KeyCode::I)) {
        miniquad::window::clipboard_set(invite);
        me.chat.push("the invite is on the clipboard".to_owned());
    }
    let session = &mut me.session;
    let Some(own) = session.participants().find(|it| it.id == session.id()) else { return Ok(()) };
    if is_key_pressed(KeyCode::Space) {
        session.set_ready(!own.is_ready)?;
    }
    let free = session.free_slots();
    let next = free.iter().find(|&slot| Some(slot) > own.players.first()).or(free.first());
    if is_key_pressed(KeyCode::Tab) {
        session.request_slots(next.ok_or(Error::NotNow("no slot is free"))?)?;
    }
    if is_key_pressed(KeyCode::V) {
        session.request_slots(Players::NONE)?;
    }
    if is_key_pressed(KeyCode::M) {
        let mode = if session.mode() == Mode::Lockstep { Mode::Predict } else { Mode::Lockstep };
        session.settings().cloned().map_or(Ok(()), |it| session.set_settings(it.mode(mode)))?;
        session.set_mode(mode)?;
    }
    if is_key_pressed(KeyCode::S) {
        session.start()?;
    }
    Ok(())
}

pub(super) fn draw(me: &Participant<impl Transport>, netcode: &str) {
    let session = &me.session;
    let wait = match session.status() {
        Status::Lobby { present, needed, .. } if present >= needed => {
            "waiting until everybody is ready".to_owned()
        }
        status => console::describe_status(status).unwrap_or_default(),
    };
    hud::heading("lobby", &format!("{netcode}; {wait}"));
    let mut people: Vec<_> = session.participants().collect();
    people.sort_by_key(|it| it.players.first().map_or(usize::MAX, Player::index));
    let unlisted = people.len().saturating_sub(MAX_ROWS);
    people.truncate(MAX_ROWS);

    let rows = people.len() + 2 + social::MAX_LINES;
    let corner = hud::panel(vec2(0.5, 0.35), vec2(WIDTH, LINE * rows as f32));
    let at = |column: f32, row: usize| corner + vec2(column, LINE * (row + 1) as f32 - 5.0);
    for (row, person) in people.iter().enumerate() {
        let slot = person.players.first();
        let role = slot.map_or("watching".to_owned(), |slot| format!("slot {}", slot.index()));
        hud::text(&role, at(0.0, row), slot.map_or(MUTED, player_color));
        hud::text(&social::name(session, person.id), at(90.0, row), PAPER);
        let marks = [(person.id == session.id(), "you"), (person.is_host, "host")];
        let marks: Vec<_> = marks.iter().filter(|(applies, _)| *applies).map(|it| it.1).collect();
        hud::text(&marks.join(", "), at(260.0, row), COIN);
        match (slot, person.is_ready) {
            (None, _) => {}
            (_, true) => hud::text("ready", at(WIDTH - 80.0, row), LEAF),
            (_, false) => hud::text("not ready", at(WIDTH - 80.0, row), MUTED),
        }
    }
    let more = if unlisted > 0 { format!("{unlisted} more people; ") } else { String::new() };
    hud::text(
        &format!("{more}free slots: {}", session.free_slots().len()),
        at(0.0, people.len()),
        MUTED,
    );
    for (line, row) in me.chat.lines.iter().zip(people.len() + 2..) {
        hud::text(line, at(0.0, row), PAPER);
    }

    let mut keys = vec![
        ("Space", "ready, or not"),
        ("Enter", "chat"),
        ("N", "change your name"),
        ("Tab", "take the next slot"),
        ("V", "watch"),
    ];
    keys.extend(me.invite.as_ref().map(|_| ("I", "copy the invite")));
    if session.is_host() {
        keys.extend([("M", "switch mode"), ("S", "start now")]);
    }
    keys.push(("Esc", "quit"));
    hud::keys(
        &keys.into_iter().map(|(key, meaning)| (key, meaning.to_owned())).collect::<Vec<_>>(),
    );
}
