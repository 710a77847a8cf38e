// Rollstep: lockstep and rollback netcode, peer to peer or with a server. MIT or Apache-2.0.
// cbindgen writes this file. To change it, edit the crate and run `.ci/c refresh-header`.
//
// - Start every struct from ROLLSTEP_INIT, also one that Rollstep fills. A field that stays 0 has its
//   default. Later releases add fields at the end, and programs built before that keep working.
// - Later releases may add values to any enum, so give each switch a default.
// - A pointer is null, or points to what its type and its size say. Rollstep copies what it needs, but
//   callbacks and their `user` must stay good until the handle is freed. Text is UTF-8, paths too.
// - A callback runs inside one of these functions, on the caller's thread. It must return, and so can't
//   throw or longjmp. It may call only rollstep_step_*, rollstep_last_error and rollstep_version.
// - A handle may be used on any thread, but on one at a time.
// - Players are numbered from 0. A uint64_t of players has the bit 1ull << n for player n.
// - Only inputs are aligned. Read states, commands and effects with memcpy.

#ifndef ROLLSTEP_H
#define ROLLSTEP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A struct with its size set and all else 0: RollstepGame game = ROLLSTEP_INIT(RollstepGame);
#ifdef __cplusplus
#define ROLLSTEP_INIT(Type) ([] { Type value = {}; value.struct_size = sizeof value; return value; }())
#else
#define ROLLSTEP_INIT(Type) ((Type){.struct_size = sizeof(Type)})
#endif

// Bytes of one command.
#define ROLLSTEP_MAX_COMMAND_SIZE ((1 << 20) - 3)

// In a player's place, the sender of a command that no client can forge.
#define ROLLSTEP_HOST 4294967295

// Bytes of one effect.
#define ROLLSTEP_MAX_EFFECT_SIZE 4096

// Bytes of one player's input.
#define ROLLSTEP_MAX_INPUT_SIZE 63

// Bytes of a saved state.
#define ROLLSTEP_MAX_STATE_SIZE (500 << 20)

// How a call went. Errors are negative, and `rollstep_last_error` names their cause.
enum RollstepResult
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It is done.
    ROLLSTEP_OK = 0,
    // There is no further event, effect, command, peer or tick. This is no error.
    ROLLSTEP_NO_MORE = 1,
    // A pointer or a callback is null that must not be.
    ROLLSTEP_ERROR_NULL = -1,
    // A length or a `struct_size` is wrong, or beyond its limit.
    ROLLSTEP_ERROR_SIZE = -2,
    // Another argument or a field is out of range.
    ROLLSTEP_ERROR_VALUE = -3,
    // The call came from inside a callback, or while another thread was using the handle.
    ROLLSTEP_ERROR_BUSY = -4,
    // The call does not fit what the match is doing now.
    ROLLSTEP_ERROR_NOT_NOW = -5,
    // Only the host may do this.
    ROLLSTEP_ERROR_NOT_HOST = -6,
    // Too many inputs or commands are waiting. Try again after an update.
    ROLLSTEP_ERROR_QUEUE_FULL = -7,
    // The game could not save or load. The handle can only be freed.
    ROLLSTEP_ERROR_GAME = -8,
    // An address is malformed, unknown or taken, or the transport is broken.
    ROLLSTEP_ERROR_NETWORK = -9,
    // The host did not let this machine in.
    ROLLSTEP_ERROR_REFUSED = -10,
    // The match did not come about, or this machine is out of it for good.
    ROLLSTEP_ERROR_DISCONNECTED = -11,
    // A replay can't be read or written.
    ROLLSTEP_ERROR_FILE = -12,
    // A replay's tick gave another state than the match had. Playback may go on.
    ROLLSTEP_ERROR_DIVERGED = -13,
    // Rollstep has a bug; please report the message. The handle can only be freed.
    ROLLSTEP_ERROR_PANIC = -14,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum RollstepResult RollstepResult;
#else
typedef int32_t RollstepResult;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Where a machine stands.
enum RollstepStage
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Waiting for the host's answer.
    ROLLSTEP_STAGE_CONNECTING,
    // Admitted, and waiting for the match to start.
    ROLLSTEP_STAGE_LOBBY,
    // Receiving the host's state, or catching up from it.
    ROLLSTEP_STAGE_LOADING,
    // Playing or watching.
    ROLLSTEP_STAGE_PLAYING,
    // The host has paused the match.
    ROLLSTEP_STAGE_PAUSED,
    // Cut off, and trying to get back in.
    ROLLSTEP_STAGE_RECONNECTING,
    // The match is over, and every player has its final state.
    ROLLSTEP_STAGE_ENDED,
    // The goodbye is said, or the session has failed.
    ROLLSTEP_STAGE_CLOSED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum RollstepStage RollstepStage;
#else
typedef uint32_t RollstepStage;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What to do about an effect. Each is shown once, and later either confirmed or cancelled, once.
enum RollstepEffectKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Show it now.
    ROLLSTEP_EFFECT_SHOW,
    // It really happened, on the host too.
    ROLLSTEP_EFFECT_CONFIRM,
    // It was mispredicted. Cancellations come newest first, so they can be undone in turn.
    ROLLSTEP_EFFECT_CANCEL,
    // The world changed in ways that no effect describes, as by a join, a repair or a seek. Rebuild
    // the picture from it. Its `size`, `id` and `tick` are 0.
    ROLLSTEP_EFFECT_REBUILD,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum RollstepEffectKind RollstepEffectKind;
#else
typedef uint32_t RollstepEffectKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What happened, and which fields of the event tell more. Ignore kinds that you don't know.
enum RollstepEventKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The world was replaced by the host's of `tick`: at the start, on a join, or for a rematch.
    ROLLSTEP_EVENT_RESET,
    // `players`, always one, entered the match on `tick`.
    ROLLSTEP_EVENT_JOINED,
    // `players`, always one, is out from `tick` on. `text` is "goodbye", "timed out" or "kicked".
    ROLLSTEP_EVENT_LEFT,
    // The machine of `players` has gone quiet, and will be dropped at the time-out.
    ROLLSTEP_EVENT_INTERRUPTED,
    // The machine of `players` is heard again.
    ROLLSTEP_EVENT_RECOVERED,
    // This machine is cut off from the match, and is trying to get back in.
    ROLLSTEP_EVENT_RECONNECTING,
    // The machine of `players` is the mesh's host now.
    ROLLSTEP_EVENT_HOST_CHANGED,
    // The host paused the match after `tick`.
    ROLLSTEP_EVENT_PAUSED,
    // The match goes on with `tick`.
    ROLLSTEP_EVENT_RESUMED,
    // The match ended with `tick`, and this world is the host's. `hash` is that state's.
    ROLLSTEP_EVENT_ENDED,
    // After the end, the host has gone: expect no rematch.
    ROLLSTEP_EVENT_HOST_GONE,
    // A switch is complete, and the status has the new mode.
    ROLLSTEP_EVENT_MODE_CHANGED,
    // The state differs from the host's since `tick`. A repair is on its way.
    ROLLSTEP_EVENT_DESYNC,
    // The state of `tick` is the host's again. `text` names the first byte that differed, if any.
    ROLLSTEP_EVENT_REPAIRED,
    // The `players` of a mesh sent this machine other input than they sent the host.
    ROLLSTEP_EVENT_CONFLICTING_INPUT,
    // Everybody ran this machine's `command`, on `tick`.
    ROLLSTEP_EVENT_COMMAND_APPLIED,
    // The step of `tick` rejected this machine's `command`, with the reason in `text`.
    ROLLSTEP_EVENT_COMMAND_REJECTED,
    // The link or the match ended before the fate of this machine's `command` was known.
    ROLLSTEP_EVENT_COMMAND_UNKNOWN,
    // The replay can't be written any further, for the reason in `text`. The match goes on.
    ROLLSTEP_EVENT_RECORDING_STOPPED,
    // Older events were dropped, because the game did not read them.
    ROLLSTEP_EVENT_OVERFLOW,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum RollstepEventKind RollstepEventKind;
#else
typedef uint32_t RollstepEventKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Who confirms a tick.
enum RollstepTopology
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Up to 16 players send their inputs to each other.
    ROLLSTEP_TOPOLOGY_MESH,
    // Up to 64 players send their inputs to the host.
    ROLLSTEP_TOPOLOGY_SERVER,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum RollstepTopology RollstepTopology;
#else
typedef uint32_t RollstepTopology;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How far past the last confirmed tick a machine simulates.
enum RollstepMode
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Missing input is guessed, and a wrong guess is rolled back.
    ROLLSTEP_MODE_PREDICT,
    // Only confirmed ticks run, and input is delayed instead.
    ROLLSTEP_MODE_LOCKSTEP,
    // Lockstep up to a round trip of 60 ms, and prediction above it.
    ROLLSTEP_MODE_AUTO,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum RollstepMode RollstepMode;
#else
typedef uint32_t RollstepMode;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A recorded match, and a place in it.
typedef struct RollstepReplay RollstepReplay;

// One machine's part in a match.
typedef struct RollstepSession RollstepSession;

// Everything that one tick depends on. It lasts until the step returns.
typedef struct RollstepStep {
    // The size of this struct in the library.
    size_t struct_size;
    // The tick that this step produces. The first is 1.
    uint64_t tick;
    // Who is in the match on this tick.
    uint64_t players;
    // Who enters the match on this tick, or comes back to it. On the first tick, everybody.
    uint64_t joined;
    // Who is out of the match from this tick on.
    uint64_t left;
    // An array of 64 inputs, by player, aligned to 16 bytes. An absent player's is all zeros.
    const void *inputs;
    // Ticks a second.
    uint32_t tick_rate;
    // Whether this tick has run here before. The state must not depend on it.
    uint32_t is_resimulated;
} RollstepStep;

// A deterministic simulation: the same state and inputs give the same next state, on every machine.
typedef struct RollstepGame {
    // Set by `ROLLSTEP_INIT`.
    size_t struct_size;
    // The game and its version. Only equal names play together, or open each other's replays.
    const char *name;
    // Bytes of one player's input for one tick. All zeros must mean "nothing".
    size_t input_size;
    // Passed to each callback.
    void *user;
    // Advances the world by one tick. It may be called many times for the same tick.
    void (*step)(void *user, const struct RollstepStep *step);
    // Returns the size of the world's state, or 0 if it fails, and writes the state only if it fits
    // into `capacity`. If not, it is called again with enough. The buffer comes filled with zeros.
    // All bytes are hashed, so equal worlds must give equal bytes.
    size_t (*save)(void *user, void *buffer, size_t capacity);
    // Puts the world into a saved state, or returns false. The bytes may come from another machine
    // or from a file, so check them.
    bool (*load)(void *user, const void *state, size_t size);
    // Optional: turns a player's last input into that of a tick which has none of its own. Clear
    // one-shot buttons here. Default: it stays as it is.
    void (*guess_input)(void *user, uint32_t player, void *input);
    // Optional: joins two inputs that fall into one tick, in `newer`. Keep the older one's presses
    // here. Default: the newer one stays as it is.
    void (*merge_inputs)(void *user, uint32_t player, const void *older, void *newer);
} RollstepGame;

// The rules of a match. The host sets them, and everybody who joins receives them.
typedef struct RollstepSettings {
    // Set by `ROLLSTEP_INIT`.
    size_t struct_size;
    // Ends the match after this tick. Default: never.
    uint64_t last_tick;
    // A `RollstepTopology`. Default: a mesh.
    uint32_t topology;
    // A `RollstepMode`: everybody's in a mesh, and with a server the one that clients begin in.
    // Default: prediction.
    uint32_t mode;
    // How many player slots there are. It has no default.
    uint32_t players;
    // Starts once this many players are in, and leaves the other slots open. Default: all.
    uint32_t start_with;
    // Ticks a second, from 10 to 240. Default: 60.
    uint32_t tick_rate;
    // Hashes only every so many ticks, which spares lockstep as many saves. Default: 1.
    uint32_t hash_interval;
    // How far prediction may run past the last confirmed tick, up to 2,000. Default: 750.
    uint32_t prediction_window_ms;
    // How long a machine may be silent before it is dropped. Default: 5,000.
    uint32_t timeout_ms;
} RollstepSettings;

// Carries datagrams, which it may lose, repeat or reorder. An address is any number that names a
// machine, such as a platform's user id. Neither callback may block.
typedef struct RollstepTransport {
    // Set by `ROLLSTEP_INIT`.
    size_t struct_size;
    // Passed to each callback.
    void *user;
    // Sends one datagram, or returns false if the transport is broken for good. An unknown address
    // or a full queue is loss, and returns true.
    bool (*send)(void *user, uint64_t to, const void *data, size_t size);
    // Writes the next datagram and its sender, and returns its size: 0 if none is waiting, or -1 if
    // the transport is broken for good. It skips datagrams that don't fit into `capacity`.
    int32_t (*receive)(void *user, uint64_t *from, void *buffer, size_t capacity);
    // The largest datagram that it carries, from 1,150 bytes up. Default: 1,200.
    size_t max_datagram;
    // For a joiner: the host's address.
    uint64_t host;
} RollstepTransport;

// One machine's own choices. Null stands for all defaults.
typedef struct RollstepOptions {
    // Set by `ROLLSTEP_INIT`.
    size_t struct_size;
    // Carries the datagrams in place of UDP.
    const struct RollstepTransport *transport;
    // The match's secret: 32 random bytes as 64 hexadecimal digits. Default: anybody may join.
    const char *key;
    // This machine's secret, in the same form. A game that stores it gets its slot back after a
    // restart. Default: a new one.
    const char *identity;
    // For tests only: makes the session's secrets from this, so that a run repeats. Default: they
    // come from the operating system.
    uint64_t insecure_seed;
    // How many players sit at this machine. Default: 1.
    uint32_t players;
    // If not 0, none does: a joiner watches, and a host is a dedicated server.
    uint32_t is_spectator;
    // As for `rollstep_set_input_delay`.
    uint32_t input_delay;
    // How long a host waits for its players, or a joiner for an answer. Default: 60,000 and 10,000.
    uint32_t patience_ms;
    // The most bytes a second to send to all peers together. Default: no limit.
    uint32_t max_bandwidth;
    // If not 0, leaves encryption to the transport. Everybody in a match must agree.
    uint32_t is_unencrypted;
} RollstepOptions;

// A bad network to try a game on. It treats what a machine sends, and what it receives too.
typedef struct RollstepConditions {
    // Set by `ROLLSTEP_INIT`.
    size_t struct_size;
    // The same seed treats the same datagrams the same way.
    uint64_t seed;
    // The least time that a datagram takes, each way.
    uint32_t delay_ms;
    // The most that is added to that, at random.
    uint32_t jitter_ms;
    // The share of datagrams that are lost each way, from 0 to 1.
    float loss;
    // Bytes a second that get through each way. Default: no limit.
    uint32_t bandwidth;
} RollstepConditions;

// A session as of its last update.
typedef struct RollstepStatus {
    // Set by `ROLLSTEP_INIT`.
    size_t struct_size;
    // The tick that the world is at.
    uint64_t tick;
    // The last tick whose result is final here.
    uint64_t confirmed_tick;
    // The players in the match on that tick.
    uint64_t players;
    // The players at this machine. There are none until they have their seats.
    uint64_t local_players;
    // Whose input holds up a tick that is due.
    uint64_t waiting_for;
    // Where this machine stands.
    RollstepStage stage;
    // Whether it is the host. In a mesh that can change.
    uint32_t is_host;
    // A `RollstepTopology`. A joiner knows it, and the next two, once it is admitted.
    uint32_t topology;
    // The `RollstepMode` in force, which is never the automatic one.
    uint32_t mode;
    // Ticks a second.
    uint32_t tick_rate;
    // The input delay in force, in ticks.
    uint32_t input_delay;
    // When the next tick is due. A loop that draws nothing can sleep this long.
    uint32_t until_next_tick_us;
    // For drawing: how far to go from the previous tick's state to the world's, from 0 to 1.
    float blend;
    // The UDP port that it listens on, or 0 with a transport of the game's own.
    uint32_t port;
    // How many machines it talks to.
    uint32_t peers;
} RollstepStatus;

// A session's counters, since it began.
typedef struct RollstepStats {
    // Set by `ROLLSTEP_INIT`.
    size_t struct_size;
    // Tick periods in which the game could not advance.
    uint64_t stalled_ticks;
    // Times that the world went back to simulate ticks again.
    uint64_t rollbacks;
    // Ticks that those ran again.
    uint64_t resimulated_ticks;
    // The most ticks that one rollback ran again.
    uint64_t deepest_rollback;
    // Corrections from the host that were applied here.
    uint64_t repairs;
    // Inputs that reached this server after their tick was sealed.
    uint64_t late_inputs;
    // Bytes sent to all peers, without encryption and IP headers.
    uint64_t bytes_sent;
    // Bytes received from them, counted likewise.
    uint64_t bytes_received;
} RollstepStats;

// The link to one other machine.
typedef struct RollstepPeer {
    // Set by `ROLLSTEP_INIT`.
    size_t struct_size;
    // Its players; none for a spectator or a dedicated server.
    uint64_t players;
    // Bytes sent to it in the last second.
    uint64_t send_rate;
    // Bytes received from it in the last second.
    uint64_t receive_rate;
    // The smoothed round trip.
    uint32_t round_trip_us;
    // The round trip's mean deviation.
    uint32_t jitter_us;
    // The share of its recent datagrams that did not arrive, from 0 to 1.
    float loss;
    // Whether it is the host.
    uint32_t is_host;
    // Whether what passes between us takes a detour through the host.
    uint32_t is_relayed;
    // Whether it is sent less than usual, because the path carries no more.
    uint32_t is_congested;
} RollstepPeer;

// A command, as the step receives it.
typedef struct RollstepCommand {
    // Set by `ROLLSTEP_INIT`.
    size_t struct_size;
    // The same on every machine and in every resimulation, and at least 2^32.
    uint64_t id;
    // What was sent, until the step returns. A player may send anything, so check it.
    const void *data;
    // Its size in bytes.
    uint32_t size;
    // Who sent it, or `ROLLSTEP_HOST`.
    uint32_t player;
} RollstepCommand;

// News of something that a step emitted.
typedef struct RollstepEffect {
    // Set by `ROLLSTEP_INIT`.
    size_t struct_size;
    // What to do.
    RollstepEffectKind kind;
    // The size of `data` in bytes.
    uint32_t size;
    // What was emitted. It lasts until the next effect is taken, or the handle is freed.
    const void *data;
    // The same in all news of this effect. It means nothing on another machine.
    uint64_t id;
    // The tick that last emitted it.
    uint64_t tick;
} RollstepEffect;

// Something that happened, for the interface and the log. The simulation must not depend on it.
// The fields that its kind does not name are 0 or empty.
typedef struct RollstepEvent {
    // Set by `ROLLSTEP_INIT`.
    size_t struct_size;
    // What happened.
    RollstepEventKind kind;
    // The first of `players`, as a number.
    uint32_t player;
    // Whom it is about.
    uint64_t players;
    // When.
    uint64_t tick;
    // A state's hash.
    uint64_t hash;
    // A command's id.
    uint64_t command;
    // UTF-8, and never null. It lasts until the next `rollstep_next_event` or `rollstep_free`.
    const char *text;
} RollstepEvent;

// Where playback is.
typedef struct RollstepReplayStatus {
    // Set by `ROLLSTEP_INIT`.
    size_t struct_size;
    // The tick that the world is at.
    uint64_t tick;
    // The first recorded tick of this match. A rematch begins another.
    uint64_t first_tick;
    // Its last.
    uint64_t last_tick;
    // The players in the match on this tick.
    uint64_t players;
    // Ticks a second.
    uint32_t tick_rate;
    // For drawing between ticks after `rollstep_replay_advance`, from 0 to 1.
    float blend;
} RollstepReplayStatus;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Hosts a match over UDP, on an address such as "localhost:7000", or "0.0.0.0:7000" for all of this
// machine's. With a transport in the options, the address is null. Everybody starts from the host's
// world as it is when the players are in.
RollstepResult rollstep_host(const struct RollstepGame *game,
                             const struct RollstepSettings *settings,
                             const struct RollstepOptions *options,
                             const char *address,
                             struct RollstepSession **session);

// Joins the match at a UDP address or, if that is null, over the transport in the options. The host
// need not be up yet, and the match may be under way. The world is replaced by the host's. Looking
// up a name may block.
RollstepResult rollstep_join(const struct RollstepGame *game,
                             const struct RollstepOptions *options,
                             const char *address,
                             struct RollstepSession **session);

// Says a last goodbye through the transport, finishes the replay, and frees the session. Null is
// no error, as with `free`.
RollstepResult rollstep_free(struct RollstepSession *session);

// Sets what a local player is doing. Call it once per frame for each, with the game's `input_size`.
RollstepResult rollstep_set_input(struct RollstepSession* session,
                                  uint32_t player,
                                  const void *input,
                                  size_t size);

// Exchanges datagrams, corrects the world if need be, and runs the ticks that are due: none, one or
// several. It never blocks. Call it once per drawn frame, at any frame rate. An error ends the
// session, and later updates repeat it.
RollstepResult rollstep_update(struct RollstepSession* session);

// Like `rollstep_update`, on the caller's clock, in microseconds from any fixed moment. Use only one
// of the two with a session.
RollstepResult rollstep_update_at(struct RollstepSession* session, uint64_t now_us);

// Sends a command for a local player, or as `ROLLSTEP_HOST`. Everybody's step gets it exactly once,
// and an event with its `id` says what became of it. `id` may be null.
RollstepResult rollstep_send_command(struct RollstepSession* session,
                                     uint32_t player,
                                     const void *data,
                                     size_t size,
                                     uint64_t *id);

// Eases into another `RollstepMode`. With a server each machine chooses its own, and in a mesh the
// host chooses for everybody.
RollstepResult rollstep_set_mode(struct RollstepSession* session, uint32_t mode);

// Eases into an input delay of up to a second's ticks. With 0 there is none while predicting, and
// as much as the link needs in lockstep.
RollstepResult rollstep_set_input_delay(struct RollstepSession* session, uint32_t ticks);

// Makes this machine's network worse, on any transport.
RollstepResult rollstep_set_conditions(struct RollstepSession* session,
                                       const struct RollstepConditions *conditions);

// Host only: starts with the players who are in, and leaves the other slots open.
RollstepResult rollstep_start(struct RollstepSession* session);

// Host only: stops the match after the next tick.
RollstepResult rollstep_pause(struct RollstepSession* session);

// Host only: ends a pause.
RollstepResult rollstep_resume(struct RollstepSession* session);

// Host only: ends the match for everybody. Keep updating until `ROLLSTEP_STAGE_ENDED`.
RollstepResult rollstep_end(struct RollstepSession* session);

// Host only, after the end: starts another match, from the world as it is at the next update.
RollstepResult rollstep_rematch(struct RollstepSession* session);

// Host only: removes the machine that `player` sits at, and tells it `reason`.
RollstepResult rollstep_kick(struct RollstepSession* session, uint32_t player, const char *reason);

// Says goodbye, and makes sure that it is heard: keep updating until `ROLLSTEP_STAGE_CLOSED`. A
// mesh's host hands over first, and a server's match ends.
RollstepResult rollstep_leave(struct RollstepSession* session);

// Gives the session's status.
RollstepResult rollstep_get_status(struct RollstepSession* session, struct RollstepStatus *status);

// Gives the session's counters.
RollstepResult rollstep_get_stats(struct RollstepSession* session, struct RollstepStats *stats);

// Gives the link to peer number `index`, from 0, or `ROLLSTEP_NO_MORE`. An update may renumber them.
RollstepResult rollstep_get_peer(struct RollstepSession* session, size_t index, struct RollstepPeer *peer);

// Gives this tick's command number `index`, from 0, or `ROLLSTEP_NO_MORE`. Each counts as applied
// unless it is rejected.
RollstepResult rollstep_step_command(const struct RollstepStep *step,
                                     size_t index,
                                     struct RollstepCommand *command);

// Tells the sender of one of this tick's commands that it was not applied, and why.
RollstepResult rollstep_step_reject(const struct RollstepStep *step, uint64_t id, const char *reason);

// Emits an effect, shown as soon as this tick is predicted. A resimulation that emits the same
// bytes on the same tick does not show it again.
RollstepResult rollstep_step_emit(const struct RollstepStep *step, const void *data, size_t size);

// Emits an effect that stays the same one when a correction changes its bytes or moves it by up to
// two ticks, as long as it comes with the same `key`.
RollstepResult rollstep_step_emit_keyed(const struct RollstepStep *step,
                                        uint64_t key,
                                        const void *data,
                                        size_t size);

// Emits an effect that is held back until nothing can void this tick, and so is never cancelled.
RollstepResult rollstep_step_emit_confirmed(const struct RollstepStep *step, const void *data, size_t size);

// Takes the oldest unread news of an effect, or gives `ROLLSTEP_NO_MORE`.
RollstepResult rollstep_next_effect(struct RollstepSession* session, struct RollstepEffect *effect);

// Takes the oldest unread event, or gives `ROLLSTEP_NO_MORE`.
RollstepResult rollstep_next_event(struct RollstepSession* session, struct RollstepEvent *event);

// Records the match into the file at `path`, from now or from its start.
RollstepResult rollstep_record(struct RollstepSession* session, const char *path);

// Finishes the replay now, if there is one.
RollstepResult rollstep_stop_recording(struct RollstepSession* session);

// Opens a replay, and puts the game's world into its first state.
RollstepResult rollstep_replay_open(const struct RollstepGame *game,
                                    const char *path,
                                    struct RollstepReplay **replay);

// Frees a replay. Null is no error, as with `free`.
RollstepResult rollstep_replay_free(struct RollstepReplay *replay);

// Plays one tick, or gives `ROLLSTEP_NO_MORE` at the end.
RollstepResult rollstep_replay_step(struct RollstepReplay* replay);

// Plays the ticks that fall into a frame's time, or gives `ROLLSTEP_NO_MORE` at the end. Scale the
// time for slow motion or fast forward.
RollstepResult rollstep_replay_advance(struct RollstepReplay* replay, uint64_t elapsed_us);

// Goes to `tick` of this match, or to the nearest one that was recorded.
RollstepResult rollstep_replay_seek(struct RollstepReplay* replay, uint64_t tick);

// Gives the place of playback.
RollstepResult rollstep_replay_get_status(struct RollstepReplay* replay, struct RollstepReplayStatus *status);

// Like `rollstep_next_effect`. None is ever cancelled.
RollstepResult rollstep_replay_next_effect(struct RollstepReplay* replay, struct RollstepEffect *effect);

// The cause of this thread's last error, as a line of UTF-8. It is never null, and lasts until
// this thread's next error.
const char *rollstep_last_error(void);

// The library's version, such as "0.1.0".
const char *rollstep_version(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ROLLSTEP_H */
