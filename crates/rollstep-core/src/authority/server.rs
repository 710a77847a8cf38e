//! A server seals each tick with whatever input it has, and never reopens it.

use std::collections::VecDeque;

use super::input_frames::{missing_seats, permitted};
use super::rewind::next_limit;
use crate::context::Context;
use crate::game::world::World;
use crate::limits::{COMMANDS_IN_FLIGHT, COMMANDS_PER_TICK};
use crate::record::Seat;
use crate::wire::{Change, Entry, InputBytes, Op};
use crate::{Player, Tick};

struct Lane {
    player: Player,
    /// As its machine sent it, which is what the next input frame's changes apply to.
    sent: InputBytes,
    /// All that has arrived for the open tick, late input included.
    merged: Option<InputBytes>,
    /// The last input in a record, or the guess that has come of it over `age` ticks.
    guess: InputBytes,
    age: u64,
}

/// One seat's input frames on their way into records.
struct Intake {
    seat: Seat,
    next_input: Tick,
    lanes: Vec<Lane>,
    commands: VecDeque<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct Sealer {
    /// In the order of the roster's active seats.
    intakes: Vec<Intake>,
    entries: Vec<u8>,
}

impl Sealer {
    /// Seals the next tick, once the host's own input frame says that it is due.
    pub(super) fn seal(&mut self, cx: &mut Context, world: &dyn World) -> bool {
        let tick = cx.head() + 1;
        let waits =
            cx.settings.wait_for_all && missing_seats(cx).any(|seat| !cx.is_gone(seat.peer));
        if cx.input_frames.end() <= tick || waits || cx.log.head().is_last() {
            return false;
        }
        self.follow_roster(cx);
        self.entries.clear();
        // Host ops come last, so that a leaver's last commands still count.
        let mut host_ops = Vec::new();
        for intake in &mut self.intakes {
            intake.read_input_frames(cx, world, tick, &mut host_ops);
            intake.write(cx, world, tick, &mut self.entries);
        }
        self.entries.extend(host_ops);
        cx.log.append(&self.entries)
    }

    fn follow_roster(&mut self, cx: &Context) {
        let roster = cx.roster();
        let mut known = 0;
        for seat in roster.active() {
            while self
                .intakes
                .get(known)
                .is_some_and(|intake| intake.seat.tenure() != seat.tenure())
            {
                self.intakes.remove(known);
            }
            if known == self.intakes.len() {
                let idle = roster.idle_input;
                let lane = |player| Lane { player, sent: idle, merged: None, guess: idle, age: 0 };
                self.intakes.push(Intake {
                    seat: *seat,
                    next_input: seat.first_input,
                    lanes: seat.players.iter().map(lane).collect(),
                    commands: VecDeque::new(),
                });
            }
            known += 1;
        }
        self.intakes.truncate(known);
    }
}

impl Lane {
    /// Guesses as a predicting client does, so that its predictions come true.
    fn next_input(&mut self, world: &dyn World) -> InputBytes {
        let Some(merged) = self.merged.take() else {
            self.age += 1;
            let guess = world.guess_faded(self.player, &mut self.guess, self.age);
            return world.validate(self.player, &guess);
        };
        (self.guess, self.age) = (world.validate(self.player, &merged), 0);
        self.guess
    }
}

impl Intake {
    /// Takes in the input frames up to `tick`: that tick's own, and any that missed theirs.
    fn read_input_frames(
        &mut self,
        cx: &mut Context,
        world: &dyn World,
        tick: Tick,
        host_ops: &mut Vec<u8>,
    ) {
        let Self { seat, lanes, commands, next_input } = self;
        let Some(input_frames) = cx.input_frames_of(seat.peer) else { return };
        let (bots, mut refused, mut late) = (cx.roster().bots_of(seat), 0, 0);
        while *next_input <= tick
            && let Some(input_frame) = input_frames.get(*next_input)
        {
            refused +=
                permitted(
                    input_frame,
                    seat,
                    bots,
                    seat.peer == cx.me,
                    |entry, bytes| match entry {
                        // The host's own input frame is never late, so there is nothing to merge or guess.
                        Entry::Input(player, _) if bots.contains(player) => host_ops.extend(bytes),
                        Entry::Input(player, change) => {
                            let lane = lanes.iter_mut().find(|lane| lane.player == player);
                            lane.into_iter().for_each(|lane| change.apply(&mut lane.sent));
                        }
                        Entry::Op(Op::Command { .. }) if commands.len() >= COMMANDS_IN_FLIGHT => {}
                        Entry::Op(Op::Command { .. }) => commands.push_back(bytes.to_vec()),
                        Entry::Op(_) => host_ops.extend(bytes),
                    },
                );
            for Lane { player, sent, merged, .. } in lanes.iter_mut() {
                *merged = Some(merged.map_or(*sent, |older| world.merge(*player, &older, sent)));
            }
            late += u64::from(*next_input < tick);
            *next_input = *next_input + 1;
        }
        cx.stats.refused += refused;
        cx.stats.late_inputs += late;
        if let Some(input_frames) =
            cx.peers.get_mut(seat.peer).and_then(|peer| peer.input_frames.as_mut())
        {
            input_frames.feed.drop_before(*next_input);
        }
    }

    fn write(&mut self, cx: &Context, world: &dyn World, tick: Tick, out: &mut Vec<u8>) {
        for lane in self.lanes.iter_mut().filter(|_| tick >= self.seat.first_input) {
            let input = lane.next_input(world);
            Change::write(lane.player, cx.log.head().input(lane.player), &input, out);
        }
        if cx.roster().max_rewind > 0 {
            self.write_rewind_limits(cx, out);
        }
        let count = self.commands.len().min(COMMANDS_PER_TICK);
        self.commands.drain(..count).for_each(|command| out.extend(command));
    }

    fn write_rewind_limits(&self, cx: &Context, out: &mut Vec<u8>) {
        let Some(peer) = cx.peers.get(self.seat.peer) else { return };
        for player in self.seat.players {
            let old = cx.log.head().inputs[player.index()].rewind_limit;
            let ticks = next_limit(cx, peer, old);
            if ticks != old {
                Op::RewindLimit { player, ticks }.write(out);
            }
        }
    }
}
