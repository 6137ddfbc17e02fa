/* Turns step markers and their times into measured windows.
 *
 * Step lines that arrive together cannot be timed apart. They share one window, and each gets its average. */
#ifndef JM_WRAP_WINDOWS_H
#define JM_WRAP_WINDOWS_H

#include "steps/gaps.h"
#include "wrap/figures.h"

#define WRAP_PACES 4

struct wrap_window {
    struct wrap_stretch stretch; /* empty in one that only opens the next */
    int64_t first_line_ns, last_line_ns;
    int64_t asked_ns; /* when figures were last brought up to date */
    int64_t steps, lines;
    bool closed, measured;
    struct wrap_figures figures;
};

struct wrap_windows {
    jm_session *session;
    struct wrap_devices devices;
    struct jm_gaps gaps;
    JM_ARRAY(struct wrap_window) kept; /* the last is where the next window starts */
    uint64_t first_kept;               /* windows are numbered from 1 */
    int64_t other_ns; /* the latest validation or checkpoint line since the last window, or 0 */
    int other_cuts;
    double paces_s[WRAP_PACES]; /* time a step, in the latest windows */
    uint64_t closed_count, shared_count;
    bool bursts;
};

/* What a step marker closed. */
struct wrap_share {
    uint64_t window; /* 0 for none */
    int64_t steps;   /* 0 where the log does not tell */
};

void wrap_windows_init(struct wrap_windows *windows, jm_session *session);
void wrap_windows_free(struct wrap_windows *windows);

/* Markers from one read come with the same now_ns. */
struct wrap_share wrap_windows_add(struct wrap_windows *windows, const struct jm_marker *marker,
                                   int64_t now_ns);

/* Closes the latest window if no more lines can join it by now_ns. */
void wrap_windows_advance(struct wrap_windows *windows, int64_t now_ns);

/* Whether the window is as good as it will get. Brings its figures up to date if they are older than now_ns.
 */
bool wrap_windows_refresh(struct wrap_windows *windows, uint64_t number, int64_t now_ns);

/* Valid until the next marker is added. */
struct wrap_window *wrap_windows_at(const struct wrap_windows *windows, uint64_t number);

void wrap_windows_forget_before(struct wrap_windows *windows, uint64_t number);

#endif
