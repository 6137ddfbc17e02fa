#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/console.h"
#include "cli/library.h"
#include "cli/password.h"
#include "cli/signals.h"
#include "platform/clock.h"
#include "report/fields.h"
#include "report/figure.h"
#include "report/live.h"
#include "session/options.h"

/* A first frame waits this long at most for every device's power. */
#define FIRST_POWER_NS (600 * JM_MS)
#define FIRST_POWER_POLL_NS (50 * JM_MS)
#define SHORTEST_FRAME_NS (10 * JM_MS)

static const struct cli_flag display_flags[] = {
    {"interval", "S", "Time between updates: seconds, or as in 500ms (default: 1)", "interval"},
    {"count", "N", "Stop after N updates (default: at Ctrl-C)", NULL},
    {0},
};

struct display {
    bool redraws;
    size_t lines_shown; /* just above the cursor, and ours to overwrite */
    json_t *status;     /* the latest */
};

static bool can_redraw(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && (terminal == NULL || strcmp(terminal, "dumb") != 0);
}

/* Lines are clipped to the screen, since one that wrapped or scrolled could not be overwritten. */
static void overwrite(FILE *out, struct display *display, char *table) {
    const struct cli_screen screen = cli_screen_size();
    if (display->lines_shown > 0) {
        fprintf(out, "\r\033[%zuA", display->lines_shown);
    }
    display->lines_shown = 0;
    for (char *rest = NULL, *line = strtok_r(table, "\n", &rest); line != NULL;
         line = strtok_r(NULL, "\n", &rest)) {
        if (display->lines_shown + 1 == screen.rows) {
            break;
        }
        const size_t length = report_bytes_within(line, screen.columns > 0 ? screen.columns - 1 : SIZE_MAX);
        fprintf(out, "%.*s\033[K\n", (int)length, line);
        display->lines_shown++;
    }
    fputs("\033[J", out);
}

static void draw_table(FILE *out, struct display *display) {
    struct cli_draft table;
    if (cli_draft_open(&table)) {
        report_live_table(table.stream, display->status);
        if (cli_draft_close(&table)) {
            overwrite(out, display, table.text);
        }
        free(table.text);
    }
}

static void draw_lines(FILE *out, const struct display *display) {
    char stamp[32];
    struct tm local = {0};
    localtime_r(&(time_t){time(NULL)}, &local);
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", &local);
    report_live_lines(out, display->status, stamp);
}

/* False on failure, or with errno EPIPE when the reader has gone. */
static bool show(struct display *display, jm_session *session) {
    json_t *status = cli_status(session);
    struct cli_draft frame;
    if (status == NULL || !cli_draft_open(&frame)) {
        json_decref(status);
        errno = 0;
        return false;
    }
    if (cli_warn(status, display->status) > 0) {
        display->lines_shown = 0;
    }
    json_decref(display->status);
    display->status = status;
    if (display->redraws) {
        draw_table(frame.stream, display);
    } else {
        draw_lines(frame.stream, display);
    }
    return cli_draft_print(&frame);
}

/* False if a signal asks us to end. */
static bool pause_until(struct display *display, int64_t instant_ns) {
    for (;;) {
        for (struct cli_signal event; cli_signals_next(&event);) {
            if (event.number != SIGCONT) {
                return false;
            }
            /* The shell has written below the table. */
            display->lines_shown = 0;
        }
        const int64_t left_ns = instant_ns - jm_now_ns();
        if (left_ns <= 0) {
            return true;
        }
        poll(&(struct pollfd){.fd = cli_signals_descriptor(), .events = POLLIN}, 1,
             (int)jm_min_ns(left_ns / JM_MS + 1, INT32_MAX));
    }
}

static bool lacks_a_power(jm_session *session) {
    json_t *status = cli_status(session);
    const json_t *meters = json_object_get(status, "meters");
    bool lacks = false;
    for (size_t i = 0; i < json_array_size(meters); i++) {
        lacks = lacks || isnan(report_number(json_array_get(meters, i), "power_w"));
    }
    json_decref(status);
    return lacks;
}

static bool catch_signals(void) {
    static const int caught[] = {SIGINT, SIGTERM, SIGCONT};
    for (size_t i = 0; i < JM_COUNT_OF(caught); i++) {
        if (!cli_signal_was_ignored(caught[i]) && !cli_signals_catch(&caught[i], 1)) {
            return false;
        }
    }
    return true;
}

static bool watch(jm_session *session, int64_t interval_ns, size_t count) {
    const int64_t deadline_ns = jm_now_ns() + FIRST_POWER_NS;
    while (jm_now_ns() < deadline_ns && lacks_a_power(session)) {
        jm_sleep_until(jm_now_ns() + FIRST_POWER_POLL_NS);
    }
    struct display display = {.redraws = can_redraw()};
    bool well = true;
    for (int64_t due_ns = jm_now_ns(); count > 0 && pause_until(&display, due_ns); count--) {
        if (!show(&display, session)) {
            well = errno == EPIPE;
            break;
        }
        due_ns = jm_max_ns(due_ns + interval_ns, jm_now_ns());
    }
    json_decref(display.status);
    return well;
}

static int top(const struct cli_args *args) {
    size_t count = SIZE_MAX;
    double interval_s = 1;
    jm_options *options = cli_options(args);
    if (options == NULL || !cli_positive_count(args, "count", &count) ||
        !cli_seconds(args, "interval", &interval_s)) {
        jm_options_free(options);
        return CLI_EXIT_USAGE;
    }
    /* The library has vetted --interval, which paces the display only: each frame needs fresh readings. */
    options->is_onlooker = true;
    jm_session *session = NULL;
    cli_ask_for_password();
    const bool done = cli_check(jm_options_set(options, "interval", "100ms")) && catch_signals() &&
                      cli_check(jm_session_open(options, &session)) &&
                      watch(session, jm_max_ns(jm_nanoseconds(interval_s), SHORTEST_FRAME_NS), count);
    jm_session_free(session);
    jm_options_free(options);
    return done ? 0 : CLI_EXIT_FAILURE;
}

const struct cli_command cli_top = {
    .name = "top",
    .summary = "Show live power for each device",
    .description =
        "Shows each device's power over the last half second, and a GPU's limit, load, clock and "
        "temperature. On a terminal it redraws a table; in a pipe it prints a line for each device. A "
        "reading that has gone stale shows its age, and stays out of the total.",
    .groups = (const struct cli_group[]){{"What to show", cli_device_flags}, {"", display_flags}, {0}},
    .examples = (const char *const[]){"joulemark top",
                                      "joulemark top --gpus 0 --interval 5 --count 12 > power.log", NULL},
    .main = top,
};
