#include <math.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/calibrate.h"
#include "cli/console.h"
#include "cli/signals.h"
#include "platform/clock.h"

#define LONGEST_POLL_MS 1000

static bool take_interruption(void) {
    bool interrupted = false;
    for (struct cli_signal event; cli_signals_descriptor() >= 0 && cli_signals_next(&event);) {
        const int number = event.number;
        if (number == SIGTSTP) {
            cli_signals_suspend();
        }
        interrupted |= (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) &&
                       !cli_signal_was_ignored(number);
    }
    return interrupted;
}

enum calibrate_event calibrate_wait(int descriptor, int64_t until_ns) {
    while (!take_interruption()) {
        const int64_t left_ns = until_ns - jm_now_ns();
        struct pollfd watched[] = {{.fd = descriptor, .events = POLLIN},
                                   {.fd = cli_signals_descriptor(), .events = POLLIN}};
        if (left_ns <= 0) {
            return CALIBRATE_TIME_UP;
        }
        if (poll(watched, JM_COUNT_OF(watched), (int)jm_min_ns(left_ns / JM_MS + 1, LONGEST_POLL_MS)) > 0 &&
            watched[0].revents != 0) {
            return CALIBRATE_READABLE;
        }
    }
    return CALIBRATE_INTERRUPTED;
}

/* Byte by byte, so that the rest of stdin is the command's. */
static bool read_answer(char *line, size_t size) {
    size_t length = 0;
    char byte = '\0';
    while (calibrate_wait(STDIN_FILENO, JM_NEVER) == CALIBRATE_READABLE) {
        const bool ended = read(STDIN_FILENO, &byte, 1) != 1;
        if (ended || byte == '\n') {
            line[length] = '\0';
            return !ended || length > 0;
        }
        line[length] = byte;
        length += length + 1 < size;
    }
    return false;
}

bool calibrate_ask_total(const char *when, struct wall_energy *total) {
    const bool is_typed = isatty(STDIN_FILENO);
    char prompt[128], line[64];
    snprintf(prompt, sizeof prompt,
             "joulemark: the wall meter's running total %s, in Wh or as in 3.215 kWh:%c", when,
             is_typed ? ' ' : '\n');
    for (;;) {
        cli_write(STDERR_FILENO, prompt, strlen(prompt));
        if (!read_answer(line, sizeof line)) {
            cli_write(STDERR_FILENO, "\n", is_typed);
            return cli_refuse(
                "--wall-wh: no total was entered %s; type it, or give the energy used as in --wall-wh 12.5",
                when);
        }
        if (wall_typed_energy(jm_trim(line), total)) {
            return true;
        }
        cli_say("--wall-wh: %s", jm_last_error());
        /* A script's next line is meant for the next question. */
        if (!is_typed) {
            return false;
        }
    }
}

bool calibrate_ask_energy(const struct wall_energy *at_start, struct wall_energy *energy) {
    struct wall_energy at_end;
    while (calibrate_ask_total("at the end", &at_end)) {
        if (at_end.wh > at_start->wh) {
            /* People leave out final zeros, so the finer of the two shows the meter's last digit. */
            *energy = (struct wall_energy){at_end.wh - at_start->wh, fmin(at_end.err_wh, at_start->err_wh)};
            return true;
        }
        cli_say("--wall-wh: the total at the end, %.10g Wh, is not above that at the start, %.10g Wh; check "
                "it, or measure for longer",
                at_end.wh, at_start->wh);
        if (!isatty(STDIN_FILENO)) {
            break;
        }
    }
    return false;
}
