//! A game that was written for ggrs, with what it gains on Rollstep.

use std::time::Duration;

use ggrs::{Config, GgrsRequest, InputStatus, PredictDefault};
use rollstep::determinism::{decode, encode};
use rollstep::transport::Offline;
use rollstep::{Event, Game, Mode, Options, Player, Save, Session, Settings};
use rollstep_ggrs::{Adapter, Handler, Snapshot};
use serde::{Deserialize, Serialize};

use crate::support::{Participant, RollstepMatch};

#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    frame: i32,
    scores: [u32; 3],
    frames_away: [u32; 3],
}

struct Types;

impl Config for Types {
    type Input = u8;
    type InputPredictor = PredictDefault;
    type State = State;
    type Address = ();
}

#[derive(Default)]
struct Tally {
    state: State,
    /// Added to the first score on frame 100, on this machine alone.
    error: u32,
    keeps_state_to_itself: bool,
    guesses: Vec<u8>,
}

impl Handler for Tally {
    type Config = Types;

    fn handle_requests(&mut self, requests: Vec<GgrsRequest<Types>>) {
        for request in requests {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    assert_eq!(self.state.frame, frame);
                    cell.save(
                        frame,
                        (!self.keeps_state_to_itself).then(|| self.state.clone()),
                        None,
                    );
                }
                GgrsRequest::LoadGameState { cell, frame } => {
                    self.state = cell.load().unwrap();
                    assert_eq!(self.state.frame, frame);
                }
                GgrsRequest::AdvanceFrame { inputs } => self.advance(&inputs),
            }
        }
    }

    fn merge_inputs(&self, older: u8, newer: u8) -> u8 {
        older.max(newer)
    }
}

impl Tally {
    fn advance(&mut self, inputs: &[(u8, InputStatus)]) {
        let State { frame, scores, frames_away } = &mut self.state;
        *frame += 1;
        for handle in 0..3 {
            let (input, status) = inputs[handle];
            scores[handle] += u32::from(input);
            frames_away[handle] += u32::from(status == InputStatus::Disconnected);
            self.guesses.extend((status == InputStatus::Predicted).then_some(input));
        }
        if *frame == 100 {
            scores[0] += self.error;
        }
    }
}

fn game(tally: Tally) -> Adapter<Tally> {
    Adapter::new(tally, 3)
}

fn input(player: Player, tick: u64) -> u8 {
    (1 + tick / 10 % 5) as u8 + u8::from(player)
}

fn assert_agreement(participants: &[Participant<Adapter<Tally>>], tick: u64) {
    let hashes: Vec<_> = participants.iter().map(|one| one.hashes.0[&tick]).collect();
    assert!(hashes.iter().all(|hash| *hash == hashes[0]), "{hashes:?}");
}

#[test]
fn it_plays_all_four_netcodes() {
    for topology in [Settings::mesh(3), Settings::server(3)] {
        for mode in [Mode::Predict, Mode::Lockstep] {
            let settings = topology.clone().mode(mode);
            let mut played = RollstepMatch::host(game(Tally::default()), settings, Options::new());
            (0..2).for_each(|_| played.join(game(Tally::default())));
            played.link.set_loss(0.02);
            played.play(400, input);
            assert_agreement(&played.participants, 200);
            let guest = played.participants[1].world.handler();
            assert!(guest.state.scores.iter().all(|score| *score > 200));
            assert_eq!(guest.guesses.is_empty(), mode == Mode::Lockstep);
            assert!(guest.guesses.iter().all(|guess| *guess == 0), "its own predictor guesses");
        }
    }
}

#[test]
fn a_player_joins_a_dedicated_server_late() {
    let (settings, options) = (Settings::server(3).start_with(1), Options::new().players(0));
    let mut played = RollstepMatch::host(game(Tally::default()), settings, options);
    played.join(game(Tally::default()));
    played.play(200, input);
    played.join(game(Tally::default()));
    played.play(300, input);
    assert_agreement(&played.participants, 400);

    let Participant { session, world, .. } = &mut played.participants[2];
    let State { frame, scores, frames_away } = session.confirmed(world).state().unwrap();
    assert!(scores[1] > 0);
    assert!((100..300).contains(&frames_away[1]), "{frames_away:?}");
    assert_eq!([frames_away[0], frames_away[2]], [0, frame as u32]);
}

#[test]
fn a_desync_is_repaired_and_its_field_is_named() {
    let settings = Settings::mesh(3).start_with(2);
    let mut played = RollstepMatch::host(game(Tally::default()), settings, Options::new());
    played.join(game(Tally { error: 7, ..Tally::default() }));
    played.play(400, input);
    assert_agreement(&played.participants, 300);
    let fields = played.participants[1].events.iter().find_map(|event| match event {
        Event::Repaired { differences, .. } => Some(differences[0].to_string()),
        _ => None,
    });
    assert!(fields.as_ref().unwrap().starts_with("state.scores[0]: "), "{fields:?}");
}

#[test]
fn games_for_different_numbers_of_players_do_not_meet() {
    assert_eq!(game(Tally::default()).identity(), "Tally for 3 players");
}

#[test]
fn a_handler_that_saves_no_state_is_told_so() {
    let secretive = game(Tally { keeps_state_to_itself: true, ..Tally::default() });
    let error = encode(&secretive.save()).unwrap_err().to_string();
    assert!(error.contains("must put its state into the cell"), "{error}");
}

#[test]
fn a_snapshot_of_a_negative_frame_is_refused() {
    let read = |frame: i32| decode::<Snapshot<u8>>(&encode(&(frame, 5_u8)).unwrap());
    assert_eq!(read(0).unwrap().state(), Some(5));
    assert!(read(-1).is_err());
}

#[test]
fn a_press_in_one_of_several_frames_of_a_tick_is_kept() {
    let mut session = Session::host(Offline, Settings::mesh(1)).unwrap();
    let mut world = game(Tally::default());
    for frame in 0..400 {
        for me in session.local_players() {
            session.set_input(me, u8::from(frame % 21 == 20)).unwrap();
        }
        session.update_at(Duration::from_millis(4 * frame), &mut world, ()).unwrap();
    }
    session.update_at(Duration::from_millis(1650), &mut world, ()).unwrap();
    assert_eq!(world.handler().state.scores[0], 400 / 21);
}
