use rollstep::Tick;

use crate::{Vec2, World};

/// The monster whose `hp` is corrupted, or the last one in a smaller world.
const VICTIM: usize = 17;
const DRIFT: Vec2 = Vec2::new(0.001, -0.0005);

/// Bugs on demand, to show how a desync is found and repaired. A real game has none of this.
///
/// They stand for a faulty build, so they are no part of the state, and they strike again when a
/// tick is resimulated.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Faults {
    /// Changes one monster's `hp` in this tick's step.
    pub corrupt_at: Option<Tick>,
    /// Moves every monster by a metre in this tick's step.
    pub shove_at: Option<Tick>,
    /// Moves every monster by about a millimetre in every step.
    pub drift: bool,
}

impl Faults {
    pub(crate) fn apply(self, world: &mut World, tick: Tick) {
        if self.corrupt_at == Some(tick)
            && let Some(monster) = world.monsters.iter_mut().take(VICTIM + 1).next_back()
        {
            monster.hp = monster.hp.wrapping_add(2);
        }
        let mut move_all = |by| world.monsters.iter_mut().for_each(|it| it.position += by);
        if self.shove_at == Some(tick) {
            move_all(Vec2::new(0.8, 0.6));
        }
        if self.drift {
            move_all(DRIFT);
        }
    }
}
