//! Chats, proposes profiles and adds bots in the fault simulator, and accounts for all of it.

use std::collections::{BTreeMap, BTreeSet};

use rollstep::determinism::Rng;
use rollstep::{Event, PeerId, Player, Players, Session, Status};
use rollstep_sim::{Simulation, Socket, Turn};

use crate::{Badge, Pad, Probe, Word};

type Label = (u32, u32);

#[derive(Default)]
struct Diary {
    id: PeerId,
    events_read: usize,
    /// Whom each of its messages was for, and whether it was reliable.
    sent: Vec<(Option<PeerId>, bool)>,
    heard: BTreeSet<Label>,
    /// The number of each sender's last reliable message.
    last_heard: BTreeMap<u32, u32>,
    /// It was out at some time, or changed its host, so messages may have been lost.
    was_cut_off: bool,
}

#[derive(Default)]
pub(crate) struct Company {
    diaries: Vec<Diary>,
    has_new_host: bool,
    /// The reliable messages, each with those who were there to get it.
    owed: Vec<(Label, Vec<PeerId>)>,
    departed: BTreeSet<PeerId>,
    /// Those who have heard of their admission.
    admitted: BTreeSet<PeerId>,
}

impl Company {
    pub(crate) fn play(&mut self, turn: &mut Turn<'_, Probe>) -> Result<(), String> {
        let (me, session, rng) = (turn.id.index(), &mut turn.machine.session, &mut *turn.rng);
        self.diaries.resize_with(self.diaries.len().max(me + 1), Diary::default);
        let diary = &mut self.diaries[me];
        diary.id = session.id();
        self.admitted.extend(session.participants().next().map(|_| diary.id));
        let events = &turn.machine.events;
        // A session may refuse any of these calls.
        for event in &events[std::mem::replace(&mut diary.events_read, events.len())..] {
            match *event {
                Event::ProfileProposed { who, .. } => {
                    let owner = session.peer_of(who);
                    _ = session
                        .proposal(who)
                        .map(|it| session.set_profile(who, &Badge { owner, ..it }));
                }
                Event::Departed { peer, .. } => _ = self.departed.insert(peer),
                Event::Reconnecting { .. } => diary.was_cut_off = true,
                Event::HostChanged { .. } => (diary.was_cut_off, self.has_new_host) = (true, true),
                Event::MessagesLost { .. } => return Err("it lost messages".to_owned()),
                _ => {}
            }
        }
        for bot in session.local_bots() {
            let pad = Pad::held(bot, session.input_tick());
            session.set_input(bot, pad).map_err(|error| error.to_string())?;
        }
        if !turn.is_calm {
            stir(session, rng);
            if rng.chance(0.05) {
                self.chat(me, session, rng);
            }
        }
        self.listen(me, session)
    }

    /// A reliable message that has not arrived, although neither side was ever cut off.
    pub(crate) fn missing(&self, sim: &Simulation<Probe>) -> Option<String> {
        let is_steady = |index: usize| {
            let diary = &self.diaries[index];
            let has_twin = self.diaries.iter().filter(|it| it.id == diary.id).count() > 1;
            let is_running = sim.ids().nth(index).is_some_and(|id| sim[id].is_running());
            is_running && !has_twin && !diary.was_cut_off && !self.departed.contains(&diary.id)
        };
        self.owed.iter().filter(|(label, _)| is_steady(label.0 as usize)).find_map(|(label, to)| {
            let lacks_it = |it: &Diary| to.contains(&it.id) && !it.heard.contains(label);
            let index =
                (0..self.diaries.len()).find(|&it| lacks_it(&self.diaries[it]) && is_steady(it))?;
            Some(format!("machine {index} lacks the message {label:?}"))
        })
    }

    fn chat(&mut self, me: usize, session: &mut Session<Probe, Socket>, rng: &mut Rng) {
        let others: Vec<_> =
            session.participants().map(|it| it.id).filter(|&it| it != session.id()).collect();
        let to =
            (rng.chance(0.3) && !others.is_empty()).then(|| others[rng.range(0..others.len())]);
        let (diary, is_voice) = (&mut self.diaries[me], rng.chance(0.5));
        let label = (me as u32, diary.sent.len() as u32);
        let word =
            Word { label, is_voice, padding: vec![1; if rng.chance(0.05) { 1000 } else { 20 }] };
        let sent = match to {
            Some(to) => session.send_message(to, &word),
            None => session.broadcast(&word),
        };
        if sent.is_ok() {
            diary.sent.push((to, !is_voice));
            let mut readers = to.map_or(others, |to| vec![to]);
            // One who is still connecting may be dropped and taken back, and no event says so.
            readers.retain(|it| self.admitted.contains(it));
            self.owed.extend((!is_voice).then_some((label, readers)));
        }
    }

    fn listen(&mut self, me: usize, session: &mut Session<Probe, Socket>) -> Result<(), String> {
        for message in session.messages() {
            let label @ (sender, number) = message.value.label;
            let author = &self.diaries[sender as usize];
            let (to, is_reliable) = author.sent[number as usize];
            let is_genuine = message.from == author.id
                && message.is_private == to.is_some()
                && to.is_none_or(|to| to == session.id());
            let diary = &mut self.diaries[me];
            let is_in_order =
                !is_reliable || diary.last_heard.insert(sender, number) < Some(number);
            // One that waited at an earlier host may come after those that went through a later one.
            // A guest who was dropped tries both hosts, and no event says so.
            let is_in_order = is_in_order || self.has_new_host && diary.was_cut_off;
            if !(is_genuine && is_in_order && diary.heard.insert(label)) {
                return Err(format!("{message:?} is misdelivered, repeated or out of order"));
            }
        }
        Ok(())
    }
}

/// Now and then proposes a profile, or as the host changes the bots.
fn stir(session: &mut Session<Probe, Socket>, rng: &mut Rng) {
    let badge = Badge { owner: None, name: "x".repeat(rng.range(0..200)) };
    if rng.chance(if session.status() == Status::Connecting { 0.1 } else { 0.003 }) {
        _ = session.propose_profile(session.id(), &badge);
    }
    if session.is_host() && rng.chance(0.005) {
        let (slots, share) = (session.players() | session.free_slots(), rng.unit_f64() * 1.5);
        _ = session
            .set_bots(slots.iter().filter(|_| rng.chance(share.min(1.0))).collect::<Players>());
        let is_nobodys = |&bot: &Player| session.participants().all(|it| !it.players.contains(bot));
        _ = session.bots().iter().find(is_nobodys).map(|bot| session.set_profile(bot, &badge));
    }
}

/// A person ends with a profile of their own, if they ever had one, and never with another's.
pub(crate) fn check_profiles(sim: &Simulation<Probe>) -> Result<(), String> {
    let records = sim.records().map_err(|divergence| divergence.to_string())?;
    let owners: BTreeSet<_> = (records.iter())
        .flat_map(|record| {
            record.inputs().filter_map(|(player, _)| record.profile_of(player)?.owner)
        })
        .collect();
    for machine in sim.running().filter(|machine| !machine.stays().is_empty()) {
        let (id, first) = (machine.session.id(), machine.session.local_players().first());
        let Some((last, player)) = records.last().zip(first) else { continue };
        let badge = last.profile_of(player);
        let is_in = last.input_of(player).is_some() && !last.is_bot(player);
        if is_in && badge.as_ref().map(|it| it.owner) != owners.contains(&id).then_some(Some(id)) {
            return Err(format!("{player}, at {id:?}, ends with the profile {badge:?}"));
        }
    }
    Ok(())
}
