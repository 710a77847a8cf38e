//! Hits, deaths and the host's loot, on a bad link.

use arena_rules::{Arena, DropLoot, Happening, World};
use rollstep::determinism::Rng;
use rollstep::{EffectEvent, Status, Tick};

use crate::matches::{SECOND, bot_match, netcodes, round_trip};

#[test]
fn everybody_confirms_the_effects_of_a_plain_loop() {
    for (netcode, settings) in netcodes() {
        let world = World::new(1, 40);
        let settings = settings.last_tick(Tick::new(1_200));
        let (mut sim, host, _) = bot_match::<()>(world.clone(), settings, 1);
        sim.set_conditions(round_trip(150).loss(0.1));
        let (mut confirmed, mut open) = ([Vec::new(), Vec::new()], [0; 2]);
        let mut secret_dice = Rng::new(5);
        while sim.running().any(|machine| machine.session.status() != Status::Ended) {
            let id = sim.step(60 * SECOND).expect("the match ends in time");
            let session = &mut sim[id].session;
            for event in session.effects() {
                match event {
                    EffectEvent::Show(_) => open[id.index()] += 1,
                    EffectEvent::Cancel(_) => open[id.index()] -= 1,
                    EffectEvent::Confirm(effect) => {
                        open[id.index()] -= 1;
                        confirmed[id.index()].push((effect.tick, effect.value));
                        if id == host
                            && session.status() == Status::Playing
                            && let Some(drop) = DropLoot::roll(&effect.value, &mut secret_dice)
                        {
                            session.send_host_command(&drop).unwrap();
                        }
                    }
                    _ => {}
                }
            }
        }
        sim.check(Arena::new(world.clone())).unwrap();
        assert_eq!(open, [0, 0], "{netcode}: each effect is confirmed or cancelled");

        let (mut plain, mut due) = (Arena::new(world), Vec::new());
        for record in sim.records().unwrap() {
            due.extend(record.run(&mut plain).effects().map(|effect| (record.tick(), effect)));
        }
        assert!(due.iter().any(|(_, it)| matches!(it, Happening::Pickup { .. })), "{netcode}");
        for confirmed in confirmed {
            assert_eq!(confirmed.len(), due.len(), "{netcode}");
            assert!(due.iter().all(|effect| confirmed.contains(effect)), "{netcode}");
        }
    }
}
