// A caller's mistakes give an error code and a message.
#include <pthread.h>
#include <string.h>

#include "support.h"

#define FAILS(call, code, words) CHECK((call) == (code) && strstr(rollstep_last_error(), words))
#define NO_SESSION(call) FAILS(call, ROLLSTEP_ERROR_NULL, "the session is null")

static void no_function_takes_a_null_handle(void) {
    NO_SESSION(rollstep_update(NULL));
    NO_SESSION(rollstep_update_at(NULL, 0));
    NO_SESSION(rollstep_set_input(NULL, 0, "", 0));
    NO_SESSION(rollstep_send_command(NULL, 0, "", 0, NULL));
    NO_SESSION(rollstep_set_mode(NULL, 0));
    NO_SESSION(rollstep_set_input_delay(NULL, 0));
    NO_SESSION(rollstep_set_conditions(NULL, NULL));
    NO_SESSION(rollstep_start(NULL));
    NO_SESSION(rollstep_pause(NULL));
    NO_SESSION(rollstep_resume(NULL));
    NO_SESSION(rollstep_end(NULL));
    NO_SESSION(rollstep_rematch(NULL));
    NO_SESSION(rollstep_kick(NULL, 0, ""));
    NO_SESSION(rollstep_leave(NULL));
    NO_SESSION(rollstep_get_status(NULL, NULL));
    NO_SESSION(rollstep_get_stats(NULL, NULL));
    NO_SESSION(rollstep_get_peer(NULL, 0, NULL));
    NO_SESSION(rollstep_next_event(NULL, NULL));
    NO_SESSION(rollstep_next_effect(NULL, NULL));
    NO_SESSION(rollstep_record(NULL, ""));
    NO_SESSION(rollstep_stop_recording(NULL));
    FAILS(rollstep_replay_step(NULL), ROLLSTEP_ERROR_NULL, "the replay");
    FAILS(rollstep_replay_advance(NULL, 0), ROLLSTEP_ERROR_NULL, "the replay");
    FAILS(rollstep_replay_seek(NULL, 0), ROLLSTEP_ERROR_NULL, "the replay");
    FAILS(rollstep_replay_get_status(NULL, NULL), ROLLSTEP_ERROR_NULL, "the replay");
    FAILS(rollstep_replay_next_effect(NULL, NULL), ROLLSTEP_ERROR_NULL, "the replay");
    FAILS(rollstep_step_command(NULL, 0, NULL), ROLLSTEP_ERROR_NULL, "the step");
    FAILS(rollstep_step_reject(NULL, 0, ""), ROLLSTEP_ERROR_NULL, "the step");
    FAILS(rollstep_step_emit(NULL, "", 0), ROLLSTEP_ERROR_NULL, "the step");
    FAILS(rollstep_step_emit_keyed(NULL, 0, "", 0), ROLLSTEP_ERROR_NULL, "the step");
    FAILS(rollstep_step_emit_confirmed(NULL, "", 0), ROLLSTEP_ERROR_NULL, "the step");
    OK(rollstep_free(NULL));
    OK(rollstep_replay_free(NULL));
}

// Hosting fails once one field is changed, and leaves no session.
#define HOSTING_FAILS(change, code, words)                                             \
    do {                                                                               \
        RollstepGame game = machines->game;                                            \
        RollstepSettings settings = settings_for(2);                                   \
        RollstepOptions options = machines->options;                                   \
        RollstepTransport transport = machines->transport;                             \
        options.transport = &transport;                                                \
        RollstepSession *session = (RollstepSession *)&game;                           \
        change;                                                                        \
        FAILS(rollstep_host(&game, &settings, &options, NULL, &session), code, words); \
        CHECK(!session);                                                               \
    } while (0)

static void a_wrong_field_is_named(void) {
    char long_name[152] = {0};
    memset(long_name, 'x', 151);
    HOSTING_FAILS(game.struct_size = 0, ROLLSTEP_ERROR_SIZE, "ROLLSTEP_INIT(RollstepGame)");
    HOSTING_FAILS(game.struct_size = sizeof(void *), ROLLSTEP_ERROR_SIZE, "struct_size");
    HOSTING_FAILS(settings.struct_size = SIZE_MAX, ROLLSTEP_ERROR_SIZE, "RollstepSettings");
    HOSTING_FAILS(options.struct_size += 1, ROLLSTEP_ERROR_SIZE, "RollstepOptions");
    HOSTING_FAILS(game.name = NULL, ROLLSTEP_ERROR_NULL, "name");
    HOSTING_FAILS(game.name = "\xff", ROLLSTEP_ERROR_VALUE, "UTF-8");
    HOSTING_FAILS(game.name = long_name, ROLLSTEP_ERROR_SIZE, "from 1 to 150");
    HOSTING_FAILS(game.input_size = 0, ROLLSTEP_ERROR_SIZE, "input");
    HOSTING_FAILS(game.input_size = ROLLSTEP_MAX_INPUT_SIZE + 1, ROLLSTEP_ERROR_SIZE, "from 1 to 63");
    HOSTING_FAILS(game.step = NULL, ROLLSTEP_ERROR_NULL, "step");
    HOSTING_FAILS(game.save = NULL, ROLLSTEP_ERROR_NULL, "save");
    HOSTING_FAILS(game.load = NULL, ROLLSTEP_ERROR_NULL, "load");
    HOSTING_FAILS(settings.players = 0, ROLLSTEP_ERROR_VALUE, "players");
    HOSTING_FAILS(settings.topology = 2, ROLLSTEP_ERROR_VALUE, "2 is no RollstepTopology");
    HOSTING_FAILS(settings.mode = 3, ROLLSTEP_ERROR_VALUE, "3 is no RollstepMode");
    HOSTING_FAILS(settings.tick_rate = 1000, ROLLSTEP_ERROR_VALUE, "tick_rate");
    HOSTING_FAILS(settings.hash_interval = 100000, ROLLSTEP_ERROR_VALUE, "hash_interval");
    HOSTING_FAILS(settings.prediction_window_ms = 2001, ROLLSTEP_ERROR_VALUE, "prediction_window");
    HOSTING_FAILS(options.key = "secret", ROLLSTEP_ERROR_VALUE, "the key");
    HOSTING_FAILS(options.input_delay = 61, ROLLSTEP_ERROR_VALUE, "input_delay");
    HOSTING_FAILS(options.max_bandwidth = 1, ROLLSTEP_ERROR_VALUE, "max_bandwidth");
    HOSTING_FAILS(options.is_spectator = options.players = 1, ROLLSTEP_ERROR_VALUE, "spectator");
    HOSTING_FAILS(options.transport = NULL, ROLLSTEP_ERROR_NULL, "the address");
    HOSTING_FAILS(transport.send = NULL, ROLLSTEP_ERROR_NULL, "send");
    HOSTING_FAILS(transport.receive = NULL, ROLLSTEP_ERROR_NULL, "receive");
    HOSTING_FAILS(transport.max_datagram = 500, ROLLSTEP_ERROR_NETWORK, "500");
}

static void a_wrong_argument_is_named_and_the_match_goes_on(void) {
    RollstepSession *session = NULL;
    RollstepReplay *replay = NULL;
    const RollstepGame *game = &machines->game;
    FAILS(rollstep_host(game, NULL, NULL, "127.0.0.1:0", &session), ROLLSTEP_ERROR_NULL, "RollstepSettings");
    FAILS(rollstep_join(NULL, NULL, "127.0.0.1:1", &session), ROLLSTEP_ERROR_NULL, "RollstepGame");
    FAILS(rollstep_join(game, NULL, "127.0.0.1:1", NULL), ROLLSTEP_ERROR_NULL, "handle");
    FAILS(rollstep_join(game, NULL, "127.0.0.1", &session), ROLLSTEP_ERROR_NETWORK, "has no port");
    FAILS(rollstep_join(game, &machines->options, "127.0.0.1:1", &session), ROLLSTEP_ERROR_VALUE, "must be null");
    FAILS(rollstep_replay_open(game, NULL, &replay), ROLLSTEP_ERROR_NULL, "the path");
    FAILS(rollstep_replay_open(game, "absent.replay", &replay), ROLLSTEP_ERROR_FILE, "absent.replay");

    session = host(settings_for(1))->session;
    run_frames(10);
    Pad pad = {0};
    FAILS(rollstep_set_input(session, 0, NULL, sizeof pad), ROLLSTEP_ERROR_NULL, "the input");
    FAILS(rollstep_set_input(session, 0, &pad, 3), ROLLSTEP_ERROR_SIZE, "the input has 3 bytes, but must have 4");
    FAILS(rollstep_set_input(session, 0, &pad, SIZE_MAX), ROLLSTEP_ERROR_SIZE, "the input");
    FAILS(rollstep_set_input(session, 1, &pad, sizeof pad), ROLLSTEP_ERROR_VALUE, "player 1 does not play");
    FAILS(rollstep_set_input(session, 256, &pad, sizeof pad), ROLLSTEP_ERROR_VALUE, "no player 256");
    FAILS(rollstep_send_command(session, 0, NULL, 1, NULL), ROLLSTEP_ERROR_NULL, "the command");
    FAILS(rollstep_send_command(session, 0, &pad, ROLLSTEP_MAX_COMMAND_SIZE + 1, NULL), ROLLSTEP_ERROR_SIZE,
          "the command");
    FAILS(rollstep_set_mode(session, 77), ROLLSTEP_ERROR_VALUE, "77");
    FAILS(rollstep_kick(session, 0, NULL), ROLLSTEP_ERROR_NULL, "the reason");
    FAILS(rollstep_record(session, "absent/match.replay"), ROLLSTEP_ERROR_FILE, "absent/match.replay");
    FAILS(rollstep_get_status(session, NULL), ROLLSTEP_ERROR_NULL, "RollstepStatus");
    RollstepConditions conditions = ROLLSTEP_INIT(RollstepConditions);
    conditions.loss = 5;
    FAILS(rollstep_set_conditions(session, &conditions), ROLLSTEP_ERROR_VALUE, "from 0 to 1");
    while (rollstep_set_input(session, 0, &pad, sizeof pad) == ROLLSTEP_OK) continue;
    FAILS(rollstep_set_input(session, 0, &pad, sizeof pad), ROLLSTEP_ERROR_QUEUE_FULL, "inputs");
    OK(rollstep_update_at(session, now_us));
    end_and_compare();
}

static void a_wrong_struct_loses_no_event(void) {
    RollstepSession *session = host(settings_for(1))->session;
    OK(rollstep_update(session));
    RollstepEvent event = {0};
    FAILS(rollstep_next_event(session, &event), ROLLSTEP_ERROR_SIZE, "ROLLSTEP_INIT(RollstepEvent)");
    event = ROLLSTEP_INIT(RollstepEvent);
    OK(rollstep_next_event(session, &event));
    CHECK(event.kind == ROLLSTEP_EVENT_RESET && !*event.text);
}

static void a_later_releases_structs_work_unless_they_ask_for_more(void) {
    struct {
        RollstepSettings known;
        uint64_t added;
    } settings = {settings_for(1), 1};
    settings.known.struct_size = sizeof settings;
    Machine *alone = machines;
    FAILS(rollstep_host(&alone->game, &settings.known, &alone->options, NULL, &alone->session), ROLLSTEP_ERROR_SIZE,
          "older");
    settings.added = 0;
    OK(rollstep_host(&alone->game, &settings.known, &alone->options, NULL, &alone->session));

    struct {
        RollstepStatus known;
        uint64_t added;
    } status = {{.struct_size = sizeof status}, 1};
    OK(rollstep_get_status(alone->session, &status.known));
    CHECK(status.known.struct_size == sizeof status && status.known.is_host && status.added == 0);
}

static const RollstepStep *kept_step;

static void *call_from_another_thread(void *session) {
    FAILS(rollstep_update(session), ROLLSTEP_ERROR_BUSY, "another thread");
    FAILS(rollstep_free(session), ROLLSTEP_ERROR_BUSY, "another thread");
    FAILS(rollstep_step_emit(kept_step, "", 0), ROLLSTEP_ERROR_NOT_NOW, "not running");
    return NULL;
}

static void misbehave(Machine *machine, const RollstepStep *step) {
    RollstepStatus status = ROLLSTEP_INIT(RollstepStatus);
    RollstepSession *other = NULL;
    FAILS(rollstep_update(machine->session), ROLLSTEP_ERROR_BUSY, "inside a callback");
    FAILS(rollstep_get_status(machine->session, &status), ROLLSTEP_ERROR_BUSY, "inside a callback");
    FAILS(rollstep_free(machine->session), ROLLSTEP_ERROR_BUSY, "inside a callback");
    FAILS(rollstep_join(&machine->game, &machine->options, NULL, &other), ROLLSTEP_ERROR_BUSY, "inside a callback");
    FAILS(rollstep_step_emit(step, NULL, 1), ROLLSTEP_ERROR_NULL, "the effect");
    FAILS(rollstep_step_emit(step, "", ROLLSTEP_MAX_EFFECT_SIZE + 1), ROLLSTEP_ERROR_SIZE, "4096");
    FAILS(rollstep_step_reject(step, 5, "no"), ROLLSTEP_ERROR_VALUE, "no command 5");
    FAILS(rollstep_step_command(step, 0, NULL), ROLLSTEP_ERROR_NULL, "RollstepCommand");
    kept_step = step;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, call_from_another_thread, machine->session) == 0);
    CHECK(pthread_join(thread, NULL) == 0 && strstr(rollstep_last_error(), "RollstepCommand"));
    machine->on_step = NULL;
}

static void a_callback_cannot_call_back(void) {
    host(settings_for(1))->on_step = misbehave;
    run_frames(10);
    CHECK(kept_step);
    FAILS(rollstep_step_emit(kept_step, "", 0), ROLLSTEP_ERROR_NOT_NOW, "not running");
    end_and_compare();
}

static size_t save_nothing(void *user, void *buffer, size_t capacity) {
    (void)user, (void)buffer, (void)capacity;
    return 0;
}

static size_t save_ever_more(void *user, void *buffer, size_t capacity) {
    (void)user, (void)buffer;
    return capacity + 1;
}

static size_t save_too_much(void *user, void *buffer, size_t capacity) {
    (void)user, (void)buffer, (void)capacity;
    return SIZE_MAX;
}

static RollstepResult update_until_error(RollstepSession *session) {
    RollstepResult result = ROLLSTEP_OK;
    for (int frame = 0; frame < 300 && result == ROLLSTEP_OK; frame++) {
        run_frames(1);
        result = rollstep_update_at(session, now_us);
    }
    return result;
}

static void a_failed_save_ends_the_session(void) {
    size_t (*saves[])(void *, void *, size_t) = {save_nothing, save_ever_more, save_too_much};
    const char *words[] = {"save returned 0", "more room twice", "save returned"};
    RollstepSettings settings = settings_for(1);
    for (int index = 0; index < 3; index++) {
        RollstepSession *session = NULL;
        machines->game.save = saves[index];
        OK(rollstep_host(&machines->game, &settings, &machines->options, NULL, &session));
        FAILS(update_until_error(session), ROLLSTEP_ERROR_GAME, words[index]);
        FAILS(rollstep_end(session), ROLLSTEP_ERROR_GAME, words[index]);
        OK(rollstep_free(session));
    }
}

static bool load_nothing(void *user, const void *state, size_t size) {
    (void)user, (void)state, (void)size;
    return false;
}

static void a_failed_load_ends_the_session_with_a_goodbye(void) {
    RollstepSettings settings = settings_for(2);
    settings.start_with = 1;
    const Machine *first = host(settings);
    RollstepSession *session = NULL;
    machines[1].game.load = load_nothing;
    OK(rollstep_join(&machines[1].game, &machines[1].options, NULL, &session));
    FAILS(update_until_error(session), ROLLSTEP_ERROR_GAME, "load refused a state of 52 bytes");
    run_frames(30);
    CHECK(status_of(first).peers == 0);
    OK(rollstep_free(session));
    end_and_compare();
}

static int32_t receive_too_much(void *user, uint64_t *from, void *buffer, size_t capacity) {
    (void)user, (void)buffer;
    *from = 0;
    return (int32_t)capacity + 1;
}

static bool send_nothing(void *user, uint64_t to, const void *data, size_t size) {
    (void)user, (void)to, (void)data, (void)size;
    return false;
}

static void a_broken_transport_or_a_silent_host_ends_the_session(void) {
    machines[1].transport.receive = receive_too_much;
    FAILS(update_until_error(join(1)->session), ROLLSTEP_ERROR_NETWORK, "receive returned 1201");
    machines[2].transport.send = send_nothing;
    FAILS(update_until_error(join(2)->session), ROLLSTEP_ERROR_NETWORK, "send returned false");
    machines[3].options.patience_ms = 1000;
    FAILS(update_until_error(join(3)->session), ROLLSTEP_ERROR_DISCONNECTED, "no answer from the host within 1.0s");
}

void misuse_tests(void) {
    RUN(no_function_takes_a_null_handle);
    RUN(a_wrong_field_is_named);
    RUN(a_wrong_argument_is_named_and_the_match_goes_on);
    RUN(a_wrong_struct_loses_no_event);
    RUN(a_later_releases_structs_work_unless_they_ask_for_more);
    RUN(a_callback_cannot_call_back);
    RUN(a_failed_save_ends_the_session);
    RUN(a_failed_load_ends_the_session_with_a_goodbye);
    RUN(a_broken_transport_or_a_silent_host_ends_the_session);
}
