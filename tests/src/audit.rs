//! Plays [`Probe`] in the fault simulator, and accounts for every press, command and effect.

use std::collections::BTreeMap;
use std::time::Duration;

use rollstep::determinism::{Paged, Rng, hash};
use rollstep::{
    CommandId, EffectEvent, Event, History, Observer, Outcome, Record, Session, Settings, Status,
    Tick, Topology,
};
use rollstep_sim::{
    FaultSummary, Machine, MachineId, Simulation, Socket, Subject, Turn, run_faults,
};

use crate::company::{Company, check_profiles};
use crate::screen::Screen;
use crate::{Mark, Order, Pad, Probe, Receipt, Stage};

/// Runs one seed. The error ends with the command that repeats it.
pub fn run_seed(seed: u64) -> Result<FaultSummary, String> {
    run_faults(seed, &mut Audit::new(seed)).map_err(|failure| {
        format!(
            "{failure}repeat it with: cargo run -p rollstep-tests --bin faults -- --seed {seed}"
        )
    })
}

/// A tick of a plain loop.
struct Truth {
    record: Record<Probe>,
    hash: u64,
    /// Sorted.
    marks: Vec<Mark>,
}

#[derive(Default)]
struct Books {
    has_hosted: bool,
    stage: Stage,
    /// How many effects had been confirmed when each stay began.
    stay_starts: Vec<usize>,
    /// The commands of this match, in the order in which they were sent.
    sent: Vec<CommandId>,
    /// The numbers of those that travel ahead of their records, which takes a while.
    large: Vec<usize>,
    /// The oldest open command, and the input tick from which it has been that in calm play.
    waiting: Option<(usize, Tick)>,
    /// A command that has had all the time that it needs.
    overdue: Option<usize>,
    outcomes: Vec<(CommandId, Outcome)>,
    events_read: usize,
    presses: u64,
    was_repaired_as_spectator: bool,
}

/// The fault simulator's subject.
pub struct Audit {
    ballast: usize,
    /// The chance of a command after each update.
    chattiness: f64,
    books: Vec<Books>,
    has_lobby: bool,
    company: Option<Company>,
    max_rewind: Duration,
    save_interval: u32,
    has_pages: bool,
    /// One for each machine, if there is lag compensation.
    screens: BTreeMap<MachineId, Screen>,
    /// The earliest tick of this match after which a world was damaged.
    first_damage: Option<u64>,
    hosts_tick: Tick,
    /// The digests that the last match ended with: several, if a world was damaged.
    last_results: Vec<u64>,
}

impl Audit {
    /// The seed picks the world's size, how many commands are sent, and whether there is a lobby,
    /// lag compensation, sparse saving, a paged buffer, or company: messages, profiles and bots.
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::new(seed).stream(3);
        let ballast = if rng.chance(0.1) { 5000 } else { 0 };
        Self {
            ballast,
            chattiness: [0.0, 0.005, 0.02][rng.range(0..3)],
            books: Vec::new(),
            has_lobby: rng.chance(0.3),
            company: rng.chance(0.4).then(Company::default),
            max_rewind: Duration::from_millis([0, 0, 0, 0, 0, 0, 100, 400][rng.range(0..8)]),
            save_interval: if rng.chance(0.15) { rng.range(2..=10) } else { 1 },
            has_pages: rng.chance(0.1),
            screens: BTreeMap::new(),
            first_damage: None,
            hosts_tick: Tick::new(0),
            last_results: Vec::new(),
        }
    }
}

impl Subject for Audit {
    type Game = Probe;

    fn world(&self) -> Probe {
        Probe {
            ballast: (0..self.ballast).map(|index| hash(&index) as u8).collect(),
            past: (!self.max_rewind.is_zero()).then(|| History::new(100.0)),
            pages: self.has_pages.then(|| Paged::filled(0, 1200)),
            ..Probe::default()
        }
    }

    fn has_lobby(&self) -> bool {
        self.has_lobby
    }

    fn settings(&self, picked: Settings) -> Settings {
        picked.max_rewind(self.max_rewind).save_interval(self.save_interval)
    }

    fn observer(&mut self, id: MachineId) -> Option<&mut dyn Observer<Probe>> {
        (!self.max_rewind.is_zero())
            .then(|| &mut self.screens.entry(id).or_default().observers as _)
    }

    fn play(&mut self, mut turn: Turn<'_, Probe>) -> Result<(), String> {
        self.company.iter_mut().try_for_each(|company| company.play(&mut turn))?;
        let Turn { id, machine, rng, is_calm, now, .. } = turn;
        self.books.resize_with(self.books.len().max(id.index() + 1), Books::default);
        let books = &mut self.books[id.index()];
        let effects: Vec<_> = machine.session.effects().collect();
        if let Some(screen) = self.screens.get_mut(&id) {
            screen.draw(now, &machine.session, &effects)?;
        }
        books.read(machine, effects)?;
        let session = &mut machine.session;
        if session.is_host() {
            self.hosts_tick = session.confirmed_tick();
            books.has_hosted = true;
        }
        books.watch_oldest(session, is_calm, self.hosts_tick);
        let is_at_results = self.last_results.contains(&machine.world.digest);
        let is_active = !is_calm && !is_at_results && session.status() == Status::Playing;
        for player in session.local_players() {
            let presses = u8::from(is_active && rng.chance(0.03));
            books.presses += u64::from(presses);
            // In a menu the button is pressed all the time, and none of that may count.
            let presses = presses.max((session.status() != Status::Playing).into());
            let pad = Pad { presses, ..Pad::held(player, session.input_tick()) };
            session.set_input(player, pad).map_err(|error| error.to_string())?;
        }
        if is_active && rng.chance(self.chattiness) {
            for _ in 0..if rng.chance(0.05) { 7 } else { 1 } {
                let padding = vec![7; if rng.chance(0.1) { 3000 } else { 0 }];
                let order = Order {
                    label: (id.index() as u32, books.sent.len() as u32),
                    is_risky: true,
                    padding,
                };
                let sent = match session.local_players().first() {
                    Some(player) => session.send_command(player, &order),
                    None => session.send_host_command(&order),
                };
                if sent.is_ok() && !order.padding.is_empty() {
                    books.large.push(books.sent.len());
                }
                books.sent.extend(sent.ok());
            }
        }
        Ok(())
    }

    fn awaits(&mut self, sim: &Simulation<Probe>) -> Option<String> {
        self.company.as_ref()?.missing(sim)
    }

    fn corrupt(&mut self, world: &mut Probe) {
        world.digest ^= 1;
        self.first_damage = self.first_damage.into_iter().chain([world.tick]).min();
    }

    fn after_match(&mut self, sim: &Simulation<Probe>, is_pure: bool) -> Result<(), String> {
        check_profiles(sim)?;
        let (mut plain, mut effects) = (self.world(), BTreeMap::new());
        for record in sim.records().map_err(|divergence| divergence.to_string())? {
            let mut marks: Vec<_> = record.run(&mut plain).effects().collect();
            marks.sort();
            effects.insert(record.tick(), Truth { hash: hash(&plain), marks, record });
        }
        let finishers = sim.running().filter(|machine| !machine.stays().is_empty());
        self.last_results = finishers.map(|machine| machine.world.digest).collect();
        // Only a damaged host excuses a wrong effect.
        let first_damage = self.first_damage.take().filter(|_| !is_pure);
        for (id, books) in sim.ids().zip(std::mem::take(&mut self.books)) {
            let machine = &sim[id];
            let receipts: Vec<_> = plain
                .orders
                .iter()
                .filter(|receipt| receipt.label.0 as usize == id.index())
                .collect();
            let check = || {
                if machine.is_running()
                    && !machine.stays().is_empty()
                    && is_pure
                    && machine.world != plain
                {
                    return Err("its final world differs from a plain loop's".to_owned());
                }
                books.check_commands(machine, &receipts, is_pure)?;
                books.check_presses(machine, &plain)?;
                // What a restarted majority had confirmed alone is lost with it.
                if is_pure && machine.is_running() {
                    books.check_rewards(&effects)?;
                }
                books.check_effects(machine, &effects, first_damage)
            };
            check().map_err(|problem| format!("{id}: {problem}"))?;
            self.books.push(Books { events_read: books.events_read, ..Books::default() });
        }
        Ok(())
    }
}

impl Books {
    fn read(
        &mut self,
        machine: &Machine<Probe>,
        effects: Vec<EffectEvent<Mark>>,
    ) -> Result<(), String> {
        for event in
            &machine.events[std::mem::replace(&mut self.events_read, machine.events.len())..]
        {
            if let Event::Command { id, outcome, .. } = event {
                self.outcomes.push((*id, outcome.clone()));
            }
        }
        self.was_repaired_as_spectator |=
            machine.session.stats().repairs > 0 && machine.session.local_players().is_empty();
        self.stay_starts.resize(machine.stays().len(), self.stage.confirmed.len());
        if machine.session.status() == Status::Closed {
            // Its last update may hold two rounds of cancellations: a rollback's, and then all the rest.
            return effects.into_iter().try_for_each(|event| self.stage.watch([event].into_iter()));
        }
        self.stage.watch(effects.into_iter())
    }

    fn watch_oldest(&mut self, session: &Session<Probe, Socket>, is_calm: bool, hosts_tick: Tick) {
        let oldest = self.outcomes.len();
        // A congested link goes without repeats, so each loss costs a command a round trip.
        let is_due = is_calm
            && session.peers().all(|peer| !peer.is_congested)
            && session.status() == Status::Playing
            && oldest < self.sent.len()
            && !self.large.contains(&oldest);
        // Ticks that the host has confirmed already can't take it any more.
        let since = self
            .waiting
            .filter(|(number, _)| *number == oldest)
            .map_or(session.input_tick().max(hosts_tick), |(_, since)| since);
        self.waiting = is_due.then_some((oldest, since));
        if is_due && session.confirmed_tick().since(since) > u64::from(session.tick_rate()) * 3 / 4
        {
            self.overdue = Some(oldest);
        }
    }

    fn check_commands(
        &self,
        machine: &Machine<Probe>,
        receipts: &[&Receipt],
        is_pure: bool,
    ) -> Result<(), String> {
        if !receipts.is_sorted_by(|earlier, later| earlier.label < later.label) {
            return Err(format!("its commands ran twice or out of order: {receipts:?}"));
        }
        let has_crashed = !machine.is_running() && machine.session.status() != Status::Closed;
        let told = self.outcomes.iter().map(|(id, _)| id);
        if !has_crashed && !told.eq(&self.sent) {
            return Err(format!("it sent {:?} and was told {:?}", self.sent, self.outcomes));
        }
        for (number, (_, outcome)) in self.outcomes.iter().enumerate() {
            let receipt = receipts.iter().find(|receipt| receipt.label.1 as usize == number);
            let is_true = match (outcome, receipt) {
                (Outcome::Applied { tick, .. }, Some(receipt)) => {
                    *tick == receipt.tick && (receipt.is_applied || !is_pure)
                }
                (Outcome::Rejected { tick, .. }, Some(receipt)) => {
                    *tick == receipt.tick && (!receipt.is_applied || !is_pure)
                }
                // A host's own command does not reach the step once another machine hosts.
                (Outcome::Rejected { reason, .. }, None) => {
                    self.has_hosted && reason.starts_with("only the host")
                }
                // A command can just miss the end of the match, but not be left lying or be overtaken.
                (Outcome::Unknown, None) => {
                    self.overdue != Some(number)
                        && receipts.iter().all(|receipt| (receipt.label.1 as usize) < number)
                }
                (Outcome::Unknown, Some(receipt)) => {
                    // One who rejoins just before the end has no time to ask for outcomes.
                    let second = u64::from(machine.session.tick_rate());
                    let last = machine.stays().iter().skip(1).next_back();
                    let was_back_late = last.is_some_and(|it| it.end().since(it.start()) < second);
                    !machine.is_running() || was_back_late || !is_pure || receipt.player.is_none()
                }
                _ => false,
            };
            if !is_true {
                return Err(format!(
                    "it was told {outcome:?} of command {number}, which ran as {receipt:?}"
                ));
            }
        }
        Ok(())
    }

    /// A machine that was never out of the match loses no press.
    fn check_presses(&self, machine: &Machine<Probe>, plain: &Probe) -> Result<(), String> {
        let players = machine.session.local_players();
        let counted: u64 =
            players.iter().filter_map(|player| plain.presses.get(player.index())).sum();
        let is_founder = matches!(machine.stays(), [stay] if stay.start() == Tick::new(0))
            && machine.is_running();
        let has_come_late = |event: &Event| matches!(event, Event::Joined { player, tick, .. } if players.contains(*player) && tick.get() > 1);
        if is_founder && !machine.events.iter().any(has_come_late) && counted > self.presses {
            return Err(format!("{} presses were counted as {counted}", self.presses));
        }
        Ok(())
    }

    /// No reward is announced for a tick that the match went on without.
    fn check_rewards(&self, plain: &BTreeMap<Tick, Truth>) -> Result<(), String> {
        let is_void = |(tick, mark): &&(Tick, Mark)| {
            matches!(mark, Mark::Reward(_))
                && plain.get(tick).is_none_or(|it| !it.marks.contains(mark))
        };
        match self.stage.confirmed.iter().find(is_void) {
            Some((tick, mark)) => {
                Err(format!("it announced {mark:?} of tick {tick}, which never happened"))
            }
            None => Ok(()),
        }
    }

    fn check_effects(
        &self,
        machine: &Machine<Probe>,
        plain: &BTreeMap<Tick, Truth>,
        first_damage: Option<u64>,
    ) -> Result<(), String> {
        if machine.is_running() && !self.stage.is_settled() {
            return Err("some effects were neither confirmed nor cancelled".to_owned());
        }
        // A repair replaces the hashes that would say which ticks first ran in agreement. The host
        // may not have hashed a tick yet when it is damaged after it.
        let first_unsure = first_damage.filter(|_| machine.session.stats().repairs > 0);
        let ends = self.stay_starts.iter().skip(1).copied().chain([self.stage.confirmed.len()]);
        let is_mesh = machine.session.topology() == Topology::Mesh;
        let has_watched_last = machine.session.local_players().is_empty();
        let uncompared = last_repair_without_desync(&machine.events);
        let stays = machine.stays().iter().zip(&self.stay_starts).zip(ends);
        for (index, ((stay, &start), end)) in stays.enumerate() {
            let mut confirmed = self.stage.confirmed[start..end].to_vec();
            confirmed.sort();
            let is_cut_short = !machine.is_running() || index + 1 < machine.stays().len();
            // A repair tells a delayed spectator nothing of the effects that it has missed.
            let may_miss = self.was_repaired_as_spectator
                && (has_watched_last || index + 1 < machine.stays().len());
            let mut is_on_course = false;
            for record in stay.records() {
                let tick = &record.tick();
                let Some(Truth { record: true_record, hash, marks }) = plain.get(tick) else {
                    break;
                };
                // With the match's records, even a damaged guest must confirm the match's effects.
                is_on_course = stay.hash(*tick) == Some(*hash)
                    || is_on_course && record == true_record && first_damage.is_none();
                if !is_on_course || first_unsure.is_some_and(|first| tick.get() >= first) {
                    continue;
                }
                let from = confirmed.partition_point(|(at, _)| at < tick);
                let own: Vec<_> = confirmed[from..]
                    .iter()
                    .take_while(|(at, _)| at == tick)
                    .map(|(_, mark)| *mark)
                    .collect();
                // Effects wait for the host's hash, and a mesh's rewards for the others too, so
                // they may miss the end of a stay.
                let is_unrewarded = |mark: &&Mark| !matches!(mark, Mark::Reward(_));
                let rewards_wait = is_mesh
                    && confirmed[from..].iter().all(|(_, mark)| is_unrewarded(&mark))
                    && own.iter().eq(marks.iter().filter(is_unrewarded));
                let is_excused = is_cut_short && (from == confirmed.len() || rewards_wait)
                    || may_miss && own.is_empty();
                // A repair brings the host's last 256 other effects, and the host may be well ahead.
                let is_forgotten = || {
                    let replaced = plain.range(tick..).take_while(|(at, it)| {
                        stay.hash(**at) != Some(it.hash) || Some(**at) <= uncompared
                    });
                    replaced.map(|(_, it)| it.marks.len()).sum::<usize>() > 128
                        && own.iter().all(|mark| marks.contains(mark))
                        && marks.iter().all(|mark| is_unrewarded(&mark) || own.contains(mark))
                };
                if own != *marks && !is_excused && !is_forgotten() {
                    return Err(format!(
                        "it confirmed {own:?} on tick {tick}, and a plain loop {marks:?}"
                    ));
                }
            }
        }
        Ok(())
    }
}

/// A repair that the game has asked for may find a difference before any hash does. Nobody then knows
/// on which tick that began, so the repair replaces the effects of right ticks too.
fn last_repair_without_desync(events: &[Event]) -> Option<Tick> {
    let (mut is_desync, mut last) = (false, None);
    for event in events {
        match event {
            Event::Desync { .. } => is_desync = true,
            Event::Repaired { tick, differences, .. } => {
                let was_desync = std::mem::take(&mut is_desync);
                if !was_desync && !differences.is_empty() {
                    last = Some(*tick);
                }
            }
            _ => {}
        }
    }
    last
}
