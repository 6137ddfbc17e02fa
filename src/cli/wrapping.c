#include "cli/wrapping.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/units.h"
#include "cli/console.h"
#include "cli/signals.h"

/* How long a stalled reader may keep us after someone has asked for the end. */
#define PATIENCE_NS (3 * JM_S)

const struct cli_flag cli_wrapping_flags[] = {
    {"pattern", "REGEX", "What a step line looks like; the first group is the step's number", NULL},
    {"pty", NULL, "Give the command a terminal even when output is redirected, so that it does not buffer",
     NULL},
    {0},
};

int cli_wrapping_prepare(struct cli_wrapping *wrapping, const struct cli_args *args, const char *rows_flag) {
    const char *pattern = cli_value(args, "pattern");
    if (pattern != NULL && jm_pattern_new(pattern, &wrapping->pattern) != JM_OK) {
        cli_say("--pattern: %s", jm_last_error());
        return CLI_EXIT_OWN_FAILURE;
    }
    if (!cli_outfile_prepare(&wrapping->rows_path, args, rows_flag)) {
        return CLI_EXIT_OWN_FAILURE;
    }
    if (strcmp(wrapping->rows_path.path, "-") == 0) {
        cli_say("--%s: '-' would mix rows into the command's output; name a file", rows_flag);
        return CLI_EXIT_OWN_FAILURE;
    }
    return 0;
}

bool cli_wrapping_open_rows(struct cli_wrapping *wrapping, bool append) {
    const char *path = wrapping->rows_path.flag != NULL ? wrapping->rows_path.path : NULL;
    wrapping->has_rows = cli_check(wrap_step_file_open(&wrapping->rows, path, append));
    return wrapping->has_rows;
}

int cli_wrapping_start(struct cli_wrapping *wrapping, const struct cli_args *args) {
    struct wrap_relay *relay = &wrapping->relay;
    wrapping->has_relay = true;
    if (!cli_check(wrap_relay_open(relay, wrapping->pattern, cli_has(args, "pty")))) {
        return CLI_EXIT_OWN_FAILURE;
    }
    /* Python otherwise keeps lines back until 8 KB have gathered. */
    setenv("PYTHONUNBUFFERED", "1", 0);
    const struct cli_child_setup setup = {
        .streams = {-1, relay->channels[WRAP_STDOUT].job_end, relay->channels[WRAP_STDERR].job_end}};
    return cli_measure_start(&wrapping->measurement, &setup);
}

static void await_command(struct cli_wrapping *wrapping) {
    do {
        poll(&(struct pollfd){.fd = cli_signals_descriptor(), .events = POLLIN}, 1, -1);
        wrap_channels_resize(wrapping->relay.channels);
    } while (!cli_child_attend(&wrapping->measurement.child));
    cli_measure_end(&wrapping->measurement);
}

static bool is_asked_to_end(void) {
    bool asked = false;
    for (struct cli_signal event; cli_signals_next(&event);) {
        asked |= event.number == SIGINT || event.number == SIGTERM || event.number == SIGHUP ||
                 event.number == SIGQUIT;
    }
    return asked;
}

/* The streams are stuck, but a result that goes to a file or the store can still be saved. */
_Noreturn static void give_up(struct cli_measurement *measurement) {
    measurement->outputs.json = false;
    jm_session_close(measurement->session);
    measurement->result = cli_result(measurement->session, measurement->phase);
    if (measurement->result != NULL && measurement->track.tracker != NULL) {
        jm_tracker_save(measurement->track.tracker, measurement->result, &measurement->track.latest);
    }
    if (measurement->result != NULL && !cli_outfile_is_stdout(&measurement->outputs.out)) {
        cli_outputs_write(&measurement->outputs, measurement->result);
    }
    cli_exit_like(&measurement->child);
}

static void await_relay(struct cli_wrapping *wrapping) {
    struct pollfd waits[] = {{.fd = wrap_relay_stop(&wrapping->relay), .events = POLLIN},
                             {.fd = cli_signals_descriptor(), .events = POLLIN}};
    int64_t latest_ns = JM_NEVER;
    bool asked = WIFSIGNALED(wrapping->measurement.child.wait_status);
    while (waits[0].revents == 0) {
        const int64_t now_ns = jm_session_now_ns();
        if (is_asked_to_end() || asked) {
            latest_ns = jm_min_ns(latest_ns, now_ns + PATIENCE_NS);
        }
        if (now_ns >= latest_ns) {
            give_up(&wrapping->measurement);
        }
        poll(waits, JM_COUNT_OF(waits), latest_ns == JM_NEVER ? -1 : 100);
    }
    wrap_relay_join(&wrapping->relay);
}

void cli_wrapping_follow(struct cli_wrapping *wrapping, const struct wrap_listener *listener) {
    struct wrap_relay *relay = &wrapping->relay;
    wrap_relay_start(relay, wrapping->measurement.session, listener);
    await_command(wrapping);
    await_relay(wrapping);
    wrap_relay_end_line(relay, WRAP_STDERR);
    const int error = relay->channels[WRAP_STDOUT].sink_error;
    if (error != 0 && error != EPIPE) {
        cli_say("warning: some of the command's output was lost: %s", strerror(error));
    }
    if (relay->queue.row_count == 0 && wrapping->pattern != NULL) {
        cli_say("no step was found: --pattern matched no line with a whole number in its first group");
    } else if (relay->queue.row_count == 0) {
        cli_say("no step was found in the output; describe a step line with --pattern, as in --pattern "
                "'round (\\d+)'");
    }
}

void cli_wrapping_close_rows(struct cli_wrapping *wrapping) {
    const int error = wrapping->has_rows ? wrap_step_file_close(&wrapping->rows) : 0;
    wrapping->has_rows = false;
    if (error != 0 && wrapping->rows_path.flag != NULL) {
        cli_say("warning: --%s: '%s' is incomplete: %s", wrapping->rows_path.flag, wrapping->rows_path.path,
                error == EAGAIN ? "its reader did not keep up" : strerror(error));
    }
}

void cli_wrapping_exit(struct cli_wrapping *wrapping, int failure) {
    cli_wrapping_close_rows(wrapping);
    if (wrapping->has_relay) {
        wrap_relay_close(&wrapping->relay);
    }
    jm_pattern_free(wrapping->pattern);
    cli_measure_exit(&wrapping->measurement, failure);
}
