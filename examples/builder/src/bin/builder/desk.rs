//! Everything that one editor's machine holds.

use std::time::Duration;

use builder::{Editor, Map, SITE, Script, Trains};
use rollstep::determinism::diff;
use rollstep::transport::{Conditioned, Udp};
use rollstep::{Error, Event, Session, Status, Tick};

const TIME_BETWEEN_EDITS: Duration = Duration::from_millis(70);

pub(crate) struct Desk {
    pub(crate) session: Session<Map, Conditioned<Udp>>,
    pub(crate) map: Map,
    pub(crate) editor: Editor,
    pub(crate) trains: Trains,
    script: Script,
    last_frame: Duration,
    next_edit: Duration,
    first_desync: Option<Tick>,
}

impl Desk {
    pub(crate) fn new(session: Session<Map, Conditioned<Udp>>, seed: u64) -> Self {
        Self {
            session,
            map: Map::default(),
            editor: Editor::default(),
            trains: Trains::new(SITE),
            script: Script::new(seed),
            last_frame: Duration::ZERO,
            next_edit: Duration::ZERO,
            first_desync: None,
        }
    }

    pub(crate) fn frame(&mut self, now: Duration, is_editing: bool) -> Result<(), Error> {
        self.session.update(&mut self.map)?;
        let effects: Vec<_> = self.session.effects().collect();
        let events: Vec<_> = self.session.events().collect();
        self.editor.hear(now, &effects, &events);
        for event in events {
            if let Event::Desync { tick, .. } = event {
                self.first_desync.get_or_insert(tick);
            }
        }
        self.trains.advance(&self.map, now - self.last_frame);
        self.last_frame = now;

        if is_editing && self.is_playing() && now >= self.next_edit {
            self.next_edit = now + TIME_BETWEEN_EDITS;
            self.script.act(&mut self.editor, &mut self.session, &self.map)?;
        }
        Ok(())
    }

    pub(crate) fn is_playing(&self) -> bool {
        self.session.status() == Status::Playing
    }

    /// A desync counts although it was repaired, or a fault in the rules would go unnoticed.
    pub(crate) fn difference_from(&self, reference: &Map) -> Option<String> {
        if self.map != *reference {
            return Some(diff(&self.map, reference, 1).iter().map(ToString::to_string).collect());
        }
        self.first_desync.map(|tick| format!("it needed a repair after tick {}", tick.get()))
    }
}
