//! Three engines on a perfect network, whose datagrams can be rewritten on the way.

use std::collections::BTreeSet;
use std::ops::Index;
use std::time::Duration;

use rollstep_determinism::Paged;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::context::Context;
use crate::limits::MAX_DATAGRAM;
use crate::link::message::Message;
use crate::wire::datagram::{Datagram, Feedback, STAMP_RANGE};
use crate::wire::view::ViewAck;
use crate::wire::{Reader, Run};
use crate::{
    Commands, Config, Effects, Engine, Entities, Error, Event, Game, Message as Received, Messages,
    Network, PeerId, Players, Profiles, Settings, Status, Step, Tick, View,
};

/// The machines, which are also their players' slots and their seats.
pub(super) const HOST: usize = 0;
pub(super) const FRIEND: usize = 1;
pub(super) const LIAR: usize = 2;

/// Updates, ticks and trips over the network all take one frame.
pub(super) const SECOND: usize = 20;
const FRAME: Duration = Duration::from_millis(1000 / SECOND as u64);

const HONEST_INPUT: u8 = 1;
pub(super) const MESSAGE_RATE: u32 = 4000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tally {
    pub(super) digest: u64,
    /// Commands, inputs, bots and profiles in an honest player's or the host's name that they never sent.
    pub(super) forgeries: u64,
    pub(super) commands: u64,
    ballast: ByteBuf,
    /// The latest digests.
    pages: Paged<u64>,
    /// No view has it.
    pub(super) secret: u64,
}

/// A command that can be as large and as deep as its sender likes. Honest players send a leaf.
#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    Leaf(ByteBuf),
    Nested(Box<Order>),
    Many(Vec<Order>),
}

impl Game for Tally {
    type Input = u8;

    fn step(&mut self, step: &mut Step<Self>) {
        for (player, &input) in step.inputs() {
            self.digest = rollstep_determinism::hash(&(self.digest, player, input));
            self.forgeries += u64::from(player.index() != LIAR && input > HONEST_INPUT);
            self.forgeries += u64::from(step.is_bot(player) || step.profile(player).is_some());
        }
        for command in step.commands() {
            self.commands = self.commands.wrapping_add(1);
            self.forgeries += u64::from(command.player.is_none_or(|it| it.index() == HOST));
        }
        self.pages
            .get_mut(step.tick().get() as usize % 16)
            .into_iter()
            .for_each(|it| *it = self.digest);
        self.secret = self.secret.wrapping_mul(self.digest | 1);
        step.emit(self.secret);
        step.emit_to(step.players(), step.tick().get());
    }

    fn view(&self, _: Players, out: &mut View<Self>) {
        out.predicted(Self { secret: 0, ..self.clone() });
        for id in (0..20).filter(|id| self.digest >> id & 3 > 0) {
            out.entity(&id, &vec![self.digest.to_string(); usize::from(id % 3)]);
        }
    }
}

impl Effects for Tally {
    type Effect = u64;
}

impl Entities for Tally {
    type EntityId = u8;
    type Entity = Vec<String>;
}

impl Commands for Tally {
    type Command = Order;
}

impl Profiles for Tally {
    type Profile = ();
}

impl Messages for Tally {
    type Message = u8;
}

/// What a machine says in its status datagrams to one other, in place of the truth.
#[derive(Clone, Default)]
pub(super) struct Slant {
    pub(super) head: Option<Tick>,
    pub(super) inputs_needed: Option<Tick>,
    pub(super) clock: Option<f64>,
    /// The bits of its chain of hashes that are wrong.
    pub(super) chain_flips: u32,
    pub(super) feedback: Option<Feedback>,
    pub(super) view_ack: Option<ViewAck>,
    /// The milliseconds by which its round trip seems longer.
    pub(super) echo_lag: u16,
    /// Its input frames and records are left out.
    pub(super) withholds: bool,
    /// Every one of its input frames is this one.
    pub(super) input_frame: Option<Vec<u8>>,
}

impl Slant {
    fn apply(&self, datagram: Vec<u8>) -> Vec<u8> {
        let Some(Datagram::Status { mut timing, progress: Some(mut progress), segment }) =
            Datagram::read(&datagram)
        else {
            return datagram;
        };
        let (mut input_frames, mut out) = (Vec::new(), Vec::new());
        if let Some((run, input_frame)) = progress.input_frames.zip(self.input_frame.as_deref()) {
            Run::write(run.items_from(run.first).map(|_| input_frame), &mut input_frames);
            progress.input_frames = Run::read(run.first, &mut Reader(&input_frames));
        }
        if self.withholds {
            (progress.input_frames, progress.records) = (None, None);
        }
        timing.feedback = self.feedback.or(timing.feedback);
        let shift = STAMP_RANGE - self.echo_lag % STAMP_RANGE;
        timing.echo = timing.echo.map(|echo| (echo + shift) % STAMP_RANGE);
        progress.head = self.head.unwrap_or(progress.head);
        progress.inputs_needed = self.inputs_needed.unwrap_or(progress.inputs_needed);
        progress.view_ack = self.view_ack.or(progress.view_ack);
        progress.clock = self.clock.or(progress.clock);
        progress.hash = progress.hash.map(|(tick, chain)| (tick, chain ^ self.chain_flips));
        Datagram::write_status(timing, Some(&progress), &mut out);
        [&out, segment].concat()
    }
}

pub(super) struct Machine {
    pub(super) engine: Engine<Tally>,
    pub(super) world: Tally,
    pub(super) events: Vec<Event>,
    pub(super) messages: Vec<Received<u8>>,
    pub(super) error: Option<Error>,
    pub(super) slants: [Slant; 3],
    /// It acknowledges messages, and acts on none.
    pub(super) is_deaf: bool,
    pub(super) is_crashed: bool,
}

pub(super) fn id(machine: usize) -> PeerId {
    [machine as u8 + 1; 16].into()
}

fn machine(peer: PeerId) -> Option<usize> {
    (0..3).find(|&machine| id(machine) == peer)
}

enum Happening {
    Datagram(Vec<u8>),
    Dial,
    Close,
}

#[derive(Default)]
struct Wires {
    /// The machine that is being updated.
    me: usize,
    links: BTreeSet<(usize, usize)>,
    under_way: Vec<(usize, usize, Happening)>,
    /// A digest of all that the host has sent the liar.
    told_liar: u64,
}

impl Network for Wires {
    fn send(&mut self, to: PeerId, datagram: &[u8]) {
        assert!(datagram.len() <= MAX_DATAGRAM);
        if (self.me, to) == (HOST, id(LIAR)) {
            self.told_liar = rollstep_determinism::hash(&(self.told_liar, datagram));
        }
        let happening = Happening::Datagram(datagram.to_vec());
        self.under_way.extend(machine(to).map(|to| (self.me, to, happening)));
    }

    fn contact(&self, peer: PeerId) -> Option<Vec<u8>> {
        machine(peer).filter(|&it| self.links.contains(&(self.me, it))).map(|it| vec![it as u8])
    }

    fn dial(&mut self, contact: &[u8]) {
        if let [to @ 0..3] = *contact {
            self.under_way.push((self.me, to.into(), Happening::Dial));
        }
    }

    fn expect(&mut self, _: &[u8]) {}

    fn close(&mut self, peer: PeerId) {
        self.under_way.extend(machine(peer).map(|to| (self.me, to, Happening::Close)));
    }

    fn set_relay(&mut self, _: PeerId) {}
}

pub(super) struct Table {
    pub(super) machines: [Machine; 3],
    pub(super) now: Duration,
    wires: Wires,
}

impl Table {
    /// The guests have just dialled. The world holds `ballast` bytes that don't compress.
    pub(super) fn new(settings: Settings, ballast: usize) -> Self {
        let settings = settings.tick_rate(SECOND as u32).timeout(Duration::from_secs(1));
        let settings = settings.message_budget(MESSAGE_RATE);
        let mut rng = rollstep_determinism::Rng::new(1);
        let ballast = ByteBuf::from(Vec::from_iter((0..ballast).map(|_| rng.next_u32() as u8)));
        let config = Config { max_state_bytes: 4 << 20, ..Config::default() };
        let machines = std::array::from_fn(|index| Machine {
            engine: match index {
                HOST => Engine::host(id(index), settings.clone(), config.clone()).unwrap(),
                _ => Engine::join(id(index), config.clone()).unwrap(),
            },
            world: Tally {
                ballast: ballast.clone(),
                pages: Paged::filled(0, 16),
                ..Tally::default()
            },
            events: Vec::new(),
            messages: Vec::new(),
            error: None,
            slants: Default::default(),
            is_deaf: false,
            is_crashed: false,
        });
        let under_way = vec![(FRIEND, HOST, Happening::Dial), (LIAR, HOST, Happening::Dial)];
        Self { machines, now: Duration::ZERO, wires: Wires { under_way, ..Wires::default() } }
    }

    pub(super) fn playing(settings: Settings, ballast: usize) -> Self {
        let mut table = Self::new(settings, ballast);
        let plays = |machine: &Machine| machine.engine.confirmed_tick().get() > 2;
        table.run_until(30 * SECOND, |table| table.machines.iter().all(plays));
        table
    }

    pub(super) fn cx(&mut self, machine: usize) -> &mut Context {
        self.machines[machine].engine.cx_mut()
    }

    pub(super) fn told_liar(&self) -> u64 {
        self.wires.told_liar
    }

    pub(super) fn send(&mut self, from: usize, to: usize, message: impl Into<Message>) {
        self.cx(from).send(id(to), message);
    }

    /// Hands a datagram over at once, as it is.
    pub(super) fn inject(&mut self, from: usize, to: usize, datagram: &[u8]) {
        self.machines[to].engine.receive(self.now, id(from), datagram);
    }

    pub(super) fn run(&mut self, frames: usize) {
        for _ in 0..frames {
            self.now += FRAME;
            for (from, to, happening) in std::mem::take(&mut self.wires.under_way) {
                self.deliver(from, to, happening);
            }
            (0..3).for_each(|index| self.update(index));
        }
    }

    #[track_caller]
    pub(super) fn run_until(&mut self, most_frames: usize, is_done: impl Fn(&Self) -> bool) {
        for _ in 0..most_frames {
            if is_done(self) {
                return;
            }
            self.run(1);
        }
        let describe = |it: &Machine| {
            let events = &it.events[it.events.len().saturating_sub(8)..];
            format!("\n{:?} {} {:?} {events:?}", it.engine.status(), it.engine.tick(), it.error)
        };
        panic!("waited in vain:{}", self.machines.iter().map(describe).collect::<String>());
    }

    /// Ends the match. The host and the friend must never have left it, and hold the same world.
    #[track_caller]
    pub(super) fn end_in_agreement(&mut self) {
        assert_eq!(self.machines[HOST].engine.end(), Ok(()), "{:?}", self[HOST].error);
        let has_ended = |machine: &Machine| machine.engine.status() == Status::Ended;
        self.run_until(20 * SECOND, |table| table.machines[..LIAR].iter().all(has_ended));
        let secret = if self[HOST].engine.has_views() { 0 } else { self[HOST].world.secret };
        assert!(Tally { secret, ..self[HOST].world.clone() } == self[FRIEND].world);
        assert!(!self.has_left(HOST) && !self.has_left(FRIEND), "{:?}", self[HOST].events);
    }

    pub(super) fn has_left(&self, who: usize) -> bool {
        let is_it =
            |event: &Event| matches!(event, Event::Left { player, .. } if player.index() == who);
        self[HOST].events.iter().any(is_it)
    }

    fn deliver(&mut self, from: usize, to: usize, happening: Happening) {
        let links = &mut self.wires.links;
        match happening {
            Happening::Dial if from != to && !links.contains(&(from, to)) => {
                links.extend([(from, to), (to, from)]);
                self.machines[from].engine.connected(self.now, id(to), true);
                self.machines[to].engine.connected(self.now, id(from), false);
            }
            Happening::Close if links.remove(&(from, to)) && links.remove(&(to, from)) => {
                self.machines[to].engine.disconnected(id(from));
            }
            Happening::Datagram(datagram) if links.contains(&(from, to)) => {
                self.inject(from, to, &self[from].slants[to].apply(datagram));
            }
            _ => {}
        }
    }

    fn update(&mut self, index: usize) {
        let Machine { engine, world, events, messages, error, is_deaf, is_crashed, .. } =
            &mut self.machines[index];
        if *is_crashed {
            return;
        }
        for peer in engine.cx_mut().peers.iter_mut().filter(|_| *is_deaf) {
            while peer.link.stream.pop().is_some() {}
        }
        for player in engine.local_players() {
            let _ = engine.set_input(player, &HONEST_INPUT);
        }
        self.wires.me = index;
        *error = engine.update(self.now, world, &mut (), &mut self.wires).err();
        engine.discard_effects();
        engine.entity_events();
        messages.extend(std::iter::from_fn(|| engine.next_message()));
        events.extend(std::iter::from_fn(|| engine.next_event()));
    }
}

impl Index<usize> for Table {
    type Output = Machine;

    fn index(&self, machine: usize) -> &Machine {
        &self.machines[machine]
    }
}
