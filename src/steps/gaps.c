#include "steps/gaps.h"

/* Logs go from every step to every 200th, but hardly further at once. */
#define LEAP_FACTOR 200
#define MOST_STEPS_AFTER_WARMUP 1000
#define RISES_TO_TAKE_OVER 2

static const struct jm_progress NO_PROGRESS = {.advance = JM_ADVANCE_NONE};

static struct jm_progress progress_of(int64_t steps) {
    return (struct jm_progress){.advance = steps > 0 ? JM_ADVANCE_STEPS : JM_ADVANCE_OPEN, .steps = steps};
}

static void follow(struct jm_gaps *gaps, const struct jm_marker *marker) {
    for (int i = JM_GAPS_RECENT - 1; i > 0; i--) {
        gaps->recent[i] = gaps->recent[i - 1];
    }
    gaps->recent[0] = gaps->last.step;
    gaps->last = *marker;
    gaps->rival_rises = 0;
    gaps->rival.kind = JM_MARKER_NONE;
    gaps->resumed = gaps->warmed_up = false;
}

static struct jm_progress start(struct jm_gaps *gaps, const struct jm_marker *marker, int64_t steps) {
    *gaps = (struct jm_gaps){.started = true, .last = *marker, .first = marker->step};
    for (int i = 0; i < JM_GAPS_RECENT; i++) {
        gaps->recent[i] = -1;
    }
    return progress_of(steps);
}

static int64_t steps_after_warmup(const struct jm_gaps *gaps, int64_t step) {
    if (step <= 1 || step == gaps->warmup_step + 1) {
        return 1;
    }
    return step <= MOST_STEPS_AFTER_WARMUP && !gaps->resumed ? step : 0;
}

/* Whether a lower step comes from a rank that prints late, rather than from a new start. */
static bool is_straggler(const struct jm_gaps *gaps, const struct jm_marker *marker) {
    if (marker->epoch >= 0 && marker->epoch > gaps->last.epoch) {
        return false;
    }
    if (marker->rank >= 0 && gaps->last.rank >= 0 && marker->rank == gaps->last.rank) {
        return false;
    }
    const bool told_apart = marker->epoch >= 0 && marker->epoch == gaps->last.epoch;
    for (int i = 0; i < JM_GAPS_RECENT && !marker->bar; i++) {
        if (gaps->recent[i] == marker->step) {
            return marker->step > gaps->first || told_apart || (i == 0 && marker->rank != gaps->last.rank);
        }
    }
    return marker->rank != gaps->last.rank && marker->step > gaps->first;
}

/* The rest of the old epoch and the start of the new one, or 0 if the log does not show them. */
static int64_t steps_across_epochs(const struct jm_gaps *gaps, const struct jm_marker *marker) {
    const struct jm_marker *last = &gaps->last;
    const int64_t left = last->total - last->step;
    if (marker->bar && marker->step == 0) {
        return 0; /* drawn before the epoch's first step, after whatever ran between epochs */
    }
    if (gaps->resumed ||
        (last->epoch >= 0 && marker->epoch > last->epoch + 1 && last->step != marker->step)) {
        return 0;
    }
    if (last->total > 0 && left >= 0 && (left <= 2 * gaps->stride || left == 0)) {
        const int64_t skipped_epochs = marker->epoch > last->epoch + 1 && last->epoch >= 0;
        return skipped_epochs ? 0 : left + marker->step;
    }
    return last->total < 0 && gaps->stride == 1 && marker->step <= 1 ? 1 : 0;
}

static struct jm_progress rise(struct jm_gaps *gaps, const struct jm_marker *marker) {
    const int64_t steps = marker->step - gaps->last.step;
    const int64_t usual = gaps->stride == 0 && marker->bar ? 1 : gaps->stride;
    struct jm_progress progress = progress_of(gaps->resumed && steps > usual ? 0 : steps);
    progress.leap = usual > 0 && steps / LEAP_FACTOR >= usual;
    gaps->stride = progress.steps;
    follow(gaps, marker);
    return progress;
}

static struct jm_progress add_own(struct jm_gaps *gaps, const struct jm_marker *marker) {
    const struct jm_marker *last = &gaps->last;
    if (marker->epoch >= 0 && marker->epoch + 1 == last->epoch && !gaps->resumed &&
        marker->step != gaps->first) {
        return NO_PROGRESS; /* a late rank, still in the epoch before */
    }
    if (marker->step > last->step) {
        return rise(gaps, marker);
    }
    /* A bar that moves step by step may get the next epoch's title before it is emptied. */
    const bool retitled = marker->bar && gaps->stride > 0 && gaps->stride < last->step;
    const bool new_epoch = last->epoch >= 0 && marker->epoch > last->epoch && !retitled;
    if (marker->step == last->step ? !new_epoch : is_straggler(gaps, marker)) {
        return NO_PROGRESS;
    }
    const int64_t steps = steps_across_epochs(gaps, marker);
    const int64_t stride = gaps->stride;
    const bool between_epochs = marker->bar && marker->step == 0 && last->step == last->total;
    const struct jm_progress progress = start(gaps, marker, steps);
    gaps->stride = stride;
    return between_epochs ? (struct jm_progress){.advance = JM_ADVANCE_PAUSE} : progress;
}

/* A log may print two counters, such as a bar and a line now and then. Windows follow the finer one. */
static struct jm_progress add_rival(struct jm_gaps *gaps, const struct jm_marker *marker) {
    if (marker->step == gaps->last.step + (gaps->stride > 0 ? gaps->stride : 1) && !marker->bar) {
        struct jm_marker same = *marker; /* the same count under another name */
        same.counter = gaps->last.counter;
        same.total = gaps->last.total;
        same.bar = gaps->last.bar;
        return rise(gaps, &same);
    }
    const bool known = gaps->rival.kind == JM_MARKER_STEP && gaps->rival.counter == marker->counter;
    gaps->rival_rises = known ? gaps->rival_rises + (marker->step > gaps->rival.step) : 0;
    gaps->rival = *marker;
    const bool finished = gaps->last.bar && gaps->last.step == gaps->last.total;
    const bool opens = marker->bar && marker->step == 0;
    const bool untried = gaps->stride == 0 && marker->step != gaps->last.step;
    const bool takes_over = gaps->rival_rises >= RISES_TO_TAKE_OVER || opens ||
                            (finished && marker->step != gaps->last.step) ||
                            (untried && gaps->rival_rises > 0);
    return takes_over ? start(gaps, marker, 0) : NO_PROGRESS;
}

struct jm_progress jm_gaps_add(struct jm_gaps *gaps, const struct jm_marker *marker) {
    if (marker->kind == JM_MARKER_WARMUP) {
        *gaps = (struct jm_gaps){.warmed_up = true, .warmup_step = marker->step};
        return progress_of(0);
    }
    gaps->resumed |= marker->kind == JM_MARKER_RESUME;
    if (marker->kind != JM_MARKER_STEP) {
        return NO_PROGRESS;
    }
    if (!gaps->started) {
        const bool counts = gaps->warmed_up && !(marker->bar && marker->step == 0);
        return start(gaps, marker, counts ? steps_after_warmup(gaps, marker->step) : 0);
    }
    return marker->counter == gaps->last.counter ? add_own(gaps, marker) : add_rival(gaps, marker);
}
