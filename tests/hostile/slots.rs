//! A slot belongs to an identity, and to nothing that another player could know.

use std::time::Duration;

use rollstep::{Error, Key, Options, Refusal, Settings, Status};
use rollstep_sim::Simulation;
use rollstep_tests::Probe;

#[test]
fn the_same_key_and_ticket_take_over_nobodys_slot() {
    let options = Options::new().key("a".repeat(64).parse::<Key>().unwrap()).ticket("victim");
    let seconds = Duration::from_secs;
    for settings in [Settings::mesh(2), Settings::server(2)] {
        let mut sim = Simulation::new(1);
        let host = sim.host(Probe::default(), settings, options.clone()).unwrap();
        let victim = sim.join(Probe::default(), host, options.clone()).unwrap();
        sim.run_for(seconds(1));
        let slot = sim[victim].session.local_players();

        // While the victim plays, while it is silent, and while its slot is only reserved.
        for silence in [0, 1, 8] {
            if silence > 0 {
                sim.partition(&[victim]);
                sim.run_for(seconds(silence));
            }
            let thief = sim.join(Probe::default(), host, options.clone()).unwrap();
            sim.run_for(seconds(1));
            assert_eq!(sim[thief].error, Some(Error::Refused(Refusal::Full)));
        }
        assert_eq!(sim[host].session.players().len(), 1);

        sim.heal();
        sim.run_for(seconds(3));
        assert_eq!(sim[victim].session.status(), Status::Playing);
        assert_eq!(sim[victim].session.local_players(), slot);
    }
}
