#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Machine machines[MACHINES];
uint64_t now_us;
static uint64_t seed = 1, dice;

void check(bool holds, const char *text, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\nseed: %llu\nlast error: %s\n", file, line, text,
                (unsigned long long)seed, rollstep_last_error());
        exit(1);
    }
}

static uint32_t roll(uint32_t sides) {
    dice = dice * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(dice >> 33) % sides;
}

static void run_commands(World *world, const RollstepStep *step) {
    RollstepCommand command = ROLLSTEP_INIT(RollstepCommand);
    for (size_t index = 0; rollstep_step_command(step, index, &command) == ROLLSTEP_OK; index++) {
        if (command.size > sizeof world->log - world->length) {
            OK(rollstep_step_reject(step, command.id, "the log is full"));
            continue;
        }
        memcpy(world->log + world->length, command.data, command.size);
        world->length += command.size;
        world->host_commands += command.player == ROLLSTEP_HOST;
    }
}

static void advance(void *user, const RollstepStep *step) {
    Machine *machine = user;
    World *world = &machine->world;
    const Pad *pads = step->inputs;
    if (machine->on_step) machine->on_step(machine, step);
    for (uint32_t player = 0; player < MACHINES; player++) {
        CHECK((step->players >> player & 1) || pads[player].stick == 0);
        world->joins += step->joined >> player & 1;
        world->leaves += step->left >> player & 1;
        world->positions[player] += pads[player].stick;
        if (pads[player].jump) {
            world->jumps[player]++;
            // The host's position is often guessed wrong, and the effect is then cancelled.
            int32_t where[] = {(int32_t)player, world->positions[0]};
            OK(rollstep_step_emit(step, where, sizeof where));
        }
    }
    run_commands(world, step);
}

static size_t save(void *user, void *buffer, size_t capacity) {
    const World *world = &((Machine *)user)->world;
    size_t size = offsetof(World, log) + world->length;
    if (size <= capacity) memcpy(buffer, world, size);
    return size;
}

static bool load(void *user, const void *state, size_t size) {
    World *world = &((Machine *)user)->world;
    if (size < offsetof(World, log) || size > sizeof *world) return false;
    memset(world, 0, sizeof *world);
    memcpy(world, state, size);
    return size == offsetof(World, log) + world->length;
}

static void guess_input(void *user, uint32_t player, void *input) {
    CHECK(user && player < MACHINES);
    ((Pad *)input)->jump = 0;
}

static void merge_inputs(void *user, uint32_t player, const void *older, void *newer) {
    CHECK(user && player < MACHINES);
    ((Pad *)newer)->jump += ((const Pad *)older)->jump;
}

// Addresses are wider than 32 bits, as a platform's are.
static const uint64_t first_address = 0x0110000100000000;

static bool send_mail(void *user, uint64_t to, const void *data, size_t size) {
    Machine *sender = user;
    CHECK(to - first_address < MACHINES && size <= sizeof sender->mailbox->data);
    Machine *receiver = &machines[to - first_address];
    if (size > sender->largest_sent) sender->largest_sent = size;
    if (receiver->mail_written - receiver->mail_read < MAILBOX) {
        Datagram *datagram = &receiver->mailbox[receiver->mail_written++ % MAILBOX];
        datagram->from = first_address + (uint64_t)(sender - machines);
        datagram->size = size;
        memcpy(datagram->data, data, size);
    }
    return true;
}

static int32_t receive_mail(void *user, uint64_t *from, void *buffer, size_t capacity) {
    Machine *machine = user;
    if (machine->mail_read == machine->mail_written) return 0;
    const Datagram *datagram = &machine->mailbox[machine->mail_read++ % MAILBOX];
    CHECK(datagram->size <= capacity);
    *from = datagram->from;
    memcpy(buffer, datagram->data, datagram->size);
    return (int32_t)datagram->size;
}

void begin(const char *name) {
    puts(name);
    fflush(stdout);
    dice = seed;
    now_us = 0;
    memset(machines, 0, sizeof machines);
    for (Machine *machine = machines; machine < machines + MACHINES; machine++) {
        machine->game = (RollstepGame){sizeof(RollstepGame), "jumpers 1", sizeof(Pad), machine, advance,
                                       save, load, guess_input, merge_inputs};
        machine->transport = ROLLSTEP_INIT(RollstepTransport);
        machine->transport.user = machine;
        machine->transport.send = send_mail;
        machine->transport.receive = receive_mail;
        machine->transport.host = first_address;
        machine->options = ROLLSTEP_INIT(RollstepOptions);
        machine->options.transport = &machine->transport;
        machine->options.insecure_seed = 1 + roll(1U << 30);
    }
}

void finish(void) {
    for (int index = 0; index < MACHINES; index++) OK(rollstep_free(machines[index].session));
}

RollstepSettings settings_for(uint32_t players) {
    RollstepSettings settings = ROLLSTEP_INIT(RollstepSettings);
    settings.players = players;
    return settings;
}

Machine *host(RollstepSettings settings) {
    OK(rollstep_host(&machines->game, &settings, &machines->options, NULL, &machines->session));
    return machines;
}

Machine *join(int index) {
    Machine *machine = &machines[index];
    OK(rollstep_join(&machine->game, &machine->options, NULL, &machine->session));
    RollstepConditions conditions = ROLLSTEP_INIT(RollstepConditions);
    conditions.seed = roll(1U << 30);
    conditions.delay_ms = 40;
    conditions.loss = 0.05F;
    OK(rollstep_set_conditions(machine->session, &conditions));
    return machine;
}

RollstepStatus status_of(const Machine *machine) {
    RollstepStatus status = ROLLSTEP_INIT(RollstepStatus);
    OK(rollstep_get_status(machine->session, &status));
    return status;
}

RollstepStats stats_of(const Machine *machine) {
    RollstepStats stats = ROLLSTEP_INIT(RollstepStats);
    OK(rollstep_get_stats(machine->session, &stats));
    return stats;
}

static void read_news(Machine *machine) {
    RollstepEvent event = ROLLSTEP_INIT(RollstepEvent);
    while (rollstep_next_event(machine->session, &event) == ROLLSTEP_OK) {
        machine->event_count[event.kind]++;
        machine->events[event.kind] = event;
        snprintf(machine->texts[event.kind], sizeof *machine->texts, "%s", event.text);
    }
    RollstepEffect effect = ROLLSTEP_INIT(RollstepEffect);
    while (rollstep_next_effect(machine->session, &effect) == ROLLSTEP_OK) {
        machine->effect_count[effect.kind]++;
        machine->jumps_shown += (effect.kind == ROLLSTEP_EFFECT_SHOW) - (effect.kind == ROLLSTEP_EFFECT_CANCEL);
    }
}

static void run_frame(Machine *machine) {
    RollstepStatus status = status_of(machine);
    for (uint32_t player = 0; player < MACHINES; player++) {
        if (!(status.local_players >> player & 1)) continue;
        Pad pad = {.stick = (int16_t)((int)roll(601) - 300), .jump = roll(10) == 0};
        OK(rollstep_set_input(machine->session, player, &pad, sizeof pad));
    }
    machine->result = rollstep_update_at(machine->session, now_us);
    read_news(machine);
}

void run_frames(int count) {
    for (; count > 0; count--, now_us += FRAME_US) {
        for (Machine *machine = machines; machine < machines + MACHINES; machine++) {
            if (machine->session && machine->result == ROLLSTEP_OK) run_frame(machine);
        }
    }
}

void end_and_compare(void) {
    OK(rollstep_end(machines->session));
    run_frames(180);
    for (const Machine *machine = machines; machine < machines + MACHINES; machine++) {
        if (!machine->session) continue;
        OK(machine->result);
        CHECK(status_of(machine).stage == ROLLSTEP_STAGE_ENDED);
        CHECK(machine->events[ROLLSTEP_EVENT_ENDED].hash == machines->events[ROLLSTEP_EVENT_ENDED].hash);
        CHECK(machine->events[ROLLSTEP_EVENT_ENDED].hash != 0);
        CHECK(memcmp(&machine->world, &machines->world, sizeof(World)) == 0);
    }
}

// Takes a seed, and writes its files into the current folder.
int main(int count, char **arguments) {
    if (count > 1) seed = strtoull(arguments[1], NULL, 10);
    misuse_tests();
    match_tests();
    printf("Rollstep %s passed, with seed %llu\n", rollstep_version(), (unsigned long long)seed);
    return 0;
}
