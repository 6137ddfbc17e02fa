#include "wrap/windows.h"

#include <math.h>

#include "base/units.h"

/* A line this soon after the last belongs to the same burst; after a long silence, more is allowed. */
#define TOGETHER_NS (3 * JM_MS)
#define TOGETHER_AT_MOST_NS (10 * JM_MS)
#define LONGEST_BURST_NS (100 * JM_MS)
#define BURST_LINES 4
/* The session remembers 64 cuts, and the window's start must stay among them. */
#define MOST_OTHER_CUTS 24

void wrap_windows_init(struct wrap_windows *windows, jm_session *session) {
    *windows = (struct wrap_windows){.session = session, .first_kept = 1};
}

void wrap_windows_free(struct wrap_windows *windows) {
    wrap_devices_free(&windows->devices);
    jm_array_free(&windows->kept);
}

struct wrap_window *wrap_windows_at(const struct wrap_windows *windows, uint64_t number) {
    return &windows->kept.at[number - windows->first_kept];
}

static struct wrap_window *latest(const struct wrap_windows *windows) {
    return windows->kept.count > 0 ? jm_array_last(&windows->kept) : NULL;
}

void wrap_windows_forget_before(struct wrap_windows *windows, uint64_t number) {
    size_t count = 0;
    while (count + 1 < windows->kept.count && windows->first_kept + count < number) {
        count++;
    }
    jm_array_drop_first(&windows->kept, count);
    windows->first_kept += count;
}

static int64_t cut(const struct wrap_windows *windows, const char *kind, int64_t now_ns) {
    int64_t at_ns = 0;
    return jm_session_cut(windows->session, kind, &at_ns) == JM_OK ? at_ns : now_ns;
}

static int64_t step_time_ns(const struct wrap_stretch *stretch) {
    return stretch->to_ns - stretch->from_ns - (stretch->other_to_ns - stretch->other_from_ns);
}

/* The fastest recent time a step, or 0. */
static double pace_s(const struct wrap_windows *windows) {
    double fastest_s = 0;
    for (int i = 0; i < WRAP_PACES; i++) {
        if (windows->paces_s[i] > 0 && (fastest_s == 0 || windows->paces_s[i] < fastest_s)) {
            fastest_s = windows->paces_s[i];
        }
    }
    return fastest_s;
}

static bool can_join(const struct wrap_window *window, int64_t now_ns) {
    if (window == NULL || window->closed) {
        return false;
    }
    const int64_t silence_ns = window->first_line_ns - window->stretch.from_ns;
    const int64_t together_ns = jm_max_ns(TOGETHER_NS, jm_min_ns(TOGETHER_AT_MOST_NS, silence_ns / 50));
    return now_ns - window->last_line_ns < together_ns && now_ns - window->first_line_ns < LONGEST_BURST_NS;
}

static void note_bursts(struct wrap_windows *windows, const struct wrap_window *window) {
    const int64_t arrival_ns = window->last_line_ns - window->first_line_ns;
    const int64_t length_ns = jm_max_ns(window->stretch.to_ns - window->stretch.from_ns, LONGEST_BURST_NS);
    const bool sudden = arrival_ns < length_ns / 10;
    windows->closed_count++;
    windows->shared_count += sudden && window->lines > 1;
    windows->bursts |= (sudden && window->lines >= BURST_LINES) ||
                       (windows->shared_count >= 3 && windows->shared_count > windows->closed_count / 2);
}

static void close_window(struct wrap_windows *windows, struct wrap_window *window) {
    window->closed = true;
    note_bursts(windows, window);
    if (window->steps > 0 && step_time_ns(&window->stretch) > 0) {
        memmove(windows->paces_s + 1, windows->paces_s, (WRAP_PACES - 1) * sizeof *windows->paces_s);
        windows->paces_s[0] = jm_seconds(step_time_ns(&window->stretch)) / (double)window->steps;
    }
    /* Now, while the session is sure to remember the start. */
    wrap_windows_refresh(windows, windows->first_kept + windows->kept.count - 1, jm_session_now_ns());
}

void wrap_windows_advance(struct wrap_windows *windows, int64_t now_ns) {
    struct wrap_window *window = latest(windows);
    if (window != NULL && !window->closed && !can_join(window, now_ns)) {
        close_window(windows, window);
    }
}

bool wrap_windows_refresh(struct wrap_windows *windows, uint64_t number, int64_t now_ns) {
    struct wrap_window *window = wrap_windows_at(windows, number);
    if (!window->closed) {
        return false;
    }
    if (step_time_ns(&window->stretch) <= 0 || window->steps == 0) {
        return true;
    }
    if (!window->figures.final && window->asked_ns < now_ns) {
        window->asked_ns = now_ns;
        window->measured |=
            wrap_measure(windows->session, &window->stretch, &windows->devices, &window->figures);
    }
    return window->figures.final;
}

/* Everything up to the last validation or checkpoint line is other work, unless that leaves too little time
 * for the steps. Then some ran before it: steps are logged only now and then, or after their validation. */
static void set_other_apart(const struct wrap_windows *windows, struct wrap_stretch *stretch, int64_t steps) {
    const double whole_s = jm_seconds(stretch->to_ns - stretch->from_ns);
    const double left_s = jm_seconds(stretch->to_ns - windows->other_ns);
    const double needed_s = fmin(pace_s(windows) * (double)steps, whole_s);
    const bool pace_holds = steps > 1 && needed_s < whole_s;
    stretch->other_from_ns = stretch->from_ns;
    stretch->other_to_ns = windows->other_ns;
    if (left_s < needed_s * (pace_holds ? 0.75 : 0.1)) {
        stretch->other_from_ns =
            jm_min_ns(stretch->from_ns + jm_nanoseconds(needed_s - left_s), stretch->other_to_ns);
    } else if (left_s < jm_seconds(TOGETHER_NS)) {
        stretch->other_to_ns = stretch->to_ns; /* nothing shows how long the steps took */
    }
}

static void add_other(struct wrap_windows *windows, const struct jm_marker *marker, int64_t now_ns) {
    const struct wrap_window *window = latest(windows);
    if (window == NULL || now_ns - jm_max_ns(window->last_line_ns, windows->other_ns) < TOGETHER_NS) {
        return;
    }
    const bool goes_on = marker->step > 0 && marker->step < marker->total - 1 && marker->bar;
    const bool worth_a_cut = !goes_on && windows->other_cuts < MOST_OTHER_CUTS;
    windows->other_cuts += worth_a_cut;
    windows->other_ns = worth_a_cut ? cut(windows, "other", now_ns) : now_ns;
}

static bool start_window(struct wrap_windows *windows, int64_t steps, int64_t now_ns) {
    wrap_windows_advance(windows, JM_NEVER);
    const bool counted = windows->kept.count > 0 && steps > 0;
    const int64_t to_ns = cut(windows, counted ? "step" : "other", now_ns);
    struct wrap_stretch stretch = {.from_ns = counted ? latest(windows)->stretch.to_ns : to_ns,
                                   .to_ns = to_ns};
    if (counted && windows->other_ns > stretch.from_ns) {
        set_other_apart(windows, &stretch, steps);
    }
    windows->other_ns = 0;
    windows->other_cuts = 0;
    const struct wrap_window window = {.stretch = stretch, .first_line_ns = now_ns, .last_line_ns = now_ns};
    return jm_array_push(&windows->kept,
                         window); /* NOLINT(clang-analyzer-core.NullDereference): it grows first */
}

static void join_window(struct wrap_windows *windows, struct wrap_window *window, int64_t now_ns) {
    if (now_ns - window->stretch.to_ns >= TOGETHER_NS) {
        const bool opens_only = window->stretch.from_ns == window->stretch.to_ns;
        window->stretch.to_ns = cut(windows, "step", now_ns);
        window->stretch.from_ns = opens_only ? window->stretch.to_ns : window->stretch.from_ns;
    }
    window->last_line_ns = now_ns;
    windows->other_ns = 0;
}

/* A counter that leaps with no time to match has been set forward. */
static bool took_its_time(const struct wrap_windows *windows, int64_t steps, int64_t now_ns) {
    const struct wrap_window *window = latest(windows);
    return window != NULL && pace_s(windows) > 0 &&
           jm_seconds(now_ns - window->last_line_ns) > pace_s(windows) * (double)steps / 50;
}

struct wrap_share wrap_windows_add(struct wrap_windows *windows, const struct jm_marker *marker,
                                   int64_t now_ns) {
    const struct jm_progress progress = jm_gaps_add(&windows->gaps, marker);
    if (marker->kind == JM_MARKER_OTHER || marker->kind == JM_MARKER_RESUME ||
        progress.advance == JM_ADVANCE_PAUSE) {
        add_other(windows, marker, now_ns);
    }
    if (progress.advance == JM_ADVANCE_NONE || progress.advance == JM_ADVANCE_PAUSE) {
        return (struct wrap_share){0};
    }
    const int64_t steps =
        progress.leap && !took_its_time(windows, progress.steps, now_ns) ? 0 : progress.steps;
    if (can_join(latest(windows), now_ns)) {
        join_window(windows, latest(windows), now_ns);
    } else if (!start_window(windows, steps, now_ns)) {
        return (struct wrap_share){.steps = steps};
    }
    if (steps == 0) {
        return (struct wrap_share){0};
    }
    struct wrap_window *window = latest(windows);
    window->steps = jm_min_ns(window->steps + steps, JM_NEVER);
    window->lines++;
    return (struct wrap_share){.window = windows->first_kept + windows->kept.count - 1, .steps = steps};
}
