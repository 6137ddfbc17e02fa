#include "cli/progress.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "platform/clock.h"
#include "platform/streams.h"
#include "report/figure.h"

#define FRAME_NS (200 * JM_MS)
#define ERASE_LINE "\r\033[K"

enum { USUAL_COLUMNS = 80, WIDEST_LINE = 110, FIXED_COLUMNS = 19 };

bool cli_is_terminal(int descriptor) {
    const char *kind = getenv("TERM");
    return jm_is_terminal(descriptor) && (kind == NULL || strcmp(kind, "dumb") != 0);
}

bool cli_wants_colour(int descriptor) {
    const char *refusal = getenv("NO_COLOR");
    return cli_is_terminal(descriptor) && (refusal == NULL || *refusal == '\0');
}

void cli_progress_start(struct cli_progress *progress, size_t total) {
    progress->is_enabled = cli_is_terminal(STDERR_FILENO);
    progress->done = 0;
    progress->total = total;
    progress->first_ns = progress->latest_ns = jm_now_ns();
}

void cli_progress_label(struct cli_progress *progress, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(progress->label, sizeof progress->label, format, arguments);
    va_end(arguments);
    jm_make_printable(progress->label);
    progress->drawn_ns = 0;
    cli_progress_draw(progress);
}

void cli_progress_step(struct cli_progress *progress) {
    progress->done++;
    progress->latest_ns = jm_now_ns();
}

/* The steps done, with the share of the present one that their pace suggests. */
static double steps_done(const struct cli_progress *progress, int64_t now_ns, double *left_s) {
    *left_s = NAN;
    if (progress->done == 0) {
        return 0;
    }
    const double step_s = jm_seconds(progress->latest_ns - progress->first_ns) / (double)progress->done;
    const double done = (double)progress->done + fmin(jm_seconds(now_ns - progress->latest_ns) / step_s, 1);
    *left_s = fmax((double)progress->total - done, 0) * step_s;
    return done;
}

static void write_line(FILE *out, const struct cli_progress *progress, int64_t now_ns) {
    static const char *const spinner[] = {"⠇", "⠋", "⠙", "⠸", "⢰", "⣠", "⣄", "⡆"};
    size_t columns = 0, rows = 0;
    jm_terminal_size(STDERR_FILENO, &columns, &rows);
    columns = columns > 0 ? columns : USUAL_COLUMNS;
    if (columns <= FIXED_COLUMNS) {
        return;
    }
    const size_t room = (columns < WIDEST_LINE ? columns : WIDEST_LINE) - FIXED_COLUMNS;
    const size_t label_width = room * 3 / 5, bar_width = room - label_width;
    const size_t shown = report_width(progress->label);
    fprintf(out, " %s %.*s%*s ", spinner[(size_t)(now_ns / FRAME_NS) % JM_COUNT_OF(spinner)],
            (int)report_bytes_within(progress->label, label_width), progress->label,
            (int)(shown < label_width ? label_width - shown : 0), "");
    double left_s = NAN;
    const double share = steps_done(progress, now_ns, &left_s) / fmax((double)progress->total, 1);
    for (size_t i = 0; i < bar_width; i++) {
        fputs((double)i + 0.5 < share * (double)bar_width ? "█" : "░", out);
    }
    if (isnan(left_s)) {
        fputs(" ETA --:--:--", out);
    } else {
        const int left = (int)fmin(ceil(left_s), 100 * 3600 - 1);
        fprintf(out, " ETA %02d:%02d:%02d", left / 3600, left / 60 % 60, left % 60);
    }
}

void cli_progress_draw(struct cli_progress *progress) {
    const int64_t now_ns = jm_now_ns();
    struct cli_draft draft;
    if (!progress->is_enabled || progress->is_held || now_ns - progress->drawn_ns < FRAME_NS ||
        !cli_draft_open(&draft)) {
        return;
    }
    fputc('\r', draft.stream);
    write_line(draft.stream, progress, now_ns);
    fputs("\033[K", draft.stream);
    if (cli_draft_close(&draft)) {
        cli_write(STDERR_FILENO, draft.text, draft.length);
    }
    free(draft.text);
    progress->is_drawn = true;
    progress->drawn_ns = now_ns;
}

void cli_progress_clear(struct cli_progress *progress) {
    if (progress->is_drawn || progress->is_held) {
        const char *remedy = progress->is_held ? "\n" : ERASE_LINE;
        cli_write(STDERR_FILENO, remedy, strlen(remedy));
    }
    progress->is_drawn = progress->is_held = false;
}

void cli_progress_relay(struct cli_progress *progress, const char *bytes, size_t length) {
    if (progress->is_drawn) {
        cli_progress_clear(progress);
    }
    cli_write(STDERR_FILENO, bytes, length);
    progress->is_held = length > 0 ? bytes[length - 1] != '\n' : progress->is_held;
}
