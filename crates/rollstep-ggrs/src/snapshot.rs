//! A ggrs game's saved state, as Rollstep sends, hashes and compares it.

use ggrs::{Frame, GameStateCell};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

/// The snapshot of an [`Adapter`](crate::Adapter): the cell that its handler saved a state into.
#[derive(Debug)]
pub struct Snapshot<S> {
    pub(crate) frame: Frame,
    pub(crate) cell: GameStateCell<S>,
}

impl<S: Clone> Snapshot<S> {
    /// A copy of the state, unless the handler saved none.
    pub fn state(&self) -> Option<S> {
        self.cell.load()
    }
}

#[derive(Serialize, Deserialize)]
struct Fields<S> {
    frame: Frame,
    state: S,
}

impl<S: Serialize> Serialize for Snapshot<S> {
    fn serialize<To: Serializer>(&self, serializer: To) -> Result<To::Ok, To::Error> {
        const EMPTY: &str = "the handler must put its state into the cell of `SaveGameState`";
        let state = self.cell.data().ok_or_else(|| ser::Error::custom(EMPTY))?;
        Fields { frame: self.frame, state: &*state }.serialize(serializer)
    }
}

impl<'de, S: Deserialize<'de>> Deserialize<'de> for Snapshot<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Fields { frame, state } = Fields::deserialize(deserializer)?;
        // ggrs's cell panics on frame -1.
        if frame < 0 {
            return Err(de::Error::custom("the snapshot's frame is negative"));
        }
        let cell = GameStateCell::default();
        cell.save(frame, Some(state), None);
        Ok(Self { frame, cell })
    }
}
