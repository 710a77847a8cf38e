// A small game, and machines that play it in virtual time over a transport in memory.
// A stored replay was recorded with the game, so its rules must never change.
#ifndef SUPPORT_H
#define SUPPORT_H

#include <rollstep.h>

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == ROLLSTEP_OK)
#define RUN(test) (begin(#test), (test)(), finish())

enum { MACHINES = 4, FRAME_US = 16667, KINDS = 32, MAILBOX = 256 };

typedef struct {
    int16_t stick;
    uint8_t jump;
    uint8_t unused;
} Pad;

// Only `length` bytes of the log are saved, so the state changes its size.
typedef struct {
    int32_t positions[MACHINES];
    uint32_t jumps[MACHINES];
    uint32_t joins, leaves, host_commands, poison, length;
    char log[256];
} World;

typedef struct {
    uint64_t from;
    size_t size;
    char data[1200];
} Datagram;

typedef struct Machine {
    RollstepSession *session;
    RollstepGame game;
    RollstepTransport transport;
    RollstepOptions options;
    World world;
    // Runs at the start of each step.
    void (*on_step)(struct Machine *machine, const RollstepStep *step);
    RollstepResult result;
    // By kind: how many there were, and the last.
    int event_count[KINDS], effect_count[KINDS];
    RollstepEvent events[KINDS];
    char texts[KINDS][256];
    // Jumps that are on the screen, by the effects.
    int jumps_shown;
    Datagram mailbox[MAILBOX];
    size_t mail_read, mail_written, largest_sent;
} Machine;

extern Machine machines[MACHINES];
extern uint64_t now_us;

void check(bool holds, const char *text, const char *file, int line);
// Makes all machines new, without sessions.
void begin(const char *name);
void finish(void);

RollstepSettings settings_for(uint32_t players);
// Machine 0 hosts. A guest has 40 ms of lag and 5% of loss, each way.
Machine *host(RollstepSettings settings);
Machine *join(int index);
RollstepStatus status_of(const Machine *machine);
RollstepStats stats_of(const Machine *machine);
void run_frames(int count);
// Ends the match, and checks that all have the host's world.
void end_and_compare(void);

void misuse_tests(void);
void match_tests(void);

#endif
