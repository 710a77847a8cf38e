//! A slice of the fault simulator's seeds.

use rollstep_sim::FaultSummary;
use rollstep_tests::{run_seed, run_view_seed};

fn run(seeds: std::ops::Range<u64>, run_seed: fn(u64) -> Result<FaultSummary, String>) {
    let total = seeds.end - seeds.start;
    let run = |seed| run_seed(seed).unwrap_or_else(|failure| panic!("{failure}"));
    let survivors = seeds.map(run).filter(|summary| summary.matches > 0).count() as u64;
    assert!(survivors > total / 2, "most matches should get as far as their final checks");
}

#[test]
fn the_first_seeds_pass() {
    run(0..100, run_seed);
}

#[test]
#[ignore = "takes a minute"]
fn the_next_seeds_pass() {
    run(100..1000, run_seed);
}

#[test]
fn the_first_seeds_with_views_pass() {
    run(0..100, run_view_seed);
}

/// Each of these found a fault in elections, endings, restarts, pacing, finding the host, or the checks.
#[test]
fn seeds_that_once_failed_pass() {
    let seeds = [
        408, 695, 857, 862, 1216, 1309, 2127, 2158, 2259, 2351, 2871, 3068, 3360, 3798, 7987,
        10433, 12528, 12942, 15086, 17457, 19460, 41496, 43072, 53316, 58050, 58244, 58370, 61026,
        69029, 83491, 85084, 89348, 93160, 94065, 94136, 99473, 6883, 7932, 11812, 23086, 31646,
        36549, 45753, 200372, 217834, 227528, 230960, 259622, 265143, 271032, 405714, 406673,
        420440, 608333, 658892, 710481, 7731000499, 7731001034, 7731009317, 8812008098, 4627,
        17585, 27075, 29388, 37232, 38378, 43461, 57502, 132187, 794541, 813051, 3011693, 3193143,
        3234299, 3728497, 3885907, 4269380, 4449864, 4610227, 5349117, 5450598, 5814123, 5817993,
        5821520, 5823601, 9002849, 9003898, 6011300, 30001937, 30005444, 30036235, 30055547,
        30067046, 30110318, 41015405, 41031494, 43004276, 43035129, 43041405, 43047909, 43069101,
    ];
    for seed in seeds {
        run_seed(seed).unwrap_or_else(|failure| panic!("{failure}"));
    }
}

/// In each of these, the server or a client is lost around the last view.
#[test]
fn seeds_with_views_that_once_failed_pass() {
    for seed in [100545, 101461, 101478, 106704, 107628, 30090169] {
        run_view_seed(seed).unwrap_or_else(|failure| panic!("{failure}"));
    }
}
