//! This page's part in a match.

use std::error::Error;
use std::time::Duration;

use arena_rules::{Arena, CHAT_RATE, Hero, TICK_RATE, World, drop_loot, grant_wishes, stay_ready};
use rollstep::determinism::Rng;
use rollstep::{Observer, Options, Session, Settings, Tick};
use rollstep_iroh::{Invite, Iroh, Relay};

use crate::keys::Keys;

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SLOTS: usize = 4;
const MONSTERS: usize = 40;
/// A phone stops a tab altogether while its owner is in another app.
const GRACE: Duration = Duration::from_secs(300);

pub(crate) struct Play {
    pub(crate) session: Session<Arena, Iroh>,
    pub(crate) arena: Arena,
    /// For the loot, whenever this page is the host.
    secret_dice: Rng,
}

impl Play {
    /// Begins at once, and lets the others join late.
    pub(crate) fn host(relay: &Relay, seconds: u32, options: Options) -> Result<Self> {
        let settings = Settings::mesh(SLOTS).start_with(1).grace(GRACE).message_budget(CHAT_RATE);
        let last_tick = Tick::new(u64::from(seconds) * u64::from(TICK_RATE));
        let settings = settings.tick_rate(TICK_RATE).last_tick(last_tick);
        let session = Session::host_with(Iroh::open(relay)?, settings, options.random_key())?;
        Self::new(session, World::new(random()?, MONSTERS))
    }

    pub(crate) fn join(invite: &Invite, options: Options) -> Result<Self> {
        Self::new(
            Session::join_with(Iroh::open(invite.relay())?, invite, options)?,
            World::default(),
        )
    }

    fn new(session: Session<Arena, Iroh>, world: World) -> Result<Self> {
        Ok(Self { session, arena: Arena::new(world), secret_dice: Rng::new(random()?) })
    }

    pub(crate) fn hero(&self) -> Option<&Hero> {
        self.arena.world.hero(self.session.local_players().first()?)
    }

    pub(crate) fn update(&mut self, keys: &mut Keys, observer: impl Observer<Arena>) -> Result<()> {
        if let Some(hero) = self.hero() {
            self.session.set_input(hero.player, keys.take_input(&self.arena.world, hero))?;
        }
        let session = &mut self.session;
        session.update_with(&mut self.arena, observer)?;

        let events: Vec<_> = session.events().collect();
        grant_wishes(session, &events);
        session.messages().for_each(drop);
        for event in session.effects() {
            // It fails only if the match has just ended.
            _ = drop_loot(session, &event, &mut self.secret_dice);
        }
        Ok(stay_ready(session)?)
    }
}

fn random() -> Result<u64> {
    Ok(getrandom::u64().map_err(|error| error.to_string())?)
}
