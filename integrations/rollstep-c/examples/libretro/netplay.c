// Netplay for an unmodified libretro core: a step is one of its frames, and a state is its save state.
// It compiles as C and as C++.
#include <SDL.h>
#include <libretro.h>
#include <rollstep.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: netplay CORE GAME host|join ADDRESS [OPTION]...\n"
    "  --server        as the host, confirm the ticks; default: peer to peer\n"
    "  --lockstep      as the host, start without prediction\n"
    "  --ticks N       as the host, end the match after N frames of the game\n"
    "  --lag MS        delay all datagrams, each way\n"
    "  --loss PERCENT  lose some of them\n"
    "  --bot           press buttons at random\n"
    "  --corrupt TICK  damage the console's memory, to see it repaired\n"
    "The pad is the arrows, Z, X, A, S, Enter and right Shift. Tab switches the mode, and Escape leaves.";

enum { PADS = 4 };

// In the order of RETRO_DEVICE_ID_JOYPAD_*.
static const SDL_Scancode keys[] = {SDL_SCANCODE_Z,    SDL_SCANCODE_A,     SDL_SCANCODE_RSHIFT, SDL_SCANCODE_RETURN,
                                    SDL_SCANCODE_UP,   SDL_SCANCODE_DOWN,  SDL_SCANCODE_LEFT,   SDL_SCANCODE_RIGHT,
                                    SDL_SCANCODE_X,    SDL_SCANCODE_S};

// A core's callbacks have no user pointer, so all that they touch is global.
static struct {
    void *library;
    void (*run)(void);
    size_t (*serialize_size)(void);
    bool (*serialize)(void *, size_t);
    bool (*unserialize)(const void *, size_t);
    void *(*memory)(unsigned);
    size_t (*memory_size)(unsigned);
    Uint32 pixel_format;
    struct retro_system_av_info av;
    char name[128];
} core;

static const RollstepStep *running;
static uint64_t corrupt_tick;
static bool is_bot;
static SDL_Renderer *renderer;
static SDL_Texture *picture;
static SDL_Rect visible;
static SDL_AudioDeviceID speaker;

static void require(bool holds, const char *format, ...) {
    if (holds) return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

static void check(RollstepResult result) { require(result >= 0, "%s", rollstep_last_error()); }

static void check_sdl(bool holds) { require(holds, "%s", SDL_GetError()); }

// What the core calls

static bool on_environment(unsigned request, void *data) {
    static const Uint32 formats[] = {SDL_PIXELFORMAT_RGB555, SDL_PIXELFORMAT_RGB888, SDL_PIXELFORMAT_RGB565};
    switch (request) {
    case RETRO_ENVIRONMENT_SET_PIXEL_FORMAT:
        if (*(const unsigned *)data >= SDL_arraysize(formats)) return false;
        core.pixel_format = formats[*(const unsigned *)data];
        return true;
    case RETRO_ENVIRONMENT_GET_SYSTEM_DIRECTORY: *(const char **)data = "."; return true;
    case RETRO_ENVIRONMENT_GET_CAN_DUPE: *(bool *)data = true; return true;
    default: return false;
    }
}

// A frame that runs again has been seen and heard already.
static bool is_new_frame(void) { return running && !running->is_resimulated; }

static void on_video(const void *pixels, unsigned width, unsigned height, size_t pitch) {
    if (!pixels || !is_new_frame()) return;
    visible.w = (int)width;
    visible.h = (int)height;
    SDL_UpdateTexture(picture, &visible, pixels, (int)pitch);
}

static size_t on_samples(const int16_t *samples, size_t count) {
    // A joiner catches up on many frames at once, and their sound would lag for good.
    bool has_room = SDL_GetQueuedAudioSize(speaker) < 4 * core.av.timing.sample_rate / 10;
    if (speaker && is_new_frame() && has_room) SDL_QueueAudio(speaker, samples, (Uint32)(4 * count));
    return count;
}

static void on_sample(int16_t left, int16_t right) {
    const int16_t both[] = {left, right};
    on_samples(both, 1);
}

static void on_poll(void) {}

static int16_t on_input(unsigned port, unsigned device, unsigned index, unsigned button) {
    if (!running || port >= PADS || device != RETRO_DEVICE_JOYPAD || index != 0 || button >= 16) return 0;
    return (int16_t)(((const uint16_t *)running->inputs)[port] >> button & 1);
}

// What Rollstep calls

static void step(void *user, const RollstepStep *tick) {
    (void)user;
    running = tick;
    core.run();
    running = NULL;
    size_t size = core.memory_size(RETRO_MEMORY_SYSTEM_RAM);
    if (tick->tick == corrupt_tick && size) ((uint8_t *)core.memory(RETRO_MEMORY_SYSTEM_RAM))[size - 1] ^= 0xff;
}

static size_t save(void *user, void *buffer, size_t capacity) {
    (void)user;
    size_t size = core.serialize_size();
    return size > capacity || core.serialize(buffer, size) ? size : 0;
}

static bool load(void *user, const void *state, size_t size) {
    (void)user;
    return core.unserialize(state, size);
}

// Setting up

typedef void (*Function)(void);

static Function symbol(const char *name) {
    void *address = SDL_LoadFunction(core.library, name);
    check_sdl(address != NULL);
    Function function = NULL;
    memcpy((void *)&function, (void *)&address, sizeof function);
    return function;
}

// The core's function of this name, with the type that libretro.h gives it.
#define CORE(name) ((__typeof__(&(name)))symbol(#name))

// Returns the game's bytes, which a core may go on reading.
static void *start_core(const char *core_path, const char *game_path) {
    core.library = SDL_LoadObject(core_path);
    check_sdl(core.library != NULL);
    require(CORE(retro_api_version)() == RETRO_API_VERSION, "%s has another version of libretro", core_path);
    core.run = CORE(retro_run);
    core.serialize_size = CORE(retro_serialize_size);
    core.serialize = CORE(retro_serialize);
    core.unserialize = CORE(retro_unserialize);
    core.memory = CORE(retro_get_memory_data);
    core.memory_size = CORE(retro_get_memory_size);
    core.pixel_format = SDL_PIXELFORMAT_RGB555;
    CORE(retro_set_environment)(on_environment);
    CORE(retro_set_video_refresh)(on_video);
    CORE(retro_set_audio_sample)(on_sample);
    CORE(retro_set_audio_sample_batch)(on_samples);
    CORE(retro_set_input_poll)(on_poll);
    CORE(retro_set_input_state)(on_input);
    CORE(retro_init)();

    struct retro_game_info game = {game_path, NULL, 0, NULL};
    void *bytes = SDL_LoadFile(game_path, &game.size);
    require(bytes != NULL, "can't read %s", game_path);
    game.data = bytes;
    require(CORE(retro_load_game)(&game), "the core can't load %s", game_path);
    for (unsigned port = 0; port < PADS; port++) CORE(retro_set_controller_port_device)(port, RETRO_DEVICE_JOYPAD);
    CORE(retro_get_system_av_info)(&core.av);

    // Whoever has another core or another game is refused by this name.
    struct retro_system_info system;
    SDL_zero(system);
    CORE(retro_get_system_info)(&system);
    snprintf(core.name, sizeof core.name, "%.50s %.50s, game %08x", system.library_name, system.library_version,
             (unsigned)SDL_crc32(0, bytes, game.size));
    return bytes;
}

static SDL_Window *open_window(void) {
    const struct retro_game_geometry *size = &core.av.geometry;
    SDL_Window *window = NULL;
    check_sdl(SDL_Init(SDL_INIT_VIDEO) == 0);
    check_sdl(SDL_CreateWindowAndRenderer(2 * (int)size->base_width, 2 * (int)size->base_height,
                                          SDL_WINDOW_RESIZABLE, &window, &renderer) == 0);
    SDL_RenderSetLogicalSize(renderer, (int)size->base_width, (int)size->base_height);
    picture = SDL_CreateTexture(renderer, core.pixel_format, SDL_TEXTUREACCESS_STREAMING, (int)size->max_width,
                                (int)size->max_height);
    check_sdl(picture != NULL);

    SDL_AudioSpec sound;
    SDL_zero(sound);
    sound.freq = (int)core.av.timing.sample_rate;
    sound.format = AUDIO_S16SYS;
    sound.channels = 2;
    sound.samples = 1024;
    if (SDL_InitSubSystem(SDL_INIT_AUDIO) == 0) speaker = SDL_OpenAudioDevice(NULL, 0, &sound, NULL, 0);
    if (speaker) SDL_PauseAudioDevice(speaker, 0);
    else fprintf(stderr, "no sound: %s\n", SDL_GetError());
    return window;
}

// Takes the number after an option.
static uint32_t number(char ***option, long long most) {
    const char *name = **option, *text = *++*option;
    char *end = NULL;
    long long value = text ? strtoll(text, &end, 10) : -1;
    require(value >= 0 && value <= most && end != text && !*end, "%s needs a number from 0 to %lld", name, most);
    return (uint32_t)value;
}

static void read_options(char **option, RollstepSettings *settings, RollstepConditions *conditions) {
    for (; *option; option++) {
        if (strcmp(*option, "--server") == 0) settings->topology = ROLLSTEP_TOPOLOGY_SERVER;
        else if (strcmp(*option, "--lockstep") == 0) settings->mode = ROLLSTEP_MODE_LOCKSTEP;
        else if (strcmp(*option, "--ticks") == 0) settings->last_tick = number(&option, UINT32_MAX);
        else if (strcmp(*option, "--lag") == 0) conditions->delay_ms = number(&option, 2000);
        else if (strcmp(*option, "--loss") == 0) conditions->loss = (float)number(&option, 100) / 100;
        else if (strcmp(*option, "--bot") == 0) is_bot = true;
        else if (strcmp(*option, "--corrupt") == 0) corrupt_tick = number(&option, UINT32_MAX);
        else require(false, "there is no option %s\n%s", *option, usage);
    }
}

// Playing

static uint16_t read_pad(uint32_t player, uint64_t tick) {
    const uint64_t dice[] = {player, tick / 12};
    if (is_bot) return (uint16_t)(SDL_crc32(0, dice, sizeof dice) & ~(1U << RETRO_DEVICE_ID_JOYPAD_SELECT));
    const Uint8 *is_down = SDL_GetKeyboardState(NULL);
    unsigned pad = 0;
    for (unsigned button = 0; button < SDL_arraysize(keys); button++) pad |= (unsigned)is_down[keys[button]] << button;
    return (uint16_t)pad;
}

static void read_window(RollstepSession *session, const RollstepStatus *status) {
    SDL_Event event;
    while (SDL_PollEvent(&event)) {
        SDL_Keycode key = event.type == SDL_KEYDOWN && !event.key.repeat ? event.key.keysym.sym : 0;
        uint32_t other = status->mode == ROLLSTEP_MODE_PREDICT ? ROLLSTEP_MODE_LOCKSTEP : ROLLSTEP_MODE_PREDICT;
        if (event.type == SDL_QUIT || key == SDLK_ESCAPE) check(rollstep_leave(session));
        if (key == SDLK_TAB && rollstep_set_mode(session, other) < 0) puts(rollstep_last_error());
    }
}

static void print_events(RollstepSession *session) {
    RollstepEvent event = ROLLSTEP_INIT(RollstepEvent);
    while (rollstep_next_event(session, &event) == ROLLSTEP_OK) {
        unsigned long long tick = event.tick, hash = event.hash;
        switch (event.kind) {
        case ROLLSTEP_EVENT_JOINED: printf("player %u joined at tick %llu\n", event.player, tick); break;
        case ROLLSTEP_EVENT_LEFT: printf("player %u left: %s\n", event.player, event.text); break;
        case ROLLSTEP_EVENT_DESYNC: printf("desync at tick %llu\n", tick); break;
        case ROLLSTEP_EVENT_REPAIRED: printf("repaired %s\n", event.text); break;
        case ROLLSTEP_EVENT_ENDED: printf("ended at tick %llu with hash %016llx\n", tick, hash); break;
        default: break;
        }
        fflush(stdout);
    }
}

static const char *netcode(const RollstepStatus *status) {
    static const char *const names[2][2] = {{"mesh rollback", "mesh lockstep"},
                                            {"server prediction", "server lockstep"}};
    return names[status->topology == ROLLSTEP_TOPOLOGY_SERVER][status->mode == ROLLSTEP_MODE_LOCKSTEP];
}

static void play(RollstepSession *session, SDL_Window *window) {
    RollstepStatus status = ROLLSTEP_INIT(RollstepStatus);
    while (status.stage != ROLLSTEP_STAGE_ENDED && status.stage != ROLLSTEP_STAGE_CLOSED) {
        read_window(session, &status);
        for (uint32_t player = 0; player < PADS; player++) {
            uint16_t pad = read_pad(player, status.tick);
            if (status.local_players >> player & 1) check(rollstep_set_input(session, player, &pad, sizeof pad));
        }
        check(rollstep_update(session));
        Uint64 updated = SDL_GetTicks64();
        print_events(session);
        check(rollstep_get_status(session, &status));

        SDL_SetWindowTitle(window, status.stage == ROLLSTEP_STAGE_PLAYING ? netcode(&status) : "waiting");
        SDL_RenderClear(renderer);
        if (visible.w) SDL_RenderCopy(renderer, picture, &visible, NULL);
        SDL_RenderPresent(renderer);
        Uint64 due = updated + status.until_next_tick_us / 1000 + 1, now = SDL_GetTicks64();
        if (due > now) SDL_Delay((Uint32)(due - now));
    }
    RollstepStats stats = ROLLSTEP_INIT(RollstepStats);
    check(rollstep_get_stats(session, &stats));
    printf("%s: %llu rollbacks, %llu repairs\n", netcode(&status), (unsigned long long)stats.rollbacks,
           (unsigned long long)stats.repairs);
}

int main(int count, char **arguments) {
    require(count >= 5 && (strcmp(arguments[3], "host") == 0 || strcmp(arguments[3], "join") == 0), "%s", usage);
    RollstepSettings settings = ROLLSTEP_INIT(RollstepSettings);
    RollstepConditions conditions = ROLLSTEP_INIT(RollstepConditions);
    read_options(arguments + 5, &settings, &conditions);
    void *game_bytes = start_core(arguments[1], arguments[2]);
    SDL_Window *window = open_window();

    RollstepGame game = ROLLSTEP_INIT(RollstepGame);
    game.name = core.name;
    game.input_size = sizeof(uint16_t);
    game.step = step;
    game.save = save;
    game.load = load;
    settings.players = PADS;
    settings.start_with = 2;
    settings.tick_rate = (uint32_t)SDL_lround(core.av.timing.fps);
    conditions.seed = SDL_GetPerformanceCounter();

    RollstepSession *session = NULL;
    if (strcmp(arguments[3], "host") == 0) check(rollstep_host(&game, &settings, NULL, arguments[4], &session));
    else check(rollstep_join(&game, NULL, arguments[4], &session));
    check(rollstep_set_conditions(session, &conditions));
    play(session, window);

    check(rollstep_free(session));
    CORE(retro_unload_game)();
    CORE(retro_deinit)();
    SDL_free(game_bytes);
    SDL_Quit();
    return 0;
}
