#include "probe/response.h"

#include <math.h>

#include "timeline/search.h"

enum { FEWEST_UPDATES = 16, FITTED_FIGURES = 4, MOST_FOR_A_FIRST_GUESS = 150, SIDE_STEPS = 8 };
static const double SHORTEST_WINDOW_S = 0.001, LONGEST_WINDOW_S = 2;
static const double EARLIEST_LAG_S = -0.03, LATEST_LAG_S = 0.4;
/* Of the readings' variance. A sensor that no window and lag explain is not described by them. */
static const double MOST_UNEXPLAINED = 0.02;
static const double LEAST_SWING = 0.15; /* of the loaded power */
/* A kernel starts, and a call reads the card, at instants that the host does not see. */
static const double LEAST_ERR_S = 0.001;

struct grid {
    int64_t origin_ns;
    double period_ns;
};

struct point {
    int64_t at_ns;
    double watts;
};

typedef JM_ARRAY(struct point) points;

static int64_t middle_ns(const struct probe_update *update) {
    return update->after_ns + (update->by_ns - update->after_ns) / 2;
}

/* Whether the polls around it were close enough to tell which step it was. */
static bool is_close(const struct probe_update *update, double period_ns) {
    return (double)(update->by_ns - update->after_ns) <= 0.7 * period_ns;
}

static int shortest_first(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left;
    const int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* A value that repeats hides an update, so the short gaps tell the period. 0 when memory is short. */
static double usual_gap_ns(const probe_updates *updates) {
    const size_t count = updates->count - 1;
    int64_t *gaps_ns = malloc(count * sizeof *gaps_ns);
    if (gaps_ns == NULL) {
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        gaps_ns[i] = middle_ns(&updates->at[i + 1]) - middle_ns(&updates->at[i]);
    }
    qsort(gaps_ns, count, sizeof *gaps_ns, shortest_first);
    double sum_ns = 0;
    size_t singles = 0;
    for (; singles < count && gaps_ns[singles] <= gaps_ns[count / 3] * 3 / 2; singles++) {
        sum_ns += (double)gaps_ns[singles];
    }
    free(gaps_ns);
    return singles > 0 ? sum_ns / (double)singles : 0;
}

static double steps_to(const struct grid *grid, int64_t at_ns) {
    return round((double)(at_ns - grid->origin_ns) / grid->period_ns);
}

static int64_t date_ns(const struct grid *grid, int64_t at_ns) {
    return grid->origin_ns + llround(steps_to(grid, at_ns) * grid->period_ns);
}

/* A line through the updates that were closely bracketed, grown one at a time so that none is miscounted. */
static bool find_grid(const probe_updates *updates, struct grid *grid) {
    const double gap_ns = usual_gap_ns(updates);
    double count = 0, steps = 0, times = 0, squares = 0, products = 0;
    int64_t first_ns = 0;
    for (size_t i = 0; gap_ns > 0 && i < updates->count; i++) {
        const struct probe_update *update = &updates->at[i];
        if (!is_close(update, gap_ns)) {
            continue;
        }
        if (count == 0) {
            first_ns = middle_ns(update);
            *grid = (struct grid){first_ns, gap_ns};
        }
        const double step = steps_to(grid, middle_ns(update));
        const double time = (double)(middle_ns(update) - first_ns);
        count++, steps += step, times += time, squares += step * step, products += step * time;
        const double spread = count * squares - steps * steps;
        if (count >= 8 && spread > 0) {
            grid->period_ns = fmax((count * products - steps * times) / spread, gap_ns / 2);
        }
        grid->origin_ns = first_ns + llround((times - grid->period_ns * steps) / count);
    }
    if (count < FEWEST_UPDATES || count < (double)updates->count / 2) {
        return false;
    }
    size_t off_grid = 0;
    for (size_t i = 0; i < updates->count; i++) {
        const struct probe_update *update = &updates->at[i];
        const int64_t miss_ns = llabs(date_ns(grid, middle_ns(update)) - middle_ns(update));
        off_grid += miss_ns > (update->by_ns - update->after_ns) / 2 + llround(grid->period_ns / 8);
    }
    return off_grid <= updates->count / 10;
}

static bool place(const probe_updates *updates, enum probe_values values, const struct grid *grid,
                  points *placed) {
    for (size_t i = 1; i < updates->count; i++) {
        const struct probe_update *update = &updates->at[i];
        const bool is_stamped = update->after_ns == update->by_ns;
        struct point point = {is_stamped ? update->by_ns : date_ns(grid, middle_ns(update)), update->value};
        bool is_usable = is_close(update, grid->period_ns);
        if (values == PROBE_JOULES) {
            /* A step is one period's energy only if the read before saw the step before. */
            is_usable &= is_close(update - 1, grid->period_ns) &&
                         steps_to(grid, point.at_ns) - steps_to(grid, middle_ns(update - 1)) == 1;
            point.watts = update->value / grid->period_ns * 1e9;
        }
        if (is_usable && !jm_array_push(placed, point)) {
            return false;
        }
    }
    return true;
}

static int64_t loaded_ns(const probe_wave *wave, int64_t by_ns) {
    const struct probe_burst *burst = &wave->at[jm_last_up_to(wave, from_ns, by_ns)];
    return burst->before_ns + jm_max_ns(jm_min_ns(by_ns, burst->to_ns) - burst->from_ns, 0);
}

/* The centre's delay, unlike the lag, hardly depends on the window, so the two can be searched apart. */
struct guess {
    double window_s, centre_s;
    double unexplained, low_w, high_w;
};

static struct guess try_guess(const points *seen, const probe_wave *wave, double window_s, double centre_s) {
    const int64_t window_ns = jm_nanoseconds(window_s);
    const int64_t lag_ns = jm_nanoseconds(centre_s - window_s / 2);
    const double count = (double)seen->count;
    double x = 0, y = 0, xx = 0, xy = 0, yy = 0;
    for (const struct point *point = seen->at; point < seen->at + seen->count; point++) {
        const int64_t end_ns = point->at_ns - lag_ns;
        const double share =
            (double)(loaded_ns(wave, end_ns) - loaded_ns(wave, end_ns - window_ns)) / (double)window_ns;
        x += share, y += point->watts;
        xx += share * share, xy += share * point->watts, yy += point->watts * point->watts;
    }
    xx -= x * x / count, xy -= x * y / count, yy -= y * y / count;
    if (xy <= 0 || xx <= 0 || yy <= 0) {
        return (struct guess){window_s, centre_s, 1, NAN, NAN};
    }
    const double low_w = (y - xy / xx * x) / count;
    return (struct guess){window_s, centre_s, fmax(1 - xy * xy / xx / yy, 1e-9), low_w, low_w + xy / xx};
}

static void keep_better(struct guess *best, struct guess other) {
    *best = other.unexplained < best->unexplained ? other : *best;
}

static struct guess search(const points *seen, const probe_wave *wave) {
    struct guess best = {LONGEST_WINDOW_S, 0, 1, NAN, NAN};
    const points first = {seen->at,
                          seen->count < MOST_FOR_A_FIRST_GUESS ? seen->count : MOST_FOR_A_FIRST_GUESS, 0};
    for (int size = 0; SHORTEST_WINDOW_S * pow(1.3, size) < LONGEST_WINDOW_S; size++) {
        const double window_s = SHORTEST_WINDOW_S * pow(1.3, size);
        for (int step = 0; EARLIEST_LAG_S + step * 0.003 < LATEST_LAG_S + window_s / 6; step++) {
            keep_better(&best,
                        try_guess(&first, wave, window_s, EARLIEST_LAG_S + step * 0.003 + window_s / 3));
        }
    }
    best = try_guess(seen, wave, best.window_s, best.centre_s);
    for (int round = 0; round < 4; round++) {
        const struct guess centre = best;
        const double reach = pow(0.3, round);
        for (int wider = -SIDE_STEPS; wider <= SIDE_STEPS; wider++) {
            for (int later = -SIDE_STEPS; later <= SIDE_STEPS; later++) {
                const double window_s = centre.window_s * pow(1.5, reach * wider / SIDE_STEPS);
                const double shift_s = (0.004 + centre.window_s / 20) * reach * later / SIDE_STEPS;
                keep_better(&best, try_guess(seen, wave, fmax(window_s, SHORTEST_WINDOW_S),
                                             centre.centre_s + shift_s));
            }
        }
    }
    return best;
}

/* How far the window, or the centre, can move before the fit is clearly worse. Only readings that hold an
 * edge tell, and they stray more than the others, so few count as independent. */
static double leeway_s(const points *seen, const probe_wave *wave, const struct guess *best, bool of_window) {
    const double limit = best->unexplained * (1 + 6 / (fmin((double)seen->count, 40) - FITTED_FIGURES));
    double step_s = 0.0001;
    for (bool fits = true; fits && step_s < LONGEST_WINDOW_S;) {
        step_s *= 1.2;
        fits = false;
        for (int side = -1; side <= 1; side += 2) {
            const double window_s = best->window_s + (of_window ? side * step_s : 0);
            const double centre_s = best->centre_s + (of_window ? 0 : side * step_s);
            fits |= window_s > 1e-6 && try_guess(seen, wave, window_s, centre_s).unexplained <= limit;
        }
    }
    return step_s;
}

/* Polls place each update anywhere in its bracket, and the grid averages them. */
static double dating_err_s(const probe_updates *updates) {
    double sum_s = 0;
    for (size_t i = 0; i < updates->count; i++) {
        sum_s += jm_seconds(updates->at[i].by_ns - updates->at[i].after_ns);
    }
    return sum_s / (double)updates->count / 4;
}

struct probe_response probe_fit(const probe_updates *updates, enum probe_values values,
                                const probe_wave *wave) {
    struct probe_response response = {NAN, 0, NAN, NAN, NAN, NAN, NAN, NAN};
    if (updates->count < FEWEST_UPDATES || wave->count == 0) {
        return response;
    }
    struct grid grid = {0};
    const bool has_grid = find_grid(updates, &grid);
    if (has_grid) {
        response.period_s = grid.period_ns / 1e9;
        response.step_ns = date_ns(&grid, jm_array_last(updates)->by_ns);
    }
    points seen = {0};
    if (has_grid && place(updates, values, &grid, &seen) && seen.count >= FEWEST_UPDATES) {
        const struct guess best = search(&seen, wave);
        if (best.unexplained <= MOST_UNEXPLAINED && best.high_w - best.low_w >= LEAST_SWING * best.high_w) {
            response.window_s = best.window_s;
            response.window_err_s = hypot(leeway_s(&seen, wave, &best, true), LEAST_ERR_S);
            response.lag_s = best.centre_s - best.window_s / 2;
            response.lag_err_s = hypot(hypot(leeway_s(&seen, wave, &best, false), response.window_err_s / 2),
                                       hypot(dating_err_s(updates), LEAST_ERR_S));
            response.low_w = best.low_w;
            response.high_w = best.high_w;
        }
    }
    jm_array_free(&seen);
    return response;
}
