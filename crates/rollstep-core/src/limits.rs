//! The fixed limits of the engine.

/// Players in a match with a server.
pub const MAX_PLAYERS: usize = 64;
/// Players in a mesh.
pub const MAX_MESH_PLAYERS: usize = 16;
/// Bytes of one player's serialized input for one tick.
pub const MAX_INPUT_BYTES: usize = 64;
/// Bytes of one serialized command.
pub const MAX_COMMAND_BYTES: usize = 1 << 20;
/// Commands of one machine whose outcome is still open.
pub const MAX_QUEUED_COMMANDS: usize = 1024;
/// Bytes of those commands together.
pub const MAX_QUEUED_COMMAND_BYTES: usize = 16 << 20;
/// Bytes of a joiner's ticket.
pub const MAX_TICKET_BYTES: usize = 4096;
/// Bytes of one serialized profile.
pub const MAX_PROFILE_BYTES: usize = 256;
/// Bytes of one serialized message.
pub const MAX_MESSAGE_BYTES: usize = 1024;
/// Messages that wait to be sent by this machine, passed on to one guest, or read by the game.
pub const MAX_QUEUED_MESSAGES: usize = 1024;
/// Bytes of a reason or a name. Longer text is cut.
pub const MAX_TEXT_BYTES: usize = 200;
/// Events that wait for the game to read them.
pub const MAX_QUEUED_EVENTS: usize = 4096;
/// Effect events that wait for the game to read them.
pub const MAX_QUEUED_EFFECTS: usize = 65_536;
/// Inputs that may be set between two updates.
pub const MAX_QUEUED_INPUTS: usize = 4096;
/// Entities in one view.
pub const MAX_VIEW_ENTITIES: usize = 65_536;
/// Numbers in one of them. A variant, an option and a length count as one each, and so do eight bytes of text.
pub const MAX_ENTITY_NUMBERS: usize = 96;
/// Numbers in its id, counted likewise.
pub const MAX_ENTITY_ID_NUMBERS: usize = 4;
/// Bytes of a view's serialized predicted part.
pub const MAX_PREDICTED_BYTES: usize = 32 << 10;
/// Bytes of one serialized effect in a view.
pub const MAX_VIEW_EFFECT_BYTES: usize = 16 << 10;

pub(crate) const TICK_RATES: std::ops::RangeInclusive<u32> = 10..=240;
/// How far back a step may look.
pub(crate) const MAX_REWIND: std::time::Duration = std::time::Duration::from_secs(2);
pub(crate) const MAX_SPECTATORS: usize = 1024;
/// Machines in a match: its players, its spectators and a host without a player.
pub(crate) const MAX_PARTICIPANTS: usize = MAX_PLAYERS + MAX_SPECTATORS + 1;
/// The engine's largest datagram, which leaves room for encryption and relaying in 1,200 bytes.
pub(crate) const MAX_DATAGRAM: usize = 1150;
/// The least that a transport may lower that to. The largest message still fits.
pub(crate) const LEAST_MAX_DATAGRAM: usize = 1100;
/// A larger command travels ahead of the record that names it.
pub(crate) const MAX_INLINE_COMMAND: usize = 200;
pub(crate) const COMMANDS_PER_TICK: usize = 4;
/// Commands that a machine may have on their way at once; also how many outcomes are remembered.
pub(crate) const COMMANDS_IN_FLIGHT: usize = 128;
/// What one machine may contribute to one tick.
pub(crate) const MAX_INPUT_FRAME: usize = 8 << 10;
/// One machine's input frames that wait for their ticks.
pub(crate) const MAX_WAITING_INPUT_BYTES: usize = 1 << 20;
/// How many of those are held. A server merges all that are late into one tick.
pub(crate) const MAX_WAITING_INPUT_FRAMES: u64 = 2048;
/// One tick's record. It is more than 64 players can fill, and fits into a message.
pub(crate) const MAX_RECORD: usize = 96 << 10;
/// Records that are kept for a participant who is behind.
pub(crate) const MAX_BACKLOG_TICKS: u64 = 1 << 18;
pub(crate) const MAX_BACKLOG_BYTES: usize = 64 << 20;
/// Differing fields that a repair or a desync report names.
pub(crate) const MAX_DIFFERENCES: usize = 32;
/// Bodies of large commands that a guest holds.
pub(crate) const MAX_HELD_BODY_BYTES: usize = 256 << 20;
/// The versions of entities that a viewer holds, and likewise the views that wait for their ticks.
pub(crate) const MAX_HELD_VIEW_BYTES: usize = 64 << 20;

/// Makes text from elsewhere safe to log or show: no control characters, and a bounded length.
pub(crate) fn tidy(text: &str) -> String {
    let is_hazard =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut tidied = String::new();
    for c in text.chars().map(|c| if is_hazard(c) { ' ' } else { c }) {
        if tidied.len() + c.len_utf8() > MAX_TEXT_BYTES {
            break;
        }
        tidied.push(c);
    }
    tidied
}
