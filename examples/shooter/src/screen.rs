//! What a player sees of the others, in the five ways that the example compares.

use std::time::Duration;

use rollstep::smoothing::{Policy, Scene, Smoother};
use rollstep::transport::Transport;
use rollstep::{Player, Session};

use crate::rules::{Point, Shot, TELEPORT, World};

pub(crate) type Screen = Smoother<World, Player>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Predicted,
    Smoothed,
    Past,
    Compensated,
    /// Likewise, in a match with views.
    Viewed,
}

fn policy() -> Policy {
    Policy::new(TELEPORT).teleport_distance(TELEPORT)
}

pub(crate) fn new_screen() -> Screen {
    let describe = |world: &World, scene: &mut Scene<Player>| {
        world.positions().for_each(|(player, position)| _ = scene.add(player, position));
    };
    Smoother::new(policy(), describe)
        .with_past()
        .with_entities(|player, figure, scene| _ = scene.add(player, figure.position))
}

impl Style {
    pub(crate) const ALL: [Self; 5] =
        [Self::Predicted, Self::Smoothed, Self::Past, Self::Compensated, Self::Viewed];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Predicted => "predicted",
            Self::Smoothed => "predicted and smoothed",
            Self::Past => "in the confirmed past",
            Self::Compensated => "in the past, with lag compensation",
            Self::Viewed => "from views, with lag compensation",
        }
    }

    pub(crate) fn is_past(self) -> bool {
        !matches!(self, Self::Predicted | Self::Smoothed)
    }

    /// Moves the picture on, after an update.
    pub(crate) fn advance<T: Transport>(
        self,
        screen: &mut Screen,
        session: &Session<World, T>,
        elapsed: Duration,
    ) {
        let own = session.local_players();
        screen.set_policy(if self == Self::Predicted { Policy::off() } else { policy() });
        screen.advance_with(elapsed, session.blend(), |&it| self.is_past() && !own.contains(it));
    }

    /// Without lag compensation, a shot is judged against the newest positions.
    pub(crate) fn shot<T: Transport>(
        self,
        screen: &Screen,
        session: &Session<World, T>,
        aim: Point,
    ) -> Shot {
        let newest = session.input_tick().into();
        let is_compensated = matches!(self, Self::Compensated | Self::Viewed);
        Shot { aim, seen: if is_compensated { screen.moment() } else { newest } }
    }
}

/// Where everybody but `me` is drawn.
pub(crate) fn others(screen: &Screen, me: Player) -> impl Iterator<Item = (Player, Point)> {
    screen.poses().map(|(&player, pose)| (player, pose.position)).filter(move |it| it.0 != me)
}
