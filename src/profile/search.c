/* The adaptive search: the shortest window, and for it the shortest cooldown, that agree with the reference.
 *
 * Leakage follows temperature, and temperature follows the share of time spent working. So each window is
 * first tried with the cooldown that keeps the reference's share, where the card is settled from the start.
 */
#include <math.h>

#include "profile/course.h"

/* A setting inherits the heat of the one before, and would pass on that alone if it were judged at once. */
static const double HELD_FOR_REFERENCE_CYCLES = 2;
static const double LONGEST_HOLD_IN_CYCLES = 5;
/* Of the allowed bias. The rest is left for the reference's own error, and for heat that is still to come. */
static const double ACCEPTED_SHARE = 0.5;
static const double SETTLED_SHARE = 0.25;
static const double SETTLED_C = 0.5;
static const double HOPELESS_FACTOR = 2;
enum { FEWEST_FOR_REFERENCE = 3, FEWEST_FOR_CANDIDATE = 5 };

struct search {
    struct jm_course *course;
    const struct jm_plan *plan;
    struct jm_profile_report *report;
    struct jm_thresholds accepted;
    struct jm_entry reference;
    double reference_busy_s;
    bool is_over; /* a trial is yet to run, or went unmeasured */
};

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Takes one more trial of a setting whose first was trials[first], and sums up the later half of them. */
static bool extend(struct search *search, struct jm_setting setting, size_t first, size_t fewest,
                   struct jm_entry *entry) {
    struct jm_course *course = search->course;
    search->is_over = search->is_over || !jm_course_take(course, jm_order_for(search->plan, setting));
    if (search->is_over) {
        return false;
    }
    const size_t run = course->trials_used - first;
    const size_t count = smaller(smaller(run / 2 > fewest ? run / 2 : fewest, search->plan->trials), run);
    *entry = jm_entry_of(setting, course->trials, course->trials_used - count, count);
    search->is_over = !entry->mean.is_measured;
    return true;
}

/* The first trial of a setting starts from another's temperature, and is never judged. */
static bool has_enough(const struct search *search, size_t first, size_t fewest) {
    return search->course->trials_used - first > smaller(fewest, search->plan->trials);
}

static bool is_settled(const struct search *search, const struct jm_entry *entry) {
    return !jm_entry_drifts(entry, SETTLED_SHARE * search->plan->thresholds.bias);
}

/* The scatter of a few trials can hide a slow drift, which the thermometer shows. */
static bool still_warms_or_cools(const struct search *search, const struct jm_entry *entry) {
    const struct jm_trial *trials = search->course->trials + entry->first_trial;
    return fabs(trials[entry->trial_count - 1].before_c - trials[0].before_c) > SETTLED_C;
}

static bool measure_reference(struct search *search) {
    const size_t first = search->course->trials_used;
    struct jm_entry *entry = &search->reference;
    while (extend(search, jm_reference_setting(search->plan), first, FEWEST_FOR_REFERENCE, entry)) {
        jm_entry_judge(entry, entry, &search->accepted);
        const bool is_sharp = entry->is_valid && entry->mean_err <= search->accepted.bias;
        if (search->is_over || search->course->trials_used - first > search->plan->trials ||
            (has_enough(search, first, FEWEST_FOR_REFERENCE) && is_sharp && is_settled(search, entry) &&
             !still_warms_or_cools(search, entry))) {
            return jm_course_note(search->course, *entry);
        }
    }
    return false;
}

static bool is_hopeless(const struct search *search, const struct jm_entry *entry) {
    if (is_settled(search, entry)) {
        return entry->std_j > HOPELESS_FACTOR * jm_entry_allowed_std_j(entry, &search->accepted);
    }
    const bool moves_away = entry->drift * entry->bias > 0;
    return moves_away && fabs(entry->bias) > search->accepted.bias + entry->bias_err;
}

/* Still on its way out of what is accepted. */
static bool is_leaving(const struct search *search, const struct jm_entry *entry) {
    return entry->verdict == JM_TRIALS_STABLE && jm_entry_drifts(entry, 0) &&
           fabs(entry->bias + 2 * entry->drift) > search->accepted.bias;
}

static bool is_clearly_biased(const struct jm_entry *entry) {
    return entry->verdict == JM_TRIALS_BIASED && fabs(entry->bias) > entry->bias_err;
}

/* More work or less rest than a setting that was too hot is hotter still, and the other way round. */
static const struct jm_entry *ruled_out_by(const struct search *search, struct jm_setting setting) {
    for (size_t i = 0; i < search->report->entries.count; i++) {
        const struct jm_entry *tried = &search->report->entries.at[i];
        if (is_clearly_biased(tried) && (setting.window_s - tried->setting.window_s) * tried->bias >= 0 &&
            (setting.cooldown_s - tried->setting.cooldown_s) * tried->bias <= 0) {
            return tried;
        }
    }
    return NULL;
}

/* Runs a setting until it can be judged, and keeps it as the best if it is stable. */
static struct jm_entry try_setting(struct search *search, size_t window, size_t cooldown) {
    const struct jm_plan *plan = search->plan;
    const struct jm_setting setting = {plan->windows_s.at[window], plan->cooldowns_s.at[cooldown]};
    if (window + 1 == plan->windows_s.count && cooldown + 1 == plan->cooldowns_s.count) {
        return search->reference;
    }
    const struct jm_entry *milder = ruled_out_by(search, setting);
    if (milder != NULL) {
        return *milder;
    }
    const size_t first = search->course->trials_used;
    const double cycle = (jm_order_busy_s(plan, jm_order_for(plan, setting)) + setting.cooldown_s) /
                         (search->reference_busy_s + search->reference.setting.cooldown_s);
    struct jm_entry entry;
    while (extend(search, setting, first, FEWEST_FOR_CANDIDATE, &entry)) {
        jm_entry_judge(&entry, &search->reference, &search->accepted);
        const double held = cycle * (double)(search->course->trials_used - first);
        const bool is_decided =
            is_hopeless(search, &entry) || held >= LONGEST_HOLD_IN_CYCLES ||
            (held >= HELD_FOR_REFERENCE_CYCLES && is_settled(search, &entry) && !is_leaving(search, &entry));
        if (search->is_over || (is_decided && has_enough(search, first, FEWEST_FOR_CANDIDATE))) {
            if (jm_course_note(search->course, entry) && entry.verdict == JM_TRIALS_STABLE) {
                search->report->best = (ptrdiff_t)search->report->entries.count - 1;
            }
            return entry;
        }
    }
    return (struct jm_entry){.verdict = JM_TRIALS_UNMEASURED};
}

static size_t matching_cooldown(const struct search *search, size_t window) {
    const struct jm_plan *plan = search->plan;
    const struct jm_setting setting = {plan->windows_s.at[window], 0};
    const double busy_s = jm_order_busy_s(plan, jm_order_for(plan, setting));
    const double wanted_s = search->reference.setting.cooldown_s * busy_s / search->reference_busy_s;
    const double *cooldowns_s = plan->cooldowns_s.at;
    size_t nearest = 0;
    for (size_t i = 1; i < plan->cooldowns_s.count; i++) {
        nearest = fabs(cooldowns_s[i] - wanted_s) < fabs(cooldowns_s[nearest] - wanted_s) ? i : nearest;
    }
    return nearest;
}

/* For one window: the index of a stable cooldown, and the first index that is not known to be too short. */
struct cooldowns {
    size_t stable, untried;
};

/* Cools longer while the figure is too high, or less while it is too low. False if nothing is stable. */
static bool try_window(struct search *search, size_t window, struct cooldowns *found) {
    size_t low = 0;
    size_t end = search->plan->cooldowns_s.count;
    for (size_t cooldown = matching_cooldown(search, window); low <= cooldown && cooldown < end;) {
        const struct jm_entry entry = try_setting(search, window, cooldown);
        if (entry.verdict == JM_TRIALS_STABLE) {
            *found = (struct cooldowns){cooldown, low};
            return true;
        }
        if (!is_clearly_biased(&entry)) {
            return false;
        }
        if (entry.bias > 0) {
            low = ++cooldown;
        } else {
            end = cooldown--; /* From 0 it wraps, which ends the loop. */
        }
    }
    return false;
}

/* Doubles from the shortest until one is stable, then bisects. The longest is known to be. */
static size_t shortest_window(struct search *search, struct cooldowns *found) {
    size_t low = 0;
    size_t stable = search->plan->windows_s.count - 1;
    while (low < stable) {
        const size_t window = smaller(low > 0 ? 2 * low - 1 : 0, (low + stable) / 2);
        if (try_window(search, window, found)) {
            stable = window;
        } else {
            low = window + 1;
        }
    }
    return stable;
}

void jm_course_search(struct jm_course *course) {
    const struct jm_plan *plan = course->plan;
    struct search search = {course, plan, course->reports, .accepted = plan->thresholds};
    search.accepted.bias *= ACCEPTED_SHARE;
    search.reference_busy_s = jm_order_busy_s(plan, jm_order_for(plan, jm_reference_setting(plan)));
    if (!measure_reference(&search)) {
        return;
    }
    search.report->reference = 0;
    if (search.reference.verdict != JM_TRIALS_STABLE) {
        return;
    }
    search.report->best = 0;
    struct cooldowns found = {plan->cooldowns_s.count - 1, 0};
    const size_t window = shortest_window(&search, &found);
    while (found.untried < found.stable) {
        const size_t cooldown = (found.untried + found.stable) / 2;
        if (try_setting(&search, window, cooldown).verdict == JM_TRIALS_STABLE) {
            found.stable = cooldown;
        } else {
            found.untried = cooldown + 1;
        }
    }
}
