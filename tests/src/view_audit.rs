//! Plays [`Field`] in the fault simulator, and holds all that a client is shown against the server's world.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rollstep::determinism::Rng;
use rollstep::smoothing::{Policy, Smoother};
use rollstep::{
    CommandId, ConfirmedState, EffectEvent, EffectId, EntityEvent, Event, Observer, Outcome,
    Players, Settings, Status, Tick,
};
use rollstep_sim::{FaultSummary, MachineId, Simulation, Subject, Turn, run_faults};

use crate::{Field, Figure, Name, Order, Pad, Sound};

/// Runs one seed of a match with views. The error ends with the command that repeats it.
pub fn run_view_seed(seed: u64) -> Result<FaultSummary, String> {
    run_faults(seed, &mut ViewAudit::new(seed)).map_err(|failure| {
        let command = "cargo run -p rollstep-tests --bin faults -- --views";
        format!("{failure}repeat it with: {command} --seed {seed}")
    })
}

/// The confirmed states of one update.
#[derive(Default)]
struct Shown(Vec<(Tick, Field, Sightings)>);

type Sightings = Vec<(Name, Figure, Tick)>;

impl Observer<Field> for Shown {
    fn confirmed_state(&mut self, state: &ConfirmedState<'_, Field>) {
        let entities = state.entities().map(|it| (it.id, it.entity, it.tick)).collect();
        self.0.push((state.tick(), state.snapshot().clone(), entities));
    }
}

struct Client {
    observers: (Shown, Smoother<Field, Name, 1>),
    drawn_at: Duration,
    /// The slots that it has been promised or had, in turn.
    viewers: Vec<Players>,
    /// As the events have them.
    names: BTreeSet<Name>,
    open_effects: BTreeSet<EffectId>,
    /// Since its last state, and that state's tick.
    heard: (Tick, Vec<(Tick, Sound)>),
    /// Each with whether it must be rejected.
    sent: BTreeMap<CommandId, bool>,
    events_read: usize,
    /// It has had exactly its view at some time since the faults ended.
    was_exact: bool,
}

impl Default for Client {
    fn default() -> Self {
        let policy = Policy::new(20.0).teleport_distance(20.0);
        let smoother = Smoother::new(policy, |field: &Field, scene| {
            field
                .heroes
                .iter()
                .for_each(|(it, hero)| _ = scene.add(Name::Hero(*it), [hero.x as f32]));
        });
        let smoother = smoother.with_entities(|name, it, scene| _ = scene.add(name, [it.x]));
        Self {
            observers: (Shown::default(), smoother),
            drawn_at: Duration::ZERO,
            viewers: Vec::new(),
            names: BTreeSet::new(),
            open_effects: BTreeSet::new(),
            heard: Default::default(),
            sent: BTreeMap::new(),
            events_read: 0,
            was_exact: false,
        }
    }
}

struct ViewAudit {
    world: Field,
    rate: u32,
    has_lobby: bool,
    max_rewind: Duration,
    /// The server's worlds. After a rematch, a tick has several.
    truth: BTreeMap<Tick, Vec<Field>>,
    clients: BTreeMap<MachineId, Client>,
}

impl ViewAudit {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::new(seed).stream(3);
        let cargo = vec![0; [0, 0, 0, 100, 1500][rng.range(0..5)]];
        let shove_interval = [0, 20, 200][rng.range(0..3)];
        Self {
            world: Field { cargo, shove_interval, ..Field::new([0, 30, 30, 60][rng.range(0..4)]) },
            rate: [5, 10, 20, 20, 30, 60][rng.range(0..6)],
            has_lobby: rng.chance(0.3),
            max_rewind: Duration::from_millis([0, 0, 400][rng.range(0..3)]),
            truth: BTreeMap::new(),
            clients: BTreeMap::new(),
        }
    }
}

impl Subject for ViewAudit {
    type Game = Field;

    fn world(&self) -> Field {
        self.world.clone()
    }

    fn has_lobby(&self) -> bool {
        self.has_lobby
    }

    fn settings(&self, picked: Settings) -> Settings {
        picked.max_rewind(self.max_rewind)
    }

    fn views(&self) -> Option<u32> {
        Some(self.rate)
    }

    fn observer(&mut self, id: MachineId) -> Option<&mut dyn Observer<Field>> {
        Some(&mut self.clients.entry(id).or_default().observers)
    }

    fn play(&mut self, mut turn: Turn<'_, Field>) -> Result<(), String> {
        let client = self.clients.entry(turn.id).or_default();
        let session = &turn.machine.session;
        let promised = session.participants().find(|it| it.id == session.id()).map(|it| it.players);
        for viewer in promised.into_iter().chain([session.local_players()]) {
            if !client.viewers.contains(&viewer) && (promised == Some(viewer) || !viewer.is_empty())
            {
                client.viewers.push(viewer);
            }
        }
        for (tick, state, entities) in std::mem::take(&mut client.observers.0.0) {
            if session.is_host() {
                self.truth.entry(tick).or_default().push(state);
            } else {
                // One that is dropped in the update that lets it in was promised nothing.
                if client.viewers.is_empty() {
                    client.viewers.push(Players::NONE);
                }
                client.check_state(&self.truth, (tick, &state, &entities), turn.is_calm)?;
            }
        }
        client.follow(&mut turn)?;
        client.act(turn)
    }

    /// Only a client's, which the next view must put right. A server's would become the truth.
    fn corrupt(&mut self, world: &mut Field) {
        if world.sight == 0 {
            world.heroes.values_mut().for_each(|hero| hero.x += 1000);
        }
    }

    fn awaits(&mut self, sim: &Simulation<Field>) -> Option<String> {
        let is_viewer = |id: &MachineId| {
            let session = &sim[*id].session;
            sim[*id].is_running() && !session.is_host() && session.status() == Status::Playing
        };
        let id = sim.ids().filter(is_viewer).find(|id| !self.clients[id].was_exact)?;
        Some(format!("{id} has never had exactly its view"))
    }

    fn after_match(&mut self, sim: &Simulation<Field>, _: bool) -> Result<(), String> {
        let (mut plain, mut sounds) = (self.world(), Vec::new());
        for record in sim.records().map_err(|divergence| divergence.to_string())? {
            sounds.extend(record.run(&mut plain).effects().map(|sound| (record.tick(), sound)));
        }
        let is_viewer =
            |id: &MachineId| !sim[*id].session.is_host() && !sim[*id].stays().is_empty();
        for id in sim.ids().filter(|&id| sim[id].is_running()).filter(is_viewer) {
            let (client, viewer) = (&self.clients[&id], sim[id].session.local_players());
            let (since, heard) = &client.heard;
            let is_own = |(tick, sound): &&(Tick, Sound)| {
                let (Sound::Clap(player, _) | Sound::Shove(player)) = *sound;
                tick > since && viewer.contains(player)
            };
            let is_foreign = |sound: &(Tick, Sound)| {
                let is_for = |viewer: &Players| plain.hears(*viewer, &sound.1);
                matches!(sound.1, Sound::Shove(_)) && !client.viewers.iter().any(is_for)
            };
            let sorted = |sounds: &[(Tick, Sound)]| {
                let mut own: Vec<_> = sounds.iter().filter(is_own).copied().collect();
                own.sort();
                own
            };
            let problem = if !client.viewers.iter().any(|it| sim[id].world == plain.part_of(*it)) {
                "its final world is not its part of the server's"
            } else if !client.open_effects.is_empty() {
                "some effects were neither confirmed nor cancelled"
            } else if heard.iter().any(|sound| !sounds.contains(sound) || is_foreign(sound)) {
                "it confirmed an effect that did not happen, or was not for it"
            } else if sorted(heard) != sorted(&sounds) {
                "it did not confirm each of its own effects once"
            } else {
                continue;
            };
            return Err(format!("{id}: {problem}"));
        }
        self.clients.values_mut().for_each(|client| client.was_exact = false);
        Ok(())
    }
}

impl Client {
    fn check_state(
        &mut self,
        truth: &BTreeMap<Tick, Vec<Field>>,
        (tick, state, entities): (Tick, &Field, &Sightings),
        is_calm: bool,
    ) -> Result<(), String> {
        let worlds = truth.get(&tick).into_iter().flatten();
        let views = worlds.flat_map(|world| self.viewers.iter().map(move |&it| (world, it)));
        let mut views = views.filter(|(world, viewer)| world.part_of(*viewer) == *state).peekable();
        views.peek().ok_or(format!("its state of tick {tick} is not the server's: {state:?}"))?;
        let own = || entities.iter().map(|(name, figure, _)| (*name, figure.clone()));
        let is_exact = |(world, viewer): (&Field, _)| world.seen_by(viewer).eq(own());
        if views.any(is_exact) {
            self.was_exact |= is_calm;
            return Ok(());
        }
        for (name, figure, known_for) in entities {
            let was_seen_in = |world: &Field| {
                let mut seen = self.viewers.iter().flat_map(|&viewer| world.seen_by(viewer));
                seen.any(|it| (it.0, &it.1) == (*name, figure))
            };
            if !truth.range(..=known_for).rev().flat_map(|it| it.1).any(was_seen_in) {
                return Err(format!(
                    "on tick {tick} it has {name:?} as it never saw it: {figure:?}"
                ));
            }
        }
        Ok(())
    }

    /// Reads the events of all kinds, and draws.
    fn follow(&mut self, turn: &mut Turn<'_, Field>) -> Result<(), String> {
        let (events, session) = (&turn.machine.events, &mut turn.machine.session);
        for event in &events[std::mem::replace(&mut self.events_read, events.len())..] {
            match event {
                Event::Reset { tick, .. } => self.heard = (*tick, Vec::new()),
                Event::Command { id, outcome, .. } => match (self.sent.remove(id), outcome) {
                    (Some(false), Outcome::Applied { .. })
                    | (Some(true), Outcome::Rejected { .. })
                    | (Some(_), Outcome::Unknown) => {}
                    _ => return Err(format!("{id:?} has the wrong outcome, or two: {outcome:?}")),
                },
                _ => {}
            }
        }
        for event in session.effects() {
            let is_in_turn = match &event {
                EffectEvent::Show(effect) => self.open_effects.insert(effect.id),
                EffectEvent::Cancel(effect) => self.open_effects.remove(&effect.id),
                EffectEvent::Confirm(effect) => {
                    self.heard.1.push((effect.tick, effect.value));
                    self.open_effects.remove(&effect.id)
                }
                _ => true,
            };
            is_in_turn.then_some(()).ok_or(format!("{event:?} is out of turn"))?;
        }
        let are_in_turn = session.entity_events().all(|event| match event {
            EntityEvent::Entered { id, .. } => self.names.insert(id),
            EntityEvent::Left { id, .. } => self.names.remove(&id),
            _ => false,
        });
        if !are_in_turn || !session.entities().map(|it| it.0).eq(self.names.iter().copied()) {
            return Err("its entities changed without the right events".to_owned());
        }
        let smoother = &mut self.observers.1;
        smoother
            .advance(turn.now - std::mem::replace(&mut self.drawn_at, turn.now), session.blend());
        let is_sane = smoother.poses().all(|(_, pose)| pose.position[0].abs() < 1e5);
        is_sane.then_some(()).ok_or("something is drawn nowhere".to_owned())
    }

    fn act(&mut self, turn: Turn<'_, Field>) -> Result<(), String> {
        let Turn { id, machine, rng, is_calm, .. } = turn;
        let session = &mut machine.session;
        let is_active = !is_calm && session.status() == Status::Playing;
        for player in session.local_players() {
            let presses = u8::from(is_active && rng.chance(0.03));
            let pad = Pad { presses, ..Pad::held(player, session.input_tick()) };
            session.set_input(player, pad).map_err(|error| error.to_string())?;
            if is_active && rng.chance(0.01) {
                let padding = vec![7; if rng.chance(0.1) { 3000 } else { 0 }];
                let order =
                    Order { label: (id.index() as u32, 0), is_risky: rng.chance(0.3), padding };
                self.sent
                    .extend(session.send_command(player, &order).map(|id| (id, order.is_risky)));
            }
        }
        Ok(())
    }
}
