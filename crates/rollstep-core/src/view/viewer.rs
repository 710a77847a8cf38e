//! All that a server keeps of one client's view.

use std::time::Duration;

use super::flight::Flights;
use super::records::{OwnRecords, redact};
use super::slots::Slots;
use super::{ENTITIES, Fragments, PIECE, PIECES};
use crate::context::Context;
use crate::game::world::World;
use crate::game::{Emitted, Listing, RawView, Row};
use crate::limits::MAX_VIEW_EFFECT_BYTES;
use crate::link::Link;
use crate::link::message::ToGuest;
use crate::record::{Feed, RawRecord};
use crate::wire::view::{Header, MAX_HEADER, ViewAck};
use crate::{Error, PeerId, Players, Tick};

/// What an effect takes at most besides its value.
const EFFECT_OVERHEAD: usize = 24;

/// Buffers that serve one viewer after the other.
#[derive(Default)]
pub(crate) struct Scratch {
    view: RawView,
    pieces: Listing,
    pub(crate) fragments: Fragments,
}

pub(crate) struct Viewer {
    peer: PeerId,
    /// For a joiner, the slots that it is about to have.
    players: Players,
    /// Of the next view to be sent. Its tick is that of the last one that was made.
    header: Header,
    slots: [Slots; 2],
    flights: Flights,
    records: OwnRecords,
    /// When the last view was made.
    made_at: Option<Duration>,
    /// What the setting `view_budget` has left, in bytes.
    credit: f64,
    /// Effects were dropped, because the viewer does not take them as fast as they come.
    has_lost_effects: bool,
}

impl Viewer {
    /// Also returns the record and the predicted part that it starts from, given the live world's record.
    pub(crate) fn new(
        world: &dyn World,
        record: &RawRecord,
        (peer, players): (PeerId, Players),
        stay: u8,
    ) -> Result<(Self, RawRecord, Vec<u8>), Error> {
        let (mut view, tick) = (RawView::default(), record.tick);
        world.view(players, &[], &mut view)?;
        let viewer = Self {
            peer,
            players,
            header: Header { stay, number: 0, tick, batches: 0, fragment: 0, essential: 1 },
            slots: Default::default(),
            flights: Flights::default(),
            records: OwnRecords::after(tick),
            made_at: None,
            credit: 0.0,
            has_lost_effects: false,
        };
        Ok((viewer, redact(record, peer), view.predicted))
    }

    pub(crate) fn follow_log(&mut self, cx: &Context) {
        self.records.update(cx, self.peer);
    }

    /// The records as it may know them.
    pub(crate) fn records(&self) -> &Feed {
        self.records.feed()
    }

    pub(crate) fn on_ack(&mut self, ack: &ViewAck) {
        if ack.stay == self.header.stay && ack.newest < self.header.number {
            self.flights.on_ack(ack, &mut self.slots);
        }
    }

    /// Whether it should get a view of the live world, whose record this is.
    pub(crate) fn is_due(&self, cx: &Context, record: &RawRecord) -> bool {
        let Some(made_at) = self.made_at else { return true };
        let (last, settings) = (self.header.tick, &cx.settings);
        // Viewers take turns, which spreads the work over the ticks.
        let phase = self.players.first().map_or(0, |player| player.index() as u64);
        let period = |tick: Tick| {
            (tick.get() + phase) * u64::from(settings.view_rate()) / u64::from(settings.tick_rate)
        };
        // While the match stands still, no later view would make up for a lost one.
        let lacks_something = || {
            self.flights.delivered < Some(record.tick) || self.slots.iter().any(Slots::is_any_due)
        };
        period(record.tick) > period(last)
            || record.tick > last && record.is_halt()
            || cx.now >= made_at + 2 * settings.view_interval() && lacks_something()
    }

    /// Asks the game for a view of the live world, which is at `tick`, and sends its effects.
    /// `emitted` has those of at least the ticks since the last view.
    pub(crate) fn look(
        &mut self,
        cx: &mut Context,
        world: &dyn World,
        (tick, emitted): (Tick, &[(Tick, Emitted)]),
        Scratch { view, pieces, .. }: &mut Scratch,
    ) -> Result<(), Error> {
        // Until a joiner has its seat, effects for its slots are a bot's.
        let seated = cx.roster().active_seat(self.peer).map_or(tick, |seat| seat.joined - 1);
        let since =
            if self.players.is_empty() { self.header.tick } else { self.header.tick.max(seated) };
        let emitted = &emitted[emitted.partition_point(|(tick, _)| *tick <= since)..];
        world.view(self.players, emitted, view)?;
        cut_up(&view.predicted, pieces);
        self.slots[PIECES].update(pieces, self.header.number);
        self.slots[ENTITIES].update(&view.entities, self.header.number);

        let (budget, interval) = (f64::from(cx.settings.view_bytes()), cx.settings.view_interval());
        let elapsed = self.made_at.replace(cx.now).map_or(interval, |last| cx.now - last);
        let most = 2.0 * budget * interval.as_secs_f64();
        self.credit = (self.credit + budget * elapsed.as_secs_f64()).min(most);
        self.header.tick = tick;

        let visible = emitted.iter().zip(&view.effects).filter(|it| *it.1).map(|it| it.0);
        let Some(peer) = cx.peers.get_mut(self.peer) else { return Ok(()) };
        self.send_effects(&mut peer.link, visible)
    }

    /// Lays the last view out within `room` bytes and its budget, unless that is overdrawn. Returns
    /// its header, and whether it was `room` that made something wait.
    pub(crate) fn write(
        &mut self,
        room: usize,
        datagram: usize,
        fragments: &mut Fragments,
    ) -> Option<(Header, bool)> {
        let own_room = (self.credit > 0.0).then_some(self.credit as usize)?;
        fragments.fill(&mut self.slots, self.header.number, room.min(own_room), datagram);
        let header = Header { essential: fragments.essential, ..self.header };
        self.credit -=
            fragments.iter().map(|fragment| fragment.len() + MAX_HEADER / 2).sum::<usize>() as f64;
        self.flights.push(header, &mut fragments.contents);
        self.header.number += 1;
        Some((header, fragments.is_short && room < own_room))
    }

    fn send_effects<'a>(
        &mut self,
        link: &mut Link,
        effects: impl Iterator<Item = &'a (Tick, Emitted)>,
    ) -> Result<(), Error> {
        let (mut batch, mut size) = (Vec::new(), 0);
        for (tick, emitted) in effects {
            if emitted.payload.len() > MAX_VIEW_EFFECT_BYTES {
                let (size, limit) = (emitted.payload.len(), MAX_VIEW_EFFECT_BYTES);
                return Err(Error::TooLarge { what: "effect in a view", size, limit });
            }
            // Who else it is for is none of the viewer's business.
            let to = emitted.to.map(|to| to & self.players);
            batch.push((*tick, Emitted { to, ..emitted.clone() }));
            size += emitted.payload.len() + EFFECT_OVERHEAD;
            if size >= MAX_VIEW_EFFECT_BYTES {
                self.send_batch(link, std::mem::take(&mut batch));
                size = 0;
            }
        }
        if !batch.is_empty() || self.has_lost_effects {
            self.send_batch(link, batch);
        }
        Ok(())
    }

    fn send_batch(&mut self, link: &mut Link, effects: Vec<(Tick, Emitted)>) {
        let follows_loss = std::mem::replace(&mut self.has_lost_effects, link.is_clogged());
        if !self.has_lost_effects {
            link.send(ToGuest::Effects { effects, follows_loss });
            self.header.batches = self.header.batches.wrapping_add(1);
        }
    }
}

/// Each piece has its index for an id, and a number for each byte.
fn cut_up(predicted: &[u8], pieces: &mut Listing) {
    pieces.clear();
    for (index, piece) in (0..).zip(predicted.chunks(PIECE)) {
        let (start, len) = (pieces.words.len() as u32, 1 + piece.len() as u8);
        pieces.rows.push(Row { start, id_len: 1, len, priority: 1.0 });
        pieces.words.push(index);
        pieces.words.extend(piece.iter().copied().map(u64::from));
    }
}
