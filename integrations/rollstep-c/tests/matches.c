// What a game gets from the C API.
#include <stdio.h>
#include <string.h>

#include "support.h"

static void poison_tick_240(Machine *machine, const RollstepStep *step) {
    if (step->tick == 240) machine->world.poison = 7;
}

static void play_with_late_join_and_repair(uint32_t topology, uint32_t mode) {
    RollstepSettings settings = settings_for(3);
    settings.start_with = 2;
    settings.topology = topology;
    settings.mode = mode;
    settings.tick_rate = 50;
    const Machine *first = host(settings);
    Machine *second = join(1);
    second->on_step = poison_tick_240;
    run_frames(150);
    RollstepStatus status = status_of(second);
    CHECK(status.stage == ROLLSTEP_STAGE_PLAYING && status.topology == topology && status.mode == mode);
    CHECK(status.players == 3 && status.local_players == 2 && !status.is_host && status.tick_rate == 50);
    CHECK((status.tick > status.confirmed_tick) == (mode == ROLLSTEP_MODE_PREDICT));
    CHECK((stats_of(second).rollbacks > 0) == (mode == ROLLSTEP_MODE_PREDICT));

    const Machine *third = join(2);
    run_frames(450);
    end_and_compare();
    CHECK(third->events[ROLLSTEP_EVENT_RESET].tick > 50 && third->world.jumps[2] > 0);
    CHECK(first->events[ROLLSTEP_EVENT_JOINED].player == 2 && first->world.joins == 3);
    CHECK(second->events[ROLLSTEP_EVENT_DESYNC].tick == 240 && stats_of(second).repairs == 1);
    CHECK(strstr(second->texts[ROLLSTEP_EVENT_REPAIRED], "state[44] is 7 here and 0 on the host"));
    CHECK(stats_of(third).repairs == 0);
}

static void mesh_rollback(void) {
    play_with_late_join_and_repair(ROLLSTEP_TOPOLOGY_MESH, ROLLSTEP_MODE_PREDICT);
}

static void mesh_lockstep(void) {
    play_with_late_join_and_repair(ROLLSTEP_TOPOLOGY_MESH, ROLLSTEP_MODE_LOCKSTEP);
}

static void server_prediction(void) {
    play_with_late_join_and_repair(ROLLSTEP_TOPOLOGY_SERVER, ROLLSTEP_MODE_PREDICT);
}

static void server_lockstep(void) {
    play_with_late_join_and_repair(ROLLSTEP_TOPOLOGY_SERVER, ROLLSTEP_MODE_LOCKSTEP);
}

static void the_host_switches_a_mesh_and_each_machine_its_delay(void) {
    const Machine *first = host(settings_for(2)), *second = join(1);
    run_frames(120);
    CHECK(rollstep_set_mode(second->session, ROLLSTEP_MODE_LOCKSTEP) == ROLLSTEP_ERROR_NOT_HOST);
    OK(rollstep_set_mode(first->session, ROLLSTEP_MODE_LOCKSTEP));
    run_frames(120);
    CHECK(status_of(second).mode == ROLLSTEP_MODE_LOCKSTEP && status_of(second).input_delay > 0);
    OK(rollstep_set_mode(first->session, ROLLSTEP_MODE_PREDICT));
    OK(rollstep_set_input_delay(second->session, 2));
    run_frames(120);
    CHECK(second->event_count[ROLLSTEP_EVENT_MODE_CHANGED] == 2);
    CHECK(status_of(second).input_delay == 2 && status_of(first).input_delay == 0);
    end_and_compare();
}

static void a_dedicated_server_has_a_couch_and_a_spectator(void) {
    RollstepSettings settings = settings_for(2);
    settings.topology = ROLLSTEP_TOPOLOGY_SERVER;
    machines[0].options.is_spectator = machines[2].options.is_spectator = 1;
    machines[1].options.players = 2;
    const Machine *server = host(settings), *couch = join(1), *spectator = join(2);
    run_frames(600);
    CHECK(status_of(couch).local_players == 3 && status_of(spectator).local_players == 0);
    CHECK(status_of(server).is_host && status_of(server).peers == 2);

    RollstepPeer peer = ROLLSTEP_INIT(RollstepPeer);
    OK(rollstep_get_peer(couch->session, 0, &peer));
    CHECK(peer.is_host && peer.players == 0 && peer.send_rate > 0 && peer.loss < 0.3F);
    CHECK(peer.round_trip_us > 70000 && peer.round_trip_us < 140000);
    CHECK(rollstep_get_peer(couch->session, 1, &peer) == ROLLSTEP_NO_MORE);
    CHECK(stats_of(server).bytes_received > 0 && stats_of(couch).bytes_sent > 0);
    end_and_compare();
}

static void commands_are_applied_once_or_rejected(void) {
    static uint8_t largest[ROLLSTEP_MAX_COMMAND_SIZE];
    // Some of it does not compress, and so fills datagrams.
    for (uint32_t index = 0; index < 8000; index++) largest[index] = (uint8_t)(index * index * 2654435761U >> 24);
    machines[0].transport.max_datagram = 1150;
    const Machine *first = host(settings_for(2)), *second = join(1);
    uint64_t applied = 0, rejected = 0;
    run_frames(120);
    OK(rollstep_send_command(second->session, 1, "a\0b", 3, &applied));
    run_frames(60);
    OK(rollstep_send_command(first->session, ROLLSTEP_HOST, NULL, 0, NULL));
    OK(rollstep_send_command(first->session, 0, largest, sizeof largest, &rejected));
    CHECK(rollstep_send_command(second->session, ROLLSTEP_HOST, "", 0, NULL) == ROLLSTEP_ERROR_NOT_HOST);
    run_frames(600);
    end_and_compare();
    CHECK(first->world.length == 3 && memcmp(first->world.log, "a\0b", 3) == 0 && first->world.host_commands == 1);
    CHECK(second->events[ROLLSTEP_EVENT_COMMAND_APPLIED].command == applied && applied != rejected);
    CHECK(first->events[ROLLSTEP_EVENT_COMMAND_REJECTED].command == rejected);
    CHECK(strcmp(first->texts[ROLLSTEP_EVENT_COMMAND_REJECTED], "the log is full") == 0);
    CHECK(first->largest_sent > 1000 && first->largest_sent <= 1150);
}

static void the_effects_that_stay_are_those_that_happened(void) {
    host(settings_for(2));
    const Machine *guest = join(1);
    run_frames(300);
    end_and_compare();
    int jumps = (int)(guest->world.jumps[0] + guest->world.jumps[1]);
    CHECK(guest->effect_count[ROLLSTEP_EFFECT_CANCEL] > 0);
    CHECK(guest->jumps_shown == jumps && guest->effect_count[ROLLSTEP_EFFECT_CONFIRM] == jumps);
}

static void emit_keyed_and_confirmed(Machine *machine, const RollstepStep *step) {
    const World *world = &machine->world;
    if (step->tick == 60) OK(rollstep_step_emit_keyed(step, 9, world->positions, 4));
    if (step->tick == 70) OK(rollstep_step_emit_confirmed(step, "goal", 4));
}

static void a_keyed_effect_outlasts_a_correction_and_a_confirmed_one_waits(void) {
    host(settings_for(2))->on_step = emit_keyed_and_confirmed;
    Machine *guest = &machines[1];
    guest->on_step = emit_keyed_and_confirmed;
    // The guest is updated by hand, so that its effects are left to read.
    RollstepSession *session = join(1)->session;
    guest->result = ROLLSTEP_NO_MORE;
    RollstepEffect effect = ROLLSTEP_INIT(RollstepEffect);
    uint64_t keyed = 0;
    int count = 0;
    for (int frame = 0; frame < 300; frame++) {
        run_frames(1);
        OK(rollstep_update_at(session, now_us));
        while (rollstep_next_effect(session, &effect) == ROLLSTEP_OK) {
            if (effect.size != 4) continue;
            count++;
            CHECK(effect.kind != ROLLSTEP_EFFECT_CANCEL);
            bool is_final = status_of(guest).confirmed_tick >= effect.tick;
            if (effect.tick == 70) {
                CHECK(is_final && memcmp(effect.data, "goal", 4) == 0 && effect.id != keyed);
            } else if (effect.kind == ROLLSTEP_EFFECT_SHOW) {
                CHECK(!is_final && effect.tick == 60);
                keyed = effect.id;
            } else {
                CHECK(effect.id == keyed);
            }
        }
    }
    CHECK(count == 4);
}

static void a_press_counts_once_at_any_frame_rate(void) {
    const Machine *alone = host(settings_for(1));
    run_frames(30);
    uint32_t before = alone->world.jumps[0];
    const Pad press = {.jump = 1}, idle = {0};
    OK(rollstep_set_input(alone->session, 0, &press, sizeof press));
    OK(rollstep_set_input(alone->session, 0, &idle, sizeof idle));
    OK(rollstep_update_at(alone->session, now_us + 100000));
    OK(rollstep_set_input(alone->session, 0, &press, sizeof press));
    OK(rollstep_update_at(alone->session, now_us + 200000));
    CHECK(alone->world.jumps[0] == before + 2);
}

static void the_host_starts_pauses_kicks_and_rematches(void) {
    const Machine *first = host(settings_for(4)), *second = join(1);
    run_frames(90);
    Machine *third = join(2);
    run_frames(90);
    CHECK(status_of(second).stage == ROLLSTEP_STAGE_LOBBY);
    OK(rollstep_start(first->session));
    run_frames(120);
    OK(rollstep_pause(first->session));
    run_frames(60);
    CHECK(status_of(second).stage == ROLLSTEP_STAGE_PAUSED);
    OK(rollstep_resume(first->session));
    run_frames(90);
    CHECK(second->events[ROLLSTEP_EVENT_RESUMED].tick == second->events[ROLLSTEP_EVENT_PAUSED].tick + 1);

    OK(rollstep_kick(first->session, 2, "no camping"));
    run_frames(120);
    CHECK(third->result == ROLLSTEP_ERROR_DISCONNECTED && strstr(rollstep_last_error(), "no camping"));
    CHECK(strcmp(second->texts[ROLLSTEP_EVENT_LEFT], "kicked") == 0 && second->world.leaves == 1);
    OK(rollstep_free(third->session));
    third->session = NULL;

    CHECK(rollstep_rematch(first->session) == ROLLSTEP_ERROR_NOT_NOW);
    end_and_compare();
    OK(rollstep_rematch(first->session));
    run_frames(120);
    CHECK(second->event_count[ROLLSTEP_EVENT_RESET] == 2);
    OK(rollstep_leave(first->session));
    run_frames(240);
    CHECK(status_of(first).stage == ROLLSTEP_STAGE_CLOSED && status_of(second).is_host);
    CHECK(second->events[ROLLSTEP_EVENT_HOST_CHANGED].players == 2);
}

static void a_stored_identity_gets_its_slot_back(void) {
    RollstepSettings settings = settings_for(2);
    settings.topology = ROLLSTEP_TOPOLOGY_SERVER;
    settings.timeout_ms = 1000;
    machines[1].options.identity = machines[2].options.identity =
        "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
    const Machine *server = host(settings);
    Machine *crashed = join(1);
    run_frames(120);
    crashed->result = ROLLSTEP_NO_MORE;
    run_frames(90);
    CHECK(server->events[ROLLSTEP_EVENT_INTERRUPTED].players == 2);
    CHECK(strcmp(server->texts[ROLLSTEP_EVENT_LEFT], "timed out") == 0);
    const Machine *restarted = join(2);
    run_frames(180);
    CHECK(status_of(restarted).local_players == 2);
}

static void another_key_or_game_is_refused(void) {
    const char *key = "5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c";
    machines[0].options.key = machines[2].options.key = key;
    machines[3].options.key = " 5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C5C\n";
    machines[2].game.input_size = 2;
    host(settings_for(2));
    const Machine *stranger = join(1);
    run_frames(240);
    CHECK(stranger->result == ROLLSTEP_ERROR_REFUSED && strstr(rollstep_last_error(), "key"));
    const Machine *other = join(2);
    run_frames(240);
    CHECK(other->result == ROLLSTEP_ERROR_REFUSED && strstr(rollstep_last_error(), "jumpers 1 (2-byte input)"));
    const Machine *invited = join(3);
    run_frames(240);
    CHECK(status_of(invited).stage == ROLLSTEP_STAGE_PLAYING);
}

static void a_match_without_encryption_is_only_for_those_who_agree(void) {
    machines[0].options.is_unencrypted = machines[2].options.is_unencrypted = 1;
    host(settings_for(2));
    const Machine *careful = join(1), *trusting = join(2);
    run_frames(240);
    CHECK(careful->result == ROLLSTEP_ERROR_REFUSED && status_of(trusting).stage == ROLLSTEP_STAGE_PLAYING);
}

static void lockstep_says_whom_a_narrow_link_has_it_wait_for(void) {
    RollstepSettings settings = settings_for(2);
    settings.mode = ROLLSTEP_MODE_LOCKSTEP;
    const Machine *first = host(settings), *second = join(1);
    run_frames(180);
    RollstepConditions narrow = ROLLSTEP_INIT(RollstepConditions);
    narrow.bandwidth = 10;
    OK(rollstep_set_conditions(second->session, &narrow));
    run_frames(60);
    CHECK(status_of(first).waiting_for == 2 && stats_of(first).stalled_ticks > 30);
}

static RollstepReplayStatus place_of(RollstepReplay *replay) {
    RollstepReplayStatus status = ROLLSTEP_INIT(RollstepReplayStatus);
    OK(rollstep_replay_get_status(replay, &status));
    return status;
}

static void a_replay_plays_seeks_and_notices_other_rules(void) {
    const Machine *first = host(settings_for(2)), *second = join(1);
    OK(rollstep_record(second->session, "match.replay"));
    run_frames(480);
    end_and_compare();
    OK(rollstep_stop_recording(second->session));
    uint64_t last_tick = first->events[ROLLSTEP_EVENT_ENDED].tick;

    Machine *viewer = &machines[2];
    RollstepReplay *replay = NULL;
    OK(rollstep_replay_open(&viewer->game, "match.replay", &replay));
    CHECK(place_of(replay).last_tick == last_tick && place_of(replay).tick_rate == 60);
    OK(rollstep_replay_advance(replay, 1000000));
    CHECK(place_of(replay).tick == place_of(replay).first_tick + 60 && place_of(replay).players == 3);
    RollstepEffect effect = ROLLSTEP_INIT(RollstepEffect);
    uint32_t shown = 0;
    do {
        while (rollstep_replay_next_effect(replay, &effect) == ROLLSTEP_OK) {
            shown += effect.kind == ROLLSTEP_EFFECT_SHOW && effect.tick > 60;
        }
    } while (rollstep_replay_step(replay) == ROLLSTEP_OK);
    CHECK(rollstep_replay_step(replay) == ROLLSTEP_NO_MORE);
    CHECK(memcmp(&viewer->world, &first->world, sizeof(World)) == 0);

    OK(rollstep_replay_seek(replay, 60));
    CHECK(shown == first->world.jumps[0] + first->world.jumps[1] - viewer->world.jumps[0] - viewer->world.jumps[1]);
    viewer->on_step = poison_tick_240;
    CHECK(rollstep_replay_advance(replay, 10000000) == ROLLSTEP_ERROR_DIVERGED);
    OK(rollstep_replay_free(replay));

    viewer->game.name = "jumpers 2";
    CHECK(rollstep_replay_open(&viewer->game, "match.replay", &replay) == ROLLSTEP_ERROR_FILE);
    CHECK(!replay && strstr(rollstep_last_error(), "jumpers 1") && remove("match.replay") == 0);
}

// Every later release must play this file, so never write it again, nor change the game.
static void the_stored_replay_plays(void) {
    const World *world = &machines->world;
    RollstepReplay *replay = NULL;
    OK(rollstep_replay_open(&machines->game, "tests/v2/jumpers.replay", &replay));
    for (int tick = 0; tick < 173; tick++) OK(rollstep_replay_step(replay));
    CHECK(rollstep_replay_step(replay) == ROLLSTEP_NO_MORE);
    CHECK(place_of(replay).tick == 173 && world->positions[0] == -3685 && world->positions[1] == 489);
    CHECK(world->length == 5 && memcmp(world->log, "a\0bcd", 5) == 0 && world->host_commands == 1);
    OK(rollstep_replay_free(replay));
}

static void a_host_on_any_port_is_joined_over_udp(void) {
    RollstepSettings settings = settings_for(2);
    Machine *first = &machines[0], *second = &machines[1];
    OK(rollstep_host(&first->game, &settings, NULL, "127.0.0.1:0", &first->session));
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%u", (unsigned)status_of(first).port);
    CHECK(rollstep_host(&first->game, &settings, NULL, address, &second->session) == ROLLSTEP_ERROR_NETWORK);
    OK(rollstep_join(&second->game, NULL, address, &second->session));
    run_frames(120);
    end_and_compare();
    CHECK(second->world.jumps[0] + second->world.jumps[1] > 0);
}

void match_tests(void) {
    RUN(mesh_rollback);
    RUN(mesh_lockstep);
    RUN(server_prediction);
    RUN(server_lockstep);
    RUN(the_host_switches_a_mesh_and_each_machine_its_delay);
    RUN(a_dedicated_server_has_a_couch_and_a_spectator);
    RUN(commands_are_applied_once_or_rejected);
    RUN(the_effects_that_stay_are_those_that_happened);
    RUN(a_keyed_effect_outlasts_a_correction_and_a_confirmed_one_waits);
    RUN(a_press_counts_once_at_any_frame_rate);
    RUN(the_host_starts_pauses_kicks_and_rematches);
    RUN(a_stored_identity_gets_its_slot_back);
    RUN(another_key_or_game_is_refused);
    RUN(a_match_without_encryption_is_only_for_those_who_agree);
    RUN(lockstep_says_whom_a_narrow_link_has_it_wait_for);
    RUN(a_replay_plays_seeks_and_notices_other_rules);
    RUN(the_stored_replay_plays);
    RUN(a_host_on_any_port_is_joined_over_udp);
}
