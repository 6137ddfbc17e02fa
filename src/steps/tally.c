#include "steps/tally.h"

/* Logs go from every step to every 200th, but hardly further at once. */
#define LEAP_FACTOR 200
#define MOST_STEPS_AFTER_WARMUP 1000
#define RISES_TO_TAKE_OVER 2

static const struct jm_progress NO_PROGRESS = {.advance = JM_ADVANCE_NONE};

static struct jm_progress progress_of(int64_t steps) {
    return (struct jm_progress){.advance = steps > 0 ? JM_ADVANCE_STEPS : JM_ADVANCE_OPEN, .steps = steps};
}

static void follow(struct jm_tally *tally, const struct jm_marker *marker) {
    for (int i = JM_TALLY_RECENT - 1; i > 0; i--) {
        tally->recent[i] = tally->recent[i - 1];
    }
    tally->recent[0] = tally->last.step;
    tally->last = *marker;
    tally->rival_rises = 0;
    tally->rival.kind = JM_MARKER_NONE;
    tally->resumed = tally->warmed_up = false;
}

static struct jm_progress start(struct jm_tally *tally, const struct jm_marker *marker, int64_t steps) {
    *tally = (struct jm_tally){.started = true, .last = *marker, .first = marker->step};
    for (int i = 0; i < JM_TALLY_RECENT; i++) {
        tally->recent[i] = -1;
    }
    return progress_of(steps);
}

static int64_t steps_after_warmup(const struct jm_tally *tally, int64_t step) {
    if (step <= 1 || step == tally->warmup_step + 1) {
        return 1;
    }
    return step <= MOST_STEPS_AFTER_WARMUP && !tally->resumed ? step : 0;
}

/* Whether a lower step comes from a rank that prints late, rather than from a new start. */
static bool is_straggler(const struct jm_tally *tally, const struct jm_marker *marker) {
    if (marker->epoch >= 0 && marker->epoch > tally->last.epoch) {
        return false;
    }
    if (marker->rank >= 0 && tally->last.rank >= 0 && marker->rank == tally->last.rank) {
        return false;
    }
    const bool told_apart = marker->epoch >= 0 && marker->epoch == tally->last.epoch;
    for (int i = 0; i < JM_TALLY_RECENT && !marker->bar; i++) {
        if (tally->recent[i] == marker->step) {
            return marker->step > tally->first || told_apart || (i == 0 && marker->rank != tally->last.rank);
        }
    }
    return marker->rank != tally->last.rank && marker->step > tally->first;
}

/* The rest of the old epoch and the start of the new one, or 0 if the log does not show them. */
static int64_t steps_across_epochs(const struct jm_tally *tally, const struct jm_marker *marker) {
    const struct jm_marker *last = &tally->last;
    const int64_t left = last->total - last->step;
    if (marker->bar && marker->step == 0) {
        return 0; /* drawn before the epoch's first step, after whatever ran between epochs */
    }
    if (tally->resumed ||
        (last->epoch >= 0 && marker->epoch > last->epoch + 1 && last->step != marker->step)) {
        return 0;
    }
    if (last->total > 0 && left >= 0 && (left <= 2 * tally->stride || left == 0)) {
        const int64_t skipped_epochs = marker->epoch > last->epoch + 1 && last->epoch >= 0;
        return skipped_epochs ? 0 : left + marker->step;
    }
    return last->total < 0 && tally->stride == 1 && marker->step <= 1 ? 1 : 0;
}

static struct jm_progress rise(struct jm_tally *tally, const struct jm_marker *marker) {
    const int64_t steps = marker->step - tally->last.step;
    const int64_t usual = tally->stride == 0 && marker->bar ? 1 : tally->stride;
    struct jm_progress progress = progress_of(tally->resumed && steps > usual ? 0 : steps);
    progress.leap = usual > 0 && steps / LEAP_FACTOR >= usual;
    tally->stride = progress.steps;
    follow(tally, marker);
    return progress;
}

static struct jm_progress add_own(struct jm_tally *tally, const struct jm_marker *marker) {
    const struct jm_marker *last = &tally->last;
    if (marker->epoch >= 0 && marker->epoch + 1 == last->epoch && !tally->resumed &&
        marker->step != tally->first) {
        return NO_PROGRESS; /* a late rank, still in the epoch before */
    }
    if (marker->step > last->step) {
        return rise(tally, marker);
    }
    const bool new_epoch = last->epoch >= 0 && marker->epoch > last->epoch;
    if (marker->step == last->step ? !new_epoch : is_straggler(tally, marker)) {
        return NO_PROGRESS;
    }
    const int64_t steps = steps_across_epochs(tally, marker);
    const int64_t stride = tally->stride;
    const struct jm_progress progress = start(tally, marker, steps);
    tally->stride = stride;
    return progress;
}

/* A log may print two counters, such as a bar and a line now and then. Windows follow the finer one. */
static struct jm_progress add_rival(struct jm_tally *tally, const struct jm_marker *marker) {
    if (marker->step == tally->last.step + (tally->stride > 0 ? tally->stride : 1) && !marker->bar) {
        struct jm_marker same = *marker; /* the same count under another name */
        same.counter = tally->last.counter;
        same.total = tally->last.total;
        same.bar = tally->last.bar;
        return rise(tally, &same);
    }
    const bool known = tally->rival.kind == JM_MARKER_STEP && tally->rival.counter == marker->counter;
    tally->rival_rises = known ? tally->rival_rises + (marker->step > tally->rival.step) : 0;
    tally->rival = *marker;
    const bool finished = tally->last.bar && tally->last.step == tally->last.total;
    const bool opens = marker->bar && marker->step == 0;
    const bool untried = tally->stride == 0 && marker->step != tally->last.step;
    const bool takes_over = tally->rival_rises >= RISES_TO_TAKE_OVER || opens ||
                            (finished && marker->step != tally->last.step) ||
                            (untried && tally->rival_rises > 0);
    return takes_over ? start(tally, marker, 0) : NO_PROGRESS;
}

struct jm_progress jm_tally_add(struct jm_tally *tally, const struct jm_marker *marker) {
    if (marker->kind == JM_MARKER_WARMUP) {
        *tally = (struct jm_tally){.warmed_up = true, .warmup_step = marker->step};
        return progress_of(0);
    }
    tally->resumed |= marker->kind == JM_MARKER_RESUME;
    if (marker->kind != JM_MARKER_STEP) {
        return NO_PROGRESS;
    }
    if (!tally->started) {
        const bool counts = tally->warmed_up && !(marker->bar && marker->step == 0);
        return start(tally, marker, counts ? steps_after_warmup(tally, marker->step) : 0);
    }
    return marker->counter == tally->last.counter ? add_own(tally, marker) : add_rival(tally, marker);
}
