//! A player who turns every 0.2 to 0.7 s, and aims perfectly at what is on its screen.

use std::f32::consts::TAU;
use std::time::Duration;

use rollstep::determinism::{Rng, math};
use rollstep::transport::Transport;
use rollstep::{Player, Session};

use crate::rules::{Input, Point, SPEED, World, YARD, along, nearest};
use crate::screen::{Screen, Style, others};

pub(crate) struct Bot {
    rng: Rng,
    run: [i8; 2],
    next_turn: Duration,
    next_shot: Duration,
}

impl Bot {
    pub(crate) fn new(rng: Rng) -> Self {
        Self { rng, run: [0; 2], next_turn: Duration::ZERO, next_shot: Duration::ZERO }
    }

    /// Returns `None` until it is in the match.
    pub(crate) fn input<T: Transport>(
        &mut self,
        now: Duration,
        session: &Session<World, T>,
        screen: &Screen,
        style: Style,
    ) -> Option<(Player, Input)> {
        let me = session.local_players().first()?;
        let position = screen.pose(&me)?.position;
        if now >= self.next_turn {
            let time = Duration::from_millis(self.rng.range(200..=700));
            (self.run, self.next_turn) = (self.pick_way(position, time), now + time);
        }
        let target = nearest(position, others(screen, me)).filter(|_| now >= self.next_shot);
        if target.is_some() {
            self.next_shot = now + Duration::from_millis(self.rng.range(400..=600));
        }
        let shot = target.map(|(_, aim)| style.shot(screen, session, aim));
        Some((me, Input { run: self.run, shot }))
    }

    /// Any that does not lead into a wall, where it would be an easy target.
    fn pick_way(&mut self, from: Point, time: Duration) -> [i8; 2] {
        loop {
            let (sine, cosine) = math::sin_cos(self.rng.unit_f32() * TAU);
            let end = along(from, [cosine, sine], SPEED * time.as_secs_f32());
            if (0..2).all(|axis| (0.0..YARD[axis]).contains(&end[axis])) {
                return [cosine, sine].map(|part| (part * 127.0) as i8);
            }
        }
    }
}
