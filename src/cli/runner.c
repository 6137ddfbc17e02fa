#include "cli/runner.h"

#include <errno.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/console.h"
#include "cli/runner_system.h"
#include "cli/signals.h"
#include "cli/witness.h"
#include "controls/caller.h"
#include "platform/clock.h"
#include "report/fields.h"

#define FRAME_MS 200
/* How long a command has to end after a signal. Its run is lost anyway, and the cards wait to be restored. */
#define GRACE_NS (3 * JM_S)
/* Temperatures are read twice a second. */
#define FRESH_READING_NS (650 * JM_MS)
#define COOLING_STEP_S 0.1
/* A card draws 20 to 30 W more for a second or two after work. */
#define RAISED_IDLE_NS (3 * JM_S)

enum { TAIL_LINES = 15 };

bool cli_runner_open(struct cli_runner *runner, const struct cli_args *args) {
    cli_children_prepare(args->process_argv);
    if (!cli_runner_open_streams(runner)) {
        return cli_refuse("cannot set up the commands' streams: %s", strerror(errno));
    }
    runner->worked_ns = jm_now_ns();
    return cli_measure_open(&runner->measurement) && cli_children_catch_signals();
}

static void keep_tail(struct cli_runner *runner, const char *bytes, size_t length) {
    const size_t room = sizeof runner->tail - 1;
    const size_t taken = length < room ? length : room;
    const size_t kept = runner->tail_length < room - taken ? runner->tail_length : room - taken;
    memmove(runner->tail, runner->tail + runner->tail_length - kept, kept);
    memcpy(runner->tail + kept, bytes + length - taken, taken);
    runner->tail_length = kept + taken;
}

static void take_output(struct cli_runner *runner) {
    char bytes[CLI_PIPE_BYTES];
    const size_t length = cli_runner_read(runner, bytes);
    if (length > 0 && runner->is_quiet) {
        keep_tail(runner, bytes, length);
    } else if (length > 0) {
        cli_progress_relay(&runner->progress, bytes, length);
    }
}

/* Returns at a signal, at output, or after that long. Without a bar to move, nothing else wakes us. */
static void await_event(struct cli_runner *runner, int64_t until_ns) {
    cli_progress_draw(&runner->progress);
    const int64_t longest_ns = runner->progress.is_enabled ? FRAME_MS * JM_MS : 60 * JM_S;
    const int64_t wait_ns = jm_max_ns(jm_min_ns(until_ns - jm_now_ns(), longest_ns), 0);
    if (cli_runner_await(runner, (wait_ns + JM_MS - 1) / JM_MS)) {
        take_output(runner);
    }
}

/* Between commands. False once we are asked to end. */
static bool attend_to_signals(struct cli_runner *runner) {
    cli_runner_take_signals(runner);
    return runner->interrupted_by == 0;
}

static bool pause_until(struct cli_runner *runner, int64_t until_ns) {
    while (attend_to_signals(runner) && jm_now_ns() < until_ns) {
        await_event(runner, until_ns);
    }
    return runner->interrupted_by == 0;
}

bool cli_runner_pause(struct cli_runner *runner, double seconds) {
    return pause_until(runner, jm_now_ns() + jm_nanoseconds(seconds));
}

static struct cli_child_setup setup_for(const struct cli_runner *runner) {
    /* Output for the bar's terminal has to pass through us, or the two would mix. */
    const bool is_relayed =
        runner->stdout_is_data || (runner->progress.is_enabled && cli_is_terminal(STDOUT_FILENO));
    const int out = runner->is_quiet ? runner->nothing : is_relayed ? runner->output[1] : -1;
    /* A run is of no use once nobody measures it. */
    return (struct cli_child_setup){.streams = {runner->nothing, out, runner->output[1]},
                                    .ends_with_us = true};
}

static void await_child(struct cli_runner *runner, struct cli_child *child) {
    int64_t patience_ns = JM_NEVER;
    while (!cli_child_attend(child)) {
        if (child->interrupted_by != 0 && patience_ns == JM_NEVER) {
            patience_ns = jm_now_ns() + GRACE_NS;
        } else if (jm_now_ns() >= patience_ns) {
            cli_child_kill(child);
            break;
        }
        await_event(runner, patience_ns);
    }
    runner->interrupted_by = child->interrupted_by;
}

static void show_tail(struct cli_runner *runner) {
    size_t end = runner->tail_length;
    end -= end > 0 && runner->tail[end - 1] == '\n';
    size_t start = end;
    for (int lines = 0; start > 0 && (runner->tail[start - 1] != '\n' || ++lines < TAIL_LINES);) {
        start--;
    }
    runner->tail[end] = '\n';
    cli_write(STDERR_FILENO, runner->tail + start, end + 1 - start);
}

static bool report_failure(struct cli_runner *runner, const struct cli_child *child, const char *name) {
    const bool has_tail = runner->tail_length > 0;
    const char *lead_in = has_tail ? "; the end of its stderr:" : "";
    cli_progress_clear(&runner->progress);
    if (cli_child_signal(child) != 0) {
        cli_say("%s failed: it was ended by signal %d (%s)%s", name, cli_child_signal(child),
                strsignal(cli_child_signal(child)), lead_in);
    } else {
        cli_say("%s failed with exit status %d%s", name, cli_child_exit_code(child), lead_in);
    }
    if (has_tail) {
        show_tail(runner);
    }
    return false;
}

static bool prepare_child(struct cli_runner *runner, struct cli_child_setup *setup) {
    *setup = setup_for(runner);
    runner->tail_length = 0;
    return attend_to_signals(runner) && (runner->as_root || controls_caller_adopt(setup));
}

static bool ended_well(struct cli_runner *runner, const struct cli_child *child, const char *name) {
    runner->worked_ns = jm_now_ns();
    take_output(runner);
    if (runner->progress.is_held) {
        cli_progress_clear(&runner->progress);
    }
    return attend_to_signals(runner) &&
           (cli_child_exit_code(child) == 0 || report_failure(runner, child, name));
}

bool cli_runner_execute(struct cli_runner *runner, const struct cli_program *program, const char *name) {
    struct cli_child_setup setup;
    struct cli_child child = {0};
    if (!prepare_child(runner, &setup) || cli_child_spawn(&child, program, &setup) != 0) {
        return false;
    }
    await_child(runner, &child);
    return ended_well(runner, &child, name);
}

bool cli_runner_run(struct cli_runner *runner, const struct cli_program *program, const char *name,
                    double units, json_t **result) {
    jm_session *session = runner->measurement.session;
    struct cli_child_setup setup;
    struct cli_child child = {0};
    jm_phase phase = 0;
    const double cpu_before_s = cli_children_cpu_s();
    if (!prepare_child(runner, &setup) || !cli_check(jm_phase_begin(session, name, &phase)) ||
        cli_child_spawn(&child, program, &setup) != 0) {
        return false;
    }
    await_child(runner, &child);
    const jm_status ended = jm_phase_end_command(session, phase, units, cli_child_exit_code(&child));
    /* Settling also gives the counter an idle step before the next command. */
    if (!ended_well(runner, &child, name) || !cli_check(ended) || !cli_check(jm_session_settle(session))) {
        return false;
    }
    return result == NULL ||
           ((*result = cli_result(session, phase)) != NULL &&
            json_object_set_new(*result, "cpu_time_s", json_real(cli_children_cpu_s() - cpu_before_s)) == 0);
}

double cli_runner_hottest_c(struct cli_runner *runner) {
    json_t *status = cli_status(runner->measurement.session);
    const json_t *meters = json_object_get(status, "meters");
    double hottest_c = NAN;
    for (size_t i = 0; i < json_array_size(meters); i++) {
        hottest_c =
            fmax(hottest_c, report_number(json_object_get(json_array_get(meters, i), "health"), "temp_c"));
    }
    json_decref(status);
    return hottest_c;
}

bool cli_runner_cool(struct cli_runner *runner, double to_c, double timeout_s, double *hottest_c) {
    const int64_t deadline_ns = jm_now_ns() + jm_nanoseconds(timeout_s);
    /* A reading from before the work ended would be too low. */
    bool goes_on = pause_until(runner, jm_min_ns(runner->worked_ns + FRESH_READING_NS, deadline_ns));
    while (goes_on && (*hottest_c = cli_runner_hottest_c(runner)) > to_c && jm_now_ns() < deadline_ns) {
        cli_progress_label(&runner->progress, "Cooling from %.0f to %g °C", *hottest_c, to_c);
        goes_on = pause_until(runner, jm_min_ns(jm_now_ns() + jm_nanoseconds(COOLING_STEP_S), deadline_ns));
    }
    return goes_on;
}

static bool has_gpu(const json_t *status) {
    const json_t *meters = json_object_get(status, "meters");
    for (size_t i = 0; i < json_array_size(meters); i++) {
        if (report_text_is(json_array_get(meters, i), "kind", "gpu")) {
            return true;
        }
    }
    return false;
}

bool cli_runner_idle(struct cli_runner *runner, double seconds, double *idle_w) {
    jm_session *session = runner->measurement.session;
    const int64_t raised_ns = has_gpu(runner->measurement.status) ? RAISED_IDLE_NS : 0;
    jm_phase phase = 0;
    if (!pause_until(runner, runner->worked_ns + raised_ns) ||
        !cli_check(jm_phase_begin(session, "idle", &phase)) || !cli_runner_pause(runner, seconds) ||
        !cli_check(jm_phase_end(session, phase, 0)) || !cli_check(jm_session_settle(session))) {
        return false;
    }
    json_t *result = cli_result(session, phase);
    *idle_w = report_number(result, "avg_w");
    json_decref(result);
    return result != NULL;
}

void cli_runner_exit(struct cli_runner *runner, int status) {
    cli_progress_clear(&runner->progress);
    cli_witness_stop();
    if (runner->interrupted_by != 0) {
        cli_die_by(runner->interrupted_by);
    }
    /* Unless the status is 0, this exits with it; a zeroed child has ended well. */
    cli_measure_exit(&runner->measurement, status);
}
