//! Everything that can happen, once and twice, at every moment of a match, in all four netcodes.
//!
//! Whatever the cell says, those who are left keep their slots and end in agreement.

mod happening;
mod scene;

use rollstep::Topology;

use self::happening::Happening::{self, *};
use self::scene::{Moment, Scene};
use crate::setup::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Expected {
    /// It has its effect, now or as soon as the match allows.
    Yes,
    /// It is accepted, and changes nothing.
    Nil,
    /// The call returns an error, and changes nothing.
    No,
    /// Nobody plays on, and everybody is told why.
    End,
}
use Expected::*;

#[rustfmt::skip]
const TABLE: [(Happening, [Expected; 8]); 22] = [
    //                Lobby Loading Playing Paused Electing Ending Results Rematch
    (Join,           [Yes,  Yes,    Yes,    Yes,   Yes,     Yes,   Yes,    Yes]),
    (Spectate,       [Yes,  Yes,    Yes,    Yes,   Yes,     Yes,   Yes,    Yes]),
    (GuestRestarts,  [Yes,  Yes,    Yes,    Yes,   Yes,     Yes,   Yes,    Yes]),
    (HostRestarts,   [End,  End,    Yes,    Yes,   Yes,     Yes,   End,    End]),
    (SecondCopy,     [Yes,  Yes,    Yes,    Yes,   Yes,     Yes,   Yes,    Yes]),
    (ShortOutage,    [Nil,  Nil,    Nil,    Nil,   Nil,     Nil,   Nil,    Nil]),
    (Rejoin,         [Yes,  Yes,    Yes,    Yes,   Yes,     Yes,   Yes,    Yes]),
    (Press,          [No,   Nil,    Yes,    Nil,   Yes,     Nil,   Nil,    Nil]),
    (Command,        [No,   Yes,    Yes,    Yes,   Yes,     Nil,   No,     No ]),
    (HostCommand,    [No,   Yes,    Yes,    Yes,   Yes,     Nil,   No,     No ]),
    (CommandAndLeave,[No,   Yes,    Yes,    Nil,   Yes,     Nil,   No,     No ]),
    (Start,          [Yes,  No,     No,     No,    No,      No,    No,     Nil]),
    (Pause,          [No,   Yes,    Yes,    Nil,   Yes,     Nil,   No,     No ]),
    (Resume,         [No,   Nil,    Nil,    Yes,   Nil,     Nil,   No,     No ]),
    (Finish,         [No,   Yes,    Yes,    Yes,   Yes,     Nil,   No,     No ]),
    (Rematch,        [No,   No,     No,     No,    No,      No,    Yes,    No ]),
    (Kick,           [Yes,  Yes,    Yes,    Yes,   Yes,     Yes,   Yes,    Yes]),
    (GuestLeaves,    [Yes,  Yes,    Yes,    Yes,   Yes,     Yes,   Yes,    Yes]),
    (HostLeaves,     [End,  End,    Yes,    Yes,   Yes,     Yes,   End,    End]),
    (Close,          [End,  End,    End,    End,   End,     End,   End,    End]),
    (Switch,         [Yes,  Yes,    Yes,    Yes,   Yes,     Yes,   Yes,    Yes]),
    (RequestRepair,  [Yes,  Yes,    Yes,    Yes,   Yes,     Yes,   Yes,    Yes]),
];

fn play_column(moment: Moment) {
    let mut wrong = Vec::new();
    for (topology, mode) in NETCODES {
        let mut undisturbed = Scene::new(topology, mode, moment);
        assert!(undisturbed.carry_on());
        for (happening, row) in TABLE {
            // A server's match ends with its server.
            let is_fatal =
                topology == Topology::Server && matches!(happening, HostRestarts | HostLeaves);
            let expected = if is_fatal { End } else { row[moment as usize] };
            for times in [1, 2] {
                let cell = format!("{happening:?} {times} times in {topology:?} {mode:?}");
                println!("{cell}");
                let found =
                    play(Scene::new(topology, mode, moment), happening, times, &undisturbed);
                if found != expected {
                    wrong.push(format!("{cell}: {found:?}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{moment:?}: {wrong:#?}");
}

fn play(mut scene: Scene, happening: Happening, times: usize, undisturbed: &Scene) -> Expected {
    let is_accepted = happening.inflict(&mut scene, times).is_ok();
    if !scene.carry_on() {
        return End;
    }
    let has_effect = happening.has_effect(&scene, times, undisturbed);
    scene.finish();
    match (is_accepted, has_effect) {
        (true, true) => Yes,
        (true, false) => Nil,
        (false, false) => No,
        (false, true) => panic!("a call that was refused had its effect"),
    }
}

#[test]
fn in_the_lobby() {
    play_column(Moment::Lobby);
}

#[test]
fn while_loading() {
    play_column(Moment::Loading);
}

#[test]
fn in_play() {
    play_column(Moment::Playing);
}

#[test]
fn in_a_pause() {
    play_column(Moment::Paused);
}

#[test]
fn in_an_election() {
    play_column(Moment::Electing);
}

#[test]
fn while_the_match_ends() {
    play_column(Moment::Ending);
}

#[test]
fn at_the_results() {
    play_column(Moment::Results);
}

#[test]
fn as_a_rematch_begins() {
    play_column(Moment::Rematch);
}
