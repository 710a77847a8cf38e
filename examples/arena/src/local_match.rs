//! A whole match in this process, over real sockets on loopback.

use std::iter;
use std::time::Duration;

use arena_rules::{Bot, TICK_RATE, World};
use rollstep::transport::Conditions;
use rollstep::{Options, Session, Settings, Tick};

use crate::cli::{PlayArgs, TransportArg};
use crate::{Failure, Participant, connect, headless};

const LOOPBACK: Option<&str> = Some("127.0.0.1:0");
/// The length of `play --json`, which nobody is there to quit.
const UNATTENDED_TICKS: u64 = 5 * TICK_RATE as u64;

pub(crate) struct LocalMatch {
    /// The guest from whose side the match is seen.
    pub(crate) guest: Participant,
    /// The host, then the other guests.
    pub(crate) others: Vec<Participant>,
}

impl LocalMatch {
    /// Seats a bot at the host, at `guest`, and at each of `other_guests`.
    pub(crate) fn start(
        settings: Settings,
        world: World,
        seed: u64,
        guest: Options,
        other_guests: impl IntoIterator<Item = Options>,
    ) -> Result<Self, Failure> {
        let (link, address) = connect::open(TransportArg::Udp, LOOPBACK)?;
        let host = Participant::new(Session::host(link, settings)?, world);
        let join = |options| {
            let (link, _) = connect::open(TransportArg::Udp, LOOPBACK)?;
            Participant::new(Session::join_with(link, address, options)?, World::default())
        };
        let others = iter::once(host).chain(other_guests.into_iter().map(join));
        let mut local = Self { guest: join(guest)?, others: others.collect::<Result<_, _>>()? };
        for (participant, number) in local.everybody().zip(0..) {
            participant.bot = Some(Bot::new(seed.wrapping_add(number)));
        }
        Ok(local)
    }

    /// The match of `arena play`. Only the guest's link is bad.
    pub(crate) fn practice(args: &PlayArgs, unattended: bool) -> Result<Self, Failure> {
        let bots = usize::from(args.bots);
        let mut settings = args.game.settings(bots + 1).mode(args.mode.into());
        if unattended && args.game.ticks.is_none() {
            settings = settings.last_tick(Tick::new(UNATTENDED_TICKS));
        }
        let world = World::new(args.seed, args.game.monsters as usize);
        let other_guests = (1..bots).map(|_| Options::new());
        let mut local = Self::start(settings, world, args.seed, Options::new(), other_guests)?;
        local.guest.bot.take_if(|_| !unattended);
        let conditions = own_link(args.lag, args.loss, args.bandwidth);
        local.guest.session.transport_mut().set_conditions(conditions);
        Ok(local)
    }

    pub(crate) fn everybody(&mut self) -> impl Iterator<Item = &mut Participant> {
        iter::once(&mut self.guest).chain(&mut self.others)
    }

    /// Plays to the end, and shows the guest to `watch` after each frame.
    pub(crate) fn play_out(&mut self, mut watch: impl FnMut(&Participant)) -> Result<(), Failure> {
        while !self.everybody().all(|participant| participant.is_done()) {
            self.everybody().try_for_each(|participant| participant.update(()))?;
            watch(&self.guest);
            let waits = self.everybody().map(|participant| participant.session.until_next_tick());
            headless::nap(waits.min().unwrap_or_default());
        }
        Ok(())
    }
}

/// Both directions of the player's link.
pub(crate) fn own_link(round_trip_ms: u32, loss_percent: u32, kbit: Option<u32>) -> Conditions {
    let conditions = bad_link(round_trip_ms, loss_percent).both_directions(true);
    kbit.map_or(conditions, |kbit| conditions.bandwidth(kbit * 125))
}

/// One direction of a link with about this round trip.
pub(crate) fn bad_link(round_trip_ms: u32, loss_percent: u32) -> Conditions {
    let one_way = Duration::from_millis(round_trip_ms.into()) / 2;
    let conditions = Conditions::new().delay(one_way.mul_f32(0.95)).jitter(one_way / 10);
    conditions.loss(f64::from(loss_percent) / 100.0)
}
