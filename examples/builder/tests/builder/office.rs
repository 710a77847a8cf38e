//! A server and its editors, in virtual time.

use std::time::Duration;

use builder::{Cell, Edit, Editor, Map, Script};
use rollstep::transport::Conditions;
use rollstep::{CommandId, Event, Options, Outcome, Settings, Status};
use rollstep_sim::{MachineId, Simulation};

const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Office {
    pub(crate) sim: Simulation<Map>,
    pub(crate) desks: Vec<(MachineId, Editor)>,
    server: MachineId,
    start: Map,
    outcomes: Vec<(CommandId, Outcome)>,
}

impl Office {
    /// Two editors who are ready to edit, at a round trip of 120 ms. There is room for a third.
    pub(crate) fn open(start: Map, seed: u64, loss: f64) -> Self {
        let mut sim = Simulation::new(seed);
        sim.set_conditions(Conditions::new().delay(Duration::from_millis(60)).loss(loss));
        let settings = Settings::server(3).start_with(2);
        let server = sim.host(start.clone(), settings, Options::new().players(0)).unwrap();
        let mut office = Self { sim, desks: Vec::new(), server, start, outcomes: Vec::new() };
        office.add_editor();
        office.add_editor();
        office.run_until(|office| office.is_playing(0) && office.is_playing(1));
        office.run_for(1000);
        office
    }

    pub(crate) fn add_editor(&mut self) {
        let machine = self.sim.join(Map::default(), self.server, Options::new()).unwrap();
        self.desks.push((machine, Editor::default()));
    }

    pub(crate) fn status(&self, desk: usize) -> Status {
        self.sim[self.desks[desk].0].session.status()
    }

    pub(crate) fn is_playing(&self, desk: usize) -> bool {
        self.status(desk) == Status::Playing
    }

    pub(crate) fn map(&self, desk: usize) -> &Map {
        &self.sim[self.desks[desk].0].world
    }

    /// The cells that are built on, as the server has them.
    pub(crate) fn cells(&self) -> Vec<Cell> {
        self.sim[self.server].world.objects().map(|(cell, _)| cell).collect()
    }

    pub(crate) fn edit(&mut self, desk: usize, edit: Edit) -> CommandId {
        let (machine, editor) = &mut self.desks[desk];
        editor.edit(&mut self.sim[*machine].session, edit).unwrap()
    }

    pub(crate) fn undo(&mut self, desk: usize) -> Option<CommandId> {
        let (machine, editor) = &mut self.desks[desk];
        editor.undo(&mut self.sim[*machine].session).unwrap()
    }

    pub(crate) fn redo(&mut self, desk: usize) -> Option<CommandId> {
        let (machine, editor) = &mut self.desks[desk];
        editor.redo(&mut self.sim[*machine].session).unwrap()
    }

    pub(crate) fn act(&mut self, desk: usize, script: &mut Script) {
        let (machine, editor) = &mut self.desks[desk];
        let machine = &mut self.sim[*machine];
        script.act(editor, &mut machine.session, &machine.world).unwrap();
    }

    pub(crate) fn run_for(&mut self, millis: u64) {
        let deadline = self.sim.now() + Duration::from_millis(millis);
        while self.step(deadline) {}
    }

    /// Runs until every command has its outcome, and everybody has seen it.
    pub(crate) fn settle(&mut self) {
        self.run_until(|office| office.desks.iter().all(|(_, editor)| editor.is_settled()));
        self.run_for(200);
    }

    /// Why a command was rejected, or `None` if it was applied.
    pub(crate) fn rejection(&mut self, command: CommandId) -> Option<String> {
        self.settle();
        match self.outcomes.iter().find(|(id, _)| *id == command) {
            Some((_, Outcome::Applied { .. })) => None,
            Some((_, Outcome::Rejected { reason, .. })) => Some(reason.clone()),
            other => panic!("the outcome is {other:?}"),
        }
    }

    /// Ends the match, and checks that everybody agreed on every tick.
    pub(crate) fn close(mut self) {
        self.sim[self.server].session.end().unwrap();
        assert!(self.sim.run_to_end(PATIENCE));
        for desk in 0..self.desks.len() {
            assert!(*self.map(desk) == self.sim[self.server].world, "editor {desk} differs");
        }
        self.sim.check(self.start).unwrap();
    }

    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let deadline = self.sim.now() + PATIENCE;
        while !is_done(self) {
            assert!(self.step(deadline), "still waiting after {PATIENCE:?}");
        }
    }

    fn step(&mut self, deadline: Duration) -> bool {
        let Some(machine) = self.sim.step(deadline) else { return false };
        let effects: Vec<_> = self.sim[machine].session.effects().collect();
        let events = std::mem::take(&mut self.sim[machine].events);
        if let Some((_, editor)) = self.desks.iter_mut().find(|(id, _)| *id == machine) {
            editor.hear(self.sim.now(), &effects, &events);
        }
        for event in events {
            if let Event::Command { id, outcome, .. } = event {
                self.outcomes.push((id, outcome));
            }
        }
        true
    }
}
